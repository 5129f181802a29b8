"""From what a user names (files, folders, standard input, data frames) to opened sheets."""

import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from semtype.core import progress
from semtype.core.errors import InputError
from semtype.formats.batches import Sheet
from semtype.formats.files import folders
from semtype.formats.files.delimited import open_delimited
from semtype.formats.files.json import open_json
from semtype.formats.files.parquet import open_frame, open_parquet
from semtype.formats.files.sed import open_sed_run
from semtype.formats.files.streams import ByteStream, as_utf8, unpacked
from semtype.formats.files.xlsx import open_workbook
from semtype.formats.files.yfcc import open_yfcc
from semtype.formats.options import ReadOptions
from semtype.formats.values.columns import known_count

Source = Any  # a path, "-", a data frame, or a list of these

_XML = re.compile(rb"\s*<[?!A-Za-z]")
_JSON = re.compile(rb'\s*(jsonFlickrApi\()?(\{\s*["}]|\[\s*[{\[\]])')
_REFUSALS = {
    b"\x89HDF": "it is an HDF5 file, such as a corpus or a model, not a table.",
    b"\xd0\xcf\x11\xe0": "it is an old or encrypted workbook. Save it as .xlsx or .csv.",
}


def list_inputs(source: Source, options: ReadOptions) -> tuple[list[Any], list[str]]:
    """The paths and data frames that a source stands for, and a note of the files passed over."""
    entries = list(source) if isinstance(source, list | tuple) else [source]
    entries = [Path(e) if isinstance(e, str | os.PathLike) else e for e in entries]
    paths = [entry for entry in entries if isinstance(entry, Path) and str(entry) != "-"]
    for path in (path for path in paths if not path.exists()):
        raise InputError(f"{path} does not exist.")
    if not entries:
        raise InputError("No input was given.")
    found, passed, is_table = list[Any](), list[Path](), partial(_is_table, options)
    for entry in entries:
        is_folder = isinstance(entry, Path) and entry.is_dir()
        found += folders.tables_in(entry, is_table, passed) if is_folder else [entry]
    return folders.with_sidecars_joined(found, passed), folders.passed_notes(passed)


def _is_table(options: ReadOptions, path: Path) -> bool:
    with suppress(InputError), open_sheet(path, options, sed_runs=True) as sheet:
        by_position = sheet.first_row and any(map(str.isdigit, options.column_names.values()))
        return bool(by_position) or known_count(sheet.header, options.column_names.values()) > 1
    return False


def name_of(entry: Any) -> str:
    """What messages call an input."""
    if not isinstance(entry, Path):
        return entry.name if isinstance(entry, Sheet) else "the data frame"
    return "standard input" if str(entry) == "-" else str(entry)


@contextmanager
def open_sheet(
    entry: Any, options: ReadOptions, names: Collection[str] = (), *, sed_runs: bool = False
) -> Iterator[Sheet]:
    """Open an input in the format that its content shows, and put its name before any error.

    `names` are further names that a header may have. `sed_runs` allows SED's headerless forms.
    """
    try:
        with ExitStack() as stack:
            if isinstance(entry, Path):
                told = [*options.column_names.values(), *names]
                yield _open_file(entry, options, told, sed_runs, stack)
            else:
                yield entry if isinstance(entry, Sheet) else open_frame(entry)
    except InputError as error:
        joint = "," if re.match(r"(line|row|file) \d", str(error)) else ":"
        raise type(error)(f"{name_of(entry)}{joint} {error}") from error.__cause__


def _open_file(
    path: Path, options: ReadOptions, told: list[str], sed_runs: bool, stack: ExitStack
) -> Sheet:
    regular = str(path) != "-" and path.is_file()
    file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
    size = path.stat().st_size if regular else None
    advance = stack.enter_context(progress.task(f"Reading {Path(name_of(path)).name}", size))
    raw = ByteStream(file.read, advance)
    raw.file = file if regular else None
    stream, codec = unpacked(raw, stack)
    if (magic := stream.head(4)) in _REFUSALS:
        raise InputError(_REFUSALS[magic])
    if magic.startswith(b"\xff\xd8\xff"):
        raise InputError(f"it is a picture, not a table. {folders.exiftool_advice(path.parent)}")
    if magic == b"PAR1":
        sheet = open_parquet(stream.as_file(), advance)
    elif magic == b"PK\x03\x04":
        sheet = open_workbook(stream.as_file(), options.sheet, told)
    else:
        sheet = _open_text(as_utf8(stream, options.encoding), path.name, told, sed_runs)
    sheet.format += f" ({codec})" if codec else ""
    return sheet


def _open_text(stream: ByteStream, name: str, told: list[str], sed_runs: bool) -> Sheet:
    endings = set(Path(name.lower()).suffixes[-2:])
    if ".toml" in endings:
        raise InputError("it is TOML, such as a query or settings, not a table.")
    if _XML.match(stream.head()) and not endings & {".csv", ".tsv"}:
        from semtype.formats.files.xml import open_xml  # lxml is slow to import

        return open_xml(stream)
    if _JSON.match(stream.head()) or endings & {".json", ".jsonl", ".geojson"}:
        return open_json(stream, told)
    sheet = open_yfcc(stream) or (open_sed_run(stream, name, told) if sed_runs else None)
    return sheet or open_delimited(stream, told)
