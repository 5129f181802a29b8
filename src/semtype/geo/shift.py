"""The kernels of mean shift. Their sums are integers, so the order of points cannot matter."""

import math
from typing import NamedTuple

import numpy as np

from semtype.core.arrays import Array
from semtype.core.intrinsics import element, multiply_add
from semtype.core.jit import device, kernel
from semtype.geo.sphere import (
    EARTH_RADIUS_KM,
    SMALL_SQUARED_CHORD,
    gaussian,
    small_squared_angle,
    squared_angle,
)

MOST_STEPS = 300
_LEAST_STEP = 1e-6 / EARTH_RADIUS_KM
_ONE = 2.0**32  # a weight of 1 in fixed point
_CELL_BITS = 21
_FEW_POINTS = 256  # scanning this many is quicker than looking up their cells
# Within this share of the bandwidth from one point, each step shrinks distances to 0.81 or less.
_COMPACT = 0.9


class PointGrid(NamedTuple):
    """Weighted points in groups, each group sorted by `cells`. `vectors` is (3, n)."""

    vectors: Array
    counts: Array
    cells: Array
    offsets: Array
    bandwidth: float  # in radians


@device
def _reach(bandwidth: float) -> float:
    """The chord at which the kernel is cut."""
    return 2 * math.sin(bandwidth) if bandwidth < math.pi / 2 else 2.001


@device
def _cell(x: float, y: float, z: float, reach: float) -> int:
    side = max(reach, 2.0 ** (2 - _CELL_BITS))
    column = int((x + 1) / side + 1) << _CELL_BITS | int((y + 1) / side + 1)
    return column << _CELL_BITS | int((z + 1) / side + 1)


@kernel
def cells_of(vectors: Array, bandwidth: float) -> Array:
    """The cube of each (n, 3) vector, in a grid as wide as the kernel reaches."""
    cells, reach = np.empty(len(vectors), np.int64), _reach(bandwidth)
    for i in range(len(vectors)):
        cells[i] = _cell(vectors[i, 0], vectors[i, 1], vectors[i, 2], reach)
    return cells


