from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from semtype.synthetic.events import make_events
from semtype.synthetic.words import EVENTS_OF_TYPE
from semtype.synthetic.world import make_world

WORLD = make_world(cities=20, spots=5_000, words=50_000)


@pytest.fixture(scope="module")
def events():
    return make_events(WORLD)


def test_sizes_are_the_papers(events):
    assert (len(events), len(events.photos)) == (16_469, 347_320)
    assert np.percentile(np.diff(events.offsets), [50, 90, 100]).tolist() == [3, 47, 2_575]


def test_types_are_the_papers_table_1(events):
    types = events.types.to_pylist()
    assert Counter(name for names in types for name in names) == EVENTS_OF_TYPE
    assert Counter(map(len, types)) == {1: 13_660, 2: 1_440, 3: 1_369}
    assert all(names == sorted(set(names)) for names in types)


def test_a_third_are_located_and_a_few_of_those_in_several_places(events):
    lat, lon, starts = events.photo_values("lat"), events.photo_values("lon"), events.offsets[:-1]
    spans = [np.fmax.reduceat(v, starts) - np.fmin.reduceat(v, starts) for v in (lat, lon)]
    span_km = 111 * np.hypot(spans[0], 0.7 * spans[1])
    assert np.isfinite(span_km).sum() == 5_693
    assert (span_km > 5).sum() / 5_693 == pytest.approx(0.015, abs=0.005)


def test_words_hint_at_the_type_without_settling_it():
    events = make_events(WORLD, 4_000, most_photos=20)
    tags = events.photo_column("tags").to_pylist()
    bounds = zip(events.offsets, events.offsets[1:], strict=False)
    documents = [[tag for photo in tags[start:stop] for tag in photo] for start, stop in bounds]
    words, types = TfidfVectorizer(analyzer=list).fit_transform(documents), events.types.to_pylist()
    guesses = LinearSVC().fit(words[:3_000], [t[0] for t in types[:3_000]]).predict(words[3_000:])
    assert (
        0.5 < np.mean([guess in t for guess, t in zip(guesses, types[3_000:], strict=True)]) < 0.8
    )


@pytest.mark.parametrize("count", [0, 1, 2, 4, 7, 12, 40])
def test_any_number_of_events_can_be_made_again(count):
    first, again = (make_events(WORLD, count, most_photos=5) for _ in range(2))
    assert len(first) == count
    assert set(np.diff(first.offsets)) <= {1, 2, 3, 4, 5}
    assert (first.table, first.photos.table) == (again.table, again.photos.table)
