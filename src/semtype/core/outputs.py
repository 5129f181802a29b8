"""Writing files so that a kill or a full disk never leaves half of one under its name."""

import os
import platform
import re
import shutil
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from semtype.core.errors import InputError, SemtypeError

PathLike = str | os.PathLike[str]

_TABLE_ENDINGS = {
    ".csv", ".tsv", ".txt", ".json", ".jsonl", ".geojson", ".parquet", ".xml", ".xlsx",
    ".gz", ".bz2", ".xz", ".zst", ".zip",
}  # fmt: skip
_STANDARD_OUTPUT = {"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")
_SCRATCH = re.compile(r"\..*\.semtype-(?P<host>\w{8})-(?P<pid>\d{1,9})-\w{8}\.partial", re.DOTALL)
_ABANDONED_AFTER_S = 86_400
_unfinished: set[Path] = set()


def is_standard_output(path: PathLike | None) -> bool:
    """Whether `path` is None or one of the names of standard output."""
    return path is None or os.fspath(path) in _STANDARD_OUTPUT


def is_stream(path: PathLike | None) -> bool:
    """Whether `path` names a pipe, a device or an open descriptor, which cannot be replaced."""
    if path is None or is_standard_output(path) or _DESCRIPTOR.fullmatch(os.fspath(path)):
        return True
    return Path(path).is_fifo() or Path(path).is_char_device()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[object] = ()) -> None:
    """Refuse, before work starts, outputs that cannot be written or would replace an input.

    Entries that are not paths (None, "-", data frames) are passed over.
    """
    sources, targets = _paths(inputs), [path for path in _paths(outputs) if not is_stream(path)]
    for number, target in enumerate(targets):
        if target.is_dir():
            raise InputError(f"The output {target} is a folder. Name a file.")
        if not target.resolve().parent.is_dir():
            raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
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
    if is_stream(path) or Path(path).suffix.lower() in _TABLE_ENDINGS:
        raise InputError(f"Cannot write an HDF5 file to {path}. Give a name that ends in .h5.")


@contextmanager
def output_file(path: PathLike | None) -> Iterator[BinaryIO]:
    """Open standard output, a stream, or a file that gets its name once the block has succeeded.

    If the reader of a pipe leaves, as `head` does, the block ends and the program goes on.
    """
    if path is None or is_standard_output(path):
        with standard_output():
            sys.stdout.flush()
            yield sys.stdout.buffer
    elif is_stream(path):  # appending, since a descriptor may stand for a log with earlier lines
        with suppress(BrokenPipeError), Path(path).open("ab") as file:
            yield file
    else:
        with replacing(path) as scratch, scratch.open("wb") as file:
            yield file


@contextmanager
def standard_output() -> Iterator[None]:
    """Guard a block that writes to `sys.stdout`. It ends quietly if the reader has left."""
    if sys.stdout is None:
        raise SemtypeError("Standard output is closed, so the result has nowhere to go.")
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if error.filename is not None:
            raise  # about another file, such as an input read while writing
        discard_writes(sys.stdout.fileno())  # or Python would fail again, flushing at exit
        if not isinstance(error, BrokenPipeError):
            raise SemtypeError(f"Could not write to standard output: {_cause(error)}.") from error


def discard_writes(descriptor: int) -> None:
    """Point a file descriptor at the null device."""
    null = os.open(os.devnull, os.O_RDWR)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it there once the block has succeeded."""
    if is_stream(path):
        yield Path(path)
        return
    check_outputs([path])
    target = Path(path).resolve()
    _remove_abandoned(target.parent)
    writer = f"{_host()}-{os.getpid()}-{os.urandom(4).hex()}"
    scratch = target.with_name(f".{target.name[:50]}.semtype-{writer}.partial")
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
        message = f"Could not write {path}: {_cause(error)}. Nothing was replaced."
        raise SemtypeError(message) from error
    finally:
        scratch.unlink(missing_ok=True)
        _unfinished.discard(scratch)


def discard_unfinished() -> None:
    """Remove the scratch files of writes under way, for a process that is about to exit."""
    for scratch in list(_unfinished):
        scratch.unlink(missing_ok=True)


def _remove_abandoned(folder: Path) -> None:
    """Remove the scratch files of killed processes. Another machine's are judged by their age."""
    for scratch in folder.glob(".*.partial"):
        if writer := _SCRATCH.fullmatch(scratch.name):
            import psutil

            died = writer["host"] == _host() and not psutil.pid_exists(int(writer["pid"]))
            with suppress(OSError):  # another user's, or removed meanwhile
                if died or time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_S:
                    scratch.unlink()


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _cause(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)


def _paths(entries: Iterable[object]) -> list[Path]:
    return [Path(e) for e in entries if isinstance(e, str | os.PathLike) and os.fspath(e) != "-"]
