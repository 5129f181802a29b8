"""Outings: the runs in which people shoot. Detection judges these rather than single photos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype import progress
from semtype.arrays import Array, frozen, offsets_of, row_of_each
from semtype.detect.clocks import DAY, EXACT, night_of, read_clocks
from semtype.detect.terms import photo_terms
from semtype.geo.sphere import EARTH_RADIUS_KM, unit_vectors
from semtype.jit import device, kernel
from semtype.tables import Photos
from semtype.text.vocabulary import encode, hashes

_LONGEST_PAUSE_HOURS = 4.0
_LONGEST_OUTING_HOURS = 12.0
_FURTHEST_KM = 1.5
_TYPICAL_PHOTOS = 8
_FULL_SHARE = 0.25  # a term on this share of an outing's photos describes the whole outing
_REMEMBERED = 8  # the latest outings kept for each term
_CELLS = 1 << 16  # map squares, hashed; each acts as one more term


@dataclass(frozen=True, eq=False)
class Outings:
    """Outing `i` is the photos `photo_rows[offsets[i]:offsets[i + 1]]`, in order of time.

    A person's outings are adjacent. Where photos have no user, each outing is a person.
    """

    offsets: Array
    photo_rows: Array
    person: Array
    start: Array  # hours since 1970
    end: Array
    precision: Array
    uploaded: Array
    place: Array  # unit vectors; NaN without a geotag
    terms: csr_array  # from near 0 for a stray word to 1 for one that describes the outing
    vocabulary: pa.Array

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def middle(self) -> Array:
        return (self.start + self.end) / 2

    @cached_property
    def night(self) -> Array:
        return night_of(self.middle)

    @cached_property
    def located(self) -> Array:
        return ~np.isnan(self.place[:, 0])


def find_outings(photos: Photos, phrases: Sequence[str] = ()) -> Outings:
    """Split photos into outings, whatever their order. `phrases` are sure to be terms."""
    tokens = photo_terms(photos, phrases)
    with progress.task("Finding outings"):
        users, _ = encode(photos.column("user"))
        clocks = read_clocks(photos, users)
        series = (users.astype(np.int64) + 1) * 4 + clocks.precision
        order = np.argsort(hashes(photos.column("photo_id")))
        order = order[np.lexsort((clocks.hours[order], series[order]))]
        hours, series, tokens = clocks.hours[order], series[order], tokens.take(order)
        lat, lon = photos.values("lat")[order], photos.values("lon")[order]
        located = np.flatnonzero(~np.isnan(lat))
        points = unit_vectors(lat[located], lon[located])
        point_of = np.full(len(order), -1)
        point_of[located] = np.arange(len(located))

        size = len(tokens.vocabulary)
        commonness = (np.bincount(tokens.ids, minlength=size) + 1) / (len(order) + 200)
        anonymous = hours[series < 4]
        crowd = max(len(anonymous) / _TYPICAL_PHOTOS / max(len(np.unique(anonymous // 24)), 1), 1)
        outing = np.empty(len(order), np.int64)
        count = _follow(
            frozen(offsets_of(np.unique(series, return_counts=True)[1])), frozen(series),
            frozen(hours), frozen(point_of), frozen(points * EARTH_RADIUS_KM),
            frozen(tokens.offsets), frozen(tokens.ids), frozen(commonness), float(crowd), outing,
            np.full((size + _CELLS + 1, _REMEMBERED), -1, np.int32), np.zeros((size, 2), np.int64),
            np.zeros((len(order), 9)),
        )  # fmt: skip

        members = np.argsort(outing, kind="stable")
        sizes = np.bincount(outing, minlength=count)
        offsets = offsets_of(sizes)
        first, last = members[offsets[:-1]], members[offsets[1:] - 1]
        terms = tokens.gather(offsets, members).counts()
        shares = terms.data / np.maximum(_FULL_SHARE * sizes, 1)[row_of_each(terms.indptr)]
        terms.data = np.minimum(shares, 1)
        sums = np.stack([np.bincount(outing[located], axis, count) for axis in points.T], axis=1)
        norms = np.linalg.norm(sums, axis=1, keepdims=True)
        user = users[order[first]]
        person = np.cumsum((user < 0) | (np.diff(user, prepend=-1) != 0)) - 1
        return Outings(
            offsets, order[members], person, hours[first], hours[last],
            clocks.precision[order[first]], clocks.uploaded[order[first]],
            sums / np.where(norms > 0, norms, np.nan), terms, tokens.vocabulary,
        )  # fmt: skip


# Columns of the kernel's table of outings. _X, _Y and _Z hold the mean of the geotags, in km.
_START, _END, _GEOTAGS, _X, _Y, _Z, _VOTER, _VOTES, _MISSES = range(9)


@kernel
def _follow(
    bounds: Array, series: Array, hours: Array, point_of: Array, points: Array, offsets: Array,
    ids: Array, commonness: Array, crowd: float, outing: Array, recent: Array, days: Array,
    table: Array,
) -> int:  # fmt: skip
    """Let each photo, in order of time, join the likeliest open outing or begin a new one.

    A series is one person's photos of one precision, or all those without a user, among which
    `crowd` outings begin a day. `recent` has the last outings to use each term.
    """
    count = 0
    candidates = np.empty(4096, np.int64)
    for block in range(len(bounds) - 1):
        begin, stop, oldest = bounds[block], bounds[block + 1], count
        known, precision = series[begin] >= 4, series[begin] % 4
        active_days = _count_days(begin, stop, hours, offsets, ids, days) if known else 0
        for photo in range(begin, stop):
            point, found, weight = point_of[photo], 0, 0.0
            for position in range(offsets[photo] - 2, offsets[photo + 1]):
                term, vote = _term(position - offsets[photo], position, ids, points, point, recent)
                if term < len(commonness):
                    # A word that this person uses on most days tells nothing apart.
                    habit = (days[term, 1] - 1) / (active_days + 1) if known else 0.0
                    vote = max(math.log(0.5 / max(commonness[term], habit)), 0.0)
                    weight += min(vote / 3, 1.0)
                for slot in range(_REMEMBERED):
                    other = recent[term, slot]
                    if other < oldest:
                        break
                    if table[other, _VOTER] != photo + 1:
                        if found == len(candidates):
                            break
                        table[other, _VOTER] = photo + 1
                        table[other, _VOTES] = table[other, _MISSES] = 0
                        candidates[found] = other
                        found += 1
                    table[other, _VOTES] += vote
                    table[other, _MISSES] -= min(vote / 3, 1.0)

            best, best_odds = count, 0.0
            for other in candidates[:found]:
                odds = _time_odds(table, other, hours[photo], precision, 1.0 if known else crowd)
                misses = min(weight + table[other, _MISSES], 2.0 if precision == EXACT else 4.0)
                odds += (0.6 if known else 0.8) * table[other, _VOTES] - 0.6 * misses
                if point >= 0 and table[other, _GEOTAGS] > 0:
                    squared_km = 0.0
                    for axis in range(3):
                        squared_km += (points[point, axis] - table[other, _X + axis]) ** 2
                    odds += 2.0 if squared_km < _FURTHEST_KM**2 else -np.inf
                if odds > best_odds:
                    best, best_odds = other, odds
            if best == count:
                table[best, _START] = hours[photo]
                count += 1
            outing[photo], table[best, _END] = best, hours[photo]
            if point >= 0:
                table[best, _GEOTAGS] += 1
                for axis in range(3):
                    step = points[point, axis] - table[best, _X + axis]
                    table[best, _X + axis] += step / table[best, _GEOTAGS]
            for position in range(offsets[photo] - 2, offsets[photo + 1]):
                term, _ = _term(position - offsets[photo], position, ids, points, point, recent)
                _move_to_front(recent, term, best)
        if known:
            for position in range(offsets[begin], offsets[stop]):
                days[ids[position], 0] = days[ids[position], 1] = 0
    return count


@device
def _term(
    place: int, position: int, ids: Array, points: Array, point: int, recent: Array
) -> tuple[int, float]:
    """A photo's terms follow two more: one that every photo has, and its 300 m map square."""
    if place >= 0:
        return np.int64(ids[position]), 0.0
    if place == -2 or point < 0:
        return len(recent) - 1, 0.0
    cell = 0
    for axis in range(3):
        cell = cell * 7919 + math.floor(points[point, axis] / 0.3)
    return len(recent) - 2 - cell % _CELLS, 3.0


