"""Cells as text and ids, whatever type the file gave them."""

import html
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined, text_buffers, unchunked
from semtype.core.intrinsics import element
from semtype.core.jit import kernel

NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "null", "<NA>", "\\N")
ESCAPE_STARTS = "'" + "".join(word[0] for word in NO_VALUE)
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# What a spreadsheet would run, or a reader take for no value, is written behind an apostrophe.
# Text that already has apostrophes there gets one more, so every cell reads back as it was.
_RISKY = rf"(?:[\t\r\n]|\s*[=+\-@＝＋－＠]|(?:{'|'.join(map(re.escape, NO_VALUE))})$)"
# What stands for no value where a number or a date is expected, in lower case.
_NO_NUMBER = [*(word.lower() for word in NO_VALUE), "", "none", "nat", "-", "--", "?", "unknown"]
_HTML_TAG = r" *(?:</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?> *)+"
_ENTITY = re.compile(r"&#?\w{1,30};")


@dataclass
class Findings:
    """What converting a column turned up: unreadable rows with the reason, and counts."""

    bad: list[tuple[Array, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def reject(self, mask: Array, problem: str) -> None:
        """Mark the rows where `mask` is true as unreadable."""
        if mask.any():
            self.bad.append((np.flatnonzero(mask), problem))


def mask_of(flags: pa.Array) -> Array:
    """Arrow booleans as a NumPy mask, null being false."""
    return np.asarray(flags.fill_null(False) if flags.null_count else flags)


def matches(cells: pa.Array, pattern: str) -> Array:
    """Which cells hold a match of a regular expression."""
    return mask_of(pc.match_substring_regex(cells, pattern))


def holds(cells: pa.Array, character: str) -> bool:
    """Whether an ASCII character is anywhere in the cells: far quicker than asking each."""
    offsets, data = text_buffers(cells)
    return bool((data[offsets[0] : offsets[-1]] == ord(character)).any())


def edged_by(cells: pa.Array, firsts: str, lasts: str = "") -> Array:
    """Which cells begin, or end, with the same byte as one of these characters."""
    return edge_kinds(cells, (firsts, lasts)).view(bool)


def edge_kinds(cells: pa.Array, *kinds: tuple[str, str]) -> Array:
    """`edged_by` for several pairs of `firsts` and `lasts` in one pass, as a bit each."""
    wanted, found = np.zeros(512, np.uint8), np.zeros(len(cells), np.uint8)
    for bit, (firsts, lasts) in enumerate(kinds):
        wanted[[c.encode()[0] for c in firsts] + [256 + c.encode()[-1] for c in lasts]] |= 1 << bit
    _find_edges(*text_buffers(cells), wanted, found)
    return found


@kernel
def _find_edges(offsets: Array, data: Array, wanted: Array, found: Array) -> None:
    for row in range(len(found)):
        first, last = element(offsets, row), element(offsets, row + 1) - 1
        if first <= last:
            first, last = element(data, first), 256 + element(data, last)
            found[row] = element(wanted, first) | element(wanted, last)


def without(cells: pa.Array, mask: Array) -> pa.Array:
    """The cells, null where `mask` is true."""
    return pc.if_else(mask, pa.scalar(None, cells.type), cells) if mask.any() else cells


def trimmed(cells: pa.Array, spaces: str = " \t\r\n\0\xa0\u3000\ufeff") -> pa.Array:
    """Text without these characters at either end."""
    if not edged_by(cells, spaces, spaces).any():
        return cells
    return (pc.ascii_trim if spaces.isascii() else pc.utf8_trim)(cells, spaces)


def cells_of(offsets: Array, text: Array) -> pa.Array:
    """(offsets, bytes) as Arrow strings, the empty ones null."""
    filled = offsets[1:] != offsets[:-1]
    valid = None if filled.all() else pa.py_buffer(np.packbits(filled, bitorder="little"))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(text[: offsets[-1]])]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def parses(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells cast to a type, or None. A failing cast is slow, so a few are tried first."""
    try:
        if len(cells) > 64:
            cells[:64].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def is_utf8(data: Array | bytes) -> bool:
    """Whether bytes are valid UTF-8."""
    whole = cells_of(np.array([0, len(data)]), np.frombuffer(data, np.uint8))
    return parses(whole.view(pa.large_binary()), TEXT) is not None


def repaired(raw: pa.Array, counts: Counter[str]) -> pa.Array:
    """Bytes as text, with U+FFFD for the broken characters that escapes have left."""
    if (text := parses(raw, TEXT)) is not None:
        return text
    unusual = mask_of(pc.invert(pc.string_is_ascii(raw.view(TEXT))))
    before = raw.filter(unusual).to_pylist()
    after = [text.decode(errors="replace").encode() for text in before]
    counts["texts with a broken character, now U+FFFD"] += sum(map(bytes.__ne__, before, after))
    return pc.replace_with_mask(raw, unusual, pa.array(after, raw.type)).view(TEXT)


def escaped(cells: pa.Array) -> pa.Array:
    """Text as it may stand in CSV or TSV. A number stays as it is."""
    if not (risky := matches(cells, f"^'*{_RISKY}")).any():
        return cells
    return pc.if_else(risky & ~matches(cells, NUMBER), joined("'", cells), cells)


def unescaped(cells: pa.Array, rows: Array, counts: Counter[str]) -> pa.Array:
    """The inverse of `escaped`, for the `rows` that may begin with one of `ESCAPE_STARTS`.

    A bare NA and its like are null.
    """
    offsets, data = text_buffers(cells)
    lengths, (absent, marked) = offsets[rows + 1] - offsets[rows], np.zeros((2, len(cells)), bool)
    rows, lengths = rows[lengths > 0], lengths[lengths > 0]
    if len(short := rows[lengths <= max(map(len, NO_VALUE))]):
        absent[short] = pc.is_in(cells.take(short), pa.array(NO_VALUE, TEXT))
        counts["cells such as NA, read as empty"] += int(np.count_nonzero(absent))
    if len(quoted := rows[data[offsets[rows]] == ord("'")]):
        marked[quoted] = matches(cells.take(quoted), f"^'+{_RISKY}")
    if marked.any():
        cells = pc.if_else(marked, pc.utf8_replace_slice(cells, 0, 1, ""), cells)
    return without(cells, absent)


def plain_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column of any type as text. A number that is not finite is null."""
    cells = unchunked(column)
    if pa.types.is_floating(cells.type):
        cells = without(cells, ~mask_of(pc.is_finite(cells)))
    if pa.types.is_nested(cells.type) or "binary" in str(cells.type):
        values = cells.to_pylist()
        return pa.array([v if v is None else json.dumps(v, default=str) for v in values], TEXT)
    return cells.cast(TEXT)


def to_text(cells: pa.Array) -> pa.Array:
    """Text, null where empty."""
    cells = plain_text(cells) if pa.types.is_floating(cells.type) else cells
    return cells_of(*text_buffers(cells))


def to_id(cells: pa.Array, findings: Findings) -> pa.Array:
    """Ids as text. One stored as the number 12.0 is 12, unless digits were lost."""
    if pa.types.is_floating(cells.type):
        values = np.asarray(cells)
        whole, exact = values == np.floor(values), abs(values) <= 1 / np.finfo(values.dtype).epsneg
        findings.reject(whole & ~exact, "has lost digits as a floating-point number")
        digits = pa.array(np.where(whole & exact, values, 0).astype(np.int64)).cast(TEXT)
        return pc.if_else(whole, digits, to_text(cells))
    cells = to_text(trimmed(cells) if cells.type == TEXT else cells)
    if holds(cells, "+"):
        rounded = matches(cells, r"^\d\.\d+[eE]\+\d\d$")
        findings.reject(rounded, "is an id that a spreadsheet has rounded")
    return cells


def to_prose(cells: pa.Array, findings: Findings) -> pa.Array:
    """Text without the HTML that photo sites allow in descriptions."""
    cells = to_text(cells)
    if not holds(cells, "<") and not holds(cells, "&"):
        return cells
    text = pc.replace_substring_regex(cells, _HTML_TAG, " ")
    coded = matches(text, _ENTITY.pattern)
    plain = map(partial(_ENTITY.sub, lambda m: html.unescape(m[0])), np.asarray(text.filter(coded)))
    text = pc.replace_with_mask(text, coded, pa.array(plain, TEXT))
    changed = pc.not_equal(text, cells)
    findings.counts["descriptions with HTML, reduced to their text"] += changed.true_count
    return to_text(pc.if_else(changed, pc.utf8_trim_whitespace(text), cells))


def as_prose(text: pa.Array) -> pa.Array:
    """Descriptions to write, such that `to_prose` gives them back: `<b>` as `&lt;b>`."""
    changed = pc.not_equal(to_prose(text, Findings()).fill_null(""), text)
    coded = pc.replace_substring(pc.replace_substring(text, "&", "&amp;"), "<", "&lt;")
    return pc.if_else(changed, coded, text)


def normalised(cells: pa.Array) -> pa.Array:
    """A number or date as typed, in plain lower-case characters; null for NA and its like."""
    cells = plain_text(cells)
    if pc.string_is_ascii(cells).false_count:
        cells = pc.utf8_normalize(pc.replace_substring(cells, "º", "°"), "NFKC")
        cells = pc.replace_substring(cells, "−", "-")
    cells = trimmed(pc.utf8_lower(cells))  # ascii_lower garbles a slice that was cast
    return without(cells, mask_of(pc.is_in(cells, pa.array(_NO_NUMBER, TEXT))))


def numbers_in(digits: pa.Array, absent: float = 0) -> Array:
    """The numbers that a regular expression's group caught."""
    return to_text(digits).cast(pa.float64()).fill_null(absent).to_numpy()
