"""The one likelihood: how much better one occasion explains two groups of outings than two do.

docs/detection-model.md has the equations. A group's photographers come at about one time, keep to
one place and use the occasion's names; everyone else comes, goes and writes at the usual rates.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from semtype.core.arrays import Array, frozen, offsets_of
from semtype.core.jit import device, kernel
from semtype.core.query import DAWN_HOUR
from semtype.core.segments import best_of, indicator, maxima, means, members, quantiles, sums
from semtype.core.threads import map_ranges
from semtype.detect.grouping.background import Rates
from semtype.detect.outings.clocks import DAY, DAY_CENTRE_HOUR, EXACT, UPLOAD
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.points import centres_of
from semtype.detect.outings.regions import REGION_KM, Regions
from semtype.detect.priors import Priors
from semtype.detect.sparse import entries, matrix, scaled
from semtype.geo.sphere import EARTH_RADIUS_KM

REACH_HOURS = 54.0  # a clock that is a day off, or a festival with a day unphotographed
_COMPARED = 12  # outings of each group whose times are compared
_SURE = 0.999
_CROWD_PEOPLE = 8  # photographers, from whom the hours of an event can be told


class Times(NamedTuple):
    """Each outing's span, and the usual rate of outings then."""

    start: Array
    end: Array
    precision: Array
    per_hour: Array


class Groups(NamedTuple):
    """What the likelihood needs of each group. `outings` and `terms` are ragged arrays."""

    outing_offsets: Array
    outings: Array
    people: Array
    listing: Array  # the scheduled event that it holds, or -1
    is_show: Array  # whether its outings keep to a few hours of the day
    region: Array
    confidence: Array
    region_share: Array  # of all outings at that time
    centre_km: Array  # NaN without a geotag
    variance_km2: Array
    per_km2: Array
    term_offsets: Array
    terms: Array
    is_name: Array  # the posterior probability that the term names the occasion
    name_prior: Array
    word_share: Array
    is_venue_term: Array


class Likelihood:
    """Compares groups of outings against the usual rates of outings at events."""

    def __init__(
        self, outings: Outings, visit: Array, regions: Regions, rates: Rates, name_share: Array,
        priors: Priors,
    ) -> None:  # fmt: skip
        self._outings, self._regions, self._rates, self._priors = outings, regions, rates, priors
        sizes = np.maximum(outings.sizes, 1)
        self._weights = sizes / sums(visit, sizes, len(outings))[visit]  # a visit counts once
        dated = outings.precision == DAY
        start = outings.start - DAY_CENTRE_HOUR * dated
        end = outings.end + (23.99 - DAY_CENTRE_HOUR) * dated
        self._times = Times(*map(frozen, (start, end, outings.precision, rates.per_hour_anywhere)))

        terms = outings.telling_terms
        listed = outings.listing[entries(terms)[0]] >= 0
        # Complex numbers add up the uses and the uses as names in one sparse product.
        self._words = scaled(terms, 1 + 1j * np.where(listed, priors.listed_name, name_share))
        self._word_shares = scaled(terms, rates.word_share)

    def log_ratios(self, group: Array, pairs: Array) -> Array:
        """For pairs of the groups in `group`: the log odds that, if events, they are one event."""
        involved = np.zeros(len(group), bool)
        involved[pairs] = True
        number = np.where(involved, np.cumsum(involved) - 1, -1)
        groups = self._summarise(number[group], int(involved.sum()))
        first, second = map(frozen, number[pairs])
        ratios, size = np.empty(len(first)), len(self._outings.vocabulary)

        def compare(start: int, stop: int) -> None:
            pairs, position = (first[start:stop], second[start:stop]), np.full(size, -1)
            _compare(groups, self._times, self._priors, *pairs, position, ratios[start:stop])

        map_ranges(compare, len(ratios), 1 << 16, "Comparing outings")
        return ratios

    def _summarise(self, group: Array, count: int) -> Groups:
        outings, regions, rates = self._outings, self._regions, self._rates
        offsets, rows = members(group, count)
        label, weights = group[rows], self._weights[rows]
        people = sums(label, weights, count)
        listing = maxima(label, outings.listing[rows], count).astype(np.int64)
        timed = np.where(
            outings.precision[rows] == EXACT, (outings.middle[rows] - DAWN_HOUR) % 24, np.nan
        )
        early, late = quantiles(label, timed, count, [0.25, 0.75])

        odds = regions.confidence[rows] / (2 - _SURE - regions.confidence[rows])
        votes = matrix(odds, label, regions.likeliest[rows], (count, regions.count))
        voter, candidate, odds = entries(votes)
        best = best_of(voter, odds, count)
        region = candidate[best]
        at_home = regions.label[rows] == region[label]
        shares = rates.per_hour[rows] / rates.per_hour_anywhere[rows]

        # A scheduled event is at its venue, wherever its photographers' geotags are.
        at_venue = outings.located[rows] & (outings.listing[rows] >= 0)
        placed = outings.located[rows] & (at_venue | (sums(label, at_venue, count) == 0)[label])
        located, owner = rows[placed], label[placed]
        centre = centres_of(outings.place[located], owner, count) * EARTH_RADIUS_KM
        squares = ((outings.place[located] * EARTH_RADIUS_KM - centre[owner]) ** 2).sum(axis=1)
        squares += outings.spread_km[located] ** 2
        described = (
            offsets,
            rows,
            people,
            listing,
            late - early < self._priors.show_hours,
            region,
            np.minimum(odds[best] / (1 + sums(voter, odds, count)), _SURE),
            np.clip(means(label, shares, count, at_home + 1e-6), 1e-9, 1),
            centre,
            np.nan_to_num(quantiles(owner, squares, count, 0.5)[0]) / 2,
            means(owner, rates.per_km2[located], count),
            *self._names(indicator(group, count, self._weights), people),
        )
        return Groups(*map(frozen, described))

    def _names(self, adding: csr_array, people: Array) -> tuple[Array, ...]:
        """A word names an occasion, and then half its people use it, or has its usual rate."""
        group, terms, totals = entries(adding @ self._words)
        uses, used_by = totals.real, self._priors.name_use
        name_share, rate = totals.imag / uses, (adding @ self._word_shares).data / uses
        prior = np.minimum(name_share * rate / used_by, 0.9)
        usual = np.minimum((1 - name_share) * rate, used_by)
        unused = (people[group] - uses) * np.log((1 - used_by) / (1 - usual))
        # A word on a few photos is as likely a name as on all, but is less surely about the outing.
        counted = np.maximum(uses, 1)
        odds = np.log(prior / (1 - prior)) + counted * np.log(used_by / usual) + unused
        is_name = expit(odds) * np.minimum(uses, 1)
        kept = is_name > 1e-3
        offsets = offsets_of(sums(group[kept], None, len(people)))
        is_venue_term = self._outings.is_venue_term[terms[kept]]
        return offsets, terms[kept], is_name[kept], prior[kept], rate[kept], is_venue_term


