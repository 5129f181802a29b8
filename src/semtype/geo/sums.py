"""Equations 5 to 8 as one operation: weigh neighbours by distance and add up their sparse rows."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from semtype.core.arrays import Array, frozen, index_type
from semtype.core.errors import DamagedError, InputError
from semtype.core.intrinsics import copy_block, element, prefetch, put
from semtype.core.jit import device, kernel
from semtype.core.memory import available_bytes
from semtype.core.threads import ordered_map
from semtype.geo.search import Neighbours
from semtype.geo.simd import fill_block
from semtype.geo.sphere import gaussian

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NO_VALUES = frozen([], np.float64)
_BLOCK = 16  # entries copied at once: a cache line, and more than most photos have tags
_STAGE = 4096  # entries laid end to end before they are added
_ROWS_AHEAD = 64  # how far ahead of its use memory is asked for
_BURST_ROWS = 256
_ENTRIES_AHEAD, _SLOTS_AHEAD = 256, 32
_STAGE_ROOM = _STAGE + _BLOCK + _ENTRIES_AHEAD
# A row is summed in a hash table that fits the cache or, if too long, in a total for every column.
_SLOTS_AN_ENTRY, _FEWEST_SLOTS, _MOST_SLOT_BITS = 1.25, 2048, 15
_DENSE = 0  # in place of the table's bits
_NEGLIGIBLE = 1e-30  # less might round to zero, which marks a column as not yet seen


class Rows(NamedTuple):
    """Compressed sparse rows."""

    offsets: Array
    columns: Array
    values: Array

    def matrix(self, width: int) -> "csr_array":
        """These rows for SciPy."""
        from scipy.sparse import csr_array

        offsets = self.offsets.astype(index_type(len(self.columns)), copy=False)
        return csr_array((self.values, self.columns, offsets), shape=(len(offsets) - 1, width))


class _Stack:
    """Room for the pieces of one result, in one block unless its size was guessed too small."""

    def __init__(self, rows: int) -> None:
        self.offsets, self.rows_done = np.zeros(rows + 1, np.int64), 0
        self._blocks, self._used = [(np.empty(0, np.int32), np.empty(0, np.float32))], 0

    def reserve(self, piece: Rows, most: int) -> tuple[Array, Array]:
        """Where the next piece's columns and values belong."""
        first, size = self.rows_done, len(piece.columns)
        self.rows_done += len(piece.offsets) - 1
        self.offsets[first : self.rows_done + 1] = self.offsets[first] + piece.offsets.astype(int)
        if self._used + size > len(self._blocks[-1][0]):
            columns, values = self._blocks[-1]
            self._blocks[-1] = columns[: self._used], values[: self._used]
            rows_left = len(self.offsets) - 1 - self.rows_done
            rest = 4 * self.offsets[self.rows_done] * rows_left / self.rows_done
            room = size + min(int(rest), most)  # what is never touched takes no memory
            self._blocks.append((np.empty(room, np.int32), np.empty(room, np.float32)))
            self._used = 0
        (columns, values), theirs = self._blocks[-1], slice(self._used, self._used + size)
        self._used += size
        return columns[theirs], values[theirs]

    def finish(self) -> Rows:
        for array in self._blocks[-1]:  # SciPy would copy a view of a much larger array
            array.resize(self._used, refcheck=False)
        if len(self._blocks) <= 2:
            return Rows(self.offsets, *self._blocks[-1])
        return Rows(self.offsets, *map(np.concatenate, zip(*self._blocks, strict=True)))


def stacked(pieces: Iterable[Sequence[Rows]], rows: int, results: int) -> list[Rows]:
    """Join the pieces of some results of `rows` rows each, which come side by side.

    Refuses results that would not fit in memory.
    """
    stacks, most = [_Stack(rows) for _ in range(results)], available_bytes() // 16

    def placed() -> Iterator[tuple[Rows, Array, Array]]:
        entries = 0
        for side_by_side in pieces:
            for stack, piece in zip(stacks, side_by_side, strict=True):
                yield piece, *stack.reserve(piece, most)
                entries += len(piece.columns)
            if entries > most:
                raise InputError(
                    f"The first {stack.rows_done:,} of {rows:,} rows take {8e-9 * entries:.1f} GB, "
                    "half of the memory. Ask for fewer points at once, or stream them with "
                    "`semtype features -o FILE.h5` or `Corpus.document_pieces`."
                )

    def copy(job: tuple[Rows, Array, Array]) -> None:
        piece, columns, values = job
        columns[:], values[:] = piece.columns, piece.values

    # On all threads, since touching fresh memory can cost more than summing did.
    for _ in ordered_map(copy, placed(), ahead=1):
        pass
    return [stack.finish() for stack in stacks]


