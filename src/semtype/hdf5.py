"""HDF5 files of plain, contiguous, aligned arrays: written atomically and read by mapping."""

import json
import mmap
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from semtype.arrays import Array, frozen
from semtype.errors import InputError
from semtype.outputs import PathLike, replacing

_SIGNATURE = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True)
class Stored:
    """An opened file: read-only mapped arrays by name, and its JSON metadata."""

    arrays: dict[str, Array]
    metadata: dict[str, Any]
    mapping: mmap.mmap


def write_arrays(
    path: PathLike,
    kind: str,
    version: int,
    arrays: Mapping[str, Array],
    metadata: Mapping[str, Any],
) -> None:
    """Store numeric arrays (a `/` in a name makes a group) and JSON-compatible metadata."""
    with replacing(path) as scratch:
        with _new_file(scratch) as file:
            file.attrs.update(kind=np.bytes_(f"semtype {kind}"), format_version=version)
            file["metadata"] = np.frombuffer(json.dumps(metadata).encode(), np.uint8)
            for name, array in arrays.items():
                file[name] = array


@contextmanager
def _new_file(path: Path) -> Iterator[h5py.File]:
    with h5py.File(path, "w", locking=False, alignment_threshold=1, alignment_interval=64) as file:
        yield file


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
    """Map a file of this kind, in a format no newer than `version`. Reads next to nothing."""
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
        return Stored(arrays, json.loads(arrays.pop("metadata").tobytes()), mapping)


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
        state = "truncated" if "truncated" in str(error) else f"damaged ({error})"
        raise InputError(f"{path} is {state}. Copy it or make it again.") from error
