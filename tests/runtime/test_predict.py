"""`predict`: what it writes, and what it refuses."""

import io
import json
import os
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pyarrow
import pytest

import automl_elm
from automl_elm.runtime.model import Model
from automl_elm.table.io import streams
from tests.support import load_dataset, run, small_model
from tests.table.samples import HEADER, as_csv, orders, save

pytestmark = pytest.mark.usefixtures("trained")
ROWS = orders()
COLUMNS = ["prediction", "probability_no", "probability_yes"]


def predict(*words, **options):
    return run("predict", "model.onnx", *words, **options)


def as_table(result):
    return pl.read_csv(io.StringIO(result.stdout), infer_schema=False)


def test_column_order_extra_columns_and_the_target_do_not_matter(folder):
    expected = predict("orders.csv")
    assert (as_table(expected).columns, len(as_table(expected))) == (COLUMNS, 60)
    shuffled = [[*row[-2::-1], f"extra {i}"] for i, row in enumerate(ROWS)]
    assert predict(save(folder, shuffled)).stdout == expected.stdout
    assert predict("-", input=as_csv([row[:-1] for row in ROWS[1:]])).stdout == expected.stdout


def test_blocks_keep_rows_in_order(folder, monkeypatch):
    path = save(folder, [HEADER, *ROWS[1:] * 40])
    expected = pl.concat([automl_elm.load("model.onnx").predict(pl.read_csv("orders.csv"))] * 40)
    monkeypatch.setattr(streams, "PIECE", 20_000)
    predict(path, "--out", "out.parquet")
    np.testing.assert_allclose(pl.read_parquet("out.parquet")[:, 1:], expected[:, 1:], atol=1e-12)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_output_formats_with_kept_columns(name):
    assert predict("orders.csv", "--out", name, "--keep", "zip", "--keep", "price").stdout == ""
    if name.endswith("parquet"):
        table = pl.read_parquet(name)
    else:
        table = pl.read_csv(name, separator="\t" if "tsv" in name else ",", infer_schema=False)
    assert table.columns == ["zip", "price", *COLUMNS]
    assert table[:, :2].fill_null("").rows() == [tuple(row[2:4]) for row in ROWS[1:]]


def test_only_text_that_a_spreadsheet_would_run_is_escaped(folder):
    harmless = ["-1", "+", ">50K", "-0.5", "+1e3", "-", "a=b", "-$5", "-12%"]
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =A1", "-cmd|x"]
    cells = ["=kept", *harmless, *formulas]
    path = save(folder, [[*row, cell] for row, cell in zip(ROWS, cells, strict=False)])
    written = as_table(predict(path, "--keep", "=kept"))["'=kept"].to_list()
    assert written == harmless + [f"'{formula}" for formula in formulas]
    predict(path, "--keep", "=kept", "--out", "out.parquet")
    assert pl.read_parquet("out.parquet")["=kept"].to_list() == cells[1:]


def test_a_blank_among_whole_numbers_is_missing(folder):
    model, row = automl_elm.load("model.onnx"), dict(zip(HEADER, ROWS[1], strict=True))
    median = np.median([int(cells[4]) for cells in ROWS[1:]])
    expected = model.predict(pd.DataFrame([row | {"units": median}]))
    for gap in "", "NA", None, np.nan, pd.NA:
        pd.testing.assert_frame_equal(model.predict(pd.DataFrame([row | {"units": gap}])), expected)


def test_training_settles_what_one_row_leaves_open(folder):
    rows = [[f"{day}/02/2020", f"{day},5", day % 3] for day in range(10, 28)]
    dataset = load_dataset(save(folder, [["day", "x", "y"], *rows]))
    save(folder, small_model(dataset), "model.onnx")
    unclear, clear = "day;x\n11/02/2020;12,250\n", "day;x\n2020-02-11;12.25\n"
    assert as_table(predict("-", input=unclear)).equals(as_table(predict("-", input=clear)))
    assert "not in the order dmy" in predict("-", input="day;x\n02/13/2020;1\n").stderr


def test_empty_and_totals_rows_are_scored_and_named(folder):
    total = ["Total", "", "", "76691.70", "151261", "", "", ""]
    result = predict(save(folder, [*ROWS[:5], [""] * 8, *ROWS[5:], total]))
    assert len(as_table(result)) == 62
    assert "line 6 has no" in result.stderr and "line 63 looks like a totals" in result.stderr


def test_a_table_without_rows_gives_a_header(folder):
    assert predict(save(folder, [HEADER])).stdout == ",".join(COLUMNS) + "\n"


def test_python_callers_get_their_own_kind_of_table():
    model, frame = automl_elm.load("model.onnx"), pd.read_csv("orders.csv")
    assert model.predict(frame[10:20]).index.tolist() == list(range(10, 20))
    assert isinstance(model.predict(pl.from_pandas(frame)), pl.DataFrame)
    assert isinstance(model.predict(pyarrow.table(frame)), pyarrow.Table)
    pd.testing.assert_frame_equal(model.predict(frame), model.predict("orders.csv"))


