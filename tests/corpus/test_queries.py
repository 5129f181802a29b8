import csv
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semtype
from semtype.corpus import documents
from semtype.geo import build as tree_building
from semtype.geo import morton, sums
from tests import brute_force
from tests.brute_force import CENTRES, haversine_km, lumpy_places


def some_photos(random, count, centre=CENTRES[0], spread_km=1.0, piles=0.3):
    lat, lon = lumpy_places(random, count, centre, spread_km, piles)
    sizes = random.zipf(1.7, count).clip(max=60)
    return lat, lon, [[f"t{tag}" for tag in random.zipf(1.3, size) % 500] for size in sizes]


def as_dict(corpus, matrix, row):
    entries = slice(*matrix.indptr[row : row + 2])
    tags = corpus.tags(matrix.indices[entries]).to_pylist()
    assert len(set(tags)) == len(tags)
    return dict(zip(tags, matrix.data[entries].tolist(), strict=True))


def assert_matches_brute_force(corpus, photos, lat, lon, k, sigma_km):
    """Ids are row numbers, which lets brute force follow the corpus through ties."""
    near = corpus.neighbours(lat, lon, k=k)
    by_k = corpus.nearest_documents(lat, lon, k=k)
    by_sigma = corpus.nearest_documents(lat, lon, sigma_km=sigma_km)
    for row, at in enumerate(zip(lat, lon, strict=True)):
        km, chosen = haversine_km(*at, *photos[:2]), near.photo_ids[row].astype(int)
        assert len(set(chosen)) == min(k, len(corpus))
        assert near.distance_km[row] == pytest.approx(km[chosen], abs=1e-5, rel=0)
        assert near.distance_km[row] == pytest.approx(np.sort(km)[:k], abs=1e-5, rel=1e-9)
        theirs = photos[0][chosen], photos[1][chosen], [photos[2][i] for i in chosen]
        expected = brute_force.nearest_documents(*theirs, *at, k=k)
        assert as_dict(corpus, by_k, row) == pytest.approx(expected, rel=2e-5)
        if np.abs(km - 2 * sigma_km).min() > 1e-5:  # nothing within a centimetre of the cut
            expected = brute_force.nearest_documents(*photos, *at, sigma_km=sigma_km)
            assert as_dict(corpus, by_sigma, row) == pytest.approx(expected, rel=1e-3)


@pytest.fixture(scope="module")
def photos():
    return some_photos(np.random.default_rng(0), 5000)


@pytest.fixture(scope="module")
def corpus(build, photos):
    return build(*photos)


@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 600),
    centre=st.sampled_from(CENTRES),
    spread_km=st.sampled_from([0.1, 3, 5000]),
    k=st.sampled_from([1, 16, 70, 1000]),
)
def test_queries_match_brute_force(build, seed, count, centre, spread_km, k):
    random = np.random.default_rng(seed)
    photos = some_photos(random, count, centre, spread_km)
    lat, lon = np.hstack([lumpy_places(random, 4, centre, spread_km), np.array(photos[:2])[:, :3]])
    assert_matches_brute_force(build(*photos), photos, lat, lon, k, spread_km / 2)


def test_queries_on_real_photos(build, data):
    with (data / "flickr" / "dresden.csv").open() as file:
        rows = list(csv.DictReader(file))
    tags = [
        [tag for tag in row["hashtags"].split(";") if tag.isascii() and tag.isalnum()]
        for row in rows
    ]
    lat, lon = np.array([[row["lat"], row["lng"]] for row in rows], float)[list(map(bool, tags))].T
    photos = lat, lon, [[tag.lower() for tag in each] for each in tags if each]
    assert_matches_brute_force(build(*photos), photos, lat[::90], lon[::90] + 1e-5, 16, 0.047)


def test_small_chunks_and_subtrees_change_nothing(build, photos, corpus, monkeypatch):
    monkeypatch.setattr(tree_building, "_SUBTREE_POINTS", 100)
    monkeypatch.setattr(morton, "_BUCKET_POINTS", 100)
    monkeypatch.setattr(morton, "_ROWS_A_CHUNK", 700)
    monkeypatch.setattr(documents, "_NEIGHBOURS_A_CHUNK", 50)
    monkeypatch.setattr(documents, "_NEIGHBOURS_A_BATCH", 300)
    other = build(*photos)
    assert other.tree.points.tolist() == corpus.tree.points.tolist()
    assert_matches_brute_force(other, photos, photos[0][:60], photos[1][:60], 16, 0.047)


def test_rows_follow_their_morton_codes_and_then_their_keys():
    random = np.random.default_rng(0)
    points = random.integers(-(2**31), 2**31, (3000, 3)) >> random.integers(32, size=(3000, 1))
    keys = random.bit_generator.random_raw(3000)

    def bits(row):
        axes = [f"{value + 2**31:032b}" for value in points[row].tolist()]
        return list(zip(*axes, strict=True)), keys[row]

    assert tree_building.build_tree(points, keys)[1].tolist() == sorted(range(3000), key=bits)


def test_neighbours_in_a_radius_and_their_photos(corpus, photos):
    lat, lon, tags = photos
    near = corpus.neighbour_rows(lat[:9], lon[:9], radius_km=0.2)
    ids, km = corpus.neighbours(lat[:9], lon[:9], k=30, radius_km=0.2)
    assert np.isinf(km).any()
    for point in range(9):
        brute, theirs = haversine_km(lat[point], lon[point], lat, lon), near.part(point, point + 1)
        assert theirs.km == pytest.approx(np.sort(brute[brute <= 0.2]), abs=1e-5)
        found = corpus.photos(theirs.rows).to_pydict()
        assert ids[point].tolist() == (found["photo_id"] + [None] * 30)[:30]
        rows = list(map(int, found["photo_id"]))
        assert found["lat"] == pytest.approx(lat[rows], abs=1e-7)
        assert found["tags"] == [sorted(set(tags[row])) for row in rows]


