"""Strings to integer ids, by a hash table over their UTF-8 bytes."""

from itertools import pairwise
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, text_array, text_buffers, unchunked
from semtype.core.intrinsics import element, load_uint64, prefetch, put
from semtype.core.jit import device, kernel
from semtype.core.threads import ordered_map, thread_count

_INLINE_BYTES = 11  # strings this short live in their slot, so finding one is one cache miss
_LONG = np.uint64(255 << 56)
_ID_BITS = np.uint64(0xFFFFFFFF)
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)
_AHEAD = 128


@device
def mix(value: np.uint64) -> np.uint64:
    """Scramble 64 bits, one to one (the finaliser of SplitMix64)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def mixed(values: Array) -> Array:
    """`mix` for a whole array of uint64."""
    return mix.py_func(values)  # type: ignore[attr-defined]


@device
def eight_bytes(data: Array, start: int, end: int) -> np.uint64:
    """Up to eight bytes of `data[start:end]`, little-endian and padded with zeros."""
    count = min(max(end - start, 0), 8)
    if start + 8 <= len(data):
        return load_uint64(data, start) & element(_FIRST_BYTES, count)
    value = np.uint64(0)
    for byte in range(count):
        value |= np.uint64(data[start + byte]) << np.uint64(8 * byte)
    return value


@device
def hash_span(data: Array, start: int, end: int) -> np.uint64:
    """What `hashes` gives for the string `data[start:end]`."""
    value = mix(np.uint64(end - start + 1))
    for at in range(start, end, 8):
        value = mix(value ^ eight_bytes(data, at, end))
    return value


@device
def equal_spans(data: Array, start: int, end: int, other: Array, begin: int, stop: int) -> bool:
    """Whether `data[start:end]` equals `other[begin:stop]`."""
    if end - start != stop - begin:
        return False
    if end - start < 8:
        return eight_bytes(data, start, end) == eight_bytes(other, begin, stop)
    difference = load_uint64(data, end - 8) ^ load_uint64(other, stop - 8)
    for word in range((end - start - 1) >> 3):
        difference |= load_uint64(data, start + 8 * word) ^ load_uint64(other, begin + 8 * word)
    return difference == 0


@device
def _key(data: Array, start: int, end: int) -> tuple[np.uint64, np.uint64]:
    if end - start > _INLINE_BYTES:
        return hash_span(data, start, end), _LONG
    rest = eight_bytes(data, start + 8, end) << np.uint64(32)
    return eight_bytes(data, start, end), rest | np.uint64(end - start + 1) << np.uint64(56)


@kernel
def _intern(
    data: Array, starts: Array, ends: Array, slots: Array, offsets: Array, text: Array,
    size: int, ids: Array,
) -> tuple[int, int]:  # fmt: skip
    """Give ids to spans until the table or the text is full. Returns (spans done, new size).

    If `size` is negative, the table is only read, and a span that it lacks gets -1.

    A slot is two words: the string's first bytes (or its hash, if long), then three more bytes,
    its length and its id.
    """
    ring = np.empty(4 * _AHEAD, np.uint64)  # keys whose slots are on their way from memory
    mask = len(slots) - 2
    for span in range(-_AHEAD, len(starts)):
        at = 4 * (span % _AHEAD)
        head, tail, slot = element(ring, at), element(ring, at + 1), np.int64(element(ring, at + 2))
        if span + _AHEAD < len(starts):
            key = _key(data, element(starts, span + _AHEAD), element(ends, span + _AHEAD))
            home = np.int64(mix(key[0] + key[1] * np.uint64(0x9E3779B1))) & mask
            prefetch(slots, home)
            put(ring, at, key[0])
            put(ring, at + 1, key[1])
            put(ring, at + 2, home)
        if span < 0:
            continue
        start, end, entry = element(starts, span), element(ends, span), element(slots, slot + 1)
        while entry != 0:
            if (element(slots, slot) == head) & (entry & ~_ID_BITS == tail):
                known = np.int64(entry & _ID_BITS)
                if tail != _LONG or equal_spans(
                    data, start, end, text, offsets[known], offsets[known + 1]
                ):
                    break
            slot = (slot + 2) & mask
            entry = element(slots, slot + 1)
        if entry == 0 and size < 0:
            entry = _ID_BITS
        elif entry == 0:
            used = offsets[size]
            if size + 1 == len(offsets) or used + end - start > len(text):
                return span, size
            for byte in range(end - start):
                put(text, used + byte, element(data, start + byte))
            entry = tail | np.uint64(size)
            slots[slot], slots[slot + 1] = head, entry
            size += 1
            offsets[size] = used + end - start
        put(ids, span, entry & _ID_BITS)
    return len(starts), size


class Interner:
    """Numbers distinct strings in the order first seen, across any number of batches."""

    def __init__(self, capacity: int = 1 << 12) -> None:
        self._table, self._size, self._adding = _empty_table(capacity, 16 * capacity), 0, Lock()

    def __len__(self) -> int:
        return self._size

    def add(self, strings: pa.Array) -> Array:
        """The ids (int32) of these strings. A null counts as the empty string."""
        offsets, data = text_buffers(strings)
        return self.add_spans(data, offsets[:-1], offsets[1:])

    def add_shared(self, strings: pa.Array) -> Array:
        """`add` for several threads at once. Only strings not seen before wait their turn.

        A slot that is read while it is being filled fails to match, and is tried again in turn.
        """
        offsets, data = text_buffers(strings)
        ids = np.empty(len(strings), np.int32)
        _intern(data, offsets[:-1], offsets[1:], *self._table, -1, ids)
        new = np.flatnonzero(ids < 0)
        spans = offsets[new], offsets[new + 1]
        with self._adding:
            found = self.add_spans(data, *spans)
        ids[new] = found
        return ids

    def add_spans(self, data: Array, starts: Array, ends: Array) -> Array:
        """The ids of the strings `data[starts[i]:ends[i]]`."""
        data, starts, ends = frozen(data), frozen(starts), frozen(ends)
        ids, done = np.empty(len(starts), np.int32), 0
        while True:
            rest = data, starts[done:], ends[done:]
            count, self._size = _intern(*rest, *self._table, self._size, ids[done:])
            done += count
            if done == len(starts):
                return ids
            self._grow(int(ends[done] - starts[done]))

    def strings(self) -> pa.Array:
        """The distinct strings, by id."""
        _, offsets, text = self._table
        return text_array(offsets[: self._size + 1], text[: offsets[self._size]])

    def _grow(self, next_bytes: int) -> None:
        """Move to a new table. The old one never changes again, as others may be reading it."""
        (_, offsets, text), size = self._table, self._size
        growth = 1 if size + 1 < len(offsets) else 8 if size < 1 << 20 else 2
        text_bytes = (growth + 1) * (int(offsets[size]) + next_bytes)
        table = _empty_table(growth * (len(offsets) - 1), text_bytes)
        known = frozen(text), frozen(offsets[:size]), frozen(offsets[1 : size + 1])
        _intern(*known, *table, 0, np.empty(size, np.int32))
        self._table = table


def _empty_table(capacity: int, text_bytes: int) -> tuple[Array, Array, Array]:
    """Slots, which stay at most half full, and the offsets and text of the strings."""
    capacity = 1 << max(capacity - 1, 1).bit_length()
    slots, offsets = np.zeros(4 * capacity, np.uint64), np.zeros(capacity + 1, np.int64)
    return slots, offsets, np.empty(text_bytes, np.uint8)


@kernel
def _keys(offsets: Array, data: Array, hashed: bool, keys: Array) -> None:
    for row in range(len(keys)):
        start, end = offsets[row], offsets[row + 1]
        keys[row] = hash_span(data, start, end) if hashed else eight_bytes(data, start, end)


def hashes(strings: pa.Array) -> Array:
    """A uint64 for each string, the same on every run and machine."""
    keys = np.empty(len(strings), np.uint64)
    _keys(*text_buffers(strings), True, keys)
    return keys


def sorted_ranks(strings: pa.Array) -> tuple[Array, pa.Array]:
    """`encode` by sorting alone, which is quicker for strings that are nearly all distinct.

    Sorting their first eight bytes as integers leaves few for the much slower string sort.
    """
    prefixes = np.empty(len(strings), np.uint64)
    _keys(*text_buffers(strings), False, prefixes)
    valid = strings.is_valid().to_numpy(zero_copy_only=False)
    sample = np.sort(prefixes.byteswap(inplace=True)[::1024]).tolist()
    shares = min(thread_count(), 1 + len(sample) // 64)
    cuts = [0, *(sample[len(sample) * n // shares] for n in range(1, shares)), 2**64 - 1]

    def sort_share(span: tuple[int, int]) -> tuple[Array, Array, pa.Array]:
        rows = np.flatnonzero(valid & (prefixes >= span[0]) & (prefixes < span[1]))
        rows = rows[np.argsort(prefixes[rows])]
        repeats, tied = np.flatnonzero(np.diff(prefixes[rows]) == 0), np.zeros(len(rows), bool)
        tied[repeats] = tied[repeats + 1] = True
        rows[tied] = rows[tied][pc.sort_indices(strings.take(rows[tied])).to_numpy()]
        ordered, new = strings.take(rows), np.ones(len(rows), bool)
        new[1:] = pc.not_equal(ordered[1:], ordered[:-1]).to_numpy(zero_copy_only=False)
        return rows, np.cumsum(new, dtype=np.int32), ordered if new.all() else ordered.filter(new)

    ranks, parts = np.full(len(strings), -1, np.int32), [strings[:0]]
    for rows, places, distinct in ordered_map(sort_share, pairwise(cuts)):
        ranks[rows] = places + (sum(map(len, parts)) - 1)
        parts.append(distinct)
    return ranks, pa.concat_arrays(parts)


def encode(strings: pa.Array | pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Ids (int32; -1 for null) into the sorted distinct strings, and those strings."""
    strings = unchunked(strings)
    interner = Interner(min(len(strings), 1 << 18))
    seen = interner.add(strings.drop_null() if strings.null_count else strings)
    ranks, distinct = sorted_ranks(interner.strings())
    if not strings.null_count:
        return ranks[seen], distinct
    ids = np.full(len(strings), -1, np.int32)
    ids[strings.is_valid().to_numpy(zero_copy_only=False)] = ranks[seen]
    return ids, distinct


