"""Cells as text and ids, whatever type the file gave them."""

import html
import json
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import (
    TEXT,
    Array,
    is_list,
    list_parts,
    text_array,
    text_buffers,
    unchunked,
)

NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "null", "<NA>", "\\N")
# What a spreadsheet would run, or a reader take for no value, is written behind an apostrophe.
# Text that already has apostrophes there gets one more, so every cell reads back as it was.
_RISKY = rf"(?:[\t\r\n]|\s*[=+\-@＝＋－＠]|(?:{'|'.join(map(re.escape, NO_VALUE))})$)"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# What stands for no value where a number or a date is expected, in lower case.
_NO_NUMBER = [*(word.lower() for word in NO_VALUE), "", "none", "nat", "-", "--", "?", "unknown"]
_HTML_TAG = r" *(?:</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?> *)+"
_ENTITIES = {"&quot;": '"', "&lt;": "<", "&gt;": ">", "&#39;": "'", "&nbsp;": "\xa0"}
_MAY_BE_SPECIAL = np.isin(np.arange(256), [ord(text[0]) for text in (*NO_VALUE, "'")])


@dataclass
class Findings:
    """What converting a column turned up: unreadable rows with the reason, and counts."""

    bad: list[tuple[Array, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def reject(self, mask: Array, problem: str) -> None:
        """Mark the rows where `mask` is true as unreadable."""
        if mask.any():
            self.bad.append((np.flatnonzero(mask), problem))


def is_text(kind: pa.DataType) -> bool:
    """Whether a type is one of Arrow's kinds of string."""
    return kind in (TEXT, pa.string(), pa.string_view())


def mask_of(flags: pa.Array) -> Array:
    """Arrow booleans as a NumPy mask, null being false."""
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def without(cells: pa.Array, mask: Array) -> pa.Array:
    """The cells, null where `mask` is true."""
    return pc.if_else(mask, pa.scalar(None, cells.type), cells) if mask.any() else cells


def cells_of(offsets: Array, text: Array) -> pa.Array:
    """(offsets, bytes) as Arrow strings, the empty ones null."""
    filled = offsets[1:] != offsets[:-1]
    valid = None if filled.all() else pa.py_buffer(np.packbits(filled, bitorder="little"))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(text[: offsets[-1]])]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def is_utf8(data: Array | bytes) -> bool:
    """Whether bytes are valid UTF-8."""
    whole = text_array(np.array([0, len(data)]), np.frombuffer(data, np.uint8))
    return parses(whole.view(pa.large_binary()), TEXT) is not None


def repaired(cells: pa.Array, counts: Counter[str]) -> pa.Array:
    """Strings that escapes have left with broken characters, each of those now U+FFFD."""
    raw = cells.view(pa.large_binary())
    if parses(raw, TEXT) is not None:
        return cells
    unusual = mask_of(pc.invert(pc.string_is_ascii(cells)))
    before = raw.filter(unusual).to_pylist()
    after = [text.decode(errors="replace").encode() for text in before]
    counts["texts with a broken character, now U+FFFD"] += sum(map(bytes.__ne__, before, after))
    return pc.replace_with_mask(raw, unusual, pa.array(after, raw.type)).view(TEXT)


def first_items(cells: pa.Array) -> pa.Array:
    """The cells, or if they are lists, the first item of each."""
    if not is_list(cells.type):
        return cells
    offsets, items = list_parts(cells)
    return items.take(pa.array(offsets[:-1], mask=np.diff(offsets) == 0))


def holds(cells: pa.Array, character: str) -> bool:
    """Whether an ASCII character is anywhere in the cells: far quicker than asking each."""
    offsets, data = text_buffers(cells)
    return bool((data[offsets[0] : offsets[-1]] == ord(character)).any())


def as_written(cells: pa.Array, findings: Findings) -> pa.Array:
    """A spreadsheet's text cells: NA and its like are null, and escaped formulas are restored."""
    offsets, data = text_buffers(cells)
    if not len(data) or not _MAY_BE_SPECIAL.take(data.take(offsets[:-1], mode="clip")).any():
        return cells
    lengths = np.diff(offsets)
    short = np.flatnonzero((lengths > 1) & (lengths < 5))
    if len(short):
        absent = np.zeros(len(cells), bool)
        absent[short] = mask_of(pc.is_in(cells.take(short), pa.array(NO_VALUE, TEXT)))
        findings.counts["cells such as NA, read as empty"] += int(absent.sum())
        cells = without(cells, absent)
    return unescaped(cells)


def escaped(cells: pa.Array) -> pa.Array:
    """Text as it may stand in CSV or TSV. A number stays as it is."""
    risky = pc.match_substring_regex(cells, f"^'*{_RISKY}")
    if not risky.true_count:
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, NUMBER))
    return pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def unescaped(cells: pa.Array) -> pa.Array:
    """The inverse of `escaped`."""
    offsets, data = text_buffers(cells)
    if not len(data) or not (data.take(offsets[:-1], mode="clip") == ord("'")).any():
        return cells
    is_escaped = pc.match_substring_regex(cells, f"^'+{_RISKY}")
    return pc.if_else(is_escaped, pc.utf8_replace_slice(cells, 0, 1, ""), cells)


