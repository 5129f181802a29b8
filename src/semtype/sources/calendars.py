"""The events of an iCalendar file, on the wall clock of their venues."""

import datetime as dt
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import icalendar
import recurring_ical_events

from semtype.core.errors import InputError
from semtype.core.query import ScheduledEvent
from semtype.sources.draft import Draft
from semtype.sources.zones import Point, wall_clock, zone_at, zone_named

_LARGEST_BYTES = 32 * 2**20
_MOST_REPEATS = 100_000
_TIME_PROPERTIES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
# By a rule's frequency. A yearly rule may name every month.
_PERIODS_PER_DAY = {
    "MINUTELY": 1440,
    "HOURLY": 24,
    "WEEKLY": 1 / 7,
    "MONTHLY": 1 / 28,
    "YEARLY": 1 / 28,
}
_DAY = dt.timedelta(days=1)


def read_calendar(
    path: Path, draft: Draft, timezone: str | None
) -> list[tuple[ScheduledEvent, Point | None]]:
    """The occurrences on and near the draft's days, each with its GEO. `venue` is its LOCATION.

    An unreadable entry is left out and named in the draft's notes, unless no other can be read.
    """
    zone = zone_named(timezone) if timezone else None
    found, faults, readable = [], [], 0
    for calendar in _parse(path):
        for series in _series(calendar, draft, has_timezone=zone is not None):
            try:
                occurrences = _expand(series, draft.start, draft.end)
            except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
                faults.append(f"{_describe(path, series.subcomponents[0])}: {error!s:.200}")
                continue
            readable += 1
            for entry in occurrences:
                if str(entry.get("STATUS", "")).upper() == "CANCELLED":
                    draft.counts["cancelled calendar entries left out"] += 1
                    continue
                point = _point(entry)
                if point is None and "GEO" in entry:
                    draft.notes.append(f"Ignored the unreadable GEO of {_describe(path, entry)}")
                own_zone = zone
                if zone is None and _is_in_utc(entry.start):
                    own_zone = _zone_for_utc(path, calendar, entry, point)
                found.append((_event(entry, own_zone), point))
    if faults and not readable:
        raise InputError(faults[0])
    draft.notes += [f"Skipped {fault}" for fault in faults]
    return found


def _parse(path: Path) -> list[Any]:
    with path.open("rb") as file:
        content = file.read(_LARGEST_BYTES + 1)
    if len(content) > _LARGEST_BYTES:
        raise InputError(f"{path} is too large for a calendar: the limit is 32 MB.")
    try:
        calendars = icalendar.Calendar.from_ical(content.decode("utf-8-sig"), multiple=True)
    except ValueError as error:
        raise InputError(f"{path} is not a UTF-8 iCalendar file: {error!s:.200}") from error
    if not calendars:
        raise InputError(f"{path} holds no whole calendar. Is it cut off?")
    return calendars


def _series(calendar: Any, draft: Draft, *, has_timezone: bool) -> list[Any]:
    """A calendar for each UID, so that a fault in one series costs no other."""
    entries_of_uid = defaultdict(list)
    for number, entry in enumerate(calendar.walk("VEVENT")):
        entries_of_uid[str(entry.get("UID", "")) or number].append(entry)
    header = {"CALSCALE": calendar.get("CALSCALE", "GREGORIAN")}
    if name := calendar.get("X-WR-TIMEZONE"):
        try:
            zone = zone_named(str(name[0] if isinstance(name, list) else name))
            header["X-WR-TIMEZONE"] = icalendar.timezone.tzid_from_tzinfo(zone)
        except InputError as error:
            if not has_timezone:
                raise InputError(f"X-WR-TIMEZONE: {error} Give --timezone.") from None
    parts = []
    for entries in entries_of_uid.values():
        versions = sum("RECURRENCE-ID" not in entry for entry in entries)
        draft.counts["calendar entries replaced by another with their UID"] += max(versions - 1, 0)
        parts.append(icalendar.Calendar(header))
        parts[-1].subcomponents = entries
    return parts


def _expand(series: Any, first: dt.date, last: dt.date) -> list[Any]:
    """The occurrences of a series. The days get a margin, since their zone may be another."""
    first, last = max(first, dt.date(2, 1, 1)) - 2 * _DAY, min(last, dt.date(9998, 1, 1)) + 2 * _DAY
    for entry in series.subcomponents:
        if unreadable := [name for name, _ in entry.errors if name in _TIME_PROPERTIES]:
            raise ValueError(f"its {unreadable[0]} is unreadable.")
        if "DTSTART" not in entry:
            raise ValueError("it has no DTSTART.")
        rules = entry.get("RRULE", [])
        for rule in rules if isinstance(rules, list) else [rules]:
            _check_repeats(rule, entry["DTSTART"].dt, last)
    return list(recurring_ical_events.of(series).between(first, last))


def _check_repeats(rule: Any, start: dt.date, last: dt.date) -> None:
    """Rules are followed one repeat at a time from their start, so a dense one would never end."""
    frequency, interval = str(rule.get("FREQ", [""])[0]).upper(), rule.get("INTERVAL", [1])[0]
    periods_per_day = _PERIODS_PER_DAY.get(frequency, 1)
    if interval < 1 or frequency == "SECONDLY" or (periods_per_day > 1 and "BYSETPOS" in rule):
        raise ValueError("it repeats too often.")
    if any(part in rule for part in ("BYDAY", "BYMONTHDAY", "BYYEARDAY")):
        periods_per_day = max(periods_per_day, 1)
    times = math.prod(len(rule.get(part, [0])) for part in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    days = min(end.toordinal() for end in (last, *rule.get("UNTIL", ()))) - start.toordinal() + 1
    is_counted = 0 < rule.get("COUNT", [0])[0] <= _MOST_REPEATS
    if days * periods_per_day * times / interval > _MOST_REPEATS and not is_counted:
        raise ValueError(f"it may repeat over {_MOST_REPEATS:,} times.")


def _is_in_utc(start: dt.date) -> bool:
    return isinstance(start, dt.datetime) and start.tzname() == "UTC"


def _zone_for_utc(path: Path, calendar: Any, entry: Any, point: Point | None) -> dt.tzinfo:
    """A time is still in UTC if the calendar names no zone of its own, or names UTC."""
    if point:
        return zone_at(point)
    if "X-WR-TIMEZONE" in calendar:
        return dt.UTC
    raise InputError(
        f"{_describe(path, entry)}: its time is in UTC. "
        "Give the venue's zone: --timezone Europe/Amsterdam."
    )


def _event(entry: Any, zone: dt.tzinfo | None) -> ScheduledEvent:
    venue, title = (" ".join(str(entry.get(key, "")).split()) for key in ("LOCATION", "SUMMARY"))
    start, end = entry.start, entry.end
    if not isinstance(start, dt.datetime):  # whole days, and DTEND is the day after the last
        return ScheduledEvent(venue, start, None, end - _DAY if end - start > _DAY else None, title)
    opens, closes = (wall_clock(each, zone or start.tzinfo) for each in (start, end))
    return ScheduledEvent(venue, opens.date(), opens.time(), closes if end > start else None, title)


def _point(entry: Any) -> Point | None:
    geo = entry.get("GEO")
    if isinstance(geo, icalendar.vGeo) and abs(geo.latitude) <= 90 and abs(geo.longitude) <= 180:
        return geo.latitude, geo.longitude
    return None


def _describe(path: Path, entry: Any) -> str:
    return f"{path}, event {entry.get('SUMMARY', entry.get('UID', ''))!s}"
