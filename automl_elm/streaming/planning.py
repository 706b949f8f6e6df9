"""A search on a sample keeps to models that can then take all rows, within time and memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.elm.cost import FLOP, PASS
from automl_elm.elm.solvers.table import SOLVERS
from automl_elm.search.problem import Problem
from automl_elm.search.space.definition import Range, Space
from automl_elm.search.validation.plan import Fold, Plan

TIME_SHARE = 0.4  # of the time that reading leaves, for the passes over all rows
STEP_SCORES = 100_000  # validation rows × outputs that choose a step

_CELL_SECONDS = 1e-7  # to move one, convert it and encode it in several views
_GRADIENT_SHARE = 0.6  # of the passes' time, at most, for the work that every row needs
_START_SECONDS = 1.5  # for new workers, and for the solves after a pass
_FEWEST_NODES = 64


@dataclass(frozen=True)
class PassCost:
    """Predicted from shapes, in seconds of one worker."""

    n_rows: int
    n_columns: int
    n_inputs: int
    n_outputs: int

    @classmethod
    def of(cls, problem: Problem, n_rows: int, n_columns: int) -> PassCost:
        n_inputs = sum(problem.blocks[name].shape[1] for name in problem.block_names("z"))
        return cls(n_rows, n_columns, n_inputs, problem.n_outputs)

    def gradient(self, widths: Sequence[int]) -> float:
        node = (2 * self.n_inputs + 4 * self.n_outputs) * FLOP + 16 * PASS  # as for deep ramps
        return self.n_rows * (self.n_columns * _CELL_SECONDS + sum(widths) * node)

    def gram(self, widths: Sequence[int]) -> float:
        return self.n_rows * sum(width * (1.3 * width * FLOP + PASS) for width in widths)


@dataclass(frozen=True)
class Allowance:
    cost: PassCost
    seconds: float
    bytes: float
    n_workers: int

    def admits(self, widths: Sequence[int]) -> bool:
        # Two float64 sums a layer: in each worker, on their way, and in the totals.
        n_bytes = 16 * sum(width**2 for width in widths) * (2.5 * self.n_workers + 3)
        seconds = self.cost.gradient(widths) / self.n_workers
        return n_bytes <= self.bytes and seconds <= _GRADIENT_SHARE * self.seconds

    @property
    def most_nodes(self) -> int:
        sizes = np.geomspace(_FEWEST_NODES, 16_384, 65).astype(int).tolist()
        return max((size for size in sizes if self.admits([size])), default=_FEWEST_NODES)

    def reserve(self, n_passes: int) -> float:
        """No more seconds than exact passes of a large model would take."""
        widths = [min(self.most_nodes, 2000)]
        whole = (self.cost.gradient(widths) + self.cost.gram(widths)) / self.n_workers
        return min(self.seconds, n_passes * (whole + _START_SECONDS))

    def solving_seconds(self, widths: Sequence[int]) -> float:
        """After a pass: a few factorisations, 40 candidate steps, and new calibrations."""
        k = self.cost.n_outputs
        n_scores = min(8000 * k, max(1000 * k, STEP_SCORES))
        factors = sum(width**2 * (8 * width * FLOP + 100 * PASS) for width in widths)
        scoring = sum(40 * n_scores * (4 * width * FLOP + 60 * PASS) for width in widths)
        return 0.1 + factors + scoring + len(widths) * 8000 * k * 3000 * PASS


def streamable(space: Space) -> Space:
    return space.narrowed(lambda recipe: SOLVERS[recipe.solver].streams)


def with_most_nodes(space: Space, most: int) -> Space:
    entries = {}
    for name, entry in space.entries.items():
        sizes = entry.params.get("L")
        if isinstance(sizes, Range):
            sizes = Range(low=min(sizes.low, most), high=min(sizes.high, most), log=sizes.log)
        elif sizes:
            sizes = sorted({min(size, most) for size in sizes})
        entries[name] = replace(entry, params=entry.params | {"L": sizes}) if sizes else entry
    return Space(entries, space.starts)


def split_plan(plan: Plan) -> tuple[Plan, Plan]:
    """One plan for the search, and one with untouched rows for the winner.

    No model of the sample trains on either's rows, so both can score the streamed fit.
    """
    train, valid = plan.folds[-1].train, plan.folds[-1].valid
    is_odd = np.unique(plan.groups[valid], return_inverse=True)[1] % 2 == 1
    halves = (valid[~is_odd], valid[is_odd]) if is_odd.any() else (valid, valid)
    searched, untouched = (
        replace(plan, folds=(Fold(train, half),), everything=train) for half in halves
    )
    return searched, untouched
