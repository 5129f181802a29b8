"""A KD-tree over unit vectors as two flat arrays, which can be stored and mapped as they are."""

from typing import NamedTuple

import numpy as np

from semtype.core.arrays import Array

# Unit vectors are int32 in steps of 3 mm. float32 takes the same room and is off by 30 cm.
SCALE = float(2**31 - 128)
LEAF_SIZE = 32
MAX_DEPTH = 128  # a split halves one of three sides of 32 bits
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
