"""When each photo was taken, and how far its clock can be believed."""

from dataclasses import dataclass

import numpy as np

from semtype.core.arrays import Array
from semtype.core.query import DAWN_HOUR
from semtype.core.tables import Photos

# What is known of a time: the hour, only the day, only that it was before the upload, or nothing.
EXACT, DAY, UPLOAD, UNKNOWN = range(4)
DAY_CENTRE_HOUR = 16  # the time that stands for a bare date
_RESET_YEARS = (1970, 1980)  # no digital photo has these years' first day but by mistake


@dataclass(frozen=True, eq=False)
class Clocks:
    """Times in hours since 1970. `hours` is the upload where `precision` is UPLOAD."""

    hours: Array
    precision: Array
    uploaded: Array  # NaN where unknown


def read_clocks(photos: Photos, users: Array | None = None) -> Clocks:
    """Fall back on the upload where a clock was reset to 1 January or runs ahead of it."""
    dates = photos.values("taken")
    taken, uploaded = hours_of(dates), hours_of(photos.values("uploaded"))
    years = dates.astype("M8[Y]")
    new_year = taken - hours_of(years) < 24
    reset = new_year & (
        (uploaded - taken > 300 * 24) | np.isin(years.astype(int) + 1970, _RESET_YEARS)
    )
    unusable = np.isnan(taken) | reset | (taken > uploaded + 72)

    # Midnight is a bare date, unless the same person took a photo within the hour.
    bare = ~unusable & (taken % 24 == 0)
    near = ~unusable & ~bare & ((taken + 1) % 24 < 2)
    users = np.zeros(len(taken), np.int64) if users is None else users
    own, others = (
        (users[each].astype(np.int64) << 32) + ((taken[each] + 1) // 24).astype(np.int64)
        for each in (bare, near)
    )
    bare[bare] = ~np.isin(own, others)

    precision = np.select([unusable & np.isnan(uploaded), unusable, bare], [UNKNOWN, UPLOAD, DAY])
    hours = np.where(unusable, np.nan_to_num(uploaded), taken + DAY_CENTRE_HOUR * bare)
    return Clocks(hours, precision.astype(np.int8), uploaded)


def hours_of(times: Array) -> Array:
    """Datetimes as hours since 1970; NaN where unknown."""
    return (times.astype("M8[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "h")


def night_of(hours: Array) -> Array:
    """The day, counted from 1970, whose night these times belong to."""
    return ((hours - DAWN_HOUR) // 24).astype(np.int64)
