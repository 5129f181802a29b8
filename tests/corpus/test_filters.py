"""A filtered search must equal a corpus built from the filtered rows, with duplicates kept."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semtype
from semtype.features.terms import Terms
from semtype.geo import search
from tests.brute_force import haversine_km
from tests.corpus.test_own_photos import changed, index, tags_of
from tests.corpus.test_queries import as_dict, some_photos
from tools.write_released_files import RELEASED

DAY = np.datetime64("1969-12-01", "s") + np.arange(62) * np.timedelta64(1, "D")


def dated_photos(random, count, users=5):
    """Piles, and a grid around (0, 0) on which distinct spots tie. Some lack a time or a user."""
    lat, lon, tags = some_photos(random, count, (0, 0), 0.3)
    lat[::2], lon[::2] = random.integers(-2, 3, (2, len(lat[::2]))) * 1e-3
    return pa.table({
        "photo_id": np.arange(count).astype(str),
        "user": pa.array(random.integers(users, size=count).astype(str), mask=lat > 0.004),
        "taken": pa.array(random.choice(DAY[:60:2], count), mask=random.random(count) < 0.1),
        "lat": lat,
        "lon": lon,
        "tags": tags,
    })  # fmt: skip


def assert_same_answers(build, corpus, table, kept, at, k, **bounds):
    ids, km = corpus.neighbours(*at, k=k, **bounds)
    brute = np.sort(haversine_km(*at, table["lat"].to_numpy(), table["lon"].to_numpy())[kept])
    assert km[0] == pytest.approx(brute[:k], abs=1e-5)
    if not kept.any():
        assert corpus.nearest_documents(*at, sigma_km=1, **bounds).nnz == 0
        return
    fewer = index(build, table.filter(kept), keep_duplicates=True)
    assert ids.tolist() == fewer.neighbours(*at, k=k).photo_ids.tolist()
    for size in ({"k": k}, {"sigma_km": 0.1}):
        found = as_dict(corpus, corpus.nearest_documents(*at, **size, **bounds), 0)
        assert found == pytest.approx(as_dict(fewer, fewer.nearest_documents(*at, **size), 0), 1e-5)


@given(
    seed=st.integers(0, 2**32),
    count=st.integers(20, 900),
    k=st.sampled_from([1, 16, 70]),
    after=st.none() | st.sampled_from(DAY),
    before=st.none() | st.sampled_from(DAY),
)
def test_a_window_of_time(build, seed, count, k, after, before):
    table = dated_photos(np.random.default_rng(seed), count)
    taken, kept = table["taken"].to_numpy(), np.ones(count, bool)
    kept &= True if after is None else taken >= after
    kept &= True if before is None else taken < before
    corpus = index(build, table, keep_duplicates=True)
    assert_same_answers(build, corpus, table, kept, (0.0, 0.0), k, after=after, before=before)


@pytest.fixture(scope="module")
def table():
    return dated_photos(np.random.default_rng(0), 30_000, users=3)


@pytest.fixture(scope="module")
def corpus(build, table):
    return index(build, table, keep_duplicates=True)


def test_each_point_has_its_own_window(corpus, table):
    lat, lon = table["lat"].to_numpy()[:40], table["lon"].to_numpy()[:40]
    after, before = DAY[:40].copy(), DAY[:40] + np.arange(40) % 3 * np.timedelta64(1, "D")
    after[4] = "NaT"
    near = corpus.neighbour_rows(lat, lon, k=700, after=after, before=before)
    taken, places = table["taken"].to_numpy(), (table["lat"].to_numpy(), table["lon"].to_numpy())
    assert {0, 700} <= set(np.diff(near.offsets))
    for point in range(40):
        kept = (taken >= after[point]) & (taken < before[point])
        expected = np.sort(haversine_km(lat[point], lon[point], *places)[kept])[:700]
        theirs = near.part(point, point + 1)
        assert theirs.km == pytest.approx(expected, abs=1e-5)
        assert kept[corpus.photos(theirs.rows)["photo_id"].to_numpy().astype(int)].all()


@pytest.mark.parametrize("by", ["time", "user"])
def test_a_filter_that_keeps_next_to_nothing_does_not_walk_the_corpus(
    build, table, by, monkeypatch
):
    rare = np.arange(len(table)) % 10_000 == 1
    taken = np.where(rare, DAY[31], table["taken"].to_numpy())
    users = np.where(rare, "rare", (np.arange(len(table)) % 2).astype(str))
    corpus = index(build, changed(table, taken=pa.array(taken), user=users), keep_duplicates=True)
    rows = {"event_id": np.arange(200) // 2, "user": ["0", "1"] * 100}
    events = semtype.read_events(pa.table({**rows, "lat": [0.0] * 200, "lon": [0.0] * 200}))
    budgets, walk = [], search.find_nearest
    monkeypatch.setattr(search, "find_nearest", lambda *a: budgets.append(a[9]) or walk(*a))
    limits = {"after": DAY[31], "before": DAY[32]} if by == "time" else {"exclude_own_users": True}
    terms = semtype.NearestDocuments(corpus, **limits).terms(events)
    assert set(tags_of(terms, 99)) == set(table["tags"].filter(rare).chunk(0).flatten().to_pylist())
    assert max(budgets) < len(corpus) / 4


def test_of_many_points_only_a_sample_walks_in_vain(corpus, monkeypatch):
    walked, walk = [], search.find_nearest
    monkeypatch.setattr(search, "find_nearest", lambda *a: walked.extend(a[5]) or walk(*a))
    after = np.where(np.arange(5000) % 100 == 1, DAY[0], DAY[31])  # no photo has an odd day
    near = corpus.neighbour_rows(np.zeros(5000), np.zeros(5000), after=after, before=DAY[32])
    assert np.array_equal(np.diff(near.offsets), 16 * (after == DAY[0]))
    assert len(walked) < 500


@pytest.mark.parametrize("size", [{"k": 40}, {"sigma_km": 0.05}], ids=str)
@pytest.mark.parametrize(
    "limits",
    [
        {"past_only": True},
        {"exclude_own_users": True},
        {"past_only": True, "exclude_own_users": True, "after": "1969-12-05", "before": "1970"},
    ],
    ids=str,
)
def test_the_filters_of_events(build, table, size, limits):
    table = table[:2000]
    users, starts = [["0"], ["1", "2"], [None], ["0"]], [DAY[20], DAY[50], DAY[9], None]
    rows = [
        {
            "event_id": str(event),
            "user": user,
            "lat": 0.0,
            "lon": 0.0,
            "taken": time and time.item(),
        }
        for event, start in enumerate(starts)
        for user in users[event]
        for time in (start, start and start + 10**6, None)
    ]
    events = semtype.read_events(pa.Table.from_pylist(rows))
    view = semtype.NearestDocuments(index(build, table, keep_duplicates=True), **size, **limits)
    found, taken = view.terms(events), table["taken"].to_numpy()
    for event, start in enumerate(starts):
        kept = np.ones(len(table), bool)
        if "past_only" in limits:
            kept &= taken < np.datetime64(start, "s")
        if "exclude_own_users" in limits:
            kept &= [user is None or user not in users[event] for user in table["user"].to_pylist()]
        if "after" in limits:
            kept &= (taken >= DAY[4]) & (taken < DAY[31])
        expected = {}
        if kept.any():
            fewer = index(build, table.filter(kept), keep_duplicates=True)
            expected = tags_of(Terms(fewer.nearest_documents(0, 0, **size), fewer.vocabulary), 0)
        assert tags_of(found, event) == pytest.approx(expected, rel=1e-5)
        assert expected or start is None


@pytest.mark.parametrize(
    "time",
    [
        "1970-01-02",
        "1970-01",
        "1970-01-02T00:00+09:00",
        datetime.date(1970, 1, 2),
        pd.Timestamp("1970-01-02", tz="Asia/Tokyo"),
        pd.Series(pd.to_datetime(["1970-01-02"])),
        ["1970-01-01 00:00:00.5"],
    ],
    ids=repr,
)
def test_times_as_people_give_them(build, time):
    taken = ["1850-03-01 10:00:00", "1969-12-31 23:59:59", "1970-01-02 00:00:00"]
    corpus = build([0.0, 1, 2], [0.0] * 3, [["a"]] * 3, taken=taken)
    assert corpus.neighbours(0, 0, before=time).photo_ids.tolist() == [["0", "1"]]
    assert corpus.neighbours(0, 0, after=time).photo_ids.tolist() == [["2"]]


@pytest.mark.parametrize("time", ["01/02/2010", 2010, "soon", ["2010", "2011"]])
def test_bad_times(corpus, time):
    with pytest.raises(semtype.InputError, match="before must be"):
        corpus.nearest_documents(0, 0, before=time)


def test_a_filter_that_the_corpus_cannot_serve_says_to_index_again(build):
    events = semtype.read_events(pa.table({"lat": [1.0], "lon": [2.0]}))
    for corpus, cause in (
        (semtype.Corpus.open(RELEASED / "corpus-1-model-1" / "corpus.h5"), "format 1"),
        (build([1.0], [2.0], [["a"]]), "No photo"),
    ):
        for limit in ({"before": "2010"}, {"past_only": True}, {"exclude_own_users": True}):
            with pytest.raises(semtype.InputError, match=f"{cause}.*index the photos again"):
                semtype.NearestDocuments(corpus, **limit).transform(events)
