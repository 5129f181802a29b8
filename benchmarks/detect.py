"""`detect` against a plain scikit-learn version of the paper, and how `discover` scales."""

import sys
from collections.abc import Iterator
from pathlib import Path

import semtype
from benchmarks.harness import Row, measure_process, require, semtype_command
from benchmarks.workload import DATA, Workload
from semtype.formats.query import write_query
from semtype.synthetic.collection import Collection, make_collection
from semtype.synthetic.world import make_world

CHALLENGE = DATA / "challenge"
_CHALLENGE_PHOTOS = 73_645
_LARGE_PHOTOS = 5_000_000
_MOST_BYTES = 6e9


def _synthetic(photos: int) -> Collection:
    """Cities, spots and words grow with the collection, as they do in real ones."""
    size = max(photos, 25_000)
    world = make_world(cities=max(size // 15_000, 5), spots=size // 25, words=size // 3)
    return make_collection(world, photos)


def detect_rows(workload: Workload) -> Iterator[Row]:
    """Whole processes, on the simulated challenge if it is at hand."""
    count, folder = workload.scaled(_CHALLENGE_PHOTOS, least=2000), workload.folder
    photos, query, kind = CHALLENGE / "photos.csv.gz", CHALLENGE / "query.toml", "simulated"
    if count < _CHALLENGE_PHOTOS or not photos.exists():
        photos, query, kind = folder / "collection.csv", folder / "query.toml", "synthetic"
        made = _synthetic(count)
        semtype.write_table(made.photos.table, photos)
        write_query(made.query, query)

    runs = 3 if count == _CHALLENGE_PHOTOS else 1
    script = Path(__file__).parent / "peers" / "detection.py"
    command = [sys.executable, script, photos, query, folder / "peer.csv"]
    peer = measure_process("pandas + scikit-learn", command, runs=runs)
    for preset in ("paper", "default"):
        output = folder / f"{preset}.csv"
        command = semtype_command("detect", photos, "--query", query, "--preset", preset)
        ours = measure_process("semtype", [*command, "-o", output], runs=runs)
        agreement = "another method, so not compared"
        if preset == "paper":
            found = map(semtype.read_assignments, (output, folder / "peer.csv"))
            shared = semtype.score(*found).clustering.f
            require(shared > 0.9, f"the photos found agree only to an F of {shared:.2f}")
            agreement = f"the photos found agree to an F of {shared:.3f}"
        work = f"`semtype detect --preset {preset}`, whole process, {count:,} {kind} photos"
        yield Row(work, ours, usual=[peer], target=5, agreement=agreement)


def discover_rows(workload: Workload) -> Iterator[Row]:
    """Whole processes, from text, at a tenth of the size and then at all of it."""
    largest = workload.scaled(_LARGE_PHOTOS, least=5000)
    photos, output = workload.folder / "collection.tsv", workload.folder / "discovered.csv"
    for count in (largest // 10, largest):
        made = _synthetic(count)
        semtype.write_table(made.photos.table, photos)
        truth = made.all_events
        del made
        command = semtype_command("discover", photos, "-o", output)
        timing = measure_process("semtype", command, runs=1 if count > 10**6 else 2, budget_s=5)
        require(timing.peak_bytes < _MOST_BYTES, f"it took {timing.peak_bytes / 1e9:.1f} GB")
        scores = semtype.score(semtype.read_assignments(output), truth).clustering
        details: dict[str, float | str] = {
            "seconds a million photos": round(timing.seconds / count * 1e6, 2),
            "F of which photos are in any event": round(scores.f, 3),
        }
        work = f"`semtype discover`, whole process, {count:,} synthetic photos"
        yield Row(work, timing, details=details)
    photos.unlink()


ROWS = {"detect": detect_rows, "discover": discover_rows}
