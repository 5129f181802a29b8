"""How much the uses of a word or a spot bunch together in time."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.detect.clocks import UPLOAD
from semtype.detect.outings import Outings
from semtype.detect.sparse import entries, strongest
from semtype.geo.sphere import EARTH_RADIUS_KM

_TOGETHER_HOURS = 3.0
_MOST_COMPANY = 3
_SEASON_HOURS = 42.0  # on either side: enough for a three-day festival
_USUALLY_A_NAME = 0.15  # the share of a rare word's uses that name an event, before looking
_NEARLY_ALL, _PARK_KM = 0.7, 0.8
_SMALL_COLLECTION = 150  # outings; so few cannot show that anything is common


def naming_shares(outings: Outings, terms: csr_array) -> Array:
    """For each word, the share of its uses that name an event: how much it comes in bursts."""
    rows, words, uses = _uses(outings, terms)
    anyone = _company(np.zeros(len(outings), np.int64), outings.middle, _TOGETHER_HOURS)
    by_chance = anyone[rows] * (uses[words] - 1) / len(outings)
    # One great crowd must not make its city's name look like an event's wherever it is used.
    company = _company(words, outings.middle[rows], _TOGETHER_HOURS)
    company = np.minimum(company, by_chance + np.sqrt(by_chance) + _MOST_COMPANY)
    expected, met = (np.bincount(words, each, len(uses)) for each in (by_chance, company))
    excess = np.maximum(met - expected - 2 * np.sqrt(2 * expected), 0)
    # A name's user meets about two others.
    shares = np.clip((excess / 2 + 3 * _USUALLY_A_NAME) / (uses + 3), 0.002, 0.9)
    # A word on nearly every outing cannot stand out in bursts. It is a city's name, unless the
    # whole collection is from one place.
    everywhere = uses > _NEARLY_ALL * len(outings)
    if everywhere.any() and _from_one_place(outings):
        shares[everywhere] = np.maximum(shares[everywhere], _USUALLY_A_NAME)
    return shares


def _from_one_place(outings: Outings) -> bool:
    points = outings.place[~np.isnan(outings.place[:, 0])]
    if not len(points):
        return False
    km = np.linalg.norm(points - np.median(points, axis=0), axis=1) * EARTH_RADIUS_KM
    return bool((km < _PARK_KM).mean() > _NEARLY_ALL)


def off_season(outings: Outings, features: csr_array) -> Array:
    """For each column, its rate outside its busiest few days as a share of its overall rate.

    That is the rate at which strangers would share it by chance. The overall rate would make a
    festival's own name look common.
    """
    rows, columns, uses = _uses(outings, features)
    company = _company(columns, outings.middle[rows], _SEASON_HOURS)
    peak = strongest(columns, company, len(uses))
    anyone = _company(np.zeros(len(outings), np.int64), outings.middle, _SEASON_HOURS)
    peak_uses, in_season = (np.append(each + 1, 0)[peak] for each in (company, anyone[rows]))
    others = len(outings) - in_season
    small = _smallness(len(outings) - uses)
    share = (uses - peak_uses + 0.5) / (others + 1 + 50 * small) * len(outings) / (uses + 0.5)
    # A collection of a few days has no off season. If it is large and varied, its own rates hold.
    in_season = np.maximum(in_season, 1)
    least = (1 - others / in_season) * (1 - peak_uses / in_season) * (1 - small)
    return np.minimum(np.maximum(share, least), 1)


def least_days(outings: Outings) -> float:
    """The days that a shorter collection stands for.

    One crowd and little else is taken for a quiet week's only event. A varied collection shows
    how busy its days are.
    """
    crowd = len(outings) if _from_one_place(outings) else outings.terms.sum(axis=0).max(initial=0)
    return max(1 + 6 * float(_smallness(len(outings) - crowd)), 2)


def _smallness(outings: Array | float) -> Array | float:
    """Near 1 for a background of too few outings to show what is usual, and near 0 for many."""
    return 1 / (1 + (outings / _SMALL_COLLECTION) ** 2)


def uses_around(
    outings: Outings, features: csr_array, columns: Array, hours: Array, reach_hours: float
) -> Array:
    """For each of `columns`, its firm uses within reach of the matching one of `hours`."""
    rows, used, _ = _uses(outings, features)
    minutes = np.sort(_minutes(used, outings.middle[rows]))
    last = minutes.searchsorted(_minutes(columns, hours + reach_hours), "right")
    return last - minutes.searchsorted(_minutes(columns, hours - reach_hours))


def _uses(outings: Outings, features: csr_array) -> tuple[Array, Array, Array]:
    """The rows and columns of the firm uses with a date, and each column's count of them."""
    rows, columns, weights = entries(features)
    kept = (weights > 0.3) & (outings.precision[rows] < UPLOAD)
    return rows[kept], columns[kept], np.bincount(columns[kept], minlength=features.shape[1])


def _company(keys: Array, hours: Array, reach_hours: float) -> Array:
    """For each item, how many others with its key are within reach of its time."""
    minutes = _minutes(keys, hours)
    order = np.argsort(minutes)
    minutes, reach, company = minutes[order], int(reach_hours * 60), np.empty(len(keys))
    last, first = (
        minutes.searchsorted(minutes + reach, "right"),
        minutes.searchsorted(minutes - reach),
    )
    company[order] = last - first - 1
    return company


def _minutes(keys: Array, hours: Array) -> Array:
    """Numbers that sort by key and then by time."""
    return (keys << 34) + (hours * 60).astype(np.int64)
