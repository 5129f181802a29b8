"""What a user can say about an input that the input does not say itself. Light to import."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.formats.values.columns import NAMES

LISTS = ("tags", "types", "photo_ids")
DATE_ORDERS = ("dmy", "mdy", "ymd")
_SEPARATOR_NAMES = {"none": "", "space": " ", "tab": "\t", "\\t": "\t"}


class BadRow(NamedTuple):
    """A row that could not be read. `line` is a row number in formats that have no lines."""

    file: str
    line: int
    column: str
    value: str
    problem: str


@dataclass(frozen=True)
class ReadOptions:
    """How to read photos and events. The defaults suit most files.

    Attributes:
        column_names: semtype's name to the file's, as in `{"lat": "y", "tags": "name+category"}`.
            A key such as `photos.lat` applies to one input, and an empty value ignores a column.
        list_separator: one character, "space" or "none"; as in "types=none", for one column.
            By default, each column's prevailing one.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/05/09.
        timezone: such as "Europe/Paris". Unix and UTC times are turned into its wall clock.
        encoding: of text that is not UTF-8.
        sheet: the sheet of a workbook. By default, the one with the most known columns.
        merge_types: give an event the types of all its rows, where those disagree.
        replace_types: where several files give an event's types, take those of the last.
        skip_bad_rows: go on past unreadable rows, count them and add them to `bad_rows`.
        bad_rows_file: where to list those rows as well.
    """

    column_names: Mapping[str, str] = field(default_factory=dict)
    list_separator: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    merge_types: bool = False
    skip_bad_rows: bool = False
    bad_rows_file: PathLike | None = None
    timezone: str | None = None
    replace_types: bool = False
    bad_rows: list[BadRow] = field(default_factory=list, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--date-order is dmy, mdy or ymd, not {self.date_order!r}.")
        if any(len((self.separator_of(name) or "").encode()) > 1 for name in LISTS):
            raise InputError(
                "--list-separator is one ASCII character, 'space' or 'none', perhaps after "
                f"tags=, types= or photo_ids=, not {self.list_separator!r}."
            )
        if self.merge_types and self.replace_types:
            raise InputError("Give --merge-types or --replace-types, not both.")
        if self.timezone and not re.fullmatch(r"[+-][01]\d:[0-5]\d", self.timezone):
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise InputError(
                    f"--timezone {self.timezone} is unknown. Examples: Europe/Paris, UTC, +05:30."
                ) from None
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(
                f"--encoding {self.encoding} is unknown. Examples: cp1252, utf-16, shift_jis."
            ) from None

    def told_for(self, entry: object, *roles: str) -> dict[str, str]:
        """The `--column` entries for an input in these roles. The narrower entry wins."""
        told = {}
        for key in sorted(self.column_names, key=lambda key: "." in key):
            scope, _, name = key.rpartition(".")
            if name not in NAMES:
                raise InputError(f"--column {key}: semtype's columns are {', '.join(NAMES)}.")
            if scope in ("", *roles, *scopes_of(entry)):
                told[name] = self.column_names[key]
        return told

    def separator_of(self, name: str) -> str | None:
        """The character given for a list column; empty for no splitting, None if not given."""
        scope, _, mark = (self.list_separator or "").partition("=")
        if scope not in LISTS:
            scope, mark = name, self.list_separator or ""
        return _SEPARATOR_NAMES.get(mark, mark) if mark and scope == name else None


def scopes_of(entry: object) -> list[str]:
    """The names by which `--column test.lat=y` can mean this input."""
    return [entry.name, entry.stem, entry.name.partition(".")[0]] if isinstance(entry, Path) else []


def with_keywords(options: ReadOptions | None, keywords: Mapping[str, Any]) -> ReadOptions:
    """The options, or the defaults, with those given as keywords on top."""
    return replace(options or ReadOptions(), **keywords)
