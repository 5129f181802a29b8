"""Indexing the same synthetic photos in each input format, beside plain TSV."""

import bz2
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import indexed_bzip2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import Row, measure, measure_process, require, semtype_command
from benchmarks.workload import Workload
from semtype.core.arrays import TEXT, joined, text_bytes
from semtype.core.threads import ordered_map, thread_count
from semtype.corpus.corpus import Corpus
from semtype.formats.writing import write_table
from semtype.synthetic.corpus import corpus_batches

_PHOTOS = 500_000
# What a row of YFCC100M carries besides, to bring it to the real ones' 500 bytes or so.
_DESCRIPTION = (
    "%3Ca+href%3D%22http%3A%2F%2Fexample.org%2F%22%3EA+caf%C3%A9%3C%2Fa%3E+by+night.+" * 2
)
_LICENSE = "Attribution-NonCommercial-ShareAlike License\thttp://creativecommons.org/licenses/by-nc-sa/2.0/"


def _write_lines(path: Path, parts: list, head: str = "", tail: str = "") -> None:
    path.write_bytes(b"".join([head.encode(), text_bytes(joined(*parts)), tail.encode()]))


def _write_yfcc(photos: pa.Table, path: Path) -> None:
    tags = pc.binary_join(photos["tags"], pa.scalar(",", TEXT))
    ids, random = photos["photo_id"], np.random.default_rng(0)
    secret, original = (pa.array(random.integers(1 << 40, size=len(photos))) for _ in range(2))
    page = joined("http://example.org/photos/", photos["user"], "/", ids, "/")
    image = joined("http://farm1.example.org/1000/", ids, "_", secret, ".jpg")
    cells = [
        ids, photos["user"], "nickname", photos["taken"], "1302531613", "A+camera",
        "A+title", _DESCRIPTION, pc.replace_substring(tags, " ", "+"), "",
        photos["lon"], photos["lat"], photos["accuracy"], page, image, _LICENSE, "1000\t1",
        secret, original, "jpg\t0\n",
    ]  # fmt: skip
    _write_lines(path, [part for cell in cells for part in (cell, "\t")][:-1])


def _write_sed(photos: pa.Table, path: Path) -> None:
    tags = pc.binary_join(photos["tags"], pa.scalar("\x1f", TEXT))
    for plain, coded in {"&": "&amp;", "<": "&lt;", "\x1f": "</tag><tag>"}.items():
        tags = pc.replace_substring(tags, plain, coded)
    parts = [
        '<photo id="', photos["photo_id"], '" username="', photos["user"], '" dateTaken="',
        photos["taken"], '"><tags><tag>', tags, '</tag></tags><location latitude="', photos["lat"],
        '" longitude="', photos["lon"], '" accuracy="', photos["accuracy"], '"/></photo>\n',
    ]  # fmt: skip
    _write_lines(path, parts, "<photos>\n", "</photos>\n")


def _write_compact_dates(photos: pa.Table, path: Path) -> None:
    days = pc.strftime(photos["taken"], "%Y%m%d")
    write_table(photos.set_column(photos.column_names.index("taken"), "taken", days), path)


_WRITERS: dict[str, Callable[[pa.Table, Path], None]] = {
    **dict.fromkeys(["tsv", "csv", "tsv.gz", "parquet", "jsonl", "geojson"], write_table),
    "YYYYMMDD.tsv": _write_compact_dates,
    "yfcc": _write_yfcc,
    "xml": _write_sed,
}


def _photos(workload: Workload) -> pa.Table:
    return pa.Table.from_batches(corpus_batches(workload.world, min(workload.photos, _PHOTOS)))


def format_rows(workload: Workload) -> Iterator[Row]:
    photos, plain_s, plain_tags = _photos(workload), 0.0, None
    for ending, write in _WRITERS.items():
        path = workload.folder / f"photos.{ending}"
        write(photos, path)
        timing, corpus = measure("semtype", partial(Corpus.build, path, path.with_suffix(".h5")))
        tags = _uses(corpus)
        plain_s, plain_tags = plain_s or timing.seconds, plain_tags or tags
        require(tags == plain_tags, f"{ending} gave another corpus than TSV")
        yield Row(
            f"`Corpus.build`, {len(photos):,} synthetic photos as {ending}",
            timing,
            agreement="the same tags, each as often, as from TSV",
            details={"MB": path.stat().st_size / 1e6, "times TSV's": timing.seconds / plain_s},
        )
        path.unlink()


def _uses(corpus: Corpus) -> tuple[list[str], list[int]]:
    return corpus.vocabulary.to_pylist(), np.bincount(corpus.arrays["tags/values"]).tolist()


def bzip2_rows(workload: Workload) -> Iterator[Row]:
    """YFCC100M comes as bzip2. Unpacking alone, on all cores, is the floor under reading it."""
    photos, plain = _photos(workload), workload.folder / "yfcc"
    packed, outputs = plain.with_suffix(".bz2"), [workload.folder / f"{n}.h5" for n in "ab"]
    _write_yfcc(photos, plain)
    with plain.open("rb") as text, packed.open("wb") as file:
        file.writelines(ordered_map(bz2.compress, iter(partial(text.read, 18_000_000), b"")))

    def unpack() -> int:
        with indexed_bzip2.open(str(packed), thread_count()) as file:
            return sum(map(len, iter(partial(file.read, 1 << 23), b"")))

    floor, size = measure("indexed_bzip2", unpack, runs=1)
    before, after = (
        measure_process("semtype", semtype_command("index", path, "-o", output))
        for path, output in zip((plain, packed), outputs, strict=True)
    )
    require(size == plain.stat().st_size, "bzip2 gave other text")
    require(_uses(Corpus.open(outputs[0])) == _uses(Corpus.open(outputs[1])), "the corpora differ")
    yield Row(
        f"`semtype index`, {len(photos):,} synthetic photos as YFCC100M in bzip2",
        after,
        agreement="the same tags, each as often, as from the plain file",
        details={
            "times the plain file's": after.seconds / before.seconds,
            "the plain file, s": before.seconds,
            "unpacking alone, s": floor.seconds,
        },
    )
    plain.unlink()


ROWS = {"each-format": format_rows, "bzip2": bzip2_rows}
