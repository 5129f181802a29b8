"""Events with their photos, in any of the ways that an events file can give them."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, Array, unchunked
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Events, Photos, Reading
from semtype.formats.event_rows import EventRows, read_event_rows
from semtype.formats.event_types import type_counts
from semtype.formats.grouping import distinct_photos, links_by_event, maybe_among
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions, with_keywords
from semtype.formats.photos import PhotoStream, photo_names
from semtype.formats.reader import SKIPPED, condensed, gathered
from semtype.formats.values.columns import listed
from semtype.text.vocabulary import sorted_ranks

MISSING_PHOTOS = "photos that the photos file lacks"
TYPES_NOTE = "types found: "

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
        source: a file, a folder, "-" for standard input, a data frame, or a list of these.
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
    names = [name for name in (PHOTO_COLUMNS if columns is None else columns) if name != "event_id"]
    if photos is None or (isinstance(photos, list | tuple) and not photos):
        rows, others = read_event_rows(source, options, photo_names(names), lenient=lenient), ()
        table, event, photo = _own_photos(rows)
    else:
        rows = read_event_rows(source, options, shared=["photo_id"])
        stream = partial(PhotoStream, photos, columns=names, lenient=lenient, options=options)
        (table, event, photo), others = _linked_photos(rows, stream)
    offsets, photo_rows = links_by_event(event, photo, len(rows.table))
    events = Events(rows.table, Photos(table), offsets, photo_rows)
    repeats = len(event) - len(photo_rows)
    rows.readings[-1].counts += Counter({"photos named twice for one event, counted once": repeats})
    summarise(events, rows.readings[-1])
    return replace(events, readings=(*condensed(rows.readings), *others))


def require_photo_columns(events: Events, names: Sequence[str], purpose: str) -> None:
    """Refuse events whose input has none of these columns, so that `purpose` would find nothing."""
    if len(events) and not set(names) & set(events.photos.table.column_names):
        raise InputError(
            f"{purpose} needs the photos' {', '.join(names)}, and the input has no such column. "
            "Give the photos with --photos, or name the column with --column."
        )


def _own_photos(rows: EventRows) -> _Links:
    own = [name for name in PHOTO_COLUMNS if name in rows.rows.column_names and name != "event_id"]
    table, event, named = rows.rows.select(own), rows.event, rows.named_photos()
    if set(own) <= {"photo_id"}:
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


def _linked_photos(rows: EventRows, opened: Callable[..., PhotoStream]) -> tuple[_Links, Any]:
    named, source = rows.named_photos(), rows.readings[0].source
    if not any(reading.columns or reading.rows for reading in rows.readings):
        named = rows.event, pa.array([], TEXT)  # empty JSON shows no columns
    if not named and not any("event_id" in reading.columns for reading in rows.readings):
        raise InputError(
            f"{source} has no event_id, photo_id or photo_ids column to find its photos by. "
            "Name one with --column, as in --column event_id=NAME."
        )
    key, wanted = ("photo_id", named[1]) if named else ("event_id", rows.table["event_id"])
    stream = opened(required=[key], select=(key, maybe_among(wanted)))
    table = gathered(batch.table for batch in stream)
    ranks, distinct = sorted_ranks(pa.concat_arrays([unchunked(table[key]), unchunked(wanted)]))
    have, want = np.split(ranks, [len(table)])
    place = np.full(len(distinct) + 1, -1)  # by rank; the last is for a photo with no id
    place[want] = np.arange(len(want))
    if not (is_wanted := place[have] >= 0).all():
        table, have = table.filter(is_wanted), have[is_wanted]
    if len(wanted) and not len(table):
        raise InputError(
            f"No {key} of {source}, such as {wanted[0].as_py()!r}, is in "
            f"{', '.join(reading.source for reading in stream.readings) or 'the photos'}. If "
            f"another column holds them, name it with --column photos.{key}=NAME."
        )
    readings = deepcopy(stream.readings)  # they may be those of the caller's `Photos`
    for last in readings[-1:]:
        others = sum(reading.rows - reading.counts[SKIPPED] for reading in readings) - len(table)
        last.counts += Counter({"rows not needed for these events": others})
    if not named:
        kept, photo = distinct_photos(table.drop(key) if table.shape[1] > 1 else table, by_id=False)
        return (kept, place[have], photo), readings
    place[:] = -1
    kept, place[have] = distinct_photos(table, by_id=True, ranks=have)
    photo, counts = place[want], rows.readings[-1].counts
    counts[MISSING_PHOTOS] = len(np.unique(want[photo < 0]))
    counts["repeated ids in the photos file, one row kept"] = len(table) - len(kept)
    return (kept, named[0][photo >= 0], photo[photo >= 0]), readings


def summarise(events: Events, reading: Reading) -> None:
    """Add to a reading how many events and photos there are, and the types found."""
    counts = type_counts(events.types)
    reading.notes.append(f"{len(events):,} events with {len(events.photos):,} photos")
    if counts:
        reading.notes.append(TYPES_NOTE + listed([f"{n} ({c:,})" for n, c in counts.items()], 30))
    untyped = int((events.types.value_lengths().to_numpy() == 0).sum()) if counts else 0
    empty = int((np.diff(events.offsets) == 0).sum())
    reading.counts += Counter({"events with no photo": empty, "events with no type": untyped})
