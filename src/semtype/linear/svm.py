"""Linear SVMs for sixteen types at once, by LIBLINEAR's dual coordinate descent.

Hsieh et al. (2008), "A dual coordinate descent method for large-scale linear SVM". Each type is
a problem of its own, but all visit the rows in one order, so a column's weights are one cache line
and one vector instruction. No generator is shared, so fits on several threads repeat.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic
from scipy.sparse import csr_array

from semtype.core.arrays import Array, frozen, kernel_rows
from semtype.core.jit import kernel

LANES = 16
_ONES = np.ones((1, LANES), np.float32)


def lanes(values: Array | int) -> Array:
    """Up to `LANES` columns (or that many rows of zeros) as aligned float32 rows of `LANES`."""
    count = values if isinstance(values, int) else len(values)
    memory = np.zeros((count + 1) * LANES, np.float32)
    start = -memory.ctypes.data // 4 % LANES
    padded = memory[start : start + count * LANES].reshape(count, LANES)
    if not isinstance(values, int):
        padded[:, : values.shape[1]] = values
    return padded


def fit_svms(
    matrix: csr_array,
    rows: Array,
    targets: Array,
    costs: Array,
    *,
    squared: bool = True,
    column_scales: Array | None = None,
    bias: float = 1.0,
    tolerance: float = 0.1,
    most_passes: int = 1000,
) -> tuple[Array, Array]:
    """Weights (columns x types) and intercepts for `matrix[rows]`, for up to `LANES` types.

    `targets` (bool) and `costs` (LIBLINEAR's C) are (rows x types). `column_scales` (columns x
    types) multiplies the prior variance of each weight, and `bias` is that of the intercept.
    """
    count = targets.shape[1]
    scales = _ONES if column_scales is None else lanes(column_scales)
    data = *kernel_rows(matrix), frozen(rows, np.int64)
    curvatures = lanes(len(rows))
    _squared_lengths(*data, frozen(scales), curvatures)
    ridges = 0.5 / costs if squared else np.zeros_like(costs)
    ceilings = np.full_like(costs, np.inf) if squared else costs
    signs = np.where(targets, 1, -1)
    problem = signs, ridges, ceilings, curvatures[:, :count] + bias + ridges
    constants = frozen(np.stack(problem, axis=-1), np.float32)
    duals = np.zeros(targets.shape, np.float32)
    weights, intercepts = lanes(matrix.shape[1]), np.zeros(count)
    random = np.random.default_rng(0)
    for _ in range(most_passes):
        order = frozen(random.permutation(len(rows)))
        fitted = duals, weights, intercepts
        if _descend(*data, order, constants, frozen(scales), bias, lanes(6), *fitted) < tolerance:
            break
    return weights[:, :count], intercepts


def column_sums(matrix: csr_array, rows: Array, amounts: Array, binary: bool) -> Array:
    """`matrix[rows].T @ amounts` without a copy of the rows. `binary` counts each entry as 1."""
    sums = []
    for start in range(0, amounts.shape[1], LANES):
        block, total = amounts[:, start : start + LANES], lanes(matrix.shape[1])
        _add_rows(*kernel_rows(matrix), frozen(rows, np.int64), frozen(lanes(block)), binary, total)
        sums.append(total[:, : block.shape[1]])
    return sums[0] if len(sums) == 1 else np.hstack(sums)


@intrinsic
def _add_product(
    typing_context: Any, target: Any, i: Any, factor: Any, left: Any, j: Any, right: Any, k: Any
) -> Any:
    """`target[i] += factor * left[j] * right[k]` on whole rows, which Numba will not vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def row(at: int) -> Any:
            data = context.make_array(signature.args[at])(context, builder, arguments[at]).data
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[at + 1]])

        int32 = ir.IntType(32)
        first = builder.insert_element(vector(None), arguments[2], int32(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(int32, LANES)(None))
        product = builder.fmul(builder.load(row(3), align=4), builder.load(row(5), align=4))
        total = builder.fadd(builder.load(row(0), align=4), builder.fmul(factors, product))
        builder.store(total, row(0), align=4)

    index = types.int64
    return types.void(target, index, types.float32, left, index, right, index), generate


@kernel
def _add_rows(
    offsets: Array, columns: Array, values: Array, rows: Array, amounts: Array, binary: bool,
    sums: Array,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        for at in range(offsets[rows[i]], offsets[rows[i] + 1]):
            value = np.float32(1) if binary else values[at]
            _add_product(sums, columns[at], value, amounts, i, _ONES, 0)


@kernel
def _squared_lengths(
    offsets: Array, columns: Array, values: Array, rows: Array, scales: Array, lengths: Array
) -> None:
    scaled = len(scales) > 1
    for i in range(len(rows)):
        for at in range(offsets[rows[i]], offsets[rows[i] + 1]):
            square = values[at] * values[at]
            _add_product(lengths, i, square, scales, columns[at] * scaled, _ONES, 0)


@kernel
def _descend(
    offsets: Array, columns: Array, values: Array, rows: Array, order: Array, constants: Array,
    scales: Array, bias: float, scratch: Array, duals: Array, weights: Array, intercepts: Array,
) -> float:  # fmt: skip
    """One pass over the rows. Returns the widest range of projected gradients that it met."""
    scaled = len(scales) > 1
    lowest = highest = 0.0
    for i in order:
        start, stop = offsets[rows[i]], offsets[rows[i] + 1]
        for part in range(4):  # four partial sums, so that no addition waits for the last
            for lane in range(LANES):
                scratch[part, lane] = 0
        for at in range(start, stop):
            _add_product(scratch, (at - start) & 3, values[at], weights, columns[at], _ONES, 0)
        moved = False
        for lane in range(len(intercepts)):
            sign, ridge = constants[i, lane, 0], constants[i, lane, 1]
            ceiling, curvature = constants[i, lane, 2], constants[i, lane, 3]
            score = scratch[0, lane] + scratch[1, lane] + scratch[2, lane] + scratch[3, lane]
            old = duals[i, lane]
            gradient = sign * (score + intercepts[lane]) - 1 + ridge * old
            step = np.float32(0)
            if (old > 0 or gradient < 0) and (old < ceiling or gradient > 0):
                lowest, highest = min(lowest, gradient), max(highest, gradient)
                duals[i, lane] = min(max(old - gradient / curvature, 0), ceiling)
                step = (duals[i, lane] - old) * sign
                intercepts[lane] += bias * step
                moved = True
            scratch[4, lane] = step
        if moved:
            for at in range(start, stop):
                column = columns[at]
                _add_product(weights, column, values[at], scales, column * scaled, scratch, 4)
    return highest - lowest
