"""What commands print. Results go to standard output; all else goes to standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from semtype.core.tables import Reading

# Text from users' files must not be able to steer the terminal.
_CONTROLS = {c: "\ufffd" for c in (*range(32), *range(127, 160)) if chr(c) not in "\n\t"}


def say(*lines: str) -> None:
    """Print summaries and errors."""
    sys.stderr.write("".join(f"{line}\n" for line in lines).translate(_CONTROLS))


def show(*lines: str) -> None:
    """Print results."""
    sys.stdout.write("".join(f"{line}\n" for line in lines).translate(_CONTROLS))


def say_readings(readings: Iterable["Reading"]) -> None:
    """Say how each input was understood."""
    for reading in readings:
        say(*reading.lines())


def table_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A plain table: the first column to the left, the others to the right."""
    from rich.cells import cell_len

    table = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        return "  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip()

    return [line(header), line(["-" * width for width in widths]), *map(line, table[1:])]
