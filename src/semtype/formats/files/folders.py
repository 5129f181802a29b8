"""The files of a folder: each is read, or named as passed over."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.files.exports import EXPORTS
from semtype.formats.files.json import open_sidecars
from semtype.formats.values.columns import listed

_PACKED = r"(\.(gz|bz2|xz|zst|lz4))?$"
_TABLE = re.compile(r"(?i)\.([ct]sv|tab|jsonl?|ndjson|geojson|parquet|pq|xlsx)" + _PACKED)
_PICTURE = re.compile(r"(?i)\.(jpe?g|heic|png|tiff?|webp|gif|dng|cr[23]|nef|arw|mov|mp4)$")
_BY_PRODUCT = re.compile(r"(?i)^(\.|~\$|_(common_)?metadata$|(readme|license)\b)|\.bad-rows\.csv$")


def tables_in(folder: Path, is_table: Callable[[Path], bool], passed: list[Path]) -> list[Path]:
    """The tables under a folder, in order of name. `is_table` judges where the name does not."""
    tables, others = list[Path](), list[Path]()
    for path in _walk(folder, {folder.resolve()}):
        may_be = not (_BY_PRODUCT.search(path.name) or _PICTURE.search(path.name))
        may_be = may_be and path.is_file() and bool(_TABLE.search(path.name) or is_table(path))
        (tables if may_be else others).append(path)
    if not tables and any(_PICTURE.search(path.name) for path in others):
        raise InputError(f"{folder} holds pictures, and no table. {exiftool_advice(folder)}")
    if not tables:
        raise InputError("\n  ".join([f"{folder} holds no table.", *passed_notes(others)]))
    passed += others
    return tables


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Files, and the folders not entered. Links are followed, but to nothing a second time."""
    for path in sorted(folder.iterdir()):
        if (real := Path(os.path.realpath(path))) not in seen:
            seen.add(real)
            is_scratch = path.name.startswith((".", "__", "_temporary", "_delta_log"))
            yield from _walk(path, seen) if path.is_dir() and not is_scratch else [path]


def with_sidecars_joined(entries: list[Any], passed: list[Path]) -> list[Any]:
    """Make one input of each export's files of a photo. Its other files describe albums."""
    objects: dict[bytes, list[Path]] = {}
    for path in (e for e in entries if isinstance(e, Path) and e.suffix.lower() == ".json"):
        content = path.read_bytes() if path.is_file() and path.stat().st_size < limits.MIB else b""
        if re.match(rb"(\xef\xbb\xbf)?\s*\{", content) and b'}\n{"' not in content:
            keys = (e.sidecar_key for e in EXPORTS if e.sidecar_key and e.sidecar_key in content)
            objects.setdefault(next(keys, b""), []).append(path)
    if not (sheets := [open_sidecars(files) for key, files in objects.items() if key]):
        return entries
    passed += objects.get(b"", [])
    joined = set().union(*objects.values())
    return [e for e in entries if not (isinstance(e, Path) and e in joined)] + sheets


def passed_notes(passed: list[Path]) -> list[str]:
    """Pictures are counted, and other files named."""
    names = [str(path) for path in passed if not _PICTURE.search(path.name)]
    if pictures := len(passed) - len(names):
        names.insert(0, f"{pictures:,} pictures or videos")
    return [f"files passed over: {listed(names)}"] if names else []


def exiftool_advice(path: Path) -> str:
    """How to make a table of the pictures at a path."""
    tags = " -".join(" ".join(EXPORTS[0].names.values()).split()[1:])
    source = shlex.quote(os.path.join(".", path))  # noqa: PTH118 (a name may begin with a dash)
    return f"Make one with:\n  exiftool -r -csv -n -{tags} {source} > photos.csv"
