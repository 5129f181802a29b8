"""Events from machine tags, as in section 4.1 of Van Canneyt et al. (2014), and their split."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT_LIST, Array, list_parts, row_of_each, text_buffers
from semtype.core.errors import InputError
from semtype.core.segments import components_by_key
from semtype.core.tables import PHOTO_COLUMNS, Events, Photos, Reading
from semtype.formats.event_rows import EventRows, read_event_rows
from semtype.formats.event_types import unified_types
from semtype.formats.events import summarise
from semtype.formats.grouping import codes_of, distinct_photos, links_by_event
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions, with_keywords
from semtype.formats.photos import PhotoStream
from semtype.formats.reader import gathered
from semtype.formats.values.cells import as_prose, mask_of
from semtype.formats.values.columns import plain
from semtype.text.vocabulary import hashes

PAPER_TEST_SHARE = 1 / 6
_LASTFM = "lastfm:"
_EVENT_TAG = r"""(?i)^["']?(?P<site>upcoming|lastfm):event=["']?(?P<number>[\w-]+)["']?$"""


def events_from_tags(
    photos: Source,
    types: Source | None = None,
    *,
    options: ReadOptions | None = None,
    **keywords: Any,
) -> Events:
    """Group the photos tagged `upcoming:event=N` or `lastfm:event=N` into events.

    The photos are streamed, and only the tagged ones are held. An event's id is `N` for Upcoming
    and `lastfm:N` for Last.fm. With `types`, an events file, events get their types by id and
    those with none are dropped. Events with the same photos are then merged under the first id.
    """
    options = with_keywords(options, keywords)
    known = None
    if types is not None:  # first, so that a mistake in it shows before the long read
        known = read_event_rows(types, options, role="types", required=("event_id", "types"))
    stream = PhotoStream(
        photos,
        columns=[name for name in PHOTO_COLUMNS if name != "event_id"],
        required=["tags"],
        options=options,
        select=("tags", _are_tagged),
    )
    tagged = gathered(batch.table for batch in stream)
    table, _ = distinct_photos(tagged, by_id=True)
    rows, names = _event_tags(Photos(table).column("tags"))
    if not len(rows):
        raise InputError("No photo has a tag such as upcoming:event=123 or lastfm:event=123.")
    event, ids = codes_of(names)
    offsets, photo_rows = links_by_event(event, rows, len(ids))
    summary = Reading("events from tags", "photos with an event tag", len(tagged))
    summary.counts["repeated photo ids, one row kept"] = len(tagged) - len(table)
    labels = _labels(ids.to_pylist(), known)
    events = Events(pa.table({"event_id": ids}), Photos(table), offsets, photo_rows)
    events = _merged(events, labels, summary.counts, drop_untyped=known is not None)
    summarise(events, summary)
    return replace(events, readings=(*(known.readings if known else ()), *stream.readings, summary))


def _event_tags(tags: pa.Array) -> tuple[Array, pa.Array]:
    """The row and the event id of every event tag."""
    offsets, items = list_parts(tags)
    marks = np.flatnonzero(text_buffers(items)[1] == ord("="))  # few tags have one
    starts = text_buffers(items)[0]
    marks = marks[(marks >= starts[0]) & (marks < starts[-1])]
    candidates = np.unique(np.searchsorted(starts, marks, "right") - 1)
    parts = pc.extract_regex(items.take(candidates), _EVENT_TAG)
    site, number = parts.drop_null().flatten()
    on_lastfm = pc.starts_with(site, "lastfm", ignore_case=True)
    ids = pc.if_else(on_lastfm, pc.binary_replace_slice(number, 0, 0, _LASTFM), number)
    return np.searchsorted(offsets, candidates[mask_of(parts.is_valid())], "right") - 1, ids


def _are_tagged(tags: pa.Array) -> Array:
    return np.bincount(_event_tags(tags)[0], minlength=len(tags)) > 0


def _labels(ids: list[str], known: EventRows | None) -> list[list[str]]:
    """Each event's types. The two sites number their events alike, so a bare id means one only."""
    if known is None:
        return [[] for _ in ids]
    column = plain(known.readings[0].columns.get("event_id", ""))
    only_lastfm = "upcoming" not in column and all(name.startswith(_LASTFM) for name in ids)
    bare_site = "lastfm" if "lastfm" in column or only_lastfm else "upcoming"
    types: dict[str, list[str]] = {}
    for row in known.table.select(["event_id", "types"]).to_pylist():
        site, _, number = re.sub("(?i):event=", ":", row["event_id"]).rpartition(":")
        name = f"{site.lower() or bare_site}:{number}".removeprefix("upcoming:")
        types.setdefault(name, []).extend(row["types"])
    if not any(types.get(name) for name in ids):
        raise InputError(
            f"None of the {len(ids):,} tagged events, such as {ids[0]}, has a type in "
            f"{known.readings[0].source}. Its ids should look like 123, upcoming:123 or lastfm:123."
        )
    return [types.get(name, []) for name in ids]


def _merged(
    events: Events, labels: list[list[str]], counts: Counter[str], *, drop_untyped: bool
) -> Events:
    """Events in order of id, one for each set of photos, with the types of all that have it."""
    ids, offsets = events.ids.to_pylist(), events.offsets
    kept: dict[bytes, int] = {}
    for number in sorted(range(len(ids)), key=lambda n: (_LASTFM in ids[n], len(ids[n]), ids[n])):
        if drop_untyped and not labels[number]:
            counts["events with no known type, left out"] += 1
            continue
        members = events.photo_rows[offsets[number] : offsets[number + 1]].tobytes()
        if (first := kept.setdefault(members, number)) != number:
            labels[first] = labels[first] + labels[number]
            counts["events merged into another with the same photos"] += 1
    types, _ = unified_types(pa.array([labels[number] for number in kept.values()], TEXT_LIST))
    events = events[list(kept.values())]
    used, photo_rows = np.unique(events.photo_rows, return_inverse=True)
    counts["photos only of events left out"] += len(events.photos) - len(used)
    table = events.table.append_column("types", types)
    return Events(table, events.photos.take(used), events.offsets, photo_rows)


def split_events(events: Events, test_share: float = PAPER_TEST_SHARE) -> tuple[Events, Events]:
    """Training and test events that share no photo. The choice depends only on the event ids."""
    if not 0 < test_share < 1:
        raise InputError(f"The test share must lie between 0 and 1, not {test_share}.")
    group = components_by_key(row_of_each(events.offsets), events.photo_rows, len(events))
    sizes = np.bincount(group)
    if len(sizes) < 2:
        raise InputError("Cannot split the events: shared photos tie them all into one group.")
    keys = np.full(len(sizes), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(keys, group, hashes(events.ids))
    room = min(max(round(test_share * len(events)), sizes.min()), len(events) - 1)
    in_test = np.zeros(len(sizes), bool)
    for number in np.argsort(keys):
        if sizes[number] <= room:
            in_test[number], room = True, room - sizes[number]
    return events[~in_test[group]], events[in_test[group]]


def photo_rows_of(events: Events) -> pa.Table:
    """A row a photo of an event, with all that is known of both: an events file that is whole."""
    table = events.table.take(row_of_each(events.offsets))
    for name in events.photos.table.column_names:
        cells = events.photo_column(name)
        table = table.append_column(name, as_prose(cells) if name == "description" else cells)
    return table
