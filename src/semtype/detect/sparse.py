"""The few sparse-matrix idioms that the evidence models share."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, row_of_each


def matrix(values: Array | float, rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    """A matrix with sorted rows, in which values for one cell add up."""
    values = np.broadcast_to(np.asarray(values, float), len(rows))
    return csr_array((values, (rows, columns)), shape=shape)


def indicator(labels: Array, count: int, weights: Array | float = 1.0) -> csr_array:
    """The matrix that adds up rows by label (`indicator(...) @ rows`), leaving out label -1."""
    items = np.flatnonzero(labels >= 0)
    values = np.broadcast_to(weights, len(labels))[items]
    return matrix(values, labels[items], items, (count, len(labels)))


def entries(table: csr_array) -> tuple[Array, Array, Array]:
    """The rows, columns and values of the stored cells, in order."""
    table.sort_indices()
    return row_of_each(table.indptr), table.indices.astype(np.int64), table.data


def with_values(table: csr_array, values: Array) -> csr_array:
    """The same cells with other values, less those that are zero."""
    result = csr_array((values, table.indices, table.indptr), table.shape, float, copy=True)
    result.eliminate_zeros()
    return result


def cells(table: csr_array, rows: Array, columns: Array) -> Array:
    """The values at these cells; 0 beyond the edge."""
    # SciPy's own indexing may scan a whole row for each cell.
    stored_rows, stored_columns, values = entries(table)
    keys = np.append((stored_rows << 32) + stored_columns, np.iinfo(np.int64).max)
    wanted = (np.asarray(rows, np.int64) << 32) + columns
    found = keys.searchsorted(wanted)
    return np.where(keys[found] == wanted, np.append(values, 0)[found], 0)


def strongest(groups: Array, values: Array, count: int) -> Array:
    """For each of `count` groups, the position of its largest value (the first), or -1."""
    largest, first = np.full(count, -np.inf), np.full(count, len(groups))
    np.maximum.at(largest, groups, values)
    winners = np.flatnonzero(values == largest[groups])
    np.minimum.at(first, groups[winners], winners)
    return np.where(first < len(groups), first, -1)


def best_columns(table: csr_array) -> tuple[Array, Array]:
    """Each row's largest stored value, as (column, value); (-1, 0) for an empty row."""
    rows, columns, values = entries(table)
    best = strongest(rows, values, table.shape[0])
    return np.append(columns, -1)[best], np.append(values, 0)[best]


def sigmoid(log_odds: Array) -> Array:
    """Log odds as probabilities."""
    return 1 / (1 + np.exp(-np.clip(log_odds, -50, 50)))
