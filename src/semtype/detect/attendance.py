"""The default preset: each outing is explained by an event, a visit, a look-alike or nothing.

The explanations compete by rate (outings an hour) times likelihood. Expectation maximisation
learns the words, hours and rates of each from the collection, starting from the query.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.core import progress
from semtype.core.arrays import Array
from semtype.detect import timing
from semtype.detect.bursts import least_days, naming_shares, off_season
from semtype.detect.clocks import EXACT, UNKNOWN, daily_profile, hour_of_day, hourly_rate
from semtype.detect.evidence import (
    EventNames,
    Visits,
    Words,
    attendance_ratio,
    find_visits,
    standing_ratio,
)
from semtype.detect.lexicon import Lexicon, Usual, learn_words
from semtype.detect.nights import Calendar, Nights, make_calendar, pair_nights
from semtype.detect.outings import Outings
from semtype.detect.schedule import Listing
from semtype.detect.sites import Sites
from semtype.detect.sparse import indicator, matrix, with_values

_ROUNDS = 4
_SCHEDULED_HAPPENS = 0.9
# First guesses, each worth some days of evidence.
_UNSCHEDULED_HAPPENS, _RIVAL_HAPPENS, _VISITS_A_DAY, _PRIOR_DAYS = 0.1, 0.5, 0.5, 10
_LEAST_AN_HOUR = 0.05  # bystanders' outings, even where the collection shows none
_NEGLIGIBLE = 0.05


@dataclass(frozen=True, eq=False)
class Attendance:
    """The probability of each pair of `nights`, and the evidence for it."""

    visits: Visits
    nights: Nights
    names: Words
    probability: Array
    standing: Array  # for each visit, that it is a sightseer's or to an unnamed look-alike
    hours: Array  # each night's posterior over the hypotheses of `timing`
    name_candidates: csr_array  # sites x terms

    def hours_late(self, outings: Outings, pairs: Array) -> Array:
        """How long after the middle of their event these pairs' outings were."""
        night = self.nights.of_pair[pairs]
        middle = (self.hours[night] * timing.CENTRES).sum(axis=1) / self.hours[night].sum(axis=1)
        return outings.middle[self.nights.outing[pairs]] - 24 * self.nights.night[night] - middle


@dataclass(frozen=True, eq=False)
class _Habits:
    """What a round has learned about each site."""

    lexicon: Lexicon
    names: csr_array  # of its events
    happens: Array  # the chance of an event on a night that the schedule leaves free
    hours: Array
    standing_a_day: Array
    everyday: Array  # for each outing, the bystanders' outings in an hour like its own


def find_attendance(outings: Outings, sites: Sites, events: list[Listing]) -> Attendance:
    """The probability of each outing's being at each event, scheduled or not."""
    search = _Search(outings, sites, make_calendar(events))
    with progress.task("Finding events", _ROUNDS) as advance:
        found = search.explain(search.first_guess())
        for _ in range(_ROUNDS - 1):
            advance(1)
            found = search.explain(search.learn(found))
    return found


