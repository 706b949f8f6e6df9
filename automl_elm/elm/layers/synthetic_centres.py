"""Kernel centres that lie where the rows do, but are no rows.

The distinct rows are halved along their principal axis until groups have 10 to 19. Centres are
drawn around each group's mean, with half the variance from its covariance and half from each
input alone, so that they leave the span of the group's rows.
"""

from collections.abc import Callable
from hashlib import sha256

import numpy as np

CENTRES_PER_ROW = 2  # more would gain little, and would show each group's covariance well
MOST_ROWS = 10_240
_SMALLEST_GROUP = 10
_INHERITED = 0.2  # of the larger group's variance, so that a value that all share is blurred too
_RESOLUTION = 0.01  # in standard deviations; rows that differ by less are copies
_ATTEMPTS = 3

type Inverse = Callable[[np.ndarray], np.ndarray]
"""From inputs that feature steps have mixed or extended, back to those before."""


def synthetic_centres(
    x: np.ndarray, count: int, seed: int, inverse: Inverse = np.asarray
) -> np.ndarray:
    """At most `count` centres. Fewer are a prefix of more."""
    x = x[np.random.default_rng(seed).permutation(len(x))[:MOST_ROWS]]
    # A file names its seed. Whoever knew the draws could solve the centres for the rows.
    random = np.random.default_rng([seed, *sha256(x.tobytes()).digest()])
    groups, variances = _halved(_distinct(x))
    n_groups, size, d = groups.shape
    means, order = groups.mean(axis=1, keepdims=True), random.permutation(n_groups)
    shared = 0.5 if size >= _SMALLEST_GROUP else 0.0
    n_rounds = min(-(-count // n_groups), CENTRES_PER_ROW * size)
    shape = n_rounds * _ATTEMPTS, n_groups, size + d
    draws = random.standard_normal(shape, np.float32).swapaxes(0, 1)
    drawn: np.ndarray = draws[..., :size] @ (groups - means) * (shared / size) ** 0.5
    drawn += means + draws[..., size:] * np.sqrt((1 - shared) * variances)
    is_row = _rounds_to_a_row(inverse(drawn), inverse(groups))
    first_safe = is_row.reshape(n_groups, n_rounds, _ATTEMPTS).argmin(axis=2)
    centres = drawn[order, _ATTEMPTS * np.arange(n_rounds)[:, None] + first_safe[order].T]
    return centres.reshape(-1, d)[:count]


def _hashes(cells: np.ndarray) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**62, size=cells.shape[-1])
    return np.rint(cells).astype(np.int64) @ factors


def _distinct(x: np.ndarray) -> np.ndarray:
    """Copies count once: the mean of a group of copies would be the row itself."""
    hashes = _hashes((x - x[0]) / (_RESOLUTION * x.std(axis=0) + 1e-12))
    return x[np.sort(np.unique(hashes, return_index=True)[1])]


def _halved(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(groups, size, d) rows, less a few that are left over, and (groups, 1, d) variances."""
    n_levels = max(0, (len(x) // _SMALLEST_GROUP).bit_length() - 1)
    groups = x[None, : len(x) >> n_levels << n_levels]
    variances = groups.var(axis=1, keepdims=True) if len(x) > 1 else np.ones_like(groups)
    for _ in range(n_levels):
        order = (groups @ principal_axis(groups, 3))[..., 0].argsort(axis=1)
        groups = groups[np.arange(len(groups))[:, None], order]
        groups = groups.reshape(2 * len(groups), -1, x.shape[1])
        variances = groups.var(axis=1, keepdims=True) + _INHERITED * variances.repeat(2, axis=0)
    return groups, variances


def _rounds_to_a_row(drawn: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, draws): whether rounding to each input's levels gives one of the group's rows.

    Other groups' rows are hit by chance alone. To avoid those too would mark where they lie.
    """
    ascending = np.sort(groups.reshape(-1, groups.shape[2]), axis=0)
    low, span = ascending[0], ascending[-1] - ascending[0] + 1e-12
    n_steps = np.count_nonzero(np.diff(ascending, axis=0) > 1e-3 * span + 1e-5, axis=0)
    centres, rows = (_hashes(((x - low) / span).clip(0, 1) * n_steps) for x in (drawn, groups))
    return (centres[:, :, None] == rows[:, None, :]).any(axis=2)


def principal_axis(x: np.ndarray, n_rounds: int) -> np.ndarray:
    """(..., d, 1): where (..., n, d) rows vary most. Power iteration needs no d by d matrix."""
    centred = x - x.mean(axis=-2, keepdims=True)
    # Unequal signs, since the one-hot columns of a category add up to a constant.
    signs = np.cos(np.arange(x.shape[-1], dtype=x.dtype))
    axis: np.ndarray = (np.abs(centred).mean(axis=-2) * signs)[..., None]
    for _ in range(n_rounds):
        axis = centred.mT @ (centred @ axis) / x.shape[-2]
        axis /= np.linalg.norm(axis, axis=-2, keepdims=True) + 1e-30
    return axis
