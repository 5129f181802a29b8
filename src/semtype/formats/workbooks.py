"""Excel workbooks (.xlsx): the sheet and the header row that show the most known columns."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT
from semtype.core.errors import InputError, require_extra
from semtype.formats import limits, margins
from semtype.formats.batches import BATCH_BYTES, BATCH_ROWS, Batch, Part, Sheet
from semtype.formats.columns import distinct_names, known_count

_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d{1,12})""")


def open_workbook(name: str, file: BinaryIO, wanted: str | None, told: Collection[str]) -> Sheet:
    """Read one sheet as text, the way that it would be saved as CSV."""
    _check_archive(name, file)
    require_extra("xlsx", f"Reading {name}")
    sheets = _sheets(name, file, wanted)
    candidates = [
        (known_count(map(str, row), told), title, number)
        for title, rows in sheets.items()
        for number, row in enumerate(rows[: margins.HEADER_SEARCH_ROWS])
        if any(cell != "" for cell in row)
    ]
    if not candidates:
        raise InputError(f"{name} is empty: it has no header row.")
    _, title, number = max(candidates, key=lambda candidate: candidate[0])
    rows = sheets[title]
    header = distinct_names(_text(cell) or "" for cell in rows[number])
    filled = [n for n in range(number + 1, len(rows)) if rows[n].count("") < len(rows[n])]
    notes = [f"rows above the header, passed over: {number}"] if number else []
    left = next(place for place, cell in enumerate(rows[number]) if cell != "")
    if filled and margins.is_units_row([str(cell) for cell in rows[filled[0]][left:]]):
        filled, notes = filled[1:], [*notes, margins.UNITS_NOTE]
    if filled and margins.is_totals_row([str(cell) for cell in rows[filled[-1]][left:]]):
        filled, notes = filled[:-1], [*notes, margins.TOTALS_NOTE]

    def batch(names: Sequence[str], numbers: list[int]) -> Batch:
        places = {name: place for place, name in enumerate(header) if name in names}
        cells = {c: pa.array([_text(rows[n][p]) for n in numbers], TEXT) for c, p in places.items()}
        return Batch(cells, np.array(numbers) + 1)

    def parts(names: Sequence[str]) -> Iterator[Part]:
        for start in range(0, len(filled), BATCH_ROWS):
            yield partial(batch, names, filled[start : start + BATCH_ROWS])

    if others := [repr(other) for other in sheets if other != title and sheets[other]]:
        notes.append(f"other sheets, read only with --sheet: {', '.join(others)}")
    return Sheet(f"xlsx, sheet {title!r}", header, parts, notes, "row", typed_by_hand=True)


def _check_archive(name: str, file: BinaryIO) -> None:
    """Refuse what would exhaust memory: calamine unpacks whole sheets into dense grids."""
    try:
        archive = zipfile.ZipFile(file)
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name} is a ZIP archive but no xlsx workbook. Unpack it first.")
        if limits.is_bomb(file.seek(0, 2), sum(part.file_size for part in archive.infolist())):
            raise InputError(f"{name} {limits.BOMB}.")
        cells = sum(_grid_cells(archive, part) for part in archive.infolist())
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise _damaged(name, error) from error
    if cells > limits.WORKBOOK_CELLS:
        raise InputError(
            f"{name} spans {cells:,} cells, and the limit is {limits.WORKBOOK_CELLS:,}. "
            "Clear stray cells far from the table, or save it as CSV."
        )


def _grid_cells(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    letters, height, tail = {b"A"}, 0, b""
    with archive.open(part) as content:
        for block in iter(partial(content.read, BATCH_BYTES), b""):
            if references := _CELL.findall(tail + block):
                columns, rows = zip(*references, strict=True)
                letters.update(columns)
                height = max(height, *map(int, set(rows)))
            tail = block[-64:]
    last = max(letters, key=lambda column: (len(column), column.upper())).upper()[:9]
    return height * sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))


def _sheets(name: str, file: BinaryIO, wanted: str | None) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        titles = [t for t in book.sheet_names if wanted is None or t.lower() == wanted.lower()]
        grids = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        sheets = {grid.name: grid.to_python(skip_empty_area=False) for grid in grids}
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise _damaged(name, error) from error
    if wanted is not None and not sheets:
        raise InputError(f"{name} has no sheet {wanted!r}, only {', '.join(book.sheet_names)}.")
    return sheets


def _damaged(name: str, error: BaseException) -> InputError:
    return InputError(f"{name} is a truncated or damaged workbook: {error}")


def _text(cell: Any) -> str | None:
    if type(cell) is str:
        return cell.strip() or None
    if type(cell) is float and cell.is_integer():
        # Excel keeps 15 digits. A longer id is spelled so that it is refused as rounded.
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    return str(cell)
