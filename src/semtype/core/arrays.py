"""Flat and ragged arrays, and their passage between Arrow and NumPy without a copy.

A ragged array is `offsets` (int64, one more than its rows) into one flat array of values.
"""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array = NDArray[Any]

TEXT = pa.large_string()
TEXT_LIST = pa.large_list(TEXT)


def frozen(values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """A contiguous read-only view. Kernels get their inputs so, and thus compile only once."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def offsets_of(lengths: ArrayLike) -> Array:
    """The offsets of rows with these lengths."""
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def row_of_each(offsets: Array) -> Array:
    """For each value of a ragged array, the row that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def take_rows(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The offsets of some rows of a ragged array, and the positions of their values in it."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    taken = offsets_of(lengths)
    return taken, np.repeat(starts - taken[:-1], lengths) + np.arange(taken[-1])


def index_type(entries: int) -> type[np.signedinteger[Any]]:
    """The type for offsets into this many entries: int32, which liblinear needs, if it fits."""
    return np.int32 if entries < 2**31 else np.int64


def kernel_rows(matrix: "csr_array") -> tuple[Array, Array, Array]:
    """A matrix as the (offsets, columns, values) that kernels take."""
    offsets, columns = frozen(matrix.indptr, np.int64), frozen(matrix.indices, np.int32)
    return offsets, columns, frozen(matrix.data, np.float32)


def unchunked(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one Arrow array, copied only if it is in several chunks."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def text_buffers(strings: pa.Array | pa.ChunkedArray) -> tuple[Array, Array]:
    """Arrow strings as read-only (offsets, UTF-8 bytes). A null is an empty string."""
    strings = unchunked(strings)
    strings = strings if strings.type == TEXT else strings.cast(TEXT)  # even a no-op cast is slow
    if len(strings) == 0:
        return frozen([0], np.int64), frozen([], np.uint8)
    validity, offsets, data = strings.buffers()
    offsets = frozen(np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset))
    if strings.null_count:  # Arrow lets a null keep bytes, though few do
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
        if ((offsets[1:] > offsets[:-1]) > valid[strings.offset :][: len(strings)]).any():
            return text_buffers(strings.fill_null(""))
    return offsets, frozen(np.frombuffer(data or b"", np.uint8))


def text_array(offsets: Array, data: Array) -> pa.Array:
    """(offsets, UTF-8 bytes) as Arrow strings."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def text_bytes(strings: pa.Array | pa.ChunkedArray) -> memoryview:
    """The bytes of Arrow strings end to end, without a copy."""
    offsets, data = text_buffers(strings)
    return data[offsets[0] : offsets[-1]].data


def joined(*parts: pa.Array | pa.ChunkedArray | str, between: str = "") -> pa.Array:
    """Row by row, columns and constants end to end as text; null where any column is."""
    import pyarrow.compute as pc  # slow to import, and querying a corpus does without

    texts = (pa.scalar(p, TEXT) if isinstance(p, str) else p.cast(TEXT) for p in (*parts, between))
    return pc.binary_join_element_wise(*texts)


def is_list(kind: pa.DataType) -> bool:
    """Whether a type is one of Arrow's kinds of list."""
    return hasattr(kind, "value_field")


def list_parts(lists: pa.Array | pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Arrow lists as (read-only offsets from 0, flat values). A null is an empty list."""
    lists = unchunked(lists)
    end_to_end = isinstance(lists, pa.ListArray | pa.LargeListArray) and not lists.null_count
    if not end_to_end or not len(lists):
        return frozen(offsets_of(lists.value_lengths().fill_null(0).to_numpy())), lists.flatten()
    offsets = lists.offsets.to_numpy()
    return frozen(offsets - offsets[0], np.int64), lists.values[offsets[0] : offsets[-1]]


def list_array(offsets: Array, values: pa.Array) -> pa.Array:
    """(offsets, flat values) as Arrow lists."""
    return pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), values)


def ranges_by_cost(running_cost: Array, budget: float) -> list[tuple[int, int]]:
    """Cut rows into (start, stop) ranges of about `budget` each, from their costs as offsets."""
    cuts = np.flatnonzero(np.diff(running_cost[:-1] // budget)) + 1
    edges = [0, *cuts.tolist(), len(running_cost) - 1]
    return list(pairwise(edges)) if edges[-1] else []
