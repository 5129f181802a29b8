"""Small collections written out by hand, so that the right answer is plain to see."""

import datetime as dt
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from semtype.core.query import Query, ScheduledEvent, Topic, Venue
from semtype.core.tables import PHOTO_COLUMNS, Photos
from semtype.synthetic.collection import make_collection
from semtype.synthetic.world import make_world

GROUND, CLUB = (53.3607, -6.2512), (53.3361, -6.2655)
DUBLIN, OSLO = (53.3498, -6.2900), (59.9139, 10.7522)
QUERY = Query(
    dt.date(2021, 9, 1),
    dt.date(2021, 9, 30),
    (Topic("sport", ("hurling", "match")), Topic("music", ("concert", "gig"))),
    (
        Venue("Croke Park", "sport", city="Dublin", lat=GROUND[0], lon=GROUND[1]),
        Venue("Whelan's", "music", city="Dublin", lat=CLUB[0], lon=CLUB[1], radius_km=0.08),
    ),
    (
        ScheduledEvent("Croke Park", dt.date(2021, 9, 12), dt.time(12), title="Cork v Limerick"),
        ScheduledEvent("Whelan's", dt.date(2021, 9, 17), dt.time(23), title="Velvet Owls"),
    ),
)


def with_event(*arguments, **keywords):
    return replace(QUERY, events=(*QUERY.events, ScheduledEvent(*arguments, **keywords)))


def outing(name, when, tags="", at=None, *, user=None, photos=4, title=None, uploaded=None):
    """Photos ten minutes apart from `when`, such as "12 09:30" in September. Ids begin `name-`."""
    start = when and dt.datetime.fromisoformat(when if len(when) > 8 else f"2021-09-{when}")
    return [
        {
            "photo_id": f"{name}-{number}",
            "user": user or name,
            "taken": start and start + dt.timedelta(minutes=10 * number + 1),
            "uploaded": uploaded and dt.datetime.fromisoformat(uploaded),
            "lat": at and at[0],
            "lon": at and at[1],
            "title": title,
            "tags": tags.split(),
        }
        for number in range(photos)
    ]


def bystanders(count=120):
    """Walks in Dublin and Oslo all month long."""
    random, rows = np.random.default_rng(0), []
    for number in range(count):
        city, centre = (("dublin", DUBLIN), ("oslo", OSLO))[number % 2]
        when = f"{random.integers(1, 31):02} {random.integers(8, 20):02}:00"
        at = tuple(centre + random.normal(0, 0.008, 2)) if number % 3 else None
        subjects = " ".join(f"subject{chr(97 + n)}" for n in random.choice(26, 2))
        rows += outing(f"walk{number}", when, f"{city} {subjects}", at)
    return rows


def collection(*outings):
    rows = [row for rows in outings for row in rows]
    names = [name for name in PHOTO_COLUMNS if name not in ("accuracy", "event_id")]
    return Photos(pa.Table.from_pylist(rows, pa.schema([(n, PHOTO_COLUMNS[n]) for n in names])))


def groups(found):
    """The events as sorted lists of outings' names."""
    members = {}
    for row in found.assignments.to_pylist():
        members.setdefault(row["event_id"], set()).add(row["photo_id"].rsplit("-")[0])
    return sorted(sorted(names) for names in members.values())


def shuffled(photos):
    return photos.take(np.random.default_rng(1).permutation(len(photos)))


@cache
def synthetic(photos=20_000, **variant):
    return make_collection(make_world(42, cities=5, spots=1000, words=20_000), photos, **variant)
