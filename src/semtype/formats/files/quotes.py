"""Which quotes in delimited text enclose a cell, and which are just text.

Arrow takes any quote at a cell's start for an opening one, and swallows the rows up to the next.
So those that are text are hidden from it, behind a byte that UTF-8 never has.
"""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from semtype.core.arrays import Array, offsets_of
from semtype.core.intrinsics import element
from semtype.core.jit import device, kernel
from semtype.formats import limits
from semtype.formats.files.headers import Layout
from semtype.formats.values.lists import find_byte

# Typed, since Numba compiles a step anew for each literal that it is called with.
_LF, _CR, _SPACE, _QUOTE = np.array([10, 13, 32, 34], np.int64)
_HIDE, REVEAL = np.arange(256, dtype=np.uint8), np.arange(256, dtype=np.uint8)
_HIDE[list(b' \t"')], REVEAL[-3:] = range(253, 256), list(b' \t"')
_CLOSED, _HOLDS_DELIMITER, _HOLDS_LINE_END = 1, 2, 4
_AFTER_QUOTES = re.compile(rb'[^\s",;|]"[^"]')  # whichever way this quote is read, no cell is open


@device
def _ends_cell(data: Array, at: int, delimiter: int) -> bool:
    return not 0 <= at < len(data) or element(data, at) in (delimiter, _LF, _CR)


@kernel
def _find_openings(data: Array, at: int, delimiter: int, found: Array) -> int:
    """For each cell that begins with a quote: its start, that quote, the closing one, and flags."""
    size, count = len(data), 0
    at = find_byte(data, at, size, _QUOTE, _QUOTE)
    while at < size:
        start = at
        while start > 0 and element(data, start - 1) == _SPACE:
            start -= 1
        if _ends_cell(data, start - 1, delimiter):
            close = find_byte(data, at + 1, size, _QUOTE, _QUOTE)
            while close + 1 < size and element(data, close + 1) == _QUOTE:
                close = find_byte(data, close + 2, size, _QUOTE, _QUOTE)
            after = close + 1
            while after < size and element(data, after) == _SPACE:
                after += 1
            flags = _CLOSED * (close < size and _ends_cell(data, after, delimiter))
            flags += _HOLDS_DELIMITER * (find_byte(data, at, close, delimiter, delimiter) < close)
            flags += _HOLDS_LINE_END * (find_byte(data, at, close, _LF, _CR) < close)
            for field, value in enumerate((start, at, close, flags)):
                found[field, count] = value
            count += 1
            at = close if flags & _CLOSED else at
        at = find_byte(data, at + 1, size, _QUOTE, _QUOTE)
    return count


