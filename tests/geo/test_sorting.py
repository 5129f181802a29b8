import numpy as np
import pytest

from semtype.core.jit import kernel
from semtype.geo.build import build_tree
from semtype.geo.sorting import SORTING_ROOM, sort_range


@kernel
def sort_each(keys, offsets):
    for run in range(len(offsets) - 1):
        sort_range(keys, offsets[run], offsets[run + 1])


@pytest.mark.parametrize("spread", [1, 3, 1000, 2**62])
def test_runs_of_every_length_match_numpy(spread):
    offsets = np.cumsum([5, *range(200), 300_000])
    keys = np.random.default_rng(0).integers(-spread, spread, offsets[-1] + 5 + SORTING_ROOM)
    runs = np.split(keys[:-SORTING_ROOM], offsets)
    expected = np.concatenate([runs[0], *map(np.sort, runs[1:-1]), runs[-1]])
    for _ in ("shuffled", "sorted"):
        sort_each(keys, offsets)
        assert np.array_equal(keys[:-SORTING_ROOM], expected)


def test_the_tree_is_in_order_of_interleaved_bits_and_then_of_keys():
    random = np.random.default_rng(0)
    points = random.integers(-(2**31), 2**31, (150_000, 3)) >> random.integers(
        32, size=(150_000, 1)
    )
    points[:70_000] = points[-1]  # a pile larger than a bucket
    keys = random.integers(2**48, size=len(points), dtype=np.uint64) << np.uint64(16)
    unsigned = points + 2**31
    bits = [unsigned[:, axis] >> bit & 1 for bit in range(32) for axis in (2, 1, 0)]
    halves = [sum(bit << n for n, bit in enumerate(half)) for half in (bits[:48], bits[48:])]
    tree, order = build_tree(points.astype(np.int32), keys)
    assert np.array_equal(order, np.lexsort([keys, *halves]))
    assert np.array_equal(tree.points, points[order])
