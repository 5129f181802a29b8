"""`semtype predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from semtype.cli.command import CorpusOption, EventsFile, Output, PhotosOption, ReportOption
from semtype.cli.console import say, say_readings
from semtype.cli.reading import Reading
from semtype.core.errors import require_extra
from semtype.core.outputs import check_outputs


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from `semtype train`.")],
    events: EventsFile,
    *,
    output: Output = None,
    photos: PhotosOption = None,
    corpus: CorpusOption = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Where to find the encoder that the model needs. May download it."
        ),
    ] = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain",
            help="Add each view's share, and the words, tags and events that counted most.",
        ),
    ] = False,
    min_confidence: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="P", help="Give events that are less sure only a suggestion."
        ),
    ] = 0.0,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="Columns of the events to copy, split by commas."),
    ] = None,
    report: ReportOption = None,
    reading: Reading,
) -> None:
    """Give each event a type, and each type a probability."""
    check_outputs([output, report], [model, events, *(photos or ()), corpus])
    if report:
        require_extra("report", "--report")
    from semtype.classify.model import load_model
    from semtype.classify.predictions import Tally
    from semtype.formats.events import read_events
    from semtype.formats.writing import check_table_output, write_pieces, write_table

    check_table_output(output)
    loaded = load_model(model, corpus, encoder=encoder)
    unknown = read_events(events, photos, options=reading)
    say_readings(unknown.readings)
    kept = [name.strip() for names in keep or () for name in names.split(",") if name.strip()]
    options: dict[str, Any] = {"min_confidence": min_confidence, "keep": kept}
    if output and str(output) != "-" and not report:  # on standard output, bars would cut in
        tally = Tally()
        batches = loaded.predict_batches(unknown, explain=explain, **options)
        write_pieces((tally.add(batch).table for batch in batches), output)
        say(*tally.lines())
        return
    predictions = loaded.predict(unknown, explain=explain or bool(report), **options)
    reasons = [f"{kind}_{view}" for kind in ("share", "why") for view in loaded.views]
    write_table(predictions.table.drop_columns(reasons if report and not explain else []), output)
    say(*predictions.lines())
    if report:
        from semtype.report.pages import write_events_report

        title = f"Types of the events in {events.name}"
        write_events_report(report, unknown, title=title, predictions=predictions.table)
