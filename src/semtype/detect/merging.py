"""Bayesian agglomeration: groups of outings merge while one event explains them better than two."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.arrays import Array
from semtype.detect.clocks import hourly_rate
from semtype.detect.eventness import Eventness
from semtype.detect.names import compare_names
from semtype.detect.outings import Outings
from semtype.detect.pairs import pair_keys, pairs_of, time_density
from semtype.detect.sparse import best_columns, indicator, sigmoid, strongest
from semtype.geo.sphere import EARTH_RADIUS_KM

_HOPELESS = -7.0  # log odds below which a pair is not looked at again
_MOST_ROUNDS = 40


@dataclass(frozen=True, eq=False)
class Clues:
    """What is known of each outing. `voice` numbers the sets that are one person's occasion."""

    outings: Outings
    voice: Array
    terms: csr_array  # less people's habits
    names: csr_array
    naming: Array  # for each word, the share of its uses that name an event
    cities: csr_array  # the probability of the likeliest one
    spots: csr_array
    spot_city: Array
    spot_centres: Array
    spot_names: Array  # the term that marks each best, or -1
    city_names: Array


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each outing's group and the chance that it belongs; each group's log odds as an event."""

    group: Array
    belonging: Array
    log_odds: Array
    voices: Array
    event_word: Array  # each outing's term that speaks most for an event, or -1


class Merger:
    """Holds the groups, and the candidate pairs between them, from round to round."""

    def __init__(self, clues: Clues, pairs: Array, eventness: Eventness) -> None:
        outings, count = clues.outings, clues.voice.max() + 1
        sizes = np.diff(outings.offsets)
        weights = sizes / np.bincount(clues.voice, sizes)[clues.voice]
        as_voices = indicator(clues.voice, count, weights)
        at_event = sigmoid(eventness.log_odds) * weights
        total = at_event.sum() + 5

        self._clues, self._group, self._event_word = clues, clues.voice, eventness.word
        self._voices, self._uses = np.ones(count), as_voices @ clues.names
        self._log_odds = as_voices @ eventness.log_odds + np.log(eventness.alone_share)
        self._joined = np.full(len(outings), np.nan)  # the log odds of each one's first merge
        self._word_totals = weights @ clues.names
        mean = at_event.mean()
        self._word_rates = (at_event @ clues.names + mean) / total
        self._city_shares, self._spot_shares = (
            (at_event @ each + mean) / (at_event @ each.sum(axis=1) + mean)
            for each in (clues.cities, clues.spots)
        )
        in_city = np.bincount(clues.spot_city, self._spot_shares, len(self._city_shares))
        self._spot_shares /= in_city[clues.spot_city]
        self._cities, self._spots = (as_voices @ _as_odds(p) for p in (clues.cities, clues.spots))

        rate = hourly_rate(outings.middle, outings.precision, at_event) * eventness.alone_share
        timing = time_density(outings, *pairs) / np.sqrt(rate[pairs[0]] * rate[pairs[1]])
        self._link(clues.voice[pairs], timing)

    def merge(self, least_log_odds: float = 0.0) -> Grouping:
        """Merge pairs that are each other's best, round after round, down to these log odds."""
        for _ in range(_MOST_ROUNDS):
            merged = self._merged_log_odds()
            first, second = self._pairs
            apart = np.logaddexp(0, self._log_odds)
            gain = merged - apart[first] - apart[second]
            chosen = _matching(self._pairs, gain, least_log_odds, len(self._voices))
            if not len(chosen):
                break
            self._join(
                first[chosen], second[chosen], merged[chosen], gain[chosen], gain > _HOPELESS
            )
        belonging = sigmoid(
            np.where(np.isnan(self._joined), self._log_odds[self._group], self._joined)
        )
        return Grouping(self._group, belonging, self._log_odds, self._voices, self._event_word)

    def _merged_log_odds(self) -> Array:
        first, second = self._pairs
        clues, voices = self._clues, self._voices
        names = compare_names(
            self._uses, voices, self._pairs, self._word_rates, clues.naming, self._word_totals
        )
        ratio = self._timing * self._place_ratio()
        return self._log_odds[first] + self._log_odds[second] + np.log(ratio + 1e-30) + names

    def _place_ratio(self) -> Array:
        first, second = self._pairs
        (city, city_odds), (spot, spot_odds) = map(best_columns, (self._cities, self._spots))
        in_city = np.minimum(city_odds / (1 + self._cities.sum(axis=1)), 0.999)
        at_spot = np.minimum(spot_odds / (1 + self._spots.sum(axis=1)), 0.995)
        both = in_city[first] * in_city[second]
        same_city = (city[first] == city[second]) / np.append(self._city_shares, 1)[city[first]]
        ratio = 1 - both + both * same_city

        known = np.flatnonzero((spot[first] >= 0) & (spot[second] >= 0))
        first, second = first[known], second[known]
        centres, shares = self._clues.spot_centres, self._spot_shares
        km = np.linalg.norm(centres[spot[first]] - centres[spot[second]], axis=1) * EARTH_RADIUS_KM
        share = np.maximum(shares[spot[first]], shares[spot[second]])
        # Most events keep to a spot; some fill a park, and a few run through the city.
        near = 0.87 * (km == 0) / share + 0.1 * (km < 0.8) / np.maximum(share, 0.2) + 0.03
        both = at_spot[first] * at_spot[second]
        ratio[known] *= 1 - both + both * near
        return ratio

    def _join(self, first: Array, second: Array, merged: Array, gain: Array, kept: Array) -> None:
        gains = np.full(len(self._voices), np.nan)
        gains[first] = gains[second] = gain
        self._joined = np.where(np.isnan(self._joined), gains[self._group], self._joined)
        stays = np.ones(len(self._voices), bool)
        stays[second] = False
        new = np.cumsum(stays) - 1
        new[second] = new[first]
        self._log_odds = self._log_odds[stays]
        self._log_odds[new[first]] = merged
        adding = indicator(new, len(self._log_odds))
        self._group, self._voices = new[self._group], adding @ self._voices
        self._uses, self._cities, self._spots = (
            adding @ each for each in (self._uses, self._cities, self._spots)
        )
        self._link(new[self._pairs[:, kept]], self._timing[kept])

    def _link(self, pairs: Array, timing: Array) -> None:
        """Keep one pair for each two groups. Their outings' timings add up: a crowd draws more."""
        between = pairs[0] != pairs[1]
        keys, pair = np.unique(pair_keys(pairs[:, between]), return_inverse=True)
        self._pairs = pairs_of(keys)
        self._timing = np.bincount(pair, timing[between], len(keys))


