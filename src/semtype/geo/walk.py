"""The kernels that walk the KD-tree. Each returns False if the tree turns out to be damaged."""

import math

import numpy as np

from semtype.core.arrays import Array
from semtype.core.intrinsics import element, prefetch, put, swap_blocks
from semtype.core.jit import device, kernel
from semtype.geo.filters import Excluded, Windows, node_passes, row_passes
from semtype.geo.simd import (
    POINTS_AT_ONCE,
    SORTED_KEYS,
    insert_sorted,
    squares_to_boxes,
    squares_to_points,
)
from semtype.geo.sphere import (
    EARTH_RADIUS_KM,
    SMALL_SQUARED_CHORD,
    small_squared_angle,
    squared_angle,
)
from semtype.geo.tree import LEAF_SIZE, MAX_DEPTH, SCALE, START, STOP, point_at

UNFINISHED, _DAMAGED = -1, -2  # in place of a count
_NO_BOUND = 2**63 - 1
_LANES = 32  # queries that descend side by side, so that their cache misses overlap


@device
def _to_point(points: Array, row: int, x: int, y: int, z: int) -> float:
    dx = np.float64(element(points, 3 * row) - x)
    dy = np.float64(element(points, 3 * row + 1) - y)
    dz = np.float64(element(points, 3 * row + 2) - z)
    return dx * dx + dy * dy + dz * dz


@device
def _to_points(
    points: Array, start: int, stop: int, x: int, y: int, z: int, squares: Array
) -> None:
    """The squared chords to at most `LEAF_SIZE` rows, and maybe to a few more."""
    if stop + POINTS_AT_ONCE <= len(points):
        for row in range(start, stop, POINTS_AT_ONCE):
            squares_to_points(points, 3 * row, x, y, z, squares, row - start)
    else:
        for row in range(start, stop):
            put(squares, row - start, _to_point(points, row, x, y, z))


@device
def _is_sound(points: Array, nodes: Array, node: int, depth: int) -> bool:
    """Whether following this node stays inside the arrays, as it does unless a file is damaged."""
    start, stop = element(nodes, 8 * node + START), element(nodes, 8 * node + STOP)
    if stop < 0:
        return node < -stop < len(nodes) - 1 and depth < MAX_DEPTH - 2
    return 0 <= start < stop <= len(points)


@device
def _to_km(squares: Array, start: int, stop: int) -> None:
    """Turn squared fixed-point chords into kilometres. The loop for small ones vectorises."""
    large = 0
    for i in range(start, stop):
        large += element(squares, i) >= SMALL_SQUARED_CHORD * SCALE**2
    for i in range(start, start if large else stop):
        angle = small_squared_angle(element(squares, i) * SCALE**-2)
        put(squares, i, EARTH_RADIUS_KM * math.sqrt(angle))
    for i in range(start, stop if large else start):
        square = element(squares, i) * SCALE**-2
        small = square < SMALL_SQUARED_CHORD
        angle = small_squared_angle(square) if small else squared_angle(square)
        put(squares, i, EARTH_RADIUS_KM * math.sqrt(angle))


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
    squares = squares_to_boxes(nodes, 8 * child, x, y, z)
    first, second = _key(squares[0], child, mask), _key(squares[1], child + 1, mask)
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


@device
def _descend_together(
    points: Array, nodes: Array, queries: Array, visits: Array, block: int, lanes: int,
    stack: Array, tops: Array, mask: int,
) -> bool:  # fmt: skip
    """Take several queries to their first leaves, a level at a time, each on its own stack."""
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
                if not _is_sound(points, nodes, node, top % MAX_DEPTH):
                    return False
                x, y, z = point_at(queries, element(visits, block + lane))
                _descend(nodes, stack, top, child, mask, x, y, z)
                put(tops, lane, top + 1)
                nearer, moving = element(stack, top + 1) & mask, True
                prefetch(nodes, -8 * min(element(nodes, 8 * nearer + STOP), 0))
    for lane in range(lanes):
        leaf = stack[tops[lane]] & mask  # its neighbours in space are mostly so in memory too
        for line in range(-6, 10):
            prefetch(points, 3 * nodes[leaf, START] + 16 * line)
        for line in range(-2, 4):
            prefetch(nodes, 8 * leaf + 16 * line)
    return True


@device
def _first_bound(square: float, mask: int) -> int:
    """What the key of every point within a squared chord lies under."""
    return _key(square, mask, mask) + 1 if square < 4 * SCALE**2 else _NO_BOUND


@device
def _search_on(
    points: Array, nodes: Array, windows: Windows | None, excluded: Excluded | None,
    stack: Array, top: int, mask: int, queries: Array, query: int, k: int, bound: int,
    budget: int, keys: Array, squares: Array,
) -> int:  # fmt: skip
    """Work off one query's stack, leaving the keys of its `k` nearest at the front of `keys`.

    Returns how many there are, or `UNFINISHED` once it has tried `budget` points.
    """
    x, y, z = point_at(queries, query)
    bottom, count, full = top - top % MAX_DEPTH, 0, k
    if k <= SORTED_KEYS:
        for count in range(SORTED_KEYS):
            put(keys, count, _NO_BOUND)
        count = SORTED_KEYS
    while top >= bottom:
        node = element(stack, top) & mask
        if element(stack, top) > bound | mask or not node_passes(windows, query, node):
            top -= 1
            continue
        if not _is_sound(points, nodes, node, top - bottom):
            return _DAMAGED
        start, stop = element(nodes, 8 * node + START), element(nodes, 8 * node + STOP)
        if stop < 0:
            _descend(nodes, stack, top, 0 - stop, mask, x, y, z)
            top += 1
            continue
        top -= 1
        enough, key = count + k, 0
        # Only a pile takes several turns. Its keys rise, so only the first k that pass can win.
        while start < stop and count < enough and key < bound:
            end = min(start + LEAF_SIZE, stop)
            _to_points(points, start, end, x, y, z, squares)
            for row in range(start, end):
                key = _key(element(squares, row - start), row, mask)
                put(keys, count, key)
                passes = row_passes(windows, excluded, query, row)
                count += (key < bound) & passes
            start += LEAF_SIZE
            budget -= LEAF_SIZE
            if budget < 0:
                return UNFINISHED
        if k <= SORTED_KEYS:
            insert_sorted(keys, count)
            count, bound = SORTED_KEYS, min(element(keys, k - 1), bound)
        elif count >= full:
            _keep_least(keys, count, k)
            count, bound, full = k, element(keys, k - 1), 2 * k
    if k <= SORTED_KEYS:
        while count and element(keys, count - 1) == _NO_BOUND:
            count -= 1
    elif count > k:
        _keep_least(keys, count, k)
    return min(count, k)


