"""Photos as Flickr's API describes them, in replies to a search or to getInfo."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from semtype.core.errors import InputError
from semtype.formats.records import Record

_LISTS = ("photos", "photoset")


def is_reply(value: Record) -> bool:
    """Whether decoded JSON is one of Flickr's replies."""
    return value.get("stat") in ("ok", "fail") or any(
        isinstance(value.get(key), dict) and "photo" in value[key] for key in _LISTS
    )


def photos_in(reply: Record, source: str) -> Iterable[Any]:
    """The photo objects of a reply."""
    if reply.get("stat") == "fail":
        raise failure(source, reply.get("code"), reply.get("message"))
    holder = next((reply[key] for key in _LISTS if isinstance(reply.get(key), dict)), reply)
    photos = holder.get("photo", [])
    return photos if isinstance(photos, list) else [photos]


def failure(source: str, code: object, message: object) -> InputError:
    """The error for a reply that holds no photos but a refusal."""
    return InputError(f"{source} is an error reply from Flickr (code {code}): {message}")


def photo_row(photo: Record, counts: Counter[str]) -> Record | None:
    """A photo object under semtype's column names; None for a video."""
    if photo.get("media") == "video":
        counts["videos left out"] += 1
        return None
    flat = dict(photo)
    for part in ("owner", "dates", "location"):
        if isinstance(flat.get(part), dict):
            flat = flat.pop(part) | flat

    def value(*keys: str) -> str | None:
        found = next((flat[key] for key in keys if key in flat), None)
        found = found.get("_content") if isinstance(found, dict) else found
        return None if found is None else str(found)

    taken, lat, lon = value("datetaken", "taken"), value("latitude"), value("longitude")
    doubts = (value(f"date{key}", key) for key in ("takengranularity", "takenunknown"))
    if taken and any((doubt or "").strip("0.") not in ("", "False") for doubt in doubts):
        counts["times that Flickr marks as rough or unknown, read as unknown"] += 1
        taken = None
    if lat and lon and not (lat + lon).strip("0.-"):
        counts["photos at 0,0, read as no place"] += 1
        lat = lon = None
    return {
        "photo_id": value("id"),
        "user": value("nsid", "owner"),
        "taken": taken,
        "uploaded": value("dateupload", "dateuploaded", "posted"),
        "lat": lat,
        "lon": lon,
        "title": value("title"),
        "description": value("description"),
        "tags": list(dict.fromkeys(_tags(flat.get("tags")) + _tags(flat.get("machine_tags")))),
        "accuracy": value("accuracy") if lat else None,
    }


def _tags(tags: Any) -> list[str]:
    """A search gives a string of tags; getInfo gives objects, with each tag as it was typed."""
    tags = tags.get("tag") if isinstance(tags, dict) else tags
    if not isinstance(tags, list):
        return [] if tags is None else str(tags).split()
    return [str(t.get("raw") or t.get("_content", "") if isinstance(t, dict) else t) for t in tags]
