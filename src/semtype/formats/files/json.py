"""JSON as rows: a value a line, or documents, of which ijson streams a long list."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import ijson
import numpy as np

from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES, Reject, Sheet, excerpt
from semtype.formats.files import flickr
from semtype.formats.files.records import Record, open_records
from semtype.formats.files.streams import ByteStream
from semtype.formats.values.columns import known_count

_decode = json.JSONDecoder(strict=False).decode
_CRS = rb'(?s)"crs"\s*:\s*\{.{0,99}?"name"\s*:\s*"([ -~]*?)"|"wkid"\s*:\s*(\d+)'
_ROW_LISTS = {"photos", "photo", "events", "features", "items", "data", "results", "records"}
_ROW_KEYS = {"id", "photo_id", "event_id", "title", "lat", "latitude", "geometry", "SourceFile"}
_NOT_BRACKETS = bytes({*range(256)} - {*b"[]{}"})
# What Python and Flickr write, but ijson's parser refuses or garbles.
_ODD_NUMBER = r'":\s*(?:(?:\[[-\d.,\s]*)?(?:NaN|-?Infinity)(?:[^]"}]*\])?|(-?\d{19,}))(?=\s*[,}])'
_ALL_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONE_SURROGATE = r"\\(?:(\\|u[dD][89abAB]..\\u[dD][c-fC-F]..)|u[dD][89a-fA-F]..)"
_CALLBACK = r"jsonFlickrApi\(|(?<=\})\);?(?=\s*($|jsonFlickrApi))"


def open_json(stream: ByteStream, told: Collection[str]) -> Sheet:
    """Open JSON Lines, or one or more documents."""
    head, crs = stream.head(BATCH_BYTES), re.search(_CRS, stream.head())
    lines = head.decode(errors="replace").split("\n", 3)
    whole = [type(_decoded(line)) is dict for line in lines[:3] if "".join(lines[1:]).strip()]
    if not head.strip() or whole[:1] == [True] or whole[1:] == [True, True]:
        texts = (text.removesuffix("\n").split("\n") for text in stream.texts(b"\n"))
        sheet = open_values((map(_decoded, lines) for lines in texts), "line", told, stream=stream)
    else:
        path = _long_list(head[: limits.MIB]) if len(head) == BATCH_BYTES else ""
        sheet = open_values(_values(stream, path), "row", told, path, stream)
    sheet.crs = crs and (crs[1] or b"WKID " + crs[2]).decode()
    return sheet


def open_sidecars(files: list[Path]) -> Sheet:
    """Files of one photo each. The column `file` is the path, as far as it is the photo's own."""

    def value(file: Path) -> Any:
        name = re.sub(r"\.su[a-z-]*(?=(\(\d+\))?$)", "", excerpt(str(file.with_suffix(""))))
        row = _decoded(file.read_bytes().decode(errors="replace"), f"in {file} ")
        return {"file": name} | row if type(row) is dict else row

    groups = (files[start : start + 256] for start in range(0, len(files), 256))
    sheet = open_values((map(value, group) for group in groups), "file")
    sheet.name = os.path.commonpath([file.absolute() for file in files])
    return sheet


