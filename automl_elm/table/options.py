"""What a user can say about a table. Whatever is left out is worked out from the table."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

from automl_elm.errors import InputError, suggest
from automl_elm.table.columns import type_names

TASKS = ("classification", "regression")
DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. Each field is the command-line option of the same name.

    Parameters
    ----------
    target : str, optional
        The column to predict. By default one named target, label or class, or else the last.
    task : {"classification", "regression"}, optional
        By default the target's values decide.
    group : str, optional
        The column whose groups of rows stay together in validation.
    order_by : str, optional
        The column by which later rows are predicted from earlier ones.
    weight : str, optional
        The column that weights the rows.
    positive : str, optional
        The class that F1 and similar metrics are about.
    drop : str or sequence of str
        Columns to leave out.
    types : mapping of str to str
        Types by column name, such as ``{"zip": "category"}``.
    expects_number : bool
        Whether, without a `task`, even a few whole numbers mean regression.
    encoding : str, optional
        Of a text file. By default UTF-8.
    sheet : str, optional
        Of a workbook. By default the first that has cells.
    separator : str, optional
        One character, "tab" or "space".
    header : int, optional
        The line that holds the names, or 0 if none does.
    decimal : {".", ","}, optional
        Settles 1,234 and 1.234.
    date_order : {"dmy", "mdy", "ymd"}, optional
        Settles 01/02/2020.
    """

    target: str | None = None
    task: str | None = None
    group: str | None = None
    order_by: str | None = None
    weight: str | None = None
    positive: str | None = None
    drop: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    expects_number: bool = False

    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    header: int | None = None
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.drop, str | Integral):  # a data frame may number its columns
            object.__setattr__(self, "drop", (self.drop,))
        _check("--task", self.task, TASKS)
        _check("--decimal", self.decimal, DECIMALS)
        _check("--date-order", self.date_order, DATE_ORDERS)
        for kind in self.types.values():
            _check("--type", kind, type_names())
        given = self.separator
        if given not in (None, "tab", "space", "\\t") and not _is_separator(str(given)):
            raise InputError(f"--separator {given!r} must be one ASCII sign, 'tab' or 'space'.")


def type_option(name: str, kind: str) -> str:
    """For a hint that can be pasted into a shell."""
    return f"--type {shlex.quote(f'{name}={kind}')}"


def _is_separator(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n'


def _check(option: str, value: str | None, known: Collection[str]) -> None:
    if value is not None and value not in known:
        raise InputError(f"{option} cannot be {value!r}. {suggest(str(value), known)}")
