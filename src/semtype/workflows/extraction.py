"""From files of events to a file of features."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events, Reading
from semtype.corpus import own_photos
from semtype.corpus.corpus import Corpus, as_corpus
from semtype.corpus.filters import Time
from semtype.features import extraction
from semtype.features.event_search import Limits, coverage_of, search_events
from semtype.features.export import check_features_output, ending_of, write_features
from semtype.features.labels import label_matrix, main_types
from semtype.features.locations import locate
from semtype.formats.event_types import respelled
from semtype.formats.events import read_events, require_photo_columns
from semtype.formats.options import ReadOptions
from semtype.geo.search import check_neighbourhood
from semtype.text.vocabulary import lookup

_COLUMNS_OF_VIEW = {
    "bag-of-words": ("title", "description", "tags"),
    "nearest-events": ("lat", "lon"),
    "nearest-documents": ("lat", "lon"),
}
_WHY_NO_COLUMNS = {
    "bag-of-words": "the {} have no words",
    "nearest-events": "the {} have no types",
    "nearest-documents": extraction.NOTHING_NEAR,
}


class Extracted(NamedTuple):
    """How the inputs were read, and a summary of what was written."""

    readings: tuple[Reading, ...]
    lines: list[str]


def extract_features(
    events: Any,
    output: PathLike | None,
    *,
    view: str,
    photos: Any = None,
    corpus: Corpus | PathLike | None = None,
    known: Any = None,
    k: int | None = None,
    sigma_km: float | None = None,
    method: str = "meanshift-all",
    bandwidth_km: float = 2.5,
    radius_km: float | None = None,
    before: Time | None = None,
    after: Time | None = None,
    past_only: bool = False,
    exclude_own_users: bool = False,
    options: ReadOptions | None = None,
) -> Extracted:
    """Write one view of `events` to `output`, as `semtype features` does."""
    if view not in _COLUMNS_OF_VIEW:
        raise InputError(f"Unknown view {view!r}. Choose {', '.join(_COLUMNS_OF_VIEW)}.")
    check_features_output(output)
    size: dict[str, Any] = {"k": k, "sigma_km": sigma_km}
    if k is not None or sigma_km is not None:
        check_neighbourhood(None if k is None else [k], sigma_km)
    limits = Limits(radius_km, before, after, past_only, exclude_own_users)
    if view != "nearest-documents" and limits != Limits():
        raise InputError("A radius, and filters by time or user, apply only to nearest-documents.")
    columns: Collection[str] = _COLUMNS_OF_VIEW[view]
    optional = []  # read only to recognise the events' own photos
    if view == "nearest-documents":
        columns, optional = own_photos.COLUMNS, ["tags"] if past_only else ["tags", "taken"]

    def read(source: Any) -> Events:
        found = read_events(source, photos, columns=columns, lenient=optional, options=options)
        require_photo_columns(found, _COLUMNS_OF_VIEW[view], view)
        if past_only:
            require_photo_columns(found, ["taken"], "--past-only")
        if exclude_own_users:
            require_photo_columns(found, ["user"], "--exclude-own-users")
        return found

    events, known = read(events), None if known is None else read(known)
    if view == "bag-of-words":
        from semtype.features.bag_of_words import BagOfWords

        features = extraction.view_features(BagOfWords(), events, known)
    elif view == "nearest-events":
        from semtype.features.nearest_events import NearestEvents

        if not len((events if known is None else known).types.flatten()):
            raise InputError("nearest-events needs events with types: give them with --known.")
        nearest = NearestEvents(k or NearestEvents.k, sigma_km, method, bandwidth_km)
        features = extraction.view_features(nearest, events, known)
    else:
        if corpus is None:
            raise InputError("nearest-documents needs a corpus.")
        corpus = as_corpus(corpus)
        places = locate(events, method, bandwidth_km)
        search, of_known = search_events(corpus, events, places, limits), None
        if ending_of(output) != ".h5":
            check_features_output(output, extraction.estimated_entries(search, **size))
        if known is not None:
            of_known = search_events(corpus, known, locate(known, method, bandwidth_km), limits)
        features = extraction.document_features(search, of_known, **size)

    if not len(features.column_names) and len(events):
        whose = "events" if known is None else "known events"
        raise InputError(f"{view} has no columns: {_WHY_NO_COLUMNS[view].format(whose)}.")
    classes, legend = _classes(events, known) if ending_of(output) == ".svm" else (None, [])
    counts = write_features(output, features, events.ids, classes)
    lines = [
        f"Wrote {view} for {len(events):,} events: {len(features.column_names):,} columns, "
        f"{counts.sum():,} values."
    ]
    if empty := int((counts == 0).sum()):
        lines.append(f"  events with nothing to go on, whose rows are zero: {empty:,}")
    if view == "nearest-documents":
        left_out = int(search.own_photo_counts().sum())
        lines += coverage_of(search.corpus, places, limits, left_out).lines()
    return Extracted(events.readings + (() if known is None else known.readings), lines + legend)


def _classes(events: Events, known: Events | None) -> tuple[Array, list[str]]:
    """Each event's type that is most frequent among the known events, from 1, and a legend."""
    known_labels, types = label_matrix((events if known is None else known).types)
    own_labels, own_types = label_matrix(respelled(events, types.to_pylist()).types)
    columns = lookup(own_types, types)
    labels = np.zeros((len(events), len(types) + 1), bool)  # first, the class for no known type
    labels[:, columns + 1] = own_labels
    classes = main_types(labels, np.append(0, known_labels.sum(axis=0)))
    legend = ", ".join(f"{n} {name}" for n, name in enumerate(["none", *types.to_pylist()]))
    return classes, [f"  classes: {legend}"]
