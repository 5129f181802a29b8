"""Sparse rows whose columns are named by text, and the view that fixes such columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT, Array, frozen, offsets_of, row_of_each
from semtype.core.jit import kernel
from semtype.core.tables import Events
from semtype.features.memo import remembering
from semtype.features.view import State
from semtype.geo.sums import Rows
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import encode, lookup


@dataclass(frozen=True, eq=False)
class Terms:
    """A row an event and a column for each string of `vocabulary`."""

    matrix: csr_array
    vocabulary: pa.Array

    @classmethod
    def counted(cls, tokens: Tokens) -> "Terms":
        return cls(tokens.counts(), tokens.vocabulary)

    @classmethod
    def summed(cls, parts: Sequence["Terms"]) -> "Terms":
        """The sum of several, matched by the text of their columns."""
        _, vocabulary = encode(pa.concat_arrays([part.vocabulary.cast(TEXT) for part in parts]))
        first, *others = (part.over(vocabulary) for part in parts)
        total = sum(others, first)
        total.sum_duplicates()  # which sorts: else a row's rounding would depend on the other rows
        return cls(total, vocabulary)

    def take(self, rows: Array) -> "Terms":
        return Terms(self.matrix[rows], self.vocabulary)

    def event_counts(self) -> Array:
        """How many rows have each term."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        _count(frozen(self.matrix.indices, np.int32), counts)
        return counts

    def over(self, vocabulary: pa.Array) -> csr_array:
        """The rows with the columns of another vocabulary, less the terms that it lacks."""
        columns = lookup(self.vocabulary, vocabulary)[self.matrix.indices]
        kept = columns >= 0
        offsets = offsets_of(kept)[self.matrix.indptr]
        return sparse_rows(offsets, columns[kept], self.matrix.data[kept], len(vocabulary))


@kernel
def _count(ids: Array, counts: Array) -> None:
    for position in range(len(ids)):
        counts[ids[position]] += 1


@kernel
def count_marked(offsets: Array, columns: Array, marked: Array, counts: Array) -> None:
    """How many of each row's columns are marked."""
    for row in range(len(counts)):
        count = 0
        for at in range(offsets[row], offsets[row + 1]):
            count += marked[columns[at]]
        counts[row] = count


def sparse_rows(offsets: Array, columns: Array, values: Array, width: int) -> csr_array:
    """`Rows.matrix`, for columns and values of any type."""
    rows = Rows(offsets, np.asarray(columns, np.int32), np.asarray(values, np.float32))
    return rows.matrix(width)


def unit_rows(matrix: Any) -> csr_array:
    """Each row scaled to unit Euclidean length. Rows of zeros stay so."""
    matrix = csr_array(matrix)
    rows = row_of_each(matrix.indptr)
    lengths = np.sqrt(np.bincount(rows, np.square(matrix.data, dtype=np.float64)))
    values = matrix.data / np.where(lengths > 0, lengths, 1)[rows]
    return sparse_rows(matrix.indptr, matrix.indices, values, matrix.shape[1])


class TermView:
    """A view whose columns are the terms of the known events, with unit rows after that cut."""

    name: str
    uses_labels = False
    _vocabulary: pa.Array

    def terms(self, events: Events) -> Terms:
        raise NotImplementedError

    def fit(self, events: Events) -> Self:
        terms = self.terms(events)
        self._vocabulary = terms.vocabulary.filter(terms.event_counts() > 0)
        return self

    def transform(self, events: Events) -> csr_array:
        return unit_rows(self.terms(events).over(self._vocabulary))

    def fit_transform(self, events: Events) -> csr_array:
        events = remembering(events)
        return self.fit(events).transform(events)

    def column_names(self) -> pa.Array:
        return self._vocabulary

    def get_state(self) -> State:
        return {"vocabulary": self._vocabulary}

    def set_state(self, state: State) -> None:
        self._vocabulary = state["vocabulary"]
