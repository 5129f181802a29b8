"""Photos in XML, streamed: MediaEval SED's collections and Flickr's replies."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NoReturn
from xml.parsers import expat

from semtype.core.errors import InputError
from semtype.formats import flickr, limits
from semtype.formats.batches import BATCH_BYTES, Batch, Part, Sheet
from semtype.formats.records import Record, Records, wanted_keys
from semtype.formats.streams import ByteStream
from semtype.formats.xml_blocks import ALWAYS_COLUMNS, plain_photos

_PHOTO_END = b"</photo>"


def open_xml(stream: ByteStream, told: Collection[str]) -> Sheet:
    """A row a `<photo>`: its attributes, its children's attributes and text, and its tags."""
    parser = _PhotoParser(stream)
    blocks = parser.blocks()
    batches = map(parser.records, blocks)
    first = next((records for records in batches if records.rows or records.left_out), None)
    if first is None and not parser.has_list:
        raise InputError(f"{stream.name} is XML with no <photo> element.")
    header = first.keys() if first else []

    def parts(names: Sequence[str]) -> Iterator[Part]:
        for batch in chain([first.batch] if first else [], map(parser.rows, blocks)):
            yield partial(batch, wanted_keys(names, header, told))

    return Sheet("Flickr XML" if parser.is_flickr else "SED XML", header, parts, open_ended=True)


class _PhotoParser:
    """Expat's handlers, which keep no more than the photos of one block."""

    def __init__(self, stream: ByteStream) -> None:
        self.stream = stream
        self.is_flickr = self.has_list = False
        self.is_utf8 = True
        self.found = Records(stream.name)
        self.photo: Record | None = None
        self.depth = self.photo_depth = self.photo_line = self.photo_byte = 0
        self.fed_bytes = self.photo_end_byte = 0
        self.text: list[str] = []
        self.raw_tag: str | None = None
        self.expat = expat.ParserCreate("utf-8" if stream.recoded else None)
        self.expat.buffer_text = True
        self.expat.XmlDeclHandler = self._declaration
        self.expat.StartDoctypeDeclHandler = self._doctype
        self._listen(True)

    def blocks(self) -> Iterator[bytes]:
        """Blocks that end with a photo where they can, and then an empty one."""
        while block := self.stream.head(BATCH_BYTES):
            yield self.stream.read(len(b"".join(block.rpartition(_PHOTO_END)[:2]) or block))
        yield b""

    def records(self, block: bytes) -> Records:
        """The photos that end in the next block."""
        self._feed(block)
        records, self.found = self.found, Records(self.stream.name)
        return records

    def rows(self, block: bytes) -> Callable[[Callable[[str], bool]], Batch]:
        """As `records(block).batch`, but far quicker where the block has only plain photos."""
        between_photos = self.photo_end_byte == self.fed_bytes - len(_PHOTO_END)
        if between_photos and block.endswith(_PHOTO_END) and self.is_utf8 and not self.is_flickr:
            batch = plain_photos(block, self.expat.CurrentLineNumber)
            if batch:
                self._listen(False)
                self.photo_byte = self.photo_end_byte = self.photo_end_byte + len(block)
                self._feed(block)
                self._listen(True)
                return batch
        return self.records(block).batch

    def _listen(self, listening: bool) -> None:
        self.expat.CharacterDataHandler = self.text.append if listening else None
        self.expat.StartElementHandler = self._start if listening else None
        self.expat.EndElementHandler = self._end if listening else None

    def _feed(self, block: bytes) -> None:
        try:
            self.expat.Parse(block, not block)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise InputError(
                f"{self.stream.name} is truncated or is not well-formed XML: {error}. "
                "If its text is not UTF-8, give --encoding."
            ) from error
        self.fed_bytes += len(block)
        if self.fed_bytes - self.photo_byte > limits.ROW_BYTES:
            self._refuse(f"an element {limits.LONG_ROW}")

    def _declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        self.is_utf8 = self.stream.recoded or (encoding or "utf-8").lower() == "utf-8"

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
            row = flickr.photo_row(photo, self.found.counts) if self.is_flickr else photo
            self.found.add(self.photo_line, row)
            self.photo, self.photo_end_byte = None, self.expat.CurrentByteIndex
        elif name == "tag":
            if type(photo.get("tags")) is not list:
                photo["tags"] = []
            photo["tags"].append(self.raw_tag or "".join(self.text))
            self.text.clear()
        elif self.depth == self.photo_depth:
            text = "".join(self.text).strip()
            if name not in photo and (text or name in ALWAYS_COLUMNS):
                photo[name] = text or None