def _as_odds(shares: csr_array) -> csr_array:
    odds = shares.copy()
    odds.data = odds.data / (1.001 - odds.data)
    return odds


def _matching(pairs: Array, gain: Array, least: float, count: int) -> Array:
    """Disjoint pairs, best first. Weak ones wait until their groups' strong ones have merged."""
    open_pairs, chosen = np.flatnonzero(gain > least), [np.empty(0, np.int64)]
    best_gain = np.full(count, -np.inf)
    for side in pairs:
        np.maximum.at(best_gain, side[open_pairs], gain[open_pairs])
    wanted = np.minimum(best_gain[pairs[:, open_pairs]].max(axis=0) - 1, 6)
    open_pairs = open_pairs[gain[open_pairs] >= wanted]
    # Among near ties a scrambled order pairs up a crowd in few passes, where a sorted one cannot.
    rank = np.minimum(gain, 8) + 0.01 * (np.arange(len(gain)) * 0.6180339887 % 1)
    taken = np.zeros(count, bool)
    for _ in range(4):
        ends = pairs[:, open_pairs].T.ravel()
        best = strongest(ends, np.repeat(rank[open_pairs], 2), count) // 2
        chosen.append(open_pairs[(best[pairs[:, open_pairs]] == np.arange(len(open_pairs))).all(0)])
        taken[pairs[:, chosen[-1]]] = True
        open_pairs = open_pairs[~taken[pairs[:, open_pairs]].any(axis=0)]
    return np.concatenate(chosen)
