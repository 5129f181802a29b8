import numpy as np
from scipy import sparse

from semtype.linear.shortening import shortened


def test_a_row_loses_only_its_smallest_entries_and_keeps_its_length():
    random = np.random.default_rng(0)
    rows = random.permuted(np.ones((5, 1)) / np.arange(1, 2001), axis=1)
    rows[1, 20:], rows[2], rows[3] = 0, 0, 0.5
    rows[4, 0] = 1000  # alone it has nearly all of the row's length
    short = shortened(sparse.csr_array(rows, dtype="f"), 0.01, 20).toarray()
    np.testing.assert_allclose(np.linalg.norm(short, axis=1), np.linalg.norm(rows, axis=1), 1e-5)
    np.testing.assert_array_equal(short[1:4], rows[1:4].astype("f"))
    kept = short[0] > 0
    assert rows[0, kept].min() > rows[0, ~kept].max()
    assert 0.008 < (rows[0, ~kept] ** 2).sum() / (rows[0] ** 2).sum() <= 0.01
    assert 20 <= np.count_nonzero(short[4]) <= 23