def _openings(block: bytes, start: int, stop: int, layout: Layout) -> Array:
    if not layout.quoted or block.find(b'"', start, stop) < 0:
        return np.empty((4, 0), np.int32)
    found = np.empty((4, (stop - start) // 2 + 1), np.int32)
    data = np.frombuffer(block, np.uint8, stop)
    return found[:, : _find_openings(data, start, ord(layout.delimiter), found)]


def _last_line_end(block: bytes, stop: int = -1) -> int:
    """The position after the last line end before `stop`, or 0. It never parts CR from LF."""
    return block.rfind(b"\n", 0, stop) + 1 or block.rfind(b"\r", 0, stop - (stop < 0)) + 1


def last_row_end(block: bytes, layout: Layout) -> int:
    """Where a block can be cut: after the last line end that no quoted cell may hold."""
    end, last = _last_line_end(block), block.rfind(b'"')
    if last < 0 or not layout.quoted:
        return end
    known = _AFTER_QUOTES.search(block, max(last - 4096, 0), end)
    for start in (known.end() - 1, 0) if known else (0,):
        _, opens, closes, flags = _openings(block, start, len(block), layout)
        open_ended = (closes == len(block)) & (len(block) - opens < 2 * limits.CELL_BYTES)
        held = (flags & _CLOSED > 0) | open_ended
        while len(crossing := opens[held & (opens < end) & (closes >= end)]):
            end = _last_line_end(block, crossing[0])
        if end > start:
            break
    return end


class Block:
    """Whole rows of text. `data` is what Arrow is to parse, byte for byte in step with `raw`."""

    def __init__(self, block: bytes, end: int, layout: Layout) -> None:
        self.layout, self.counts = layout, Counter[str]()
        self.raw = self.data = np.frombuffer(block, np.uint8, end)
        starts, opens, closes, flags = _openings(block, 0, end, layout)
        closed, is_tsv = flags & _CLOSED > 0, layout.delimiter == "\t"
        self.opens, self.closes = opens[closed], closes[closed]
        self.has_long_rows = bool((flags[closed] & _HOLDS_LINE_END).any())
        strays = [opens[~closed]]
        least_doubt = _HOLDS_DELIMITER if is_tsv else _HOLDS_LINE_END
        doubtful = np.flatnonzero(closed & (flags >= least_doubt))
        for number in doubtful[self._swallow_rows(opens[doubtful], closes[doubtful])]:
            closed[number], span = False, self.raw[opens[number] : closes[number] + 1]
            strays.append(np.flatnonzero(span == _QUOTE) + opens[number])
        self.opens, self.closes = opens[closed], closes[closed]
        vars(self).pop("row_offsets", None)
        # In CSV, only such a cell as `"Hello" she said` may begin with a quote that is text.
        self.unclosed = opens[~closed & ((flags > _CLOSED) | (closes == end)) & (not is_tsv)]
        edges = np.concatenate([self.opens + 1, self.closes - 1])  # quotes save them from trimming
        hidden = np.concatenate([*strays, edges[(self.raw[edges] == 32) | (self.raw[edges] == 9)]])
        padded = closed & (starts < opens)
        if closed.any() and (len(hidden) or padded.any()):
            self.data = self.raw.copy()
            self.data[hidden] = _HIDE[self.raw[hidden]]
            self.data[opens[padded]], self.data[starts[padded]] = _SPACE, _QUOTE

    def row(self, number: int) -> bytes:
        """A row as the file has it."""
        return self.raw[self.row_offsets[number] : self.row_offsets[number + 1]].tobytes()

    @cached_property
    def line_offsets(self) -> Array:
        """Where each line starts, and the last one ends."""
        ends = np.flatnonzero((self.raw[:-1] == _LF) | (self.raw[:-1] == _CR))
        ends = ends[(self.raw[ends] == _LF) | (self.raw[ends + 1] != _LF)]
        return np.concatenate([[0], ends + 1, [len(self.raw)]])

    @cached_property
    def row_offsets(self) -> Array:
        """Where each row starts, and the last one ends."""
        return self._outside_quotes(self.line_offsets)

    def _outside_quotes(self, positions: Array) -> Array:
        inside = np.searchsorted(self.opens, positions) > np.searchsorted(self.closes, positions)
        return positions[~inside]

    def cell_counts(self) -> Array:
        """How many cells each row has."""
        cuts = self._outside_quotes(np.flatnonzero(self.raw == ord(self.layout.delimiter)))
        return np.diff(np.searchsorted(cuts, self.row_offsets)) + 1

    def _swallow_rows(self, opens: Array, closes: Array) -> Array:
        """Which quoted cells are rather two stray quotes with whole rows between them.

        Either the row has the wrong width with the quotes, or its lines look alike without them.
        """
        if not len(opens) or (width := self.layout.width) == 1:
            return np.zeros(len(opens), bool)
        lines, mark = self.line_offsets, self.layout.delimiter.encode()
        whole = np.diff(np.searchsorted(np.flatnonzero(self.raw == mark[0]), lines)) == width - 1
        first, last = (np.searchsorted(lines, at, "right") - 1 for at in (opens, closes))
        if not (possible := whole[first] & whole[last]).any():
            return possible
        rows = np.searchsorted(self.row_offsets, opens, "right") - 1
        swallows = possible & (self.cell_counts()[rows] != width)
        others = offsets_of(~whole & (np.diff(lines) > 2))  # blank lines may lie between
        # With two columns, any list with a delimiter on each line passes for a few rows.
        possible &= last - first > np.maximum(10 * (others[last] - others[first]), 20 * (width < 3))
        for number in np.flatnonzero(possible & ~swallows):
            some = np.flatnonzero(whole[first[number] : last[number]])[:20] + first[number]
            texts = [self.raw[lines[n] : lines[n + 1]].tobytes() for n in (*some, last[number])]
            shapes = [re.sub(rb"[^\W\d]+", b"a", re.sub(rb"\d+", b"9", text)) for text in texts]
            cells = (shape.rstrip(b"\r\n").split(mark) for shape in shapes)
            numeric = (c for c in zip(*cells, strict=True) if b"9" in c[0] and b'"' not in c[0])
            swallows[number] = len(set(next(numeric, ()))) == 1
        return swallows
