"""Mean shift on the sphere (equations 1 to 3), for many groups of points at once.

Three shortcuts keep it from being quadratic. In a group that fits in a ball smaller than the
bandwidth the shift is a contraction, so one seed finds the only mode. Elsewhere, seeds that meet
go on as one. And in a crowd of over 16,000 distinct spots within about three bandwidths, so do
seeds that are merely close: modes are still end points of the exact procedure, but a few photos
on the border between two may count for the wrong one.
"""

from typing import NamedTuple

import numpy as np

from semtype.core import progress
from semtype.core.arrays import Array, frozen, offsets_of, ranges_by_cost, row_of_each, take_rows
from semtype.core.threads import ordered_map
from semtype.geo import shift
from semtype.geo.shift import MOST_STEPS, PointGrid
from semtype.geo.sphere import EARTH_RADIUS_KM, degrees

_MEETING = 4e-6 / EARTH_RADIUS_KM
_CROWD = 16_000  # distinct spots in the cubes around a seed
_MOST_PAIRS = 2e8  # in the first step; later steps, whose seeds have drawn together, get fewer
_PAIRS_A_CHUNK = 1 << 20


class Clusters(NamedTuple):
    """Modes by group and then heaviest first, and for each point the row of its mode."""

    vectors: Array
    groups: Array
    counts: Array
    labels: Array


def find_modes(vectors: Array, offsets: Array, bandwidth_km: float) -> Clusters:
    """Cluster each group of unit vectors."""
    vectors, offsets = frozen(vectors), frozen(offsets, np.int64)
    bandwidth, sizes = bandwidth_km / EARTH_RADIUS_KM, np.diff(offsets)
    centres, compact = np.empty((len(sizes), 3)), np.empty(len(sizes), bool)
    shift.find_compact(vectors, offsets, bandwidth, centres, compact)
    single, spread = np.flatnonzero(compact), np.flatnonzero(~compact & (sizes > 0))

    ones, no_cells = frozen(np.ones(len(vectors))), frozen([], np.int64)
    grid, modes = PointGrid(frozen(vectors.T), ones, no_cells, offsets, bandwidth), centres[single]
    _climb(grid, single, modes, MOST_STEPS, sizes[single])
    labels = np.repeat(np.cumsum(compact) - 1, sizes)
    if not len(spread):
        return Clusters(modes, single, sizes[single], labels)

    spread_offsets, rows = take_rows(offsets, spread)
    more = _cluster_spread(vectors[rows], row_of_each(spread_offsets), bandwidth)
    labels[rows] = len(single) + more.labels
    groups = np.concatenate([single, spread[more.groups]])
    order = np.argsort(groups, kind="stable")
    modes, counts = np.concatenate([modes, more.vectors]), np.append(sizes[single], more.counts)
    return Clusters(modes[order], groups[order], counts[order], np.argsort(order)[labels])


def _cluster_spread(vectors: Array, groups: Array, bandwidth: float) -> Clusters:
    grid, groups, spot_of_point = _grid_of(vectors, groups, bandwidth)
    seeds = grid.vectors.T.copy()
    leader, active, done, budget = np.arange(len(seeds)), np.arange(len(seeds)), 0, _MOST_PAIRS
    with progress.task("Shifting to modes", MOST_STEPS) as advance:
        while len(active) and done < MOST_STEPS:
            costs = shift.count_in_reach(grid, frozen(groups[active]), frozen(seeds[active]))
            first = _merged(seeds[active], groups[active], costs, budget, bandwidth)
            leader[active], alone = active[first], first == np.arange(len(first))
            active, steps = active[alone], min(1 + done // 4, MOST_STEPS - done)
            moved = seeds[active]
            moving, _ = _climb(grid, groups[active], moved, steps, costs[alone])
            seeds[active], active = moved, active[moving]
            done, budget = done + steps, max(0.7 * budget, _MOST_PAIRS / 16)
            advance(steps)
    while (leader != leader[leader]).any():
        leader = leader[leader]
    leaders, leader_of_spot = np.unique(leader, return_inverse=True)

    ends, groups, end_of_leader = _grid_of(seeds[leaders], groups[leaders], bandwidth)
    places = ends.vectors.T.copy()
    _, density = _climb(grid, groups, places, 0, shift.count_in_reach(grid, groups, frozen(places)))
    lat, lon = degrees(places)
    visits = np.lexsort((lon, lat, -density.round(6), groups))  # rounding noise is a tie
    mode_of_point = shift.join_modes(ends, groups, visits)[end_of_leader[leader_of_spot]][
        spot_of_point
    ]
    counts = np.bincount(mode_of_point, minlength=len(places))
    modes = visits[counts[visits] > 0]
    modes = modes[np.lexsort((-counts[modes], groups[modes]))]
    row_of_mode = np.empty(len(places), np.int64)
    row_of_mode[modes] = np.arange(len(modes))
    return Clusters(places[modes], groups[modes], counts[modes], row_of_mode[mode_of_point])


def _grid_of(vectors: Array, groups: Array, bandwidth: float) -> tuple[PointGrid, Array, Array]:
    """The distinct points of each group, their groups, and the one that each given point is."""
    cells = shift.cells_of(frozen(vectors), bandwidth)
    order = np.lexsort((*vectors.T, cells, groups))
    vectors, groups = vectors[order], groups[order]
    new = np.append(True, np.diff(vectors, axis=0).any(axis=1) | (np.diff(groups) > 0))
    distinct = np.empty(len(order), np.int64)
    distinct[order] = np.cumsum(new) - 1
    counts, offsets = (
        frozen(np.bincount(distinct), np.float64),
        offsets_of(np.bincount(groups[new])),
    )
    grid = PointGrid(
        frozen(vectors[new].T), counts, frozen(cells[order][new]), frozen(offsets), bandwidth
    )
    return grid, frozen(groups[new]), distinct


def _merged(seeds: Array, groups: Array, costs: Array, budget: float, bandwidth: float) -> Array:
    """For each seed the one that goes on for it: one that it has met or, where seeds in crowds
    would otherwise weigh more than `budget` pairs a step, one as close as that allows.
    """
    side = min(_MEETING, bandwidth / 1000)
    first = _first_in_cell(seeds, groups, side)
    while (side := 2 * side) <= bandwidth / 4:
        alone = (first == np.arange(len(first))) & (costs > _CROWD)
        crowded = np.flatnonzero(alone & (np.bincount(groups, costs * alone)[groups] > budget))
        if not len(crowded):
            break
        first[crowded] = crowded[_first_in_cell(seeds[crowded], groups[crowded], side)]
        first = first[first]
    return first


def _first_in_cell(seeds: Array, groups: Array, side: float) -> Array:
    """For each seed, the first of its group in the same cube of this side."""
    keys = groups.astype(np.uint64)
    for column in np.floor(seeds / side).astype(np.int64).view(np.uint64).T:
        keys = (keys ^ keys >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + column
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    return first[cell]


def _climb(
    grid: PointGrid, groups: Array, seeds: Array, steps: int, costs: Array
) -> tuple[Array, Array]:
    """Move seeds in place, on all threads. Returns which are still moving, and their densities."""
    moving, density = np.empty(len(seeds), bool), np.empty(len(seeds))
    parts = [
        slice(*span)
        for span in ranges_by_cost(offsets_of(costs * max(min(steps, 8), 1)), _PAIRS_A_CHUNK)
    ]

    def climb(part: slice) -> None:
        shift.climb(grid, frozen(groups[part]), seeds[part], steps, moving[part], density[part])

    list(ordered_map(climb, parts, ahead=len(parts)))
    return moving, density
