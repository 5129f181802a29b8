"""What a user can say about an input that the input does not say itself. Light to import."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from semtype.errors import InputError
from semtype.outputs import PathLike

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
        list_separator: one character, "space" or "none". By default, each column's prevailing one.
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/05/09.
        encoding: of text that is not UTF-8.
        sheet: the sheet of a workbook. By default, the one with the most known columns.
        skip_bad_rows: go on past unreadable rows, count them and add them to `bad_rows`.
        bad_rows_file: where to list those rows as well.
    """

    column_names: Mapping[str, str] = field(default_factory=dict)
    list_separator: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False
    bad_rows_file: PathLike | None = None
    bad_rows: list[BadRow] = field(default_factory=list, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--date-order is dmy, mdy or ymd, not {self.date_order!r}.")
        if self.separator is not None and len(self.separator.encode()) > 1:
            raise InputError(
                "--list-separator is one ASCII character, 'space' or 'none', "
                f"not {self.list_separator!r}."
            )
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(
                f"--encoding {self.encoding} is unknown. Examples: cp1252, utf-16, shift_jis."
            ) from None

    @property
    def separator(self) -> str | None:
        """`list_separator` as a character; empty for no splitting, None if not given."""
        return _SEPARATOR_NAMES.get(self.list_separator or "", self.list_separator)


def with_keywords(options: ReadOptions | None, keywords: Mapping[str, Any]) -> ReadOptions:
    """The options, or the defaults, with those given as keywords on top."""
    return replace(options or ReadOptions(), **keywords)
