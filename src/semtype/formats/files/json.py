"""JSON as rows: a value a line, or documents, of which ijson streams a long list."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Any

import ijson
import numpy as np

from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES, BATCH_ROWS, Reject, Sheet, excerpt
from semtype.formats.files import flickr
from semtype.formats.files.records import Record, Records, open_records
from semtype.formats.files.streams import ByteStream
from semtype.formats.values.columns import known_count

_decode = json.JSONDecoder(strict=False).decode
_CRS = rb'(?s)"crs"\s*:\s*\{.{0,99}?"name"\s*:\s*"([ -~]*?)"|"wkid"\s*:\s*(\d+)'
_ROW_LISTS = (
    "photos",
    "photo",
    "events",
    "features",
    "items",
    "data",
    "results",
    "records",
    "@graph",
)
_ROW_KEYS = {"id", "photo_id", "event_id", "title", "lat", "latitude", "geometry", "SourceFile"}
_NESTING_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
# What Python and Flickr write, but ijson's parser refuses or garbles.
_REPAIRS: dict[str, Any] = {
    r'":\s*(?:NaN|-?Infinity|(-?\d{19,}))(?=\s*[,}])': lambda m: f'":{json.dumps(m[1])}',
    r"\\(?:(\\|u[dD][89abAB]..\\u[dD][c-fC-F]..)|u[dD][89a-fA-F]..)": lambda m: (
        m[0] if m[1] else "\ufffd"
    ),
    r"\ufeff(?=\s*[\[{])": "",
}
_CALLBACK = r"jsonFlickrApi\(|(?<=\})\);?(?=\s*($|jsonFlickrApi))"


def open_json(stream: ByteStream, told: Collection[str]) -> Sheet:
    """Open JSON Lines, or one or more documents."""
    head = stream.head() if b"\n" in stream.head() else stream.head(limits.ROW_BYTES)
    lines, crs, notes = head.split(b"\n", 3), re.search(_CRS, stream.head()), list[str]()
    whole = [_is_object(line) for line in lines[:3]] if any(map(bytes.strip, lines[1:])) else []
    if not head.strip() or whole[:1] == [True] or whole[1:] == [True, True]:
        sheet = open_records(_lines(stream, told, notes), "JSON Lines", stream)
        sheet.notes = notes
    else:
        path = _long_list(stream.head(BATCH_BYTES))
        sheet = open_documents(_values(stream, path), told, path, stream)
    sheet.crs = crs and (crs[1] or b"WKID " + crs[2]).decode()
    return sheet


def _is_object(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(_decode(line.decode(errors="replace")), dict)
    return False


def _lines(stream: ByteStream, told: Collection[str], notes: list[str]) -> Iterator[Records]:
    numbers = count(1)
    for text in stream.texts(b"\n"):
        records: Records = []
        for line, number in zip(text.removesuffix("\n").split("\n"), numbers, strict=False):
            try:
                value = _decode(line.removeprefix("\ufeff")) if line.strip() else {"photos": []}
            except (ValueError, RecursionError) as error:
                problem = f"is not valid JSON ({getattr(error, 'msg', error)})"
                value = Reject(number, "", excerpt(line), problem)
            records += [(number, row) for row in _rows_in(value, told, notes, alone=False)]
        yield records


def _long_list(head: bytes) -> str:
    """ijson's path to the items of a list that a large first document opens and does not close."""
    lists: list[str] = []
    with suppress(ijson.JSONError, UnicodeError):
        text = head[: limits.MIB].decode(errors="replace") if len(head) == BATCH_BYTES else ""
        for path, event, _ in ijson.parse(_repaired(text, 0)[0]):
            if event == "start_array":
                lists.append(f"{path}.item".lstrip("."))
            elif event == "end_array":
                lists.pop()
            if not path and event in ("start_array", "end_map"):
                break
    return lists[0] if lists else ""


def _repaired(text: str, depth: int) -> tuple[bytes, int]:
    """Text as ijson can take it, and how many brackets are then open."""
    for pattern, replacement in _REPAIRS.items():
        text = re.sub(pattern, replacement, text)
    steps = _NESTING_STEP.take(np.frombuffer(data := text.encode(), np.uint8))
    depths = np.append(depth, steps[steps != 0]).cumsum()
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


def open_documents(
    blocks: Iterable[list[Any]], told: Collection[str] = (), path: str = "", stream: Any = None
) -> Sheet:
    """Decoded documents, or the items at a path in them. Rows are numbered, having no lines."""
    numbers = count(1)
    notes = [f"rows from the list {path.removesuffix('.item')}"] if "." in path else []

    def rows_of(value: Any) -> Iterator[tuple[int, Any]]:
        for item in value if isinstance(value, list) and not path else [value]:
            for row in _rows_in(item, told, notes, alone=item is value and not path):
                yield next(numbers), row

    records = ([row for value in values for row in rows_of(value)] for values in blocks)
    sheet = open_records(records, "JSON", stream)
    sheet.notes, sheet.unit = notes, "row"
    return sheet


def open_sidecars(files: list[Path]) -> Sheet:
    """Files of one photo each. The column `file` is the path, as far as it is the photo's own."""

    def record(number: int, file: Path) -> tuple[int, Any]:
        name = re.sub(r"\.su[a-z-]*(?=(\(\d+\))?$)", "", excerpt(str(file.with_suffix(""))))
        try:
            return number, {"file": name} | json.loads(file.read_bytes())
        except (ValueError, RecursionError) as error:
            return number, Reject(number, "", "", f"in {file} is not valid JSON ({error})")

    records, step = map(record, count(1), files), BATCH_ROWS // 8
    sheet = open_records(iter(lambda: list(islice(records, step)), []), "JSON")
    sheet.unit, sheet.name = "file", os.path.commonpath([file.absolute() for file in files])
    return sheet


def _rows_in(value: Any, told: Collection[str], notes: list[str], *, alone: bool) -> list[Any]:
    """The rows that an object wraps, or else the object. One of many wraps only if it is bare."""
    if type(value) is not dict or not (alone or _ROW_KEYS.isdisjoint(value)):
        return [value]
    if value.get("type") == "FeatureCollection" and type(value.get("features")) is list:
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
    if lists[path] and (note := f"rows from the list {path}") not in notes[:9]:
        notes.append(note)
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
