"""The target, and the columns that steer validation."""

import numpy as np
import pytest

from automl_elm.errors import InputError
from automl_elm.table.conform import read_labelled
from automl_elm.table.options import TableOptions
from tests.table.samples import kinds, read, save

X = np.random.default_rng(0).normal(size=60).round(3).tolist()


def table(folder, labels, **others):
    columns = {name: np.resize(np.array(cells, object), 60) for name, cells in others.items()}
    return save(folder, {"x": X, **columns, "y": np.resize(np.array(labels, object), 60)})


@pytest.mark.parametrize(
    ("header", "target"), [("a,Label,b", "Label"), ("class,TARGET,b", "TARGET"), ("a,b,c", "c")]
)
def test_the_default_target(header, target, tmp_path):
    assert read(save(tmp_path, header + "\n" + "1,2,3\n4,5,6\n" * 9))[0].target == target


@pytest.mark.parametrize(
    ("labels", "classes", "are_integers", "positive"),
    [
        (["true", "false"], ["false", "true"], False, "true"),
        (["01", "02", "02"], ["01", "02"], False, "01"),
        (["-1", "7", "-1"], ["-1", "7"], True, "7"),
        (["-1", "+1"], ["-1", "+1"], False, "+1"),
        (["1.0", "0.0", "1.0"], ["0.0", "1.0"], False, "1.0"),
        (["10", "9", "2"], ["2", "9", "10"], True, None),
        ([">50K", "<=50K", "<=50K"], ["<=50K", ">50K"], False, ">50K"),
        (["Cat", " cat", "Cat", "Dog"], ["Cat", "Dog"], False, "Dog"),
        (["Aa", "AA", "aa"], ["AA", "Aa", "aa"], False, None),
        (["0.5", "1.5"], [], False, None),
        (list(range(20)), [], False, None),
    ],
)
def test_labels_stay_as_spelled(labels, classes, are_integers, positive, tmp_path):
    dataset, _ = read(table(tmp_path, labels))
    assert (dataset.classes, dataset.integer_labels) == (classes, are_integers)
    assert dataset.positive == (positive and classes.index(positive))


def test_the_task_can_be_named(tmp_path):
    assert read(table(tmp_path, [1, 2, 3]), task="regression")[0].y[:3].tolist() == [1, 2, 3]
    classes = read(table(tmp_path, ["0.50", "1.25"]), task="classification")[0].classes
    assert classes == ["0.50", "1.25"]


def test_rows_without_a_target_are_left_out_and_counted(tmp_path):
    dataset, notices = read(table(tmp_path, [1.5, 2.5, "", "NA", 3.5, 4.5]))
    assert dataset.values["x"].tolist() == [x for i, x in enumerate(X) if i % 6 not in (2, 3)]
    assert "Left out 20 rows without a target, first on line 4." in notices


def test_a_few_words_in_a_number_target_are_named(tmp_path):
    dataset, notices = read(table(tmp_path, [*np.arange(30) / 4, "pending", *np.arange(29) / 3]))
    assert (dataset.task, dataset.n_rows) == ("regression", 59)
    assert "'pending' (line 32). Those rows are left out" in notices


