"""How dates are spelled. `encode.dates` builds its graph from these tables."""

import datetime
import math
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from automl_elm.table.series import HEAD, Parsed, as_strings, factorize, parse_cells
from automl_elm.table.words import is_missing

if TYPE_CHECKING:
    import polars as pl

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES, 1) for n in (3, 9)} | {"sept": 9}
CENTURY_PIVOT = 69  # as in POSIX: 68 is 2068, and 69 is 1969
DAY = 86_400
FIRST, LAST = -62_135_596_800, 253_402_300_799  # the seconds of the years 1 to 9999


class Layout(NamedTuple):
    pattern: str
    fields: str | None  # the order of year, month and day; None if only the column can tell
    separators: str


_MONTH = f"(?:{'|'.join(MONTHS)})"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
LAYOUTS = {
    "iso": Layout(r"\d{4}-\d\d?-\d\d?", "ymd", "-"),
    "year first": Layout(r"\d{4}[/.]\d\d?[/.]\d\d?", "ymd", "/."),
    "year and month": Layout(r"[12]\d{3}[-/]\d\d", "ym", "-/"),
    "month and year": Layout(r"\d\d?/[12]\d{3}", "my", "/"),
    "digits": Layout(r"\d{8}", "ymd", ""),
    "slashes": Layout(rf"\d\d?/\d\d?/{_YEAR}", None, "/"),
    "dashes": Layout(r"\d\d?-\d\d?-\d{4}|\d\d-\d\d-\d\d", None, "-"),
    "dots": Layout(r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d", None, "."),
    "day, name": Layout(rf"{_DAY}\.?[-/ ]{_MONTH}\.?,?[-/ ]{_YEAR}", "dmy", "-/.,"),
    "name, day": Layout(rf"{_MONTH}\.?[-/ ]{_DAY},?[-/ ]{_YEAR}", "mdy", "-/.,"),
    "year, name": Layout(rf"\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?", "ymd", "-/"),
    "name, year": Layout(rf"{_MONTH}[-/ ]\d{{4}}", "my", "-/"),
    "time": Layout("", "", ""),
}
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_CLOCK = (
    r"(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])([01]\d):?([0-5]\d)?)?"
)


def pattern_of(layout: str) -> str:
    """Matches a whole cell, in `re` and in ONNX Runtime alike."""
    if layout == "time":
        return rf"(?i) *(){_CLOCK} *"
    named = layout in ("day, name", "name, day")
    weekday = f"(?:{WEEKDAY})?" if named else ""
    between = ",? +" if "name" in layout else "(?:(?-i:T)|,? +)"  # a name may hold a T itself
    return rf"(?i) *{weekday}({LAYOUTS[layout].pattern})(?:{between}{_CLOCK})? *"


_PATTERNS = {layout: re.compile(pattern_of(layout), re.ASCII) for layout in LAYOUTS}
_FIELD = re.compile(rf"\d+|{_MONTH[:-1]})\b")
_PLAIN_NUMBER = re.compile(r"-?(?:\d*\.\d+|\d{1,7})")
_PLAIN = r"^[1-9]\d{3}-\d\d-\d\d([T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?Z?)?$"
_EPOCH = datetime.date(1970, 1, 1).toordinal()


def layout_of(text: str) -> str | None:
    return _match(text)[0]


def _match(text: str) -> tuple[str, re.Match[str]] | tuple[None, None]:
    text = " ".join(text.split())
    if _PLAIN_NUMBER.fullmatch(text):  # the commonest cell, which need not try every layout
        return None, None
    for layout, pattern in _PATTERNS.items():
        if found := pattern.fullmatch(text):
            return layout, found
    return None, None


def parse_date(text: str, order: str | None = None) -> float | None:
    """Seconds since 1970 in UTC, NaN if missing, or None. A time without a zone counts as UTC."""
    if is_missing(text):
        return math.nan
    layout, found = _match(text)
    if layout is None or found is None:
        return None
    fields = order if LAYOUTS[layout].fields is None else LAYOUTS[layout].fields
    if fields is None:
        return None
    date, hour, minute, second, half, sign, zone_hours, zone_minutes = found.groups("")
    parts = [date[:4], date[4:6], date[6:]] if layout == "digits" else _FIELD.findall(date.lower())
    named = {"y": "1970", "m": "1", "d": "1"} | dict(zip(fields, parts, strict=True))
    year = int(named["y"])
    if year < 100 and layout != "iso":
        year += 2000 if year < CENTURY_PIVOT else 1900
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + 12 * (half.lower() == "pm")
    try:
        day = datetime.date(year, MONTHS.get(named["m"]) or int(named["m"]), int(named["d"]))
    except ValueError:
        return None
    if int(hour or 0) > 24:
        return None
    zone = (int(zone_hours or 0) * 60 + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    minutes = hours * 60 + int(minute or 0) - zone
    return float((day.toordinal() - _EPOCH) * DAY + minutes * 60 + int(second or 0))


def to_dates(cells: pl.Series, order: str | None) -> Parsed:
    """A whole column, as `parse_date` reads each cell."""
    if cells.dtype.is_temporal():
        return Parsed((cells.dt.epoch("ms") // 1000).cast(float).to_numpy())
    cells = as_strings(cells)
    if len(cells) > HEAD and 4 * cells.head(HEAD).n_unique() < HEAD:
        codes, distinct = factorize(cells.fill_null(""))
        once = _parse_each(distinct, order)
        return Parsed(once.values[codes], np.flatnonzero(np.isin(codes, once.strays)), once.unusual)
    return _parse_each(cells, order)


def _parse_each(cells: pl.Series, order: str | None) -> Parsed:
    seconds = cells.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False).cast(int) * DAY
    if (cells.str.len_bytes() > 10).any():
        for start, unit in ((11, 3600), (14, 60), (17, 1)):
            seconds += cells.str.slice(start, 2).cast(int, strict=False).fill_null(0) * unit
    plain = seconds.cast(float).set(~cells.str.contains(_PLAIN).fill_null(True), None)
    return parse_cells(cells, lambda text: parse_date(text, order), plain)


def layouts_in(cells: pl.Series) -> set[str]:
    shapes = cells.str.replace_all(r"\d", "1")
    examples = cells.filter(shapes.is_first_distinct()).drop_nulls()
    return {layout for text in examples if (layout := layout_of(text))}


def as_iso(seconds: np.ndarray, with_zone: bool = False) -> np.ndarray:
    """What the graph is fed for these dates."""
    missing = np.isnan(seconds)
    stamps = np.where(missing, 0, seconds).clip(FIRST, LAST).astype(np.int64).astype("M8[s]")
    distinct, positions = np.unique(stamps, return_inverse=True)  # most columns repeat their days
    texts = np.datetime_as_string(distinct, timezone="UTC" if with_zone else "naive")
    return np.where(missing, "", texts.astype(object)[positions])
