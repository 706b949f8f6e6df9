import numpy as np
import optuna
import pytest
from optuna.samplers import RandomSampler

from automl_elm.search.space.swarm import SwarmSampler


def bowl(trial):
    cost, nodes = (
        trial.suggest_float("C", 1e-4, 1e4, log=True),
        trial.suggest_int("L", 0, 200, step=2),
    )
    is_wrong = trial.suggest_categorical("kind", ["a", "b", "c"]) != "b"
    return (
        (np.log10(cost) - 1) ** 2
        + (nodes / 25 - 3) ** 2
        + trial.suggest_float("s", -4, 4) ** 2
        + is_wrong
    )


def run(sampler, sign=1):
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=sampler, direction="minimize" if sign > 0 else "maximize")
    study.optimize(lambda trial: sign * bowl(trial), n_trials=150)
    return sign * np.array([trial.value for trial in study.trials])


@pytest.mark.parametrize("seed", [0, 1])
def test_the_swarm_gathers_at_the_minimum_and_beats_random_draws(seed):
    values = run(SwarmSampler(seed))
    assert values.min() < run(RandomSampler(seed)).min() / 3
    assert np.median(values[-20:]) < np.median(values[:10]) / 5


def test_a_seed_gives_the_same_flight_in_either_direction():
    assert (run(SwarmSampler(3)) == run(SwarmSampler(3), sign=-1)).all()
