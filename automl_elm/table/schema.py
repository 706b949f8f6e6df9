"""How training read a table. It is stored in the model, so that prediction reads alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from automl_elm.table.columns import type_named
from automl_elm.table.words import fold

if TYPE_CHECKING:
    from automl_elm.table.column_type import ColumnType, Encoding

OUTPUT_NAMES = ("prediction", "probabilities", "lower", "upper")
# Stored beside the columns, since format 2 allows a new key in the schema but none in a column.
_CHECKS = ("zone", "fragile_levels")
_STORED_AS = {"allows_strays": "words_are_gaps"}
_FIELD_OF = {key: name for name, key in _STORED_AS.items()}


@dataclass(frozen=True)
class Column:
    name: str  # as in the header
    input: str  # in the ONNX graph: the same, unless an output has that name
    kind: str  # the name of a module of `table.columns`
    decimal: str = "."  # settles 1,234 and 1.234
    unit: str = ""  # that follows the numbers in the file
    date_order: str | None = None  # settles 01/02/2020
    date_layouts: tuple[str, ...] = ()  # the spellings that the graph reads beside ISO 8601
    keeps_case: bool = False  # `a` and `A` are different categories
    allows_strays: bool = False  # training met stray words among these numbers or dates
    # 51% is 0.51 in a "fraction" column and 51 in "points", and is refused where "unclear".
    percent: str = "unknown"  # in format 1, which reads 51
    largest_fraction: float | None = None  # of a sheet's percent cells, where training had % signs
    # Training's dates were whole "days", or "local" times, or all had zones with an "offset".
    zone: str = ""  # if they were in UTC or mixed, any later ones will do
    fragile_levels: tuple[str, ...] = ()  # that a data frame's reader loses, such as NA

    @property
    def type(self) -> ColumnType:
        return type_named(self.kind)

    @property
    def encoding(self) -> Encoding:
        return self.type.encoding

    @cached_property
    def is_number(self) -> bool:
        """Whether the graph's input is a double; all others are strings."""
        return self.encoding == "number"


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # the model's inputs
    target: Column
    weight: Column | None = None
    header: tuple[str, ...] = ()  # every name in the training file, for files that have none
    dropped: Mapping[str, str] = field(default_factory=dict)  # name: why

    @cached_property
    def input_of(self) -> dict[str, str]:
        """The graph's input for each column name."""
        return {column.name: column.input for column in self.columns}

    def lenient(self) -> Schema:
        """With stray words as missing values, for the rest of a table typed by a sample."""
        target, *columns = (replace(c, allows_strays=True) for c in (self.target, *self.columns))
        return replace(self, columns=tuple(columns), target=target)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, without the columns' settings that are at their default."""
        checks = {c.name: entry for c in self.columns if (entry := _brief(c, _CHECKS))}
        return ({"checks": checks} if checks else {}) | {
            "columns": [_brief(column) for column in self.columns],
            "target": _brief(self.target),
            "weight": self.weight and _brief(self.weight),
            "header": list(self.header),
            "dropped": dict(self.dropped),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Schema:
        entries, checks = data["columns"], dict(data.get("checks", {}))
        return cls(
            tuple(_column(entry | checks.get(entry["name"], {})) for entry in entries),
            _column(data["target"]),
            data["weight"] and _column(data["weight"]),
            tuple(data["header"]),
            dict(data["dropped"]),
        )


_SETTINGS = [entry.name for entry in fields(Column) if entry.name not in _CHECKS]


def _brief(column: Column, names: Iterable[str] = _SETTINGS) -> dict[str, Any]:
    return {
        _STORED_AS.get(name, name): value
        for name in names
        if (value := getattr(column, name)) != getattr(Column, name, None)
    }


def _column(data: Mapping[str, Any]) -> Column:
    values: dict[str, Any] = {
        _FIELD_OF.get(key, key): tuple(value) if isinstance(value, list) else value
        for key, value in data.items()
    }
    return Column(**values)


def distinct_names(header: Iterable[object], reserved: Iterable[str] = ()) -> list[str]:
    """Names without padding. Empty ones become `column_3`; repeated or reserved ones `name_2`."""
    names = [str(name).strip() or f"column_{i}" for i, name in enumerate(header, 1)]
    spoken_for, taken = set(names), set(reserved)
    next_number: dict[str, int] = {}
    for i, name in enumerate(names):
        while names[i] in taken or (names[i] != name and names[i] in spoken_for):
            next_number[name] = next_number.get(name, 1) + 1
            names[i] = f"{name}_{next_number[name]}"
        taken.add(names[i])
    return names


def match_names(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """Each wanted name that is present: exactly, or else in one other letter case or padding."""
    wanted, present = list(wanted), set(present)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        others: dict[str, list[str]] = {}
        for name in present.difference(found):
            others.setdefault(fold(name), []).append(name)
        for name in wanted:
            if name not in found and len(alike := others.pop(fold(name), [])) == 1:
                found[name] = alike[0]
    return found
