"""A query's schedule as events of the form that both presets use: one venue, from a first day."""

import datetime as dt
from dataclasses import dataclass, replace

from semtype.core.query import Query, ScheduledEvent

EPOCH = dt.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Listing:
    """One event at `query.venues[venue]`, with the schedule's entries for it (perhaps none)."""

    venue: int
    date: dt.date
    entries: tuple[ScheduledEvent, ...] = ()

    @property
    def title(self) -> str:
        return " / ".join(dict.fromkeys(entry.title for entry in self.entries if entry.title))

    @property
    def names(self) -> list[str]:
        """Its terms and titles."""
        return [name for entry in self.entries for name in (*entry.terms, entry.title) if name]

    @property
    def days(self) -> range:
        """Its days, counted from 1970."""
        last = max((entry.last_day for entry in self.entries), default=self.date)
        return range((self.date - EPOCH.date()).days, (last - EPOCH.date()).days + 1)


def in_order(query: Query) -> Query:
    """The query sorted by content, so that the order of its entries never matters."""
    return replace(
        query,
        topics=tuple(sorted(query.topics, key=lambda topic: topic.name)),
        venues=tuple(sorted(query.venues, key=lambda venue: venue.name)),
        events=tuple(sorted(query.events, key=lambda e: (e.date, e.venue, str(e.time), repr(e)))),
    )


def listings(query: Query) -> list[Listing]:
    """The scheduled events. Entries for one venue on one day are one event."""
    number = {venue.name: number for number, venue in enumerate(query.venues)}
    entries: dict[tuple[int, dt.date], list[ScheduledEvent]] = {}
    for entry in query.events:
        entries.setdefault((number[entry.venue], entry.date), []).append(entry)
    return [Listing(*key, tuple(found)) for key, found in entries.items()]


def is_asked_for(query: Query, listing: Listing) -> bool:
    """Whether any of an event's days lies in the query's period."""
    last = max((entry.last_day for entry in listing.entries), default=listing.date)
    return (query.start or last) <= last and listing.date <= (query.end or listing.date)


def hours_at(day: dt.date, time: dt.time = dt.time.min) -> float:
    """A moment as hours since 1970."""
    return (dt.datetime.combine(day, time) - EPOCH) / dt.timedelta(hours=1)


def date_of(day: int) -> dt.date:
    """A day counted from 1970 as a date."""
    return EPOCH.date() + dt.timedelta(int(day))
