"""Photos from Flickr: those that an events file lists, or all within a box and some days.

A job is a fixed sequence of calls, and each reply is saved as it arrives. So resuming is only
running the job again: the calls already made are answered from the file.
"""

import datetime as dt
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from semtype.core import progress
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import PHOTO_COLUMNS, Events, Photos
from semtype.formats.photos import photos_of_replies
from semtype.sources import flickr
from semtype.sources.cache import Cache
from semtype.sources.flickr import Reply, Search
from semtype.sources.http import Client, Notify, Pace, Unavailable, duration
from semtype.sources.services import Services

_MACHINE_TAG = re.compile(r"([a-z_]\w*:[a-z_]\w*)=([\w.-]+)", re.ASCII | re.IGNORECASE)
_FAILURES_IN_A_ROW = 3  # more than this is an outage, not a few photos that Flickr chokes on


@dataclass
class Fetched:
    """Photos in order of id. `gone` are deleted or private; `failed` may come on another run."""

    photos: Photos = field(default_factory=lambda: Photos(pa.table({})))
    gone: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    calls: int = 0

    def lines(self) -> list[str]:
        counts = {"deleted or private": len(self.gone), "failed": len(self.failed), **self.counts}
        for reading in self.photos.readings:
            counts |= reading.counts
        details = [f"  {what}: {count:,}" for what, count in counts.items() if count]
        return [f"Fetched {len(self.photos):,} photos in {self.calls:,} calls", *details]


def fetch_event_photos(
    events: Events,
    *,
    machine_tag: str | None = "upcoming:event",
    resume: PathLike | None = None,
    services: Services | None = None,
    notify: Notify = lambda message: None,
) -> Fetched:
    """Fetch the photos that `events` list: by the events' machine tags, then the rest one by one.

    Replies are saved in the file `resume`. `notify` is told how long each stage will take.
    """
    if machine_tag and not _MACHINE_TAG.fullmatch(f"{machine_tag}=1"):
        raise InputError(f"{machine_tag!r} is not a machine tag's name, like upcoming:event.")
    listed = events.photo_column("photo_id").to_pylist()
    if not any(listed):
        raise InputError("The events list no photos: they need a photo_ids or photo_id column.")
    wanted = set(filter(None, listed))
    if odd := sorted(each for each in wanted if not re.fullmatch("[0-9]{1,20}", each)):
        raise InputError(f"{len(odd):,} photo ids are not Flickr's numbers, such as {odd[0]!r}.")
    tagged: dict[str, set[str]] = {}
    for row, event_id in enumerate(events.ids.to_pylist() if machine_tag else ()):
        if tag := _tag_of(event_id, machine_tag):
            ids = listed[events.offsets[row] : events.offsets[row + 1]]
            tagged.setdefault(tag, set()).update(filter(None, ids))

    fetched = Fetched()
    with _flickr(services, resume, fetched, notify) as client:

        def replies() -> Iterator[Reply]:
            yield from _by_tags(client, tagged, wanted, fetched, notify)
            yield from _one_by_one(client, sorted(wanted), fetched, notify)

        fetched.photos = _sorted(photos_of_replies(replies()))
    return fetched


def fetch_area_photos(
    box: tuple[float, float, float, float],
    start: dt.date,
    end: dt.date,
    *,
    min_accuracy: int = 1,
    resume: PathLike | None = None,
    services: Services | None = None,
    notify: Notify = lambda message: None,
) -> Fetched:
    """Fetch the photos taken from `start` to `end` in the box (west, south, east, north)."""
    if end < start:
        raise InputError(f"The end, {end}, is before the start, {start}.")
    west, south, east, north = box
    searches = [
        Search({"bbox": part, "accuracy": min_accuracy}, flickr.span_of_days(start, end))
        for part in _box_parts(*box)
    ]
    fetched = Fetched()
    with _flickr(services, resume, fetched, notify) as client:
        photos = photos_of_replies(_in_area(client, searches, fetched, notify))
    # What Flickr makes of `accuracy` is not documented, and its boxes are loose.
    lat, lon, accuracy = map(photos.values, ("lat", "lon", "accuracy"))
    across = (lon >= west) & (lon <= east) if west < east else (lon >= west) | (lon <= east)
    inside = across & (lat >= south) & (lat <= north)
    kept = inside & ~(accuracy < min_accuracy)
    fetched.counts["left out as not in the box"] = int((~inside).sum())
    fetched.counts[f"left out for an accuracy under {min_accuracy}"] = int((inside & ~kept).sum())
    fetched.photos = _sorted(Photos(photos.take(np.flatnonzero(kept)).table, photos.readings))
    return fetched


@contextmanager
def _flickr(
    services: Services | None, resume: PathLike | None, fetched: Fetched, notify: Notify
) -> Iterator[Client]:
    services = services or Services()
    if not (key := os.environ.get("FLICKR_API_KEY", "").strip()):
        raise InputError(
            "Set the environment variable FLICKR_API_KEY to your Flickr API key. "
            "Flickr gives new keys only to paid (Pro) accounts."
        )
    with (
        closing(Cache(resume)) as cache,
        Client(
            "Flickr",
            services.flickr_url,
            services,
            cache,
            pace=Pace(3600 / services.flickr_calls_per_hour),
            notify=notify,
            secrets={"api_key": key},
        ) as client,
    ):
        yield client
        fetched.calls = client.calls


