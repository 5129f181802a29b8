"""Which types to publish for an event: its top type, and each other that passes its threshold."""

import numpy as np
from scipy.special import expit, logit, softmax

from semtype.core.arrays import Array

DEFAULT_THRESHOLD = 0.5
_STEP = 0.1  # between candidate thresholds, in log-odds
_CANDIDATES = np.arange(-60, 21) * _STEP
_BLUR = 0.7  # in log-odds, so that no threshold is fitted to the gap between two events
# The loss in F for each unit of log-odds away from the default, divided by the type's examples.
_PENALTY = 0.3


def chosen_types(confidences: Array, thresholds: Array | float) -> Array:
    """(events x types), bool."""
    chosen = confidences > thresholds
    chosen[np.arange(len(chosen)), confidences.argmax(axis=1)] = True
    return chosen


def fit_thresholds(confidences: Array, labels: Array, weights: Array) -> Array:
    """For each type, the threshold that gives the best F on these held-out confidences.

    All three are (events x types). A type with no example keeps the default.
    """
    types, bins = labels.shape[1], len(_CANDIDATES) + 1
    top = chosen_types(confidences, np.inf)
    blur = softmax(-(((_CANDIDATES[:, None] - _CANDIDATES) / _BLUR) ** 2) / 2, axis=1)
    passed = np.searchsorted(expit(_CANDIDATES), confidences) + bins * np.arange(types)

    def published(amounts: Array) -> Array:
        """(types x candidates): the sum of `amounts` over the events that would get the type."""
        counts = np.bincount(passed[~top], amounts[~top], types * bins).reshape(types, bins)
        above = np.cumsum(counts[:, ::-1], axis=1, dtype=np.float64)[:, -2::-1]
        blurred = np.einsum("tc,bc->tb", above, blur)
        return np.asarray(blurred + (amounts * top).sum(axis=0)[:, None])

    examples = (weights * labels).sum(axis=0)
    f = 2 * published(weights * labels) / (published(weights) + examples[:, None] + 1e-9)
    distance = np.abs(_CANDIDATES - logit(DEFAULT_THRESHOLD))
    best = (f - _PENALTY / (examples[:, None] + 1) * distance).argmax(axis=1)
    return np.asarray(expit(_CANDIDATES[best]))
