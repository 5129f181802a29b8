"""Progress of long work, handed to a callback. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(eq=False)
class Task:
    """One piece of work. `total` is None where its size is unknown."""

    description: str
    total: float | None = None
    done: float = 0
    finished: bool = False


_callback: ContextVar[Callable[[Task], None]] = ContextVar("progress", default=lambda task: None)


@contextmanager
def report_progress(callback: Callable[[Task], None]) -> Iterator[None]:
    """Within the block, call `callback(task)` when a task starts, advances and finishes.

    The calls may come from any thread.
    """
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Announce some work. Yields a function to call with each amount that gets done."""
    current, callback = Task(description, total), _callback.get()

    def advance(amount: float) -> None:
        current.done += amount
        callback(current)

    callback(current)
    try:
        yield advance
    finally:
        current.finished = True
        callback(current)
