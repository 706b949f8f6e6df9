"""Forward selection on a Gram matrix."""

import numpy as np


class GrowingFactor:
    """The Cholesky factor of a Gram matrix, pivoted on columns that are chosen one by one."""

    def __init__(self, gram: np.ndarray, capacity: int) -> None:
        self.gram, self.chosen = gram, list[int]()
        self.left = gram.diagonal().astype(np.float64)  # what the chosen columns do not explain
        self._least = 1e-10 * np.abs(self.left)
        self._rows = np.zeros((min(capacity, len(gram)), len(gram)))

    def usable(self) -> np.ndarray:
        """Which columns can come next: none once full, and none that depends on the chosen."""
        return (self.left > self._least) & (len(self.chosen) < len(self._rows))

    def choose(self, column: int) -> np.ndarray:
        """(L, 1): every column's least-squares weight on the new part of this one."""
        before, root = self._rows[: len(self.chosen)], np.sqrt(self.left[column])
        row = self._rows[len(before)] = (self.gram[column] - before[:, column] @ before) / root
        self.left -= row**2
        self.left[column] = 0
        self.chosen.append(column)
        return row[:, None] / root


def select_forward(
    gram: np.ndarray, pulls: np.ndarray, n_wanted: int, group: int | None = None
) -> list[int]:
    """Columns in the order in which greedy refitting would add them.

    `gram` is HᵀH + λI and `pulls` is HᵀT. Stops early when the rest depend on the chosen ones.
    With `group`, each step looks only at the next so many columns.
    """
    factor, pulls = GrowingFactor(gram, n_wanted), pulls.astype(np.float64)
    for step in range(n_wanted):
        usable = factor.usable()
        if group:
            usable &= np.arange(len(gram)) // group == step
        if not usable.any():
            break
        gains = np.einsum("ij,ij->i", pulls, pulls) / np.where(usable, factor.left, 1)
        best = int(np.where(usable, gains, -1).argmax())
        pulls -= factor.choose(best) * pulls[best]
    return factor.chosen
