"""`detect_events`: the photos of the events that a query asks for."""

import os
from dataclasses import replace

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.query import Query
from semtype.detect import paper, verdicts
from semtype.detect.collection import read_collection
from semtype.detect.found import FoundEvents, Placed, assemble
from semtype.detect.schedule import Listing, in_order, is_asked_for, listings
from semtype.detect.venues import check_against_geotags
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.query import read_query


def detect_events(
    photos: Source,
    query: Query | PathLike,
    *,
    preset: str = "default",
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
    query = read_query(query) if isinstance(query, str | os.PathLike) else query
    query.check()
    collection, counts = read_collection(photos, options)
    check_against_geotags(query, collection.values("lat"), collection.values("lon"))
    query = in_order(query if schedule else replace(query, events=()))
    if not generic_terms:
        query = replace(query, topics=tuple(replace(topic, terms=()) for topic in query.topics))

    if not len(collection):
        placed, events = Placed.nothing(), listings(query)
    elif preset == "paper":
        placed, events = paper.place_photos(collection, query, other_topics, outlier_features)
    else:
        placed, events = verdicts.place_photos(collection, query)

    asked = np.array([is_asked_for(query, event) for event in events], bool)
    scheduled = np.array([bool(event.entries) for event in events], bool)
    seen = np.bincount(placed.event, minlength=len(events)) > 0
    counts |= {
        "events that the schedule lacks": int((asked & seen & ~scheduled).sum()),
        "scheduled events with no photos": int((asked & ~seen & scheduled).sum()),
        "events outside the query's period, left out": int((~asked & (seen | scheduled)).sum()),
    }
    return assemble(collection, placed.filter(asked[placed.event]), _table(query, events), counts)


def _table(query: Query, events: list[Listing]) -> pa.Table:
    venues = [query.venues[event.venue] for event in events]
    labels = [e.title or f"{v.name}, {e.date}" for e, v in zip(events, venues, strict=True)]
    return pa.table(
        {
            "label": pa.array(labels, TEXT),
            "place": pa.array([", ".join(filter(None, (v.name, v.city))) for v in venues], TEXT),
            "lat": pa.array([venue.lat for venue in venues], pa.float64()),
            "lon": pa.array([venue.lon for venue in venues], pa.float64()),
            "topic": pa.array([venue.topic for venue in venues], TEXT),
            "venue": pa.array([venue.name for venue in venues], TEXT),
            "date": pa.array([event.date for event in events], pa.date32()),
            "scheduled": pa.array([bool(event.entries) for event in events], pa.bool_()),
        }
    )
