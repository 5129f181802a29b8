import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import semtype
from semtype.geo import meanshift
from semtype.geo.locations import METHODS, locate_groups
from semtype.geo.sphere import distance_km, unit_vectors
from tests import brute_force
from tests.brute_force import CENTRES, haversine_km, lumpy_places

SEEDS = st.integers(0, 2**32)


def dresden(data):
    with (data / "flickr" / "dresden.csv").open() as file:
        return np.array([[float(row["lat"]), float(row["lng"])] for row in csv.DictReader(file)]).T


def assert_same_modes(lat, lon, bandwidth_km=2.5):
    modes = semtype.meanshift(lat, lon, bandwidth_km=bandwidth_km)
    true_lat, true_lon, labels = brute_force.meanshift(lat, lon, bandwidth_km)
    assert len(modes.lat) == len(true_lat)
    ours = modes.lat[modes.labels], modes.lon[modes.labels]
    assert haversine_km(*ours, true_lat[labels], true_lon[labels]).max() < 0.001
    assert modes.weight.tolist() == sorted(np.bincount(labels) / len(lat), reverse=True)


def median(lat, lon):
    found = locate_groups(lat, lon, np.array([0, len(lat)]), method="median")
    return found.lat[0], found.lon[0]


@pytest.mark.parametrize(
    ("first", "second", "km"),
    [
        ((51.5074, -0.1278), (48.8566, 2.3522), 343.6),  # London, Paris
        ((40.7128, -74.0060), (34.0522, -118.2437), 3935.8),  # New York, Los Angeles
        ((90, 0), (-90, 77), 20015.1),
        ((0, 179.5), (0, -179.5), 111.2),
    ],
)
def test_known_distances(first, second, km):
    assert distance_km(*first, *second) == pytest.approx(km, abs=0.1)


@given(SEEDS, st.integers(1, 120), st.sampled_from(CENTRES), st.sampled_from([0.3, 2, 6, 40]))
def test_meanshift_matches_brute_force(seed, count, centre, spread_km):
    assert_same_modes(*lumpy_places(np.random.default_rng(seed), count, centre, spread_km))


@pytest.mark.parametrize(("bandwidth_km", "spread_km"), [(0.005, 0.02), (500, 900), (15000, 9000)])
def test_meanshift_at_extreme_bandwidths(bandwidth_km, spread_km):
    places = lumpy_places(np.random.default_rng(1), 400, (10, 179), spread_km)
    assert_same_modes(*places, bandwidth_km)


def test_meanshift_along_a_track():
    lon = np.random.default_rng(2).uniform(179, 181, 500)
    assert_same_modes(0.1 * np.sin(lon * 9), (lon + 180) % 360 - 180)


@pytest.mark.parametrize("bandwidth_km", [0.3, 2.5])
def test_meanshift_on_real_photos(data, bandwidth_km):
    lat, lon = dresden(data)
    assert_same_modes(lat[::25], lon[::25], bandwidth_km)


def test_shared_seeds_keep_the_modes_and_nearly_the_weights(monkeypatch):
    lat, lon = lumpy_places(np.random.default_rng(3), 3000, (48, 2), 6)
    exact = semtype.meanshift(lat, lon)
    monkeypatch.setattr(meanshift, "_CROWD", 500)
    monkeypatch.setattr(meanshift, "_MOST_PAIRS", 8e5)
    thinned = semtype.meanshift(lat, lon)
    assert (
        haversine_km(exact.lat[:3], exact.lon[:3], thinned.lat[:3], thinned.lon[:3]).max() < 0.001
    )
    assert thinned.weight[:3] == pytest.approx(exact.weight[:3], abs=0.01)


