"""What is known of a trial once it has ended."""

from dataclasses import dataclass, field
from typing import Literal

Params = dict[str, str | int | float | bool]

State = Literal["finished", "pruned", "stopped", "failed"]
"""Pruned: hopeless after a fold. Stopped: time ran out, or the user ended the search."""


@dataclass(frozen=True)
class TrialRecord:
    number: int
    name: str  # its entry in the search space, or "blend"
    state: State
    started_at: float  # seconds since the epoch
    # `family` always; `L`, `activation`, `C` and others where they apply. After a sweep, the best.
    params: Params
    # `fit_seconds` always. If finished also `loss` (lower is better), the search's metric under
    # its own name, and `accuracy` or `r2`.
    metrics: dict[str, float]
    # A sweep's grid as equally long series, such as `path_L`, `path_C` and `path_loss`.
    path: dict[str, list[float]] = field(default_factory=dict)
    note: str = ""  # why it did not finish
