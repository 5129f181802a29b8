"""The events of an iCalendar file, on the wall clock of their venues."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
from dateutil.rrule import rrulestr

from semtype.core.errors import InputError
from semtype.core.query import ScheduledEvent
from semtype.sources.wikidata import Point

_LARGEST_BYTES = 32 * 2**20
_MOST_REPEATS = 100_000
_DAY = dt.timedelta(days=1)


def read_calendar(
    path: Path, first: dt.date, last: dt.date, timezone: str | None, counts: Counter[str]
) -> Iterator[tuple[ScheduledEvent, Point | None]]:
    """Each event with its GEO, repeated as its rules say up to `last`. `venue` is its LOCATION."""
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
    for calendar in calendars:
        name = timezone or calendar.get("X-WR-TIMEZONE")
        zone = checked_zone(str(name)) if name else None
        entries = calendar.walk("VEVENT")
        changed: dict[str, list[Any]] = {}  # the occurrences that have an entry of their own
        for entry in entries:
            if "RECURRENCE-ID" in entry:
                changed.setdefault(str(entry.get("UID")), []).append(entry["RECURRENCE-ID"])
        for entry in entries:
            if str(entry.get("STATUS", "")).upper() == "CANCELLED":
                counts["cancelled calendar entries left out"] += 1
                continue
            skipped = [] if "RECURRENCE-ID" in entry else changed.get(str(entry.get("UID")), [])
            try:
                yield from _occurrences(entry, skipped, first, last, zone, forced=bool(timezone))
            except (ValueError, TypeError, AttributeError, OverflowError) as error:
                raise InputError(f"{path}, event {entry.get('SUMMARY', '')!s}: {error}") from error


def checked_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"{name!r} is not a time zone like Europe/Amsterdam.") from error


def _occurrences(
    entry: Any, skipped: list[Any], first: dt.date, last: dt.date, zone: Any, *, forced: bool
) -> Iterator[tuple[ScheduledEvent, Point | None]]:
    if faults := [name for name, _ in entry.errors if name in ("DTSTART", "DTEND", "RRULE", "GEO")]:
        raise ValueError(f"its {faults[0]} is unreadable.")
    whole_days = not isinstance(entry.start, dt.datetime)
    own_zone = getattr(entry.start, "tzinfo", None)
    in_utc = own_zone is not None and str(own_zone) == "UTC"
    if in_utc and zone is None:
        raise ValueError("its time is in UTC. Give the venue's zone: --timezone Europe/Amsterdam.")

    def own(moment: dt.date) -> dt.datetime:
        """On the entry's own clock, on which its rule repeats."""
        if not isinstance(moment, dt.datetime):
            return dt.datetime.combine(moment, dt.time.min)
        return (moment.astimezone(own_zone) if moment.tzinfo and own_zone else moment).replace(
            tzinfo=None
        )

    def local(moment: dt.datetime) -> dt.datetime:
        if own_zone and (in_utc or forced):
            return moment.replace(tzinfo=own_zone).astimezone(zone).replace(tzinfo=None)
        return moment

    start = own(entry.start)
    length = own(entry.end) - start
    starts = {start, *map(own, _dates(entry, "RDATE"))}
    for rule in _listed(entry.get("RRULE")):
        # Ending a bare UNTIL date at its last second includes that day, as the standard does.
        ends = [own(e) if isinstance(e, dt.datetime) else own(e) + _DAY * 0.99999
                for e in rule.get("UNTIL", ())]  # fmt: skip
        starts.update(_repeats(rule, start, min([own(last) + 2 * _DAY, *ends])))
    starts -= {*map(own, _dates(entry, "EXDATE")), *(own(each.dt) for each in skipped)}

    venue, title = (" ".join(str(entry.get(key, "")).split()) for key in ("LOCATION", "SUMMARY"))
    point = (entry["GEO"].latitude, entry["GEO"].longitude) if "GEO" in entry else None
    for begins in sorted(each for each in starts if each + length >= own(first) - _DAY):
        opens, closes = local(begins), local(begins + length)
        if whole_days:  # DTEND is the day after the last
            end = (closes - _DAY).date() if length > _DAY else None
            yield ScheduledEvent(venue, opens.date(), None, end, title), point
        else:
            end = closes if length else None
            yield ScheduledEvent(venue, opens.date(), opens.time(), end, title), point


def _repeats(rule: Any, start: dt.datetime, until: dt.datetime) -> list[dt.datetime]:
    text = re.sub(r";?UNTIL=[^;]*", "", rule.to_ical().decode())
    if re.search("FREQ=(SECONDLY|MINUTELY|HOURLY)|INTERVAL=(0+|-[0-9]+)(;|$)", text):
        raise ValueError("it repeats more often than daily.")
    repeats = []
    for moment in islice(rrulestr(text, dtstart=start), _MOST_REPEATS + 1):
        if moment > until:
            break
        repeats.append(moment)
    if len(repeats) > _MOST_REPEATS:
        raise ValueError(f"it repeats over {_MOST_REPEATS:,} times.")
    return repeats


def _dates(entry: Any, key: str) -> list[dt.date]:
    values = [each.dt for line in _listed(entry.get(key)) for each in line.dts]
    return [value[0] if isinstance(value, tuple) else value for value in values]  # of a period


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
