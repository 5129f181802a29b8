"""A file or standard input as UTF-8 bytes: unpacked, recoded and watched for bombs."""

import codecs
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO

import pyarrow as pa

from semtype.core.errors import InputError
from semtype.core.threads import thread_count
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES, excerpt

# Decoding with `errors=MARKING` leaves this noncharacter, so that only its row is refused.
UNDECODABLE, MARKING = "\ufdd0", "semtype.mark"
codecs.register_error(MARKING, lambda error: (UNDECODABLE, error.end))

_HEAD_BYTES = 1 << 18
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")
_CODEC_OF_MAGIC = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    **{b"BZh%d%s" % (level, mark): "bz2" for level in range(1, 10) for mark in (b"1AY", b"\x17rE")},
}


def last_line_end(block: bytes, stop: int = -1) -> int:
    """The position after the last line end before `stop`, or 0. It never parts CR from LF."""
    return block.rfind(b"\n", 0, stop) + 1 or block.rfind(b"\r", 0, stop - (stop < 0)) + 1


class ByteStream:
    """Bytes that can be looked at before they are read. `read(size)` is short only at the end."""

    closed = False
    undecodable = "is not UTF-8 text. If the whole file is not, give --encoding, such as cp1252"
    seek_by: Callable[[int], object] | None = None

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.position, self._read, self._held = 0, read, b""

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

    def rest(self) -> bytes:
        """All that is left."""
        return b"".join(iter(partial(self.read, BATCH_BYTES), b""))

    def blocks(self, cut: Callable[[bytes], int]) -> Iterator[tuple[bytes, int, bool]]:
        """A batch's worth at a time: the bytes, how many of them `cut` took, and is it the last."""
        size = BATCH_BYTES
        while block := self.read(size):
            end = len(block) if len(block) < size else cut(block)
            if not end and size > limits.ROW_BYTES:
                raise InputError(f"the row that begins {excerpt(block[:60])!r} {limits.LONG_ROW}.")
            self.position -= len(block) - end
            if self.seek_by and not self._held:  # or the next block would be copied behind these
                self.seek_by(end - len(block))
            else:
                self._held = block[end:] + self._held
            if end:
                yield block, end, len(block) < size
            size = BATCH_BYTES if end else 2 * size

    def close(self) -> None:
        """Arrow calls this. The file is its opener's to close."""


def unpacked(
    file: BinaryIO, regular: bool, advance: Callable[[float], None], stack: ExitStack
) -> tuple[ByteStream, str]:
    """A file's content, and the compression that its first bytes show, if any."""

    def read_file(size: int) -> bytes:
        data = file.read(size)
        advance(len(data))
        return data

    def seek_by(count: int) -> None:
        file.seek(count, 1)
        advance(count)

    raw = ByteStream(read_file)
    codec = next((c for magic, c in _CODEC_OF_MAGIC.items() if raw.head(8).startswith(magic)), "")
    if not codec:
        raw.seek_by = seek_by if regular else None
        return raw, ""
    if codec == "xz":
        inner = lzma.LZMAFile(raw)  # type: ignore[arg-type]  # noqa: SIM115
    elif codec == "bz2" and regular:
        import indexed_bzip2  # unpacks on all threads, but must be able to seek

        inner = stack.enter_context(indexed_bzip2.open(file.name, thread_count()))
    else:
        inner = pa.CompressedInputStream(pa.PythonFile(raw, mode="r"), codec)

    def read_unpacked(size: int) -> bytes:
        try:
            data = inner.read(size)
        except (OSError, EOFError, RuntimeError, ValueError, lzma.LZMAError) as error:
            raise InputError(f"it is a truncated or damaged {codec} file: {error}") from error
        if hasattr(inner, "tell_compressed"):  # in bits
            advance(inner.tell_compressed() // 8 - raw.position)
            raw.position = inner.tell_compressed() // 8
        if limits.is_bomb(raw.position, stream.position + len(data)):
            raise InputError(f"it {limits.BOMB}. If you trust it, unpack it first.")
        return data

    stream = ByteStream(read_unpacked)
    return stream, codec


def as_utf8(stream: ByteStream, encoding: str | None) -> ByteStream:
    """Text in the named encoding, or the one that it declares, as UTF-8. Bad bytes stay bad."""
    if stream.head(3) == codecs.BOM_UTF8:
        stream.read(3)
        return stream
    if encoding is None and stream.head(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        encoding = "utf-16"
    elif encoding is None and (declared := _DECLARED.match(stream.head(200))):
        encoding = declared[1].decode()
    if encoding is None:
        return stream
    texts = codecs.iterdecode(iter(partial(stream.read, BATCH_BYTES), b""), encoding, MARKING)

    def read(size: int) -> bytes:
        try:
            return next(texts, "").encode().replace(UNDECODABLE.encode(), b"\xff")
        except (UnicodeError, LookupError, TypeError) as error:
            raise InputError(f"it cannot be read as {encoding}. Give --encoding.") from error

    recoded = ByteStream(read)
    recoded.undecodable = f"is not {encoding} text"
    recoded.read(3 * (recoded.head(3) == codecs.BOM_UTF8))
    return recoded
