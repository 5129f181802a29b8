"""The user's own schedules, from iCalendar files and tables, as part of a draft."""

import datetime as dt
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from semtype.core.arrays import unchunked
from semtype.core.errors import InputError
from semtype.core.query import ScheduledEvent, Venue
from semtype.formats.options import ReadOptions
from semtype.formats.plain import parse_times, read_text_table
from semtype.formats.values.cells import Findings
from semtype.formats.values.columns import plain
from semtype.formats.values.coordinates import to_number
from semtype.sources.calendars import read_calendar
from semtype.sources.draft import Draft
from semtype.sources.names import distinct, is_among
from semtype.sources.zones import Point
from semtype.text.normal import name_words

_HEADERS = {
    "date": "date day start startdate begin dtstart",
    "time": "time starttime kickoff doors",
    "end": "end enddate dtend",
    "end_time": "endtime",
    "venue": "venue location place stadium ground",
    "title": "title summary event name subject",
    "terms": "terms artists performers teams",
    "topic": "topic",
    "city": "city",
    "lat": "lat latitude",
    "lon": "lon lng long longitude",
}
_NAME_OF = {header: name for name, headers in _HEADERS.items() for header in headers.split()}
_SAME_VENUE_DEGREES = 0.02
_CLOCK = re.compile(r"(\d\d?)(?:[:.h](\d\d)(?::\d\d)?)? ?(?:([ap])\.?m\.?|h)?", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """An event, with what its row says of its venue."""

    event: ScheduledEvent
    point: Point | None = None
    topic: str | None = None
    city: str | None = None


def read_schedule(
    path: Path, draft: Draft, venue: str | None, timezone: str | None, options: ReadOptions | None
) -> Iterator[Entry]:
    """The entries that fall on the draft's days. `venue` stands in where one names none."""
    if path.suffix.lower() in (".ics", ".ical"):
        entries = [Entry(event, point) for event, point in read_calendar(path, draft, timezone)]
    else:
        entries = _read_table(path, options or ReadOptions(), draft)
    for entry in entries:
        event = entry.event
        if not draft.touches(event):
            draft.counts["schedule entries outside the days"] += 1
        elif name := event.venue or venue:
            yield replace(entry, event=replace(event, venue=name))
        else:
            raise InputError(f"{path}: {event.title!r} on {event.date} has no venue. Give --venue.")


def add_schedule(draft: Draft, entries: list[Entry], topic: str, city: str | None) -> None:
    """Add each entry to the venue that it names, which is added too if the draft lacks it."""
    named = defaultdict(list)
    for name, venue in draft.venues.items():
        for alias in (name, *venue.aliases):
            named[name_words(alias)].append(name)
    # A calendar's location is often "name, address". The name will do if it has one address.
    addressed = {name_words(e.event.venue): e.event.venue for e in entries if "," in e.event.venue}
    addresses = Counter(name_words(location.split(",")[0]) for location in addressed.values())
    # Entries that say where they are come first, so that the others can join their venues.
    for entry in sorted(entries, key=lambda entry: (entry.point is None, entry.city is None)):
        location, (lat, lon) = entry.event.venue, entry.point or (None, None)
        short = location.split(",")[0].strip()
        label = short if short and addresses[name_words(short)] <= 1 else location
        candidates = named[name_words(location)] + named[name_words(label)]
        name = next((each for each in candidates if _may_be(draft.venues[each], entry)), "")
        if not name:
            venue = Venue(label, entry.topic or topic, city=entry.city or city, lat=lat, lon=lon)
            named[name_words(label)].append(name := draft.add_venue(venue))
        elif draft.venues[name].lat is None:
            draft.venues[name] = replace(draft.venues[name], lat=lat, lon=lon)
        draft.add_events([replace(entry.event, venue=name)])


def _may_be(venue: Venue, entry: Entry) -> bool:
    """Whether nothing says that an entry is at a namesake of the venue."""
    if entry.point and venue.lat is not None and venue.lon is not None:
        return math.dist(entry.point, (venue.lat, venue.lon)) < _SAME_VENUE_DEGREES
    return not (entry.city and venue.city) or is_among(entry.city, [venue.city])


def _read_table(path: Path, options: ReadOptions, draft: Draft) -> list[Entry]:
    chosen = options.column_names
    options = replace(options, column_names={})  # the reader knows only a photo's columns
    table, lines = read_text_table(path, [*_NAME_OF, *map(plain, chosen.values())], options)
    headers = {_NAME_OF[plain(h)]: h for h in reversed(table.column_names) if plain(h) in _NAME_OF}
    for name, header in chosen.items():
        if name not in _HEADERS or header not in table.column_names:
            raise InputError(
                f"--column {name}={header} does not fit {path}. A schedule's columns are "
                f"{', '.join(_HEADERS)}; the file has {', '.join(table.column_names)}."
            )
        headers[name] = header
    if "date" not in headers:
        raise InputError(f"{path} has no date column. Name it with --column date=NAME.")
    columns = {name: table[header].to_pylist() for name, header in headers.items()}
    if "end" in columns and all(_CLOCK.fullmatch(c.strip()) for c in columns["end"] if c):
        columns.setdefault("end_time", columns.pop("end"))
    for name in {"date", "end"} & columns.keys():
        try:
            columns[name] = parse_times(table[headers[name]], options).to_pylist()
        except InputError as error:
            raise InputError(f"{path}, column {headers[name]}: {error}") from error
    for name in {"lat", "lon"} & columns.keys():
        columns[name] = _degrees(table[headers[name]])
    entries = []
    for number, line in enumerate(lines):
        try:
            entries.append(_entry({name: cells[number] for name, cells in columns.items()}))
        except ValueError as error:
            if not options.skip_bad_rows:
                raise InputError(f"{path}, line {line}: {error}") from error
            draft.notes.append(f"Skipped {path}, line {line}: {error}")
    draft.notes += [f"Skipped {r.file}, line {r.line}: {r.problem}" for r in options.bad_rows]
    return entries


def _entry(row: dict[str, Any]) -> Entry:
    row = {name: cell.strip() if isinstance(cell, str) else cell for name, cell in row.items()}
    start, last, closing = row["date"], row.get("end"), _clock(row.get("end_time"))
    if start is None:
        raise ValueError("it has no date.")
    time = _clock(row.get("time")) or (start.time() if start.time() != dt.time.min else None)
    end: dt.date | dt.time | None = closing
    if last and closing:
        end = dt.datetime.combine(last, closing)
    elif last:
        end = last if last.time() != dt.time.min else last.date()
    cell = row.get("terms") or ""
    terms = distinct(map(str.strip, re.split("[|;]" if re.search("[|;]", cell) else ",", cell)))
    title, point = row.get("title") or "", None
    if row.get("lat") is not None and row.get("lon") is not None:
        point = row["lat"], row["lon"]
        for cell in point:
            if isinstance(cell, str):
                raise ValueError(f"{cell!r} is not a coordinate like 41.3809.")
    event = ScheduledEvent(row.get("venue") or "", start.date(), time, end, title, terms)
    return Entry(event, point, row.get("topic") or None, row.get("city") or None)


def _degrees(cells: pa.ChunkedArray) -> list[float | str | None]:
    """Each cell as a number; one that is no coordinate stays text, to be refused with its line."""
    findings = Findings()
    numbers = to_number(unchunked(cells), findings).to_pylist()
    bad = {row for rows, _ in findings.bad for row in rows}
    return [
        cell if row in bad or (number is not None and not abs(number) <= 180) else number
        for row, (cell, number) in enumerate(zip(cells.to_pylist(), numbers, strict=True))
    ]


def _clock(cell: str | None) -> dt.time | None:
    if not cell:
        return None
    if match := _CLOCK.fullmatch(cell):
        hour, minute, half = int(match[1]), int(match[2] or 0), (match[3] or "").lower()
        if hour <= (12 if half else 24) and minute < 60:
            return dt.time(hour % 12 + 12 * (half == "p") if half else hour % 24, minute)
    raise ValueError(f"{cell!r} is not a time like 20:45.")
