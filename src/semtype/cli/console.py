"""What commands print. Results go to standard output; all else goes to standard error."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from semtype.progress import Task, report_progress

if TYPE_CHECKING:
    from semtype.tables import Reading

_BAR_DELAY_S = 0.7
_LOG_DELAY_S = 2.0
_LOG_INTERVAL_S = 15.0
# Text from users' files must not be able to steer the terminal.
_CONTROLS = {c: "\ufffd" for c in (*range(32), *range(127, 160)) if chr(c) not in "\n\t"}


def say(*lines: str) -> None:
    """Print summaries and errors."""
    sys.stderr.write("".join(f"{line}\n" for line in lines).translate(_CONTROLS))


def show(*lines: str) -> None:
    """Print results."""
    sys.stdout.write("".join(f"{line}\n" for line in lines).translate(_CONTROLS))


def say_readings(readings: Iterable["Reading"]) -> None:
    """Say how each input was understood."""
    for reading in readings:
        say(*reading.lines())


def table_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A plain table: the first column to the left, the others to the right."""
    from rich.cells import cell_len

    table = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        return "  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip()

    return [line(header), line(["-" * width for width in widths]), *map(line, table[1:])]


@contextmanager
def progress_display() -> Iterator[None]:
    """Show work that lasts: bars on a terminal, and now and then a line in a log."""
    started: dict[Task, float] = {}
    stop = threading.Event()

    def record(task: Task) -> None:
        if task.finished:
            started.pop(task, None)
        else:
            started.setdefault(task, time.monotonic())

    draw = _draw_bars if sys.stderr.isatty() else _log_lines
    painter = threading.Thread(target=draw, args=(started, stop), daemon=True)
    painter.start()
    try:
        with report_progress(record):
            yield
    finally:
        stop.set()
        painter.join()


def _draw_bars(started: dict[Task, float], stop: threading.Event) -> None:
    if stop.wait(_BAR_DELAY_S):
        return
    from rich import progress as rich
    from rich.console import Console

    bars = rich.Progress(
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        console=Console(file=sys.stderr, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    shown: dict[Task, rich.TaskID] = {}
    try:
        while not stop.wait(0.1):
            running = started.copy()
            for task in shown.keys() - running.keys():
                bars.remove_task(shown.pop(task))
            for task in running:
                if task not in shown:
                    shown[task] = bars.add_task(task.description, total=task.total)
                bars.update(shown[task], completed=task.done)
            # With nothing to show, leave the terminal to the command's results.
            bars.start() if shown else bars.stop()
    finally:
        bars.stop()


def _log_lines(started: dict[Task, float], stop: threading.Event) -> None:
    logged: dict[str, float] = {}
    while not stop.wait(0.5):
        now = time.monotonic()
        for task, start in started.copy().items():
            due = logged.get(task.description, -_LOG_INTERVAL_S) + _LOG_INTERVAL_S
            if now >= max(start + _LOG_DELAY_S, due):
                logged[task.description] = now
                share = f" {task.done / task.total:.0%}" if task.total else ""
                say(f"{task.description}...{share}")
