"""The kernel ELM: α = (K + 1 + W⁻¹/C)⁻¹T, where the added 1 is the constant column.

L is the most rows in one solve. A larger table is cut into overlapping cells, each solved alone.
On synthetic centres, at most L in a cell, the solve is Nyström's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from automl_elm.elm.cost import FLOP, PASS, Cost, Shape, drawing_cost
from automl_elm.elm.job import Job, Predictor, Rows, Step, blocks
from automl_elm.elm.layers.kernels import KernelNodes
from automl_elm.elm.layers.maps import Layer, LayerParams, kernel_nodes
from automl_elm.elm.layers.synthetic_centres import CENTRES_PER_ROW, synthetic_centres
from automl_elm.elm.linalg.cholesky import cholesky, invert_triangle, solve, solve_triangle
from automl_elm.elm.network import Network
from automl_elm.elm.solvers.cells import OVERLAP, Cells, Router
from automl_elm.elm.solvers.ridge import without_own_pull

_FLOAT32_ROUNDING = 4e-6  # times √n, well above what rounding does to a kernel's eigenvalues


def kernel_path(job: Job) -> Iterator[Step]:
    rows, costs, most = job.rows, job.values("C"), job.recipe.layer.L
    nodes = kernel_nodes(job.recipe.layer, rows.x, rows.x)
    router, members = Router.split(rows.x, most) if len(rows) > most else (None, [slice(None)])
    networks = [_solve_all(job, nodes.take(cell), rows.take(cell)) for cell in members]

    def model(outputs: slice) -> Predictor:
        cells = tuple(replace(each, beta=each.beta[:, outputs]) for each in networks)
        return Cells(router, cells) if router else cells[0]

    scores, k = model(slice(None)).scores(job.held_out), rows.targets.shape[1]
    for cost, outputs in zip(costs, blocks(len(costs) * k, k), strict=True):
        yield Step({"C": cost}, scores[:, outputs], partial(model, outputs))


def kernel_fold_paths(job: Job, folds: Sequence[np.ndarray]) -> Iterator[Iterator[Step]]:
    """Every fold from one inverse: with A the system, a fold's residuals are ((A⁻¹)_ff)⁻¹α_f."""
    rows, steps = job.rows, list[list[Step]]([] for _ in folds)
    nodes = kernel_nodes(job.recipe.layer, rows.x, rows.x)
    for cost, factor in zip(job.values("C"), _factors(job, nodes, rows), strict=True):
        alpha = solve(factor, rows.targets)
        inverse = invert_triangle(factor)
        for fold, path in zip(folds, steps, strict=True):
            job.check()
            columns = inverse[:, fold]
            residuals = solve(cholesky(columns.T @ columns, keep=False), alpha[fold])
            scores = (rows.targets[fold] - residuals).astype(rows.x.dtype)
            path.append(Step({"C": cost}, scores, partial(_without, job, fold, cost)))
    return (iter(path) for path in steps)


def _without(job: Job, fold: np.ndarray, cost: float) -> Network:
    rows = job.rows.take(np.setdiff1d(np.arange(len(job.rows)), fold))
    nodes = kernel_nodes(job.recipe.layer, rows.x, job.rows.x)
    return _solve_all(job.changed(C=cost), nodes, rows)


def _factors(job: Job, nodes: KernelNodes | _Nystrom, rows: Rows) -> Iterator[np.ndarray]:
    costs, bias, matrix = job.values("C"), job.recipe.layer.bias, None
    for cost in costs:
        job.check()
        ridge = 1 / (cost * rows.weights_or_ones)
        is_safe = ridge.min() > _FLOAT32_ROUNDING * len(rows) ** 0.5
        dtype = rows.x.dtype if is_safe else np.dtype(np.float64)
        if matrix is None or matrix.dtype != dtype:
            matrix = nodes.upper_triangle(dtype, bias)
        try:
            factor = cholesky(matrix, ridge, keep=cost != costs[-1])
        except np.linalg.LinAlgError:
            factor = cholesky(nodes.upper_triangle(np.dtype(float), bias), ridge, keep=False)
        yield factor


