"""Time zones. Photos carry the wall clock, so a schedule has to be put on its venue's."""

import datetime as dt
from contextlib import suppress
from zoneinfo import ZoneInfo

from icalendar.timezone import tzp
from tzfpy import get_tz

from semtype.core.errors import InputError

Point = tuple[float, float]  # latitude, longitude


def zone_at(point: Point) -> ZoneInfo:
    """The zone of a place, from the borders that tzfpy ships."""
    lat, lon = point
    return ZoneInfo(get_tz(lon, lat) or "UTC")


def zone_named(name: str) -> dt.tzinfo:
    """A zone by its IANA name, its name on Windows, or an offset such as +05:30."""
    with suppress(ValueError):
        return dt.timezone(dt.datetime.strptime(name, "%z").utcoffset() or dt.timedelta())
    try:
        zone = tzp.timezone(name)
    except (ValueError, OSError):
        zone = None
    if zone is None:
        raise InputError(f"{name!r} is not a time zone like Europe/Amsterdam.")
    return zone


def wall_clock(moment: dt.datetime, zone: dt.tzinfo | None = None) -> dt.datetime:
    """What a clock in `zone` shows. With no zone on either side, the time stays as written."""
    return (moment.astimezone(zone) if zone and moment.tzinfo else moment).replace(tzinfo=None)
