"""Where to cut: a tree of cuts by place or time, chosen on a sample of the photos."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from semtype.core.arrays import Array
from semtype.core.tables import Photos
from semtype.detect.outings.clocks import read_clocks
from semtype.geo.sphere import EARTH_RADIUS_KM, unit_vectors

# How far a piece reaches beyond a cut: km along the three axes of space, and hours.
_OVERLAPS = (20.0, 20.0, 20.0, 4 * 24.0)
_TIME = 3
_SHARES = np.linspace(0.1, 0.9, 33)
_OVERLAP_COST = 4.0
_TIME_COST = 0.5  # a place's other months tell what is usual there, and other places do not
_SMALL_SHARE, _HARMLESS_OVERLAP = 0.7, 0.002
_LEAST_GAIN = 0.85  # a cut must leave at most this share on either side


@dataclass(frozen=True)
class Cut:
    """A node of the tree. A leaf is the number of a piece."""

    axis: int
    at: float
    below: "Cut | int"
    above: "Cut | int"


def coordinates(photos: Photos) -> Array:
    """A row an axis: x, y and z in km (NaN without a geotag), and the time in hours."""
    points = unit_vectors(photos.values("lat"), photos.values("lon")) * EARTH_RADIUS_KM
    return np.vstack([points.T, read_clocks(photos).hours // 24 * 24]).astype(np.float32)


def plan_cuts(sample: Array, most: float) -> tuple[Cut | int, int]:
    """The tree, and the number of its pieces. Each has at most `most` of the sample if it can.

    Pieces that lie far apart lose nothing by a cut, and are made smaller still to save memory.
    """
    count = 0

    def cut(points: Array) -> Cut | int:
        nonlocal count
        size = points.shape[1]
        cuts = _cuts(points, must_cut=size > most) if size > most * _SMALL_SHARE else ()
        cost, axis, at = min(cuts, default=(np.inf, 0, 0.0))
        if cost == np.inf:
            count += 1
            return count - 1
        below, above = _sides(points[axis], axis, at)
        return Cut(axis, at, cut(points[:, below]), cut(points[:, above]))

    return cut(sample), count


def _cuts(points: Array, must_cut: bool) -> Iterator[tuple[float, int, float]]:
    """Each axis's best cut, with its cost: uneven sides, and photos that are on both."""
    total = points.shape[1]
    for axis, overlap in enumerate(_OVERLAPS):
        values = np.sort(points[axis][~np.isnan(points[axis])]).astype(float)
        if len(values) < 2:
            continue
        # The middle of a gap between two cities is the best place, and no quantile falls there.
        gaps = np.argsort(np.diff(values), kind="stable")[-len(_SHARES) :]
        at = np.append(np.quantile(values, _SHARES), (values[gaps] + values[gaps + 1]) / 2)
        below = 1 - (len(values) - values.searchsorted(at + overlap)) / total
        above = 1 - values.searchsorted(at - overlap) / total
        larger = np.maximum(below, above)
        cost = larger + _OVERLAP_COST * (below + above - 1) + _TIME_COST * (axis == _TIME)
        cost[larger > _LEAST_GAIN] = np.inf
        if not must_cut:
            cost[(below + above > 1 + _HARMLESS_OVERLAP) | (axis == _TIME)] = np.inf
        yield float(cost.min()), axis, float(at[cost.argmin()])


def _sides(values: Array, axis: int, at: float) -> tuple[Array, Array]:
    """Which photos each side gets. One with no geotag goes to both sides of a cut by place."""
    return ~(values >= at + _OVERLAPS[axis]), ~(values < at - _OVERLAPS[axis])


def route(tree: Cut | int, points: Array) -> Iterator[tuple[int, Array, Array]]:
    """For each piece that gets any of these photos: its number, their rows, and which of them are
    at home there. A photo is at home in exactly one piece."""
    pending = [(tree, np.arange(points.shape[1]), np.ones(points.shape[1], bool))]
    while pending:
        node, rows, at_home = pending.pop()
        if not len(rows):
            continue
        if isinstance(node, int):
            yield node, rows, at_home
            continue
        values = points[node.axis][rows]
        (below, above), is_above = _sides(values, node.axis, node.at), values >= node.at
        pending.append((node.above, rows[above], (at_home & is_above)[above]))
        pending.append((node.below, rows[below], (at_home & ~is_above)[below]))
