"""CSV and TSV as people save them. Arrow parses blocks of whole rows, each on its own thread."""

import codecs
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from semtype.core.arrays import TEXT, Array, text_buffers, unchunked
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES, Batch, Part, Reject, Sheet, Wanted, excerpt
from semtype.formats.files.headers import DELIMITERS, Layout, cells_in, is_totals_row, read_layout
from semtype.formats.files.quotes import REVEAL, Block, last_row_end
from semtype.formats.files.streams import MARKING, UNDECODABLE, ByteStream
from semtype.formats.values.cells import (
    ESCAPE_STARTS,
    cells_of,
    edge_kinds,
    edged_by,
    is_utf8,
    unescaped,
)


def open_delimited(stream: ByteStream, told: Collection[str], unit: str = "line") -> Sheet:
    """Open a table. `told` are names that its header may have, beyond the known ones."""
    layout = read_layout(stream, told)
    layout.counts_lines = unit == "line"
    form, read = DELIMITERS[layout.delimiter], partial(parts, stream, layout)
    shared: dict[str, Any] = {"first_row": layout.first_row, "kinds": layout.kinds}
    return Sheet(form, layout.header, read, layout.notes, unit, **shared)


def parts(stream: ByteStream, layout: Layout, wanted: Wanted) -> Iterator[Part]:
    """Only cut the text into blocks. Even its lines are counted on the threads."""
    for text, end, is_last in stream.blocks(partial(last_row_end, layout=layout), BATCH_BYTES):
        yield partial(_batch, layout, wanted(layout.header), text, end, is_last, stream.undecodable)


def _batch(
    layout: Layout, names: list[str], text: bytes, end: int, is_last: bool, undecodable: str
) -> Batch:
    block, problems, columns = Block(text, end, layout), dict[int, str](), None
    if end <= limits.ROW_BYTES and not len(block.unclosed) and is_utf8(block.raw):
        columns = _parse(block, block.data, names, kinds := layout.kinds.copy())
        if columns is None and kinds:  # as text, the odd cell can be read or named
            layout.kinds.clear()
            columns = _parse(block, block.data, names, {})
    if columns is None:
        data, problems = _refitted(block, undecodable)
        if (columns := _parse(block, data, names, {})) is None:
            raise InputError(f"the rows after {excerpt(block.row(0))!r} cannot be cut into cells.")
    count = len(columns[names[0]])
    batch = Batch(columns, np.arange(count) + layout.first_line, counts=block.counts)
    batch.line_count = count
    if block.has_long_rows and layout.counts_lines:
        lines = np.searchsorted(block.line_offsets, block.row_offsets)
        batch.lines, batch.line_count = lines[:-1] + layout.first_line, int(lines[-1])

    used = np.ones(count, bool)
    for row in _suspects(layout, columns).tolist():
        used[row] = not _is_filler(block.row(row), layout, batch.counts)
    for row in np.flatnonzero(used)[-1:] if is_last else ():
        if is_totals_row(cells_in(block.row(row), layout.delimiter)):
            used[row], batch.counts["a last row of totals, passed over"] = False, 1
    for row in (row for row in problems if used[row]):
        batch.rejects.append(Reject(batch.lines[row], "", excerpt(block.row(row)), problems[row]))
        used[row] = False
    batch.keep(used)
    return batch


def _suspects(layout: Layout, columns: dict[str, pa.Array]) -> Array:
    """The rows that may be blank or a header: asking every row would take longer than parsing."""
    named = {n: c for n, c in columns.items() if n in layout.names} or columns
    narrowest = min(named.values(), key=lambda cells: (cells.type == TEXT, cells.nbytes))
    suspects = np.zeros(len(narrowest), bool)
    if narrowest.type == TEXT:  # or a header would not have parsed
        names = [form.format(n) for n in layout.names for form in ("{}", "\ufeff{}", '\ufeff"{}"')]
        suspects = edged_by(narrowest, "".join(name[:1] for name in names))
        suspects[suspects] = pc.is_in(narrowest.filter(suspects), pa.array(names, TEXT))
    if all(cells.null_count for cells in named.values()):
        suspects |= np.all([cells.is_null() for cells in named.values()], axis=0)
    return np.flatnonzero(suspects)


