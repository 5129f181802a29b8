"""MediaEval SED truth and run files, which have no header.

2011 and 2012: an event a line, its photo ids split by commas.
2013: two cells a line, split by a tab or a space; the event first in the truth, last in a run.
"""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array
from semtype.core.errors import InputError
from semtype.formats.batches import Batch, Reject, Sheet, excerpt
from semtype.formats.files.headers import SEARCH_ROWS
from semtype.formats.files.streams import ByteStream
from semtype.formats.values.cells import matches
from semtype.formats.values.columns import known_count
from semtype.formats.values.lists import split_lists

_ID = r"(?!-?\d+[.:]\d|\d{4}-\d\d-)[\w@.:/-]*\d[\w@.:/-]*"  # no coordinate, time or date
_BETWEEN_IDS = r'[\s,;"]+'


def open_sed_run(stream: ByteStream, name: str, told: Collection[str]) -> Sheet | None:
    """Open the stream if its first line holds ids, which have digits, and no line names columns."""
    head = stream.head().decode(errors="replace").splitlines()[:SEARCH_ROWS]
    head = [line[:5000] for line in head if line.strip() and not line.startswith("#")]
    cells = [cell for cell in re.split(_BETWEEN_IDS, "".join(head[:1])[:1000]) if cell]
    found_nothing = not stream.head() and re.search(r"(?i)\.(txt|sed201\d)$", name)
    are_ids = cells and all(re.fullmatch(_ID, cell[:100]) for cell in cells[:50])
    is_table = any(map(str.isdigit, told)) or "".join(head[:1]).strip().count("\t") > 1
    # A header below shows that the first line was a title, such as a date.
    is_table = is_table or any(known_count(re.split(r"[\t,;|]", line), told) for line in head)
    if is_table or not (are_ids or found_nothing):
        return None
    lines = pa.array("".join(stream.texts(b"\n")).splitlines(), TEXT)
    if stream.has_bad_bytes:
        raise InputError(f"it {stream.undecodable}.")
    numbers = np.flatnonzero(matches(lines, r"^\s*[^#\s]")) + 1
    text = lines.take(numbers - 1)
    ids = split_lists(pc.replace_substring_regex(text, _BETWEEN_IDS, ","), ",")
    events = Batch({"event_id": pa.array(np.arange(len(ids)) + 1), "photo_ids": ids}, numbers)
    form, batch = _pairs(text, ids, numbers) or ("SED 2011-12, an event a line", events)
    return Sheet(form, list(batch.columns), lambda wanted: iter([lambda: batch]))


def _pairs(text: pa.Array, ids: pa.Array, numbers: Array) -> tuple[str, Batch] | None:
    """The 2013 form, if most lines are pairs. Photos are the more varied side, or the longer."""
    paired = ids.value_lengths().to_numpy() == 2
    cells = ids.filter(paired).flatten()
    left, right = (cells.take(np.arange(side, len(cells), 2)) for side in (0, 1))
    variety = [(len(s.unique()), pc.sum(pc.binary_length(s)).as_py()) for s in (left, right)]
    # With commas, these may be events of two photos each; but then no side would repeat itself.
    listed = pc.match_substring(text, ",").true_count and min(variety)[0] > 0.75 * len(left)
    if paired.sum() <= len(paired) / 2 or listed:
        return None
    broken = zip(numbers[~paired], text.filter(~paired).to_pylist(), strict=True)
    rejects = [Reject(n, "", excerpt(row), "is not a pair of ids") for n, row in broken]
    if variety[0] >= variety[1]:
        form, columns = "SED 2013, photo first", {"event_id": right, "photo_id": left}
    else:
        form, columns = "SED 2013, event first", {"event_id": left, "photo_id": right}
    return form, Batch(columns, numbers[paired], rejects)
