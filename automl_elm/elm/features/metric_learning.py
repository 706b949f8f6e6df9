"""A learned metric: the linear map W, and the noise, under which a kernel predicts the labels best.

Adam descends the kernel's leave-one-out error on small batches of rows. Batches come from
neighbourhoods of every size, so they see the fine structure that only a large table has.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape
from automl_elm.elm.job import Job, Rows
from automl_elm.elm.layers.kernels import POWERS, rounding_floor, squared_distances
from automl_elm.elm.layers.maps import kernel_unit, total_spread
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle
from automl_elm.elm.parameters import Count, NonNegativeInt
from automl_elm.onnx import Value

_LEAST_NOISE = 3e-4  # float32 cannot factor a kernel with less
_LARGEST_POOL = 50  # a batch is the nearest rows among up to so many times its size
_WIDE = 512
_RATE, _TURN_RATE = 0.15, 0.05
_BALANCE = 0.6  # 1 would draw every class equally often, 0 every row


@dataclass(frozen=True)
class LearnedMetric:
    centre: np.ndarray  # (d,)
    matrix: np.ndarray  # (d, d), or (d,) for a diagonal one
    noise: float  # the penalty that suits the kernel on the mapped inputs

    def __call__(self, x: np.ndarray) -> np.ndarray:
        centred, matrix = x - self.centre.astype(x.dtype), self.matrix.astype(x.dtype)
        return centred * matrix if matrix.ndim == 1 else centred @ matrix

    def inverse(self, u: np.ndarray) -> np.ndarray:
        if self.matrix.ndim == 1:
            return u / self.matrix + self.centre
        return u @ np.linalg.inv(self.matrix.astype(np.float64)) + self.centre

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


@dataclass(frozen=True)
class MetricParams:
    metric: Annotated[str, ("none", "diagonal", "full")] = "none"
    metric_steps: NonNegativeInt = 40  # on 2,000 rows; see `schedule`
    metric_rows: Count = 256  # rows in each step

    def schedule(self, n_rows: int) -> tuple[int, int]:
        """The number of steps and the rows in each. On few rows, more of either would overfit."""
        n_used = min(n_rows, _LARGEST_POOL * self.metric_rows)
        n_steps = round(self.metric_steps * (max(n_used, 200) / 2000) ** 0.4)
        return n_steps, min(self.metric_rows, n_rows, max(100, n_rows * 2 // 3))

    def is_full(self, n_rows: int, d: int) -> bool:
        """A wide table has too few rows for a matrix of inputs by inputs, and gets a diagonal."""
        return self.metric == "full" and d <= max(n_rows, _WIDE)

    def fit(self, job: Job) -> tuple[LearnedMetric, Job]:
        recipe, layer, before = job.recipe, job.recipe.layer, job.inverse
        key = recipe.features, layer.activation, recipe.seed
        metric = job.cache[key] = job.cache.get(key) or learn_metric(job, self)
        job = replace(job.transformed(metric), inverse=lambda u: before(metric.inverse(u)))
        if recipe.has_kernel:  # the metric has set the unit of distance
            job = job.changed(scale=layer.scale * kernel_unit(job.rows.x))
        return metric, job

    def cost(self, shape: Shape) -> tuple[Cost, Shape]:
        n_steps, m = self.schedule(shape.n)
        step = 2e-4 + m**2 * (6 * m * FLOP + 4 * (shape.d + shape.k) * FLOP + 20 * PASS)
        pool = (min(shape.n / 2, 12 * m) * 3 + 20 * m) * shape.d * PASS
        turned = shape.d**2 if self.is_full(shape.n, shape.d) else 0
        applied = 2 * (shape.n + shape.held_out) * (turned * FLOP + 4 * shape.d * PASS)
        seconds = n_steps * (step + pool + turned * (4 * m * FLOP + 8 * PASS)) + applied
        return Cost(seconds, 12 * shape.n * shape.d + 32 * turned), shape


def learn_metric(job: Job, params: MetricParams) -> LearnedMetric:
    random = job.random(stream=1)
    n_steps, batch_size = params.schedule(len(job.rows))
    power, d = POWERS.get(job.recipe.layer.activation, 2.0), job.rows.x.shape[1]
    centre, chance = job.rows.x.mean(axis=0, dtype=np.float64), _chance(job.rows)
    kept = _draw(chance, _LARGEST_POOL * params.metric_rows, random)
    rows, chance = job.rows.take(kept), chance[kept]
    targets = rows.targets - rows.targets.mean(axis=0)
    targets /= targets.std() or 1
    weights = np.maximum(rows.weights_or_ones / rows.weights_or_ones.mean(), 1e-6)
    start = -np.log(total_spread(rows.x) * 2)
    overall = _Adam(np.array([start, np.log(0.1)]), _RATE, 0)  # log size, log noise
    each = _Adam(np.zeros(d), _RATE, 1)  # each input's log size
    is_full = params.is_full(len(job.rows), d)
    turn = _Adam(np.eye(d if is_full else 1, dtype=rows.x.dtype), _TURN_RATE / d**0.5, 1)

    def sizes() -> np.ndarray:
        return np.exp(overall.values[0] + each.values).astype(rows.x.dtype)

    def current() -> LearnedMetric:
        matrix = sizes()[:, None] * turn.values if is_full else sizes()
        return LearnedMetric(centre, matrix, float(np.exp(overall.values[1])) + _LEAST_NOISE)

    for step in range(n_steps):
        job.check()
        metric = current()
        batch = _batch(rows.x, chance, sizes(), batch_size, random)
        x, u = rows.x[batch], metric(rows.x[batch])
        x -= x.mean(axis=0)
        noise = metric.noise / weights[batch]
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
            by_sizes = (by_matrix * metric.matrix).sum(axis=1)
            turn.descend(by_matrix * sizes()[:, None], pace)
        else:
            by_sizes = (x * by_u).sum(axis=0) * metric.matrix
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
