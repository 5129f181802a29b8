"""`semtype info`."""

from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.console import show
from semtype.cli.reading import Reading


def info(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="A corpus, a model, or photos or events to read."),
    ],
    *,
    reading: Reading,
) -> None:
    """Describe a corpus or a model, or show how an input file is understood.

    A corpus is read whole and checked against its checksums.
    """
    from semtype.workflows.info import describe

    show(*describe(files, reading))
