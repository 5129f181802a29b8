"""JSON as batches of rows: a value a line, one long array, or whole documents."""

import gc
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from semtype.core.arrays import TEXT, Array, unchunked
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import BATCH_BYTES, BATCH_ROWS, Batch, Part, Reject, Sheet, excerpt
from semtype.formats.json_arrays import Items, array_items, array_opening
from semtype.formats.json_values import TOO_DEEP, add_row, rows_in, unwrapped
from semtype.formats.records import Records, wanted_keys
from semtype.formats.streams import NOT_UTF8, ByteStream, is_utf8

_SAMPLE_LINES = 2000
_POINT = pa.struct({"type": TEXT, "coordinates": pa.list_(pa.float64())})
_BETWEEN_DOCUMENTS = re.compile(r"(?:\s|\);?|jsonFlickrApi\()*")


def open_json(stream: ByteStream, told: Collection[str]) -> Sheet:
    """Stream a value a line or a long array, or else read the whole as one or more documents."""
    lines = stream.head().split(b"\n", 3)
    if len(lines) == 1:
        lines = stream.head(limits.ROW_BYTES).split(b"\n", 3)
    whole = [_is_object(line) for line in lines[:3]] if any(map(bytes.strip, lines[1:])) else []
    if whole[:1] == [True] or whole[1:] == [True, True]:
        return _open_lines(stream, told)
    if len(stream.head(BATCH_BYTES)) == BATCH_BYTES and (opening := array_opening(stream.head())):
        return _open_array(stream, opening, told)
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


def _documents(stream: ByteStream, start: bytes = b"") -> Iterator[Any]:
    data = start + stream.read(limits.JSON_DOCUMENT_BYTES + 1)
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
        raise InputError(f"{stream.name} {TOO_DEEP}.") from None


def open_documents(name: str, documents: Iterable[Any], told: Collection[str] = ()) -> Sheet:
    """Decoded JSON. Its rows are numbered, as they have no lines."""
    batches, kinds, number = [Records(name)], set(), 0
    for document in documents:
        for value in unwrapped(document):
            kind, rows = rows_in(value, name)
            kinds.add(kind)
            for row in rows:
                number += 1
                add_row(batches[-1], number, kind, row)
                if number % BATCH_ROWS == 0:
                    batches.append(Records(name))
    header = list(dict.fromkeys(chain.from_iterable(records.keys() for records in batches)))

    def parts(names: Sequence[str]) -> Iterator[Part]:
        return (partial(records.batch, wanted_keys(names, header, told)) for records in batches)

    return Sheet(min(kinds, default="JSON"), header, parts, unit="row", open_ended=True)


def _open_lines(stream: ByteStream, told: Collection[str]) -> Sheet:
    blocks = _line_blocks(stream)
    first = next(blocks)
    sample = first[1].split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    kind, header, schema = _layout(stream.name, sample)

    def batch(line: int, block: bytes, is_wanted: Callable[[str], bool]) -> Batch:
        quick = _arrow_batch(block, np.arange(_line_count(block)) + line, schema, kind, is_wanted)
        return quick or _parse_lines(stream.name, line, block.split(b"\n"))[0].batch(is_wanted)

    def parts(names: Sequence[str]) -> Iterator[Part]:
        for line, block in chain([first], blocks):
            yield partial(batch, line, block, wanted_keys(names, header, told))

    form = "JSON Lines" if kind == "JSON" else f"{kind}, a value a line"
    return Sheet(form, header, parts, open_ended=True)


def _open_array(stream: ByteStream, opening: bytes, told: Collection[str]) -> Sheet:
    stream.read(len(opening))
    blocks = array_items(stream)
    first = next(blocks)
    kind, header, schema = _layout(stream.name, first.each()[:_SAMPLE_LINES])

    def batch(items: Items, is_wanted: Callable[[str], bool]) -> Batch:
        numbers = np.arange(len(items.offsets) - 1) + items.first
        quick = _arrow_batch(items.data, numbers, schema, kind, is_wanted)
        return quick or _parse_lines(stream.name, items.first, items.each())[0].batch(is_wanted)

    def parts(names: Sequence[str]) -> Iterator[Part]:
        for items in chain([first], blocks):
            yield partial(batch, items, wanted_keys(names, header, told))
        documents = _documents(stream, opening)
        next(documents)  # the rest of this one, which must be valid too
        yield from open_documents(stream.name, documents, told).parts(names)

    return Sheet(kind, header, parts, unit="row", open_ended=True)


def _layout(name: str, sample: list[bytes]) -> tuple[str, list[str], pa.Schema | None]:
    """The first values' kind and keys, and a schema with which Arrow may read others like them."""
    records, kind = _parse_lines(name, 1, sample)
    types = {key: cells.type for key, cells in records.batch(bool).columns.items()}
    schema = None
    if kind == "JSON" and types and not any(map(pa.types.is_struct, types.values())):
        schema = pa.schema(types)
    elif kind == "GeoJSON":
        properties = {key: cells for key, cells in types.items() if key not in ("lat", "lon")}
        feature = {"type": TEXT, "geometry": _POINT, "properties": pa.struct(properties)}
        schema = pa.schema(feature | ({"id": types["id"]} if "id" in types else {}))
        if any(key.lower() in ("lat", "lon") for key in properties):
            schema = None
    return kind, records.keys(), schema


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


def _arrow_batch(
    block: bytes,
    lines: Array,
    schema: pa.Schema | None,
    kind: str,
    is_wanted: Callable[[str], bool],
) -> Batch | None:
    """Arrow reads a block whose rows have the first rows' keys and types; None for any other."""
    if schema is None or not is_utf8(np.frombuffer(block, np.uint8)):
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(False, max(len(block) + 1, BATCH_BYTES)),
            pyarrow.json.ParseOptions(schema, True, "error"),
        )
        table.validate(full=True)
        columns = {key: unchunked(table[key]) for key in table.column_names}
        columns = _point_columns(columns) if kind == "GeoJSON" else columns
    except pa.ArrowException:
        return None
    if len(table) != len(lines) or not columns:
        return None
    return Batch({key: columns[key] for key in filter(is_wanted, columns)}, lines)


def _point_columns(features: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Features' properties, ids and places; no columns if any has a geometry that is no point."""
    geometry, properties = features["geometry"], features["properties"]
    shape, position = geometry.flatten()
    points = pc.and_(pc.equal(shape, "Point"), position.is_valid()).true_count
    if points + geometry.null_count < len(geometry) or features["type"].null_count:
        return {}
    columns = dict(
        zip((field.name for field in properties.type), properties.flatten(), strict=True)
    )
    if "id" in features:
        columns["id"] = pc.coalesce(columns["id"], features["id"])
    return columns | {"lat": pc.list_element(position, 1), "lon": pc.list_element(position, 0)}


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
            problem = TOO_DEEP
        else:
            kind, rows = rows_in(value, f"{name}, line {number:,}")
            kinds.add(kind)
            for row in rows:
                add_row(records, number, kind, row)
            continue
        records.rejects.append(Reject(number, problem, "", excerpt(line)))
    return records, min(kinds, default="JSON")
