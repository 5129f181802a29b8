"""The query set against a collection: its venues, their look-alikes, and who was in which city.

A site is a venue, or a rival: all other places of a topic in one of its venues' cities, or
anywhere. Rivals are what let a show next door explain its own photos.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.core.query import Query
from semtype.detect.outings import Outings
from semtype.detect.places import (
    CITY_KM,
    Belief,
    believe,
    follow_people,
    gather_points,
    place_words,
)
from semtype.detect.schedule import Listing, hours_at, last_day
from semtype.detect.sparse import best_columns, entries, indicator, matrix, with_values
from semtype.detect.terms import as_terms
from semtype.detect.venues import near_venues, venue_points
from semtype.text.vocabulary import lookup

MARGIN_KM = 0.5  # a geotag further than this outside a venue is elsewhere
_FEWEST_PASSING = 3e-4  # the least share of geotagged outings that cross a venue by chance
_ENOUGH_GEOTAGS = 10  # in a city, for its words to be learned from geotags alone
_CITY_NAME_RATIO = 8.0
_REGULAR_SHARE = 0.33  # of a venue's events, that a name must be in to count as the home side's
_PART_WEIGHT = 0.06  # one word of a longer name, such as Foxes of Fleet Foxes


@dataclass(frozen=True, eq=False)
class Sites:
    """The venues come first. The last city is "anywhere". Matrices have a column a term."""

    venues: int
    topic: Array
    city: Array
    radius_km: Array
    inside: Array  # the likelihood ratio of a geotag at the venue; 0 if it has no coordinates
    cities: Belief
    distances: csr_array  # outings x venues: 1 + their photos' km, for those within the margin
    venue_names: csr_array
    regulars: csr_array  # names that go with a venue on any day, such as its home club's
    topic_terms: csr_array
    event_names: csr_array  # a row a listing


def phrases_of(query: Query) -> list[str]:
    """Every name in a query."""
    names = [term for topic in query.topics for term in (topic.name, *topic.terms)]
    for venue in query.venues:
        names += [venue.name, *venue.aliases, *venue.terms, venue.city or "", venue.region or ""]
        names.append(venue.district or "")
    return names + [name for event in query.events for name in (*event.terms, *_acts(event.title))]


def _acts(title: str) -> list[str]:
    """A title, and the names that it lists."""
    return [title, *re.split(r"\s+(?:vs?\.?|[-–+@/]|at|with)\s+|[,:;]\s", title, flags=re.I)]


def survey(outings: Outings, query: Query, events: list[Listing]) -> Sites:
    """Everything about the query and the collection that the search does not change."""
    venues, topics = query.venues, [topic.name for topic in query.topics]
    points = venue_points(query)
    names = _terms(outings, [[a for name in e.names for a in _acts(name)] for e in events])
    parts = _terms(outings, [re.findall(r"\w+", " ".join(e.names)) for e in events])
    event_names = names.maximum(parts * _PART_WEIGHT)
    event_venue = np.array([event.venue for event in events], np.int64)
    repeated = indicator(event_venue, len(venues)) @ names
    often = np.maximum(np.bincount(event_venue, minlength=len(venues)) * _REGULAR_SHARE, 2)
    regulars = with_values(repeated, repeated.data >= often[entries(repeated)[0]]).maximum(
        _terms(outings, [v.terms for v in venues])
    )
    city, cities = _cities(outings, query, points, events, names.maximum(parts))

    topic = np.array([topics.index(venue.topic) for venue in venues])
    anywhere = [(number, len(cities.prior)) for number in np.unique(topic).tolist()]
    rivals = np.array(sorted({*zip(topic.tolist(), city.tolist(), strict=True), *anywhere}))
    radius_km = np.array([venue.radius_km for venue in venues])
    rows, columns, km = near_venues(outings.place, points, radius_km + MARGIN_KM)
    # Geotags in the margin tell how many pass through the venue's circle with no business there.
    beyond = np.bincount(columns[km > radius_km[columns]], minlength=len(venues))
    passing = beyond / ((1 + MARGIN_KM / radius_km) ** 2 - 1) / (outings.located.sum() + 1000)
    km = np.hypot(km, outings.spread_km[rows])
    return Sites(
        venues=len(venues),
        topic=np.append(topic, rivals[:, 0]),
        city=np.append(city, rivals[:, 1]),
        radius_km=radius_km,
        inside=np.where(np.isnan(points[:, 0]), 0, 1 / (passing + _FEWEST_PASSING)),
        cities=cities,
        distances=matrix(km + 1, rows, columns, (len(outings), len(venues))),
        venue_names=_terms(outings, [(venue.name, *venue.aliases) for venue in venues]),
        regulars=regulars,
        topic_terms=_terms(outings, [(each.name, *each.terms) for each in query.topics]),
        event_names=event_names,
    )


def _terms(outings: Outings, rows: Iterable[Iterable[str]]) -> csr_array:
    """A row of ones for each list of phrases."""
    lists = [list(phrases) for phrases in rows]
    ids = lookup(as_terms([phrase for phrases in lists for phrase in phrases]), outings.vocabulary)
    row = np.repeat(np.arange(len(lists)), [len(phrases) for phrases in lists])
    found = matrix(1.0, row[ids >= 0], ids[ids >= 0], (len(lists), len(outings.vocabulary)))
    return with_values(found, np.ones(found.nnz))


def _cities(
    outings: Outings, query: Query, points: Array, events: list[Listing], titles: csr_array
) -> tuple[Array, Belief]:
    """Each venue's city, and the belief about each outing's."""
    labels, centres = gather_points(np.concatenate([outings.place, points]), CITY_KM)
    geotagged, city, count = labels[: len(outings)], labels[len(outings) :], len(centres)
    by_name = {v.city or v.name: c for v, c in zip(query.venues, city, strict=True) if c >= 0}
    for number in np.flatnonzero(city < 0):
        name = query.venues[number].city or query.venues[number].name
        city[number] = by_name.setdefault(name, count)
        count = max(count, city[number] + 1)
    count += 1  # the last stands for all cities that neither a geotag nor the query tells of
    names = _terms(
        outings, [(v.city or "", v.district or "", v.region or "") for v in query.venues]
    )
    names = indicator(city, count) @ names
    names = with_values(names, np.ones(names.nnz)).T.tocsr()

    sizes = np.bincount(geotagged[geotagged >= 0], minlength=count)
    prior, teachers = sizes / max(sizes.sum(), 1), geotagged
    scarce = np.unique(city[sizes[city] < _ENOUGH_GEOTAGS])
    if len(scarce):
        # Those who name such a city stand in for its geotags, and those who never do for the rest.
        named, weight = best_columns(outings.terms @ names)
        named = np.where(np.isin(named, scarce) & (weight >= 1), named, -1)
        strangers = ~np.isin(outings.person, outings.person[(named >= 0) | outings.located])
        teachers = np.select([geotagged >= 0, strangers], [geotagged, count - 1], named)
        naming = np.bincount(named + 1, minlength=count + 1)[scarce + 1] / len(outings)
        prior[scarce] = np.clip(2 * naming, 0.02, 0.3)
        prior[-1] = max(1 - prior.sum(), 0.1)
        prior /= prior.sum()
    words = place_words(outings, teachers, np.zeros(count, np.int64))
    words = words.maximum(names * np.log(_CITY_NAME_RATIO))
    terms = _without_titles(outings, events, titles, best_columns(words)[0], city)
    return city, follow_people(outings, believe(geotagged, prior, terms @ words))


def _without_titles(
    outings: Outings, events: list[Listing], titles: csr_array, word_city: Array, city: Array
) -> csr_array:
    """The outings' terms, less other cities' names on days when they are in an event's title."""
    days: list[int] = []
    words: list[int] = []
    for number, word, _ in zip(*entries(titles), strict=True):
        event = events[number]
        if word_city[word] not in (-1, city[event.venue]):
            first, last = (
                int(hours_at(d) // 24) for d in (event.date, max(map(last_day, event.entries)))
            )
            days += range(first - 1, last + 2)
            words += [word] * (last - first + 3)
    rows, terms, weights = entries(outings.terms)
    excused = np.isin(
        (outings.night[rows] << 32) + terms,
        (np.array(days, np.int64) << 32) + np.array(words, np.int64),
    )
    return with_values(outings.terms, weights * ~excused)
