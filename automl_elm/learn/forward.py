"""Forward selection on a Gram matrix."""

import numpy as np


def select_forward(gram: np.ndarray, pulls: np.ndarray, n_wanted: int) -> list[int]:
    """Columns in the order in which greedy refitting would add them.

    `gram` is HᵀH + λI and `pulls` is HᵀT. Stops early when the rest depend on the chosen ones.
    """
    pulls, left = pulls.astype(np.float64), gram.diagonal().astype(np.float64)
    least = 1e-10 * np.abs(left)
    factor, chosen = np.zeros((min(n_wanted, len(gram)), len(gram))), list[int]()
    for row in range(len(factor)):
        usable = left > least
        if not usable.any():
            break
        gains = np.einsum("ij,ij->i", pulls, pulls) / np.where(usable, left, 1)
        best = int(np.where(usable, gains, -1).argmax())
        root = np.sqrt(left[best])
        factor[row] = (gram[best] - factor[:row, best] @ factor[:row]) / root
        pulls -= factor[row, :, None] * (pulls[best] / root)
        left -= factor[row] ** 2
        left[best] = 0
        chosen.append(best)
    return chosen