def _tag_of(event_id: str, machine_tag: str | None) -> str | None:
    """The machine tag of an event whose id is 123, lastfm:123 or lastfm:event=123."""
    namespace, _, number = event_id.rpartition(":")
    tags = event_id, f"{namespace}:event={number}" if namespace else f"{machine_tag}={event_id}"
    return next((tag.lower() for tag in tags if _MACHINE_TAG.fullmatch(tag)), None)


def _by_tags(
    client: Client, tagged: dict[str, set[str]], wanted: set[str], fetched: Fetched, notify: Notify
) -> Iterator[Reply]:
    """Search for several events at a time, taking what is found out of `wanted`."""
    tags = sorted(tagged)
    searches = []
    for start in range(0, len(tags), flickr.TAGS_PER_SEARCH):
        group = tags[start : start + flickr.TAGS_PER_SEARCH]
        search = Search({"machine_tags": ",".join(group), "machine_tag_mode": "any"})
        searches.append((search, set().union(*(tagged[tag] for tag in group))))
    calls = sum(
        math.ceil(len(ids) / search.page_size)
        for search, ids in searches
        if not client.has("", search.parameters(1))
    )
    if calls:
        notify(
            f"Searching by machine tag for {len(wanted):,} photos: {_estimate(client, calls)}. "
            "Each photo that this misses takes one more call, "
            f"{duration(client.pace.interval_s * 1000)} a thousand."
        )
    with progress.task("Searching Flickr by machine tag", len(searches)) as advance:
        for search, ids in searches:
            pages = flickr.search_pages(client, search) if ids & wanted else iter(())
            try:
                for number, page in enumerate(pages, 1):
                    photos = _by_id(page.photos, lambda photo_id: photo_id in wanted)
                    wanted.difference_update(photos)
                    fetched.counts["found by machine tag"] += len(photos)
                    yield _reply(photos.values())
                    pages_left = max(page.total / search.page_size - number, 0)
                    if len(ids & wanted) <= pages_left:
                        break  # asking for each is now as quick
            except Unavailable:
                if ids & wanted:  # unless this too fails, only that search is broken
                    flickr.get_photo(client, min(ids & wanted))
            advance(1)


def _one_by_one(
    client: Client, ids: list[str], fetched: Fetched, notify: Notify
) -> Iterator[Reply]:
    new = {each for each in ids if not client.has("", flickr.photo_parameters(each))}
    if new:
        notify(f"Fetching {len(new):,} photos one by one: {_estimate(client, len(new))}.")
    failures = 0
    with progress.task("Fetching photos one by one", len(new)) as advance:
        for photo_id in ids:
            try:
                photo = flickr.get_photo(client, photo_id)
            except Unavailable:
                if (failures := failures + 1) > _FAILURES_IN_A_ROW:
                    raise
                fetched.failed.append(photo_id)
            else:
                failures = 0
                if photo is None:
                    fetched.gone.append(photo_id)
                else:
                    yield {"stat": "ok", "photo": photo}
            advance(photo_id in new)


def _in_area(
    client: Client, searches: list[Search], fetched: Fetched, notify: Notify
) -> Iterator[Reply]:
    total = sum(next(flickr.search_pages(client, search)).total for search in searches)
    # Splitting leaves some pages part empty.
    calls = math.ceil(total / searches[0].page_size * (1.1 if total >= flickr.RESULT_CAP else 1))
    notify(f"Flickr counts {total:,} photos: in all, {_estimate(client, max(calls, 1))}.")
    seen: set[str] = set()
    with progress.task("Fetching photos", total) as advance:
        for search in searches:
            for page in flickr.search_pages(client, search):
                photos = _by_id(page.photos, lambda photo_id: photo_id not in seen)
                seen.update(photos)
                fetched.counts["counted by Flickr but out of reach"] += page.unreachable
                advance(len(photos))
                yield _reply(photos.values())


def _box_parts(west: float, south: float, east: float, north: float) -> list[str]:
    """A box as Flickr takes it: two, if it crosses the date line."""
    crosses = west - east > 180
    on_earth = abs(west) <= 180 and abs(east) <= 180 and abs(south) <= 90 and abs(north) <= 90
    if not (on_earth and south < north and (west < east or crosses)):
        raise InputError(
            f"{west},{south},{east},{north} is not a box. Give west,south,east,north in degrees, "
            "longitude first."
        )
    spans = [(west, 180), (-180, east)] if crosses else [(west, east)]
    return [f"{left:f},{south:f},{right:f},{north:f}" for left, right in spans if left < right]


def _by_id(photos: list[Reply], is_wanted: Callable[[str], bool]) -> dict[str, Reply]:
    return {str(photo["id"]): photo for photo in photos if is_wanted(str(photo["id"]))}


def _reply(photos: Iterable[Reply]) -> Reply:
    return {"stat": "ok", "photos": {"photo": list(photos)}}


def _sorted(photos: Photos) -> Photos:
    """In order of id, and with the same columns however few photos came."""
    table = pa.table({name: photos.column(name) for name in PHOTO_COLUMNS if name != "event_id"})
    return Photos(table.sort_by("photo_id"), photos.readings)


def _estimate(client: Client, calls: int) -> str:
    return f"about {calls:,} call{'s' * (calls != 1)}, {duration(calls * client.pace.interval_s)}"