@device
def _count_days(
    begin: int, stop: int, hours: Array, offsets: Array, ids: Array, days: Array
) -> int:
    """Note in `days` the last day and the number of days on which a series uses each term."""
    day = 0
    for photo in range(begin, stop):
        day += photo == begin or hours[photo] - hours[photo - 1] > 12
        for position in range(offsets[photo], offsets[photo + 1]):
            days[ids[position], 1] += days[ids[position], 0] != day
            days[ids[position], 0] = day
    return day


@device
def _time_odds(table: Array, outing: int, hour: float, precision: int, a_day: float) -> float:
    """Log odds that a photo continues an outing, against one of `a_day` new ones beginning."""
    pause = hour - table[outing, _END]
    if pause > _LONGEST_PAUSE_HOURS or hour - table[outing, _START] > _LONGEST_OUTING_HOURS:
        return -np.inf
    if precision != EXACT:
        return (2.0 if precision == DAY else 1.0) - math.log(a_day)
    density = 4.5 * math.exp(-6 * pause) + 0.3 * math.exp(-1.2 * pause)  # mostly minutes
    return math.log(density * 24 / a_day)


@device
def _move_to_front(recent: Array, term: int, outing: int) -> None:
    carried = outing
    for slot in range(_REMEMBERED):
        carried, recent[term, slot] = np.int64(recent[term, slot]), carried
        if carried == outing or carried < 0:
            break
