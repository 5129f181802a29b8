"""`semtype tune`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.command import CorpusOption, EventsFile, JsonFlag, PhotosOption, ReportOption
from semtype.cli.console import say, say_readings, show
from semtype.cli.evaluate import evaluation_lines
from semtype.cli.reading import Reading
from semtype.cli.settings import Training
from semtype.errors import require_extra
from semtype.outputs import check_outputs


def tune(
    events: EventsFile,
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE.toml", help="Write the best settings, for --settings."
        ),
    ] = None,
    photos: PhotosOption = None,
    corpus: CorpusOption = None,
    as_json: JsonFlag = False,
    report: ReportOption = None,
    training: Training,
    reading: Reading,
) -> None:
    """Choose each view's location method, neighbourhood and learner by cross-validation."""
    check_outputs([output, report], [events, *(photos or ()), corpus, *training.files])
    if report:
        require_extra("report", "--report")
    from semtype.classify import tuning
    from semtype.classify.recipes import open_corpus
    from semtype.formats.events import read_events

    opened = open_corpus(corpus)
    known = read_events(events, photos, options=reading)
    say_readings(known.readings)
    result = tuning.tune(known, corpus=opened, settings=training.settings)
    if output:
        result.settings.save(output)
    show(*([json.dumps(result.to_dict(), indent=2)] if as_json else evaluation_lines(result)))
    changes = [f"{name} = {value}" for name, value in result.settings.changes().items()]
    say(*result.notes, f"Changes from the preset: {', '.join(changes) or 'none'}")
    if output:
        say(f"Wrote {output}")
    if report:
        from semtype.report.pages import write_tuning_report

        write_tuning_report(report, result)