def _solve_all(job: Job, nodes: KernelNodes, rows: Rows) -> Network:
    """One network whose outputs are those of every C, side by side."""
    params = job.recipe.layer
    kernel: KernelNodes | _Nystrom = nodes
    if params.centres == "synthetic":
        centres = synthetic_centres(rows.x, params.L, job.recipe.seed, job.inverse)
        kernel = _Nystrom.of(replace(nodes, centres=centres), rows.x)
    alpha = np.hstack([solve(factor, rows.targets) for factor in _factors(job, kernel, rows)])
    return _network(kernel, alpha, params.bias)


@dataclass(frozen=True)
class _Nystrom:
    """The kernel among the rows as far as other centres can express it: K ≈ HᵀH."""

    nodes: KernelNodes
    factor: np.ndarray  # of the kernel among the centres
    h: np.ndarray  # (centres, rows)

    @classmethod
    def of(cls, nodes: KernelNodes, x: np.ndarray) -> _Nystrom:
        jitter = 1e-10 if x.dtype == np.float64 else _FLOAT32_ROUNDING * nodes.width**0.5
        try:
            factor = cholesky(nodes.upper_triangle(x.dtype, 0), jitter, keep=False)
        except np.linalg.LinAlgError:
            factor = cholesky(nodes.upper_triangle(np.dtype(float), 0), jitter, keep=False)
        across = np.empty((len(x), nodes.width), x.dtype)
        nodes.fill(x, across)
        return cls(nodes, factor, solve_triangle(factor, across.T))

    def upper_triangle(self, dtype: np.dtype, constant: float) -> np.ndarray:
        h = self.h.astype(dtype, copy=False)
        return h.T @ h + constant


def _network(kernel: KernelNodes | _Nystrom, alpha: np.ndarray, bias: bool) -> Network:
    constant = [alpha.sum(axis=0, dtype=np.float64)] if bias else []
    if isinstance(kernel, _Nystrom):
        alpha = solve_triangle(kernel.factor, kernel.h @ alpha, transposed=True)
        kernel = kernel.nodes
    return Network(Layer(kernel, bias), np.vstack([*constant, alpha]))


def kernel_leave_one_out(job: Job, shares: np.ndarray) -> tuple[Network, np.ndarray]:
    """The exact kernel ELM, and the scores of its last rows, one for each share.

    The last corner of a Cholesky factor gives the last corner of the inverse at almost no cost.
    """
    rows, last = job.rows, slice(len(job.rows) - len(shares), None)
    nodes = kernel_nodes(job.recipe.layer, rows.x, rows.x)
    (factor,) = _factors(job, nodes, rows)
    alpha = solve(factor, rows.targets)
    corner = invert_triangle(np.asfortranarray(np.tril(factor[last, last]), np.float64))
    ridges = 1 / (job.recipe.C * rows.weights_or_ones[last].astype(np.float64))
    leverage = shares * (1 - ridges * np.square(corner).sum(axis=0))
    fitted = rows.targets[last] - ridges[:, None] * alpha[last]
    scores = without_own_pull(rows.targets[last], fitted, leverage)
    return _network(nodes, alpha, job.recipe.layer.bias), scores


def kernel_cost(layer: LayerParams, _: object, shape: Shape) -> Cost:
    size = min(shape.n, layer.L)
    n_cells = 1 if shape.n <= layer.L else OVERLAP * shape.n / size + 0.5
    entry = 2 * shape.d * FLOP + 5 * PASS
    solves = shape.n_costs * size**2 * (size / 3 * FLOP + 2 * shape.k * FLOP + 3 * PASS)
    m, building = size, Cost(size**2 / 2 * entry, 16 * size**2)
    if layer.centres == "synthetic":
        m = min(CENTRES_PER_ROW * size, layer.L)
        products = m * (m**2 / 2 + 1.5 * m * size + size**2) * FLOP
        building = Cost(products + m * (m / 2 + size) * entry, 16 * size**2 + 8 * m * (m + size))
        building += drawing_cost(m, replace(shape, n=size))
    seconds = n_cells * (building.seconds + solves) + shape.held_out * m * entry
    return Cost(seconds + 1e-3, building.bytes)
