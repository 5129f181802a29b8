import numpy as np
import pytest
from scipy import sparse

from semtype.core.arrays import offsets_of
from semtype.geo.search import Neighbours
from semtype.geo.sums import RowSummer


@pytest.mark.parametrize("with_values", [False, True])
def test_short_and_long_rows_equal_scipys_product(with_values):
    random = np.random.default_rng(0)
    table = sparse.random_array((3000, 200_000), density=1e-4, format="csr", rng=random)
    table.data = 0.5 + table.data if with_values else np.ones(table.nnz)
    offsets = offsets_of([3, 0, 9000, 1, 80, 1200, 0, 5000, 16])  # hashed and dense, in turn
    rows, km = random.integers(3000, size=offsets[-1]), random.random(offsets[-1])
    expected = sparse.csr_array((1 / (1 + km), rows, offsets), shape=(9, 3000)) @ table
    add = RowSummer(table.indptr, table.indices, 200_000, table.data[: table.nnz * with_values])
    for _ in ("with new scratch space", "with that of the first call"):
        summed = add(Neighbours(offsets, rows, km), np.ones(9), np.arange(10), sigma_km=None)
        assert len(summed.columns) == expected.nnz
        assert np.allclose(summed.matrix(200_000).toarray(), expected.toarray(), rtol=1e-6, atol=0)
