"""What every benchmark shares: timing with memory, agreement checks, and result rows."""

import gc
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TypeVar

import psutil

from semtype.core import progress
from semtype.core.threads import thread_count

Result = TypeVar("Result")

most_runs = ContextVar("most_runs", default=10)  # caps every timing's `runs`

_SAMPLE_INTERVAL_S = 0.02


class Disagreement(AssertionError):
    """semtype and a peer gave different answers, so their times cannot be compared."""


@dataclass(frozen=True)
class Timing:
    """One side's best time, and its highest memory over all runs.

    Memory is a process's whole, or what a call added to this one. `peak_bytes` counts pages mapped
    from files, which the system can take back; `private_bytes` does not.
    """

    name: str
    seconds: float
    peak_bytes: int
    private_bytes: int
    runs: int = 1
    share: float = 1.0  # of the work that was run; `seconds` is scaled up to all of it

    def scaled_from(self, share: float) -> "Timing":
        """The time for all the work, of which this run did only a share."""
        return replace(self, seconds=self.seconds / share, share=share)


@dataclass(frozen=True)
class Row:
    """One piece of work. A row with no peers is a plain measurement."""

    work: str
    ours: Timing
    tuned: Sequence[Timing] = ()
    usual: Sequence[Timing] = ()
    target: float | None = None  # the ratio to reach
    agreement: str = ""  # what was checked, and found
    traffic_s: float | None = None  # what moving the work's bytes alone would take
    details: dict[str, float | str] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        """The headline: how many times faster semtype is than the fastest tuned peer, if any."""
        return self._against(self.tuned) or self.usual_ratio

    @property
    def usual_ratio(self) -> float | None:
        return self._against(self.usual)

    def _against(self, peers: Sequence[Timing]) -> float | None:
        return min(peer.seconds for peer in peers) / self.ours.seconds if peers else None


def require(agree: bool, what: str) -> None:
    """Stop the run unless both sides agree."""
    if not agree:
        raise Disagreement(what)


def measure(
    name: str, work: Callable[[], Result], *, runs: int = 3, budget_s: float = 10
) -> tuple[Timing, Result]:
    """Time a call, best of `runs`, starting no new run once `budget_s` is spent.

    Compile first, on a small input, if one run may use up the budget.
    """
    gc.collect()
    times: list[float] = []
    process = psutil.Process()
    start_resident, start_private = _memory(process)
    with progress.task(f"Timing {name}"), watching_memory(process) as peaks:
        while True:
            with progress.report_progress(lambda task: None):
                start = time.perf_counter()
                result = work()
                times.append(time.perf_counter() - start)
            if len(times) == min(runs, most_runs.get()) or sum(times) > budget_s:
                break
            del result
    added = max(peaks[0] - start_resident, 0), max(peaks[1] - start_private, 0)
    return Timing(name, min(times), *added, len(times)), result


def measure_process(
    name: str,
    command: Sequence[object],
    *,
    runs: int = 3,
    budget_s: float = 10,
    before: Callable[[], None] = lambda: None,
) -> Timing:
    """Time a whole process as `measure` does a call. `before` runs, untimed, ahead of each run."""
    times: list[float] = []
    resident = private = 0
    with progress.task(f"Timing {name}"):
        while len(times) < min(runs, most_runs.get()) and sum(times) <= budget_s:
            before()
            with tempfile.TemporaryFile("w+") as log:
                start = time.perf_counter()
                child = subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, stderr=log)
                with watching_memory(psutil.Process(child.pid)) as peaks:
                    status = child.wait()
                    times.append(time.perf_counter() - start)
                if status:
                    log.seek(0)
                    raise RuntimeError(f"{name} ended with status {status}:\n{log.read()}")
            resident, private = max(resident, peaks[0]), max(private, peaks[1])
    return Timing(name, min(times), resident, private, len(times))


def semtype_command(*arguments: object) -> list[object]:
    """The command line of `semtype ARGUMENTS`, on this run's threads."""
    return [sys.executable, "-m", "semtype", *arguments, "--threads", thread_count()]


def peer_command(module: str, *arguments: object) -> list[object]:
    """The command line of a script in benchmarks/peers."""
    return [sys.executable, "-m", f"benchmarks.peers.{module}", *arguments]


def _memory(process: psutil.Process) -> tuple[int, int]:
    info = process.memory_info()
    return info.rss, info.rss - getattr(info, "shared", 0)  # only Linux tells them apart


@contextmanager
def watching_memory(process: psutil.Process) -> Iterator[list[int]]:
    """Yields [resident, private], raised to the highest bytes seen until the block ends."""
    peaks, stop = [0, 0], threading.Event()

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            peaks[:] = map(max, peaks, _memory(process))

    def watch() -> None:
        while not stop.wait(_SAMPLE_INTERVAL_S):
            sample()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield peaks
    finally:
        stop.set()
        watcher.join()
        sample()
