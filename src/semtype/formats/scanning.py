"""Kernels that cut bytes into rows, cells and list items, 32 bytes a step.

Arrow's CSV reader is not used because it swallows the rows between two stray quotes, cannot
give line numbers, and stops at padded quotes and long rows.
"""

import numpy as np
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros

from semtype.core.arrays import TEXT, Array, frozen
from semtype.core.intrinsics import copy_block, element, equal_bytes, put
from semtype.core.jit import device, kernel
from semtype.formats.limits import CELL_BYTES

# Typed, since Numba compiles a step anew for each literal that it is called with.
_TAB, _LF, _CR, _SPACE, _QUOTE = np.array([9, 10, 13, 32, 34], np.int64)

NO_QUOTES, LOOSE_QUOTES, STRICT_QUOTES = 0, 1, 2  # YFCC100M; TSV; CSV
UNCLOSED_QUOTE = -1  # in place of a row's number of cells
_NOT_QUOTED, _NEEDS_MORE = -2, -3
_SWALLOWED_CELLS = 6  # quoted text with fewer can look like rows of CSV by chance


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
def _find(data: Array, at: int, stop: int, first: int, second: int, third: int) -> int:
    """The first position from `at` on of one of three bytes, or `stop`."""
    while at < stop:
        hits = _marks(data, at, first) | _marks(data, at, second) | _marks(data, at, third)
        if hits:
            return min(at + int(np.int64(trailing_zeros(hits))), stop)
        at += 32
    return stop


@device
def _is_line_end(data: Array, at: int) -> bool:
    """Whether a line ends with this byte: of CR LF, only the LF counts."""
    return element(data, at) == _LF or (
        element(data, at) == _CR and (at + 1 == len(data) or element(data, at + 1) != _LF)
    )


@device
def _whole_rows(data: Array, at: int, close: int, delimiter: int, column: int, width: int) -> int:
    """How many lines a quoted cell touches, if each is a whole row without the quotes; else 0.

    A comma or semicolon with a space after it is prose.
    """
    lines = 0
    while True:
        at = _find(data, at, len(data), delimiter, _LF, _CR)
        if at < len(data) and element(data, at) == delimiter:
            column += 1
            prose = delimiter != _TAB and at < close and element(data, at + 1) == _SPACE
            if column >= width or prose:
                return 0
        elif at == len(data) or _is_line_end(data, at):
            if column != width - 1 and (column > 0 or at > close):  # blank lines may lie between
                return 0
            lines += column > 0
            if at > close:
                return lines
            column = 0
        at += 1


@device
def _closing_quote(
    data: Array, start: int, final: bool, delimiter: int, quoting: int, column: int, width: int
) -> int:
    """Where the quote at `start` closes, or why it does not."""
    size = len(data)
    stop = size if size < start + 2 * CELL_BYTES else start + 2 * CELL_BYTES
    close = _find(data, start + 1, stop, _QUOTE, _QUOTE, _QUOTE)
    while close + 1 < stop and element(data, close + 1) == _QUOTE:
        close = _find(data, close + 2, stop, _QUOTE, _QUOTE, _QUOTE)
    after = close + 1
    while after < size and element(data, after) == _SPACE:
        after += 1
    if after >= size and not final:
        return _NEEDS_MORE
    closed = close < stop and (
        after == size
        or element(data, after) == delimiter
        or element(data, after) == _LF
        or element(data, after) == _CR
    )
    loose = quoting == LOOSE_QUOTES
    mark = _LF if closed and not loose else delimiter
    if _find(data, start, close, mark, _LF, _CR) == close and close < stop:
        return close if closed else _NOT_QUOTED  # as in: "Hello" she said
    if closed:
        rows = _whole_rows(data, start, close, delimiter, column, width)
        if rows and not final and _find(data, close, size, _LF, _LF, _CR) + 1 >= size:
            return _NEEDS_MORE
        if rows == 0 or (not loose and (rows - 1) * (width - 1) < _SWALLOWED_CELLS):
            return close
    return _NOT_QUOTED if loose else UNCLOSED_QUOTE


