"""Photos in XML, streamed: MediaEval SED's collections and Flickr's replies."""

from collections.abc import Iterator
from typing import NoReturn
from xml.parsers import expat

from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import Sheet
from semtype.formats.files import flickr
from semtype.formats.files.records import Record, Records, open_records
from semtype.formats.files.streams import MARKING, UNDECODABLE, ByteStream


def open_xml(stream: ByteStream) -> Sheet:
    """A row a `<photo>`: its attributes, its children's attributes and text, and its tags."""
    return open_records(_PhotoParser().batches(stream), "line")


class _PhotoParser:
    """Expat's handlers, which keep no more than the photos of one block."""

    def __init__(self) -> None:
        self.found = Records("SED XML")
        self.has_photos = False
        self.photo: Record | None = None
        self.depth = self.photo_depth = self.photo_line = self.photo_byte = 0
        self.text: list[str] = []
        self.raw_tag: str | None = None
        self.expat = expat.ParserCreate("utf-8")
        self.expat.buffer_text = True
        self.expat.StartDoctypeDeclHandler = self._doctype
        self.expat.CharacterDataHandler = self.text.append
        self.expat.StartElementHandler, self.expat.EndElementHandler = self._start, self._end

    def batches(self, stream: ByteStream) -> Iterator[Records]:
        try:
            for block, end, _ in stream.blocks(lambda block: block.rfind(b">") + 1):
                if UNDECODABLE in (text := block[:end].decode(errors=MARKING)):
                    self.found.undecodable = stream.undecodable
                self.expat.Parse(text)
                if self.expat.CurrentByteIndex - self.photo_byte > limits.ROW_BYTES:
                    self._refuse(f"an element {limits.LONG_ROW}")
                yield self.found
                self.found = Records(self.found.format, self.found.undecodable)
            self.expat.Parse("", True)
        except expat.ExpatError as error:
            raise InputError(f"it is truncated or is not well-formed XML: {error}.") from error
        if not self.has_photos:
            raise InputError("it is XML with no <photo> element.")
        yield self.found

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(f"line {self.expat.CurrentLineNumber:,}: {problem}.")

    def _doctype(self, name: str, system: str | None, public: str | None, declares: int) -> None:
        if declares:
            self._refuse("XML that declares entities is refused, as they can expand without limit")

    def _start(self, name: str, attributes: Record) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            self._refuse(f"an element {limits.TOO_DEEP}")
        photo = self.photo
        if photo is None:
            self.text.clear()
            self._start_outside(name, attributes)
        elif name == "tag":
            self.text.clear()
            self.raw_tag = attributes.get("raw")
        elif self.depth == self.photo_depth + 1:
            self.text.clear()
            for key, value in attributes.items():
                photo.setdefault(key, value)

    def _start_outside(self, name: str, attributes: Record) -> None:
        if name == "photo":
            self.photo, self.photo_depth = attributes, self.depth
            self.photo_line = self.expat.CurrentLineNumber
            self.photo_byte = self.expat.CurrentByteIndex
        elif name == "err":
            raise flickr.failure(attributes.get("code"), attributes.get("msg"))
        elif name == "rsp" or "perpage" in attributes:
            self.found.format = "Flickr XML"
        self.has_photos |= name in ("photo", "photos")

    def _end(self, name: str) -> None:
        self.depth -= 1
        photo = self.photo
        if photo is None:
            return
        if self.depth < self.photo_depth:
            is_flickr = self.found.format == "Flickr XML"
            row = flickr.photo_row(photo, self.found.counts) if is_flickr else photo
            self.found.add(self.photo_line, row)
            self.photo = None
        elif name == "tag":
            if type(photo.get("tags")) is not list:
                photo["tags"] = []
            photo["tags"].append(self.raw_tag or "".join(self.text))
            self.text.clear()
        elif self.depth == self.photo_depth:
            text = "".join(self.text).strip()
            if name not in photo and (text or name in ("title", "description", "tags")):
                photo[name] = text or None
