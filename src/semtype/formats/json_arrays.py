"""A long JSON array, cut into its items as it streams by."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.jit import kernel
from semtype.formats import limits
from semtype.formats.streams import ByteStream

_OPENING = re.compile(rb'\s*(?:\{.*?"features"\s*:\s*)?\[(?=\s*\{)', re.DOTALL)
_QUOTE, _BACKSLASH, _COMMA, _SPACE = b'"\\, '
_OPEN, _CLOSE = b"{}"  # and, with bit 32 cleared, the square brackets


class Items(NamedTuple):
    """Item `i` is `data[offsets[i]:offsets[i + 1]]`, and has the number `first + i`."""

    first: int
    data: bytes
    offsets: Array

    def each(self) -> list[bytes]:
        return list(map(self.data.__getitem__, map(slice, self.offsets[:-1], self.offsets[1:])))


def array_opening(head: bytes) -> bytes:
    """The bytes before the first item of a bare array or of GeoJSON's features; else none."""
    opening = match[0] if (match := _OPENING.match(head)) else b""
    try:
        if opening.strip() == b"[" or json.loads(opening + b"]}").get("features") == []:
            return opening
    except (ValueError, RecursionError):
        pass
    return b""


def array_items(stream: ByteStream) -> Iterator[Items]:
    """The items from here to the array's closing bracket, which stays to be read."""
    first, size = 1, limits.MIB * 4
    while True:
        data = np.frombuffer(bytearray(stream.head(size)), np.uint8)
        ends = np.empty(len(data) + 2, np.int64)
        count, closed = _cut(data, ends)
        if count:
            used = int(ends[count])
            yield Items(first, data[:used].tobytes(), ends[: count + 1].copy())
            stream.read(used)
            first += count
        elif len(data) < size:
            raise InputError(f"{stream.name} is truncated or is not valid JSON, at row {first:,}.")
        elif size >= limits.ROW_BYTES:
            raise InputError(f"{stream.name}, row {first:,}: the row {limits.LONG_ROW}.")
        else:
            size *= 2
        if closed:
            return


@kernel
def _cut(data: Array, ends: Array) -> tuple[int, bool]:
    """Note where each whole item ends, and blank the comma there. Also: did the array close?"""
    at = count = depth = ends[0] = 0
    while at < len(data):
        byte = data[at]
        at += 1
        if byte == _QUOTE:
            while at < len(data) and data[at] != _QUOTE:
                at += 2 if data[at] == _BACKSLASH else 1
            at += 1
        elif byte | 32 == _OPEN:
            depth += 1
        elif byte | 32 == _CLOSE:
            if depth == 0:
                ends[count + 1] = at - 1
                return count + 1, True
            depth -= 1
        elif byte == _COMMA and depth == 0:
            data[at - 1] = _SPACE
            count += 1
            ends[count] = at
    return count, False
