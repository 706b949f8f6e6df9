"""CSV and its kin as blocks of cells."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from automl_elm.errors import InputError, Notify
from automl_elm.table import limits
from automl_elm.table.io import arff
from automl_elm.table.io.block import Block, count
from automl_elm.table.io.csv_parser import ALIGNED, Parser, records_of
from automl_elm.table.io.layout import HEAD_ROWS, Record, find_layout, named_row, usual_width
from automl_elm.table.options import TableOptions

_SEPARATORS = ("\t", ";", "|", ",", " ", ALIGNED)  # in order of preference
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_DECIMAL = re.compile(r"-?\d*\.?\d+(?:[eE][-+]?\d+)?", re.ASCII)
_HEAD_SIZE = 500_000


def read_delimited(
    texts: Iterator[str],
    origin: str,
    options: TableOptions,
    expected: Collection[str],
    notify: Notify,
) -> Iterator[Block]:
    """At least one block, even if there are no rows. Each of the texts ends with a line."""
    text = next(texts, "")
    if parts := arff.split_header(text):
        text = parts[0] + arff.as_csv(parts[1], origin)
        texts = (arff.as_csv(rows, origin) for rows in texts)
        options = replace(options, separator=",", header=parts[0].count("\n"))
    head = _head(text, HEAD_ROWS + (options.header or 0))
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html)', text[:200], re.IGNORECASE):
        raise InputError(f"{origin} holds JSON or markup. Save the table as CSV, Parquet or Excel.")
    given = options.separator
    separator = _NAMED.get(given, given) if given else _find_separator(head, origin, expected)
    records = list(records_of(head, separator))
    quotes_names = _quotes_first_cells(head, records)
    layout = find_layout(records, origin, "line", options.header, expected, notify, quotes_names)
    parser = Parser(origin, separator, len(layout.names), layout.first_line)
    text = text[sum(map(len, head[: layout.first_line - 1])) :]
    n_joined = min(1 + parser.width // 1_000, 4)  # each block has a cost for each column
    text += "".join(islice(texts, n_joined - 1))
    while True:
        following = "".join(islice(texts, n_joined))
        piece = parser.parse(text, is_last=not following)
        columns = dict(zip(layout.names, piece.frame.get_columns(), strict=True))
        yield Block(origin, columns, piece.lines, has_header=layout.has_header, separator=separator)
        if not following:
            break
        text = piece.rest + following
    if parser.short_rows:
        notify(
            f"{origin}: {count(parser.short_rows, 'row')} with fewer than {parser.width} cells, "
            f"first on line {parser.first_short}. The missing cells count as missing."
        )


def _head(text: str, n_lines: int) -> list[str]:
    lines: list[str] = []
    start = 0
    while start < len(text) and len(lines) < n_lines and (start < _HEAD_SIZE or len(lines) < 10):
        end = text.index("\n", start) + 1
        lines.append(text[start:end])
        start = end
    return lines


def _find_separator(head: list[str], origin: str, expected: Collection[str]) -> str:
    """The one that shows the expected names, or else gives the most rows the same width."""
    scores: dict[str, tuple[int, float, bool]] = {}
    sample = "".join(head)
    for separator in _SEPARATORS:
        if separator not in sample and separator != ",":
            continue
        if len(sample) > _HEAD_SIZE:
            fewest = min(line.count(separator.strip() or "\0") for line in head)
            limits.check_columns(origin, fewest + 1)
        rows = [cells for _, cells in records_of(head, separator) if any(cells)]
        if not rows:
            continue
        width = usual_width(rows)
        share = sum(len(cells) == width for cells in rows) / len(rows) * (width > 1)
        if separator in (" ", ALIGNED):
            others = re.compile(r"[;|]|,(?!\d)|(?<!\d),|,.*,|\..*,|,.*\.")
            unsplit = sum(any(map(others.search, cells[:50])) for cells in rows)
            if unsplit > len(rows) / 2 or scores.get("\t", (0, 0))[1] > 0.5:
                continue
        hits, row = named_row(rows, expected)
        fits = row is not None and len(rows[row]) >= width
        scores[separator] = (hits * (row is not None), share, fits)
    best = max(scores, key=scores.__getitem__, default=",")
    if len(expected) == 1 and scores.get(best, (0,))[0] and best not in head[0]:
        return "\t"  # a single column, whose cells may hold commas and spaces
    return best if any(scores.get(best, ())) else ","


def _quotes_first_cells(head: list[str], records: list[Record]) -> bool:
    """Whether the last rows quote their first cell, and not because all numbers are quoted."""
    rows = [(head[line - 1], cells) for line, cells in records if cells][-3:]
    return all(
        text.startswith('"')
        and (text.count('"') < 2 * len(cells) or not any(map(_DECIMAL.fullmatch, cells[1:])))
        for text, cells in rows
    )