@kernel
def _compare(
    groups: Groups, times: Times, priors: Priors, first: Array, second: Array, position: Array,
    ratios: Array,
) -> None:  # fmt: skip
    for pair in range(len(ratios)):
        a, b = first[pair], second[pair]
        if groups.listing[a] >= 0 and groups.listing[b] >= 0:
            ratios[pair] = -np.inf
            continue
        on_time, off_time, other_day = _time_ratios(groups, times, priors, a, b)
        is_adjacent = other_day > 0
        region, spot = _place_ratios(groups, priors, a, b)
        names = _name_ratios(groups, priors, a, b, position)
        all_names, own_name, lacked_by_a, lacked_by_b = names
        people_a, people_b = groups.people[a], groups.people[b]
        silent_a, silent_b = priors.silent**people_a, priors.silent**people_b

        # A venue has sightseers and other events, so at another time only a name of its own counts.
        by_name = min(spot, priors.same_grounds) * math.expm1(own_name)
        has_set_hours = _has_set_hours(groups, a) or _has_set_hours(groups, b)
        same_time = on_time * spot * all_names
        same_time += off_time * (by_name if has_set_hours else spot * all_names)
        same_time *= _either(max(silent_a, priors.other_stage), lacked_by_a)
        same_time *= _either(max(silent_b, priors.other_stage), lacked_by_b)
        # A schedule lists all the days of its events.
        other_day *= max(groups.listing[a], groups.listing[b]) < 0
        new_acts = (
            priors.other_night if groups.is_show[a] and groups.is_show[b] else priors.other_day
        )
        other_day *= by_name
        other_day *= _either(max(silent_a, new_acts), lacked_by_a)
        other_day *= _either(max(silent_b, new_acts), lacked_by_b)
        company = priors.company * max(people_a, people_b) ** priors.crowd_growth
        odds = company * region * (same_time + other_day)
        is_all_day = min(people_a, people_b) >= _CROWD_PEOPLE and not (
            groups.is_show[a] or groups.is_show[b]
        )
        if is_all_day and is_adjacent and _squared_km(groups, a, b) < priors.grounds_km**2:
            odds = max(odds, priors.next_day)
        ratios[pair] = math.log(odds + 1e-300)


@device
def _has_set_hours(groups: Groups, group: int) -> bool:
    return groups.listing[group] >= 0 or (groups.is_show[group] and groups.people[group] >= 3)


@device
def _either(share: float, otherwise: float) -> float:
    return share + (1 - share) * otherwise


