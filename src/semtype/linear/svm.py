"""Linear SVMs, one class against the rest, by LIBLINEAR's dual coordinate descent.

Hsieh et al. (2008), "A dual coordinate descent method for large-scale linear SVM". Each class is
a problem of its own, but sixteen visit the rows together, a lane each. No generator is shared, so
fits on several threads repeat.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, frozen
from semtype.core.intrinsics import element, prefetch
from semtype.core.jit import device, kernel
from semtype.core.threads import map_ranges, ordered_map
from semtype.linear.lanes import (
    LANES,
    any_positive,
    as_lanes,
    lane_blocks,
    load,
    maximum,
    minimum,
    spread,
    store,
    where_positive,
    zero_lanes,
)
from semtype.linear.rows import Reduced, Rows, add_row, products, row_product
from semtype.linear.solution import Linear, WarmStart

# A row's own curvature includes the intercept's, which the other rows soon take back, so a longer
# step saves about a sixth of the passes.
_OVERRELAXATION = 1.3
_ROWS_A_REVISIT = 8
# After each whole pass come a few over the rows that were still far from their optimum, which are
# mostly near-copies with different classes. That saves about a quarter of the work.
_SHORT_PASSES, _FAR_SHARE = 3, 0.25  # the share is of the tolerance
_PREFETCHED_ENTRIES = 256
_TINY = 1e-30


class _Problem(NamedTuple):
    """The constants of the dual problem, as (rows x lanes)."""

    signs: Array
    ridges: Array  # what the squared hinge adds to the Gram matrix's diagonal
    ceilings: Array  # of the duals
    rates: Array  # 1 / the whole diagonal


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
    warm: WarmStart | None = None,
) -> Linear:
    """An SVM for each class on `matrix[rows]`, with the squared or the plain hinge loss.

    `targets` (bool) and `costs` are (rows x classes). A cost is LIBLINEAR's C, and 0 leaves a row
    out. `column_scales` (columns x classes) multiplies the prior variance of each weight, and
    `bias` is that of the intercept.
    """
    reduced = Reduced.of(matrix, rows)
    solver = _Solver(reduced, squared, bias, tolerance, most_passes)
    if warm is not None and warm.duals is None:
        warm.duals = np.zeros(targets.shape, np.float32)

    def fit(block: slice) -> Linear:
        duals = None if warm is None or warm.duals is None else warm.duals[:, block]
        if column_scales is None:
            weights, intercepts = solver.solve(targets[:, block], costs[:, block], duals)
            return Linear(reduced.expanded(weights), intercepts)
        scales = np.asarray(column_scales[:, block], np.float32)
        merged = reduced.basis.power(2).T @ scales
        weights, intercepts = solver.solve(targets[:, block], costs[:, block], duals, merged)
        return Linear(reduced.expanded(weights / np.maximum(merged, _TINY)) * scales, intercepts)

    return Linear.joined(ordered_map(fit, lane_blocks(targets.shape[1])))


def fit_dual_svms(matrix: csr_array, targets: Array, costs: Array, tolerance: float) -> Array:
    """Squared-hinge SVMs as (rows x classes) coefficients, for rows far fewer than the columns.

    The scores of new rows are `(new @ matrix.T + 1) @ coefficients`.
    """
    solver = _Solver(Reduced.of(matrix, np.arange(len(targets))), True, 1.0, tolerance, 5_000)
    duals = np.zeros(targets.shape, np.float32)

    def fit(start: int, stop: int) -> None:
        solver.solve(targets[:, start:stop], costs[:, start:stop], duals[:, start:stop])

    map_ranges(fit, targets.shape[1], LANES, "Training classifiers")
    return np.where(targets, duals, -duals)


@dataclass(frozen=True)
class _Solver:
    reduced: Reduced
    squared: bool
    bias: float
    tolerance: float
    most_passes: int

    def solve(
        self, targets: Array, costs: Array, row_duals: Array | None, scales: Array | None = None
    ) -> Linear:
        """Up to `LANES` classes, over the reduced columns. `row_duals` is read and overwritten."""
        reduced, count = self.reduced, targets.shape[1]
        cost = reduced.pooled(costs, targets)
        scales = frozen(zero_lanes(0) if scales is None else as_lanes(scales))
        problem = self._problem(2 * reduced.targets(targets) - 1, cost, scales)
        duals, weights = zero_lanes(len(reduced)), zero_lanes(reduced.width + 1)
        if row_duals is not None:
            np.minimum(reduced.pooled(row_duals, targets), problem.ceilings, out=duals)
        order = np.arange(len(reduced))
        if not reduced.filled.all():  # the pooled rows hold the intercept in place
            order = np.append(order, np.tile(order[-2:], len(order) // _ROWS_A_REVISIT))
        limits = float(self.bias), float(self.tolerance), self.most_passes
        _descend(reduced.rows, problem, scales, *limits, order, duals, weights)
        if row_duals is not None:
            row_duals[:] = reduced.unpooled(duals / np.maximum(cost, _TINY), targets) * costs
        return Linear(weights[:-1, :count], weights[-1, :count].astype(float))

    def _problem(self, signs: Array, costs: Array, scales: Array) -> _Problem:
        variances = scales if len(scales) else np.ones((self.reduced.width, LANES), np.float32)
        lengths = products(self.reduced.rows.squared(), variances)
        ridges, ceilings = np.zeros_like(costs), costs
        if self.squared:
            np.divide(0.5, costs, out=ridges, where=costs > 0)
            ceilings = np.where(costs > 0, np.float32(np.inf), 0)
        rates = _OVERRELAXATION / (lengths + ridges + self.bias)
        return _Problem(*(frozen(x, np.float32) for x in (signs, ridges, ceilings, rates)))


@kernel
def _descend(
    rows: Rows, problem: _Problem, scales: Array, bias: float, tolerance: float, most_passes: int,
    order: Array, duals: Array, weights: Array,
) -> None:  # fmt: skip
    """Pass over the rows until each lane's projected gradients lie within `tolerance`.

    The last row of `weights` gets the intercepts. `scales` may be empty.
    """
    intercepts, random = spread(0), np.uint64(0)
    for row in range(len(duals)):
        if any_positive(load(duals, row)):
            amounts = load(duals, row) * load(problem.signs, row)
            _add_scaled_row(rows, row, amounts, scales, weights)
            intercepts += bias * amounts
    active, short_passes, visits_left = len(order), 0, most_passes * len(order)
    while visits_left > 0:
        random = _shuffle(order, active, random)
        lowest = highest = spread(0)
        far = 0
        for i in range(active):
            _prefetch_row(rows, problem, duals, order[min(i + 2, active - 1)])
            row = order[i]
            sign, old = load(problem.signs, row), load(duals, row)
            score = row_product(rows, row, weights) + intercepts
            gradient = sign * score - 1 + load(problem.ridges, row) * old
            free = old - gradient * load(problem.rates, row)
            new = minimum(maximum(free, 0), load(problem.ceilings, row))
            moved = maximum(new - old, old - new)
            if any_positive(moved):
                projected = where_positive(moved, gradient)
                lowest, highest = minimum(lowest, projected), maximum(highest, projected)
                store(duals, row, new)
                _add_scaled_row(rows, row, (new - old) * sign, scales, weights)
                intercepts += bias * (new - old) * sign
                if any_positive(maximum(projected, 0 - projected) - _FAR_SHARE * tolerance):
                    order[i], order[far] = order[far], row
                    far += 1
        solved = not any_positive(highest - lowest - tolerance)
        if solved and active == len(order):
            break
        visits_left -= active
        if solved or short_passes == _SHORT_PASSES:
            active, short_passes = len(order), 0
        else:
            active, short_passes = far, short_passes + 1
    store(weights, len(weights) - 1, intercepts)


@device
def _prefetch_row(rows: Rows, problem: _Problem, duals: Array, row: int) -> None:
    """Rows come in random order, which the processor cannot foresee."""
    for array in (problem.signs, problem.ridges, problem.ceilings, problem.rates):
        prefetch(array, row * LANES)
    prefetch(duals, row * LANES)
    start = rows.offsets[row]
    for at in range(start, min(rows.offsets[row + 1], start + _PREFETCHED_ENTRIES), LANES):
        prefetch(rows.columns, at)
        prefetch(rows.values, at)


@device
def _add_scaled_row(rows: Rows, row: int, amounts: Array, scales: Array, weights: Array) -> None:
    if not len(scales):
        add_row(rows, row, amounts, weights)
        return
    for at in range(rows.offsets[row], rows.offsets[row + 1]):
        column = element(rows.columns, at)
        change = element(rows.values, at) * amounts * load(scales, column)
        store(weights, column, load(weights, column) + change)


@device
def _shuffle(order: Array, count: int, state: np.uint64) -> np.uint64:
    """Shuffle the first `count`, by Knuth's linear congruential generator. Returns its state."""
    for last in range(count - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> np.uint64(32)) * np.uint64(last + 1) >> np.uint64(32)
        order[last], order[other] = order[other], order[last]
    return state
