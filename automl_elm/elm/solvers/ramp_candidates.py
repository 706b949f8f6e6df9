"""Candidates for the grown ELM: every pair of some parents and some fresh ramps, screened."""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.layers.ramps import RampNodes, knot_candidates
from automl_elm.elm.parameters import Count, NonNegative

N_RAMPS = 128
N_PARENTS = 40
SCREENING_ROWS = 4096


@dataclass(frozen=True)
class GrownParams:
    depth: Count = 3  # the most ramps in a node
    block: Count = 12  # nodes added in a round
    sharpness: NonNegative = 0.9  # 0 draws ramps as wide as the data, 1 mostly steps


class RampProposer:
    def __init__(
        self, xt: np.ndarray, params: GrownParams, ridge: float, random: np.random.Generator
    ) -> None:
        self.xt, self.params, self.ridge, self.random = xt, params, ridge, random
        self.ascending = knot_candidates(xt)
        n_distinct = 1 + np.count_nonzero(np.diff(self.ascending, axis=1), axis=1)
        self.variances = self.ascending.var(axis=1) + 0.01
        self.is_flag = n_distinct <= 2
        self.base_chance = np.log2(np.clip(n_distinct, 2, 32)) * (n_distinct > 1) + 1e-9

    def propose(
        self, grown: RampNodes, residuals: np.ndarray, curvature: np.ndarray, n_wanted: int
    ) -> RampNodes:
        """The pairs that best explain the (K, n) residuals, each with its ramp facing both ways."""
        xt = self.xt
        share = min(1.0, SCREENING_ROWS / xt.shape[1])
        if share < 1:
            rows = np.sort(self.random.integers(xt.shape[1], size=SCREENING_ROWS))
            xt, residuals, curvature = xt.take(rows, 1), residuals.take(rows, 1), curvature[rows]
        if len(residuals) > 3:  # of many classes, a few that have much left to explain
            energy = np.square(residuals).sum(axis=1) * self.random.random(len(residuals))
            residuals = residuals[np.argsort(-energy)[:3]]
        parents, ridge = self._parents(grown), share * self.ridge
        ramps = self._ramps(grown, self._relevance(xt, residuals))
        gains = _gains(parents.columns(xt), ramps.columns(xt), residuals, curvature, ridge)
        parent, ramp = _best_unlike(gains, ramps.inputs[:, 0], n_wanted)
        parents, ramps = parents.take(parent), ramps.take(ramp)
        return parents.times(ramps) + parents.times(ramps.flipped())

    def _parents(self, grown: RampNodes) -> RampNodes:
        """The constant, and grown nodes with some factors dropped or flipped."""
        random, depth = self.random, self.params.depth
        constant = RampNodes.ones(1, depth, self.xt.dtype)
        if grown.width == 0 or depth == 1:
            return constant
        base = grown.take(random.integers(grown.width, size=N_PARENTS - 1))
        used = base.slopes != 0
        order = np.argsort(random.random(used.shape) - used, axis=1)  # shuffled, used ones first
        n_kept = np.clip(base.depths - (random.random(base.width) < 0.3), 1, depth - 1)
        kept = np.arange(depth) < n_kept[:, None]
        flip = (np.arange(depth) == 0) & (random.random((base.width, 1)) < 0.3)
        inputs, slopes, offsets = (
            np.take_along_axis(part, order, 1) for part in (base.inputs, base.slopes, base.offsets)
        )
        slopes, offsets = np.where(flip, -slopes, slopes), np.where(flip, 1 - offsets, offsets)
        return constant + RampNodes(inputs * kept, slopes * kept, np.where(kept, offsets, 1))

    def _relevance(self, xt: np.ndarray, residuals: np.ndarray) -> np.ndarray | float:
        """Where a round cannot try every input, it favours those that follow the residuals."""
        if len(xt) <= N_RAMPS:
            return 0.0
        pulls = xt @ (residuals - residuals.mean(axis=1, keepdims=True)).T
        strength = np.square(np.square(pulls, dtype=float).sum(axis=1) / self.variances)
        return strength / (strength.mean() + 1e-30)

    def _ramps(self, grown: RampNodes, relevance: np.ndarray | float) -> RampNodes:
        """Ramps between two quantiles of an input. Inputs that have served well come up more."""
        random, n_sorted = self.random, self.ascending.shape[1]
        uses = np.bincount(grown.inputs[grown.slopes != 0], minlength=len(self.xt))
        chance = self.base_chance * (1 + uses / (uses.mean() + 1e-9) + relevance)
        inputs = random.choice(len(chance), N_RAMPS, p=chance / chance.sum())
        flags = self.is_flag[inputs]
        inputs = np.concatenate([np.unique(inputs[flags]), inputs[~flags]])
        middle = random.beta(0.7, 0.7, len(inputs))
        reach = 0.7 * 0.003 ** (self.params.sharpness * random.random(len(inputs)))
        ends = (np.clip([middle - reach, middle + reach], 0, 1) * (n_sorted - 1)).astype(np.intp)
        low, high = self.ascending[inputs, ends]
        for tied in np.flatnonzero(high - low < 1e-3):  # reach to the neighbouring value
            low[tied], high[tied] = self._step_beside(int(inputs[tied]), low[tied])
        slopes = 1 / np.maximum(high - low, 1e-3)
        return RampNodes(inputs[:, None], slopes[:, None], (-low * slopes)[:, None])

    def _step_beside(self, column: int, value: float) -> tuple[float, float]:
        ascending = self.ascending[column]
        below, above = ascending.searchsorted([value - 1e-3, value + 1e-3])
        if above < len(ascending):
            return value, ascending[above]
        return ascending[max(0, below - 1)], value


def _gains(
    parents: np.ndarray, ramps: np.ndarray, residuals: np.ndarray, weights: np.ndarray, ridge: float
) -> np.ndarray:
    """(parents, ramps): how much parent·ramp would lower the loss beyond the parent alone."""
    mass = np.square(parents) * weights
    pulls = (residuals[:, None, :] * parents).reshape(-1, parents.shape[1])
    total, first = mass.sum(axis=1)[:, None] + 1e-9, mass @ ramps.T
    pulled = (pulls @ ramps.T).reshape(len(residuals), *first.shape)
    pulled -= pulls.sum(axis=1).reshape(len(residuals), -1, 1) * (first / total)
    spread = mass @ np.square(ramps, out=ramps).T - first**2 / total
    return np.square(pulled).sum(axis=0) / (np.maximum(spread, 0) + ridge + 1e-5 * total)


def _best_unlike(gains: np.ndarray, inputs: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The best n pairs, with a parent paired once with an input and an input used sparingly."""
    ranked = np.argsort(-gains, axis=None)[: 40 * n]
    parent, ramp = np.divmod(ranked, gains.shape[1])
    firsts = np.sort(np.unique(inputs[ramp] * len(gains) + parent, return_index=True)[1])
    parent, ramp = parent[firsts], ramp[firsts]
    grouped = np.argsort(inputs[ramp], kind="stable")
    repeats = np.empty(len(ramp))
    repeats[grouped] = np.arange(len(ramp)) - inputs[ramp][grouped].searchsorted(
        inputs[ramp][grouped]
    )
    best = np.argsort(-gains[parent, ramp] / (1 + 0.3 * repeats), kind="stable")[:n]
    return parent[best], ramp[best]
