"""Show where one of the benchmark's kernel cases spends its time.

python -m tools.profile_kernel equation-8 --photos 5000000
"""

import cProfile
import os
import pstats
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

# From Python 3.12 on, cProfile sees kernels only if this is set before Numba is imported.
os.environ.setdefault("NUMBA_ENABLE_SYS_MONITORING", "1")

from benchmarks.kernels import CASES
from benchmarks.workload import Workload
from semtype.cli.console import say
from semtype.core.threads import use_threads
from semtype.corpus.corpus import Corpus


def main(
    case: Annotated[str, typer.Argument(help=", ".join(CASES))],
    photos: Annotated[int, typer.Option(min=1_000, help="The synthetic corpus's size.")] = 10**6,
    corpus: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Use this corpus instead.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, help="Repeat the case for this long.")] = 3,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also save the profile, for snakeviz.")
    ] = None,
) -> None:
    """Profile a case on one thread, after it has compiled. Each kernel is a line of its own.

    To see inside a kernel, give it more --seconds and attach perf or py-spy to the process.
    """
    if case not in CASES:
        raise typer.BadParameter(f"choose from {', '.join(CASES)}.")
    with tempfile.TemporaryDirectory() as folder:
        workload = Workload(Path(folder), len(Corpus.open(corpus)) if corpus else photos, corpus)
        call = CASES[case](workload)
        call()
        say(f"Profiling {case} in process {os.getpid()}.")
        calls, start = 0, time.perf_counter()
        with use_threads(1), cProfile.Profile() as profile:  # which sees only this thread
            while not calls or time.perf_counter() - start < seconds:
                call()
                calls += 1
        print(
            f"{case}: {1000 * (time.perf_counter() - start) / calls:.3f} ms a call, {calls} calls"
        )
    pstats.Stats(profile).strip_dirs().sort_stats("tottime").print_stats(15)
    if output:
        profile.dump_stats(output)


if __name__ == "__main__":
    typer.run(main)
