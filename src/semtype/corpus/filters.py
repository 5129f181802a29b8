"""The times that bound a search, from whatever a user gives."""

from datetime import date, datetime
from typing import Any, cast

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.errors import InputError
from semtype.corpus.layout import UNKNOWN_TIME

Time = str | date | datetime | np.datetime64


def time_bounds(after: Any, before: Any, count: int) -> tuple[Array, Array]:
    """Each of `count` points' window in seconds. No photo passes a bound that is NaT."""
    never = np.iinfo(np.int64).max
    first = np.full(count, UNKNOWN_TIME + 1) if after is None else _seconds("after", after, count)
    end = np.full(count, never) if before is None else _seconds("before", before, count)
    empty = (first == UNKNOWN_TIME) | (first >= end)
    return frozen(np.where(empty, never, first)), frozen(np.where(empty, UNKNOWN_TIME, end))


def _seconds(name: str, values: Any, count: int) -> Array:
    times = checked_times(name, values)
    if times.shape not in ((), (count,)):
        raise InputError(f"{name} must be one time, or one for each of the {count:,} points.")
    return np.broadcast_to(times.view(np.int64), count)


def checked_time(name: str, value: Any) -> np.datetime64 | None:
    """One time, as for `checked_times`, or None for no bound."""
    if value is None:
        return None
    times = checked_times(name, value)
    if times.ndim or np.isnat(times):
        raise InputError(f"{name} must be one time, such as 2010-06-01 or 2010-06-01T18:00.")
    return cast(np.datetime64, times[()])


def checked_times(name: str, values: Any) -> Array:
    """ISO text, dates or datetimes as `datetime64[s]`, rounded up. None is NaT.

    Photos carry their local clock's time, so a time zone is dropped and not applied.
    """
    times = np.asarray(values)
    if times.dtype.kind != "M":
        clocks = [_wall_clock(name, value) for value in times.ravel().tolist()]
        times = np.array(clocks, "datetime64[us]").reshape(times.shape)
    seconds = times.astype("datetime64[s]")
    return np.asarray(seconds + (seconds < times).astype("timedelta64[s]"))


def _wall_clock(name: str, value: Any) -> Any:
    if value is None or value != value:
        return None
    try:
        if isinstance(value, str):
            text = value.strip()
            short = len(text) in (4, 7) and text[:4].isdigit()  # a year, or a year and month
            value = np.datetime64(text) if short else datetime.fromisoformat(text)
        if isinstance(value, date | np.datetime64):
            return value.replace(tzinfo=None) if isinstance(value, datetime) else value
    except ValueError:
        pass
    raise InputError(
        f"{name} must be a time in ISO form, such as 2010-06-01 or 2010-06-01T18:00, not {value!r}."
    )
