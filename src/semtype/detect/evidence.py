"""The evidence, time aside, that an outing was at a site, and at one event there."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, row_of_each, take_rows
from semtype.detect.lexicon import Lexicon
from semtype.detect.names import USED_BY
from semtype.detect.nights import Nights
from semtype.detect.outings import Outings
from semtype.detect.sites import Sites
from semtype.detect.sparse import cells, entries, indicator, matrix, strongest, with_values

_SILENT = 0.1  # the share of a crowd whose words say nothing about the event
# Of the others, the shares who give no word for the topic, the site and the event.
_NO_TOPIC, _NO_SITE, _NO_NAME, _NO_KNOWN_NAME = 0.2, 0.45, 0.3, 0.6
_SCHEDULED_NAME = 0.8  # the chance that people use a name as the schedule spells it
_RARELY_A_NAME = 0.03
_UNUSED = -np.log(1 - USED_BY)  # what one photographer's not using a word costs it as a name
# A geotag elsewhere in the city: people who name the venue may have placed the photo roughly.
_ROUGH_IF_NAMED, _ROUGH = 0.1, 0.003
_CORRELATED = 0.5  # words of one kind come together, so all but the strongest count for less
_TELLING = 1.5  # the log ratio from which a word makes an outing worth judging


@dataclass(frozen=True, eq=False)
class Words:
    """For each outing judged: the log ratio from words of one kind, and the strongest (or -1)."""

    log_ratio: Array
    best: Array

    def ratio(self, if_absent: Array | float) -> Array:
        """The likelihood ratio, which counts the lack of such a word too."""
        return np.exp(np.minimum(self.log_ratio, 25)) - (1 - if_absent) * np.exp(-self.log_ratio)


@dataclass(frozen=True, eq=False)
class Visits:
    """The pairs of an outing and a site that some geotag or word connects."""

    outing: Array
    site: Array
    km: Array  # from the venue; NaN unless geotagged near it
    place: Array  # the likelihood ratio of the geotag or the city
    topic_words: Words
    site_words: Words
    visitor_words: Words


def find_visits(outings: Outings, sites: Sites, lexicon: Lexicon, names: csr_array) -> Visits:
    """Connect outings to sites. `names` (sites x terms) are those of their events."""
    count, terms = len(sites.topic), outings.terms
    own = _telling(lexicon.site) + _telling(lexicon.visitors) + names
    topical = terms @ _telling(lexicon.topic).T @ indicator(sites.topic, lexicon.topic.shape[0])
    cities = sites.cities.shares()
    in_city = (
        with_values(cities, cities.data > 0.1) @ indicator(sites.city, sites.city.max() + 1)[:-1]
    )
    near = sites.distances @ indicator(np.arange(sites.venues), count).T
    at_venues = terms @ own[: sites.venues].T @ indicator(np.arange(sites.venues), count).T + near
    connected = terms @ own.T + near + topical.multiply(in_city)
    connected += topical.multiply(sites.city == sites.city.max())
    connected += at_venues @ _rivals_of(sites)
    outing, site, _ = entries(csr_array(connected))

    anywhere = sites.city[site] == sites.city.max()
    place = np.where(
        anywhere, 1, sites.cities.ratio(outing, np.where(anywhere, 0, sites.city[site]))
    )
    km = cells(near, outing, site) - 1
    km[km < 0] = np.nan
    pad = count - sites.venues
    radius, inside = (
        np.pad(sites.radius_km, (0, pad))[site],
        np.pad(sites.inside, (0, pad))[site],
    )
    beside = 0.1 * np.exp(-np.maximum(km - radius, 0) / (0.03 + 0.15 * radius))
    geotag = np.nan_to_num(inside * np.where(km <= radius, 1, beside))
    named = cells(terms @ sites.venue_names.T, outing, site) > 0
    rough = place * np.where(named, _ROUGH_IF_NAMED, _ROUGH)
    place = np.where((inside > 0) & outings.located[outing], np.maximum(geotag, rough), place)
    kept = place > 1e-3
    outing, site = outing[kept], site[kept]

    row, term, weight = _terms_of(outings, outing)
    kinds = (lexicon.topic, sites.topic[site]), (lexicon.site, site), (lexicon.visitors, site)
    words = [_sum(row, term, weight, np.exp(cells(t, of[row], term)), len(site)) for t, of in kinds]
    return Visits(outing, site, km[kept], place[kept], *words)


class EventNames:
    """The evidence from events' names, for each pair of an outing and a night."""

    def __init__(
        self, outings: Outings, sites: Sites, lexicon: Lexicon, naming: Array, nights: Nights
    ) -> None:
        offsets, positions = take_rows(outings.terms.indptr, nights.outing)
        pair, term = row_of_each(offsets), outings.terms.indices[positions].astype(np.int64)
        event = nights.event[nights.of_pair][pair]
        scheduled = cells(sites.event_names, event, term)
        kept = np.flatnonzero((scheduled > 0) | (naming[term] > _RARELY_A_NAME))
        self._pair, self._term, self._event = pair[kept], term[kept], event[kept]
        self._position, self._scheduled = positions[kept], _SCHEDULED_NAME * scheduled[kept]
        self._weight, self._naming = outings.terms.data[self._position], naming[self._term]
        self._site = nights.site[nights.of_pair][self._pair]
        self._rate = np.minimum(lexicon.rate_at(sites, self._site, self._term), USED_BY)
        self._nights, self._shape = nights, (len(sites.topic), len(outings.vocabulary))

    def scheduled(self) -> Words:
        """From the schedule alone."""
        return self._words(self._scheduled)

    def learned(self, probability: Array) -> tuple[Words, csr_array]:
        """Also from the words of an event's likely photographers; and each site's such words.

        A word names one event of a night at most, so the events that its users fit compete for it.
        """
        chance, nights = probability[self._pair], self._nights
        own = np.log1p(chance * self._weight * (USED_BY / self._rate - 1)) + chance * _UNUSED
        _, cell = np.unique((self._event << 32) + self._term, return_inverse=True)
        crowd = np.bincount(nights.event[nights.of_pair], probability)[self._event]
        prior = np.log(self._naming * self._rate / USED_BY)
        log_odds = prior + np.bincount(cell, own)[cell] - crowd * _UNUSED
        odds = np.exp(np.minimum(log_odds - own + chance * _UNUSED, 300)) * (self._scheduled < 0.5)
        named = odds / (1 + np.bincount(self._position, odds)[self._position])
        likely = (log_odds > -1) & (chance > 0.5)
        names = matrix(1.0, self._site[likely], self._term[likely], self._shape)
        return self._words(np.maximum(named, self._scheduled)), names

    def _words(self, named: Array) -> Words:
        ratio = 1 - named + named * USED_BY / self._rate
        return _sum(self._pair, self._term, self._weight, ratio, len(self._nights.outing))


