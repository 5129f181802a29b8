"""`semtype evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from semtype.cli.command import CorpusOption, JsonFlag, PhotosOption, ReportOption
from semtype.cli.console import say, say_readings, show, table_lines
from semtype.cli.reading import Reading
from semtype.cli.settings import Training
from semtype.errors import require_extra
from semtype.outputs import check_outputs

if TYPE_CHECKING:
    from semtype.classify.results import Evaluation, Tuning


def evaluate(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="Events to learn from.")],
    test: Annotated[
        Path | None,
        typer.Argument(metavar="TEST", help="Events to score. Default: cross-validate TRAIN."),
    ] = None,
    *,
    photos: PhotosOption = None,
    corpus: CorpusOption = None,
    as_json: JsonFlag = False,
    report: ReportOption = None,
    training: Training,
    reading: Reading,
) -> None:
    """Measure accuracy, MAP and calibration, for each view and for the whole model."""
    check_outputs([report], [train, test, *(photos or ()), corpus, *training.files])
    if report:
        require_extra("report", "--report")
    from semtype.classify import evaluation
    from semtype.classify.recipes import open_corpus
    from semtype.formats.events import read_events

    opened = open_corpus(corpus)
    sets = [read_events(path, photos, options=reading) for path in (train, test) if path]
    say_readings(reading for events in sets for reading in events.readings)
    result = evaluation.evaluate(*sets, corpus=opened, settings=training.settings)
    say(*result.notes)
    show(*([json.dumps(result.to_dict(), indent=2)] if as_json else evaluation_lines(result)))
    if report:
        from semtype.report.pages import write_evaluation_report

        write_evaluation_report(report, result)


def evaluation_lines(result: "Evaluation | Tuning") -> list[str]:
    """A result's tables as they are printed."""
    blocks = (["", title, "", *table_lines(head, rows)] for title, head, rows in result.tables())
    return [line for block in blocks for line in block][1:]
