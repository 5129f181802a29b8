"""Equation 4: how often each word stands in the tags, titles and descriptions of an event."""

import numpy as np

from semtype.core.tables import Events
from semtype.features.memo import derived
from semtype.features.terms import Terms, TermView
from semtype.text.tokens import Tokens
from semtype.text.words import words

TEXT_COLUMNS = ("title", "description", "tags")


def event_words(events: Events, columns: tuple[str, ...] = TEXT_COLUMNS) -> Tokens:
    """A row for each event: the words in these columns of its photos."""
    photos, rows = events.photos, events.photo_rows
    if len(rows) < len(photos):  # a subset, for which most photos need not be read
        texts, rows = [events.photo_column(name) for name in columns], np.arange(len(rows))
    else:
        texts = [photos.column(name) for name in columns]
    return words(*texts).gather(events.offsets, rows)


def word_counts(events: Events) -> Terms:
    """How often each event has each word."""
    return Terms.counted(event_words(events))


class BagOfWords(TermView):
    """Word counts over the dictionary of the known events, as unit rows."""

    name = "bag-of-words"

    def terms(self, events: Events) -> Terms:
        return derived(events, word_counts)
