"""The default preset's views of text: words, their parts, titles, type names and nearby tags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from semtype.core.arrays import Array
from semtype.core.tables import Events
from semtype.core.threads import map_ranges
from semtype.features.bag_of_words import event_words, word_counts
from semtype.features.credit import share_out
from semtype.features.labels import label_matrix
from semtype.features.memo import derived
from semtype.features.scripts import segmented, word_parts
from semtype.features.terms import Terms, TermView
from semtype.features.tfidf import TfIdfView
from semtype.features.view import State
from semtype.text.words import words

_STEP_EVENTS = 1024


def _segment(counts: Terms) -> Terms:
    pieces = segmented(counts.vocabulary)
    return Terms(counts.matrix @ pieces.counts(), pieces.vocabulary)


@dataclass(frozen=True, eq=False)
class _Words(Terms):
    """Events' words, with the n-grams of each distinct word."""

    parts: Terms

    def take(self, rows: Array) -> "_Words":
        return _Words(self.matrix[rows], self.vocabulary, self.parts)


def _words(events: Events) -> _Words:
    counts = _segment(derived(events, word_counts))
    return _Words(counts.matrix, counts.vocabulary, word_parts(counts.vocabulary))


def _title_words(events: Events) -> Terms:
    return _segment(Terms.counted(event_words(events, ("title",))))


def _ngrams(counts: _Words) -> Terms:
    parts = counts.parts

    def expand(start: int, stop: int) -> csr_array:
        return counts.matrix[start:stop] @ parts.matrix

    rows = map_ranges(expand, counts.matrix.shape[0], _STEP_EVENTS, "Counting parts of words")
    return Terms(vstack(rows or [expand(0, 0)], format="csr"), parts.vocabulary)


class WeightedWords(TfIdfView):
    """TF-IDF over whole words."""

    name = "words"
    lengths = {"word": 1.0}  # noqa: RUF012

    def blocks(self, events: Events) -> list[Terms]:
        return [derived(events, _words)]


class WordsPresent(WeightedWords):
    """1 for each word that an event has."""

    name = "keywords"

    def _rows(self, counted: list[Terms], events: int) -> csr_array:
        return super()._rows(counted, events).sign()


class WeightedText(TfIdfView):
    """TF-IDF over words, their character n-grams, and the words of titles once more."""

    name = "text"
    lengths = {"word": 0.55, "ngram": 0.8, "title": 0.3}  # noqa: RUF012

    def blocks(self, events: Events) -> list[Terms]:
        counts = derived(events, _words)
        # The n-grams are not remembered, as they take as much memory as all else together.
        return [counts, _ngrams(counts), derived(events, _title_words)]

    def explain(self, events: Events, credit: csr_array) -> Terms:
        """The columns' credit by word: an n-gram's goes to the words that hold it."""
        of_words, of_ngrams, of_titles = self.split(credit)
        counts = derived(events, _words)
        parts = counts.parts.over(of_ngrams.vocabulary)
        passed_on = Terms(share_out(of_ngrams.matrix, counts.matrix, parts), counts.vocabulary)
        return Terms.summed([of_words, passed_on, of_titles])


class WeightedNearbyTags(TfIdfView):
    """TF-IDF over the tags that a `NearestDocuments` finds."""

    name = "nearby-tags"
    lengths = {"tag": 1.0}  # noqa: RUF012

    def __init__(self, search: TermView) -> None:
        self.search = search

    def blocks(self, events: Events) -> list[Terms]:
        return [self.search.terms(events)]


class TypeNames:
    """A column a type, from 0 to 1: how nearly an event's words spell that type's name.

    It needs no examples, so it helps most where a type has few.
    """

    name = "type-names"
    uses_labels = False  # it reads which types there are, not which event has which

    def fit(self, events: Events) -> Self:
        _, self._types = label_matrix(events.types)
        return self

    def transform(self, events: Events) -> csr_array:
        counts = derived(events, _words)
        return ((counts.matrix > 0) @ self._likeness(counts.parts)).minimum(1)

    def column_names(self) -> pa.Array:
        return self._types

    def explain(self, events: Events, credit: csr_array) -> Terms:
        counts = derived(events, _words)
        shares = share_out(credit, counts.matrix > 0, self._likeness(counts.parts))
        return Terms(shares, counts.vocabulary)

    def get_state(self) -> State:
        return {"types": self._types}

    def set_state(self, state: State) -> None:
        self._types = state["types"]

    def _likeness(self, parts: Terms) -> csr_array:
        """(words x types): the squared share of a name's n-grams that a word has, if over half."""
        names = _segment(Terms.counted(words(self._types)))
        wanted = word_parts(names.vocabulary)
        present = (parts.over(wanted.vocabulary) > 0).astype(np.float32)
        shares = present @ wanted.matrix.T.tocsr()
        shares.data /= wanted.matrix.sum(axis=1)[shares.indices]
        shares.data = np.where(shares.data > 0.5, shares.data**2, 0)
        shares.eliminate_zeros()
        return shares @ names.matrix.T.tocsr()
