"""Every kind of source gives the table that the CSV file gives."""

import bz2
import datetime
import gzip
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest

from automl_elm.errors import InputError
from tests.support import run
from tests.table.samples import HEADER, as_csv, kinds, orders, read, save, workbook

ROWS = orders()
CLEAN = as_csv(ROWS).encode()
TYPED = pl.read_csv(CLEAN, try_parse_dates=True, schema_overrides={"zip": pl.String})
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pyarrow.compress(content, "zstd", asbytes=True),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return read(save(tmp_path_factory.mktemp("clean"), CLEAN))[0].data_hash


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed(suffix, expected, tmp_path):
    packed = PACKERS[suffix](CLEAN)
    dataset, _ = read(save(tmp_path, packed, f"orders.csv.{suffix}"))
    assert (dataset.data_hash, dataset.name) == (expected, "orders")
    with pytest.raises(InputError, match="cannot be read"):
        read(save(tmp_path, packed[: len(packed) // 2]))


def test_a_zip_archive_must_hold_one_table(expected, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/orders.csv", CLEAN)
        archive.writestr("__MACOSX/data/._orders.csv", b"\0")
    assert read(tmp_path / "a.zip")[0].data_hash == expected
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="holds 2 files"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize("kind", ["text", "gzip", "parquet", "excel"])
def test_standard_input(kind, expected, tmp_path):
    path = save(tmp_path, gzip.compress(CLEAN) if kind == "gzip" else CLEAN)
    if write := {"parquet": TYPED.write_parquet, "excel": TYPED.write_excel}.get(kind):
        with path.open("wb") as stream:
            write(stream)
    result = run("inspect", "-", "--json", input=path.read_bytes())
    assert json.loads(result.stdout)["data_hash"] == expected


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.lazy(),
        lambda table: table.cast({"city": pl.Categorical, "price": pl.Decimal(10, 2)}),
        lambda table: table.to_arrow(),
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas().astype(object),
        lambda table: table.to_pandas().convert_dtypes().astype({"city": "category"}),
        lambda table: table.to_pandas(use_pyarrow_extension_array=True),
        lambda table: pd.DataFrame(ROWS[1:], columns=HEADER, index=range(500, 560)),
        lambda table: table.to_dict(as_series=False),
    ],
)
def test_tables_in_memory(convert, expected):
    assert read(convert(TYPED))[0].data_hash == expected


def test_what_is_no_table_is_refused():
    with pytest.raises(InputError, match="Cannot read a ndarray"):
        read(np.zeros((20, 3)))


def test_parquet_with_columns_of_lists(expected, tmp_path):
    TYPED.select(pl.Series("tags", [[1, 2]] * 60), pl.all()).write_parquet(tmp_path / "t.parquet")
    dataset, notices = read(tmp_path / "t.parquet")
    assert dataset.data_hash == expected
    assert "'tags' (lists or bytes)" in notices


def test_the_first_sheet_is_read_unless_another_is_named(expected, tmp_path):
    titled = [["Orders"], [], HEADER, *TYPED.rows()]
    path = workbook(tmp_path / "t.xlsx", May=titled, June=[HEADER, *TYPED.rows()[:40]])
    dataset, notices = read(path)
    assert dataset.data_hash == expected
    assert "first sheet, 'May'. --sheet" in notices
    assert read(path, sheet="june")[0].n_rows == 40
    with pytest.raises(InputError, match=r"no sheet 'Jun'. Did you mean 'June'"):
        read(path, sheet="Jun")


def test_a_sheet_keeps_numbers_and_times_exact(tmp_path):
    moment = datetime.datetime(2020, 2, 3, 4, 5, 6)
    rows = [[1e-12 * i / 3, 1.234 + i % 2, f"{i},5", moment] for i in range(20)]
    rows[0][3] = datetime.datetime(2021, 1, 1)
    header = ["tiny", "plain", "target", "when"]
    dataset, _ = read(workbook(tmp_path / "t.xlsx", data=[header, *rows]))
    np.testing.assert_allclose(dataset.values["tiny"], [row[0] for row in rows], rtol=1e-15)
    assert (dataset.values["plain"][0], dataset.y[1]) == (1.234, 1.5)
    assert dataset.values["when"][1] == moment.replace(tzinfo=datetime.UTC).timestamp()


def test_text_cells_of_a_sheet_may_group_thousands_with_points(tmp_path):
    rows = [[f"{i % 3 + 1}.234", f"{i},5"] for i in range(20)]
    dataset, notices = read(workbook(tmp_path / "t.xlsx", data=[["grouped", "target"], *rows]))
    assert dataset.values["grouped"][0] == 1234
    assert "as thousands" in notices


def test_arff(tmp_path):
    head = ["% A comment, of sorts", "@RELATION r", "", "@attribute 'size (m)' real [0, 9]"]
    head += ["@ATTRIBUTE kind {'a, b', 'it\\'s'}", "@attribute class{x,y}", "@data", "% rows"]
    rows = ["1.5,'a, b',x", "?, 'it\\'s', y", "2,?,x", "3,'a, b',?"] * 5
    dataset, notices = read(save(tmp_path, "\n".join(head + rows), "t.arff"))
    assert kinds(dataset) == {"size (m)": "number", "kind": "category"}
    assert dataset.values["kind"].levels.tolist() == ["a, b", "it's", ""]
    assert notices == "Left out 5 rows without a target, first on line 12."
    with pytest.raises(InputError, match="sparse ARFF"):
        read(save(tmp_path, "\n".join([*head, "{0 1.5, 2 x}"]), "t.arff"))
