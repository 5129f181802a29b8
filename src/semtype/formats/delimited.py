"""CSV and TSV as people save them: any delimiter and line ends, titles, blank and padded rows."""

import csv
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, Array, frozen
from semtype.core.errors import InputError
from semtype.formats import limits, margins, scanning
from semtype.formats.batches import BATCH_BYTES, BATCH_ROWS, Batch, Part, Reject, Sheet, excerpt
from semtype.formats.columns import distinct_names, known_count
from semtype.formats.formulas import unescape
from semtype.formats.streams import NOT_UTF8, ByteStream, is_utf8

_FORMATS = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_BATCH_CELLS = 1 << 22


@dataclass(frozen=True)
class Layout:
    """How to cut the rest of a stream into cells."""

    header: Sequence[str]
    delimiter: str
    quoting: int
    first_line: int = 1
    header_line: bytes = b""  # files that were joined repeat it
    unnamed: int = 0  # columns at the end, which a row may leave off
    padded: bool = False  # rows end in empty cells that the header lacks


def open_delimited(stream: ByteStream, told: Collection[str]) -> Sheet:
    """Find the header and the delimiter: the pair that shows the most known column names."""
    head = stream.head()
    if head.count(b"\0") > len(head) // 8:
        raise InputError(f"{stream.name} is not a table in a known format, or it {NOT_UTF8}.")
    lines = head.splitlines(keepends=True)[: margins.HEADER_SEARCH_ROWS]
    readings = [
        (number, delimiter, _cells_in(line, delimiter))
        for number, line in enumerate(lines)
        for delimiter in _FORMATS
        if line.strip(b" \t\r\n,;|")
    ]
    if not readings:
        raise InputError(f"{stream.name} is empty: it has no header row.")
    number, delimiter, cells = max(
        readings, key=lambda r: (known_count(r[2], told), -r[0], len(r[2]))
    )
    if len(cells) > limits.COLUMNS or len(lines[number]) > limits.HEADER_BYTES:
        raise InputError(
            f"{stream.name}, line {number + 1}: the header is over the limit of "
            f"{limits.COLUMNS:,} columns or {limits.HEADER_BYTES >> 10} KiB."
        )
    if not is_utf8(np.frombuffer(lines[number], np.uint8)):
        raise InputError(f"{stream.name}, line {number + 1}: the header {NOT_UTF8}.")
    notes = [f"lines above the header, passed over: {number}"] if number else []
    below = {n: row for n, mark, row in readings if n > number and mark == delimiter}
    has_units = margins.is_units_row(below.get(number + 1, []))
    notes += [margins.UNITS_NOTE] * has_units
    stream.read(sum(map(len, lines[: number + 1 + has_units])))
    extras = [row[len(cells) :] for row in below.values()]
    layout = Layout(
        distinct_names(unescape(pa.array(cells, TEXT)).to_pylist()),
        delimiter,
        scanning.LOOSE_QUOTES if delimiter == "\t" else scanning.STRICT_QUOTES,
        first_line=number + 2 + has_units,
        header_line=lines[number].rstrip(b"\r\n"),
        unnamed=next((n for n, cell in enumerate(reversed(cells)) if cell.strip()), 0),
        # In one row alone, an empty cell too many is more likely a comma that lacks its quotes.
        padded=sum(bool(extra) and not any(extra) for extra in extras) > len(extras) / 2,
    )
    header = list(layout.header)
    return Sheet(_FORMATS[delimiter], header, partial(parts, stream, layout), notes, "line", True)


def _cells_in(line: bytes, delimiter: str) -> list[str]:
    text = line[: csv.field_size_limit()].decode(errors="replace")
    text = text.rstrip("\r\n").replace("\r", " ").replace("\n", " ")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def parts(stream: ByteStream, layout: Layout, names: Sequence[str]) -> Iterator[Part]:
    """Find the cells in order, which quotes demand, and leave copying them to the threads."""
    slot_of = {name: slot for slot, name in enumerate(names)}
    slots = frozen([slot_of.get(name, -1) for name in layout.header], np.int64)
    most = min(BATCH_ROWS, _BATCH_CELLS // max(len(names), 1))
    data, line, final, hungry = np.empty(0, np.uint8), layout.first_line, False, True
    while len(data) or not final:
        if not final and (hungry or len(data) < BATCH_BYTES // 4):
            wanted = max(BATCH_BYTES, len(data))
            block = np.frombuffer(stream.read(wanted), np.uint8)
            final = len(block) < wanted
            room = scanning.scratch(len(data) + len(block), np.uint8)
            data = np.concatenate([data, block], out=room)
        data = frozen(data)
        spans = scanning.scratch(len(names) * most * 2, np.int32).reshape(len(names), most, 2)
        rows = scanning.scratch(most * 5, np.int32).reshape(most, 5)
        count, used, lines = scanning.scan_rows(
            data, final, ord(layout.delimiter), layout.quoting, slots, spans, rows
        )
        if used == 0 and len(data) > 2 * limits.ROW_BYTES:
            raise InputError(f"{stream.name}, line {line:,}: the row {limits.LONG_ROW}.")
        if count:
            found = dict(zip(names, spans[:, :count], strict=True))
            yield partial(_batch, layout, data, found, rows[:count], line, final and count < most)
        data, line, hungry = data[used:], line + lines, count < most


def _batch(
    layout: Layout, data: Array, spans: dict[str, Array], rows: Array, line: int, is_last: bool
) -> Batch:
    starts, stops, lines = rows[:, 0], rows[:, 1], rows[:, 2].astype(np.int64) + line
    batch = Batch({}, lines)

    def text_of(row: int) -> bytes:
        return data[starts[row] : stops[row]].tobytes()

    margin = {
        row: "repeats of the header, passed over"
        for row in np.flatnonzero(stops - starts == len(layout.header_line)).tolist()
        if data[starts[row]] == layout.header_line[0] and text_of(row) == layout.header_line
    }
    if is_last and margins.is_totals_row(_cells_in(text_of(-1), layout.delimiter)):
        margin[len(rows) - 1] = margins.TOTALS_NOTE
    batch.counts.update(margin.values())
    problems = _problems(layout, data, rows)
    batch.rejects = [
        Reject(int(lines[row]), problem, "", excerpt(text_of(row)))
        for row, problem in problems.items()
        if row not in margin
    ]
    if unused := [*problems, *margin]:
        spans = {name: np.delete(found, unused, 0) for name, found in spans.items()}
        batch.lines = np.delete(lines, unused)
    batch.columns = {name: scanning.gather_cells(data, found) for name, found in spans.items()}
    return batch


def _problems(layout: Layout, data: Array, rows: Array) -> dict[int, str]:
    """Why each row that cannot be cut into the header's columns cannot."""
    starts, stops, _, cells, filled = rows.T
    width = len(layout.header)
    misfits = (cells < width - layout.unnamed) | ((filled if layout.padded else cells) > width)
    problems = {
        row: "has an unclosed quote"
        if cells[row] == scanning.UNCLOSED_QUOTE
        else f"has {cells[row]:,} cell{'s' * int(cells[row] > 1)} where {width:,} are expected"
        for row in np.flatnonzero(misfits).tolist()
    }
    problems |= dict.fromkeys(
        np.flatnonzero(stops - starts > limits.ROW_BYTES).tolist(), limits.LONG_ROW
    )
    if not is_utf8(data[: stops[-1]]):
        unusual = np.flatnonzero(np.maximum.reduceat(data[: stops[-1]], starts) > 127).tolist()
        problems |= {r: NOT_UTF8 for r in unusual if not is_utf8(data[starts[r] : stops[r]])}
    return problems
