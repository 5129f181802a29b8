"""Flickr's REST API: one photo by id, and searches that get past the 4,000-result cap."""

import datetime as dt
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Any

from semtype.core.errors import ServiceError
from semtype.sources.http import Client, Parameters, Retry

Reply = dict[str, Any]
Span = tuple[int, int]  # seconds since 1970, both ends included

RESULT_CAP = 4000
TAGS_PER_SEARCH = 8
_EXTRAS = "description,date_upload,date_taken,geo,tags,machine_tags"
_JSON: Parameters = {"format": "json", "nojsoncallback": 1}
_BAD_KEY_CODE = 100
_OUTAGE_CODES = (0, 10, 105, 106, 201)
# From getInfo: not found, and permission denied. In a search they mean other things.
_GONE_CODES = (1, 2)
_EPOCH = dt.datetime(1970, 1, 1)
_ALL_UPLOADS = (0, 2**31 - 1)


@dataclass(frozen=True)
class Search:
    """Photos that match `filters` and were taken and uploaded within these spans."""

    filters: Parameters
    taken: Span | None = None
    uploaded: Span | None = None

    @property
    def page_size(self) -> int:
        return 250 if "bbox" in self.filters else 500

    def parameters(self, page: int) -> Parameters:
        parameters: dict[str, str | int] = {
            "method": "flickr.photos.search",
            **_JSON,
            **self.filters,
            "extras": _EXTRAS,
            "media": "photos",  # the default includes videos
            # Oldest first, so that new uploads do not shift the pages already read.
            "sort": "date-posted-asc",
        }
        if self.taken:  # as text: Flickr reads a number in its own time zone
            first, last = (str(_EPOCH + dt.timedelta(seconds=end)) for end in self.taken)
            parameters |= {"min_taken_date": first, "max_taken_date": last}
        if self.uploaded:
            parameters |= {"min_upload_date": self.uploaded[0], "max_upload_date": self.uploaded[1]}
        return parameters | {"per_page": self.page_size, "page": page}

    def split(self, parts: int) -> list["Search"]:
        """Searches that together cover this one; none if it is down to single seconds."""
        if self.taken and self.taken[0] < self.taken[1]:
            return [replace(self, taken=span) for span in _cut(self.taken, parts)]
        spans = _cut(self.uploaded or _ALL_UPLOADS, parts)
        return [replace(self, uploaded=span) for span in spans] if len(spans) > 1 else []


@dataclass(frozen=True)
class Page:
    """One reply to a search. `unreachable` counts the matches that no further call can get."""

    photos: list[Reply]
    total: int
    unreachable: int = 0


def span_of_days(first: dt.date, last: dt.date) -> Span:
    """From the first second of one day to the last of another."""
    days = (first - _EPOCH.date()).days, (last - _EPOCH.date()).days + 1
    return days[0] * 86400, days[1] * 86400 - 1


def search_pages(client: Client, search: Search) -> Iterator[Page]:
    """Pages that between them hold every match, some more than once. The first has the total."""
    seen: set[str] = set()
    for number in count(1):
        total, photos = client.get("", search.parameters(number), _read_page)
        ids = {str(photo["id"]) for photo in photos}
        # After a repeat, or an empty page well before the end, a photo may have been passed over.
        missing = total - len(seen | ids)
        slipped = (missing > 0 and bool(seen & ids)) if ids else missing >= search.page_size
        exhausted = ids <= seen
        seen |= ids
        at_cap = number * search.page_size >= RESULT_CAP and len(photos) == search.page_size
        if total >= RESULT_CAP or at_cap or slipped:
            part_size = search.page_size if slipped else RESULT_CAP
            if parts := search.split(min(max(2, math.ceil(1.5 * total / part_size)), 64)):
                yield Page(photos, total)
                for part in parts:
                    yield from search_pages(client, part)
                return
        # The total may be too low, so a full page is never taken for the last.
        last = len(photos) < search.page_size and number * search.page_size >= total
        if exhausted or last or number * search.page_size >= RESULT_CAP:
            blocked = total >= RESULT_CAP or slipped
            yield Page(photos, total, max(total - len(seen), 0) if blocked else 0)
            return
        yield Page(photos, total)


def photo_parameters(photo_id: str) -> Parameters:
    return {"method": "flickr.photos.getInfo", **_JSON, "photo_id": photo_id}


def get_photo(client: Client, photo_id: str) -> Reply | None:
    """What Flickr knows of a photo, or None if it is deleted or private."""
    return client.get("", photo_parameters(photo_id), _read_photo)


def _read_page(reply: Reply) -> tuple[int, list[Reply]]:
    _check(reply)
    photos = reply["photos"]["photo"]
    return int(reply["photos"]["total"] or 0), [photo for photo in photos if photo["id"]]


def _read_photo(reply: Reply) -> Reply | None:
    if reply["stat"] == "fail" and int(reply["code"]) in _GONE_CODES:
        return None
    _check(reply)
    # A search gives tags only in their normal form. So must this, or one tag would have two.
    tags = (reply["photo"].get("tags") or {}).get("tag") or []
    return reply["photo"] | {"tags": " ".join(str(tag["_content"]) for tag in tags)}


def _check(reply: Reply) -> None:
    """Flickr's failures arrive as HTTP 200."""
    if reply["stat"] == "ok":
        return
    code = int(reply["code"])
    cause = f"error {code} ({reply.get('message')})"
    if code in _OUTAGE_CODES:
        raise Retry(cause)
    hint = " Check FLICKR_API_KEY." if code == _BAD_KEY_CODE else ""
    raise ServiceError(f"Flickr refused the request with {cause}.{hint}")


def _cut(span: Span, parts: int) -> list[Span]:
    length = span[1] - span[0] + 1
    edges = sorted({span[0] + length * part // parts for part in range(parts + 1)})
    return [(start, stop - 1) for start, stop in pairwise(edges)]
