"""Synthetic data as TSV files. Its text holds no tab, comma or quote, so nothing is escaped."""

from collections.abc import Callable
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from semtype.core import progress
from semtype.core.arrays import TEXT, list_array
from semtype.core.outputs import PathLike, output_file
from semtype.core.tables import Events
from semtype.core.threads import ordered_map
from semtype.synthetic.corpus import BATCH_PHOTOS, corpus_batch
from semtype.synthetic.world import World

_Rows: TypeAlias = pa.Table | pa.RecordBatch


def write_corpus(path: PathLike, world: World, count: int, *, uncleaned: bool = False) -> None:
    """Stream out `count` corpus photos, holding a few batches at a time."""
    _write(path, count, lambda start: corpus_batch(world, start, count, uncleaned=uncleaned))


def write_events(path: PathLike, events: Events) -> None:
    """Write `event_id, types, photo_ids`, as the first paper's published split has them."""
    photo_ids = list_array(events.offsets, events.photo_column("photo_id"))
    write_rows(path, events.table.append_column("photo_ids", photo_ids))


def write_rows(path: PathLike, table: pa.Table) -> None:
    """Write a table of synthetic data, such as `events.photos.table`."""
    _write(path, table.num_rows, lambda start: table.slice(start, BATCH_PHOTOS))


def _write(path: PathLike, count: int, batch_at: Callable[[int], _Rows]) -> None:
    starts = range(0, max(count, 1), BATCH_PHOTOS)
    with (
        output_file(path) as file,
        progress.task("Writing synthetic data", len(starts)) as advance,
    ):
        for text in ordered_map(lambda start: _tsv(batch_at(start), header=start == 0), starts):
            file.write(text)
            advance(1)


def _tsv(rows: _Rows, *, header: bool) -> pa.Buffer:
    comma = pa.scalar(",", TEXT)
    cells = [
        pc.binary_join(c, comma) if pa.types.is_large_list(c.type) else c for c in rows.columns
    ]
    text = pa.BufferOutputStream()
    if header:
        text.write("\t".join(rows.column_names).encode() + b"\n")
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter="\t", quoting_style="none", batch_size=4096
    )
    pyarrow.csv.write_csv(pa.table(cells, rows.column_names), text, options)
    return text.getvalue()
