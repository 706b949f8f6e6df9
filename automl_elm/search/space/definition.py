"""A search space: its entries with their choices, and its starting points."""

import json
import typing
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from automl_elm.elm.methods import stores_rows
from automl_elm.elm.recipe import Recipe
from automl_elm.search.record import Params

FAMILIES = ("elm", "kernel", "twin", "robust", "pruned")
PARAM_TYPES = {**typing.get_type_hints(Recipe), "encoding": str, "target": str, "rows": int}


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
            del entry["without_stored_rows"]
        return json.dumps(content, default=dict)

    def without_stored_rows(self) -> Space:
        """Entries take their form that stores no rows. Those that have none are left out."""
        entries = {
            name: replace(entry, params=entry.params | entry.without_stored_rows)
            for name, entry in self.entries.items()
        }
        return Space(entries, self.starts).narrowed(lambda recipe: not stores_rows(recipe))

    def narrowed(self, allows: Callable[[Recipe], bool]) -> Space:
        """Without the choices, and so perhaps the entries, that would break a rule for recipes."""
        entries = {}
        for name, entry in self.entries.items():
            lists = {
                k: v for k, v in entry.params.items() if isinstance(v, list) and hasattr(Recipe, k)
            }
            fixed = Recipe(**{key: values[0] for key, values in lists.items() if len(values) == 1})
            kept = {
                key: [value for value in values if allows(replace(fixed, **{key: value}))]
                for key, values in lists.items()
            }
            if allows(fixed) and all(kept.values()):
                entries[name] = replace(entry, params={**entry.params, **kept})
        return Space(entries, self.starts).where(lambda *_: True)


def is_whole(name: str) -> bool:
    return PARAM_TYPES[name] is int
