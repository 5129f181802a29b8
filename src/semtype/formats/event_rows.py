"""The rows of an events file, and the table of events that they add up to."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined, list_parts, row_of_each
from semtype.core.segments import best_of
from semtype.core.tables import PHOTO_COLUMNS, Reading
from semtype.formats.event_types import are_predictions, types_by_event, with_reviewed_types
from semtype.formats.grouping import codes_of
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.reader import KEPT, Request, gathered, read_tables
from semtype.formats.values.cells import matches, plain_text
from semtype.formats.values.columns import plain

_IDENTITY = ("event_id", "types", "photo_ids", "photo_id")


@dataclass(frozen=True)
class EventRows:
    """The converted `rows` of events files, the `event` of each, and a row an event in `table`."""

    rows: pa.Table
    event: Array
    table: pa.Table
    readings: list[Reading]

    def named_photos(self) -> tuple[Array, pa.Array] | None:
        """Each photo id that the rows name, after its event's number; None if no column does."""
        events, ids = [], []
        if "photo_ids" in self.rows.column_names:
            offsets, items = list_parts(self.rows["photo_ids"])
            events, ids = [self.event[row_of_each(offsets)]], [items]
        if "photo_id" in self.rows.column_names:
            events.append(self.event[self.rows["photo_id"].is_valid()])
            ids.append(plain_text(self.rows["photo_id"]).drop_null())
        return (np.concatenate(events), pa.concat_arrays(ids)) if ids else None


def read_event_rows(
    source: Source,
    options: ReadOptions,
    photo_columns: Collection[str] = (),
    role: str = "events",
    **wishes: Any,
) -> EventRows:
    """Read rows and group them by event id, in order of their first rows. See `Request`."""
    names = tuple(dict.fromkeys([*_IDENTITY, *photo_columns]))
    # Of several files, only the reviewed one has a column `type` beside its `types`.
    if options.column_names.get("types") == "type":
        wishes["shared"] = ["types", *wishes.get("shared", ())]
    request = Request(role, names, "event_id", keep_others=True, **wishes)
    tables, readings = read_tables(source, request, options)
    for number, reading in enumerate(readings):
        told = options.told_for(Path(reading.source), role)
        table = with_reviewed_types(tables[number], reading, told.get("types"))
        table = table if "photo_ids" in told else _without_photo_counts(table, reading)
        tables[number] = table.append_column("input", [np.full(len(table), number)])
    rows = _with_event_ids(tables, readings)
    event, ids = codes_of(rows["event_id"])
    columns = {"event_id": ids, "types": types_by_event(rows, event, len(ids), readings, options)}
    if len(readings) > 1:  # a file that only labels another's events adds no photo to them
        ranks = np.array([_rank(n, r, options) for n, r in enumerate(readings)])[rows["input"]]
        describing = ranks == ranks[best_of(event, -ranks, len(ids))[event]]
        rows, event = rows.filter(describing), event[describing]
    used = {r.columns[name] for r in readings for name in _IDENTITY if name in r.columns}
    for name in rows.column_names:
        if name.startswith(KEPT) and (own := name.removeprefix(KEPT)) not in {*used, *columns}:
            columns[own] = _least(rows[name], event, len(ids))
    converted = rows.select([name for name in rows.column_names if name in names])
    return EventRows(converted, event, pa.table(columns), readings)


def _with_event_ids(tables: list[pa.Table], readings: list[Reading]) -> pa.Table:
    """A photo with no event id is in no event. Any other row with none is an event of its own."""
    unnamed = [n for n, table in enumerate(tables) if "event_id" not in table.column_names]
    if unnamed and all(n in unnamed or are_predictions(r) for n, r in enumerate(readings)):
        readings[unnamed[-1]].notes.append("no event id: each row is an event, numbered from 1")
        for n, last in zip(unnamed, np.cumsum([len(tables[n]) for n in unnamed]), strict=True):
            numbers = pa.array(np.arange(last - len(tables[n]), last) + 1)
            tables[n] = tables[n].append_column("event_id", numbers.cast(TEXT))
    rows = gathered(tables)
    if not (ids := rows["event_id"]).null_count:
        return rows
    fate = "left out" if "photo_id" in rows.column_names else "each an event named by its line"
    for number, count in enumerate(np.bincount(rows["input"].filter(ids.is_null()).to_numpy())):
        readings[number].counts += Counter({f"rows with no event id, {fate}": int(count)})
    if "photo_id" in rows.column_names:
        return rows.filter(ids.is_valid())
    sources = [f"{r.source} line " if len(readings) > 1 else "line " for r in readings]
    named = pc.coalesce(ids, joined(pa.array(sources, TEXT).take(rows["input"]), rows["line"]))
    return rows.set_column(rows.column_names.index("event_id"), "event_id", named)


def _without_photo_counts(rows: pa.Table, reading: Reading) -> pa.Table:
    """A column called just `photos` may list their ids, or say how many there are."""
    if plain(reading.columns.get("photo_ids", "")) != "photos":
        return rows
    offsets, items = list_parts(rows["photo_ids"])
    if (np.diff(offsets) > 1).any() or not matches(items, r"^\d{1,6}$").all():
        return rows
    reading.notes.append(f"{reading.columns.pop('photo_ids')}: read as a count, not as ids")
    return rows.drop_columns("photo_ids")


def _rank(number: int, reading: Reading, options: ReadOptions) -> float:
    """Of the files that have an event, those of the lowest rank describe it."""
    if reading.columns.keys() & {"photo_id", "photo_ids"}:
        return 0
    if not reading.columns.keys() & PHOTO_COLUMNS.keys() - {"event_id"}:
        return np.inf
    return number + 1 if are_predictions(reading) or (options.replace_types and number) else 0


def _least(cells: pa.ChunkedArray, event: Array, count: int) -> pa.ChunkedArray:
    """Each event's least value: a choice that row order cannot change."""
    if np.array_equal(event, np.arange(count)):
        return cells
    codes, distinct = codes_of(plain_text(cells))
    return cells.take(best_of(event, -np.append(pc.rank(distinct), np.inf)[codes], count))
