"""Dates, parsed inside the graph, as a trend and as places in the year, month, week and day."""

from dataclasses import dataclass

import numpy as np

from automl_elm.encode.strings import append, leading_number, look_up, matches, split, with_spaces
from automl_elm.onnx import Value, concat
from automl_elm.table.columns.date import spellings as dates
from automl_elm.table.columns.date import zones
from automl_elm.table.columns.date.spellings import DAY, LAYOUTS
from automl_elm.table.schema import Column
from automl_elm.table.words import MISSING_WORDS, letter_cases

_YEAR = 365.2425 * DAY
_TOKENS = 6  # a weekday, three of the date, the hour, and one that is always 0
_MONTH_LENGTHS = (0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0)


@dataclass(frozen=True)
class DateEncoder:
    column: Column
    first: float
    last: float  # infinite in time order, where the trend runs on like a number
    cycles: tuple[str, ...]  # those that the training dates go round

    @classmethod
    def fit(cls, column: Column, seconds: np.ndarray, in_time_order: bool = False) -> DateEncoder:
        seconds = seconds[~np.isnan(seconds)]
        low, high = np.quantile(seconds, [0.01, 0.99])  # 9999-12-31 often stands for "never"
        span = min(high, low + 1000 * _YEAR) - low
        days = (seconds // DAY).astype(np.int64)
        day_of_month = days - days.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(np.int64)
        in_year = seconds % _YEAR / DAY
        years = 1.9 if in_time_order else 0.9  # on fewer, the season would be fitted to the trend
        useful = {
            "year": span > years * _YEAR and np.ptp(np.minimum(in_year, 365 - in_year)) > 10,
            "month": span > 55 * DAY and np.ptp(day_of_month) > 3,
            "week": span > 13 * DAY and np.ptp(days % 7) > 0 and np.ptp(day_of_month) > 3,
            "day": np.ptp(seconds % DAY) > 0,
        }
        cycles = tuple(cycle for cycle, is_useful in useful.items() if is_useful)
        return cls(column, seconds.min(), np.inf if in_time_order else seconds.max(), cycles)

    def emit(self, text: Value) -> Value:
        """[N, features], NaN if missing. The trend comes first, and stops at `first` and `last`."""
        return self.emit_with_excess(text)[0]

    def emit_with_excess(self, text: Value) -> tuple[Value, Value]:
        """Also [N, 1]: how far the date lies past the trend's ends, in spans of a year or more."""
        seconds, is_missing = emit_seconds(text, self.column)
        time = seconds.cast(np.float64)
        features = [time.clip(self.first, self.last)]
        span = max(self.last - self.first, _YEAR) if self.last < np.inf else _YEAR
        excess = time.like(0).where(is_missing, (time - features[0]).op("Abs") / span)
        days = (seconds - dates.FIRST) / DAY  # since Monday, 1 January of the year 1
        if "year" in self.cycles:
            features += _circle(time / _YEAR)
        if "month" in self.cycles:
            features.append(_day_of_month(days).cast(np.float64))
        if "week" in self.cycles:
            weekday = days.op("Mod", 7)
            features += [weekday.cast(np.float64), (weekday > 4).cast(np.float64)]
        if "day" in self.cycles:
            clock = (seconds - dates.FIRST).op("Mod", DAY).cast(np.float64) / DAY
            features += [clock, *_circle(clock)]
        matrix = concat([feature.reshape(-1, 1) for feature in features])
        return matrix.like(np.nan).where(is_missing.reshape(-1, 1), matrix), excess.reshape(-1, 1)


def _circle(turns: Value) -> list[Value]:
    """Older ONNX Runtimes have no Cos for float64."""
    sines = [((turns + shift) * (2 * np.pi)).op("Sin") for shift in (0, 0.25)]
    # Their last bit differs between releases, and ranks would make a whole step of it.
    return [(sine * 2**24).op("Round") / 2**24 for sine in sines]


def _day_of_month(days: Value) -> Value:
    """Hinnant's `civil_from_days`, with years that start in March."""
    of_era = (days + 306).op("Mod", 146_097)
    year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365
    of_year = of_era - (year * 365 + year / 4 - year / 100)
    return of_year - ((of_year * 5 + 2) / 153 * 153 + 2) / 5 + 1


def emit_seconds(text: Value, column: Column) -> tuple[Value, Value]:
    """Seconds since 1970 as `parse_date` counts them, and whether the cell is missing.

    It reads ISO 8601 and the spellings of the training file. Any other text fails the run, as does
    a time that would shift for its zone.
    """
    layouts = ["iso", *column.date_layouts]
    layout = text.integers(0)
    for i, name in enumerate(layouts, 1):
        layout = text.integers(i).where(matches(text, dates.pattern_of(name)), layout)
    is_date = layout > 0
    halves = split(text.where(is_date, "1970-01-01"), ":", 2)
    year, month, day, hour = _date_fields(halves.take(0, axis=1), layout, layouts, column)

    is_leap = _divides(4, year) - _divides(100, year) + _divides(400, year)
    month = month.op("Min", 13)
    length = year.like(_MONTH_LENGTHS).take(month) + is_leap * _equals(month, 2)
    before = year.like(np.cumsum((0, *_MONTH_LENGTHS))).take(month)
    past = year - 1
    days = past * 365 + past / 4 - past / 100 + past / 400 + before + day - 1
    days += is_leap * (month > 2).cast(np.int64)
    for holds in (day > 0, day < length + 1, hour < 25, year > 0):
        is_date = is_date.op("And", holds)
    seconds = days * DAY + _clock_seconds(hour, halves.take(1, axis=1)) + dates.FIRST

    is_missing = is_date.op("Not")
    faults = [_is_shifted(text, seconds, column).op("And", is_date)] if column.zone else []
    if not column.allows_strays:
        words = "|".join(rf"\Q{word}\E" for word in sorted(MISSING_WORDS))
        faults.append(is_missing.op("And", matches(text, rf"(?i)\s*({words})\s*").op("Not")))
    for is_wrong in faults:
        seconds += seconds.like([0]).take(is_wrong.cast(np.int64))  # out of bounds if wrong
    return seconds.op("Max", dates.FIRST).op("Min", dates.LAST), is_missing


def _is_shifted(text: Value, seconds: Value, column: Column) -> Value:
    """As `zones.check_texts` has it."""
    found = matches(text, zones.pattern_for(column))
    if column.zone == "days":
        return found.op("And", seconds.op("Mod", DAY) > 0)
    return found.op("Not") if column.zone == "offset" else found


def _date_fields(
    text: Value, layout: Value, layouts: list[str], column: Column
) -> tuple[Value, Value, Value, Value]:
    """Year, month, day and hour, from the text before the first colon."""
    spelled_out = any("name" in name for name in layouts)
    spaced = with_spaces(text, "T", 1)
    text = spaced.where(matches(text, r".*\dT\d.*"), text) if spelled_out else spaced
    for separator in sorted({sign for name in layouts for sign in LAYOUTS[name].separators}):
        text = with_spaces(text, separator, 3 if separator == "," else 2)
    tokens = append(text, " 0" * _TOKENS).op("StringSplit", n_outputs=2, maxsplit=_TOKENS)
    tokens = tokens.reshape(-1, _TOKENS + 1)
    numbers = leading_number(tokens)
    orders = [LAYOUTS[name].fields for name in ("iso", *layouts)]
    table = [_positions(column.date_order or "dmy" if o is None else o) for o in orders]
    if "digits" in layouts:
        table[1 + layouts.index("digits")] = _positions("y")
    positions = numbers.like(table).take(layout)
    if spelled_out:
        months = {case: n for name, n in dates.MONTHS.items() for case in letter_cases(name)}
        numbers += look_up(tokens, months)
        has_weekday = matches(text, rf"(?i) *{dates.WEEKDAY}.*")
        positions += has_weekday.cast(np.int64).reshape(-1, 1)
    picked = numbers.op("GatherElements", positions, axis=1)
    year, month, day, hour = (picked.take(i, axis=1) for i in range(4))
    if "digits" in layouts:
        is_packed = _equals(layout, 1 + layouts.index("digits"))
        month += is_packed * ((year / 100).op("Mod", 100) - 1)
        day += is_packed * (year.op("Mod", 100) - 1)
        year -= is_packed * (year - year / 10_000)
    defaults = np.array([[1970, 1, 1] for _ in orders]) * (np.array(table)[:, :3] == _TOKENS - 1)
    year, month, day = (
        part + part.like(default).take(layout)
        for part, default in zip((year, month, day), defaults.T, strict=True)
    )
    century = year.like(2000).where(year < dates.CENTURY_PIVOT, 1900)
    return (year + century).where((year < 100).op("And", layout > 1), year), month, day, hour


def _positions(fields: str) -> list[int]:
    """Which tokens are the year, month, day and hour."""
    return [*(fields.index(part) if part in fields else _TOKENS - 1 for part in "ymd"), len(fields)]


def _clock_seconds(hour: Value, rest: Value) -> Value:
    """From the hour and the text after its colon: minutes, seconds, AM or PM, and the zone."""

    def flag(pattern: str) -> Value:
        return matches(rest, pattern).cast(np.int64)

    def after(text: Value, sign: str) -> Value:
        return split(text, sign, 2).take(1, axis=1)

    hour = hour.op("Mod", 12).where(matches(rest, r"(?i).*[ap]m.*"), hour)
    minutes = (hour + flag(r"(?i).*pm.*") * 12) * 60 + leading_number(rest)
    is_east = matches(rest, r".*\+.*")
    zone = after(rest, "+").where(is_east, after(rest, "-"))
    first = leading_number(zone)
    apart = first * 60 + leading_number(after(zone, ":"))
    shift = (first / 100 * 60 + first.op("Mod", 100)).where(matches(zone, r"\d{4}.*"), apart)
    minutes += (-shift).where(is_east, shift)
    return minutes * 60 + leading_number(after(rest, ":")) * flag(r"\d\d:\d.*")


def _equals(value: Value, number: int) -> Value:
    return value.op("Equal", number, dtype=bool).cast(np.int64)


def _divides(divisor: int, value: Value) -> Value:
    return _equals(value.op("Mod", divisor), 0)
