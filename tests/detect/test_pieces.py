"""A collection searched in pieces, here made small, against the same searched whole."""

import numpy as np
import pyarrow as pa
import pytest

from semtype import InputError, ServiceError, discover, score, summarise, use_threads
from semtype.detect.pieces import plan, running
from tests.detect.scenes import GROUND, bystanders, collection, groups, outing, shuffled, synthetic


@pytest.fixture
def piece_photos(monkeypatch):
    return lambda count: monkeypatch.setattr(running, "PIECE_PHOTOS", count)


def assert_same(found, expected):
    assert len(found) > 50
    assert found.assignments.equals(expected.assignments)
    assert summarise(found).equals(summarise(expected))
    assert found.counts == expected.counts


@pytest.mark.parametrize("geotag_share", [1, 0.25])
def test_pieces_find_what_the_whole_does_in_any_order(piece_photos, geotag_share):
    photos = synthetic(geotag_share=geotag_share, days=200).photos
    whole = discover(photos)
    piece_photos(8000)
    found = discover(photos)
    assert (
        len(found.assignments)
        <= len(found.photos)
        < len(photos) / 2
        < len(photos)
        == found.photos_searched
    )
    assert found.photo_column("photo_id").equals(found.assignments["photo_id"].combine_chunks())
    assert np.all(np.diff(found.table["start"].drop_null().to_numpy()).astype(int) >= 0)
    assert score(found.assignments, whole.assignments).events.f > 0.85
    with use_threads(1):
        assert_same(discover(shuffled(photos)), found)


def test_all_puts_each_photo_in_one_group(piece_photos):
    photos = synthetic(geotag_share=0.25, days=200).photos
    piece_photos(8000)
    ids = discover(photos, all_photos=True).assignments["photo_id"].to_pylist()
    assert sorted(ids) == sorted(photos.column("photo_id").to_pylist())


def test_a_festival_longer_than_the_overlap_comes_out_whole(piece_photos, monkeypatch):
    monkeypatch.setattr(plan, "_OVERLAPS", (20, 20, 20, 24))
    days = [
        outing(f"p{n}", f"{12 + n % 6} {11 + n % 7}:00", "rowan festival", GROUND)
        for n in range(200)
    ]
    piece_photos(700)
    found = discover(collection(*days, bystanders()))
    assert len(found.photos) > len(found.assignments)  # several pieces saw parts of it
    assert list(map(len, groups(found))) == [200]


def test_repeats_count_once_and_a_clash_of_ids_is_refused(piece_photos):
    gig = outing("gig", "17 21:00", "concert tinfoxes", GROUND)
    piece_photos(400)
    found = discover(collection(gig, bystanders(), gig))
    assert (len(found.assignments), found.counts["repeats of a photo, left out"]) == (4, 4)
    with pytest.raises(InputError, match="gig-0"):
        discover(collection(gig, bystanders(), outing("gig", "02 10:00")))


def test_no_event_in_any_piece_says_why(piece_photos):
    piece_photos(400)
    found = discover(collection(bystanders()))
    assert len(found.assignments) == len(summarise(found)) == 0
    assert "likeliest group" in found.notes[0]


def test_each_photo_is_at_home_in_one_piece_which_also_has_its_neighbours():
    random = np.random.default_rng(0)
    points = random.uniform(0, [[300], [300], [300], [5000]], (4, 3000))
    points[:3, :100] = np.nan
    tree, count = plan.plan_cuts(points, 500)
    routes = list(plan.route(tree, points))
    assert len(routes) == count > 6
    assert sorted(np.concatenate([rows[home] for _, rows, home in routes])) == list(range(3000))
    for _, rows, home in routes:
        own = points[:, rows[home & (rows >= 100)], None]
        is_near = ~(np.abs(own - points[:, None]).T > [19, 19, 19, 95]).any(axis=2)
        assert set(np.flatnonzero(is_near.any(axis=1))) <= set(rows)


def test_a_dask_cluster_gives_identical_results(piece_photos):
    from distributed import Client, LocalCluster

    photos = synthetic(geotag_share=0.25, days=200).photos
    piece_photos(8000)
    expected = discover(photos)
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        assert_same(discover(photos, scheduler=cluster.scheduler_address), expected)
        assert_same(discover(photos, scheduler=client), expected)
        assert cluster.scheduler.n_tasks >= 6


def test_an_address_that_is_no_schedulers_is_named():
    photos = pa.table({"photo_id": ["1"], "taken": ["2021-09-01"]})
    with pytest.raises(ServiceError, match="No Dask scheduler answers at nonsense://"):
        discover(photos, scheduler="nonsense://x")
