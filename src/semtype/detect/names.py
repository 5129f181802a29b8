"""Words as the names of events.

A word either names an event, and then about half of its photographers use it, or turns up at its
usual rate. Summing over both gives the evidence of shared words and of words that one side lacks.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, frozen
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges
from semtype.detect.sparse import entries, sigmoid

USED_BY = 0.5  # the share of an event's photographers who use one of its names
_SILENT = 0.2  # the share who use none
_OTHER_ACTS = 0.03  # the chance that another day of an event has its own names
_OTHER_STAGE = 0.003  # and that part of one day's crowd has
_CORRELATED = 0.6  # names come together, so all but the strongest count for less


def compare_names(
    uses: csr_array, voices: Array, words: Array, pairs: Array, other_day: Array
) -> Array:
    """Log ratios, from their words, that pairs of groups are one event rather than two.

    `uses` counts each word's users in each group. `words` has a row a word: its rate among
    outings at events, and the share of its uses that name an event.
    """
    involved = np.zeros(len(voices), bool)
    involved[pairs] = True
    uses, voices, pairs = uses[involved], voices[involved], (np.cumsum(involved) - 1)[pairs]
    rows, terms, counts = entries(uses)
    named = _name_probability(counts, voices[rows], words[terms, 0], words[terms, 1])
    groups = (
        frozen(uses.indptr, np.int64),
        frozen(terms),
        frozen(counts),
        frozen(named),
        frozen(voices),
    )
    ratios = np.empty(pairs.shape[1])

    def compare(start: int, stop: int) -> None:
        first, second, apart = (frozen(each[start:stop]) for each in (*pairs, other_day))
        _compare(*groups, frozen(words), first, second, apart, ratios[start:stop])

    map_ranges(compare, len(ratios), 1 << 15, "Comparing outings")
    return ratios


def _name_probability(uses: Array, voices: Array, rate: Array, naming: Array) -> Array:
    """The probability that a word names an event, when `uses` of its `voices` people used it."""
    prior = np.minimum(naming * rate / USED_BY, 0.9)
    usual = np.minimum((1 - naming) * rate, USED_BY)
    unused = (voices - uses) * np.log((1 - USED_BY) / (1 - usual))
    return sigmoid(np.log(prior / (1 - prior)) + uses * np.log(USED_BY / usual) + unused)


@device
def _log_marginal(uses: float, voices: float, log_odds: float, hit: float, miss: float) -> float:
    odds = log_odds + uses * hit + (voices - uses) * miss
    return max(odds, 0.0) + math.log1p(math.exp(-abs(odds)))


@device
def _shared(a: float, b: float, voices_a: float, voices_b: float, words: Array, word: int) -> float:
    """The log ratio from a word that `a` of one group and `b` of the other use."""
    rate = words[word, 0]
    prior = min(words[word, 1] * rate / USED_BY, 0.9)
    usual = min((1 - words[word, 1]) * rate, USED_BY)
    odds, hit = math.log(prior / (1 - prior)), math.log(USED_BY / usual)
    miss = math.log((1 - USED_BY) / (1 - usual))
    together = _log_marginal(a + b, voices_a + voices_b, odds, hit, miss) - math.log1p(-prior)
    apart = _log_marginal(a, voices_a, odds, hit, miss)
    ratio = together - apart - _log_marginal(b, voices_b, odds, hit, miss)
    # However sure both are of the word, it is no rarer a thing to have than its rate allows.
    return min(ratio, max(math.log(USED_BY / rate), 0.0))


@kernel
def _compare(
    offsets: Array, terms: Array, counts: Array, named: Array, voices: Array, words: Array,
    first: Array, second: Array, other_day: Array, ratios: Array,
) -> None:  # fmt: skip
    for pair in range(len(ratios)):
        a, b = first[pair], second[pair]
        i, j = offsets[a], offsets[b]
        unused_by_a, unused_by_b = (1 - USED_BY) ** voices[a], (1 - USED_BY) ** voices[b]
        lacking_in_a = lacking_in_b = 1.0
        shared = strongest = 0.0
        while i < offsets[a + 1] or j < offsets[b + 1]:
            if j == offsets[b + 1] or (i < offsets[a + 1] and terms[i] < terms[j]):
                lacking_in_b *= 1 - named[i] * (1 - unused_by_b)
                i += 1
            elif i == offsets[a + 1] or terms[j] < terms[i]:
                lacking_in_a *= 1 - named[j] * (1 - unused_by_a)
                j += 1
            else:
                ratio = _shared(counts[i], counts[j], voices[a], voices[b], words, terms[i])
                shared, strongest = shared + ratio, max(strongest, ratio)
                i, j = i + 1, j + 1
        least = _OTHER_ACTS if other_day[pair] else _OTHER_STAGE
        silent_a, silent_b = max(_SILENT ** voices[a], least), max(_SILENT ** voices[b], least)
        lacking = silent_a + (1 - silent_a) * lacking_in_a
        lacking *= silent_b + (1 - silent_b) * lacking_in_b
        ratios[pair] = strongest + _CORRELATED * (shared - strongest) + math.log(lacking)
