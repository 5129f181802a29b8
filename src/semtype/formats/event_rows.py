"""The rows of an events file, and the table of events that they add up to."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.arrays import TEXT, TEXT_LIST, Array, list_array, list_parts, row_of_each, unchunked
from semtype.errors import InputError
from semtype.formats.cells import mask_of, plain_text, without
from semtype.formats.conversion import KEPT
from semtype.formats.event_types import unified_types
from semtype.formats.grouping import codes_of
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.photos import gathered
from semtype.formats.reader import Request, read_rows
from semtype.formats.sed_runs import open_sed_run
from semtype.tables import Reading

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
) -> EventRows:
    """Read rows and group them by event id. Events stay in the order of their first rows."""
    names = tuple(dict.fromkeys([*_IDENTITY, *photo_columns]))
    request = Request(
        role, names, "event_id", required, shared, keep_others=True, headless=open_sed_run
    )
    readings: list[Reading] = []
    tables, lines, files = [], [], []
    for table, line in read_rows(source, request, options, readings, lambda r: (r.table, r.lines)):
        tables.append(table)
        lines.append(line)
        files.append(np.full(len(line), len(readings) - 1))
    rows = gathered(_with_one_type_a_column(tables))
    line, file = np.concatenate(lines), np.concatenate(files)

    if "event_id" in rows.column_names:
        # A photo with no event id is in no event. Any other row with none is an event of its own.
        unnamed = mask_of(unchunked(rows["event_id"]).is_null())
        stray = unnamed & ("photo_id" in rows.column_names)
        for what, mask in {"left out": stray, "named by their line": unnamed & ~stray}.items():
            for number, count in enumerate(np.bincount(file[mask])):
                readings[number].counts += {f"rows with no event id, {what}": int(count)}
        ids = unchunked(rows["event_id"])
        if unnamed.any():
            places = [
                f"{readings[f].source}:{n}"
                for f, n in zip(file[unnamed], line[unnamed], strict=True)
            ]
            ids = pc.replace_with_mask(ids, unnamed, pa.array(places, TEXT)).filter(~stray)
            rows, line, file = rows.filter(~stray), line[~stray], file[~stray]
    else:
        ids = pa.array(np.arange(1, len(rows) + 1)).cast(TEXT)
        readings[-1].notes.append("no event id: each row is an event, numbered from 1")
    event, ids = codes_of(ids)

    types = list_array(np.zeros(len(rows) + 1, np.int64), pa.array([], TEXT))
    if "types" in rows.column_names:
        types, changed = unified_types(unchunked(rows["types"]))
        readings[-1].counts += {"type names respelled to match the most frequent case": changed}
    written = pc.binary_join(types, pa.scalar("|", TEXT))
    written = without(written, mask_of(pc.equal(written, "")))
    typed = _first_filled(written, event, len(ids))
    differs = np.flatnonzero(mask_of(pc.not_equal(written, written.take(typed[event]))))
    if len(differs):
        both = [typed[event[differs[0]]], differs[0]]
        shown = [
            f"{written[r].as_py()!r} ({readings[file[r]].source}, line {line[r]:,})" for r in both
        ]
        raise InputError(
            f"The rows of event {ids[event[both[0]]].as_py()!r} disagree on its types: {shown[0]} "
            f"and {shown[1]}. Give every row of an event the same list, such as 'a|b'. If these "
            "are different events, name their id with --column event_id=NAME, or make each row "
            "an event with --column event_id=."
        )
    columns = {"event_id": ids, "types": types.take(typed).cast(TEXT_LIST)}
    used = {r.columns[name] for r in readings for name in _IDENTITY if name in r.columns}
    for name in rows.column_names:
        if name.startswith(KEPT) and (own := name.removeprefix(KEPT)) not in {*used, *columns}:
            cells = unchunked(rows[name])
            columns[own] = cells.take(_first_filled(cells, event, len(ids)))
    converted = rows.select([name for name in rows.column_names if not name.startswith(KEPT)])
    return EventRows(converted, event, pa.table(columns), readings)


def _with_one_type_a_column(tables: list[pa.Table]) -> list[pa.Table]:
    """Where inputs store a kept column in different types, it becomes text."""
    kinds: dict[str, set[pa.DataType]] = {}
    for field in (field for table in tables for field in table.schema):
        kinds.setdefault(field.name, set()).add(field.type)
    return [
        pa.table({n: plain_text(t[n]) if len(kinds[n]) > 1 else t[n] for n in t.column_names})
        for t in tables
    ]


def _first_filled(cells: pa.Array, event: Array, count: int) -> Array:
    """For each event, the row with its least value: a choice that row order cannot change."""
    if count == len(event):
        return np.arange(count)
    if pa.types.is_nested(cells.type):
        order = np.argsort(mask_of(cells.is_null()), stable=True)
    else:
        codes, distinct = codes_of(cells)
        ranks = np.append(pc.rank(distinct).to_numpy().astype(np.int64), len(distinct) + 1)
        order = np.argsort(ranks[codes], stable=True)
    first = np.full(count, len(event))
    np.minimum.at(first, event[order], np.arange(len(event)))
    return order[first]
