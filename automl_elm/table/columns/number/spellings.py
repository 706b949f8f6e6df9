"""How numbers are spelled. The patterns suit both `re` and Polars."""

import math
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from automl_elm.table.series import Parsed, as_strings, parse_cells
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
AMBIGUOUS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"
PLAIN_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)  # an int64 keeps its spelling
PERCENT = "[%％]"
_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_WITH_UNIT = re.compile(r"(.*\d) ?((?:[^\W\d_]|°)[^\d\s]{0,9}[23]?)")
_INFINITE = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)
_NO_SPACERS = str.maketrans("", "", ".," + _SPACERS)
_AS_ASCII = str.maketrans("−–０１２３４５６７８９．，－＋％", "--0123456789.,-+%")
_LONGEST = 400  # a float64 written out in full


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


def to_numbers(cells: pl.Series, decimal: str = ".", unit: str = "") -> Parsed:
    """A whole column, as `parse_number` reads each cell."""
    if cells.dtype.is_numeric() or cells.dtype.to_python() is bool:
        return Parsed(cells.cast(float).to_numpy())
    cells = as_strings(cells)
    plain = cells.cast(float, strict=False)
    if decimal == "." and plain.null_count() == cells.null_count():
        return Parsed(plain.to_numpy(), unit=unit)
    if decimal == "." and not unit and not cells.filter(plain.is_null()).str.contains(r"\d").any():
        return parse_cells(cells, parse_number, plain)  # the others are words, such as NA
    cells = cells.str.strip_chars()
    if unit:
        bare = cells.str.strip_suffix(unit).str.strip_chars_end()
        cells = bare.zip_with(bare.str.contains(r"\d$").fill_null(False), cells)
    # Without a second mark, a comma is the decimal one unless the cell is like 1,234.
    plain = cells.str.replace(",", ".", literal=True).cast(float, strict=False)
    grouping = "." if decimal == "," else ","
    is_grouped = cells.str.contains(grouping, literal=True) & cells.str.contains(AMBIGUOUS)
    plain = plain.set(is_grouped.fill_null(False), None)
    parsed = replace(parse_cells(cells, lambda text: parse_number(text, decimal), plain), unit=unit)
    if parsed.has_unusual(PERCENT):
        has_sign = cells.str.contains(PERCENT).fill_null(False).to_numpy()
        parsed = replace(parsed, percents=np.flatnonzero(has_sign & ~np.isnan(parsed.values)))
    with_comma = cells.filter(plain.is_not_null() & cells.str.contains(",", literal=True)).head(1)
    unusual = with_comma if parsed.unusual is None else with_comma.append(parsed.unusual)
    return replace(parsed, unusual=unusual)


def shared_unit(texts: list[str]) -> str:
    """The `kg` of cells that are all like `12.5 kg`. A multiple, such as `k`, is no unit."""
    units = set()
    for text in texts:
        found = _WITH_UNIT.fullmatch(text.strip()[:_LONGEST])
        if not found or parse_number(found[1]) is None:
            return ""
        units.add(found[2])
    return units.pop() if len(units) == 1 and units.isdisjoint(("k", "K", "M", "B")) else ""
