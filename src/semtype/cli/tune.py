"""`semtype tune`."""

from pathlib import Path
from typing import Annotated

import typer

from semtype.classify.assess.grid import Grid, parsed_entries
from semtype.cli.command import EventsFile
from semtype.cli.console import say
from semtype.cli.reading import Reading
from semtype.cli.settings import Training
from semtype.cli.study import Study


def tune(
    events: EventsFile,
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE.toml", help="Write the best settings, for --settings."
        ),
    ] = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUES",
            help="What to try for events_k, events_sigma_km, documents_k, documents_sigma_km, "
            "method, learner or meta_learner, as in events_k=1..8,16. May be repeated.",
        ),
    ] = None,
    study: Study,
    training: Training,
    reading: Reading,
) -> None:
    """Choose each view's location method, neighbourhood and learner by cross-validation."""
    study.check([events, *training.files], output)
    lists = parsed_entries(grid or [])
    Grid.of(training.settings, lists)  # so that a mistake is told before the events are read
    from semtype.classify.assess import tuning

    (known,), corpus = study.read([events], reading)
    result = tuning.tune(known, corpus=corpus, settings=training.settings, grid=lists)
    if output:
        result.settings.save(output)
    study.show(result, result.tables())
    changes = result.settings.changes(training.settings).items()
    say(f"Tuning changed: {', '.join(f'{name} = {value}' for name, value in changes) or 'nothing'}")
    if output:
        say(f"Wrote {output}")
    if study.report:
        from semtype.report.pages import write_tuning_report

        write_tuning_report(study.report, result)
