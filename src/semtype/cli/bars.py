"""Showing work that lasts: bars on a terminal, and now and then a line in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from semtype.cli.console import one_line, say
from semtype.core.progress import Task, report_progress

_TICK_S = 0.1
_BAR_DELAY_S = 0.4
_LOG_DELAY_S = 2.0
_LOG_INTERVAL_S = 15.0


@contextmanager
def progress_display() -> Iterator[None]:
    """Show the library's tasks on standard error while the block runs."""
    started: dict[Task, float] = {}
    stop, lock = threading.Event(), threading.Lock()
    draw = _Bars() if sys.stderr.isatty() else _Log()

    def record(task: Task) -> None:
        with lock:
            if not task.finished:
                started.setdefault(task, time.monotonic())
            elif started.pop(task, None) and not started:
                draw(started)  # at once, since the command may now print its results

    def tick() -> None:
        while not stop.wait(_TICK_S):
            with lock:
                draw(started)

    painter = threading.Thread(target=tick, daemon=True)
    painter.start()
    try:
        with report_progress(record):
            yield
    finally:
        stop.set()
        painter.join()
        draw({})


class _Bars:
    def __init__(self) -> None:
        self._bars: Any = None
        self._shown: dict[Task, Any] = {}
        self._since = time.monotonic()

    def __call__(self, started: dict[Task, float]) -> None:
        if not started and self._bars:
            self._bars.stop()
            self._bars, self._shown = None, {}
        if not started or time.monotonic() < self._since + _BAR_DELAY_S:
            return
        self._bars = self._bars or _started_bars()
        for task in self._shown.keys() - started.keys():
            self._bars.remove_task(self._shown.pop(task))
        for task in started:
            if task not in self._shown:
                self._shown[task] = self._bars.add_task(
                    one_line(task.description), total=task.total
                )
            self._bars.update(self._shown[task], completed=task.done)
        self._bars.refresh()


def _started_bars() -> Any:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(file=sys.stderr, soft_wrap=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars


class _Log:
    def __init__(self) -> None:
        self._due: dict[str, float] = {}

    def __call__(self, started: dict[Task, float]) -> None:
        now = time.monotonic()
        for task, start in started.items():
            if now >= max(start + _LOG_DELAY_S, self._due.get(task.description, 0)):
                self._due[task.description] = now + _LOG_INTERVAL_S
                share = f" {task.done / task.total:.0%}" if task.total else ""
                say(f"{task.description}...{share}")
