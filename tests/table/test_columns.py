"""Each column's type and fate, and the messages about them."""

import json

import numpy as np
import pytest

from automl_elm.errors import InputError
from tests.support import PENGUINS, run
from tests.table.samples import kinds, orders, read, save, with_target

N = 120
RANDOM = np.random.default_rng(0)
AMOUNTS = RANDOM.normal(50, 20, N).round(2).tolist()
SHUFFLED = RANDOM.permutation(N).tolist()


def cycle(*cells):
    return list(np.resize(np.array(cells, object), N))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (AMOUNTS, "number"),
        (cycle(0, 1), "number"),
        (cycle(1, 2, "NA", ""), "number"),
        (cycle("Y", "n", "", "yes"), "boolean"),
        (cycle("007", "010", "300"), "category"),
        (cycle(1, 2, 3, "4+"), "category"),
        (cycle("2011-12", "2012-13", "2013-14"), "category"),
        (cycle("New York City", "Rio de Janeiro"), "category"),
        (cycle("2020-01-31", "2021-06-01T10:00Z", "9999-12-31", ""), "date"),
        (cycle(20200131, 20210601), "date"),
        (cycle("08:15", "17:40:05"), "date"),
        ([row[6] for row in orders(N)[1:]], "text"),
    ],
)
def test_types(cells, kind, tmp_path):
    assert kinds(read(save(tmp_path, with_target(x=cells)))[0])["x"] == kind


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("x", [f"u{i}" for i in SHUFFLED], "identifier"),
        ("customer_id", [1000 + 7 * i for i in SHUFFLED], "identifier"),
        ("x", range(1, N + 1), "row number"),
        ("x", SHUFFLED, "row number"),
        ("x", cycle(3.5), "constant"),
        ("x", cycle("a", "A ", "a"), None),
        ("x", cycle("same", "SAME "), "constant"),
        ("x", cycle("", "NA"), "empty"),
        ("year", range(1900, 1900 + N), None),
        ("store_id", cycle(11, 12, 13), None),
        ("income", [1000 + 7 * i for i in SHUFFLED], None),
    ],
)
def test_useless_columns_are_dropped_with_a_notice(name, cells, why, tmp_path):
    dataset, notices = read(save(tmp_path, with_target(**{name: cells})))
    assert dataset.schema.dropped.get(name) == why
    assert (f"Dropped {name!r} ({why})" in notices) == bool(why)


def test_options_drop_a_column_and_set_a_type(tmp_path):
    path = save(tmp_path, with_target(row=range(N), code=cycle(1, 2, 3), zip=cycle("01", "02")))
    types = {"ROW": "number", "code": "category", "zip": "number"}
    dataset, _ = read(path, types=types, drop=["noise"])
    assert kinds(dataset) == {"row": "number", "code": "category", "zip": "number"}
    with pytest.raises(InputError, match=r"'code' must hold dates, but holds '1' \(line 2\)"):
        read(path, types={"code": "date"})


def test_a_few_words_among_numbers_are_named_and_count_as_missing(tmp_path):
    dataset, notices = read(save(tmp_path, with_target(x=["broken", *AMOUNTS[2:], "<5"])))
    assert np.flatnonzero(np.isnan(dataset.values["x"])).tolist() == [0, N - 1]
    assert "'broken' (line 2), '<5' (line 121)" in notices and "--type x=category" in notices


def test_a_word_for_a_missing_value_is_a_level_among_categories(tmp_path):
    dataset, _ = read(save(tmp_path, with_target(region=cycle("NA", "EU", "", "None"))))
    assert dataset.values["region"].levels.tolist() == ["na", "eu", "", "none"]


@pytest.mark.parametrize(
    ("cells", "message", "settled"),
    [
        (["1,234", "2,500"], r"'1,234' \(line 2\).*--decimal", {".": 1234, ",": 1.234}),
        (
            ["01/02/1970", "03/02/1970"],
            r"'01/02/1970' \(line 2\).*--date-order",
            {"dmy": 31 * 86_400, "mdy": 86_400},
        ),
    ],
)
def test_an_ambiguous_column_is_refused_until_an_option_settles_it(
    cells, message, settled, tmp_path
):
    path = save(tmp_path, with_target(x=cycle(*cells)))
    with pytest.raises(InputError, match=message):
        read(path)
    for choice, first in settled.items():
        option = {"decimal" if choice in ".," else "date_order": choice}
        assert read(path, **option)[0].values["x"][0] == first


