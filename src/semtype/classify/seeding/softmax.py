"""The blend of a self-trained model: a softmax over the members' weighted evidence.

A blend fitted to pseudo-labels would learn only that the seeds are always right. So the weights
are known beforehand, and real labels alone may move them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from semtype.classify.base_learner import FittedLearner
from semtype.classify.blends import SharedBlend
from semtype.classify.settings import ENCODER
from semtype.core.arrays import Array

WORDS_SEED, ENCODER_SEED = SEEDS = "type-words", "embedded-types"
TEXT = "text"

# By view. docs/few-labels.md says where these come from.
_WEIGHTS = {
    WORDS_SEED: 1.25,
    ENCODER_SEED: 5.5,
    TEXT: 0.5,
    "keywords": 0.35,
    "circumstances": 0.3,
    "nearest-events": 0.15,
}
_LEARNER_SHARE = 0.15  # any other learner has this share of its weight in an ordinary blend
_LABELS_SHARE = 0.7  # and one that learnt from real labels alone has this share
_SEEDS_ALONE = 1.8  # with no learner beside them, they count for more
_SEEDS_OVERLAP = 0.25  # the share of the words' evidence that the encoder repeats
# On the logarithm of each type's share of the examples, which an encoder's guesses flatten.
_SHARES_WEIGHT, _SHARES_WEIGHT_OF_ENCODER = 0.55, 0.25
_PRECISION = 8.0  # of the prior on the weights' logarithms
_CLEAR_LEAD, _FULL_AGREEMENT = 1.5, 0.7


class Scored(NamedTuple):
    """A member with its evidence (events x types), which is out of fold where it learnt."""

    learner: FittedLearner
    evidence: Array
    from_labels: bool = False  # and from no pseudo-label


def usual_weights(members: Sequence[Scored]) -> Array:
    """A weight for each member, and a last one for the types' shares."""
    bases = [member.learner.base for member in members]
    names, trust = [base.view.name for base in bases], 0.0
    weights = np.array([_WEIGHTS.get(b.view.name, _LEARNER_SHARE * b.prior_weight) for b in bases])
    for number in np.flatnonzero([member.from_labels for member in members]):
        weights[number] = _LABELS_SHARE * bases[number].prior_weight
    if set(names) <= set(SEEDS):
        weights *= _SEEDS_ALONE
    if set(names) >= set(SEEDS):
        trust = _trust(*(members[names.index(name)].evidence for name in SEEDS))
        weights[[base.group == ENCODER for base in bases]] *= trust
        weights[names.index(WORDS_SEED)] *= 1 - _SEEDS_OVERLAP * trust
    return np.append(weights, _SHARES_WEIGHT + _SHARES_WEIGHT_OF_ENCODER * trust)


def _trust(by_words: Array, by_encoder: Array) -> float:
    """From 0 to 1: how far above chance the encoder agrees where the words leave no doubt."""
    second, first = np.sort(by_words, axis=1)[:, -2:].T
    clear = first - second > _CLEAR_LEAD
    agreed = (by_words.argmax(axis=1) == by_encoder.argmax(axis=1))[clear]
    chance = 1 / by_words.shape[1]
    above_chance = ((agreed - chance).sum() / (1 - chance) + 2) / (len(agreed) + 2)
    return float(np.clip(above_chance / _FULL_AGREEMENT, 0, 1) ** 2)


def probabilities(weights: Array, inputs: Array) -> Array:
    """`inputs` is (weights x events x types)."""
    return softmax(np.einsum("w,wet->et", weights, inputs), axis=1)


def log_losses(weights: Array, inputs: Array, labels: Array) -> Array:
    """For each event, minus the logarithm of the chance that the type is among its labels."""
    logits = np.einsum("w,wet->et", weights, inputs)
    return logsumexp(logits, axis=1) - logsumexp(logits, axis=1, b=labels)


def fit_weights(usual: Array, inputs: Array, labels: Array) -> Array:
    """The likeliest weights, given labelled events and a log-normal prior about `usual`."""
    from scipy.optimize import minimize  # which takes 0.1 s, and most training needs none

    def loss(change: Array) -> tuple[float, Array]:
        weights = usual * np.exp(change)
        logits = np.einsum("w,wet->et", weights, inputs)
        excess = softmax(logits, axis=1) - softmax(np.where(labels, logits, -np.inf), axis=1)
        slopes = weights * np.einsum("wet,et->w", inputs, excess) + _PRECISION * change
        return log_losses(weights, inputs, labels).sum() + _PRECISION / 2 * change @ change, slopes

    if not len(labels):
        return usual
    bounds = [(-4, 2)] * len(usual)
    return usual * np.exp(minimize(loss, np.zeros(len(usual)), jac=True, bounds=bounds).x)


def as_blend(weights: Array, log_shares: Array) -> SharedBlend:
    """A sum less the logarithm of its rivals' exponentials is the softmax's log-odds."""
    by_input = np.zeros((len(weights) - 1, 3))
    by_input[:, 0] = weights[:-1]
    calibration = np.array([1.0, 0, -1, 0])
    return SharedBlend(by_input, weights[-1] * log_shares, calibration, largest_sum=25)
