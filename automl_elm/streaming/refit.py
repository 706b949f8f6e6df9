"""Output layers that were fitted on a sample, moved to all rows by a pass or a few."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from automl_elm.elm.job import Rows
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.online import Sums
from automl_elm.streaming.chunks import Part
from automl_elm.streaming.newton import Derivatives, losses_at

# As multiples of the Gram matrix's mean diagonal. Below the first, float32's rounding takes over.
_DAMPINGS = (1e-7, 3e-6, 1e-4, 3e-3, 1e-1)
_LOGISTIC_LENGTHS = (1.0, 0.5, 0.2, 1.8)
_MOMENTA = (0.0, 0.6)
_GAIN = 2e-3  # a pass that saves less of the loss is the last


@dataclass
class Refit:
    """The validation `rows` choose each step's damping and length."""

    part: Part
    rows: Rows
    checked: Network | None = None  # has not seen the held-out rows, so that they can score it
    final: Network | None = None  # has seen them too
    moved: np.ndarray | None = None  # the last step
    gain: float = math.inf  # of the last step, as a share of the loss

    @property
    def may_gain(self) -> bool:
        """For squared errors, one step reaches the minimum."""
        return self.part.output.is_logistic and self.gain > _GAIN

    def advance(self, free: Derivatives, held: Derivatives) -> None:
        output, size = self.part.output, free.gram.hh.diagonal().mean()
        lengths = _LOGISTIC_LENGTHS if output.is_logistic else (1.0,)
        # With many classes the curvature is only approximate, and steps zigzag without momentum.
        pushes = (
            [0 * output.beta] if self.moved is None else [each * self.moved for each in _MOMENTA]
        )
        tried: list[tuple[np.ndarray, float, float, np.ndarray]] = []
        for damping in np.multiply(_DAMPINGS, size):
            with suppress(np.linalg.LinAlgError):
                step = free.step(damping)
                for length, push in product(lengths, pushes):
                    start = output.beta + push
                    tried.append((start + length * step, damping, length, start))
        before, *losses = losses_at(output, self.rows, [output.beta, *(each[0] for each in tried)])
        lowest = min(losses, default=math.inf)
        self.gain = 1 - lowest / before if before else 0.0
        if lowest == math.inf or (self.final and lowest >= before):
            return
        beta, damping, length, start = tried[losses.index(lowest)]
        self.checked = self.final = Network(output.layer, beta)
        with suppress(np.linalg.LinAlgError):
            self.final = Network(output.layer, start + length * (free + held).step(damping))
        self.moved = beta - output.beta
        self.part = replace(self.part, output=replace(output, beta=beta))


class OnlineRefit(Refit):
    """`update` adds to the plain sums of all rows, so these are exact and start from zero."""

    def __init__(self, part: Part, rows: Rows, sums: Sums) -> None:
        output = replace(part.output, layer=sums.layer, beta=0 * part.output.beta, dtype=np.float64)
        super().__init__(replace(part, output=output), rows)
        self._sums = sums

    def advance(self, free: Derivatives, held: Derivatives) -> None:
        self.checked = replace(self._sums, gram=free.gram).model()
        self.final = self._sums.network((free + held).gram)
