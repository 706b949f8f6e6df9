"""How the winner answers. Only counts and groups of rows are drawn, never a row."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from automl_elm.metrics import Answers
from automl_elm.report import svg
from automl_elm.report.svg import ACCENT, INK, MUTED, WIDTH, Axis, Chart, element, label, shortened

_MOST_CLASSES = 10
_MOST_COLUMNS = 15
_SMALLEST_GROUP = 10


def class_plots(answers: Answers, classes: Sequence[str]) -> Iterator[tuple[str, str]]:
    yield "confusion", _confusion(answers, classes)
    stated, happened = answers.probabilities, answers.truth[:, None] == np.arange(len(classes))
    weights, name = np.repeat(answers.weights, len(classes)), "a class"
    if len(classes) == 2:
        k = 1 if answers.positive is None else answers.positive
        stated, happened, weights = stated[:, k], happened[:, k], answers.weights
        name = shortened(classes[k], 24)
    stated, happened = stated.ravel(), happened.ravel()
    if points := _group_means(stated, happened, weights, _tenths(stated)):
        titles = f"probability given to {name}", "how often it was true"
        yield "calibration", _calibration(points, titles, [0.0, 1.0])


def number_plots(answers: Answers) -> Iterator[tuple[str, str]]:
    residuals = answers.truth - answers.predicted
    yield "residuals", _histogram(residuals)
    if (n_groups := min(12, len(residuals) // _SMALLEST_GROUP)) > 1:
        groups = np.array_split(np.argsort(answers.predicted), n_groups)
        points = _group_means(answers.predicted, answers.truth, answers.weights, groups)
        yield "residual-spread", _spread(answers.predicted, residuals, groups)
        reach = [value for point in points for value in point]
        yield "calibration", _calibration(points, ("mean prediction", "mean truth"), reach)


def importance_plot(importance: Mapping[str, float], metric: str) -> str:
    shown = sorted(importance.items(), key=lambda item: -item[1])[:_MOST_COLUMNS]
    left = 18 + svg.LETTER_WIDTH * min(24, max(len(name) for name, _ in shown))
    scale = (WIDTH - left - 70) / shown[0][1] if shown[0][1] > 0 else 0.0
    parts = []
    for row, (name, value) in enumerate(shown):
        y, width = 38 + 20 * row, max(value, 0.0) * scale
        parts.append(label(shortened(name, 24), left - 6, y + 11, "end", fill=INK))
        parts.append(element("rect", name, x=left, y=y, width=width, height=14, fill=ACCENT))
        parts.append(label(svg.figure(value, 3), left + width + 5, y + 11, "start"))
    bottom = 38 + 20 * len(shown) + 16
    parts.append(label(f"how much worse {metric} gets when the column is shuffled", 240, bottom))
    return svg.document("Column importance", bottom + 12, parts)


def confusion_counts(answers: Answers, classes: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Rows by true and by predicted class. Of many classes, the rarer ones are pooled."""
    names, places = list(classes), np.arange(len(classes))
    if len(classes) > _MOST_CLASSES:
        sizes = np.bincount(answers.truth, minlength=len(classes))
        kept = np.argsort(-sizes, kind="stable")[: _MOST_CLASSES - 1]
        places[:] = len(kept)
        places[kept] = range(len(kept))
        names = [classes[k] for k in kept.tolist()] + [f"({len(classes) - len(kept)} more)"]
    cells = places[answers.truth] * len(names) + places[answers.predicted]
    return names, np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)


