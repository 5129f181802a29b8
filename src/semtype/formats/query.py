"""Queries as TOML. The keys of the file are the fields of the classes in `semtype.core.query`."""

import dataclasses
import datetime as dt
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_origin

import tomli_w

from semtype.core.errors import InputError
from semtype.core.outputs import PathLike, output_file
from semtype.core.query import Query, ScheduledEvent, Topic, Venue, entry_name, refuse, unknown
from semtype.formats import limits

_SECTIONS = {"topics": Topic, "venues": Venue, "events": ScheduledEvent}
_EXPECTED = {
    str: "text in quotes",
    float: "a number",
    dt.date: "a date like 2009-05-27",
    dt.time: "a time like 20:45:00",
    dt.datetime: "a date and time like 2009-05-27T20:45:00",
}


def read_query(path: PathLike) -> Query:
    """Read and check a query. Every mistake is refused with its entry named."""
    with Path(path).open("rb") as file:
        content = file.read(limits.QUERY_BYTES + 1)
    if len(content) > limits.QUERY_BYTES:
        raise InputError(f"{path} is too large for a query: the limit is 16 MB.")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    mistakes: list[str] = []
    query = _entry(Query, document, "", mistakes)
    refuse(str(path), mistakes)
    query.check(str(path))
    return query


def write_query(query: Query, path: PathLike, comment: str = "") -> None:
    """Save a query as TOML, unchecked so that it may be a draft. `comment` heads the text."""
    lines = ["".join(filter(str.isprintable, line)) for line in comment.splitlines()]
    blocks = ["".join(f"# {line}".rstrip() + "\n" for line in lines), _table(query)]
    for section in _SECTIONS:
        blocks += [f"[[{section}]]\n{_table(entry)}" for entry in getattr(query, section)]
    with output_file(path) as file:
        file.write("\n".join(filter(None, blocks)).encode())


def _table(entry: Any) -> str:
    values = vars(entry).items()
    return tomli_w.dumps({k: v for k, v in values if k not in _SECTIONS and v not in (None, ())})


def _entry(kind: Any, table: dict[str, Any], place: str, mistakes: list[str]) -> Any:
    """A TOML table as an instance of a class, or None once there are mistakes."""
    fields, values = {field.name: field for field in dataclasses.fields(kind)}, dict[str, Any]()
    mistakes += [place + unknown("key", key, fields) for key in table if key not in fields]
    for name, field in fields.items():
        if (value := table.get(name)) is None:
            if field.default is dataclasses.MISSING:
                mistakes.append(f"{place}the key {name!r} is missing")
        elif name not in _SECTIONS:
            try:
                values[name] = _convert(value, field.type)
            except ValueError as error:
                shown = repr(value) if isinstance(value, str) else value
                mistakes.append(f"{place}{name} must be {error}, not {shown!s:.60}")
        elif isinstance(value, list) and all(isinstance(each, dict) for each in value):
            values[name] = ()
            for number, each in enumerate(value, 1):
                label = entry_name(name, number, each.get("name", each.get("title")))
                values[name] += (_entry(_SECTIONS[name], each, f"{label}: ", mistakes),)
        else:
            mistakes.append(f"each entry of {name} must begin with [[{name}]]")
    return None if mistakes else kind(**values)


def _convert(value: Any, annotation: Any) -> Any:
    if get_origin(annotation) is tuple:
        values = [value] if isinstance(value, str) else value
        if isinstance(values, list) and all(isinstance(each, str) for each in values):
            return tuple(values)
        raise ValueError('a list of text like ["one", "two"]')
    kinds = [kind for kind in _EXPECTED if kind in (get_args(annotation) or (annotation,))]
    if type(value) is int and float in kinds and abs(value) < 2**53:
        return float(value)
    for kind in kinds if isinstance(value, str) and str not in kinds else ():  # in quotes
        with suppress(ValueError):
            return _convert(getattr(kind, "fromisoformat", kind)(value.strip()), annotation)
    if type(value) in kinds:  # as with photos, a UTC offset is dropped
        return value.replace(tzinfo=None) if hasattr(value, "tzinfo") else value
    raise ValueError(" or ".join(_EXPECTED[kind] for kind in kinds))
