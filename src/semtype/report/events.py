"""What the page shows of each event, as columns of plain values whose size is bounded."""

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
    take_rows,
    unchunked,
)
from semtype.core.errors import InputError
from semtype.core.tables import Events
from semtype.features.locations import locate
from semtype.geo.locations import Locations
from semtype.report.photos import commonest_tags, geotags, listed_photos, spans, texts

MOST_EVENTS = 50_000
_LIKELIEST_TYPES = 4
_MOST_FACTS = 12
_LABELS = ("label", "title", "name")
_PLACES = ("venue", "place")
_SHOWN_OTHERWISE = {"event_id", "type", "confidence", "lat", "lon", "photos", "photographers"}
_SHOWN_OTHERWISE |= {"photo_ids", "taken", "tags", "evidence", *_LABELS, *_PLACES}


def events_data(
    events: Events, predictions: pa.Table | None, locations: Locations | None
) -> dict[str, Any]:
    """The page's data. Of over `MOST_EVENTS` events, it has those with the most photos."""
    for name, aligned in (("predictions", predictions), ("locations", locations)):
        if aligned is not None and len(aligned) != len(events):
            raise InputError(f"There are {len(events):,} events but {len(aligned):,} {name}.")
    order = pa.table({"photos": np.diff(events.offsets), "id": events.ids})
    rows = pc.sort_indices(order, [("photos", "descending"), ("id", "ascending")]).to_numpy()
    rows = rows[:MOST_EVENTS].astype(np.int64)
    shown = events[rows]
    columns = {name: unchunked(shown.table[name]) for name in shown.table.column_names}
    columns["given types"] = columns.pop("types")
    if predictions is not None:
        predicted = predictions.take(rows)
        columns |= {name: unchunked(predicted[name]) for name in predicted.column_names}
        columns.pop("types", None)  # the likeliest types are shown with their confidences
    modes = locate(shown) if locations is None else locations.take(rows)
    assignments = getattr(events, "assignments", None)  # found events say why each photo is in
    if assignments is not None:
        assignments = assignments.take(take_rows(events.offsets, rows)[1])
    tags = commonest_tags(shown)
    confidence = _prefixed(columns, "confidence", pa.types.is_floating).get("")
    return {
        "total": len(events),
        "id": shown.ids.to_pylist(),
        "label": texts(_labels(shown, columns, tags)),
        "type": _types(columns, predicted=predictions is not None),
        "confidence": None if confidence is None else _numbers(confidence, 3),
        "place": texts(_first_of(columns, _PLACES, len(shown))),
        "photos": np.diff(shown.offsets).tolist(),
        "tags": texts(tags),
        **spans(shown, columns.get("date")),
        **_places(columns, modes),
        "geotags": geotags(shown),
        "listed": listed_photos(shown, assignments),
        "likeliest": _likeliest(columns) if predictions is not None else None,
        **_evidence(columns),
    }


def _labels(events: Events, columns: dict[str, pa.Array], tags: pa.Array) -> pa.Array:
    """An event's own name; else a lone photo's title; else its tags, a photo's title or its id."""
    sizes = np.diff(events.offsets)
    titles = _text(
        events.photo_column("title").take(pa.array(events.offsets[:-1], mask=sizes == 0))
    )
    lone = pc.if_else(pa.array(sizes == 1), titles, None)
    first_tags = _text(pc.list_slice(tags, 0, 3))
    own = _first_of(columns, _LABELS, len(events))
    return pc.coalesce(own, lone, first_tags, titles, _text(events.ids))


def _types(columns: dict[str, pa.Array], *, predicted: bool) -> list[str | None]:
    """What colours an event: its predicted type; with no model, its given type or its topic."""
    if predicted and "type" in columns:
        return columns["type"].cast(TEXT).to_pylist()
    given = _text(pc.list_slice(columns["given types"], 0, 1))
    return pc.coalesce(given, _first_of(columns, ["topic"], len(given))).to_pylist()


def _places(columns: dict[str, pa.Array], modes: Locations) -> dict[str, Any]:
    """Each event is drawn at its heaviest mode, or where its table puts it if it has none."""
    top = pa.array(modes.offsets[:-1], mask=np.diff(modes.offsets) == 0)
    places: dict[str, Any] = {"modes": {"offsets": modes.offsets.tolist()}}
    for axis in ("lat", "lon"):
        values = pa.array(getattr(modes, axis), pa.float64())
        given = [columns[axis]] if axis in columns and columns[axis].type == pa.float64() else []
        places[axis] = _numbers(pc.coalesce(values.take(top), *given), 6)
        places["modes"][axis] = _numbers(values, 6)
    places["modes"]["photos"] = modes.photos.tolist()
    return places


def _likeliest(columns: dict[str, pa.Array]) -> dict[str, Any] | None:
    names = list(_prefixed(columns, "conf_", pa.types.is_floating))
    if not names:
        return None
    matrix = np.column_stack([columns[f"conf_{n}"].to_numpy(zero_copy_only=False) for n in names])
    matrix = np.nan_to_num(matrix.astype(np.float64))
    best = np.argsort(-matrix, axis=1, kind="stable")[:, :_LIKELIEST_TYPES]
    confidences = np.take_along_axis(matrix, best, axis=1).round(3)
    return {"names": names, "types": best.tolist(), "confidences": confidences.tolist()}


def _evidence(columns: dict[str, pa.Array]) -> dict[str, Any]:
    """What each view contributed, and the columns that the page knows nothing about."""
    shares = _prefixed(columns, "share_", pa.types.is_floating)
    reasons = _prefixed(columns, "why_", is_list)
    known = {f"share_{view}" for view in shares} | {f"why_{view}" for view in reasons}
    known |= {f"conf_{name}" for name in _prefixed(columns, "conf_", pa.types.is_floating)}
    known |= {name for name, column in columns.items() if pa.types.is_temporal(column.type)}
    facts = [name for name in columns if name not in known | _SHOWN_OTHERWISE][:_MOST_FACTS]
    return {
        "views": texts(_text(columns["evidence"])) if "evidence" in columns else None,
        "shares": [[view, _numbers(column, 3)] for view, column in shares.items()],
        "why": [[view, texts(column)] for view, column in reasons.items()],
        "facts": [[name, texts(_text(columns[name]))] for name in facts],
    }


def _prefixed(columns: dict[str, pa.Array], prefix: str, is_kind: Any) -> dict[str, pa.Array]:
    return {
        name.removeprefix(prefix): column
        for name, column in columns.items()
        if name.startswith(prefix) and is_kind(column.type)
    }


def _first_of(columns: dict[str, pa.Array], names: Any, count: int) -> pa.Array:
    return pc.coalesce(*(_text(columns[n]) for n in names if n in columns), pa.nulls(count, TEXT))


def _text(column: pa.Array) -> pa.Array:
    """Any column as text, with null for what is empty."""
    if is_list(column.type):
        offsets, values = list_parts(column)
        column = pc.binary_join(
            list_array(offsets, _text(values).fill_null("")), pa.scalar(", ", TEXT)
        )
    elif pa.types.is_nested(column.type) or "binary" in str(column.type):
        return pa.nulls(len(column), TEXT)
    column = column.cast(TEXT)
    return pc.if_else(pc.equal(column, ""), None, column)


def _numbers(column: pa.Array, digits: int) -> list[float | None]:
    values: Array = column.cast(pa.float64()).to_numpy(zero_copy_only=False).round(digits)
    return pa.array(values, mask=~np.isfinite(values)).to_pylist()
