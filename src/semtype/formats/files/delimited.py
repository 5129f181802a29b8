"""CSV and TSV as people save them. Arrow parses blocks of whole rows, each on its own thread."""

import codecs
from collections.abc import Collection, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from semtype.core.arrays import TEXT, Array, text_array, text_buffers, text_bytes
from semtype.formats import limits
from semtype.formats.batches import Batch, Part, Reject, Sheet, Wanted, excerpt
from semtype.formats.files import headers
from semtype.formats.files.headers import Layout
from semtype.formats.files.quotes import REVEAL, Block, last_row_end
from semtype.formats.files.streams import ByteStream
from semtype.formats.values.cells import cells_of, is_utf8, mask_of


def open_delimited(stream: ByteStream, told: Collection[str], unit: str = "line") -> Sheet:
    """Open a table. `told` are names that its header may have, beyond the known ones."""
    layout = headers.read_layout(stream, told)
    form, read = headers.DELIMITERS[layout.delimiter], partial(parts, stream, layout, unit=unit)
    return Sheet(
        form,
        layout.header,
        read,
        layout.notes,
        unit,
        typed_by_hand=True,
        first_row=layout.first_row,
    )


def parts(stream: ByteStream, layout: Layout, wanted: Wanted, unit: str = "line") -> Iterator[Part]:
    """Only cut the text into blocks. Even its lines are counted on the threads."""
    for text, end, is_last in stream.blocks(partial(last_row_end, layout=layout)):
        names = wanted(layout.header)
        yield partial(_batch, layout, names, text, end, is_last, unit, stream.undecodable)


def _batch(
    layout: Layout,
    names: list[str],
    text: bytes,
    end: int,
    is_last: bool,
    unit: str,
    bad_bytes: str,
) -> Batch:
    block, problems, columns = Block(text, end, layout), dict[int, str](), None

    def row_text(row: int) -> bytes:
        return text[block.row_offsets[row] : block.row_offsets[row + 1]].rstrip(b"\r\n")

    if end <= limits.ROW_BYTES and not len(block.unclosed) and is_utf8(block.raw):
        columns = _parse(block, block.data, names)
    if columns is None:
        data, problems = _readable_rows(block, bad_bytes)
        columns = _parse(block, data, names) or dict.fromkeys(names, pa.array([], TEXT))
    count = len(columns[names[0]]) + len(problems)
    rows = np.delete(np.arange(count), list(problems))
    lines, line_count = np.arange(count) + layout.first_line, count
    if block.has_long_rows and unit == "line":
        lines = np.searchsorted(block.line_offsets, block.row_offsets[:-1]) + layout.first_line
        line_count = len(block.line_offsets) - 1
    batch = Batch(columns, lines[rows], line_count=line_count)

    # Blank rows and repeats of the header are sought only where the cells already suggest them.
    suspects = _suspects(layout, columns)
    unused = np.zeros(count, bool)
    if len(checked := np.append(rows[suspects], list(problems)).astype(np.int64)):
        texts = text_array(block.row_offsets, block.raw).view(pa.large_binary()).take(checked)
        unused[checked] = mask_of(pc.match_substring_regex(texts, rf'^[\s"{layout.delimiter}]*$'))
        for row in checked[
            ~unused[checked] & mask_of(pc.match_substring(texts, layout.header_line))
        ]:
            unused[row] = row_text(row).removeprefix(codecs.BOM_UTF8) == layout.header_line
            batch.counts["repeats of the header, passed over"] += int(unused[row])
    if (is_last and b"tot" in (tail := text[-4096:].lower())) or (is_last and b"sum" in tail):
        for row in np.flatnonzero(~unused)[-1:]:
            unused[row] = headers.is_totals_row(headers.cells_in(row_text(row), layout.delimiter))
            batch.counts["a last row of totals, passed over"] += int(unused[row])
    batch.keep(~unused[rows])
    for row in (row for row in problems if not unused[row]):
        batch.rejects.append(Reject(int(lines[row]), problems[row], "", excerpt(row_text(row))))
    return batch


