"""Small tables that hold neither photos nor events, such as a schedule, read as text."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, Array, unchunked
from semtype.core.errors import InputError
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.photos import gathered
from semtype.formats.reader import KEPT, Request, read_rows
from semtype.formats.values import dates
from semtype.formats.values.cells import Findings, plain_text


def read_text_table(
    source: Source, header_names: Collection[str] = (), options: ReadOptions | None = None
) -> tuple[pa.Table, Array]:
    """Every column as text under the file's own name, and the line of each row.

    `header_names` are names that the header is likely to have, which tell it from a title.
    """
    request = Request("table", (), "", keep_others=True, header_names=tuple(header_names))
    batches = list(read_rows(source, request, options or ReadOptions(), [], lambda rows: rows))
    table = gathered(
        pa.table({n.removeprefix(KEPT): plain_text(rows.table[n]) for n in rows.table.column_names})
        for rows in batches
    )
    return table, np.concatenate([rows.lines for rows in batches])


def parse_times(cells: pa.Array, options: ReadOptions | None = None) -> pa.Array:
    """A column of dates in any known spelling as times; impossible ones are null."""
    options, cells, findings = options or ReadOptions(), unchunked(cells).cast(TEXT), Findings()
    order = options.date_order or dates.prevailing_order("date", dates.order_evidence(cells))
    times = dates.to_time(cells, findings, order, options.timezone)
    for rows, problem in findings.bad:
        raise InputError(f"{cells[rows[0]].as_py()!r} {problem}.")
    return times
