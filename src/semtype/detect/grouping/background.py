"""What is usual in a region: how many outings an hour, at which places, and with which words.

A place's and a word's usual rates are measured outside the few days around each outing, so that
a festival does not make its own name and grounds look common.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.jit import kernel
from semtype.core.segments import maxima, starts_of_runs, sums
from semtype.detect.outings.clocks import EXACT, UPLOAD
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.pairs import by_keys_and_time
from semtype.detect.outings.regions import Regions
from semtype.detect.outings.terms import is_one_form
from semtype.detect.priors import Priors
from semtype.detect.sparse import entries
from semtype.geo.sphere import EARTH_RADIUS_KM, degrees
from semtype.lexicon import Matches

SAME_DAYS_HOURS = 84.0  # on either side
_SEASON_HOURS = 45 * 24.0  # for the number of outings
_USUAL_HOURS = 160 * 24.0  # for places and words: short of a yearly festival's last edition
_BURST_HOURS = (3.0, 30.0)  # a show's crowd, and a festival's
_BUSY_OUTINGS = 30.0  # beyond so many in the same days, more of them are a crowd and no usual rate
_CELL_KM = (0.25, 1.2)
_GRID_SHIFTS = (0.0, 0.5)
_TOWN_KM2 = 60.0  # over which the prior spreads a region's outings
_FEW_OUTINGS = 20.0  # the weight of the prior against a region's outings on other days
_UNSEEN = 0.1  # uses added to every word, so that none has a rate of zero
_GENRE_SHARE = 0.03  # of outings at events, the least that have a word such as `concert`


@dataclass(frozen=True, eq=False)
class Rates:
    """What is usual around each outing."""

    per_hour: Array  # outings in its region, at that time of day and year
    per_hour_anywhere: Array
    per_km2: Array  # the density of the region's outings at its place, as a share of them all
    word_share: Array  # for each entry of `terms`, the share of the region's outings with the word


class Timeline:
    """Items of outings, such as their words, for counting those with one key by time."""

    def __init__(self, outings: Array, hours: Array, *keys: Array) -> None:
        self._order = by_keys_and_time(outings, hours, *keys)
        self._hours = frozen(hours[outings[self._order]])
        begins = np.any([starts_of_runs(each[self._order]) for each in keys], axis=0)
        self._bounds = frozen(np.append(np.flatnonzero(begins), len(outings)))
        self.key = np.empty(len(outings), np.int64)  # numbered from 0
        self.key[self._order] = np.cumsum(begins) - 1
        self.key_count = len(self._bounds) - 1

    def total(self, weights: Array) -> Array:
        """For each item, the weight of all with its key."""
        return sums(self.key, weights, self.key_count)[self.key]

    def near(self, weights: Array, reach_hours: float) -> Array:
        """For each item, the weight of those with its key within reach, itself included."""
        found, order = np.empty(len(weights)), frozen(self._order)
        _sum_windows(self._bounds, self._hours, order, frozen(weights, float), reach_hours, found)
        return found

    def hours_covered(self, reach_hours: float) -> Array:
        """For each item, the time within reach that lies between its key's first and last."""
        hours = np.empty(len(self.key))
        hours[self._order] = self._hours
        first, last = self._hours[self._bounds[:-1]], self._hours[self._bounds[1:] - 1]
        before, after = hours - first[self.key], last[self.key] - hours
        return np.minimum(before, reach_hours) + np.minimum(after, reach_hours)


@kernel
def _sum_windows(
    bounds: Array, hours: Array, order: Array, weights: Array, reach_hours: float, found: Array
) -> None:
    for key in range(len(bounds) - 1):
        first = stop = bounds[key]
        total = 0.0
        for item in range(bounds[key], bounds[key + 1]):
            while stop < bounds[key + 1] and hours[stop] <= hours[item] + reach_hours:
                total += weights[order[stop]]
                stop += 1
            while hours[first] < hours[item] - reach_hours:
                total -= weights[order[first]]
                first += 1
            found[order[item]] = max(total, 0.0)