def open_values(
    blocks: Iterable[Iterable[Any]],
    unit: str,
    told: Collection[str] = (),
    path: str = "",
    stream: ByteStream | None = None,
) -> Sheet:
    """Decoded values as rows. `unit` is what each value is, or "row" to number the rows."""
    numbers, paths = count(1), {path.removesuffix(".item"): None} if "." in path else {}

    def records(values: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        for value in values:
            is_list, number = type(value) is list and not path, unit != "row" and next(numbers)
            for item in value if is_list else [value]:
                for row in _rows_in(item, told, paths, alone=not (is_list or path or number)):
                    yield number or next(numbers), row

    form = "JSON Lines" if unit == "line" else "JSON"
    sheet = open_records(map(records, blocks), form, stream)
    sheet.notes, sheet.unit = [f"rows from the list {path}" for path in paths], unit
    return sheet


def _decoded(text: str, place: str = "") -> Any:
    try:
        return _decode(text.removeprefix("\ufeff")) if text.strip() else []
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        return Reject(0, "", excerpt(text), f"{place}is not valid JSON ({cause})")


def _long_list(head: bytes) -> str:
    """ijson's path to the items of a list that a large first document opens and does not close."""
    lists, path, event = list[str](), "", ""
    with suppress(ijson.JSONError, UnicodeError):
        for path, event, _ in ijson.parse(_repaired(head.decode(errors="replace"), 0)[0]):
            if event == "start_array":
                lists.append(f"{path}.item".lstrip("."))
            elif event == "end_array":
                lists.pop()
            if not path and event in ("start_array", "end_map"):
                break
    return lists[0] if lists and (path != lists[0] or "map" in event) else ""  # of objects


def _repaired(text: str, depth: int) -> tuple[bytes, int]:
    """Text as ijson can take it, and how many brackets are then open."""
    text = text.replace("\ufeff", "")
    if "NaN" in text or "Infinity" in text or b"0" * 19 in text.encode().translate(_ALL_ZEROS):
        text = re.sub(_ODD_NUMBER, lambda m: f'":{json.dumps(m[1])}', text)  # slow on every key
    text = re.sub(_LONE_SURROGATE, lambda m: m[0] if m[1] else "\ufffd", text)
    brackets = np.frombuffer((data := text.encode()).translate(None, _NOT_BRACKETS), np.uint8)
    depths = np.append(depth, np.where(np.isin(brackets, list(b"[{")), 1, -1)).cumsum()
    if depths.max() > 4096:  # ijson's memory grows as the square; text may hold brackets too
        raise InputError(f"it {limits.TOO_DEEP}.")
    return data, depths[-1]


def _values(stream: ByteStream, path: str) -> Iterator[list[Any]]:
    """The values at a path that each block of text completes."""
    found, depth, pending_bytes = ijson.sendable_list(), 0, 0
    parser = ijson.items_coro(found, path, multiple_values=True, use_float=True)
    in_callback = b"jsonFlickrApi(" in stream.head(100)
    try:
        for text in stream.texts(b","):
            data, depth = _repaired(re.sub(_CALLBACK, "", text) if in_callback else text, depth)
            parser.send(data)
            depth, pending_bytes = (0, 0) if found else (depth, pending_bytes + len(data))
            if pending_bytes > limits.JSON_VALUE_BYTES:
                raise InputError("a value is over 1 GiB, the limit. Write JSON Lines instead.")
            yield found
            found.clear()
        parser.close()
    except (ijson.JSONError, UnicodeError) as error:
        cause = " Near: ".join(line.strip() for line in str(error).splitlines()[:2] if line.strip())
        raise InputError(f"it is truncated or is not valid JSON: {cause}") from error
    finally:
        with suppress(ijson.JSONError):
            parser.close()
    yield found


def _rows_in(
    value: Any, told: Collection[str], paths: dict[str, None], *, alone: bool
) -> list[Any]:
    """The rows that an object wraps, or else the object. One of many wraps only if it is bare."""
    if type(value) is not dict or not (alone or _ROW_KEYS.isdisjoint(value)):
        return [value]
    if type(value.get("features")) is list and value.get("type") == "FeatureCollection":
        return value["features"]
    if (photos := flickr.photos_in(value)) is not None:
        return photos
    lists = dict(_lists_in(value))
    own = known_count((key for key in value if type(value[key]) not in (list, dict)), told)
    known = {path: known_count(rows[0] if rows else (), told) for path, rows in lists.items()}
    usual = {path: path.rpartition(".")[2] in _ROW_LISTS for path in lists}
    path = max(lists, key=lambda path: (known[path] > 0, usual[path], known[path]), default=None)
    if path is None or (own and not (alone and known[path] >= (1 if usual[path] else own))):
        return _keyed_rows(value) if alone and not own else [value]
    paths[path] = None
    return lists[path]


def _lists_in(value: Record, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The lists of objects that may be rows, at any depth of objects."""
    for key, cell in value.items():
        if type(cell) is dict and prefix.count(".") < limits.NESTING:
            yield from _lists_in(cell, f"{prefix}{key}.")
        is_named = key in _ROW_LISTS or (cell and not known_count([key]))  # tags are no rows
        if type(cell) is list and is_named and all(type(item) is dict for item in cell[:1]):
            yield prefix + key, cell


def _keyed_rows(value: Record) -> list[Any]:
    """The rows of an object that holds them by id, or that holds columns, as pandas writes it."""
    if not known_count(value) and all(type(row) is dict for row in value.values()):
        return [{"id": key} | row for key, row in value.items()] or [value]
    columns = [[*c.values()] if type(c) is dict and "0" in c else c for c in value.values()]
    if len(columns) > 2 and all(type(c) is list and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return [value]
