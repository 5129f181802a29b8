"""Writing files so that a kill or a full disk never leaves half of one under its name."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from semtype.core.errors import InputError, SemtypeError

PathLike = str | os.PathLike[str]

_TABLE_ENDINGS = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xml", ".xlsx", ".bz2"}
_unfinished: set[Path] = set()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object] = ()) -> None:
    """Refuse, before work starts, outputs that cannot be written or would replace an input.

    Entries that are not paths (None, "-", data frames) are passed over.
    """
    sources, targets = _paths(inputs), _paths(outputs)
    for number, target in enumerate(targets):
        if target.is_dir():
            raise InputError(f"The output {target} is a folder. Name a file.")
        if not target.resolve().parent.is_dir():
            raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
        if _is_stream(target):
            continue
        if not os.access(target.resolve().parent, os.W_OK):
            raise InputError(f"Cannot write {target}: the folder {target.parent} is read-only.")
        if any(target.resolve() == other.resolve() for other in targets[:number]):
            raise InputError(f"{target} is named for two outputs. Give each its own file.")
        for source in sources:
            if source.is_dir() and target.resolve().is_relative_to(source.resolve()):
                raise InputError(f"The output {target} is inside the input folder {source}.")
            if source.exists() and target.exists() and target.samefile(source):
                raise InputError(f"The output {target} is also an input. Choose another name.")


def check_hdf5_output(path: PathLike) -> None:
    """Refuse a pipe, or a name such as photos.csv, which is likely an input given by mistake."""
    if str(path) == "-" or _is_stream(Path(path)) or _TABLE_ENDINGS & {*Path(path).suffixes}:
        raise InputError(f"Cannot write an HDF5 file to {path}. Give a name that ends in .h5.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it there once the block has succeeded."""
    if _is_stream(Path(path)):
        yield Path(path)
        return
    check_outputs([path])
    target = Path(path).resolve()
    scratch = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.partial")
    _unfinished.add(scratch)
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.filename not in (None, str(scratch)):
            raise  # about another file, such as an input read while writing
        cause = os.strerror(error.errno) if error.errno else error
        raise SemtypeError(f"Could not write {path}: {cause}. Nothing was replaced.") from error
    finally:
        scratch.unlink(missing_ok=True)
        _unfinished.discard(scratch)


def discard_unfinished() -> None:
    """Remove the scratch files of writes under way, for a process that is about to exit."""
    for scratch in list(_unfinished):
        scratch.unlink(missing_ok=True)


def _paths(entries: Iterable[object]) -> list[Path]:
    return [Path(e) for e in entries if isinstance(e, str | os.PathLike) and os.fspath(e) != "-"]


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()
