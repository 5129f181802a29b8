"""Putting photos with their events, in an order that does not depend on the input's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, offsets_of, unchunked
from semtype.core.segments import starts_of_runs
from semtype.core.tables import Photos
from semtype.core.threads import ordered_map
from semtype.text.vocabulary import encode, hashes


def codes_of(values: pa.Array | pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Each value's number, in order of first appearance (-1 for null), and the distinct values."""
    encoded = unchunked(values).dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), encoded.dictionary


def maybe_among(wanted: pa.Array) -> Callable[[pa.Array], Array]:
    """A quick test that passes every wanted id and few others, built once for many batches."""
    marks = np.zeros(1 << max(10, (32 * len(wanted)).bit_length()), bool)

    def slots(ids: pa.Array) -> Array:  # a Bloom filter, with each half of the hash a probe
        return hashes(ids).view(np.uint32) & (len(marks) - 1)

    marks[slots(wanted)] = True
    return lambda ids: marks[slots(ids)].view(np.uint16) == 0x0101


def links_by_event(events: Array, photos: Array, count: int) -> tuple[Array, Array]:
    """Pairs of event and photo numbers as (offsets, sorted photos of each event), each once."""
    span = int(photos.max(initial=0)) + 1
    pairs = np.sort(events.astype(np.int64) * span + photos)
    events, photos = np.divmod(pairs[starts_of_runs(pairs)], span)
    return offsets_of(np.bincount(events, minlength=count)), photos


def distinct_photos(table: pa.Table, *, by_id: bool, ranks: Any = None) -> tuple[pa.Table, Array]:
    """Photos sorted by id and content, and the new row of each old one.

    Rows with one id become one photo: always if `by_id`, else only if they agree in everything.
    `ranks` are those of the ids, if known.
    """
    others = [name for name in table.column_names if name != "photo_id"]
    if ranks is None:
        ranks = encode(Photos(table).column("photo_id"))[0]
    order = np.argsort(last_if_none := ranks.astype(np.uint32))
    if not (is_new := starts_of_runs(ranks[order])).all():
        keys = {"id": last_if_none} | {name: _sortable(table[name]) for name in others}
        order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]).to_numpy()
        is_new |= ranks[order] < 0
        for name in () if by_id or is_new.all() else others:
            is_new |= starts_of_runs(codes_of(keys[name])[0][order])
    rows = np.empty(len(table), np.int64)
    rows[order] = np.cumsum(is_new) - 1
    if (rows == np.arange(len(table))).all():
        return table, rows
    taken = ordered_map(lambda column: column.take(order[is_new]), table.columns)
    return pa.table(list(taken), table.column_names), rows


def _sortable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join(column, pa.scalar("\x1f", TEXT)) if is_list(column.type) else column
