"""Checks that semtype's rows of nearby tags are a peer's, but where the answer is open."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from benchmarks.harness import require
from benchmarks.peers.neighbours import chord, km
from semtype.core.arrays import Array

# Distances are promised to 1 cm, so photos this close to a boundary may fall on either side.
EDGE_KM = 1e-5
_ROW_TOLERANCE = 1e-3  # between unit rows; one wrong photo of 16 makes about 0.2


def tied_at_k(tree: cKDTree, queries: Array, k: int) -> Array:
    """Which queries have another photo as near as their k-th."""
    return np.diff(km(tree.query(queries, [k, k + 1], workers=-1)[0]))[:, 0] < EDGE_KM


def on_the_edge(tree: cKDTree, queries: Array, radius_km: float) -> Array:
    """Which queries have a photo right at the radius."""
    inner, outer = (
        tree.query_ball_point(queries, chord(radius_km + margin), return_length=True, workers=-1)
        for margin in (-EDGE_KM, EDGE_KM)
    )
    return inner != outer


def same_rows(
    ours: sparse.csr_array,
    theirs: sparse.csr_array,
    peer: str,
    *,
    open_rows: Array,
    neighbours: Array | int,
) -> None:
    """Require equal rows but for `open_rows`."""
    require(ours.shape == theirs.shape, f"{peer}: shapes {ours.shape} and {theirs.shape}")
    rounding = neighbours * np.finfo(np.float32).eps  # the most that a float32 sum can drift
    equal = np.sqrt((ours - theirs).power(2).sum(axis=1)) < _ROW_TOLERANCE + rounding
    wrong = np.flatnonzero(~equal & ~open_rows)
    require(not len(wrong), f"{peer}: {len(wrong):,} rows differ, among them {wrong[:5]}")
