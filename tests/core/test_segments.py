import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from semtype.core import segments

COUNT = 12


@pytest.fixture(params=[0, 1, 200])
def items(request):
    """Labels with gaps and with -1, and values with ties."""
    random = np.random.default_rng(request.param)
    labels = random.choice([-1, 0, 1, 2, 5, 9, 10], request.param)
    return labels, random.integers(-9, 9, request.param).astype(float)


def test_reductions_agree_with_a_loop_over_the_groups(items):
    labels, values = items
    groups = [np.flatnonzero(labels == group) for group in range(COUNT)]

    def each(reduce, empty):
        return [reduce(rows) if len(rows) else empty for rows in groups]

    check = np.testing.assert_allclose
    check(segments.sums(labels, None, COUNT), each(len, 0))
    check(segments.sums(labels, values, COUNT), each(lambda rows: values[rows].sum(), 0))
    check(segments.indicator(labels, COUNT) @ values, each(lambda rows: values[rows].sum(), 0))
    check(segments.means(labels, values, COUNT), each(lambda rows: values[rows].mean(), 0))
    check(segments.maxima(labels, values, COUNT, -99), each(lambda rows: values[rows].max(), -99))
    check(segments.best_of(labels, values, COUNT), each(lambda r: r[values[r].argmax()], -1))
    check(segments.distinct_counts(labels, values, COUNT), each(lambda r: len({*values[r]}), 0))
    check(
        segments.quantiles(labels, values, COUNT, [0, 0.5, 1]).T,
        each(lambda r: np.sort(values[r])[[0, len(r) // 2, -1]], [np.nan] * 3),
    )
    check(segments.members(labels, COUNT)[1], np.concatenate(groups))


def test_quantiles_leave_out_unknown_values():
    found = segments.quantiles(np.array([0, 0, 1]), np.array([np.nan, 4, np.nan]), 2, 1)
    np.testing.assert_equal(found, [[4, np.nan]])


@pytest.mark.parametrize("links", [0, 30, 300])
def test_components_are_scipys(links):
    first, second = np.random.default_rng(links).integers(300, size=(2, links))
    expected = connected_components(coo_array((np.ones(links), (first, second)), (300, 300)))[1]
    np.testing.assert_equal(segments.components(first, second, 300), expected)


def test_items_that_share_a_key_share_a_component():
    labels = segments.components_by_key(np.array([4, 0, 4, 2, 3]), np.array([7, 7, 8, 8, 9]), 5)
    assert labels.tolist() == [0, 1, 0, 2, 0]
