"""Cells that hold lists (tags, types, photo ids), and which separator a column uses."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba.cpython.unsafe.numbers import trailing_zeros

from semtype.core import arrays
from semtype.core.arrays import TEXT, Array, list_array, list_parts, text_buffers
from semtype.core.intrinsics import copy_block, element, equal_bytes, put
from semtype.core.jit import device, kernel
from semtype.formats import limits
from semtype.formats.values.cells import Findings, cells_of, holds, is_text, mask_of, to_id, trimmed

SEPARATORS = "|;,"  # a tie goes to the first, the least likely to be part of a name
UNIT_SEPARATOR = "\x1f"  # between items that may hold any of those
_SPACES_A_STRAY_SEPARATOR = 50
_PRINTED_ITEM = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+)"""
_PRINTED_LIST = rf"^\[\s*(?:{_PRINTED_ITEM}[,\s]*)*\]$"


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
    if not is_text(cells.type):
        return False
    offsets, data = text_buffers(cells)
    printed = len(data) and (data.take(offsets[:-1], mode="clip") == ord("[")).any()
    return not printed and np.diff(offsets).max(initial=0) <= 2 * limits.TAGS_A_PHOTO


def to_list(cells: pa.Array, findings: Findings, separator: str) -> pa.Array:
    """Lists of trimmed text, with no empty items and no null lists."""
    if arrays.is_list(cells.type):
        return _tidy(*list_parts(cells), findings)
    cells = cells if is_text(cells.type) else to_id(cells, findings)
    if not is_plain(cells):
        printed = pc.match_substring_regex(cells, _PRINTED_LIST)
        if printed.true_count:  # as pandas writes a list: ['a', 'b']
            items = pc.replace_substring_regex(
                pc.utf8_slice_codeunits(cells, 1, -1),
                r"""(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(\d+))[,\s]*""",
                r"\1\2\3" + UNIT_SEPARATOR,
            )
            items = _unescaped(items) if holds(items, "\\") else items
            others = pc.replace_substring(cells, separator, UNIT_SEPARATOR) if separator else cells
            cells, separator = pc.if_else(printed, items, others), UNIT_SEPARATOR
    if not separator:
        return _tidy(np.arange(len(cells) + 1), cells, findings)
    return split_lists(cells, separator)


def _unescaped(items: pa.Array) -> pa.Array:
    """Undo the backslash escapes of JSON and Python, in the cells that have any."""
    escaped = pc.match_substring(items, "\\").fill_null(False)
    restored = [
        text.encode("latin-1", "backslashreplace")
        .replace(b"\\/", b"/")
        .decode("unicode_escape", "replace")
        .encode("utf-16", "surrogatepass")
        .decode("utf-16", "replace")
        for text in items.filter(escaped).to_pylist()
    ]
    return pc.replace_with_mask(items, escaped, pa.array(restored, TEXT))


def _tidy(offsets: np.ndarray, items: pa.Array, findings: Findings) -> pa.Array:
    items = trimmed(items.cast(TEXT)) if is_text(items.type) else to_id(items, Findings())
    filled = mask_of(pc.greater(pc.binary_length(items), 0))
    if filled.all():
        return list_array(offsets, items)
    return list_array(arrays.offsets_of(filled)[offsets], items.filter(filled))


def joined_lists(columns: Sequence[pa.Array]) -> pa.Array:
    """Row by row, the items of several list columns in turn."""
    parts = [part for part in map(list_parts, columns) if len(part[1])]
    if len(parts) < 2:
        return list_array(*parts[0]) if parts else columns[0]
    rows = np.concatenate([arrays.row_of_each(offsets) for offsets, _ in parts])
    order = np.argsort(rows, stable=True)
    items = pa.concat_arrays([items for _, items in parts]).take(order)
    return list_array(np.sum([offsets for offsets, _ in parts], axis=0), items)


def split_lists(cells: pa.Array, separator: str) -> pa.Array:
    """Text as lists of trimmed items, none of them empty. An empty cell is an empty list."""
    offsets, data = text_buffers(cells)
    size = int(offsets[-1] - offsets[0])
    lists, items = scratch(len(offsets), np.int64), scratch(size // 2 + len(offsets), np.int64)
    text = scratch(size + 16, np.uint8)
    _split(offsets, data, ord(separator), lists, items, text)
    return pa.LargeListArray.from_arrays(lists, cells_of(items[: lists[-1] + 1], text))


def scratch(count: int, dtype: type) -> Array:
    """Uninitialised room from Arrow's pool, which reuses pages where NumPy would map new ones."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)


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
    offsets: Array, data: Array, separator: int, lists: Array, items: Array, text: Array
) -> None:
    count = size = lists[0] = items[0] = 0
    block, marks = offsets[0] - 32, np.uint64(0)  # a bit for each separator left in the block
    for row in range(len(offsets) - 1):
        at, stop = element(offsets, row), element(offsets, row + 1)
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
