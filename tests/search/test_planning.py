"""What is tried next."""

from dataclasses import replace

import numpy as np

from automl_elm.search.problem import VIEWS
from automl_elm.search.space.definition import FAMILIES
from automl_elm.search.space.proposer import Proposer
from tests.search.problems import DEFAULT, problem_of


def proposed(n_trials, seed=0, loss_of=lambda spec: 1.0, space=DEFAULT, problem=None):
    proposer, trials = Proposer(space, problem or problem_of(2), seed), []
    for _ in range(n_trials):
        trial = next(proposer.proposals(trials, trials))
        trials.append(replace(trial, smooth_loss=loss_of(trial.spec)))
    return [trial.spec for trial in trials]


def test_every_family_is_among_the_first_trials():
    assert {spec["family"] for spec in proposed(5)} == set(FAMILIES)


def test_the_seed_decides_the_trials():
    assert proposed(36) == proposed(36) != proposed(36, seed=1)


def test_later_trials_go_to_the_model_that_does_well():
    late = proposed(45, loss_of=lambda spec: 1.0 if spec.name == "rbf" else 2.0)[25:]
    assert sum(spec.name == "rbf" for spec in late) >= 15


def test_every_family_comes_first_without_stored_rows_too():
    specs = proposed(25, space=DEFAULT.without_stored_rows())
    assert {spec["family"] for spec in specs[:5]} == set(FAMILIES)
    assert not any(spec.recipe.stores_rows for spec in specs)


def test_only_a_wide_table_is_screened_and_only_where_the_space_allows():
    narrow = problem_of(2)
    wide = replace(narrow, blocks=dict.fromkeys(VIEWS, np.zeros((len(narrow), 900), np.float32)))
    plain = DEFAULT.narrowed(lambda recipe: not recipe.changes_inputs)
    counts = [spec.param("max_inputs") for spec in proposed(8, problem=wide)]
    assert 0 < min(counts) < 20 and max(counts) == 900
    for specs in (proposed(8, problem=narrow), proposed(8, space=plain, problem=wide)):
        assert not any(spec.param("max_inputs") for spec in specs)
