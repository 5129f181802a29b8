"""Parquet files and data frames, which come as typed columns already."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, is_list, list_array, list_parts
from semtype.core.errors import InputError
from semtype.core.threads import thread_count
from semtype.formats import limits
from semtype.formats.batches import BATCH_ROWS, Batch, Part, Sheet, Wanted
from semtype.formats.values.cells import without
from semtype.formats.values.columns import distinct_names

_SMALL_FILE_BYTES = 16 << 20


def open_frame(frame: Any) -> Sheet:
    """Anything that Arrow takes for a table, such as pandas, polars or a dict of columns."""
    try:
        table = pa.table(frame.to_arrow() if hasattr(frame, "to_wkb") else frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"a {type(frame).__name__} is no path or table: {error}") from error
    table = table.rename_columns(distinct_names(table.column_names))
    sheet = _sheet("table", table.schema, lambda names: table.select(names).to_batches(BATCH_ROWS))
    sheet.nowhere = ()  # a program that means no place has null for it
    return sheet


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, KeyError, pa.ArrowException) as error:
        raise InputError(f"it is a truncated or damaged Parquet file: {error}") from error


def open_parquet(file: BinaryIO, advance: Callable[[float], None]) -> Sheet:
    """A Parquet file, of which only the columns asked for are read."""
    import pyarrow.parquet as pq

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        text_bytes = 0
        with _refusing_damage():
            for batch in parquet.iter_batches(BATCH_ROWS, None, names, thread_count() > 1):
                batch.validate(full=True)
                text_bytes += sum(map(_repeated_bytes, batch.columns))
                limits.refuse_bomb(size, text_bytes)
                advance(size * len(batch) / max(parquet.metadata.num_rows, 1))
                yield batch

    with _refusing_damage():
        size, parquet = file.seek(0, 2), pq.ParquetFile(file)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        limits.refuse_bomb(size, sum(max(g.total_byte_size, g.num_rows) for g in groups))
        sheet = _sheet("Parquet", parquet.schema_arrow, batches)
        if size < _SMALL_FILE_BYTES:  # then repeated strings can be measured before they are copied
            leaves = [column.path for column in parquet.schema]
            parquet = pq.ParquetFile(file, metadata=parquet.metadata, read_dictionary=leaves)
    return sheet


def _repeated_bytes(cells: pa.Array) -> int:
    """The size of a column's strings once its dictionary is spelled out."""
    while is_list(cells.type):
        cells = cells.flatten()
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _sheet(form: str, schema: pa.Schema, batches: Callable[[list[str]], Iterable[Any]]) -> Sheet:
    stored_in = {name: f.name for f in schema for name in _flat(f.name, pa.nulls(0, f.type))}

    def batch(rows: pa.RecordBatch, first: int) -> Batch:
        columns = {n: c for name in rows.schema.names for n, c in _flat(name, rows[name]).items()}
        return Batch(columns, np.arange(first, first + len(rows)))

    def parts(wanted: Wanted) -> Iterator[Part]:
        first = 1
        for rows in batches(list({stored_in[name]: None for name in wanted([*stored_in])})):
            yield partial(batch, rows, first)
            first += len(rows)

    return Sheet(form, [*stored_in], parts, unit="row", crs=_crs(schema))


def _crs(schema: pa.Schema) -> Any:
    """From the metadata of GeoParquet, or of a GeoArrow column."""
    with suppress(ValueError, AttributeError, TypeError):
        geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
        marks = [(field.metadata or {}).get(b"ARROW:extension:metadata") for field in schema]
        columns = [*geo.get("columns", {}).values(), *map(json.loads, filter(None, marks))]
        return next((column["crs"] for column in columns if "crs" in column), None)


def _flat(name: str, cells: pa.Array) -> dict[str, pa.Array]:
    """A column as plain ones: structs are taken apart, as the objects of JSON are."""
    if isinstance(cells, pa.ExtensionArray):
        return _flat(name, cells.storage)
    if pa.types.is_dictionary(cells.type):
        return {n: c.take(cells.indices) for n, c in _flat(name, cells.dictionary).items()}
    if pa.types.is_struct(cells.type) and cells.type.num_fields:
        fields = zip(cells.type.names, cells.flatten(), strict=True)
        return {n: c for key, field in fields for n, c in _flat(f"{name}.{key}", field).items()}
    if is_list(cells.type):
        offsets, items = list_parts(cells)
        absent = np.asarray(cells.is_null())
        return {n: without(list_array(offsets, c), absent) for n, c in _flat(name, items).items()}
    # Polars stores views, which most of Arrow's functions refuse.
    if cells.type in (pa.string(), pa.string_view(), pa.null()):
        return {name: cells.cast(TEXT)}
    return {name: cells.cast(pa.large_binary()) if cells.type == pa.binary_view() else cells}
