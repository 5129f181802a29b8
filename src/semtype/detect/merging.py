"""Bayesian agglomeration: groups of outings merge while one event explains them better than two."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.detect.clocks import hourly_rate
from semtype.detect.eventness import Eventness
from semtype.detect.names import compare_names
from semtype.detect.outings import Outings
from semtype.detect.pairs import pair_keys, pairs_of, time_density
from semtype.detect.sparse import best_columns, indicator, sigmoid, strongest
from semtype.geo.sphere import EARTH_RADIUS_KM

_HOPELESS = -7.0  # log odds below which a pair is not looked at again
_MOST_ROUNDS = 40
_COMPANY = 2.0  # the further photographers to expect at an event for each one seen
CROWD = 5  # voices, from which a group takes in any number of smaller ones at once
_OTHER_DAY_HOURS = 14


@dataclass(frozen=True, eq=False)
class Clues:
    """What is known of each outing. `voice` numbers the sets that are one person's occasion."""

    outings: Outings
    voice: Array
    terms: csr_array  # less people's habits
    names: csr_array
    naming: Array  # for each word, the share of its uses that name an event
    word_off_season: Array  # see `bursts.off_season`
    spot_off_season: Array
    least_days: float  # see `bursts.least_days`
    cities: csr_array  # the probability of the likeliest one
    spots: csr_array
    spot_city: Array
    spot_centres: Array
    spot_traffic: Array  # the outings there at any one time on an ordinary day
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
        mean = at_event.mean()
        rates = (at_event @ clues.names + mean) / total * clues.word_off_season
        self._words = np.stack([rates, clues.naming], axis=1)
        self._city_shares, self._spot_shares = (
            (at_event @ each + mean) / (at_event @ each.sum(axis=1) + mean)
            for each in (clues.cities, clues.spots)
        )
        in_city = np.bincount(clues.spot_city, self._spot_shares, len(self._city_shares))
        self._spot_shares *= clues.spot_off_season / in_city[clues.spot_city]
        self._cities, self._spots = (as_voices @ _as_odds(p) for p in (clues.cities, clues.spots))

        rate = (
            hourly_rate(outings.middle, outings.precision, at_event, clues.least_days)
            * eventness.alone_share
        )
        timing = _COMPANY * time_density(outings, *pairs) / np.sqrt(rate[pairs[0]] * rate[pairs[1]])
        self._hours = as_voices @ outings.middle  # summed over a group's voices
        self._link(clues.voice[pairs], timing, np.full(len(timing), np.nan))

    def merge(self, loners_log_odds: float = 0.0) -> Grouping:
        """Merge the best pairs, round after round, while that is likelier than not.

        A group that is no event by itself needs only `loners_log_odds` to join another.
        """
        for _ in range(_MOST_ROUNDS):
            stale = np.flatnonzero(np.isnan(self._ratio))
            self._ratio[stale] = self._log_ratio(self._pairs[:, stale])
            first, second = self._pairs
            as_event = -np.logaddexp(0, -self._log_odds)
            gain = as_event[first] + as_event[second] + self._ratio + np.log(self._timing + 1e-30)
            has_loner = np.minimum(self._log_odds[first], self._log_odds[second]) < 0
            margin = gain - loners_log_odds * has_loner
            hosts, guests, chosen = _matching(self._pairs, margin, self._voices)
            if not len(chosen):
                break
            self._join(hosts, guests, gain[chosen], gain > _HOPELESS)
        alone = np.isnan(self._joined)
        belonging = sigmoid(np.where(alone, self._log_odds[self._group], self._joined))
        return Grouping(self._group, belonging, self._log_odds, self._voices, self._event_word)

    def _log_ratio(self, pairs: Array) -> Array:
        """From their words and places, that pairs of groups are one event rather than two."""
        hours = self._hours / self._voices
        other_day = np.abs(hours[pairs[0]] - hours[pairs[1]]) > _OTHER_DAY_HOURS
        names = compare_names(self._uses, self._voices, self._words, pairs, other_day)
        return names + np.log(self._place_ratio(*pairs))

    def _place_ratio(self, first: Array, second: Array) -> Array:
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
        # At a landmark there are always others about, and meeting them is no sign of an event.
        near /= 1 + self._clues.spot_traffic[np.stack([spot[first], spot[second]])].max(axis=0)
        both = at_spot[first] * at_spot[second]
        ratio[known] *= 1 - both + both * near
        return ratio

    def _join(self, hosts: Array, guests: Array, gain: Array, kept: Array) -> None:
        count = len(self._voices)
        gains = np.full(count, np.nan)
        np.fmax.at(gains, hosts, gain)
        gains[guests] = gain
        self._joined = np.where(np.isnan(self._joined), gains[self._group], self._joined)
        apart = np.logaddexp(0, self._log_odds)
        added = np.bincount(hosts, gain + apart[guests], count)
        changed, stays = ~np.isnan(gains), np.ones(count, bool)
        stays[guests] = False
        new = np.cumsum(stays) - 1
        new[guests] = new[hosts]
        self._log_odds = np.where(changed, apart + added, self._log_odds)[stays]
        adding = indicator(new, len(self._log_odds))
        self._group = new[self._group]
        self._voices, self._hours, self._uses, self._cities, self._spots = (
            adding @ each
            for each in (self._voices, self._hours, self._uses, self._cities, self._spots)
        )
        pairs = self._pairs[:, kept]
        ratio = np.where(changed[pairs].any(axis=0), np.nan, self._ratio[kept])
        self._link(new[pairs], self._timing[kept], ratio)

    def _link(self, pairs: Array, timing: Array, ratio: Array) -> None:
        """Keep one pair for each two groups. Their outings' timings add up: a crowd draws more."""
        between = pairs[0] != pairs[1]
        keys, pair = np.unique(pair_keys(pairs[:, between]), return_inverse=True)
        self._pairs = pairs_of(keys)
        self._timing, self._ratio = np.zeros((2, len(keys)))  # a ratio is NaN until scored
        np.add.at(self._timing, pair, timing[between])
        self._ratio[pair] = ratio[between]


