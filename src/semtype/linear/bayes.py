"""Naive Bayes: what each column says of each class, from counts alone."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.linear.rows import column_sums


def log_odds_gain(inside: Array, total: Array, prior: Array, smoothing: float) -> Array:
    """How far `inside` cases of `total` move the log-odds of a class away from its `prior`.

    The prior counts as `smoothing` cases, so that no cases give 0 and a few give little.
    """
    prior = np.clip(prior, 1e-6, 1 - 1e-6).astype(inside.dtype)
    ratio = inside / (smoothing * prior) + 1
    ratio /= np.maximum(total - inside, 0) / (smoothing * (1 - prior)) + 1
    return np.log(ratio, out=ratio)


def column_log_odds(
    matrix: csr_array, rows: Array, targets: Array, weights: Array, binary: bool, smoothing: float
) -> Array:
    """(columns x classes): the gain from a column's mass in and out of a class, in `matrix[rows]`.

    Each row has a weight. `binary` counts each entry as 1.
    """
    amounts = np.column_stack([targets, np.ones(len(rows))]) * weights[:, None]
    sums = column_sums(matrix, rows, amounts, binary)
    mass = np.einsum("jc->c", sums)
    return log_odds_gain(sums[:, :-1], sums[:, -1:], mass[:-1] / max(mass[-1], 1e-9), smoothing)
