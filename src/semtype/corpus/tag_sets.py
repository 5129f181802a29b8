"""Each photo's tags as a sorted set, and the hashes that compare and order photos."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges
from semtype.geo.sorting import SORTING_ROOM, sort_range
from semtype.text.vocabulary import hashes, mix

_ROWS_A_CHUNK = 1 << 14
_NAMES_A_CHUNK = 1 << 17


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
        sort_keys = np.empty(some[-1] - some[0] + SORTING_ROOM, np.int64)
        sort_key_of.take(tags[some[0] : some[-1]], out=sort_keys[:-SORTING_ROOM], mode="clip")
        keys, users, taken = (frozen(photos[name][rows]) for name in ("keys", "users", "taken"))
        results = stops[rows], set_hashes[rows], contents[rows]
        _tidy(some, sort_keys, keys, users, taken, tags, *results)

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
        start = filled - element(offsets, 0)
        sort_range(sort_keys, start, start + count)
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