def attendance_ratio(visits: Visits, nights: Nights, names: Words) -> Array:
    """The likelihood ratio that each pair's outing is at that night's event."""
    words = visits.topic_words.ratio(_NO_TOPIC) * visits.site_words.ratio(_NO_SITE)
    if_unnamed = np.where(nights.listed, _NO_NAME, _NO_KNOWN_NAME)[nights.of_pair]
    words = words[nights.visit] * names.ratio(if_unnamed)
    return visits.place[nights.visit] * (_SILENT + (1 - _SILENT) * words)


def standing_ratio(visits: Visits, venues: int) -> Array:
    """The likelihood ratio that a visit is a sightseer's or, at a rival, to some event or other."""
    look_alike = visits.topic_words.ratio(_NO_TOPIC) * visits.site_words.ratio(0.7)
    return visits.place * np.where(
        visits.site < venues, visits.visitor_words.ratio(_NO_SITE), look_alike
    )


def _rivals_of(sites: Sites) -> csr_array:
    """Sites x sites: each one's rival in its own city."""
    keys = sites.topic * (sites.city.max() + 1) + sites.city
    rival = sites.venues + keys[sites.venues :].searchsorted(keys)
    return indicator(rival, len(keys)).T.tocsr()


def _telling(log_ratios: csr_array) -> csr_array:
    return with_values(log_ratios, log_ratios.data > _TELLING)


def _terms_of(outings: Outings, rows: Array) -> tuple[Array, Array, Array]:
    offsets, positions = take_rows(outings.terms.indptr, rows)
    return row_of_each(offsets), outings.terms.indices[positions], outings.terms.data[positions]


def _sum(row: Array, term: Array, weight: Array, ratio: Array, count: int) -> Words:
    """Add up words' ratios. A stray word counts only as far as it is rare."""
    kept = ratio > 1
    row, term, logs = row[kept], term[kept], np.log1p(weight[kept] ** 2 * (ratio[kept] - 1))
    best = strongest(row, logs, count)
    top = np.append(logs, 0)[best]
    total = top + _CORRELATED * (np.bincount(row, logs, count) - top)
    return Words(total, np.where(top > 1, np.append(term, -1)[best], -1))
