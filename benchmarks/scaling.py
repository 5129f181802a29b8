"""How indexing and queries fare with ten times the photos, a cold cache, and little memory."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

from scipy import sparse

from benchmarks.commands import features_command
from benchmarks.harness import Row, Timing, measure, measure_process, require
from benchmarks.machine import evict
from benchmarks.neighbourhoods import K
from benchmarks.workload import Workload
from semtype.corpus.corpus import Corpus
from semtype.synthetic.corpus import query_points

_LIMITS_GB = (1, 2, 4)
_UNCACHED_BATCH = 1_000
# Sets the limit, then becomes the command. Read-only mapped files do not count against it.
_LIMITED = (
    "import os, resource, sys; limit = int(sys.argv[1]); "
    "resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)); os.execv(sys.argv[2], sys.argv[2:])"
)


def growth_rows(workload: Workload) -> Iterator[Row]:
    """Always synthetic, since it needs the corpus at two sizes."""
    sizes = workload.photos // 10, workload.photos
    paths, indexing = zip(*map(workload.indexed, sizes), strict=True)
    lat, lon = query_points(workload.world, workload.scaled(200_000))
    queries = [
        measure("semtype", lambda c=corpus: c.nearest_documents(lat, lon, k=K), runs=5)[0]
        for corpus in map(Corpus.open, paths)
    ]
    n_log_n = 10 * math.log(sizes[1]) / math.log(sizes[0])
    for work, (small, large), details in (
        ("`semtype index` from TSV", indexing, {"n log n grows by": n_log_n}),
        (f"equation 8, {len(lat):,} points", queries, {}),
    ):
        growth = {"time grew by": large.seconds / small.seconds}
        if details:
            growth["private memory grew by"] = large.private_bytes / small.private_bytes
        yield Row(f"{work}, {sizes[0]:,} synthetic photos", small)
        yield Row(f"{work}, {sizes[1]:,} synthetic photos", large, details=growth | details)


def cold_rows(workload: Workload) -> Iterator[Row]:
    events, output = workload.located_events, workload.folder / "features.npz"
    command, path = features_command(workload, events, output), workload.corpus_path
    lat, lon = workload.queries(workload.scaled(5 * _UNCACHED_BATCH))
    workload.release()
    work, size = f"`semtype features`, {len(events):,} events", path.stat().st_size
    yield Row(f"{work}, warm cache", measure_process("semtype", command, budget_s=30))
    expected = sparse.load_npz(output)
    yield Row(
        f"{work}, cold cache",
        measure_process("semtype", command, before=lambda: evict(path)),
        details={"reading the whole corpus would take, s": workload.bandwidth.seconds(read=size)},
    )

    timing, limit_gb = _least_limit(command, path)
    require(not (sparse.load_npz(output) != expected).nnz, "the limit changed the features")
    yield Row(
        f"{work}, cold cache, {limit_gb} GB allowed",
        timing,
        agreement="the same features as with no limit",
        details={
            "corpus GB": size / 1e9,
            "limit": f"the least of {_LIMITS_GB} GB that sufficed as RLIMIT_DATA, which counts "
            "memory only reserved too, and leaves the page cache free",
        },
    )

    def uncached() -> None:
        for start in range(0, len(lat), _UNCACHED_BATCH):
            evict(path)
            batch = slice(start, start + _UNCACHED_BATCH)
            Corpus.open(path).nearest_documents(lat[batch], lon[batch], k=K)

    yield Row(
        f"equation 8, {len(lat):,} points, the cache emptied every {_UNCACHED_BATCH:,}",
        measure("semtype", uncached, runs=1)[0],
        details={"stands for": "a corpus far larger than the machine's memory"},
    )


def _least_limit(command: list[object], corpus: Path) -> tuple[Timing, int]:
    """The command's cold time under the least memory limit with which it finishes."""
    for limit_gb in _LIMITS_GB:
        limited = [sys.executable, "-c", _LIMITED, limit_gb * 10**9, *command]
        try:
            return measure_process("semtype", limited, before=lambda: evict(corpus)), limit_gb
        except RuntimeError as error:
            failure = error
    raise failure


ROWS = {"growth": growth_rows, "cold": cold_rows}
