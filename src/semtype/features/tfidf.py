"""Sublinear TF-IDF over blocks of terms."""

from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core.arrays import Array, frozen, joined, kernel_rows, offsets_of
from semtype.core.jit import kernel
from semtype.core.tables import Events
from semtype.core.threads import map_ranges
from semtype.features.terms import Terms, count_marked, sparse_rows
from semtype.features.view import State
from semtype.text.rarity import idf
from semtype.text.vocabulary import lookup

# Past this many terms in a block the rarest go, which keeps models small and fits in cache.
_MOST_TERMS = 100_000
_STEP_EVENTS = 1024


class TfIdfView:
    """Blocks of terms side by side, each weighted by TF-IDF and scaled to its own length.

    Unknown terms count toward that length, so one known word among many unknown says little.
    """

    name: str
    uses_labels = False
    lengths: dict[str, float]  # of each block, by its name

    def blocks(self, events: Events) -> list[Terms]:
        raise NotImplementedError

    def fit(self, events: Events) -> Self:
        self._fit(self.blocks(events), len(events))
        return self

    def transform(self, events: Events) -> csr_array:
        return self._rows(self.blocks(events), len(events))

    def fit_transform(self, events: Events) -> csr_array:
        blocks = self.blocks(events)
        self._fit(blocks, len(events))
        return self._rows(blocks, len(events))

    def _fit(self, blocks: list[Terms], events: int) -> None:
        self._vocabularies, self._idf = [], []
        for terms in blocks:
            counts = terms.event_counts()
            too_few = 0
            if len(counts) > _MOST_TERMS:
                too_few = np.partition(counts, -_MOST_TERMS - 1)[-_MOST_TERMS - 1]
            self._vocabularies.append(terms.vocabulary.filter(counts > too_few))
            counts = np.append(counts[counts > too_few], 0)  # the last stands for the unknown
            self._idf.append(idf(counts, events).astype(np.float32))

    def _rows(self, counted: list[Terms], events: int) -> csr_array:
        blocks, first_column = [], 0
        sizes = np.zeros((len(self.lengths), events), np.int64)
        for number, terms in enumerate(counted):
            known = lookup(terms.vocabulary, self._vocabularies[number])
            columns = frozen(np.where(known < 0, -1, known + first_column), np.int32)
            blocks.append((*kernel_rows(terms.matrix), columns, frozen(self._idf[number][known])))
            count_marked(*blocks[-1][:2], frozen(known >= 0), sizes[number])
            first_column += len(self._vocabularies[number])
        offsets = offsets_of(sizes.sum(axis=0))
        starts = frozen(offsets[:-1] + sizes.cumsum(axis=0) - sizes)
        out = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)

        def weigh(start: int, stop: int) -> None:
            for block, length, at in zip(blocks, self.lengths.values(), starts, strict=True):
                _weigh(block[0][start : stop + 1], *block[1:], length, at[start:stop], *out)

        map_ranges(weigh, events, _STEP_EVENTS, "Weighing terms")
        return sparse_rows(offsets, *out, first_column)

    def column_names(self) -> pa.Array:
        if len(self.lengths) == 1:
            return self._vocabularies[0]
        blocks = zip(self.lengths, self._vocabularies, strict=True)
        return pa.concat_arrays([joined(f"{block}:", terms) for block, terms in blocks])

    def split(self, matrix: csr_array) -> list[Terms]:
        """A matrix with this view's columns, block by block."""
        edges = offsets_of([len(vocabulary) for vocabulary in self._vocabularies])
        return [
            Terms(matrix[:, edges[number] : edges[number + 1]], vocabulary)
            for number, vocabulary in enumerate(self._vocabularies)
        ]

    def get_state(self) -> State:
        state: dict[str, Array | pa.Array] = {}
        for block, terms, weights in zip(self.lengths, self._vocabularies, self._idf, strict=True):
            state |= {f"{block}_terms": terms, f"{block}_idf": weights}
        return state

    def set_state(self, state: State) -> None:
        self._vocabularies = [state[f"{block}_terms"] for block in self.lengths]
        self._idf = [state[f"{block}_idf"] for block in self.lengths]


@kernel
def _weigh(
    offsets: Array, terms: Array, counts: Array, column_of: Array, idfs: Array, length: float,
    starts: Array, columns: Array, values: Array,
) -> None:  # fmt: skip
    for row in range(len(starts)):
        filled, squares = starts[row], 0.0
        for at in range(offsets[row], offsets[row + 1]):
            value = counts[at] if counts[at] <= 1 else np.log(counts[at]) + np.float32(1)
            value *= idfs[terms[at]]
            squares += value * value
            if column_of[terms[at]] >= 0:
                columns[filled], values[filled] = column_of[terms[at]], value
                filled += 1
        scale = np.float32(length / np.sqrt(squares))
        for at in range(starts[row], filled):
            values[at] *= scale
