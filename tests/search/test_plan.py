from dataclasses import replace

import numpy as np
import pytest

from automl_elm.errors import InputError
from automl_elm.search.plan import copies, make_plan
from automl_elm.search.problem import Problem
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


def test_two_groups_are_too_few():
    with pytest.raises(InputError, match="at least 3"):
        make_plan(problem_of(0), 10, 0, groups=np.arange(150) % 2)
