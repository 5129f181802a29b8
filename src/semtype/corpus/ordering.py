"""Moving columns and ragged rows into tree order, at the speed of memory."""

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import copy_block, element, prefetch, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges

_ROWS_A_CHUNK = 1 << 16
_BLOCK_BYTES = 32
_AHEAD = 96


def values_in_order(values: Array, order: Array) -> Array:
    """`values[order]`, on all threads."""
    moved = np.empty(len(order), values.dtype)

    def move(start: int, stop: int) -> None:
        values.take(order[start:stop], out=moved[start:stop], mode="clip")

    map_ranges(move, len(order), _ROWS_A_CHUNK, "Putting rows in tree order")
    return moved


def rows_in_order(
    offsets: Array, values: Array, order: Array, stops: Array | None = None
) -> tuple[Array, Array]:
    """The offsets and values of a ragged array's rows `order`, which may end early at `stops`."""
    offsets, order = frozen(offsets, np.int64), frozen(order, np.int32)
    spans = offsets, offsets[1:] if stops is None else frozen(stops)
    new_offsets = np.zeros(len(order) + 1, np.int64)
    lengths = np.empty(len(order), np.int32)

    def measure(start: int, stop: int) -> int:
        # Until a row is copied, its new end's place holds its old start.
        return _measure(*spans, order[start:stop], new_offsets[start + 1 :], lengths[start:stop])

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
def _measure(offsets: Array, stops: Array, rows: Array, starts: Array, lengths: Array) -> int:
    total = 0
    for i in range(len(rows)):
        ahead = element(rows, min(i + _AHEAD, len(rows) - 1))
        prefetch(offsets, ahead)
        prefetch(stops, ahead)
        start = element(offsets, element(rows, i))
        length = element(stops, element(rows, i)) - start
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
