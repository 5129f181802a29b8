"""Putting photos with their events, in an order that does not depend on the input's."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, offsets_of, unchunked
from semtype.formats.values.cells import mask_of
from semtype.text.vocabulary import hashes


def codes_of(values: pa.Array | pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Each value's number, in order of first appearance (-1 for null), and the distinct values."""
    encoded = unchunked(values).dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), encoded.dictionary


def positions_in(values: pa.Array | pa.ChunkedArray, known: pa.Array | pa.ChunkedArray) -> Array:
    """Where each value first is in `known`, or -1."""
    found = pc.index_in(unchunked(values), unchunked(known), skip_nulls=True)
    return found.fill_null(-1).to_numpy().astype(np.int64)


def maybe_among(wanted: pa.Array) -> Callable[[pa.Array], Array]:
    """A quick test that passes every wanted id and few others, built once for many batches."""
    marks = np.zeros(1 << max(10, (16 * len(wanted)).bit_length()), bool)
    low_bits = np.uint64(len(marks) - 1)
    marks[(hashes(wanted) & low_bits).view(np.int64)] = True
    return lambda ids: marks[(hashes(ids) & low_bits).view(np.int64)]


def links_by_event(events: Array, photos: Array, count: int) -> tuple[Array, Array]:
    """Pairs of event and photo numbers as (offsets, sorted photos of each event), each once."""
    span = int(photos.max(initial=0)) + 1
    pairs = np.sort(events * span + photos)
    events, photos = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], span)
    return offsets_of(np.bincount(events, minlength=count)), photos


def distinct_photos(table: pa.Table, *, by_id: bool) -> tuple[pa.Table, Array]:
    """Photos sorted by id and content, and the new row of each old one.

    Rows with one id become one photo: always if `by_id`, else only if they agree in everything.
    """
    names = sorted(table.column_names, key=lambda name: name != "photo_id")
    if len(table) < 2 or not names:
        return table, np.arange(len(table))
    if names[0] == "photo_id" and not table["photo_id"].null_count:
        order = pc.sort_indices(unchunked(table["photo_id"])).to_numpy()
        if not _same_as_previous(table["photo_id"].take(order)).any():
            places = np.arange(len(table))
            return table if (order == places).all() else table.take(order), _inverse(order, places)
    keys = pa.table({name: _sortable(table[name]) for name in names})
    order = pc.sort_indices(keys, [(name, "ascending") for name in names]).to_numpy()
    repeat = np.zeros(len(table), bool)
    if names[0] == "photo_id":
        repeat = mask_of(unchunked(keys["photo_id"].take(order)).is_valid())
        for name in names[:1] if by_id else names:
            repeat = repeat & _same_as_previous(keys[name].take(order))
    return table.take(order[~repeat]), _inverse(order, np.cumsum(~repeat) - 1)


def _sortable(column: pa.ChunkedArray) -> pa.Array:
    cells = unchunked(column)
    return pc.binary_join(cells, pa.scalar("\x1f", TEXT)) if is_list(cells.type) else cells


def _same_as_previous(column: pa.ChunkedArray) -> Array:
    later, earlier = unchunked(column)[1:], unchunked(column)[:-1]
    same = pc.coalesce(pc.equal(later, earlier), pc.and_(later.is_null(), earlier.is_null()))
    return np.concatenate([[False], mask_of(same)])


def _inverse(order: Array, values: Array) -> Array:
    result = np.empty(len(order), np.int64)
    result[order] = values
    return result
