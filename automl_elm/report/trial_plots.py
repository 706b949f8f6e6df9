"""What the search found out: each finished trial is a dot in its family's colour."""

import itertools
import math
from collections.abc import Iterator, Sequence

from automl_elm.metrics import METRICS, Metric
from automl_elm.report.svg import PALETTE, Axis, Chart, figure
from automl_elm.search.space.definition import FAMILIES
from automl_elm.search.trial import Trial

_MOST_DOTS = 340
_LONGEST_PAUSE_SECONDS = 5.0


def ranked(all_trials: Sequence[Trial]) -> list[Trial]:
    """The finished trials, best first."""
    scored = [r for r in all_trials if r.state == "finished" and math.isfinite(r.metrics["loss"])]
    return sorted(scored, key=lambda trial: (trial.metrics["loss"], trial.number))


def trial_plots(all_trials: Sequence[Trial], metric: Metric) -> Iterator[tuple[str, str]]:
    trials = ranked(all_trials)
    if not trials:
        return
    clock = _clock(all_trials)
    yield "progress", _progress(trials, clock, metric)
    accuracy = METRICS["accuracy" if metric.task == "classification" else "r2"]
    if accuracy != metric:
        yield f"progress-{accuracy.name}", _progress(trials, clock, accuracy)
    trials = _thinned(trials)
    costs = [(r, max(r.seconds, 1e-3)) for r in trials]
    yield "cost", _against("What a trial costs", "seconds to fit and validate", costs, metric)
    for name, meaning in (("L", "L, the number of hidden nodes"), ("C", "C, the inverse penalty")):
        settings = [(r, r.params.get(name)) for r in trials]
        if given := [(r, float(v)) for r, v in settings if isinstance(v, int | float) and v > 0]:
            yield f"effect-of-{name}", _against(f"Effect of {name}", meaning, given, metric)
    if activated := [r for r in trials if "activation" in r.params]:
        yield "effect-of-activation", _activations(activated, metric)


def _progress(trials: list[Trial], clock: dict[int, float], metric: Metric) -> str:
    end, score = max(clock.values()), metric.name
    chart = Chart(
        f"{score} as the search went on",
        Axis.linear("seconds of search", [0, end]),
        _score_axis(trials, score, metric.higher_is_better),
    )
    colours = _colours(trials)
    for family, colour in colours.items():
        own = [r for r in trials if r.params["family"] == family]
        steps: list[tuple[float, float]] = []
        for moment, value in sorted((clock[r.number], r.metrics[score]) for r in own):
            if not steps or metric.loss(value) < metric.loss(steps[-1][1]):
                steps += [(moment, steps[-1][1])] if steps else []
                steps.append((moment, value))
        chart.line([*steps, (end, steps[-1][1])], colour)
    return _with_dots(chart, [(r, clock[r.number]) for r in _thinned(trials)], score, colours)


def _against(title: str, meaning: str, dots: list[tuple[Trial, float]], metric: Metric) -> str:
    trials = [trial for trial, _ in dots]
    x = Axis.logarithmic(meaning, [value for _, value in dots])
    chart = Chart(title, x, _score_axis(trials, metric.name, metric.higher_is_better))
    return _with_dots(chart, dots, metric.name, _colours(trials))


def _activations(trials: list[Trial], metric: Metric) -> str:
    names = list(dict.fromkeys(str(r.params["activation"]) for r in trials))
    y = _score_axis(trials, metric.name, metric.higher_is_better)
    chart = Chart("Effect of the activation", Axis.named("activation, best first", names), y)
    spread = itertools.cycle((0, 0.1, -0.1, 0.2, -0.2, 0.05, -0.05, 0.15, -0.15))
    dots = [(r, names.index(str(r.params["activation"])) + next(spread)) for r in trials]
    return _with_dots(chart, dots, metric.name, _colours(trials))


def _with_dots(
    chart: Chart, dots: list[tuple[Trial, float]], score: str, colours: dict[str, str]
) -> str:
    for trial, x in reversed(dots):  # the best on top
        value = trial.metrics[score]
        tooltip = f"trial {trial.number}, {trial.name}: {score} {figure(value)}"
        chart.dot((x, value), colours[str(trial.params["family"])], tooltip)
    return chart.svg(colours)


def _score_axis(trials: list[Trial], score: str, higher_is_better: bool) -> Axis:
    """Leaves out far stragglers, which would squeeze all good trials into one line."""
    values = sorted((r.metrics[score] for r in trials), reverse=higher_is_better)
    values = [value for value in values if math.isfinite(value)] or [0.0]
    reach = 3 * abs(values[len(values) * 2 // 3] - values[0]) or math.inf
    title = f"{score} ({'higher' if higher_is_better else 'lower'} is better)"
    return Axis.linear(title, [value for value in values if abs(value - values[0]) <= reach])


def _colours(trials: list[Trial]) -> dict[str, str]:
    present = {str(trial.params["family"]) for trial in trials}
    colours = dict(zip(FAMILIES, PALETTE, strict=False))
    order = [family for family in FAMILIES if family in present] + sorted(present - set(colours))
    return {family: colours.get(family, PALETTE[-1]) for family in order}


def _clock(all_trials: Sequence[Trial]) -> dict[int, float]:
    """When each trial ended. The time between a search and its resumption does not count."""
    in_order = sorted(all_trials, key=lambda trial: trial.started_at)
    origin = busy_until = in_order[0].started_at
    clock = {}
    for trial in in_order:
        if trial.started_at - busy_until > _LONGEST_PAUSE_SECONDS:
            origin += trial.started_at - busy_until
        end = trial.started_at + trial.seconds
        clock[trial.number], busy_until = end - origin, max(busy_until, end)
    return clock


def _thinned(trials: list[Trial]) -> list[Trial]:
    """The best, and an even sample of the rest."""
    half = _MOST_DOTS // 2
    return trials[:half] + trials[half :: max(1, math.ceil((len(trials) - half) / half))]