class _Search:
    def __init__(self, outings: Outings, sites: Sites, calendar: Calendar) -> None:
        self._outings, self._sites, self._calendar = outings, sites, calendar
        self._is_venue = np.arange(len(sites.topic)) < sites.venues
        self._days = len(np.unique(outings.night[outings.precision != UNKNOWN]))
        self._least_days = least_days(outings)
        self._naming = naming_shares(outings, outings.terms)
        self._hour, self._exact = hour_of_day(outings.middle), outings.precision == EXACT
        daytime = (np.arange(24) >= 9) & (np.arange(24) < 19)
        self._visiting_hours = daily_profile(
            np.bincount(self._hour[self._exact], minlength=24) + 1 + 9 * daytime
        )
        whole_names = with_values(sites.event_names, sites.event_names.data == 1)
        self._listed_names = indicator(calendar.listing_site, len(sites.topic)) @ whole_names

    def first_guess(self) -> _Habits:
        outings, everyone = self._outings, np.ones(len(self._outings))
        nobody = csr_array((len(self._is_venue), len(outings)))
        # Crowds cannot yet be told from bystanders, and must not make their own words look common.
        usual = Usual(outings, self._sites, everyone, off_season(outings, outings.terms))
        return _Habits(
            learn_words(outings, self._sites, usual, nobody, nobody),
            self._listed_names,
            np.where(self._is_venue, _UNSCHEDULED_HAPPENS, _RIVAL_HAPPENS),
            self._usual_hours(self._calendar.site, self._calendar.hours),
            np.full(len(self._is_venue), _VISITS_A_DAY),
            self._hourly_rate(everyone),
        )

    def explain(self, habits: _Habits) -> Attendance:
        outings, sites = self._outings, self._sites
        visits = find_visits(outings, sites, habits.lexicon, habits.names)
        nights = pair_nights(outings, visits.outing, visits.site, self._calendar)
        outing, night = nights.outing, nights.of_pair

        by_hour = timing.by_hour_of_day(habits.hours)
        by_hour[self._is_venue] = self._visiting_hours
        at_hour = by_hour[visits.site, self._hour[visits.outing]]
        stays = np.where(self._exact[visits.outing], at_hour, 1 / 24)
        stays *= habits.standing_a_day[visits.site] * standing_ratio(visits, sites.venues)
        otherwise = habits.everyday + np.bincount(visits.outing, stays, len(outings))

        told = nights.hours.any(axis=1, keepdims=True)
        prior = np.where(told, nights.hours, habits.hours[nights.site])
        happens = np.where(nights.listed, _SCHEDULED_HAPPENS, habits.happens[nights.site])
        since = outings.middle[outing] - 24 * nights.night[night]
        density = timing.densities(since, outings.precision[outing])

        def settle(ratio: Array, rates: Array) -> tuple[Array, Array, Array]:
            """Nights compete for outings, so each is judged in the light of the others."""
            for _ in range(2):
                pull = ratio * rates
                rest = np.maximum(np.bincount(outing, pull, len(outings))[outing] - pull, 0)
                strength = ratio / (otherwise[outing] + rest)
                new, hours = timing.weigh_nights(nights.offsets, density, strength, prior, happens)
                rates = np.sqrt(rates * new)  # damped, or two nights would trade places for ever
            return new, hours, otherwise + np.bincount(outing, ratio * new, len(outings))

        # Names are learned from those placed without them, so that no crowd vouches for itself.
        names = EventNames(outings, sites, habits.lexicon, self._naming, nights)
        ratio = attendance_ratio(visits, nights, names.scheduled())
        rates, _, total = settle(ratio, happens[night] * (density * prior[night]).sum(axis=1))
        named, candidates = names.learned(ratio * rates / total[outing])
        ratio = attendance_ratio(visits, nights, named)
        rates, hours, total = settle(ratio, rates)
        probability, stays = ratio * rates / total[outing], stays / total[visits.outing]
        return Attendance(visits, nights, named, probability, stays, hours, candidates)

    def learn(self, found: Attendance) -> _Habits:
        visits, nights, count = found.visits, found.nights, len(self._is_venue)

        def members(chances: Array) -> csr_array:
            kept = chances > _NEGLIGIBLE
            shape = count, len(self._outings)
            return matrix(chances[kept], visits.site[kept], visits.outing[kept], shape)

        at_venue = self._is_venue[visits.site]
        attends = np.bincount(nights.visit, found.probability, len(at_venue))
        attending = members(attends + found.standing * ~at_venue)
        outings, visiting = self._outings, members(found.standing * at_venue)
        bystanders = np.clip(1 - (attending + visiting).sum(axis=0), 0.01, 1)
        usual = Usual(outings, self._sites, bystanders, np.ones(len(outings.vocabulary)))
        stayed = np.bincount(visits.site, found.standing, count)
        held = np.bincount(nights.site, found.hours.sum(axis=1) * ~nights.listed, count)
        free = np.maximum(self._days - np.bincount(self._calendar.site, minlength=count), 0)
        untold = ~nights.hours.any(axis=1)
        return _Habits(
            learn_words(outings, self._sites, usual, attending, visiting),
            self._listed_names + found.name_candidates,
            np.minimum((held + _UNSCHEDULED_HAPPENS * _PRIOR_DAYS) / (free + _PRIOR_DAYS), 0.9),
            self._usual_hours(
                np.append(self._calendar.site, nights.site[untold]),
                np.vstack([self._calendar.hours, found.hours[untold]]),
            ),
            (stayed + _VISITS_A_DAY * _PRIOR_DAYS) / (self._days + _PRIOR_DAYS),
            np.maximum(self._hourly_rate(bystanders), _LEAST_AN_HOUR),
        )

    def _hourly_rate(self, weights: Array) -> Array:
        return hourly_rate(self._outings.middle, self._outings.precision, weights, self._least_days)

    def _usual_hours(self, site: Array, hours: Array) -> Array:
        """Each site's usual hours: those of its own events, then its topic's, then any."""
        topic = self._sites.topic
        own = timing.smoothed(indicator(site, len(topic)) @ hours)
        of_topic = indicator(topic, topic.max() + 1) @ own + 2 * timing.usual_hours()
        own += 4 * (of_topic / of_topic.sum(axis=1, keepdims=True))[topic]
        return own / own.sum(axis=1, keepdims=True)
