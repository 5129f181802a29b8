"""The evidence, time aside, that an outing was at a site, and at one event there."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.arrays import Array, row_of_each, take_rows
from semtype.detect.lexicon import Lexicon
from semtype.detect.names import USED_BY, name_probability
from semtype.detect.outings import Outings
from semtype.detect.sites import Sites
from semtype.detect.sparse import cells, entries, indicator, strongest, with_values

_INSIDE = 3000.0  # the likelihood ratio of a geotag at a venue
_SILENT = 0.1  # the share of a crowd whose words say nothing about the event
# Of the others, the shares who give no word for the topic, the site and the event.
_NO_TOPIC, _NO_SITE, _NO_NAME = 0.2, 0.45, 0.35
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

    def take(self, rows: Array) -> "Words":
        return Words(self.log_ratio[rows], self.best[rows])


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
    radius, has_point = (
        np.pad(sites.radius_km, (0, pad))[site],
        np.pad(sites.has_point, (0, pad))[site],
    )
    beside = 0.1 * np.exp(-np.maximum(km - radius, 0) / (0.03 + 0.15 * radius))
    geotag = np.nan_to_num(_INSIDE * np.where(km <= radius, 1, beside))
    place = np.where(has_point & outings.located[outing], geotag, place)
    kept = place > 1e-3
    outing, site = outing[kept], site[kept]

    row, term, weight = _terms_of(outings, outing)
    kinds = (lexicon.topic, sites.topic[site]), (lexicon.site, site), (lexicon.visitors, site)
    words = [_sum(row, term, weight, np.exp(cells(t, of[row], term)), len(site)) for t, of in kinds]
    return Visits(outing, site, km[kept], place[kept], *words)


def event_names(
    outings: Outings, sites: Sites, lexicon: Lexicon, naming: Array, members: csr_array,
    event_site: Array, outing: Array, event: Array,
) -> Words:  # fmt: skip
    """The evidence from an event's names: those scheduled, and those its other members use."""
    listed = sites.event_names.copy()
    listed.resize((members.shape[0], listed.shape[1]))
    uses = members @ outings.terms
    row, term, weight = _terms_of(outings, outing)
    own = cells(members, event, outing)[row]
    scheduled, others = (
        cells(listed, event[row], term),
        cells(uses, event[row], term) - own * weight,
    )
    kept = (scheduled > 0) | (others > 0.1)
    row, term, weight, own, scheduled, others = (
        a[kept] for a in (row, term, weight, own, scheduled, others)
    )

    site = event_site[event[row]]
    lift = cells(lexicon.topic, sites.topic[site], term) + cells(lexicon.site, site, term)
    rate = np.minimum(lexicon.usual.rate(sites.city[site], term) * np.exp(lift), USED_BY)
    voices = members.sum(axis=1)[event[row]] - own
    named = name_probability(np.maximum(others, 0), voices, rate, naming[term]) * np.minimum(
        others, 1
    )
    named = np.maximum(named, 0.8 * scheduled)
    return _sum(row, term, weight, 1 - named + named * USED_BY / rate, len(outing))


def attendance_ratio(visits: Visits, rows: Array, names: Words, has_names: Array) -> Array:
    """The likelihood ratio that these visits are to an event, given the evidence of its names."""
    words = visits.topic_words.ratio(_NO_TOPIC) * visits.site_words.ratio(_NO_SITE)
    words = words[rows] * names.ratio(1 - (1 - _NO_NAME) * has_names)
    return visits.place[rows] * (_SILENT + (1 - _SILENT) * words)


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
