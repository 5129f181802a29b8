"""From files of events to a file of features."""

from typing import Any, NamedTuple

import numpy as np

from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events, Reading
from semtype.corpus.corpus import Corpus
from semtype.features import extraction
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
    options: ReadOptions | None = None,
) -> Extracted:
    """Write one view of `events` to `output`, as `semtype features` does."""
    if view not in _COLUMNS_OF_VIEW:
        raise InputError(f"Unknown view {view!r}. Choose {', '.join(_COLUMNS_OF_VIEW)}.")
    check_features_output(output)
    size: dict[str, Any] = {"k": k, "sigma_km": sigma_km}
    if k is not None or sigma_km is not None:
        check_neighbourhood(**size)

    def read(source: Any) -> Events:
        found = read_events(source, photos, columns=_COLUMNS_OF_VIEW[view], options=options)
        require_photo_columns(found, _COLUMNS_OF_VIEW[view], view)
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
        corpus = corpus if isinstance(corpus, Corpus) else Corpus.open(corpus)
        places = locate(events, method, bandwidth_km)
        if ending_of(output) != ".h5":
            check_features_output(output, extraction.estimated_entries(corpus, places, **size))
        known_places = None if known is None else locate(known, method, bandwidth_km)
        features = extraction.document_features(corpus, places, known_places, **size)

    classes, legend = _classes(events, known) if ending_of(output) == ".svm" else (None, [])
    counts = write_features(output, features, events.ids, classes)
    lines = [
        f"Wrote {view} for {len(events):,} events: {len(features.column_names):,} columns, "
        f"{counts.sum():,} values."
    ]
    if empty := int((counts == 0).sum()):
        lines.append(f"  events with nothing to go on, whose rows are zero: {empty:,}")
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
