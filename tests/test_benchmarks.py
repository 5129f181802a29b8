"""The benchmarks run at a tiny size, and their checks can fail. No test here looks at a time."""

import json
import mmap
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from benchmarks.agreement import same_rows
from benchmarks.harness import Disagreement, Row, Timing, measure, measure_process
from benchmarks.kernels import CASES
from benchmarks.run import TABLE, chosen
from benchmarks.workload import Workload
from semtype.corpus.corpus import Corpus
from semtype.geo.sphere import distance_km


def run(*arguments, status=0):
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return Workload(tmp_path_factory.mktemp("workload"), 5_000)


def test_every_benchmark_runs_and_agrees_with_its_peers(tmp_path):
    run("benchmarks.run", "--photos", 5_000, "--rows", "all", "--runs", 1, "-o", tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["corpus"] == "synthetic"
    assert len(results["rows"]) >= len(chosen(["all"]))
    compared = [row for row in results["rows"] if row["tuned"]]
    assert len(compared) >= len(TABLE) - 1  # the real tags may be absent
    for row in compared:
        assert row["agreement"]
        assert row["ratio"] == min(t["seconds"] for t in row["tuned"]) / row["ours"]["seconds"]
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")
    assert {path.stem for path in tmp_path.iterdir()} == {"results"}


def test_an_own_corpus_gets_queries_and_events_where_its_photos_are(tmp_path):
    lat = np.linspace(-77.9, -77.8, 50)
    photos = pa.table({"lat": lat, "lon": lat * 0 + 166, "tags": [f"ice{i}" for i in range(50)]})
    own = Workload(tmp_path, 50, Corpus.build(photos, tmp_path / "own.h5").path)
    events = own.located_events
    firsts = (events.photo_values(name)[events.offsets[:-1]] for name in ("lat", "lon"))
    assert distance_km(*firsts, -77.85, 166).max() < 6
    assert next(chosen(["knn"])["knn"](own)).agreement


def distinct_values(result):
    """The most in any array of a result."""
    if sparse.issparse(result):
        return distinct_values(result.data)
    if isinstance(result, np.ndarray):
        return len(np.unique(result))
    if isinstance(result, pa.Array):
        return len(result.unique())
    if isinstance(result, pa.Table):
        return distinct_values(result[0].combine_chunks())
    parts = result if isinstance(result, tuple | list) else getattr(result, "__dict__", {}).values()
    return max(map(distinct_values, parts), default=0)


@pytest.mark.parametrize("name", CASES)
def test_every_kernel_case_has_real_work_to_do(workload, name):
    assert distinct_values(CASES[name](workload)()) > 1


def test_the_profile_names_the_kernel(workload):
    corpus = workload.corpus_path
    assert "find_nearest" in run(
        "tools.profile_kernel", "k-nearest", "--corpus", corpus, "--seconds", 0
    )


def test_the_tool_writes_a_corpus_and_events(tmp_path):
    assert "synthetic" in run("tools.write_corpus", tmp_path, "--photos", 70, "--events", 10)
    lines = {path.name: len(path.read_text().splitlines()) for path in tmp_path.iterdir()}
    assert lines == {"corpus.tsv": 71, "events.tsv": 11, "photos.tsv": 212}


def test_rows_may_differ_only_where_the_answer_is_open():
    ours, theirs = sparse.csr_array([[1.0, 0], [0, 1]]), sparse.csr_array([[1.0, 0], [0.01, 1]])
    same_rows(ours, theirs, "peer", open_rows=np.array([False, True]), neighbours=16)
    with pytest.raises(Disagreement, match="1 rows differ"):
        same_rows(ours, theirs, "peer", open_rows=np.array([True, False]), neighbours=16)


def test_the_headline_is_against_the_fastest_tuned_peer_on_all_the_work():
    ours = Timing("semtype", 2, 0, 0)
    tuned = [replace(ours, seconds=30), replace(ours, seconds=5).scaled_from(0.25)]
    row = Row("work", ours, tuned=tuned, usual=[replace(ours, seconds=100)])
    assert (row.ratio, row.usual_ratio, Row("work", ours).ratio) == (10, 50, None)


def test_memory_is_seen_in_a_call_and_in_a_process():
    def fill_fresh_pages():  # an array might reuse memory that earlier tests have freed
        pages = np.frombuffer(mmap.mmap(-1, 10**8, access=mmap.ACCESS_COPY), np.uint8)
        pages[:] = 1
        return pages

    timing, _ = measure("ones", fill_fresh_pages, runs=1)
    assert timing.private_bytes == pytest.approx(1e8, rel=0.2)
    script = "import time; held = b'x' * 10**8; time.sleep(0.3)"
    timing = measure_process("ones", [sys.executable, "-c", script], runs=1)
    assert timing.private_bytes == pytest.approx(1e8, rel=0.2)
