"""Rows that come as Python dicts, from XML and JSON, gathered into columns."""

import json
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice
from typing import Any

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import Batch, Part, Reject, Sheet, Wanted, excerpt
from semtype.formats.files import flickr
from semtype.formats.files.flickr import Record
from semtype.formats.files.streams import UNDECODABLE, ByteStream
from semtype.formats.values.cells import repaired

BLOCKS_A_BATCH = 16

Records = Iterable[tuple[int, Any]]  # each row's line, and its object or a `Reject`
_Row = tuple[Any, ...]  # each key's position, shared by the rows with these keys, then the values


def open_records(blocks: Iterator[Records], form: str, stream: ByteStream | None = None) -> Sheet:
    """A sheet whose header is the keys of the first rows. The first may name a narrower format."""
    groups = (chain(block, _next_blocks(blocks)) for block in blocks)
    first = next(filter(None, map(list, groups)), [])
    for value in (value for _, value in first[:1] if isinstance(value, dict)):
        narrow = "GeoJSON" if _is_feature(value) else f"Flickr {form.split()[-1]}"
        form = narrow if _is_feature(value) or flickr.is_photo(value) else form
    head = _flattened(first, stream)

    def parts(wanted: Wanted) -> Iterator[Part]:
        for rows, batch in chain([head], (_flattened(records, stream) for records in groups)):
            yield partial(_with_columns, batch, rows, wanted)

    return Sheet(form, head[1].keys, parts, open_ended=True)


def _next_blocks(blocks: Iterator[Records]) -> Records:
    """Blocks are small, so that a parser's objects are used and freed while in the cache."""
    return chain.from_iterable(islice(blocks, BLOCKS_A_BATCH - 1))


def _flattened(records: Records, stream: ByteStream | None) -> tuple[list[_Row], Batch]:
    """The readable rows, and a batch that lacks only their columns."""
    rows, lines, batch, shapes = [], [], Batch({}, np.empty(0)), dict[tuple, dict[str, int]]()
    for line, value in records:
        try:
            if type(value) is Reject:
                batch.rejects.append(value._replace(line=line))
            elif stream and stream.has_bad_bytes and ascii(UNDECODABLE)[1:-1] in ascii(value):
                raise InputError(stream.undecodable)
            elif (row := _row(value, batch.counts)) is not None:
                if (places := shapes.get(shape := tuple(row))) is None:
                    places = shapes[shape] = dict(zip(shape, count(1)))
                rows.append((places, *row.values()))
                lines.append(line)
        except InputError as error:
            batch.rejects.append(Reject(line, "", excerpt(reprlib.repr(value)), str(error)))
    if len(keys := dict.fromkeys(chain.from_iterable(shapes))) > limits.KEYS:
        raise InputError(f"its rows have over {limits.KEYS:,} keys, the limit.")
    batch.keys = [key for key in keys if key.isprintable()]  # Arrow takes no broken names
    batch.lines = np.array(lines, int)
    return rows, batch


def _is_feature(value: Record) -> bool:
    return "geometry" in value and ("properties" in value or value.get("type") == "Feature")


def _row(value: Any, counts: Counter[str]) -> Record | None:
    if not isinstance(value, dict):
        raise InputError("is not a JSON object")
    if flickr.is_photo(value):
        return flickr.photo_row(value, counts)
    if not _is_feature(value):
        return _flat(value, {}) if _is_nested(value) else value
    properties, geometry = value.get("properties") or {}, value["geometry"]
    if type(properties) is not dict:
        raise InputError("has properties that are not an object")
    row = _flat(properties, {"id": value["id"]} if "id" in value else {})
    match geometry:
        case {"coordinates": [lon, lat, *_] | [[lon, lat, *_]]} if type(lon) is not list:
            return row | {"lon": lon, "lat": lat}
        case None | {"coordinates": [] | None}:
            return {"lat": None, "lon": None} | row
    raise InputError("has a geometry that is not a Point")


def _is_nested(value: Record) -> bool:
    for cell in value.values():
        if type(cell) is dict or (type(cell) is list and cell and type(cell[0]) is dict):
            return True
    return False


def _flat(value: Record, row: Record, prefix: str = "", depth: int = 1) -> Record:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`, and `{"a": [{"b": 1}, {"b": 2}]}` as `{"a.b": [1, 2]}`."""
    if depth > limits.NESTING:
        raise InputError(limits.TOO_DEEP)
    for key, cell in value.items():
        if type(cell) is dict:
            _flat(cell, row, f"{prefix}{key}.", depth + 1)
        elif type(cell) is list and cell and type(cell[0]) is dict:
            lists: Record = {}
            for item in (item for item in cell if type(item) is dict):
                for name, leaf in _flat(item, {}, f"{prefix}{key}.", depth + 1).items():
                    lists.setdefault(name, []).extend(leaf if type(leaf) is list else [leaf])
            row |= lists
        else:
            row[prefix + key] = cell
    return row


def _with_columns(batch: Batch, rows: list[_Row], wanted: Wanted) -> Batch:
    for key in wanted(batch.keys):
        values = [row[row[0][key]] if key in row[0] else None for row in rows]
        batch.columns[key] = _column(values, batch.counts)
    return batch


def _column(values: list[Any], counts: Counter[str]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    # Arrow fails on mixed items, a huge number or half a surrogate pair.
    with suppress(ValueError, TypeError, OverflowError, pa.ArrowException):
        if len(kinds) <= 1 or kinds == {int, float}:
            return pa.array(values, TEXT if kinds <= {str} else None)
    raw = [v if v is None else _as_text(v).encode(errors="surrogatepass") for v in values]
    return repaired(pa.array(raw, pa.large_binary()), counts)


def _as_text(value: Any) -> str:
    """A list becomes JSON, which a list column reads."""
    if isinstance(value, list):
        return json.dumps([str(item) for item in value if item is not None], ensure_ascii=False)
    return str(value)
