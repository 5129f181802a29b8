"""Long rows without their smallest entries, which add little to any product of two rows."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, frozen, kernel_rows
from semtype.core.jit import kernel

_SHIFT = 20  # a positive float32's bits order as it does; those above these give steps of 9%


def shortened(matrix: csr_array, lost_share: float, least_entries: int) -> csr_array:
    """Rows of positive values, each less the smallest that hold `lost_share` of its squares.

    A row keeps its length, and at least `least_entries` entries or all that it has.
    """
    offsets, columns, values = kernel_rows(matrix)
    kept = np.zeros_like(offsets), np.empty_like(columns), np.empty_like(values)
    steps = frozen(values.view(np.uint32))
    _shorten(offsets, columns, values, steps, lost_share, least_entries, *kept)
    end = kept[0][-1]
    parts = kept[2][:end].copy(), kept[1][:end].copy(), kept[0].astype(matrix.indptr.dtype)
    return csr_array(parts, matrix.shape)


@kernel
def _shorten(
    offsets: Array, columns: Array, values: Array, bits: Array, lost_share: float, least: int,
    new_offsets: Array, new_columns: Array, new_values: Array,
) -> None:  # fmt: skip
    counts, squares = np.zeros(1 << 32 - _SHIFT, np.int64), np.zeros(1 << 32 - _SHIFT)
    end = 0
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        lowest_step, scale = 0, 1.0
        if stop - start > least:
            for step in range(len(counts)):
                counts[step], squares[step] = 0, 0.0
            total = lost = 0.0
            for at in range(start, stop):
                counts[bits[at] >> _SHIFT] += 1
                squares[bits[at] >> _SHIFT] += values[at] * values[at]
                total += values[at] * values[at]
            left = stop - start
            while left - counts[lowest_step] >= least:
                if lost + squares[lowest_step] > lost_share * total:
                    break
                left, lost = left - counts[lowest_step], lost + squares[lowest_step]
                lowest_step += 1
            scale = np.sqrt(total / (total - lost))
        for at in range(start, stop):
            new_columns[end], new_values[end] = columns[at], values[at] * scale
            end += bits[at] >> _SHIFT >= lowest_step
        new_offsets[row + 1] = end
