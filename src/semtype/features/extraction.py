"""One view of many events, in pieces, so that the whole need not fit in memory."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import prefetch
from semtype.core.jit import kernel
from semtype.core.tables import Events
from semtype.core.threads import ordered_map
from semtype.corpus.documents import Search
from semtype.geo.sums import Rows

if TYPE_CHECKING:
    from semtype.features.bag_of_words import BagOfWords
    from semtype.features.nearest_events import NearestEvents

NOTHING_NEAR = (
    "no photo of the corpus was found near the {}. Check that they have locations, and that the "
    "corpus, the distance and the filters leave photos to find"
)
_SAMPLE_EVENTS = 100
_AHEAD = 64
_KEPT_ENTRIES = 1 << 26  # up to half a gigabyte is kept from the first pass for the second


class Features(NamedTuple):
    """A row for each event, in consecutive pieces."""

    column_names: pa.Array
    pieces: Iterable[Rows]


def view_features(
    view: "BagOfWords | NearestEvents", events: Events, known: Events | None
) -> Features:
    """A view whose rows fit in memory. Without `known`, the events are their own known events."""
    matrix = view.fit_transform(events) if known is None else view.fit(known).transform(events)
    return Features(view.column_names(), [Rows(matrix.indptr, matrix.indices, matrix.data)])


def document_features(search: Search, known: Search | None, **size: Any) -> Features:
    """The rows of `NearestDocuments`, streamed. `size` is `k` or `sigma_km`.

    A first pass finds the tags near the known events, and a second cuts the rows down to those.
    """
    corpus = search.corpus
    used, entries, kept = np.zeros(corpus.tag_count, bool), 0, []
    for piece in (search if known is None else known).pieces(**size):
        used[piece.columns] = True
        entries += len(piece.columns)
        if known is None and entries <= _KEPT_ENTRIES:
            kept.append(piece)
    tags = np.flatnonzero(used)
    again = known is not None or entries > _KEPT_ENTRIES
    pieces = search.pieces(**size) if again else (kept.pop(0) for _ in range(len(kept)))
    return Features(corpus.tags(tags), cut_to(column_numbers(tags, corpus.tag_count), pieces))


def column_numbers(tags: Array, tag_count: int) -> Array:
    """For each of a corpus's tags, its place among `tags` from 1, or 0. A tag of -1 is absent."""
    numbers = np.zeros(tag_count + 1, np.int32)
    numbers[tags] = np.arange(1, len(tags) + 1)
    return frozen(numbers[:-1])


def cut_to(columns: Array, pieces: Iterable[Rows]) -> Iterator[Rows]:
    """Rows over a corpus's tags, as unit rows over those that have `column_numbers`."""

    def cut(piece: Rows) -> Rows:
        count = _cut(*piece, columns)
        return Rows(piece.offsets, piece.columns[:count], piece.values[:count])

    return ordered_map(cut, pieces)


def estimated_entries(search: Search, **size: Any) -> int:
    """About how many values `document_features` will give, from a sample of the located events."""
    located = np.flatnonzero(np.diff(search.groups))
    sample = located[:: max(len(located) // _SAMPLE_EVENTS, 1)]
    entries = sum(len(piece.columns) for piece in search.sample(sample).pieces(**size))
    return entries * len(located) // max(len(sample), 1)


@kernel
def _cut(offsets: Array, columns: Array, values: Array, column_of: Array) -> int:
    """In place: renumber columns (from 1; 0 drops one) and scale rows to unit length again."""
    start = filled = 0
    for row in range(1, len(offsets)):
        square = 0.0
        for i in range(start, offsets[row]):
            prefetch(column_of, columns[min(i + _AHEAD, len(columns) - 1)])
            column = column_of[columns[i]]
            columns[filled], values[filled] = column - 1, values[i]
            square += np.float64(values[filled]) ** 2 * (column > 0)
            filled += column > 0
        for i in range(offsets[row - 1], filled):
            values[i] *= 1 / math.sqrt(square)
        start, offsets[row] = offsets[row], filled
    return filled
