"""An event's rows must be those of a corpus that never held its photos."""

import numpy as np
import pyarrow as pa
import pytest

import semtype
from semtype.features.terms import Terms
from tests.brute_force import CENTRES, lumpy_places

EVENTS, SIZE, STRANGERS = 4, 60, 300


@pytest.fixture(scope="module")
def photos():
    """The first rows belong to events. Every photo has a tag of its own, to be found by."""
    random, count = np.random.default_rng(3), EVENTS * SIZE + STRANGERS
    lat, lon = lumpy_places(random, count, CENTRES[0], 0.5, piles=0)
    return pa.table({
        "photo_id": [f"p{row}" for row in range(count)],
        "user": [f"u{user}" for user in random.integers(40, size=count)],
        "taken": random.integers(10**9, 11 * 10**8, count).astype("datetime64[s]"),
        "lat": lat,
        "lon": lon,
        "tags": [[f"Photo {row}", "city"] for row in range(count)],
    })  # fmt: skip


def index(build, table, **options):
    columns = {name: table[name] for name in table.column_names}
    return build(options=options, **{"photo_id": pa.nulls(len(table), pa.string()), **columns})


def events_of(table):
    names = [f"e{row // SIZE}" for row in range(EVENTS * SIZE)]
    return semtype.read_events(table[: len(names)].append_column("event_id", pa.array(names)))


def changed(table, **columns):
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})


def tags_of(terms: Terms, row):
    entries = terms.matrix[[row]]
    return dict(zip(terms.vocabulary.take(entries.indices).to_pylist(), entries.data, strict=True))


def renumbered(table):
    return changed(table, photo_id=[f"p{len(table) - row}" for row in range(len(table))])


def half_placed(table):
    hidden = np.arange(len(table)) % 2 == 0
    return changed(table, **{n: pa.array(table[n].to_numpy(), mask=hidden) for n in ("lat", "lon")})


EDITS = {
    "as indexed": lambda t: t,
    "only ids and places": lambda t: t.select(["photo_id", "lat", "lon"]),
    "no ids": lambda t: t.select(["lat", "lon", "tags"]),
    "made-up ids": renumbered,
    "half without a geotag": lambda t: half_placed(t.select(["photo_id", "lat", "lon"])),
    "rounded, with a tag removed": lambda t: changed(
        t.select(["photo_id"]),
        **{name: t[name].to_numpy().round(4) for name in ("lat", "lon")},
        tags=[tags[:1] for tags in t["tags"].to_pylist()],
    ),
}


@pytest.mark.parametrize("size", [{"k": 5}, {"k": 10**30}, {"sigma_km": 0.2}], ids=str)
@pytest.mark.parametrize("edit", EDITS)
def test_rows_equal_those_of_a_corpus_without_the_event(build, photos, edit, size):
    events = events_of(EDITS[edit](photos))
    view = semtype.NearestDocuments(index(build, photos), **size)
    found = view.terms(events)
    for event in range(EVENTS):
        others = index(build, photos.filter(np.arange(len(photos)) // SIZE != event))
        places = semtype.locate(events[event])
        rows = others.nearest_documents(
            places.lat, places.lon, weight=places.weight, offsets=places.offsets, **size
        )
        expected = tags_of(Terms(rows, others.vocabulary), 0)
        assert len(expected) > 5
        assert tags_of(found, event) == pytest.approx(expected, rel=1e-5)
    if size == {"k": 10**30}:
        assert view.coverage(events)[:4] == (EVENTS, EVENTS, EVENTS, EVENTS * SIZE)


def test_ids_that_collide_by_chance_leave_out_nothing(build, photos):
    strangers = changed(photos[EVENTS * SIZE :], photo_id=photos["photo_id"][:STRANGERS])
    view = semtype.NearestDocuments(index(build, strangers), k=STRANGERS)
    assert view.coverage(events_of(photos)).own_photos == 0
    assert view.terms(events_of(photos)).matrix.nnz == EVENTS * (STRANGERS + 1)


@pytest.mark.parametrize("columns", [["photo_id", "user"], ["photo_id"], []], ids=str)
def test_the_duplicate_that_cleaning_kept_stands_for_an_own_photo(build, columns):
    table = pa.table({
        "photo_id": ["1", "2", "3"],
        "user": ["ann", "ann", "bob"],
        "lat": [1.0, 1.001, 1.002],
        "lon": [2.0] * 3,
        "tags": [["gig", "band", "live"], ["Band", "gig", "live"], ["park"]],
    })  # fmt: skip
    view = semtype.NearestDocuments(index(build, table), k=1)
    events = semtype.read_events(table[:2].select([*columns, "lat", "lon", "tags"]))
    assert len(events) == 2
    assert [tags_of(view.terms(events), row) for row in (0, 1)] == [{"park": 1}] * 2


def test_only_own_photos_that_would_be_neighbours_are_counted(build):
    lat = [0.0, 0.001, 0.002, 0.003, 0.004]
    corpus = build(lat, [0.0] * 5, [[tag] for tag in "abcde"])
    rows = {"event_id": ["e"] * 3, "photo_id": ["0", "1", "4"], "lat": [0.0, None, None]}
    events = semtype.read_events(pa.table({**rows, "lon": rows["lat"]}))
    view = semtype.NearestDocuments(corpus, k=2)
    assert set(tags_of(view.terms(events), 0)) == {"c", "d"}
    assert "left out of their neighbours: 2" in view.coverage(events).lines()[1]


def test_a_radius_bounds_the_evidence_and_the_coverage(build):
    corpus = build([0.0, 0.1], [0.0, 0.0], [["near"], ["far"]])
    events = semtype.read_events(pa.table({"lat": [0.001, 40, None], "lon": [0.0, 40, None]}))
    view = semtype.NearestDocuments(corpus, radius_km=5)
    assert [tags_of(view.terms(events), row) for row in range(3)] == [{"near": 1}, {}, {}]
    assert view.coverage(events) == (3, 2, 1, 0, 5)


def test_several_sizes_equal_one_at_a_time(build, photos):
    corpus, events = index(build, photos), events_of(photos)
    for name, values in {"k": [7, 1, 900], "sigma_km": [0.1, 0.4, 0.02]}.items():
        together = semtype.NearestDocuments(corpus).matrices_for(events, **{name: values})
        for value, rows in zip(values, together, strict=True):
            alone = semtype.NearestDocuments(corpus, **{name: value}).transform(events)
            assert alone.nnz > 0
            assert rows.toarray() == pytest.approx(alone.toarray(), abs=1e-6)
