"""The default preset: each outing is explained by an event, a visit, a look-alike or nothing.

The explanations compete by rate (outings an hour) times likelihood. Expectation maximisation
learns the words, hours and rates of each from the collection, starting from the query.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype import progress
from semtype.arrays import Array, offsets_of, row_of_each
from semtype.detect import timing
from semtype.detect.clocks import EXACT, UNKNOWN, UPLOAD, daily_profile, hour_of_day, hourly_rate
from semtype.detect.evidence import (
    Visits,
    Words,
    attendance_ratio,
    event_names,
    find_visits,
    standing_ratio,
)
from semtype.detect.lexicon import learn_words
from semtype.detect.names import naming_shares
from semtype.detect.outings import Outings
from semtype.detect.schedule import Listing
from semtype.detect.sites import Sites
from semtype.detect.sparse import cells, indicator, matrix, with_values

_ROUNDS = 5
_SCHEDULED_HAPPENS = 0.9
_FIRST_VISITS_A_DAY = 0.5
_PRIOR_DAYS = 10  # how many days the first guesses of rates are worth
_NIGHT_BITS, _NIGHT_ZERO = 24, 1 << 23


@dataclass(frozen=True, eq=False)
class Attendance:
    """A row for each outing and event that it may belong to. Listings are the first events."""

    outing: Array
    event: Array
    probability: Array
    visit: Array  # its row in `visits`
    visits: Visits
    names: Words
    hours_late: Array  # after the middle of the event
    event_site: Array
    event_night: Array


@dataclass(frozen=True, eq=False)
class _Nights:
    """The nights of sites that some outing may belong to, and the pairs, night after night."""

    site: Array
    night: Array
    listed: Array  # its row in the schedule's nights, or -1
    offsets: Array
    visit: Array


def find_attendance(outings: Outings, sites: Sites, events: list[Listing]) -> Attendance:
    """The probability of each outing's being at each event, scheduled or not."""
    listed_keys, listed_event, listed_hours = _schedule(events)
    count, dated = len(sites.topic), outings.precision != UNKNOWN
    days = len(np.unique(outings.night[dated]))
    everyday = hourly_rate(outings.middle, outings.precision, np.ones(len(outings))) + 0.02
    naming, hour = naming_shares(outings, outings.terms), hour_of_day(outings.middle)
    exact = outings.precision == EXACT
    waking = daily_profile(
        np.bincount(hour[exact], minlength=24) + 5 * (np.arange(24) // 6 % 3 > 0) + 1
    )

    event_site = np.array([event.venue for event in events], np.int64)
    names = indicator(event_site, count) @ with_values(
        sites.event_names, sites.event_names.data > 0.5
    )
    attending = visiting = csr_array((count, len(outings)))
    by_night, known_keys = csr_array((0, len(outings))), np.empty(0, np.int64)
    happens = np.where(np.arange(count) < sites.venues, 0.15, 0.5)
    standing = np.full(count, _FIRST_VISITS_A_DAY) * max(len(outings) / max(days, 1) / 200, 1)
    hours = _usual_hours(sites, listed_keys >> _NIGHT_BITS, listed_hours)
    with progress.task("Finding events", _ROUNDS) as advance:
        for _ in range(_ROUNDS):
            lexicon = learn_words(outings, sites, attending, visiting)
            visits = find_visits(outings, sites, lexicon, names)
            nights = _nights(outings, sites, visits, listed_keys)
            keys = _keys(nights.site, nights.night)
            night = row_of_each(nights.offsets)
            outing = visits.outing[nights.visit]

            # Each listing is one event over all its nights; any other night is its own.
            unlisted = nights.listed < 0
            event = np.where(
                unlisted,
                len(events) + np.cumsum(unlisted) - 1,
                np.append(listed_event, 0)[nights.listed],
            )
            site_of_event = np.append(event_site, nights.site[unlisted])
            _, now, before = np.intersect1d(keys, known_keys, True, return_indices=True)
            members = (
                matrix(1.0, event[now], before, (len(site_of_event), len(known_keys))) @ by_night
            )
            named = event_names(
                outings, sites, lexicon, naming, members, site_of_event, outing, event[night]
            )
            crowd = members.sum(axis=1)[event[night]] - cells(members, event[night], outing)
            has_names = np.where(unlisted[night], 0.8 * (1 - 0.6**crowd), 1)
            ratio = attendance_ratio(visits, nights.visit, named, has_names)

            is_venue = visits.site < sites.venues
            at_hour = timing.by_hour_of_day(hours)[visits.site, hour[visits.outing]]
            at_hour = np.where(is_venue, waking[hour[visits.outing]], at_hour)
            at_hour = np.where(exact[visits.outing], at_hour, 1 / 24)
            stays = standing[visits.site] * at_hour * standing_ratio(visits, sites.venues)
            otherwise = everyday + np.bincount(visits.outing, stays, len(outings))

            told = np.vstack([listed_hours, np.zeros(len(timing.CENTRES))])[nights.listed]
            prior = np.where(told.any(axis=1, keepdims=True), told, hours[nights.site])
            chance = np.where(unlisted, happens[nights.site], _SCHEDULED_HAPPENS)
            since = outings.middle[outing] - 24 * nights.night[night]
            density = timing.densities(since, outings.precision[outing])
            pull = ratio * chance[night] * np.einsum("ij,ij->i", density, prior[night])
            for _ in range(3):  # nights compete for outings, so each is judged given the others
                rest = np.maximum(np.bincount(outing, pull, len(outings))[outing] - pull, 0)
                rates, posterior = timing.weigh_nights(
                    nights.offsets, density, ratio / (otherwise[outing] + rest), prior, chance
                )
                pull = np.sqrt(pull * rates * ratio) if _ < 2 else rates * ratio
            total = otherwise + np.bincount(outing, pull, len(outings))
            probability, stays = pull / total[outing], stays / total[visits.outing]

            by_night, known_keys = (
                matrix(probability, night, outing, (len(keys), len(outings))),
                keys,
            )
            by_night = with_values(by_night, by_night.data * (by_night.data > 0.05))
            stay = matrix(stays * (stays > 0.05), visits.site, visits.outing, attending.shape)
            visiting = csr_array(stay.multiply((np.arange(count) < sites.venues)[:, None]))
            attending = indicator(nights.site, count) @ by_night + stay - visiting
            standing = (
                np.bincount(visits.site, stays, count) + _PRIOR_DAYS * _FIRST_VISITS_A_DAY
            ) / (days + _PRIOR_DAYS)
            free = np.maximum(days - np.bincount(listed_keys >> _NIGHT_BITS, minlength=count), 0)
            held = np.bincount(nights.site, posterior.sum(axis=1) * unlisted, count)
            happens = np.minimum((held + 0.1 * _PRIOR_DAYS) / (free + _PRIOR_DAYS), 0.9)
            hours = _usual_hours(
                sites,
                np.append(listed_keys >> _NIGHT_BITS, nights.site),
                np.vstack([listed_hours, posterior * ~told.any(axis=1, keepdims=True)]),
            )
            uses = by_night @ outings.terms
            rare = (
                (uses.data > 0.5)
                & (lexicon.usual.rate(np.full(uses.nnz, sites.city.max()), uses.indices) < 0.003)
                & (naming[uses.indices] > 0.2)
            )
            names = names + indicator(nights.site, count) @ with_values(uses, rare)
            advance(1)
    middle = posterior @ timing.CENTRES / np.maximum(posterior.sum(axis=1), 1e-300)
    return Attendance(
        outing, event[night], probability, nights.visit, visits, named, since - middle[night],
        site_of_event, np.append(np.zeros(len(events), np.int64), nights.night[unlisted]),
    )  # fmt: skip


def _keys(sites: Array, nights: Array) -> Array:
    return (sites << _NIGHT_BITS) + nights + _NIGHT_ZERO


def _schedule(events: list[Listing]) -> tuple[Array, Array, Array]:
    """The scheduled nights in order: their keys, listings, and hours (zero where not told)."""
    nights: dict[int, tuple[int, Array]] = {}
    for number, event in enumerate(events):
        for entry in event.entries:
            for night, hours in timing.scheduled_nights(entry):
                key = int(_keys(np.int64(event.venue), night))
                first, earlier = nights.get(key, (number, np.zeros(len(timing.CENTRES))))
                nights[key] = first, earlier if hours is None else earlier + hours
    keys = sorted(nights)
    hours = np.array([nights[key][1] for key in keys]).reshape(-1, len(timing.CENTRES))
    hours /= np.maximum(hours.sum(axis=1, keepdims=True), 1e-9)
    return np.array(keys, np.int64), np.array([nights[key][0] for key in keys], np.int64), hours


def _usual_hours(sites: Sites, site: Array, hours: Array) -> Array:
    """Each site's usual hours: those of its own events, its topic's, and then any."""
    own = timing.smoothed(indicator(site, len(sites.topic)) @ hours)
    of_topic = indicator(sites.topic, sites.topic.max() + 1) @ own + 2 * timing.usual_hours()
    own += 4 * (of_topic / of_topic.sum(axis=1, keepdims=True))[sites.topic]
    return own / own.sum(axis=1, keepdims=True)


def _nights(outings: Outings, sites: Sites, visits: Visits, listed_keys: Array) -> _Nights:
    """Pair each visit with the nights that its clock allows."""
    precision = outings.precision[visits.outing]
    back = np.where(precision == UPLOAD, timing.UPLOAD_NIGHTS, 1)
    usable = (precision != UNKNOWN) & (sites.city[visits.site] < sites.city.max())
    offsets = offsets_of((back + 2) * usable)
    visit = row_of_each(offsets)
    night = (outings.night[visits.outing] - back - offsets[:-1])[visit] + np.arange(len(visit))
    keys = _keys(visits.site[visit], night)
    order = np.argsort(keys, kind="stable")
    keys, sizes = np.unique(keys, return_counts=True)
    at = listed_keys.searchsorted(keys)
    listed = np.where(np.append(listed_keys, -1)[at] == keys, at, -1)
    night = (keys & ((1 << _NIGHT_BITS) - 1)) - _NIGHT_ZERO
    return _Nights(keys >> _NIGHT_BITS, night, listed, offsets_of(sizes), visit[order])
