"""JSON Lines, JSON arrays, GeoJSON points and Flickr's replies."""

import gc
import json
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from semtype.arrays import unchunked
from semtype.errors import InputError
from semtype.formats import flickr, limits
from semtype.formats.batches import BATCH_BYTES, BATCH_ROWS, Batch, Part, Reject, Sheet, excerpt
from semtype.formats.columns import known_count
from semtype.formats.records import Record, Records, wanted_keys
from semtype.formats.streams import NOT_UTF8, ByteStream, is_utf8

_SAMPLE_LINES = 2000
_BETWEEN_DOCUMENTS = re.compile(r"(?:\s|\);?|jsonFlickrApi\()*")
_TOO_DEEP = f"is nested over {limits.NESTING} deep, the limit"


def open_json(stream: ByteStream, told: Collection[str]) -> Sheet:
    """Stream a value a line, or else read the whole as one or more documents."""
    lines = stream.head().split(b"\n", 3)
    if len(lines) == 1:
        lines = stream.head(limits.ROW_BYTES).split(b"\n", 3)
    whole = [_is_object(line) for line in lines[:3]] if any(map(bytes.strip, lines[1:])) else []
    if whole[:1] == [True] or whole[1:] == [True, True]:
        return _open_lines(stream, told)
    collecting = gc.isenabled()
    gc.disable()  # it would walk the growing document again and again, and JSON has no cycles
    try:
        return open_documents(stream.name, _documents(stream), told)
    finally:
        if collecting:
            gc.enable()


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line.decode(errors="replace")), dict)
    except (ValueError, RecursionError):
        return False


def _documents(stream: ByteStream) -> Iterator[Any]:
    data = stream.read(limits.JSON_DOCUMENT_BYTES + 1)
    if len(data) > limits.JSON_DOCUMENT_BYTES:
        raise InputError(f"{stream.name} is over 1 GiB, the limit for JSON. JSON Lines have none.")
    try:
        text, at = data.decode(), 0
        while (at := _BETWEEN_DOCUMENTS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = json.JSONDecoder(strict=False).raw_decode(text, at)
            yield value
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{stream.name}, line {line:,} {NOT_UTF8}.") from error
    except ValueError as error:
        raise InputError(f"{stream.name} is truncated or is not valid JSON: {error}.") from error
    except RecursionError:
        raise InputError(f"{stream.name} {_TOO_DEEP}.") from None


def open_documents(name: str, documents: Iterable[Any], told: Collection[str] = ()) -> Sheet:
    """Decoded JSON. Its rows are numbered, as they have no lines."""
    batches, kinds, number = [Records(name)], set(), 0
    for document in documents:
        for value in _unwrapped(document):
            kind, rows = _rows_in(value, name)
            kinds.add(kind)
            for row in rows:
                number += 1
                _add(batches[-1], number, kind, row)
                if number % BATCH_ROWS == 0:
                    batches.append(Records(name))
    header = list(dict.fromkeys(chain.from_iterable(records.keys() for records in batches)))

    def parts(names: Sequence[str]) -> Iterator[Part]:
        return (partial(records.batch, wanted_keys(names, header, told)) for records in batches)

    return Sheet(min(kinds, default="JSON"), header, parts, unit="row", open_ended=True)


def _unwrapped(document: Any) -> list[Any]:
    """The rows of `[...]` or of `{"photos": [...]}`; any other object stands for itself."""
    if isinstance(document, dict) and "features" not in document:
        lists = [key for key, value in document.items() if _are_objects(value)]
        if len(lists) == 1 and not known_count(document.keys() - {*lists, "title", "name"}):
            return list(document[lists[0]])
    return document if isinstance(document, list) else [document]


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _rows_in(value: Any, source: str) -> tuple[str, Iterable[Any]]:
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


def _add(records: Records, line: int, kind: str, value: Any) -> None:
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
        raise InputError(_TOO_DEEP)
    row: Record = {}
    for key, cell in value.items():
        if type(cell) is dict:
            row |= {f"{key}.{inner}": leaf for inner, leaf in _flat(cell, depth + 1).items()}
        else:
            row[key] = cell
    return row


def _open_lines(stream: ByteStream, told: Collection[str]) -> Sheet:
    blocks = _line_blocks(stream)
    first = next(blocks)
    sample_lines = first[1].split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    sample, kind = _parse_lines(stream.name, 1, sample_lines)
    header = sample.keys()
    types = {key: cells.type for key, cells in sample.batch(bool).columns.items()}
    flat = kind == "JSON" and not any(map(pa.types.is_struct, types.values()))

    def parts(names: Sequence[str]) -> Iterator[Part]:
        is_wanted = wanted_keys(names, header, told)
        for line, block in chain([first], blocks):
            yield partial(_lines_batch, stream.name, line, block, types if flat else {}, is_wanted)

    form = "JSON Lines" if kind == "JSON" else f"{kind}, a value a line"
    return Sheet(form, header, parts, open_ended=True)


def _line_blocks(stream: ByteStream) -> Iterator[tuple[int, bytes]]:
    line, rest = 1, b""
    for block in stream.blocks():
        whole, end, rest = (rest + block).rpartition(b"\n")
        if len(rest) > limits.ROW_BYTES:
            raise InputError(f"{stream.name}, line {line:,}: the row {limits.LONG_ROW}.")
        if end:
            yield line, whole
            line += _line_count(whole)
    if rest:
        yield line, rest


def _line_count(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) + 1


def _lines_batch(
    name: str, line: int, block: bytes, types: dict[str, Any], is_wanted: Callable[[str], bool]
) -> Batch:
    """Arrow reads a block whose rows have the first rows' keys and types; Python, any other."""
    if types and is_utf8(np.frombuffer(block, np.uint8)):
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(block),
                pyarrow.json.ReadOptions(False, max(len(block) + 1, BATCH_BYTES)),
                pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="error"),
            )
            table.validate(full=True)
            if len(table) == _line_count(block):
                columns = {key: unchunked(table[key]) for key in filter(is_wanted, types)}
                return Batch(columns, np.arange(line, line + len(table)))
        except pa.ArrowException:
            pass
    return _parse_lines(name, line, block.split(b"\n"))[0].batch(is_wanted)


def _parse_lines(name: str, first_line: int, lines: list[bytes]) -> tuple[Records, str]:
    records, kinds = Records(name), set()
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        try:
            value = json.loads(line.decode(), strict=False)
        except UnicodeDecodeError:
            problem = NOT_UTF8
        except ValueError as error:
            problem = f"is not valid JSON ({getattr(error, 'msg', error)})"
        except RecursionError:
            problem = _TOO_DEEP
        else:
            kind, rows = _rows_in(value, f"{name}, line {number:,}")
            kinds.add(kind)
            for row in rows:
                _add(records, number, kind, row)
            continue
        records.rejects.append(Reject(number, problem, "", excerpt(line)))
    return records, min(kinds, default="JSON")
