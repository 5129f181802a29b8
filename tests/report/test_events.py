import datetime as dt
import io
import json
import re

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from semtype.classify.estimator import EventTypeClassifier
from semtype.core.errors import InputError
from semtype.detect.detection import detect_events
from semtype.formats.events import read_events
from semtype.report import events as report_events
from semtype.report.events import events_data
from semtype.report.pages import write_events_report
from semtype.synthetic.collection import make_collection
from semtype.synthetic.events import make_events
from semtype.synthetic.world import make_world
from tests.event_samples import listings
from tests.report.conftest import pixels

expect = pytest.importorskip("playwright.sync_api").expect

BLUE, ORANGE, PIN = "2f6fdb", "f08c1a", "1d2433"
MARKUP = '</script><img src=x onerror="window.ran=1"><!--<script>{{7*7}}&amp;'


def photo(event, number, day, lat, lon, types, title=None, tags=()):
    taken = day and dt.datetime(2009, 5, day, 23, 30)
    row = {"event_id": event, "photo_id": f"{event}{number}", "types": [types], "taken": taken}
    return row | {
        "lat": lat,
        "lon": lon,
        "title": title,
        "tags": list(tags),
        "user": f"u{number % 2}",
    }


def events_of(rows):
    return read_events(pa.Table.from_pylist(rows))


@pytest.fixture(scope="module")
def rows():
    tags = ["barça", "upcoming:event=1"]
    match = [photo("a", n, 2, 41.38 + n / 1e4, 2.12, "Sports", tags=tags) for n in range(4)]
    return [
        *match,
        photo("a", 4, 20, 41.6, 2.4, "Sports", tags=["home", "barça"]),
        photo("b", 0, 10, 52.36, 4.88, "Music", "Sigur Rós"),
        photo("c", 0, 28, 52.36, 4.88, "Music", "東京事変"),
        photo("d", 0, None, None, None, "Music", "Nowhere"),
    ]


@pytest.fixture(scope="module")
def report(rows, tmp_path_factory):
    predictions = pa.table(
        {
            "type": ["Sports", "Music", "Music", None],
            "confidence": [0.9, 0.6, 0.95, 0.3],
            "conf_Music": [0.1, 0.6, 0.95, 0.3],
            "conf_Sports": [0.9, 0.2, 0.0, 0.2],
            "evidence": [["words"], ["words"], ["words"], ["none"]],
            "share_words": [1.0, 1.0, 1.0, 0.0],
            "why_words": [["goal"], ["encore"], ["gig"], []],
        }
    )
    path = tmp_path_factory.mktemp("report") / "events.html"
    write_events_report(path, events_of(rows), title="Four events", predictions=predictions)
    return path


def names(page):
    return page.locator("tr.event .name")


def click_map(page, spots):
    left, top = np.mean(spots, axis=0)
    page.locator("#map canvas").click(position={"x": left, "y": top})


def test_the_data_sums_up_each_event_whatever_the_order_of_rows(rows):
    data = events_data(events_of(rows), None, None)
    assert data["label"] == ["barça, home", "Sigur Rós", "東京事変", "Nowhere"]
    assert (data["photos"], data["users"]) == ([5, 1, 1, 1], [2, 1, 1, 1])
    assert data["modes"]["photos"] == [4, 1, 1, 1]
    assert data["lat"] == [41.38015, 52.36, 52.36, None]
    may_2 = dt.datetime(2009, 5, 2, 23, 30, tzinfo=dt.UTC).timestamp()
    assert (data["time"][0], data["last"][0], data["time"][3]) == (may_2, may_2 + 18 * 86400, None)
    assert events_data(events_of(rows[::-1]), None, None) == data


def test_too_many_events_are_cut_to_the_largest(rows, monkeypatch):
    monkeypatch.setattr(report_events, "MOST_EVENTS", 1)
    data = events_data(events_of(rows[::-1]), pa.table({"type": list("DCBA")}), None)
    assert (data["total"], data["id"], data["type"]) == (4, ["a"], ["A"])
    with pytest.raises(InputError, match="4 events but 1 predictions"):
        events_data(events_of(rows), pa.table({"type": ["A"]}), None)


def test_the_table_is_searched_sorted_and_filtered(show, report):
    page = show(report)
    expect(page.locator("#summary")).to_have_text(
        "4 events · 8 photos · 1 without a place on the map"
    )
    expect(page.locator("td.time")).to_have_text(["2009-05-02", "2009-05-10", "2009-05-28", ""])
    page.get_by_role("button", name="Conf.").click()
    expect(page.locator("td.confidence")).to_have_text(["95%", "90%", "60%", "30%"])
    for _ in range(2):
        page.get_by_role("button", name="Date").click()
    expect(names(page)).to_have_text(["東京事変", "Sigur Rós", "barça, home", "Nowhere"])
    for typed, found in [("ROS music", "Sigur Rós"), ("東京", "東京事変"), ("goal", "barça, home")]:
        page.fill("#search", typed)
        expect(names(page)).to_have_text([found])
    page.click("#clear")
    page.locator("#legend button", has_text="untyped").click()
    names(page).click()
    expect(page.locator(".detail")).to_contain_text("only how common each type is")


