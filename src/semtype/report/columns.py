"""Arrow columns as the plain values of a page's JSON, and shares of a page's limited room."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, list_array, list_parts

LONGEST_SHOWN = 300  # characters


def as_text(column: pa.Array, separator: str = ", ") -> pa.Array:
    """Any column as text, with null for what is empty or has no form as text."""
    if is_list(column.type):
        offsets, values = list_parts(column)
        lists = list_array(offsets, as_text(values).fill_null(""))
        column = pc.binary_join(lists, pa.scalar(separator, TEXT))
    elif pa.types.is_nested(column.type) or "binary" in str(column.type):
        return pa.nulls(len(column), TEXT)
    elif pa.types.is_boolean(column.type):
        column = pc.if_else(column, "yes", "no")
    column = column.cast(TEXT)
    return pc.if_else(pc.equal(column, ""), None, column)


def shortened(column: pa.Array) -> list[Any]:
    """Strings, or lists of them, cut to a length that a page can show."""
    if is_list(column.type):
        offsets, values = list_parts(column)
        return list_array(offsets, pa.array(shortened(values), TEXT)).to_pylist()
    column = column.cast(TEXT)
    cut = pc.utf8_replace_slice(column, LONGEST_SHOWN, 2**31 - 1, "…")
    return pc.if_else(pc.greater(pc.utf8_length(column), LONGEST_SHOWN), cut, column).to_pylist()


def rounded(column: pa.Array, digits: int) -> list[float | None]:
    """Numbers, with null for those that JSON cannot hold."""
    values: Array = column.cast(pa.float64()).to_numpy(zero_copy_only=False).round(digits)
    return pa.array(values, mask=~np.isfinite(values)).to_pylist()


def largest_share(sizes: Array, total: int) -> int:
    """The highest cap on each size that keeps their sum within `total`. It is at least 1."""
    ascending = np.sort(sizes)
    left = total - (np.cumsum(ascending) - ascending)  # once all smaller sizes are served whole
    shares = left // np.arange(len(sizes), 0, -1)
    too_large = ascending > shares
    return max(int(shares[too_large][0] if too_large.any() else total), 1)
