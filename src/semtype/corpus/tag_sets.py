"""Each photo's tags as a sorted set, and the hashes that compare and order photos."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, prefetch, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges
from semtype.text.vocabulary import hashes, mix

_ROWS_A_CHUNK = 1 << 15
_FEW_TAGS = 256  # the kernel's sort takes the square of a row's length
_AHEAD = 256


def tidy_tags(
    photos: Mapping[str, Array], final_ids: Array, vocabulary: pa.Array
) -> tuple[Array, Array, Array]:
    """In place, replace `tags` by their `final_ids` (-1 drops one) and make each row a sorted set.

    Returns where each row then stops, a hash of its set, and a hash of the whole photo. The last
    goes by the tags' text, so that it is the same in every corpus that holds the photo.
    """
    offsets, tags, final_ids = frozen(photos["tag_offsets"]), photos["tags"], frozen(final_ids)
    stops = np.empty(len(offsets) - 1, np.int64)
    set_hashes, contents = np.empty(len(stops), np.uint64), np.empty(len(stops), np.uint64)
    of_text = np.zeros(len(vocabulary) + 1, np.uint32)  # the first stands for a dropped tag

    def hash_text(start: int, stop: int) -> None:
        of_text[start + 1 : stop + 1] = hashes(vocabulary[start:stop])

    def tidy(start: int, stop: int) -> None:
        rows, some = slice(start, stop), offsets[start : stop + 1]
        _renumber(tags[some[0] : some[-1]], final_ids, frozen(of_text))
        for row in np.flatnonzero(np.diff(some) > _FEW_TAGS):
            tags[some[row] : some[row + 1]].sort()
        keys, users, taken = (frozen(photos[name][rows]) for name in ("keys", "users", "taken"))
        results = stops[rows], set_hashes[rows], contents[rows]
        _tidy(some, tags, frozen(of_text), keys, users, taken, *results)

    map_ranges(hash_text, len(vocabulary), 4 * _ROWS_A_CHUNK, "Normalising tags")
    map_ranges(tidy, len(stops), _ROWS_A_CHUNK, "Normalising tags")
    return stops, set_hashes, contents


@kernel
def _renumber(tags: Array, final_ids: Array, of_text: Array) -> None:
    for at in range(len(tags)):
        prefetch(final_ids, element(tags, min(at + _AHEAD, len(tags) - 1)))
        tag = element(final_ids, element(tags, at))
        prefetch(of_text, tag + 1)
        put(tags, at, tag)


@kernel
def _tidy(
    offsets: Array, tags: Array, of_text: Array, keys: Array, users: Array, taken: Array,
    stops: Array, set_hashes: Array, contents: Array,
) -> None:  # fmt: skip
    for row in range(len(stops)):
        start, stop = element(offsets, row), element(offsets, row + 1)
        # An insertion sort with no branch on the tags.
        for at in range(start + 1, stop if stop - start <= _FEW_TAGS else start):
            tag = element(tags, at)
            for before in range(start, at):
                other = element(tags, before)
                put(tags, before, min(tag, other))
                tag = max(tag, other)
            put(tags, at, tag)
        filled, previous, set_hash, text_hash = start, -1, np.uint64(0), np.uint64(0)
        for at in range(start, stop):
            tag = element(tags, at)
            put(tags, filled, tag)
            filled += tag != previous
            set_hash += mix(np.uint64(tag + 1)) * np.uint64(tag != previous)
            text_hash += np.uint64(element(of_text, tag + 1)) * np.uint64(tag != previous)
            previous = tag
        content = mix(element(keys, row) + text_hash) + np.uint64(element(users, row))
        put(contents, row, mix(mix(content) + np.uint64(element(taken, row))))
        put(stops, row, filled)
        put(set_hashes, row, set_hash)
