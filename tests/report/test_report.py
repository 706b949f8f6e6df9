import itertools
import math
import re
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, log_loss

from automl_elm.metrics import Answers
from automl_elm.report import model_plots
from automl_elm.report.importance import column_importance
from automl_elm.report.page import build_report
from automl_elm.report.svg import Axis
from automl_elm.runtime.model import Model
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial
from automl_elm.table.options import TableOptions
from tests.programs import chromium
from tests.support import load_dataset, small_model

MARKUP = '<b id="bold">A & B</b></svg>'
SEARCH_PLOTS = {"progress", "cost", "effect-of-L", "effect-of-C", "effect-of-activation"}


def fitted(labels=(), n=300, column="strong", target="y"):
    """A model of a target that leans on one column, less on a second and not on a third."""
    strong, weak, noise = np.random.default_rng(0).normal(size=(3, n))
    y = 3 * strong + weak
    if labels:
        y = np.array(labels)[np.argsort(np.argsort(y)) * len(labels) // n]
    frame = pd.DataFrame({column: strong, "weak": weak, "noise": noise, target: y})
    dataset = load_dataset(frame, TableOptions(target=target))
    return Model(small_model(dataset)), dataset


def trials(n=12):
    for number in range(n):
        family, loss = ("twin" if number == 0 else "elm"), 1 / (number + 2)
        params = {
            "family": family,
            "L": 10 + number,
            "activation": "tanh",
            "C": 2.0 ** -(number % 9),
        }
        metrics = dict.fromkeys(("loss", "mae"), loss) | dict.fromkeys(("r2", "accuracy"), 1 - loss)
        spec = Spec(f"{family}-model", params)
        yield Trial(spec, number, number, None, 1e9 + number, "finished", 0.1, metrics=metrics)
    yield Trial(Spec("broken", {"family": "kernel"}), n, started_at=1e9, state="failed")


def report(model, dataset, records=None, **changes):
    importance = column_importance(model, dataset, 60)
    info = replace(model.info, **changes)
    return build_report(info, list(records or trials()), model.answers(dataset), importance)


@pytest.mark.parametrize(
    ("labels", "plots"),
    [
        ("ab", {"confusion"}),
        ("abcdefghijklmn", {"confusion"}),
        ("", {"residuals", "residual-spread", "progress-r2"}),
    ],
)
def test_each_plot_is_in_the_page_and_an_image_of_its_own(labels, plots):
    files = report(*fitted(list(labels)))
    page = files.pop("report.html")
    expected = SEARCH_PLOTS | plots | {"calibration", "importance"}
    assert files.keys() == {f"plots/{name}.svg" for name in expected}
    for image in files.values():
        assert ElementTree.fromstring(image).tag.endswith("svg")
        assert image in page and not re.search(rb"\b(nan|inf)\b", image)


def test_the_leaderboard_has_the_best_trials_and_the_best_of_each_family():
    page = report(*fitted())["report.html"].decode()
    rows = re.findall(r'<tr><td class="number">(\d+)</td><td class="number">(\d+)</td>', page)
    assert rows == [(str(rank), str(12 - rank)) for rank in (*range(1, 11), 12)]
    assert "12 finished, 1 failed" in page


def test_progress_follows_the_metric_of_the_search():
    image = ElementTree.fromstring(report(*fitted())["plots/progress.svg"])
    assert "mae (lower is better)" in "".join(image.itertext())
    steps = image.find("{*}polyline").get("points").split()
    heights = [float(point.split(",")[1]) for point in steps]
    assert heights == sorted(heights) and heights[0] < heights[-1]


def test_the_page_gives_the_score_of_a_constant():
    model, dataset = fitted()
    page = report(model, dataset)["report.html"].decode()
    shown = float(re.search(r"A constant guess</dt><dd>([\d.]+)", page)[1])
    assert shown == pytest.approx(np.abs(dataset.y - np.median(dataset.y)).mean(), rel=0.01)


def test_a_blend_lists_its_members():
    members = [{"model": "rbf", "share": 2 / 3, "L": 150}, {"model": "grown", "share": 1 / 3}]
    page = report(*fitted(), family="blend", params={"members": members})["report.html"].decode()
    assert "of rbf, grown" in page and "67%" in page and "L 150" in page


@pytest.mark.parametrize("n_trials", [1, 5_000])
def test_any_number_of_trials_gives_a_small_page(n_trials):
    assert len(report(*fitted(n=20), trials(n_trials))["report.html"]) < 600_000


def test_of_very_many_columns_the_page_lists_some_and_counts_the_rest():
    model, dataset = fitted()
    schema = replace(model.info.schema, columns=model.info.schema.columns * 1_000)
    page = report(model, dataset, schema=schema)["report.html"].decode()
    assert page.count("double input") == 500 and "and 2,500 more columns" in page


def test_in_a_browser_users_text_stays_text_and_nothing_is_fetched(tmp_path):
    model, dataset = fitted([MARKUP, "b\x01"], column=f"{MARKUP} x", target=f"{MARKUP} y")
    files = report(model, dataset, [replace(t, proposed=Spec(MARKUP, t.params)) for t in trials()])
    (tmp_path / "report.html").write_bytes(files.pop("report.html"))
    for image in files.values():
        assert not ElementTree.fromstring(image).findall(".//*[@id]")
    with chromium() as browser:
        browser.get((tmp_path / "report.html").as_uri())
        assert browser.find_element("tag name", "h1").text == f"Predicting {MARKUP} y"
        assert not browser.find_elements("id", "bold")
        drawn = [image.size["height"] for image in browser.find_elements("css selector", "svg")]
        assert len(drawn) == len(files) and min(drawn) > 100
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_importance_is_the_error_that_shuffling_adds():
    importance = column_importance(*fitted(n=1_000), seconds=60)
    # Shuffling a standard normal column with the slope b leaves errors of b√2.
    expected = {"strong": 3 * math.sqrt(2), "weak": math.sqrt(2), "noise": 0}
    assert importance == pytest.approx(expected, abs=0.3)


def test_without_time_the_page_says_that_importance_is_missing():
    model, dataset = fitted()
    assert column_importance(model, dataset, 0) == {}
    files = build_report(model.info, list(trials()), model.answers(dataset), {})
    assert b"no time to measure the importance" in files["report.html"]


def rare_positives(n=4_000):
    strong, weak, noise = np.random.default_rng(0).normal(size=(3, n))
    score = 2 * strong + weak
    y = np.where(score > np.quantile(score, 0.95), "ill", "well")
    return pd.DataFrame({"noise": noise, "weak": weak, "strong": strong, "y": y})


def test_with_a_rare_class_importance_is_that_of_all_rows(monkeypatch):
    monkeypatch.setattr("automl_elm.report.importance._MOST_ROUNDS", 1)
    frame = rare_positives()
    dataset = load_dataset(frame, TableOptions(target="y"))
    model = Model(small_model(dataset))

    def loss(rows):
        return log_loss(frame["y"], model.predict(rows)["probability_well"])

    shuffled = frame.sample(frac=1, random_state=0).reset_index()
    expected = {name: loss(frame.assign(**{name: shuffled[name]})) - loss(frame) for name in frame}
    importance = column_importance(model, dataset, 60)
    assert sorted(importance, key=importance.get) == ["noise", "weak", "strong"]
    assert importance["strong"] == pytest.approx(expected["strong"], rel=0.35)


def test_importance_is_of_all_columns_or_of_none(monkeypatch):
    model, dataset = fitted()
    sizes = set()
    for seconds in range(1, 12):  # on a clock that moves a second whenever it is read
        clock = SimpleNamespace(perf_counter=itertools.count().__next__)
        monkeypatch.setattr("automl_elm.report.importance.time", clock)
        sizes.add(len(column_importance(model, dataset, seconds)))
    assert sizes == {0, 3}


def test_the_confusion_matrix_pools_the_rarest_of_many_classes():
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(12), np.arange(40, 28, -1))
    predicted = random.integers(12, size=len(truth))
    answers = Answers(truth, predicted, np.ones(len(truth)), np.empty((len(truth), 0)))
    names, counts = model_plots.confusion_counts(answers, "abcdefghijkl")
    assert names == [*"abcdefghi", "(3 more)"]
    assert (counts == confusion_matrix(truth.clip(max=9), predicted.clip(max=9))).all()


def test_the_calibration_plot_is_that_of_scikit_learn():
    random = np.random.default_rng(0)
    stated = random.random(2_000)
    truth = (random.random(2_000) < stated**2).astype(int)
    answers = Answers(truth, stated.round().astype(int), np.ones(2_000), np.c_[1 - stated, stated])
    image = ElementTree.fromstring(dict(model_plots.class_plots(answers, "ab"))["calibration"])
    ideal, curve = (
        np.array([pair.split(",") for pair in line.get("points").split()], float)
        for line in image.findall("{*}polyline")
    )
    expected = np.transpose(calibration_curve(truth, stated, n_bins=10)[::-1])
    np.testing.assert_allclose((curve - ideal[0]) / (ideal[1] - ideal[0]), expected, atol=0.002)


@pytest.mark.parametrize("values", [[0], [5, 5], [-3e-9, 2e-9], [1e12, 1e12 + 7], [42.01, 42.06]])
def test_an_axis_has_distinct_labels_at_any_scale(values):
    axis = Axis.linear("", values)
    assert all(0 < axis.share(value) < 1 for value in values)
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8
