"""Building the KD-tree.

Rows come in the order of their Morton codes, then of their keys. Two points thus keep their order
in every tree that holds both, and a tie that goes to the earlier row is settled by content alone.
"""

import numpy as np

from semtype.core import progress
from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import copy_block, element, prefetch, put, swap_blocks
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges, ordered_map
from semtype.geo.tree import HIGH, LEAF_SIZE, LOW, MAX_DEPTH, START, STOP, Tree, morton_code

_SUBTREE_POINTS = 1 << 18
_LOWEST, _HIGHEST = -(2**31), 2**31 - 1
_NO_VALUE = np.iinfo(np.int64).min
_ROW = 3  # a record is four int32: x, y, z and the input row


def build_tree(points: Array, keys: Array, rows: Array | None = None) -> tuple[Tree, Array]:
    """The tree over fixed-point `points` (or some `rows` of them), and the row at each position.

    Each split is at the highest bit in which a cell's points differ. `keys` (uint64) order the
    points on one spot, and should be hashes of their content.
    """
    points, keys = frozen(points, np.int32), frozen(keys, np.uint64)
    order = np.arange(len(points), dtype=np.int32) if rows is None else rows.astype(np.int32)
    records = np.empty((len(order), 4), np.int32)
    map_ranges(
        lambda a, b: _fill(points, order[a:b], records[a:b]),
        len(order),
        1 << 20,
        "Gathering points",
    )
    ordered = np.empty((len(order), 3), np.int32)

    def grow(cell: Array) -> tuple[Array, list[int]]:
        """One split of a large cell, so that its halves go to different threads, or a subtree."""
        count = int(cell[STOP] - cell[START])
        if count > _SUBTREE_POINTS and len(nodes := _split(records, cell, count - 1)) > 2:
            return nodes, [2, 3]
        nodes = _split(records, cell, LEAF_SIZE)
        _finish_leaves(records, keys, nodes, int(cell[START]), count, ordered, order)
        advance(count)
        return nodes, []

    top = np.array([[0] * 8, [_LOWEST] * 3 + [_HIGHEST] * 3 + [0, len(order)]], np.int32)
    blocks, size, waiting = [top], len(top), [top[1]]
    with progress.task("Building the tree", len(order)) as advance:
        while waiting:
            cells, waiting = waiting, []
            grown = ordered_map(grow, cells, ahead=len(cells))
            for cell, (nodes, unfinished) in zip(cells, grown, strict=True):
                nodes[:, STOP] -= (nodes[:, STOP] < 0) * np.int32(size - 2)
                cell[:] = nodes[1]
                blocks.append(nodes[2:])
                size += len(nodes) - 2
                waiting += [nodes[child] for child in unfinished]
    nodes = np.concatenate(blocks)
    _join_boxes(nodes)
    return Tree(frozen(ordered), frozen(nodes)), order


def node_spans(tree: Tree, values: Array) -> Array:
    """The least and greatest of the points' int64 `values` under each node.

    The lowest int64, NumPy's NaT, is no value.
    """
    spans, values = np.zeros((len(tree.nodes), 2), np.int64), frozen(values)

    def measure(start: int, stop: int) -> None:
        _leaf_spans(tree.nodes[start:stop], values, spans[start:stop])

    map_ranges(measure, len(spans), 1 << 15, "Building the tree")
    _join_spans(tree.nodes, spans)
    return spans


@kernel
def _fill(points: Array, rows: Array, records: Array) -> None:
    for i in range(len(rows)):
        for axis in range(3):
            records[i, axis] = points[rows[i], axis]
        records[i, _ROW] = rows[i]


@device
def _fit_box(records: Array, start: int, stop: int, nodes: Array, node: int) -> None:
    x0 = y0 = z0 = np.int32(_HIGHEST)
    x1 = y1 = z1 = np.int32(_LOWEST)
    for row in range(start, stop):
        x, y, z = (
            element(records, 4 * row),
            element(records, 4 * row + 1),
            element(records, 4 * row + 2),
        )
        x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
        x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
    nodes[node, LOW], nodes[node, LOW + 1], nodes[node, LOW + 2] = x0, y0, z0
    nodes[node, HIGH], nodes[node, HIGH + 1], nodes[node, HIGH + 2] = x1, y1, z1


@device
def _partition(records: Array, start: int, stop: int, axis: int, cut: int) -> int:
    """Move the records at or below `cut` to the front, without a branch on the data."""
    front = 4 * start
    for at in range(4 * start, 4 * stop, 4):
        below = element(records, at + axis) <= cut
        swap_blocks(records, at, front, 4)
        front += 4 * below
    return front // 4


@device
def _next_cut(nodes: Array, node: int) -> tuple[int, int]:
    """The axis of the highest bit that varies in a box (-1 if none), and the last value without."""
    axis, below = -1, 0
    for candidate in range(3):
        bits = element(nodes, 8 * node + LOW + candidate) ^ element(
            nodes, 8 * node + HIGH + candidate
        )
        bits &= 0xFFFFFFFF
        for shift in range(5):
            bits |= bits >> (1 << shift)
        if bits > below:
            axis, below = candidate, bits
    return axis, (element(nodes, 8 * node + HIGH + axis) & ~(below >> 1)) - 1


