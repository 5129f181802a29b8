"""MediaEval SED truth and run files, which have no header.

2011 and 2012: an event a line, its photo ids split by commas.
2013: two cells a line, split by a tab or a space; the event first in the truth, last in a run.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.arrays import TEXT, frozen, offsets_of, text_array, text_buffers
from semtype.errors import InputError
from semtype.formats.batches import Batch, Part, Reject, Sheet
from semtype.formats.cells import mask_of
from semtype.formats.columns import known_count
from semtype.formats.scanning import split_cells
from semtype.formats.streams import NOT_UTF8, ByteStream, is_utf8


def open_sed_run(stream: ByteStream) -> Sheet | None:
    """Open the stream if its first line holds ids, which have digits, and no column names."""
    lines = [line.strip() for line in stream.head().splitlines()]
    first = next((line for line in lines if line and not line.startswith(b"#")), b"")
    cells = re.split(r"[\s,]+", first.decode(errors="replace").strip(","))
    if not all(any(map(str.isdigit, cell)) and ";" not in cell for cell in cells):
        return None
    if any(known_count(re.split(r"[\t,;]", line.decode(errors="replace"))) for line in lines[:50]):
        return None  # a title such as a date, above a header
    data = b"".join(stream.blocks()).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not is_utf8(np.frombuffer(data, np.uint8)):
        raise InputError(f"{stream.name} {NOT_UTF8}.")
    whole = text_array(offsets_of([len(data)]), frozen(np.frombuffer(data, np.uint8)))
    text = pc.utf8_trim_whitespace(pc.split_pattern(whole, "\n").flatten())
    filled = mask_of(pc.match_substring_regex(text, "^[^#]"))
    text, numbers = text.filter(filled), np.flatnonzero(filled) + 1
    if len(cells) == 2 and b"," not in first:
        form, batch = _pairs(text, numbers)
    else:
        form = "SED 2011-12, an event a line"
        events = pa.array(np.arange(1, len(text) + 1)).cast(TEXT)
        ids = _split(pc.replace_substring_regex(text, r"\s", ","), ",")
        batch = Batch({"event_id": events, "photo_ids": ids}, numbers)

    def parts(names: object) -> Iterator[Part]:
        yield lambda: batch

    return Sheet(form, list(batch.columns), parts)


def _split(text: pa.Array, separator: str) -> pa.Array:
    return split_cells(*text_buffers(text), separator)


def _pairs(text: pa.Array, numbers: np.ndarray) -> tuple[str, Batch]:
    """Photos are the side with more distinct values, or failing that the longer ones."""
    rows = _split(pc.replace_substring(text, "\t", " "), " ")
    whole = rows.value_lengths().to_numpy() == 2
    broken = zip(numbers[~whole], text.filter(~whole).to_pylist(), strict=True)
    rejects = [Reject(int(line), "is not a pair of ids", "", row[:2000]) for line, row in broken]
    cells = rows.filter(whole).flatten()
    left, right = (cells.take(np.arange(side, len(cells), 2)) for side in (0, 1))

    def variety(ids: pa.Array) -> tuple[int, int]:
        return len(ids.unique()), pc.sum(pc.binary_length(ids)).as_py() or 0

    if variety(left) >= variety(right):
        form, columns = "SED 2013, photo first", {"event_id": right, "photo_id": left}
    else:
        form, columns = "SED 2013, event first", {"event_id": left, "photo_id": right}
    return form, Batch(columns, numbers[whole], rejects)
