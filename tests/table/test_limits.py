"""Past a limit, the command refuses under a cap on memory and processor time."""

import gzip
import os
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

from automl_elm.table import limits
from tests.table.samples import read, save, with_target

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from automl_elm.cli import main
main()
"""
# Each thread reserves memory, so the cap must not depend on the number of cores.
THREADS = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
ROWS = "a,b\n" + "1,x\n2,y\n" * 200


def gzip_bomb(path):
    block = gzip.compress(b"1234567890,abcdefghijklmnopqrstuvwxyz\n" * 200_000)
    path.write_bytes(gzip.compress(b"a,b\n") + block * 1_000)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", b"1,2\n" * 10_000_000)


def parquet_bomb(path):
    pl.DataFrame({"a": [f"{i}" + "x" * 900_000 for i in range(50)], "b": 1}).write_parquet(path)


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", 1)


def text(make):
    return lambda path: path.write_text(make())


CASES = {
    "1,000,001 columns": text(lambda: ("1," * 1_000_000 + "1\n") * 3),
    "line 402: a cell is longer": text(lambda: f"{ROWS}3,{'x' * 1_000_001}\n{ROWS}"),
    "a cell is longer": text(lambda: f'{ROWS}3,"' + ("x" * 999 + "\n") * 40_000),
    "a line longer": text(lambda: "x" * 40_000_000),
    "1,001 classes": text(lambda: "a,b\n" + "".join(f"{i},c{i // 2}\n" for i in range(2_002))),
    "short rows lack": text(lambda: ("1," * 2_000 + "1\n") * 200 + "1,2\n" * 100_000),
    "unpacks to over": gzip_bomb,
    "unpacks to": zip_bomb,
    "unpacks": parquet_bomb,
    "1,048,576 rows by 16,384 columns": far_cell,
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("message", CASES)
def test_past_a_limit(message, tmp_path):
    path = tmp_path / "table"
    CASES[message](path)
    command = [sys.executable, "-c", CAPPED, "inspect", path]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | THREADS)
    path.unlink()
    assert result.returncode == 2, result.stderr
    assert message in result.stderr and "limit" in result.stderr


def test_at_the_limits_of_cells_and_classes(tmp_path):
    cells = ["x" * limits.MAX_CELL] + ["y"] * 19
    assert len(read(save(tmp_path, with_target(x=cells)))[0].values["x"].levels[0]) == 1_000_000
    table = {"x": [0.5, 1.5] * 1_000, "y": [f"c{i // 2}" for i in range(2_000)]}
    assert len(read(save(tmp_path, table))[0].classes) == limits.MAX_CLASSES


def test_formats_far_outside_a_sheets_table_do_not_count(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for i, line in enumerate(ROWS.split()):
            sheet.write_row(i, 0, line.split(","))
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read(tmp_path / "t.xlsx")[0].n_rows == 400
