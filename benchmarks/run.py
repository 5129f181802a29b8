"""Time semtype beside its peers, check that they agree, and write the results.

python -m benchmarks.run --photos 56660850
"""

import os
import tempfile
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from benchmarks import machine
from benchmarks.harness import Row, most_runs
from benchmarks.results import markdown, write_results
from benchmarks.workload import Workload
from semtype.cli.command import command
from semtype.cli.console import say, show
from semtype.core.errors import SemtypeError
from semtype.core.threads import thread_count
from semtype.corpus.corpus import Corpus

TABLE = ("tree", "knn", "gaussian", "features", "index", "index-real", "meanshift")

Benchmark = Callable[[Workload], Iterator[Row]]


def groups() -> dict[str, dict[str, Benchmark]]:
    """The dictionary ROWS of each module here that has one, by the module's name."""
    names = [path.stem for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))]
    modules = {name: import_module(f"benchmarks.{name}") for name in names}
    return {name: module.ROWS for name, module in modules.items() if hasattr(module, "ROWS")}


def chosen(names: list[str]) -> dict[str, Benchmark]:
    """The benchmarks that these names of rows and groups stand for, the table's first."""
    found, known = {}, {"table", "all"}
    for group, rows in groups().items():
        known |= {group, *rows}
        for name, benchmark in rows.items():
            if {name, group, "all"} & set(names) or (name in TABLE and "table" in names):
                found[name] = benchmark
    if unknown := set(names) - known:
        raise typer.BadParameter(f"{', '.join(unknown)}: choose from {', '.join(sorted(known))}.")
    return {name: found[name] for name in TABLE if name in found} | found


def main(
    photos: Annotated[
        int, typer.Option(min=1_000, help="The synthetic corpus's size; the paper's is 56660850.")
    ] = 1_000_000,
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this file from `semtype index` instead."),
    ] = None,
    rows: Annotated[
        str,
        typer.Option(
            help=f"Split by commas: table ({', '.join(TABLE)}), one of those, "
            "a module of benchmarks/ (such as scaling or hard_cases), one of its ROWS, or all."
        ),
    ] = "table",
    runs: Annotated[
        int,
        typer.Option(min=1, help="Take the best of at most this many. The first may compile."),
    ] = most_runs.get(),
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets results.json, .md and .png.")
    ] = Path(".benchmarks"),
    scratch: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Room for 600 bytes a photo, on a real disk. Default: the output."
        ),
    ] = None,
) -> None:
    """Time semtype beside its peers on the same threads. Needs about 400 bytes of RAM a photo."""
    benchmarks = chosen(rows.split(","))
    if corpus:
        photos = len(Corpus.open(corpus))
    output.mkdir(parents=True, exist_ok=True)
    os.environ["POLARS_MAX_THREADS"] = str(thread_count())
    most_runs.set(runs)
    done: list[Row] = []
    with (
        tempfile.TemporaryDirectory(dir=scratch or output) as folder,
        threadpool_limits(thread_count()),
    ):
        workload = Workload(Path(folder), photos, corpus)
        run = {"photos": photos, "corpus": "own" if corpus else "synthetic"} | machine.describe()
        run["bandwidth"] = asdict(workload.bandwidth)
        run["failed"] = failed = []
        for _, group in groupby(benchmarks, lambda name: benchmarks[name].__module__):
            workload.release()
            for name in group:
                try:
                    for row in benchmarks[name](workload):
                        ratio = f", {row.ratio:.1f}x" if row.ratio else ""
                        say(f"{row.work}: {row.ours.seconds:.3g} s{ratio}")
                        done.append(row)
                except Exception:  # a long run keeps its other rows
                    say(traceback.format_exc())
                    failed.append(name)
                write_results(output, run, done)
    show(markdown(run, done))
    if failed:
        raise SemtypeError(f"These benchmarks failed, as shown above: {', '.join(failed)}.")


if __name__ == "__main__":
    typer.run(command(main))
