"""HDF5 files of plain, contiguous, aligned arrays: written atomically and read by mapping."""

import json
import mmap
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from semtype.core import progress
from semtype.core.arrays import Array, frozen
from semtype.core.errors import InputError
from semtype.core.memory import available_bytes
from semtype.core.outputs import PathLike, check_hdf5_output, replacing

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_PIECE_BYTES = 1 << 24
_VERIFIED_BYTES = 1 << 27


@dataclass(frozen=True)
class Stored:
    """An opened file: read-only mapped arrays by name, and its JSON metadata."""

    path: Path
    arrays: dict[str, Array]
    metadata: dict[str, Any]
    mapping: mmap.mmap
    checksums: dict[str, int]

    def verify(self) -> None:
        """Read every array and compare it with the checksum that it was stored with."""
        self.mapping.madvise(mmap.MADV_NORMAL)
        with progress.task(f"Checking {self.path.name}", len(self.mapping)) as advance:
            for name, checksum in self.checksums.items():
                if name not in self.arrays or _checksum(self.arrays[name], advance) != checksum:
                    raise damaged(self.path, f"{name} is not as it was written")
        _limit_read_ahead(self.mapping)


def _limit_read_ahead(mapping: mmap.mmap) -> None:
    """Reading ahead fills the page cache sooner, but only churns it if the file does not fit."""
    if len(mapping) > available_bytes():
        mapping.madvise(mmap.MADV_RANDOM)


def damaged(path: PathLike, cause: object) -> InputError:
    """The error for a file that has changed since semtype wrote it."""
    return InputError(f"{path} is damaged ({cause}). Copy it or make it again.")


def write_arrays(
    path: PathLike,
    kind: str,
    version: int,
    arrays: Mapping[str, Array],
    metadata: Mapping[str, Any],
) -> None:
    """Store numeric arrays (a `/` in a name makes a group) and JSON-compatible metadata."""
    check_hdf5_output(path)
    arrays = {**arrays, "metadata": np.frombuffer(json.dumps(metadata).encode(), np.uint8)}
    shapes = {name: (array.shape, array.dtype) for name, array in arrays.items()}
    size = sum(array.nbytes for array in arrays.values())
    with (
        replacing(path) as scratch,
        scratch.open("rb+") as file,
        ThreadPoolExecutor(2) as background,
        progress.task(f"Writing {Path(path).name}", size) as advance,
    ):
        offsets = _lay_out(file, kind, version, {**shapes, "checksums": ((len(arrays),), "<u4")})
        checksums = background.map(_checksum, [arrays[name] for name in sorted(arrays)])
        flush = background.submit(lambda: None)
        for name, array in arrays.items():
            file.seek(offsets[name])
            for piece in _pieces(array):
                advance(file.write(piece))
                if len(piece) == _PIECE_BYTES and flush.done():  # keep the disk busy meanwhile
                    flush.result()
                    flush = background.submit(os.fsync, file.fileno())
        file.seek(offsets["checksums"])
        file.write(np.array(list(checksums), "<u4").tobytes())
        flush.result()


def _lay_out(file: BinaryIO, kind: str, version: int, shapes: dict[str, Any]) -> dict[str, int]:
    """Write the HDF5 structure and return where each array belongs.

    The arrays are then written as plain bytes, since HDF5 copes badly with a full disk.
    """
    with h5py.File(file, "w", alignment_threshold=1, alignment_interval=64) as structure:
        structure.attrs.update(kind=np.bytes_(f"semtype {kind}"), format_version=version)
        offsets = {}
        for name, (shape, dtype) in shapes.items():
            dataset = structure.create_dataset(name, shape, dtype)
            if dataset.size:
                dataset[(-1,) * len(shape)] = 0  # makes HDF5 set the space aside
            offsets[name] = dataset.id.get_offset() if dataset.size else 0
        return offsets


def _pieces(array: Array) -> Iterator[memoryview]:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    return (data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES))


def _checksum(array: Array, advance: Callable[[float], None] = lambda size: None) -> int:
    checksum = 0
    for piece in _pieces(array):
        checksum = zlib.crc32(piece, checksum)
        advance(len(piece))
    return checksum


def is_hdf5(path: PathLike) -> bool:
    """Whether a file begins as HDF5 does."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def kind_of(path: PathLike) -> str | None:
    """What semtype stored in an HDF5 file ("corpus", "model", ...), or None if it is foreign."""
    with _opened(path) as file:
        return _kind(file)


def map_arrays(path: PathLike, kind: str, version: int) -> Stored:
    """Map a file of this kind, in a format no newer than `version`.

    A small file is verified. Of a large one next to nothing is read.
    """
    if not Path(path).exists():
        raise InputError(f"The {kind} {path} does not exist.")
    if not is_hdf5(path):
        raise InputError(f"{path} is not a semtype {kind}: it is not an HDF5 file.")
    with _opened(path) as file:
        if (found := _kind(file)) != kind:
            actual = f"a semtype {found}" if found else "an HDF5 file from another program"
            raise InputError(f"{path} is not a semtype {kind}: it is {actual}.")
        if (stored := int(file.attrs["format_version"])) > version:
            raise InputError(
                f"{path} is in {kind} format {stored}, and this semtype reads up to {version}. "
                "Upgrade semtype."
            )
        mapping = mmap.mmap(file.id.get_vfd_handle(), 0, access=mmap.ACCESS_READ)
        arrays: dict[str, Array] = {}

        def add(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset):
                arrays[name] = _mapped(item, mapping)

        file.visititems(add)
        sums = arrays.pop("checksums").tolist()
        checksums = dict(zip(sorted(arrays), sums, strict=True))
        if _checksum(arrays["metadata"]) != checksums.pop("metadata"):
            raise ValueError("its metadata is not as it was written")
        metadata = json.loads(arrays.pop("metadata").tobytes())
    opened = Stored(Path(path), arrays, metadata, mapping, checksums)
    if len(mapping) <= _VERIFIED_BYTES:
        opened.verify()
    _limit_read_ahead(mapping)
    return opened


def _kind(file: h5py.File) -> str | None:
    kind = file.attrs.get("kind")
    ours = isinstance(kind, bytes) and kind.startswith(b"semtype ")
    return kind.decode().removeprefix("semtype ") if ours else None


def _mapped(dataset: h5py.Dataset, mapping: mmap.mmap) -> Array:
    if dataset.size == 0:
        return frozen(np.empty(dataset.shape, dataset.dtype))
    offset = dataset.id.get_offset()
    if offset is None:
        raise ValueError(f"{dataset.name} was repacked or compressed")
    return np.frombuffer(mapping, dataset.dtype, dataset.size, offset).reshape(dataset.shape)


@contextmanager
def _opened(path: PathLike) -> Iterator[h5py.File]:
    try:
        with h5py.File(os.fspath(path), "r", locking=False) as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        cause = "it is truncated" if "truncated" in str(error) else error
        raise damaged(path, cause) from error
