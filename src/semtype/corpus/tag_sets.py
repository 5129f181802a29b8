"""Each photo's tags as a sorted set, and the rule that a user keeps one photo for each set."""

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, prefetch, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges, thread_count
from semtype.text.vocabulary import mix

_ROWS_A_CHUNK = 1 << 16


def tidy_tags(offsets: Array, tags: Array, final_ids: Array) -> tuple[Array, Array, Array]:
    """Replace tags by their `final_ids` (-1 drops one), and make each row a sorted set.

    Works in place. Returns the offsets, the tags and a hash of each set.
    """
    final_ids, set_hashes = frozen(final_ids), np.empty(len(offsets) - 1, np.uint64)
    counts = np.empty(len(set_hashes), np.int32)

    def tidy(start: int, stop: int) -> Array:
        rows = slice(start, stop)
        end = _tidy(
            frozen(offsets[start : stop + 1]), tags, final_ids, counts[rows], set_hashes[rows]
        )
        return tags[offsets[start] : end]

    filled = 0
    for chunk in map_ranges(tidy, len(counts), _ROWS_A_CHUNK, "Normalising tags"):
        tags[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    offsets[1:] = counts
    return np.cumsum(offsets, out=offsets), tags[:filled], set_hashes


@kernel
def _tidy(offsets: Array, tags: Array, final_ids: Array, counts: Array, set_hashes: Array) -> int:
    filled, last = offsets[0], offsets[-1] - 1
    for at in range(offsets[0], offsets[-1]):
        prefetch(final_ids, element(tags, min(at + 256, last)))
        put(tags, at, element(final_ids, element(tags, at)))
    for row in range(len(counts)):
        start, stop = offsets[row], offsets[row + 1]
        for at in range(start + 1, stop):  # an insertion sort with no branch on the tags
            tag = element(tags, at)
            for before in range(start, at):
                other = element(tags, before)
                put(tags, before, min(tag, other))
                tag = max(tag, other)
            put(tags, at, tag)
        first, previous, set_hash = filled, -1, np.uint64(0)
        for at in range(start, stop):
            tag = element(tags, at)
            put(tags, filled, tag)
            filled += tag != previous
            set_hash += mix(np.uint64(tag + 1)) * np.uint64(tag != previous)
            previous = tag
        counts[row], set_hashes[row] = filled - first, set_hash
    return filled


def first_of_each_set(users: Array, set_hashes: Array, keys: Array) -> Array:
    """Which photos have the least key among their user's photos with the same tags.

    Sets are compared by a 64-bit hash. Photos of an unknown user (hash 0) repeat nothing.
    """
    row_bits, shares = np.uint64(len(users).bit_length()), thread_count()
    first, photos = np.ones(len(users), bool), (frozen(users), frozen(set_hashes))

    def mark(share: int, _: int) -> None:
        packed = np.empty(len(users) + 1, np.uint64)
        packed = packed[: _pack(*photos, share, shares, row_bits, packed)]
        packed.sort()
        _mark_repeats(packed, row_bits, *photos, frozen(keys), first)

    map_ranges(mark, shares, 1, "Finding repeats")
    return first


@kernel
def _pack(
    users: Array, set_hashes: Array, share: int, shares: int, row_bits: np.uint64, packed: Array
) -> int:
    """Put a share of the rows under the leading bits of their hashes: integers sort fastest."""
    filled = 0
    for row in range(len(users)):
        key = mix(users[row] + set_hashes[row])
        put(packed, filled, key >> row_bits << row_bits | np.uint64(row))
        filled += (users[row] != 0) & (np.int64(key >> np.uint64(48)) * shares >> 16 == share)
    return filled


@kernel
def _mark_repeats(
    packed: Array, row_bits: np.uint64, users: Array, set_hashes: Array, keys: Array, first: Array
) -> None:
    row_mask = (np.uint64(1) << row_bits) - np.uint64(1)
    start = 0
    while start < len(packed):
        stop = start + 1
        while stop < len(packed) and packed[stop] ^ packed[start] <= row_mask:
            stop += 1
        if stop - start > 1:  # settle the set of the first row, and gather the rest at the end
            best, rest = packed[start] & row_mask, stop
            for at in range(stop - 1, start, -1):
                row = packed[at] & row_mask
                if users[row] != users[best] or set_hashes[row] != set_hashes[best]:
                    rest -= 1
                    packed[rest] = packed[at]
                elif keys[row] < keys[best]:
                    first[best], best = False, row
                else:
                    first[row] = False
            stop = rest
        start = stop
