"""What commands print. Results go to standard output; all else goes to standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from semtype.core.outputs import discard_writes, standard_output

if TYPE_CHECKING:
    from semtype.core.tables import Reading

# Text from users' files must not be able to steer the terminal.
_UNSAFE = (
    *range(32), *range(127, 160),  # control characters
    *range(0x202A, 0x202F), *range(0x2066, 0x206A),  # overrides of the text's direction
    *range(0xD800, 0xE000),  # bytes of a file name that are not UTF-8
)  # fmt: skip
_IN_A_CELL = dict.fromkeys(_UNSAFE, "\ufffd") | dict.fromkeys(b"\n\t", " ")
_IN_TEXT = _IN_A_CELL | {code: chr(code) for code in b"\n\t"}


def one_line(text: str) -> str:
    """Text that is safe in a table's cell or a progress bar."""
    return text.translate(_IN_A_CELL)


def say(*lines: str) -> None:
    """Print summaries and errors. The work goes on if nobody reads them."""
    try:
        sys.stderr.write("".join(f"{line}\n" for line in lines).translate(_IN_TEXT))
    except OSError:
        discard_writes(sys.stderr.fileno())


def show(*lines: str) -> None:
    """Print results."""
    with standard_output():
        sys.stdout.write("".join(f"{line}\n" for line in lines).translate(_IN_TEXT))


def say_readings(readings: Iterable["Reading"]) -> None:
    """Say how each input was understood."""
    for reading in readings:
        say(*reading.lines())


def table_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A plain table: the first column to the left, the others to the right."""
    from rich.cells import cell_len

    table = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        return "  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip()

    return [line(table[0]), line(["-" * width for width in widths]), *map(line, table[1:])]
