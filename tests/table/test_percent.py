"""`51%` in text and a spreadsheet's 0.51 are the same number."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest

from automl_elm.errors import InputError
from automl_elm.runtime.model import Model
from automl_elm.table.records import feeds_from_columns
from tests.support import small_model
from tests.table.samples import read, save, workbook

POINTS = np.random.default_rng(0).integers(0, 90, 40).tolist()
SIGNED, FRACTIONS = [f"{x}%" for x in POINTS], [x / 100 for x in POINTS]


def table(cells):
    return {"off": cells, "y": [x / 4 for x in POINTS]}


def trained(cells):
    return Model(small_model(read(table(cells))[0]))


def predicted(model, source):
    notices = []
    return model.predict(source, notify=notices.append)["prediction"].tolist(), "".join(notices)


def served(model, cells):
    return model.run(feeds_from_columns(model.info.schema, {"off": cells}))["prediction"].tolist()


def test_text_and_sheets_agree(tmp_path):
    text = save(tmp_path, table(SIGNED))
    rows = zip(*table(FRACTIONS).values(), strict=True)
    sheet = workbook(tmp_path / "t.xlsx", data=[["off", "y"], *rows])
    assert read(text)[0].data_hash == read(sheet)[0].data_hash
    for source in text, sheet:
        model = Model(small_model(read(source)[0]))
        expected, notices = predicted(model, source)
        assert not notices
        assert predicted(model, text)[0] == predicted(model, sheet)[0] == expected
        assert served(model, SIGNED) == served(model, FRACTIONS) == expected


def test_a_sign_follows_training_that_had_points():
    model = trained(POINTS)
    answers, notices = predicted(model, table(SIGNED))
    assert answers == served(model, SIGNED) == served(model, POINTS)
    assert "51% counts as 51" in notices


def test_a_whole_column_without_its_signs_is_still_percentages():
    model = trained(SIGNED)
    answers, notices = predicted(model, {"off": POINTS * 3})
    assert answers[:40] == pytest.approx(served(model, SIGNED)) == served(model, POINTS)
    assert "51 counts as 51%" in notices
    with pytest.raises(InputError, match="Write 51%"):
        served(model, [51])


@pytest.mark.parametrize(
    ("training", "later", "message"),
    [
        (SIGNED, [51, *FRACTIONS[1:]], "Write 51% or 0.51, not 51"),
        ([x / 45 for x in POINTS], SIGNED, "51% may mean 51 or 0.51"),
    ],
)
def test_an_unknown_scale_is_refused(training, later, message):
    for score in served, lambda model, cells: predicted(model, table(cells)):
        with pytest.raises(InputError, match=message):
            score(trained(training), later)


@pytest.mark.parametrize("plain", [POINTS, FRACTIONS])
def test_signs_on_some_cells_follow_the_others(plain):
    dataset, notices = read(table([*SIGNED[:30], *map(str, plain[30:])]))
    assert dataset.values["off"].tolist() == plain and "51% counts as" in notices


def in_format_1(model):
    proto = onnx.load_from_string(model.content)
    info = json.loads(proto.metadata_props[0].value) | {"format_version": 1}
    del info["schema"]["columns"][0]["percent"], info["schema"]["target"]["percent"]
    proto.metadata_props[0].value = json.dumps(info)
    return Model(proto.SerializeToString())


@pytest.mark.parametrize(
    ("training", "later", "notice"),
    [(POINTS, FRACTIONS, "hold 51% as 0.51"), (FRACTIONS, SIGNED, "in this older model")],
)
def test_format_1_predicts_as_before_and_names_a_mismatch(training, later, notice):
    model = in_format_1(trained(training))
    assert predicted(model, table(SIGNED))[0] == served(model, SIGNED) == served(model, POINTS)
    assert notice in predicted(model, pd.DataFrame(table(later)))[1]