def lookup(strings: pa.Array | pa.ChunkedArray, vocabulary: pa.Array) -> Array:
    """The position (int32) of each string in a vocabulary of distinct strings, or -1."""
    strings, vocabulary = unchunked(strings).cast(TEXT), unchunked(vocabulary).cast(TEXT)
    return pc.index_in(strings, value_set=vocabulary).fill_null(-1).to_numpy().copy()


def lookup_sorted(strings: pa.Array, offsets: Array, data: Array) -> Array:
    """`lookup` in the buffers of a sorted vocabulary, of which it reads only a little."""
    order = pc.sort_indices(strings).to_numpy()  # so that successive searches share their path
    found, positions = np.empty((2, len(strings)), np.int64)
    _bisect(*text_buffers(strings.take(order)), offsets, data, found)
    positions[order] = found
    return positions


@kernel
def _bisect(offsets: Array, data: Array, known_offsets: Array, known: Array, found: Array) -> None:
    for row in range(len(found)):
        start, end = element(offsets, row), element(offsets, row + 1)
        low, high, position = 0, len(known_offsets) - 1, -1
        while low < high:
            middle = (low + high) >> 1
            at = max(element(known_offsets, middle), 0)  # a damaged file must not lead outside
            stop, mine = min(element(known_offsets, middle + 1), len(known)), start
            while mine < end and at < stop and element(data, mine) == element(known, at):
                mine, at = mine + 1, at + 1
            if mine == end and at == stop:
                position = middle
                break
            if at >= stop or (mine < end and element(data, mine) > element(known, at)):
                low = middle + 1
            else:
                high = middle
        put(found, row, position)
