"""A learned metric: the stretch W, and the noise, under which a kernel explains the labels best.

Adam descends the kernel's marginal likelihood on small batches of rows. Batches come from
neighbourhoods of every size, so they see the fine structure that only a large table has.
"""

from dataclasses import dataclass

import numpy as np

from automl_elm.graph import Value
from automl_elm.learn.job import Job, Rows
from automl_elm.learn.kernels import POWERS, rounding_floor, squared_distances
from automl_elm.learn.linalg import cholesky, invert_triangle
from automl_elm.learn.maps import total_spread

LEAST_NOISE = 3e-4  # float32 cannot factor a kernel with less


@dataclass(frozen=True)
class Stretch:
    centre: np.ndarray  # (d,)
    matrix: np.ndarray  # (d, d), or (d,) for a diagonal one
    noise: float  # the penalty that suits the kernel on stretched inputs

    def __call__(self, x: np.ndarray) -> np.ndarray:
        centred, matrix = x - self.centre.astype(x.dtype), self.matrix.astype(x.dtype)
        return centred * matrix if matrix.ndim == 1 else centred @ matrix

    def emit(self, x: Value) -> Value:
        centred = x - self.centre
        return centred * self.matrix if self.matrix.ndim == 1 else centred @ self.matrix


def likelihood_gradient(
    u: np.ndarray, targets: np.ndarray, noise: np.ndarray, power: float, loss: str = "likelihood"
) -> tuple[np.ndarray, float]:
    """Gradients by the (m, d) inputs and by log noise of (log det A)/m + log tr(TᵀA⁻¹T).

    A is the kernel, plus 1, plus the (m,) noise on its diagonal. The objective is the Gaussian
    likelihood with the kernel's amplitude solved for.
    """
    floor = rounding_floor(u, power)
    squares = squared_distances(u, u, floor)
    np.fill_diagonal(squares, floor)
    squares += 1e-30
    exponent = squares ** (power / 2) if power in (1, 2) else np.exp(np.log(squares) * (power / 2))
    kernel = np.exp(-exponent)
    root = invert_triangle(cholesky(kernel + 1, noise, keep=False))
    by_system = root.T @ root
    alpha = by_system @ targets
    if loss == "likelihood":
        by_system -= alpha @ (alpha.T * (len(u) / (np.vdot(alpha, targets) + 1e-9)))
    else:
        diag = by_system.diagonal().copy()[:, None]
        r = alpha / diag
        each = (r * r).sum(1, keepdims=True)
        total = (each.sum() + 1e-9) / len(u)
        half = by_system * np.sqrt(each / diag / total)
        v = by_system @ (r / diag / total)
        by_system = 2 * (half.T @ half) - np.hstack([v, alpha]) @ np.hstack([alpha, v]).T
    by_noise = float(by_system.diagonal() @ noise)
    kernel *= exponent
    kernel /= squares
    kernel *= by_system
    np.fill_diagonal(kernel, 0)
    by_inputs = 2 * power * (kernel @ u - kernel.sum(axis=1)[:, None] * u)
    return by_inputs / len(u), by_noise / len(u)


class _Adam:
    def __init__(self, values: np.ndarray, rate: float, shared: float) -> None:
        """`shared` mixes the mean square into each entry's own, so that weak slopes move less."""
        self.values, self.rate, self.shared = values, rate, shared
        self.mean, self.square, self.count = np.zeros_like(values), np.zeros_like(values), 0

    def descend(self, gradient: np.ndarray, pace: float) -> None:
        self.count += 1
        self.mean += (gradient - self.mean) * max(0.3, 1 / self.count)
        self.square += (gradient**2 - self.square) * max(0.05, 1 / self.count)
        size = np.sqrt(self.square + self.shared * self.square.mean()) + 1e-12
        self.values -= pace * self.rate * self.mean / size


def learn_stretch(job: Job) -> Stretch:
    recipe, rows, random = job.recipe, job.rows, job.random(stream=1)
    power, d = POWERS.get(recipe.activation, 2.0), rows.x.shape[1]
    centre = rows.x.mean(axis=0, dtype=np.float64)
    targets = rows.targets - rows.targets.mean(axis=0)
    targets /= targets.std() or 1
    start = -np.log(total_spread(rows.x) * 2)
    overall = _Adam(np.array([start, np.log(0.1)]), recipe.metric_rate, 0)  # log size, log noise
    each = _Adam(np.zeros(d), recipe.metric_rate, recipe.metric_shared)  # each input's log size
    turn = _Adam(np.eye(d if recipe.metric == "full" else 1), recipe.metric_turn / np.sqrt(d), 1)

    chance = np.ones(len(rows))
    if rows.labels is not None:
        chance = np.bincount(rows.labels)[rows.labels] ** -recipe.metric_balance

    def current() -> Stretch:
        sizes = np.exp(overall.values[0] + each.values)
        matrix = sizes[:, None] * turn.values if recipe.metric == "full" else sizes
        return Stretch(centre, matrix, float(np.exp(overall.values[1])) + LEAST_NOISE)

    for step in range(recipe.metric_steps):
        job.check()
        stretch = current()
        batch = _batch(rows, stretch, recipe.metric_rows, random, chance)
        x = rows.x[batch] - rows.x[batch].mean(axis=0)
        noise = stretch.noise / rows.weights_or_ones[batch]
        u = stretch(rows.x[batch])
        try:
            by_u, by_noise = likelihood_gradient(
                u - u.mean(axis=0), targets[batch], noise, power, recipe.metric_loss
            )
        except np.linalg.LinAlgError:
            overall.values[1] += 1
            continue
        pace = min(1.0, 2 * (1 - step / recipe.metric_steps))
        if recipe.metric == "full":
            by_matrix = x.T @ by_u
            by_sizes = (by_matrix * stretch.matrix).sum(axis=1)
            turn.descend(by_matrix * np.exp(overall.values[0] + each.values)[:, None], pace)
        else:
            by_sizes = (x * by_u).sum(axis=0) * stretch.matrix
        each.descend(by_sizes, pace)
        each.values -= recipe.metric_decay * pace * (each.values - each.values.mean())
        overall.descend(np.array([by_sizes.sum(), by_noise]), pace)
    return current()


def _batch(
    rows: Rows, stretch: Stretch, size: int, random: np.random.Generator, chance
) -> np.ndarray:
    """The nearest rows to a random one, among a pool of random size."""
    if len(rows) <= size:
        return np.arange(len(rows))
    n_pool = int(size * min(len(rows) / size, 50) ** random.random())
    pool = (random.exponential(size=len(rows)) / chance).argpartition(n_pool - 1)[:n_pool]
    random.shuffle(pool)
    u = stretch(rows.x[pool])
    return pool[squared_distances(u[:1], u)[0].argpartition(size - 1)[:size]]
