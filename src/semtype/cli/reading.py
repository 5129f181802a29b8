"""The flags of every command that reads photos or events."""

import os
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from semtype.cli.command import Flags
from semtype.core.outputs import check_outputs
from semtype.formats.options import ReadOptions, scopes_of

# The parameters of commands that name an input other than events, or no table.
_ROLES = ("photos", "types", "found", "truth")
_NOT_EVENTS = (*_ROLES, "output", "corpus", "model", "query", "report", "summary", "settings")


def _read_options(
    reading_context: typer.Context,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OURS=THEIRS",
            help="Name a column: lat=y, lat=5 by position, latlon=place, tags=name+category, or "
            "photos.lat=y for one input. May be repeated.",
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
    timezone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE", help="Turn Unix and UTC times into this wall clock, as in Europe/Paris."
        ),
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
    replace_types: Annotated[
        bool,
        typer.Option("--replace-types", help="Take an event's types from the last file with any."),
    ] = False,
    skip_bad_rows: Annotated[
        bool,
        typer.Option(
            "--skip-bad-rows", help="Go on past unreadable rows; list them in OUTPUT.bad-rows.csv."
        ),
    ] = False,
) -> ReadOptions:
    given = {name: _paths_in(value) for name, value in reading_context.params.items()}
    paths = [path for some in given.values() for path in some]
    side_file = _side_file(reading_context.params.get("output"), paths) if skip_bad_rows else None
    return ReadOptions(
        dict(_column_entry(entry, given) for entry in column or []),
        list_separator=list_separator,
        date_order=date_order,
        timezone=timezone,
        encoding=encoding,
        sheet=sheet,
        merge_types=merge_types,
        replace_types=replace_types,
        skip_bad_rows=skip_bad_rows,
        bad_rows_file=side_file,
    )


def _paths_in(value: object) -> list[Path]:
    values = value if isinstance(value, list | tuple) else [value]
    names = [name for name in values if isinstance(name, str | Path) and name]
    return [Path(name) for name in names if str(name) == "-" or os.path.exists(name)]  # noqa: PTH110


def _column_entry(entry: str, given: dict[str, list[Path]]) -> tuple[str, str]:
    """OURS and THEIRS. A scope in OURS must fit one of the inputs that the command was given."""
    ours, equals, theirs = (part.strip() for part in entry.partition("="))
    if not equals:
        raise typer.BadParameter(f"write OURS=THEIRS, not {entry!r}.", param_hint="--column")
    roles = [name for name in _ROLES if given.get(name)] + ["photos"] * ("files" in given)
    roles += ["events"] * any(given[name] for name in given.keys() - _NOT_EVENTS)
    inputs = [path for name in given.keys() - {"output"} for path in given[name]]
    files = chain(inputs, *(path.rglob("*") for path in inputs))
    scope = ours.rpartition(".")[0]
    if scope not in ("", *roles) and not any(
        scope in scopes_of(f) and not f.is_dir() for f in files
    ):
        raise typer.BadParameter(
            f"{scope!r} is neither an input's file name nor one of {', '.join(roles)}.",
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
