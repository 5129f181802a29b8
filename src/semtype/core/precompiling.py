"""A command's first run: other processes compile some of its kernels while it compiles the rest.

Numba compiles under the GIL, so threads would not help. The kernels reach the command through
their cache. `kernels.tsv` lists them; a line that is out of date costs only time.
"""

import gc
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from semtype.core import progress
from semtype.core.threads import thread_count

KERNEL_LIST = Path(__file__).with_name("kernels.tsv")
COMPILING = "Compiling kernels (first run only)"
_MOST_PROCESSES = 4  # of about 200 MB each


def spelled(function: Callable[..., Any], signature: tuple[Any, ...]) -> str:
    """A kernel and its argument types, as a line of the list has them."""
    types = json.dumps([_spelled_type(kind) for kind in signature], separators=(",", ":"))
    return f"{function.__module__}:{function.__name__}\t{types}"


def _spelled_type(kind: Any) -> Any:
    if record := getattr(kind, "instance_class", None):  # a named tuple
        return {f"{record.__module__}:{record.__name__}": list(map(_spelled_type, kind.types))}
    if hasattr(kind, "layout"):
        return f"{kind.dtype} {kind.ndim} {kind.layout} {'rw' if kind.mutable else 'r'}"
    return str(kind)


def _parsed_type(spelling: Any) -> Any:
    from numba.core import types
    from numba.core.types.containers import BaseTuple

    if isinstance(spelling, dict):
        ((record, fields),) = spelling.items()
        return BaseTuple.from_types(list(map(_parsed_type, fields)), resolve_name(record))
    name, *shape = spelling.split()
    scalar = getattr(types, "boolean" if name == "bool" else name)
    return types.Array(scalar, int(shape[0]), shape[1], shape[2] == "r") if shape else scalar


def listed_kernels(command: str) -> list[str]:
    """The `spelled` kernels that a command uses."""
    lines = (line.split("\t", 1) for line in KERNEL_LIST.read_text().splitlines())
    return [kernel for commands, kernel in lines if command in commands.split(",")]


class _Compilers:
    """A process for each thread of a pool. They start when a kernel is first missed."""

    def __init__(self, command: str, count: int) -> None:
        self._command, self._pool = command, ThreadPoolExecutor(count)
        self._jobs: dict[str, Future[None]] | None = None
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def await_kernel(self, kernel: str) -> None:
        if self._jobs is None:
            # The slowest first, so that none is left for the end. They have the most arguments.
            others = sorted({*listed_kernels(self._command)} - {kernel}, key=len, reverse=True)
            self._jobs = {other: self._pool.submit(self._compile, other) for other in others}
        if (job := self._jobs.get(kernel)) and not job.cancel():
            with progress.task(COMPILING):
                wait([job])

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes.values()):
            process.kill()
        self._pool.shutdown()
        for process in self._processes.values():
            with suppress(BrokenPipeError), process:
                process.kill()

    def _compile(self, kernel: str) -> None:
        if (process := self._processes.get(threading.get_ident())) is None:
            process = self._processes[threading.get_ident()] = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],  # -P: import nothing from the user's folder
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        assert process.stdin and process.stdout
        process.stdin.write(f"{kernel}\n".encode())
        process.stdout.readline()


_compilers: ContextVar[_Compilers | None] = ContextVar("compilers", default=None)


@contextmanager
def precompiling(command: str) -> Iterator[None]:
    """Within the block, have the spare cores compile a command's kernels if one is not cached."""
    count = min(thread_count() - 1, _MOST_PROCESSES)
    token = _compilers.set(compilers := _Compilers(command, count) if count else None)
    try:
        yield
    finally:
        _compilers.reset(token)
        if compilers:
            compilers.close()


def await_kernel(function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
    """Wait for a kernel that another process has begun. If none has, none will."""
    if compilers := _compilers.get():
        compilers.await_kernel(spelled(function, signature))


def _serve() -> None:
    gc.set_threshold(1_000_000)
    for line in sys.stdin:
        name, types = line.split("\t")
        with suppress(Exception):  # the command compiles it, and reports any error
            resolve_name(name).compile(tuple(map(_parsed_type, json.loads(types))))
        sys.stdout.write("\n")
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
