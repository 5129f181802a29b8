"""Parquet files and data frames, which come as typed columns already."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import is_list, list_array, list_parts
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_ROWS, Batch, Part, Sheet
from semtype.formats.cells import plain_text
from semtype.formats.columns import distinct_names

_SMALL_FILE_BYTES = 16 << 20


def open_frame(frame: Any) -> Sheet:
    """Anything that Arrow takes for a table: pandas, polars, DuckDB, a dict of columns."""
    try:
        table = pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read a {type(frame).__name__} as a path or a data frame: {error}"
        ) from error
    table = table.rename_columns(distinct_names(table.column_names))

    def parts(names: Sequence[str]) -> Iterator[Part]:
        return _parts(table.select(names).to_batches(BATCH_ROWS))

    return Sheet("table", table.column_names, parts, unit="row")


def open_parquet(name: str, file: BinaryIO, advance: Callable[[float], None]) -> Sheet:
    """A Parquet file, of which only the columns asked for are read."""
    import pyarrow.parquet as pq

    def damaged(error: Exception) -> InputError:
        return InputError(f"{name} is a truncated or damaged Parquet file: {error}")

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
        raise damaged(error) from error
    if limits.is_bomb(size, unpacked_bytes):
        raise InputError(f"{name} {limits.BOMB}.")

    def batches(names: Sequence[str]) -> Iterator[pa.RecordBatch]:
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
            raise damaged(error) from error
        if limits.is_bomb(size, text_bytes):
            raise InputError(f"{name} {limits.BOMB}.")

    return Sheet("Parquet", schema.names, lambda names: _parts(batches(names)), unit="row")


def _repeated_bytes(cells: pa.Array) -> int:
    """The size of a column's strings once its dictionary is spelled out."""
    while is_list(cells.type):
        cells = cells.flatten()
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _parts(batches: Iterable[pa.RecordBatch]) -> Iterator[Part]:
    row = 1
    for batch in batches:
        yield partial(_batch, batch, row)
        row += len(batch)


def _batch(batch: pa.RecordBatch, row: int) -> Batch:
    columns = dict(zip(batch.schema.names, map(_without_views, batch.columns), strict=True))
    return Batch(columns, np.arange(row, row + len(batch)))


def _without_views(cells: pa.Array) -> pa.Array:
    """Polars stores string views, which most of Arrow's functions refuse."""
    if pa.types.is_dictionary(cells.type):
        return _without_views(cells.dictionary).take(cells.indices)
    if "_view" not in str(cells.type):
        return cells
    if is_list(cells.type):
        offsets, items = list_parts(cells)
        return list_array(offsets, _without_views(items))
    return plain_text(cells)
