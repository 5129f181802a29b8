"""A query as seeds: each scheduled event enters the model as the outing of a reliable witness."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from semtype.core.arrays import Array
from semtype.core.query import Query, ScheduledEvent
from semtype.core.segments import indicator, sums
from semtype.detect.outings.clocks import EXACT
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.regions import REGION_KM, Regions, cluster_points, infer_regions
from semtype.detect.outings.terms import as_terms
from semtype.detect.schedule import Listing, hours_at
from semtype.detect.sparse import entries, matrix, with_values
from semtype.detect.venues import venue_points
from semtype.text.vocabulary import lookup

_USUAL_HOURS, _USUAL_LENGTH_HOURS = (12, 24), 2.5
_TOPIC_TERM, _VENUE_TERM = 0.3, 0.7  # against 1 for a name of the event or its venue
_REGULAR_SHARE = 0.33  # of a venue's events, that a name must be in to count as the home side's
_PART_OF_A_NAME = 0.15  # such as Foxes of Fleet Foxes


def names_in(query: Query) -> list[str]:
    """Every name in a query."""
    names = [term for topic in query.topics for term in (topic.name, *topic.terms)]
    for venue in query.venues:
        names += [venue.name, *venue.aliases, *venue.terms]
        names += filter(None, (venue.city, venue.district, venue.region))
    return names + [name for event in query.events for name in (*event.terms, *_acts(event.title))]


def _acts(title: str) -> list[str]:
    """A title, and the names that it lists."""
    return [title, *re.split(r"\s+(?:vs?\.?|[-–+@/]|at|with)\s+|[,:;]\s", title, flags=re.I)]


def term_rows(vocabulary: pa.Array, rows: Iterable[Iterable[str | None]]) -> csr_array:
    """For each list of names, a row with 1 for their terms."""
    lists = [list(filter(None, names)) for names in rows]
    ids = lookup(as_terms([name for names in lists for name in names]), vocabulary)
    row = np.repeat(np.arange(len(lists)), [len(names) for names in lists])
    found = matrix(1.0, row[ids >= 0], ids[ids >= 0], (len(lists), len(vocabulary)))
    return with_values(found, np.ones(found.nnz))


def act_terms(vocabulary: pa.Array, events: list[Listing]) -> csr_array:
    """For each scheduled event, a row with its title and the names in it."""
    return term_rows(vocabulary, ([a for name in e.names for a in _acts(name)] for e in events))


def regulars(vocabulary: pa.Array, query: Query, events: list[Listing]) -> csr_array:
    """For each venue, the names that go with it on any day, such as its home club's."""
    venue = np.array([event.venue for event in events], np.int64)
    repeated = indicator(venue, len(query.venues)) @ act_terms(vocabulary, events)
    often = np.maximum(sums(venue, None, len(query.venues)) * _REGULAR_SHARE, 2)
    found = with_values(repeated, repeated.data >= often[entries(repeated)[0]])
    return found.maximum(term_rows(vocabulary, (each.terms for each in query.venues)))


def _venue_terms(vocabulary: pa.Array, query: Query, events: list[Listing]) -> Array:
    names = [name for venue in query.venues for name in (venue.name, *venue.aliases)]
    names += [term for topic in query.topics for term in (topic.name, *topic.terms)]
    rows = vstack([term_rows(vocabulary, [names]), regulars(vocabulary, query, events)])
    return rows.sum(axis=0) > 0


def with_seeds(outings: Outings, query: Query, events: list[Listing]) -> Outings:
    """The outings, and one more for each day of each scheduled event."""
    days = [
        (number, *hours)
        for number, event in enumerate(events)
        for hours in sorted(day for entry in event.entries for day in _opening_hours(entry))
    ]
    outings = replace(outings, is_venue_term=_venue_terms(outings.vocabulary, query, events))
    if not days:
        return outings
    listing, start, end = np.array(days).T
    listing, vocabulary = listing.astype(np.int64), outings.vocabulary
    venue = np.array([event.venue for event in events])
    venues = [query.venues[number] for number in venue]
    topics = {topic.name: topic.terms for topic in query.topics}
    words = (re.findall(r"\w+", " ".join(event.names)) for event in events)
    of_venue = term_rows(vocabulary, ((each.name, *each.aliases) for each in venues))
    for weight, names in (
        (_VENUE_TERM, (each.terms for each in venues)),
        (_TOPIC_TERM, (topics[each.topic] for each in venues)),
    ):
        of_venue = of_venue.maximum(term_rows(vocabulary, names) * weight)
    terms = act_terms(vocabulary, events).maximum(term_rows(vocabulary, words) * _PART_OF_A_NAME)
    terms = terms.maximum(of_venue)
    added = {
        "offsets": outings.offsets[-1],
        "person": outings.person[-1] + 1 + listing,
        "anonymous": False,
        "spell": outings.spell[-1] + 1 + listing,
        "start": start,
        "end": end,
        "precision": EXACT,
        "uploaded": np.nan,
        "spread_km": np.array([each.radius_km for each in venues])[listing] / 2,
        "listing": listing,
    }
    return Outings(
        **{n: np.append(getattr(outings, n), np.full(len(days), v)) for n, v in added.items()},
        photo_rows=outings.photo_rows,
        place=np.vstack([outings.place, venue_points(query)[venue[listing]]]),
        phrases=vstack([outings.phrases, csr_array((len(days), outings.phrases.shape[1]))], "csr"),
        terms=vstack([outings.terms, terms[listing]], "csr"),
        vocabulary=vocabulary,
        is_venue_term=outings.is_venue_term,
    )


def _opening_hours(entry: ScheduledEvent) -> Iterator[tuple[float, float]]:
    """When an entry begins and ends on each of its days, in hours since 1970."""
    last = entry.last_day
    for day in (entry.date + dt.timedelta(n) for n in range((last - entry.date).days + 1)):
        opens, closes = (hours_at(day) + hour for hour in _USUAL_HOURS)
        if day == entry.date and entry.time is not None:
            opens = hours_at(day, entry.time)
            closes = max(closes if entry.end else opens, opens + _USUAL_LENGTH_HOURS)
        if day == last and entry.closes:
            closes = hours_at(entry.closes.date(), entry.closes.time())
        yield min(opens, closes), closes


def regions_with_venues(
    outings: Outings, query: Query, events: list[Listing]
) -> tuple[Regions, Array]:
    """The regions of the outings, which may name a venue's city, and those of the venues."""
    labels = cluster_points(np.vstack([outings.place, venue_points(query)]), REGION_KM)
    known, of_venue = labels[: len(outings)], labels[len(outings) :]
    cities = [venue.city or venue.name for venue in query.venues]
    by_name = {city: region for city, region in zip(cities, of_venue, strict=True) if region >= 0}
    for number in np.flatnonzero(of_venue < 0):
        of_venue[number] = by_name.setdefault(cities[number], labels.max() + 1)
    seeds = np.flatnonzero(outings.listing >= 0)
    known[seeds] = of_venue[[events[number].venue for number in outings.listing[seeds]]]

    names = term_rows(outings.vocabulary, ((v.city, v.district, v.region) for v in query.venues))
    region, term, _ = entries(indicator(of_venue, of_venue.max() + 1) @ names)
    unique = sums(term, None, len(outings.vocabulary))[term] == 1
    return infer_regions(outings, known, (term[unique], region[unique])), of_venue
