"""Places as unit vectors. Chords order as great circles do, at the poles and date line too."""

import math

import numpy as np
from numpy.typing import ArrayLike

from semtype.arrays import Array, frozen
from semtype.errors import InputError
from semtype.intrinsics import multiply_add
from semtype.jit import device

EARTH_RADIUS_KM = 6371.0088
SMALL_SQUARED_CHORD = 1e-3  # about 200 km


def checked_degrees(lat: ArrayLike, lon: ArrayLike) -> tuple[Array, Array]:
    """Coordinates as two flat float64 arrays. NaN, for an unknown place, is let through."""
    try:
        lat, lon = frozen(lat, np.float64), frozen(lon, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"lat and lon must be numbers, in degrees: {error}") from error
    if lat.ndim != 1 or lat.shape != lon.shape:
        raise InputError(f"lat and lon must be flat and of one length: {lat.shape}, {lon.shape}.")
    wrong = np.flatnonzero((np.abs(lat) > 90) | (np.abs(lon) > 180))
    if len(wrong):
        first = wrong[0]
        raise InputError(
            f"{len(wrong):,} of {len(lat):,} points are off the globe, the first at position "
            f"{first}: lat {lat[first]}, lon {lon[first]}. Latitude runs from -90 to 90 and "
            "longitude from -180 to 180."
        )
    return lat, lon


def check_length(name: str, km: float) -> None:
    """Refuse a radius or bandwidth that is not a positive, finite number."""
    if not 0 < km < math.inf:
        raise InputError(f"{name} must be a positive number of kilometres, not {km}.")


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> Array:
    """Degrees to float64 unit vectors, along a new last axis."""
    lat, lon = np.radians(lat, dtype=np.float64), np.radians(lon, dtype=np.float64)
    from_axis = np.cos(lat)
    return np.stack([from_axis * np.cos(lon), from_axis * np.sin(lon), np.sin(lat)], axis=-1)


def degrees(vectors: Array) -> tuple[Array, Array]:
    """The latitudes and longitudes at which vectors of any length point."""
    x, y, z = np.moveaxis(np.asarray(vectors, np.float64), -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def distance_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Array:
    """Great-circle distances, broadcast as NumPy does."""
    return km_between(unit_vectors(lat1, lon1), unit_vectors(lat2, lon2))


def km_between(first: Array, second: Array) -> Array:
    """Great-circle distances between vectors of one length; exact also when they are opposite."""
    apart, together = (np.linalg.norm(v, axis=-1) for v in (first - second, first + second))
    return 2 * EARTH_RADIUS_KM * np.arctan2(apart, together)


def chord_of_km(km: ArrayLike) -> Array:
    """The chord between unit vectors that lie this far apart on the surface."""
    return 2 * np.sin(np.minimum(np.divide(km, 2 * EARTH_RADIUS_KM), np.pi / 2))


def km_of_chord(chord: ArrayLike) -> Array:
    """The great-circle distance between unit vectors with this chord."""
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(np.divide(chord, 2), 1))


@device
def small_squared_angle(squared_chord: float) -> float:
    """(2 asin(chord / 2))² to 11 digits below `SMALL_SQUARED_CHORD`. Unlike asin, it vectorises."""
    c = squared_chord
    return c * multiply_add(c, multiply_add(c, 1 / 90, 1 / 12), 1)


@device
def squared_angle(squared_chord: float) -> float:
    """(2 asin(chord / 2))² for any chord."""
    return (2 * math.asin(min(math.sqrt(squared_chord) / 2, 1.0))) ** 2


@device
def gaussian(squared_sigmas: float) -> float:
    """exp(-x² / 2) to 8 digits, for x up to the paper's cut at 2. Unlike exp, it vectorises."""
    # exp(-t) is exp(-t / 4) to the fourth; that is expanded about the middle of its range.
    t = multiply_add(squared_sigmas, -1 / 8, 1 / 4)
    root = multiply_add(t, multiply_add(t, multiply_add(t, 1 / 5040, 1 / 720), 1 / 120), 1 / 24)
    root = multiply_add(
        t, multiply_add(t, multiply_add(t, multiply_add(t, root, 1 / 6), 1 / 2), 1), 1
    )
    root *= root
    return root * root * math.exp(-1)
