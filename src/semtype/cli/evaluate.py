"""`semtype evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.reading import Reading
from semtype.cli.settings import Training
from semtype.cli.study import Study


def evaluate(
    train: Annotated[
        Path,
        typer.Argument(
            metavar="TRAIN|MODEL", help="Events to learn from, or a model from `semtype train`."
        ),
    ],
    test: Annotated[
        Path | None,
        typer.Argument(metavar="TEST", help="Events to score. Default: cross-validate TRAIN."),
    ] = None,
    *,
    sign_tests: Annotated[
        bool,
        typer.Option("--sign-tests", help="Also print the sign test between any two rows."),
    ] = False,
    study: Study,
    training: Training,
    reading: Reading,
) -> None:
    """Measure accuracy and MAP view by view, and the whole model's types and calibration."""
    study.check([train, test, *training.files])
    from semtype.classify.assess import evaluation

    saved = [train] if evaluation.is_model_file(train) else []
    sets, corpus = study.read([test] if saved else [train, test], reading)
    result = evaluation.evaluate(*saved, *sets, corpus=corpus, settings=training.settings)
    if study.report:
        from semtype.report.pages import write_evaluation_report

        write_evaluation_report(study.report, result)
    study.show(result, result.tables(sign_tests))
