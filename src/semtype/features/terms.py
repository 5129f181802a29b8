"""Sparse rows whose columns are named by text, and the view that fixes such columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from semtype.core.arrays import TEXT, Array, frozen, kernel_rows
from semtype.core.jit import kernel
from semtype.core.tables import Events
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
        (first, *others), vocabulary = _aligned(parts)
        total = sum(others, first)
        total.sum_duplicates()  # which sorts: else a row's rounding would depend on the other rows
        return cls(total, vocabulary)

    @classmethod
    def stacked(cls, parts: Sequence["Terms"]) -> "Terms":
        """The rows of several, one after another, matched by the text of their columns."""
        if len(parts) == 1:
            return parts[0]
        matrices, vocabulary = _aligned(parts)
        return cls(vstack(matrices, format="csr"), vocabulary)

    def take(self, rows: Array) -> "Terms":
        return Terms(self.matrix[rows], self.vocabulary)

    def event_counts(self) -> Array:
        """How many rows have each term."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        _count(frozen(self.matrix.indices, np.int32), counts)
        return counts

    def over(self, vocabulary: pa.Array) -> csr_array:
        """The rows with the columns of another vocabulary, less the terms that it lacks."""
        return self.moved(lookup(self.vocabulary, vocabulary), len(vocabulary))

    def moved(self, new_columns: Array, width: int) -> csr_array:
        """The rows with each term in its new column, or dropped where that is -1."""
        rows = kernel_rows(self.matrix)
        offsets, columns, values = map(np.empty_like, rows)
        _move(*rows, frozen(new_columns, np.int32), offsets, columns, values)
        return sparse_rows(offsets, columns[: offsets[-1]], values[: offsets[-1]], width)


def _aligned(parts: Sequence[Terms]) -> tuple[list[csr_array], pa.Array]:
    """The matrices over one sorted vocabulary."""
    ids, vocabulary = encode(pa.concat_arrays([part.vocabulary.cast(TEXT) for part in parts]))
    new_columns = np.split(ids, np.cumsum([len(part.vocabulary) for part in parts[:-1]], dtype=int))
    pairs = zip(parts, new_columns, strict=True)
    return [part.moved(columns, len(vocabulary)) for part, columns in pairs], vocabulary


@kernel
def _move(
    offsets: Array, columns: Array, values: Array, column_of: Array,
    new_offsets: Array, new_columns: Array, new_values: Array,
) -> None:  # fmt: skip
    new_offsets[0] = filled = 0
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            new_columns[filled], new_values[filled] = column_of[columns[at]], values[at]
            filled += new_columns[filled] >= 0
        new_offsets[row + 1] = filled


@kernel
def _scale_to_unit(offsets: Array, values: Array, scaled: Array) -> None:
    for row in range(len(offsets) - 1):
        squares = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            squares += np.float64(values[at]) ** 2
        scale = 1 / np.sqrt(squares) if squares > 0 else 1.0
        for at in range(offsets[row], offsets[row + 1]):
            scaled[at] = values[at] * scale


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


def renumbered(kept: Array) -> Array:
    """Each column's place among those kept, or -1."""
    return np.where(kept, np.cumsum(kept) - 1, -1)


def sparse_rows(offsets: Array, columns: Array, values: Array, width: int) -> csr_array:
    """`Rows.matrix`, for columns and values of any type."""
    rows = Rows(offsets, np.asarray(columns, np.int32), np.asarray(values, np.float32))
    return rows.matrix(width)


def without_empty_columns(matrix: csr_array) -> tuple[csr_array, Array]:
    """The matrix over the columns that have entries, and which those are."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns, new = np.flatnonzero(used), np.empty(len(used), np.int32)
    new[columns] = np.arange(len(columns))
    return sparse_rows(matrix.indptr, new[matrix.indices], matrix.data, len(columns)), columns


def unit_rows(matrix: Any) -> csr_array:
    """Each row scaled to unit Euclidean length. Rows of zeros stay so."""
    matrix = csr_array(matrix)
    offsets, _, unscaled = kernel_rows(matrix)
    values = np.empty_like(unscaled)
    _scale_to_unit(offsets, unscaled, values)
    return sparse_rows(matrix.indptr, matrix.indices, values, matrix.shape[1])


class TermView:
    """A view whose columns are the terms of the known events, with unit rows after that cut."""

    name: str
    uses_labels = False
    _vocabulary: pa.Array

    def terms(self, events: Events) -> Terms:
        raise NotImplementedError

    def fit(self, events: Events) -> Self:
        self.fit_transform(events)
        return self

    def transform(self, events: Events) -> csr_array:
        return self._scaled(self.terms(events).over(self._vocabulary))

    def fit_transform(self, events: Events) -> csr_array:
        terms = self.terms(events)
        used = terms.event_counts() > 0
        if used.all():  # as it is for a whole training set, whose rows then need no copy
            self._vocabulary = terms.vocabulary
            return self._scaled(terms.matrix)
        self._vocabulary = terms.vocabulary.filter(used)
        return self._scaled(terms.moved(renumbered(used), len(self._vocabulary)))

    def _scaled(self, rows: csr_array) -> csr_array:
        return unit_rows(rows)

    def column_names(self) -> pa.Array:
        return self._vocabulary

    def get_state(self) -> State:
        return {"vocabulary": self._vocabulary}

    def set_state(self, state: State) -> None:
        self._vocabulary = state["vocabulary"]
