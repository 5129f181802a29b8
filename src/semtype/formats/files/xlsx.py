"""Excel workbooks (.xlsx): the sheet with the most known columns, read as if saved as TSV."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Collection
from typing import Any, BinaryIO

from semtype.core.errors import InputError, require_extra
from semtype.formats import limits
from semtype.formats.batches import Sheet
from semtype.formats.files.delimited import open_delimited
from semtype.formats.files.headers import SEARCH_ROWS
from semtype.formats.files.streams import ByteStream
from semtype.formats.values.columns import known_count

_COLUMN = re.compile(r"""r(?<=\sr)\s*=\s*["']([A-Za-z]{1,9})\d""")
_ROW = re.compile(r"""r(?<=\sr)\s*=\s*["'][A-Za-z]*(\d{1,12})""")


def open_workbook(file: BinaryIO, wanted: str | None, told: Collection[str]) -> Sheet:
    """Open one sheet of a workbook."""
    try:
        _check_archive(file)
        require_extra("xlsx", "Reading a workbook")
        sheets = _sheets(file, wanted)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
        raise InputError(f"it is a truncated or damaged workbook: {error}") from error
    if not (heads := [(t, n) for t in sheets for n in range(min(len(sheets[t]), SEARCH_ROWS))]):
        raise InputError("it is empty, with no header row.")
    title, header = max(heads, key=lambda at: known_count(map(str, sheets[at[0]][at[1]]), told))
    for row in sheets[title][: header + 1]:  # a name may be wrapped in its cell
        row[:] = [" ".join(_text(cell).split()) for cell in row]
    text = io.StringIO()
    rows = (map(_text, row) for row in sheets.pop(title))
    csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL).writerows(rows)
    sheet = open_delimited(ByteStream(io.BytesIO(text.getvalue().encode()).read), told, "row")
    sheet.format = f"xlsx, sheet {title!r}"
    if others := [repr(other) for other in sheets if sheets[other]]:
        sheet.notes.append(f"other sheets, read only with --sheet: {', '.join(others)}")
    return sheet


def _check_archive(file: BinaryIO) -> None:
    """Refuse what would exhaust memory: calamine unpacks whole sheets into dense grids."""
    archive = zipfile.ZipFile(file)
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError("it is a ZIP archive but no xlsx workbook. Unpack it first.")
    limits.refuse_bomb(file.seek(0, 2), sum(part.file_size for part in archive.infolist()))
    if (cells := sum(_grid_cells(archive, p) for p in archive.infolist())) > limits.WORKBOOK_CELLS:
        raise InputError(
            f"it spans {cells:,} cells, and the limit is {limits.WORKBOOK_CELLS:,}. "
            "Clear stray cells far from the table, or save it as CSV."
        )


def _grid_cells(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    letters, rows = {"A"}, {"0"}
    for text in ByteStream(archive.open(part).read).texts(b">"):
        letters.update(_COLUMN.findall(text))
        rows.update(_ROW.findall(text))
    width = max(sum(ord(c) % 32 * 26**n for n, c in enumerate(name[::-1])) for name in letters)
    return max(map(int, rows)) * width


def _sheets(file: BinaryIO, wanted: str | None) -> dict[str, list[list[Any]]]:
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
        raise RuntimeError(error) from error
    if wanted is not None and not sheets:
        raise InputError(f"it has no sheet {wanted!r}, only {', '.join(book.sheet_names)}.")
    return sheets


def _text(cell: Any) -> str:
    if type(cell) is float and cell.is_integer():
        # Excel keeps 15 digits. A longer id is spelled so that it is refused as rounded.
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    return str(cell).strip()
