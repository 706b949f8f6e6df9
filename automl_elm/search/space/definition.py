"""A search space: its entries with their choices, and its starting points."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from automl_elm.elm.heads.targets import TRANSFORMS
from automl_elm.elm.parameters import Count, parameters_of
from automl_elm.elm.recipe import PARAMETERS, Recipe
from automl_elm.search.problem import VIEWS

type Params = dict[str, str | int | float | bool]

FAMILIES = ("elm", "kernel", "twin", "robust", "pruned")
_ENCODINGS = (*VIEWS, *map("+".join, combinations(VIEWS, 2)))


@dataclass(frozen=True)
class TrialParams:
    """What the search handles itself, before a recipe is fitted."""

    encoding: Annotated[str, _ENCODINGS] = "z"
    target: Annotated[str, TRANSFORMS] = "none"
    rows: Count = 10**12  # the most training rows


SPACE_PARAMETERS = PARAMETERS | parameters_of(TrialParams)


class Range(BaseModel, extra="forbid", frozen=True):
    low: float = Field(allow_inf_nan=False)
    high: float = Field(allow_inf_nan=False)
    log: bool = False

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("needs low <= high, and low > 0 with log")
        return self


@dataclass(frozen=True)
class Entry:
    family: str
    tasks: tuple[str, ...]
    sampler: str
    params: dict[str, list[Any] | Range]  # a fixed value is a list of one
    sweep: dict[str, list[float]]  # multiples of the chosen value
    # What takes the place of some `params` in a search that may store no rows.
    without_stored_rows: dict[str, list[Any] | Range] = field(default_factory=dict)
    may_screen: bool = True  # whether the search may add `max_inputs` on a wide table


@dataclass(frozen=True)
class Start:
    name: str
    params: Params


@dataclass(frozen=True)
class Space:
    entries: dict[str, Entry]
    starts: tuple[Start, ...]

    def where(self, keep: Callable[[str, Entry], bool]) -> Space:
        entries = {name: entry for name, entry in self.entries.items() if keep(name, entry)}
        return Space(entries, tuple(start for start in self.starts if start.name in entries))

    def without(self, param: str) -> Space:
        """With a parameter left at its default in every entry."""
        entries = {
            name: replace(entry, params={k: v for k, v in entry.params.items() if k != param})
            for name, entry in self.entries.items()
        }
        return Space(entries, self.starts)

    def fingerprint(self) -> str:
        """Of what is searched. A trial log resumes only while this stays the same."""
        content = asdict(self)
        for entry in content["entries"].values():
            del entry["without_stored_rows"], entry["may_screen"]
        return json.dumps(content, default=dict)

    def without_stored_rows(self) -> Space:
        """Entries take their form that stores no rows. Those that have none are left out."""
        entries = {}
        for name, entry in self.entries.items():
            params = entry.params | entry.without_stored_rows
            if params.get("centres") in (["rows", "synthetic"], ["synthetic", "rows"]):
                params["centres"] = ["synthetic"]
            entries[name] = replace(entry, params=params)
        return Space(entries, self.starts).narrowed(lambda recipe: not recipe.stores_rows)

    def narrowed(self, allows: Callable[[Recipe], bool]) -> Space:
        """Without the choices, and so perhaps the entries, that would break a rule for recipes."""
        entries = {name: _narrowed(entry, allows) for name, entry in self.entries.items()}
        kept = {name: entry for name, entry in entries.items() if entry}
        return Space(kept, tuple(start for start in self.starts if start.name in kept))


def _narrowed(entry: Entry, allows: Callable[[Recipe], bool]) -> Entry | None:
    own = {name: choices for name, choices in entry.params.items() if name in PARAMETERS}
    lists = {name: choices for name, choices in own.items() if isinstance(choices, list)}
    fixed = {name: span.high for name, span in own.items() if isinstance(span, Range)}
    fixed |= {name: values[0] for name, values in lists.items() if len(values) == 1}

    def is_allowed(**choice: Any) -> bool:
        return allows(Recipe.of(fixed | choice))

    kept = {k: [v for v in values if is_allowed(**{k: v})] for k, values in lists.items()}
    if not (is_allowed() and all(kept.values())):
        return None
    may_screen = entry.may_screen and is_allowed(max_inputs=1)
    return replace(entry, params={**entry.params, **kept}, may_screen=may_screen)


def is_integer(name: str) -> bool:
    return SPACE_PARAMETERS[name].kind is int