def test_a_dot_is_a_decimal_point_unless_the_file_shows_otherwise(tmp_path):
    alone, notices = read(save(tmp_path, with_target(x=cycle("1.234", "2.500"))))
    assert (alone.values["x"][0], notices) == (1.234, "")
    table = with_target(x=cycle("1.234", "2.500"), y=cycle("0,5", "7,25"))
    beside_commas, notices = read(save(tmp_path, table))
    assert beside_commas.values["x"][0] == 1234
    assert "as thousands" in notices and "--decimal ." in notices


def test_one_date_column_shows_the_order_of_another(tmp_path):
    table = with_target(x=cycle("01/02/1970", "03/02/1970"), y=cycle("01/13/1970", "01/14/1970"))
    assert read(save(tmp_path, table))[0].values["x"][0] == 86_400


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_column_that_gives_the_target_away_is_pointed_out(task, tmp_path):
    y = np.array(AMOUNTS)
    fair = y + np.random.default_rng(2).normal(0, 8, N)
    table = {"leak": np.exp(y / 30), "fair": fair, "target": y}
    if task == "classification":
        table |= {"target": np.where(y > 50, "a", "b"), "word": np.where(y > 50, "up", "down")}
    _, notices = read(save(tmp_path, table))
    assert "'leak' alone gives the target away" in notices and "'fair'" not in notices
    assert ("'word' alone" in notices) == (task == "classification")


@pytest.mark.parametrize("otherwise", [0, -1, np.nan])
@pytest.mark.parametrize("refused", [0.3, 0.02])
def test_a_column_with_one_value_for_one_outcome_is_pointed_out(otherwise, refused):
    random = np.random.default_rng(4)
    has_card, draw = random.random(2_000) > refused, random.random(2_000)
    spent = np.where(has_card & (draw > refused / 15), random.lognormal(5, 1, 2_000), otherwise)
    fair = np.where(has_card & (draw > 0.3), random.lognormal(5, 1, 2_000), otherwise)
    for target in has_card, has_card * random.lognormal(size=2_000):
        _, notices = read({"sum spent": spent, "fair": fair, "target": target})
        assert "--drop 'sum spent'" in notices and "'fair'" not in notices


@pytest.mark.parametrize(
    ("name", "spell", "why"),
    [
        ("x", "user{}@example.org", "e-mail addresses"),
        ("x", "Ada Example <ada{}@example.org>; bo@example.org", "e-mail addresses"),
        ("x", "Ada Example (ada{}@example.org)", "e-mail addresses"),
        ("x", "mailto:ada{}@example.org", "e-mail addresses"),
        ("customerMobile", "077009000{}", "phone numbers"),
        ("Telefonnummer", "017155500{}", "phone numbers"),
        ("automobile", "20255501{}", None),
        ("x", "+47 22 33 44 {}", "phone numbers"),
        ("x", "+120255501{}", "phone numbers"),
        ("x", "(202) 555-01{} x12", "phone numbers"),
        ("x", "202.555.01{}", "phone numbers"),
        ("x", "020 7946 09{}", "phone numbers"),
        ("x", "01.99.00.12.{}", "phone numbers"),
        ("Mobile no.", "20255501{}", "phone numbers"),
        ("mobile_bytes", "20255501{}", None),
        ("x", "+1234567.{}5", None),
        ("x", "123 456 7{}", None),
        ("x", "02134-12{}", None),
        ("x", "0002-1433-{}", None),
        ("x", "10.0.12.{}", None),
        ("x", "@team{}", None),
    ],
)
def test_contact_details_are_left_out_unless_asked_for(name, spell, why):
    table = with_target(**{name: [spell.format(10 + i % 20) for i in range(N)]})
    dataset, notices = read(table)
    assert dataset.schema.dropped.get(name) == why
    assert (f"({why}). --type" in notices) == bool(why)
    assert kinds(read(table, types={name: "category"})[0])[name] == "category"


