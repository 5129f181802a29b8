"""k-nearest questions on sets held in memory, through pykdtree and around its traps."""

import numpy as np
from pykdtree.kdtree import KDTree

from semtype.core.arrays import Array
from semtype.geo.sphere import km_of_chord


def nearest(points: Array, queries: Array, k: int) -> tuple[Array, Array]:
    """Distances in km and rows of the `k` nearest points, nearest first, a row for each query.

    Both are unit vectors. `k` is cut to the number of points. Which of several equally distant
    points comes first depends on their order.
    """
    k = min(k, len(points))
    if not (np.isfinite(points).all() and np.isfinite(queries).all()):
        raise ValueError("a NaN would silently spoil every answer of pykdtree")
    if k == 0 or len(queries) == 0:
        return np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    tree = KDTree(np.ascontiguousarray(points, np.float64))
    chords, rows = tree.query(np.ascontiguousarray(queries, np.float64), k=k)
    return km_of_chord(chords.reshape(-1, k)), rows.reshape(-1, k).astype(np.int64)
