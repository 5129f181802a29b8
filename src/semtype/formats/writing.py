"""Tables to files, in the format that the name's ending asks for."""

import gzip
import json
import lzma
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core import progress
from semtype.core.arrays import (
    TEXT,
    Array,
    is_list,
    joined,
    list_array,
    list_parts,
    text_buffers,
    text_bytes,
    unchunked,
)
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike, is_stream, output_file
from semtype.core.threads import ordered_map
from semtype.formats.batches import BATCH_ROWS
from semtype.formats.options import LISTS
from semtype.formats.values.cells import escaped, holds, mask_of, plain_text
from semtype.formats.values.lists import SEPARATORS, prevailing_separator, separator_evidence

_ENDINGS = (".csv", ".tsv", ".jsonl", ".parquet", ".geojson")
_STEERS_A_TERMINAL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]"
_PACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 3, file, mtime=0),  # far quicker than level 9
    ".bz2": partial(pa.output_stream, compression="bz2"),
    ".zst": partial(pa.output_stream, compression="zstd"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}


def table_ending(path: PathLike | None) -> str:
    """The ending that picks a table's format. Standard output and devices get CSV."""
    if is_stream(path):
        return ".csv"
    name = Path(str(path).lower())
    return name.with_suffix("").suffix if name.suffix in _PACKERS else name.suffix


def check_table_output(path: PathLike | None, *, places: bool = True) -> None:
    """Refuse, before any work, a name that no table can have. GeoJSON needs rows with places."""
    ending = table_ending(path)
    if ending not in _ENDINGS:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(_ENDINGS)}.")
    if ending == ".geojson" and not places:
        raise InputError(f"Cannot write {path}: these rows have no place. Use .csv or .jsonl.")


