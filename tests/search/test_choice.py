"""Choosing among trials: blends, thresholds, and the score corrected for the choice."""

from functools import reduce

import numpy as np
import pytest

from automl_elm.search.ensemble.blend import mix
from automl_elm.search.ensemble.estimate import LearningCurve, estimate
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.ensemble.winner import recalibrated
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Trial
from automl_elm.search.validation.scorer import Scorer
from tests.search.problems import context_of, problem_of


def scorer_of(*arguments, **options):
    context = context_of(problem_of(*arguments, **options))
    return Scorer.of(context.problem, context.plan)


def finished(scorer, index, predictions, **metrics):
    scored = {"predictions": predictions, "nested": predictions}
    metrics |= scorer.metrics(predictions)
    return Trial(Spec("", {}), index, index, state="finished", metrics=metrics, **scored)


def board_of(scorer, predictions, **rules):
    trials = (finished(scorer, index, each) for index, each in enumerate(predictions))
    return reduce(Leaderboard.with_trial, trials, Leaderboard(scorer, **rules))


def shares(board):
    return {trial.index: share for trial, share in board.choice.winner.items()}


def corrected(board, curve):
    seen = board.scorer.metric.loss(board.scorer.loss(mix(board.choice.winner)))
    return seen, estimate(board, np.arange(len(board.scorer.truth)), seen, curve)


def test_a_blend_weighs_independent_errors_by_their_precision():
    scorer = scorer_of(0, n=2000)
    errors = np.random.default_rng(0).standard_normal((3, 2000, 1)) * [[[1]], [[2**0.5]], [[30]]]
    predictions = scorer.truth[:, None] + errors
    assert shares(board_of(scorer, predictions)) == pytest.approx({0: 2 / 3, 1: 1 / 3}, abs=0.06)
    assert shares(board_of(scorer, predictions, most_members=1)) == {0: 1}


def test_a_copy_does_not_pay_for_its_place_in_a_blend():
    scorer = scorer_of(0)
    assert len(board_of(scorer, [0.9 * scorer.truth[:, None]] * 3).members) == 1


def test_a_large_member_must_gain_more():
    scorer = scorer_of(0, n=2000)
    errors = np.random.default_rng(0).standard_normal((2, 2000, 1)) * [[[1]], [[3]]]
    best, other = scorer.truth[:, None] + errors
    board = board_of(scorer, [best, other])
    assert len(board.members) == 2
    large = finished(scorer, 1, other, fold_model_megabytes=500)
    assert len(board.with_trial(large).members) == 1


def test_an_unsure_blend_is_sharpened():
    scorer = scorer_of(2, n=1000)
    is_right = np.random.default_rng(0).random(1000) < 0.9
    mixed = np.where(np.eye(2)[scorer.truth] == is_right[:, None], 0.7, 0.3)
    assert recalibrated(scorer, mixed, 2)[0].max(axis=1).mean() == pytest.approx(0.9, abs=0.02)


def test_the_threshold_suits_the_metric():
    scorer = scorer_of(2, n=1000, metric="balanced_accuracy")
    timid = 0.1 + 0.2 * scorer.truth  # never the likeliest class
    assert scorer.loss(np.column_stack([1 - timid, timid])) == 0


@pytest.mark.parametrize("most_members", [1, 8])
def test_the_best_of_many_guesses_is_reported_at_chance(most_members):
    scores = []
    for seed in range(8):
        scorer = scorer_of(2, n=100, seed=seed, metric="accuracy")
        guesses = np.random.default_rng(seed).dirichlet([5, 5], (24, 100))
        seen, fair = corrected(
            board_of(scorer, guesses, most_members=most_members), LearningCurve()
        )
        scores.append((seen, fair.score))
    seen, reported = np.mean(scores, axis=0)
    assert seen > 0.57
    assert reported == pytest.approx(0.5, abs=0.02)


def test_only_a_falling_learning_curve_is_carried_on():
    scorer = scorer_of(0)
    board = board_of(scorer, [0.5 * scorer.truth[:, None]])

    def reported(ratio, doublings):
        return corrected(board, LearningCurve(ratio, doublings))[1].score

    flat = reported(1, 1)
    assert reported(1.2, 1) == reported(0.8, 0) == flat
    assert (
        pytest.approx(0.8 * flat)
        == reported(0.8, 5)
        == reported(0.8, 1)
        < reported(0.8, 0.3)
        < flat
    )


def test_a_calibrated_blend_is_not_made_worse():
    for seed in range(10):
        scorer = scorer_of(2, n=60, seed=seed)
        is_right = np.random.default_rng(seed).random(60) < 0.9
        mixed = np.where(np.eye(2)[scorer.truth] == is_right[:, None], 0.9, 0.1)
        assert scorer.loss(recalibrated(scorer, mixed, 2)[0]) <= scorer.loss(mixed)


def test_trials_far_behind_give_up_their_predictions_and_change_no_choice():
    scorer, random = scorer_of(0), np.random.default_rng(0)
    guesses = [scorer.truth[:, None] + random.normal(size=(150, 1)) for _ in range(100)]
    board = board_of(scorer, guesses)
    assert sum(len(each.predictions) > 0 for each in board.trials) == 60
    best = sorted(np.argsort([scorer.loss(each) for each in guesses])[:24])
    among_best = shares(board_of(scorer, [guesses[at] for at in best]))
    assert shares(board) == {best[at]: share for at, share in among_best.items()}


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_a_clear_gain_on_a_few_rows_is_not_taken_for_chance(metric):
    scorer = scorer_of(2, n=20, metric=metric)
    is_right = np.arange(20) > 0
    sure = np.where(np.eye(2)[scorer.truth] == is_right[:, None], 0.9, 0.1)
    seen, fair = corrected(board_of(scorer, [sure]), LearningCurve())
    assert fair.score == pytest.approx(seen, abs=0.03)
