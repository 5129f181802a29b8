"""The kernel that follows photos in order of time and splits them into runs."""

import math

import numpy as np

from semtype.core.arrays import Array, frozen, offsets_of
from semtype.core.jit import device, kernel
from semtype.detect.outings.clocks import DAY, EXACT
from semtype.text.tokens import Tokens

_NO_PAUSE_HOURS, _LONGEST_PAUSE_HOURS = 0.25, 4.0
_LONGEST_RUN_HOURS = 12.0
_FURTHEST_KM = 1.5
_TYPICAL_PHOTOS = 8
_NEW_WORD_SHARE = 0.3  # the share of a photo's words that its run has not used before
_CORRELATED = 0.8  # a photo's words come together, so each counts for less
_REMEMBERED = 8  # the latest runs kept for each term
_CELLS = 1 << 16  # map squares, hashed; each acts as one more term
_MOST_CANDIDATES = 4096
# Columns of the table of runs. _X and the next two hold the mean of the geotags, in km.
_START, _END, _PHOTOS, _GEOTAGS, _VOTER, _VOTES, _X = range(7)


def follow_runs(
    users: Array, precision: Array, hours: Array, located: Array, points_km: Array, tokens: Tokens
) -> Array:
    """Number each photo's run. Photos come sorted by user (-1 for none), precision and time.

    `points_km` are the positions of the photos `located`.
    """
    series, size = (users.astype(np.int64) + 1) * 4 + precision, len(tokens.vocabulary)
    point_of = np.full(len(hours), -1)
    point_of[located] = np.arange(len(located))
    commonness = (np.bincount(tokens.ids, minlength=size) + 1) / (len(hours) + 200)
    anonymous = hours[users < 0]
    crowd = max(len(anonymous) / _TYPICAL_PHOTOS / max(len(np.unique(anonymous // 24)), 1), 4.0)
    bounds = offsets_of(np.unique(series, return_counts=True)[1])
    run = np.zeros(len(hours), np.int64)
    recent = np.zeros((size + _CELLS + 1, _REMEMBERED, 2), np.int32)
    days, table = np.zeros((size, 2), np.int32), np.zeros((len(hours) + 1, _X + 3))
    candidates = np.empty(_MOST_CANDIDATES, np.int64)
    _follow(
        frozen(bounds), frozen(series), frozen(hours), frozen(point_of), frozen(points_km),
        frozen(tokens.offsets), frozen(tokens.ids), frozen(commonness), crowd, run, recent, days,
        table, candidates,
    )  # fmt: skip
    return run - 1


@kernel
def _follow(
    bounds: Array, series: Array, hours: Array, point_of: Array, points: Array, offsets: Array,
    ids: Array, commonness: Array, crowd: float, run: Array, recent: Array, days: Array,
    table: Array, candidates: Array,
) -> None:  # fmt: skip
    """Let each photo join the likeliest open run, or begin a new one. Runs count from 1.

    A series is one person's photos of one precision, or all those without a user, among which
    `crowd` runs begin a day. `recent` has the last runs to use each term, and how often they did.
    """
    count = 1
    for block in range(len(bounds) - 1):
        begin, stop, oldest = bounds[block], bounds[block + 1], count
        known, precision = series[begin] >= 4, series[begin] % 4
        active_days = _count_days(begin, stop, hours, offsets, ids, days) if known else 0
        for photo in range(begin, stop):
            point, best = point_of[photo], run[photo - 1]
            # Most photos follow their owner's last within minutes, and need no weighing.
            follows = known and precision == EXACT and photo > begin
            follows = follows and hours[photo] - hours[photo - 1] < _NO_PAUSE_HOURS
            follows = follows and hours[photo] - table[best, _START] <= _LONGEST_RUN_HOURS
            if not follows or _squared_km(points, point, table, best) >= _FURTHEST_KM**2:
                found, unshared = 0, 0.0
                for position in range(offsets[photo] - 2, offsets[photo + 1]):
                    term = _term(position - offsets[photo], position, ids, points, point, recent)
                    usual = 1.0
                    if term < len(commonness):
                        # A word that this person uses on most days tells nothing apart.
                        habit = (days[term, 1] - 1) / (active_days + 1) if known else 0.0
                        usual = min(max(commonness[term], habit), 1.0)
                        unshared += math.log(_NEW_WORD_SHARE + (1 - _NEW_WORD_SHARE) * usual)
                    found = _vote(recent, term, usual, photo, oldest, table, candidates, found)

                best, best_odds = count, 0.0
                for other in candidates[:found]:
                    odds = _time_odds(
                        table, other, hours[photo], precision, 1.0 if known else crowd
                    )
                    words = _CORRELATED * (unshared + table[other, _VOTES])
                    if known:  # one person's pause says more than a change of words
                        odds += max(words, -1.2 if precision == EXACT else -2.4)
                    else:
                        odds += words * (2 if table[other, _VOTES] == 0 else 1)
                    squared_km = _squared_km(points, point, table, other)
                    if squared_km >= 0:
                        odds += (2.0 if known else 4.0) if squared_km < _FURTHEST_KM**2 else -np.inf
                    if odds > best_odds:
                        best, best_odds = other, odds

            if best == count:
                table[best, _START] = hours[photo]
                count += 1
            run[photo], table[best, _END] = best, hours[photo]
            table[best, _PHOTOS] += 1
            if point >= 0:
                table[best, _GEOTAGS] += 1
                for axis in range(3):
                    step = points[point, axis] - table[best, _X + axis]
                    table[best, _X + axis] += step / table[best, _GEOTAGS]
            for position in range(offsets[photo] - 2, offsets[photo + 1]):
                term = _term(position - offsets[photo], position, ids, points, point, recent)
                _remember(recent, term, best)
        if known:
            for position in range(offsets[begin], offsets[stop]):
                days[ids[position], 0] = days[ids[position], 1] = 0


@device
def _vote(
    recent: Array, term: int, usual: float, photo: int, oldest: int, table: Array,
    candidates: Array, found: int,
) -> int:  # fmt: skip
    """Credit the latest runs that have a photo's term, and count the `candidates` anew."""
    for slot in range(_REMEMBERED):
        other = recent[term, slot, 0]
        if other < oldest:
            break
        if table[other, _VOTER] != photo + 1:
            if found == len(candidates):
                break
            table[other, _VOTER], table[other, _VOTES] = photo + 1, 0
            candidates[found] = other
            found += 1
        share = min(recent[term, slot, 1] / (table[other, _PHOTOS] + 0.5), 1.0)
        table[other, _VOTES] += math.log1p((1 - usual) * share / usual / _NEW_WORD_SHARE / 2)
    return found


@device
def _squared_km(points: Array, point: int, table: Array, run: int) -> float:
    """From a photo to the mean of a run's geotags; -1 if either has none."""
    if point < 0 or table[run, _GEOTAGS] == 0:
        return -1.0
    total = 0.0
    for axis in range(3):
        total += (points[point, axis] - table[run, _X + axis]) ** 2
    return total


@device
def _term(place: int, position: int, ids: Array, points: Array, point: int, recent: Array) -> int:
    """A photo's terms follow two more: one that every photo has, and its 500 m map square."""
    if place >= 0:
        return int(ids[position])
    if place == -2 or point < 0:
        return len(recent) - 1
    cell = 0
    for axis in range(3):
        cell = cell * 7919 + math.floor(points[point, axis] / 0.5)
    return len(recent) - 2 - cell % _CELLS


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
def _time_odds(table: Array, run: int, hour: float, precision: int, a_day: float) -> float:
    """Log odds that a photo continues a run, against one of `a_day` new ones beginning."""
    pause = hour - table[run, _END]
    if pause > _LONGEST_PAUSE_HOURS or hour - table[run, _START] > _LONGEST_RUN_HOURS:
        return -np.inf
    if precision != EXACT:
        return (2.0 if precision == DAY else 1.0) - math.log(a_day)
    density = 4.5 * math.exp(-6 * pause) + 0.3 * math.exp(-1.2 * pause)  # mostly minutes
    return math.log(density * 24 / a_day)


@device
def _remember(recent: Array, term: int, run: int) -> None:
    """Move a run to the front of a term's list, and count the use."""
    slot = 0
    while slot < _REMEMBERED - 1 and recent[term, slot, 0] != run:
        slot += 1
    uses = recent[term, slot, 1] if recent[term, slot, 0] == run else 0
    for later in range(slot, 0, -1):
        recent[term, later, 0] = recent[term, later - 1, 0]
        recent[term, later, 1] = recent[term, later - 1, 1]
    recent[term, 0, 0], recent[term, 0, 1] = run, uses + 1
