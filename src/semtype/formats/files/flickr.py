"""Photos as Flickr's API describes them, in replies to a search or to getInfo."""

from collections import Counter
from typing import Any

from semtype.core.errors import InputError
from semtype.formats.batches import VIDEOS

Record = dict[str, Any]


class Photo(Record):
    """An object that is known to come from a reply."""


def is_photo(value: Record) -> bool:
    """Whether an object was taken from a reply."""
    return type(value) is Photo or ("secret" in value and {"server", "owner"} <= value.keys())


def photos_in(reply: Record) -> list[Any] | None:
    """The photo objects of a reply; None if it is no reply."""
    if reply.get("stat") == "fail":
        raise failure(reply.get("code"), reply.get("message"))
    holder = reply.get("photos") or reply.get("photoset")
    if type(holder) is not dict or "photo" not in holder:
        holder = reply if reply.get("stat") == "ok" else None
    if holder is None:
        return None
    photos = holder.get("photo", [])
    return [
        Photo(p) if type(p) is dict else p for p in (photos if type(photos) is list else [photos])
    ]


def failure(code: object, message: object) -> InputError:
    """The error for a reply that holds no photos but a refusal."""
    return InputError(f"it is an error reply from Flickr (code {code}): {message}")


def photo_row(photo: Record, counts: Counter[str]) -> Record | None:
    """A photo object under semtype's column names; None for a video."""
    if photo.get("media") == "video":
        counts[VIDEOS] += 1
        return None
    flat = dict(photo)
    for part in ("owner", "dates", "location"):
        if isinstance(flat.get(part), dict):
            flat = flat.pop(part) | flat

    def value(*keys: str) -> str | None:
        found = next((flat[key] for key in keys if key in flat), None)
        found = found.get("_content") if isinstance(found, dict) else found
        return None if found is None else str(found)

    taken = value("datetaken", "taken")
    doubts = (value(f"date{key}", key) for key in ("takengranularity", "takenunknown"))
    if taken and any((doubt or "").strip("0.") not in ("", "False") for doubt in doubts):
        counts["times that Flickr marks as rough or unknown, read as unknown"] += 1
        taken = None
    return {
        "photo_id": value("id"),
        "user": value("nsid", "owner"),
        "taken": taken,
        "uploaded": value("dateupload", "dateuploaded", "posted"),
        "lat": value("latitude"),
        "lon": value("longitude"),
        "title": value("title"),
        "description": value("description"),
        "tags": list(dict.fromkeys(_tags(flat.get("tags")) + _tags(flat.get("machine_tags")))),
        "accuracy": value("accuracy") if value("accuracy") != "0" else None,
    }


def _tags(tags: Any) -> list[str]:
    """A search gives a string of tags; getInfo gives objects, with each tag as it was typed."""
    tags = tags.get("tag") if isinstance(tags, dict) else tags
    if not isinstance(tags, list):
        return [] if tags is None else str(tags).split()
    return [str(t.get("raw") or t.get("_content", "") if isinstance(t, dict) else t) for t in tags]
