"""The second level of the stack: from the base learners' scores to a probability for each type."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from semtype.classify.base_learner import BaseLearner, Scores, has_evidence
from semtype.core.arrays import Array
from semtype.linear.logistic import fit_logistic, fit_with_prior
from semtype.linear.rows import dense_rows
from semtype.linear.svm import fit_svms

_MOST_CELLS = 500_000  # events x types: ample for a few dozen weights
# L2 penalties: on the members' weights, on each type's own intercept, and on the calibration.
_WEIGHT_PENALTY, _TYPE_PENALTY, _CALIBRATION_PENALTY = 5.0, 10.0, 20.0
_INTERACTION_PENALTY = 4.0
_MOST_INTERACTING = 32  # types, as the cost grows with the cube of their number


@dataclass(frozen=True)
class OutOfFold:
    """What a blend learns from: each training event as seen by members fitted without it."""

    scores: list[Scores]
    targets: Array  # (events x types), bool
    weights: Array  # (events x types); 0 where the event's fold knew no example of the type
    prior: Array


@dataclass(frozen=True)
class PerTypeBlend:
    """The paper's: for each type, a linear learner on every member's score for every type."""

    weights: Array  # (members x types x types)
    intercepts: Array

    @classmethod
    def fit(
        cls, bases: list[BaseLearner], data: OutOfFold, learner: str = "logistic"
    ) -> "PerTypeBlend":
        inputs = np.stack(list(map(_confidences, bases, data.scores)), axis=1)
        fit = fit_logistic if learner == "logistic" else partial(_fit_scaled_svms, learner)
        weights, intercepts = fit(inputs.reshape(len(inputs), -1), data.targets, data.weights)
        weights, counted = weights.reshape(*inputs.shape[1:], -1), data.weights > 0
        learnable = (counted & data.targets).any(axis=0) & (counted & ~data.targets).any(axis=0)
        # These types' only examples share a fold, so the members keep their prior weights.
        unseen, priors = np.flatnonzero(~learnable), np.array([base.prior_weight for base in bases])
        weights[:, :, unseen] = 0
        weights[:, unseen, unseen] = priors[:, None]
        intercepts[unseen] = (logit(data.prior) - priors @ inputs.mean(axis=0))[unseen]
        return cls(weights, intercepts)

    def probabilities(self, bases: list[BaseLearner], member_scores: list[Scores]) -> Array:
        logits = self.intercepts + sum(
            np.einsum("es,st->et", _confidences(base, scores), weights)
            for base, scores, weights in zip(bases, member_scores, self.weights, strict=True)
        )
        odds = expit(np.clip(logits, -30, 30))
        return odds / odds.sum(axis=1, keepdims=True)

    def gains(self, number: int, base: BaseLearner, scores: Scores, chosen: Array) -> Array:
        """(events x types): what a unit of a member's evidence added to the chosen type's logit."""
        gains = self.weights[number][:, chosen].T
        if base.learner != "logistic":
            return gains
        change = _confidences(base, scores) - expit(scores.intercept.astype(np.float64))
        return gains * change / np.where(scores.evidence == 0, 1, scores.evidence)


def _fit_scaled_svms(
    learner: str, inputs: Array, targets: Array, weights: Array
) -> tuple[Array, Array]:
    """SVMs whose margins are scaled to log-odds, all by one factor, which keeps their ranking."""
    mean = inputs.mean(axis=0)  # centred inputs take a fifth of the passes
    centred, rows = dense_rows(inputs - mean), np.arange(len(inputs))
    slopes, intercepts = fit_svms(centred, rows, targets, weights, squared=learner == "svm")
    intercepts = intercepts - mean @ slopes
    margins = np.stack([inputs @ slopes + intercepts, np.ones(targets.shape)])
    (scale, shift), _ = fit_with_prior(margins, targets, weights, np.array([2.0, 0]), 1.0)
    return scale * slopes, scale * intercepts + shift


def _confidences(base: BaseLearner, scores: Scores) -> Array:
    logits = scores.evidence.astype(np.float64) + scores.intercept
    return expit(logits) if base.learner == "logistic" else logits


@dataclass(frozen=True)
class SharedBlend:
    """The default: a few weights a member, shared by all types, so that rare ones cost nothing.

    The weighted sum is then calibrated against the other types' sums. Last, the common types'
    probabilities adjust each other's, as some go together and some are often confused.
    """

    weights: Array  # (members x 3), for `member_inputs`
    intercepts: Array
    calibration: Array  # for `_calibration_inputs`
    common_types: Array = field(default_factory=lambda: np.zeros(0, int))
    interactions: Array = field(default_factory=lambda: np.zeros((0, 0)))  # among `common_types`
    typical_terms: float = 50  # at which a member's weight is its first alone
    bend: float = -1.0  # log-odds above which the calibration has a slope of its own
    largest_sum: float = 15  # in log-odds, where they are exponentiated
    least_rivals: float = 1e-3  # added to the sum of the other types' odds, before its logarithm

    @classmethod
    def fit(cls, bases: list[BaseLearner], data: OutOfFold) -> "SharedBlend":
        start = np.array([[base.prior_weight, 0, 0] for base in bases])
        prior_odds, unchanged = logit(data.prior), np.array([1.0, 0, 0, 0])
        blend = cls(start, prior_odds, unchanged)
        rows = np.flatnonzero(has_evidence(data.scores))
        rows = rows[:: len(rows) * len(data.prior) // _MOST_CELLS + 1]
        targets, weights = data.targets[rows], data.weights[rows]
        inputs = [x for scores in data.scores for x in blend.member_inputs(scores.take(rows))]
        inputs += [np.broadcast_to(prior_odds, targets.shape), np.ones(targets.shape)]
        stacked = np.stack(inputs, dtype=np.float64)
        shared, by_type = fit_with_prior(
            stacked, targets, weights, np.append(start, [1, 0]), _WEIGHT_PENALTY, _TYPE_PENALTY
        )
        stacked = np.stack(blend._calibration_inputs(np.tensordot(shared, stacked, 1) + by_type))
        calibration, _ = fit_with_prior(stacked, targets, weights, unchanged, _CALIBRATION_PENALTY)
        logits = np.tensordot(calibration, stacked, 1)
        common = np.argsort(-data.prior, kind="stable")[:_MOST_INTERACTING]
        return replace(
            blend,
            common_types=common,
            interactions=_fit_interactions(
                logits[:, common], targets[:, common], weights[:, common]
            ),
            weights=shared[:-2].reshape(-1, 3),
            intercepts=by_type + shared[-2] * prior_odds + shared[-1],
            calibration=calibration,
        )

    def probabilities(self, bases: list[BaseLearner], member_scores: list[Scores]) -> Array:
        sums = np.tile(self.intercepts, (len(member_scores[0].terms), 1))
        for scores, weights in zip(member_scores, self.weights, strict=True):
            sums += _weighted_sum(weights, self.member_inputs(scores))
        logits = _weighted_sum(self.calibration, self._calibration_inputs(sums))
        common = expit(logits.take(self.common_types, axis=1))  # in row order, so sums repeat
        logits[:, self.common_types] += np.einsum("es,ts->et", common, self.interactions)
        return expit(logits)

    def gains(self, number: int, base: BaseLearner, scores: Scores, chosen: Array) -> Array:
        """(events x types): what a unit of a member's evidence added to the chosen type's sum."""
        gain = _weighted_sum(self.weights[number][:2], [np.ones(1), self._amount(scores)])
        return gain * (np.arange(len(self.intercepts)) == chosen[:, None])

    def member_inputs(self, scores: Scores) -> list[Array]:
        """Its evidence, also scaled by how much it had, and an offset for having had any.

        Not its intercept, which out of fold leaks how many of a type were held out.
        """
        present = np.broadcast_to(scores.terms[:, None] > 0, scores.evidence.shape)
        return [scores.evidence, scores.evidence * self._amount(scores), present]

    def _amount(self, scores: Scores) -> Array:
        return np.log((1 + scores.terms[:, None]) / self.typical_terms) / 2

    def _calibration_inputs(self, sums: Array) -> list[Array]:
        odds = np.exp(np.clip(sums, -self.largest_sum, self.largest_sum))
        rivals = np.log(odds.sum(axis=1, keepdims=True) - odds + self.least_rivals)
        return [sums, np.maximum(sums - self.bend, 0), rivals, np.ones(sums.shape)]


def _fit_interactions(logits: Array, targets: Array, weights: Array) -> Array:
    """(types x types): what each type's log-odds gain from each type's probability."""
    inputs = np.vstack([np.empty(len(logits)), expit(logits.T)])
    mean = np.append(1, np.zeros(logits.shape[1]))
    precision = np.where(mean, np.inf, _INTERACTION_PENALTY)
    rows = []
    for own, target, weight in zip(logits.T, targets.T, weights.T, strict=True):
        inputs[0] = own
        rows.append(fit_with_prior(inputs, target, weight, mean, precision)[0][1:])
    return np.array(rows)


def _weighted_sum(weights: Array, inputs: list[Array]) -> Array:
    return np.asarray(sum(weight * x for weight, x in zip(weights, inputs, strict=True)))


Blend = PerTypeBlend | SharedBlend
BLENDS: dict[str, type[Blend]] = {kind.__name__: kind for kind in (PerTypeBlend, SharedBlend)}
