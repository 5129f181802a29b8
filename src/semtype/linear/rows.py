"""Sparse rows as the solvers read them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, frozen, index_type, kernel_rows
from semtype.core.intrinsics import element, prefetch, put
from semtype.core.jit import device, kernel
from semtype.linear.lanes import LANES, as_lanes, lane_blocks, load, spread, store, zero_lanes

_AHEAD = 16  # entries, by which memory is asked for ahead of its use


class Rows(NamedTuple):
    """A CSR matrix as kernels take it."""

    offsets: Array
    columns: Array
    values: Array

    def squared(self) -> "Rows":
        return self._replace(values=frozen(np.square(self.values)))


def dense_rows(matrix: Array) -> csr_array:
    """A dense matrix as a sparse one that keeps its zeros, which is quicker than finding them."""
    count, width = matrix.shape
    columns = np.tile(np.arange(width, dtype=np.int32), count)
    offsets = np.arange(count + 1, dtype=index_type(matrix.size)) * width
    return csr_array((matrix.astype(np.float32).ravel(), columns, offsets), matrix.shape)


@device
def row_product(rows: Rows, row: int, weights: Array) -> Array:
    """A row times (columns x lanes) weights."""
    total = spread(0)
    for at in range(rows.offsets[row], rows.offsets[row + 1]):
        total += element(rows.values, at) * load(weights, element(rows.columns, at))
    return total


@device
def add_row(rows: Rows, row: int, amounts: Array, sums: Array) -> None:
    """Add a row, times an amount in each lane, to (columns x lanes) sums."""
    for at in range(rows.offsets[row], rows.offsets[row + 1]):
        column = element(rows.columns, at)
        store(sums, column, load(sums, column) + element(rows.values, at) * amounts)


def products(rows: Rows, weights: Array) -> Array:
    """`rows @ weights`, in lanes."""
    result = zero_lanes(len(rows.offsets) - 1)
    _multiply(rows, frozen(weights, np.float32), result)
    return result


def weighted_sums(matrix: csr_array, weights: Array) -> tuple[Array, Array]:
    """`matrix @ weights`, and how many of each row's columns have a weight that is not 0."""
    sums = np.zeros((matrix.shape[0], weights.shape[1]), np.float32)
    counts = np.zeros(len(sums), np.int64)
    _add_weights(Rows(*kernel_rows(matrix)), frozen(weights, np.float32), sums, counts)
    return sums, counts


def transposed_products(rows: Rows, chosen: Array, amounts: Array, width: int) -> Array:
    """`rows[chosen].T @ amounts`, in lanes."""
    result = zero_lanes(width)
    _add_rows(rows, frozen(chosen, np.int64), frozen(amounts, np.float32), result)
    return result


def column_sums(matrix: csr_array, rows: Array, amounts: Array, binary: bool) -> Array:
    """`matrix[rows].T @ amounts` without a copy of the rows. `binary` counts each entry as 1."""
    entries = Rows(*kernel_rows(matrix))
    if binary:
        entries = entries._replace(values=frozen(np.ones_like(entries.values)))
    blocks = [
        transposed_products(entries, rows, as_lanes(amounts[:, block]), matrix.shape[1])
        for block in lane_blocks(amounts.shape[1])
    ]
    return (blocks[0] if len(blocks) == 1 else np.hstack(blocks))[:, : amounts.shape[1]]


@kernel
def _multiply(rows: Rows, weights: Array, result: Array) -> None:
    for row in range(len(result)):
        store(result, row, row_product(rows, row, weights))


@kernel
def _add_weights(rows: Rows, weights: Array, sums: Array, counts: Array) -> None:
    classes = weights.shape[1]
    for row in range(len(sums)):
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            ahead = classes * element(rows.columns, min(at + _AHEAD, len(rows.columns) - 1))
            prefetch(weights, ahead)
            prefetch(weights, ahead + classes - 1)
            value, first, weighted = rows.values[at], classes * rows.columns[at], False
            for kind in range(classes):
                weight, place = element(weights, first + kind), classes * row + kind
                put(sums, place, element(sums, place) + value * weight)
                weighted |= weight != 0
            counts[row] += weighted


@kernel
def _add_rows(rows: Rows, chosen: Array, amounts: Array, sums: Array) -> None:
    for i in range(len(chosen)):
        add_row(rows, chosen[i], load(amounts, i), sums)


