"""Walking the KD-tree: the k nearest points, or all within a radius."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semtype.arrays import Array, frozen, offsets_of
from semtype.errors import DamagedError, InputError
from semtype.geo.sphere import (
    EARTH_RADIUS_KM,
    SMALL_SQUARED_CHORD,
    check_length,
    chord_of_km,
    small_squared_angle,
    squared_angle,
)
from semtype.geo.tree import HIGH, LEAF_SIZE, LOW, MAX_DEPTH, SCALE, START, STOP, Tree
from semtype.intrinsics import element, prefetch, put, swap_blocks
from semtype.jit import device, kernel
from semtype.threads import map_ranges

_NO_BOUND = 2**63 - 1
_LANES = 32  # queries that descend side by side, so that their cache misses overlap
_NEIGHBOURS_A_CHUNK = 1 << 16


class Neighbours(NamedTuple):
    """Point `i` has the neighbours `rows[offsets[i]:offsets[i + 1]]`, `km` away, in no order."""

    offsets: Array
    rows: Array
    km: Array


def check_neighbourhood(k: int | Sequence[int] | None, sigma_km: float | None) -> list[int]:
    """Refuse all but one valid way to choose neighbours. Returns the values of `k`, if any."""
    if (k is None) == (sigma_km is None):
        raise InputError("Give either k or sigma_km.")
    if sigma_km is not None:
        check_length("sigma_km", sigma_km)
        return []
    ks = np.atleast_1d(np.asarray(k))
    if ks.dtype.kind not in "iu" or ks.min() < 1:
        raise InputError(f"k must be a whole number of at least 1, not {k}.")
    return ks.tolist()


def k_nearest(tree: Tree, queries: Array, k: int) -> Neighbours:
    """The `k` nearest points, or all if there are fewer. A tie goes to the earlier row."""
    k = min(k, len(tree.points))
    rows, km = np.empty(len(queries) * k, np.int32), np.empty(len(queries) * k)
    queries = frozen(queries, np.int32)
    visits = frozen(_spatial_order(queries))

    def search(start: int, stop: int) -> None:
        if not _k_nearest(*tree, queries, visits[start:stop], k, rows, km):
            raise DamagedError

    if k:
        map_ranges(search, len(queries), max(_NEIGHBOURS_A_CHUNK // k, 1), "Finding neighbours")
    return Neighbours(np.arange(len(queries) + 1) * k, rows, km)


def reach(tree: Tree, queries: Array, radius_km: float) -> Array:
    """For each query, a close upper bound on the points within the radius. Reads no points."""
    queries, counts = frozen(queries, np.int32), np.empty(len(queries), np.int64)
    nothing = np.empty(0, np.int32), np.empty(0)

    def count(start: int, stop: int) -> None:
        if not _within(
            *tree, queries[start:stop], _squared(radius_km), counts[start:stop], *nothing
        ):
            raise DamagedError

    map_ranges(count, len(queries), 512, "Counting neighbours")
    return counts


def within(tree: Tree, queries: Array, radius_km: float, total_reach: int) -> Neighbours:
    """All points within the radius, given the sum of the queries' `reach`."""
    rows, km = np.empty(total_reach + 1, np.int32), np.empty(total_reach + 1)
    counts = np.empty(len(queries), np.int64)
    if not _within(*tree, frozen(queries, np.int32), _squared(radius_km), counts, rows, km):
        raise DamagedError
    offsets = offsets_of(counts)
    return Neighbours(offsets, rows[: offsets[-1]], km[: offsets[-1]])


def _squared(radius_km: float) -> float:
    whole_globe = radius_km >= math.pi * EARTH_RADIUS_KM
    return math.inf if whole_globe else float(chord_of_km(radius_km) * SCALE) ** 2


def _spatial_order(queries: Array) -> Array:
    """Positions that bring queries of one region together, to reuse what is cached or paged in."""
    keys, row_bits = np.empty(len(queries), np.uint64), len(queries).bit_length()
    _interleave(queries, row_bits, keys)
    keys.sort()
    return keys.view(np.int64) & ((1 << row_bits) - 1)


