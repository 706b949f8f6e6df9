from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from automl_elm.search import objective
from automl_elm.search.objective import Context, Limits
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial
from tests.search.problems import context_of, entries_for, first_spec, problem_of


def run(context, spec, limits):
    return objective.run(context, Trial(spec), limits)


def first_fold_scores(context, spec):
    steps = next(objective.fold_paths(context, spec, lambda: None))
    return np.array([step.scores for step in islice(steps, 4)])


def with_shuffled_labels(context, rows):
    y = context.problem.y.copy()
    y[rows] = np.random.default_rng(0).permutation(y[rows])
    return Context(replace(context.problem, y=y), context.plan)


@pytest.mark.parametrize(("name", "n_classes"), entries_for(0, 3))
def test_no_step_sees_the_labels_of_the_rows_that_it_scores(name, n_classes):
    context = context_of(problem_of(n_classes))
    spec, fold = first_spec(name, context.problem), context.plan.folds[0]
    scores = first_fold_scores(context, spec)
    blind = first_fold_scores(with_shuffled_labels(context, fold.valid), spec)
    misled = first_fold_scores(with_shuffled_labels(context, fold.train), spec)
    np.testing.assert_allclose(blind, scores, atol=2e-3)  # shared Gram matrices round differently
    assert np.abs(misled - scores).max() > 0.1


@pytest.mark.parametrize(("name", "n_classes"), entries_for(0, 2))
def test_a_trial_learns_and_its_logged_parameters_give_its_score_again(name, n_classes):
    context = context_of(problem_of(n_classes))
    trial = run(context, first_spec(name, context.problem), Limits())
    assert trial.metrics["accuracy" if n_classes else "r2"] > 0.65
    again = run(context_of(context.problem), Spec(name, trial.spec.params), Limits())
    assert again.metrics["loss"] == pytest.approx(trial.metrics["loss"], rel=5e-3)


def test_a_sweep_keeps_its_best_point_and_its_path():
    spec = Spec("elm", {"L": 40}, {"L": [10, 40], "C": [1e-4, 0.1, 10.0]})
    trial = run(context_of(problem_of(0)), spec, Limits())
    best = int(np.argmin(trial.path["path_loss"]))
    assert len(trial.path["path_loss"]) == 6
    assert trial.spec.params == {name: trial.path[f"path_{name}"][best] for name in "LC"}


def test_a_trial_that_runs_out_of_time_has_no_score():
    trial = run(context_of(problem_of(2)), Spec("elm", {}), Limits(deadline=0))
    assert (trial.state, trial.metrics) == ("stopped", {})


def test_a_hopeless_trial_ends_after_one_fold():
    context = context_of(problem_of(2, signal=0))
    leader = np.full(len(context.plan.folds[0].valid), 0.01)
    trial = run(context, first_spec("logistic", context.problem), Limits(leader=leader))
    assert trial.state == "pruned"
