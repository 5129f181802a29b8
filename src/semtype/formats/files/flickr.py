"""Photos as Flickr's API describes them, in replies to a search or to getInfo."""

from collections import Counter
from typing import Any

from semtype.core.errors import InputError
from semtype.formats.batches import VIDEOS

Record = dict[str, Any]
_DOUBTS = ("datetakengranularity", "datetakenunknown", "takengranularity", "takenunknown")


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
    photos = holder and holder.get("photo", [])
    photos = [photos] if type(photos) is dict else photos
    return [Photo(p) for p in photos if type(p) is dict] if type(photos) is list else None


def failure(code: object, message: object) -> InputError:
    """The error for a reply that holds no photos but a refusal."""
    return InputError(f"it is an error reply from Flickr (code {code}): {message}")


def photo_row(photo: Record, counts: Counter[str]) -> Record | None:
    """A photo object under semtype's column names; None for a video."""
    if photo.get("media") == "video":
        counts[VIDEOS] += 1
        return None
    for part in ("owner", "dates", "location"):  # as getInfo groups them
        photo = photo[part] | photo if type(photo.get(part)) is dict else photo
    cells = {key: v.get("_content") if type(v) is dict else v for key, v in photo.items()}
    row = {name: cells.get(name) for name in ("title", "description", "accuracy")}
    row |= {"photo_id": cells.get("id"), "user": cells.get("nsid") or cells.get("owner")}
    row |= {"lat": cells.get("latitude"), "lon": cells.get("longitude")}
    row["taken"] = cells.get("datetaken") or cells.get("taken")
    row["uploaded"] = cells.get("dateupload") or cells.get("dateuploaded") or cells.get("posted")
    if row["taken"] and any(str(cells.get(key) or "").strip("0.") for key in _DOUBTS):
        counts["times that Flickr marks as rough or unknown, read as unknown"] += 1
        row["taken"] = None
    row["accuracy"] = None if row["accuracy"] in (0, "0") else row["accuracy"]
    return row | {"tags": [*dict.fromkeys(_tags(photo, "tags") + _tags(photo, "machine_tags"))]}


def _tags(photo: Record, key: str) -> list[str]:
    """A search gives a string of tags; getInfo gives objects, with each tag as it was typed."""
    tags = photo[key].get("tag") if isinstance(photo.get(key), dict) else photo.get(key)
    if not isinstance(tags, list):
        return [] if tags is None else str(tags).split()
    return [str(t.get("raw") or t.get("_content", "") if isinstance(t, dict) else t) for t in tags]
