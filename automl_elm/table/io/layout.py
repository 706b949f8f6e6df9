"""Where the header and the data are, by a table's first rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits
from automl_elm.table.columns.date.spellings import layout_of
from automl_elm.table.columns.number.spellings import is_number, parse_number
from automl_elm.table.schema import distinct_names
from automl_elm.table.words import fold, is_missing

HEAD_ROWS = 200
_SAMPLED_COLUMNS = 60
_QUANTITY = re.compile(r"\s*([<>~]|[-+]?\d(?!/))")  # `3 kg` and `<5`, but not `1/s`
Record = tuple[int, list[str]]  # the line on which it starts, and its cells


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_line: int  # of the data
    has_header: bool


def find_layout(
    records: Sequence[Record],
    origin: str,
    unit: str,
    header_line: int | None,
    expected: Collection[str],
    notify: Notify,
    quotes_first_cells: bool = False,
) -> Layout:
    """`expected` holds the names that a model knows: a row with any of them is the header."""
    filled = [(line, cells) for line, cells in records if _filled(cells)]
    if not filled:
        raise InputError(f"{origin} is empty. Pass a table with a header and rows.")
    width = usual_width([cells for _, cells in filled])
    limits.check_columns(origin, width)
    lines, rows = [line for line, _ in filled], [cells for _, cells in filled]
    if header_line:
        if header_line not in lines:
            raise InputError(f"{origin} has no names on {unit} {header_line}. Check --header.")
        top, has_header = lines.index(header_line), True
    elif header_line is None and (known := named_row(rows, expected)[1]) is not None:
        top, has_header = known, True
    else:
        top = _first_full_row(rows, width)
        has_header = header_line is None and _is_header(rows[top], rows[top + 1 :], expected)
    while expected and not has_header and top and _may_be_scored(rows[top - 1], rows[top:], width):
        top -= 1
    if top and not header_line:
        skipped = f"{unit} {lines[0]}" if top == 1 else f"{unit}s {lines[0]} to {lines[top - 1]}"
        notify(
            f"{origin}: skipped {skipped} as a title: {_shown(rows[0])}. "
            f"--header N names the header's {unit}."
        )
    if not has_header:
        if header_line is None:
            names = (
                "are taken in the order of training" if expected else "are named column_1 and so on"
            )
            notify(
                f"{origin} seems to have no header, so its columns {names}. "
                f"If it has one, pass --header {lines[top]}."
            )
        width = max(map(len, rows[top:]))
        first_line = lines[top]
        if expected and not top and unit == "line":  # a row of blanks is scored too
            first_line = min([first_line, *(n for n, cells in records if len(cells) == width)])
        return Layout(distinct_names([""] * width), first_line, has_header=False)

    header, body = rows[top], rows[top + 1 :]
    last_line = lines[top] + sum(cell.count("\n") for cell in header) * (unit == "line")
    if all(len(cell) > 2 and cell[0] == cell[-1] == "'" for cell in header):
        header = [cell[1:-1] for cell in header]
    if _lacks_row_names(header, body, quotes_first_cells):
        notify(
            f"{origin}: the header is one cell short, so each row's first cell counts as its name, "
            f"such as {_shown(body[0][:1])}. If that is wrong, give each column a name."
        )
        header = ["", *header]
    limits.check_columns(origin, len(header))
    if body and _is_units_row(body[0], body[1:]):
        last_line = lines[top + 1]
        notify(f"{origin}: skipped {unit} {last_line} as a row of units: {_shown(body[0])}.")
    return Layout(distinct_names(header), last_line + 1, has_header=True)


def usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def named_row(rows: Sequence[list[str]], expected: Collection[str]) -> tuple[int, int | None]:
    """How many of the expected names the best row holds, and its position if they are enough."""
    names = set(map(fold, expected))
    if not names:
        return 0, None
    hits = [len(names.intersection(map(fold, cells))) for cells in rows[:50]]
    best = max(hits, default=0)
    return best, hits.index(best) if best and 2 * best >= len(names) else None


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _shown(cells: list[str]) -> str:
    return repr(", ".join(cell.strip() for cell in cells if cell.strip())[:60])


def _first_full_row(rows: Sequence[list[str]], width: int) -> int:
    """Titles and notes are narrower than the table, or padded with empty cells."""
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    for i, cells in enumerate(rows[:-1]):
        filled, below = _filled(cells), rows[i + 1]
        is_full = filled >= usual or (filled > max(1, usual / 2) and len(cells) >= width - 1)
        is_comment = cells[0].startswith("#") and (len(cells) != width or below[0].startswith("#"))
        under_names = filled < _filled(below) and _is_header(below, rows[i + 2 :], (), sure=True)
        if is_full and not is_comment and not under_names:
            return i
    return 0


def _may_be_scored(row: list[str], body: Sequence[list[str]], width: int) -> bool:
    """Without a header, a nearly blank row looks like a title. To lose it is the greater harm."""
    fits = all(_is_value(cell) or _QUANTITY.match(cell) for cell in _over_values(row, body))
    is_row = len(row) == width or parse_number(row[0]) is not None
    return is_row and fits and not row[0].startswith("#")


def _is_value(cell: str) -> bool:
    return is_number(cell) or layout_of(cell) is not None


def _over_values(row: list[str], body: Sequence[list[str]]) -> list[str]:
    """The row's cells that stand above columns of numbers or dates."""
    above = []
    for i in [*range(len(row))[:_SAMPLED_COLUMNS], *range(len(row))[_SAMPLED_COLUMNS:][-1:]]:
        cells = [cells[i] for cells in body[:30] if i < len(cells) and not is_missing(cells[i])]
        if cells and sum(map(_is_value, cells)) >= 0.8 * len(cells):
            above.append(row[i])
    return above


