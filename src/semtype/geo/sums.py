"""Equations 5 to 8 as one operation: weigh neighbours by distance and add up their sparse rows."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from semtype.arrays import Array, frozen
from semtype.errors import DamagedError, InputError
from semtype.geo.search import Neighbours
from semtype.geo.sphere import gaussian
from semtype.intrinsics import copy_block, element, prefetch, put
from semtype.jit import device, kernel
from semtype.memory import Growing, available_bytes

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NO_VALUES = frozen([], np.float64)
_BLOCK = 16  # entries copied at once: a cache line, and more than most photos have tags
_STAGE = 2048  # entries laid end to end before they are added
_AHEAD = 16
_NEGLIGIBLE = 1e-150


class Rows(NamedTuple):
    """Compressed sparse rows."""

    offsets: Array
    columns: Array
    values: Array

    def matrix(self, width: int) -> "csr_array":
        """These rows for SciPy, with the int32 indices that liblinear needs where they fit."""
        from scipy.sparse import csr_array

        offsets = self.offsets.astype(np.int32) if len(self.columns) < 2**31 else self.offsets
        return csr_array((self.values, self.columns, offsets), shape=(len(offsets) - 1, width))


def stacked(pieces: Iterable[Rows]) -> Rows:
    """Consecutive runs of rows as one. Refuses a result that would not fit in memory."""
    offsets, columns, values = Growing(np.int64, 0), Growing(np.int32), Growing(np.float32)
    most = available_bytes() // 16
    for piece in pieces:
        offsets.append(piece.offsets[1:] + len(columns))
        columns.append(piece.columns)
        values.append(piece.values)
        if len(columns) > most:
            raise InputError(
                f"The first {len(offsets) - 1:,} rows already take {8e-9 * len(columns):.1f} GB, "
                "half of the memory. Ask for fewer points at once, or stream them with "
                "`semtype features -o FILE.h5` or `Corpus.document_pieces`."
            )
    return Rows(offsets.array(), columns.array(), values.array())


class RowSummer:
    """Sums rows of one sparse matrix, whose values are positive, or all 1 if there are none.

    It may be used from several threads at once.
    """

    def __init__(self, offsets: Array, columns: Array, width: int, values: Array = _NO_VALUES):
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
        weights = np.empty(len(rows))
        _weigh(offsets, km, frozen(point_weights, np.float64), float(sigma_km or 0), weights)
        if shares is not None:
            weights *= shares[first:last]
        try:
            totals = self._spare_totals.pop()
        except IndexError:
            totals = np.zeros(self.width)
        *summed, sound = _add_rows(
            frozen(offsets[groups]), rows, weights, *self._rows, totals, unit
        )
        if not sound:
            raise DamagedError
        self._spare_totals.append(totals)  # zero again, and too large to allocate for each call
        return Rows(*summed)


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
def _add_staged(
    staged: Array, amounts: Array, count: int, totals: Array, touched: Array, filled: int
) -> int:
    """Add the staged entries to `totals`, listing each column once. Returns -1 for a bad one."""
    highest = np.uint32(0)
    for i in range(count):
        highest = max(highest, np.uint32(element(staged, i)))
    if count and highest >= len(totals):
        return -1
    for i in range(count):
        prefetch(totals, element(staged, i + 2 * _AHEAD))
        column = element(staged, i)
        total = element(totals, column)
        put(touched, filled, column)
        filled += total == 0
        put(totals, column, total + element(amounts, i))
    return filled


@kernel
def _add_rows(
    groups: Array, rows: Array, weights: Array, offsets: Array, columns: Array, values: Array,
    totals: Array, unit: bool,
) -> tuple[Array, Array, Array, bool]:  # fmt: skip
    """Rows are a few entries long, so they are staged end to end and added in one flat loop."""
    starts, stops = np.empty(len(rows) + _AHEAD, np.int64), np.empty(len(rows), np.int64)
    room, sound = 1, True
    for group in range(len(groups) - 1):
        entries = 0
        for i in range(groups[group], groups[group + 1]):
            prefetch(offsets, element(rows, min(i + 2 * _AHEAD, len(rows) - 1)))
            start, stop = element(offsets, element(rows, i)), element(offsets, element(rows, i) + 1)
            sound &= (start >= 0) & (start <= stop) & (stop <= len(columns))
            put(starts, i, start)
            put(stops, i, stop if element(weights, i) > _NEGLIGIBLE else start)
            entries += stop - start
        room += min(entries, len(totals)) if sound else 0

    ends = np.empty(len(groups), np.int64)
    touched, sums = np.empty(room, np.int32), np.empty(room, np.float32)
    staged, amounts = np.empty(_STAGE + 3 * _AHEAD, np.int32), np.empty(_STAGE + _BLOCK)
    ends[0] = filled = 0
    for group in range(len(groups) - 1 if sound else 0):
        count = 0
        for i in range(groups[group], groups[group + 1]):
            prefetch(columns, element(starts, i + _AHEAD))
            prefetch(columns, element(starts, i + _AHEAD) + _BLOCK - 1)
            start, stop, weight = element(starts, i), element(stops, i), element(weights, i)
            while start < stop:
                size = min(stop - start, _BLOCK)
                if len(values) or start + _BLOCK > len(columns):
                    for j in range(size):
                        staged[count + j] = columns[start + j]
                        amounts[count + j] = weight * values[start + j] if len(values) else weight
                else:
                    copy_block(columns, start, staged, count, _BLOCK)
                    for j in range(_BLOCK):
                        put(amounts, count + j, weight)
                start, count = start + size, count + size
                if count >= _STAGE:
                    filled, count = _add_staged(staged, amounts, count, totals, touched, filled), 0
                    if filled < 0:
                        return ends, touched, sums, False
        filled = _add_staged(staged, amounts, count, totals, touched, filled)
        if filled < 0:
            return ends, touched, sums, False
        square = 0.0
        for i in range(ends[group], filled):
            total = element(totals, element(touched, i))
            put(totals, element(touched, i), 0.0)
            put(sums, i, total)
            square += total * total
        if unit:
            scale = 1 / math.sqrt(square)
            for i in range(ends[group], filled):
                put(sums, i, element(sums, i) * scale)
        ends[group + 1] = filled
    return ends, touched[:filled], sums[:filled], sound
