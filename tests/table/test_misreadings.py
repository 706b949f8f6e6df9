"""Tables that invite a wrong reading get the right one, or a message."""

import gzip
import io
import tarfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from automl_elm.errors import InputError
from automl_elm.runtime.model import Model
from automl_elm.table.records import feeds_from_columns
from tests.support import small_model
from tests.table.samples import kinds, read, save, with_target, workbook

N = 300
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=N).round(2).tolist()
AGES = RANDOM.integers(10, 80, N).tolist()
RENTS = RANDOM.integers(600, 3000, N).tolist()


def lines(header, row, n_rows=30):
    return "\n".join([header, *map(row, range(n_rows))]) + "\n"


@pytest.mark.parametrize(
    "first", [lambda i: f"{100 + 7 * i}", lambda i: f"{X[i] + 9 * i:.2f}", lambda i: f"u{i % 9}"]
)
def test_an_extra_cell_in_every_row_is_refused(first, tmp_path):
    text = lines("price,rooms,label", lambda i: f"{first(i)},25,{i % 4},{'ab'[i % 2]}")
    with pytest.raises(InputError, match="line 2: 4 cells, but the table has 3 columns"):
        read(save(tmp_path, text))


@pytest.mark.parametrize("first", [lambda i: i + 1, lambda i: f'"{90 - 3 * i}"', "car{}".format])
def test_clear_row_names_are_announced(first, tmp_path):
    dataset, notices = read(save(tmp_path, lines("x,y", lambda i: f"{first(i)},{X[i]},{i % 2}")))
    assert dataset.values["x"].tolist() == X[:30]
    assert "first cell counts as its name" in notices


def rents(cells, separator):
    text = lines("rent;y", lambda i: f"{cells[i]};{i % 2}", N)
    return text.replace(";", separator)


GROUPED = [f"{rent:,}".replace(",", ".") for rent in RENTS]
THREE_PLACES = [f"{1 + rent / 1000:.3f}" for rent in RENTS]


def test_points_beside_whole_hundreds_mark_thousands_between_semicolons(tmp_path):
    dataset, notices = read(save(tmp_path, rents(GROUPED, ";")))
    assert dataset.values["rent"].tolist() == RENTS
    assert "as thousands" in notices and "pass --decimal ." in notices


@pytest.mark.parametrize(
    ("cells", "separator", "is_announced"),
    [
        (GROUPED, ",", True),
        (GROUPED, "\t", True),
        (THREE_PLACES, ";", True),
        (THREE_PLACES, ",", False),
        ([*THREE_PLACES[1:], "0.125"], ";", False),
    ],
)
def test_a_point_that_may_mark_thousands_is_announced(cells, separator, is_announced, tmp_path):
    path = save(tmp_path, rents(cells, separator))
    dataset, notices = read(path)
    assert dataset.values["rent"].tolist() == list(map(float, cells))
    assert ("pass --decimal ," in notices) == is_announced
    assert not read(path, decimal=".")[1]


def seldom(cells, word, step):
    return [word if i % step else cell for i, cell in enumerate(cells)]


@pytest.mark.parametrize(
    ("cells", "kind", "option"),
    [
        ([*AGES[1:], "05"], "number", "--type x=category"),
        ([f"{age * 20:05d}" for age in AGES], "category", "--type x=number"),
        ([*(age * 1000 for age in AGES[1:]), "01234"], "category", "--type x=number"),
        (seldom(X, "<LOD", 3), "number", "--type x=category"),
        (seldom(X, "<LOD", 12), "number", "--type x=category"),
        (seldom(AGES, "XL", 3), "category", "--type x=number"),
        (seldom(X, "<LOD", 35), "category", "--type x=number"),
    ],
)
def test_numbers_never_become_categories_in_silence(cells, kind, option, tmp_path):
    dataset, notices = read(save(tmp_path, with_target(x=cells)))
    assert kinds(dataset)["x"] == kind and option in notices


