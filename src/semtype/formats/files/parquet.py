"""Parquet files and data frames, which come as typed columns already."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import is_list, list_array, list_parts
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_ROWS, Batch, Part, Sheet, Wanted
from semtype.formats.values.cells import plain_text
from semtype.formats.values.columns import distinct_names
from semtype.formats.values.coordinates import projection_of

_SMALL_FILE_BYTES = 16 << 20


def open_frame(frame: Any) -> Sheet:
    """Anything that Arrow takes for a table, such as pandas, polars or a dict of columns."""
    try:
        table = pa.table(frame.to_arrow() if hasattr(frame, "to_wkb") else frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"a {type(frame).__name__} is no path or table: {error}") from error
    table = table.rename_columns(distinct_names(table.column_names))
    sheet = _sheet("table", table.schema, lambda names: table.select(names).to_batches(BATCH_ROWS))
    sheet.in_memory = True
    return sheet


def open_parquet(file: BinaryIO, advance: Callable[[float], None]) -> Sheet:
    """A Parquet file, of which only the columns asked for are read."""
    import pyarrow.parquet as pq

    size = file.seek(0, 2)
    try:
        parquet = pq.ParquetFile(file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        unpacked_bytes = sum(max(group.total_byte_size, group.num_rows) for group in groups)
        schema = parquet.schema_arrow
        if size < _SMALL_FILE_BYTES:  # then repeated strings can be measured before they are copied
            leaves = [parquet.schema.column(n).path for n in range(len(parquet.schema))]
            parquet = pq.ParquetFile(file, metadata=parquet.metadata, read_dictionary=leaves)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise InputError(f"it is a truncated or damaged Parquet file: {error}") from error
    if limits.is_bomb(size, unpacked_bytes):
        raise InputError(f"it {limits.BOMB}.")

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        text_bytes = 0
        try:
            for batch in parquet.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                batch.validate(full=True)
                text_bytes += sum(map(_repeated_bytes, batch.columns))
                if limits.is_bomb(size, text_bytes):
                    break
                advance(size * len(batch) / max(parquet.metadata.num_rows, 1))
                yield batch.cast(pa.schema(map(schema.field, batch.schema.names)))
        except (OSError, ValueError, KeyError, pa.ArrowException) as error:
            raise InputError(f"it is a truncated or damaged Parquet file: {error}") from error
        if limits.is_bomb(size, text_bytes):
            raise InputError(f"it {limits.BOMB}.")

    return _sheet("Parquet", schema, batches)


def _repeated_bytes(cells: pa.Array) -> int:
    """The size of a column's strings once its dictionary is spelled out."""
    while is_list(cells.type):
        cells = cells.flatten()
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _sheet(
    form: str, schema: pa.Schema, batches: Callable[[list[str]], Iterable[pa.RecordBatch]]
) -> Sheet:
    stored_in = {
        name: field.name for field in schema for name in _flat(field.name, pa.nulls(0, field.type))
    }

    def batch(rows: pa.RecordBatch, first: int) -> Batch:
        columns = zip(rows.schema.names, rows.columns, strict=True)
        flat = {name: cells for column in columns for name, cells in _flat(*column).items()}
        return Batch(flat, np.arange(first, first + len(rows)))

    def parts(wanted: Wanted) -> Iterator[Part]:
        first = 1
        for rows in batches(list(dict.fromkeys(map(stored_in.__getitem__, wanted([*stored_in]))))):
            yield partial(batch, rows, first)
            first += len(rows)

    return Sheet(form, [*stored_in], parts, unit="row", projection=_projection(schema))


def _projection(schema: pa.Schema) -> str:
    """From the metadata of GeoParquet, or of a GeoArrow column."""
    try:
        geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        marks = [(field.metadata or {}).get(b"ARROW:extension:metadata") for field in schema]
        columns = [*geo.get("columns", {}).values(), *map(json.loads, filter(None, marks))]
        return next((projection_of(c["crs"]) for c in columns if "crs" in c), "")
    except (ValueError, AttributeError, TypeError):
        return ""


def _flat(name: str, cells: pa.Array) -> dict[str, pa.Array]:
    """A column as plain ones: structs are taken apart, as the objects of JSON are."""
    if isinstance(cells, pa.ExtensionArray):
        return _flat(name, cells.storage)
    if pa.types.is_dictionary(cells.type):
        return {n: c.take(cells.indices) for n, c in _flat(name, cells.dictionary).items()}
    if pa.types.is_struct(cells.type) and cells.type.num_fields:
        fields = zip(cells.type.names, cells.flatten(), strict=True)
        return {n: c for key, field in fields for n, c in _flat(f"{name}.{key}", field).items()}
    if is_list(cells.type) and any(kind in str(cells.type) for kind in ("_view", "struct<")):
        offsets, items = list_parts(cells)
        return {n: list_array(offsets, c) for n, c in _flat(name, items).items()}
    # Polars stores views, which most of Arrow's functions refuse.
    if cells.type == pa.binary_view():
        return {name: cells.cast(pa.large_binary())}
    return {name: plain_text(cells) if cells.type == pa.string_view() else cells}
