"""What twin planes learn from each row's neighbourhood. Both take time n², in blocks of rows."""

from collections.abc import Callable

import numpy as np

from automl_elm.elm.job import blocks
from automl_elm.elm.layers.kernels import squared_distances

_FUZZY_NEIGHBOURS = 5
_GRAPH_NEIGHBOURS = 10
_BLOCK_CELLS = 2_000_000


def nearest(x: np.ndarray, count: int, check: Callable[[], None]) -> tuple[np.ndarray, np.ndarray]:
    """(n, count): the positions of each row's nearest other rows, and their squared distances."""
    count, positions, squares = min(count, len(x) - 1), [], []
    for block in blocks(len(x), _BLOCK_CELLS // len(x) + 1):
        check()
        distances = squared_distances(x[block], x)
        np.fill_diagonal(distances[:, block], np.inf)
        positions.append(distances.argpartition(count - 1, axis=1)[:, :count].copy())
        squares.append(np.take_along_axis(distances, positions[-1], axis=1))
    return np.vstack(positions), np.vstack(squares)


def fuzzy_scores(h: np.ndarray, labels: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """IFTSVM's score in [0, 1]: low for a row far from its class's centre and among other classes.

    Distances are between hidden outputs, which for a Nyström layer is the kernel's space.
    """
    membership = np.empty(len(h))
    for label in np.unique(labels):
        own = h[labels == label]
        distances = np.linalg.norm(own - own.mean(axis=0), axis=1)
        membership[labels == label] = 1 - distances / (distances.max() + 1e-4)
    radius = np.median(nearest(h, _FUZZY_NEIGHBOURS, check)[1].max(axis=1))
    foreign = np.empty(len(h))
    for block in blocks(len(h), _BLOCK_CELLS // len(h) + 1):
        check()
        is_near = squared_distances(h[block], h) <= radius
        np.fill_diagonal(is_near[:, block], True)
        foreign[block] = (is_near & (labels[block, None] != labels)).sum(1) / is_near.sum(1)
    doubt = (1 - membership) * foreign
    mixed = np.where(membership <= doubt, 0, (1 - doubt) / (2 - membership - doubt))
    return np.where(doubt == 0, membership, mixed)


def roughness(x: np.ndarray, h: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """HᵀLH/n, where L is the Laplacian of the graph of nearest rows, with Gaussian weights."""
    positions, squares = nearest(x, _GRAPH_NEIGHBOURS, check)
    roots = np.exp(-squares / (4 * squares.mean() + 1e-12))
    total = np.zeros((h.shape[1], h.shape[1]))
    for neighbours, root in zip(positions.T, roots.T, strict=True):
        check()
        differences = (h - h[neighbours]) * root[:, None]
        total += differences.T @ differences
    return total / (2 * len(x))  # an edge that both ends chose counts once, else half
