"""The map's background, from local tile servers that work, refuse and hang."""

import io
import json
import threading
import time
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from PIL import Image

from semtype.core.errors import InputError
from semtype.report import background
from semtype.report.pages import write_events_report
from tests.report.conftest import PATIENCE_MS
from tests.report.sample import ROWS, SIGUR, events_of, map_pixels, names

expect = pytest.importorskip("playwright.sync_api").expect

GREEN = (0, 255, 0)
# A vector tile whose layer "water" has one polygon, over the northern half of the tile.
HALF_WATER = bytes.fromhex("1a2078020a05776174657228802012121803220e0900001a804000008020ff3f000f")


def style_of(url):
    """As OpenFreeMap's, it names a TileJSON document, which names the tiles."""
    water = {"id": "water", "type": "fill", "source": "planet", "source-layer": "water"}
    return {
        "version": 8,
        "sources": {"planet": {"type": "vector", "url": f"{url}planet"}},
        "layers": [water | {"paint": {"fill-color": "#0f0"}}],
    }


@pytest.fixture
def server():
    state = SimpleNamespace(mood="works", paths=[], hanging=threading.Event())
    finished = threading.Event()
    Image.new("RGB", (256, 256), GREEN).save(image := io.BytesIO(), "PNG")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            if state.mood == "hangs":
                state.hanging.set()
                finished.wait(60)
                return
            tiles = {"tiles": [state.url + "{z}/{x}/{y}.pbf"], "maxzoom": 14}
            documents = {"/style": style_of(state.url), "/planet": tiles}
            tile = image.getvalue() if self.path.endswith(".png") else HALF_WATER
            body = json.dumps(documents[self.path]).encode() if self.path in documents else tile
            with suppress(ConnectionError):
                self.send_response(200 if state.mood == "works" else 403)
                self.send_header("Access-Control-Allow-Origin", "*")
                self.end_headers()
                self.wfile.write(body if state.mood == "works" else b"Forbidden")

        def log_message(self, *message):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{listening.server_port}/"
        yield state
        finished.set()
        listening.shutdown()


@pytest.fixture
def write(server, tmp_path, monkeypatch):
    """A report of one event in Amsterdam, with the local server in place of OpenFreeMap."""
    stand_in = replace(background.OPENFREEMAP, url=f"{server.url}style")
    monkeypatch.setattr(background, "OPENFREEMAP", stand_in)

    def run(tile_url=None):
        if tile_url is not None:
            monkeypatch.setenv("SEMTYPE_TILE_URL", tile_url)
        events = events_of([row for row in ROWS if row["title"] == SIGUR])
        write_events_report(tmp_path / "r.html", events, title="One")
        return tmp_path / "r.html"

    return run


def green(page):
    return (map_pixels(page) == GREEN).all(axis=2)


def until(page, condition):
    """Wait in the browser, which lets Playwright pass requests on meanwhile."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(50)


def test_the_default_is_named_and_not_asked(show, report):
    assert report.stat().st_size < 1.3e6
    page = show(report)
    expect(page.locator("#load-background")).to_have_text("Load background from OpenFreeMap")
    expect(page.locator("#background-note")).to_contain_text("will see your IP address")
    names(page).first.click()
    page.get_by_label("Zoom in").click()
    assert not page.asked


def test_vector_tiles_load_on_request_and_lie_where_they_should(show, write, server):
    page = show(write(), server=server, webgl=True, fake_clock=True)
    button, note = page.locator("#load-background"), page.locator("#background-note")
    assert not server.paths
    server.mood = "refuses"
    button.click()
    expect(note).to_have_text("OpenFreeMap refused, or cannot be reached.")
    server.mood = "hangs"
    button.click()
    until(page, server.hanging.is_set)
    page.clock.fast_forward(11_000)
    expect(note).to_have_text("OpenFreeMap does not answer.")

    server.mood = "works"
    button.click()
    expect(note).to_have_text("OpenFreeMap © OpenMapTiles Data from OpenStreetMap")
    assert "/14/8414/5385.pbf" in server.paths  # by the slippy-map formula

    def shore_below_event():
        frame, dot = (page.locator(each).bounding_box() for each in ("#map", "#map .dot"))
        return (~green(page)[round(dot["y"] + dot["height"] / 2 - frame["y"]) :, 200]).argmax()

    # The event is 0.163 of the way down a tile of 512 pixels, so the water ends 173 below it.
    until(page, lambda: abs(shore_below_event() - 173) <= 2)
    page.evaluate("void map.panBy([0, 60], {animate: false})")
    until(page, lambda: abs(shore_below_event() - 173) <= 2)
    # The whole world is 256 pixels high and off centre; the event is 84 down, the shore 128.
    page.evaluate("void map.setView([52.36, 4.88], 0, {animate: false})")
    until(page, lambda: abs(shore_below_event() - 44) <= 2)
    button.click()
    expect(page.locator(".vector-background")).to_have_count(0)


def test_without_webgl_the_button_says_so_and_asks_nothing(show, write, server):
    page = show(write(), server=server)
    page.click("#load-background")
    expect(page.locator("#background-note")).to_contain_text("needs WebGL")
    expect(page.locator("#map .dot")).to_be_visible()
    assert not page.asked


def test_image_tiles_from_the_authors_server_load_at_once(show, write, server, monkeypatch):
    monkeypatch.setenv("SEMTYPE_TILE_CREDIT", "<b>Own</b> tiles")
    path = write(server.url + "{z}/{x}/{y}.png")
    assert path.stat().st_size < 0.3e6  # no MapLibre
    page = show(path, server=server)
    expect(page.locator("#background-note")).to_have_text("<b>Own</b> tiles")
    until(page, lambda: green(page).mean() > 0.9)
    assert "/15/16828/10770.png" in server.paths
    page.get_by_role("button", name="Hide background").click()
    assert not green(page).any()


@pytest.mark.parametrize(("mood", "said"), [("refuses", "refused"), ("hangs", "does not answer")])
def test_the_page_works_while_image_tiles_fail(show, write, server, mood, said):
    server.mood = mood
    page = show(write(server.url + "{z}/{x}/{y}.png"), server=server, fake_clock=True)
    page.click("#map .dot")
    expect(page.locator(".detail")).to_be_visible()
    page.clock.fast_forward(11_000)
    expect(page.locator("#background-note")).to_contain_text(f"127.0.0.1 {said}")
    expect(page.locator("#load-background")).to_have_text("Try 127.0.0.1 again")


def test_an_empty_url_leaves_no_way_to_make_a_request(show, write):
    page = show(write(""))
    expect(page.locator("#map .dot")).to_be_visible()
    expect(page.locator("#load-background")).to_be_hidden()
    assert "http" not in page.get_attribute("meta[http-equiv]", "content")


def test_a_template_that_cannot_be_filled_in_is_refused(write):
    with pytest.raises(InputError, match=r"SEMTYPE_TILE_URL has \{apikey\}"):
        write("http://127.0.0.1/{z}/{x}/{y}.png?key={apikey}")