@given(SEEDS, st.integers(1, 40), st.sampled_from(CENTRES), st.sampled_from([0.01, 2, 900]))
def test_no_point_nearby_beats_the_median(seed, count, centre, spread_km):
    random = np.random.default_rng(seed)
    lat, lon = lumpy_places(random, count, centre, spread_km)
    at = median(lat, lon)
    rivals = [(lat, lon)] + [lumpy_places(random, 50, at, km) for km in (1e-4, 1e-2, 1)]
    for rival_lat, rival_lon in rivals:
        least = haversine_km(rival_lat[:, None], rival_lon[:, None], lat, lon).sum(axis=1).min()
        assert haversine_km(*at, lat, lon).sum() <= least + 1e-7 * count


def test_median_of_real_photos_matches_scipy(data):
    lat, lon = dresden(data)
    best = minimize(
        lambda at: haversine_km(*at, lat, lon).mean(),
        [lat.mean(), lon.mean()],
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-14},
    )
    assert haversine_km(*median(lat, lon), *best.x) < 1e-5


@pytest.mark.parametrize(
    ("lat", "lon", "expected"),
    [
        ([0, 0, 0], [1, 2, 50], (0, 2)),  # on a line, the middle photo
        ([0, 0.001, 0], [-1, 0, 1], (0.001, 0)),  # a triangle's corner of over 120 degrees
        ([5, 5, 6, 4], [5, 5, 7, 7], (5, 5)),  # half of the photos on one spot
        ([0, 0], [10, 12], (0, 11)),  # any point between two; the middle is chosen
        ([1, -1, 0, 0], [180, 180, 179, -179], (0, 180)),
    ],
)
def test_known_medians(lat, lon, expected):
    assert haversine_km(*median(lat, lon), *expected) < 1e-6


@pytest.mark.parametrize("method", METHODS)
def test_a_pile_outweighs_a_stray_photo(method):
    lat, lon = np.append(np.full(100_000, 48.85), 10), np.append(np.full(100_000, 2.35), 10)
    found = locate_groups(lat, lon, np.array([0, len(lat)]), method=method)
    assert (found.lat[0], found.lon[0]) == (48.85, 2.35)
    assert found.weight[0] == (100_000 / 100_001 if method == "meanshift-all" else 1)


@pytest.mark.parametrize("method", METHODS)
def test_groups_are_located_alone_whatever_the_order_or_threads(method):
    random = np.random.default_rng(4)
    groups = [np.stack(lumpy_places(random, 700 // n, (40, -3), n % 7)) for n in range(1, 30)]
    groups[3], groups[5] = np.empty((2, 0)), np.full((2, 3), np.nan)
    offsets = np.cumsum([0] + [group.shape[1] for group in groups])
    together = locate_groups(*np.hstack(groups), offsets, method=method)
    assert np.diff(together.offsets)[[3, 5]].tolist() == [0, 0]
    for number, group in enumerate(groups):
        shuffled = random.permutation(group, axis=1)
        with semtype.use_threads(1):
            alone = locate_groups(*shuffled, np.array([0, group.shape[1]]), method=method)
        for name, values in vars(together.take([number])).items():
            assert values.tolist() == getattr(alone, name).tolist()


@pytest.mark.parametrize(
    ("lat", "lon", "bandwidth_km", "message"),
    [([91], [0], 1, "off the globe"), ([1, 2], [0], 1, "one length"), ([1], [0], 0, "positive")],
)
def test_bad_arguments(lat, lon, bandwidth_km, message):
    with pytest.raises(semtype.InputError, match=message):
        semtype.meanshift(lat, lon, bandwidth_km=bandwidth_km)


def test_unit_vectors_match_numpy():
    lat, lon = np.random.default_rng(0).uniform([-90, -180], [90, 180], (10_000, 2)).T
    up, east = np.radians(lat), np.radians(lon)
    expected = np.stack([np.cos(up) * np.cos(east), np.cos(up) * np.sin(east), np.sin(up)], axis=1)
    assert np.abs(unit_vectors(lat, lon) - expected).max() < 1e-15
    assert unit_vectors([90, 0, 0], [33, 180, -90]).tolist() == [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    assert np.isnan(unit_vectors(np.nan, np.nan)).all()
