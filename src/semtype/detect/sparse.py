"""The few sparse-matrix idioms that the stages share."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array, row_of_each


def matrix(values: Array | float, rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    """A matrix with sorted rows, in which values for one cell add up."""
    values = np.broadcast_to(np.asarray(values, float), len(rows))
    return csr_array((values, (rows, columns)), shape=shape)


def entries(table: csr_array) -> tuple[Array, Array, Array]:
    """The rows, columns and values of the stored cells, in the order in which they are stored."""
    return row_of_each(table.indptr), table.indices.astype(np.int64), table.data


def with_values(table: csr_array, values: Array) -> csr_array:
    """The same cells with other values, less those that are zero."""
    result = csr_array((values, table.indices, table.indptr), table.shape, float, copy=True)
    result.eliminate_zeros()
    return result


def scaled(table: csr_array, factors: Array) -> csr_array:
    """The same cells, each times its factor."""
    return csr_array((table.data * factors, table.indices, table.indptr), table.shape)


def cells(table: csr_array, rows: Array, columns: Array) -> Array:
    """The values at these cells; 0 beyond the edge."""
    # SciPy's own indexing may scan a whole row for each cell.
    stored_rows, stored_columns, values = entries(table.sorted_indices())
    keys = np.append((stored_rows << 32) + stored_columns, np.iinfo(np.int64).max)
    wanted = (np.asarray(rows, np.int64) << 32) + columns
    found = keys.searchsorted(wanted)
    return np.where(keys[found] == wanted, np.append(values, 0)[found], 0)
