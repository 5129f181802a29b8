"""Places as unit vectors. Chords order as great circles do, at the poles and date line too."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from semtype.core.arrays import Array, frozen
from semtype.core.errors import InputError
from semtype.core.intrinsics import element, multiply_add, put
from semtype.core.jit import device, kernel

EARTH_RADIUS_KM = 6371.0088
SMALL_SQUARED_CHORD = 1e-3  # about 200 km
_SINE_TERMS = np.array([(-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1)])
_COSINE_TERMS = np.array([(-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1)])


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


def check_length(name: str, km: object) -> None:
    """Refuse a radius or bandwidth that is not a positive, finite number."""
    if not isinstance(km, Real) or not 0 < float(km) < math.inf:
        raise InputError(f"{name} must be a positive number of kilometres, not {km!r}.")


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> Array:
    """Degrees to float64 unit vectors, along a new last axis."""
    lat, lon = np.broadcast_arrays(lat, lon)
    vectors = np.empty((*lat.shape, 3))
    _unit_vectors(frozen(lat.ravel(), np.float64), frozen(lon.ravel(), np.float64), vectors.ravel())
    return vectors


@device
def _sine_and_cosine(angle_degrees: float) -> tuple[float, float]:
    """Within 2e-16, and exact at right angles. Unlike sin and cos, it vectorises."""
    quarters = np.rint(angle_degrees * (1 / 90))
    x = (angle_degrees - 90 * quarters) * (math.pi / 180)
    sine = cosine = 0.0
    for term in range(len(_SINE_TERMS)):
        sine = multiply_add(sine, x * x, _SINE_TERMS[term])
        cosine = multiply_add(cosine, x * x, _COSINE_TERMS[term])
    quadrant = quarters - 4 * np.floor(quarters / 4)
    odd = (quadrant == 1) | (quadrant == 3)
    sine, cosine = (cosine if odd else x * sine), (-x * sine if odd else cosine)
    sign = -1.0 if quadrant >= 2 else 1.0
    return sign * sine + 0.0, sign * cosine + 0.0  # adding 0 turns -0 into 0


@kernel
def _unit_vectors(lat: Array, lon: Array, vectors: Array) -> None:
    for i in range(len(lat)):
        z, from_axis = _sine_and_cosine(element(lat, i))
        y, x = _sine_and_cosine(element(lon, i))
        put(vectors, 3 * i, from_axis * x)
        put(vectors, 3 * i + 1, from_axis * y)
        put(vectors, 3 * i + 2, z)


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
