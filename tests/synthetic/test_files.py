import csv

import pyarrow as pa
import pytest

from semtype.synthetic.corpus import BATCH_PHOTOS, corpus_batches
from semtype.synthetic.events import make_events
from semtype.synthetic.files import write_corpus, write_events
from semtype.synthetic.world import make_world

WORLD = make_world(cities=20, spots=5_000, words=1_000_000)


def read(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_the_corpus_file_holds_the_batches_in_160_bytes_a_row(tmp_path):
    path, count = tmp_path / "corpus.tsv", BATCH_PHOTOS + 10
    write_corpus(path, WORLD, count)
    made = pa.Table.from_batches(corpus_batches(WORLD, count)).to_pylist()
    assert [(r["photo_id"], float(r["lat"]), r["tags"].split(",")) for r in read(path)] == [
        (r["photo_id"], r["lat"], r["tags"]) for r in made
    ]
    assert path.stat().st_size / count == pytest.approx(160, rel=0.05)


def test_an_empty_corpus_has_its_header(tmp_path):
    write_corpus(tmp_path / "corpus.tsv", WORLD, 0)
    header = "photo_id\tuser\ttaken\tlat\tlon\taccuracy\ttags\n"
    assert (tmp_path / "corpus.tsv").read_text() == header


def test_part_of_the_events_is_written_with_its_own_photos(tmp_path):
    events = make_events(WORLD, 30)
    write_events(tmp_path / "events.tsv", events[20:])
    rows = read(tmp_path / "events.tsv")
    assert [row["types"].split(",") for row in rows] == events.types[20:].to_pylist()
    ids = [photo for row in rows for photo in row["photo_ids"].split(",")]
    assert ids == events.photos.column("photo_id")[events.offsets[20] :].to_pylist()
