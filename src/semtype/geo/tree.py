"""A KD-tree over unit vectors as two flat arrays, which can be stored and mapped as they are."""

from typing import NamedTuple

import numpy as np

from semtype.core.arrays import Array
from semtype.core.intrinsics import element
from semtype.core.jit import device

# Unit vectors are int32 in steps of 3 mm. float32 takes the same room and is off by 30 cm.
SCALE = float(2**31 - 128)
LEAF_SIZE = 32
MAX_DEPTH = 128  # a split uses up one of the 96 bits of a point
MAX_POINTS = 2**31 - 1

# A node is eight int32: its tight box, then for a leaf its rows, and for an inner node minus the
# position of its first child. The second child follows the first, in the same cache line.
LOW, HIGH, START, STOP = 0, 3, 6, 7


class Tree(NamedTuple):
    """`points` (n, 3) in tree order, and `nodes` (m, 8), whose root is node 1.

    A leaf of more than `LEAF_SIZE` points is a pile: all of them are on one spot.
    """

    points: Array
    nodes: Array


def fixed_point(vectors: Array) -> Array:
    """Unit vectors as the tree holds them."""
    return np.rint(vectors * SCALE).astype(np.int32)


@device
def morton_code(x: int, y: int, z: int) -> int:
    """The low 16 bits of three numbers, interleaved with those of `x` highest."""
    return _spread(x) << 2 | _spread(y) << 1 | _spread(z)


@device
def region_code(x: int, y: int, z: int) -> int:
    """The upper half of a point's Morton code, which tells regions of about 200 m apart."""
    return morton_code((x >> 16) + 2**15, (y >> 16) + 2**15, (z >> 16) + 2**15)


@device
def point_at(points: Array, row: int) -> tuple[int, int, int]:
    return element(points, 3 * row), element(points, 3 * row + 1), element(points, 3 * row + 2)


@device
def _spread(value: int) -> int:
    bits = value & 0xFFFF
    bits = (bits | bits << 16) & 0x0000FF0000FF
    bits = (bits | bits << 8) & 0x00F00F00F00F
    bits = (bits | bits << 4) & 0x0C30C30C30C3
    return (bits | bits << 2) & 0x249249249249
