"""`semtype score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.command import JsonFlag
from semtype.cli.console import say, say_readings, show, table_lines
from semtype.cli.reading import Reading


def score(
    *,
    found: Annotated[
        Path, typer.Argument(metavar="FOUND", help="From `detect` or `discover`, or a SED run.")
    ],
    truth: Annotated[
        Path, typer.Argument(metavar="TRUTH", help="event_id, photo_id[, topic], or a SED truth.")
    ],
    ignore: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of photo_id: photos that count neither way."),
    ] = None,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Compare found events with the true ones, by topic where the truth has topics.

    The measures of photos follow MediaEval's Social Event Detection task, and may differ from
    those of its official scripts. Two events match if each has over half of the other's photos.
    """
    from semtype.core import tables
    from semtype.formats.assignments import read_assignments
    from semtype.formats.photos import read_photos
    from semtype.measures import clustering

    readings: list[tables.Reading] = []
    sides = [
        read_assignments(path, options=reading, readings=readings, role=role)
        for path, role in ((found, "found"), (truth, "truth"))
    ]
    ignored = ()
    if ignore:
        listed = read_photos(ignore, columns=["photo_id"], required=["photo_id"], options=reading)
        readings += listed.readings
        ignored = listed.column("photo_id")
    say_readings(readings)
    scores = clustering.score(*sides, ignore=ignored)
    say(*scores.notes)
    if as_json:
        show(json.dumps(asdict(scores), indent=2))
    else:
        by_topic, overall, events = (table_lines(*table) for table in scores.tables())
        show(*by_topic, "", *overall, "", *events)
