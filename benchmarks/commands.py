"""`semtype features` as a whole process, beside scripts that do less."""

import os
import pickle
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from benchmarks.agreement import same_rows, tied_at_k
from benchmarks.harness import Row, measure_process, peer_command, semtype_command
from benchmarks.neighbourhoods import K
from benchmarks.peers.neighbours import tuned_tree
from benchmarks.workload import Workload
from semtype.core.arrays import Array
from semtype.core.tables import Events
from semtype.core.threads import thread_count
from semtype.corpus.corpus import Corpus
from semtype.features.locations import locate
from semtype.geo.sphere import unit_vectors
from semtype.synthetic.files import write_events, write_rows
from semtype.text.vocabulary import lookup


def features_command(workload: Workload, events: Events, output: Path) -> list[object]:
    """Write the events and their photos as TSV. Returns the command for their nearest documents."""
    events_file, photos_file = workload.folder / "events.tsv", workload.folder / "photos.tsv"
    write_events(events_file, events)
    write_rows(photos_file, events.photos.table.take(events.photo_rows))
    view = "--view", "nearest-documents", "--corpus", workload.corpus_path, "--k", K
    return semtype_command("features", events_file, "--photos", photos_file, *view, "-o", output)


def features_rows(workload: Workload) -> Iterator[Row]:
    events, output = workload.located_events, workload.folder / "features.npz"
    command = features_command(workload, events, output)
    ours = measure_process("semtype", command, runs=5, budget_s=30)
    found = _on_all_tags(output, workload.corpus)

    # The peers get each event's heaviest location; an event with several is not compared.
    places = locate(events)
    queries = unit_vectors(places.lat, places.lon)[places.offsets[:-1]]
    np.save(workload.folder / "locations.npy", queries)
    open_rows = _pickle_for_peers(workload, queries) | (np.diff(places.offsets) > 1)
    peers = {}
    for style, name in (("tuned", "unpickles its tree"), ("usual", "rebuilds its tree")):
        files = [workload.folder / file for file in (style, "locations.npy", "peer.npz")]
        script = peer_command("features_process", style, *files, K, thread_count())
        peers[style] = measure_process(name, script)
        same_rows(found, sparse.load_npz(files[2]), name, open_rows=open_rows, neighbours=K)
        files[0].unlink()
    moved = sum((workload.folder / name).stat().st_size for name in ("events.tsv", "photos.tsv"))
    yield Row(
        f"`semtype features`, whole process, {len(events):,} located events",
        ours,
        tuned=[peers["tuned"]],
        usual=[peers["usual"]],
        target=8,
        agreement=f"equal rows for the {(~open_rows).sum():,} events with one location and no tie",
        traffic_s=workload.bandwidth.seconds(memory=moved, written=output.stat().st_size),
        details={
            "peers": "are handed the locations, so read no photos and run no mean shift",
            "tuned peer's private GB": peers["tuned"].private_bytes / 1e9,
        },
    )


def _on_all_tags(path: Path, corpus: Corpus) -> sparse.csr_array:
    """Saved features, whose columns are the tags found, with a column for each of the corpus's."""
    saved = sparse.load_npz(path)
    with np.load(path) as arrays:
        columns = lookup(pa.array(arrays["column_names"]), corpus.vocabulary)
    parts = saved.data, columns[saved.indices], saved.indptr
    return sparse.csr_array(parts, shape=(saved.shape[0], corpus.tag_count))


def _pickle_for_peers(workload: Workload, queries: Array) -> Array:
    """Store what each peer loads, and free it here. Returns which queries end on a tie."""
    tree = tuned_tree(workload.points)
    for style, stored in (("tuned", tree), ("usual", workload.points)):
        with (workload.folder / style).open("wb") as file:
            pickle.dump((stored, workload.tag_rows), file, protocol=5)
            file.flush()
            os.fsync(file.fileno())  # or the write-back would run beside the peer
    workload.release()
    return tied_at_k(tree, queries, K)


def first_run_rows(workload: Workload) -> Iterator[Row]:
    """The first run after installing, which compiles its kernels."""
    events, cache = workload.located_events, workload.folder / "kernels"
    command = features_command(workload, events, workload.folder / "features.npz")
    timing = measure_process(
        "semtype",
        ["env", f"NUMBA_CACHE_DIR={cache}", *command],
        runs=2,
        before=lambda: shutil.rmtree(cache, ignore_errors=True),
    )
    yield Row(f"`semtype features`, first run with compilation, {len(events):,} events", timing)


ROWS = {"features": features_rows, "first-run": first_run_rows}
