"""`51%` in text and a spreadsheet's 0.51 are the same number."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest

from automl_elm.errors import InputError
from automl_elm.registry.compatibility import breaking_changes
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
    answers = []
    for source, plain in (text, POINTS), (sheet, FRACTIONS):
        model = Model(small_model(read(source)[0]))
        expected, notices = predicted(model, source)
        assert not notices
        answers += [predicted(model, text)[0], predicted(model, sheet)[0]]
        answers += [served(model, SIGNED), served(model, plain)]
    np.testing.assert_allclose(answers, [expected] * 8, atol=1e-9)


def test_plain_numbers_after_signs_are_points_in_any_batch(tmp_path):
    model = trained(SIGNED)
    sheet = workbook(tmp_path / "t.xlsx", data=[["off"], *zip(POINTS)])
    assert predicted(model, sheet) == (served(model, SIGNED), "")
    assert served(model, [1.5]) == served(model, ["1.5%"])
    assert "multiply by 100" in predicted(model, {"off": FRACTIONS * 3})[1]


def test_a_sign_follows_training_that_had_points():
    model = trained(POINTS)
    answers, notices = predicted(model, table(SIGNED))
    assert answers == served(model, SIGNED) == served(model, POINTS)
    assert "51% counts as 51" in notices


def test_an_unknown_scale_is_refused():
    for score in served, lambda model, cells: predicted(model, table(cells)):
        with pytest.raises(InputError, match="51% may mean 51 or"):
            score(trained([x / 45 for x in POINTS]), SIGNED)


@pytest.mark.parametrize("plain", [POINTS, FRACTIONS])
def test_signs_on_some_cells_follow_the_others(plain):
    dataset, _ = read(table([*SIGNED[:10], *map(str, plain[10:])]))
    assert dataset.values["off"].tolist() == plain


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


def test_a_change_of_scale_breaks_callers():
    signed, points, fractions = (trained(cells).info for cells in (SIGNED, POINTS, FRACTIONS))
    assert not breaking_changes(signed, points)
    assert breaking_changes(signed, fractions) == ["has 'off' on another scale, as 0.51 is to 51"]
