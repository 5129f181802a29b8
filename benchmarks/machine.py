"""The machine of a run: what it is, and how fast its memory and disk move bytes."""

import os
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import measure
from semtype.core.threads import map_ranges, thread_count

_LIBRARIES = (
    "semtype", "numba", "numpy", "pyarrow", "scipy", "scikit-learn", "pykdtree", "napf", "pandas",
    "polars", "duckdb",
)  # fmt: skip
_CHUNK_BYTES = 1 << 22


@dataclass(frozen=True)
class Bandwidth:
    """Bytes a second. Memory counts bytes read plus bytes written, on all threads."""

    memory: float
    disk_write: float  # synced
    disk_read: float  # from a cold page cache

    def seconds(self, memory: float = 0, written: float = 0, read: float = 0) -> float:
        """The time to move these bytes in long runs: a floor, since scattered reads are slower."""
        return memory / self.memory + written / self.disk_write + read / self.disk_read


def measure_bandwidth(folder: Path, size_bytes: int) -> Bandwidth:
    """Copy a block that no processor cache holds, then write it to `folder` and read it back."""
    source = np.random.default_rng(0).bit_generator.random_raw(size_bytes // 8).view(np.uint8)
    target, path = source.copy(), folder / "bandwidth"

    def copy() -> None:
        map_ranges(
            lambda a, b: np.copyto(target[a:b], source[a:b]), len(source), _CHUNK_BYTES, "Copying"
        )

    def write() -> None:
        with path.open("wb") as file:
            file.write(source)
            os.fsync(file.fileno())

    def read() -> None:
        evict(path)
        with path.open("rb") as file:
            file.readinto(target)

    copied, written, was_read = (measure(f.__name__, f)[0].seconds for f in (copy, write, read))
    path.unlink()
    return Bandwidth(2 * len(source) / copied, len(source) / written, len(source) / was_read)


def evict(path: Path) -> None:
    """Drop a synced file from the page cache, but for pages that a process has mapped."""
    if hasattr(os, "posix_fadvise"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def describe() -> dict[str, object]:
    """Hardware, threads and library versions."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.machine(),
        "threads": thread_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "system": platform.system(),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
    }
