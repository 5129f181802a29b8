"""A file or standard input as UTF-8 bytes: unpacked, recoded and watched for bombs."""

import codecs
import io
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

import pyarrow as pa

from semtype.core.errors import InputError
from semtype.core.threads import thread_count
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES, excerpt

# Decoding with `errors=MARKING` leaves this noncharacter, so that only its row is refused.
UNDECODABLE, MARKING = "\ufdd0", "semtype.mark"
codecs.register_error(MARKING, lambda error: (UNDECODABLE, error.end))

_HEAD_BYTES, _TEXT_BYTES = 1 << 18, 1 << 16
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<xz>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<lz4>\x04\x22\x4d\x18)"
    rb"|(?P<bz2>BZh[1-9](1AY|\x17rE))"
)


class ByteStream:
    """Bytes that can be looked at before they are read. `read(size)` is short only at the end."""

    closed = has_bad_bytes = False
    undecodable = "is not UTF-8 text. If the whole file is not, give --encoding, such as cp1252"
    file: BinaryIO | None = None  # if the bytes are those of a file that can seek

    def __init__(self, read: Callable[[int], bytes], advance: Any = None) -> None:
        self.position, self._read, self._held, self._advance = 0, read, b"", advance

    def count(self, size: int) -> None:
        """Note that this many more bytes have been taken from the source."""
        self.position += size
        if self._advance:
            self._advance(size)

    def head(self, size: int = _HEAD_BYTES) -> bytes:
        """The next bytes, which stay to be read."""
        while len(self._held) < size and (more := self._read(size - len(self._held))):
            self._held += more
            self.count(len(more))
        return self._held[:size]

    def read(self, size: int = BATCH_BYTES) -> bytes:
        """The next bytes."""
        data, self._held = self.head(size), self._held[size:]
        return data

    def as_file(self) -> BinaryIO:
        """All the bytes, as a file that can seek."""
        return self.file or io.BytesIO(b"".join(iter(self.read, b"")))

    def blocks(self, cut: Callable[[bytes], int], usual: int) -> Iterator[tuple[bytes, int, bool]]:
        """`usual` bytes at a time: the bytes, how many of them `cut` took, and is it the last."""
        size = usual = min(usual, BATCH_BYTES)
        while block := self._put_back().read(size):
            end = len(block) if len(block) < size else cut(block)
            if not end and size > limits.ROW_BYTES:
                raise InputError(f"the row that begins {excerpt(block[:60])!r} {limits.LONG_ROW}.")
            self._held = block[end:] + self._held
            if end:
                yield block, end, len(block) < size
            size = usual if end else 2 * size

    def _put_back(self) -> "ByteStream":
        """Let a file give the held bytes again, or the next block would be copied behind them."""
        if self.file and self._held:
            self.count(self.file.seek(-len(self._held), 1) - self.position)
            self._held = b""
        return self

    def texts(self, mark: bytes) -> Iterator[str]:
        """Decoded blocks, each ending with `mark`. Bad bytes become `UNDECODABLE`."""
        for block, end, _ in self.blocks(lambda block: block.rfind(mark) + 1, _TEXT_BYTES):
            text = block[:end].decode(errors=MARKING)
            self.has_bad_bytes |= UNDECODABLE in text
            yield text

    def close(self) -> None:
        """Arrow calls this. The file is its opener's to close."""


def unpacked(raw: Any, stack: ExitStack) -> tuple[ByteStream, str]:
    """The content of a file's `ByteStream`, and the compression that its first bytes show."""
    if not (codec := (magic := _MAGIC.match(raw.head(8))) and magic.lastgroup):
        return raw, ""
    if on_threads := codec == "bz2" and raw.file:
        import indexed_bzip2  # it must be able to seek

        inner = stack.enter_context(indexed_bzip2.open(raw.file.name, thread_count()))
    else:
        inner = lzma.LZMAFile(raw) if codec == "xz" else pa.CompressedInputStream(raw, codec)  # noqa: SIM115

    def read(size: int) -> bytes:
        try:
            data = inner.read(size)
        except (OSError, EOFError, RuntimeError, ValueError, lzma.LZMAError) as error:
            raise InputError(f"it is a truncated or damaged {codec} file: {error}") from error
        raw.count(inner.tell_compressed() // 8 - raw.position if on_threads else 0)  # from bits
        limits.refuse_bomb(raw.position, stream.position + len(data))
        return data

    return (stream := ByteStream(read)), codec


def as_utf8(stream: ByteStream, encoding: str | None) -> ByteStream:
    """Text in the named encoding, or the one that it declares, as UTF-8. Bad bytes stay bad."""
    if encoding is None and stream.head(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        encoding = "utf-16"
    elif encoding is None and (declared := _DECLARED.match(stream.head(200))):
        encoding = declared[1].decode()

    def read(size: int) -> bytes:
        try:
            return next(texts, "").encode().replace(UNDECODABLE.encode(), b"\xff")
        except (UnicodeError, LookupError, TypeError) as error:
            raise InputError(f"it cannot be read as {encoding}. Give --encoding.") from error

    if encoding and stream.head(3) != codecs.BOM_UTF8:
        texts = codecs.iterdecode(iter(stream.read, b""), encoding, MARKING)
        stream = ByteStream(read)
        stream.undecodable = f"is not {encoding} text"
    if stream.head(3) == codecs.BOM_UTF8:
        stream.read(3)
    return stream
