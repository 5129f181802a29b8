"""Rows of word ids. Whatever is done to words is done once for each distinct word."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from semtype.core.arrays import (
    Array,
    frozen,
    index_type,
    is_list,
    list_parts,
    offsets_of,
    unchunked,
)
from semtype.core.jit import kernel
from semtype.text.vocabulary import encode, lookup

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Tokens:
    """Row `i` is the words `vocabulary[ids[offsets[i]:offsets[i + 1]]]`."""

    offsets: Array
    ids: Array
    vocabulary: pa.Array

    @classmethod
    def of(cls, entries: pa.Array | pa.ChunkedArray) -> "Tokens":
        """A row for each entry, as it stands: a string, a list of strings, or null for none."""
        entries = unchunked(entries)
        if is_list(entries.type):
            offsets, strings = list_parts(entries)
            return cls.of(strings).merge_rows(offsets)
        return cls._of_ids(*encode(entries))

    @classmethod
    def _of_ids(cls, ids: Array, vocabulary: pa.Array) -> "Tokens":
        return cls(offsets_of(ids >= 0), ids[ids >= 0], vocabulary)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Array) -> "Tokens":
        """These rows."""
        return self.gather(np.arange(len(rows) + 1), rows)

    def gather(self, offsets: Array, rows: Array) -> "Tokens":
        """A new row `i` that joins the rows `rows[offsets[i]:offsets[i + 1]]`."""
        rows = np.asarray(rows)
        if len(rows) and not 0 <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"rows must lie between 0 and {len(self) - 1}")
        groups = frozen(offsets, np.int64), frozen(rows, np.int32)
        joined = _gather(*groups, frozen(self.offsets, np.int64), frozen(self.ids, np.int32))
        return Tokens(*joined, self.vocabulary)

    def merge_rows(self, offsets: Array) -> "Tokens":
        """A new row `i` that joins the rows from `offsets[i]` up to `offsets[i + 1]`."""
        merged = self.offsets[offsets]
        return Tokens(merged - merged[0], self.ids[merged[0] : merged[-1]], self.vocabulary)

    def rewrite(self, new: "pa.Array | Tokens") -> "Tokens":
        """Replace each vocabulary word by its entry in `new`: a word, several, or null for none."""
        replacements = new if isinstance(new, Tokens) else Tokens.of(new)
        return replacements.gather(self.offsets, self.ids)

    def over(self, vocabulary: pa.Array) -> "Tokens":
        """The same rows with ids into another vocabulary, less the words that it lacks."""
        return self.rewrite(Tokens._of_ids(lookup(self.vocabulary, vocabulary), vocabulary))

    def counts(self) -> "csr_array":
        """How often each row has each word: float32, with sorted columns."""
        from scipy.sparse import csr_array

        parts = (
            np.ones(len(self.ids), np.float32),
            self.ids,
            self.offsets.astype(index_type(len(self.ids))),
        )
        # Transposing twice sorts the rows in linear time.
        by_word = csr_array(parts, shape=(len(self), len(self.vocabulary))).tocsc()
        by_word.sum_duplicates()
        return by_word.tocsr()


@kernel
def _gather(groups: Array, rows: Array, offsets: Array, ids: Array) -> tuple[Array, Array]:
    joined_offsets = np.empty(len(groups), np.int64)
    joined_offsets[0] = total = 0
    for group in range(len(groups) - 1):
        for member in range(groups[group], groups[group + 1]):
            total += offsets[rows[member] + 1] - offsets[rows[member]]
        joined_offsets[group + 1] = total
    joined = np.empty(total, np.int32)
    filled = 0
    for member in range(groups[0], groups[-1]):
        for position in range(offsets[rows[member]], offsets[rows[member] + 1]):
            joined[filled] = ids[position]
            filled += 1
    return joined_offsets, joined