@device
def _first_at_least(cells: Array, low: int, high: int, cell: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if element(cells, middle) < cell else (low, middle)
    return low


@device
def _find_windows(grid: PointGrid, group: int, cell: int, windows: Array) -> None:
    """Nine ranges of a group's points that hold all in the 27 cubes around `cell`.

    The tenth row of `windows` says which group and cell they were last found for.
    """
    if windows[9, 0] == group and windows[9, 1] == cell:
        return
    windows[9, 0], windows[9, 1] = group, cell
    start, stop = grid.offsets[group], grid.offsets[group + 1]
    few = stop - start <= _FEW_POINTS
    for i in range(9):
        column = cell + ((i // 3 - 1) << 2 * _CELL_BITS) + ((i % 3 - 1) << _CELL_BITS)
        windows[i, 0] = start if few else _first_at_least(grid.cells, start, stop, column - 1)
        start = stop if few else _first_at_least(grid.cells, windows[i, 0], stop, column + 2)
        windows[i, 1] = start


@device
def _shifted(
    grid: PointGrid, windows: Array, reach: float, small: bool, x: float, y: float, z: float
) -> tuple[float, float, float, float]:
    """Equations 1 and 2: where a point goes next, and the density where it was."""
    vectors, size = grid.vectors, len(grid.counts)
    per_bandwidth, per_reach = grid.bandwidth**-2, 1 / reach
    density = sum_x = sum_y = sum_z = 0
    for window in range(9):
        for i in range(windows[window, 0], windows[window, 1]):
            dx, dy = element(vectors, i) - x, element(vectors, size + i) - y
            dz = element(vectors, 2 * size + i) - z
            square = multiply_add(dx, dx, multiply_add(dy, dy, dz * dz))
            angle = small_squared_angle(square) if small else squared_angle(square)
            weight = element(grid.counts, i) * _ONE * gaussian(angle * per_bandwidth)
            weight = weight if square <= reach * reach else 0.0
            density += int(weight)
            weight *= per_reach
            sum_x, sum_y = sum_x + int(weight * dx), sum_y + int(weight * dy)
            sum_z += int(weight * dz)
    scale = reach / max(density, 1)
    x, y, z = x + sum_x * scale, y + sum_y * scale, z + sum_z * scale
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length, density / _ONE


@kernel
def climb(
    grid: PointGrid, groups: Array, seeds: Array, steps: int, moving: Array, density: Array
) -> None:
    """Equation 3: shift each seed up to `steps` times. With no steps, only find its `density`."""
    windows, reach = np.empty((10, 2), np.int64), _reach(grid.bandwidth)
    windows[9, 0] = -1
    for seed in range(len(seeds)):
        for _ in range(max(steps, 1)):
            x, y, z = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
            if len(grid.cells):
                _find_windows(grid, groups[seed], _cell(x, y, z, reach), windows)
            else:
                for i in range(9):
                    windows[i, 0] = windows[i, 1] = grid.offsets[groups[seed] + 1]
                windows[0, 0] = grid.offsets[groups[seed]]
            new_x, new_y, new_z, density[seed] = (  # two copies, so that the usual one vectorises
                _shifted(grid, windows, reach, True, x, y, z)
                if reach * reach < SMALL_SQUARED_CHORD
                else _shifted(grid, windows, reach, False, x, y, z)
            )
            if steps:
                seeds[seed, 0], seeds[seed, 1], seeds[seed, 2] = new_x, new_y, new_z
            moving[seed] = (new_x - x) ** 2 + (new_y - y) ** 2 + (new_z - z) ** 2 >= _LEAST_STEP**2
            if not moving[seed]:
                break


@kernel
def count_in_reach(grid: PointGrid, groups: Array, seeds: Array) -> Array:
    """How many points a step from each seed has to weigh."""
    windows, reach = np.empty((10, 2), np.int64), _reach(grid.bandwidth)
    windows[9, 0], counts = -1, np.empty(len(seeds), np.int64)
    for seed in range(len(seeds)):
        cell = _cell(seeds[seed, 0], seeds[seed, 1], seeds[seed, 2], reach)
        _find_windows(grid, groups[seed], cell, windows)
        counts[seed] = 0
        for i in range(9):
            counts[seed] += windows[i, 1] - windows[i, 0]
    return counts


@kernel
def find_compact(
    vectors: Array, offsets: Array, bandwidth: float, centres: Array, compact: Array
) -> None:
    """Find the groups so small that every seed must end on one mode, and a seed for each."""
    for group in range(len(compact)):
        start, stop, farthest = offsets[group], offsets[group + 1], 0.0
        for axis in range(3):
            low, high = 1.0, -1.0
            for i in range(start, stop):
                low, high = min(low, vectors[i, axis]), max(high, vectors[i, axis])
            centres[group, axis] = (low + high) / 2
        for i in range(start, stop):
            square = 0.0
            for axis in range(3):
                square += (vectors[i, axis] - centres[group, axis]) ** 2
            farthest = max(farthest, square)
        compact[group] = start < stop and farthest <= min((_COMPACT * bandwidth) ** 2, 0.01)


@kernel
def join_modes(ends: PointGrid, groups: Array, visits: Array) -> Array:
    """Each end point in turn joins the nearest mode within a bandwidth, or becomes a mode."""
    windows = np.empty((10, 2), np.int64)
    windows[9, 0], modes, vectors = -1, np.empty(len(visits), np.int64), ends.vectors
    for end in range(len(modes)):
        modes[end] = -1
    for end in visits:
        x, y, z = vectors[0, end], vectors[1, end], vectors[2, end]
        _find_windows(ends, groups[end], ends.cells[end], windows)
        best, least = end, _reach(ends.bandwidth / 2) ** 2
        for window in range(9):
            for i in range(windows[window, 0], windows[window, 1]):
                if modes[i] == i:
                    square = (vectors[0, i] - x) ** 2 + (vectors[1, i] - y) ** 2
                    square += (vectors[2, i] - z) ** 2
                    if square <= least:
                        best, least = i, square
        modes[end] = best
    return modes
