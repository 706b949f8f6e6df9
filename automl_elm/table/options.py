"""What a user can say about a table. Whatever is left out is worked out from the table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from automl_elm.errors import InputError, suggest

TASKS = ("classification", "regression")
KINDS = ("number", "boolean", "category", "date", "text")
DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class TableOptions:
    target: str | None = None
    task: str | None = None
    group: str | None = None
    order_by: str | None = None
    weight: str | None = None
    positive: str | None = None
    drop: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)  # column name: one of KINDS
    expects_number: bool = False  # without a task, even a few whole numbers mean regression

    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None  # one character, "tab" or "space"
    header: int | None = None  # the line that holds the names; 0 if none does
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.drop, str):
            object.__setattr__(self, "drop", (self.drop,))
        _check("--task", self.task, TASKS)
        _check("--decimal", self.decimal, DECIMALS)
        _check("--date-order", self.date_order, DATE_ORDERS)
        for kind in self.types.values():
            _check("--type", kind, KINDS)
        given = self.separator
        if given not in (None, "tab", "space", "\\t") and not _is_separator(str(given)):
            raise InputError(f"--separator {given!r} must be one ASCII sign, 'tab' or 'space'.")


def _is_separator(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n'


def _check(option: str, value: str | None, known: Collection[str]) -> None:
    if value is not None and value not in known:
        raise InputError(f"{option} cannot be {value!r}. {suggest(str(value), known)}")