class RowSummer:
    """Sums rows of one sparse matrix, whose values are positive, or all 1 if there are none.

    It may be used from several threads at once.
    """

    def __init__(
        self, offsets: Array, columns: Array, width: int, values: Array = _NO_VALUES
    ) -> None:
        self._rows = (
            frozen(offsets, np.int64),
            frozen(columns, np.int32),
            frozen(values, np.float64),
        )
        self.width = width
        self._spare_totals: list[Array] = []

    def __call__(
        self,
        neighbours: Neighbours,
        point_weights: Array,
        groups: Array,
        *,
        sigma_km: float | None,
        shares: Array | None = None,
        unit: bool = False,
    ) -> Rows:
        """A float32 row for each group of points, with its columns in no order.

        A neighbour at distance d counts as its point's weight, times its share if given, times
        the Gaussian of d, or without `sigma_km` times 1 / (1 + d). `unit` scales rows to length 1.
        """
        first, last = neighbours.offsets[[0, -1]]
        offsets = frozen(neighbours.offsets - first)
        rows, km = frozen(neighbours.rows[first:last], np.int32), frozen(neighbours.km[first:last])
        weights = np.empty(len(rows), np.float64)
        _weigh(offsets, km, frozen(point_weights, np.float64), float(sigma_km or 0), weights)
        if shares is not None:
            weights *= shares[first:last]
        return self._summed(frozen(offsets[groups]), rows, weights, unit)

    def _summed(self, groups: Array, rows: Array, weights: Array, unit: bool) -> Rows:
        (offsets, columns, values), sizes = self._rows, np.empty(len(groups) - 1, np.int64)
        spans = np.empty(2 * (len(rows) + _ROWS_AHEAD), np.int64)
        if not _find_rows(groups, rows, weights, offsets, len(columns), spans, sizes):
            raise DamagedError
        slot_bits = np.frexp(np.maximum(_SLOTS_AN_ENTRY * sizes, _FEWEST_SLOTS - 1))[1]
        slot_bits[slot_bits > _MOST_SLOT_BITS] = _DENSE
        try:
            totals = self._spare_totals.pop()
        except IndexError:  # what is never touched takes no memory
            totals = np.zeros(max(self.width, 2 << _MOST_SLOT_BITS))
        staged, homes = np.empty((2, _STAGE_ROOM), np.int32)
        stage = staged, np.empty(_STAGE_ROOM, np.float32), homes
        ends, room = np.zeros(len(groups), np.int64), np.minimum(sizes, self.width).sum() + 1
        found, sums = np.empty(room, np.int32), np.empty(room, np.float32)
        source, table = (spans, weights, columns, values), (slot_bits, totals.view(int), totals)
        if not _add_rows(groups, *source, self.width, *stage, *table, unit, ends, found, sums):
            raise DamagedError
        self._spare_totals.append(totals)  # zero again, and too large to allocate for each call
        return Rows(ends, found[: ends[-1]], sums[: ends[-1]])


@kernel
def _weigh(
    offsets: Array, km: Array, point_weights: Array, sigma_km: float, weights: Array
) -> None:
    for point in range(len(point_weights)):
        weight = point_weights[point]
        if sigma_km:
            for i in range(offsets[point], offsets[point + 1]):
                sigmas = min(element(km, i) * (1 / sigma_km), 2.0)
                put(weights, i, weight * gaussian(sigmas * sigmas))
        else:
            for i in range(offsets[point], offsets[point + 1]):
                put(weights, i, weight / (1 + element(km, i)))


@device
def _request_pages(array: Array, positions: Array, stride: int, row: int, rows: int) -> None:
    """Now and then, prefetch a sample of the rows to come: in a burst, their page walks overlap."""
    if row & _BURST_ROWS - 1 == 0:
        for ahead in range(row + _BURST_ROWS, min(row + 2 * _BURST_ROWS, rows), 4):
            prefetch(array, element(positions, stride * ahead))


@kernel
def _find_rows(
    groups: Array, rows: Array, weights: Array, offsets: Array, size: int,
    spans: Array, sizes: Array,
) -> bool:  # fmt: skip
    """Look up each neighbour's entries, and count each group's. Returns False for damage."""
    for group in range(len(sizes)):
        entries = 0
        for i in range(element(groups, group), element(groups, group + 1)):
            _request_pages(offsets, rows, 1, i, len(rows))
            prefetch(offsets, element(rows, min(i + _ROWS_AHEAD, len(rows) - 1)))
            start, stop = element(offsets, element(rows, i)), element(offsets, element(rows, i) + 1)
            if (start < 0) | (stop < start) | (stop > size):
                return False
            put(spans, 2 * i, start)
            put(spans, 2 * i + 1, stop if element(weights, i) > _NEGLIGIBLE else start)
            entries += stop - start
        put(sizes, group, entries)
    return True


