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

from semtype.core import arrays, progress
from semtype.core.arrays import TEXT, is_list, joined
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike, is_stream, output_file
from semtype.core.threads import ordered_map
from semtype.formats.batches import BATCH_ROWS
from semtype.formats.options import LISTS
from semtype.formats.values.cells import escaped, holds, matches, plain_text, without
from semtype.formats.values.lists import SEPARATORS, prevailing_separator, separator_evidence

_ENDINGS = (".csv", ".tsv", ".jsonl", ".parquet", ".geojson")
_STEERS_A_TERMINAL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]"
_COMMA = pa.scalar(", ", TEXT)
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
    write_pieces([table := pa.table(table)], path, len(table))


def write_pieces(pieces: Iterable[pa.Table], path: PathLike | None, total: int = 0) -> None:
    """`write_table` for a table in pieces, never all held at once. `total` rows make a bar."""
    pieces = iter(pieces)
    first, ending = next(pieces), table_ending(path)
    check_table_output(path, places={"lat", "lon"} <= set(first.column_names))
    pieces, step = chain([first], pieces), min(BATCH_ROWS, (1 << 20) // (first.num_columns + 1) + 1)
    # On standard output, a bar would be drawn among the rows.
    bar = progress.task("Writing", total) if total and not is_stream(path) else nullcontext(None)
    with bar as advance, opened_output(path) as file:
        if ending == ".parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
                for piece in pieces:
                    writer.write_table(piece)
            return
        if ending in (".csv", ".tsv"):
            header = pa.table({name: [name] for name in first.column_names})
            pieces = chain([header], map(_with_list_cells, pieces))
        lines, opening, closing = _FORMS[ending]
        file.write(opening)
        slices = (t.slice(start, step) for t in pieces for start in range(0, len(t), step))
        for number, text in enumerate(ordered_map(lines, slices)):
            if is_stream(path) and file.isatty():
                text = pc.replace_substring_regex(text, _STEERS_A_TERMINAL, "\ufffd")
            file.write(arrays.text_bytes(text)[1 if opening and not number else 0 :])  # its comma
            if advance:
                advance(len(text))
        file.write(closing)


def _with_list_cells(table: pa.Table) -> pa.Table:
    columns = zip(table.column_names, table.columns, strict=True)
    return pa.table({n: _list_cells(n, c) if is_list(c.type) else c for n, c in columns})


def _list_cells(name: str, column: pa.ChunkedArray) -> pa.Array:
    """Lists as cells that read back the same: `|` between types, a comma between tags and ids."""
    (offsets, items), spaces = arrays.list_parts(column), name in ("tags", "photo_ids")
    lists = arrays.list_array(offsets, items := plain_text(items).fill_null(""))
    for mark in [mark for mark in (",|;" if spaces else SEPARATORS) if not holds(items, mark)][:1]:
        cells = pc.binary_join(lists, pa.scalar(mark, TEXT))
        for _ in range(2):
            read_as = prevailing_separator(separator_evidence(cells), spaces=spaces)
            if name not in LISTS or read_as in ("", mark):
                return cells
            # As with the lone tag `new york`: a closing separator shows that the cell is one item.
            doubtful = matches(cells, "[ ,;|]" if spaces else "[,;|]")
            cells = pc.if_else(doubtful, joined(cells, mark), cells)
    return _json_values(lists)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _delimited_lines(delimiter: str, rows: pa.Table) -> pa.Array:
    texts = [plain_text(c) if _is_number(c.type) else escaped(plain_text(c)) for c in rows.columns]
    # Quotes around every cell show that one which looks like whole rows is quoted on purpose.
    doubtful = np.zeros(len(rows), bool)
    for cells in (cells for cells in texts if holds(cells, "\n") or holds(cells, "\r")):
        many = np.asarray(pc.count_substring(cells, delimiter)) >= len(texts) - 1
        doubtful |= many & matches(cells, r"[\r\n]")
    special = f'[{delimiter};\t"\r\n]|^ | $'  # a spreadsheet may cut at a semicolon or a tab too
    for number, cells in enumerate(texts):
        needs = doubtful if _is_number(rows[number].type) else doubtful | matches(cells, special)
        quoted = joined('"', pc.replace_substring(cells, '"', '""'), '"') if needs.any() else None
        texts[number] = (pc.if_else(needs, quoted, cells) if quoted else cells).fill_null("")
    return joined(joined(*texts, between=delimiter), "\n")


def _json_values(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    if is_list(cells.type):
        offsets, items = arrays.list_parts(cells)
        text = pc.binary_join(arrays.list_array(offsets, _json_values(items)), _COMMA)
        return without(joined("[", text, "]"), np.asarray(cells.is_null())).fill_null("null")
    text = plain_text(cells)
    if not _is_number(cells.type) and not pa.types.is_nested(cells.type):
        data = np.frombuffer(arrays.text_bytes(text), np.uint8)
        for character in '\\"' + bytes(np.unique(data[data < 32])).decode():
            text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
        text = joined('"', text, '"')
    return text.fill_null("null")


def _json_objects(rows: pa.Table) -> pa.Array:
    keys = [json.dumps(name, ensure_ascii=False) + ": " for name in rows.column_names]
    pairs = map(joined, keys, map(_json_values, rows.columns))
    return joined("{", joined(*pairs, between=", "), "}")


def _geojson_features(rows: pa.Table) -> pa.Array:
    lon, lat = (plain_text(rows[name].cast(pa.float64())) for name in ("lon", "lat"))
    point = joined('{"type": "Point", "coordinates": [', lon, ", ", lat, "]}").fill_null("null")
    others = rows.drop_columns(["lat", "lon"])
    properties = _json_objects(others) if others.num_columns else "{}"
    return joined(',\n{"type": "Feature", "geometry": ', point, ', "properties": ', properties, "}")


# For each ending of text: what makes its lines, and what stands before and after them.
_FORMS: dict[str, tuple[Callable[[pa.Table], pa.Array], bytes, bytes]] = {
    ".csv": (partial(_delimited_lines, ","), b"", b""),
    ".tsv": (partial(_delimited_lines, "\t"), b"", b""),
    ".jsonl": (lambda rows: joined(_json_objects(rows), "\n"), b"", b""),
    ".geojson": (_geojson_features, b'{"type": "FeatureCollection", "features": [', b"\n]}\n"),
}