@pytest.mark.parametrize("spell", ["+44 7700 9000{}", "ada{}@example.org"])
def test_contact_details_are_left_out_even_if_few_rows_have_them(spell):
    cells = [spell.format(10 + i // 2) if i < 16 else "not given" for i in range(N)]
    assert "x" in read(with_target(x=cells))[0].schema.dropped


def test_any_header_is_kept_or_mapped(tmp_path):
    header = ["Body Mass (g)", "a", "a", "", "prediction", "^.*$", "体重\n(kg)", "elm/1", "label"]
    rows = np.random.default_rng(3).integers(3, size=(30, len(header))).tolist()
    schema = read(save(tmp_path, [header, *rows]))[0].schema
    names = ["Body Mass (g)", "a", "a_2", "column_4", "prediction", "^.*$", "体重\n(kg)", "elm/1"]
    assert schema.input_of == {name: name for name in names} | {"prediction": "prediction_2"}


def test_inspect_shows_each_columns_type_missing_values_and_fate():
    arguments = "inspect", PENGUINS, "--drop", "year", "--group", "island"
    lines = [line.split() for line in run(*arguments).stdout.splitlines()]
    assert lines[0] == ["344", "rows,", "classification", "of", "'species'"]
    assert ["body_mass_g", "number", "2", "input", "2700", "to", "6300"] in lines
    columns = json.loads(run(*arguments, "--json").stdout)["columns"]
    fates = {column["name"]: column["fate"] for column in columns}
    assert [fates[name] for name in ("island", "year", "species")] == [
        "groups",
        "dropped: --drop",
        "target",
    ]


def test_inspect_shows_the_columns_even_if_the_target_will_not_do(tmp_path):
    result = run("inspect", save(tmp_path, {"x": AMOUNTS, "y": cycle("same")}))
    assert result.exit_code == 2
    assert "number" in result.stdout and "only one class" in result.stderr


def blanked(cells, n_blank):
    return [*cells[:-n_blank], *[""] * n_blank]


@pytest.mark.parametrize(
    ("cells", "kept_for"),
    [
        (blanked([f"u{i}" for i in SHUFFLED], 24), "whether it is blank"),
        (blanked([f"a{i} b{i} c{i}" for i in SHUFFLED], 24), "whether it is blank"),
        (blanked([f"u{i}" for i in SHUFFLED], 2), None),
        ([f"brand{i % 12} item{i}" for i in SHUFFLED], "its common words"),
        ([f"Order n{i}" for i in SHUFFLED], None),
        ([f"a{i // 2} b{i}" for i in SHUFFLED], None),
    ],
)
def test_an_identifier_is_kept_as_text_for_its_blanks_or_its_words(cells, kept_for, tmp_path):
    path = save(tmp_path, with_target(x=cells))
    dataset, notices = read(path)
    assert kinds(dataset).get("x") == ("text" if kept_for else None)
    assert (f"kept as text, for {kept_for}" if kept_for else "Dropped 'x' (identifier)") in notices
    if kept_for:
        assert json.loads(run("inspect", path, "--json").stdout)["columns"][0]["type"] == "text"


def test_infinite_inputs_are_named_and_kept(tmp_path):
    dataset, notices = read(save(tmp_path, with_target(x=[1.5, "inf", *AMOUNTS[3:], "-inf"])))
    assert "'x' is infinite in 2 rows, first on line 3" in notices
    assert dataset.values["x"][[1, -1]].tolist() == [np.inf, -np.inf]


def test_each_column_of_a_wide_table_keeps_its_own_type_and_values(tmp_path):
    numbers = np.random.default_rng(5).integers(1, 999, (40, 5_200))
    table = {f"x{j}": column.tolist() for j, column in enumerate(numbers.T)}
    labels = np.random.default_rng(6).permutation(["a", "b"] * 20)
    table["x7"][-1], table["x8"][0], table["x5100"][-1] = "NA", "1,5", "broken"
    table["x5101"] = ["7", "07"] * 20
    table["x5102"] = np.where(labels == "a", 0, numbers[:, 0])
    dataset, notices = read(save(tmp_path, table | {"target": labels}))
    assert [name for name, kind in kinds(dataset).items() if kind != "number"] == ["x5101"]
    assert np.isnan([dataset.values[name][-1] for name in ("x7", "x5100")]).all()
    assert dataset.values["x8"][0] == 1.5
    for j in 0, 9, 5_099, 5_199:
        assert dataset.values[f"x{j}"].tolist() == numbers[:, j].tolist()
    assert notices.count("gives the target away") == 1 and "--drop x5102" in notices
