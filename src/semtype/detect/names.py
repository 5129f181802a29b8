"""Words as the names of events.

A word either names an event, and then about half of its photographers use it, or turns up at its
usual rate. Summing over both gives the evidence of shared words and of words that one side lacks.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from semtype.arrays import Array, frozen
from semtype.detect.clocks import UPLOAD
from semtype.detect.outings import Outings
from semtype.detect.sparse import entries, sigmoid
from semtype.jit import device, kernel
from semtype.threads import map_ranges

USED_BY = 0.5  # the share of an event's photographers who use one of its names
_SILENT = 0.2  # the share who use none
_OTHER_ACTS = 0.03  # the chance that part of an event has its own names, as a festival's day does
_TOGETHER_HOURS = 3.0
_USUALLY_A_NAME = 0.15  # the share of a rare word's uses that name an event, before looking
_CORRELATED = 0.6  # names come together, so all but the strongest count for less


def naming_shares(outings: Outings, terms: csr_array) -> Array:
    """For each word, the share of its uses that name an event: how much it comes in bursts."""
    rows, words, weights = entries(terms)
    kept = (weights > 0.3) & (outings.precision[rows] < UPLOAD)
    hours = outings.middle - outings.middle.min()
    rows, words, size = rows[kept], words[kept], terms.shape[1]
    uses = np.bincount(words, minlength=size)
    anyone = _company(np.zeros(len(outings), np.int64), hours) / len(outings)
    expected = np.bincount(words, anyone[rows], size) * np.maximum(uses - 1, 0)
    excess = np.bincount(words, _company(words, hours[rows]), size) - expected
    excess = np.maximum(excess - np.sqrt(2 * expected), 0)
    # A name's user meets about two others.
    return np.clip((excess / 2 + 3 * _USUALLY_A_NAME) / (uses + 3), 0.002, 0.9)


def _company(keys: Array, hours: Array) -> Array:
    """For each item, how many others with its key are at about its time."""
    minutes = (keys << 33) + (hours * 60).astype(np.int64)
    order = np.argsort(minutes)
    minutes, reach, company = minutes[order], int(_TOGETHER_HOURS * 60), np.empty(len(keys))
    company[order] = (
        minutes.searchsorted(minutes + reach, "right") - minutes.searchsorted(minutes - reach) - 1
    )
    return company


def name_probability(uses: Array, voices: Array, rate: Array, naming: Array) -> Array:
    """The probability that a word names an event, when `uses` of its `voices` people used it."""
    prior = np.minimum(naming * rate / USED_BY, 0.9)
    usual = np.minimum((1 - naming) * rate, USED_BY)
    evidence = uses * np.log(USED_BY / usual) + (voices - uses) * np.log(
        (1 - USED_BY) / (1 - usual)
    )
    return sigmoid(np.log(prior / (1 - prior)) + evidence)


def compare_names(
    uses: csr_array, voices: Array, pairs: Array, rate: Array, naming: Array, total: Array
) -> Array:
    """Log ratios, from their words, that pairs of groups are one event rather than two.

    `uses` counts each word's users in each group, of `total` in the collection.
    """
    rows, words, counts = entries(uses)
    named = name_probability(counts, voices[rows], rate[words], naming[words])
    inputs = [
        frozen(uses.indptr, np.int64), frozen(uses.indices, np.int32), frozen(counts, float),
        frozen(named), frozen(voices, float), frozen(np.stack([rate, naming, total], axis=1)),
    ]  # fmt: skip
    first, second, ratios = frozen(pairs[0]), frozen(pairs[1]), np.empty(pairs.shape[1])

    def compare(start: int, stop: int) -> None:
        _compare(*inputs, first[start:stop], second[start:stop], ratios[start:stop])

    map_ranges(compare, len(ratios), 1 << 15, "Comparing outings")
    return ratios


@device
def _log_marginal(uses: float, voices: float, log_odds: float, hit: float, miss: float) -> float:
    odds = log_odds + uses * hit + (voices - uses) * miss
    return max(odds, 0.0) + math.log1p(math.exp(-abs(odds)))


@kernel
def _compare(
    offsets: Array, words: Array, counts: Array, named: Array, voices: Array, facts: Array,
    first: Array, second: Array, ratios: Array,
) -> None:  # fmt: skip
    for pair in range(len(ratios)):
        a, b = first[pair], second[pair]
        i, j = offsets[a], offsets[b]
        unused_by_a, unused_by_b = (1 - USED_BY) ** voices[a], (1 - USED_BY) ** voices[b]
        lacking_in_a = lacking_in_b = 1.0
        shared = strongest = 0.0
        while i < offsets[a + 1] or j < offsets[b + 1]:
            if j == offsets[b + 1] or (i < offsets[a + 1] and words[i] < words[j]):
                lacking_in_b *= 1 - named[i] * (1 - unused_by_b)
                i += 1
            elif i == offsets[a + 1] or words[j] < words[i]:
                lacking_in_a *= 1 - named[j] * (1 - unused_by_a)
                j += 1
            else:
                # The word's rate is judged without these two groups.
                both, naming = counts[i] + counts[j], facts[words[i], 1]
                rate = facts[words[i], 0] * max(1 - both / (facts[words[i], 2] + 0.5), 1e-3)
                prior, usual = min(naming * rate / USED_BY, 0.9), min((1 - naming) * rate, USED_BY)
                odds, hit = math.log(prior / (1 - prior)), math.log(USED_BY / usual)
                miss = math.log((1 - USED_BY) / (1 - usual))
                ratio = _log_marginal(both, voices[a] + voices[b], odds, hit, miss) - math.log1p(
                    -prior
                )
                ratio -= _log_marginal(counts[i], voices[a], odds, hit, miss)
                ratio -= _log_marginal(counts[j], voices[b], odds, hit, miss)
                shared, strongest = shared + ratio, max(strongest, ratio)
                i, j = i + 1, j + 1
        silent_a, silent_b = (
            max(_SILENT ** voices[a], _OTHER_ACTS),
            max(_SILENT ** voices[b], _OTHER_ACTS),
        )
        lacking = (silent_a + (1 - silent_a) * lacking_in_a) * (
            silent_b + (1 - silent_b) * lacking_in_b
        )
        ratios[pair] = strongest + _CORRELATED * (shared - strongest) + math.log(lacking)
