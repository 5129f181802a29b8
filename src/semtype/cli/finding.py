"""What `detect` and `discover` share: the flags for typing found events, and writing them out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from semtype.cli.command import CorpusOption, Flags, ReportOption
from semtype.cli.console import say, say_readings
from semtype.core.errors import InputError, require_extra
from semtype.core.outputs import check_outputs

if TYPE_CHECKING:
    from semtype.detect.found import FoundEvents


@dataclass(frozen=True)
class Delivery:
    """What to do with the events, besides writing their photos."""

    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Type the events with a model from `semtype train`."),
    ] = None
    corpus: CorpusOption = None
    types: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES|FILE",
            help="Types in place of the built-in ones: names (Music,Sports) or a TOML file.",
        ),
    ] = None
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Also judge and type by this sentence-transformers model: a hub name or a folder.",
        ),
    ] = None
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a table with a row an event.")
    ] = None
    report: ReportOption = None
    sed_format: Annotated[
        Literal["sed2011", "sed2013"] | None,
        typer.Option(help="Write a MediaEval SED run file instead of a table."),
    ] = None


DeliveryFlags = Annotated[Delivery, Flags(Delivery)]


def find_and_deliver(
    find: Callable[[], "FoundEvents"],
    inputs: Sequence[Path],
    output: Path | None,
    delivery: Delivery,
    title: str,
) -> None:
    """Check all that can be checked, then find the events, type them and write each output."""
    from semtype.formats.assignments import assignments_form, write_assignments
    from semtype.formats.writing import check_table_output, write_table
    from semtype.workflows.finding import summary_table, typed_assignments

    outputs = [output, delivery.summary, delivery.report]
    types = Path(delivery.types) if delivery.types and Path(delivery.types).suffix else None
    check_outputs(outputs, [*inputs, delivery.model, delivery.corpus, types])
    form = assignments_form(output, delivery.sed_format)
    if delivery.summary:
        check_table_output(delivery.summary)
    if delivery.report:
        require_extra("report", "--report")
    model = None
    if delivery.model:
        from semtype.classify.model import load_model
        from semtype.classify.model_file import read_model_file

        has_encoder = read_model_file(delivery.model)[0]["settings"].get("encoder")
        encoder = delivery.encoder if has_encoder else None
        model = load_model(delivery.model, corpus=delivery.corpus, encoder=encoder)
    elif delivery.corpus:
        raise InputError("--corpus serves the model that types the events. Give --model too.")

    found = find()
    say_readings(found.readings)
    say(*found.lines())
    predictions = None
    if model is not None:
        typed = model.predict(found, explain=delivery.report is not None)
        say(*typed.lines())
        predictions = typed.table
    write_assignments(typed_assignments(found, predictions), output, form)
    if delivery.summary:
        write_table(summary_table(found, predictions), delivery.summary)
    if delivery.report:
        from semtype.report.pages import write_events_report

        write_events_report(delivery.report, found, title=title, predictions=predictions)
