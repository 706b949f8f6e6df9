"""The encoded table that trials learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from automl_elm.elm.heads.targets import TargetScaler, Warp
from automl_elm.elm.job import Rows
from automl_elm.encode.codes import Codes
from automl_elm.metrics import METRICS

VIEWS = ("z", "log", "rank")
"""The encoder's alternative views of the number columns. An encoding joins some with `+`."""


@dataclass(frozen=True)
class Problem:
    blocks: Mapping[str, np.ndarray]  # float32: the encoder's, and a large table's level "means"
    levels: tuple[Codes, ...]  # what the block `codes` holds
    y: np.ndarray  # class positions, or values
    n_classes: int  # 0 for numbers
    metric: str
    weights: np.ndarray | None = None  # with mean 1
    positive: int | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_bytes(self) -> int:
        return sum(block.nbytes for block in self.blocks.values()) + 60 * len(self)

    @property
    def task(self) -> str:
        return "classification" if self.n_classes else "regression"

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def weighs_rare_classes(self) -> bool:
        """Whether a class of a few rows can decide the score."""
        return self.n_classes == 2 or METRICS[self.metric].weighs_classes_alike

    @cached_property
    def units(self) -> TargetScaler:
        return TargetScaler.of(self.y)

    @cached_property
    def is_skewed(self) -> bool:
        return not self.n_classes and np.mean(self.units.standardise(self.y) ** 3) > 0.5

    def warp(self, transform: str) -> Warp:
        return Warp.of(
            transform, self.units.standardise(self.y), -self.units.centre / self.units.spread
        )

    def block_names(self, encoding: str, level_means: bool = False) -> list[str]:
        wanted = [*encoding.split("+"), "flags", "means", *(["codes"] if level_means else [])]
        return [name for name in wanted if name in self.blocks]

    def inputs(self, names: list[str], index: np.ndarray | slice) -> np.ndarray:
        return np.hstack([self.blocks[name][index] for name in names])

    def later_inputs(self, names: list[str], index: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """As a file would encode them that knew only the earlier rows: its ranks end with those."""
        blocks = {name: self.blocks[name][index] for name in names}
        if "rank" in blocks:
            known = self.blocks["rank"][earlier]
            blocks["rank"] = blocks["rank"].clip(known.min(axis=0), known.max(axis=0))
        return np.hstack(list(blocks.values()))

    def rows(self, names: list[str], transform: str, index: np.ndarray) -> Rows:
        x = self.inputs(names, index)
        weights = None if self.weights is None else self.weights[index].astype(np.float32)
        if self.n_classes:
            rows = Rows.of_classes(x, self.y[index], self.n_classes, weights)
        else:
            targets = self.warp(transform)(self.units.standardise(self.y[index]))
            rows = Rows(x, targets.astype(np.float32)[:, None], weights)
        return replace(rows, levels=self.levels if "codes" in names else ())
