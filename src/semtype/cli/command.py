"""What every command shares: groups of flags, `--threads`, progress and plain errors."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from semtype.cli.bars import progress_display
from semtype.cli.console import say
from semtype.cli.startup import import_arrow_without_pandas
from semtype.core.errors import SemtypeError
from semtype.core.precompiling import precompiling
from semtype.core.threads import use_threads

Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Where to write; the ending picks the format. Default: CSV on standard output.",
    ),
]
EventsFile = Annotated[Path, typer.Argument(metavar="EVENTS", help="The events.")]
PhotoFiles = Annotated[
    list[Path],
    typer.Argument(metavar="PHOTOS", help="Files or folders of photos; - is standard input."),
]
PhotosOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--photos", metavar="FILE", help="The events' photos: a file or folder. May be repeated."
    ),
]
CorpusOption = Annotated[
    Path | None, typer.Option("--corpus", metavar="FILE", help="A corpus from `semtype index`.")
]
ReportOption = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Also write an HTML report.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
_Threads = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Threads to use. Default: all cores.")
]


@dataclass(frozen=True)
class Flags:
    """Marks a parameter, `Annotated[T, Flags(build)]`, as made by `build` from its own flags."""

    build: Callable[..., Any]


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Make a function a command: spread its `Flags`, add `--threads`, and print errors plainly."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Callable[..., Any]] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        marks = [m for m in getattr(parameter.annotation, "__metadata__", ()) if type(m) is Flags]
        if marks:
            groups[name] = marks[0].build
            parameters += inspect.signature(marks[0].build).parameters.values()
        else:
            parameters.append(parameter)
    parameters.append(inspect.Parameter("threads", keyword, default=None, annotation=_Threads))

    @functools.wraps(function)
    def run(*, threads: int | None, **values: Any) -> None:
        if threads:  # read by Arrow, BLAS and pykdtree, which the command has yet to import
            os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads))
        if is_own_process := "pyarrow" not in sys.modules:
            import_arrow_without_pandas()
        first_run = precompiling(function.__name__) if is_own_process else nullcontext()
        try:
            with use_threads(threads), progress_display(), first_run:
                for name, build in groups.items():
                    flags = {flag: values.pop(flag) for flag in inspect.signature(build).parameters}
                    values[name] = build(**flags)
                function(**values)
        except (SemtypeError, OSError, MemoryError) as error:
            say(f"Error: {_explain(error)}")
            raise typer.Exit(1) from error

    signature = inspect.Signature([parameter.replace(kind=keyword) for parameter in parameters])
    run.__dict__["__signature__"] = signature
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del run.__wrapped__
    return run


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"Out of memory. {error}" if isinstance(error, MemoryError) else str(error)
