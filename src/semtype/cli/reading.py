"""The flags of every command that reads photos or events."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from semtype.cli.command import Flags
from semtype.core.outputs import check_outputs
from semtype.formats.options import ReadOptions, scopes_of

_ROLES = ("photos", "events", "types", "found", "truth")


def _read_options(
    reading_context: typer.Context,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OURS=THEIRS",
            help="Name a column: lat=y, tags=name+category, or photos.lat=y for one input. "
            "May be repeated.",
        ),
    ] = None,
    list_separator: Annotated[
        str | None,
        typer.Option(
            metavar="CHAR",
            help="What splits tags, types and ids in a cell: a character, space or none; "
            "types=none is for one column. "
            "Default: each column's prevailing one.",
        ),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read 01/05/09.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of text that is not UTF-8, as in cp1252.")
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet to read in a workbook.")
    ] = None,
    merge_types: Annotated[
        bool, typer.Option("--merge-types", help="Give an event the types of all its rows.")
    ] = False,
    skip_bad_rows: Annotated[
        bool,
        typer.Option(
            "--skip-bad-rows", help="Go on past unreadable rows; list them in OUTPUT.bad-rows.csv."
        ),
    ] = False,
) -> ReadOptions:
    values = [v if isinstance(v, list | tuple) else [v] for v in reading_context.params.values()]
    paths = [Path(v) for vs in values for v in vs if isinstance(v, str | Path) and Path(v).exists()]
    names = dict(_column_entry(entry, paths) for entry in column or [])
    side_file = _side_file(reading_context.params.get("output"), paths) if skip_bad_rows else None
    return ReadOptions(
        names, list_separator, date_order, encoding, sheet, merge_types, skip_bad_rows, side_file
    )


def _column_entry(entry: str, paths: list[Path]) -> tuple[str, str]:
    ours, equals, theirs = (part.strip() for part in entry.partition("="))
    if not equals:
        raise typer.BadParameter(f"write OURS=THEIRS, not {entry!r}.", param_hint="--column")
    scope = ours.rpartition(".")[0]
    if scope not in ("", *_ROLES) and not any(scope in scopes_of(p) or p.is_dir() for p in paths):
        raise typer.BadParameter(
            f"{scope!r} is neither a file's name nor one of {', '.join(_ROLES)}.",
            param_hint="--column",
        )
    return ours, theirs


def _side_file(output: str | Path | None, paths: list[Path]) -> Path:
    """Beside the command's output, or in the current folder if that is no ordinary file."""
    output = Path(output or "-")
    ordinary = str(output) != "-" and (output.is_file() or not output.exists())
    side_file = Path(f"{output if ordinary else 'semtype'}.bad-rows.csv")
    check_outputs([side_file], [path for path in paths if path.is_file()])
    return side_file


Reading = Annotated[ReadOptions, Flags(_read_options)]
