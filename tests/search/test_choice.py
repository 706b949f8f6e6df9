"""Choosing among trials: blends, thresholds, and the score corrected for the choice."""

from dataclasses import replace

import numpy as np
import pytest

from automl_elm.search.ensemble.blend import Candidate, Rules, choose, mix, shortlist
from automl_elm.search.ensemble.leaderboard import Leaderboard
from automl_elm.search.ensemble.winner import recalibrated
from automl_elm.search.footprint import Footprint
from automl_elm.search.space.spec import Spec
from automl_elm.search.trial import Outcome
from automl_elm.search.validation.estimate import Growth, estimate
from automl_elm.search.validation.scorer import Scorer
from tests.search.problems import context_of, problem_of


def judge_of(*arguments, **options):
    context = context_of(problem_of(*arguments, **options))
    return Scorer.of(context.problem, context.plan)


def candidates_of(scorer, predictions):
    return shortlist(
        [
            Candidate(index, "", (scorer.loss(each), 0.0), scorer.evidence(each), each, each)
            for index, each in enumerate(predictions)
        ]
    )


def corrected(scorer, candidates, rules, growth):
    winner = choose(scorer, candidates, rules).winner
    mixed = mix(winner, {c.index: c.predictions for c in candidates})
    seen = scorer.metric.loss(scorer.loss(mixed))
    return seen, estimate(scorer, np.arange(len(mixed)), candidates, winner, rules, seen, growth)


def test_a_blend_weighs_independent_errors_by_their_precision():
    scorer = judge_of(0, n=2000)
    errors = np.random.default_rng(0).standard_normal((3, 2000, 1)) * [[[1]], [[2**0.5]], [[30]]]
    candidates = candidates_of(scorer, scorer.truth[:, None] + errors)
    assert choose(scorer, candidates, Rules()).winner == pytest.approx(
        {0: 2 / 3, 1: 1 / 3}, abs=0.06
    )
    assert choose(scorer, candidates, Rules(may_blend=False)).winner == {0: 1}


def test_a_copy_does_not_pay_for_its_place_in_a_blend():
    scorer = judge_of(0)
    candidates = candidates_of(scorer, [0.9 * scorer.truth[:, None]] * 3)
    assert len(choose(scorer, candidates, Rules()).winner) == 1


def test_a_large_member_must_gain_more():
    scorer = judge_of(0, n=2000)
    errors = np.random.default_rng(0).standard_normal((2, 2000, 1)) * [[[1]], [[3]]]
    best, other = candidates_of(scorer, scorer.truth[:, None] + errors)
    assert len(choose(scorer, [best, other], Rules()).winner) == 2
    assert len(choose(scorer, [best, replace(other, megabytes=500)], Rules()).winner) == 1


def test_an_unsure_blend_is_sharpened():
    scorer = judge_of(2, n=1000)
    is_right = np.random.default_rng(0).random(1000) < 0.9
    mixed = np.where(np.eye(2)[scorer.truth] == is_right[:, None], 0.7, 0.3)
    assert recalibrated(scorer, mixed, 2)[0].max(axis=1).mean() == pytest.approx(0.9, abs=0.02)


def test_the_threshold_suits_the_metric():
    scorer = judge_of(2, n=1000, metric="balanced_accuracy")
    timid = 0.1 + 0.2 * scorer.truth  # never the likeliest class
    assert scorer.loss(np.column_stack([1 - timid, timid])) == 0


@pytest.mark.parametrize("may_blend", [False, True])
def test_the_best_of_many_guesses_is_reported_at_chance(may_blend):
    scores = []
    for seed in range(8):
        scorer = judge_of(2, n=100, seed=seed, metric="accuracy")
        guesses = np.random.default_rng(seed).dirichlet([5, 5], (24, 100))
        seen, fair = corrected(scorer, candidates_of(scorer, guesses), Rules(may_blend), Growth())
        scores.append((seen, fair.score))
    seen, reported = np.mean(scores, axis=0)
    assert seen > 0.57
    assert reported == pytest.approx(0.5, abs=0.04)


def test_only_a_falling_learning_curve_is_carried_on():
    scorer = judge_of(0)
    candidates = candidates_of(scorer, [0.5 * scorer.truth[:, None]])

    def reported(ratio, doublings):
        return corrected(scorer, candidates, Rules(), Growth(ratio, doublings))[1].score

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
        scorer = judge_of(2, n=60, seed=seed)
        is_right = np.random.default_rng(seed).random(60) < 0.9
        mixed = np.where(np.eye(2)[scorer.truth] == is_right[:, None], 0.9, 0.1)
        assert scorer.loss(recalibrated(scorer, mixed, 2)[0]) <= scorer.loss(mixed)


def test_trials_far_behind_give_up_their_predictions_and_change_no_choice():
    scorer, random = judge_of(0), np.random.default_rng(0)
    leaderboard = Leaderboard(scorer, True, Footprint())
    guesses = [scorer.truth[:, None] + random.normal(size=(150, 1)) for _ in range(100)]
    for index, each in enumerate(guesses):
        scored = {"metrics": scorer.metrics(each), "predictions": each, "nested": each}
        leaderboard.add(index, Outcome(Spec("", {}), "finished", **scored))
    assert sum(len(each.predictions) > 0 for each in leaderboard.outcomes.values()) == 60
    assert leaderboard.table().choice == choose(scorer, candidates_of(scorer, guesses), Rules())
