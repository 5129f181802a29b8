"""Equation 4: how often each word stands in the tags, titles and descriptions of an event."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array
from semtype.core.tables import Events
from semtype.features.memo import derived
from semtype.features.terms import Terms, TermView
from semtype.text.tokens import Tokens
from semtype.text.words import joined_phrases, words

TEXT_COLUMNS = ("title", "description", "tags")


def _photo_columns(events: Events, names: tuple[str, ...]) -> tuple[list[pa.Array], Array]:
    """Columns of photos, and the row in them of each event's each photo."""
    photos, rows = events.photos, events.photo_rows
    if len(rows) < len(photos):  # a subset, for which most photos need not be read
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


def _word_counts(events: Events) -> Terms:
    return Terms.counted(event_words(events))


def _with_joined_tags(events: Events) -> Terms:
    (tags,), rows = _photo_columns(events, ("tags",))
    counts, joined = word_counts(events), joined_phrases(tags).gather(events.offsets, rows)
    return Terms.summed([counts, Terms.counted(joined)]) if len(joined.ids) else counts


@dataclass(eq=False)
class BagOfWords(TermView):
    """Word counts over the dictionary of the known events, as unit rows.

    With `joined_tags`, as in models, the tag `New York` counts as `newyork` too.
    """

    joined_tags: bool = False

    name = "bag-of-words"

    def terms(self, events: Events) -> Terms:
        return word_counts(events, self.joined_tags)
