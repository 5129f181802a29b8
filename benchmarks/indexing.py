"""`semtype index` as a whole process, on synthetic and real tags, beside scripts that do less."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import Row, Timing, measure_process, peer_command, require, semtype_command
from benchmarks.serial_share import serial_share_row
from benchmarks.workload import DATA, Workload
from semtype.core.arrays import TEXT, joined
from semtype.corpus.corpus import Corpus
from semtype.synthetic.corpus import FIRST_TAKEN, SPAN_DAYS
from semtype.synthetic.files import write_corpus, write_rows

_ROWS = 8_000_000
_ROWS_A_KEPT_PHOTO = 3
_TUNED_PEERS = ("polars by hashes", "polars Categorical", "DuckDB")
_REAL_FILES = {"parks-tags.tsv.gz": "\t", "lyon/photos.csv.gz": ","}


def _synthetic_text(workload: Workload) -> Path:
    text = workload.folder / "index.tsv"
    photos = min(_ROWS // _ROWS_A_KEPT_PHOTO, workload.photos)
    write_corpus(text, workload.world, photos, uncleaned=True)
    return text


def synthetic_rows(workload: Workload) -> Iterator[Row]:
    yield _compare(workload, _synthetic_text(workload), "synthetic tags", target=3, tolerance=0)


def serial_rows(workload: Workload) -> Iterator[Row]:
    text, output = _synthetic_text(workload), workload.folder / "index.h5"
    Corpus.build(text, output)  # compiles the kernels
    yield serial_share_row("`semtype index`", ["index", text, "-o", output])
    text.unlink()
    output.unlink()


def real_rows(workload: Workload) -> Iterator[Row]:
    """Needs the public samples, in `SEMTYPE_DATA`."""
    folder = DATA / "real"
    if folder.is_dir():
        text = workload.folder / "index.tsv"
        write_rows(text, copies_of_real_photos(folder, min(_ROWS, 8 * workload.photos)))
        # The peers skip the normal form, which makes a few spellings one tag.
        yield _compare(workload, text, "real tags, copied", target=2.5, tolerance=0.01)


def copies_of_real_photos(folder: Path, rows: int) -> pa.Table:
    """The samples' text again and again, each time with other users and in another place."""
    types = {"user": TEXT, "lat": pa.float64(), "lon": pa.float64(), "tags": TEXT}
    convert = pyarrow.csv.ConvertOptions(include_columns=list(types), column_types=types)
    samples = []
    for name, delimiter in _REAL_FILES.items():
        parse = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
        samples.append(pyarrow.csv.read_csv(folder / name, None, parse, convert))
    copy, source = np.divmod(np.arange(rows), sum(map(len, samples)))
    photos, random = pa.concat_tables(samples).take(source), np.random.default_rng(0)
    north, east = random.uniform([[-60], [0]], [[15], [360]], (2, copy[-1] + 1))[:, copy]
    return pa.table(
        {
            "photo_id": 1_000_000_000 + np.arange(rows),
            "user": joined(photos["user"], pa.array(copy), between="@N"),
            "taken": FIRST_TAKEN + random.integers(SPAN_DAYS * 86_400, size=rows),
            "lat": (photos["lat"].to_numpy() + north).round(6),
            "lon": ((photos["lon"].to_numpy() + east + 180) % 360 - 180).round(6),
            "accuracy": np.full(rows, 16),
            "tags": pc.replace_substring(photos["tags"], '"', ""),
        }
    )


def _compare(workload: Workload, text: Path, kind: str, target: float, tolerance: float) -> Row:
    output, counts = workload.folder / "index.h5", workload.folder / "counts.json"
    ours = measure_process("semtype", semtype_command("index", text, "-o", output), budget_s=30)
    corpus = Corpus.open(output)
    kept = [len(corpus), corpus.tag_count, len(corpus.arrays["tags/values"])]

    def peer(library: str, runs: int) -> Timing:
        command = peer_command("index_process", library, text, counts)
        timing = measure_process(library, command, runs=runs, budget_s=30)
        theirs = json.loads(counts.read_text())
        agree = np.allclose(kept, theirs, rtol=tolerance, atol=0)
        require(agree, f"photos, words and tags kept: {kept}, but {library} {theirs}")
        return timing

    read, written = text.stat().st_size, output.stat().st_size
    row = Row(
        f"`semtype index`, whole process, {corpus.cleaning.rows:,} rows of TSV, {kind}",
        ours,
        tuned=[peer(library, runs=3) for library in _TUNED_PEERS],
        usual=[peer("polars", runs=1)],
        target=target,
        agreement="the numbers of photos, distinct tags and tags kept are "
        + (f"within {tolerance:.0%}" if tolerance else "equal"),
        traffic_s=workload.bandwidth.seconds(memory=2 * read, written=written),
        details={"TSV GB": read / 1e9, "peers": "parse, clean and code tags; no tree, no file"},
    )
    text.unlink()
    output.unlink()
    return row


ROWS = {"index": synthetic_rows, "index-real": real_rows, "index-serial": serial_rows}
