"""The parser against the `csv` module, on seeded texts that are cut into small pieces."""

import csv
import io
import random

import pytest

from automl_elm.errors import InputError
from automl_elm.table.io import streams
from automl_elm.table.io.block import join_blocks
from automl_elm.table.io.sources import read_blocks
from automl_elm.table.options import TableOptions
from tests.table.samples import read, save, with_target

PLAIN = ["", "a", "12", "é€", "two words"]
QUOTED = ['"a,b"', '"say ""hi"""', '"up\ndown"', '""', '"\n\n"', '""""']
STRAY = ['5" disk', 'a"b"c', 'end"', 'x""y']
IRREGULAR = [' "padded, quoted"', 'a "b" c']


@pytest.mark.parametrize("seed", range(40))
def test_cells_and_lines_are_those_of_the_csv_module(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    cells = PLAIN * 4 + QUOTED + STRAY * (seed % 2) + IRREGULAR * (seed % 5 == 0)
    lines = ["a,b,c"]
    for i in range(80):
        width = chance.choice([1] + [2] * 20) if seed % 7 == 0 else 2
        lines += [",".join([f"r{i}", *chance.choices(cells, k=width)])]
        lines += [""] * (seed % 3 == 0 and i % 17 == 0)
    text = "\n".join(lines) + "\n"
    reader = csv.reader(io.StringIO(text), skipinitialspace=True)
    expected, start = [], 1
    for row in reader:
        expected += [(start, *[*row, ""][:3])] * bool(row)
        start = reader.line_num + 1

    monkeypatch.setattr(streams, "PIECE", chance.choice([37, 200, 10_000]))
    options = TableOptions(separator=",", header=1)
    block = join_blocks(list(read_blocks(save(tmp_path, text), options, lambda _: None)))
    columns = [column.fill_null("") for column in block.columns.values()]
    assert list(zip(block.lines.tolist(), *columns, strict=True)) == expected[1:]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,2,3,4", "line 302: 4 cells, but the table has 3 columns"),
        ('1,"open,3', "line 302: a quote opens a cell and is not closed"),
        ('1,"open,3\n4,5,6\n7,"x",9', "line 302: a quote opens a cell and is not closed"),
    ],
)
def test_a_broken_row_is_refused_with_its_line(row, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path, "a,b,c\n" + "1,2,3\n" * 300 + f"{row}\n" + "4,5,6\n" * 5))


def test_short_rows_are_counted(tmp_path):
    _, notices = read(save(tmp_path, "a,label,c\n" + "1,x,3\n2,y,4\n2,x\n" * 9 + "1,y,5\n"))
    assert "9 rows with fewer than 3 cells, first on line 4" in notices


@pytest.mark.parametrize(("late", "kind"), [("007", "category"), ("5.5", "number")])
def test_a_late_cell_is_not_bent_to_the_type_of_the_first_ones(late, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "PIECE", 2_000)
    dataset, _ = read(save(tmp_path, with_target(x=[7, 8, 9] * 400 + [late])))
    assert dataset.schema.columns[0].kind == kind
    assert str(dataset.feeds()["x"][-1]) == late


def test_row_names_without_a_cell_in_the_header(tmp_path):
    rows = "".join(f'"r{i}" {i % 7} "{"ab"[i % 2]}"\n' for i in range(20))
    dataset, _ = read(save(tmp_path, f'"x" "y"\n{rows}'))
    assert (dataset.target, dataset.values["x"][:3].tolist()) == ("y", [0, 1, 2])
