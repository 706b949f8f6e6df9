"""Rows as a source holds them, before typing. The column types import this, but not Polars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.table.series import is_text

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Block:
    """Series have neutral names, since Polars would take some of users' names for patterns."""

    origin: str  # what messages call the source
    columns: dict[str, pl.Series]
    lines: np.ndarray  # (n,) where each row stands in the source, from 1
    unit: str = "line"
    has_header: bool = True
    is_sheet: bool = False
    separator: str | None = None  # of a text file
    originals: tuple[pl.Series, ...] = ()  # on request, where `columns` may be changed for typing
    # What a frame's dtypes say beyond the cells: "category", "boolean", or "offset" from UTC.
    declared: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_frame(self) -> bool:
        """Whether another program has typed the cells: a table in memory, or Parquet."""
        return self.unit == "row" and not self.is_sheet

    def __len__(self) -> int:
        return len(self.lines)

    def keep(self, wanted: np.ndarray) -> Block:
        if wanted.all():
            return self
        import polars as pl

        mask = pl.Series(wanted)
        columns = {name: cells.filter(mask) for name, cells in self.columns.items()}
        originals = tuple(cells.filter(mask) for cells in self.originals)
        return replace(self, columns=columns, lines=self.lines[wanted], originals=originals)

    def as_given(self) -> Block:
        if not self.originals:
            return self
        return replace(self, columns=dict(zip(self.columns, self.originals, strict=True)))

    def place(self, row: int) -> str:
        return f"{self.origin}, {self.unit} {self.lines[row]}"

    def quote(self, name: str, rows: np.ndarray) -> str:
        """The first few of these cells, each with its place."""
        cells = self.columns[name]
        shown = [f"{str(cells[int(r)])[:40]!r} ({self.unit} {self.lines[r]})" for r in rows[:3]]
        return ", ".join(shown) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")

    def holding(self, name: str, rows: np.ndarray) -> str:
        return f"{self.origin}: column {name!r} holds {self.quote(name, rows)}"

    def blank_rows(self) -> np.ndarray:
        blank = np.ones(len(self), bool)
        for cells in sorted(self.columns.values(), key=is_text):
            blank[blank] = is_blank(cells if blank.all() else cells.filter(blank))
            if not blank.any():
                break
        return blank


def is_blank(cells: pl.Series) -> np.ndarray:
    if is_text(cells):
        return (cells.str.strip_chars() == "").fill_null(True).to_numpy()
    return cells.is_null().to_numpy()


def join_blocks(blocks: Sequence[Block]) -> Block:
    import polars as pl

    first = blocks[0]
    if len(blocks) == 1:
        return first
    columns = {name: pl.concat([b.columns[name] for b in blocks]) for name in first.columns}
    return replace(first, columns=columns, lines=np.concatenate([block.lines for block in blocks]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
