"""The report of a search: one HTML file that needs nothing else, and its plots as images."""

from collections import Counter
from collections.abc import Mapping, Sequence

import jinja2

from automl_elm import __version__
from automl_elm.metrics import Answers, choose_metric, metrics_for
from automl_elm.report.model_plots import class_plots, importance_plot, number_plots
from automl_elm.report.svg import figure, showable
from automl_elm.report.trial_plots import ranked, trial_plots
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.search.trial import Trial

_LEADERS = 10


def build_report(
    info: ModelInfo, trials: Sequence[Trial], answers: Answers, importance: Mapping[str, float]
) -> dict[str, bytes]:
    """The files by name. `answers` are the winner's, for rows that it was not fitted on."""
    metric = choose_metric(info.metric, info.task)
    search_plots = dict(trial_plots(trials, metric))
    model_plots = dict(
        class_plots(answers, info.classes) if info.classes else number_plots(answers)
    )
    if importance:
        model_plots["importance"] = importance_plot(importance, choose_metric(None, info.task).name)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        info=info,
        members=info.params.get("members"),
        metric=metric,
        constant_score=metric.constant_score(answers),
        shown_scores=list(dict.fromkeys([metric.name, "accuracy" if info.classes else "r2"])),
        leaders=_leaders(ranked(trials)),
        states=Counter(trial.state for trial in trials),
        scores={name: other.score(answers) for name, other in metrics_for(info.task).items()},
        n_validated=len(answers.truth),
        search_plots=search_plots,
        model_plots=model_plots,
        importance=importance,
        version=__version__,
    )
    images = {f"plots/{name}.svg": svg for name, svg in (search_plots | model_plots).items()}
    return {name: text.encode() for name, text in ({"report.html": page} | images).items()}


def _leaders(trials: list[Trial]) -> list[tuple[int, Trial]]:
    """The best trials and the best of each family, with their ranks."""
    best_of = {trial.params["family"]: trial for trial in reversed(trials)}
    return [
        (rank, trial)
        for rank, trial in enumerate(trials, 1)
        if rank <= _LEADERS or trial is best_of[trial.params["family"]]
    ]


def _shown(value: object) -> object:
    if isinstance(value, float):
        return figure(value)
    return showable(value) if type(value) is str else value  # markup is a subclass
