"""The linear learners. Each fits one type against the rest, for every type."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from semtype.core.arrays import Array
from semtype.features.labels import log_odds_gain
from semtype.linear.logistic import fit_logistic
from semtype.linear.svm import LANES, column_sums, fit_svms

Linear = tuple[Array, Array]  # weights (columns x types) and intercepts

# A learner whose score is the fourth root of a sum of fourth powers of log-odds: a soft maximum,
# in which one telling word is not drowned by the hundreds of others that a large event has.
KEYWORDS, KEYWORD_POWER = "keywords", 4


@dataclass(frozen=True)
class Sample:
    """The rows (ascending) of a matrix to learn from, with their types (bool) and a weight each."""

    matrix: csr_array
    rows: Array
    targets: Array
    weights: Array

    def prior(self) -> Array:
        return (self.weights @ self.targets + 0.5) / (self.weights.sum() + 1)


def fit_linear(learner: str, sample: Sample, cost: float) -> Linear:
    """Fit one of `settings.LEARNERS`, or `KEYWORDS`."""
    prior = sample.prior()
    if learner == "bayes":
        return _log_odds(sample, binary=False, smoothing=0.3), logit(prior)
    if learner == KEYWORDS:
        gains = np.maximum(_log_odds(sample, binary=True, smoothing=4), 0)
        return gains**KEYWORD_POWER, logit(prior)
    costs = cost * sample.weights[:, None] * np.ones(len(prior))
    if learner == "logistic":
        return fit_logistic(sample.matrix[sample.rows], sample.targets, costs)
    if learner == "weighted-svm":
        # After Wang and Manning (2012): a column that tells a type apart is held back less.
        scales = np.abs(_log_odds(sample, binary=True, smoothing=5))
        costs *= np.where(sample.targets, ((1 - prior) / prior) ** 0.4, 1)

    def fit(start: int) -> Linear:
        some = slice(start, start + LANES)
        problem = sample.matrix, sample.rows, sample.targets[:, some], costs[:, some]
        if learner == "weighted-svm":
            return fit_svms(*problem, column_scales=scales[:, some], bias=0.1, most_passes=8)
        return fit_svms(*problem, squared=learner == "svm")

    weights, intercepts = zip(*map(fit, range(0, len(prior), LANES)), strict=True)
    return np.hstack(weights), np.concatenate(intercepts)


def _log_odds(sample: Sample, binary: bool, smoothing: float) -> Array:
    """(columns x types): what a column's mass in and out of a type says of that type."""
    amounts = np.column_stack([sample.targets, np.ones(len(sample.rows))]) * sample.weights[:, None]
    sums = column_sums(sample.matrix, sample.rows, amounts, binary)
    mass = np.ones(len(sums), np.float32) @ sums
    return log_odds_gain(sums[:, :-1], sums[:, -1:], mass[:-1] / max(mass[-1], 1e-9), smoothing)
