"""Music venues and their shows, from MusicBrainz."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from semtype.core.errors import InputError
from semtype.core.query import ScheduledEvent, Venue
from semtype.sources.http import Client, Parameters
from semtype.sources.names import distinct, is_among

INTERVAL_S = 1.1  # the limit is one request a second
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PAGE_SIZE = 100
_PERFORMERS = ("main performer", "support act", "guest performer", "orchestra", "supporting DJ")
_INDOOR_RADIUS_KM = 0.1
_INDOORS = ("Venue", "Club", "Concert hall / Theatre", "Religious building", "Studio")


def find_venue(client: Client, wanted: str) -> tuple[str, Venue]:
    """The id and entry of the place named "VENUE", "VENUE, CITY" or by its MusicBrainz id."""
    if _ID.fullmatch(wanted):
        parameters = {"inc": "aliases", "fmt": "json"}
        place = client.get(f"place/{wanted}", parameters, _read_place, absent=[400, 404])
        if place is None:
            raise InputError(f"MusicBrainz has no place with the id {wanted}.")
        return wanted, _venue(place, None)

    name, _, city = (part.strip() for part in wanted.rpartition(","))
    name, city = (name, city) if name else (city, "")
    query = f"(place:{_phrase(name)} OR alias:{_phrase(name)})"
    if city:  # a place's area is often a district, and its address then has the city
        query += f" AND (area:{_phrase(city)} OR address:{_phrase(city)})"
    places = client.get(
        "place",
        {"query": query, "limit": 25, "fmt": "json"},
        lambda reply: list(map(_read_place, reply["places"])),
    )
    exact = [place for place in places if is_among(name, [place["name"]])]
    exact = exact or [place for place in places if is_among(name, _aliases(place))]
    if len(exact) == 1:
        return exact[0]["id"], _venue(exact[0], city or None)
    problem = f"MusicBrainz has {'several places' if exact else 'no place'} named {wanted!r}."
    options = [f"  {p['id']}  {p['name']}, {_area(p)}" for p in (exact or places)[:10]]
    hint = ' Give "VENUE, CITY", or one of these ids:' if options else ""
    raise InputError("\n".join([problem + hint, *options]))


def shows(
    client: Client, place_id: str, venue: str, counts: Counter[str]
) -> Iterator[ScheduledEvent]:
    """All of a place's dated shows, since MusicBrainz cannot filter them by date."""
    seen: set[str] = set()
    offset, total = 0, 1
    while offset < total:
        page: Parameters = {"limit": _PAGE_SIZE, "offset": offset, "fmt": "json"}
        total, events = client.get(
            "event",
            {"place": place_id, "inc": "artist-rels", **page},
            lambda reply: (int(reply["event-count"]), list(reply["events"])),
        )
        fresh = [event for event in events if event["id"] not in seen]
        if not fresh:
            return
        offset += len(events)
        seen.update(event["id"] for event in fresh)
        for event in fresh:
            if event.get("cancelled"):
                counts["cancelled shows left out (of any date)"] += 1
            elif show := _show(event, venue):
                yield show
            else:
                counts["shows without a full date left out"] += 1


def _phrase(text: str) -> str:
    """Text as a Lucene phrase, inside which only these two characters mean anything."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _read_place(place: Any) -> Any:
    return place | {"id": place["id"], "name": place["name"]}


def _aliases(place: Any) -> list[str]:
    return [alias["name"] for alias in place.get("aliases") or ()]


def _area(place: Any) -> str | None:
    return (place.get("area") or {}).get("name")


def _venue(place: Any, city: str | None) -> Venue:
    point = place.get("coordinates") or {}
    located = point.get("latitude") not in (None, "") and point.get("longitude") not in (None, "")
    return Venue(
        place["name"],
        "music",
        aliases=distinct(_aliases(place), without=place["name"]),
        city=city or _area(place),
        lat=float(point["latitude"]) if located else None,
        lon=float(point["longitude"]) if located else None,
        radius_km=_INDOOR_RADIUS_KM if place.get("type") in _INDOORS else Venue.radius_km,
    )


def _show(event: Any, venue: str) -> ScheduledEvent | None:
    span = event.get("life-span") or {}
    first, last, time = _day(span.get("begin")), _day(span.get("end")), None
    if first is None:
        return None
    with suppress(ValueError):
        time = dt.time.fromisoformat(event.get("time") or "")
    performers = [
        relation["artist"]["name"]
        for relation in event.get("relations") or ()
        if relation.get("target-type") == "artist" and relation.get("type") in _PERFORMERS
    ]
    end = last if last and last > first else None
    return ScheduledEvent(venue, first, time, end, event.get("name") or "", distinct(performers))


def _day(text: str | None) -> dt.date | None:
    try:
        return dt.date.fromisoformat(text or "")
    except ValueError:  # a year or a month only
        return None
