"""LIBLINEAR's logistic regression for many types at once, by Newton's method.

Each type is a problem of its own, but their steps share each product with the matrix. As in
LIBLINEAR, the intercept is the weight of a column of ones, and is penalised like the others.
"""

from typing import Any

import numpy as np
from scipy import sparse

from semtype.core.arrays import Array
from semtype.core.threads import map_ranges

_TYPES_AT_ONCE = 32
_LEAST_GAIN = 1e-3  # a step that promises less than this share of the loss is the last
_MOST_STEPS, _MOST_PRODUCTS, _MOST_HALVINGS = 100, 50, 20


def fit_logistic(matrix: Any, targets: Array, costs: Array) -> tuple[Array, Array]:
    """Weights (columns x types) and intercepts for a dense or sparse matrix.

    `targets` (bool) and `costs` (LIBLINEAR's C) are (rows x types).
    """
    ones, axes = np.ones((len(targets), 1), np.float32), None
    start = np.zeros(matrix.shape[1] + 1, np.float32)
    start[-1] = 1
    if sparse.issparse(matrix):
        matrix = sparse.hstack([matrix, sparse.csr_array(ones)], "csr", np.float32)
    else:
        # The penalty is the same along any axes, and uncorrelated ones take far fewer products.
        matrix = np.hstack([matrix, ones], dtype=np.float64)
        axes = np.linalg.eigh(matrix.T @ matrix)[1]
        matrix, start = (matrix @ axes).astype(np.float32), axes[-1]
    squares = matrix**2

    def fit(first: int, last: int) -> Array:
        target, cost = (np.asarray(x[:, first:last], np.float32) for x in (targets, costs))
        odds = ((cost * target).sum(axis=0) + 1) / ((cost * (1 - target)).sum(axis=0) + 1)
        weights = np.outer(start, np.log(odds)).astype(np.float32)
        return _minimise(matrix, squares, 2 * target - 1, cost, weights)

    weights = np.hstack(map_ranges(fit, targets.shape[1], _TYPES_AT_ONCE, "Fitting types"))
    if axes is not None:
        weights = axes @ weights
    return weights[:-1], weights[-1]


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("it,it->t", left, right)


def _losses(weights: Array, margins: Array, costs: Array) -> Array:
    misses = np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins)))
    return (costs * misses).sum(axis=0, dtype=np.float64) + _dots(weights, weights) / 2


def _minimise(matrix: Any, squares: Any, signs: Array, costs: Array, weights: Array) -> Array:
    result, unsolved = np.empty_like(weights), np.arange(weights.shape[1])
    margins = signs * (matrix @ weights)
    losses = _losses(weights, margins, costs)
    for _ in range(_MOST_STEPS):
        doubts = 1 / (1 + np.exp(np.clip(margins, -30, 30)))
        descent = matrix.T @ (costs * signs * doubts) - weights
        step = _newton_step(matrix, squares, costs * doubts * (1 - doubts), descent)
        shift, before = signs * (matrix @ step), losses
        going = _dots(descent, step) > _LEAST_GAIN * before
        for _ in range(_MOST_HALVINGS):
            losses = _losses(weights + step, margins + shift, costs)
            if not (worse := losses > before * (1 + 1e-6)).any():
                break
            step[:, worse] /= 2
            shift[:, worse] /= 2
        weights, margins = weights + step, margins + shift
        result[:, unsolved] = weights
        if not going.any():
            break
        if not going.all():
            state = unsolved, losses, weights, margins, signs, costs
            unsolved, losses, weights, margins, signs, costs = (
                x.compress(going, axis=-1) for x in state
            )
    return result


def _newton_step(matrix: Any, squares: Any, spreads: Array, descent: Array) -> Array:
    """Each type's Hessian solved roughly for `descent`, by conjugate gradients."""
    diagonal = squares.T @ spreads + 1
    step, residual, direction = np.zeros_like(descent), descent.copy(), descent / diagonal
    size = _dots(residual, direction)
    enough = np.maximum(0.03 * size, 1e-12)
    for _ in range(_MOST_PRODUCTS):
        if not (going := size > enough).any():
            break
        curved = matrix.T @ (spreads * (matrix @ direction)) + direction
        length = going * size / np.where(going, _dots(direction, curved), 1)
        step += length * direction
        residual -= length * curved
        scaled, before = residual / diagonal, size
        size = _dots(residual, scaled)
        direction = scaled + going * size / np.where(going, before, 1) * direction
    return step
