"""A row gets one answer, whether it comes from a file, a data frame or a request."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from automl_elm.errors import InputError
from automl_elm.runtime.model import Model
from automl_elm.table.records import feeds_from_columns
from tests.support import small_model
from tests.table.samples import kinds, read, save

N = 120
Y = np.resize([1.5, 7.5, 20.5], N)
HOURS = pd.Series(pd.date_range("2024-03-01", periods=N, freq="7h"))


def trained(cells, **options):
    return Model(small_model(read(pd.DataFrame({"x": cells, "y": Y}), **options)[0]))


def predicted(model, source):
    notices = []
    return list(model.predict(source, notify=notices.append)["prediction"]), "".join(notices)


@pytest.mark.parametrize("n_rows", [3, N])
@pytest.mark.parametrize(
    ("levels", "lost"),
    [
        (["NA", "EU", "APAC"], "the level 'NA'"),
        (["None", "some", "all"], "the level 'None'"),
        (["007", "07", "130"], "'007' from '07'"),
        (["007", "012", "130"], None),
        (["1.50", "2.25", "+3"], None),
    ],
)
def test_a_level_that_pandas_has_lost_is_named(levels, lost, n_rows, tmp_path):
    cells = np.resize(levels, N)
    model, path = trained(cells, types={"x": "category"}), save(tmp_path, {"x": cells[:n_rows]})
    expected, quiet = predicted(model, path)
    answers, notices = predicted(model, pd.read_csv(path))
    assert not quiet and len(set(expected)) == 3
    assert (lost in notices and "'x'" in notices) if lost else (answers, notices) == (expected, "")
    assert predicted(model, pd.read_csv(path, dtype=str, keep_default_na=False)) == (expected, "")


@pytest.mark.parametrize("levels", [["NA", "EU", "APAC"], ["007", "012", "130"]])
def test_a_level_that_trainings_frame_had_lost_scores_alike_from_the_file(levels, tmp_path):
    path = save(tmp_path, {"x": np.resize(levels, N)})
    model = trained(pd.read_csv(path)["x"].astype("category"))
    assert predicted(model, path) == predicted(model, pd.read_csv(path))


def test_a_category_of_whole_numbers_is_a_category(tmp_path):
    frame = pd.DataFrame({"x": pd.Categorical(np.arange(N) % 40), "y": Y})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in frame, dict(frame), pyarrow.table(frame), tmp_path / "t.parquet":
        assert kinds(read(source)[0]) == {"x": "category"}
    assert kinds(read(frame, types={"x": "number"})[0]) == {"x": "number"}
    as_target = read(frame, target="x")[0]
    assert as_target.integer_labels and as_target.classes == list(map(str, range(40)))


def test_bytes_and_big_endian_numbers_are_read_as_what_they_hold():
    words = np.resize(["Köln", "Oslo", "Lima"], N)
    expected = read({"a": words, "b": Y**2, "c": np.arange(N) % 7, "y": Y})[0].data_hash
    odd = {"a": np.char.encode(words, "utf-8"), "b": (Y**2).astype(">f8")}
    odd |= {"c": (np.arange(N) % 7).astype(">i4"), "y": Y.astype(">f4")}
    mixed = odd | {"a": ["Köln", *odd["a"][1:].tolist()]}
    for source in odd, pd.DataFrame(odd), mixed, pd.DataFrame(mixed):
        assert read(source)[0].data_hash == expected
    with pytest.raises(InputError, match="'x' holds lists, or bytes that are not UTF-8"):
        trained(words).predict({"x": ["Köln".encode("cp1252")]})


def test_options_take_the_numbers_that_name_a_frames_columns():
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 4, (N, 5)))
    dataset, _ = read(frame, target=0, drop=1, weight=2, types={3: "category"})
    assert (dataset.target, kinds(dataset)) == ("0", {"3": "category", "4": "number"})


def test_the_schema_says_whether_the_target_was_booleans(tmp_path):
    table = {"x": Y, "y": Y > 5}
    for source in table, pd.DataFrame(table), pl.DataFrame(table):
        assert read(source)[0].schema.target.kind == "boolean"
    assert read(save(tmp_path, table))[0].schema.target.kind == "category"


@pytest.mark.parametrize("zone", ["Europe/Oslo", "+05:30"])
@pytest.mark.parametrize("local", [HOURS, HOURS.dt.normalize()], ids=["times", "days"])
@pytest.mark.parametrize("as_cells", [pd.Series, lambda times: times.astype(str)])
def test_times_with_and_without_a_zone_are_never_mixed_up(zone, local, as_cells):
    local = local[local.dt.hour != 2].reindex(local.index).ffill()  # an hour that Oslo skips
    zoned = local.dt.tz_localize(zone)
    for training, later in (local, zoned), (zoned, local):
        model, texts = trained(as_cells(training)), list(map(str, later))
        for rows in slice(1, 3), slice(None):
            with pytest.raises(InputError, match=r"'x' holds .* would shift"):
                model.predict(pd.DataFrame({"x": as_cells(later)[rows]}))
        with pytest.raises(InputError, match="would shift"):
            feeds_from_columns(model.info.schema, {"x": texts})
        with pytest.raises((InvalidArgument, InputError)):
            model.run({"x": np.array(texts, object)})
        expected = predicted(model, pd.DataFrame({"x": training}))[0]
        bare = model.run({"x": np.array(list(map(str, training)), object)})
        assert bare["prediction"].tolist() == expected
    assert predicted(model, pd.DataFrame({"x": zoned.dt.tz_convert("UTC")}))[0] == expected


def test_utc_is_the_clock_of_times_without_a_zone():
    tables = [pd.DataFrame({"x": times}) for times in (HOURS, HOURS.dt.tz_localize("UTC"))]
    answers = [predicted(trained(a["x"]), b) for a in tables for b in tables]
    assert answers == [answers[0]] * 4


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_value_in_a_list_of_words_is_no_level(missing):
    dataset, _ = read({"x": ["red", missing, "blue"] * (N // 3), "y": Y})
    assert dataset.values["x"].levels.tolist() == ["red", "", "blue"]
