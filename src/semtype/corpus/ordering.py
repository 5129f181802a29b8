"""Moving ragged rows (tags, ids) into tree order, at the speed of memory."""

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import copy_block, element, prefetch, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges

_ROWS_A_CHUNK = 1 << 16
_BLOCK_BYTES = 32
_AHEAD = 96


def rows_in_order(offsets: Array, values: Array, order: Array) -> tuple[Array, Array]:
    """The offsets and values of a ragged array's rows `order`."""
    offsets, order = frozen(offsets, np.int64), frozen(order, np.int32)
    new_offsets = np.zeros(len(order) + 1, np.int64)
    lengths = np.empty(len(order), np.int32)

    def measure(start: int, stop: int) -> int:
        # Until a row is copied, its new end's place holds its old start.
        return _measure(offsets, order[start:stop], new_offsets[start + 1 :], lengths[start:stop])

    sizes = map_ranges(measure, len(order), _ROWS_A_CHUNK, "Measuring rows")
    firsts = np.cumsum([0, *sizes]).tolist()
    moved = np.empty(firsts[-1], values.dtype)
    source, target = frozen(values).view(np.uint8), moved.view(np.uint8)

    def move(start: int, stop: int) -> None:
        first, last = firsts[start // _ROWS_A_CHUNK : start // _ROWS_A_CHUNK + 2]
        ends = new_offsets[start + 1 : stop + 1]
        _move(source, values.itemsize, ends, lengths[start:stop], target, first, last)

    map_ranges(move, len(order), _ROWS_A_CHUNK, "Putting rows in tree order")
    return new_offsets, moved


@kernel
def _measure(offsets: Array, rows: Array, starts: Array, lengths: Array) -> int:
    total = 0
    for i in range(len(rows)):
        prefetch(offsets, element(rows, min(i + _AHEAD, len(rows) - 1)))
        start = element(offsets, element(rows, i))
        length = element(offsets, element(rows, i) + 1) - start
        put(starts, i, start)
        put(lengths, i, length)
        total += length
    return total


@kernel
def _move(
    source: Array, width: int, ends: Array, lengths: Array, target: Array, filled: int, last: int
) -> None:
    for i in range(len(ends)):
        ahead = min(i + _AHEAD, len(ends) - 1)
        prefetch(source, width * element(ends, ahead))
        prefetch(source, width * (element(ends, ahead) + element(lengths, ahead)) - 1)
        start, size, to = width * element(ends, i), width * element(lengths, i), width * filled
        # Whole blocks overshoot into the next row, which is then written over them.
        if max(start - len(source), to - width * last) + size + _BLOCK_BYTES <= 0:
            for done in range(0, size, _BLOCK_BYTES):
                copy_block(source, start + done, target, to + done, _BLOCK_BYTES)
        else:
            for done in range(size):
                target[to + done] = source[start + done]
        filled += element(lengths, i)
        put(ends, i, filled)
