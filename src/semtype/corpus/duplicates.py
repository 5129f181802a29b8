"""The rule that a user keeps one photo for each set of tags."""

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, prefetch, put
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges, thread_count
from semtype.text.vocabulary import eight_bytes, equal_spans, mix

_AHEAD = 32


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
        table = np.zeros(3 * len(packed) // 2 + 1, np.uint64)
        _mark_repeats(packed, row_bits, *photos, frozen(keys), frozen(taken), table, first)

    map_ranges(mark, shares, 1, "Finding repeats")
    return first


@kernel
def _pack(
    users: Array, set_hashes: Array, share: int, shares: int, row_bits: np.uint64, packed: Array
) -> int:
    """Put a share of the rows under the leading bits of their hashes, of which one is set."""
    filled = 0
    for row in range(len(users)):
        key = mix(np.uint64(users[row]) + set_hashes[row])
        put(packed, filled, (key >> row_bits | np.uint64(1)) << row_bits | np.uint64(row))
        filled += (users[row] != 0) & (np.int64(key >> np.uint64(48)) * shares >> 16 == share)
    return filled


@device
def _home(table: Array, hashed: np.uint64) -> int:
    return int(np.int64((mix(hashed) >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)))


@kernel
def _mark_repeats(
    packed: Array, row_bits: np.uint64, users: Array, set_hashes: Array,
    keys: Array, taken: Array, table: Array, first: Array,
) -> None:  # fmt: skip
    """`table` is a hash set of the best row so far of each user and set."""
    row_mask = (np.uint64(1) << row_bits) - np.uint64(1)
    for i in range(len(packed)):
        prefetch(table, _home(table, element(packed, min(i + _AHEAD, len(packed) - 1)) >> row_bits))
        entry = element(packed, i)
        slot, row = _home(table, entry >> row_bits), entry & row_mask
        while True:
            held = element(table, slot)
            other = held & row_mask
            is_alike = held ^ entry <= row_mask and users[row] == users[other]
            if held == 0 or (is_alike and set_hashes[row] == set_hashes[other]):
                break
            slot = slot + 1 if slot + 1 < len(table) else 0
        if held == 0 or _precedes(keys, taken, row, other):
            put(table, slot, entry)
            row = other
        if held:
            first[row] = False
