"""From what a user names (files, folders, standard input, data frames) to opened sheets."""

import io
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from semtype.core import progress
from semtype.core.errors import InputError
from semtype.formats.batches import Sheet
from semtype.formats.columnar import open_frame, open_parquet
from semtype.formats.delimited import open_delimited
from semtype.formats.options import ReadOptions
from semtype.formats.streams import ByteStream, as_utf8, unpacked
from semtype.formats.yfcc import open_yfcc

Source = Any  # a path, "-", a data frame, or a list of these
TextOpener = Callable[[ByteStream, Collection[str]], Sheet | None]

_XML = re.compile(rb"\s*<[?!A-Za-z]")
_JSON = re.compile(rb'\s*(jsonFlickrApi\()?(\{\s*["}]|\[\s*[{\[\]])')
_PACKED_ENDINGS = {".gz", ".bz2", ".xz", ".zst", ".lz4"}
_TABLE_ENDINGS = {
    ".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ".geojson", ".xml", ".parquet",
    ".pq", ".xlsx",
}  # fmt: skip


def list_inputs(source: Source) -> list[Any]:
    """The paths and data frames that a source stands for."""
    if isinstance(source, list | tuple):
        if not source:
            raise InputError("No input was given.")
        return [entry for part in source for entry in list_inputs(part)]
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = Path(source)
    if str(path) != "-" and not path.exists():
        raise InputError(f"{path} does not exist.")
    if str(path) == "-" or not path.is_dir():
        return [path]
    files = sorted(f for f in path.rglob("*") if _is_table(f.relative_to(path)) and f.is_file())
    if not files:
        raise InputError(f"The folder {path} holds no {', '.join(sorted(_TABLE_ENDINGS))} file.")
    return files


def _is_table(path: Path) -> bool:
    name = path.name.lower()
    if any(part.startswith((".", "_", "~$")) for part in path.parts):
        return False
    if name.startswith(("readme", "license")) or name.endswith(".bad-rows.csv"):
        return False
    return path.suffix.lower() in _TABLE_ENDINGS | _PACKED_ENDINGS or name.startswith("yfcc100m")


def name_of(entry: Any) -> str:
    """What messages call an input."""
    if not isinstance(entry, Path):
        return entry.format if isinstance(entry, Sheet) else "the data frame"
    return "standard input" if str(entry) == "-" else str(entry)


@contextmanager
def open_sheet(
    entry: Any, options: ReadOptions, headless: TextOpener | None, names: Collection[str] = ()
) -> Iterator[Sheet]:
    """Open an input in the format that its content shows, and report progress as it is read.

    `headless` gets the first look at plain text. `names` are further names a header may have.
    """
    if not isinstance(entry, Path):
        yield entry if isinstance(entry, Sheet) else open_frame(entry)
        return
    told = [*options.column_names.values(), *names]
    name, regular = name_of(entry), str(entry) != "-" and entry.is_file()
    with ExitStack() as stack:
        file = sys.stdin.buffer if str(entry) == "-" else stack.enter_context(entry.open("rb"))
        size = entry.stat().st_size if regular else None
        advance = stack.enter_context(progress.task(f"Reading {Path(name).name}", size))
        stream, codec = unpacked(name, file, advance)

        def whole() -> BinaryIO:
            return file if regular and not codec else io.BytesIO(b"".join(stream.blocks()))

        if stream.head(8).startswith(b"\x89HDF"):
            raise InputError(f"{name} is an HDF5 file, such as a corpus or a model, not a table.")
        if stream.head(4) == b"\xd0\xcf\x11\xe0":
            raise InputError(f"{name} is an old or encrypted workbook. Save it as .xlsx or .csv.")
        if stream.head(4) == b"PAR1":
            sheet = open_parquet(name, whole(), advance)
        elif stream.head(4) == b"PK\x03\x04":
            from semtype.formats.workbooks import open_workbook

            sheet = open_workbook(name, whole(), options.sheet, told)
        else:
            sheet = _open_text(as_utf8(stream, options.encoding), told, headless)
        sheet.format += f" ({codec})" if codec else ""
        yield sheet


def _open_text(stream: ByteStream, told: list[str], headless: TextOpener | None) -> Sheet:
    endings = set(Path(stream.name.lower()).suffixes[-2:])
    if _XML.match(stream.head()) and not endings & {".csv", ".tsv"}:
        from semtype.formats.xml_photos import open_xml

        return open_xml(stream, told)
    if _JSON.match(stream.head()) or endings & {".json", ".jsonl", ".geojson"}:
        from semtype.formats.json_rows import open_json

        return open_json(stream, told)
    sheet = open_yfcc(stream) or (headless(stream, told) if headless else None)
    return sheet or open_delimited(stream, told)
