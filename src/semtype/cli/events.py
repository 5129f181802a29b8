"""`semtype events`"""

from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.command import Output, PhotoFiles
from semtype.cli.console import say, say_readings
from semtype.cli.reading import Reading
from semtype.core.outputs import check_outputs


def events(
    photos: PhotoFiles,
    reading: Reading,
    types: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A file or folder that gives types by event id; events with none are left out. "
            "May be repeated.",
        ),
    ] = None,
    split: Annotated[
        bool,
        typer.Option(
            "--split", help="Also write NAME-train and NAME-test files, which share no photo."
        ),
    ] = False,
    test_share: Annotated[
        float | None,
        typer.Option(min=0.001, max=0.999, metavar="SHARE", help="For --split. Default: a sixth."),
    ] = None,
    output: Output = None,
) -> None:
    """Group photos into events by their upcoming:event= and lastfm:event= tags.

    Writes a row a photo with its event, types, text and place, which `train` reads as it is.
    """
    from semtype.formats.writing import check_table_output, write_table
    from semtype.workflows import tagged_events

    sides = _side_files(output) if split or test_share else {}
    check_table_output(output)
    check_outputs([output, *sides.values()], [*photos, *(types or [])])
    found = tagged_events.events_from_tags(photos, types or None, options=reading)
    say_readings(found.readings)
    share = test_share or tagged_events.PAPER_TEST_SHARE
    parts = tagged_events.split_events(found, share) if sides else ()
    write_table(tagged_events.photo_rows_of(found), output)
    for (side, path), part in zip(sides.items(), parts, strict=True):
        write_table(tagged_events.photo_rows_of(part), path)
        say(f"{path}: {len(part):,} events to {side} on")


def _side_files(output: Path | None) -> dict[str, Path]:
    from semtype.formats.writing import table_ending

    if output is None or (place := output.name.lower().rfind(table_ending(output))) < 0:
        raise typer.BadParameter("it writes files, so give -o FILE.", param_hint="--split")
    stem, ending = output.name[:place], output.name[place:]
    return {side: output.with_name(f"{stem}-{side}{ending}") for side in ("train", "test")}