@kernel
def scan_rows(
    data: Array,
    final: bool,
    delimiter: int,
    quoting: int,
    slots: Array,
    spans: Array,
    rows: Array,
) -> tuple[int, int, int]:
    """Find whole rows until `data` or the space in `rows` runs out. Blank rows are passed over.

    Column c's cell of row r goes to `spans[slots[c], r]` as (start, stop), with the start's bits
    flipped if it was quoted. `rows[r]` is (start, stop, lines before it, cells, cells up to the
    last one filled). Returns the rows found, and the bytes and lines used.
    """
    size, width = len(data), len(slots)
    count = used = lines = 0
    while used < size and count < len(rows):
        at, column, filled, inner_lines = used, 0, 0, 0
        while True:
            while at < size and element(data, at) == _SPACE:
                at += 1
            close = _NOT_QUOTED
            if quoting != NO_QUOTES and at < size and element(data, at) == _QUOTE:
                close = _closing_quote(data, at, final, delimiter, quoting, column, width)
                if close == _NEEDS_MORE:
                    return count, used, lines
                if close == UNCLOSED_QUOTE:
                    at, column, filled = _find(data, at, size, _LF, _LF, _CR), UNCLOSED_QUOTE, 1
                    break
            start = at
            at = stop = _find(data, close if close >= 0 else at, size, delimiter, _LF, _CR)
            if close >= 0:
                start, stop = start + 1, close
                inner = _find(data, start, stop, _LF, _LF, _CR)
                while inner < stop:
                    inner_lines += _is_line_end(data, inner)
                    inner = _find(data, inner + 1, stop, _LF, _LF, _CR)
            if column < width and slots[column] >= 0:
                spans[slots[column], count, 0] = ~start if close >= 0 else start
                spans[slots[column], count, 1] = stop
            column += 1
            filled = column if stop > start else filled
            if at == size or element(data, at) != delimiter:
                break
            at += 1
        if at + 1 >= size and not final:
            break
        if filled:
            for missing in range(column if column > 0 else width, width):
                if slots[missing] >= 0:
                    spans[slots[missing], count, 0] = spans[slots[missing], count, 1] = 0
            rows[count, 0], rows[count, 1], rows[count, 2] = used, at, lines
            rows[count, 3], rows[count, 4] = column, filled
            count += 1
        used = size if at == size else at + (1 if _is_line_end(data, at) else 2)
        lines += inner_lines + 1
    return count, used, lines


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


@device
def _trim(data: Array, start: int, stop: int) -> tuple[int, int]:
    while start < stop and (element(data, start) == _SPACE or element(data, start) == _TAB):
        start += 1
    while start < stop and (element(data, stop - 1) == _SPACE or element(data, stop - 1) == _TAB):
        stop -= 1
    return start, stop


@kernel
def _gather(data: Array, spans: Array, offsets: Array, text: Array) -> None:
    size = offsets[0] = 0
    for row in range(len(spans)):
        start, stop = spans[row, 0] + 0, spans[row, 1] + 0  # as int64
        quoted = start < 0
        start, stop = (~start, stop) if quoted else _trim(data, start, stop)
        while start < stop:
            end = _find(data, start, stop, _QUOTE, _QUOTE, _QUOTE) + 1 if quoted else stop
            size = _copy(data, start, end if end < stop else stop, text, size)
            start = end + 1  # past the second of two quotes
        offsets[row + 1] = size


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
            first, last = _trim(data, at, end)
            if last > first:
                size = _copy(data, first, last, text, size)
                count += 1
                put(items, count, size)
            at = end + 1
        put(lists, row + 1, count)


@kernel
def cells_with(offsets: Array, data: Array, byte: int) -> int:
    """How many cells hold a byte."""
    count = row = 0
    at = _find(data, offsets[0], offsets[-1], byte, byte, byte)
    while at < offsets[-1]:
        while element(offsets, row) <= at:
            row += 1
        count += 1
        at = _find(data, element(offsets, row), offsets[-1], byte, byte, byte)
    return count


def scratch(count: int, dtype: type) -> Array:
    """Uninitialised room from Arrow's pool, which reuses pages where NumPy would map new ones."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)


def cells_of(offsets: Array, text: Array) -> pa.Array:
    """(offsets, bytes) as Arrow strings, the empty ones null."""
    filled = offsets[1:] != offsets[:-1]
    valid = None if filled.all() else pa.py_buffer(np.packbits(filled, bitorder="little"))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(text[: offsets[-1]])]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def gather_cells(data: Array, spans: Array) -> pa.Array:
    """One column's spans from `scan_rows` as text: unquoted, or else trimmed."""
    starts = spans[:, 0]
    size = int(spans[:, 1].sum(dtype=np.int64) - np.maximum(starts, ~starts).sum(dtype=np.int64))
    offsets, text = scratch(len(spans) + 1, np.int64), scratch(size + 16, np.uint8)
    _gather(data, frozen(spans), offsets, text)
    return cells_of(offsets, text)


def split_cells(offsets: Array, data: Array, separator: str) -> pa.Array:
    """Cells as lists of trimmed items, none of them empty. An empty cell is an empty list."""
    used = data[offsets[0] : offsets[-1]]
    most = np.count_nonzero(used == ord(separator)) + len(offsets)
    lists, items = scratch(len(offsets), np.int64), scratch(int(most), np.int64)
    text = scratch(len(used) + 16, np.uint8)
    _split(offsets, data, ord(separator), lists, items, text)
    values = cells_of(items[: lists[-1] + 1], text)
    return pa.LargeListArray.from_arrays(lists, values)
