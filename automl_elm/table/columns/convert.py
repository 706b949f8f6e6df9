"""Whole columns to typed values.

Polars converts the plain cells. Each other distinct cell goes through the rules for one cell,
which the server uses too.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from automl_elm.table.columns.dates import DAY, layout_of, parse_date
from automl_elm.table.columns.numbers import AMBIGUOUS, PERCENT, parse_number
from automl_elm.table.columns.words import TRUTHS, as_text, level_of
from automl_elm.table.rows import Words

_PLAIN_DATE = r"^[1-9]\d{3}-\d\d-\d\d([T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?Z?)?$"
_HEAD = 20_000
_NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Parsed:
    values: np.ndarray  # float64; NaN for gaps and strays
    strays: np.ndarray  # the rows that hold something else
    unusual: pl.Series  # the distinct cells that were understood but are not plainly spelled
    unit: str = ""
    percents: np.ndarray = field(default_factory=lambda: _NO_ROWS)  # the rows with a % sign


def as_strings(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        codes, distinct = _factorize(cells.cast(pl.String).fill_null("nan"))
        return pl.Series("cells", [as_text(float(text)) for text in distinct], pl.String)[codes]
    return cells.cast(pl.String) if is_usable(cells) else pl.Series("cells", ["?"] * len(cells))


def is_usable(cells: pl.Series) -> bool:
    return not (cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object))


def to_words(cells: pl.Series, kind: str, keeps_case: bool = False) -> Words:
    codes, spellings = _factorize(as_strings(cells).fill_null(""))
    levels: dict[str, int] = {}
    positions = [levels.setdefault(level_of(s, kind, keeps_case), len(levels)) for s in spellings]
    if len(levels) == len(spellings):
        known = dict(zip(spellings, positions, strict=True))
        return Words(codes, np.array(list(levels), object), known)
    by_frequency = np.argsort(-np.bincount(codes), kind="stable").tolist()
    known = {spellings[i]: positions[i] for i in by_frequency}
    return Words(np.array(positions, np.int32)[codes], np.array(list(levels), object), known)


def to_numbers(cells: pl.Series, decimal: str = ".", unit: str = "") -> Parsed:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = cells.cast(pl.Float64).to_numpy()
        return Parsed(values, _NO_ROWS, pl.Series(dtype=pl.String))
    cells = as_strings(cells)
    plain = cells.cast(pl.Float64, strict=False)
    if decimal == "." and plain.null_count() == cells.null_count():
        return Parsed(plain.to_numpy(), _NO_ROWS, cells.clear(), unit)
    cells = cells.str.strip_chars()
    if unit:
        cells = cells.str.replace(rf"(\d)\s*{pl.escape_regex(unit)}$", "${1}")
    # Without a second mark, a comma is the decimal one unless the cell is like 1,234.
    plain = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    grouping = "." if decimal == "," else ","
    is_grouped = cells.str.contains(grouping, literal=True) & cells.str.contains(AMBIGUOUS)
    plain = plain.set(is_grouped.fill_null(False), None)
    parsed = _fill_in(cells, plain, lambda text: parse_number(text, decimal))
    with_comma = cells.filter(plain.is_not_null() & cells.str.contains(",", literal=True))
    percents = _NO_ROWS
    if len(parsed.unusual) and parsed.unusual.str.contains(PERCENT).any():
        has_sign = cells.str.contains(PERCENT).fill_null(False).to_numpy()
        percents = np.flatnonzero(has_sign & ~np.isnan(parsed.values))
    unusual = pl.concat([with_comma.head(1), parsed.unusual])
    return Parsed(parsed.values, parsed.strays, unusual, unit, percents)


def with_truths(cells: pl.Series, parsed: Parsed) -> Parsed:
    """The strays `true` and `false` as 1 and 0."""
    words = as_strings(cells.gather(parsed.strays)).str.to_lowercase()
    truths = words.replace_strict(TRUTHS, default=np.nan).to_numpy()
    values = parsed.values.copy()
    values[parsed.strays] = truths
    return replace(parsed, values=values, strays=parsed.strays[np.isnan(truths)])


def to_dates(cells: pl.Series, order: str | None) -> Parsed:
    if cells.dtype.is_temporal():
        seconds = (cells.dt.epoch("ms") // 1000).cast(pl.Float64)
        return Parsed(seconds.to_numpy(), _NO_ROWS, pl.Series(dtype=pl.String))
    cells = as_strings(cells)
    if len(cells) > _HEAD and 4 * cells.head(_HEAD).n_unique() < _HEAD:
        codes, distinct = _factorize(cells.fill_null(""))
        once = _parse_dates(pl.Series(distinct), order)
        strays = np.flatnonzero(np.isin(codes, once.strays)) if len(once.strays) else _NO_ROWS
        return Parsed(once.values[codes], strays, once.unusual)
    return _parse_dates(cells, order)


def _parse_dates(cells: pl.Series, order: str | None) -> Parsed:
    days = cells.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    seconds = days * DAY
    if (cells.str.len_bytes() > 10).any():
        for start, unit in ((11, 3600), (14, 60), (17, 1)):
            seconds += cells.str.slice(start, 2).cast(pl.Int64, strict=False).fill_null(0) * unit
    plain = seconds.cast(pl.Float64).set(~cells.str.contains(_PLAIN_DATE).fill_null(True), None)
    return _fill_in(cells, plain, lambda text: parse_date(text, order))


def layouts_in(cells: pl.Series) -> dict[str, str]:
    """The date layouts among these cells, each with an example."""
    shapes = cells.str.replace_all(r"\d", "1")
    examples = cells.filter(shapes.is_first_distinct()).drop_nulls()
    return {layout: text for text in reversed(examples.to_list()) if (layout := layout_of(text))}


def _fill_in(cells: pl.Series, plain: pl.Series, parse: Callable[[str], float | None]) -> Parsed:
    values = plain.to_numpy(writable=True)
    rows = (plain.is_null() & cells.is_not_null()).arg_true().to_numpy().astype(np.int64)
    codes, texts = _factorize(cells.gather(rows))
    results = [parse(text) for text in texts]
    numbers = np.array(results, np.float64)
    values[rows] = numbers[codes]
    is_stray = np.array([result is None for result in results], bool)
    unusual = pl.Series(cells.name, texts, pl.String).filter(~np.isnan(numbers))
    return Parsed(values, rows[is_stray[codes]], unusual)


def _factorize(cells: pl.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the distinct cells, which are in order of appearance."""
    distinct = cells.head(_HEAD).unique(maintain_order=True)  # as a rule, they are all there
    known = cells.cast(pl.Enum(distinct), strict=False).to_physical()
    codes = known.fill_null(0).to_numpy().astype(np.int32)
    if known.has_nulls():
        rows = known.is_null().arg_true()
        others = cells.gather(rows)
        new = others.unique(maintain_order=True)
        positions = others.cast(pl.Enum(new)).to_physical().cast(pl.Int32) + len(distinct)
        codes[rows.to_numpy()], distinct = positions.to_numpy(), pl.concat([distinct, new])
    return codes, distinct.to_list()
