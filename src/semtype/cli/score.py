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
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Compare found events with the true ones, by topic where the truth has topics.

    The measures follow MediaEval's Social Event Detection task, and may differ from those of its
    official scripts.
    """
    from semtype.core import tables
    from semtype.formats.assignments import read_assignments
    from semtype.measures import clustering

    readings: list[tables.Reading] = []
    sides = [
        read_assignments(path, options=reading, readings=readings, role=role)
        for path, role in ((found, "events"), (truth, "truth"))
    ]
    say_readings(readings)
    scores = clustering.score(*sides)
    say(*scores.notes)
    if as_json:
        show(json.dumps(asdict(scores), indent=2))
    else:
        by_topic, overall = (table_lines(*table) for table in scores.tables())
        show(*by_topic, "", *overall)