def _is_header(
    row: list[str], body: Sequence[list[str]], expected: Collection[str], sure: bool = False
) -> bool:
    above = [cell for cell in _over_values(row, body) if not is_missing(cell)]
    words = sum(not _is_value(cell) for cell in above)
    if sure:
        return words == len(above) > 1 and len(set(above)) == len(above) and not _is_units(above)
    if not body:
        return not (expected and any(_is_value(cell) and not is_missing(cell) for cell in row))
    recurring = _recurring(row, body)
    if not above:
        return 2 * recurring < len(row[:_SAMPLED_COLUMNS])
    return words > recurring or 2 * words > len(above) or (_counts_up(row) and not recurring)


def _recurring(row: list[str], body: Sequence[list[str]]) -> int:
    """How many of the row's words stand in their column again."""
    return sum(
        any(cells[i : i + 1] == [cell] for cells in body)
        for i, cell in enumerate(row[:_SAMPLED_COLUMNS])
        if not _is_value(cell)
    )


def _is_units(cells: list[str]) -> bool:
    return all(len(cell) <= 3 or cell.strip()[0] in "([" for cell in cells)


def _counts_up(row: list[str]) -> bool:
    """Whether the row numbers its columns, as pandas does and as years do."""
    numbers = [int(cell) for cell in row if cell.strip().isdecimal() and len(cell) < 9]
    steps = {after - before for before, after in pairwise(numbers)}
    return len(numbers) >= max(3, len(row) / 2) and steps == {1}


def _lacks_row_names(header: list[str], body: Sequence[list[str]], are_quoted: bool) -> bool:
    """R's `write.table` gives the column of row names no cell in the header."""
    one_more = all(len(cells) == len(header) + 1 for cells in body)
    names = [cells[0].strip() for cells in body]
    if not (one_more and len(set(names)) == len(body) > 2 and any(c[-1].strip() for c in body)):
        return False
    # Numbers that merely ascend may be a sorted column.
    counts = any(names == [str(i + start) for i in range(len(names))] for start in (0, 1))
    return are_quoted or counts or not any(map(_is_value, names))


def _is_units_row(row: list[str], body: Sequence[list[str]]) -> bool:
    if all(cell.strip() == "" or ("--" in cell and not cell.strip(" -:=+")) for cell in row):
        return any("---" in cell for cell in row)  # a rule under the header
    above = _over_values(row, body)
    words = [cell for cell in above if not is_missing(cell)]
    is_odd = len(words) > 1 or (len(words) == 1 and 2 * _filled(row) <= len(row))
    if len(body) < 3 or not is_odd or any(map(_is_value, words)):
        return False
    return not all(map(_QUANTITY.match, words)) and not _recurring(row, body)