@device
def _time_ratios(
    groups: Groups, times: Times, priors: Priors, a: int, b: int
) -> tuple[float, float, float]:
    """The densities of one group's times given the other's, over the usual rate of outings.

    They are for the same hours, for a long session or a wrong clock, and for another day.
    """
    offsets = groups.outing_offsets
    step_a = (offsets[a + 1] - offsets[a] - 1) // _COMPARED + 1
    step_b = (offsets[b + 1] - offsets[b] - 1) // _COMPARED + 1
    on_time = off_time = other_day = compared = 0.0
    for member_a in range(offsets[a], offsets[a + 1], step_a):
        for member_b in range(offsets[b], offsets[b + 1], step_b):
            i, j = groups.outings[member_a], groups.outings[member_b]
            gap = max(times.start[i] - times.end[j], times.start[j] - times.end[i], 0.0)
            usual = math.sqrt(times.per_hour[i] * times.per_hour[j])
            coarsest = max(times.precision[i], times.precision[j])
            compared += 1
            if coarsest == UPLOAD:
                on_time += math.exp(-gap / priors.upload_hours) / priors.upload_hours / 2 / usual
            elif coarsest < UPLOAD and gap < REACH_HOURS:
                if coarsest == DAY:
                    density = (gap == 0) / 24
                else:
                    lengths = times.end[i] - times.start[i] + times.end[j] - times.start[j]
                    density = math.exp(-gap / priors.gap_hours) / max(lengths + 1.2, 3.0)
                    off_time += priors.hours_off * (gap < 10) / 20 / usual
                on_time += density / usual
                apart = abs(times.start[i] + times.end[i] - times.start[j] - times.end[j]) / 2
                off_time += priors.day_off * (abs(apart - 24) < 4) / 8 / usual
                other_day += priors.several_days / 48 / usual
    return on_time / compared, off_time / compared, other_day / compared


@device
def _place_ratios(groups: Groups, priors: Priors, a: int, b: int) -> tuple[float, float]:
    """The likelihood ratios of the groups' regions, and of their places within the region."""
    both = groups.confidence[a] * groups.confidence[b]
    share = max(groups.region_share[a], groups.region_share[b])
    squared_km = _squared_km(groups, a, b)
    if math.isnan(squared_km):
        is_same = groups.region[a] == groups.region[b]
        return 1 - both + both / share if is_same else (1 - both) ** 2, 1.0
    if squared_km > REGION_KM**2:
        return 0.0, 0.0
    is_listed = groups.listing[a] >= 0 or groups.listing[b] >= 0
    roaming = priors.rough_geotag if is_listed else priors.roaming
    variance = groups.variance_km2[a] + groups.variance_km2[b]
    spot = _gaussian(squared_km, variance + priors.spot_km**2)
    grounds = _gaussian(squared_km, variance + priors.grounds_km**2)
    density = spot + (grounds - spot) * (roaming if is_listed else priors.on_grounds)
    return 1 / share, roaming + density / math.sqrt(groups.per_km2[a] * groups.per_km2[b])


@device
def _squared_km(groups: Groups, a: int, b: int) -> float:
    total = 0.0
    for axis in range(3):
        total += (groups.centre_km[a, axis] - groups.centre_km[b, axis]) ** 2
    return total


@device
def _gaussian(squared_km: float, variance_km2: float) -> float:
    return math.exp(-squared_km / variance_km2 / 2) / (2 * math.pi * variance_km2)


@device
def _name_ratios(
    groups: Groups, priors: Priors, a: int, b: int, position: Array
) -> tuple[float, float, float, float]:
    """The ratio from all shared words, the log ratio of the strongest that is not a venue's, and
    the ratios from the names that `a` lacks and that `b` lacks.

    `position` is -1 for every term, before and after.
    """
    offsets, terms, is_name = groups.term_offsets, groups.terms, groups.is_name
    missed_by_a = 1 - (1 - priors.name_use) ** groups.people[a]
    missed_by_b = 1 - (1 - priors.name_use) ** groups.people[b]
    strongest = total = own_name = 0.0
    lacked_by_a = lacked_by_b = 1.0
    for i in range(offsets[a], offsets[a + 1]):
        position[terms[i]] = i
    for j in range(offsets[b], offsets[b + 1]):
        i = position[terms[j]]
        if i < 0:
            lacked_by_a *= 1 - is_name[j] * missed_by_a
            continue
        position[terms[j]] = -1
        prior = min(groups.name_prior[i], groups.name_prior[j])
        ratio = is_name[i] * is_name[j] / prior + (1 - is_name[i]) * (1 - is_name[j]) / (1 - prior)
        # However sure both are of the word, it is no rarer a thing to have than its rate allows.
        limit = priors.name_use / max(groups.word_share[i], groups.word_share[j])
        log_ratio = math.log(max(min(ratio, limit), 1.0))
        strongest, total = max(strongest, log_ratio), total + log_ratio
        own_name = max(own_name, log_ratio * (not groups.is_venue_term[i]))
    for i in range(offsets[a], offsets[a + 1]):
        if position[terms[i]] >= 0:
            lacked_by_b *= 1 - is_name[i] * missed_by_b
            position[terms[i]] = -1
    all_names = math.exp(min(strongest + priors.further_names * (total - strongest), 100.0))
    return all_names, own_name, lacked_by_a, lacked_by_b
