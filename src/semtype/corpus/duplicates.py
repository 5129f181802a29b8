"""The rule that a user keeps one photo for each set of tags."""

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, put
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges, thread_count
from semtype.text.vocabulary import eight_bytes, equal_spans, mix


@device
def _precedes(keys: Array, taken: Array, row: int, other: int) -> bool:
    """The order that picks the survivor. Being total, it picks the same in any number of steps."""
    key, other_key = element(keys, row), element(keys, other)
    return (key < other_key) | ((key == other_key) & (element(taken, row) < element(taken, other)))


def count_copies(
    offsets: Array, text: Array, users: Array, keys: Array, taken: Array, copies: Array
) -> None:
    """Move the `copies` of rows with the same user and text to the one that would survive.

    It is a shortcut that may miss some, which `first_of_each_set` then finds.
    """
    latest = np.zeros(2 << len(users).bit_length(), np.int32)
    _count_copies(offsets, text, frozen(users), frozen(keys), frozen(taken), latest, copies)


@kernel
def _count_copies(
    offsets: Array, text: Array, users: Array, keys: Array, taken: Array,
    latest: Array, copies: Array,
) -> None:  # fmt: skip
    for row in range(len(copies)):
        start, end, user = element(offsets, row), element(offsets, row + 1), element(users, row)
        if element(copies, row) == 0 or user == 0 or start == end:
            continue
        sample = mix(eight_bytes(text, start, end) + np.uint64(user) + np.uint64(end - start << 32))
        sample += eight_bytes(text, max(end - 8, start), end)
        slot = np.int64(mix(sample)) & (len(latest) - 1)
        other, best = element(latest, slot) - 1, row
        if other >= 0 and element(users, other) == user:
            begin, stop = element(offsets, other), element(offsets, other + 1)
            if equal_spans(text, start, end, text, begin, stop):
                best = row if _precedes(keys, taken, row, other) else other
                put(copies, best, element(copies, row) + element(copies, other))
                put(copies, row + other - best, 0)
        put(latest, slot, best + 1)


def first_of_each_set(users: Array, set_hashes: Array, keys: Array, taken: Array) -> Array:
    """Which photos have the least key, then time, among their user's with the same tags.

    Sets are compared by a 64-bit hash. Photos of an unknown user (hash 0) repeat nothing.
    """
    row_bits, shares = np.uint64(len(users).bit_length()), thread_count()
    first, photos = np.ones(len(users), bool), (frozen(users), frozen(set_hashes))

    def mark(share: int, _: int) -> None:
        packed = np.empty(len(users) + 1, np.uint64)
        packed = packed[: _pack(*photos, share, shares, row_bits, packed)]
        packed.sort()
        _mark_repeats(packed, row_bits, *photos, frozen(keys), frozen(taken), first)

    map_ranges(mark, shares, 1, "Finding repeats")
    return first


@kernel
def _pack(
    users: Array, set_hashes: Array, share: int, shares: int, row_bits: np.uint64, packed: Array
) -> int:
    """Put a share of the rows under the leading bits of their hashes: integers sort fastest."""
    filled = 0
    for row in range(len(users)):
        key = mix(np.uint64(users[row]) + set_hashes[row])
        put(packed, filled, key >> row_bits << row_bits | np.uint64(row))
        filled += (users[row] != 0) & (np.int64(key >> np.uint64(48)) * shares >> 16 == share)
    return filled


@kernel
def _mark_repeats(
    packed: Array, row_bits: np.uint64, users: Array, set_hashes: Array,
    keys: Array, taken: Array, first: Array,
) -> None:  # fmt: skip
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
                elif _precedes(keys, taken, row, best):
                    first[best], best = False, row
                else:
                    first[row] = False
            stop = rest
        start = stop