def _suspects(layout: Layout, columns: dict[str, pa.Array]) -> Array:
    """The rows that are empty in all these columns, or in which the last repeats its name."""
    name = max(columns, key=layout.header.index)
    suspects = np.zeros(len(columns[name]), bool)
    if layout.header_line:
        cell = headers.cells_in(layout.header_line, layout.delimiter)[layout.header.index(name)]
        cells = columns[name] if name != layout.header[0] else pc.ascii_rtrim(columns[name], '"')
        suspects = mask_of(pc.ends_with(cells, cell.strip())) | (not cell.strip())
    if all(cells.null_count for cells in columns.values()):
        return suspects | np.all([mask_of(cells.is_null()) for cells in columns.values()], axis=0)
    return suspects


def _parse(block: Block, data: Array, names: list[str]) -> dict[str, pa.Array] | None:
    """A cell for each row, even a blank one; None if some row has the wrong width."""
    layout = block.layout
    positions = [str(layout.header.index(name)) for name in names]
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                column_names=list(map(str, range(layout.width))),
            ),
            csv.ParseOptions(
                delimiter=layout.delimiter,
                quote_char='"' if len(block.opens) else False,
                newlines_in_values=block.has_long_rows,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(
                include_columns=positions, column_types=dict.fromkeys(positions, pa.large_binary())
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = {}
    for name, column in zip(names, table.combine_chunks().columns, strict=True):
        offsets, text = text_buffers(cells := column.chunk(0).view(TEXT))
        ends = text.take([offsets[:-1], offsets[1:] - 1], mode="clip") if len(text) else text
        if ends.min(initial=255) <= ord(" "):
            offsets, text = text_buffers(pc.ascii_trim(cells, " \t"))
        columns[name] = cells_of(offsets, text if block.data is block.raw else REVEAL.take(text))
    return columns


def _readable_rows(block: Block, bad_bytes: str) -> tuple[Array, dict[int, str]]:
    """The rows that fit the header, brought to one width, and what is wrong with the others."""
    layout, offsets, counts = block.layout, block.row_offsets, block.cell_counts()
    rows, width = text_array(offsets, block.data).view(pa.large_binary()), len(layout.header)
    problems, misfits = {}, counts != layout.width
    refitted = rows.filter(misfits).to_pylist()
    for number, row in enumerate(np.flatnonzero(misfits).tolist()):
        line = refitted[number].rstrip(b"\r\n")
        filled = line.rstrip(b" " + layout.delimiter.encode())
        cells = counts[row] - line.count(layout.delimiter.encode(), len(filled))
        if (
            counts[row] < width - layout.unnamed
            or (cells if layout.padded else counts[row]) > width
        ):
            plural = "s" * int(counts[row] > 1)
            problems[row] = f"has {counts[row]:,} cell{plural} where {width:,} are expected"
        refitted[number] = filled + layout.delimiter.encode() * (layout.width - cells) + b"\n"
    unclosed = np.searchsorted(offsets, block.unclosed, "right") - 1
    problems |= dict.fromkeys(unclosed.tolist(), "has an unclosed quote")
    long = np.flatnonzero(np.diff(offsets) > limits.ROW_BYTES)
    problems |= dict.fromkeys(long.tolist(), limits.LONG_ROW)
    if not is_utf8(block.raw):
        unusual = np.flatnonzero(np.maximum.reduceat(block.raw, offsets[:-1]) > 127).tolist()
        problems |= {
            r: bad_bytes for r in unusual if not is_utf8(block.raw[slice(*offsets[r:][:2])])
        }
    rows = pc.replace_with_mask(rows, misfits, pa.array(refitted, rows.type))
    rows = rows.take(np.delete(np.arange(len(rows)), list(problems)))
    return np.frombuffer(text_bytes(rows.view(TEXT)), np.uint8), problems
