"""The linear learners. Each fits one type against the rest, for every type."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from semtype.core.arrays import Array
from semtype.linear.bayes import column_log_odds
from semtype.linear.logistic import fit_logistic
from semtype.linear.solution import Linear, WarmStart
from semtype.linear.svm import fit_svms

# A learner whose score is the fourth root of a sum of fourth powers of log-odds: a soft maximum,
# in which one telling word is not drowned by the hundreds of others that a large event has.
KEYWORDS, KEYWORD_POWER = "keywords", 4


@dataclass(frozen=True)
class Sample:
    """The rows of a matrix to learn from, with their types (bool) and a weight each."""

    matrix: csr_array
    rows: Array
    targets: Array
    weights: Array

    def prior(self) -> Array:
        return (self.weights @ self.targets + 0.5) / (self.weights.sum() + 1)

    def log_odds(self, binary: bool, smoothing: float) -> Array:
        return column_log_odds(
            self.matrix, self.rows, self.targets, self.weights, binary, smoothing
        )


def fit_linear(learner: str, sample: Sample, cost: float, warm: WarmStart | None = None) -> Linear:
    """Fit one of `settings.LEARNERS`, or `KEYWORDS`."""
    prior = sample.prior()
    if learner == "bayes":
        return Linear(sample.log_odds(binary=False, smoothing=0.3), logit(prior))
    if learner == KEYWORDS:
        gains = np.maximum(sample.log_odds(binary=True, smoothing=4), 0)
        return Linear(gains**KEYWORD_POWER, logit(prior))
    costs = cost * sample.weights[:, None] * np.ones(len(prior))
    if learner == "logistic":
        return fit_logistic(sample.matrix[sample.rows], sample.targets, costs, warm)
    data = sample.matrix, sample.rows, sample.targets
    if learner != "weighted-svm":
        return fit_svms(*data, costs, squared=learner == "svm", warm=warm)
    # After Wang and Manning (2012): a column that tells a type apart is held back less.
    scales = np.abs(sample.log_odds(binary=True, smoothing=5))
    costs *= np.where(sample.targets, ((1 - prior) / prior) ** 0.4, 1)
    # It stops short of its tolerance, so a warm start would change the result.
    return fit_svms(*data, costs, column_scales=scales, bias=0.1, most_passes=8)
