"""The data that is written into an events page."""

import base64
import datetime as dt
import gzip
import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from semtype.classify.estimator import EventTypeClassifier
from semtype.core.errors import InputError
from semtype.core.tables import Photos
from semtype.detect.detection import detect_events
from semtype.detect.discovery import discover
from semtype.detect.pieces import running
from semtype.formats.events import read_events
from semtype.report import events as report_events
from semtype.report import photos, search
from semtype.report.columns import largest_share
from semtype.report.events import events_data
from semtype.report.pages import write_events_report
from semtype.synthetic.collection import make_collection
from semtype.synthetic.world import make_world
from semtype.workflows.finding import summarise
from tests.event_samples import listings
from tests.report.sample import NAMES, ROWS, events_of, photo


@pytest.fixture(scope="module")
def collection():
    return make_collection(make_world(cities=5, spots=300, words=3000), photos=3000)


def unpacked(points):
    return np.cumsum([points["lat"], points["lon"]], axis=1).T / 10 ** points["digits"]


def test_each_event_is_summed_up_whatever_the_order_of_rows():
    data = events_data(events_of(ROWS), None, None)
    assert data["name"] == NAMES
    assert (data["photos"], data["photographers"]) == ([5, 1, 1, 1, 1], [2, 1, 1, 1, 1])
    assert data["locations"]["photos"] == [4, 1, 1, 1, 1]
    assert data["lat"] == [41.38015, 52.36, 52.36, 51.76, None]
    assert unpacked(data["geotags"])[3:6].tolist() == [[41.3803, 2.12], [41.6, 2.4], [52.36, 4.88]]
    may_2 = dt.datetime(2009, 5, 2, 23, 30, tzinfo=dt.UTC).timestamp()
    assert (data["time"][0], data["end"][0], data["time"][4]) == (may_2, may_2 + 18 * 86400, None)
    assert events_data(events_of(ROWS[::-1]), None, None) == data


def test_of_equally_common_tags_those_that_set_an_event_apart_come_first():
    tags = [("a", ["anna", "gig", "zebras"]), ("a", ["gig"]), ("b", ["anna", "gig"])]
    rows = [photo(e, n, 1, 0.0, 1.0, "Music", tags=each) for n, (e, each) in enumerate(tags)]
    assert events_data(events_of(rows), None, None)["tags"][0] == ["gig", "zebras", "anna"]


def test_too_many_events_are_cut_to_the_largest(monkeypatch):
    monkeypatch.setattr(report_events, "MOST_EVENTS", 1)
    data = events_data(events_of(ROWS[::-1]), pa.table({"type": list("EDCBA")}), None)
    assert (data["total"], data["id"], data["type"]) == (5, ["a"], ["A"])
    with pytest.raises(InputError, match="5 events but 1 predictions"):
        events_data(events_of(ROWS), pa.table({"type": ["A"]}), None)


def test_a_budget_is_shared_as_brute_force_would():
    random = np.random.default_rng(0)
    for _ in range(200):
        sizes, total = random.integers(0, 30, random.integers(0, 8)), random.integers(1, 100)
        fitting = [cap for cap in range(1, 31) if np.minimum(sizes, cap).sum() <= total]
        expected = np.minimum(sizes, max(fitting, default=1))
        assert (np.minimum(sizes, largest_share(sizes, total)) == expected).all()


def test_only_the_longest_texts_are_cut_and_they_are_counted(monkeypatch):
    monkeypatch.setattr(search, "MOST_CHARACTERS", 300)
    text = events_data(events_of(ROWS), None, None)["text"]
    texts = json.loads(gzip.decompress(base64.b64decode(text["gzipped"])))
    assert [len(each) for each in texts["descriptions"]] == [0, 25, 0, 275, 0]
    assert text["incomplete"] == 1


def test_the_backdrop_has_the_geotags_near_events_and_is_bounded(monkeypatch):
    lat, lon = [10.12344, 10.12341, 10.9, 10.5, 40.0, None], [179.9, 179.9, -179.5, 179.0, 3, None]
    collection = Photos(pa.table({"lat": lat, "lon": lon}))
    events = np.array([10.0, np.nan]), np.array([179.9, np.nan])
    near = [[10.1234, 179.9], [10.5, 179.0], [10.9, -179.5]]
    assert unpacked(photos.backdrop(collection, *events)).tolist() == near
    monkeypatch.setattr(photos, "MOST_BACKDROP_POINTS", 2)
    assert unpacked(photos.backdrop(collection, *events)).tolist() == near[::2]


def test_found_events_agree_with_their_summary_and_say_why_each_photo_is_in(collection):
    found = detect_events(collection.photos, collection.query)
    # Wherever its photos gather, an event stands at its venue.
    lat = pa.array(found.table["lat"].to_numpy() + 0.05)
    table = found.table.set_column(found.table.column_names.index("lat"), "lat", lat)
    data = events_data(replace(found, table=table), None, None)
    summary = {row["event_id"]: row for row in table.to_pylist()}
    rows = [summary[each] for each in data["id"]]
    assert len(rows) > 3
    assert data["lat"] == pytest.approx([row["lat"] for row in rows], abs=1e-6)
    assert data["name"] == [row["label"] for row in rows]
    days = [dt.datetime.fromtimestamp(time, dt.UTC).date() for time in data["time"]]
    assert days == [row["date"] for row in rows]
    reasons = {row["photo_id"]: row["reason"] for row in found.assignments.to_pylist()}
    assert len(set(data["listed"]["reason"])) > 1
    assert data["listed"]["reason"] == [reasons[each] for each in data["listed"]["photo_id"]]
    typed = {row["event_id"]: row for row in summarise(found).to_pylist()}
    assert data["type"] == [typed[each]["type"] for each in data["id"]]
    for name in ("probability", "confidence"):
        assert data[name] == pytest.approx([typed[each][name] for each in data["id"]], abs=1e-3)


def test_a_collection_searched_in_pieces_still_has_its_backdrop(collection, monkeypatch):
    whole = events_data(discover(collection.photos), None, None)["backdrop"]
    monkeypatch.setattr(running, "PIECE_PHOTOS", 2000)
    found = discover(collection.photos)
    assert len(found.photos) < len(collection.photos) / 2
    backdrop = events_data(found, None, None)["backdrop"]
    assert len(backdrop["lat"]) == pytest.approx(len(whole["lat"]), rel=0.2)


def test_groups_that_are_no_event_are_the_first_to_be_left_out(collection, monkeypatch):
    found = discover(collection.photos, all_photos=True)
    events = found.table.filter(found.table["is_event"])["event_id"].to_pylist()
    assert not set(events_data(found, None, None)["id"][: len(events) + 1]) >= set(events)
    monkeypatch.setattr(report_events, "MOST_EVENTS", len(events) + 1)
    data = events_data(found, None, None)
    assert set(data["id"]) > set(events)
    assert (data["total"], data["events"]) == (len(found), len(events))
    assert data["photos"] == sorted(data["photos"], reverse=True)


def test_a_frame_and_predictions_are_taken_as_they_come(tmp_path):
    frame = pa.table(listings(30))
    predictions = EventTypeClassifier().fit(frame).model_.predict(frame)
    write_events_report(tmp_path / "a.html", frame, title="", predictions=predictions)
    events, table = read_events(frame), predictions.table
    write_events_report(tmp_path / "b.html", events, title="", predictions=table)
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
