"""What `detect` looks for: topics, their venues, and the events known at them."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product

from semtype.core.errors import InputError

DAWN_HOUR = 6  # a night belongs to the day before until then
_LARGEST_RADIUS_KM = 50
_LONGEST_EVENT_DAYS = 366
_MISTAKES_SHOWN = 10


@dataclass(frozen=True)
class Topic:
    """A kind of event, with the generic words that people use for it."""

    name: str
    terms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Venue:
    """A place where a topic's events happen. Without coordinates it is known by its words alone.

    `aliases` are its other names. `terms` are words that go with it, such as its clubs' names.
    """

    name: str
    topic: str
    aliases: tuple[str, ...] = ()
    city: str | None = None
    district: str | None = None
    region: str | None = None
    lat: float | None = None
    lon: float | None = None
    radius_km: float = 0.3
    terms: tuple[str, ...] = ()


@dataclass(frozen=True)
class ScheduledEvent:
    """A known event, in local time. `end` is its last day, its closing time, or both."""

    venue: str
    date: dt.date
    time: dt.time | None = None
    end: dt.datetime | dt.date | dt.time | None = None
    title: str = ""
    terms: tuple[str, ...] = ()

    @property
    def opens(self) -> dt.datetime | None:
        """When it begins, if its time is known."""
        return None if self.time is None else dt.datetime.combine(self.date, self.time)

    @property
    def closes(self) -> dt.datetime | None:
        """When it ends, if that time is known. A bare time before `time` is on the next day."""
        if isinstance(self.end, dt.time):
            overnight = self.time is not None and self.end < self.time
            return dt.datetime.combine(self.date + dt.timedelta(days=overnight), self.end)
        return self.end if isinstance(self.end, dt.datetime) else None

    @property
    def last_day(self) -> dt.date:
        """A show that ends by dawn belongs to the day before."""
        if self.closes:
            return max((self.closes - dt.timedelta(hours=DAWN_HOUR, seconds=1)).date(), self.date)
        return self.end if isinstance(self.end, dt.date) else self.date


@dataclass(frozen=True)
class Query:
    """Events are sought from `start` to `end`, both included; None leaves that side open.

    A draft may be incomplete. `read_query` and `detect` call `check`.
    """

    start: dt.date | None = None
    end: dt.date | None = None
    topics: tuple[Topic, ...] = ()
    venues: tuple[Venue, ...] = ()
    events: tuple[ScheduledEvent, ...] = ()

    def check(self, source: str = "The query") -> None:
        """Refuse a query with mistakes, naming each entry at fault."""
        refuse(source, self.mistakes())

    def mistakes(self) -> list[str]:
        """What a person must mend before the query can be used."""
        found = []
        if self.start and self.end and self.end < self.start:
            found.append(f"end ({self.end}) is before start ({self.start})")
        if not self.venues:
            found.append("it has no [[venues]]")
        topics, venues = [t.name for t in self.topics], dict.fromkeys(v.name for v in self.venues)
        for kind, names in (("topic", topics), ("venue", [v.name for v in self.venues])):
            found += [f"two {kind}s are named {n!r}" for n, c in Counter(names).items() if c > 1]
        cells = _venues_by_cell(self.venues)
        for number, venue in enumerate(self.venues, 1):
            faults = list(_venue_mistakes(venue, cells))
            if venue.topic not in topics:
                remedy = f'; add [[topics]] with name = "{venue.topic}"'
                faults.append(unknown("topic", venue.topic, topics, remedy))
            found += [f"{entry_name('venues', number, venue.name)}: {f}" for f in faults]
        for number, event in enumerate(self.events, 1):
            faults = list(_event_mistakes(event))
            if event.venue not in venues:
                suggested = venues if len(found) < _MISTAKES_SHOWN else ()  # each is a slow search
                faults.append(unknown("venue", event.venue, suggested))
            found += [f"{entry_name('events', number, event.title)}: {f}" for f in faults]
        return found


def entry_name(section: str, number: int, label: object) -> str:
    """How messages name an entry of the query."""
    return f"[[{section}]] entry {number}" + (f" ({label})" if label else "")


def unknown(kind: str, name: str, known: Iterable[str], remedy: str = "") -> str:
    """The message for an unknown name: a known one that is close, or else `remedy`."""
    close = get_close_matches(name, list(known), n=1)
    return f"unknown {kind} {name!r}" + (f"; did you mean {close[0]!r}?" if close else remedy)


def refuse(source: str, mistakes: list[str]) -> None:
    """Raise one error for all of a query's mistakes, if it has any."""
    if mistakes:
        shown, others = mistakes[:_MISTAKES_SHOWN], len(mistakes) - _MISTAKES_SHOWN
        more = [f"and {others:,} more"] if others > 0 else []
        raise InputError("\n  ".join([f"{source} cannot be used:", *shown, *more]))


_Cells = dict[tuple[str | None, float, float], list[str]]


def _venues_by_cell(venues: Iterable[Venue]) -> _Cells:
    """The venues' names, by their city and their whole degrees of latitude and longitude."""
    cells: _Cells = {}
    for venue in venues:
        if venue.lat is not None and venue.lon is not None:
            cells.setdefault((venue.city, venue.lat // 1, venue.lon // 1), []).append(venue.name)
    return cells


def _cells_around(cells: _Cells, city: str, lat: float, lon: float) -> list[list[str]]:
    steps = product((-1, 0, 1), repeat=2)
    keys = [(city, lat // 1 + north, lon // 1 + east) for north, east in steps]
    return [cells[key] for key in keys if key in cells]


def _venue_mistakes(venue: Venue, cells: _Cells) -> Iterator[str]:
    if not venue.name.strip():
        yield "its name is empty"
    if not 0 < venue.radius_km <= _LARGEST_RADIUS_KM:
        yield f"radius_km must be above 0 and at most {_LARGEST_RADIUS_KM}, not {venue.radius_km}"
    if venue.lat is None or venue.lon is None:
        if (venue.lat, venue.lon) != (None, None):
            yield "it needs both lat and lon, or neither"
    elif not (abs(venue.lat) <= 90 and abs(venue.lon) <= 180):
        swapped = abs(venue.lon) <= 90 and abs(venue.lat) <= 180
        verdict = "look swapped" if swapped else "are not on Earth"
        yield f"lat = {venue.lat} and lon = {venue.lon} {verdict}"
    elif venue.city and abs(venue.lat - venue.lon) > 3:  # or the two sets of cells overlap
        beside = _cells_around(cells, venue.city, venue.lat, venue.lon)
        mirrored = _cells_around(cells, venue.city, venue.lon, venue.lat)
        if sum(map(len, mirrored)) >= sum(map(len, beside)):
            yield (
                f"lat = {venue.lat} and lon = {venue.lon} look swapped, "
                f"going by {mirrored[0][0]}, which is also in {venue.city}"
            )


def _event_mistakes(event: ScheduledEvent) -> Iterator[str]:
    if event.end is None:
        return
    if max(event.date.year, getattr(event.end, "year", 0)) == dt.MAXYEAR:
        yield f"the year {dt.MAXYEAR} is not a real date"
        return
    start = event.opens or dt.datetime.combine(event.date, dt.time.min)
    last_day = event.date if isinstance(event.end, dt.time) else event.end
    end = event.closes or dt.datetime.combine(last_day, dt.time.max)
    if end < start:
        yield f"its end ({event.end}) is before its start ({event.opens or event.date})"
    elif (end - start).days > _LONGEST_EVENT_DAYS:
        yield f"it lasts over {_LONGEST_EVENT_DAYS} days, from {event.date} to {event.end}"
