"""Cells that hold lists (tags, types, photo ids), and which separator a column uses."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import (
    TEXT,
    is_list,
    list_array,
    list_parts,
    offsets_of,
    row_of_each,
    text_buffers,
)
from semtype.formats.cells import Findings, holds, is_text, mask_of, to_id, trimmed
from semtype.formats.scanning import cells_with, split_cells

SEPARATORS = "|;,"  # a tie goes to the first, the least likely to be part of a name
_SPACES_A_STRAY_SEPARATOR = 50
_PRINTED_ITEM = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+)"""
_PRINTED_LIST = rf"^\[\s*(?:{_PRINTED_ITEM}[,\s]*)*\]$"


def separator_evidence(cells: pa.Array) -> Counter[str]:
    """For each possible separator, how many cells hold it."""
    if not is_text(cells.type):
        return Counter()
    return +Counter(
        {mark: cells_with(*text_buffers(cells), ord(mark)) for mark in SEPARATORS + " "}
    )


def prevailing_separator(evidence: Counter[str], *, spaces: bool) -> str:
    """The separator in the most cells; a space, if allowed, where next to none has another."""
    mark = max(SEPARATORS, key=lambda mark: evidence[mark])
    if spaces and evidence[" "] > _SPACES_A_STRAY_SEPARATOR * evidence[mark]:
        return " "
    return mark if evidence[mark] else ""


def to_list(cells: pa.Array, findings: Findings, separator: str) -> pa.Array:
    """Lists of trimmed text, with no empty items and no null lists."""
    if is_list(cells.type):
        return _tidy(*list_parts(cells), findings)
    cells = cells if is_text(cells.type) else to_id(cells, findings)
    if holds(cells, "["):
        printed = pc.match_substring_regex(cells, _PRINTED_LIST)
        if printed.true_count:  # as pandas writes a list: ['a', 'b']
            items = pc.replace_substring_regex(
                pc.utf8_slice_codeunits(cells, 1, -1),
                r"""(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(\d+))[,\s]*""",
                "\\1\\2\\3\x1f",
            )
            items = _unescaped(items) if holds(items, "\\") else items
            others = pc.replace_substring(cells, separator, "\x1f") if separator else cells
            cells, separator = pc.if_else(printed, items, others), "\x1f"
    if not separator:
        return _tidy(np.arange(len(cells) + 1), cells, findings)
    return split_cells(*text_buffers(cells), separator)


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
    return list_array(offsets_of(filled)[offsets], items.filter(filled))


def joined_lists(columns: Sequence[pa.Array]) -> pa.Array:
    """Row by row, the items of several list columns in turn."""
    parts = [part for part in map(list_parts, columns) if len(part[1])]
    if len(parts) < 2:
        return list_array(*parts[0]) if parts else columns[0]
    order = np.argsort(np.concatenate([row_of_each(offsets) for offsets, _ in parts]), stable=True)
    items = pa.concat_arrays([items for _, items in parts]).take(order)
    return list_array(np.sum([offsets for offsets, _ in parts], axis=0), items)
