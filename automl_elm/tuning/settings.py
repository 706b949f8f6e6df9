"""What a user can say about a search."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from automl_elm.errors import InputError
from automl_elm.registry.names import check_model_name
from automl_elm.search.footprint import Footprint, parse_bytes, parse_seconds

MOST_JOBS = 256


@dataclass(frozen=True)
class Settings:
    metric: str | None = None
    time: float | None = None
    trials: int | None = None
    seed: int = 0
    family: str | Sequence[str] = ()
    space: str | os.PathLike[str] = "default"
    blend: bool = True
    stored_rows: bool = False
    updatable: bool = False
    max_size: str | float | None = None
    max_latency: str | float | None = None
    test: Any = None
    out: str | os.PathLike[str] | None = None
    name: str | None = None
    experiment: str | None = None
    jobs: int | None = None
    max_memory: str | float | None = None
    scheduler: str | None = None
    resume: bool = False
    track: bool = True  # if not, MLflow is left out and only `out` is written
    started: float = field(default_factory=perf_counter)  # when `time` began to count

    def __post_init__(self) -> None:
        if self.time is not None and not 0 < self.time < math.inf:
            raise InputError(f"--time is {self.time}. Give a number of seconds above 0.")
        if self.trials is not None and self.trials < 1:
            raise InputError(f"--trials is {self.trials}. Give 1 or more.")
        if self.jobs is not None and not 1 <= self.jobs <= MOST_JOBS:
            raise InputError(f"--jobs is {self.jobs}. Give a number from 1 to {MOST_JOBS}.")
        if self.seed < 0:
            raise InputError(f"--seed is {self.seed}. Give 0 or more.")
        if self.name is not None:
            check_model_name(self.name)
        if not self.track and (self.resume or not self.out):
            raise InputError("With track=False, name the file with `out`, and leave out `resume`.")
        self.limit()
        self.most_bytes()

    @property
    def families(self) -> list[str]:
        return [self.family] if isinstance(self.family, str) else list(self.family)

    @property
    def has_clock(self) -> bool:
        return self.time is not None or self.trials is None

    def limit(self) -> Footprint:
        return Footprint(
            parse_bytes(self.max_size, "--max-size"),
            parse_seconds(self.max_latency, "--max-latency"),
        )

    def most_bytes(self) -> float:
        return parse_bytes(self.max_memory, "--max-memory")

    def seconds_for(self, n_cells: int) -> float:
        """The default is 30 s, and grows with a table of more than 3 million cells."""
        return self.time or min(600, round(30 * max(1, n_cells / 3e6) ** 0.7))
