"""A block of plain SED `<photo>` elements as columns, with no Python call for each element.

Expat still checks the block, and reads any that has something else in it, such as CDATA.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import Array, frozen, list_array, offsets_of, text_array
from semtype.core.jit import device, kernel
from semtype.formats import limits
from semtype.formats.batches import Batch
from semtype.formats.cells import mask_of
from semtype.formats.streams import is_utf8

ALWAYS_COLUMNS = ("title", "description", "tags")  # also where their elements are empty

# A cell's kind is twice its element's depth, plus one for an attribute.
_PHOTO, _CHILD, _TAG = 0, 2, 4
_KIND, _KEY_END, _VALUE_END, _START = range(4)
_LF, _CR, _SPACE, _BANG, _HASH, _AMP, _SLASH, _SEMICOLON, _LESS, _EQUALS, _MORE, _QUERY, _HEX = (
    b"\n\r !#&/;<=>?x"
)
_NAMED = np.array(
    [
        (int.from_bytes(name), ord(character))
        for name, character in zip(b"amp lt gt quot apos".split(), "&<>\"'", strict=True)
    ]
)


def plain_photos(block: bytes, first_line: int) -> Callable[[Callable[[str], bool]], Batch] | None:
    """A function from the keys wanted to the block's rows; None unless all its photos are plain."""
    data = frozen(np.frombuffer(block, np.uint8))
    cells = np.zeros((len(data) // 3 + 2, 4), np.int64)
    key_bytes, value_bytes = np.empty((2, len(data)), np.uint8)
    count = _scan(data, cells, key_bytes, value_bytes) if is_utf8(data) else 0
    if count <= 0:
        return None
    kind, starts = cells[1 : count + 1, _KIND].copy(), cells[1 : count + 1, _START].copy()
    encoded = text_array(cells[: count + 1, _KEY_END], key_bytes).dictionary_encode()
    values = text_array(cells[: count + 1, _VALUE_END], value_bytes)
    key, names = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    is_photo, is_tag, is_tags = (
        key == (names.index(name) if name in names else -1) for name in ("photo", "tag", "tags")
    )
    if (
        kind.max() > _TAG
        or len(names) > limits.KEYS
        or (is_photo != (kind == _PHOTO)).any()
        or (is_tag != (kind == _TAG)).any()
        or (kind[is_tags] != _CHILD).any()
        or pc.any(pc.not_equal(pc.utf8_trim_whitespace(values.filter(is_tags)), "")).as_py()
    ):
        return None

    def batch(is_wanted: Callable[[str], bool]) -> Batch:
        row, rows, columns = np.cumsum(is_photo) - is_photo, int(is_photo.sum()), {}
        for number, name in enumerate(names):
            if name in ("photo", "tag", "tags") or not is_wanted(name):
                continue
            at = np.flatnonzero(key == number)
            is_text, found = kind[at] == _CHILD, values.take(at)
            found = pc.if_else(is_text, pc.utf8_trim_whitespace(found), found)
            used = ~is_text | mask_of(pc.not_equal(found, "")) | (name in ALWAYS_COLUMNS)
            first = np.full(rows, len(at))  # of a photo's cells with one key, the first counts
            np.minimum.at(first, row[at[used]], np.flatnonzero(used))
            if used.any():
                columns[name] = found.take(pa.array(first, mask=first == len(at)))
        if (is_tags | is_tag).any() and is_wanted("tags"):
            offsets = offsets_of(np.bincount(row[is_tag], minlength=rows))
            columns["tags"] = list_array(offsets, values.filter(is_tag))
        line_ends = data[:-1] == _LF
        if _CR in block:
            line_ends |= (data[:-1] == _CR) & (data[1:] != _LF)
        return Batch(columns, first_line + np.flatnonzero(line_ends).searchsorted(starts[is_photo]))

    return batch


@kernel
def _scan(data: Array, cells: Array, keys: Array, values: Array) -> int:
    """Note each attribute, and each element as it ends, from row 1 of `cells`. -1 on other markup.

    The data end in `>`. They may be ill-formed, and the cells are then of no use.
    """
    at = count = depth = photo_start = 0
    last = len(data) - 1
    while at < last:
        text_start = at
        while at < last and data[at] != _LESS:
            at += 1
        if at == last or data[at + 1] == _BANG or data[at + 1] == _QUERY:
            return -1
        text_end, closing = at, data[at + 1] == _SLASH
        photo_start = at if depth == 0 else photo_start
        depth -= closing
        name_start = at + 1 + closing
        at = name_end = _name_end(data, name_start)
        ended = False
        while not ended:
            while data[at] <= _SPACE:
                at += 1
            ended = data[at] == _MORE or data[at] == _SLASH
            if ended:
                if not closing and data[at] == _MORE:
                    depth += 1
                    at += 1
                    break
                key_start, key_end = name_start, name_end
                start, end = text_start if closing else text_end, text_end
                at += 1 if closing else 2
            else:
                key_start, key_end = at, _name_end(data, at)
                at = key_end
                while at < last and (data[at] <= _SPACE or data[at] == _EQUALS):
                    at += 1
                start = end = at + 1
                while end < last and data[end] != data[at]:
                    end += 1
                at = end + 1
            if depth < 0 or count + 1 == len(cells) or (at > last and not ended):
                return -1
            written = cells[count, _KEY_END]
            for position in range(key_start, key_end):
                keys[written + position - key_start] = data[position]
            count += 1
            cells[count, _KIND], cells[count, _START] = 2 * depth + (not ended), photo_start
            cells[count, _KEY_END] = written + key_end - key_start
            written = _decode(data, start, end, not ended, values, cells[count - 1, _VALUE_END])
            if written < 0:
                return -1
            cells[count, _VALUE_END] = written
    return count if depth == 0 else -1


@device
def _name_end(data: Array, at: int) -> int:
    while data[at] > _SPACE and data[at] != _EQUALS and data[at] != _MORE and data[at] != _SLASH:
        at += 1
    return at


@device
def _decode(data: Array, at: int, end: int, is_attribute: bool, out: Array, written: int) -> int:
    """Copy text as XML means it. Returns the new end of `out`, or -1 for an unknown reference."""
    while at < end:
        code = int(np.int64(data[at]))
        at += 1
        if code == _AMP:
            start = at
            while at < end and data[at] != _SEMICOLON:
                at += 1
            code = _referred(data, start, at)
            if at == end or code <= 0 or code > 0x10FFFF or 0xD800 <= code < 0xE000:
                return -1
            at += 1
            more = (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF)  # bytes of UTF-8
            for step in range(more, 0, -1):
                out[written + step] = 0x80 | code & 0x3F
                code >>= 6
            out[written] = code | (0xFF80 >> more) & 0xFF if more else code
            written += more + 1
        elif code != _CR or data[at] != _LF:
            if code < _SPACE and (is_attribute or code == _CR):
                code = _SPACE if is_attribute else _LF
            out[written] = code
            written += 1
    return written


@device
def _referred(data: Array, start: int, end: int) -> int:
    """The character that the name or number between `&` and `;` stands for, or -1."""
    code = 0
    if end - start > 8:
        return -1
    if data[start] == _HASH:
        is_hex = data[start + 1] == _HEX
        for at in range(start + 1 + is_hex, end):
            code = code * (16 if is_hex else 10) + (data[at] & 15) + 9 * (data[at] > 64)
        return code
    for at in range(start, end):
        code = code * 256 + data[at]
    for row in range(len(_NAMED)):
        if _NAMED[row, 0] == code:
            return int(_NAMED[row, 1])
    return -1
