"""Where groups of photos took place: their geometric median or their mean-shift modes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from semtype.core.arrays import Array, offsets_of, take_rows
from semtype.core.errors import InputError
from semtype.geo.meanshift import find_modes
from semtype.geo.median import find_medians
from semtype.geo.sphere import check_length, checked_degrees, degrees, unit_vectors

METHODS = ("meanshift-all", "meanshift-top", "median")


@dataclass(frozen=True, eq=False)
class Locations:
    """Event `i` has the locations from `offsets[i]` up to `offsets[i + 1]`, heaviest first.

    `photos` counts the geotagged photos behind each location.
    """

    offsets: Array
    lat: Array
    lon: Array
    weight: Array
    photos: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Array) -> "Locations":
        """The locations of these events."""
        offsets, at = take_rows(self.offsets, np.asarray(rows))
        return Locations(offsets, self.lat[at], self.lon[at], self.weight[at], self.photos[at])


@dataclass(frozen=True, eq=False)
class Modes:
    """The modes of one set of points, heaviest first. `labels` gives each point's, or -1."""

    lat: Array
    lon: Array
    weight: Array
    labels: Array


def meanshift(lat: ArrayLike, lon: ArrayLike, *, bandwidth_km: float = 2.5) -> Modes:
    """Cluster points by mean shift on the sphere (equations 1 to 3). NaN points are left out."""
    lat, lon = checked_degrees(lat, lon)
    check_length("bandwidth_km", bandwidth_km)
    placed = ~np.isnan(lat + lon)
    modes, _, counts, found = find_modes(
        unit_vectors(lat[placed], lon[placed]), offsets_of([placed.sum()]), bandwidth_km
    )
    labels = np.full(len(lat), -1)
    labels[placed] = found
    return Modes(*_rounded_degrees(modes), counts / len(found), labels)


def locate_groups(
    lat: ArrayLike,
    lon: ArrayLike,
    offsets: Array,
    *,
    method: str = "meanshift-all",
    bandwidth_km: float = 2.5,
) -> Locations:
    """The locations of each group of points. A group with only NaN points has none."""
    if method not in METHODS:
        raise InputError(f"Unknown location method {method!r}. Choose {', '.join(METHODS)}.")
    lat, lon = checked_degrees(lat, lon)
    check_length("bandwidth_km", bandwidth_km)
    placed = ~np.isnan(lat + lon)
    vectors, offsets = unit_vectors(lat[placed], lon[placed]), offsets_of(placed)[offsets]
    sizes = np.diff(offsets)
    if method == "median":
        places, counts = find_medians(vectors, offsets), sizes[sizes > 0]
    else:
        places, groups, counts, _ = find_modes(vectors, offsets, bandwidth_km)
        starts = offsets_of(np.bincount(groups, minlength=len(sizes)))
        if method == "meanshift-all":
            return Locations(starts, *_rounded_degrees(places), counts / sizes[groups], counts)
        top = starts[:-1][sizes > 0]
        places, counts = places[top], counts[top]
    return Locations(offsets_of(sizes > 0), *_rounded_degrees(places), np.ones(len(counts)), counts)


def _rounded_degrees(vectors: Array) -> tuple[Array, Array]:
    """To a tenth of a millimetre, so that photos on one spot give back exactly that spot."""
    lat, lon = degrees(vectors)
    return lat.round(9), lon.round(9)
