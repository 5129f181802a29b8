"""Agglomeration: groups of outings merge while one event explains them better than two things."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from semtype.core.arrays import Array, frozen
from semtype.core.jit import kernel
from semtype.core.segments import maxima, sums
from semtype.detect.grouping.background import Background
from semtype.detect.grouping.likelihood import REACH_HOURS, Likelihood
from semtype.detect.outings.clocks import UNKNOWN
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.pairs import distinct, neighbours_among, neighbours_in_time, pair_keys
from semtype.detect.outings.regions import Regions
from semtype.detect.sparse import entries

_HOPELESS = -7.0  # log odds below which a pair is not looked at again
_DECISIVE = 6.0  # log odds above which a pair need not wait for better ones
_CROWD_VISITS = 5  # visits; a group of so many may absorb any number of smaller ones in one round
_MOST_ROUNDS = 40
_OVERNIGHT_HOURS = 18


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each outing's group, and the probability that it belongs there."""

    group: Array
    belonging: Array
    count: int

    @classmethod
    def of(cls, labels: Array, belonging: Array) -> "Grouping":
        distinct_labels, group = np.unique(labels, return_inverse=True)
        return cls(group, belonging, len(distinct_labels))

    def total(self, values: Array | None) -> Array:
        """Each group's sum of its outings' values, or their number."""
        return sums(self.group, values, self.count)


def candidate_pairs(outings: Outings, regions: Regions, background: Background) -> Array:
    """Outings that are next to each other in time among those with a name, a spot or a region."""
    rows, terms, uses = entries(outings.telling_terms)
    hours, everyone, region = outings.middle, np.arange(len(outings)), regions.label
    telling = (uses * background.name_share > 0.02) | (outings.listing[rows] >= 0)
    rows, terms = rows[telling], terms[telling]
    pairs = [
        neighbours_in_time(background.words.key[telling], rows, hours, 3, REACH_HOURS),
        neighbours_in_time(region, everyone, hours, 2, 3),
    ]
    for cells in background.cells.values():
        pairs.append(neighbours_in_time(cells.key, background.located, hours, 2, _OVERNIGHT_HOURS))
    if not outings.located.all():
        anywhere = neighbours_in_time(terms, rows, hours, 3, REACH_HOURS)
        pairs.append(anywhere[:, ~outings.located[anywhere].all(axis=0)])
    if (is_seed := outings.listing >= 0).any():
        pairs.append(neighbours_among(terms, rows, hours, is_seed, REACH_HOURS))
    found = distinct(np.concatenate(pairs, axis=1))
    dated = (outings.precision[found] != UNKNOWN).all(axis=0)
    return found[:, dated & (outings.person[found[0]] != outings.person[found[1]])]


def merge(
    start: Grouping, log_odds: Array, pairs: Array, likelihood: Likelihood, least: float = 0.0
) -> Grouping:
    """Merge the best pairs of groups, round after round, while that is likelier than not.

    `log_odds` says how likely each group is to be an event, and `pairs` are outings to compare.
    A group that is no event by itself needs only log odds of `least` to join another.
    """
    merged, log_odds = _merge(start, log_odds, pairs, likelihood, least)
    # Two crowds can fit although the outings by which they touch did not.
    in_crowd = (merged.total(None) >= _CROWD_VISITS)[merged.group]
    return _merge(merged, log_odds, pairs[:, in_crowd[pairs].all(axis=0)], likelihood, least)[0]


def _merge(
    start: Grouping, log_odds: Array, pairs: Array, likelihood: Likelihood, least: float
) -> tuple[Grouping, Array]:
    """The merged groups, and their log odds."""
    group, log_odds, count = start.group, log_odds.copy(), start.count
    sizes, joined = np.ones(count), np.full(count, np.nan)
    pairs = distinct(group[pairs])
    ratios = np.full(pairs.shape[1], np.nan)
    for _ in range(_MOST_ROUNDS):
        stale = np.flatnonzero(np.isnan(ratios))
        if len(stale):
            ratios[stale] = likelihood.log_ratios(group, pairs[:, stale])
        gain = log_expit(log_odds[pairs]).sum(axis=0) + ratios
        margin = gain - least * (log_odds[pairs].min(axis=0) < 0)
        hosts, guests, chosen = _choose(pairs, margin, sizes)
        if not len(chosen):
            break
        for ends in (hosts, guests):
            joined[ends] = np.where(sizes[ends] == 1, gain[chosen], joined[ends])
        log_odds += sums(hosts, log_odds[guests] + np.logaddexp(0, ratios[chosen]), count)
        sizes += sums(hosts, sizes[guests], count)

        new, changed = np.arange(count), np.zeros(count, bool)
        new[guests], changed[hosts], changed[guests] = hosts, True, True
        group, moved = new[group], changed[pairs].any(axis=0)
        again = distinct(new[pairs[:, moved & (gain > _HOPELESS)]])
        kept = ~moved & (gain > _HOPELESS)
        pairs = np.concatenate([pairs[:, kept], again], axis=1)
        ratios = np.append(ratios[kept], np.full(again.shape[1], np.nan))
    belonging = np.where(np.isnan(joined), 1, expit(joined))[start.group]
    return Grouping.of(group, start.belonging * belonging), log_odds[np.unique(group)]


def _choose(pairs: Array, margin: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """The hosts, the guests and the pairs to merge in this round. No guest is also a host."""
    chosen = np.flatnonzero(margin > 0)
    ends, margin = pairs[:, chosen], margin[chosen]
    # A weak pair waits until its groups' strong ones have merged, and is then judged anew.
    best = maxima(ends.ravel(), np.tile(margin, 2), len(sizes))[ends].max(axis=0)
    is_ready = margin >= np.minimum(best - 1, _DECISIVE)
    ends = np.where(sizes[ends[0]] >= sizes[ends[1]], ends, ends[::-1])
    order = np.lexsort((pair_keys(ends), -margin))
    hosts, guests, accepted = *ends[:, order], is_ready[order]
    _match(frozen(hosts), frozen(guests), frozen(sizes), np.zeros(len(sizes), np.int8), accepted)
    return hosts[accepted], guests[accepted], chosen[order][accepted]


_FREE, _WAITING, _HOST, _GUEST = range(4)


@kernel
def _match(hosts: Array, guests: Array, sizes: Array, role: Array, accepted: Array) -> None:
    """Go through the pairs, best first. `accepted` comes in as which of them are ready."""
    for pair in range(len(hosts)):
        host, guest = hosts[pair], guests[pair]
        if sizes[host] >= _CROWD_VISITS > sizes[guest]:
            accepted[pair] = role[host] != _GUEST and role[guest] == _FREE
        else:
            accepted[pair] &= role[host] < _HOST and role[guest] < _HOST
        if accepted[pair]:
            role[host], role[guest] = _HOST, _GUEST
        else:
            role[host], role[guest] = max(role[host], _WAITING), max(role[guest], _WAITING)
