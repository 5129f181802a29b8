"""Character n-grams, expanded once for each distinct word."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import Array, joined, offsets_of, text_buffers
from semtype.core.jit import device, kernel
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import Interner, sorted_ranks

_BATCH_WORDS = 1 << 14


def ngrams(words: pa.Array, shortest: int, longest: int, pad: bool = False) -> Tokens:
    """A row for each word: its runs of `shortest` to `longest` characters.

    With `pad` a space stands at each end of the word, as in scikit-learn's `char_wb`.
    """
    if pad:
        words = joined(" ", words, " ")
    characters = pc.utf8_length(words).fill_null(0).to_numpy()
    counts = sum(np.maximum(characters - size + 1, 0) for size in range(shortest, longest + 1))
    rows = offsets_of(counts)
    offsets, data = text_buffers(words)
    interner, ids = Interner(min(int(rows[-1]) // 4, 1 << 18)), np.empty(rows[-1], np.int32)
    for start in range(0, len(words), _BATCH_WORDS):
        stop = min(start + _BATCH_WORDS, len(words))
        starts, ends = np.empty((2, rows[stop] - rows[start]), np.int64)
        _spans(offsets[start : stop + 1], data, shortest, longest, starts, ends)
        ids[rows[start] : rows[stop]] = interner.add_spans(data, starts, ends)
    ranks, vocabulary = sorted_ranks(interner.strings())
    return Tokens(rows, ranks[ids], vocabulary)


@device
def _next_character(data: Array, position: int, end: int) -> int:
    position += 1
    while position < end and data[position] & 0xC0 == 0x80:
        position += 1
    return position


@kernel
def _spans(
    offsets: Array, data: Array, shortest: int, longest: int, starts: Array, ends: Array
) -> None:
    count = 0
    for word in range(len(offsets) - 1):
        start, end = offsets[word], offsets[word + 1]
        while start < end:
            stop, size = start, 0
            while stop < end and size < longest:
                stop, size = _next_character(data, stop, end), size + 1
                if size >= shortest:
                    starts[count], ends[count] = start, stop
                    count += 1
            start = _next_character(data, start, end)