def _is_filler(row: bytes, layout: Layout, counts: Counter[str]) -> bool:
    """Whether a row is blank, or the header again, as where files were joined."""
    if not row.strip(b' \t\r\n"' + layout.delimiter.encode()):
        return True
    cells = [cell.strip() for cell in cells_in(row.removeprefix(codecs.BOM_UTF8), layout.delimiter)]
    counts["repeats of the header, passed over"] += cells == layout.names
    if cells != layout.names and sorted(cells) == sorted(layout.names):
        raise InputError(
            f"it joins tables whose columns differ in order, from the header {excerpt(row)!r} on. "
            "Give them as separate files."
        )
    return cells == layout.names


def _parse(
    block: Block, data: Array | bytes, names: list[str], kinds: dict[str, pa.DataType]
) -> dict[str, pa.Array] | None:
    """A cell for each row, even a blank one; None if a row is of another width or `kinds`."""
    layout, positions = block.layout, [str(block.layout.header.index(name)) for name in names]
    header = list(map(str, range(layout.width)))
    reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=header)
    parsing = csv.ParseOptions(
        delimiter=layout.delimiter,
        quote_char='"' if len(block.opens) else False,
        newlines_in_values=block.has_long_rows,
        ignore_empty_lines=False,
    )
    types = {at: kinds.get(n, pa.large_binary()) for at, n in zip(positions, names, strict=True)}
    converting = csv.ConvertOptions(include_columns=positions, column_types=types, null_values=[""])
    try:
        table = csv.read_csv(pa.BufferReader(pa.py_buffer(data)), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None
    columns = dict(zip(names, map(unchunked, table.columns), strict=True))
    numbers = (cells for cells in columns.values() if cells.type == pa.float64())
    if any(np.count_nonzero(np.isnan(np.asarray(cells))) > cells.null_count for cells in numbers):
        return None  # a cell NaN is counted among those such as NA
    return {n: cells if n in kinds else _as_text(cells, block) for n, cells in columns.items()}


def _as_text(raw: pa.Array, block: Block) -> pa.Array:
    cells = raw.view(TEXT)
    edges = edge_kinds(cells, (" \t", " \t"), (ESCAPE_STARTS, ""))
    if (edges & 1).any():
        cells = pc.ascii_trim(cells, " \t")
    offsets, text = text_buffers(cells)
    cells = cells_of(offsets, text if block.data is block.raw else REVEAL.take(text))
    odd = np.flatnonzero(edges > 0)
    return unescaped(cells, odd, block.counts) if len(odd) and block.layout.quoted else cells


def _refitted(block: Block, undecodable: str) -> tuple[bytes, dict[int, str]]:
    """The rows at one width, those that cannot be read left blank, and what is wrong with them."""
    layout, offsets, data = block.layout, block.row_offsets, block.data.tobytes()
    mark, width, counts = layout.delimiter.encode(), len(layout.header), block.cell_counts()
    rows, problems = [data[start:stop] for start, stop in pairwise(offsets.tolist())], {}
    for row in np.flatnonzero(counts != layout.width).tolist():
        filled, count = rows[row].rstrip(b"\r\n " + mark), int(counts[row])
        cells = count - rows[row].count(mark, len(filled))
        if count < width - layout.unnamed or (cells if layout.padded else count) > width:
            problems[row] = f"has {count:,} cell{'s' * (count > 1)} where {width:,} are expected"
        rows[row] = filled + mark * (layout.width - cells) + b"\n"
    for row in np.searchsorted(offsets, block.unclosed, "right") - 1:
        problems[row] = "has an unclosed quote"
    problems |= dict.fromkeys(np.flatnonzero(np.diff(offsets) > limits.ROW_BYTES), limits.LONG_ROW)
    for row in () if is_utf8(block.raw) else range(len(rows)):
        if not rows[row].isascii() and UNDECODABLE in block.row(row).decode(errors=MARKING):
            problems[row] = undecodable
    blank = b" " + mark * (layout.width - 1) + b"\n"
    return b"".join(blank if row in problems else text for row, text in enumerate(rows)), problems
