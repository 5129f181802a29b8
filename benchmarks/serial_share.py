"""The share of a command's work that runs on one thread however many it has. Linux only.

The command gets more threads than this machine may have cores, and their states are sampled. Time
in which only one of them could run is serial, whether it holds the GIL, a lock or the only task.
"""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import Row, Timing, watching_memory

THREADS = 16
_SAMPLE_INTERVAL_S = 0.004


def serial_share_row(work: str, arguments: Sequence[object]) -> Row:
    """Run `semtype ARGUMENTS`, whose kernels should be compiled already."""
    command = map(str, [sys.executable, "-m", "semtype", *arguments, "--threads", THREADS])
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    start = sampled = time.perf_counter()
    serial_s = 0.0
    with watching_memory(psutil.Process(child.pid)) as peaks:  # ru_maxrss starts at the parent's
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            time.sleep(_SAMPLE_INTERVAL_S)
            alone, now = _runnable_threads(child.pid) == 1, time.perf_counter()
            serial_s, sampled = serial_s + alone * (now - sampled), now
    _, child.returncode, usage = ended
    if child.returncode:
        raise RuntimeError(f"{work} failed: {' '.join(map(str, arguments))}")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Row(
        f"{work}, on {THREADS} threads",
        Timing("semtype", sampled - start, *peaks),
        details={"serial share": serial_s / cpu_s, "serial s": serial_s, "CPU s": cpu_s},
    )


def _runnable_threads(pid: int) -> int:
    count = 0
    for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
        with suppress(OSError):  # it has just ended
            count += b") R " in Path(f"/proc/{pid}/task/{thread}/stat").read_bytes()
    return count


if __name__ == "__main__":
    print(serial_share_row("semtype", sys.argv[1:]).details)
