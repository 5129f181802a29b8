"""A query under construction, with what its editor should know about it."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from semtype.core.query import Query, ScheduledEvent, Topic, Venue
from semtype.sources.names import distinct

_SAME_SHOW = dt.timedelta(hours=3)
_LONGEST_FESTIVAL_DAYS = 31  # anything longer is a season or an exhibition


@dataclass
class Draft:
    """Venues by their names, which are unique, and the events that touch `start` to `end`."""

    start: dt.date
    end: dt.date
    venues: dict[str, Venue] = field(default_factory=dict)
    items: dict[str, str] = field(default_factory=dict)  # a venue's name -> its Wikidata item
    events: list[ScheduledEvent] = field(default_factory=list)
    terms: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by topic
    notes: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def add_venue(self, venue: Venue) -> str:
        """Add a venue and return its name, which is lengthened if another place has it."""
        name, number = venue.name, 1
        while (other := self.venues.get(name)) and _place(other) != _place(venue):
            name = f"{venue.name} ({venue.city if venue.city and number == 1 else number + 1})"
            number += 1
        aliases = distinct([venue.name, *venue.aliases], without=name)
        self.venues.setdefault(name, replace(venue, name=name, aliases=aliases))
        return name

    def add_events(self, events: Iterable[ScheduledEvent]) -> None:
        self.events += filter(self.touches, events)

    def touches(self, event: ScheduledEvent) -> bool:
        return event.date <= self.end and event.last_day >= self.start

    @property
    def query(self) -> Query:
        topics = dict.fromkeys(venue.topic for venue in self.venues.values())
        return Query(
            self.start,
            self.end,
            tuple(Topic(name, distinct([name, *self.terms[name]])) for name in topics),
            tuple(self.venues.values()),
            tuple(_one_per_day(self.events)),
        )

    def lines(self) -> list[str]:
        """What was found, what was left out, and what is still to do."""
        query = self.query
        at_venue = Counter(event.venue for event in query.events)
        merged = max(len(self.events) - len(query.events), 0)
        counts = {**self.counts, "entries merged with another of their venue and day": merged}
        lines = [f"{len(query.venues):,} venues and {len(query.events):,} events"]
        for venue in query.venues:
            place = "" if venue.lat is not None else "; no coordinates: add lat and lon"
            lines.append(f"  {venue.name} ({venue.topic}): {at_venue[venue.name]:,} events{place}")
        lines += dict.fromkeys(self.notes)
        lines += [f"{what}: {count:,}" for what, count in counts.items() if count]
        return lines + [f"To mend before use: {mistake}" for mistake in query.mistakes()]


def _place(venue: Venue) -> object:
    return venue.city if venue.lat is None else (venue.lat, venue.lon)


def _lasts_under_a_day(event: ScheduledEvent) -> bool:
    """A party that goes on past dawn is no festival of two days."""
    return bool(event.opens and event.closes and event.closes - event.opens < dt.timedelta(days=1))


def _one_per_day(events: list[ScheduledEvent]) -> list[ScheduledEvent]:
    """An event is one venue on one day: a festival's stages join, and its days take its name."""
    groups = defaultdict(list)
    for event in sorted(set(events), key=repr):
        groups[event.venue, event.date, event.last_day].append(event)
    merged = {key: _merge(group) for key, group in groups.items()}
    for venue, first, last in list(merged):
        if not 0 < (last - first).days < _LONGEST_FESTIVAL_DAYS:
            continue
        days = [first + dt.timedelta(days=n) for n in range((last - first).days + 1)]
        has_own_days = any((venue, day, day) in merged for day in days)
        if has_own_days and not _lasts_under_a_day(merged[venue, first, last]):
            whole = merged.pop((venue, first, last))
            for day in days:
                own = ScheduledEvent(venue, day, title=whole.title, terms=whole.terms)
                own = merged.get((venue, day, day), own)
                merged[venue, day, day] = replace(own, terms=distinct([*own.terms, whole.title]))
    return sorted(merged.values(), key=lambda event: (event.date, event.venue, event.title))


def _merge(group: list[ScheduledEvent]) -> ScheduledEvent:
    if len(group) == 1:
        return group[0]
    first, last_day = group[0], group[0].last_day
    openings = sorted(event.opens for event in group if event.opens)
    together = openings and openings[-1] - openings[0] <= _SAME_SHOW
    return ScheduledEvent(
        first.venue,
        first.date,
        openings[0].time() if together else None,
        last_day if last_day > first.date else None,
        " + ".join(distinct(event.title for event in group)),
        distinct(term for event in group for term in event.terms),
    )
