"""Mean shift with NumPy, by the same procedure as semtype's, and with scikit-learn."""

import numpy as np
from sklearn.cluster import MeanShift

from benchmarks.peers.neighbours import RADIUS_KM, chord, km, vectors

_STOP_KM = 1e-6
_MOST_STEPS = 300


def with_numpy(
    lat: np.ndarray, lon: np.ndarray, bandwidth_km: float
) -> tuple[np.ndarray, np.ndarray]:
    """One event's modes as unit vectors, and their weights.

    Repeated points are collapsed, points that have stopped drop out, and distances come from one
    matrix product, about the event's first point so that they keep their digits.
    """
    places, counts = np.unique(lat + 1j * lon, return_counts=True)
    points = vectors(places.real, places.imag)
    if len(points) == 1:
        return points, np.ones(1)
    centred, weighed = points - points[0], points * counts[:, None]
    squares = (centred**2).sum(axis=1)

    def kernel(at: np.ndarray) -> np.ndarray:
        at = at - points[0]
        squared = at @ (-2 * centred.T)
        squared += squares
        squared += (at**2).sum(axis=1)[:, None]
        within = squared <= chord(2 * bandwidth_km) ** 2
        # Within 5 km a chord is its arc to 0.2 mm, which saves the arcsine.
        squared *= -0.5 * (RADIUS_KM / bandwidth_km) ** 2
        return np.exp(squared, out=squared) * within

    ends, moving = points.copy(), np.arange(len(points))
    for _ in range(_MOST_STEPS):
        means = kernel(ends[moving]) @ weighed
        means /= np.linalg.norm(means, axis=1, keepdims=True)
        steps_km = RADIUS_KM * np.linalg.norm(means - ends[moving], axis=1)
        ends[moving] = means
        moving = moving[steps_km >= _STOP_KM]
        if not len(moving):
            break

    modes, left = [], np.argsort(-(kernel(ends) @ counts), kind="stable")
    while len(left):
        modes.append(ends[left[0]])
        left = left[km(np.linalg.norm(ends[left] - modes[-1], axis=1)) > bandwidth_km]
    labels = np.linalg.norm(ends[:, None] - np.array(modes), axis=2).argmin(axis=1)
    return np.array(modes), np.bincount(labels, counts) / counts.sum()


def with_scikit_learn(lat: np.ndarray, lon: np.ndarray, bandwidth_km: float) -> np.ndarray:
    """One event's modes under a flat kernel, the only one that scikit-learn has."""
    return MeanShift(bandwidth=chord(bandwidth_km)).fit(vectors(lat, lon)).cluster_centers_
