"""A fitted view with its learner's weights, and what it says about events."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from semtype.classify.learners import KEYWORD_POWER, KEYWORDS
from semtype.classify.recipes import Part
from semtype.core.arrays import Array, frozen, kernel_rows
from semtype.features.terms import count_marked


@dataclass(frozen=True)
class Opinion:
    """One member's scores, `evidence + intercept`, for some events."""

    evidence: Array  # (events x types): the view's rows times the weights
    intercept: Array  # (events x types): out of fold, it differs from event to event
    terms: Array  # how many columns each event fills that the member has a weight for

    def take(self, rows: Array) -> "Opinion":
        return Opinion(self.evidence[rows], self.intercept[rows], self.terms[rows])


@dataclass(frozen=True, eq=False)
class Member:
    part: Part
    weights: Array  # (columns x types), float32
    intercept: Array

    def opinion(self, rows: csr_array) -> Opinion:
        evidence = rows @ self.weights
        if self.part.learner == KEYWORDS:
            evidence **= 1 / KEYWORD_POWER
        intercept = np.broadcast_to(self.intercept.astype(np.float32), evidence.shape)
        terms = np.empty(len(evidence), np.int64)
        count_marked(*kernel_rows(rows)[:2], self._weighted, terms)
        return Opinion(evidence, intercept, terms)

    def slopes(self, opinion: Opinion) -> Array | float:
        """The evidence that each unit of `rows @ weights` came to."""
        if self.part.learner != KEYWORDS:
            return 1.0
        return np.where(opinion.evidence > 0, opinion.evidence, 1.0).astype(float) ** (
            1 - KEYWORD_POWER
        )

    @cached_property
    def _weighted(self) -> Array:
        return frozen(np.abs(self.weights) @ np.ones(len(self.intercept), np.float32) > 0)


def has_evidence(opinions: list[Opinion]) -> Array:
    """For each event, whether any of these members had something to go on."""
    return np.any([opinion.terms > 0 for opinion in opinions], axis=0)