@kernel
def _split(records: Array, cell: Array, leaf_size: int) -> Array:
    """Split `cell` until its parts hold `leaf_size` points or one spot. Returns their nodes."""
    nodes = np.empty((2 * max(cell[STOP] - cell[START] - leaf_size, 0) + 2, 8), np.int32)
    stack = np.empty(MAX_DEPTH, np.int64)
    for field in range(8):
        nodes[0, field], nodes[1, field] = 0, cell[field]
    stack[0], depth, size = 1, 1, 2
    while depth:
        depth -= 1
        node = stack[depth]
        start, stop = nodes[node, START], nodes[node, STOP]
        while stop - start > leaf_size:
            axis, cut = _next_cut(nodes, node)
            if axis < 0:
                break
            middle = _partition(records, start, stop, axis, cut)
            if middle in (start, stop):
                _fit_box(records, start, stop, nodes, node)  # so the next cut must part them
                continue
            for field in range(8):
                nodes[size, field] = nodes[size + 1, field] = nodes[node, field]
            nodes[size, HIGH + axis], nodes[size, STOP] = cut, middle
            nodes[size + 1, LOW + axis], nodes[size + 1, START] = cut + 1, middle
            nodes[node, STOP] = -size
            stack[depth], stack[depth + 1] = size + 1, size
            depth, size = depth + 2, size + 2
            break
    return nodes[:size]


@device
def _write_sorted(
    records: Array, first: int, keys: Array, first_key: int, size: int, codes: Array,
    points: Array, order: Array,
) -> None:  # fmt: skip
    """Rank a few records by counting those before each, in a fixed loop that vectorises."""
    for i in range(LEAF_SIZE):
        at = 4 * (first + min(i, size - 1))
        x, y, z = element(records, at), element(records, at + 1), element(records, at + 2)
        upper = morton_code((x >> 16) + 2**15, (y >> 16) + 2**15, (z >> 16) + 2**15)
        put(codes, i, upper if i < size else 2**62)
        put(codes, LEAF_SIZE + i, morton_code(x, y, z))
        put(codes, 2 * LEAF_SIZE + i, element(keys, first_key + min(i, size - 1)))
    taken = 0
    for i in range(size):
        upper, lower = element(codes, i), element(codes, LEAF_SIZE + i)
        key, rank = np.uint64(element(codes, 2 * LEAF_SIZE + i)), 0
        for j in range(LEAF_SIZE):  # a subtraction of three words, with borrows
            borrow = np.uint64(element(codes, 2 * LEAF_SIZE + j)) < key
            borrow = element(codes, LEAF_SIZE + j) - borrow < lower
            rank += element(codes, j) - borrow < upper
        while taken >> rank & 1:  # equal records have equal ranks, and each takes the next free
            rank += 1
        taken |= 1 << rank
        copy_block(records, 4 * (first + i), points, 3 * (first + rank), 3)
        put(order, first + rank, element(records, 4 * (first + i) + _ROW))


@kernel
def _finish_leaves(
    records: Array, keys: Array, nodes: Array, first: int, count: int, points: Array, order: Array
) -> None:
    """Fit each leaf's box, and write out its points and rows in order."""
    near = np.empty(count, np.uint64)  # the keys of this subtree, beside their records
    for i in range(count):
        prefetch(keys, records[first + min(i + 32, count - 1), _ROW])
        near[i] = keys[records[first + i, _ROW]]
    stack, codes = np.empty((66, 3), np.int64), np.empty(3 * LEAF_SIZE, np.int64)
    for node in range(1, len(nodes)):
        if nodes[node, STOP] < 0:
            continue
        _fit_box(records, nodes[node, START], nodes[node, STOP], nodes, node)
        stack[0, 0], stack[0, 1] = nodes[node, START] - first, nodes[node, STOP] - first
        stack[0, 2], depth = 63, 1
        while depth:
            depth -= 1
            start, stop, bit = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            if stop - start > LEAF_SIZE and bit >= 0:  # a pile: part it by one bit of the keys
                front = start
                for i in range(start, stop):
                    clear = not (element(near, i) >> np.uint64(bit)) & np.uint64(1)
                    swap_blocks(near, i, front, 1)
                    swap_blocks(records, 4 * (first + i), 4 * (first + front), 4)
                    front += clear
                stack[depth, 1], stack[depth, 2] = front, bit - 1
                stack[depth + 1, 0], stack[depth + 1, 1], stack[depth + 1, 2] = front, stop, bit - 1
                depth += 2
                continue
            for at in range(start, stop, LEAF_SIZE):  # more than once only for equal keys
                size = min(stop - at, LEAF_SIZE)
                _write_sorted(records, first + at, near, at, size, codes, points, order)


@kernel
def _join_boxes(nodes: Array) -> None:
    """Shrink each inner node's box to its children's, which come after it."""
    for node in range(len(nodes) - 1, 0, -1):
        child = -nodes[node, STOP]
        if child > 0:
            for axis in range(3):
                low, high = LOW + axis, HIGH + axis
                nodes[node, low] = min(nodes[child, low], nodes[child + 1, low])
                nodes[node, high] = max(nodes[child, high], nodes[child + 1, high])


@kernel
def _leaf_spans(nodes: Array, values: Array, spans: Array) -> None:
    for node in range(len(nodes)):
        least, greatest = 2**63 - 1, _NO_VALUE
        for row in range(nodes[node, START], nodes[node, STOP]):  # none in an inner node
            value = element(values, row)
            least, greatest = (
                min(least, least if value == _NO_VALUE else value),
                max(greatest, value),
            )
        spans[node, 0], spans[node, 1] = least, greatest


@kernel
def _join_spans(nodes: Array, spans: Array) -> None:
    for node in range(len(nodes) - 1, 0, -1):
        child = -nodes[node, STOP]
        if child > 0:
            spans[node, 0] = min(spans[child, 0], spans[child + 1, 0])
            spans[node, 1] = max(spans[child, 1], spans[child + 1, 1])
