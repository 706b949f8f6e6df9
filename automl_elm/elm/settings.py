"""The values that a recipe's fields may take, for search spaces and estimators alike."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

from automl_elm.elm.solvers.pruning.criteria import CRITERIA
from automl_elm.elm.solvers.pruning.rankings import RANKINGS
from automl_elm.elm.solvers.robust import ROBUST_LOSSES
from automl_elm.elm.solvers.twin.planes import PLANES
from automl_elm.elm.solvers.twin.rules import RULES

FIELD_WORDS: dict[str, Iterable[str]] = {
    "plane_loss": PLANES,
    "rule": RULES,
    "robust_loss": ROBUST_LOSSES,
    "selection": RANKINGS,
    "criterion": CRITERIA,
}

_RANGES: list[tuple[set[str], Callable[[Any], bool], str]] = [
    (
        {"L", "rows", "depth", "block", "metric_rows", "pool", "candidates", "max_iter"},
        lambda value: isinstance(value, Integral) and int(value) > 0,
        "a whole number above 0",
    ),
    (
        {"C", "scale", "push", "cap", "tol"},
        lambda value: 0 < value < math.inf,
        "a finite number above 0",
    ),
    (
        {"epsilon", "tau", "margin_mean", "margin_variance", "smoothness", "target_error"},
        lambda value: 0 <= value < math.inf,
        "a finite number, 0 or more",
    ),
    ({"seed", "steps", "metric_steps", "sharpness"}, lambda value: value >= 0, "0 or more"),
    ({"nu"}, lambda value: 0 < value < 1, "a number between 0 and 1"),
]


def number_fault(field: str, value: Any) -> str | None:
    """What is wrong with a numeric field's value, as the end of a sentence."""
    for fields, holds, wanted in _RANGES:
        if field in fields and not (isinstance(value, Real) and holds(value)):
            return f"must be {wanted}"
    return None