class Background:
    """The outings indexed by region, place and word, so that rates can be had for any weights."""

    def __init__(
        self, outings: Outings, regions: Regions, matches: Matches, priors: Priors
    ) -> None:
        everyone, hours, region = np.arange(len(outings)), outings.middle, regions.label
        self._outings, self._regions, self._priors = outings, regions, priors
        self._anywhere = Timeline(everyone, hours, np.zeros_like(everyone))
        self.in_region = Timeline(everyone, hours, region)
        self._rows, terms, self._uses = entries(outings.telling_terms)
        self.words = Timeline(self._rows, hours, terms, region[self._rows])
        # An outing of no known region is compared with those of all regions.
        self._has_no_region = ~regions.is_known
        self._words_anywhere = self.words
        if self._has_no_region.any() and not self._has_no_region.all():
            self._words_anywhere = Timeline(self._rows, hours, terms)
        self.located = located = np.flatnonzero(outings.located)
        self.cells = {
            (km, shift): Timeline(located, hours, grid_cells(outings.place[located], km, shift))
            for km in _CELL_KM
            for shift in _GRID_SHIFTS
        }
        self.spots = [self.cells[_CELL_KM[0], shift] for shift in _GRID_SHIFTS]
        # A person's outings on one bare date count as one, and a schedule's as none.
        self.weights = 1.0 * ((outings.listing < 0) & (outings.precision <= UPLOAD))
        self.by_person = nights = Timeline(everyone, hours, outings.person)
        self.weights /= np.where(outings.precision == EXACT, 1, nights.near(np.ones(len(hours)), 0))
        self._genre = (matches.event * is_one_form(matches))[terms]
        self.usual = self._rates(np.ones(len(outings)))
        # Snow comes in bursts too, but names nothing.
        self.may_name = np.maximum(1 - 2 * matches.everyday[terms], 0.05)
        self.name_share = self._name_shares() * self.may_name

    @cached_property
    def reliability(self) -> Array:
        """For each outing, from 0 to 1: how well other days show what is usual in its region."""
        others = self._outings_near(self.weights, _USUAL_HOURS)
        others = np.maximum(others - self._outings_near(self.weights, SAME_DAYS_HOURS), 0)
        return (others + 0.2 * _FEW_OUTINGS) / (others + _FEW_OUTINGS)

    def strongest_names(self) -> Array:
        """For each outing, how far the likeliest name among its words is above the prior."""
        excess = (self.name_share - self._priors.name_share).clip(0) * self._uses
        return maxima(self._rows, excess, len(self._outings))

    def at_events(self, weights: Array) -> Rates:
        """The rates of outings at events. `weights` says how much each outing counts as one."""
        rates = self._rates(weights)
        return replace(rates, word_share=np.maximum(rates.word_share, _GENRE_SHARE * self._genre))

    def _rates(self, weights: Array) -> Rates:
        region, weights = self.in_region, weights * self.weights
        relative = weights * (region.total(self.weights) + 3) / (region.total(weights) + 0.5)
        anywhere = self._per_hour(self._anywhere, weights)
        return Rates(
            per_hour=np.where(self._has_no_region, anywhere, self._per_hour(region, weights)),
            per_hour_anywhere=anywhere,
            per_km2=self._per_km2(relative),
            word_share=self._word_shares(relative),
        )

    def _per_hour(self, timeline: Timeline, weights: Array) -> Array:
        outings = self._outings
        near = timeline.near(weights, SAME_DAYS_HOURS)
        others = np.maximum(timeline.near(weights, _SEASON_HOURS) - near, 0)
        days = np.maximum(timeline.hours_covered(_SEASON_HOURS) / 24, 2)
        usual_near = np.maximum(others / days * SAME_DAYS_HOURS / 12, _BUSY_OUTINGS)
        per_day = (others + usual_near * np.log1p(near / usual_near) + 0.3) / days

        exact, hour = outings.precision == EXACT, np.floor(outings.middle).astype(np.int64) % 24
        slots = timeline.key * 24 + hour
        counts = sums(slots, weights * exact, timeline.key_count * 24).reshape(-1, 24) + 0.5
        smooth = sum(np.roll(counts, step, 1) * np.exp(-(step**2) / 2) for step in range(-3, 4))
        profile = (smooth / np.sum(smooth, axis=1, keepdims=True)).ravel()
        return per_day * np.where(exact, profile[slots], 1 / 24)

    def _per_km2(self, weights: Array) -> Array:
        placed, located = weights * self._outings.located, self.located
        region = self.in_region
        others = (region.near(placed, _USUAL_HOURS) - region.near(placed, SAME_DAYS_HOURS))[located]
        density = np.zeros(len(located))
        for (km, _), cells in self.cells.items():
            here = cells.near(weights[located], _USUAL_HOURS) - cells.near(
                weights[located], SAME_DAYS_HOURS
            )
            density += np.maximum(here, 0) / km**2 / len(self.cells)
        per_km2 = np.full(len(weights), np.nan)
        spread = 0.1 * others + 10
        per_km2[located] = (density + spread / _TOWN_KM2) / (others + spread)
        return per_km2

    def _outings_near(self, weights: Array, reach_hours: float) -> Array:
        """For each outing, the weight of its region's outings within reach."""
        near = self.in_region.near(weights, reach_hours)
        if self._words_anywhere is self.words:
            return near
        return np.where(self._has_no_region, self._anywhere.near(weights, reach_hours), near)

    def _uses_near(self, uses: Array, reach_hours: float) -> Array:
        """For each use of a word, the weight of its uses in that region within reach."""
        near = self.words.near(uses, reach_hours)
        if self._words_anywhere is self.words:
            return near
        anywhere = self._words_anywhere.near(uses, reach_hours)
        return np.where(self._has_no_region[self._rows], anywhere, near)

    def _word_shares(self, weights: Array) -> Array:
        uses = self._uses * weights[self._rows]
        near, all_near = (
            self._uses_near(uses, SAME_DAYS_HOURS),
            self._outings_near(weights, SAME_DAYS_HOURS),
        )
        all_others = (self._outings_near(weights, _USUAL_HOURS) - all_near)[self._rows]
        # With few other days to go by, a word is as common as it is on these.
        # That is surer the more uses it has.
        guess = (near + 0.3) / (all_near[self._rows] + 100 / (1 + (near / 5) ** 2))
        doubt = _FEW_OUTINGS**2 / (_FEW_OUTINGS + all_others)
        others = np.maximum(self._uses_near(uses, _USUAL_HOURS) - near, 0)
        return (others + doubt * guess + _UNSEEN) / (all_others + doubt)

    def _name_shares(self) -> Array:
        """For each use of a word, the share of the word's uses that come in bursts, as names do."""
        uses, words = self._uses * self.weights[self._rows], self.words
        in_burst = np.zeros(len(uses))
        for hours in _BURST_HOURS:
            others = self._outings_near(self.weights, hours) - self.weights
            expected = np.maximum(others, 0)[self._rows] * self.usual.word_share
            company = self._uses_near(uses, hours) - uses
            excess = (company - expected - np.sqrt(expected)) / np.maximum(company, 1)
            in_burst = np.maximum(in_burst, excess)
        bursts = words.total(in_burst * uses)
        own = np.minimum(bursts, 2)  # the two who are compared must not vouch for their own word
        prior = 3 * self._priors.name_share
        return np.clip((bursts - own + prior) / (words.total(uses) - own + 3), 0.002, 0.9)


def grid_cells(points: Array, side_km: float, shift: float) -> Array:
    """Number the squares of a grid of equal areas in which these points lie."""
    lat, lon = np.radians(degrees(points))
    step = side_km / EARTH_RADIUS_KM
    row = np.floor(lat / step + shift)
    column = np.floor(lon * np.cos((row + 0.5 - shift) * step) / step + shift)
    return np.unique((row.astype(np.int64) << 32) + column.astype(np.int64), return_inverse=True)[1]
