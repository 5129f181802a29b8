"""Columns of text to rows of words or tags."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core import progress
from semtype.core.arrays import Array, is_list, list_parts, offsets_of, text_buffers, unchunked
from semtype.core.jit import kernel
from semtype.text.normal import folded, is_machine_tag, may_be_phrase
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import Interner, sorted_ranks

_BATCH_BYTES = 1 << 20


def words(*columns: pa.Array | pa.ChunkedArray) -> Tokens:
    """The words of aligned columns of strings or lists of strings, a row for each of their rows.

    A word is a run of letters, combining marks and digits, case-folded. Machine tags give none.
    """
    interner = Interner()
    parts = [_pieces(unchunked(column), interner) for column in columns]
    lengths, ids = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    pieces = Tokens(offsets_of(lengths), ids, interner.strings())
    if len(columns) > 1:
        row_by_row = np.arange(len(pieces), dtype=np.int32).reshape(len(columns), -1).T.ravel()
        pieces = pieces.gather(np.arange(0, len(pieces) + 1, len(columns)), row_by_row)

    interner = Interner(len(pieces.vocabulary))
    lengths, ids = _pieces(folded(pieces.vocabulary, " "), interner)
    ranks, vocabulary = sorted_ranks(interner.strings())
    return pieces.rewrite(Tokens(offsets_of(lengths), ranks[ids], vocabulary))


def tags(column: pa.Array | pa.ChunkedArray) -> Tokens:
    """Lists of tags in Flickr's normal form (`New York` is `newyork`), without machine tags."""
    raw = Tokens.of(column)
    return raw.rewrite(folded(raw.vocabulary, ""))


def joined_phrases(column: pa.Array | pa.ChunkedArray) -> Tokens:
    """`tags`, of only those tags that have several words."""
    offsets, strings = list_parts(column)
    maybe = np.flatnonzero(may_be_phrase(strings))
    raw = Tokens.of(strings.take(maybe)).merge_rows(maybe.searchsorted(offsets))
    spaced = folded(raw.vocabulary, " ")
    several = pc.match_substring(pc.ascii_trim_whitespace(spaced), " ")
    return raw.rewrite(pc.if_else(several, folded(raw.vocabulary, ""), None))


def _pieces(column: pa.Array, interner: Interner) -> tuple[Array, Array]:
    """Split at white space. Returns how many pieces each row has, and their ids."""
    if is_list(column.type):
        list_offsets, strings = list_parts(column)
        kept = ~is_machine_tag(strings)  # whole, since a machine tag's value may hold spaces
        lengths, ids = _pieces(strings if kept.all() else strings.filter(kept), interner)
        return np.diff(offsets_of(lengths)[offsets_of(kept)[list_offsets]]), ids

    offsets, data = text_buffers(column)
    lengths, batches = np.empty(len(column), np.int64), [np.empty(0, np.int32)]
    start = 0
    with progress.task("Reading words", len(column)) as advance:
        while start < len(column):
            stop = min(int(offsets.searchsorted(offsets[start] + _BATCH_BYTES)), len(column))
            edges = np.empty(offsets[stop] - offsets[start] + stop - start + 1, np.int64)
            edges = edges[: _split(offsets[start : stop + 1], data, lengths[start:stop], edges)]
            batches.append(interner.add_spans(data, edges[::2], edges[1::2]))
            advance(stop - start)
            start = stop
    return lengths, np.concatenate(batches)


@kernel
def _split(offsets: Array, data: Array, lengths: Array, edges: Array) -> int:
    """Note where each piece starts and ends, without a branch on the text."""
    count = 0
    for row in range(len(lengths)):
        first, inside = count, False
        for position in range(offsets[row], offsets[row + 1]):
            solid = data[position] > 32
            edges[count] = position
            count += solid != inside
            inside = solid
        edges[count] = offsets[row + 1]
        count += inside
        lengths[row] = (count - first) // 2
    return count