@kernel
def _interleave(queries: Array, row_bits: int, keys: Array) -> None:
    """Each query's row, under the leading bits of its Morton code."""
    for row in range(len(keys)):
        code = np.int64(0)
        for axis in range(3):
            bits = (np.int64(element(queries, 3 * row + axis)) + 2**31) >> 16
            bits = (bits | bits << 16) & 0x0000FF0000FF
            bits = (bits | bits << 8) & 0x00F00F00F00F
            bits = (bits | bits << 4) & 0x0C30C30C30C3
            code = code << 1 | (bits | bits << 2) & 0x249249249249
        put(keys, row, code << 16 >> row_bits << row_bits | row)


@device
def _to_box(nodes: Array, node: int, x: int, y: int, z: int) -> float:
    at = 8 * node
    dx = min(max(x, element(nodes, at + LOW)), element(nodes, at + HIGH)) - x
    dy = min(max(y, element(nodes, at + LOW + 1)), element(nodes, at + HIGH + 1)) - y
    dz = min(max(z, element(nodes, at + LOW + 2)), element(nodes, at + HIGH + 2)) - z
    return _squared_length(dx, dy, dz)


@device
def _to_point(points: Array, row: int, x: int, y: int, z: int) -> float:
    at = 3 * row
    return _squared_length(
        element(points, at) - x, element(points, at + 1) - y, element(points, at + 2) - z
    )


@device
def _squared_length(dx: int, dy: int, dz: int) -> float:
    return np.float64(dx) * dx + np.float64(dy) * dy + np.float64(dz) * dz


@device
def _query(queries: Array, query: int) -> tuple[int, int, int]:
    return (
        element(queries, 3 * query),
        element(queries, 3 * query + 1),
        element(queries, 3 * query + 2),
    )


@device
def _is_sound(points: Array, nodes: Array, node: int, depth: int) -> bool:
    """Whether following this node stays inside the arrays, as it does unless a file is damaged."""
    start, stop = element(nodes, 8 * node + START), element(nodes, 8 * node + STOP)
    if stop < 0:
        return node < -stop < len(nodes) - 1 and depth < MAX_DEPTH - 2
    return 0 <= start < stop <= len(points)


@device
def _to_km(values: Array, start: int, stop: int) -> None:
    """Turn squared fixed-point chords into kilometres."""
    far = False
    for i in range(start, stop):
        far |= element(values, i) >= SMALL_SQUARED_CHORD * SCALE**2
    if far:
        for i in range(start, stop):
            values[i] = EARTH_RADIUS_KM * math.sqrt(squared_angle(values[i] / SCALE**2))
    else:
        for i in range(start, stop):
            angle = math.sqrt(small_squared_angle(element(values, i) * SCALE**-2))
            put(values, i, EARTH_RADIUS_KM * angle)


@device
def _key(square: float, position: int, mask: int) -> int:
    """A squared chord and a row or node as one integer, which orders by the first, then the second.

    `mask` covers the position. With 56 million rows, the rest tells distances a part in a billion
    apart, and unlike a pair it can be compared and moved without a branch.
    """
    bits = np.float64(square + 1).view(np.int64) - np.float64(1).view(np.int64)
    return int(bits << 5 & ~mask | position)


@device
def _descend(
    nodes: Array, stack: Array, top: int, child: int, mask: int, x: int, y: int, z: int
) -> None:
    """Replace the inner node on top of the stack by its children, the nearer on top."""
    first = _key(_to_box(nodes, child, x, y, z), child, mask)
    second = _key(_to_box(nodes, child + 1, x, y, z), child + 1, mask)
    put(stack, top, max(first, second))
    put(stack, top + 1, min(first, second))


