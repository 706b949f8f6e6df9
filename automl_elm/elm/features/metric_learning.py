"""A learned metric: the stretch W, and the noise, under which a kernel predicts the labels best.

Adam descends the kernel's leave-one-out error on small batches of rows. Batches come from
neighbourhoods of every size, so they see the fine structure that only a large table has.
"""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.kernels import POWERS, rounding_floor, squared_distances
from automl_elm.elm.layers.maps import total_spread
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle
from automl_elm.elm.recipe import Recipe
from automl_elm.onnx import Value

LEAST_NOISE = 3e-4  # float32 cannot factor a kernel with less
_LARGEST_POOL = 50  # a batch is the nearest rows among up to so many times its size
_RATE, _TURN_RATE = 0.15, 0.05
_BALANCE = 0.6  # 1 would draw every class equally often, 0 every row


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


def leave_one_out_gradient(
    u: np.ndarray, targets: np.ndarray, noise: np.ndarray, power: float
) -> tuple[np.ndarray, float]:
    """Gradients of the log of the squared leave-one-out error, by the (m, d) inputs and log noise.

    With A the kernel, plus 1, plus the (m,) noise on its diagonal, row i errs by (A⁻¹T)ᵢ/(A⁻¹)ᵢᵢ.
    """
    floor = rounding_floor(u, power)
    squares = squared_distances(u, u, floor)
    np.fill_diagonal(squares, floor)
    squares += 1e-30
    exponent: np.ndarray = (
        squares ** (power / 2) if power in (1, 2) else np.exp(np.log(squares) * (power / 2))
    )
    kernel = np.exp(-exponent)
    root = invert_triangle(cholesky(kernel + 1, noise, keep=False))
    inverse: np.ndarray = root.T @ root
    alpha, diagonal = inverse @ targets, inverse.diagonal()[:, None]
    errors = alpha / diagonal
    losses = np.square(errors).sum(axis=1, keepdims=True)
    per_loss = 1 / (diagonal * (losses.mean() + 1e-9))
    half, pull = inverse * np.sqrt(losses * per_loss), inverse @ (errors * per_loss)
    by_system = 2 * (half.T @ half) - np.hstack([pull, alpha]) @ np.hstack([alpha, pull]).T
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


def schedule(recipe: Recipe, n_rows: int) -> tuple[int, int]:
    """The number of steps and the rows in each. On few rows, more of either would overfit."""
    n_used = min(n_rows, _LARGEST_POOL * recipe.metric_rows)
    n_steps = round(recipe.metric_steps * (max(n_used, 200) / 2000) ** 0.4)
    return n_steps, min(recipe.metric_rows, n_rows, max(100, n_rows * 2 // 3))


def learn_stretch(job: Job) -> Stretch:
    recipe, random = job.recipe, job.random(stream=1)
    n_steps, batch_size = schedule(recipe, len(job.rows))
    power, d = POWERS.get(recipe.activation, 2.0), job.rows.x.shape[1]
    centre, chance = job.rows.x.mean(axis=0, dtype=np.float64), _chance(job.rows)
    kept = _draw(chance, _LARGEST_POOL * recipe.metric_rows, random)
    rows, chance = job.rows.take(kept), chance[kept]
    targets = rows.targets - rows.targets.mean(axis=0)
    targets /= targets.std() or 1
    start = -np.log(total_spread(rows.x) * 2)
    overall = _Adam(np.array([start, np.log(0.1)]), _RATE, 0)  # log size, log noise
    each = _Adam(np.zeros(d), _RATE, 1)  # each input's log size
    is_full = recipe.metric == "full"
    turn = _Adam(np.eye(d if is_full else 1, dtype=rows.x.dtype), _TURN_RATE / d**0.5, 1)

    def sizes() -> np.ndarray:
        return np.exp(overall.values[0] + each.values).astype(rows.x.dtype)

    def current() -> Stretch:
        matrix = sizes()[:, None] * turn.values if is_full else sizes()
        return Stretch(centre, matrix, float(np.exp(overall.values[1])) + LEAST_NOISE)

    for step in range(n_steps):
        job.check()
        stretch = current()
        batch = _batch(rows.x, chance, sizes(), batch_size, random)
        x, u = rows.x[batch], stretch(rows.x[batch])
        x -= x.mean(axis=0)
        noise = stretch.noise / rows.weights_or_ones[batch]
        try:
            by_u, by_noise = leave_one_out_gradient(
                u - u.mean(axis=0), targets[batch], noise, power
            )
        except np.linalg.LinAlgError:
            overall.values[1] += 1
            continue
        pace = min(1.0, 2 * (1 - step / n_steps))
        if is_full:
            by_matrix = x.T @ by_u
            by_sizes = (by_matrix * stretch.matrix).sum(axis=1)
            turn.descend(by_matrix * sizes()[:, None], pace)
        else:
            by_sizes = (x * by_u).sum(axis=0) * stretch.matrix
        each.descend(by_sizes, pace)
        overall.descend(np.array([by_sizes.sum(), by_noise]), pace)
    return current()


def _chance(rows: Rows) -> np.ndarray:
    """Rare classes come up more often: a batch without them says nothing about them."""
    if rows.labels is None:
        return np.ones(len(rows))
    return np.bincount(rows.labels)[rows.labels] ** -_BALANCE


def _draw(chance: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Without replacement, as the first arrivals of an exponential race."""
    count = min(count, len(chance))
    return (random.exponential(size=len(chance)) / chance).argpartition(count - 1)[:count]


def _batch(
    x: np.ndarray, chance: np.ndarray, sizes: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    """The nearest rows to a random one, among a pool of random size, by the inputs' sizes alone."""
    if len(x) <= size:
        return np.arange(len(x))
    pool = _draw(chance, int(size * (len(x) / size) ** random.random()), random)
    offsets = x[pool]
    offsets -= x[random.choice(pool)]
    distances = np.square(offsets, out=offsets) @ np.square(sizes)
    return pool[distances.argpartition(size - 1)[:size]]
