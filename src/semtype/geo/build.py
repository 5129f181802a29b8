"""Building the KD-tree.

Rows are sorted by their Morton codes, then by their keys. Two points thus keep their order in
every tree that holds both, and a tie that goes to the earlier row is settled by content alone.
Each split is at the highest bit in which a cell's points differ.
"""

import numpy as np

from semtype.core.arrays import Array, frozen, offsets_of
from semtype.core.intrinsics import element, put
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges
from semtype.geo.morton import morton_sorted
from semtype.geo.tree import HIGH, LEAF_SIZE, LOW, MAX_DEPTH, START, STOP, Tree, point_at

_SUBTREE_POINTS = 1 << 18
_NO_VALUE = np.iinfo(np.int64).min


def build_tree(points: Array, keys: Array, rows: Array | None = None) -> tuple[Tree, Array]:
    """The tree over fixed-point `points` (or some `rows` of them), and the row at each position.

    `keys` (uint64) order the points on one spot, and should be hashes of their content.
    """
    rows = np.arange(len(points), dtype=np.int32) if rows is None else rows
    points, order = morton_sorted(points, keys, rows)
    points = frozen(points)
    top = _split(points, 0, len(points), _SUBTREE_POINTS)
    cells = 1 + np.flatnonzero(top[1:, STOP] >= 0)

    def grow(cell: int, _: int) -> Array:
        start, stop = top[cells[cell], START:].tolist()
        nodes = _split(points, start, stop, LEAF_SIZE)
        _fit_leaves(points, nodes)
        _join_boxes(nodes)
        return nodes

    subtrees = map_ranges(grow, len(cells), 1, "Building the tree")
    firsts = len(top) + offsets_of([len(subtree) - 2 for subtree in subtrees])
    nodes = np.zeros((firsts[-1], 8), np.int32)

    def place(cell: int, _: int) -> None:
        subtree = subtrees[cell]
        subtree[:, STOP] -= (subtree[:, STOP] < 0) * np.int32(firsts[cell] - 2)
        nodes[firsts[cell] : firsts[cell + 1]] = subtree[2:]

    map_ranges(place, len(cells), 1, "Building the tree")
    top[cells, :START] = [subtree[1, :START] for subtree in subtrees]
    _join_boxes(top)
    top[cells] = [subtree[1] for subtree in subtrees]
    nodes[: len(top)] = top
    return Tree(points, frozen(nodes)), order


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


def _split(points: Array, start: int, stop: int, leaf_size: int) -> Array:
    """Split rows until the parts hold `leaf_size` points or one spot. The boxes are left unset."""
    most_splits = min(stop - start, MAX_DEPTH * ((stop - start) // leaf_size))
    nodes = np.empty((2 * most_splits + 2, 8), np.int32)
    nodes[:2], nodes[1, START:] = 0, (start, stop)
    return nodes[: _split_all(points, leaf_size, np.ones(MAX_DEPTH, np.int64), nodes)].copy()


@device
def _first_of_upper_half(points: Array, start: int, stop: int) -> int:
    """Where the highest bit that varies among sorted rows changes, or -1 if none does."""
    axis = varying = 0
    for candidate in range(3):
        first = element(points, 3 * start + candidate)
        last = element(points, 3 * (stop - 1) + candidate)
        bits = (first ^ last) & 0xFFFFFFFF
        if varying < bits and varying < varying ^ bits:  # its highest bit is higher
            axis, varying = candidate, bits
    for shift in range(5):
        varying |= varying >> (1 << shift)
    cut, count = element(points, 3 * stop - 3 + axis) & ~(varying >> 1), stop - start
    while count > 1:
        half = count >> 1
        start += half & element(points, 3 * (start + half) + axis) - cut >> 63
        count -= half
    return start + 1 if varying else -1


@kernel
def _split_all(points: Array, leaf_size: int, stack: Array, nodes: Array) -> int:
    depth, size = 1, 2
    while depth:
        depth -= 1
        at = 8 * element(stack, depth)
        start, stop = element(nodes, at + START), element(nodes, at + STOP)
        middle = _first_of_upper_half(points, start, stop) if stop - start > leaf_size else -1
        if middle >= 0:
            put(nodes, at + STOP, -size)
            nodes[size, START], nodes[size, STOP] = start, middle
            nodes[size + 1, START], nodes[size + 1, STOP] = middle, stop
            stack[depth], stack[depth + 1] = size + 1, size
            depth, size = depth + 2, size + 2
    return size


@kernel
def _fit_leaves(points: Array, nodes: Array) -> None:
    for node in range(1, len(nodes)):
        start, stop = element(nodes, 8 * node + START), element(nodes, 8 * node + STOP)
        if start < stop:
            x0, y0, z0 = x1, y1, z1 = point_at(points, start)
            for row in range(start + 1, stop):
                x, y, z = point_at(points, row)
                x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
                x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
            for field, value in enumerate((x0, y0, z0, x1, y1, z1)):
                put(nodes, 8 * node + field, value)


@kernel
def _join_boxes(nodes: Array) -> None:
    """Fit each inner node's box to its children's, which come after it."""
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
            least = least if value == _NO_VALUE else min(least, value)
            greatest = max(greatest, value)
        spans[node, 0], spans[node, 1] = least, greatest


@kernel
def _join_spans(nodes: Array, spans: Array) -> None:
    for node in range(len(nodes) - 1, 0, -1):
        child = -nodes[node, STOP]
        if child > 0:
            spans[node, 0] = min(spans[child, 0], spans[child + 1, 0])
            spans[node, 1] = max(spans[child, 1], spans[child + 1, 1])
