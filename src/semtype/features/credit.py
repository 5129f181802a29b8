"""Passing the credit that a view's columns earned on to the words or events behind them."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, kernel_rows
from semtype.core.jit import kernel
from semtype.features.terms import sparse_rows

Rows = tuple[Array, Array, Array]


def share_out(credit: csr_array, items: csr_array, makeup: csr_array) -> csr_array:
    """Split `credit` (events x columns) among `items` (events x items), keeping its sum.

    `makeup` (items x columns) says what an item adds to each column, and an item gets the part
    of a column's credit that it added.
    """
    shares = np.zeros(len(items.data), np.float32)
    scratch = np.zeros((2, credit.shape[1]))
    _share(kernel_rows(credit), kernel_rows(items), kernel_rows(makeup), scratch, shares)
    return sparse_rows(items.indptr, items.indices, shares, items.shape[1])


@kernel
def _share(credit: Rows, items: Rows, makeup: Rows, scratch: Array, shares: Array) -> None:
    credit_offsets, credit_columns, credit_values = credit
    item_offsets, item_ids, item_weights = items
    offsets, columns, amounts = makeup
    for event in range(len(item_offsets) - 1):
        for at in range(credit_offsets[event], credit_offsets[event + 1]):
            scratch[0, credit_columns[at]] = credit_values[at]
            scratch[1, credit_columns[at]] = 0
        for item in range(item_offsets[event], item_offsets[event + 1]):
            for at in range(offsets[item_ids[item]], offsets[item_ids[item] + 1]):
                scratch[1, columns[at]] += item_weights[item] * amounts[at]
        for item in range(item_offsets[event], item_offsets[event + 1]):
            for at in range(offsets[item_ids[item]], offsets[item_ids[item] + 1]):
                earned, total = scratch[0, columns[at]], scratch[1, columns[at]]
                if total > 0:
                    shares[item] += earned * item_weights[item] * amounts[at] / total
        for at in range(credit_offsets[event], credit_offsets[event + 1]):
            scratch[0, credit_columns[at]] = 0
