"""The `semtype` program. Commands import the library when they run, so `--help` is instant."""

import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from semtype.cli.command import command
from semtype.core.outputs import discard_unfinished, discard_writes

# Each is the function of that name in the module of that name, in the order that --help shows.
_COMMANDS = (
    "demo", "index", "info", "events", "locate", "features", "train", "predict", "evaluate",
    "tune", "detect", "discover", "score", "fetch",
)  # fmt: skip
_STOPPING_SIGNALS = {"SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU"}


def build_app(commands: Iterable[str] = _COMMANDS) -> typer.Typer:
    """The program with these of its commands."""
    app = typer.Typer(
        callback=_program,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in commands:
        entry = getattr(import_module(f"semtype.cli.{name}"), name)
        if isinstance(entry, typer.Typer):
            app.add_typer(entry, name=name)
        else:
            app.command(name, short_help=entry.__doc__.splitlines()[0])(command(entry))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"semtype {version('semtype')}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the events in a photo collection, and tell what kind each is from words and places.

    Start with `semtype demo`.
    """


def main() -> None:
    """Run the program on a second thread, so that Ctrl-C never waits for native code."""
    status: list[int | str | None] = [1]

    def run() -> None:
        # Importing and preparing the other commands would take 25 ms.
        named = [name for name in sys.argv[1:2] if name in _COMMANDS]
        try:
            build_app(named or _COMMANDS)(prog_name="semtype")
        except SystemExit as exit:
            status[0] = exit.code

    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")  # or idle threads spin for 40 ms each
    gc.set_threshold(1_000_000)  # importing Numba makes many objects and no garbage
    _mend_standard_streams()
    for number in signal.Signals:
        # A signal that is ignored, as under nohup, stays so.
        if number.name in _STOPPING_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)  # a signal may land on any thread, and is handled only when this wakes
    gc.freeze()  # so that exiting does not walk them all again
    sys.exit(status[0])


def _mend_standard_streams() -> None:
    """Fill closed descriptors, or the next file opened would take their place."""
    for descriptor, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:
            discard_writes(descriptor)
    sys.stdin = sys.stdin or os.fdopen(0)
    sys.stderr = sys.stderr or os.fdopen(2, "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for a terminal that lacks a script


def _interrupt(number: int, frame: object) -> None:
    discard_unfinished()
    if "multiprocessing" in sys.modules:
        for child in sys.modules["multiprocessing"].active_children():
            child.terminate()
    show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""
    with suppress(OSError):  # after a hang-up there is no terminal
        os.write(2, show_cursor + b"Interrupted.\n")
    os._exit(128 + number)
