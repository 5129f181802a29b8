"""`semtype index` on the same synthetic photos in each input format, beside plain TSV."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import Row, measure_process, require, semtype_command
from benchmarks.workload import Workload
from semtype.core.arrays import TEXT, joined, text_bytes
from semtype.corpus.corpus import Corpus
from semtype.formats.writing import write_table
from semtype.synthetic.corpus import corpus_batches

# What a row of YFCC100M carries besides, to bring it to the real ones' 500 bytes or so.
_DESCRIPTION = (
    "%3Ca+href%3D%22http%3A%2F%2Fexample.org%2F%22%3EA+caf%C3%A9%3C%2Fa%3E+by+night.+" * 2
)
_AFTER_ACCURACY = (
    "http://example.org/photos/10000000@N00/1000000000/",
    "http://farm1.example.org/1000/1000000000_0123456789.jpg",
    "Attribution-NonCommercial-ShareAlike License",
    "http://creativecommons.org/licenses/by-nc-sa/2.0/",
    "1000\t1\t0123456789\t0123456789\tjpg\t0\n",
)


def _write_lines(path: Path, parts: list, head: str = "", tail: str = "") -> None:
    path.write_bytes(b"".join([head.encode(), text_bytes(joined(*parts)), tail.encode()]))


def _write_yfcc(photos: pa.Table, path: Path) -> None:
    cells = [
        photos["photo_id"], photos["user"], "nickname", photos["taken"], "1302531613", "A+camera",
        "A+title", _DESCRIPTION, pc.binary_join(photos["tags"], pa.scalar(",", TEXT)), "",
        photos["lon"], photos["lat"], photos["accuracy"], *_AFTER_ACCURACY,
    ]  # fmt: skip
    _write_lines(path, [part for cell in cells for part in (cell, "\t")][:-1])


def _write_sed(photos: pa.Table, path: Path) -> None:
    parts = [
        '<photo id="', photos["photo_id"], '" username="', photos["user"], '"><tags><tag>',
        pc.binary_join(photos["tags"], pa.scalar("</tag><tag>", TEXT)),
        '</tag></tags><location latitude="', photos["lat"], '" longitude="', photos["lon"],
        '"/></photo>\n',
    ]  # fmt: skip
    _write_lines(path, parts, "<photos>\n", "</photos>\n")


_WRITERS: dict[str, Callable[[pa.Table, Path], None]] = {
    **dict.fromkeys(["tsv", "csv", "tsv.gz", "parquet", "jsonl", "geojson"], write_table),
    "yfcc": _write_yfcc,
    "xml": _write_sed,
}


def format_rows(workload: Workload) -> Iterator[Row]:
    count = min(workload.photos, 1_000_000)
    photos = pa.Table.from_batches(corpus_batches(workload.world, count))
    output, plain_s, plain_tags = workload.folder / "formats.h5", 0.0, b""
    for ending, write in _WRITERS.items():
        path = workload.folder / f"photos.{ending}"
        write(photos, path)
        timing = measure_process("semtype", semtype_command("index", path, "-o", output))
        tags = Corpus.open(output).arrays["tags/values"].tobytes()
        plain_s, plain_tags = plain_s or timing.seconds, plain_tags or tags
        require(tags == plain_tags, f"{ending} gave another corpus than TSV")
        yield Row(
            f"`semtype index`, {count:,} synthetic photos as {ending}",
            timing,
            agreement="the same tags in the same order as from TSV",
            details={"MB": path.stat().st_size / 1e6, "times TSV's": timing.seconds / plain_s},
        )
        path.unlink()


ROWS = {"each-format": format_rows}