@contextmanager
def opened_output(path: PathLike | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that gets its name once complete; packed if its name says so."""
    pack = _PACKERS.get(Path(path or "").suffix.lower(), nullcontext)
    with output_file(path) as file, pack(file) as packed:
        yield packed


def write_table(table: pa.Table, path: PathLike | None = None) -> None:
    """Write CSV, TSV, JSON Lines, Parquet or GeoJSON, by the ending; CSV on standard output.

    In CSV and TSV, text that a spreadsheet would run gets an apostrophe, which reading removes.
    """
    table = pa.table(table)
    # A bar would be drawn among the rows on standard output.
    shown = progress.report_progress(lambda task: None) if is_stream(path) else nullcontext()
    with shown, progress.task("Writing", len(table)) as advance:
        write_pieces([table], path, advance)


def write_pieces(
    pieces: Iterable[pa.Table],
    path: PathLike | None,
    advance: Callable[[float], None] = lambda rows: None,
) -> None:
    """`write_table` for a table in one or more pieces, which are never held all at once."""
    pieces = iter(pieces)
    first = next(pieces)
    pieces = chain([first], pieces)
    check_table_output(path, places={"lat", "lon"} <= set(first.column_names))
    ending = table_ending(path)

    def write_rows(
        tables: Iterable[pa.Table], lines: Callable[[pa.Table], pa.Array], skip_bytes: int = 0
    ) -> None:
        step = max(1, min(BATCH_ROWS, (1 << 20) // max(first.num_columns, 1)))
        slices = (t.slice(start, step) for t in tables for start in range(0, len(t), step))
        for text in ordered_map(lines, slices):
            if is_stream(path) and file.isatty():
                text = pc.replace_substring_regex(text, _STEERS_A_TERMINAL, "\ufffd")
            file.write(text_bytes(text)[skip_bytes:])
            skip_bytes = 0
            advance(len(text))

    with opened_output(path) as file:
        if ending == ".parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
                for piece in pieces:
                    writer.write_table(piece)
        elif ending == ".jsonl":
            write_rows(pieces, lambda rows: joined(_json_objects(rows), "\n"))
        elif ending == ".geojson":
            file.write(b'{"type": "FeatureCollection", "features": [')
            write_rows(pieces, _geojson_features, skip_bytes=1)
            file.write(b"\n]}\n")
        else:
            lines = partial(_delimited_lines, delimiter="," if ending == ".csv" else "\t")
            header = pa.table({name: [name] for name in first.column_names})
            write_rows(chain([header], map(_with_list_cells, pieces)), lines)


def _with_list_cells(table: pa.Table) -> pa.Table:
    columns = zip(table.column_names, table.columns, strict=True)
    return pa.table({n: _list_cells(n, c) if is_list(c.type) else c for n, c in columns})


def _list_cells(name: str, column: pa.ChunkedArray) -> pa.Array:
    """Lists as cells that read back the same: `|` between types, a comma between tags and ids."""
    offsets, items = list_parts(column)
    items = plain_text(items).fill_null("")
    lists = list_array(offsets, items)
    order = ",|;" if name in ("tags", "photo_ids") else SEPARATORS
    separator = next((mark for mark in order if not holds(items, mark)), None)
    if separator is None:
        return _json_values(lists)
    cells = pc.binary_join(lists, pa.scalar(separator, TEXT))
    spaces = order != SEPARATORS
    read_as = prevailing_separator(separator_evidence(cells), spaces=spaces)
    if name not in LISTS or read_as in ("", separator):
        return cells
    # As with the lone tag `new york`: a closing separator shows that the cell is one item.
    doubtful = pc.match_substring_regex(cells, "[ ,;|]" if spaces else "[,;|]")
    closed = pc.if_else(doubtful, joined(cells, separator), cells)
    reads_back = prevailing_separator(separator_evidence(closed), spaces=spaces) == separator
    return closed if reads_back else _json_values(lists)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _delimited_lines(rows: pa.Table, delimiter: str) -> pa.Array:
    texts = [plain_text(c) if _is_number(c.type) else escaped(plain_text(c)) for c in rows.columns]
    # Quotes around every cell show that one which looks like whole rows is quoted on purpose.
    doubtful = np.zeros(len(rows), bool)
    for cells in (cells for cells in texts if holds(cells, "\n") or holds(cells, "\r")):
        many = mask_of(pc.greater_equal(pc.count_substring(cells, delimiter), len(texts) - 1))
        doubtful |= many & mask_of(pc.match_substring_regex(cells, r"[\r\n]"))
    for number, cells in enumerate(texts):
        special = doubtful
        if not _is_number(rows.column(number).type):
            # A semicolon or tab is quoted too, since a spreadsheet may cut cells there.
            special = special | mask_of(
                pc.match_substring_regex(cells, f'[{delimiter};\t"\r\n]|^ | $')
            )
        if special.any():
            cells = pc.if_else(
                special, joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells
            )
        texts[number] = cells.fill_null("")
    return joined(joined(*texts, between=delimiter), "\n")


def _json_values(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    cells = unchunked(column)
    if is_list(cells.type):
        cells = cells.cast(pa.large_list(cells.type.value_type))
        items = pa.LargeListArray.from_arrays(cells.offsets, _json_values(cells.values))
        lists = joined("[", pc.binary_join(items, pa.scalar(", ", TEXT)), "]")
        return pc.if_else(cells.is_valid(), lists, pa.scalar("null", TEXT))
    text = plain_text(cells)
    if not _is_number(cells.type) and not pa.types.is_nested(cells.type):
        for code in (92, 34, *_controls_in(text)):
            text = pc.replace_substring(text, chr(code), json.dumps(chr(code))[1:-1])
        text = joined('"', text, '"')
    return text.fill_null("null")


def _controls_in(text: pa.Array) -> list[int]:
    data: Array = text_buffers(text)[1]
    return sorted(set(data[data < 32].tobytes()))


def _json_objects(rows: pa.Table) -> pa.Array:
    pairs = [
        joined(json.dumps(name, ensure_ascii=False) + ": ", _json_values(column))
        for name, column in zip(rows.column_names, rows.columns, strict=True)
    ]
    return joined("{", joined(*pairs, between=", "), "}")


def _geojson_features(rows: pa.Table) -> pa.Array:
    lon, lat = (plain_text(rows[name].cast(pa.float64())) for name in ("lon", "lat"))
    point = joined('{"type": "Point", "coordinates": [', lon, ", ", lat, "]}").fill_null("null")
    others = rows.drop_columns(["lat", "lon"])
    properties = _json_objects(others) if others.num_columns else "{}"
    return joined(',\n{"type": "Feature", "geometry": ', point, ', "properties": ', properties, "}")
