"""Sorting integers inside a kernel: quicksort with no branch on the keys, then sorting networks."""

from semtype.core.arrays import Array
from semtype.core.intrinsics import element, put
from semtype.core.jit import device
from semtype.geo.simd import sort_run

_WIDEST = 64  # the most keys that are sorted in registers
_DEEPEST = 64  # the smaller part goes first, so each range that waits at least halves the rest
SORTING_ROOM = _WIDEST + 2 * _DEEPEST


@device
def _partition(keys: Array, start: int, stop: int, pivot: int) -> int:
    """Move the keys under `pivot` to the front, and return where they end."""
    front = start
    for at in range(start, stop):
        key = element(keys, at)
        put(keys, at, element(keys, front))
        put(keys, front, key)
        front += key < pivot
    return front


@device
def sort_range(keys: Array, start: int, stop: int) -> None:
    """Sort `keys[start:stop]`, int64 under the greatest. `keys` ends in `SORTING_ROOM` spare ones.

    No other thread may use `keys` meanwhile.
    """
    top, chance = len(keys), stop
    while True:
        count = stop - start
        if count > _WIDEST:
            chance = chance * 6364136223846793005 + 1  # so that no order of keys is a slow one
            at, third = start + ((chance >> 33 & 0x7FFFFFFF) * (count // 3) >> 31), count // 3
            a, b, c = element(keys, at), element(keys, at + third), element(keys, at + 2 * third)
            pivot = max(min(a, b), min(max(a, b), c))
            middle = _partition(keys, start, stop, pivot)
            if middle == start:  # the pivot is the least, and its copies are in place at once
                start = _partition(keys, start, stop, pivot + 1)
                continue
            left_first, top = middle - start < stop - middle, top - 2
            put(keys, top, middle if left_first else start)
            put(keys, top + 1, stop if left_first else middle)
            start, stop = (start, middle) if left_first else (middle, stop)
            continue
        if count <= 16:
            sort_run(keys, start, count, 16)
        elif count <= 32:
            sort_run(keys, start, count, 32)
        else:
            sort_run(keys, start, count, _WIDEST)
        if top == len(keys):
            return
        start, stop, top = element(keys, top), element(keys, top + 1), top + 2
