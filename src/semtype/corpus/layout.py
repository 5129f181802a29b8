"""What a corpus file holds, and the checks that can be made without reading it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, text_buffers
from semtype.core.errors import DamagedError
from semtype.core.hdf5 import Stored, damaged, map_arrays
from semtype.core.outputs import PathLike
from semtype.text.vocabulary import hashes

KIND = "corpus"
FORMAT_VERSION = 2
UNKNOWN_TIME = np.iinfo(np.int64).min  # NumPy's NaT
DUPLICATES = "same user and tags as another"

_DTYPES: dict[str, list[type]] = {
    "points": [np.int32],
    "nodes": [np.int32],
    "ids/offsets": [np.int32, np.int64],
    "ids/values": [np.uint8],
    "tags/offsets": [np.int64],
    "tags/values": [np.int32],
    "vocabulary/offsets": [np.int64],
    "vocabulary/values": [np.uint8],
    "users": [np.uint32],
    "taken": [np.int64],
    "node_times": [np.int64],
}
_OPTIONAL = ({"users"}, {"taken", "node_times"})  # absent if no photo has one, and in format 1


@dataclass(frozen=True)
class Cleaning:
    """What became of the rows read. A row that breaks several rules counts under the first."""

    rows: int
    dropped: dict[str, int]
    unapplied: list[str]

    @property
    def duplicates(self) -> int:
        """How many photos gave way to another of the same user and tags."""
        return self.dropped.get(DUPLICATES, 0)

    def lines(self) -> list[str]:
        """The counts in plain words."""
        return [
            f"Kept {self.rows - sum(self.dropped.values()):,} of {self.rows:,} photos.",
            *(f"  dropped, {reason}: {count:,}" for reason, count in self.dropped.items()),
            *(f"  not applied: {rule}" for rule in self.unapplied),
        ]


def map_corpus(path: PathLike) -> Stored:
    """Map a corpus whose arrays fit together. The kernels check each position that they follow."""
    stored = map_arrays(path, KIND, FORMAT_VERSION)
    arrays = stored.arrays
    absent = set().union(*(names for names in _OPTIONAL if not names & arrays.keys()))
    if arrays.keys() != _DTYPES.keys() - absent or any(
        array.dtype not in _DTYPES[name] for name, array in arrays.items()
    ):
        raise damaged(path, "it lacks the arrays of a corpus")
    photos, nodes = arrays["points"].size // 3, arrays["nodes"].size // 8
    shapes = {
        "points": (photos, 3),
        "nodes": (max(nodes, 2), 8),
        "node_times": (nodes, 2),
        **dict.fromkeys(["users", "taken"], (photos,)),
        **dict.fromkeys(["ids/offsets", "tags/offsets"], (photos + 1,)),
    }
    if any(a.shape != shapes.get(name, (a.size,)) for name, a in arrays.items()) or any(
        arrays[f"{name}/offsets"][-1:].tolist() != [len(arrays[f"{name}/values"])]
        for name in ("ids", "tags", "vocabulary")
    ):
        raise damaged(path, "its arrays do not fit together")
    return stored


@contextmanager
def naming_damage(path: PathLike) -> Iterator[None]:
    """Give the file's name to the damage that a kernel finds."""
    try:
        yield
    except DamagedError as error:
        raise damaged(path, "its tree, ids or tags point outside the file") from error


def user_hashes(users: pa.Array) -> Array:
    """Users as a corpus stores them: 32 bits of a hash, and 0 for unknown."""
    known = np.diff(text_buffers(users)[0]) > 0
    return np.maximum(hashes(users).astype(np.uint32), 1) * known


def seconds_of(times: pa.Array) -> Array:
    """Times as a corpus stores them: seconds from 1970, and `UNKNOWN_TIME`."""
    return times.to_numpy(zero_copy_only=False).view(np.int64)