@dataclass(frozen=True)
class Reduced:
    """Smaller rows, from which a learner with an L2 penalty gets the same solution.

    Most words stand in one row alone, and their weights are in proportion to their values there,
    so each row's own columns become one. The empty rows become two, the last: one for those in a
    class and one for those outside it.
    """

    rows: Rows
    basis: csr_array  # orthonormal (columns x reduced columns): `matrix = reduced @ basis.T`
    filled: Array  # which of the given rows have entries

    @classmethod
    def of(cls, matrix: csr_array, rows: Array) -> "Reduced":
        """For `matrix[rows]`."""
        given, width = Rows(*kernel_rows(matrix)), matrix.shape[1]
        lengths = np.diff(given.offsets)[rows]
        chosen, uses = frozen(rows[lengths > 0], np.int64), np.zeros(width, np.uint8)
        _count_uses(given, chosen, uses)
        offsets, entries = np.zeros(len(chosen) + 3, np.int64), int(lengths.sum())
        columns, values = np.empty(entries, np.int32), np.empty(entries, np.float32)
        merged_into, loadings = np.full(width, -1, np.int32), (uses > 1).astype(np.float32)
        results = Rows(offsets, columns, values), merged_into, loadings
        reduced_width = _merge_columns(given, chosen, frozen(uses), *results)
        offsets[-2:] = end = offsets[-3]
        parts = loadings, merged_into.clip(0), np.arange(width + 1, dtype=np.int32)
        return cls(
            Rows(frozen(offsets), frozen(columns[:end]), frozen(values[:end])),
            csr_array(parts, shape=(width, max(reduced_width, 1))),
            lengths > 0,
        )

    def __len__(self) -> int:
        return len(self.rows.offsets) - 1

    @property
    def width(self) -> int:
        return int(self.basis.shape[1])

    def expanded(self, weights: Array) -> Array:
        """`basis @ weights`, for up to `LANES` classes."""
        count, basis = weights.shape[1], self.basis
        result = np.empty((basis.shape[0] + LANES) * count, np.float32)
        _expand(frozen(basis.indices), frozen(basis.data), frozen(as_lanes(weights)), count, result)
        return result[: -LANES * count].reshape(-1, count)

    def targets(self, targets: Array) -> Array:
        """(rows x classes) booleans as lanes of 1 and 0 for the reduced rows."""
        lanes = zero_lanes(len(self))
        lanes[:-2, : targets.shape[1]], lanes[-2] = targets[self.filled], 1
        return lanes

    def pooled(self, amounts: Array, targets: Array) -> Array:
        """(rows x classes) amounts as lanes for the reduced rows: the empty rows' are added up."""
        pooled, count = zero_lanes(len(self)), amounts.shape[1]
        pooled[:-2, :count] = amounts[self.filled]
        empty, inside = amounts[~self.filled], targets[~self.filled]
        pooled[-2, :count] = np.einsum("rc,rc->c", empty, inside)
        pooled[-1, :count] = np.einsum("rc,rc->c", empty, ~inside)
        return pooled

    def unpooled(self, values: Array, targets: Array) -> Array:
        """Lanes for the reduced rows as (rows x classes): an empty row gets its pool's value."""
        values = values[:, : targets.shape[1]]
        result = np.where(targets, values[-2], values[-1])
        result[self.filled] = values[:-2]
        return result


@kernel
def _expand(merged_into: Array, loadings: Array, weights: Array, count: int, result: Array) -> None:
    """Each column's spare lanes are overwritten by the next column."""
    for column in range(len(loadings)):
        prefetch(weights, LANES * merged_into[min(column + _AHEAD, len(loadings) - 1)])
        store(result[column * count :], 0, loadings[column] * load(weights, merged_into[column]))


@kernel
def _count_uses(rows: Rows, chosen: Array, uses: Array) -> None:
    """In how many of the chosen rows each column stands, up to 2."""
    for row in chosen:
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            column = element(rows.columns, at)
            put(uses, column, min(element(uses, column) + 1, 2))


@kernel
def _merge_columns(
    given: Rows, chosen: Array, uses: Array, reduced: Rows, merged_into: Array, loadings: Array
) -> int:
    """Copy the shared columns, and add one for each row's own. Returns the new width.

    Columns are numbered as they first occur. Rare ones that occur together, as the tags
    around one venue do, then have their weights side by side in memory.
    """
    end = width = 0
    for i in range(len(chosen)):
        start, stop, squares = given.offsets[chosen[i]], given.offsets[chosen[i] + 1], 0.0
        for at in range(start, stop):  # without a branch, which would often be mispredicted
            column, value = element(given.columns, at), element(given.values, at)
            shared, number = element(uses, column) > 1, element(merged_into, column)
            new = shared & (number < 0)
            number += new * (width + 1)
            put(merged_into, column, number)
            put(reduced.columns, end, number)
            put(reduced.values, end, value)
            squares += np.float64(value) * value * (not shared)
            end, width = end + shared, width + new
        if squares > 0:
            length = np.sqrt(squares)
            for at in range(start, stop):
                column = element(given.columns, at)
                if element(uses, column) < 2:
                    merged_into[column], loadings[column] = width, given.values[at] / length
            reduced.columns[end], reduced.values[end] = width, length
            end, width = end + 1, width + 1
        reduced.offsets[i + 1] = end
    return width
