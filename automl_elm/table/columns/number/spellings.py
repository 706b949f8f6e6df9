"""How numbers are spelled. The patterns suit both `re` and Polars."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.table.series import Parsed, are_missing, as_strings, is_text, parse_cells
from automl_elm.table.words import is_missing

if TYPE_CHECKING:
    import polars as pl

_SPACERS = " \u00a0\u202f\u2009'’"
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪¢%]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|zł)"


def _shows(mark: str, other: str) -> str:
    """Matches in a number whose decimal mark can only be `mark`."""
    return (
        rf"[{mark}](?:\d{{0,2}}|\d{{4,}})(?:[^\d{mark}]|$)"  # not followed by a group of three
        rf"|(?:(?:^|[^\d{mark}])0?|\d{{4}}|\d[{_SPACERS}]\d{{3}})[{mark}]\d"  # nor led by a group
        rf"|[{other}]\d{{2,3}}[.,]\d|[{mark}]\d+[eE][-+\d]"
    )


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    )
    return re.compile(
        rf"(?P<before>[-+(]?\s*(?:{_UNIT}\s*[-+(]?)?)"
        rf"(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)(?:[{mark}](?P<fraction>\d*))?"
        rf"(?P<exponent>[eE][-+]?\d+)?(?P<after>\s*{_UNIT}?[-)]?)",
        re.ASCII,
    )


SHOWS = {".": _shows(".", ","), ",": _shows(",", ".")}
PADDED = r"^\s*0\d+\s*$"
PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)  # an int64 keeps its spelling
PERCENT = "[%％]"
_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_WITH_UNIT = re.compile(r"(.*\d) ?((?:[^\W\d_]|°)[^\d\s]{0,9}[23]?)")
_INFINITE = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)
_NO_SPACERS = str.maketrans("", "", ".," + _SPACERS)
_AS_ASCII = str.maketrans("−–０１２３４５６７８９．，－＋％", "--0123456789.,-+%")
_LONGEST = 400  # a float64 written out in full
_BATCH_CELLS = 200_000


def ambiguous(mark: str) -> str:
    """Matches a number like 1,234 or 1.234."""
    return rf"^[^\d.,]*[1-9]\d{{0,2}}[{mark}]\d{{3}}[^\d.,]*$"


def parse_number(text: str, decimal: str = ".", unit: str = "") -> float | None:
    """The number, NaN if missing, or None for a word. `decimal` only settles 1,234 and 1.234."""
    if is_missing(text):
        return math.nan
    text = " ".join(text.split()).removesuffix(unit).translate(_AS_ASCII)
    if len(text) > _LONGEST:
        return None
    other = "," if decimal == "." else "."
    found = _GRAMMARS[decimal].fullmatch(text) or _GRAMMARS[other].fullmatch(text)
    if not found:
        return float(text) if _INFINITE.fullmatch(text) else None
    signs = "".join(sign for sign in found["before"] + found["after"] if sign in "-+()")
    if signs not in ("", "+", "-", "()"):
        return None
    whole = found["whole"].translate(_NO_SPACERS)
    size = float(f"0{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
    return size if signs in ("", "+") else -size


def is_number(text: str) -> bool:
    """Or a missing value."""
    return text.removeprefix("-").replace(".", "", 1).isdecimal() or parse_number(text) is not None


def plain_numbers(columns: Mapping[str, pl.Series]) -> dict[str, Parsed]:
    """The columns whose cells are all missing or like -1.5, and not like 007.

    Short columns are converted many at once, since a table may have thousands.
    """
    import polars as pl

    plain = {name: to_numbers(cells) for name, cells in columns.items() if cells.dtype.is_numeric()}
    texts = [name for name, c in columns.items() if is_text(c) and len(c) and is_number(c[0] or "")]
    n_rows = len(columns[texts[0]]) if texts else 1
    for names in batched(texts, 1 + _BATCH_CELLS // n_rows, strict=False):
        cells = pl.concat([columns[name] for name in names])
        numbers = cells.cast(float, strict=False)
        unread = numbers.is_null()
        words = unread.arg_true().filter(~are_missing(cells.filter(unread)))
        with_zero = cells.str.starts_with("0") & (numbers == numbers.floor())
        codes = with_zero.arg_true().filter(cells.filter(with_zero).str.contains(PADDED))
        is_plain = np.ones(len(names), bool)
        is_plain[words.append(codes).to_numpy() // n_rows] = False
        by_column = numbers.to_numpy().reshape(len(names), n_rows)
        plain |= {names[at]: Parsed(by_column[at]) for at in np.flatnonzero(is_plain)}
    return plain


def to_numbers(cells: pl.Series, decimal: str = ".", unit: str = "") -> Parsed:
    """A whole column, as `parse_number` reads each cell."""
    if cells.dtype.is_numeric() or cells.dtype.to_python() is bool:
        return Parsed(cells.cast(float).to_numpy())
    cells = as_strings(cells).str.strip_chars()
    if unit:
        bare = cells.str.strip_suffix(unit).str.strip_chars_end()
        cells = bare.zip_with(bare.str.contains(r"\d$").fill_null(False), cells)
    # Without a second mark, a comma is the decimal one unless the cell is like 1,234.
    plain = cells.str.replace(",", ".", literal=True).cast(float, strict=False)
    is_grouped = cells.str.contains(ambiguous("." if decimal == "," else ","))
    plain = plain.set(is_grouped.fill_null(False), None)
    parsed = parse_cells(cells, lambda text: parse_number(text, decimal), plain)
    is_read = ~np.isnan(parsed.values)
    percents = np.flatnonzero(is_read & cells.str.contains(PERCENT).fill_null(False).to_numpy())
    return replace(parsed, unusual=cells.filter(is_read), unit=unit, percents=percents)


def shared_unit(texts: list[str]) -> str:
    """The `kg` of cells that are all like `12.5 kg`. A multiple, such as `k`, is no unit."""
    units = set()
    for text in texts:
        found = _WITH_UNIT.fullmatch(text.strip()[:_LONGEST])
        if not found or parse_number(found[1]) is None:
            return ""
        units.add(found[2])
    return units.pop() if len(units) == 1 and units.isdisjoint(("k", "K", "M", "B")) else ""
