"""Cells that hold lists (tags, types, photo ids), and which separator a column uses."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba.cpython.unsafe.numbers import trailing_zeros

from semtype.core import arrays
from semtype.core.arrays import TEXT, Array, frozen, list_array, list_parts, text_buffers
from semtype.core.intrinsics import copy_block, element, equal_bytes, put
from semtype.core.jit import device, kernel
from semtype.core.memory import scratch
from semtype.formats import limits
from semtype.formats.values.cells import Findings, cells_of, edged_by, matches, to_id, trimmed

SEPARATORS = "|;,"  # a tie goes to the first, the least likely to be part of a name
UNIT_SEPARATOR = "\x1f"  # between items that may hold any of those
_SPACES_A_STRAY_SEPARATOR = 50
_PRINTED_ITEM = r"""(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(\d+))[,\s]*"""


def separator_evidence(cells: pa.Array) -> Counter[str]:
    """For each possible separator, how many cells hold it."""
    offsets, data = text_buffers(cells)
    return +Counter({mark: _cells_with(offsets, data, ord(mark)) for mark in SEPARATORS + " "})


def prevailing_separator(evidence: Counter[str], *, spaces: bool) -> str:
    """The separator in the most cells; a space, if allowed, where next to none has another."""
    mark = max(SEPARATORS, key=lambda mark: evidence[mark])
    if spaces and evidence[" "] > _SPACES_A_STRAY_SEPARATOR * evidence[mark]:
        return " "
    return mark if evidence[mark] else ""


def is_plain(cells: pa.Array) -> bool:
    """Whether `split_lists` alone would read these tags: text, no printed lists, not too many."""
    if cells.type != TEXT or edged_by(cells, "[").any():
        return False
    return np.diff(text_buffers(cells)[0]).max(initial=0) <= 2 * limits.TAGS_A_PHOTO


def to_list(cells: pa.Array, findings: Findings, separator: str) -> pa.Array:
    """Lists of trimmed text, with no empty items and no null lists."""
    if arrays.is_list(cells.type):
        return _tidy(*list_parts(cells))
    cells = cells if cells.type == TEXT else to_id(cells, findings)
    if not is_plain(cells) and (printed := matches(cells, rf"^\[\s*({_PRINTED_ITEM})*\]$")).any():
        items = pc.utf8_slice_codeunits(cells, 1, -1)  # as pandas writes a list: ['a', 'b']
        items = pc.replace_substring_regex(items, _PRINTED_ITEM, r"\1\2\3" + UNIT_SEPARATOR)
        escaped = matches(items, r"\\")
        restored = pa.array(map(_unescaped, items.filter(escaped).to_pylist()), TEXT)
        others = pc.replace_substring(cells, separator, UNIT_SEPARATOR) if separator else cells
        cells = pc.if_else(printed, pc.replace_with_mask(items, escaped, restored), others)
        separator = UNIT_SEPARATOR
    return split_lists(cells, separator) if separator else _tidy(np.arange(len(cells) + 1), cells)


def _unescaped(text: str) -> str:
    """Undo the backslash escapes of JSON and Python."""
    raw = text.encode("latin-1", "backslashreplace").replace(b"\\/", b"/")
    halves = raw.decode("unicode_escape", "replace").encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")


def _tidy(offsets: Array, items: pa.Array) -> pa.Array:
    is_text = items.type in (TEXT, pa.string())
    items = trimmed(items.cast(TEXT), " \t\r\n\0") if is_text else to_id(items, Findings())
    if (filled := np.diff(text_buffers(items)[0]) > 0).all():
        return list_array(offsets, items)
    return list_array(arrays.offsets_of(filled)[offsets], items.filter(filled))


def first_items(cells: pa.Array) -> pa.Array:
    """The cells, or if they are lists, the first item of each."""
    if not arrays.is_list(cells.type):
        return cells
    offsets, items = list_parts(cells)
    items = items.cast(TEXT) if items.type == pa.string() else items
    return items.take(pa.array(offsets[:-1], mask=np.diff(offsets) == 0))


def joined_lists(columns: Sequence[pa.Array]) -> pa.Array:
    """Row by row, the items of several list columns in turn."""
    if len(columns) == 1:
        return columns[0]
    offsets, items = zip(*map(list_parts, columns), strict=True)
    order = np.argsort(np.concatenate([*map(arrays.row_of_each, offsets)]), stable=True)
    return list_array(np.sum(offsets, axis=0), pa.concat_arrays(items).take(order))


def split_lists(cells: pa.Array, separator: str, rows: Array | None = None) -> pa.Array:
    """Text (or some `rows` of it) as lists of trimmed items, none of them empty."""
    offsets, data = text_buffers(cells)
    starts, stops = (frozen(at if rows is None else at[rows]) for at in (offsets[:-1], offsets[1:]))
    size, count = int(stops.sum() - starts.sum()), len(starts) + 1
    lists, items = scratch(count, np.int64), scratch(size // 2 + count, np.int64)
    text = scratch(size + 16, np.uint8)
    _split(starts, stops, data, ord(separator), lists, items, text)
    return pa.LargeListArray.from_arrays(lists, cells_of(items[: lists[-1] + 1], text))


@device
def _marks(data: Array, at: int, byte: int) -> np.uint64:
    """`equal_bytes`, also at the end of the data."""
    if at + 32 <= len(data):
        return equal_bytes(data, at, byte)
    marks = np.uint64(0)
    for step in range(len(data) - at):
        marks |= np.uint64(element(data, at + step) == byte) << np.uint64(step)
    return marks


@device
def find_byte(data: Array, at: int, stop: int, first: int, second: int) -> int:
    """The first position from `at` on of either of two bytes, or `stop`."""
    while at < stop:
        hits = _marks(data, at, first) | _marks(data, at, second)
        if hits:
            return min(at + int(np.int64(trailing_zeros(hits))), stop)
        at += 32
    return stop


@kernel
def _cells_with(offsets: Array, data: Array, byte: int) -> int:
    count = row = 0
    at = find_byte(data, offsets[0], offsets[-1], byte, byte)
    while at < offsets[-1]:
        while element(offsets, row) <= at:
            row += 1
        count += 1
        at = find_byte(data, element(offsets, row), offsets[-1], byte, byte)
    return count


@device
def _copy(data: Array, start: int, stop: int, text: Array, size: int) -> int:
    """Append bytes to `text`, which has 16 to spare, and return its new size."""
    if stop + 16 <= len(data):
        copy_block(data, start, text, size, 16)
        for step in range(16, stop - start, 16):
            copy_block(data, start + step, text, size + step, 16)
    else:
        for step in range(stop - start):
            put(text, size + step, element(data, start + step))
    return size + stop - start


@kernel
def _split(
    starts: Array, stops: Array, data: Array, separator: int,
    lists: Array, items: Array, text: Array,
) -> None:  # fmt: skip
    count = size = lists[0] = items[0] = 0
    for row in range(len(starts)):
        at, stop = element(starts, row), element(stops, row)
        block, marks = at - 32, np.uint64(0)  # a bit for each separator left in the block
        while at < stop:
            while not marks and block + 32 < stop:
                block += 32
                marks = _marks(data, block, separator)
            end = min(block + np.int64(trailing_zeros(marks)), stop) if marks else stop
            marks &= marks - np.uint64(end < stop)
            first, last = at, end
            while first < last and (element(data, first) == 32 or element(data, first) == 9):
                first += 1
            while first < last and (element(data, last - 1) == 32 or element(data, last - 1) == 9):
                last -= 1
            if last > first:
                size = _copy(data, first, last, text, size)
                count += 1
                put(items, count, size)
            at = end + 1
        put(lists, row + 1, count)
