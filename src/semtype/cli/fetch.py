"""`semtype fetch`: photos from Flickr, and a query from Wikidata, MusicBrainz and others."""

import datetime as dt
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from semtype.cli.command import Flags, command
from semtype.cli.console import say, say_readings
from semtype.cli.reading import Reading
from semtype.core.errors import ServiceError, require_extra
from semtype.core.outputs import check_outputs
from semtype.sources.services import Services

fetch = typer.Typer(no_args_is_help=True, help="Fetch photos, or a query, from outside services.")


def _day(help: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help)


def _url(name: str, help: str) -> Any:
    return typer.Option(envvar=f"SEMTYPE_{name}_URL", metavar="URL", help=help)


_Contact = Annotated[
    str | None,
    typer.Option(
        envvar="SEMTYPE_CONTACT",
        metavar="ADDRESS",
        help="Your e-mail address or URL, sent in the User-Agent as the services ask.",
    ),
]
_Timeout = Annotated[
    float, typer.Option(min=0.01, max=3600, metavar="S", help="How long to wait for a reply.")
]


def _flickr(
    calls_per_hour: Annotated[
        int, typer.Option(min=1, metavar="N", help="Flickr allows 3,600 for all users of a key.")
    ] = Services.flickr_calls_per_hour,
    flickr_url: Annotated[str, _url("FLICKR", "Flickr's API.")] = Services.flickr_url,
    contact: _Contact = None,
    timeout_s: _Timeout = Services.timeout_s,
) -> Services:
    return Services(
        flickr_url, flickr_calls_per_hour=calls_per_hour, contact=contact, timeout_s=timeout_s
    )


def _open_data(
    wikidata_sparql_url: Annotated[
        str, _url("WIKIDATA_SPARQL", "Wikidata's query service.")
    ] = Services.wikidata_sparql_url,
    wikidata_api_url: Annotated[
        str, _url("WIKIDATA_API", "Wikidata's search API.")
    ] = Services.wikidata_api_url,
    musicbrainz_url: Annotated[
        str, _url("MUSICBRAINZ", "MusicBrainz's API.")
    ] = Services.musicbrainz_url,
    openfootball_url: Annotated[
        str, _url("OPENFOOTBALL", "The root of football.json.")
    ] = Services.openfootball_url,
    contact: _Contact = None,
    timeout_s: _Timeout = Services.timeout_s,
    cache_days: Annotated[
        float, typer.Option(min=0, metavar="DAYS", help="How long replies are kept. 0: no cache.")
    ] = Services.cache_days,
) -> Services:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "semtype"
    return Services(
        wikidata_sparql_url=wikidata_sparql_url,
        wikidata_api_url=wikidata_api_url,
        musicbrainz_url=musicbrainz_url,
        openfootball_url=openfootball_url,
        contact=contact,
        timeout_s=timeout_s,
        cache=folder / "replies.sqlite" if cache_days else None,
        cache_days=cache_days,
    )


