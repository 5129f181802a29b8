"""What the page shows of the photos. Samples keep a large collection's page small."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import (
    TEXT,
    Array,
    is_list,
    list_array,
    list_parts,
    offsets_of,
    row_of_each,
    unchunked,
)
from semtype.core.tables import Events, Photos
from semtype.report.columns import largest_share, rounded, shortened
from semtype.text.normal import is_machine_tag

_MOST_GEOTAGS_PER_EVENT = 2_000
_MOST_GEOTAGS = 300_000
_MOST_LISTED_PER_EVENT = 30
_MOST_LISTED = 30_000
_MOST_TAGS_PER_PHOTO = 6
MOST_BACKDROP_POINTS = 40_000
_GEOTAG_DIGITS = 5  # a metre
_BACKDROP_DIGITS = 4  # ten metres


def commonest(events: Events, name: str) -> pa.Array:
    """Each event's distinct values in a text column of its photos, the most used first.

    Of equals, that which fewer events have comes first: a band before its photographer's name.
    """
    event, values = row_of_each(events.offsets), events.photo_column(name)
    if is_list(values.type):
        offsets, values = list_parts(values)
        event = event[row_of_each(offsets)]
    encoded = values.drop_null().dictionary_encode()
    by_value = pc.sort_indices(encoded.dictionary).to_numpy().astype(np.int64)
    rank = np.argsort(by_value)[encoded.indices.to_numpy()]
    event = event[values.is_valid().to_numpy(zero_copy_only=False)]
    pairs, counts = np.unique(event << 32 | rank, return_counts=True)
    event, rank = pairs >> 32, pairs & 0xFFFFFFFF
    events_with_value = np.bincount(rank)[rank]
    order = np.lexsort((events_with_value, -counts, event))  # stable, so ties are in order of value
    offsets = offsets_of(np.bincount(event, minlength=len(events)))
    return list_array(offsets, encoded.dictionary.take(by_value[rank[order]]).cast(TEXT))


def without_machine_tags(tags: pa.Array) -> pa.Array:
    offsets, values = list_parts(tags)
    kept = ~is_machine_tag(values)
    return list_array(offsets_of(kept)[offsets], values.filter(kept))


def photo_times(events: Events) -> tuple[pa.Array, pa.Array, pa.Array]:
    """When each event's first, middle and last photo were taken."""
    event, taken = row_of_each(events.offsets), events.photo_values("taken")
    dated = ~np.isnat(taken)
    times = taken[dated].astype("datetime64[s]")
    ordered = pa.array(times[np.lexsort((times, event[dated]))])
    offsets = offsets_of(dated)[events.offsets]
    start, stop = offsets[:-1], offsets[1:]
    first, middle, last = (
        ordered.take(pa.array(position, mask=start == stop))
        for position in (start, (start + stop - 1) // 2, stop - 1)
    )
    return first, middle, last


def geotags(events: Events) -> dict[str, Any]:
    """The distinct points of each event's photos, and how many photos have one."""
    event = row_of_each(events.offsets)
    lat, lon = (events.photo_values(axis).round(_GEOTAG_DIGITS) for axis in ("lat", "lon"))
    placed = ~np.isnan(lat)
    points = _distinct_rows(event=event[placed], lat=lat[placed], lon=lon[placed])
    sizes = np.bincount(points["event"].to_numpy(), minlength=len(events))
    offsets, positions = _sample(sizes, _MOST_GEOTAGS_PER_EVENT, _MOST_GEOTAGS)
    return {
        **_packed(points.take(positions), _GEOTAG_DIGITS),
        "offsets": offsets.tolist(),
        "points": sizes.tolist(),
        "photos": np.bincount(event[placed], minlength=len(events)).tolist(),
    }


def backdrop(photos: Photos, event_lat: Array, event_lon: Array) -> dict[str, Any]:
    """The collection's geotags within about a degree of an event. They outline the streets."""
    lat, lon = (photos.values(axis).round(_BACKDROP_DIGITS) for axis in ("lat", "lon"))
    steps = (-1, 0, 1)
    cells = [
        _degree_cells(event_lat + north, event_lon + east) for north in steps for east in steps
    ]
    near = np.isin(_degree_cells(lat, lon), cells) & ~np.isnan(lat)
    points = _distinct_rows(lat=lat[near], lon=lon[near])
    _, positions = _sample(np.array([len(points)]), MOST_BACKDROP_POINTS, MOST_BACKDROP_POINTS)
    return _packed(points.take(positions), _BACKDROP_DIGITS)


def listed_photos(events: Events, assignments: pa.Table | None) -> dict[str, Any]:
    """Some photos of each event, spread evenly from its first to its last."""
    keys = {name: events.photo_column(name) for name in ("taken", "photo_id", "title")}
    table = pa.table({"event": row_of_each(events.offsets), **keys})
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()
    offsets, positions = _sample(np.diff(events.offsets), _MOST_LISTED_PER_EVENT, _MOST_LISTED)
    chosen = order[positions].astype(np.int64)
    photos = events.photos.take(events.photo_rows[chosen])
    listed = {name: shortened(photos.column(name)) for name in ("photo_id", "title", "user")}
    listed["tags"] = shortened(pc.list_slice(photos.column("tags"), 0, _MOST_TAGS_PER_PHOTO))
    listed["taken"] = photos.column("taken").cast(pa.int64()).to_pylist()
    if assignments is not None and "reason" in assignments.column_names:
        listed["reason"] = shortened(unchunked(assignments["reason"].take(chosen)))
        listed["score"] = rounded(unchunked(assignments["score"].take(chosen)), 2)
    return listed | {"offsets": offsets.tolist()}


def _degree_cells(lat: Array, lon: Array) -> Array:
    """A number for the square of one degree that holds each point; -1 for NaN."""
    return np.nan_to_num(np.floor(lat + 91) * 360 + np.floor(lon) % 360, nan=-1).astype(np.int32)


def _distinct_rows(**columns: Array) -> pa.Table:
    table = pa.table(columns).group_by(list(columns)).aggregate([])
    return table.sort_by([(name, "ascending") for name in columns])


def _packed(points: pa.Table, digits: int) -> dict[str, Any]:
    """Each point as whole steps from the one before, which takes under half the characters."""
    steps = {axis: np.rint(points[axis].to_numpy() * 10**digits) for axis in ("lat", "lon")}
    differences = {axis: np.diff(each, prepend=0).astype(int) for axis, each in steps.items()}
    return {"digits": digits} | {axis: each.tolist() for axis, each in differences.items()}


def _sample(sizes: Array, most_per_row: int, most: int) -> tuple[Array, Array]:
    """Evenly spaced positions in rows of these sizes: their offsets, and the positions."""
    counts = np.minimum(sizes, most_per_row)
    counts = np.minimum(counts, largest_share(counts, most))
    offsets = offsets_of(counts)
    row = row_of_each(offsets)
    rank = np.arange(offsets[-1]) - offsets[row]
    within_row = rank * (sizes[row] - 1) // np.maximum(counts[row] - 1, 1)
    return offsets, offsets_of(sizes)[row] + within_row
