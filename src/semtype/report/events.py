"""What the page shows of each event, as columns of plain values whose size is bounded."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, take_rows, unchunked
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Events
from semtype.detect.found import FoundEvents
from semtype.features.locations import locate
from semtype.geo.locations import Locations
from semtype.report import photos
from semtype.report.columns import as_text, rounded, shortened
from semtype.report.search import search_text

Columns = dict[str, pa.Array]

MOST_EVENTS = 50_000
_MOST_TAGS = 8
_MOST_LIKELY_TYPES = 4
_MOST_OTHER_COLUMNS = 12
_NAME_COLUMNS = ("label", "title", "name")
_PLACE_COLUMNS = ("venue", "place")
_PERCENT_COLUMNS = ("probability", "confidence")
_KNOWN_COLUMNS = {
    *("type", "photos", "photographers", "photo_ids", "evidence"),
    *PHOTO_COLUMNS,  # where a file has a row per photo, the events' table repeats one of those
    *_NAME_COLUMNS,
    *_PLACE_COLUMNS,
}


def events_data(
    events: Events, predictions: pa.Table | None, locations: Locations | None
) -> dict[str, Any]:
    """The page's data, largest event first. Events past `MOST_EVENTS` are left out."""
    for name, aligned in (("predictions", predictions), ("locations", locations)):
        if aligned is not None and len(aligned) != len(events):
            raise InputError(f"There are {len(events):,} events but {len(aligned):,} {name}.")
    found = events if isinstance(events, FoundEvents) else None
    is_event = np.ones(len(events), bool)
    if found is not None and "is_event" in found.table.column_names:  # from `discover --all`
        is_event = found.table["is_event"].to_numpy()
    rows = _shown_rows(events, is_event)
    shown = events[rows]
    if found is not None and predictions is None:
        predictions = found.lexicon_types
    columns = _columns(shown.table, None if predictions is None else predictions.take(rows))
    photo_positions = take_rows(events.offsets, rows)[1]
    assignments = None if found is None else found.assignments.take(photo_positions)

    modes = locate(shown) if locations is None else locations.take(rows)
    lat, lon = _positions(columns, modes, found=found is not None and locations is None)
    all_tags, titles, users = (photos.commonest(shown, name) for name in ("tags", "title", "user"))
    tags = pc.list_slice(photos.without_machine_tags(all_tags), 0, _MOST_TAGS)
    names, places = _names(shown, columns, tags, titles), _first_of(columns, _PLACE_COLUMNS)
    others = _other_columns(columns)
    numbers = _with_prefix(columns, "", pa.types.is_floating)
    sample = None if found is None else found.geotag_sample
    collection = events.photos if sample is None else sample
    return {
        "total": len(events),
        "events": int(is_event.sum()),
        "notes": [] if found is None else list(found.notes),
        "id": shown.ids.to_pylist(),
        "name": shortened(names),
        "type": _types(columns, predicted=predictions is not None).to_pylist(),
        **{n: rounded(numbers[n], 3) if n in numbers else None for n in _PERCENT_COLUMNS},
        "place": shortened(places),
        "lat": rounded(lat, 6),
        "lon": rounded(lon, 6),
        **_times(shown, columns, found=found is not None),
        "photos": np.diff(shown.offsets).tolist(),
        "photographers": pc.list_value_length(users).to_pylist(),
        "tags": shortened(tags),
        "locations": _locations(modes),
        "geotags": photos.geotags(shown),
        "backdrop": photos.backdrop(
            collection, *(axis.to_numpy(zero_copy_only=False) for axis in (lat, lon))
        ),
        "listed": photos.listed_photos(shown, assignments),
        "likeliest": _likeliest_types(columns) if predictions is not None else None,
        **_evidence(columns),
        "others": [[name, shortened(column)] for name, column in others.items()],
        "text": search_text(shown, [names, places, *others.values()], [all_tags, titles, users]),
    }


def _shown_rows(events: Events, is_event: Array) -> Array:
    """Largest first. If there are too many, groups that are no event are the first to go."""
    sizes = pa.table({"photos": np.diff(events.offsets), "id": events.ids})
    by_size = pc.sort_indices(sizes, [("photos", "descending"), ("id", "ascending")]).to_numpy()
    kept = np.argsort(~is_event[by_size], kind="stable")[:MOST_EVENTS]
    return by_size[np.sort(kept)].astype(np.int64)


def _columns(table: pa.Table, predictions: pa.Table | None) -> Columns:
    columns = {name: unchunked(table[name]) for name in table.column_names}
    columns["given types"] = columns.pop("types")
    if predictions is not None:
        columns |= {name: unchunked(predictions[name]) for name in predictions.column_names}
        columns.pop("types", None)  # the likeliest types are shown with their confidences
    return columns


