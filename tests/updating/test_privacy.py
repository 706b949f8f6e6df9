"""Each recovery works on exact sums, as `--stored-rows` keeps them, and fails by default."""

import numpy as np
import pytest

import automl_elm
from automl_elm.elm.job import Rows
from automl_elm.elm.linalg.gram import accumulate
from automl_elm.elm.solvers.online import fit_online
from automl_elm.runtime.model import Model
from tests.updating import recovery
from tests.updating.models import SMALL, Trained, table, updated

pytestmark = pytest.mark.parametrize("exact", [True, False], ids=["stored rows", "default"])

LINKED = SMALL.changed(direct=True, activation="relu")


def assert_recovered(exact, found, true):
    error = np.abs(found - true).max()
    assert error < 1e-4 if exact else error > 0.2


def columns_of(trained, frame):
    """The rows' hidden columns, those of them that are linear in the inputs, and their targets."""
    rows = Model(trained.content).labelled(frame)
    h, encoded = recovery.hidden_columns(trained.content, rows.feeds()), trained.rows(rows)
    return h, h[:, : 1 + encoded.x.shape[1]], encoded.targets


def with_odd_first_row(frame, column, usual, odd):
    frame = frame.assign(**{column: usual})
    frame.loc[0, column], frame.loc[0, "y"] = odd, 1200.0
    return frame


@pytest.mark.parametrize(
    ("column", "usual", "odd"),
    [
        ("dose", 0.0, 7.0),
        ("dose", np.linspace(1, 2, 300), np.nan),
        ("colour", ["red", "green", "blue"] * 100, "pink"),
        ("colour", ["red", "green", "blue"] * 100, None),
    ],
    ids=["only value", "only missing number", "only row of a level", "only missing level"],
)
def test_a_row_that_one_column_singles_out(exact, column, usual, odd):
    frame = with_odd_first_row(table(300, 0), column, usual, odd)
    trained = Trained(frame, LINKED, exact=exact)
    h, linear, targets = columns_of(trained, frame)
    row, target = recovery.lone_row(*recovery.state_of(trained.content)[:2], linear)
    assert_recovered(exact, row, h[0])
    assert_recovered(exact, target, targets[0])


def test_the_only_row_of_a_class(exact):
    frame = table(300, 0, 3)
    frame.loc[0, "y"] = "rare"
    trained = Trained(frame, LINKED, exact=exact)
    hh, ht, _ = recovery.state_of(trained.content)
    row = recovery.only_row_of_class(hh, ht, trained.dataset.classes.index("rare"))
    (h, linear, _), inputs = columns_of(trained, frame), slice(1, None)
    assert_recovered(exact, row, h[0])
    nearest = np.square(linear - row[: linear.shape[1]])[:, inputs].sum(axis=1).argmin()
    assert (nearest == 0) == exact


def test_the_only_row_of_a_class_in_a_streamed_table(exact):
    x, labels = np.random.default_rng(0).normal(size=(3000, 4)), np.r_[2, np.arange(2999) % 2]
    rows = Rows.of_classes(x, labels, 3)
    sampled = fit_online(LINKED, rows.take(slice(1, 500)), exact=exact).sums
    stored = sampled.network(accumulate(sampled.layer, rows)).sums.stored()
    row = recovery.only_row_of_class(stored.hh, stored.ht, 2)
    assert (np.square(x - row[1:5]).sum(axis=1).argmin() == 0) == exact


@pytest.mark.parametrize("direct", [False, True])
def test_fewer_rows_than_hidden_columns(exact, direct):
    frame = table(30, 0)
    trained = Trained(frame, LINKED.changed(L=300, C=0.1, direct=direct), exact=exact)
    (h, _, targets), (hh, ht, _) = columns_of(trained, frame), recovery.state_of(trained.content)
    distances = recovery.distances_from_span(hh, h)
    assert distances.max() < 1e-4 if exact else distances.min() > 1e-3
    assert_recovered(exact, recovery.targets_of(ht, h), targets)


def changes(trained, frame):
    """What two versions show: the change in each sum, and Σ hᵢ·residualᵢ from their weights."""
    (hh, ht, ridge), (hh2, ht2, _) = map(
        recovery.state_of, (trained.content, updated(trained.content, frame))
    )
    penalty = ridge * np.eye(len(hh))
    moved = np.linalg.solve(hh2 + penalty, ht2) - np.linalg.solve(hh + penalty, ht)
    return hh2 - hh, ht2 - ht, (hh + penalty) @ moved


@pytest.mark.parametrize("n_rows", [20, 900])
def test_a_level_that_one_row_of_an_update_has(exact, n_rows):
    trained = Trained(table(300, 0), LINKED, exact=exact)
    frame = with_odd_first_row(table(n_rows, 1), "colour", ["red", "green"] * (n_rows // 2), "blue")
    (h, linear, targets), (hh, ht, pull) = columns_of(trained, frame), changes(trained, frame)
    row, target = recovery.lone_row(hh, ht, linear)
    assert_recovered(exact, row, h[0])
    assert_recovered(exact, target, targets[0])
    after = Model(updated(trained.content, frame)).predict(frame)["prediction"][0]
    residual = recovery.lone_row(hh, pull, linear)[1]
    assert_recovered(exact, residual, (frame["y"][0] - after) / trained.scale)


@pytest.mark.parametrize("n_rows", [5, 25])
def test_a_small_update_between_two_versions(exact, n_rows):
    trained, frame = Trained(table(300, 0), LINKED.changed(L=300), exact=exact), table(n_rows, 1)
    (h, _, targets), (hh, ht, pull) = columns_of(trained, frame), changes(trained, frame)
    distances = recovery.distances_from_span(hh, h)
    assert distances.max() < 1e-4 if exact else distances.min() > 1e-3
    assert_recovered(exact, recovery.targets_of(ht, h), targets)
    # No search for rows can succeed if the true rows do not explain the change in the weights.
    unexplained = np.linalg.norm(pull - h.T @ recovery.targets_of(pull, h)) / np.linalg.norm(pull)
    assert unexplained < 1e-5 if exact else unexplained > 0.01


def test_a_row_that_outweighs_the_rest_of_an_update(exact):
    trained, frame = Trained(table(300, 0), LINKED, True, exact), table(600, 1)
    frame.loc[0, ["w", "y"]] = 1e10, 1500
    (h, _, _), (hh, _, pull) = columns_of(trained, frame), changes(trained, frame)
    assert_recovered(exact, hh[0] / hh[0, 0], h[0])
    assert exact or np.abs(pull[:, 0] / pull[0] - h[0]).max() > 0.2


def test_tune_says_which_sums_a_file_has(exact, tmp_path):
    frame = with_odd_first_row(table(120, 0).drop(columns="w"), "dose", 0.0, 7.0)
    space = tmp_path / "space.yaml"
    space.write_text(
        "format_version: 1\nmodels: {elm: {family: elm, params: {L: 20, direct: true}}}"
    )
    options = {"space": space, "trials": 1, "jobs": 1, "track": False, "out": tmp_path / "m.onnx"}
    model = automl_elm.tune(frame, target="y", updatable=True, stored_rows=exact, **options).model
    assert model.info.stores_rows == exact
    h = recovery.hidden_columns(model.content, model.labelled(frame).feeds())
    row, _ = recovery.lone_row(*recovery.state_of(model.content)[:2], h[:, :-20])
    assert_recovered(exact, row, h[0])
