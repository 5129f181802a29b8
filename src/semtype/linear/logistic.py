"""Logistic regression: LIBLINEAR's for many classes, and one with a prior on a few weights."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from semtype.core.arrays import Array, frozen
from semtype.core.jit import kernel
from semtype.core.threads import ordered_map
from semtype.linear.lanes import (
    any_positive,
    as_lanes,
    lane_blocks,
    load,
    spread,
    store,
    where_positive,
    zero_lanes,
)
from semtype.linear.newton import minimise
from semtype.linear.rows import (
    Reduced,
    Rows,
    add_row,
    dense_rows,
    products,
    row_product,
    transposed_products,
)
from semtype.linear.solution import Linear, WarmStart

_MOST_PRODUCTS = 50
_MANY_ROWS, _SAMPLE_STEP = 1 << 15, 8
_STEP_CELLS = 1 << 14  # of a dense Hessian at a time, whose inputs then stay in the cache
_RESIDUAL_SHARE = 0.03  # of its square, at which conjugate gradients stop


def fit_logistic(
    matrix: Any, targets: Array, costs: Array, warm: WarmStart | None = None
) -> Linear:
    """A logistic regression for each class, on a dense or sparse matrix.

    `targets` (bool) and `costs` (LIBLINEAR's C) are (rows x classes). As in LIBLINEAR, the
    intercept is the weight of a column of ones, and is penalised like the others.
    """
    warm = warm or WarmStart()
    if sparse.issparse(matrix):
        warm.solution = _fit_sparse(sparse.csr_array(matrix), targets, costs, warm.solution)
    else:
        warm.solution = _fit_dense(matrix, targets, costs, warm.solution)
    return warm.solution


def _first_guess(targets: Array, costs: Array) -> Array:
    """The best intercepts without any weights."""
    inside = np.einsum("rc,rc->c", costs, targets)
    return np.log((inside + 1) / (np.einsum("rc->c", costs) - inside + 1))


def _fit_dense(matrix: Array, targets: Array, costs: Array, start: Linear | None) -> Linear:
    """The penalty is the same along any axes, and uncorrelated ones take far fewer products."""
    if start is None and len(matrix) > _MANY_ROWS:  # the first Newton steps need only a sample
        sample = slice(None, None, _SAMPLE_STEP)
        start = _fit_dense(matrix[sample], targets[sample], _SAMPLE_STEP * costs[sample], None)
    matrix = np.column_stack([matrix, np.ones(len(matrix))])
    axes = np.linalg.eigh(matrix.T @ matrix)[1]
    weights = np.outer(axes[-1], _first_guess(targets, costs))
    if start is not None:
        weights = axes.T @ np.vstack(start)
    turned = Linear(weights, np.zeros(targets.shape[1]))
    weights = axes @ _fit_sparse(dense_rows(matrix @ axes), targets, costs, turned, bias=0).weights
    return Linear(weights[:-1], weights[-1])


def _fit_sparse(
    matrix: sparse.csr_array, targets: Array, costs: Array, start: Linear | None, bias: int = 1
) -> Linear:
    reduced = Reduced.of(matrix, np.arange(matrix.shape[0]))
    design = _SparseDesign(reduced.rows, reduced.rows.squared(), reduced.width, bias)

    def fit(block: slice) -> Linear:
        inside, count = targets[:, block], block.stop - block.start
        cost, target = reduced.pooled(costs[:, block], inside), reduced.targets(inside)
        weights = zero_lanes(reduced.width + 1)
        if start is None:
            weights[-1] = _first_guess(target, cost)
        else:
            weights[:-1, :count] = reduced.basis.T @ start.weights[:, block]
            weights[-1, :count] = start.intercepts[block]
        weights = minimise(design, target, cost, weights, least_gain=1e-3)[:, :count]
        return Linear(reduced.expanded(weights[:-1]), weights[-1])

    return Linear.joined(ordered_map(fit, lane_blocks(targets.shape[1])))


@dataclass(frozen=True)
class _SparseDesign:
    """Rows and then a column of ones, for a problem in each lane."""

    rows: Rows
    squares: Rows
    width: int
    bias: int  # 0 leaves the ones out, and their weight at 0

    def scores(self, weights: Array) -> Array:
        return products(self.rows, weights) + weights[-1]

    def sums(self, amounts: Array, rows: Rows | None = None) -> Array:
        every = np.arange(len(amounts))
        sums = transposed_products(rows or self.rows, every, amounts, self.width + 1)
        sums[-1] = self.bias * np.einsum("rc->c", amounts)
        return sums

    def solve(self, curvatures: Array, descent: Array) -> Array:
        inverse_diagonal = frozen(1 / (self.sums(curvatures, self.squares) + 1))
        step, direction, curved = (zero_lanes(self.width + 1) for _ in range(3))
        vectors = step, as_lanes(descent), direction, curved
        _conjugate_gradients(self.rows, frozen(curvatures), self.bias, inverse_diagonal, *vectors)
        return step


@kernel
def _conjugate_gradients(
    rows: Rows, curvatures: Array, bias: int, inverse_diagonal: Array, step: Array,
    residual: Array, direction: Array, curved: Array,
) -> None:  # fmt: skip
    """Solve each lane's Hessian roughly for `residual`, with its diagonal as preconditioner."""
    intercept = len(step) - 1
    size = kept = spread(0)
    for column in range(len(step)):
        size += load(residual, column) * load(residual, column) * load(inverse_diagonal, column)
    enough = _RESIDUAL_SHARE * size + 1e-12
    for _ in range(_MOST_PRODUCTS):
        unsolved = size - enough
        if not any_positive(unsolved):
            break
        curvature = new_size = spread(0)
        for column in range(len(step)):
            scaled = load(residual, column) * load(inverse_diagonal, column)
            along = scaled + kept * load(direction, column)
            store(direction, column, along)
            store(curved, column, along)
            curvature += along * along
        total = load(direction, intercept)
        for row in range(len(curvatures)):
            change = row_product(rows, row, direction) + load(direction, intercept)
            add_row(rows, row, change * load(curvatures, row), curved)
            total += change * load(curvatures, row)
            curvature += change * change * load(curvatures, row)
        store(curved, intercept, bias * total)
        length = where_positive(unsolved, size / curvature)
        for column in range(len(step)):
            store(step, column, load(step, column) + length * load(direction, column))
            rest = load(residual, column) - length * load(curved, column)
            store(residual, column, rest)
            new_size += rest * rest * load(inverse_diagonal, column)
        kept, size = where_positive(unsolved, new_size / size), new_size


def fit_with_prior(
    inputs: Array,
    targets: Array,
    costs: Array | float,
    mean: Array,
    precision: Array | float,
    intercept_precision: float = np.inf,
) -> tuple[Array, Array]:
    """One logistic regression, whose weights have a Gaussian prior: (weights, intercepts).

    `targets` lie from 0 to 1, and are (rows) or (rows x classes). `inputs` has such an array for
    each weight, which all classes share. Each class has an intercept, whose prior has mean 0; by
    default it is held there. Limit BLAS to one thread for results that repeat to the last bit.
    """
    classes = targets.shape[1] if targets.ndim > 1 else 1
    flat = np.asarray(inputs, float).reshape(len(inputs), targets.size)
    precisions = [*np.broadcast_to(precision, len(flat)), *[intercept_precision] * classes]
    deviations = np.asarray(precisions, float)[:, None] ** -0.5
    target, cost = (np.broadcast_to(x, targets.shape).reshape(-1, 1) for x in (targets, costs))
    design, start = _DenseDesign(flat, classes, deviations), np.zeros_like(deviations)
    found = minimise(design, target, cost, start, 1e-4, offsets=(mean @ flat)[:, None])
    changes = (found * deviations).ravel()
    return mean + changes[: len(flat)], changes[len(flat) :]


@dataclass(frozen=True)
class _DenseDesign:
    """A few inputs and an indicator for each class, times the deviations of their priors."""

    inputs: Array  # (inputs x cells), where the class changes from cell to cell
    classes: int
    deviations: Array

    def scores(self, weights: Array) -> Array:
        shared, own = np.split((weights * self.deviations).ravel(), [len(self.inputs)])
        return ((shared @ self.inputs).reshape(-1, self.classes) + own).reshape(-1, 1)

    def sums(self, amounts: Array) -> Array:
        by_class = amounts.reshape(-1, self.classes).sum(axis=0)
        return np.append(self.inputs @ amounts, by_class)[:, None] * self.deviations

    def solve(self, curvatures: Array, descent: Array) -> Array:
        step = self.classes * (_STEP_CELLS // self.classes + 1)

        def products_from(start: int) -> Array:
            inputs, cells = self.inputs[:, start : start + step], curvatures[start : start + step]
            scaled, by_class = inputs * np.sqrt(cells.T), cells.reshape(-1, self.classes)
            mixed = np.einsum("irc,rc->ic", inputs.reshape(len(inputs), *by_class.shape), by_class)
            return np.hstack([scaled @ scaled.T, mixed])

        top = reduce(np.add, ordered_map(products_from, range(0, max(len(curvatures), 1), step)))
        own = np.diag(curvatures.reshape(-1, self.classes).sum(axis=0))
        hessian = np.block([[top], [top[:, len(self.inputs) :].T, own]])
        hessian *= self.deviations * self.deviations.T
        return np.linalg.solve(hessian + np.eye(len(hessian)), descent)
