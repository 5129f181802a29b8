"""HDF5 files of plain, contiguous, aligned arrays: written atomically and read by mapping."""

import json
import mmap
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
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
    """An opened file: read-only arrays by name, its JSON metadata and its format version."""

    path: Path
    version: int
    arrays: dict[str, Array]
    metadata: dict[str, Any]
    content: mmap.mmap
    is_mapped: bool
    checksums: dict[str, int]
    fingerprint: tuple[Array, list[int]]  # the checksums in `content`, and as they were on opening

    def verify(self) -> None:
        """Read every array and compare it with the checksum that it was stored with."""
        self.check_unchanged()
        self.read_ahead(True)
        with progress.task(f"Checking {self.path.name}", len(self.content)) as advance:
            for name, checksum in self.checksums.items():
                if _checksum(self.arrays[name], advance) != checksum:
                    raise damaged(self.path, f"{name} is not as it was written")
        self.read_ahead(False)

    def check_unchanged(self) -> None:
        """Refuse to go on if the file was overwritten, since reading it could be a bus error."""
        now, on_opening = self.fingerprint
        resized = self.is_mapped and self.content.size() != len(self.content)
        if resized or now.tolist() != on_opening:
            raise InputError(
                f"{self.path} was overwritten while in use. Open it again. To replace a file that "
                "is in use, copy the new one beside it and rename it."
            )

    def read_ahead(self, always: bool) -> None:
        """Reading ahead fills the page cache sooner, but churns it if the file does not fit."""
        if self.is_mapped and hasattr(mmap, "MADV_RANDOM"):
            wanted = always or len(self.content) <= available_bytes()
            self.content.madvise(mmap.MADV_NORMAL if wanted else mmap.MADV_RANDOM)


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
    metadata = {**metadata, "structure_crc32": _structure_checksum(version, arrays)}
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
    with _opened(path) as (_, file):
        return _kind(file)


def map_arrays(path: PathLike, kind: str, version: int) -> Stored:
    """Open a file of this kind, in a format no newer than `version`.

    A small file is read and verified. A large one is mapped, and next to nothing of it is read.
    """
    if not Path(path).exists():
        raise InputError(f"The {kind} {path} does not exist.")
    if not is_hdf5(path):
        raise InputError(f"{path} is not a semtype {kind}: it is not an HDF5 file.")
    with _opened(path) as (raw, file):
        if (found := _kind(file)) != kind:
            actual = f"a semtype {found}" if found else "an HDF5 file from another program"
            raise InputError(f"{path} is not a semtype {kind}: it is {actual}.")
        if (stored := int(file.attrs["format_version"])) > version:
            raise InputError(
                f"{path} is in {kind} format {stored}, and this semtype reads up to {version}. "
                "Upgrade semtype."
            )
        content, is_mapped = _content(raw)
        arrays: dict[str, Array] = {}

        def add(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset):
                arrays[name] = _array(item, content)

        file.visititems(add)
        sums = arrays.pop("checksums")
        checksums = dict(zip(sorted(arrays), sums.tolist(), strict=True))
        if _checksum(arrays["metadata"]) != checksums.pop("metadata"):
            raise ValueError("its metadata is not as it was written")
        metadata = json.loads(arrays.pop("metadata").tobytes())
        structure = _structure_checksum(stored, arrays)
        if metadata.pop("structure_crc32", structure) != structure:  # format 1 has none
            raise ValueError("its names, types or shapes are not as they were written")
    fingerprint = sums, sums.tolist()
    opened = Stored(
        Path(path), stored, arrays, metadata, content, is_mapped, checksums, fingerprint
    )
    if is_mapped:
        opened.read_ahead(False)
    else:
        opened.verify()
    return opened


def _content(file: BufferedReader) -> tuple[mmap.mmap, bool]:
    """A file's bytes, and whether they are mapped. A copy outlives whatever befalls the file."""
    size = file.seek(0, os.SEEK_END)
    if size > _VERIFIED_BYTES:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), True
    copy = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # unlike bytes, it is aligned
    file.seek(0)
    file.readinto(copy)
    return copy, False


def _structure_checksum(version: int, arrays: Mapping[str, Array]) -> int:
    """Of what HDF5 keeps with no checksum of its own."""
    shapes = [(name, arrays[name].dtype.str, arrays[name].shape) for name in sorted(arrays)]
    return zlib.crc32(json.dumps([version, shapes]).encode())


def _kind(file: h5py.File) -> str | None:
    kind = file.attrs.get("kind")
    ours = isinstance(kind, bytes) and kind.startswith(b"semtype ")
    return kind.decode().removeprefix("semtype ") if ours else None


def _array(dataset: h5py.Dataset, content: mmap.mmap) -> Array:
    if not dataset.dtype.isnative:
        raise ValueError(f"{dataset.name} has the wrong byte order")
    if dataset.size == 0:
        return frozen(np.empty(dataset.shape, dataset.dtype))
    offset = dataset.id.get_offset()
    if offset is None:
        raise ValueError(f"{dataset.name} was repacked or compressed")
    array = np.frombuffer(content, dataset.dtype, dataset.size, offset).reshape(dataset.shape)
    array.flags.writeable = False
    return array


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[BufferedReader, h5py.File]]:
    # Opened by name, HDF5 would want locks, and the same settings as any other open copy.
    with Path(path).open("rb") as raw:
        try:
            with h5py.File(raw, "r") as file:
                yield raw, file
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
            cause = "it is truncated" if "truncated" in str(error) else error
            raise damaged(path, cause) from error
