"""How a parameter type says which values its fields may take: `depth: Count = 3`.

A word is annotated with the table that it is a key of, so a new row is valid at once.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Annotated, Any, get_args

from automl_elm.errors import suggest


@dataclass(frozen=True)
class Limit:
    holds: Callable[[Any], bool]
    wanted: str


Count = Annotated[int, Limit(lambda v: isinstance(v, Integral) and v > 0, "a whole number above 0")]
NonNegativeInt = Annotated[
    int, Limit(lambda v: isinstance(v, Integral) and v >= 0, "a whole number, 0 or more")
]
Positive = Annotated[float, Limit(lambda v: 0 < v < math.inf, "a finite number above 0")]
NonNegative = Annotated[float, Limit(lambda v: 0 <= v < math.inf, "a finite number, 0 or more")]
Share = Annotated[float, Limit(lambda v: 0 < v < 1, "a number between 0 and 1")]


@dataclass(frozen=True)
class Parameter:
    kind: type
    default: Any
    valid: Limit | Collection[str] | None = None

    def fault(self, value: Any) -> str | None:
        """What is wrong with a value, as the end of a sentence that begins with it."""
        if isinstance(self.valid, Limit):
            is_valid = isinstance(value, Real) and self.valid.holds(value)
            return None if is_valid else f"must be {self.valid.wanted}."
        if self.valid is None or (isinstance(value, str) and value in self.valid):
            return None
        return f"is unknown. {suggest(str(value), self.valid)}"


def parameters_of(owner: type) -> dict[str, Parameter]:
    """The fields of a dataclass that have a plain default."""
    found = {}
    for each in fields(owner):
        if isinstance(each.default, str | int | float):
            kind, valid = get_args(each.type) or (each.type, None)
            found[each.name] = Parameter(kind, each.default, valid)
    return found


@dataclass(frozen=True)
class IterationParams:
    tol: Positive = 1e-3
    max_iter: Count = 60


@dataclass(frozen=True)
class NoParams:
    pass
