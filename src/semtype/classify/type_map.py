"""The file behind `--type-map`."""

import csv
import io
from pathlib import Path

from semtype.errors import InputError
from semtype.outputs import PathLike


def read_type_map(path: PathLike) -> dict[str, tuple[str, ...]]:
    """Rows of an old type and its new one (`a|b` for two, nothing to drop it), as CSV or TSV."""
    try:
        text = Path(path).read_text("utf-8-sig")
        first_line = text.lstrip().partition("\n")[0]
        delimiter = next((mark for mark in "\t;" if mark in first_line), ",")
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"The type map {path} is not UTF-8 CSV or TSV: {error}.") from error
    new_names: dict[str, tuple[str, ...]] = {}
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        if not any(cells) or [cell.casefold() for cell in cells[:2]] == ["from", "to"]:
            continue
        if len(cells) < 2 or not cells[0] or any(cells[2:]):
            raise InputError(
                f"Row {number} of the type map {path} is {delimiter.join(row)!r}. It takes two "
                "cells: a type, and its new name or nothing. Quote a name that holds a comma."
            )
        names = [name.strip() for name in cells[1].split("|") if name.strip()]
        new_names[cells[0]] = (*new_names.get(cells[0], ()), *names)
    return new_names
