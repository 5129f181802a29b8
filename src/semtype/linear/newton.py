"""Newton's method for the logistic loss under a Gaussian prior."""

from typing import Protocol

import numpy as np

from semtype.core.arrays import Array

_MOST_STEPS, _MOST_HALVINGS = 100, 20


class Design(Protocol):
    """A matrix X, scaled so that the prior of its weights is standard normal.

    Every array has a column for each of some independent problems.
    """

    def scores(self, weights: Array) -> Array:
        """`X @ weights`."""

    def sums(self, amounts: Array) -> Array:
        """`X.T @ amounts`."""

    def solve(self, curvatures: Array, descent: Array) -> Array:
        """The step for which `(X.T @ diag(curvatures) @ X + I) @ step` is about `descent`."""


def minimise(
    design: Design,
    targets: Array,
    costs: Array,
    weights: Array,
    least_gain: float,
    offsets: Array | float = 0.0,
) -> Array:
    """From `weights`, minimise `costs @ log_loss(targets, offsets + X @ w) + w @ w / 2`.

    `targets` lie from 0 to 1. The last step is the first that promises less than the share
    `least_gain` of the loss.
    """

    def assess(weights: Array, scores: Array) -> tuple[Array, Array]:
        """Each problem's loss, and `exp(-|scores|)`, which the derivatives also need."""
        decay = np.exp(-np.abs(scores))
        misses = np.maximum(scores, 0) + np.log1p(decay) - targets * scores
        return _dots(costs, misses) + _dots(weights, weights) / 2, decay

    scores = offsets + design.scores(weights)
    losses, decay = assess(weights, scores)
    for _ in range(_MOST_STEPS):
        likelier = 1 / (1 + decay)
        chances = 0.5 + np.copysign(likelier - 0.5, scores)
        descent = design.sums(costs * (targets - chances)) - weights
        step = design.solve(costs * decay * likelier * likelier, descent)
        unsolved = _dots(descent, step) > least_gain * losses + 1e-9
        if not unsolved.any():
            return weights + step
        shift, before = design.scores(step), losses
        for _ in range(_MOST_HALVINGS):
            losses, decay = assess(weights + step, scores + shift)
            if not (worse := unsolved & (losses > before)).any():
                break
            step[:, worse] /= 2
            shift[:, worse] /= 2
        weights, scores = weights + step, scores + shift
    return weights


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("rp,rp->p", left, right)