@device
def _keep_least(keys: Array, count: int, k: int) -> None:
    """Quickselect: move the `k` least keys to the front, the greatest of them last."""
    low, high = 0, count - 1
    while low < high:
        swap_blocks(keys, (low + high) // 2, high, 1)
        pivot, front = element(keys, high), low
        for i in range(low, high):
            less = element(keys, i) < pivot
            swap_blocks(keys, i, front, 1)
            front += less
        swap_blocks(keys, high, front, 1)
        low = front + 1 if front <= k - 1 else low
        high = front - 1 if front >= k - 1 else high


@kernel
def _k_nearest(
    points: Array, nodes: Array, queries: Array, visits: Array, k: int, rows: Array, km: Array
) -> bool:
    stack, tops = np.empty(_LANES * MAX_DEPTH, np.int64), np.empty(_LANES, np.int64)
    keys, squares, mask = np.empty(3 * k + LEAF_SIZE, np.int64), np.empty(k), 1
    while mask < max(len(points), len(nodes)):
        mask = 2 * mask + 1
    for block in range(0, len(visits), _LANES):
        lanes = min(_LANES, len(visits) - block)
        for lane in range(lanes):
            tops[lane] = lane * MAX_DEPTH
            stack[tops[lane]] = 1
        moving = True
        while moving:
            moving = False
            for lane in range(lanes):
                top = element(tops, lane)
                node = element(stack, top) & mask
                child = -element(nodes, 8 * node + STOP)
                if child > 0:
                    if not _is_sound(points, nodes, node, top - lane * MAX_DEPTH):
                        return False
                    _descend(
                        nodes,
                        stack,
                        top,
                        child,
                        mask,
                        *_query(queries, element(visits, block + lane)),
                    )
                    put(tops, lane, top + 1)
                    moving = True
                    nearer = element(stack, top + 1) & mask
                    prefetch(nodes, -8 * min(element(nodes, 8 * nearer + STOP), 0))
        for lane in range(lanes):
            leaf = stack[tops[lane]] & mask  # its neighbours in space are mostly so in memory too
            for line in range(-6, 10):
                prefetch(points, 3 * nodes[leaf, START] + 16 * line)
            for line in range(-2, 4):
                prefetch(nodes, 8 * leaf + 16 * line)

        for lane in range(lanes):
            query = visits[block + lane]
            prefetch(rows, query * k)
            prefetch(km, query * k)
            prefetch(km, query * k + k - 1)
            x, y, z = _query(queries, query)
            top, count, bound = tops[lane], 0, _NO_BOUND
            while top >= lane * MAX_DEPTH:
                if element(stack, top) > bound | mask:
                    top -= 1
                    continue
                node = element(stack, top) & mask
                if not _is_sound(points, nodes, node, top - lane * MAX_DEPTH):
                    return False
                start, stop = element(nodes, 8 * node + START), element(nodes, 8 * node + STOP)
                if stop < 0:
                    _descend(nodes, stack, top, 0 - stop, mask, x, y, z)
                    top += 1
                    continue
                top -= 1
                if stop - start > LEAF_SIZE:  # in a pile, only the first k can win
                    stop = min(stop, start + k)
                for row in range(start, stop):
                    key = _key(_to_point(points, row, x, y, z), row, mask)
                    put(keys, count, key)
                    count += key < bound
                if count >= (k if bound == _NO_BOUND else 2 * k):
                    _keep_least(keys, count, k)
                    count, bound = k, keys[k - 1]
            if count < k:
                return False
            if count > k:
                _keep_least(keys, count, k)
            for i in range(k):
                row = element(keys, i) & mask
                put(rows, query * k + i, row)
                put(squares, i, _to_point(points, row, x, y, z))
            _to_km(squares, 0, k)
            for i in range(k):
                put(km, query * k + i, element(squares, i))
    return True


@kernel
def _within(
    points: Array, nodes: Array, queries: Array, bound: float, counts: Array, rows: Array, km: Array
) -> bool:
    """List the points within a squared chord. With no room in `rows`, count whole leaves."""
    stack, filled = np.empty(MAX_DEPTH, np.int64), 0
    for query in range(len(queries)):
        x, y, z = _query(queries, query)
        stack[0], depth, first = 1, min(len(points), 1), filled
        while depth:
            depth -= 1
            node = element(stack, depth)
            if not _is_sound(points, nodes, node, depth):
                return False
            start, stop = element(nodes, 8 * node + START), element(nodes, 8 * node + STOP)
            if stop < 0:
                for child in (1 - stop, 0 - stop):
                    put(stack, depth, child)
                    depth += _to_box(nodes, child, x, y, z) <= bound
            elif len(rows) == 0:
                filled += stop - start
            elif filled + stop - start >= len(rows):
                return False
            else:
                for row in range(start, stop):
                    square = _to_point(points, row, x, y, z)
                    put(km, filled, square)
                    put(rows, filled, row)
                    filled += square <= bound
        counts[query] = filled - first
        if len(rows):
            _to_km(km, first, filled)
    return True
