"""How well events were typed. `truth` is (events x types) of bool, `confidences` of floats."""

import numpy as np
from scipy.special import bdtr

from semtype.core.arrays import Array


def top_is_right(truth: Array, confidences: Array) -> Array:
    """For each event, whether its most confident type is among its types."""
    return truth[np.arange(len(truth)), confidences.argmax(axis=1)]


def average_precision(relevant: Array, scores: Array) -> float | None:
    """As scikit-learn defines it: equal scores are one threshold. None if nothing is relevant."""
    if not relevant.any():
        return None
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.append(np.diff(scores[order]), 1))
    found = np.cumsum(relevant[order])[ends]
    return float((np.diff(found, prepend=0) * found / (ends + 1)).sum() / found[-1])


def sign_test(right: Array, other_right: Array) -> tuple[int, int, float]:
    """Events that only the first gets right, those that only the other does, and two-sided p."""
    wins, losses = int((right & ~other_right).sum()), int((other_right & ~right).sum())
    return wins, losses, min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def calibration_bins(confidence: Array, right: Array, bins: int = 10) -> tuple[Array, Array, Array]:
    """For equal steps of confidence: how many events, their mean confidence, their accuracy."""
    step = np.minimum((confidence * bins).astype(int), bins - 1)
    counts = np.bincount(step, minlength=bins)
    means = (np.bincount(step, x, bins) / np.maximum(counts, 1) for x in (confidence, right))
    return counts, next(means), next(means)


def confusion(truth: Array, confidences: Array) -> Array:
    """(true x predicted) counts. A miss counts once, for the true type that came closest."""
    closest = np.where(truth, confidences, -np.inf).argmax(axis=1)
    types = truth.shape[1]
    pairs = closest * types + confidences.argmax(axis=1)
    return np.bincount(pairs, minlength=types * types).reshape(types, types)


def set_scores(truth: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """Each type's precision, recall and F, for (events x types) sets. NaN where it is 0 / 0."""
    hits, given, wanted = (x.sum(axis=0) for x in (truth & chosen, chosen, truth))
    with np.errstate(invalid="ignore"):
        return hits / given, hits / wanted, 2 * hits / (given + wanted)