def to_text(cells: pa.Array, findings: Findings) -> pa.Array:
    """Text, null where empty."""
    if pa.types.is_floating(cells.type):
        cells = without(cells, mask_of(pc.is_nan(cells)))
    cells = cells.cast(TEXT)
    empty = np.diff(text_buffers(cells)[0]) == 0
    return cells if np.count_nonzero(empty) == cells.null_count else without(cells, empty)


def plain_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column of any type as text. A number that is not finite is null."""
    cells = unchunked(column)
    if pa.types.is_floating(cells.type):
        cells = without(cells, ~mask_of(pc.is_finite(cells)))
    if pa.types.is_nested(cells.type) or "binary" in str(cells.type):
        values = cells.to_pylist()
        return pa.array([v if v is None else json.dumps(v, default=str) for v in values], TEXT)
    return cells.cast(TEXT)


def trimmed(cells: pa.Array) -> pa.Array:
    """Text without white space or NULs at either end."""
    offsets, data = text_buffers(cells)
    if not len(data):
        return cells
    firsts, lasts = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")
    if firsts.min() > 32 and lasts.min() > 32 and firsts.max() < 128 and lasts.max() < 128:
        return cells
    return pc.utf8_trim(cells, " \t\r\n\0\xa0\u3000\ufeff")


def to_id(cells: pa.Array, findings: Findings) -> pa.Array:
    """Ids as text. One stored as the number 12.0 is 12, unless digits were lost."""
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        whole, exact = values == np.floor(values), abs(values) <= 1 / np.finfo(values.dtype).epsneg
        findings.reject(whole & ~exact, "has lost digits as a floating-point number")
        digits = pa.array(np.where(whole & exact, values, 0).astype(np.int64)).cast(TEXT)
        return pc.if_else(whole, digits, to_text(cells, findings))
    cells = to_text(trimmed(cells.cast(TEXT)), findings)
    if holds(cells, "+"):
        rounded = mask_of(pc.match_substring_regex(cells, r"^\d\.\d+[eE]\+\d\d$"))
        findings.reject(rounded, "is an id that a spreadsheet has rounded")
    return cells


def to_prose(cells: pa.Array, findings: Findings) -> pa.Array:
    """Text without the HTML that photo sites allow in descriptions."""
    text = cells = to_text(cells, findings)
    if holds(text, "<"):
        text = pc.replace_substring_regex(text, _HTML_TAG, " ")
    if holds(text, "&"):
        for entity, character in _ENTITIES.items():
            text = pc.replace_substring(text, entity, character)
        rare = pc.match_substring_regex(pc.replace_substring(text, "&amp;", ""), r"&#?\w{1,30};")
        rare = rare.fill_null(False)
        by_name = pa.array(map(_unescape_html, text.filter(rare).to_pylist()), TEXT)
        text = pc.replace_with_mask(pc.replace_substring(text, "&amp;", "&"), rare, by_name)
    if text is cells:
        return cells
    changed = pc.not_equal(text, cells)
    findings.counts["descriptions with HTML, reduced to their text"] += changed.true_count
    return to_text(pc.if_else(changed, pc.utf8_trim_whitespace(text), cells), findings)


def as_prose(text: pa.Array) -> pa.Array:
    """Descriptions to write, such that `to_prose` gives them back: `<b>` as `&lt;b>`."""
    changed = pc.not_equal(to_prose(text, Findings()).fill_null(""), text)
    escaped = pc.replace_substring(pc.replace_substring(text, "&", "&amp;"), "<", "&lt;")
    return pc.if_else(changed, escaped, text)


def _unescape_html(text: str) -> str:
    try:
        return html.unescape(text)
    except ValueError:  # a character number of thousands of digits
        return text


def normalised(cells: pa.Array) -> pa.Array:
    """A number or date as typed, in plain lower-case characters; null for NA and its like."""
    if pc.string_is_ascii(cells).false_count:
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    cells = trimmed(pc.utf8_lower(cells))  # ascii_lower garbles a slice that was cast
    return without(cells, mask_of(pc.is_in(cells, pa.array(_NO_NUMBER, TEXT))))


def parses(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells cast to a type, or None. A failing cast is slow, so a few are tried first."""
    try:
        cells[: 64 * (len(cells) > 64)].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def numbers_in(digits: pa.Array, absent: float = 0) -> Array:
    """The numbers that a regular expression's group caught."""
    return to_text(digits, Findings()).cast(pa.float64()).fill_null(absent).to_numpy()
