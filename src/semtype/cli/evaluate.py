"""`semtype evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.reading import Reading
from semtype.cli.settings import Training
from semtype.cli.study import Study


def evaluate(
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="Events to learn from.")],
    test: Annotated[
        Path | None,
        typer.Argument(metavar="TEST", help="Events to score. Default: cross-validate TRAIN."),
    ] = None,
    *,
    study: Study,
    training: Training,
    reading: Reading,
) -> None:
    """Measure accuracy, MAP and calibration, for each view and for the whole model."""
    study.check([train, test, *training.files])
    from semtype.classify.assess import evaluation

    sets, corpus = study.read([train, test], reading)
    result = evaluation.evaluate(*sets, corpus=corpus, settings=training.settings)
    study.show(result)
    if study.report:
        from semtype.report.pages import write_evaluation_report

        write_evaluation_report(study.report, result)
