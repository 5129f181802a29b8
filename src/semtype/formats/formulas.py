"""Text that a spreadsheet would run, or a reader take for no value, behind an apostrophe.

Text that already has apostrophes there gets one more, so every cell reads back as it was.
"""

import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import text_buffers

NO_VALUE = ("NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "null", "<NA>", "\\N")
_RISKY = r"(?:[\t\r\n]|\s*[=+\-@＝＋－＠]|(?:NA|N/A|n/a|#N/A|NaN|NULL|null|<NA>|\\N)$)"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def escape(cells: pa.Array) -> pa.Array:
    """Text as it may stand in CSV or TSV. A number stays as it is."""
    risky = pc.match_substring_regex(cells, f"^'*{_RISKY}")
    if not risky.true_count:
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def unescape(cells: pa.Array) -> pa.Array:
    """The inverse of `escape`."""
    offsets, data = text_buffers(cells)
    if not len(data) or not (data.take(offsets[:-1], mode="clip") == ord("'")).any():
        return cells
    escaped = pc.match_substring_regex(cells, f"^'+{_RISKY}")
    return pc.if_else(escaped, pc.utf8_replace_slice(cells, 0, 1, ""), cells)
