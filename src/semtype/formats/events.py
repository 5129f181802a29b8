"""Events with their photos, in any of the ways that an events file can give them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, Array
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Events, Photos, Reading
from semtype.formats.event_rows import EventRows, read_event_rows
from semtype.formats.event_types import type_counts
from semtype.formats.grouping import distinct_photos, links_by_event, maybe_among, positions_in
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions, with_keywords
from semtype.formats.photos import PhotoStream, photo_names
from semtype.formats.reader import SKIPPED, condensed, gathered

MISSING_PHOTOS = "photos that the photos file lacks"
TYPES_NOTE = "types found: "
_TYPES_SHOWN = 30

_Links = tuple[pa.Table, Array, Array]  # photos, and pairs of an event's number and a photo's


def read_events(
    source: Source,
    photos: Source | None = None,
    *,
    columns: Collection[str] | None = None,
    lenient: Collection[str] = (),
    options: ReadOptions | None = None,
    **keywords: Any,
) -> Events:
    """Read events, in the order of their first rows, each with its photos in order of id.

    Args:
        source: a file in any known format, a folder, "-" for standard input, a data frame, or a
            list of these.
        photos: likewise, or `Photos`. They are streamed, and only those are kept that the events
            name by id or whose `event_id` names an event. Without `photos`, the photo columns on
            an event's own rows count as its photos.
        columns: which of the photo columns to read. By default, all.
        lenient: photo columns in which what cannot be read is unknown, and no error.
        options: how to read both. Its fields may also be given as keywords, as in
            `read_events("events.csv", list_separator="none")`.
    """
    if isinstance(source, Events) and photos is None:
        return source
    options = with_keywords(options, keywords)
    wanted = [
        name for name in (PHOTO_COLUMNS if columns is None else columns) if name != "event_id"
    ]
    if photos is None or (isinstance(photos, list | tuple) and not photos):
        rows = read_event_rows(source, options, photo_names(wanted), lenient=lenient)
        photo_readings: list[Reading] = []
        table, event, photo = _own_photos(rows)
    else:
        rows = read_event_rows(source, options, shared=("photo_id",))
        (table, event, photo), photo_readings = _linked_photos(
            rows, photos, wanted, lenient, options
        )
    offsets, photo_rows = links_by_event(event, photo, len(rows.table))
    events = Events(rows.table, Photos(table), offsets, photo_rows)
    repeats = len(event) - len(photo_rows)
    rows.readings[-1].counts += Counter({"photos named twice for one event, counted once": repeats})
    summarise(events, rows.readings[-1])
    return replace(events, readings=(*condensed(rows.readings), *photo_readings))


def require_photo_columns(events: Events, names: Sequence[str], purpose: str) -> None:
    """Refuse events whose input has none of these columns, so that `purpose` would find nothing."""
    if len(events) and not set(names) & set(events.photos.table.column_names):
        raise InputError(
            f"{purpose} needs the photos' {', '.join(names)}, and the input has no such column. "
            "Give the photos with --photos, or name the column with --column."
        )


def _own_photos(rows: EventRows) -> _Links:
    table = rows.rows.select([n for n in PHOTO_COLUMNS if n in rows.rows.column_names])
    table = table.drop_columns([name for name in ["event_id"] if name in table.column_names])
    event, named = rows.event, rows.named_photos()
    if not set(table.column_names) - {"photo_id"}:
        event, ids = named or (np.empty(0, np.int64), pa.array([], PHOTO_COLUMNS["photo_id"]))
        table = pa.table({"photo_id": ids})
    elif "photo_ids" in rows.rows.column_names:
        rows.readings[-1].notes.append("without --photos, an event's own row is its one photo")
    if named and set(table.column_names) <= {"photo_id", "taken"}:
        rows.readings[-1].notes.append("its photos are only ids: --photos gives the rest")
    if len(event) == len(rows.table) and "photo_id" not in table.column_names:
        return table, event, np.arange(len(event))  # a photo an event, so nothing to put in order
    table, photo = distinct_photos(table, by_id=False)
    return table, event, photo


def _linked_photos(
    rows: EventRows,
    source: Source,
    columns: list[str],
    lenient: Collection[str],
    options: ReadOptions,
) -> tuple[_Links, list[Reading]]:
    named = rows.named_photos()
    if not any(reading.columns or reading.rows for reading in rows.readings):
        named = rows.event, pa.array([], TEXT)  # empty JSON shows no columns
    key, wanted = ("photo_id", named[1]) if named else ("event_id", rows.table["event_id"])
    if not named and not any("event_id" in reading.columns for reading in rows.readings):
        raise InputError(
            f"{rows.readings[0].source} has no event_id, photo_id or photo_ids column to find its "
            "photos by. Name one with --column, as in --column event_id=NAME."
        )
    select = key, maybe_among(wanted)
    stream = PhotoStream(
        source, columns=columns, required=[key], options=options, select=select, lenient=lenient
    )
    table = gathered(batch.table for batch in stream)
    readings = [replace(reading, counts=reading.counts.copy()) for reading in stream.readings]
    counts = rows.readings[-1].counts
    if named:
        event, ids = named
        found = positions_in(ids, table["photo_id"])
        present = found >= 0
        used = np.zeros(len(table), bool)
        used[found[present]] = True
        used = used[positions_in(table["photo_id"], table["photo_id"])]  # and repeats of those
        used &= table["photo_id"].is_valid().to_numpy()
        kept, row = distinct_photos(table if used.all() else table.filter(used), by_id=True)
        event, photo = event[present], row[(np.cumsum(used) - 1)[found[present]]]
        counts += Counter(
            {
                MISSING_PHOTOS: len(ids.filter(~present).unique()),
                "repeated ids in the photos file, one row kept": int(used.sum()) - len(kept),
            }
        )
    else:
        event = positions_in(table["event_id"], wanted)
        table = table.filter(event >= 0)
        table = table.drop_columns("event_id") if table.num_columns > 1 else table
        kept, photo = distinct_photos(table, by_id=False)
        event = event[event >= 0]
    if len(wanted) and not len(photo):
        raise InputError(
            f"No {key} of {rows.readings[0].source}, such as {wanted[0].as_py()!r}, is in "
            f"{', '.join(reading.source for reading in readings) or 'the photos'}. If another "
            f"column holds them, name it with --column photos.{key}=NAME."
        )
    if readings:
        needed = int(used.sum()) if named else len(photo)
        others = sum(reading.rows - reading.counts[SKIPPED] for reading in readings) - needed
        readings[-1].counts += Counter({"rows not needed for these events": others})
    return (kept, event, photo), readings


def summarise(events: Events, reading: Reading) -> None:
    """Add to a reading how many events and photos there are, and the types found."""
    counts = type_counts(events.types)
    reading.notes.append(f"{len(events):,} events with {len(events.photos):,} photos")
    if counts:
        shown = [f"{name} ({count:,})" for name, count in counts.most_common(_TYPES_SHOWN)]
        more = f" and {len(counts) - _TYPES_SHOWN:,} more" if len(counts) > _TYPES_SHOWN else ""
        reading.notes.append(f"{TYPES_NOTE}{', '.join(shown)}{more}")
    untyped = int((events.types.value_lengths().to_numpy() == 0).sum()) if counts else 0
    empty = int((np.diff(events.offsets) == 0).sum())
    reading.counts += Counter({"events with no photo": empty, "events with no type": untyped})
