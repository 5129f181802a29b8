"""The second level of the stack: from the base learners' scores to a probability for each type."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from semtype.classify.base_learner import BaseLearner, Scores, has_evidence
from semtype.core.arrays import Array
from semtype.linear.logistic import fit_logistic

_MOST_CELLS = 500_000  # events x types: ample for a few dozen weights
# L2 penalties: on the members' weights, on each type's own intercept, and on the calibration.
_WEIGHT_PENALTY, _TYPE_PENALTY, _CALIBRATION_PENALTY = 5.0, 10.0, 20.0
_TYPICAL_TERMS = 50
_BEND = -1.0  # log-odds above which the calibration has a slope of its own


@dataclass(frozen=True)
class OutOfFold:
    """What a blend learns from: each training event as seen by members fitted without it."""

    scores: list[Scores]
    targets: Array  # (events x types), bool
    weights: Array  # (events x types); 0 where the event's fold knew no example of the type
    prior: Array


@dataclass(frozen=True)
class PerTypeBlend:
    """The paper's: for each type, logistic regression on every member's score for every type."""

    weights: Array  # (members x types x types)
    intercepts: Array

    @classmethod
    def fit(cls, bases: list[BaseLearner], data: OutOfFold) -> "PerTypeBlend":
        inputs = np.stack(list(map(_confidences, bases, data.scores)), axis=1)
        weights, intercepts = fit_logistic(
            inputs.reshape(len(inputs), -1), data.targets, data.weights
        )
        weights, counted = weights.reshape(*inputs.shape[1:], -1), data.weights > 0
        taught = (counted & data.targets).any(axis=0) & (counted & ~data.targets).any(axis=0)
        # These types' only examples share a fold, so the members are taken at their word.
        untaught, priors = np.flatnonzero(~taught), np.array([base.prior_weight for base in bases])
        weights[:, :, untaught] = 0
        weights[:, untaught, untaught] = priors[:, None]
        intercepts[untaught] = (logit(data.prior) - priors @ inputs.mean(axis=0))[untaught]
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


def _confidences(base: BaseLearner, scores: Scores) -> Array:
    logits = scores.evidence.astype(np.float64) + scores.intercept
    return expit(logits) if base.learner == "logistic" else logits


@dataclass(frozen=True)
class SharedBlend:
    """The default: a few weights a member, shared by all types, so that rare ones cost nothing.

    The weighted sum is then calibrated against the other types' sums.
    """

    weights: Array  # (members x 3), for `_member_inputs`
    intercepts: Array
    calibration: Array  # for `_calibration_inputs`

    @classmethod
    def fit(cls, bases: list[BaseLearner], data: OutOfFold) -> "SharedBlend":
        rows = np.flatnonzero(has_evidence(data.scores))
        rows = rows[:: len(rows) * len(data.prior) // _MOST_CELLS + 1]
        targets, weights, base = data.targets[rows], data.weights[rows], logit(data.prior)
        inputs = [x for scores in data.scores for x in _member_inputs(scores.take(rows))]
        inputs += [np.broadcast_to(base, targets.shape), np.ones(targets.shape)]
        start = [x for base in bases for x in (base.prior_weight, 0, 0)] + [1, 0]
        stacked = np.stack(inputs, dtype=np.float64)
        shared, own = _regress(
            stacked, targets, weights, np.array(start), _WEIGHT_PENALTY, _TYPE_PENALTY
        )
        sums = np.tensordot(shared, stacked, 1) + own
        stacked, unchanged = np.stack(_calibration_inputs(sums)), np.array([1.0, 0, 0, 0])
        calibration, _ = _regress(stacked, targets, weights, unchanged, _CALIBRATION_PENALTY, 1e12)
        return cls(shared[:-2].reshape(-1, 3), own + shared[-2] * base + shared[-1], calibration)

    def probabilities(self, bases: list[BaseLearner], member_scores: list[Scores]) -> Array:
        sums = np.tile(self.intercepts, (len(member_scores[0].terms), 1))
        for scores, weights in zip(member_scores, self.weights, strict=True):
            sums += _weighted_sum(weights, _member_inputs(scores))
        return expit(_weighted_sum(self.calibration, _calibration_inputs(sums)))

    def gains(self, number: int, base: BaseLearner, scores: Scores, chosen: Array) -> Array:
        """(events x types): what a unit of a member's evidence added to the chosen type's sum."""
        gain = _weighted_sum(self.weights[number][:2], [np.ones(1), _amount(scores)])
        return gain * (np.arange(len(self.intercepts)) == chosen[:, None])


def _weighted_sum(weights: Array, inputs: list[Array]) -> Array:
    return np.asarray(sum(weight * x for weight, x in zip(weights, inputs, strict=True)))


def _amount(scores: Scores) -> Array:
    return np.log((1 + scores.terms[:, None]) / _TYPICAL_TERMS) / 2


def _member_inputs(scores: Scores) -> list[Array]:
    """Its evidence, also scaled by how much it had, and an offset for having had any.

    Not its intercept, which out of fold betrays how many of a type were held out.
    """
    present = np.broadcast_to(scores.terms[:, None] > 0, scores.evidence.shape)
    evidence = scores.evidence
    return [evidence, evidence * _amount(scores), present]


def _calibration_inputs(sums: Array) -> list[Array]:
    odds = np.exp(np.clip(sums, -15, 15))
    rivals = np.log(odds.sum(axis=1, keepdims=True) - odds + 1e-3)
    return [sums, np.maximum(sums - _BEND, 0), rivals, np.ones(sums.shape)]


def _regress(
    inputs: Array, targets: Array, weights: Array, start: Array, penalty: float, type_penalty: float
) -> tuple[Array, Array]:
    """Logistic regression on (inputs x events x types) by Newton's method.

    Returns a weight an input, shrunk toward `start`, and an intercept a type, shrunk toward 0.
    scikit-learn can only shrink toward 0, which forgets the members when events are few.
    """
    count, types = len(inputs), targets.shape[1]
    flat = inputs.reshape(count, -1)
    centre = np.concatenate([start, np.zeros(types)])
    penalties = np.repeat([penalty, type_penalty], [count, types])

    def assess(point: Array) -> tuple[Array, float]:
        scores = (point[:count] @ flat).reshape(targets.shape) + point[count:]
        losses = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - targets * scores
        return scores, (weights * losses).sum() + penalties @ (point - centre) ** 2 / 2

    point = centre
    scores, loss = assess(point)
    for _ in range(50):
        chances = expit(scores)
        errors, spreads = weights * (chances - targets), weights * chances * (1 - chances)
        gradient = np.concatenate([flat @ errors.ravel(), errors.sum(axis=0)])
        gradient += penalties * (point - centre)
        scaled = flat * np.sqrt(spreads).ravel()
        mixed = np.einsum("iet,et->it", inputs, spreads)
        hessian = np.block([[scaled @ scaled.T, mixed], [mixed.T, np.diag(spreads.sum(axis=0))]])
        step = np.linalg.solve(hessian + np.diag(penalties), gradient)
        if gradient @ step < 1e-4 * loss + 1e-9:
            point = point - step
            break
        while (trial := assess(point - step))[1] > loss:
            step /= 2
        point, (scores, loss) = point - step, trial
    return point[:count], point[count:]


Blend = PerTypeBlend | SharedBlend
BLENDS: dict[str, type[Blend]] = {"paper": PerTypeBlend, "default": SharedBlend}