def _names(events: Events, columns: Columns, tags: pa.Array, titles: pa.Array) -> pa.Array:
    """An event's own name; else a lone photo's title; else its tags, a photo's title or its id."""
    titles = as_text(pc.list_slice(titles, 0, 1))
    lone_titles = pc.if_else(pa.array(np.diff(events.offsets) == 1), titles, None)
    first_tags = as_text(pc.list_slice(tags, 0, 3))
    own = _first_of(columns, _NAME_COLUMNS)
    return pc.coalesce(own, lone_titles, first_tags, titles, as_text(events.ids))


def _types(columns: Columns, *, predicted: bool) -> pa.Array:
    """What colours an event: its predicted type; with no predictions, its given type or topic."""
    if predicted and "type" in columns:
        return as_text(columns["type"])
    given = as_text(pc.list_slice(columns["given types"], 0, 1))
    return pc.coalesce(given, _first_of(columns, ["topic"]))


def _positions(columns: Columns, modes: Locations, *, found: bool) -> list[pa.Array]:
    """Latitudes and longitudes. A found event is where `--summary` says, others at a mode."""
    heaviest = pa.array(modes.offsets[:-1], mask=np.diff(modes.offsets) == 0)
    numbers = _with_prefix(columns, "", pa.types.is_float64)
    positions = []
    for axis, values in (("lat", modes.lat), ("lon", modes.lon)):
        mode = pa.array(values, pa.float64()).take(heaviest)
        given = numbers.get(axis, mode)
        given = pc.if_else(pc.is_finite(given), given, None)
        positions.append(pc.coalesce(given, mode) if found else pc.coalesce(mode, given))
    return positions


def _locations(modes: Locations) -> dict[str, Any]:
    return {
        "offsets": modes.offsets.tolist(),
        "lat": modes.lat.round(6).tolist(),
        "lon": modes.lon.round(6).tolist(),
        "photos": modes.photos.tolist(),
    }


def _times(events: Events, columns: Columns, *, found: bool) -> dict[str, Any]:
    """Wall clocks, in seconds. `time` dates the event, and agrees with `--summary` if it was found.

    Otherwise it is that of the middle photo, which a few wrong clocks do not move.
    """
    start, time, end = photos.photo_times(events)
    if found:
        start, end = pc.coalesce(columns["start"], start), pc.coalesce(columns["end"], end)
        time = start
    if "date" in columns and pa.types.is_date(columns["date"].type):
        time = pc.coalesce(columns["date"].cast(pa.timestamp("s")), time)
    times = {"start": start, "time": time, "end": end}
    return {name: each.cast(pa.int64()).to_pylist() for name, each in times.items()}


def _likeliest_types(columns: Columns) -> dict[str, Any] | None:
    by_type = _with_prefix(columns, "conf_", pa.types.is_floating)
    if not by_type:
        return None
    matrix = np.column_stack([each.to_numpy(zero_copy_only=False) for each in by_type.values()])
    matrix = np.nan_to_num(matrix.astype(np.float64))
    best = np.argsort(-matrix, axis=1, kind="stable")[:, :_MOST_LIKELY_TYPES]
    confidences = np.take_along_axis(matrix, best, axis=1).round(3)
    return {"names": list(by_type), "types": best.tolist(), "confidences": confidences.tolist()}


def _evidence(columns: Columns) -> dict[str, Any]:
    """The views that had evidence, each view's share of it, and the features that counted most."""
    shares = _with_prefix(columns, "share_", pa.types.is_floating)
    reasons = _with_prefix(columns, "why_", is_list)
    return {
        "views": shortened(as_text(columns["evidence"])) if "evidence" in columns else None,
        "shares": [[view, rounded(column, 3)] for view, column in shares.items()],
        "reasons": [[view, shortened(column)] for view, column in reasons.items()],
    }


def _other_columns(columns: Columns) -> Columns:
    """The columns that have no place of their own on the page, as text."""

    def has_its_place(name: str, kind: pa.DataType) -> bool:
        is_share = name in _PERCENT_COLUMNS or name.startswith(("conf_", "share_"))
        return (
            name in _KNOWN_COLUMNS
            or pa.types.is_temporal(kind)
            or (is_share and pa.types.is_floating(kind))
            or (name.startswith("why_") and is_list(kind))
        )

    names = [name for name, column in columns.items() if not has_its_place(name, column.type)]
    return {name: as_text(columns[name]) for name in names[:_MOST_OTHER_COLUMNS]}


def _with_prefix(columns: Columns, prefix: str, is_kind: Callable[[pa.DataType], bool]) -> Columns:
    return {
        name.removeprefix(prefix): column
        for name, column in columns.items()
        if name.startswith(prefix) and is_kind(column.type)
    }


def _first_of(columns: Columns, names: Iterable[str]) -> pa.Array:
    """Row by row, the first of these columns that has any text."""
    nothing = pa.nulls(len(columns["event_id"]), TEXT)
    return pc.coalesce(*(as_text(columns[name]) for name in names if name in columns), nothing)
