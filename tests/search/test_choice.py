"""Choosing among trials: blends, thresholds, and the score corrected for the choice."""

from dataclasses import replace

import numpy as np
import pytest

from automl_elm.search.blend import Candidate, Rules, choose, mix, shortlist
from automl_elm.search.estimate import Growth, estimate
from automl_elm.search.footprint import Footprint
from automl_elm.search.judge import Judge
from automl_elm.search.spec import Spec
from automl_elm.search.standings import Standings
from automl_elm.search.trial import Outcome
from automl_elm.search.winner import recalibrated
from tests.search.problems import context_of, problem_of


def judge_of(*arguments, **options):
    context = context_of(problem_of(*arguments, **options))
    return Judge.of(context.problem, context.plan)


def candidates_of(judge, predictions):
    return shortlist(
        [
            Candidate(index, "", (judge.loss(each), 0.0), judge.evidence(each), each, each)
            for index, each in enumerate(predictions)
        ]
    )


def corrected(judge, candidates, rules, growth):
    winner = choose(judge, candidates, rules).winner
    mixed = mix(winner, {c.index: c.predictions for c in candidates})
    seen = judge.metric.loss(judge.loss(mixed))
    return seen, estimate(judge, np.arange(len(mixed)), candidates, winner, rules, seen, growth)


def test_a_blend_weighs_independent_errors_by_their_precision():
    judge = judge_of(0, n=2000)
    errors = np.random.default_rng(0).standard_normal((3, 2000, 1)) * [[[1]], [[2**0.5]], [[30]]]
    candidates = candidates_of(judge, judge.truth[:, None] + errors)
    assert choose(judge, candidates, Rules()).winner == pytest.approx(
        {0: 2 / 3, 1: 1 / 3}, abs=0.06
    )
    assert choose(judge, candidates, Rules(may_blend=False)).winner == {0: 1}


def test_a_copy_does_not_pay_for_its_place_in_a_blend():
    judge = judge_of(0)
    candidates = candidates_of(judge, [0.9 * judge.truth[:, None]] * 3)
    assert len(choose(judge, candidates, Rules()).winner) == 1


def test_a_large_member_must_gain_more():
    judge = judge_of(0, n=2000)
    errors = np.random.default_rng(0).standard_normal((2, 2000, 1)) * [[[1]], [[3]]]
    best, other = candidates_of(judge, judge.truth[:, None] + errors)
    assert len(choose(judge, [best, other], Rules()).winner) == 2
    assert len(choose(judge, [best, replace(other, megabytes=500)], Rules()).winner) == 1


def test_an_unsure_blend_is_sharpened():
    judge = judge_of(2, n=1000)
    is_right = np.random.default_rng(0).random(1000) < 0.9
    mixed = np.where(np.eye(2)[judge.truth] == is_right[:, None], 0.7, 0.3)
    assert recalibrated(judge, mixed, 2)[0].max(axis=1).mean() == pytest.approx(0.9, abs=0.02)


def test_the_threshold_suits_the_metric():
    judge = judge_of(2, n=1000, metric="balanced_accuracy")
    timid = 0.1 + 0.2 * judge.truth  # never the likeliest class
    assert judge.loss(np.column_stack([1 - timid, timid])) == 0


@pytest.mark.parametrize("may_blend", [False, True])
def test_the_best_of_many_guesses_is_reported_at_chance(may_blend):
    scores = []
    for seed in range(8):
        judge = judge_of(2, n=100, seed=seed, metric="accuracy")
        guesses = np.random.default_rng(seed).dirichlet([5, 5], (24, 100))
        seen, fair = corrected(judge, candidates_of(judge, guesses), Rules(may_blend), Growth())
        scores.append((seen, fair.score))
    seen, reported = np.mean(scores, axis=0)
    assert seen > 0.57
    assert reported == pytest.approx(0.5, abs=0.04)


def test_only_a_falling_learning_curve_is_carried_on():
    judge = judge_of(0)
    candidates = candidates_of(judge, [0.5 * judge.truth[:, None]])

    def reported(ratio, doublings):
        return corrected(judge, candidates, Rules(), Growth(ratio, doublings))[1].score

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
        judge = judge_of(2, n=60, seed=seed)
        is_right = np.random.default_rng(seed).random(60) < 0.9
        mixed = np.where(np.eye(2)[judge.truth] == is_right[:, None], 0.9, 0.1)
        assert judge.loss(recalibrated(judge, mixed, 2)[0]) <= judge.loss(mixed)


def test_trials_far_behind_give_up_their_predictions_and_change_no_choice():
    judge, random = judge_of(0), np.random.default_rng(0)
    standings = Standings(judge, True, Footprint())
    guesses = [judge.truth[:, None] + random.normal(size=(150, 1)) for _ in range(100)]
    for index, each in enumerate(guesses):
        scored = {"metrics": judge.metrics(each), "predictions": each, "nested": each}
        standings.add(index, Outcome(Spec("", {}), "finished", **scored))
    assert sum(len(each.predictions) > 0 for each in standings.outcomes.values()) == 60
    assert standings.table().choice == choose(judge, candidates_of(judge, guesses), Rules())
