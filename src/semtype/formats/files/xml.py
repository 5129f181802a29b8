"""Photos in XML, streamed: MediaEval SED's collections and Flickr's replies."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import Sheet
from semtype.formats.files import flickr
from semtype.formats.files.records import Record, Records, open_records
from semtype.formats.files.streams import ByteStream


def open_xml(stream: ByteStream) -> Sheet:
    """A row a `<photo>`: its attributes, its children's attributes and text, and its tags."""
    if re.search(rb"<!DOCTYPE[^>]*\[", stream.head()):
        raise InputError("XML that declares entities is refused, as they can expand without limit.")
    is_reply = re.search(rb"<rsp\b|<photos\s[^>]*perpage", stream.head(1000))
    return open_records(_photos(stream, flickr.Photo if is_reply else dict), "SED XML", stream)


def _photos(stream: ByteStream, kind: type) -> Iterator[Records]:
    safely = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
    parser = etree.XMLPullParser(tag="{*}photo", encoding="utf-8", huge_tree=True, **safely)
    has_photos, pending_bytes = False, 0
    try:
        for text in stream.texts(b">"):
            parser.feed(text.encode())
            photos = [element for _, element in parser.read_events()]
            has_photos |= bool(photos)
            if (pending_bytes := 0 if photos else pending_bytes + len(text)) > limits.ROW_BYTES:
                raise InputError(f"an element {limits.LONG_ROW}.")
            yield ((photo.sourceline, _record(photo, kind)) for photo in photos)
            for photo in photos[:-1]:  # the parser may still be adding to the last one's tail
                if (parent := photo.getparent()) is not None:
                    photo.clear()
                    parent.remove(photo)
        root = parser.close()
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is truncated or is not well-formed XML: {error.msg}.") from error
    for failure in root.iter("err"):
        raise flickr.failure(failure.get("code"), failure.get("msg"))
    if not has_photos and not list(root.iter("{*}photos")):
        raise InputError("it is XML with no <photo> element.")


def _record(photo: Any, kind: type) -> Record:
    row = kind(photo.items())
    for child in photo.iterchildren("*"):
        for key, value in child.items():
            row.setdefault(key, value)
        name = child.tag.rpartition("}")[2]
        if name in ("tag", "tags") and (name == "tag" or len(child)):
            tags = photo.iter("{*}tag")  # Flickr's `raw` is a tag as it was typed
            row["tags"] = [(kind is not dict and tag.get("raw")) or tag.text or "" for tag in tags]
        elif name not in row:
            text = ("".join(child.itertext()) if len(child) else child.text or "").strip()
            if text or name in ("title", "description", "tags"):
                row[name] = text or None
    return row
