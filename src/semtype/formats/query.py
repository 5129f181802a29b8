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

_SECTIONS = {"topics": Topic, "venues": Venue, "events": ScheduledEvent}
_LARGEST_BYTES = 16 * 2**20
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
        content = file.read(_LARGEST_BYTES + 1)
    if len(content) > _LARGEST_BYTES:
        raise InputError(f"{path} is too large for a query: the limit is 16 MB.")
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error

    mistakes: list[str] = []
    sections: dict[str, Any] = {}
    for section, kind in _SECTIONS.items():
        tables = document.pop(section, [])
        if not (isinstance(tables, list) and all(isinstance(t, dict) for t in tables)):
            mistakes.append(f"each entry of {section} must begin with [[{section}]]")
            continue
        entries = []
        for number, table in enumerate(tables, 1):
            values, faults = _values(kind, table)
            name = entry_name(section, number, table.get("name", table.get("title")))
            mistakes += [f"{name}: {fault}" for fault in faults]
            entries.append(None if faults else kind(**values))
        sections[section] = tuple(entries)
    period, faults = _values(Query, document)
    refuse(str(path), faults + mistakes)
    query = Query(**period, **sections)
    query.check(str(path))
    return query


def format_query(query: Query, comment: str = "") -> str:
    """A query as TOML, unchecked so that a draft can be saved. `comment` heads the text."""
    lines = ["".join(filter(str.isprintable, line)) for line in comment.splitlines()]
    blocks = ["".join(f"# {line}".rstrip() + "\n" for line in lines), _table(query)]
    for section in _SECTIONS:
        blocks += [f"[[{section}]]\n{_table(entry)}" for entry in getattr(query, section)]
    return "\n".join(filter(None, blocks))


def write_query(query: Query, path: PathLike, comment: str = "") -> None:
    """Save `format_query(query, comment)`."""
    with output_file(path) as file:
        file.write(format_query(query, comment).encode())


def _table(entry: Any) -> str:
    values = vars(entry).items()
    return tomli_w.dumps({k: v for k, v in values if k not in _SECTIONS and v not in (None, ())})


def _values(kind: Any, table: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A TOML table as the arguments of a class, and its mistakes."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    faults = [unknown("key", key, fields) for key in table if key not in fields]
    values = {}
    for name, field in fields.items():
        if name in table:
            try:
                values[name] = _convert(table[name], field.type)
            except ValueError as error:
                shown = repr(table[name]) if isinstance(table[name], str) else str(table[name])
                faults.append(f"{name} must be {error}, not {shown:.60}")
        elif field.default is dataclasses.MISSING:
            faults.append(f"the key {name!r} is missing")
    return values, faults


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
