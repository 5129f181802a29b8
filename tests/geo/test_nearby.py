import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semtype import InputError
from semtype.geo.locations import Locations
from semtype.geo.nearby import nearby_events, nearby_labels
from semtype.geo.nearest import nearest
from tests import brute_force
from tests.brute_force import CENTRES, lumpy_places
from tests.geo.test_locations import dresden


def one_each(lat, lon):
    ones = np.ones(len(lat))
    return Locations(
        np.arange(len(lat) + 1), np.array(lat, float), np.array(lon, float), ones, ones
    )


def some_events(random, count, centre):
    """Events with up to three locations, which differ within an event but not between events."""
    lat, lon = lumpy_places(random, 12, centre, 0.5, piles=0)
    spots = [random.permutation(12)[: random.integers(4)] for _ in range(count)]
    offsets, spots = np.cumsum([0, *map(len, spots)]), np.concatenate(spots)
    return Locations(offsets, lat[spots], lon[spots], random.uniform(0.1, 1, len(spots)), spots)


def assert_matches_brute_force(events, known, labels, own, size):
    sums = nearby_labels(events, known, labels, own, **size)
    own = [-1] * len(events) if own is None else own
    # Distances are right to a centimetre, so the cut at two sigmas may move by that much.
    sizes = [size if "k" in size else {"sigma_km": size["sigma_km"] + d} for d in (-5e-6, 5e-6)]
    low, high = (brute_force.nearby_labels(events, known, labels, own, **s) for s in sizes)
    assert (low * (1 - 1e-6) <= sums).all()
    assert (sums <= high * (1 + 1e-6)).all()
    return sums


@given(
    st.integers(0, 2**32),
    st.integers(1, 30),
    st.sampled_from(CENTRES),
    st.sampled_from([{"k": 1}, {"k": 6}, {"k": 200}, {"sigma_km": 0.37}, {"sigma_km": 0.01}]),
)
def test_matches_brute_force(seed, count, centre, size):
    random = np.random.default_rng(seed)
    known, labels = some_events(random, count, centre), 1.0 * (random.random((count, 4)) < 0.4)
    for events, own in [(known, np.arange(count)), (some_events(random, 5, centre), None)]:
        sums = assert_matches_brute_force(events, known, labels, own, size)
    assert nearby_events(events, known, **size) @ labels == pytest.approx(sums, rel=1e-5)


@pytest.mark.parametrize("size", [{"k": 6}, {"sigma_km": 0.37}])
def test_on_real_photos(data, size):
    known = one_each(*dresden(data))
    own = np.arange(0, len(known), 150)
    labels = np.eye(5)[np.random.default_rng(0).integers(5, size=len(known))]
    assert_matches_brute_force(known.take(own), known, labels, own, size)


@pytest.mark.parametrize("size", [{"k": 3}, {"sigma_km": 500}])
def test_locations_beyond_the_radius_add_nothing(size):
    known = one_each([0.01, 0.2, 4.5], [0, 0, 0])
    everything, near = (
        nearby_labels(one_each([0], [0]), known, np.eye(3), radius_km=km, **size)[0]
        for km in (None, 25)
    )
    assert everything.all()
    assert near.tolist() == [*everything[:2], 0]


def test_all_of_an_events_own_locations_on_a_spot_are_left_out():
    zeros, weights = np.zeros(3), np.array([0.3, 0.7, 1])
    known = Locations(np.array([0, 2, 3]), zeros, zeros, weights, weights)
    sums = nearby_labels(known, known, np.eye(2), np.arange(2), sigma_km=1)
    assert sums.tolist() == [[0, pytest.approx(1)], [pytest.approx(1), 0]]


def test_a_tie_between_spots_is_shared():
    known = one_each([0.01, -0.01, 0, 0, 0], [0, 0, 0.01, -0.01, 0])
    sums = nearby_labels(one_each([0], [0]), known, np.eye(5), k=[1, 2])
    assert sums[0].tolist() == [[0, 0, 0, 0, 1]]
    assert sums[1][0] == pytest.approx([0.25 / 2.111951] * 4 + [1])


def test_a_pile_of_events_shares_the_places():
    known = one_each(np.zeros(100_001), np.zeros(100_001))
    labels = np.eye(2)[[1] + [0] * 100_000]
    sums = nearby_labels(known, known, labels, np.arange(100_001), k=6)
    assert sums[0].tolist() == [6, 0]
    assert sums[1] == pytest.approx([6 - 6e-5, 6e-5])


def test_nearest_avoids_the_traps_of_pykdtree():
    km, rows = nearest(np.eye(3)[:1], np.eye(3), 5)
    assert rows.tolist() == [[0]] * 3
    assert km[:, 0] == pytest.approx([0, 10007.557, 10007.557])
    with pytest.raises(ValueError, match="NaN"):
        nearest(np.full((2, 3), np.nan), np.eye(3), 1)


def test_more_neighbours_than_memory_holds_are_refused():
    known = one_each(np.linspace(0, 1, 200_000), np.zeros(200_000))
    with pytest.raises(InputError, match="would not fit in memory"):
        nearby_labels(known, known, np.ones((200_000, 1)), k=2**63)
