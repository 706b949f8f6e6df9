"""The Optuna samplers that a search space can name. Each is made afresh for every trial."""

from collections.abc import Callable

from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from automl_elm.search.space.swarm import SwarmSampler

SAMPLERS: dict[str, Callable[[int], BaseSampler]] = {
    # The starting points stand in for TPE's random start-up trials.
    "tpe": lambda seed: TPESampler(seed=seed, n_startup_trials=2),
    "random": lambda seed: RandomSampler(seed=seed),
    "swarm": SwarmSampler,
}
