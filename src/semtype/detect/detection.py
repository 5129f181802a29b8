"""`detect_events`: the photos of the events that a query asks for."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.query import Query
from semtype.core.segments import distinct_counts
from semtype.core.tables import Photos
from semtype.detect.collection import has_text, read_collection
from semtype.detect.found import Findings, FoundEvents, Placed, assemble, count_undated
from semtype.detect.judging.describing import blank_rows, types_of_text
from semtype.detect.paper.classifiers import place_photos
from semtype.detect.priors import MIN_PROBABILITY
from semtype.detect.schedule import Listing, in_order, is_asked_for, listings
from semtype.detect.search import Search
from semtype.detect.seeded import find_at_venues
from semtype.detect.venues import check_against_geotags
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.query import read_query
from semtype.lexicon import TypeSource
from semtype.lexicon.event_types import OTHER
from semtype.text.vocabulary import encode

if TYPE_CHECKING:
    from semtype.features.encoder import Encoder

_OUTSIDE = "events outside the query's period, left out"
_UNSCHEDULED = "events that the schedule lacks"


def detect_events(
    photos: Source,
    query: Query | PathLike,
    *,
    preset: str = "default",
    min_probability: float = MIN_PROBABILITY,
    min_photographers: int = 1,
    scheduled_only: bool = False,
    types: TypeSource = None,
    encoder: "str | Encoder | None" = None,
    schedule: bool = True,
    generic_terms: bool = True,
    other_topics: bool = True,
    outlier_features: bool = True,
    options: ReadOptions | None = None,
) -> FoundEvents:
    """Find the events at a query's venues, scheduled or not, and their photos.

    Args:
        photos: whatever `read_photos` takes, or its result.
        query: a `Query`, or the path of its TOML file.
        preset: "default", or "paper" for the method of Brenner and Izquierdo (2011).
        min_probability: how likely an event must be. The paper preset has no probabilities.
        min_photographers: how many people must have photographed it.
        scheduled_only: leave out the events that the query does not list.
        types: the types and their words, as `load_lexicon` takes them; else the built-in ones.
        encoder: a sentence-transformers model, by hub name or folder, as further evidence.
        schedule: whether to use the query's events.
        generic_terms: whether to use the topics' terms.
        other_topics: whether the paper's classifiers learn from the other topics.
        outlier_features: whether they learn from photos geotagged elsewhere.
        options: how to read the photos.
    """
    if preset not in ("default", "paper"):
        raise InputError(f"The presets are 'default' and 'paper', not {preset!r}.")
    if preset != "paper" and not (other_topics and outlier_features):
        raise InputError("Only --preset paper has other topics and outlier features to leave out.")
    if preset == "paper" and min_probability != MIN_PROBABILITY:
        raise InputError("--preset paper gives no probabilities, so it takes no --min-probability.")
    query = read_query(query) if isinstance(query, str | os.PathLike) else query
    query.check()
    query = query if schedule else replace(query, events=())
    if scheduled_only and not query.events:
        raise InputError("--scheduled-only needs a schedule: [[events]], and no --no-schedule.")
    search = Search.of(min_probability, min_photographers, types, encoder)
    collection, counts = read_collection(photos, options)
    search.check_users(len(collection), collection.has("user"))
    check_against_geotags(query, collection.values("lat"), collection.values("lon"))
    query = in_order(query)
    if not generic_terms:
        query = replace(query, topics=tuple(replace(topic, terms=()) for topic in query.topics))

    if not len(collection):
        events = listings(query)
        findings = Findings(Placed.nothing(), blank_rows(len(events)), None)
    elif preset == "paper":
        placed, events, outliers = place_photos(collection, query, other_topics, outlier_features)
        counts["geographic outliers (geotagged, at no venue)"] = outliers
        findings = Findings(placed, blank_rows(len(events)), 1.0 if len(placed.rows) else None)
    else:
        findings, events = find_at_venues(collection, query, search)

    placed = findings.placed
    asked = np.array([is_asked_for(query, event) for event in events], bool)
    scheduled = np.array([bool(event.entries) for event in events], bool)
    seen = np.bincount(placed.event, minlength=len(events)) > 0
    counts |= {
        _UNSCHEDULED + ", left out" * scheduled_only: int((asked & seen & ~scheduled).sum()),
        "scheduled events with no photos": int((asked & ~seen & scheduled).sum()),
        _OUTSIDE: int((~asked & (seen | scheduled)).sum()),
    }
    wanted = asked & (scheduled | (not scheduled_only))
    is_shared = _photographers(collection, placed, len(events)) >= min_photographers
    table = _table(query, events, findings.events, search)
    placed = placed.filter((wanted & is_shared)[placed.event])
    found = assemble(collection, placed, table, counts | count_undated(collection))
    if len(found):
        return found
    if seen.any() and not (seen & wanted).any():
        note = "The schedule lists none of" if (seen & asked).any() else "The period holds none of"
        return replace(found, notes=(f"{note} the events that were found at the venues.",))
    if len(collection) and findings.likeliest is None:
        note = "Too few photos are geotagged at a venue, or name a venue or a scheduled event."
        return replace(found, notes=(note,))
    notes = search.why_nothing(len(collection), has_text(collection), findings.likeliest)
    return replace(found, notes=notes)


def _photographers(photos: Photos, placed: Placed, count: int) -> Array:
    users = encode(photos.column("user").take(placed.rows))[0]
    return distinct_counts(placed.event, users, count)


def _table(query: Query, events: list[Listing], described: pa.Table, search: Search) -> pa.Table:
    """What the query knows of each event, and otherwise what its photos say."""
    venues = [query.venues[event.venue] for event in events]
    titles = pa.array([event.title or None for event in events], TEXT)
    stand_ins = [f"{venue.name}, {event.date}" for event, venue in zip(events, venues, strict=True)]
    topics = {topic.name: ", ".join([topic.name, *topic.terms]) for topic in query.topics}
    of_topic = types_of_text(pa.array([topics[v.topic] for v in venues], TEXT), search.lexicon)
    # The topic gives the type where the lexicon knows it, and the photos' own words may confirm it.
    is_typed = pc.not_equal(of_topic["type"], OTHER)
    agrees = pc.equal(of_topic["type"], described["type"]).fill_null(False)
    surest = pc.max_element_wise(of_topic["confidence"], described["confidence"])
    confidence = pc.if_else(agrees, surest, of_topic["confidence"])
    by_topic = pc.or_(is_typed, described["type"].is_null())
    return pa.table(
        {
            "label": pc.coalesce(titles, described["label"], pa.array(stand_ins, TEXT)),
            "place": pa.array([", ".join(filter(None, (v.name, v.city))) for v in venues], TEXT),
            "lat": pa.array([venue.lat for venue in venues], pa.float64()),
            "lon": pa.array([venue.lon for venue in venues], pa.float64()),
            "probability": described["probability"],
            "topic": pa.array([venue.topic for venue in venues], TEXT),
            "venue": pa.array([venue.name for venue in venues], TEXT),
            "date": pa.array([event.date for event in events], pa.date32()),
            "scheduled": pa.array([bool(event.entries) for event in events], pa.bool_()),
            "type": pc.if_else(by_topic, of_topic["type"], described["type"]),
            "confidence": pc.round(pc.if_else(by_topic, confidence, described["confidence"]), 3),
        }
    )
