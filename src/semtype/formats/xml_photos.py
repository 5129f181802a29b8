"""Photos in XML, streamed: MediaEval SED's collections and Flickr's replies."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NoReturn
from xml.parsers import expat

from semtype.errors import InputError
from semtype.formats import flickr, limits
from semtype.formats.batches import Part, Sheet
from semtype.formats.records import Record, Records, wanted_keys
from semtype.formats.streams import ByteStream


def open_xml(stream: ByteStream, told: Collection[str]) -> Sheet:
    """A row a `<photo>`: its attributes, its children's attributes and text, and its tags."""
    parser = _PhotoParser(stream)
    batches = parser.batches()
    first = next((records for records in batches if records.rows or records.left_out), None)
    if first is None and not parser.has_list:
        raise InputError(f"{stream.name} is XML with no <photo> element.")
    header = first.keys() if first else []

    def parts(names: Sequence[str]) -> Iterator[Part]:
        for records in chain([first] if first else [], batches):
            yield partial(records.batch, wanted_keys(names, header, told))

    return Sheet("Flickr XML" if parser.is_flickr else "SED XML", header, parts, open_ended=True)


class _PhotoParser:
    """Expat's handlers, which keep no more than the photos of one block."""

    def __init__(self, stream: ByteStream) -> None:
        self.stream = stream
        self.is_flickr = self.has_list = False
        self.records = Records(stream.name)
        self.photo: Record | None = None
        self.depth = self.photo_depth = self.photo_line = self.photo_byte = 0
        self.text: list[str] = []
        self.raw_tag: str | None = None
        self.expat = expat.ParserCreate("utf-8" if stream.recoded else None)
        self.expat.buffer_text = True
        self.expat.CharacterDataHandler = self.text.append
        self.expat.StartElementHandler = self._start
        self.expat.EndElementHandler = self._end
        self.expat.StartDoctypeDeclHandler = self._doctype

    def batches(self) -> Iterator[Records]:
        fed_bytes = 0
        for block in chain(self.stream.blocks(), [b""]):
            try:
                self.expat.Parse(block, not block)
            except InputError:
                raise
            except (expat.ExpatError, LookupError, ValueError) as error:
                raise InputError(
                    f"{self.stream.name} is truncated or is not well-formed XML: {error}. "
                    "If its text is not UTF-8, give --encoding."
                ) from error
            fed_bytes += len(block)
            if fed_bytes - self.photo_byte > limits.ROW_BYTES:
                self._refuse(f"an element {limits.LONG_ROW}")
            records, self.records = self.records, Records(self.stream.name)
            yield records

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.stream.name}, line {self.expat.CurrentLineNumber:,}: {problem}.")

    def _doctype(self, name: str, system: str | None, public: str | None, declares: int) -> None:
        if declares:
            self._refuse("XML that declares entities is refused, as they can expand without limit")

    def _start(self, name: str, attributes: Record) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            self._refuse(f"elements are nested over {limits.NESTING} deep, the limit")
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
            raise flickr.failure(self.stream.name, attributes.get("code"), attributes.get("msg"))
        self.has_list |= name == "photos"
        self.is_flickr |= name == "rsp" or "perpage" in attributes

    def _end(self, name: str) -> None:
        self.depth -= 1
        photo = self.photo
        if photo is None:
            return
        if self.depth < self.photo_depth:
            row = flickr.photo_row(photo, self.records.counts) if self.is_flickr else photo
            self.records.add(self.photo_line, row)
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
