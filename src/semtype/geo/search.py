"""Asking the KD-tree for the k nearest points, or all within a radius."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from semtype.core.arrays import Array, frozen, offsets_of
from semtype.core.errors import DamagedError, InputError
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges
from semtype.geo.filters import Candidates, Filter
from semtype.geo.sphere import EARTH_RADIUS_KM, check_length, chord_of_km
from semtype.geo.tree import MAX_POINTS, SCALE, Tree, point_at, region_code
from semtype.geo.walk import UNFINISHED, find_nearest, find_within, scan_nearest

NO_FILTER = Filter()
_NEIGHBOURS_A_CHUNK = 1 << 15
_FIRST_BUDGET, _LARGE_BUDGET = 1 << 12, 1 << 20  # points that one filtered query may try
_SAMPLE_QUERIES = 128
_SORTING_COST = 16  # of a point, in points tried


class Neighbours(NamedTuple):
    """Point `i` has the neighbours `rows[offsets[i]:offsets[i + 1]]`, `km` away."""

    offsets: Array
    rows: Array
    km: Array

    def part(self, start: int, stop: int) -> "Neighbours":
        """Those of the points from `start` up to `stop`, without a copy."""
        theirs = slice(self.offsets[start], self.offsets[stop])
        offsets = self.offsets[start : stop + 1] - theirs.start
        return Neighbours(offsets, self.rows[theirs], self.km[theirs])

    def where(self, kept: Array) -> "Neighbours":
        """Those that a mask keeps."""
        count = np.count_nonzero(kept)
        ends, rows = self.offsets.astype(np.int64), np.empty(count + 1, np.int32)
        km, given = np.empty(count + 1), (frozen(self.rows, np.int32), frozen(self.km, np.float64))
        _keep(*given, frozen(kept).view(np.uint8), ends, rows, km)
        return Neighbours(ends, rows[:count], km[:count])

    def ranks(self) -> Array:
        """Each neighbour's position among its point's."""
        return np.arange(len(self.rows)) - np.repeat(self.offsets[:-1], np.diff(self.offsets))

    def sort(self) -> "Neighbours":
        """In place, put each point's nearest first, and of equally near ones the earlier row."""
        offsets = frozen(self.offsets, np.int64)
        map_ranges(
            lambda start, stop: _sort(offsets[start : stop + 1], self.rows, self.km),
            len(offsets) - 1,
            max(_NEIGHBOURS_A_CHUNK * len(offsets) // (len(self.rows) + 1), 1),
            "Sorting neighbours",
        )
        return self


def is_several(value: object) -> bool:
    """Whether an argument is a list of values, and not one."""
    scalar = isinstance(value, str) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Collection) and not scalar


def check_neighbourhood(k: Any, sigma_km: Any, *, several: bool = False) -> list[int]:
    """Refuse all but one valid way to choose neighbours. Returns the values of `k`, if any.

    `k` may be a list, and `sigma_km` too if `several` is set.
    """
    if (k is None) == (sigma_km is None):
        raise InputError("Give either k or sigma_km.")
    if sigma_km is not None:
        listed = several and is_several(sigma_km) and len(sigma_km)
        for each in sigma_km if listed else [sigma_km]:
            check_length("sigma_km", each)
        return []
    ks = list(k) if is_several(k) else [k]
    whole = all(isinstance(each, Integral) and not isinstance(each, bool) for each in ks)
    if not whole or min(ks, default=0) < 1:
        raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
    return [min(int(each), MAX_POINTS) for each in ks]


