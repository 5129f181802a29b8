"""Asking the KD-tree for the k nearest points, or all within a radius."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from semtype.core.arrays import Array, frozen, offsets_of
from semtype.core.errors import DamagedError, InputError
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges
from semtype.geo.sphere import (
    EARTH_RADIUS_KM,
    check_length,
    chord_of_km,
)
from semtype.geo.tree import SCALE, Tree
from semtype.geo.walk import find_nearest, find_within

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
        if not find_nearest(*tree, queries, visits[start:stop], k, rows, km):
            raise DamagedError

    if k:
        map_ranges(search, len(queries), max(_NEIGHBOURS_A_CHUNK // k, 1), "Finding neighbours")
    return Neighbours(np.arange(len(queries) + 1) * k, rows, km)


def reach(tree: Tree, queries: Array, radius_km: float) -> Array:
    """For each query, a close upper bound on the points within the radius. Reads no points."""
    queries, counts = frozen(queries, np.int32), np.empty(len(queries), np.int64)
    nothing = np.empty(0, np.int32), np.empty(0)

    def count(start: int, stop: int) -> None:
        if not find_within(
            *tree, queries[start:stop], _squared(radius_km), counts[start:stop], *nothing
        ):
            raise DamagedError

    map_ranges(count, len(queries), 512, "Counting neighbours")
    return counts


def within(tree: Tree, queries: Array, radius_km: float, total_reach: int) -> Neighbours:
    """All points within the radius, given the sum of the queries' `reach`."""
    rows, km = np.empty(total_reach + 1, np.int32), np.empty(total_reach + 1)
    counts = np.empty(len(queries), np.int64)
    if not find_within(*tree, frozen(queries, np.int32), _squared(radius_km), counts, rows, km):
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
