"""What `semtype info` says of an input: how it is understood, and what it holds."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow.compute as pc

from semtype.core.tables import Photos, Reading
from semtype.formats.event_types import type_counts
from semtype.formats.events import TYPES_NOTE, read_events
from semtype.formats.files.exports import export_of
from semtype.formats.inputs import Source, list_inputs, name_of, open_sheet
from semtype.formats.options import ReadOptions
from semtype.formats.photos import PhotoStream
from semtype.formats.values.columns import listed, match_columns

_PARTS = {
    "lat": "a place",
    "taken": "a time taken",
    "tags": "tags",
    "title": "a title",
    "description": "a description",
    "user": "a user",
    "event_id": "an event id",
}


def describe_input(source: Source, options: ReadOptions | None = None) -> list[str]:
    """Describe files of photos, which are streamed, and of events, each kind taken together."""
    options = options or ReadOptions()
    entries, notes = list_inputs(source, options)
    with TemporaryDirectory() as folder:
        entries = [_readable_twice(entry, Path(folder)) for entry in entries]
        kinds = [_holds_events(entry, options) for entry in entries]
        photos = [entry for entry, is_events in zip(entries, kinds, strict=True) if not is_events]
        events = [entry for entry, is_events in zip(entries, kinds, strict=True) if is_events]
        lines = _describe_photos(photos, options) if photos else []
        lines += [""] * bool(photos and events)
        lines += _describe_events(events, options) if events else []
    return [line.replace(f"{folder}/", "") for line in lines] + notes


def _readable_twice(entry: Any, folder: Path) -> Any:
    """The header must be seen before the right reader can be chosen, so a pipe is copied."""
    if not isinstance(entry, Path) or (str(entry) != "-" and entry.is_file()):
        return entry
    copy = folder / Path(name_of(entry)).name
    with (
        copy.open("wb") as target,
        sys.stdin.buffer if str(entry) == "-" else entry.open("rb") as pipe,
    ):
        shutil.copyfileobj(pipe, target)
    return copy


def _holds_events(entry: Any, options: ReadOptions) -> bool:
    with open_sheet(entry, options, sed_runs=True) as sheet:
        told = options.told_for(entry, "events", "photos")
        names = ("photo_id", "photo_ids", "event_id", "types", "lat", "tags", "title", "user")
        found = match_columns(sheet.header, names, told, "", export_of(sheet.header))
    if "photo_ids" in found or ("types" in found and "photo_id" not in found):
        return True
    described = found.keys() & {"lat", "tags", "title", "user"}
    return "event_id" in found and ("types" in found or "photo_id" not in found or not described)


def _describe_photos(entries: list[Any], options: ReadOptions) -> list[str]:
    stream, counts = PhotoStream(entries, options=options), Counter[str]()
    times = []
    for batch_counts, span in stream.map(_tally):
        counts.update(batch_counts)
        times += span
    return [*_lines(stream.readings), f"Photos: {counts['photos']:,}", *_shares(counts, times)]


def _lines(readings: Iterable[Reading]) -> list[str]:
    lines = []
    for reading in readings:
        lines += reading.lines()
        lines += [f"  columns not used: {listed(reading.unused, 1000)}"] * bool(reading.unused)
    return lines


def _tally(photos: Photos) -> tuple[Counter[str], list[Any]]:
    counts = Counter(photos=len(photos))
    for name in _PARTS.keys() & photos.table.column_names:
        column = photos.column(name)
        filled = pc.greater(column.value_lengths(), 0) if name == "tags" else column.is_valid()
        counts[name] = filled.true_count
    span = pc.min_max(photos.column("taken")).as_py().values()
    return counts, [time for time in span if time]


def _shares(counts: Counter[str], times: Iterable[Any]) -> list[str]:
    lines = [
        f"  with {part}: {counts[name]:,} ({counts[name] / counts['photos']:.0%})"
        for name, part in _PARTS.items()
        if counts[name]
    ]
    times = sorted(times)
    return lines + [f"  taken from {time} to {times[-1]}" for time in times[:1]]


def _describe_events(entries: list[Any], options: ReadOptions) -> list[str]:
    events = read_events(entries, options=options)
    lines = [line for line in _lines(events.readings) if not line.startswith(f"  {TYPES_NOTE}")]
    types, sizes = type_counts(events.types), np.diff(events.offsets)
    lines.append(
        f"Events: {len(events):,} events, {types.total():,} labels, {len(events.photos):,} photos"
    )
    if len(events.photos):
        lines.append(f"  photos an event: median {np.median(sizes):g}, most {sizes.max():,}")
        lines += [f"  photos {line.strip()}" for line in _shares(*_tally(events.photos))]
    if types:
        lines.append(f"Types: {len(types):,}")
        lines += [f"  {name}: {count:,}" for name, count in types.items()]
    return lines