@fetch.command("photos")
@command
def photos(
    events: Annotated[
        list[Path] | None,
        typer.Argument(metavar="EVENTS", help="Events that list their Flickr photo ids."),
    ] = None,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The ending picks the format.")
    ],
    machine_tag: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Photos are first sought as NAME=<event id>; `none` skips that."
        ),
    ] = "upcoming:event",
    box: Annotated[
        str | None, typer.Option(metavar="W,S,E,N", help="Instead of EVENTS: a box, in degrees.")
    ] = None,
    start: Annotated[dt.datetime | None, _day("With --box: the first day taken.")] = None,
    end: Annotated[dt.datetime | None, _day("With --box: the last day taken.")] = None,
    min_accuracy: Annotated[
        int, typer.Option(min=1, max=16, metavar="N", help="With --box: 11 is city, 16 street.")
    ] = 1,
    services: Annotated[Services, Flags(_flickr)],
    reading: Reading,
) -> None:
    """Fetch photo metadata from Flickr, for EVENTS or by box and dates.

    The key is read from FLICKR_API_KEY; a new one needs a paid Flickr account. Progress is saved
    in FILE.resume: after any stop, run the same command again.
    """
    if (events and (box or start or end)) or not (events or (box and start and end)):
        raise typer.BadParameter("give either EVENTS, or all of --box, --start and --end.")
    require_extra("fetch", "semtype fetch")
    from semtype.formats.events import read_events
    from semtype.formats.writing import check_table_output, write_table
    from semtype.sources.photos import fetch_area_photos, fetch_event_photos

    resume = output.with_name(f"{output.name}.resume")
    check_outputs([output, resume], events or ())
    check_table_output(output)
    if resume.exists():
        say(f"Resuming from {resume}.")
    job: dict[str, Any] = {"resume": resume, "services": services, "notify": say}
    try:
        if box and start and end:
            days = start.date(), end.date()
            fetched = fetch_area_photos(_corners(box), *days, min_accuracy=min_accuracy, **job)
        else:
            listed = read_events(events, columns=["photo_id"], options=reading)
            say_readings(listed.readings)
            tag = None if machine_tag == "none" else machine_tag
            fetched = fetch_event_photos(listed, machine_tag=tag, **job)
    except ServiceError as error:
        if not resume.exists():
            raise
        hint = f"What has arrived is in {resume}: run the same command to go on."
        raise ServiceError(f"{error}\n{hint}") from None
    write_table(fetched.photos.table, output)
    say(*fetched.lines())
    if fetched.failed:
        raise ServiceError(
            f"Flickr kept failing on {len(fetched.failed):,} photos, such as {fetched.failed[0]}. "
            f"{output} has the others. Run the same command to try those again."
        )
    resume.unlink(missing_ok=True)


def _corners(box: str) -> tuple[float, float, float, float]:
    try:
        west, south, east, north = map(float, box.split(","))
    except ValueError:
        raise typer.BadParameter("--box takes four numbers: west,south,east,north.") from None
    return west, south, east, north


def _several(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=f"{help} May be repeated.")


@fetch.command("query")
@command
def query(
    *,
    start: Annotated[dt.datetime, _day("The first day.")],
    end: Annotated[dt.datetime, _day("The last day.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.toml", help="Default: standard output."),
    ] = None,
    football: Annotated[
        list[str] | None, _several("CITY", "A city's stadiums and matches; by name or Wikidata id.")
    ] = None,
    music: Annotated[
        list[str] | None, _several('"VENUE, CITY"', "A venue's shows; by name or MusicBrainz id.")
    ] = None,
    schedule: Annotated[
        list[Path] | None, _several("FILE", "Your own events: an .ics file, or a table.")
    ] = None,
    topic: Annotated[
        str, typer.Option(metavar="NAME", help="The topic of a schedule's new venues.")
    ] = "events",
    city: Annotated[
        str | None, typer.Option(metavar="NAME", help="The city of a schedule's new venues.")
    ] = None,
    venue: Annotated[
        str | None, typer.Option(metavar="NAME", help="The venue of entries that name none.")
    ] = None,
    league: Annotated[
        list[str] | None, _several("CODE", "An openfootball file, as es.1. Default: by country.")
    ] = None,
    min_seats: Annotated[
        int, typer.Option(min=0, metavar="N", help="The smallest stadium to take.")
    ] = 20_000,
    language: Annotated[
        list[str] | None, _several("CODE", "A language for names and terms, beside the local ones.")
    ] = None,
    describe: Annotated[
        bool, typer.Option(help="Ask Wikidata for districts, regions and generic terms.")
    ] = True,
    services: Annotated[Services, Flags(_open_data)],
    reading: Reading,
) -> None:
    """Draft a query for `semtype detect`: venues, their known events, and words for them.

    Read and edit the result before you use it.
    """
    require_extra("fetch", "semtype fetch")
    check_outputs([output], schedule or ())
    from semtype.formats.query import write_query
    from semtype.sources.query import fetch_query

    draft = fetch_query(
        start.date(),
        end.date(),
        football=football or (),
        music=music or (),
        schedules=schedule or (),
        topic=topic,
        city=city,
        venue=venue,
        timezone=reading.timezone,
        leagues=league or (),
        min_seats=min_seats,
        languages=language or (),
        describe=describe,
        services=services,
        options=reading,
        notify=say,
    )
    comment = "\n".join(["A draft by `semtype fetch query`. Check and edit it.", *draft.lines()])
    write_query(draft.query, output or "-", comment)
    say(*draft.lines())
