"""How training read a table. It is stored in the model, so that prediction reads alike."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from automl_elm.table.columns.words import fold

OUTPUT_NAMES = ("prediction", "probabilities", "lower", "upper")


@dataclass(frozen=True)
class Column:
    name: str  # as in the header
    input: str  # in the ONNX graph: the same, unless an output has that name
    kind: str  # one of options.KINDS
    decimal: str = "."  # settles 1,234 and 1.234
    unit: str = ""  # that follows the numbers in the file
    date_order: str | None = None  # settles 01/02/2020
    date_layouts: tuple[str, ...] = ()  # the spellings that the graph reads beside ISO 8601
    keeps_case: bool = False  # `a` and `A` are different categories
    words_are_gaps: bool = False  # training met stray words among these numbers or dates
    # 51% is 0.51 in a "fraction" column and 51 in "points", and is refused where "unclear".
    percent: str = "unknown"  # in format 1, which reads 51
    largest_fraction: float | None = None  # of a sheet's percent cells, where training had % signs

    @property
    def is_number(self) -> bool:
        """Whether the graph's input is a double; all others are strings."""
        return self.kind == "number"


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

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, without the columns' settings that are at their default."""
        return {
            "columns": [_brief(column) for column in self.columns],
            "target": _brief(self.target),
            "weight": self.weight and _brief(self.weight),
            "header": list(self.header),
            "dropped": dict(self.dropped),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Schema:
        return cls(
            tuple(map(_column, data["columns"])),
            _column(data["target"]),
            data["weight"] and _column(data["weight"]),
            tuple(data["header"]),
            dict(data["dropped"]),
        )


def _brief(column: Column) -> dict[str, Any]:
    usual = asdict(Column("", "", ""))
    return {key: value for key, value in asdict(column).items() if value != usual[key]}


def _column(data: Mapping[str, Any]) -> Column:
    return Column(**{**data, "date_layouts": tuple(data.get("date_layouts", ()))})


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