def _confusion(answers: Answers, classes: Sequence[str]) -> str:
    names, counts = confusion_counts(answers, classes)
    left = 36 + svg.LETTER_WIDTH * min(14, max(map(len, names)))
    width, height = (WIDTH - 16 - left) / len(names), 214 / len(names)
    parts = [label("predicted", (left + WIDTH - 16) / 2, 284)]
    parts.append(label("true", -143, 18, transform="rotate(-90)"))
    for row, name in enumerate(names):
        y = 36 + height * row
        parts.append(label(shortened(name, 14), left - 6, y + height / 2 + 4, "end"))
        parts.append(label(shortened(name, int(width / 6.5)), left + width * (row + 0.5), 266))
        for column, count in enumerate(counts[row].tolist()):
            x, share = left + width * column, count / max(1, int(counts[row].sum()))
            box = {"x": x, "y": y, "width": width - 2, "height": height - 2}
            tooltip = f"{share:.1%} of {name} were taken for {names[column]}"
            parts.append(element("rect", tooltip, fill=ACCENT, opacity=0.04 + 0.96 * share, **box))
            ink = "white" if share > 0.6 else INK if count else MUTED
            parts.append(label(str(count), x + width / 2, y + height / 2 + 3, fill=ink))
    return svg.document("Confusion matrix", 316, parts)


def _tenths(probabilities: np.ndarray) -> list[np.ndarray]:
    """Rows by tenths of probability. A tenth with few rows joins the next."""
    order, cuts = np.argsort(probabilities), [0]
    for cut in np.searchsorted(probabilities[order], np.arange(1, 10) / 10).tolist():
        if min(cut - cuts[-1], len(order) - cut) >= _SMALLEST_GROUP:
            cuts.append(cut)
    return np.split(order, cuts[1:]) if len(order) >= _SMALLEST_GROUP else []


def _group_means(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, groups: list[np.ndarray]
) -> list[tuple[float, float]]:
    shares = [(rows, weights[rows] / total) for rows in groups if (total := weights[rows].sum())]
    return [(float(x[rows] @ share), float(y[rows] @ share)) for rows, share in shares]


def _calibration(
    points: list[tuple[float, float]], titles: tuple[str, str], reach: list[float]
) -> str:
    x, y = (Axis.linear(title, reach) for title in titles)
    chart = Chart("Calibration", x, y, {"groups of rows": ACCENT, "ideal": MUTED})
    chart.line([(min(reach),) * 2, (max(reach),) * 2], MUTED, dashed=True)
    chart.line(points, ACCENT)
    for point in points:
        chart.dot(point, ACCENT)
    return chart.svg()


def _histogram(residuals: np.ndarray) -> str:
    reach = float(np.quantile(np.abs(residuals), 0.99)) or 1.0
    step = svg.round_step(reach / min(20, 1 + math.isqrt(len(residuals))))
    side = math.ceil(reach / step)
    bins = np.clip(np.floor(residuals / step), -side, side - 1).astype(int) + side
    counts = np.bincount(bins, minlength=2 * side).tolist()
    x = Axis.linear("truth − prediction (outer bars hold the tails)", [-side * step, side * step])
    chart = Chart("Residuals", x, Axis.linear("rows", [0, max(counts)]), {})
    for k, count in enumerate(counts, start=-side):
        low, high = (k + 0.05) * step, (k + 0.95) * step
        chart.area([(low, 0), (low, count), (high, count), (high, 0)], ACCENT, 0.85)
    return chart.svg()


def _spread(predicted: np.ndarray, residuals: np.ndarray, groups: list[np.ndarray]) -> str:
    centres = [float(predicted[rows].mean()) for rows in groups]
    levels = [np.quantile(residuals[rows], [0.1, 0.25, 0.5, 0.75, 0.9]) for rows in groups]
    curves = [list(zip(centres, curve, strict=True)) for curve in np.transpose(levels).tolist()]
    y = Axis.linear("truth − prediction", [0, float(np.min(levels)), float(np.max(levels))])
    legend = {"median": ACCENT, "middle half": "#98c5e0", "middle 80%": "#d9eaf3"}
    chart = Chart("Residuals along the predictions", Axis.linear("prediction", centres), y, legend)
    chart.area(curves[0] + curves[4][::-1], ACCENT, 0.15)
    chart.area(curves[1] + curves[3][::-1], ACCENT, 0.3)
    chart.line([(centres[0], 0), (centres[-1], 0)], MUTED, dashed=True)
    chart.line(curves[2], ACCENT)
    return chart.svg()
