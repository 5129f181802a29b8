"""A fitted view with its learner's weights, and what it says about events."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.arrays import Array
from semtype.classify.recipes import Part


@dataclass(frozen=True)
class Opinion:
    """One member's scores, `evidence + intercept`, for some events."""

    evidence: Array  # (events x types): the view's rows times the weights
    intercept: Array  # (events x types): out of fold, it differs from event to event
    terms: Array  # how many of the view's columns each event fills

    def take(self, rows: Array) -> "Opinion":
        return Opinion(self.evidence[rows], self.intercept[rows], self.terms[rows])


@dataclass(frozen=True, eq=False)
class Member:
    part: Part
    weights: Array  # (columns x types), float32
    intercept: Array

    def opinion(self, rows: csr_array) -> Opinion:
        evidence = rows @ self.weights
        intercept = np.broadcast_to(self.intercept.astype(np.float32), evidence.shape)
        return Opinion(evidence, intercept, np.diff(rows.indptr))


def has_evidence(opinions: list[Opinion]) -> Array:
    """For each event, whether any of these members had something to go on."""
    return np.any([opinion.terms > 0 for opinion in opinions], axis=0)