@device
def _stage(
    columns: Array, values: Array, start: int, size: int, weight: float,
    staged: Array, amounts: Array, count: int,
) -> None:  # fmt: skip
    """Lay up to a block of one row's entries after those already staged."""
    if len(values) or start + _BLOCK > len(columns):
        for j in range(size):
            amount = weight * element(values, start + j) if len(values) else weight
            put(staged, count + j, element(columns, start + j))
            put(amounts, count + j, max(amount, _NEGLIGIBLE))
    else:
        copy_block(columns, start, staged, count, _BLOCK)
        fill_block(amounts, count, np.float32(weight), _BLOCK)


@device
def _add_dense(
    staged: Array, amounts: Array, start: int, stop: int, totals: Array, found: Array, filled: int
) -> int:
    """Add entries to `totals`, and list each column the first time, without a branch."""
    for i in range(start, stop):
        prefetch(totals, element(staged, i + _ENTRIES_AHEAD))
        column = element(staged, i)
        total = element(totals, column)
        put(totals, column, total + element(amounts, i))
        put(found, filled, column)
        filled += total == 0
    return filled


@device
def _add_hashed(
    staged: Array, amounts: Array, start: int, stop: int, bits: int, homes: Array,
    keys: Array, totals: Array, found: Array, filled: int,
) -> int:  # fmt: skip
    """Add entries to a hash table of `2**bits` slots, and list each slot the first time.

    A slot is a total and then its column plus one: `keys` is a view of `totals`.
    """
    for i in range(start, stop):
        spread = np.uint32(element(staged, i) * 0x9E3779B1)  # Fibonacci hashing
        put(homes, i, np.uint32(spread >> np.uint32(32 - bits)) << np.uint32(1))
    for i in range(start, stop):
        prefetch(keys, element(homes, i + _SLOTS_AHEAD))
        key, slot = element(staged, i) + 1, np.int64(element(homes, i))
        held = element(keys, slot + 1)
        while held * (held ^ key):  # one branch, taken only for a collision
            slot = (slot + 2) & (2 << bits) - 1
            held = element(keys, slot + 1)
        put(keys, slot + 1, key)
        put(totals, slot, element(totals, slot) + element(amounts, i))
        put(found, filled, slot)
        filled += held == 0
    return filled


@device
def _finish(
    keys: Array, totals: Array, bits: int, found: Array, sums: Array,
    start: int, stop: int, unit: bool,
) -> None:  # fmt: skip
    """Move a row from `totals`, which are then zero again, to `found` and `sums`."""
    square = 0.0
    for i in range(start, stop):
        slot = element(found, i)
        if bits == _DENSE:
            prefetch(totals, element(found, min(i + _ROWS_AHEAD, stop - 1)))
        else:
            put(found, i, element(keys, slot + 1) - 1)
            put(keys, slot + 1, 0)
        total = element(totals, slot)
        put(totals, slot, 0.0)
        put(sums, i, total)
        square += total * total
    scale = 1 / math.sqrt(square) if unit else 1.0
    for i in range(start, stop):
        put(sums, i, element(sums, i) * scale)


@kernel
def _add_rows(
    groups: Array, spans: Array, weights: Array, columns: Array, values: Array, width: int,
    staged: Array, amounts: Array, homes: Array, slot_bits: Array, keys: Array, totals: Array,
    unit: bool, ends: Array, found: Array, sums: Array,
) -> bool:  # fmt: skip
    """Rows are a few entries long, so they are staged end to end and added in flat loops."""
    group = neighbour = filled = 0
    while group < len(slot_bits):
        # Until a group before `last` is summed, `ends` says where it ends in the stage.
        size, last = 0, group
        while size < _STAGE and last < len(slot_bits):
            if neighbour == element(groups, last + 1):
                last += 1
                put(ends, last, size)
                continue
            _request_pages(columns, spans, 2, neighbour, len(weights))
            prefetch(columns, element(spans, 2 * (neighbour + _ROWS_AHEAD)))
            prefetch(columns, element(spans, 2 * (neighbour + _ROWS_AHEAD)) + _BLOCK - 1)
            start, stop = element(spans, 2 * neighbour), element(spans, 2 * neighbour + 1)
            step = min(stop - start, _BLOCK)
            _stage(columns, values, start, step, element(weights, neighbour), staged, amounts, size)
            size += step
            if stop - start > _BLOCK:
                put(spans, 2 * neighbour, start + _BLOCK)
            else:
                neighbour += 1

        highest = np.uint32(0)
        for i in range(size):
            highest = max(highest, np.uint32(element(staged, i)))
        if size and highest >= width:
            return False
        start = 0
        while group < len(slot_bits):
            first, bits = element(ends, group), element(slot_bits, group)
            stop = element(ends, group + 1) if group < last else size
            if bits == _DENSE:
                filled = _add_dense(staged, amounts, start, stop, totals, found, filled)
            else:
                filled = _add_hashed(
                    staged, amounts, start, stop, bits, homes, keys, totals, found, filled
                )
            if group == last:
                break
            _finish(keys, totals, bits, found, sums, first, filled, unit)
            group, start = group + 1, stop
            put(ends, group, filled)
    return True