@device
def _write_out(
    points: Array, queries: Array, query: int, keys: Array, count: int, mask: int,
    rows: Array, km: Array, first: int,
) -> None:  # fmt: skip
    """Turn one query's keys into rows and distances."""
    x, y, z = point_at(queries, query)
    for i in range(count):
        row = element(keys, i) & mask
        put(rows, first + i, row)
        put(km, first + i, _to_point(points, row, x, y, z))
    _to_km(km, first, first + count)


@kernel
def find_nearest(
    points: Array, nodes: Array, windows: Windows | None, excluded: Excluded | None,
    queries: Array, visits: Array, k: int, square: float, mask: int, budget: int,
    counts: Array, rows: Array, km: Array,
) -> bool:  # fmt: skip
    """Fill up to `k` rows and distances within a squared chord for the queries `visits`."""
    stack, tops = np.empty(_LANES * MAX_DEPTH, np.int64), np.empty(_LANES, np.int64)
    keys, bound = np.empty(3 * k + SORTED_KEYS + LEAF_SIZE, np.int64), _first_bound(square, mask)
    squares = np.empty(LEAF_SIZE)
    for block in range(0, len(visits), _LANES):
        lanes = min(_LANES, len(visits) - block)
        if not _descend_together(points, nodes, queries, visits, block, lanes, stack, tops, mask):
            return False
        for lane in range(lanes):
            query = element(visits, block + lane)
            prefetch(rows, query * k)
            prefetch(km, query * k)
            prefetch(km, query * k + k - 1)
            count = _search_on(
                points, nodes, windows, excluded, stack, element(tops, lane), mask, queries, query,
                k, bound, budget, keys, squares,
            )  # fmt: skip
            if count == _DAMAGED:
                return False
            put(counts, query, count)
            _write_out(points, queries, query, keys, count, mask, rows, km, query * k)
    return True


@kernel
def scan_nearest(
    points: Array, windows: Windows | None, excluded: Excluded | None,
    order: Array, offsets: Array, starts: Array, stops: Array,
    queries: Array, visits: Array, k: int, square: float, mask: int,
    counts: Array, rows: Array, km: Array,
) -> None:  # fmt: skip
    """`find_nearest` without the tree, from the `Candidates` of each of `visits`."""
    keys = np.empty(2 * k + 1, np.int64)
    for visit in range(len(visits)):
        query, count, bound = visits[visit], 0, _first_bound(square, mask)
        x, y, z = point_at(queries, query)
        for span in range(offsets[visit], offsets[visit + 1]):
            for at in range(starts[span], stops[span]):
                row = element(order, at)
                key = _key(_to_point(points, row, x, y, z), row, mask)
                put(keys, count, key)
                passes = row_passes(windows, excluded, query, row)
                count += (key < bound) & passes
                if count == 2 * k:
                    _keep_least(keys, count, k)
                    count, bound = k, keys[k - 1]
        if count > k:
            _keep_least(keys, count, k)
        counts[query] = min(count, k)
        _write_out(points, queries, query, keys, counts[query], mask, rows, km, query * k)


@kernel
def find_within(
    points: Array, nodes: Array, windows: Windows | None, excluded: Excluded | None,
    queries: Array, bound: float, counts: Array, rows: Array, km: Array,
) -> bool:  # fmt: skip
    """List the points within a squared chord. With no room in `rows`, count whole leaves."""
    stack, squares, filled = np.empty(MAX_DEPTH, np.int64), np.empty(LEAF_SIZE), 0
    for query in range(len(queries)):
        x, y, z = point_at(queries, query)
        stack[0], depth, first = 1, min(len(points), 1), filled
        while depth:
            depth -= 1
            node = element(stack, depth)
            if not _is_sound(points, nodes, node, depth):
                return False
            if not node_passes(windows, query, node):
                continue
            start, stop = element(nodes, 8 * node + START), element(nodes, 8 * node + STOP)
            if stop < 0:
                to_first, to_second = squares_to_boxes(nodes, -8 * stop, x, y, z)
                put(stack, depth, 1 - stop)
                depth += to_second <= bound
                put(stack, depth, 0 - stop)
                depth += to_first <= bound
            elif len(rows) == 0:
                filled += stop - start
            elif filled + stop - start >= len(rows):
                return False
            else:
                for block in range(start, stop, LEAF_SIZE):
                    end = min(block + LEAF_SIZE, stop)
                    _to_points(points, block, end, x, y, z, squares)
                    for row in range(block, end):
                        square = element(squares, row - block)
                        put(km, filled, square)
                        put(rows, filled, row)
                        passes = row_passes(windows, excluded, query, row)
                        filled += (square <= bound) & passes
        counts[query] = filled - first
        _to_km(km, first, filled if len(rows) else first)
    return True
