"""The rows that people put around a table: titles above it, units under the header, totals."""

import re
from collections.abc import Sequence

HEADER_SEARCH_ROWS = 50
UNITS_NOTE = "a row of units under the header, passed over"
TOTALS_NOTE = "a last row of totals, passed over"

_UNIT = re.compile(r"(?i)|-+|[–—°]|°[NE]|(decimal )?deg(rees)?|\([^)]{1,20}\)|\[[^\]]{1,20}\]")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")
_SUM = re.compile(r"[-+\d.,eE ]*")


def is_units_row(cells: Sequence[str]) -> bool:
    """Whether a row holds nothing but dashes, units and gaps."""
    cells = [cell.strip() for cell in cells]
    return any(cells) and len(cells) > 1 and all(map(_UNIT.fullmatch, cells))


def is_totals_row(cells: Sequence[str]) -> bool:
    """Whether a row is the word Total, and then only sums and gaps."""
    first, *rest = (cell.strip() for cell in cells)
    return bool(_TOTAL.fullmatch(first)) and "" in rest and all(map(_SUM.fullmatch, rest))
