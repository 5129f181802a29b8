"""The default preset's views of text: words, their n-grams, titles, type names and nearby tags."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from semtype.core.arrays import Array
from semtype.core.tables import Events
from semtype.core.threads import map_ranges
from semtype.features.bag_of_words import counted, event_words, word_counts
from semtype.features.credit import share_out
from semtype.features.labels import label_matrix
from semtype.features.memo import derived
from semtype.features.terms import Terms, TermView
from semtype.features.tfidf import TfIdfView
from semtype.features.view import State
from semtype.features.word_rules import WordRules
from semtype.text.words import words

_STEP_EVENTS = 1024


def _segmented(counts: Terms, rules: WordRules) -> Terms:
    pieces = rules.segmented(counts.vocabulary)
    matrix = counts.matrix @ pieces.counts()
    matrix.sort_indices()  # as `derived` requires
    return Terms(matrix, pieces.vocabulary)


@dataclass(frozen=True, eq=False)
class _Words(Terms):
    """Events' words, with the n-grams of each distinct word."""

    ngrams: Terms

    def take(self, rows: Array) -> "_Words":
        return _Words(self.matrix[rows], self.vocabulary, self.ngrams)


def _with_ngrams(counts: Terms, rules: WordRules) -> _Words:
    return _Words(counts.matrix, counts.vocabulary, rules.ngrams(counts.vocabulary))


def _words(events: Events, rules: WordRules) -> _Words:
    return _with_ngrams(_segmented(word_counts(events, rules.joined_tags), rules), rules)


def _title_ngrams(events: Events, rules: WordRules) -> _Words:
    return _with_ngrams(derived(events, _title_words, rules), rules)


def _title_words(events: Events, rules: WordRules) -> Terms:
    return _segmented(counted(events, lambda some: event_words(some, ("title",))), rules)


def _ngram_counts(counts: _Words) -> Terms:
    def expand(start: int, stop: int) -> csr_array:
        return counts.matrix[start:stop] @ counts.ngrams.matrix

    rows = map_ranges(expand, counts.matrix.shape[0], _STEP_EVENTS, "Counting parts of words")
    return Terms(vstack(rows or [expand(0, 0)], format="csr"), counts.ngrams.vocabulary)


@dataclass(eq=False)
class WeightedWords(TfIdfView):
    """TF-IDF over whole words."""

    rules: WordRules = field(default_factory=WordRules)
    lengths: dict[str, float] = field(default_factory=lambda: {"word": 1.0})

    name = "words"

    def blocks(self, events: Events) -> list[Terms]:
        return [derived(events, _words, self.rules)]


class WordsPresent(WeightedWords):
    """1 for each word that an event has."""

    name = "keywords"

    def _rows(self, counted: list[Terms], events: int) -> csr_array:
        return super()._rows(counted, events).sign()


@dataclass(eq=False)
class WeightedText(TfIdfView):
    """TF-IDF over words, their character n-grams, and the words of titles once more."""

    rules: WordRules = field(default_factory=WordRules)
    lengths: dict[str, float] = field(
        default_factory=lambda: {"word": 0.55, "ngram": 0.8, "title": 0.3}
    )

    name = "text"

    def blocks(self, events: Events) -> list[Terms]:
        counts = derived(events, _words, self.rules)
        # The n-grams are not remembered, as they take as much memory as all else together.
        return [counts, _ngram_counts(counts), derived(events, _title_words, self.rules)]

    def explain(self, events: Events, credit: csr_array) -> Terms:
        return _credit_by_word(derived(events, _words, self.rules), *self.split(credit))


@dataclass(eq=False)
class WeightedTitles(TfIdfView):
    """TF-IDF over the words and n-grams of titles alone, which a long description cannot drown."""

    rules: WordRules = field(default_factory=WordRules)
    lengths: dict[str, float] = field(default_factory=lambda: {"word": 0.55, "ngram": 0.8})

    name = "titles"

    def blocks(self, events: Events) -> list[Terms]:
        counts = derived(events, _title_ngrams, self.rules)
        return [counts, _ngram_counts(counts)]

    def explain(self, events: Events, credit: csr_array) -> Terms:
        return _credit_by_word(derived(events, _title_ngrams, self.rules), *self.split(credit))


def _credit_by_word(counts: _Words, of_words: Terms, of_ngrams: Terms, *others: Terms) -> Terms:
    """The credit of blocks, where an n-gram's goes to the words that hold it."""
    ngrams = counts.ngrams.over(of_ngrams.vocabulary)
    passed_on = Terms(share_out(of_ngrams.matrix, counts.matrix, ngrams), counts.vocabulary)
    return Terms.summed([of_words, passed_on, *others])


@dataclass(eq=False)
class WeightedNearbyTags(TfIdfView):
    """TF-IDF over the tags that a `NearestDocuments` finds."""

    search: TermView
    lengths: dict[str, float] = field(default_factory=lambda: {"tag": 1.0})

    name = "nearby-tags"

    def blocks(self, events: Events) -> list[Terms]:
        return [self.search.terms(events)]


@dataclass(eq=False)
class TypeNames:
    """A column a type, from 0 to 1: how nearly an event's words spell that type's name.

    A word that has over `least_share` of a name's n-grams counts as that share to the `power`.
    It needs no examples, so it helps most where a type has few.
    """

    rules: WordRules = field(default_factory=WordRules)
    least_share: float = 0.5
    power: int = 2

    name = "type-names"
    uses_labels = False  # it reads which types there are, not which event has which

    def fit(self, events: Events) -> Self:
        _, self._types = label_matrix(events.types)
        return self

    def transform(self, events: Events) -> csr_array:
        counts = derived(events, _words, self.rules)
        return ((counts.matrix > 0) @ self._similarity(counts.ngrams)).minimum(1)

    def column_names(self) -> pa.Array:
        return self._types

    def explain(self, events: Events, credit: csr_array) -> Terms:
        counts = derived(events, _words, self.rules)
        shares = share_out(credit, counts.matrix > 0, self._similarity(counts.ngrams))
        return Terms(shares, counts.vocabulary)

    def get_state(self) -> State:
        return {"types": self._types}

    def set_state(self, state: State) -> None:
        self._types = state["types"]

    def _similarity(self, ngrams: Terms) -> csr_array:
        """(words x types), from each word's n-grams."""
        names = _segmented(Terms.counted(words(self._types)), self.rules)
        wanted = self.rules.ngrams(names.vocabulary)
        present = (ngrams.over(wanted.vocabulary) > 0).astype(np.float32)
        shares = present @ wanted.matrix.T.tocsr()
        shares.data /= wanted.matrix.sum(axis=1)[shares.indices]
        shares.data = np.where(shares.data > self.least_share, shares.data**self.power, 0)
        shares.eliminate_zeros()
        return shares @ names.matrix.T.tocsr()
