"""Building the KD-tree. Its shape and order follow from the points, never from their order."""

import numpy as np

from semtype.core import progress
from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, prefetch, swap_blocks
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges, ordered_map
from semtype.geo.tree import HIGH, LEAF_SIZE, LOW, MAX_DEPTH, START, STOP, Tree

_SUBTREE_POINTS = 1 << 18
_LOWEST, _HIGHEST = -(2**31), 2**31 - 1
_ROW = 3  # a record is four int32: x, y, z and the input row


def build_tree(points: Array, keys: Array, rows: Array | None = None) -> tuple[Tree, Array]:
    """The tree over fixed-point `points` (or some `rows` of them), and the row at each position.

    Each split halves the longest side of a cell. A leaf is ordered by `keys` (uint64), which
    should be hashes of the points' content, since that order settles ties.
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
            axis, longest = 0, 0
            for candidate in range(3):
                side = np.int64(nodes[node, HIGH + candidate]) - nodes[node, LOW + candidate]
                if side > longest:
                    axis, longest = candidate, side
            if longest == 0:
                break
            cut = nodes[node, LOW + axis] + longest // 2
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


@kernel
def _finish_leaves(
    records: Array, keys: Array, nodes: Array, first: int, count: int, points: Array, order: Array
) -> None:
    """Fit each leaf's box, and write out its points and rows in the order of their keys."""
    near = np.empty(count, np.uint64)  # the keys of this subtree, beside their records
    for i in range(count):
        prefetch(keys, records[first + min(i + 32, count - 1), _ROW])
        near[i] = keys[records[first + i, _ROW]]
    stack = np.empty((66, 3), np.int64)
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
            taken = 0  # equal keys have equal ranks, and each takes the next free place
            for i in range(start, stop):
                rank = i - start
                if bit >= 0:
                    rank = 0
                    for j in range(start, stop):
                        rank += element(near, j) < near[i]
                    while taken >> rank & 1:
                        rank += 1
                    taken |= 1 << rank
                for axis in range(3):
                    points[first + start + rank, axis] = records[first + i, axis]
                order[first + start + rank] = records[first + i, _ROW]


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