@pytest.mark.parametrize(
    ("cells", "task", "notice"),
    [
        ([f"{age % 60:02d}" for age in AGES], "classification", "--task regression"),
        ([f"{age:04d}" for age in AGES], "classification", "--task regression"),
        (seldom(RENTS, "on request", 3), "classification", "--task regression"),
        (seldom(RENTS, "on request", 25), "classification", "--task regression"),
    ],
)
def test_a_target_of_numbers_never_becomes_classes_in_silence(cells, task, notice, tmp_path):
    path = save(tmp_path, {"x": X, "y": cells})
    dataset, notices = read(path)
    assert dataset.task == task and notice in notices
    assert set(dataset.classes) == set(map(str, cells))
    assert read(path, task="regression")[0].task == "regression"


def test_quoted_row_names_beside_quoted_words(tmp_path):
    text = lines('"x" "y"', lambda i: f'"{3 * i + 2}" "{"uvw"[i % 3]}" "{"pq"[i % 2]}"')
    assert "counts as its name" in read(save(tmp_path, text))[1]


def test_the_end_mark_of_dos_is_no_part_of_a_class(tmp_path):
    text = lines("x,y", lambda i: f"{X[i]},{'ab'[i % 2]}").rstrip() + "\x1a"
    assert read(save(tmp_path, text))[0].classes == ["a", "b"]


def test_any_offset_from_utc(tmp_path):
    stamps = [f"2020-01-{i % 28 + 1:02d}T10:00+05:30" for i in range(N)]
    expected = read(save(tmp_path, with_target(when=stamps)))[0].data_hash
    frame = pd.DataFrame(with_target(when=pd.to_datetime(stamps)))
    frame.to_parquet(tmp_path / "t.parquet")
    for source in frame, frame.astype({"when": object}), tmp_path / "t.parquet":
        assert read(source)[0].data_hash == expected


def test_a_sparse_column_and_labels_that_are_booleans():
    frame = pd.DataFrame({"x": pd.arrays.SparseArray(X), "y": np.array(AGES) > 40})
    dataset, _ = read(frame)
    assert (dataset.values["x"].tolist(), dataset.classes) == (X, ["False", "True"])


def packed_in_tar():
    content, member = io.BytesIO(), tarfile.TarInfo("a-table-with-a-long-name.csv")
    with tarfile.open(fileobj=content, mode="w") as archive:
        archive.addfile(member)
    return gzip.compress(content.getvalue())


@pytest.mark.parametrize(
    "content",
    [pl.DataFrame({"x": X}).write_ipc(None).getvalue(), packed_in_tar(), b"x,y\n" * 9 + b"1\0,2"],
    ids=["feather", "tar", "zero byte"],
)
def test_what_is_not_text_is_told_the_formats(content, tmp_path):
    with pytest.raises(InputError, match="Pass a CSV, ARFF, Parquet or Excel file"):
        read(save(tmp_path, content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_in_a_named_encoding(encoding, tmp_path):
    content = lines("\ufeffx,y", lambda i: f"{X[i]},{i % 2}").encode(encoding)
    assert list(read(save(tmp_path, content), encoding=encoding)[0].values) == ["x"]


def test_an_empty_cover_sheet(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Cover=[], Data=[["x", "y"], *zip(X, AGES, strict=True)])
    dataset, notices = read(path)
    assert dataset.n_rows == N and "first sheet that has cells, 'Data'" in notices
    with pytest.raises(InputError, match=r"'Cover' is empty. --sheet names another: 'Data'"):
        read(path, sheet="Cover")


def test_true_and_false_stand_for_trainings_1_and_0(tmp_path):
    flags = np.array(AGES) > 40
    model = Model(small_model(read({"x": flags.astype(int), "y": X})[0]))
    expected = model.predict({"x": flags.astype(int)})["prediction"].tolist()
    for source in pd.DataFrame({"x": flags}), save(tmp_path, {"x": flags.tolist()}):
        assert model.predict(source)["prediction"].tolist() == expected
    assert feeds_from_columns(model.info.schema, {"x": ["TRUE", False]})["x"].tolist() == [1, 0]