@pytest.mark.parametrize("out", [[], ["--out", "old.csv"], ["--out", "new.parquet"]])
def test_a_bad_row_in_a_late_block_leaves_nothing_written(out, folder, monkeypatch):
    monkeypatch.setattr(streams, "PIECE", 1_000)
    path = save(folder, [*ROWS, [*ROWS[1][:3], "cheap", *ROWS[1][4:]]])
    old, before = save(folder, "kept", "old.csv"), sorted(folder.iterdir())
    result = predict(path, *out)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "'price' should hold numbers, but holds 'cheap' (line 62)" in result.stderr
    assert (old.read_text(), sorted(folder.iterdir())) == ("kept", before)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["renamed.csv"], "lacks the column 'price', which the model needs. It has 'cost'"),
        (["absent.csv"], "Cannot read absent.csv"),
        (["orders.csv", "--keep", "zap"], "Did you mean 'zip'"),
        (["orders.csv", "--out", "orders.csv"], "is an input"),
        (["orders.csv", "--out", "link.csv"], "is an input"),
        (["orders.csv", "--out", "model.onnx"], "is an input"),
        (["orders.csv", "--out", "absent/out.csv"], "Cannot write absent/out.csv"),
        (["orders.csv", "--out", "."], "is a folder"),
        (["orders.csv", "--out", "out.xlsx"], "ends in .csv or .parquet"),
    ],
)
def test_refusals(words, message, folder):
    save(folder, as_csv(ROWS).replace("price", "cost"), "renamed.csv")
    Path("link.csv").symlink_to("orders.csv")
    result = predict(*words)
    assert result.exit_code == 2 and message in result.stderr
    assert Path("orders.csv").read_text("utf-8") == as_csv(ROWS)


def with_metadata(change):
    def damage(content):
        model = onnx.load_from_string(content)
        text = change(json.loads(model.metadata_props[0].value))
        onnx.helper.set_model_props(model, {"automl_elm": json.dumps(text)} if text else {})
        return model.SerializeToString()

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[: len(content) // 2], "is damaged or is no ONNX file"),
        (lambda _: b"", "is damaged or is no ONNX file"),
        (with_metadata(lambda _: None), "was not made by automl-elm"),
        (with_metadata(lambda info: info | {"schema": 1}), "has damaged metadata"),
        (with_metadata(lambda info: info | {"classes": []}), "does not match its metadata"),
        (with_metadata(lambda info: info | {"format_version": 99}), "Upgrade automl-elm"),
    ],
)
def test_a_damaged_model(damage, message, trained):
    trained.write_bytes(damage(trained.read_bytes()))
    result = predict("orders.csv")
    assert result.exit_code == 2 and message in result.stderr


def test_a_replaced_file_keeps_its_permissions(folder):
    save(folder, "old", "out.csv").chmod(0o600)
    predict("orders.csv", "--out", "out.csv")
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        predict("orders.csv", "--out", "pipe")
        assert reader.read() == predict("orders.csv").stdout


@pytest.mark.parametrize(("out", "n_notices"), [("-", 1), ("o.csv.gz", 1), ("o.parquet", 0)])
def test_changed_text_gets_one_notice(out, n_notices, folder, monkeypatch):
    monkeypatch.setattr(streams, "PIECE", 1_000)
    labelled = [[*row[:-1], {"yes": "+ve", "no": "-ve"}.get(row[-1], row[-1])] for row in ROWS]
    assert ".parquet" not in predict("orders.csv", "--out", out).stderr
    save(folder, small_model(load_dataset(save(folder, labelled))), "model.onnx")
    assert predict("orders.csv", "--out", out).stderr.count(".parquet") == n_notices


def test_python_callers_give_options_as_keywords(folder):
    model, path = automl_elm.load("model.onnx"), save(folder, as_csv(ROWS).encode("cp1252"))
    scored = model.predict(path, keep="city", encoding="cp1252")
    pd.testing.assert_frame_equal(scored, model.predict("orders.csv", keep=["city"]))
    assert model.evaluate(path, encoding="cp1252") == model.evaluate("orders.csv")
    with pytest.raises(TypeError, match="'weight' is no option"):
        model.evaluate("orders.csv", weight="units")


@pytest.mark.parametrize("command", ["predict", "evaluate", "update"])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["orders.csv", "model.onnx"], "orders.csv is no model. Name the .onnx file first"),
        (["churn@champion", "orders.csv"], "write models:/churn@champion"),
        (["churn/3", "orders.csv"], "write models:/churn/3"),
    ],
)
def test_a_slip_in_naming_the_model_is_explained(command, words, message):
    result = run(command, *words)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize("n_rows", [2, 200])
def test_integer_names_serve_as_inputs_and_to_keep(n_rows):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)))
    model, rows = Model(small_model(load_dataset(frame))), frame[:n_rows]
    for keep in 0, [0], np.int64(0), rows.columns[:1]:
        scored = model.predict(rows, keep=keep)
        assert scored["0"].equals(rows[0])
        assert scored.drop(columns="0").equals(model.predict(rows))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frames_boolean_target_is_predicted_as_booleans(library):
    x = np.random.default_rng(0).normal(size=200)
    table = library.DataFrame({"x": x + np.sign(x), "y": x > 0})
    model = Model(small_model(load_dataset(table)))
    for rows in table, table.head(2):
        predicted = model.predict(rows)["prediction"]
        assert predicted.dtype == rows["y"].dtype and predicted.to_list() == rows["y"].to_list()
    assert model.evaluate(table).metrics["accuracy"] == 1
