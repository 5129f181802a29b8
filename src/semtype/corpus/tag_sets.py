"""Each photo's tags as a sorted set, and the hashes that compare and order photos."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges
from semtype.geo.simd import sort_run
from semtype.text.vocabulary import hashes, mix

_ROWS_A_CHUNK = 1 << 14
_NAMES_A_CHUNK = 1 << 17
_WIDEST = 128  # the most tags that are sorted in registers; Flickr allows 75


def tidy_tags(
    photos: Mapping[str, Array], names: pa.Array, ranks: Array
) -> tuple[Array, Array, Array]:
    """In place, replace `tags` by their `ranks` (-1 drops one) and make each row a sorted set.

    Returns where each row then stops, a hash of its set, and a hash of the whole photo. The last
    goes by the tags' `names`, so that it is the same in every corpus that holds the photo.
    """
    offsets, tags = frozen(photos["tag_offsets"]), photos["tags"]
    stops = np.empty(len(offsets) - 1, np.int64)
    set_hashes, contents = np.empty(len(stops), np.uint64), np.empty(len(stops), np.uint64)
    sort_key_of = np.empty(len(ranks), np.int64)  # a tag's rank, above a hash of its name

    def make_keys(start: int, stop: int) -> None:
        rank, name = ranks[start:stop].astype(np.int64), hashes(names[start:stop])
        sort_key_of[start:stop] = np.where(rank < 0, -1, rank << 32 | name.astype(np.uint32))

    def tidy(start: int, stop: int) -> None:
        rows, some = slice(start, stop), offsets[start : stop + 1]
        padded = np.empty(some[-1] - some[0] + 2 * _WIDEST, np.int64)
        sort_keys = padded[_WIDEST:-_WIDEST]
        sort_key_of.take(tags[some[0] : some[-1]], out=sort_keys, mode="clip")
        for row in np.flatnonzero(np.diff(some) > _WIDEST):
            sort_keys[some[row] - some[0] : some[row + 1] - some[0]].sort()
        keys, users, taken = (frozen(photos[name][rows]) for name in ("keys", "users", "taken"))
        _tidy(some, padded, keys, users, taken, tags, stops[rows], set_hashes[rows], contents[rows])

    map_ranges(make_keys, len(ranks), _NAMES_A_CHUNK, "Normalising tags")
    map_ranges(tidy, len(stops), _ROWS_A_CHUNK, "Normalising tags")
    return stops, set_hashes, contents


@kernel
def _tidy(
    offsets: Array, sort_keys: Array, keys: Array, users: Array, taken: Array,
    tags: Array, stops: Array, set_hashes: Array, contents: Array,
) -> None:  # fmt: skip
    for row in range(len(stops)):
        filled, count = element(offsets, row), element(offsets, row + 1) - element(offsets, row)
        start = _WIDEST + filled - element(offsets, 0)
        if count <= 16:
            sort_run(sort_keys, start, count, 16)
        elif count <= 32:
            sort_run(sort_keys, start, count, 32)
        elif count <= _WIDEST:
            sort_run(sort_keys, start, count, _WIDEST)
        start *= count > _WIDEST  # longer rows come sorted, and stay where they are
        previous, set_hash, text_hash = -1, np.uint64(0), np.uint64(0)
        for at in range(start, start + count):
            tag = element(sort_keys, at)
            if tag != previous:
                put(tags, filled, tag >> 32)
                set_hash += mix(np.uint64(tag + 1))
                text_hash += np.uint64(tag & 0xFFFFFFFF)
                filled, previous = filled + 1, tag
        content = mix(element(keys, row) + text_hash) + np.uint64(element(users, row))
        put(contents, row, mix(mix(content) + np.uint64(element(taken, row))))
        put(stops, row, filled)
        put(set_hashes, row, set_hash)
