"""However people save a table, training and prediction read the same values from it."""

import csv
import datetime

import numpy as np
import pytest

from automl_elm.errors import InputError
from automl_elm.runtime.model import Model
from automl_elm.table.io import streams
from automl_elm.table.options import TableOptions
from tests.support import small_model
from tests.table.samples import HEADER, as_csv, orders, read, save

ROWS = orders()
CLEAN = as_csv(ROWS)


def respelled(changes, **dialect):
    def cells(row):
        return [changes.get(name, str)(cell) for name, cell in zip(HEADER, row, strict=True)]

    return as_csv([HEADER, *map(cells, ROWS[1:])], **dialect)


def prices(spell, **dialect):
    return respelled({"price": lambda cell: cell and spell(float(cell))}, **dialect)


def days(layout):
    return respelled({"day": lambda cell: datetime.date.fromisoformat(cell).strftime(layout)})


def european(text):
    return text.translate(str.maketrans(".,", ",."))


def aligned():
    cells = [[cell or "NA" for cell in row] for row in ROWS]
    return "".join("".join(cell.ljust(34) for cell in row) + "\n" for row in cells)


SAME = {
    "semicolons": as_csv(ROWS, delimiter=";"),
    "tabs": as_csv(ROWS, delimiter="\t"),
    "bars": as_csv(ROWS, delimiter="|"),
    "spaces": respelled({"price": lambda cell: cell or "NA"}, delimiter=" "),
    "runs of spaces": aligned(),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quoted line breaks": respelled({"note": lambda cell: cell.replace(" ", "\r\n", 1)}),
    "tabs and no-break spaces in text": respelled(
        {"note": lambda cell: cell.replace(" ", "\t", 1).replace(" ", "\u00a0")}
    ),
    "empty lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "empty columns": as_csv([["", *row[:3], "", *row[3:], ""] for row in ROWS]),
    "title": "Orders, as of May\nExported by the shop\n\n" + CLEAN,
    "padded title": as_csv([["Orders"] + [""] * 7, [""] * 8, *ROWS]),
    "comments": "# source: shop\n# rows: 60\n" + CLEAN,
    "no header": as_csv(ROWS[1:]),
    "padded cells": as_csv([[f"  {cell} " for cell in row] for row in ROWS]),
    "space before a quote": as_csv(ROWS, delimiter="\t", quoting=1).replace("\t", ", "),
    "capitals": CLEAN.upper(),
    "yes and no": respelled({"member": {"true": "Yes", "false": "No"}.get}),
    "decimal commas": prices(lambda x: european(f"{x:.2f}"), delimiter=";"),
    "thousands": respelled({"units": lambda cell: f"{int(cell):,}"}),
    "thousands and decimals": prices(lambda x: f"{x:,.2f}"),
    "thousands points": prices(lambda x: european(f"{x:,.2f}"), delimiter=";"),
    "thousands spaces": prices(lambda x: european(f"{x:,.2f}").replace(".", "\u202f")),
    "dollars": prices(lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})"),
    "euros": prices(lambda x: european(f"{x:.2f}") + " €"),
    "units in cells": prices(lambda x: f"{x:.2f} kg"),
    "exponents": prices(lambda x: f"{x:.6E}"),
    **{
        f"{word} for a missing value": respelled({"price": lambda cell, word=word: cell or word})
        for word in ("NA", "n/a", "?", "NULL", "-", "#N/A")
    },
    **{
        f"dates as {layout}": days(layout)
        for layout in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d"),
            *("%d %b %Y", "%A, %B %d, %Y", "%d-%b-%y", "%Y-%m-%dT02:00:00+02:00"),
        )
    },
}
LEFT_OUT = {
    "totals row": CLEAN + "Total,,,76691.70,151261,,,\n",
    "a note": CLEAN + "\nSource: the shop\n",
    "repeated header": as_csv([*ROWS[:30], HEADER, *ROWS[30:]]),
    "row of units": as_csv([HEADER, ["", "", "", "EUR", "pieces", "", "", ""], *ROWS[1:]]),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = save(tmp_path_factory.mktemp("clean"), CLEAN)
    dataset, notices = read(path)
    assert not notices
    model = Model(small_model(dataset))
    return dataset, model, model.predict(path)["probability_yes"]


@pytest.mark.parametrize("name", SAME)
def test_training_gives_the_same_model(name, clean, tmp_path):
    path = save(tmp_path, SAME[name])
    dataset, _ = read(path)
    assert dataset.data_hash == clean[0].data_hash
    scored = Model(small_model(dataset)).predict(path)
    np.testing.assert_allclose(scored.iloc[:, -1], clean[2], atol=1e-6)


@pytest.mark.parametrize("name", SAME)
def test_prediction_gives_the_same_answers(name, clean, tmp_path):
    _, model, expected = clean
    path = save(tmp_path, SAME[name])
    if name == "units in cells":  # they may be other units than those of training
        with pytest.raises(InputError, match=r"'price' should hold numbers.* kg"):
            model.predict(path)
    else:
        np.testing.assert_allclose(model.predict(path)["probability_yes"], expected, atol=1e-12)


@pytest.mark.parametrize("name", sorted(SAME)[::4])
def test_the_size_of_blocks_does_not_matter(name, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "PIECE", 1_500)
    assert read(save(tmp_path, SAME[name]))[0].data_hash == clean[0].data_hash


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_row_that_is_no_example_is_left_out_and_named(name, clean, tmp_path):
    dataset, notices = read(save(tmp_path, LEFT_OUT[name]))
    assert dataset.data_hash == clean[0].data_hash
    assert name in notices and "line " in notices


@pytest.mark.parametrize("name", LEFT_OUT)
def test_prediction_accepts_such_a_row_and_names_it(name, clean, tmp_path):
    notices = []
    scored = clean[1].predict(save(tmp_path, LEFT_OUT[name]), notify=notices.append)
    assert set(clean[2].round(9)) <= set(scored["probability_yes"].round(9))
    assert "line " in notices[0]


def test_empty_rows_are_skipped_in_training(clean, tmp_path):
    rows = [*ROWS[:9], [""] * 8, *ROWS[9:], [" "] * 8]
    assert read(save(tmp_path, rows))[0].data_hash == clean[0].data_hash


@pytest.mark.parametrize(("name", "notice"), [("title", "lines 1 to 2"), ("no header", "--header")])
def test_a_guess_at_the_header_is_announced(name, notice, tmp_path):
    assert notice in read(save(tmp_path, SAME[name]))[1]


def test_options_overrule_the_guesses(clean, tmp_path):
    text = as_csv([[f"note {i}" for i in range(8)], *ROWS], delimiter="~")
    dataset, notices = read(save(tmp_path, text), separator="~", header=2)
    assert (dataset.data_hash, notices) == (clean[0].data_hash, "")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_never_guessed(encoding, clean, tmp_path):
    path = save(tmp_path, CLEAN.encode(encoding))
    accented = next(line for line, row in enumerate(ROWS, 1) if not row[1].isascii())
    line = accented if encoding == "cp1252" else 1
    with pytest.raises(InputError, match=rf"table.csv, line {line}: .*--encoding"):
        read(path)
    assert read(path, encoding=encoding)[0].data_hash == clean[0].data_hash
    scored = clean[1].predict(path, TableOptions(encoding=encoding))
    np.testing.assert_array_equal(scored["probability_yes"], clean[2])