def test_a_pile_is_chosen_from_by_content(build):
    count = 100_000
    ids, tags = np.arange(count).astype(str), [[f"t{row % 7}"] for row in range(count)]
    place = np.full(count, 48.85), np.full(count, 2.35)
    piles = build(*place, tags, photo_id=ids), build(*place, tags[::-1], photo_id=ids[::-1])
    first, second = (pile.neighbours([48.85, 0], [2.35, 0], k=16) for pile in piles)
    assert first.photo_ids.tolist() == second.photo_ids.tolist()
    assert first.distance_km[0].tolist() == [0] * 16
    counts = np.bincount(np.arange(count) % 7)
    row = piles[0].nearest_documents(48.85, 2.35, sigma_km=0.047).toarray()[0]
    assert row == pytest.approx(counts / np.linalg.norm(counts), rel=1e-6)


def test_distances_hold_to_the_antipode(build):
    near = build([0.0, 51.5074], [179.9999, -0.1278], [["a"], ["b"]]).neighbours(0, 0, k=5)
    assert near.photo_ids.tolist() == [["1", "0"]]
    assert near.distance_km[0, 1] == pytest.approx(np.radians(179.9999) * 6371.0088, abs=1e-5)


def test_empty_neighbourhoods_and_unknown_places_give_zero_rows(corpus):
    assert corpus.nearest_documents([0, np.nan], [0, np.nan], sigma_km=1).nnz == 0
    assert np.diff(corpus.nearest_documents([np.nan, 0], [0, 0]).indptr).astype(bool).tolist() == [
        0,
        1,
    ]
    for size in ({"k": 3}, {"sigma_km": 1}):
        assert corpus.nearest_documents([], [], **size).shape == (0, len(corpus.vocabulary))


def test_groups_sum_weighted_points(build):
    corpus = build([0.0, 10, 20], [0.0, 0, 0], [["a"], ["a", "b"], ["c"]])
    rows = corpus.nearest_documents([0, 10, 20], [0] * 3, k=1, weight=[1, 3, 0], offsets=[0, 0, 3])
    assert rows.toarray() == pytest.approx(np.array([[0, 0, 0], [0.8, 0.6, 0]]))
    assert rows.indices.dtype == rows.indptr.dtype == np.int32


def test_several_sizes_equal_one_at_a_time(corpus, photos):
    at, ks = (photos[0][:50], photos[1][:50]), [1, 16, 2**63]
    for k, rows in zip(ks, corpus.nearest_documents(*at, k=ks), strict=True):
        assert abs(rows - corpus.nearest_documents(*at, k=k)).max() < 1e-6
    for sigma, rows in zip([1, 0.1], corpus.nearest_documents(*at, sigma_km=[1, 0.1]), strict=True):
        assert abs(rows - corpus.nearest_documents(*at, sigma_km=sigma)).max() < 1e-6


def test_row_order_and_threads_leave_the_file_unchanged(build):
    random = np.random.default_rng(5)
    lat, lon, tags = some_photos(random, 20_000)
    users, order = random.integers(50, size=len(lat)).astype(str), random.permutation(len(lat))
    first = build(lat, lon, tags, user=users)
    with semtype.use_threads(1):
        shuffled = lat[order], lon[order], [tags[row][::-1] for row in order]
        second = build(*shuffled, user=users[order], photo_id=order.astype(str))
    assert first.path.read_bytes() == second.path.read_bytes()


def test_it_pickles_as_its_path_and_serves_several_threads(corpus, photos):
    assert len(pickle.dumps(corpus)) < 300
    copy = pickle.loads(pickle.dumps(corpus))
    with semtype.use_threads(1):
        expected = corpus.nearest_documents(*photos[:2], k=40)
    with ThreadPoolExecutor(4) as pool:
        for rows in pool.map(lambda _: copy.nearest_documents(*photos[:2], k=40), range(8)):
            assert (rows != expected).nnz == 0


def test_it_works_on_a_dask_cluster(corpus, photos):
    from dask.distributed import Client, LocalCluster
    from scipy.sparse import vstack

    parts = [np.array_split(values, 4) for values in photos[:2]]
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        rows = vstack(client.gather(client.map(corpus.nearest_documents, *parts, k=16)))
    assert (rows != corpus.nearest_documents(*photos[:2], k=16)).nnz == 0


def test_a_result_too_large_for_memory_is_refused(corpus, photos, monkeypatch):
    monkeypatch.setattr(sums, "available_bytes", lambda: 1 << 20)
    with pytest.raises(semtype.InputError, match="stream them"):
        corpus.nearest_documents(*photos[:2], sigma_km=5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "at least 1"),
        ({"k": 2.5}, "whole number"),
        ({"k": 3, "sigma_km": 1}, "either k or sigma_km"),
        ({"sigma_km": float("nan")}, "positive"),
        ({"sigma_km": [1, "2"]}, "positive"),
        ({"sigma_km": []}, "positive"),
        ({"k": []}, "at least 1"),
        ({"radius_km": 0}, "positive"),
        ({"weight": [-1]}, "weight"),
        ({"offsets": [0, 2]}, "offsets"),
    ],
)
def test_bad_arguments(corpus, arguments, message):
    with pytest.raises(semtype.InputError, match=message):
        corpus.nearest_documents([1], [1], **arguments)