def k_nearest(
    tree: Tree, queries: Array, k: int, radius_km: float = math.inf, only: Filter = NO_FILTER
) -> Neighbours:
    """The `k` nearest points in the radius that pass the filter, in no order, or all if fewer.

    A tie goes to the earlier row.
    """
    k, queries = min(k, len(tree.points)), frozen(queries, np.int32)
    counts = np.zeros(len(queries), np.int64)
    rows, km = np.empty(len(queries) * k, np.int32), np.empty(len(queries) * k)
    square, mask = _squared(radius_km), (1 << max(map(len, tree)).bit_length()) - 1
    results = counts, rows, km
    filtered = only.windows is not None or only.excluded is not None

    def walk(visits: Array, budget: int) -> None:
        def search(start: int, stop: int) -> None:
            some = frozen(visits[start:stop])
            if not find_nearest(*tree, *only[:2], queries, some, k, square, mask, budget, *results):
                raise DamagedError

        map_ranges(search, len(visits), max(_NEIGHBOURS_A_CHUNK // k, 1), "Finding neighbours")

    def scan(visits: Array, budget: int) -> None:
        """Answer the queries that at most `budget` points pass, by trying just those."""
        for condition, listed in enumerate(only.take(visits).candidates()):
            few = visits[(listed.counts() <= budget) & (counts[visits] == UNFINISHED)]

            def search(start: int, stop: int, few: Array = few, condition: int = condition) -> None:
                some = frozen(few[start:stop])
                theirs = Candidates(*map(frozen, only.take(some).candidates()[condition]))
                scan_nearest(
                    tree.points, *only[:2], *theirs, queries, some, k, square, mask, *results
                )

            map_ranges(search, len(few), 1 << 10, "Finding neighbours")

    # A filter that keeps next to nothing may not show in the nodes, and each query would walk the
    # whole tree. So walks stop at a growing budget, until listing the points that pass is cheaper.
    waiting = _spatial_order(queries)[: len(queries) * bool(k)]
    counts[waiting], budget = UNFINISHED, _FIRST_BUDGET + 64 * k if filtered else 2**62
    failing = 0.0  # queries that are expected to use up their budget
    if filtered and len(waiting) > 8 * _SAMPLE_QUERIES:
        walk(sample := waiting[:: len(waiting) // _SAMPLE_QUERIES], budget)
        failing = len(waiting) * float(np.mean(counts[sample] == UNFINISHED))
    while len(waiting):
        costly = failing * budget > _SORTING_COST * len(tree.points) or budget > _LARGE_BUDGET
        if filtered and costly:
            scan(waiting, budget)
            waiting = waiting[counts[waiting] == UNFINISHED]
        walk(waiting, budget)
        waiting, budget = waiting[counts[waiting] == UNFINISHED], 8 * budget
        failing = len(waiting)

    if (counts == k).all():
        return Neighbours(offsets_of(counts), rows, km)
    if not filtered and radius_km == math.inf:
        raise DamagedError
    found = (np.arange(k) < counts[:, None]).ravel()
    return Neighbours(offsets_of(counts), rows[found], km[found])


def reach(tree: Tree, queries: Array, radius_km: float, only: Filter = NO_FILTER) -> Array:
    """For each query, a close upper bound on the points within the radius. Reads no points."""
    queries, counts = frozen(queries, np.int32), np.empty(len(queries), np.int64)
    square, nothing = _squared(radius_km), (np.empty(0, np.int32), np.empty(0))

    def count(start: int, stop: int) -> None:
        some = slice(start, stop)
        if not find_within(
            *tree, *only.take(some)[:2], queries[some], square, counts[some], *nothing
        ):
            raise DamagedError

    map_ranges(count, len(queries), 512, "Counting neighbours")
    return counts


def within(
    tree: Tree, queries: Array, radius_km: float, total_reach: int, only: Filter = NO_FILTER
) -> Neighbours:
    """All points in the radius that pass the filter, in no order, given the sum of `reach`."""
    rows, km = np.empty(total_reach + 1, np.int32), np.empty(total_reach + 1)
    queries, counts = frozen(queries, np.int32), np.empty(len(queries), np.int64)
    if not find_within(*tree, *only[:2], queries, _squared(radius_km), counts, rows, km):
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
        x, y, z = point_at(queries, row)
        code = region_code(x, y, z)
        put(keys, row, code << 16 >> row_bits << row_bits | row)


@kernel
def _keep(rows: Array, km: Array, kept: Array, ends: Array, new_rows: Array, new_km: Array) -> None:
    start = filled = 0
    for point in range(len(ends)):
        for i in range(start, element(ends, point)):
            put(new_rows, filled, element(rows, i))
            put(new_km, filled, element(km, i))
            filled += element(kept, i)
        start = element(ends, point)
        put(ends, point, filled)


@kernel
def _sort(offsets: Array, rows: Array, km: Array) -> None:
    """Shell's sort, which for the usual few neighbours is an insertion sort."""
    for point in range(len(offsets) - 1):
        start, stop, gap = offsets[point], offsets[point + 1], 1
        while 24 * gap < stop - start:
            gap = 3 * gap + 1
        while gap:
            for i in range(start + gap, stop):
                row, distance, at = element(rows, i), element(km, i), i - gap
                while at >= start and (element(km, at), element(rows, at)) > (distance, row):
                    put(rows, at + gap, element(rows, at))
                    put(km, at + gap, element(km, at))
                    at -= gap
                put(rows, at + gap, row)
                put(km, at + gap, distance)
            gap //= 3
