"""Decoded JSON values as rows: plain objects, GeoJSON points and Flickr's replies."""

import reprlib
from collections.abc import Iterable
from typing import Any

from semtype.core.errors import InputError
from semtype.formats import flickr, limits
from semtype.formats.batches import Reject, excerpt
from semtype.formats.columns import known_count
from semtype.formats.records import Record, Records

TOO_DEEP = f"is nested over {limits.NESTING} deep, the limit"


def unwrapped(document: Any) -> list[Any]:
    """The rows of `[...]` or of `{"photos": [...]}`; any other object stands for itself."""
    if isinstance(document, dict) and "features" not in document:
        lists = [key for key, value in document.items() if _are_objects(value)]
        if len(lists) == 1 and not known_count(document.keys() - {*lists, "title", "name"}):
            return list(document[lists[0]])
    return document if isinstance(document, list) else [document]


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def rows_in(value: Any, source: str) -> tuple[str, Iterable[Any]]:
    if isinstance(value, dict):
        if value.get("type") == "FeatureCollection" and isinstance(value.get("features"), list):
            return "GeoJSON", value["features"]
        if value.get("type") == "Feature" and "geometry" in value:
            return "GeoJSON", [value]
        if flickr.is_reply(value):
            return "Flickr JSON", flickr.photos_in(value, source)
        if "secret" in value and "server" in value and "owner" in value:
            return "Flickr JSON", [value]
    return "JSON", [value]


def add_row(records: Records, line: int, kind: str, value: Any) -> None:
    try:
        if not isinstance(value, dict):
            raise InputError("is not a JSON object")
        if kind == "Flickr JSON":
            records.add(line, flickr.photo_row(value, records.counts))
        else:
            records.add(line, _point(value) if kind == "GeoJSON" else _flat(value))
    except InputError as error:
        records.rejects.append(Reject(line, str(error), "", excerpt(reprlib.repr(value))))


def _point(feature: Record) -> Record:
    properties, geometry = feature.get("properties") or {}, feature.get("geometry")
    if not isinstance(properties, dict):
        raise InputError("has properties that are not an object")
    row = _flat(properties)
    if "id" in feature:
        row.setdefault("id", feature["id"])
    if geometry is None:
        return {"lat": None, "lon": None} | row
    is_point = isinstance(geometry, dict) and geometry.get("type") == "Point"
    if not is_point or not isinstance(position := geometry.get("coordinates"), list):
        raise InputError("has a geometry that is not a Point")
    lon, lat = [*position, None, None][:2]
    others = {key: value for key, value in row.items() if key.lower() not in ("lat", "lon")}
    return others | {"lat": lat, "lon": lon}


def _flat(value: Record, depth: int = 1) -> Record:
    """`{"location": {"lat": 1}}` as `{"location.lat": 1}`."""
    if dict not in map(type, value.values()):
        return value
    if depth == limits.NESTING:
        raise InputError(TOO_DEEP)
    row: Record = {}
    for key, cell in value.items():
        if type(cell) is dict:
            row |= {f"{key}.{inner}": leaf for inner, leaf in _flat(cell, depth + 1).items()}
        else:
            row[key] = cell
    return row