def test_validation_columns(tmp_path):
    days = ["2020-01-03", "2020-01-01", "2020-01-02"]
    path = table(tmp_path, ["a", "b"], shop=["007", "7", "", "007"], day=days, w=[1, 2.5, 1, 1, 0])
    dataset, notices = read(path, group="shop", order_by="day", weight="w", positive="A")
    assert kinds(dataset) == {"x": "number", "day": "date"}
    assert dataset.weights[:4].tolist() == [1, 2.5, 1, 1] and "12 rows of weight 0" in notices
    assert dataset.order[:3].argsort().tolist() == [1, 2, 0]
    assert dataset.groups[0] == dataset.groups[3] != dataset.groups[1]
    assert (dataset.groups == dataset.groups[2]).sum() == 1
    assert dataset.positive == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "signed"}, r"numbers of 0 or more, but hold '-1' \(line 3\)"),
        ({"weight": "holed"}, "numbers of 0 or more"),
        ({"order_by": "holed"}, "--order-by needs a number or a date in every row"),
        ({"group": "same"}, "has one group"),
        ({"group": "y", "target": "y"}, "the target cannot also"),
        ({"positive": "cats"}, "Did you mean 'cat'"),
        ({"positive": "1", "target": "x"}, "--positive needs classes"),
        ({"task": "regression"}, "must hold numbers"),
    ],
)
def test_a_column_that_cannot_play_its_role_is_refused(options, message, tmp_path):
    path = table(tmp_path, ["cat", "dog"], signed=[1, -1], holed=[1, 2, ""], same=["s"])
    with pytest.raises(InputError, match=message):
        read(path, **options)


def amounts(y):
    return {"x": np.resize(X, len(y)), "the amount": y}


@pytest.mark.parametrize("wild", [[1e9], [-9999], [999_999] * 3, [1e308, -1e12], [999_999] * 12])
def test_wild_values_are_left_out_unless_the_user_vouches_for_them(wild):
    usual = np.random.default_rng(1).normal(100, 10, 300).tolist()
    dataset, notices = read(amounts(wild + usual))
    assert dataset.y.tolist() == usual and dataset.lines[0] == len(wild) + 1
    assert "(row 1)" in notices and "--type 'the amount=number'" in notices
    assert read(amounts(wild + usual), types={"the amount": "number"})[0].y[0] == wild[0]


def test_a_wild_value_is_not_learned_from_later_rows_but_is_scored():
    schema, later = read(amounts(X))[0].schema, amounts([*X, 1e9])
    for without_wild in True, False:
        rows = read_labelled(later, schema, [], TableOptions(), print, without_wild)
        assert (1e9 not in rows.y) == without_wild


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, n: random.lognormal(8, 2.5, n),
        lambda random, n: random.pareto(0.8, n),
        lambda random, n: random.standard_cauchy(n),
        lambda random, n: random.lognormal(7, 2, n) * (np.arange(n) % 20 == 0),
    ],
    ids=["claims", "wealth", "returns", "mostly zero"],
)
def test_a_heavy_tail_is_kept(draw):
    for seed, n_rows in enumerate([60, 300, 3_000] * 5):
        assert read(amounts(draw(np.random.default_rng(seed), n_rows)))[0].n_rows == n_rows


@pytest.mark.parametrize("far", [np.linspace(5e4, 7e4, 21), [6e4] * 21, [500, 550, 600]])
def test_a_cluster_of_far_values_is_kept(far):
    usual = np.random.default_rng(1).normal(50, 2.5, 600)
    assert read(amounts([*far, *usual]))[0].n_rows == 600 + len(far)


def test_a_wild_value_among_few_rows_is_left_out():
    for seed in range(10):
        usual = np.random.default_rng(seed).normal(100, 15, 19).tolist()
        assert read(amounts([1e9, *usual]))[0].y.tolist() == usual


def test_the_order_column_stays_an_input_although_it_counts_the_rows():
    dataset, _ = read({"id": range(1, 61), **amounts(X[::-1])}, order_by="id")
    assert kinds(dataset) == {"id": "number", "x": "number"}


@pytest.mark.parametrize(
    ("first", "counts", "is_named"),
    [
        (0, [30, 16, 8, 4, 2], True),
        (0, [56, 4], False),
        (1, [54, 3, 3], False),
        (0, [6] * 10, False),
        (1, [4, 6, 10, 20, 20], False),
    ],
)
def test_classes_that_look_like_a_count_get_a_notice(first, counts, is_named, tmp_path):
    path = table(tmp_path, np.repeat(first + np.arange(len(counts)), counts))
    dataset, notices = read(path)
    assert len(dataset.classes) == len(counts)
    assert ("pass --task regression" in notices) == is_named
    assert "--task regression" not in read(path, task="classification")[1]
