from dataclasses import replace

import numpy as np
import pytest

from automl_elm.errors import InputError
from automl_elm.search.problem import Problem
from automl_elm.search.validation.plan import copies, make_plan
from tests.search.problems import problem_of


def test_each_row_is_scored_once_by_a_fold_that_left_it_out():
    problem = problem_of(3, n=301)
    plan = make_plan(problem, 10, 0)
    assert sorted(plan.scored) == sorted(plan.everything) == list(range(301))
    for fold in plan.folds:
        assert sorted([*fold.train, *fold.valid]) == list(range(301))
        assert np.ptp(np.bincount(problem.y[fold.valid])) <= 2
        assert len(set(problem.y[fold.train[:6]])) == 3


def test_the_scored_rows_of_a_large_table_are_capped():
    assert 2000 <= len(make_plan(problem_of(0, n=100_000), 10, 0).scored) <= 4000


def test_groups_stay_together():
    groups = np.random.default_rng(0).integers(25, size=150)
    for fold in make_plan(problem_of(2), 10, 0, groups=groups).folds:
        assert not set(groups[fold.train]) & set(groups[fold.valid])


def test_ordered_rows_are_predicted_from_earlier_ones():
    order = np.random.default_rng(0).integers(40, size=150).astype(float)
    for fold in make_plan(problem_of(0), 10, 0, order=order).folds:
        assert order[fold.train].max() < order[fold.valid].min()


def test_copies_share_a_fold():
    once = problem_of(0)
    blocks = {name: np.tile(block, (2, 1)) for name, block in once.blocks.items()}
    for fold in make_plan(replace(once, blocks=blocks, y=np.tile(once.y, 2)), 10, 0).folds:
        assert not set(fold.train % 150) & set(fold.valid % 150)


def test_rows_that_are_equal_by_chance_are_not_copies():
    flags = np.random.default_rng(0).integers(2, size=(200, 3)).astype(np.float32)
    assert len(set(copies(Problem({"flags": flags}, (), np.zeros(200), 0, "rmse")))) == 200


@pytest.mark.parametrize("share_flipped", [0, 0.1])
def test_a_city_that_comes_up_again_is_not_a_copy(share_flipped):
    random = np.random.default_rng(0)
    cities = random.integers(200 if share_flipped else 30, size=2000)
    facts = random.random((200, 4), np.float32)[cities]
    y = cities % 2 ^ (random.random(2000) < share_flipped)
    assert len(set(copies(Problem({"z": facts}, (), y, 2, "log_loss")))) == 2000


def test_classes_that_take_turns_reach_every_part_and_every_stride():
    y = np.arange(1000) % 2
    plan = make_plan(replace(problem_of(2, n=1000), y=y), 10, 0)
    assert all(0.4 < y[plan.scored][plan.parts == part].mean() < 0.6 for part in range(4))
    assert 0.4 < y[plan.everything[::2]].mean() < 0.6


def test_every_row_of_a_tiny_table_is_scored():
    assert len(make_plan(problem_of(2, n=40), 60, 0).scored) == 40


def test_a_rare_class_is_judged_on_enough_rows():
    y = (np.arange(50_000) < 50).astype(int)
    assert y[make_plan(replace(problem_of(2, n=50_000), y=y), 10, 0).scored].sum() >= 30


def test_two_groups_are_too_few():
    with pytest.raises(InputError, match="at least 3"):
        make_plan(problem_of(0), 10, 0, groups=np.arange(150) % 2)


def test_a_heap_of_equal_rows_with_mixed_labels_hides_no_copies():
    once = problem_of(2)
    z = np.vstack([once.blocks["z"]] * 2 + [np.zeros_like(once.blocks["z"][:12])])
    groups = copies(Problem({"z": z}, (), np.r_[once.y, once.y, [0, 1] * 6], 2, "log_loss"))
    np.testing.assert_array_equal(groups[:150], groups[150:300])


def test_a_rare_one_of_several_classes_is_judged_where_each_class_counts():
    y = np.r_[np.full(40, 2), np.arange(49_960) % 2]
    problem = replace(problem_of(3, n=50_000), y=y, metric="balanced_accuracy")
    assert np.count_nonzero(y[make_plan(problem, 10, 0).scored] == 2) >= 30
