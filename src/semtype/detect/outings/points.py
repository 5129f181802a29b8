"""The centres of groups of places, which are unit vectors, or NaN if unknown."""

import numpy as np

from semtype.core.arrays import Array
from semtype.core.segments import quantiles, sums


def centres_of(points: Array, labels: Array, count: int) -> Array:
    """The mean direction of the points with each label; NaN where there are none."""
    return _directions(sums(labels, points, count))


def medians_of(points: Array, labels: Array, count: int) -> Array:
    """As `centres_of`, from the median on each axis, which a stray geotag cannot move."""
    return _directions(np.stack([quantiles(labels, axis, count, 0.5)[0] for axis in points.T], 1))


def _directions(vectors: Array) -> Array:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(norms > 0, norms, np.nan)
