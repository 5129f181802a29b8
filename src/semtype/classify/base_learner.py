"""The first level of the stack: a view with a linear learner, and its scores for events."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.tables import Events
from semtype.features.terms import sparse_rows
from semtype.features.view import View
from semtype.linear.rows import weighted_sums

DIRECT = "direct"  # no learner: the view's columns are the types, and its values their scores
_LARGEST = 1e12  # whose squares still add up in float32
_FEW_WEIGHTS = 1 << 20
_STEPS_A_UNIT = 128  # rounding to these moves the score of a unit row by about 0.002


@dataclass(frozen=True)
class BaseLearner:
    """One view and its learner. Those that read the same evidence are reported as one `group`.

    `prior_weight` is its weight in the blend until the data say otherwise.
    """

    group: str
    view: View
    learner: str
    prior_weight: float

    def rows(self, events: Events, fit: bool = False) -> csr_array:
        """The view's rows, checked, since kernels will trust their shape."""
        view: Any = self.view
        if fit and hasattr(view, "fit_transform"):
            values = view.fit_transform(events)
        else:
            if fit:
                view.fit(events)
            values = view.transform(events)
        shape = len(events), len(view.column_names())
        if np.shape(values) != shape:
            raise InputError(
                f"The view {view.name!r} gave an array of shape {np.shape(values)} "
                f"for {shape[0]} events and {shape[1]} column names."
            )
        try:
            with np.errstate(over="ignore"):
                matrix = csr_array(values, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"The view {view.name!r} must give numbers: {error}") from error
        least, most = matrix.data.min(initial=0), matrix.data.max(initial=0)
        if not -_LARGEST < least <= most < _LARGEST:
            raise InputError(
                f"The view {view.name!r} gave NaN or infinity, or a value beyond {_LARGEST:g}. "
                "Use 0 for unknown, and scale the rest to about 1."
            )
        if least < 0 and self.learner == "bayes":
            raise InputError(
                f"The view {view.name!r} gave a negative value, which bayes cannot count."
            )
        if not matrix.data.all():
            matrix = matrix.copy()
            matrix.eliminate_zeros()
        return sparse_rows(matrix.indptr, matrix.indices, matrix.data, shape[1])


@dataclass(frozen=True)
class Scores:
    """One member's scores, `evidence + intercept`, for some events."""

    evidence: Array  # (events x types): the view's rows times the weights
    intercept: Array  # (events x types): out of fold, it differs from event to event
    terms: Array  # how many columns each event fills that the member has a weight for

    def take(self, rows: Array) -> "Scores":
        return Scores(self.evidence[rows], self.intercept[rows], self.terms[rows])


@dataclass(frozen=True, eq=False)
class FittedLearner:
    """A base learner with its weights. Its evidence is the `power`-th root of `rows @ weights`."""

    base: BaseLearner
    weights: Array  # (columns x types), float32
    intercept: Array
    power: int = 1

    def scores(self, rows: csr_array) -> Scores:
        evidence, terms = weighted_sums(rows, self.weights)
        if self.power != 1:
            evidence **= 1 / self.power
        intercept = np.broadcast_to(self.intercept.astype(np.float32), evidence.shape)
        return Scores(evidence, intercept, terms)

    def slopes(self, scores: Scores) -> Array | float:
        """The evidence that each unit of `rows @ weights` came to."""
        if self.power == 1:
            return 1.0
        return np.where(scores.evidence > 0, scores.evidence, 1.0).astype(float) ** (1 - self.power)

    def rounded(self) -> "FittedLearner":
        """With many weights, the same with each rounded, which makes them compress to a tenth."""
        if self.weights.size < _FEW_WEIGHTS:
            return self
        weights = self.weights * np.float32(_STEPS_A_UNIT)
        np.rint(weights, out=weights)
        weights /= _STEPS_A_UNIT
        weights += 0  # no negative zeros
        return replace(self, weights=weights)


def has_evidence(of_members: list[Scores]) -> Array:
    """For each event, whether any of these members had something to go on."""
    return np.any([scores.terms > 0 for scores in of_members], axis=0)
