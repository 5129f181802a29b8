"""k-nearest questions on sets held in memory, through pykdtree and around its traps."""

from functools import cache

import numpy as np
from pykdtree.kdtree import KDTree
from threadpoolctl import ThreadpoolController

from semtype.core.arrays import Array
from semtype.core.threads import map_ranges
from semtype.geo.sphere import km_of_chord

_NEIGHBOURS_A_CHUNK = 1 << 17


def nearest(points: Array, queries: Array, k: int) -> tuple[Array, Array]:
    """Distances in km and rows of the `k` nearest points, nearest first, a row for each query.

    Both are unit vectors. `k` is cut to the number of points. Which of several equally distant
    points comes first depends on their order.
    """
    k = min(k, len(points))
    if not (np.isfinite(points).all() and np.isfinite(queries).all()):
        raise ValueError("a NaN would silently spoil every answer of pykdtree")
    km, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    if not km.size:
        return km, rows
    tree, openmp = KDTree(np.ascontiguousarray(points, np.float64)), _openmp()

    def search(start: int, stop: int) -> None:
        # OpenMP's own threads do not survive a fork, and a child would wait for them for ever.
        with openmp.limit(limits=1):
            chords, found = tree.query(np.ascontiguousarray(queries[start:stop], np.float64), k=k)
        km[start:stop], rows[start:stop] = km_of_chord(chords.reshape(-1, k)), found.reshape(-1, k)

    map_ranges(search, len(queries), max(_NEIGHBOURS_A_CHUNK // k, 1), "Finding neighbours")
    return km, rows


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
