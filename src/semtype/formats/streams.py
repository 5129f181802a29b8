"""A file or standard input as UTF-8 bytes: unpacked, recoded and watched for bombs."""

import codecs
import lzma
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, text_array, text_buffers
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES

NOT_UTF8 = "is not UTF-8 text. Name the file's encoding, as in --encoding cp1252"
_HEAD_BYTES = 1 << 18
_CODEC_OF_MAGIC = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    **{b"BZh%d%s" % (level, mark): "bz2" for level in range(1, 10) for mark in (b"1AY", b"\x17rE")},
}


class ByteStream:
    """Bytes that can be looked at before they are read. `read(size)` is short only at the end."""

    closed = False
    recoded = False  # so an encoding that the text declares no longer holds

    def __init__(self, name: str, read: Callable[[int], bytes]) -> None:
        self.name = name
        self.position = 0
        self._read = read
        self._held = b""

    def head(self, size: int = _HEAD_BYTES) -> bytes:
        """The next bytes, which stay to be read."""
        while len(self._held) < size and (more := self._read(size - len(self._held))):
            self._held += more
        return self._held[:size]

    def read(self, size: int) -> bytes:
        """The next bytes."""
        data = self.head(size)
        self._held = self._held[size:]
        self.position += len(data)
        return data

    def blocks(self) -> Iterator[bytes]:
        """All that is left, a batch's worth at a time."""
        return iter(partial(self.read, BATCH_BYTES), b"")

    def close(self) -> None:
        """Arrow calls this. The file is its opener's to close."""


def unpacked(name: str, file: BinaryIO, advance: Callable[[float], None]) -> tuple[ByteStream, str]:
    """A file's content, and the compression that its first bytes show, if any."""

    def read_file(size: int) -> bytes:
        data = file.read(size)
        advance(len(data))
        return data

    raw = ByteStream(name, read_file)
    codec = next((c for magic, c in _CODEC_OF_MAGIC.items() if raw.head(8).startswith(magic)), "")
    if not codec:
        return raw, ""
    if codec == "xz":
        inner = lzma.LZMAFile(raw)  # type: ignore[arg-type]  # noqa: SIM115
    else:
        inner = pa.CompressedInputStream(pa.PythonFile(raw, mode="r"), codec)

    def read_unpacked(size: int) -> bytes:
        try:
            data = inner.read(min(size, BATCH_BYTES))
        except (OSError, EOFError, lzma.LZMAError, pa.ArrowException) as error:
            raise InputError(f"{name} is a truncated or damaged {codec} file: {error}") from error
        if limits.is_bomb(raw.position, stream.position + len(data)):
            raise InputError(f"{name} {limits.BOMB}. If you trust it, unpack it first.")
        return data

    stream = ByteStream(name, read_unpacked)
    return stream, codec


def as_utf8(stream: ByteStream, encoding: str | None) -> ByteStream:
    """Text in the named encoding, or the one that its byte-order mark declares, as UTF-8."""
    if stream.head(3) == codecs.BOM_UTF8:
        stream.read(3)
        return stream
    if encoding is None and stream.head(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        encoding = "utf-16"
    if encoding is None or codecs.lookup(encoding).name == "utf-8":
        return stream
    blocks = codecs.iterdecode(stream.blocks(), encoding)

    def read(size: int) -> bytes:
        try:
            return next(blocks, "").encode()
        except UnicodeError as error:
            raise InputError(
                f"{stream.name} is not {encoding} text: {error}. Name another with --encoding."
            ) from error

    text = as_utf8(ByteStream(stream.name, read), None)
    text.recoded = True
    return text


def is_utf8(data: Array) -> bool:
    """Whether bytes are valid UTF-8."""
    try:
        text_array(np.array([0, len(data)]), data).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def repaired(cells: pa.Array, counts: Counter[str]) -> pa.Array:
    """Strings that escapes have left with broken characters, each of those now U+FFFD."""
    offsets, data = text_buffers(cells)
    used = data[offsets[0] : offsets[-1]]
    if not len(used) or used.max() < 128:
        return cells
    if (
        is_utf8(used)
        and not (data.take(offsets[:-1], mode="clip") >> 6 == 2)[np.diff(offsets) > 0].any()
    ):
        return cells
    unusual = np.zeros(len(cells), bool)
    unusual[np.searchsorted(offsets, np.flatnonzero(used > 127) + offsets[0], "right") - 1] = True
    raw = cells.view(pa.large_binary())
    before = raw.filter(unusual).to_pylist()
    after = [text.decode(errors="replace").encode() for text in before]
    counts["texts with a broken character, now U+FFFD"] += sum(map(bytes.__ne__, before, after))
    return pc.replace_with_mask(raw, unusual, pa.array(after, raw.type)).view(TEXT)
