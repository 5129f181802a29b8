"""How much memory there is, and arrays that grow without wasting it."""

from functools import cache
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from numpy.typing import DTypeLike

from semtype.core.arrays import Array

# A container's or a batch job's limit, under control groups 2 and 1.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
_LARGE_BYTES = 1 << 28


@cache
def available_bytes() -> int:
    """The machine's memory, or this process's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    groups = Path("/proc/self/cgroup")
    for line in groups.read_text().splitlines() if groups.exists() else []:
        _, controller, group = line.split(":", 2)
        for folder in (Path(group), *Path(group).parents) if controller in _LIMIT_FILES else ():
            file = Path(f"/sys/fs/cgroup/{controller}{folder}", _LIMIT_FILES[controller])
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                limits.append(int(limit))
    return min(limits)


def scratch(count: int, dtype: DTypeLike) -> Array:
    """Uninitialised room from Arrow's pool, which reuses pages where NumPy would map new ones."""
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


class Growing:
    """A flat array that is appended to. Its spare room is never touched, so it takes no memory."""

    def __init__(self, dtype: DTypeLike, *first: int) -> None:
        self._room, self._size = np.array(first, dtype), len(first)

    def __len__(self) -> int:
        return self._size

    def append(self, values: Array, expected: int = 0) -> None:
        """Add values. `expected`, a guess at the final length, saves copies on the way there."""
        end = self._size + values.size
        if end > len(self._room):
            unguided = max(4 * end, min(512 * end, _LARGE_BYTES // self._room.itemsize))
            room = np.empty(max(expected, 2 * end) if expected else unguided, self._room.dtype)
            room[: self._size] = self._room[: self._size]
            self._room = room
        self._room[self._size : end] = values.ravel()
        self._size = end

    def finish(self) -> Array:
        """Give back the spare room, and return the array."""
        self._room.resize(self._size, refcheck=False)
        return self._room
