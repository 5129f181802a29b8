"""Five made-up events, and ways to read their page."""

import datetime as dt
import io

import numpy as np
import pyarrow as pa
from PIL import Image

from semtype.formats.events import read_events
from semtype.report.pages import write_events_report

FINAL, SIGUR, TOKYO, LODZ, NOWHERE = NAMES = [
    "barça, home",
    "Sigur Rós",
    "東京事変",
    "Łódź Design Festival, with a name that is a good deal longer than one line of any table",
    "Nowhere",
]
LONG_TEXT = "A long day. " * 40 + "Then came the <b>Grande-Parade</b> at dusk."


def photo(event, number, day, lat, lon, types, title=None, tags=(), description=None):
    return {
        "event_id": event,
        "photo_id": f"{event}{number}",
        "types": [types],
        "taken": day and dt.datetime(2009, 5, day, 23, 30),
        "lat": lat,
        "lon": lon,
        "title": title,
        "description": description,
        "tags": list(tags),
        "user": f"u{number % 2}",
    }


_MATCH_TAGS = ["barça", "upcoming:event=1"]
ROWS = [
    *(photo("a", n, 2, 41.38 + n / 1e4, 2.12, "Sports", tags=_MATCH_TAGS) for n in range(4)),
    photo("a", 4, 20, 41.6, 2.4, "Sports", tags=["home", "barça"]),
    photo("b", 0, 10, 52.36, 4.88, "Music", SIGUR, description="A parade, grande and slow"),
    photo("c", 0, 28, 52.36, 4.88, "Music", TOKYO),
    photo("d", 0, 12, 51.76, 19.46, "Fair", LODZ, description=LONG_TEXT),
    photo("e", 0, None, None, None, "Music", NOWHERE),
]
PREDICTIONS = pa.table(
    {
        "type": ["Sports", "Music", "Music", "Fair", None],
        "confidence": [0.9, 0.6, 0.95, 0.7, 0.3],
        "probability": [0.55, 0.99, 0.797, 0.85, 0.6],
        "conf_Music": [0.1, 0.6, 0.95, 0.1, 0.3],
        "conf_Sports": [0.9, 0.2, 0.0, 0.1, 0.2],
        "evidence": [["words"]] * 4 + [["none"]],
        "share_words": [1.0, 1.0, 1.0, 1.0, 0.0],
        "why_words": [["goal"], ["encore"], ["gig"], ["stand"], []],
    }
)


def events_of(rows):
    return read_events(pa.Table.from_pylist(rows))


def write_sample(path):
    write_events_report(path, events_of(ROWS), title="Five events", predictions=PREDICTIONS)
    return path


def names(page):
    return page.locator("tr.event .name button")


def events_in_sight(page):
    """How many events the dots and rings within the map's frame stand for."""
    return page.evaluate("""() => {
        const frame = document.querySelector("#map").getBoundingClientRect();
        const inside = (box) => box.left >= frame.left && box.right <= frame.right
            && box.top >= frame.top && box.bottom <= frame.bottom;
        return [...document.querySelectorAll("#map .dot, #map .ring")]
            .filter((marker) => inside(marker.getBoundingClientRect()))
            .reduce((sum, marker) => sum + Number(marker.textContent || 1), 0);
    }""")


def events_in_timeline(page):
    parts = page.locator("#bars i:not(.outside)")
    return parts.evaluate_all("parts => parts.reduce((sum, part) => sum + +part.dataset.count, 0)")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def map_pixels(page):
    return np.asarray(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB"))
