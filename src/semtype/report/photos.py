"""What the page shows of each event's photos. Samples keep a large collection's page small."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import (
    TEXT,
    Array,
    list_array,
    list_parts,
    offsets_of,
    row_of_each,
    unchunked,
)
from semtype.core.tables import Events
from semtype.text.normal import is_machine_tag

_LONGEST_TEXT = 160
_TAGS_AN_EVENT = 8
_TAGS_A_PHOTO = 6
# At most so many for one event, and for all together (though each event gets one).
_GEOTAGS = (2_000, 300_000)
_LISTED_PHOTOS = (30, 50_000)


def texts(column: pa.Array) -> list[Any]:
    """Strings, or lists of them, cut to a length that a page can show."""
    if not pa.types.is_nested(column.type):
        column = column.cast(TEXT)
        cut = pc.utf8_replace_slice(column, _LONGEST_TEXT, 2**31 - 1, "…")
        return pc.if_else(
            pc.greater(pc.utf8_length(column), _LONGEST_TEXT), cut, column
        ).to_pylist()
    offsets, values = list_parts(column)
    return list_array(offsets, pa.array(texts(values), TEXT)).to_pylist()


def commonest_tags(events: Events) -> pa.Array:
    """Each event's most used tags, without machine tags."""
    offsets, tags = list_parts(events.photo_column("tags"))
    uses = pa.table({"event": row_of_each(events.offsets)[row_of_each(offsets)], "tag": tags})
    counted = uses.group_by(["event", "tag"]).aggregate([([], "count_all")])
    counted = counted.filter(~is_machine_tag(unchunked(counted["tag"])))
    ranked = counted.sort_by(
        [("event", "ascending"), ("count_all", "descending"), ("tag", "ascending")]
    )
    offsets = offsets_of(np.bincount(ranked["event"].to_numpy(), minlength=len(events)))
    return pc.list_slice(list_array(offsets, unchunked(ranked["tag"])), 0, _TAGS_AN_EVENT)


def spans(events: Events, days: pa.Array | None) -> dict[str, Any]:
    """When each event was, in seconds on its wall clock, and how many photographed it.

    `time` is that of the middle photo, which a few wrong clocks do not move, or its given day.
    """
    event, taken = row_of_each(events.offsets), events.photo_values("taken")
    dated = ~np.isnat(taken)
    seconds = taken[dated].astype("datetime64[s]").astype(np.int64)
    ordered = pa.array(seconds[np.lexsort((seconds, event[dated]))])
    offsets = offsets_of(dated)[events.offsets]
    start, stop = offsets[:-1], offsets[1:]
    picks = {"first": start, "time": (start + stop - 1) // 2, "last": stop - 1}
    times = {name: ordered.take(pa.array(at, mask=start == stop)) for name, at in picks.items()}
    if days is not None and pa.types.is_date(days.type):
        times["time"] = pc.coalesce(days.cast(pa.timestamp("s")).cast(pa.int64()), times["time"])
    users = pa.table({"event": event, "user": events.photo_column("user")}).drop_null()
    distinct = users.group_by(["event", "user"]).aggregate([])["event"].to_numpy()
    photographers = np.bincount(distinct, minlength=len(events)).tolist()
    return {name: each.to_pylist() for name, each in times.items()} | {"users": photographers}


def geotags(events: Events) -> dict[str, Any]:
    """The distinct points of each event's photos, to a metre, and how many photos have one."""
    event = row_of_each(events.offsets)
    lat, lon = (events.photo_values(axis).round(5) for axis in ("lat", "lon"))
    placed = ~np.isnan(lat)
    points = pa.table({"event": event[placed], "lat": lat[placed], "lon": lon[placed]})
    points = points.group_by(points.column_names).aggregate([])
    points = points.sort_by([(name, "ascending") for name in ("event", "lat", "lon")])
    sizes = np.bincount(points["event"].to_numpy(), minlength=len(events))
    offsets, positions = _sample(sizes, *_GEOTAGS)
    return {
        "offsets": offsets.tolist(),
        "lat": points["lat"].to_numpy()[positions].tolist(),
        "lon": points["lon"].to_numpy()[positions].tolist(),
        "points": sizes.tolist(),
        "photos": np.bincount(event[placed], minlength=len(events)).tolist(),
    }


def listed_photos(events: Events, assignments: pa.Table | None) -> dict[str, Any]:
    """Some photos of each event, spread evenly from its first to its last."""
    keys = {name: events.photo_column(name) for name in ("taken", "photo_id", "title")}
    table = pa.table({"event": row_of_each(events.offsets), **keys})
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()
    offsets, positions = _sample(np.diff(events.offsets), *_LISTED_PHOTOS)
    chosen = order[positions].astype(np.int64)
    photos = events.photos.take(events.photo_rows[chosen])
    listed = {name: texts(photos.column(name)) for name in ("photo_id", "title", "user")}
    listed["tags"] = texts(pc.list_slice(photos.column("tags"), 0, _TAGS_A_PHOTO))
    listed["taken"] = photos.column("taken").cast(pa.int64()).to_pylist()
    if assignments is not None and "reason" in assignments.column_names:
        listed["reason"] = texts(unchunked(assignments["reason"].take(chosen)))
        scores = assignments["score"].take(chosen).to_numpy().astype(np.float64).round(2)
        listed["score"] = pa.array(scores, mask=~np.isfinite(scores)).to_pylist()
    return listed | {"offsets": offsets.tolist()}


def _sample(sizes: Array, most: int, budget: int) -> tuple[Array, Array]:
    """Evenly spaced positions in rows of these sizes: their offsets, and the positions."""
    while most > 1 and np.minimum(sizes, most).sum() > budget:
        most = most * 4 // 5
    taken = np.minimum(sizes, most)
    offsets = offsets_of(taken)
    row = row_of_each(offsets)
    rank = np.arange(offsets[-1]) - offsets[row]
    return offsets, offsets_of(sizes)[row] + rank * (sizes[row] - 1) // np.maximum(
        taken[row] - 1, 1
    )
