"""Where a table starts and how its cells are cut, among the rows that people put around it."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.files.streams import ByteStream
from semtype.formats.values.cells import is_utf8
from semtype.formats.values.columns import distinct_names, known_count

DELIMITERS = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "CSV with bars"}
SEARCH_ROWS = 50

_UNIT = re.compile(r"(?i)|-+|[–—°]|°[NE]|(decimal )?deg(rees)?|\([^)]{1,20}\)|\[[^\]]{1,20}\]")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
_DECIMAL = re.compile(rb"(?<![\w.])\d+\.\d\d+(?![\w.])")
_MEASURE = re.compile(r"-?\d+[.,]\d+|\d{5,}|\d{4}-\d\d-\d\d.*")  # unlike 2019, never a name


@dataclass
class Layout:
    """How to cut the rest of a stream into cells."""

    header: list[str]
    delimiter: str
    width: int  # the cells in most rows, which may differ from the header's by empty ones
    quoted: bool = True
    first_line: int = 1
    names: list[str] = field(default_factory=list)  # the header as written; joined files repeat it
    counts_lines: bool = True  # or rows, as in a workbook
    unnamed: int = 0  # columns at the end, which a row may leave off
    padded: bool = False  # rows end in empty cells that the header lacks
    first_row: list[str] = field(default_factory=list)  # of a table with no header
    notes: list[str] = field(default_factory=list)
    kinds: dict[str, Any] = field(default_factory=dict)  # the sheet's


def read_layout(stream: ByteStream, told: Collection[str]) -> Layout:
    """Find the header and the delimiter, and read up to the first row."""
    if stream.head().count(b"\0") > len(stream.head()) // 8:
        raise InputError(f"it is no table in a known format, or it {stream.undecodable}.")
    lines = stream.head().splitlines(keepends=True)[:SEARCH_ROWS]
    filled = [number for number, line in enumerate(lines) if line.strip(b' \t\r\n,;|"')]
    if not filled:
        raise InputError("it is empty, with no header row.")
    rows = {mark: {n: cells_in(lines[n], mark) for n in filled} for mark in DELIMITERS}

    def merit(choice: tuple[int, str]) -> tuple[int, ...]:
        """The first line that fits the next ones and has two known names, or that has most."""
        number, mark = choice
        cells, below = rows[mark][number], [n for n in filled if n > number][:3]
        known = known_count(cells, told)
        if known <= max(any(map(_MEASURE.fullmatch, cells)), len(_DECIMAL.findall(lines[number]))):
            known = 0  # words that are in a row of data by chance
        fits = len(cells) > 1 and any(len(rows[mark][n]) == len(cells) for n in below)
        sure = fits and known > 1 and 2 * cells.count("") < len(cells)
        return (2, -number, known) if sure else (min(known, 1), known, -number, fits, len(cells))

    number, mark = max(((n, mark) for n in filled for mark in DELIMITERS), key=merit)
    cells, line = rows[mark][number], lines[number].rstrip(b"\r\n")
    if len(cells) > limits.COLUMNS or len(line) > limits.HEADER_BYTES:
        raise InputError(f"line {number + 1}: the header {limits.WIDE_HEADER}.")
    has_numbers = any(cell.isdigit() or _MEASURE.fullmatch(cell) for cell in cells)
    if not merit((number, mark))[0] and (has_numbers or any(map(str.isdigit, told))):
        header = [str(position + 1) for position in range(len(cells))]
        return Layout(header, mark, len(cells), first_row=cells, notes=["it has no header"])
    if not is_utf8(line):
        raise InputError(f"line {number + 1}: the header {stream.undecodable}.")
    below = [cell.strip() for cell in rows[mark].get(number + 1, [])]
    has_units = len(below) > 1 and all(map(_UNIT.fullmatch, below))
    stream.read(sum(map(len, lines[: number + 1 + has_units])))
    header = distinct_names(cell.removeprefix("'") for cell in cells)
    layout = Layout(header, mark, len(cells), first_line=number + 2 + has_units)
    layout.names = [cell.strip() for cell in cells]
    if number:
        layout.notes.append(f"lines above the header, passed over: {number}")
    if has_units:
        layout.notes.append("a row of units under the header, passed over")
    layout.unnamed = next((n for n, cell in enumerate(reversed(cells)) if cell.strip()), 0)
    body = [row for n, row in rows[mark].items() if n > number] or [cells]
    width = sorted(map(len, body))[(len(body) - 1) // 2]
    # In one row alone, an empty cell too many is more likely a comma that lacks its quotes.
    layout.padded = width > len(cells) and not any(any(row[len(cells) :]) for row in body)
    if layout.padded or len(cells) - layout.unnamed <= width < len(cells):
        layout.width, layout.header = width, header[:width]
        layout.unnamed -= len(header) - len(layout.header)
    return layout


def cells_in(line: bytes, delimiter: str) -> list[str]:
    """The cells of a single line."""
    text = line[: csv.field_size_limit()].decode(errors="replace")
    text = text.rstrip("\r\n").replace("\r", " ").replace("\n", " ")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def is_totals_row(cells: Sequence[str]) -> bool:
    """Whether a row is the word Total, and then only sums and gaps."""
    first, *sums = [cell.strip() for cell in cells if cell.strip()] or [""]
    numeric = re.fullmatch(r"[-+\d.,eE ]*", "".join(sums))
    return bool(_TOTAL.fullmatch(first) and numeric) and len(sums) + 1 < len(cells)
