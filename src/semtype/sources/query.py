"""A query for `detect`, drafted from outside services and the user's own schedules."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from semtype.core import progress
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.formats.options import ReadOptions
from semtype.sources import musicbrainz
from semtype.sources.cache import Cache
from semtype.sources.draft import Draft
from semtype.sources.football import add_football
from semtype.sources.http import Client, Notify, Pace
from semtype.sources.openfootball import checked_league
from semtype.sources.places import describe_venues
from semtype.sources.schedules import add_schedule, read_schedule
from semtype.sources.services import Services
from semtype.sources.wikidata import (
    CONTACT_ADVICE,
    INTERVAL_S,
    TIMED_OUT,
    Wikidata,
    checked_language,
)


def fetch_query(
    start: dt.date,
    end: dt.date,
    *,
    football: Sequence[str] = (),
    music: Sequence[str] = (),
    schedules: Sequence[PathLike] = (),
    topic: str = "events",
    city: str | None = None,
    venue: str | None = None,
    timezone: str | None = None,
    leagues: Sequence[str] = (),
    min_seats: int = 20_000,
    languages: Sequence[str] = (),
    describe: bool = True,
    services: Services | None = None,
    options: ReadOptions | None = None,
    notify: Notify = lambda message: None,
) -> Draft:
    """Draft a query from cities (`football`), venues (`music`) and iCalendar or table files.

    `topic`, `city`, `venue` and `timezone` stand in where a schedule does not say. With
    `describe`, Wikidata adds the venues' districts and regions and the topics' generic terms.
    `notify` is told when a service asks for a wait.
    """
    if end < start:
        raise InputError(f"The end, {end}, is before the start, {start}.")
    if not (football or music or schedules):
        raise InputError("Say what to look for: --football, --music or --schedule.")
    if not all(name.strip(" ,") for name in (*football, *music, topic)):
        raise InputError("The name of a city, venue or topic is empty.")
    leagues, languages = list(map(checked_league, leagues)), list(map(checked_language, languages))
    draft = Draft(start, end)
    # The user's own files come first, so that a mistake in one costs no calls.
    entries = [
        entry
        for path in schedules
        for entry in read_schedule(Path(path), draft, venue, timezone, options)
    ]
    steps = len(football) + len(music) + 1
    with (
        _clients(services or Services(), notify) as (wikidata, fixtures, shows),
        progress.task("Drafting the query", steps) as advance,
    ):
        for name in dict.fromkeys(football):
            add_football(draft, wikidata, fixtures, name.strip(), min_seats, leagues, languages)
            advance(1)
        for name in dict.fromkeys(music):
            place_id, place = musicbrainz.find_venue(shows, name.strip())
            added = draft.add_venue(place)
            draft.add_events(musicbrainz.shows(shows, place_id, added, draft.counts))
            advance(1)
        add_schedule(draft, entries, topic, city)
        if describe:
            describe_venues(draft, wikidata, languages)
    if not draft.venues:
        raise InputError("\n  ".join(["No venue was found for these days.", *draft.notes]))
    return draft


@contextmanager
def _clients(services: Services, notify: Notify) -> Iterator[tuple[Wikidata, Client, Client]]:
    """Wikidata, and the clients of openfootball and MusicBrainz."""
    with ExitStack() as stack:
        cache = stack.enter_context(closing(Cache(services.cache, services.cache_days * 86400)))

        def client(name: str, url: str, **options: Any) -> Client:
            return stack.enter_context(Client(name, url, services, cache, notify=notify, **options))

        wikimedia = {"pace": Pace(INTERVAL_S), "contact_advice": CONTACT_ADVICE}
        sparql = client(
            "Wikidata's query service",
            services.wikidata_sparql_url,
            accept="application/sparql-results+json",
            timeout_pattern=TIMED_OUT,
            **wikimedia,
        )
        yield (
            Wikidata(sparql, client("Wikidata", services.wikidata_api_url, **wikimedia)),
            client("openfootball", services.openfootball_url),
            client(
                "MusicBrainz",
                services.musicbrainz_url,
                pace=Pace(musicbrainz.INTERVAL_S),
                contact_advice="It wants to know who is asking: give --contact.",
            ),
        )
