"""LIBLINEAR's squared-hinge SVM, solved on a Gram matrix that all of a query's events share."""

import numpy as np

from semtype.arrays import Array, frozen
from semtype.jit import kernel

_TOLERANCE = 1e-5
_MOST_SWEEPS = 5_000


def dual_weights(gram: Array, signs: Array, cost: float) -> Array:
    """Each sample's weight in the decision function. `signs` are 1, -1, or 0 to leave one out."""
    weights, decisions = np.zeros((2, len(signs)))
    _descend(frozen(gram, float), frozen(signs, float), 1 / (2 * cost), weights, decisions)
    return weights


@kernel
def _descend(gram: Array, signs: Array, ridge: float, weights: Array, decisions: Array) -> None:
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for sample in range(len(signs)):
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