def _as_odds(shares: csr_array) -> csr_array:
    odds = shares.copy()
    odds.data = odds.data / (1.001 - odds.data)
    return odds


def _matching(pairs: Array, margin: Array, voices: Array) -> tuple[Array, Array, Array]:
    """The hosts, the guests and the pairs to merge now, best first. No guest is also a host."""
    chosen = np.flatnonzero(margin > 0)
    ends, margin, count = pairs[:, chosen], margin[chosen], len(voices)
    ends = np.where(voices[ends[0]] >= voices[ends[1]], ends, ends[::-1])
    # Among near ties a scrambled order pairs up a crowd in few passes, where a sorted one cannot.
    rank = np.minimum(margin, 8) + 0.01 * (np.arange(len(margin)) * 0.6180339887 % 1)
    best = strongest(ends.ravel(), np.tile(rank, 2), count) % max(len(rank), 1)
    # A weak pair waits until its groups' strong ones have merged, and is then judged anew.
    remaining = np.flatnonzero(rank >= np.minimum(rank[best[ends]].max(axis=0) - 1, 6))
    merging, taken = np.zeros(len(rank), bool), np.zeros(count, bool)
    for _ in range(4):
        firsts = strongest(ends[:, remaining].T.ravel(), np.repeat(rank[remaining], 2), count) // 2
        mutual = remaining[(firsts[ends[:, remaining]] == np.arange(len(remaining))).all(axis=0)]
        merging[mutual] = taken[ends[:, mutual]] = True
        remaining = remaining[~taken[ends[:, remaining]].any(axis=0)]

    hosts, guests = ends
    is_guest = np.zeros(count, bool)
    is_guest[guests[merging]] = True
    drawn = (voices[hosts] >= CROWD) & (voices[guests] < CROWD) & ~is_guest[hosts]
    merging |= drawn & ~taken[guests] & (best[guests] == np.arange(len(rank)))
    return hosts[merging], guests[merging], chosen[merging]
