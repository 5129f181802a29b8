"""Equation 4: how often each word stands in the tags, titles and descriptions of an event."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, ranges_by_cost
from semtype.core.tables import Events
from semtype.core.threads import ordered_map, thread_count
from semtype.features.memo import derived
from semtype.features.terms import Terms, TermView
from semtype.text.tokens import Tokens
from semtype.text.words import joined_phrases, words

TEXT_COLUMNS = ("title", "description", "tags")
_LEAST_PHOTOS_A_THREAD = 5_000


def _photo_columns(events: Events, names: tuple[str, ...]) -> tuple[list[pa.Array], Array]:
    """Columns of photos, and the row in them of each event's each photo."""
    photos, rows = events.photos, events.photo_rows
    if len(rows) < 0.75 * len(photos):  # copying these is quicker than reading the others
        return [events.photo_column(name) for name in names], np.arange(len(rows))
    return [photos.column(name) for name in names], rows


def event_words(events: Events, columns: tuple[str, ...] = TEXT_COLUMNS) -> Tokens:
    """A row for each event: the words in these columns of its photos."""
    texts, rows = _photo_columns(events, columns)
    return words(*texts).gather(events.offsets, rows)


def word_counts(events: Events, joined_tags: bool = False) -> Terms:
    """How often each event has each word.

    With `joined_tags`, a tag of several words also counts as the one word that Flickr makes of
    it, so that `Port Macquarie` from one source meets `portmacquarie` from another.
    """
    return derived(events, _with_joined_tags if joined_tags else _word_counts)


def counted(events: Events, tokens_of: Callable[[Events], Tokens]) -> Terms:
    """`Terms.counted(tokens_of(events))`, with a share of the events for each thread."""
    share = max(len(events.photo_rows) // thread_count() + 1, _LEAST_PHOTOS_A_THREAD)
    if len(spans := ranges_by_cost(events.offsets, share)) < 2:
        return Terms.counted(tokens_of(events))
    parts = ordered_map(lambda span: Terms.counted(tokens_of(events[slice(*span)])), spans)
    return Terms.stacked(list(parts))


def _word_counts(events: Events) -> Terms:
    return counted(events, event_words)


def _joined_tags(events: Events) -> Tokens:
    (tags,), rows = _photo_columns(events, ("tags",))
    return joined_phrases(tags).gather(events.offsets, rows)


def _with_joined_tags(events: Events) -> Terms:
    counts, joined = word_counts(events), counted(events, _joined_tags)
    return Terms.summed([counts, joined]) if joined.matrix.nnz else counts


@dataclass(eq=False)
class BagOfWords(TermView):
    """Word counts over the dictionary of the known events, as unit rows.

    With `joined_tags`, as in models, the tag `New York` counts as `newyork` too.
    """

    joined_tags: bool = False

    name = "bag-of-words"

    def terms(self, events: Events) -> Terms:
        return word_counts(events, self.joined_tags)
