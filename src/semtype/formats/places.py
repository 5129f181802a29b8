"""Coordinates: both valid or both unknown, and a check that the columns are not swapped."""

from collections import Counter

import numpy as np
import pyarrow as pa

from semtype.core.errors import InputError

INVALID_COORDINATES = "invalid coordinates, read as no place"


def checked_places(
    lat: pa.Array, lon: pa.Array, counts: Counter[str], tally: Counter[str]
) -> tuple[pa.Array, pa.Array]:
    """Null where either is missing or out of range. Adds to `tally` what `check_order` needs."""
    north, east = lat.to_numpy(zero_copy_only=False), lon.to_numpy(zero_copy_only=False)
    height, width = abs(north), abs(east)
    valid = (height <= 90) & (width <= 180)
    tally["valid"] += int(valid.sum())
    tally["only as given"] += int((valid & (width > 90)).sum())
    if (north < -60).any():
        tally["antarctic"] += int(((north < -60) & (north > -85) & (width < 60)).sum())
    counts["photos at 0,0, kept as a place"] += int(np.count_nonzero(height + width == 0))
    if valid.all():
        return lat, lon
    tally["only swapped"] += int(((height > 90) & (height <= 180) & (width <= 90)).sum())
    counts[INVALID_COORDINATES] += int((~valid & ~(np.isnan(north) & np.isnan(east))).sum())
    return pa.array(north, mask=~valid), pa.array(east, mask=~valid)


def check_order(tally: Counter[str], lat_column: str, lon_column: str, *, told: bool) -> None:
    """Refuse columns that make sense mostly the other way round.

    A quarter of the world's photos lie beyond 90 degrees of longitude, and so show a swap. A few
    wild values do not. `told` says that the user had to name the columns.
    """
    swapped, valid = tally["only swapped"], tally["valid"]
    if swapped > tally["only as given"] and (swapped > valid or swapped >= max(20, valid / 10)):
        sign, outcome = f"{swapped:,} values of {lat_column!r} are beyond 90 degrees", "drop"
    elif tally["antarctic"] > max(0.9 * valid, 1) and not told:  # as New York is, when swapped
        sign, outcome = f"{tally['antarctic']:,} places lie in Antarctica", "keep"
    else:
        return
    raise InputError(
        f"latitude and longitude look swapped: {sign}. "
        f"If so, give --column lat={lon_column} --column lon={lat_column}."
        + f" If not, give --column lat={lat_column} to {outcome} those places."
        * (not told)
    )
