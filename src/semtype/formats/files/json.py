"""JSON as rows: a value a line, or documents, of which ijson streams a long list."""

import json
import re
import reprlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import ijson
import numpy as np

from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES, Reject, Sheet, excerpt
from semtype.formats.files import flickr
from semtype.formats.files.records import Record, Records, open_records
from semtype.formats.files.streams import MARKING, UNDECODABLE, ByteStream
from semtype.formats.values.columns import known_count
from semtype.formats.values.coordinates import projection_of

_BATCH_VALUES = 1 << 14
_decode = json.JSONDecoder(strict=False).decode
_CRS = re.compile(rb'"crs"\s*:\s*\{.{0,99}?"name"\s*:\s*"([ -~]*?)"', re.DOTALL)
_ROW_LISTS = ("photos", "photo", "events", "items", "data", "results", "records", "@graph")
_NESTING_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
# What Python and Flickr write, but ijson's parser refuses or garbles.
_REPAIRS = {
    r'":\s*(?:NaN|-?Infinity)(?=\s*[,}])': '":null',
    r'":\s*(-?\d{19,})(?=\s*[,}])': r'":"\1"',
    r"(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F]..": lambda m: m[1] or "\ufffd",
    r"\ufeff(?=\s*[\[{])": "",
}
_CALLBACK = r"jsonFlickrApi\(|(?<=\})\);?(?=\s*($|jsonFlickrApi))"


def open_json(stream: ByteStream, told: Collection[str]) -> Sheet:
    """Open JSON Lines, or one or more documents."""
    lines, crs = stream.head().split(b"\n", 3), _CRS.search(stream.head())
    if len(lines) == 1:
        lines = stream.head(limits.ROW_BYTES).split(b"\n", 3)
    whole = [_is_object(line) for line in lines[:3]] if any(map(bytes.strip, lines[1:])) else []
    if not stream.head().strip() or whole[:1] == [True] or whole[1:] == [True, True]:
        sheet = open_records(_line_batches(stream, told), "line")
        sheet.format = "JSON Lines" if sheet.format == "JSON" else f"{sheet.format}, a value a line"
    else:
        path = _long_list(stream.head(BATCH_BYTES))
        sheet = open_documents(_values(stream, path), told, path, stream.undecodable)
    sheet.projection = projection_of(crs[1].decode()) if crs else ""
    return sheet


