"""Sorting points by their Morton codes, and those on one spot by their keys."""

import numpy as np

from semtype.core.arrays import Array, frozen, offsets_of
from semtype.core.intrinsics import copy_block, element, prefetch, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges
from semtype.geo.sorting import SORTING_ROOM, sort_range
from semtype.geo.tree import morton_code, point_at, region_code

_BUCKET_POINTS = 1 << 15  # sorted within one core's cache
_MOST_BUCKETS = 1 << 12
_SAMPLES_A_BUCKET = 32
_ROWS_A_CHUNK = 1 << 17
_WORD_BITS = 48
_AHEAD = 32


def morton_sorted(points: Array, keys: Array, rows: Array) -> tuple[Array, Array]:
    """The points of `rows` in order, and the row of each. A key's leading 48 bits count.

    It is a sample sort: the rows are dealt into buckets of about one size, and each is sorted.
    """
    points, keys, rows = frozen(points, np.int32), frozen(keys, np.uint64), frozen(rows, np.int32)
    levels = min(len(rows) // _BUCKET_POINTS, _MOST_BUCKETS - 1).bit_length()
    size = 1 << levels
    sample = frozen(rows[:: max(len(rows) // (_SAMPLES_A_BUCKET * size), 1)])
    codes = np.sort(np.append(_region_codes(points, sample), 0))
    quantiles = [np.arange(1, 2 << level, 2) / (2 << level) for level in range(levels)]
    cuts = codes[(np.concatenate([[0], *quantiles]) * len(codes)).astype(int)]
    buckets = np.empty(len(rows), np.uint16)

    def count(start: int, stop: int) -> Array:
        counts = np.zeros(size, np.int64)
        _find_buckets(_region_codes(points, rows[start:stop]), cuts, buckets[start:stop], counts)
        return counts

    counts = np.reshape(map_ranges(count, len(rows), _ROWS_A_CHUNK, "Sorting points"), (-1, size))
    counts = counts.astype(np.int64)
    edges = offsets_of(counts.sum(axis=0))
    places = edges[:-1] + counts.cumsum(axis=0) - counts  # of each chunk in each bucket
    dealt = np.empty((len(rows), 3), np.int32), np.empty(len(rows), np.uint64), np.empty_like(rows)

    def deal(start: int, stop: int) -> None:
        chunk = rows[start:stop], buckets[start:stop], places[start // _ROWS_A_CHUNK]
        _deal(points, keys, *chunk, *dealt)

    def sort(bucket: int, _: int) -> None:
        _sort_bucket(*(values[edges[bucket] : edges[bucket + 1]] for values in dealt))

    map_ranges(deal, len(rows), _ROWS_A_CHUNK, "Sorting points")
    map_ranges(sort, size, 1, "Sorting points")
    return dealt[0], dealt[2]


def _sort_bucket(points: Array, keys: Array, rows: Array) -> None:
    """In place, by the upper half of the code, then the lower half, then the key."""
    words, records = np.empty((3, len(rows)), np.int64), np.empty((len(rows), 4), np.int32)
    packed, is_first = np.arange(len(rows) + SORTING_ROOM), np.zeros(len(rows) + 1, np.uint8)
    position_bits, is_first[-1] = len(rows).bit_length(), True
    digit_bits = 63 - position_bits
    _fill(points, keys, rows, words, records)
    for word in words:
        for shift in reversed(range(0, _WORD_BITS, digit_bits)):
            _sort_ties(word, shift, position_bits, packed, is_first)
    _write_back(records, packed[: len(rows)] & (1 << position_bits) - 1, points, rows)


def _region_codes(points: Array, rows: Array) -> Array:
    codes = np.empty(len(rows), np.int64)
    _encode(points, rows, codes)
    return codes


@kernel
def _encode(points: Array, rows: Array, codes: Array) -> None:
    for i in range(len(rows)):
        x, y, z = point_at(points, element(rows, i))
        put(codes, i, x >> 16 << 32 | (y >> 16 & 0xFFFF) << 16 | z >> 16 & 0xFFFF)
    for i in range(len(rows)):  # apart from the gathering, so that it vectorises
        high = element(codes, i)
        put(codes, i, region_code(high >> 16, high, high << 16))


@kernel
def _find_buckets(codes: Array, cuts: Array, buckets: Array, counts: Array) -> None:
    """Descend a heap of cuts, in which `i` has the children `2i` and `2i + 1`, with no branch."""
    for i in range(len(codes)):
        node = 1
        while node < len(cuts):
            node = 2 * node + (element(cuts, node) <= element(codes, i))
        put(buckets, i, node - len(cuts))
        put(counts, node - len(cuts), element(counts, node - len(cuts)) + 1)


@kernel
def _deal(
    points: Array, keys: Array, rows: Array, buckets: Array, places: Array,
    new_points: Array, new_keys: Array, new_rows: Array,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        ahead = element(places, element(buckets, min(i + _AHEAD, len(rows) - 1)))
        prefetch(new_points, 3 * ahead + 2)
        prefetch(new_keys, ahead)
        prefetch(new_rows, ahead)
        row, place = element(rows, i), element(places, element(buckets, i))
        put(places, element(buckets, i), place + 1)
        copy_block(points, 3 * row, new_points, 3 * place, 3)
        put(new_keys, place, element(keys, row))
        put(new_rows, place, row)


@kernel
def _fill(points: Array, keys: Array, rows: Array, words: Array, records: Array) -> None:
    size = len(rows)
    for i in range(size):
        copy_block(points, 3 * i, records, 4 * i, 3)
        put(records, 4 * i + 3, element(rows, i))
    for i in range(size):
        put(words, 2 * size + i, element(keys, i) >> np.uint64(64 - _WORD_BITS))
    for i in range(size):
        x, y, z = point_at(points, i)
        put(words, i, region_code(x, y, z))
        put(words, size + i, morton_code(x, y, z))


@kernel
def _sort_ties(word: Array, shift: int, position_bits: int, packed: Array, is_first: Array) -> None:
    """Sort each run of positions that are tied so far by one more digit, which goes above them."""
    positions, start = (1 << position_bits) - 1, 0
    for i in range(len(word)):
        position = element(packed, i) & positions
        put(packed, i, element(word, position) >> shift << position_bits & 2**63 - 1 | position)
    while start < len(word):
        stop = start + 1
        while not element(is_first, stop):
            stop += 1
        if stop - start > 1:
            sort_range(packed, start, stop)
        start = stop
    for i in range(1, len(word)):
        differs = element(packed, i) ^ element(packed, i - 1) > positions
        put(is_first, i, element(is_first, i) | differs)


@kernel
def _write_back(records: Array, order: Array, points: Array, rows: Array) -> None:
    for i in range(len(order)):
        copy_block(records, 4 * element(order, i), points, 3 * i, 3)
        put(rows, i, element(records, 4 * element(order, i) + 3))
