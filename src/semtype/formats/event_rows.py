"""The rows of an events file, and the table of events that they add up to."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined, list_array, list_parts, row_of_each, unchunked
from semtype.core.errors import InputError
from semtype.core.tables import Reading
from semtype.formats import reviews
from semtype.formats.event_types import unified_types
from semtype.formats.grouping import codes_of, links_by_event
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions, scopes_of
from semtype.formats.reader import KEPT, Request, gathered, read_tables
from semtype.formats.values.cells import mask_of, plain_text, without
from semtype.formats.values.columns import plain, told_for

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
            events.append(self.event[row_of_each(offsets)])
            ids.append(items)
        if "photo_id" in self.rows.column_names:
            cells = unchunked(self.rows["photo_id"])
            events.append(self.event[mask_of(cells.is_valid())])
            ids.append(cells.drop_null())
        return (np.concatenate(events), pa.concat_arrays(ids)) if ids else None


def read_event_rows(
    source: Source,
    options: ReadOptions,
    photo_columns: Collection[str] = (),
    *,
    role: str = "events",
    required: tuple[str, ...] = (),
    shared: tuple[str, ...] = (),
    lenient: Collection[str] = (),
) -> EventRows:
    """Read rows and group them by event id. Events stay in the order of their first rows."""
    names = tuple(dict.fromkeys([*_IDENTITY, *photo_columns]))
    # Of several files, only the reviewed one has a column `type` beside its `types`.
    shared += ("types",) * (options.column_names.get("types") == "type")
    request = Request(role, names, "event_id", required, lenient, shared=shared, keep_others=True)
    tables, readings = read_tables(source, request, options)
    for number, (table, reading) in enumerate(zip(tables, readings, strict=True)):
        told = told_for(options.column_names, [role, *scopes_of(Path(reading.source))])
        table = reviews.with_reviewed_types(table, reading, told.get("types"))
        tables[number] = table.append_column("input", pa.array(np.full(len(table), number)))
    rows = _without_photo_counts(_with_event_ids(tables, readings), readings, options)
    event, ids = codes_of(rows["event_id"])
    columns = {"event_id": ids, "types": _types_of(rows, event, len(ids), readings, options)}
    if len(readings) > 1:
        file = rows["input"].to_numpy()
        describing = reviews.describing_rows(event, file, readings, replace=options.replace_types)
        rows, event = rows.filter(describing), event[describing]
    used = {r.columns[name] for r in readings for name in _IDENTITY if name in r.columns}
    for name in rows.column_names:
        if name.startswith(KEPT) and (own := name.removeprefix(KEPT)) not in {*used, *columns}:
            cells = rows[name]  # with a row an event, it is shared with the photos, not copied
            if len(ids) < len(rows):
                cells = cells.take(_first_filled(unchunked(cells), event, len(ids)))
            columns[own] = cells
    converted = rows.select([name for name in rows.column_names if name in names])
    return EventRows(converted, event, pa.table(columns), readings)


def _with_event_ids(tables: list[pa.Table], readings: list[Reading]) -> pa.Table:
    """A photo with no event id is in no event. Any other row with none is an event of its own."""
    rows = gathered(tables)
    unnamed = [n for n, table in enumerate(tables) if "event_id" not in table.column_names]
    if all(n in unnamed or reviews.are_predictions(r) for n, r in enumerate(readings)) and unnamed:
        readings[unnamed[-1]].notes.append("no event id: each row is an event, numbered from 1")
        numbered = np.isin(rows["input"], unnamed)
        numbers = pa.array(np.cumsum(numbered), mask=~numbered).cast(TEXT)
        if "event_id" in rows.column_names:
            rows, numbers = rows.drop_columns("event_id"), pc.coalesce(numbers, rows["event_id"])
        rows = rows.append_column("event_id", numbers)
    ids = unchunked(rows["event_id"])
    if not ids.null_count:
        return rows
    fate = "left out" if "photo_id" in rows.column_names else "each an event named by its line"
    for number, count in enumerate(np.bincount(rows["input"].filter(ids.is_null()).to_numpy())):
        readings[number].counts += Counter({f"rows with no event id, {fate}": int(count)})
    if "photo_id" in rows.column_names:
        return rows.filter(ids.is_valid())
    sources = [f"{r.source} line " if len(readings) > 1 else "line " for r in readings]
    named = pc.coalesce(ids, joined(pa.array(sources, TEXT).take(rows["input"]), rows["line"]))
    return rows.set_column(rows.column_names.index("event_id"), "event_id", named)


def _without_photo_counts(
    rows: pa.Table, readings: list[Reading], options: ReadOptions
) -> pa.Table:
    """A column called just `photos` may list their ids, or say how many there are."""
    listing = [r for r in readings if plain(r.columns.get("photo_ids", "")) == "photos"]
    if not listing or any(key.endswith("photo_ids") for key in options.column_names):
        return rows
    offsets, items = list_parts(rows["photo_ids"])
    if (np.diff(offsets) > 1).any() or pc.match_substring_regex(items, r"^\d{1,6}$").false_count:
        return rows
    for reading in listing:
        reading.notes.append(f"{reading.columns.pop('photo_ids')}: read as a count, not as ids")
    return rows.drop_columns("photo_ids")


def _types_of(
    rows: pa.Table, event: Array, count: int, readings: list[Reading], options: ReadOptions
) -> pa.Array:
    """Each event's types, from those of its rows that give any."""
    if "types" not in rows.column_names:
        return list_array(np.zeros(count + 1, np.int64), pa.array([], TEXT))
    types, changed = unified_types(unchunked(rows["types"]))
    readings[-1].counts += Counter({"type names put in their most frequent spelling": changed})
    if options.merge_types:
        offsets, labels = list_parts(types)
        codes, names = codes_of(labels)
        offsets, codes = links_by_event(event[row_of_each(offsets)], codes, count)
        return unified_types(list_array(offsets, names.take(codes)))[0]
    written = pc.binary_join(types, pa.scalar("|", TEXT))
    written = without(written, mask_of(pc.equal(written, "")))
    if options.replace_types:
        file, last = np.where(mask_of(written.is_valid()), rows["input"], -1), np.full(count, -1)
        np.maximum.at(last, event, file)
        earlier, written = written, without(written, file < last[event])
    typed = _first_filled(written, event, count)
    if options.replace_types:
        replaced = np.unique(event[mask_of(pc.not_equal(earlier, written.take(typed[event])))])
        readings[-1].counts += Counter({"events whose types a later file replaced": len(replaced)})
    for row in np.flatnonzero(mask_of(pc.not_equal(written, written.take(typed[event]))))[:1]:
        shown = [
            f"{written[r].as_py()!r} ({readings[rows['input'][r].as_py()].source}, "
            f"line {rows['line'][r].as_py():,})"
            for r in sorted([typed[event[row]], row])
        ]
        across = rows["input"][row] != rows["input"][typed[event[row]]]
        later = ", or --replace-types if the later file corrects them" * across
        raise InputError(
            f"The rows of event {rows['event_id'][row].as_py()!r} disagree on its types: "
            f"{' and '.join(shown)}. Give --merge-types if it has them all{later}. If they are "
            "different events, name their ids with --column event_id=NAME, or make each row an "
            "event with --column event_id=."
        )
    return types.take(typed)


def _first_filled(cells: pa.Array, event: Array, count: int) -> Array:
    """For each event, the row with its least value: a choice that row order cannot change."""
    if count == len(event):
        return np.arange(count)
    sortable = pa.types.is_primitive(cells.type) and cells.type != pa.float16()
    codes, distinct = codes_of(cells if sortable else plain_text(cells))
    ranks = np.append(pc.rank(distinct).to_numpy().astype(np.int64), len(distinct) + 1)[codes]
    least = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(least, event, ranks * len(event) + np.arange(len(event)))
    return least % len(event)
