"""Small tables that hold neither photos nor events, such as a schedule, read as text."""

from collections.abc import Collection

import pyarrow as pa

from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.reader import KEPT, Request, gathered, read_tables
from semtype.formats.values import dates
from semtype.formats.values.cells import Findings, plain_text


def read_text_table(
    source: Source, header_names: Collection[str] = (), options: ReadOptions | None = None
) -> tuple[pa.Table, Array]:
    """Every column as text, and each row's line. `header_names` tell the header from a title."""
    request = Request("table", (), "", keep_others=True, header_names=header_names)
    table = gathered(read_tables(source, request, options or ReadOptions())[0])
    kept = {n.removeprefix(KEPT): plain_text(table[n]) for n in table.column_names if n != "line"}
    return pa.table(kept), table["line"].to_numpy()


def parse_times(column: pa.Array, options: ReadOptions | None = None) -> pa.Array:
    """A column of dates in any known spelling as times; impossible ones are null."""
    options, cells, findings = options or ReadOptions(), plain_text(column), Findings()
    order = options.date_order or dates.prevailing_order("date", dates.order_evidence(cells))
    times = dates.to_time(cells, findings, order, options.timezone)
    for rows, problem in findings.bad:
        raise InputError(f"{cells[rows[0]].as_py()!r} {problem}.")
    return times
