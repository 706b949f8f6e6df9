"""Particle swarm optimisation as an Optuna sampler. Its whole state is the study's trials."""

from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

INERTIA, PULL = 0.73, 1.5  # Clerc and Kennedy's constriction

Span = FloatDistribution | IntDistribution


class SwarmSampler(RandomSampler):
    """Trial k moves the particle of trial k − n_particles, whose velocity is its last step.

    Numbers fly; a category is copied from the particle's or the swarm's best, or else drawn.
    """

    def __init__(self, seed: int | None = None, n_particles: int = 10) -> None:
        super().__init__(seed)
        self._random, self._n_particles = np.random.default_rng(seed), n_particles

    def reseed_rng(self) -> None:
        super().reseed_rng()
        self._random = np.random.default_rng()

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        finished = [
            each
            for each in study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
            if each.distributions.get(param_name) == param_distribution
        ]
        own = [each for each in finished if (trial.number - each.number) % self._n_particles == 0]
        is_span = isinstance(param_distribution, Span)
        if not own or (not is_span and self._random.random() < 0.2):
            return super().sample_independent(study, trial, param_name, param_distribution)
        pick = min if study.direction == StudyDirection.MINIMIZE else max
        bests = [pick(trials, key=lambda each: each.values[0]) for trials in (own, finished)]
        if not isinstance(param_distribution, Span):
            return bests[self._random.integers(2)].params[param_name]
        places = [each.params[param_name] for each in (own[-2:][0], own[-1], *bests)]
        return self._fly(np.array(places, float), param_distribution)

    def _fly(self, places: np.ndarray, span: Span) -> float:
        before, now, *bests = np.log(places) if span.log else places
        velocity = INERTIA * (now - before) + PULL * self._random.random(2) @ (bests - now)
        place = float(np.exp(now + velocity) if span.log else now + velocity)
        if span.step is not None:
            place = span.low + round((place - span.low) / span.step) * span.step
        return min(max(place, span.low), span.high)
