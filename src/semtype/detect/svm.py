"""LIBLINEAR's squared-hinge SVM, solved on a Gram matrix that all of a query's events share."""

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.jit import kernel

_TOLERANCE = 1e-5
_MOST_SWEEPS = 5_000
_ORDERS = 32


def dual_weights(gram: Array, signs: Array, cost: float) -> Array:
    """Each sample's weight in the decision function. `signs` are 1, -1, or 0 to leave one out."""
    weights, decisions = np.zeros((2, len(signs)))
    # Coordinate descent needs far fewer sweeps in a changing order.
    ordered = np.tile(np.flatnonzero(signs), (_ORDERS, 1))
    orders = frozen(np.random.default_rng(0).permuted(ordered, axis=1))
    _descend(frozen(gram, float), frozen(signs, float), 1 / (2 * cost), orders, weights, decisions)
    return weights


@kernel
def _descend(
    gram: Array, signs: Array, ridge: float, orders: Array, weights: Array, decisions: Array
) -> None:
    for sweep in range(_MOST_SWEEPS):
        largest = 0.0
        for sample in orders[sweep % len(orders)]:
            alpha = weights[sample] * signs[sample]
            slope = signs[sample] * decisions[sample] - 1 + ridge * alpha
            step = (max(alpha - slope / (gram[sample, sample] + ridge), 0) - alpha) * signs[sample]
            if step != 0:
                weights[sample] += step
                largest = max(largest, abs(step))
                for other in range(len(signs)):
                    decisions[other] += step * gram[sample, other]
        if largest < _TOLERANCE:
            break
