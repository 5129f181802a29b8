"""What a model may learn from places: near ones only, and never from an event's own photos."""

import numpy as np
import pyarrow as pa
import pytest

import semtype
from semtype.classify import model as model_module
from semtype.features.nearest_events import NearbyOdds
from tests.event_samples import blanks, events_of, listings


def venue_corpus(path, north=0.0):
    """A photo at each venue of `listings`, tagged with the venue's usual type."""
    lat = 50 + north + np.arange(15) / 50
    tags = [[f"kind{venue // 5}", f"hall{venue}"] for venue in range(15)]
    return semtype.Corpus.build(pa.table({"lat": lat, "lon": [4.0] * 15, "tags": tags}), path)


def test_far_events_and_photos_are_no_evidence(tmp_path):
    corpus = venue_corpus(tmp_path / "corpus.h5")
    model = semtype.EventTypeClassifier(corpus).fit(events_of(**listings(60))).model_
    assert "The corpus covers 60 of 60 located events" in model.describe()[-1]
    new = events_of(title=["guitar"] * 3, lat=[50.0, 54.5, None], lon=[4.0, 4.0, None])
    predictions = model.predict(new)
    near, far, _ = predictions.table["evidence"].to_pylist()
    assert {"nearest-events", "nearest-documents"} < set(near)
    assert far == ["bag-of-words"]
    np.testing.assert_array_equal(predictions.confidences[1], predictions.confidences[2])
    assert "covers 1 of 2 located events" in predictions.lines()[-1]
    assert model.predict(new[1]).table == predictions.table[1:2]


def test_a_corpus_of_another_region_is_refused(preset, tmp_path):
    events, other = events_of(**listings(40)), venue_corpus(tmp_path / "other.h5", north=5)
    with pytest.raises(semtype.InputError, match=r"other\.h5 covers none of the 40 events"):
        semtype.EventTypeClassifier(other, preset).fit(events)
    right = venue_corpus(tmp_path / "corpus.h5")
    semtype.EventTypeClassifier(right, preset).fit(events).save(tmp_path / "model.h5")
    model = semtype.load_model(tmp_path / "model.h5", other)
    with pytest.raises(semtype.InputError, match="covers none of the 40 events"):
        next(model.predict_batches(events))
    assert len(model.predict(events_of(title=["guitar"]))) == 1


def coin_flips(count):
    """Scattered photos whose type is a coin flip, which only their own tags tell."""
    random = np.random.default_rng(0)
    types = random.choice(["heads", "tails"], count).tolist()
    lat, lon = 50 + random.random(count) / 20, 4 + random.random(count) / 20
    return {"photo_id": blanks(count), "lat": lat, "lon": lon, "tags": [[t] for t in types]}, types


def test_no_path_of_a_model_finds_an_events_own_photos(preset, tmp_path, monkeypatch):
    photos, types = coin_flips(400)
    corpus = semtype.Corpus.build(pa.table(photos), tmp_path / "corpus.h5")
    events = events_of(**photos, types=types)
    only_tags = {"without": ["bag-of-words", "nearest-events", "context"], "documents_k": 1}
    semtype.EventTypeClassifier(corpus, preset, **only_tags).fit(events).save(tmp_path / "model.h5")
    model = semtype.load_model(tmp_path / "model.h5", corpus)
    assert model.notes[-1].endswith("left out of their neighbours: 400")
    monkeypatch.setattr(model_module, "_BATCH_COST", 3000)
    predictions = model.predict(events, explain=True)
    assert predictions.lines()[-1].endswith("left out of their neighbours: 400")
    assert np.mean(np.array(predictions.table["type"]) == types) < 0.6
    assert predictions.confidences.max() < 0.7
    (member,) = model.members
    tags = member.base.view.column_names().take(member.base.rows(events).indices)
    assert 0.4 < np.mean(np.array(tags) == types) < 0.6


@pytest.mark.parametrize(
    ("setting", "tags"),
    [
        ({}, {"old", "mine", "new"}),
        ({"before": "2011-01-01"}, {"old"}),
        ({"after": "2011-01-01"}, {"mine", "new"}),
        ({"past_only": True}, {"old", "mine"}),
        ({"exclude_own_users": True}, {"old", "new"}),
    ],
)
def test_a_saved_model_keeps_its_filters(preset, setting, tags, tmp_path):
    photos = {
        "lat": [50.0] * 3,
        "lon": [4.0] * 3,
        "tags": [["old"], ["mine"], ["new"]],
        "taken": ["2010-06-01", "2012-06-01", "2014-06-01"],
        "user": ["bo", "ann", "cy"],
    }
    corpus = semtype.Corpus.build(pa.table(photos), tmp_path / "corpus.h5")
    same = {"lat": [50.001] * 2, "lon": [4.0] * 2, "taken": ["2013-01-01"] * 2, "user": ["ann"] * 2}
    events = events_of(types=["a", "b"], title=["x", "y"], **same)
    semtype.EventTypeClassifier(corpus, preset, **setting).fit(events).save(tmp_path / "model.h5")
    model = semtype.load_model(tmp_path / "model.h5", corpus)
    (view,) = (m.base.view for m in model.members if m.base.group == "nearest-documents")
    assert set(view.column_names().to_pylist()) == tags
    assert set(getattr(view, "search", view).terms(events).vocabulary.to_pylist()) == tags


def test_a_crowd_around_one_venue_is_a_few_spots_with_nearly_the_same_odds():
    random = np.random.default_rng(0)
    north = random.normal(size=3000)
    lat, lon = 50 + north * 9e-5, 4 + random.normal(size=3000) * 14e-5  # scattered by 10 m
    events = events_of(types=np.where(north > 1, "a", "b").tolist(), lat=lat, lon=lon)
    exact, merged = (NearbyOdds(1, 0.03, merge_crowds=on).fit(events) for on in (False, True))
    rows = exact.transform(events[:50]).toarray()
    assert np.abs(rows).max() > 0.3
    np.testing.assert_allclose(merged.transform(events[:50]).toarray(), rows, atol=0.05)
    known = merged.known_locations
    assert len(np.unique(known.lat)) < 150
    assert exact.explain(events[:50], exact.transform(events[:50])).matrix.shape[1] < 250


def test_venues_are_located_by_the_method_asked_for():
    photos = {"event_id": ["a"] * 3 + ["b"], "lat": [50, 50, 50.009, 10], "lon": [4.0] * 4}
    events = events_of(**photos, types=["x"] * 3 + ["y"])

    def venue(**settings):
        model = semtype.EventTypeClassifier(**settings).fit(events).model_
        (view,) = (m.base.view for m in model.members if m.base.view.name == "circumstances")
        return next(name for name in view.column_names().to_pylist() if name.startswith("at 50"))

    assert venue().startswith("at 50.00")
    assert venue(events_method="median") == venue(bandwidth_km=0.1) == "at 50 4"