def test_the_map_and_timeline_work_offline_and_without_webgl(show, report):
    page = show(report)
    assert page.evaluate("document.createElement('canvas').getContext('webgl')") is None
    amsterdam, barcelona = pixels(page, BLUE), pixels(page, ORANGE)
    (east, north), (west, south) = np.mean(amsterdam, axis=0), np.mean(barcelona, axis=0)
    mercator = np.degrees(np.arcsinh(np.tan(np.radians([52.36, 41.38]))))
    assert (south - north) / (east - west) == pytest.approx(-np.diff(mercator)[0] / 2.76, rel=0.03)

    click_map(page, amsterdam)
    expect(page.locator("#count")).to_have_text("1–2 of 2 events at one spot")
    page.click("#clear")
    click_map(page, pixels(page, ORANGE))
    expect(page.locator(".detail")).to_contain_text("41.6000, 2.4000 · 1 photo")
    expect(page.locator(".detail .meter")).to_have_text(["Sports90%", "Music10%", "words100%"])
    pins = np.array(pixels(page, PIN))
    pins = pins[pins[:, 1] < page.locator("#map").bounding_box()["height"] - 30]  # not the scale
    assert (np.diff(np.unique(pins[:, 0])) > 50).sum() == 1  # two, side by side

    box = page.locator("#timeline .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 20, steps=3)
    page.mouse.up()
    expect(names(page)).to_have_text(["Sigur Rós"])
    assert page.asked
    assert all("/MapServer/tile/" in url for url in page.asked)


def test_tiles_can_be_replaced(show, rows, tmp_path, monkeypatch):
    monkeypatch.setenv("SEMTYPE_TILE_URL", "http://127.0.0.1/{z}/{x}/{y}.svg")
    monkeypatch.setenv("SEMTYPE_TILE_CREDIT", "Own tiles")
    write_events_report(tmp_path / "r.html", events_of(rows[5:6]), title="One")
    tile = '<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"><rect width="9" height="9" fill="#0f0"/></svg>'  # noqa: E501
    page = show(tmp_path / "r.html", tile=tile)
    expect(page.locator("#map-note")).to_have_text("Own tiles")
    shot = Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB")
    assert (np.asarray(shot) == (0, 255, 0)).all(axis=2).any()
    assert "http://127.0.0.1/15/16828/10770.svg" in page.asked  # by the slippy-map formula


def test_markup_stays_text(show, tmp_path, monkeypatch):
    monkeypatch.setenv("SEMTYPE_TILE_URL", "")
    bold = '<a href="x">b</a>'
    row = photo(MARKUP, 0, 2, 1.0, 179.9, "x", MARKUP, [MARKUP]) | {"venue": MARKUP, bold: MARKUP}
    events = events_of([row, photo("z", 0, 3, 1.0, -179.9, "x", "Over the date line")])
    predictions = pa.table(
        {"type": [bold, MARKUP], f"conf_{MARKUP}": [0.5, 1.0], f"why_{bold}": [[MARKUP], []]}
    )
    write_events_report(tmp_path / "r.html", events, title=MARKUP, predictions=predictions)
    page = show(tmp_path / "r.html")
    assert np.ptp([np.mean(pixels(page, colour), axis=0)[0] for colour in (BLUE, ORANGE)]) > 300
    assert page.evaluate("map.zoom") > 9  # the short way round
    names(page).first.click()
    expect(names(page).first).to_have_text(MARKUP)
    expect(page.locator(".chip")).to_have_text([MARKUP] * 2)
    expect(page.locator("td.type")).to_have_text([bold, MARKUP])
    assert page.title().startswith(MARKUP)
    page.locator("#timeline .point").nth(1).hover(force=True)
    expect(page.locator("#timeline .hovertext")).to_contain_text("<a href=")
    assert page.locator("img, main a").count() == 0
    assert page.evaluate("window.ran") is None
    assert not page.asked


def test_no_events(show, rows, tmp_path):
    write_events_report(tmp_path / "r.html", events_of(rows)[:0], title="None")
    page = show(tmp_path / "r.html")
    expect(page.locator("#count")).to_have_text("No events")
    expect(page.locator("#map")).to_be_hidden()


def test_twenty_thousand_events_on_a_phone(show, tmp_path):
    events = make_events(make_world(cities=5, spots=300, words=3000), 20_000)
    write_events_report(path := tmp_path / "r.html", events, title="Many")
    assert path.stat().st_size < 20e6
    page = show(path, width=380)
    expect(page.locator("#count")).to_have_text("1–50 of 20,000 events")
    assert page.evaluate("document.querySelectorAll('*').length") < 5000
    assert pixels(page, BLUE)
    page.click("#next")
    fifty_first = np.sort(np.diff(events.offsets))[-51]
    expect(page.locator("td.photos").first).to_have_text(f"{fifty_first:,}")
    page.fill("#search", wanted := events.ids[12_345].as_py())
    expect(page.locator("#clear")).to_be_visible()
    names(page).last.click()
    expect(page.locator(".detail")).to_contain_text(wanted)
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_found_events_show_why_each_photo_is_in(tmp_path):
    collection = make_collection(make_world(cities=5, spots=300, words=3000), photos=3000)
    found = detect_events(collection.photos, collection.query)
    write_events_report(path := tmp_path / "r.html", found, title="Found")
    data = json.loads(re.search('id="data"[^>]*>(.*?)</script>', path.read_text("utf-8"))[1])
    given = {row["photo_id"]: row["reason"] for row in found.assignments.to_pylist()}
    assert len(set(data["listed"]["reason"])) > 1
    assert data["listed"]["reason"] == [given[each] for each in data["listed"]["photo_id"]]
    assert set(data["type"]) == {topic.name for topic in collection.query.topics}


def test_a_frame_and_predictions_are_taken_as_they_come(tmp_path):
    frame = pa.table(listings(30))
    predictions = EventTypeClassifier().fit(frame).model_.predict(frame)
    write_events_report(tmp_path / "a.html", frame, title="", predictions=predictions)
    events, table = read_events(frame), predictions.table
    write_events_report(tmp_path / "b.html", events, title="", predictions=table)
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
