"""Which geotags lie at a query's venues."""

import numpy as np

from semtype.core.arrays import Array
from semtype.core.query import Query, entry_name, refuse
from semtype.geo.nearest import nearest
from semtype.geo.sphere import unit_vectors

_OVERLAPPING = 6  # the most venues that one geotag is compared with
_CITY_KM = 30.0


def venue_points(query: Query) -> Array:
    """The venues as unit vectors; NaN for one with no coordinates."""
    return unit_vectors(*np.array([(venue.lat, venue.lon) for venue in query.venues], float).T)


def near_venues(places: Array, points: Array, reach_km: Array) -> tuple[Array, Array, Array]:
    """(places, venues, km) for each place within a venue's reach, a place's nearest first."""
    rows, venues = (np.flatnonzero(~np.isnan(each[:, 0])) for each in (places, points))
    km, found = nearest(points[venues], places[rows], _OVERLAPPING)
    near = km <= reach_km[venues[found]]
    return rows[np.nonzero(near)[0]], venues[found[near]], km[near]


def check_against_geotags(query: Query, lat: Array, lon: Array) -> None:
    """Refuse a venue that is far from every geotag, but near some with lat and lon swapped."""
    located = np.flatnonzero(~np.isnan(lat))
    squares = np.unique(np.round(lat[located], 1) + 1j * np.round(lon[located], 1))
    geotags = unit_vectors(squares.real, squares.imag)
    venues = [
        (n, v) for n, v in enumerate(query.venues, 1) if v.lon is not None and abs(v.lon) <= 90
    ]
    if not venues or not len(geotags):
        return
    given = np.array([(venue.lat, venue.lon) for _, venue in venues]).T
    as_given, swapped = (
        nearest(geotags, unit_vectors(*at), 1)[0][:, 0] for at in (given, given[::-1])
    )
    refuse(
        "The query",
        [
            f"{entry_name('venues', number, venue.name)}: lat = {venue.lat} and lon = {venue.lon} "
            f"look swapped: the nearest photo is {far:,.0f} km away, but photos were taken at "
            f"lat = {venue.lon}, lon = {venue.lat}"
            for (number, venue), far, near in zip(venues, as_given, swapped, strict=True)
            if near < _CITY_KM and far > 3 * _CITY_KM
        ],
    )