def _is_object(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(_decode(line.decode(errors="replace")), dict)
    return False


def _line_batches(stream: ByteStream, told: Collection[str]) -> Iterator[Records]:
    number = 0
    for block, end, _ in stream.blocks(lambda block: block.rfind(b"\n") + 1):
        text = block[:end].decode(errors=MARKING)
        records = Records(undecodable=stream.undecodable * (UNDECODABLE in text))
        for line in text.removesuffix("\n").split("\n"):
            number += 1
            try:
                value = _decode(line.removeprefix("\ufeff"))
            except (ValueError, RecursionError) as error:
                problem = f"is not valid JSON ({getattr(error, 'msg', error)})"
                records.rejects += [Reject(number, problem, "", excerpt(line))] * bool(line.strip())
                continue
            for row in _rows_in(value, records, told, alone=False):
                _add(records, number, row)
        yield records


def _long_list(head: bytes) -> str:
    """ijson's path to the items of a list that a large first document opens and does not close."""
    lists: list[str] = []
    with suppress(ijson.JSONError, UnicodeError):
        text = _repaired(head[: limits.MIB].decode(errors="replace"), 0)[0]
        for path, event, _ in ijson.parse(text if len(head) == BATCH_BYTES else b""):
            if event == "start_array":
                lists.append(f"{path}.item".lstrip("."))
                if not path:
                    break
            elif event == "end_array":
                lists.pop()
            elif event == "end_map" and not path:
                break
    return lists[0] if lists else ""


def _repaired(text: str, depth: int) -> tuple[bytes, int]:
    """Text as ijson can take it, and how many brackets are then open."""
    for pattern, replacement in _REPAIRS.items():
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    steps = _NESTING_STEP.take(np.frombuffer(data := text.encode(), np.uint8))
    depths = depth + steps[steps != 0].cumsum()
    if depths.max(initial=0) > 4096:  # its memory grows as the square; text may hold brackets too
        raise InputError(f"it {limits.TOO_DEEP}.")
    return data, int(depths[-1]) if len(depths) else depth


def _values(stream: ByteStream, path: str) -> Iterator[Any]:
    found, depth, last_found = ijson.sendable_list(), 0, 0
    parser = ijson.items_coro(found, path, multiple_values=True, use_float=True)
    in_callback = b"jsonFlickrApi(" in stream.head(100)
    try:
        for block, end, _ in stream.blocks(lambda block: block.rfind(b",") + 1):
            text = block[:end].decode(errors=MARKING)
            data, depth = _repaired(re.sub(_CALLBACK, "", text) if in_callback else text, depth)
            parser.send(data)
            if found:
                depth, last_found = 0, stream.position
            elif stream.position - last_found > limits.JSON_VALUE_BYTES:
                raise InputError("a value is over 1 GiB, the limit. Write JSON Lines instead.")
            yield from found
            found.clear()
        parser.close()
    except (ijson.JSONError, UnicodeError) as error:
        cause, near, *_ = [*map(str.strip, str(error).splitlines()), "", ""]
        raise InputError(
            f"it is truncated or is not valid JSON: {cause}" + f" Near: {near}" * bool(near)
        ) from error
    finally:
        with suppress(ijson.JSONError):
            parser.close()
    yield from found


def open_documents(
    values: Iterable[Any], told: Collection[str] = (), path: str = "", undecodable: str = ""
) -> Sheet:
    """Decoded documents, or the items at a path in them. Rows are numbered, having no lines."""

    def batches() -> Iterator[Records]:
        records, number = Records(flickr.FORMAT if flickr.is_list(path) else "JSON", undecodable), 0
        for value in values:
            for item in value if isinstance(value, list) and not path else [value]:
                for row in _rows_in(item, records, told, alone=item is value and not path):
                    _add(records, number := number + 1, row)
                    if number % _BATCH_VALUES == 0:
                        yield records
                        records = Records(records.format, undecodable)
        yield records

    sheet = open_records(batches(), "row")
    sheet.notes += [f"rows from the list {path.removesuffix('.item')}"] * ("." in path)
    return sheet


def open_sidecars(files: list[Path]) -> Sheet:
    """Files of one photo each. The column `file` is the path, as far as it is the photo's own."""

    def batches() -> Iterator[Records]:
        for start in range(0, len(files), _BATCH_VALUES):
            records = Records(undecodable=ByteStream.undecodable)
            for number, file in enumerate(files[start : start + _BATCH_VALUES], start + 1):
                name = re.sub(r"\.su[a-z-]*(?=(\(\d+\))?$)", "", excerpt(str(file.with_suffix(""))))
                try:
                    _add(records, number, {"file": name} | json.loads(file.read_bytes()))
                except (ValueError, RecursionError) as error:
                    records.rejects.append(Reject(number, f"in {file} is not valid JSON ({error})"))
            yield records

    return open_records(batches(), "file")


def _rows_in(value: Any, records: Records, told: Collection[str], *, alone: bool) -> list[Any]:
    """The rows that an object wraps, or else the object. One of many wraps only if it is bare."""
    if type(value) is not dict:
        return [value]
    if value.get("type") == "FeatureCollection" and type(value.get("features")) is list:
        return value["features"]
    if (photos := flickr.photos_in(value)) is not None:
        records.format = flickr.FORMAT
        return photos
    if not alone and ("id" in value or "photo_id" in value or value.get("type") == "Feature"):
        return [value]
    lists = dict(_lists_in(value))
    own = lists and known_count((k for k in value if type(value[k]) not in (list, dict)), told)
    merits = {
        path: (path.rpartition(".")[2] in _ROW_LISTS, known_count(rows[0] if rows else (), told))
        for path, rows in lists.items()
    }
    path = max(merits, key=lambda path: (merits[path][1] > 0, merits[path]), default=None)
    if path is None or (own and not (alone and merits[path][1] >= (1 if merits[path][0] else own))):
        return [value]
    records.counts[f"rows from the list {path}"] += len(lists[path])
    return lists[path]


def _lists_in(value: Record, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The lists of objects that may be rows, at any depth of objects."""
    for key, cell in value.items():
        if type(cell) is dict and prefix.count(".") < limits.NESTING:
            yield from _lists_in(cell, f"{prefix}{key}.")
        elif type(cell) is list and (key in _ROW_LISTS or not known_count([key])):
            yield from [(prefix + key, cell)] * (
                type(cell[0]) is dict if cell else key in _ROW_LISTS
            )


def _add(records: Records, line: int, value: Any) -> None:
    try:
        if type(value) is not dict:
            raise InputError("is not a JSON object")
        if records.format == flickr.FORMAT or flickr.is_photo(value):
            records.format, row = flickr.FORMAT, flickr.photo_row(value, records.counts)
        elif value.get("type") == "Feature" and "geometry" in value:
            records.format, row = "GeoJSON", _feature(value)
        else:
            row = _flat(value)
        records.add(line, row)
    except InputError as error:
        records.rejects.append(Reject(line, str(error), "", excerpt(reprlib.repr(value))))


def _feature(feature: Record) -> Record:
    properties, geometry = feature.get("properties") or {}, feature["geometry"]
    if type(properties) is not dict:
        raise InputError("has properties that are not an object")
    row = ({"id": feature["id"]} if "id" in feature else {}) | _flat(properties)
    if geometry is None:
        return {"lat": None, "lon": None} | row
    is_point = type(geometry) is dict and geometry.get("type") == "Point"
    if not is_point or type(position := geometry.get("coordinates")) is not list:
        raise InputError("has a geometry that is not a Point")
    row["lon"], row["lat"] = [*position, None, None][:2]
    return row


def _flat(value: Record, depth: int = 1) -> Record:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`, and `{"a": [{"b": 1}, {"b": 2}]}` as `{"a.b": [1, 2]}`."""
    if depth > limits.NESTING:
        raise InputError(limits.TOO_DEEP)
    row: Record = {}
    for key, cell in value.items():
        if type(cell) is dict:
            row |= {f"{key}.{inner}": leaf for inner, leaf in _flat(cell, depth + 1).items()}
        elif type(cell) is list and cell and type(cell[0]) is dict:
            for item in (item for item in cell if type(item) is dict):
                for inner, leaf in _flat(item, depth + 1).items():
                    row.setdefault(f"{key}.{inner}", []).extend(
                        leaf if type(leaf) is list else [leaf]
                    )
        else:
            row[key] = cell
    return row
