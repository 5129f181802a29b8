"""CSV and TSV as people save them: any delimiter and line ends, titles, blank and padded rows."""

import csv
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from semtype.arrays import TEXT, Array, frozen
from semtype.errors import InputError
from semtype.formats import limits, scanning
from semtype.formats.batches import BATCH_BYTES, BATCH_ROWS, Batch, Part, Reject, Sheet
from semtype.formats.columns import HEADER_SEARCH_ROWS, distinct_names, known_count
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


def open_delimited(stream: ByteStream, told: Collection[str]) -> Sheet:
    """Find the header and the delimiter: the pair that shows the most known column names."""
    head = stream.head()
    if head.count(b"\0") > len(head) // 8:
        raise InputError(f"{stream.name} is not a table in a known format, or it {NOT_UTF8}.")
    lines = head.splitlines(keepends=True)[:HEADER_SEARCH_ROWS]
    readings = [
        (number, delimiter, _header_cells(line, delimiter))
        for number, line in enumerate(lines)
        for delimiter in _FORMATS
        if line.strip(b" \t\r\n,;|")
    ]
    if not readings:
        raise InputError(f"{stream.name} is empty: it has no header row.")
    number, delimiter, cells = max(
        readings, key=lambda r: (known_count(r[2], told), -r[0], len(r[2]))
    )
    used = sum(map(len, lines[: number + 1]))
    if len(cells) > limits.COLUMNS or (used == len(head) and len(stream.head(used + 1)) > used):
        raise InputError(
            f"{stream.name}, line {number + 1}: the header is over the limit of "
            f"{limits.COLUMNS:,} columns and {len(head) >> 10} KiB."
        )
    if not is_utf8(np.frombuffer(lines[number], np.uint8)):
        raise InputError(f"{stream.name}, line {number + 1}: the header {NOT_UTF8}.")
    stream.read(used)
    while len(cells) > 1 and not cells[-1].strip():
        cells.pop()
    header = distinct_names(unescape(pa.array(cells, TEXT)).to_pylist())
    quoting = scanning.LOOSE_QUOTES if delimiter == "\t" else scanning.STRICT_QUOTES
    layout = Layout(header, delimiter, quoting, number + 2)
    notes = [f"lines above the header, passed over: {number}"] if number else []
    return Sheet(_FORMATS[delimiter], header, partial(parts, stream, layout), notes, "line", True)


def _header_cells(line: bytes, delimiter: str) -> list[str]:
    text = line[: csv.field_size_limit()].decode(errors="replace").rstrip("\r\n")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def parts(stream: ByteStream, layout: Layout, names: Sequence[str]) -> Iterator[Part]:
    """Find the cells in order, which quotes demand, and leave copying them to the threads."""
    slot_of = {name: slot for slot, name in enumerate(names)}
    slots = frozen([slot_of.get(name, -1) for name in layout.header], np.int64)
    most = min(BATCH_ROWS, _BATCH_CELLS // max(len(names), 1))
    data, line, final, stuck = np.empty(0, np.uint8), layout.first_line, False, False
    while len(data) or not final:
        if not final and (stuck or len(data) < BATCH_BYTES // 4):
            wanted = max(BATCH_BYTES, len(data))
            block = np.frombuffer(stream.read(wanted), np.uint8)
            final = len(block) < wanted
            data = np.concatenate([data, block], out=_room(len(data) + len(block)))
        data = frozen(data)
        spans = scanning.scratch(len(names) * most * 2, np.int32).reshape(len(names), most, 2)
        rows = scanning.scratch(most * 4, np.int32).reshape(most, 4)
        count, used, lines = scanning.scan_rows(
            data, final, ord(layout.delimiter), layout.quoting, slots, spans, rows
        )
        stuck = count < most
        if used == 0 and len(data) > 2 * limits.ROW_BYTES:
            raise InputError(f"{stream.name}, line {line:,}: the row {limits.LONG_ROW}.")
        if count:
            yield partial(_batch, layout, names, data, spans[:, :count], rows[:count], line)
        data, line = data[used:], line + lines


def _room(size: int) -> Array:
    return scanning.scratch(size, np.uint8)


def _batch(
    layout: Layout, names: Sequence[str], data: Array, spans: Array, rows: Array, line: int
) -> Batch:
    starts, stops, lines, cells = rows.T
    lines, width = lines.astype(np.int64) + line, len(layout.header)
    problems = {}
    for row in np.flatnonzero(cells != width):
        problems[row] = (
            "has an unclosed quote"
            if cells[row] == scanning.UNCLOSED_QUOTE
            else f"has {cells[row]:,} cells where {width:,} are expected"
        )
    problems |= dict.fromkeys(np.flatnonzero(stops - starts > limits.ROW_BYTES), limits.LONG_ROW)
    if not is_utf8(data[: stops[-1]]):
        unusual = np.flatnonzero(np.maximum.reduceat(data[: stops[-1]], starts) > 127)
        problems |= {r: NOT_UTF8 for r in unusual if not is_utf8(data[starts[r] : stops[r]])}
    rejects = [
        Reject(int(lines[r]), problem, "", _excerpt(data[starts[r] : stops[r]]))
        for r, problem in problems.items()
    ]
    if problems:
        spans, lines = np.delete(spans, list(problems), 1), np.delete(lines, list(problems))
    columns = {name: scanning.gather_cells(data, spans[slot]) for slot, name in enumerate(names)}
    return Batch(columns, lines, rejects)


def _excerpt(row: Array) -> str:
    return row[:2000].tobytes().decode(errors="backslashreplace")
