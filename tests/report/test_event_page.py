"""The events page, used as a reader would use it. The browser has no WebGL here."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from semtype.core.tables import Photos
from semtype.detect.discovery import discover
from semtype.report.pages import write_events_report
from semtype.synthetic.events import make_events
from semtype.synthetic.world import make_world
from semtype.text.normal import name_words
from tests.report.sample import (
    FINAL,
    LODZ,
    NAMES,
    NOWHERE,
    ROWS,
    SIGUR,
    TOKYO,
    centre,
    events_in_sight,
    events_in_timeline,
    events_of,
    map_pixels,
    names,
    photo,
)

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = '</script><img src=x onerror="window.ran=1"><!--<script>{{7*7}}&amp;'


def expect_everywhere(page, expected):
    """The table lists these events, and the map and the timeline show as many."""
    expect(names(page)).to_have_text(expected)
    drawn = len(set(expected) - {NOWHERE})
    assert (events_in_sight(page), events_in_timeline(page)) == (drawn, drawn)


def dot_of_barcelona(page):
    return max(page.locator("#map .dot").all(), key=lambda dot: centre(dot)[1])


def bar(page, day):
    return page.locator(f"#bars div[title^='2009-05-{day:02}']")


def test_map_timeline_and_table_stay_in_step(show, report):
    page = show(report)
    expect(page.locator("#summary")).to_have_text(
        "5 events · 9 photos · 1 without a place on the map"
    )
    expect_everywhere(page, NAMES)
    page.fill("#search", "goal")
    expect_everywhere(page, [FINAL])
    page.click("#clear")
    expect_everywhere(page, NAMES)
    expect(page.locator("#search")).to_have_value("")

    music, fair = (page.locator("#legend button", has_text=name) for name in ("Music", "Fair"))
    music.click()
    expect_everywhere(page, [SIGUR, TOKYO])
    fair.click()
    expect_everywhere(page, [SIGUR, TOKYO, LODZ])
    page.fill("#search", "no such thing")
    expect_everywhere(page, [])
    expect(page.locator("#map-empty")).to_have_text("No events")
    page.get_by_label("Undo filter: Search").click()
    expect_everywhere(page, [SIGUR, TOKYO, LODZ])
    assert not page.asked


def test_back_and_reload_restore_the_search_with_its_result(show, report):
    page = show(report)
    page.locator("#search").press_sequentially("sigur")
    expect_everywhere(page, [SIGUR])
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#search")).to_have_value("sigur")
    expect_everywhere(page, [SIGUR])
    names(page).click()
    page.reload()
    expect(page.locator(".detail")).to_contain_text("encore")
    page.go_back()
    expect(page.locator(".detail")).to_have_count(0)
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect_everywhere(page, NAMES)

    edited = "#types=Gone&from=2009-13-45&sort=x&page=7&open=gone&probability=much"
    page.goto(report.as_uri() + edited)
    expect_everywhere(page, NAMES)


def test_a_period_is_seen_set_exactly_undone_alone_and_reached_by_keyboard(show, report):
    page = show(report, state="#confidence=50")
    page.mouse.move(*centre(bar(page, 9)))
    page.mouse.down()
    page.mouse.move(*centre(bar(page, 12)), steps=2)
    page.mouse.up()
    expect_everywhere(page, [SIGUR, LODZ])
    expect(page.locator("#from")).to_have_value("2009-05-09")
    expect(page.locator("#to")).to_have_value("2009-05-12")
    expect(page.locator("#bars .chosen")).to_have_count(4)
    page.fill("#to", "2009-05-10")  # the event is at 23:30 that day
    expect_everywhere(page, [SIGUR])
    page.fill("#to", "2009-05-01")
    expect(page.locator("#list-note")).to_contain_text("ends before it begins")
    page.get_by_label("Undo filter: 2009-05-09 to 2009-05-01").press("Enter")
    expect_everywhere(page, NAMES[:4])
    expect(page.locator("#chips button")).to_have_text(["Confidence ≥ 50%"])
    expect(page.locator("#chips button")).to_be_focused()

    for key, expected in [
        ("ArrowRight", [FINAL]),
        ("ArrowRight", [SIGUR]),
        ("Shift+ArrowRight", [SIGUR, LODZ]),
        ("Escape", NAMES[:4]),
    ]:
        page.press("#bars", key)
        expect_everywhere(page, expected)


def test_on_a_phone_a_swipe_scrolls_and_a_tapped_event_comes_into_sight(show, report):
    page = show(report, width=380)
    page.locator("#bars").scroll_into_view_if_needed()
    (x, y), top = centre(page.locator("#bars")), page.evaluate("scrollY")
    touch = page.context.new_cdp_session(page)
    for kind, step in [("Start", 0), ("Move", 1), ("Move", 2), ("Move", 3), ("End", None)]:
        points = [] if step is None else [{"x": x + 15 * step, "y": y - 40 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function("top => scrollY > top", arg=top)
    expect_everywhere(page, NAMES)

    page.reload()
    expect_everywhere(page, NAMES)
    dot_of_barcelona(page).tap()
    expect(page.locator("tr.open")).to_be_in_viewport(ratio=1)
    expect(page.locator("#map .pin").first).to_be_in_viewport()
    frame, row = (page.locator(each).bounding_box() for each in ("#map", "tr.open"))
    assert row["y"] >= frame["y"] + frame["height"]
    page.locator("tr.open").tap()
    bar(page, 13).tap()  # a near miss
    expect_everywhere(page, [LODZ])
    expect(page.locator("#timeline-note")).to_contain_text("2009-05-12")
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_search_finds_words_and_phrases_anywhere_in_the_text(show, report):
    page = show(report)
    for typed, found in [
        ("lodz", [LODZ]),
        ("ROS music", [SIGUR]),
        ("東京", [TOKYO]),
        ("2009-05-02", [FINAL]),
        ("grande parade", [SIGUR, LODZ]),
        ("“parade grande”", [SIGUR]),
        ('"grande parade"', [LODZ]),  # over 400 characters in
    ]:
        page.fill("#search", typed)
        expect(page.locator("#chips")).to_contain_text(typed)
        expect(names(page)).to_have_text(found)
    expect(page.locator("mark")).to_have_text("Grande-Parade")
    page.check("#names-only")
    expect(names(page)).to_have_text([])
    page.fill("#search", "design")
    expect(names(page)).to_have_text([LODZ])

    spellings = ["Brøndby", "İSTANBUL", "Straße", "Đakovo", "Ħamrun", "ΟΔΟΣ", "Ｔｏｋｙｏ", "Việt"]
    in_python = [name_words(each)[0] for each in spellings]
    assert page.evaluate("texts => texts.map(folded)", spellings) == in_python


def test_events_are_sorted_and_filtered_by_probability_name_and_locations(show, report):
    page = show(report)
    page.get_by_role("button", name="Prob.").click()
    expect(page.locator("td.probability")).to_have_text(["99%", "85%", "80%", "60%", "55%"])
    page.select_option("#probability", "80")
    expect_everywhere(page, [SIGUR, LODZ, TOKYO])
    page.click("#clear")
    page.get_by_role("button", name="Event", exact=True).click()
    expect(names(page)).to_have_text([FINAL, LODZ, NOWHERE, SIGUR, TOKYO])
    for _ in range(2):
        page.get_by_role("button", name="Date").click()
    expect(names(page)).to_have_text([TOKYO, LODZ, SIGUR, FINAL, NOWHERE])
    page.get_by_role("button", name="Locations").click()
    expect(page.locator("td.locations")).to_have_text(["2", "1", "1", "1", "0"])
    page.check("#several")
    expect_everywhere(page, [FINAL])


def test_several_locations_get_no_column_where_they_are_rare(show, tmp_path):
    events = events_of([*ROWS, photo("f", 0, 3, 41.0, 2.0, "Fair")])
    write_events_report(tmp_path / "r.html", events, title="Six events")
    page = show(tmp_path / "r.html", state="#several=true")
    expect(page.locator("th")).to_have_text(["Event", "Type", "Date", "Photos"])
    expect(page.locator("td.name .hint")).to_have_text(["2 locations"])


def test_an_event_stays_open_while_the_map_is_used_and_closes_to_where_it_was(show, report):
    page = show(report)
    barcelona = centre(dot_of_barcelona(page))
    amsterdam = centre(page.locator("#map .ring"))
    mercator = np.degrees(np.arcsinh(np.tan(np.radians([52.36, 41.38]))))
    slope = (barcelona[1] - amsterdam[1]) / (amsterdam[0] - barcelona[0])
    assert slope == pytest.approx(-np.diff(mercator)[0] / (4.88 - 2.12), rel=0.03)

    page.mouse.click(*barcelona)
    expect(page.locator(".detail")).to_contain_text("41.6000, 2.4000 · 1 photo")
    meters = ["that it is an event55%", "Sports90%", "Music10%", "words100%"]
    expect(page.locator(".detail .meter")).to_have_text(meters)
    expect(page.locator("#map .pin")).to_have_text(["1", "2"])
    page.locator("#map .pin", has_text="2").click()
    zoom = page.evaluate("map.getZoom()")
    page.dblclick("#map-view", position={"x": 150, "y": 150})
    page.wait_for_function("zoom => map.getZoom() === zoom + 1", arg=zoom)
    expect(page.locator(".detail")).to_be_visible()

    page.keyboard.press("Escape")
    expect(page.locator(".detail")).to_have_count(0)
    assert centre(dot_of_barcelona(page)) == pytest.approx(barcelona, abs=1)
    expect(names(page).first).to_be_focused()
    for key in ("Tab", "Enter", "Enter"):
        page.keyboard.press(key)
        expect(names(page).nth(1)).to_be_focused()
    expect(page.locator(".detail")).to_have_count(0)

    names(page).last.click()
    expect(page.locator(".detail")).to_contain_text("only how common each type is")
    expect(page.locator("#map-empty")).to_have_text("This event has no place")
    page.locator("#map .ring").click()
    expect_everywhere(page, [SIGUR, TOKYO])
    expect(page.locator("#chips")).to_have_text("At one spot")


def test_one_listing_has_its_whole_name_its_date_and_the_city_around_it(show, tmp_path):
    events = events_of([row for row in ROWS if row["title"] == LODZ])
    street = pa.table({"lat": np.full(200, 51.757), "lon": np.linspace(19.455, 19.465, 200)})
    photos = Photos(pa.concat_tables([events.photos.table, street], promote_options="default"))
    predictions = pa.table({"type": ["Fair"]})  # with no confidence and no explanation
    path = tmp_path / "r.html"
    write_events_report(path, replace(events, photos=photos), title="", predictions=predictions)
    page = show(path, width=1000)
    expect(page.locator("th")).to_have_text(["Event", "Type", "Date"])
    name, cell = names(page).bounding_box(), page.locator("td.name").bounding_box()
    assert name["width"] <= cell["width"]
    assert name["height"] > 30  # wrapped
    expect(page.locator("#ticks")).to_contain_text("12 May 2009")

    # At zoom 15 a pixel is 2.96 m here, so a street 333 m to the south is 113 pixels down.
    pixels, frame = map_pixels(page), page.locator("#map").bounding_box()
    x, y = np.subtract(centre(page.locator("#map .dot")), (frame["x"], frame["y"])).astype(int)
    darkness = 255 - pixels[y + 30 : y + 160, x - 80 : x + 80].mean(axis=(1, 2))
    assert 30 + darkness.argmax() == pytest.approx(113, abs=3)
    names(page).click()
    expect(page.locator(".descriptions")).to_have_text(re.compile(r"Grande-Parade\s+at dusk"))


def test_markup_stays_text_and_the_date_line_is_no_edge(show, tmp_path):
    bold = '<a href="x">b</a>'
    row = photo(MARKUP, 0, 2, 1.0, 179.9, "x", MARKUP, [MARKUP]) | {"venue": MARKUP, bold: MARKUP}
    events = events_of([row, photo("z", 0, 3, 1.0, -179.9, "x", "Over the date line")])
    predictions = pa.table(
        {"type": [bold, MARKUP], f"conf_{MARKUP}": [0.5, 1.0], f"why_{bold}": [[MARKUP], []]}
    )
    write_events_report(tmp_path / "r.html", events, title=MARKUP, predictions=predictions)
    page = show(tmp_path / "r.html")
    west, east = page.locator("#map .dot").all()
    assert 250 < centre(east)[0] - centre(west)[0] < 600
    west.hover()
    expect(page.locator(".leaflet-tooltip")).to_contain_text(MARKUP)
    west.click()
    expect(names(page).first).to_have_text(MARKUP)
    expect(page.locator(".chip")).to_have_text([MARKUP] * 2)
    expect(page.locator("td.type")).to_have_text([bold, MARKUP])
    page.fill("#search", MARKUP)
    expect(page.locator("#chips")).to_contain_text(MARKUP)
    assert page.title().startswith(MARKUP)
    assert page.locator("img, a[href=x]").count() == 0
    assert page.evaluate("window.ran") is None
    assert not page.asked


def test_an_empty_result_says_why(show, tmp_path):
    found = discover(events_of(ROWS).photos, min_photographers=2, min_probability=1)
    write_events_report(tmp_path / "r.html", found, title="None")
    page = show(tmp_path / "r.html")
    expect(page.locator("#count")).to_have_text("No events")
    expect(page.locator("#map")).to_be_hidden()
    expect(page.locator("#list-note")).to_contain_text(found.notes[0])


def test_thousands_of_events_on_a_phone(show, tmp_path):
    events = make_events(make_world(cities=5, spots=300, words=3000), 3000)
    write_events_report(path := tmp_path / "r.html", events, title="Many")
    assert path.stat().st_size < 7e6
    page = show(path, width=380)
    expect(page.locator("#count")).to_have_text("1–50 of 3,000 events")
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    expect(page.locator("#map .ring").first).to_be_visible()
    page.click("#next")
    fifty_first = np.sort(np.diff(events.offsets))[-51]
    expect(page.locator("td.photos").first).to_have_text(f"{fifty_first:,}")
    expect(names(page).first).to_be_in_viewport()
    page.fill("#search", wanted := events.ids[1234].as_py())
    expect(page.locator("#clear")).to_be_visible()
    names(page).last.click()
    expect(page.locator(".detail")).to_contain_text(wanted)
