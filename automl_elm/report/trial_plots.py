"""What the search found out: each finished trial is a dot in its family's colour."""

import itertools
import math
from collections.abc import Iterator, Sequence

from automl_elm.metrics import METRICS, Metric
from automl_elm.report.svg import INK, PALETTE, Axis, Chart, figure
from automl_elm.search.space.definition import FAMILIES
from automl_elm.search.trial import Trial

type Dots = list[tuple[Trial, float]]  # each with its place along x, the best first

_COLOURS = dict(zip(FAMILIES, PALETTE, strict=False))
_SETTINGS = {"L": "L, the number of hidden nodes", "C": "C, the inverse penalty"}
_BEST_DOTS = 170  # and as many of the rest
_LONGEST_PAUSE_SECONDS = 5.0


def ranked(trials: Sequence[Trial]) -> list[Trial]:
    """The finished trials, best first."""
    scored = [t for t in trials if t.state == "finished" and math.isfinite(t.metrics["loss"])]
    return sorted(scored, key=lambda trial: (trial.metrics["loss"], trial.number))


def trial_plots(all_trials: Sequence[Trial], metric: Metric) -> Iterator[tuple[str, str]]:
    if not (trials := ranked(all_trials)):
        return
    clock = _clock(all_trials)
    ends = [(t, clock[t.number]) for t in trials]
    yield "progress", _progress(ends, metric)
    accuracy = METRICS["accuracy" if metric.task == "classification" else "r2"]
    if accuracy != metric:
        yield f"progress-{accuracy.name}", _progress(ends, accuracy)
    dots = [(t, max(t.seconds, 1e-3)) for t in trials]
    x = Axis.logarithmic("seconds to fit and validate", [seconds for _, seconds in dots])
    yield "cost", _scatter("What a trial costs", x, dots, metric).svg()
    for name, meaning in _SETTINGS.items():
        settings = ((t, t.params.get(name)) for t in trials)
        if dots := [(t, v) for t, v in settings if isinstance(v, int | float) and v > 0]:
            x = Axis.logarithmic(meaning, [value for _, value in dots])
            yield f"effect-of-{name}", _scatter(f"Effect of {name}", x, dots, metric).svg()
    if named := [(t, str(t.params["activation"])) for t in trials if "activation" in t.params]:
        names = list(dict.fromkeys(name for _, name in named))
        spread = itertools.cycle((0, 0.1, -0.1, 0.2, -0.2, 0.05, -0.05, 0.15, -0.15))
        dots = [(t, names.index(name) + next(spread)) for t, name in named]
        x = Axis.named("activation, best first", names)
        yield "effect-of-activation", _scatter("Effect of the activation", x, dots, metric).svg()


def _progress(dots: Dots, metric: Metric) -> str:
    """With a line of each family's best score so far."""
    end = max(moment for _, moment in dots)
    x = Axis.linear("seconds of search", [0, end])
    chart = _scatter(f"{metric.name} as the search went on", x, dots, metric)
    for family, colour in chart.legend.items():
        own = sorted((at, t.metrics[metric.name]) for t, at in dots if t.params["family"] == family)
        steps = own[:1]
        for moment, score in own:
            if metric.loss(score) < metric.loss(best := steps[-1][1]):
                steps += [(moment, best), (moment, score)]
        chart.line([*steps, (end, steps[-1][1])], colour)
    return chart.svg()


def _scatter(title: str, x: Axis, dots: Dots, metric: Metric) -> Chart:
    families = sorted({str(trial.params["family"]) for trial, _ in dots})
    legend = {family: _COLOURS.get(family, INK) for family in families}
    chart = Chart(title, x, _score_axis([t.metrics[metric.name] for t, _ in dots], metric), legend)
    shown = dots[:_BEST_DOTS] + dots[_BEST_DOTS :: max(1, len(dots) // _BEST_DOTS)]
    for trial, place in reversed(shown):  # the best on top
        score = trial.metrics[metric.name]
        tooltip = f"trial {trial.number}, {trial.name}: {metric.name} {figure(score)}"
        chart.dot((place, score), legend[str(trial.params["family"])], tooltip)
    return chart


def _score_axis(scores: list[float], metric: Metric) -> Axis:
    """Leaves out far outliers, which would squeeze all good trials into one line."""
    scores = sorted(filter(math.isfinite, scores), key=metric.loss) or [0.0]
    reach = 3 * abs(scores[len(scores) * 2 // 3] - scores[0]) or math.inf
    title = f"{metric.name} ({'higher' if metric.higher_is_better else 'lower'} is better)"
    return Axis.linear(title, [score for score in scores if abs(score - scores[0]) <= reach])


def _clock(trials: Sequence[Trial]) -> dict[int, float]:
    """When each trial ended. The time between a search and its resumption does not count."""
    clock, origin, busy_until = {}, 0.0, 0.0
    for trial in sorted(trials, key=lambda trial: trial.started_at):
        if trial.started_at - busy_until > _LONGEST_PAUSE_SECONDS:
            origin += trial.started_at - busy_until
        end = trial.started_at + trial.seconds
        clock[trial.number], busy_until = end - origin, max(busy_until, end)
    return clock
