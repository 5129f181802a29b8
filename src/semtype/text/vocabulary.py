"""Strings to integer ids, by a hash table over their UTF-8 bytes."""

import os
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, text_array, text_buffers, unchunked
from semtype.core.intrinsics import copy_block, element, load_uint64, prefetch, put
from semtype.core.jit import device, kernel
from semtype.core.segments import starts_of_runs
from semtype.core.threads import ordered_map

_ID_BITS, _OCCUPIED = np.uint64(0xFFFFFFFF), np.uint64(1 << 32)  # of a slot's second word
# The mask of a word's first n bytes is at n + 8, for n from -8 to 16.
_FIRST_BYTES = np.array([256 ** min(max(n, 0), 8) - 1 for n in range(-8, 17)], np.uint64)
_BLOCK = 1024  # strings that are hashed before the first is looked up
_AHEAD = 48
_STRINGS_A_CHUNK = 1 << 16
_STRINGS_A_SAMPLE, _SAMPLES_A_PART = 1024, 32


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
        return load_uint64(data, start) & element(_FIRST_BYTES, count + 8)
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
def _stirred(first: np.uint64, second: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Scramble 128 bits, one to one."""
    first = mix(first)
    second = mix(first ^ second)
    return first + second, second


@device
def _absorbed(data: Array, start: int, end: int, seed: np.uint64) -> tuple[np.uint64, np.uint64]:
    """A string as 128 bits that have yet to be stirred. It takes 16 bytes a turn."""
    first = second = seed * np.uint64(2 * (end - start) + 1)
    if (end - start <= 16) & (start + 16 <= len(data)):  # most words
        first ^= load_uint64(data, start) & element(_FIRST_BYTES, end - start + 8)
        return first, second ^ load_uint64(data, start + 8) & element(_FIRST_BYTES, end - start)
    while True:
        first ^= eight_bytes(data, start, end)
        second ^= eight_bytes(data, min(start + 8, end), end)
        start += 16
        if start >= end:
            return first, second
        first, second = _stirred(first, second)


@device
def _home(slots: Array, head: np.uint64) -> int:
    """Where the search for a slot starts. Going by the leading bits keeps order as tables grow."""
    slot = (head >> np.uint64(32)) * np.uint64(len(slots) >> 1) >> np.uint64(32)
    return 2 * int(np.int64(slot))


@device
def _probe(slots: Array, head: np.uint64, tail: np.uint64) -> tuple[int, np.uint64]:
    """The slot that holds a fingerprint or else the empty one that would, and its second word."""
    slot = _home(slots, head)
    while True:
        entry = element(slots, slot + 1)
        if min(entry, (element(slots, slot) ^ head) | (entry ^ tail) & ~_ID_BITS) == 0:
            return slot, entry
        slot = (slot + 2) & (len(slots) - 1)


@kernel
def _intern(
    data: Array, starts: Array, ends: Array, seed: np.uint64,
    slots: Array, offsets: Array, text: Array, size: int, ids: Array,
) -> tuple[int, int]:  # fmt: skip
    """Give ids to spans until the table or the text is full. Returns (spans done, new size).

    If `size` is negative, the table is only read, and a span that it lacks gets -1.
    """
    heads, tails = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint64)
    for block in range(0, len(starts), _BLOCK):
        count = min(_BLOCK, len(starts) - block)
        for i in range(count):
            start, end = element(starts, block + i), element(ends, block + i)
            first, second = _absorbed(data, start, end, seed)
            put(tails, i, first)
            put(heads, i, second)
        for i in range(count):  # apart, so that it vectorises
            tail, head = _stirred(element(tails, i), element(heads, i))
            put(heads, i, head)
            put(tails, i, (tail - head) & ~_ID_BITS | _OCCUPIED)
        for i in range(min(count, _AHEAD)):
            prefetch(slots, _home(slots, element(heads, i)))
        for i in range(count):
            prefetch(slots, _home(slots, element(heads, (i + _AHEAD) & _BLOCK - 1)))
            head, tail = element(heads, i), element(tails, i)
            slot, entry = _probe(slots, head, tail)
            if size >= 0 and entry == 0:
                start, used = element(starts, block + i), element(offsets, size)
                length = element(ends, block + i) - start
                if size + 1 == len(offsets) or used + length > len(text):
                    return block + i, size
                for byte in range(length):
                    put(text, used + byte, element(data, start + byte))
                entry, size = tail | np.uint64(size), size + 1
                put(offsets, size, used + length)
                put(slots, slot, head)
                put(slots, slot + 1, entry)
            put(ids, block + i, entry if entry else _ID_BITS)
    return len(starts), size


@kernel
def _rehash(old: Array, slots: Array) -> None:
    for at in range(0, len(old), 2):
        if element(old, at + 1):
            slot, _ = _probe(slots, element(old, at), element(old, at + 1))
            copy_block(old, at, slots, slot, 2)


class Interner:
    """Numbers distinct strings in the order first seen, across any number of batches.

    A slot holds 95 bits of a randomly seeded hash and the id, so that finding a string of any
    length is one cache miss. Among a billion strings, the chance that two share a hash is 1e-11.
    """

    def __init__(self, capacity: int = 1 << 12) -> None:
        capacity = 1 << max(capacity - 1, 1).bit_length()
        self._slots = np.zeros(4 * capacity, np.uint64)  # two words each, and half of them spare
        self._offsets = np.zeros(capacity + 1, np.int64)
        self._text = np.empty(16 * capacity, np.uint8)
        self._seed = np.frombuffer(os.urandom(8), np.uint64)[0] | np.uint64(1)
        self._size, self._adding = 0, Lock()

    def __len__(self) -> int:
        return self._size

    def add(self, strings: pa.Array) -> Array:
        """The ids (int32) of these strings. A null counts as the empty string."""
        offsets, data = text_buffers(strings)
        return self.add_spans(data, offsets[:-1], offsets[1:])

    def find(self, strings: pa.Array) -> Array:
        """The ids of these strings, and -1 for those not yet added."""
        offsets, data = text_buffers(strings)
        ids = np.empty(len(strings), np.int32)
        _intern(data, offsets[:-1], offsets[1:], *self._table(), -1, ids)
        return ids

    def add_shared(self, strings: pa.Array) -> Array:
        """`add` for several threads at once. Only strings not seen before wait their turn.

        A slot that is read while it is being filled fails to match, and is tried again in turn.
        """
        (offsets, data), ids = text_buffers(strings), self.find(strings)
        new = np.flatnonzero(ids < 0)
        if len(new):
            spans = offsets[new], offsets[new + 1]
            with self._adding:
                ids[new] = self.add_spans(data, *spans)
        return ids

    def add_spans(self, data: Array, starts: Array, ends: Array) -> Array:
        """The ids of the strings `data[starts[i]:ends[i]]`."""
        data, starts, ends = frozen(data), frozen(starts), frozen(ends)
        ids, done = np.empty(len(starts), np.int32), 0
        while True:
            count, self._size = _intern(
                data, starts[done:], ends[done:], *self._table(), self._size, ids[done:]
            )
            done += count
            if done == len(starts):
                return ids
            self._grow(int(ends[done] - starts[done]))

    def strings(self) -> pa.Array:
        """The distinct strings, by id."""
        offsets = self._offsets[: self._size + 1]
        return text_array(offsets, self._text[: offsets[-1]])

    def _table(self) -> tuple[np.uint64, Array, Array, Array]:
        return self._seed, self._slots, self._offsets, self._text

    def _grow(self, next_bytes: int) -> None:
        """Old slots never change again, as other threads may be reading them."""
        size, used = self._size, int(self._offsets[self._size])
        if size + 1 == len(self._offsets):
            words = len(self._slots) * (4 if size < 1 << 21 else 2)
            # Fresh memory costs a large table more than its longer probes do.
            capacity = words // 4 if words < 1 << 21 else 3 * words // 8
            slots, offsets = np.zeros(words, np.uint64), np.empty(capacity + 1, np.int64)
            _rehash(self._slots, slots)
            offsets[: size + 1] = self._offsets
            self._slots, self._offsets = slots, offsets
        if used + next_bytes > len(self._text):
            text = np.empty(4 * (used + next_bytes), np.uint8)
            text[:used] = self._text[:used]
            self._text = text


@kernel
def _keys(offsets: Array, data: Array, skipped: int, hashed: bool, keys: Array) -> None:
    for row in range(len(keys)):
        start, end = element(offsets, row) + skipped, element(offsets, row + 1)
        keys[row] = hash_span(data, start, end) if hashed else eight_bytes(data, start, end)


def hashes(strings: pa.Array) -> Array:
    """A uint64 for each string, the same on every run and machine."""
    keys = np.empty(len(strings), np.uint64)
    _keys(*text_buffers(strings), 0, True, keys)
    return keys


def sorted_ranks(strings: pa.Array) -> tuple[Array, pa.Array]:
    """`encode` by sorting alone, which is quicker for strings that are nearly all distinct.

    It is a sample sort by their first bytes, which leaves few for the much slower string sort.
    """
    sample = np.sort(_prefixes(strings.take(np.arange(0, len(strings), _STRINGS_A_SAMPLE))))
    cuts = sample[_SAMPLES_A_PART::_SAMPLES_A_PART]
    part_of = np.empty(len(strings), np.min_scalar_type(len(cuts) + 1))

    def deal(start: int) -> None:
        some = strings[start : start + _STRINGS_A_CHUNK]
        valid = some.is_valid().to_numpy(zero_copy_only=False)
        part_of[start : start + len(some)] = valid * (1 + cuts.searchsorted(_prefixes(some)))

    def sort_part(rows: Array) -> tuple[Array, Array, pa.Array]:
        order, ordered, new = _sorted(strings.take(rows))
        distinct = ordered if new.all() else ordered.filter(new)
        return rows[order], np.cumsum(new, dtype=np.int32), distinct

    list(ordered_map(deal, range(0, len(strings), _STRINGS_A_CHUNK)))
    dealt = np.argsort(part_of, stable=True)
    edges = part_of[dealt].searchsorted(np.arange(1, len(cuts) + 2, dtype=part_of.dtype))
    ranks, parts, count = np.full(len(strings), -1, np.int32), [strings[:0]], 0
    for rows, places, distinct in ordered_map(sort_part, np.split(dealt, edges)[1:]):
        ranks[rows] = places + (count - 1)
        parts.append(distinct)
        count += len(distinct)
    return ranks, pa.concat_arrays(parts)


def _sorted(strings: pa.Array) -> tuple[Array, pa.Array, Array]:
    """The order of some strings, the strings in it, and which differ from the one before."""

    def arranged(order: Array) -> tuple[Array, pa.Array, Array]:
        ordered, new = strings.take(order), np.ones(len(order), bool)
        new[1:] = pc.not_equal(ordered[1:], ordered[:-1]).to_numpy(zero_copy_only=False)
        return order, ordered, new

    prefixes = _prefixes(strings)
    varying = int(np.bitwise_or.reduce(prefixes ^ prefixes[:1]))
    if shared_bytes := (64 - varying.bit_length()) // 8:
        prefixes = _prefixes(strings, shared_bytes)
    order, _, new = result = arranged(np.argsort(prefixes))
    starts = starts_of_runs(prefixes[order])
    if not (new > starts).any():  # only equal strings are tied
        return result
    runs, is_mixed = np.cumsum(starts), np.zeros(len(order) + 1, bool)
    is_mixed[runs[new > starts]] = True
    tied = np.flatnonzero(is_mixed[runs])
    order[tied] = order[tied][pc.sort_indices(strings.take(order[tied])).to_numpy()]
    return arranged(order)


def _prefixes(strings: pa.Array, skipped: int = 0) -> Array:
    """Eight bytes of each string, as an integer that sorts as they do."""
    prefixes = np.empty(len(strings), np.uint64)
    _keys(*text_buffers(strings), skipped, False, prefixes)
    return prefixes.byteswap(inplace=True)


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
    interner = Interner(min(len(strings), len(vocabulary)))  # the smaller table stays in the cache
    if len(strings) < len(vocabulary):
        asked, held = interner.add(strings), interner.find(vocabulary)
    else:
        held, asked = interner.add(vocabulary), interner.find(strings)
    for ids, side in ((asked, strings), (held, vocabulary)):
        if side.null_count:
            ids[side.is_null().to_numpy(zero_copy_only=False)] = -1
    positions, present = np.full(len(interner) + 1, -1, np.int32), np.flatnonzero(held >= 0)
    positions[held[present]] = present
    return positions[asked]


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
