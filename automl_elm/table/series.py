"""Operations on a whole Polars column that the column types share.

Polars is imported where it is used, since the server needs the types but never a table.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.table.rows import Words
from automl_elm.table.words import MISSING_WORDS, as_text, is_missing

if TYPE_CHECKING:
    import polars as pl

SAMPLE = 60  # cells that show what a column holds
HEAD = 20_000  # rows that hold, as a rule, every level of a column
NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Parsed:
    values: np.ndarray  # float64; NaN for missing values and strays
    strays: np.ndarray = field(default_factory=lambda: NO_ROWS)  # rows that hold something else
    unusual: pl.Series | None = None  # cells that were understood but may not be plainly spelled
    unit: str = ""
    percents: np.ndarray = field(default_factory=lambda: NO_ROWS)  # the rows with a % sign

    def has_unusual(self, pattern: str) -> bool:
        return self.unusual is not None and self.unusual.str.contains(pattern).any()


def is_text(cells: pl.Series) -> bool:
    import polars as pl

    return isinstance(cells.dtype, pl.String)


def is_usable(cells: pl.Series) -> bool:
    return is_text(cells) or cells.dtype.to_python() not in (list, dict, bytes, object)


def has_fractions(values: np.ndarray) -> bool:
    return bool((np.floor(values) < values).any())


def as_strings(cells: pl.Series) -> pl.Series:
    import polars as pl

    if cells.dtype.is_float():
        codes, distinct = factorize(cells.cast(str).fill_null("nan"))
        return pl.Series("cells", [as_text(float(text)) for text in distinct], pl.String)[codes]
    return cells.cast(str) if is_usable(cells) else pl.Series("cells", ["?"] * len(cells))


def sample_of(cells: pl.Series) -> list[str]:
    """Cells from all over a column of text, none of them missing."""
    if not is_text(cells):
        return []
    for _ in range(2):
        rows = np.linspace(0, len(cells) - 1, min(len(cells), SAMPLE), dtype=np.uint32)
        sample = [text for text in cells.gather(rows).to_list() if text and not is_missing(text)]
        if 2 * len(sample) >= len(rows):
            break
        cells = cells.filter(~are_missing(cells))
    return sample


def are_missing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(list(MISSING_WORDS))


def to_words(cells: pl.Series, level_of: Callable[[str], str] = str) -> Words:
    codes, distinct = factorize(as_strings(cells).fill_null(""))
    spellings, levels = distinct.to_list(), dict[str, int]()
    positions = [levels.setdefault(level_of(text), len(levels)) for text in spellings]
    counts = np.bincount(codes, minlength=len(spellings))
    by_frequency = np.argsort(-counts, kind="stable").tolist()
    return Words(
        np.array(positions, np.int32)[codes],
        np.array(list(levels), object),
        {spellings[i]: positions[i] for i in by_frequency},
        counts[by_frequency].tolist(),
    )


def parse_cells(
    cells: pl.Series, parse: Callable[[str], float | None], plain: pl.Series | None = None
) -> Parsed:
    """Each distinct cell goes through `parse`, unless Polars has put its number in `plain`."""
    if cells.dtype.is_numeric():
        return Parsed(cells.cast(float).to_numpy())
    cells = as_strings(cells)
    plain = cells.clear(len(cells)).cast(float) if plain is None else plain
    values = plain.to_numpy(writable=True)
    rows = (plain.is_null() & cells.is_not_null()).arg_true().to_numpy().astype(np.int64)
    codes, texts = factorize(cells.gather(rows))
    results = [parse(text) for text in texts]
    numbers = np.array(results, np.float64)
    values[rows] = numbers[codes]
    is_stray = np.array([result is None for result in results], bool)
    unusual = texts.filter(~np.isnan(numbers))
    return Parsed(values, rows[is_stray[codes]], unusual)


def factorize(cells: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each cell's position among the distinct cells, which are in order of appearance."""
    import polars as pl

    distinct = cells.unique(maintain_order=True)
    return cells.cast(pl.Enum(distinct)).to_physical().to_numpy(), distinct
