"""The one way to use all cores: `nogil` kernels, in chunks, on an ordinary thread pool.

Unlike Numba's own pool, this survives a fork and concurrent callers, and lets Ctrl-C and
progress through between chunks.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import chain, islice
from typing import TypeVar

from semtype.core import progress
from semtype.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads to use: as set by `use_threads`, or one for each core this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit.get() or cores or 1


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Within the block, run kernels on `count` threads. None means all cores."""
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, ahead: int = 2
) -> Iterator[Result]:
    """Like `map`, on all threads, holding at most `ahead` results a thread."""
    threads, items = thread_count(), iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(function, chain(first, items))
        return

    def run_alone(item: Item) -> Result:
        _limit.set(1)  # every core is taken, so nested maps run inline
        return function(item)

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(copy_context().run, run_alone, item))
            if len(pending) > ahead * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_ranges(
    function: Callable[[int, int], Result], count: int, step: int, description: str
) -> list[Result]:
    """Call `function(start, stop)` on all threads over `range(count)`, `step` at a time."""
    with progress.task(description, count) as advance:

        def run(start: int) -> Result:
            stop = min(start + step, count)
            result = function(start, stop)
            advance(stop - start)
            return result

        return list(ordered_map(run, range(0, count, step), ahead=count))
