"""The geometric median on the sphere: the point with the least summed distance to a group."""

import math

import numpy as np

from semtype.core.arrays import Array, frozen, row_of_each
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges
from semtype.geo.sphere import EARTH_RADIUS_KM

Vector = tuple[float, float, float]

_ON_A_POINT = 1e-13  # radians: under a micrometre
_LEAST_STEP = 1e-7 / EARTH_RADIUS_KM
_MOST_STEPS = 200
_WIDE = 0.7  # radians; wider groups can have several local minima
_STARTS = 32


def find_medians(vectors: Array, offsets: Array) -> Array:
    """The median of each group of unit vectors that is not empty."""
    ordered = frozen(vectors[np.lexsort((*vectors.T, row_of_each(offsets)))])  # sums then repeat
    offsets = frozen(np.unique(offsets), np.int64)
    medians = np.empty((len(offsets) - 1, 3))

    def find(start: int, stop: int) -> None:
        _medians(ordered, offsets[start : stop + 1], medians[start:stop])

    map_ranges(find, len(medians), 256, "Finding medians")
    return medians


@device
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@device
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@device
def _plus(a: Vector, times: float, b: Vector) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@device
def _unit(a: Vector) -> Vector:
    return _plus((0.0, 0.0, 0.0), 1 / math.sqrt(_dot(a, a)), a)


@device
def _point(points: Array, row: int) -> Vector:
    return points[row, 0], points[row, 1], points[row, 2]


@kernel
def _newton_step(
    points: Array, at: Vector, damping: float
) -> tuple[float, Vector, float, int, float]:
    """From `at`: the summed distance, the next place to try, the step there, and the nearest
    point and the farthest's distance.

    The step is Newton's, damped towards Weiszfeld's, and shortened as by Vardi and Zhang when
    `at` is on a point. It is zero at the median.
    """
    east = _unit(_cross((0.0, 0.0, 1.0) if abs(at[2]) < 0.9 else (1.0, 0.0, 0.0), at))
    north = _cross(at, east)
    total = descent_east = descent_north = curve_east = curve_north = curve_both = farthest = 0.0
    on, nearest, least = 0, 0, np.inf
    for row in range(len(points)):
        away = _plus(_point(points, row), -1.0, at)
        u, v = _dot(away, east), _dot(away, north)
        sine = math.sqrt(u * u + v * v)
        angle = math.atan2(sine, 1 + _dot(away, at))
        total, farthest = total + angle, max(farthest, angle)
        if angle < least:
            nearest, least = row, angle
        if angle < _ON_A_POINT:
            on += 1
        elif sine > 0:
            u, v = u / sine, v / sine
            descent_east, descent_north = descent_east + u, descent_north + v
            curve_east += (v * v + damping) / angle
            curve_north += (u * u + damping) / angle
            curve_both -= u * v / angle
    descent = math.hypot(descent_east, descent_north)
    if descent <= on + 1e-9:
        return total, at, 0.0, nearest, farthest
    scale = (1 - on / descent) / (curve_east * curve_north - curve_both**2)
    u = scale * (curve_north * descent_east - curve_both * descent_north)
    v = scale * (curve_east * descent_north - curve_both * descent_east)
    return total, _unit(_plus(_plus(at, u, east), v, north)), math.hypot(u, v), nearest, farthest


@kernel
def _descend(points: Array, at: Vector) -> tuple[float, Vector, float]:
    """A local minimum from `at`: its summed distance, its place and its farthest point."""
    damping, tried = 1e-2, -1
    for _ in range(_MOST_STEPS):
        total, ahead, step, nearest, farthest = _newton_step(points, at, damping)
        if step < _LEAST_STEP * min(1, 1e-3 / damping):
            break
        if nearest != tried:  # steps only creep up on a median that is one of the points
            tried = nearest
            if _newton_step(points, _point(points, nearest), damping)[0] < total * (1 - 1e-12):
                at = _point(points, nearest)
                continue
        if _newton_step(points, ahead, damping)[0] <= total * (1 + 1e-15):
            at, damping = ahead, max(damping / 10, 1e-12)
        else:
            damping *= 30
    return total, at, farthest


@kernel
def _medians(points: Array, offsets: Array, medians: Array) -> None:
    for group in range(len(medians)):
        members, mean = points[offsets[group] : offsets[group + 1]], (0.0, 0.0, 0.0)
        for row in range(len(members)):
            mean = _plus(mean, 1.0, _point(members, row))
        start = _unit(mean) if _dot(mean, mean) > 1e-18 else _point(members, 0)
        least, best, farthest = _descend(members, start)
        if farthest > _WIDE:
            for row in range(0, len(members), 1 + len(members) // _STARTS):
                total, place, _ = _descend(members, _point(members, row))
                if total < least * (1 - 1e-12):
                    least, best = total, place
        medians[group, 0], medians[group, 1], medians[group, 2] = best
