"""Adding photos and merging corpora must give the very file that indexing all at once gives."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import semtype
from semtype.corpus import collecting
from tests.corpus.test_filters import dated_photos
from tests.corpus.test_own_photos import changed
from tools.write_released_files import RELEASED


@pytest.fixture(scope="module")
def table():
    """Full of duplicates, and with rows that break each other rule."""
    random = np.random.default_rng(1)
    table = dated_photos(random, 3000)
    words = np.array(["New York", "newyork", "jazz", "Straße", "a:b=c", *map(str, range(9))])
    return changed(
        table,
        photo_id=pa.array(table["photo_id"].to_numpy(), mask=random.random(3000) < 0.3),
        lat=pa.array(table["lat"].to_numpy(), mask=random.random(3000) < 0.05),
        accuracy=random.integers(14, 17, 3000),
        tags=[random.choice(words, size).tolist() for size in random.integers(3, size=3000)],
    )


@pytest.mark.parametrize(("parts_keep", "whole_keeps"), [(0, 0), (1, 1), (1, 0)])
def test_merging_equals_indexing_at_once(table, tmp_path, monkeypatch, parts_keep, whole_keeps):
    def build(source, name, keep):
        return semtype.Corpus.build(source, tmp_path / name, keep_duplicates=keep)

    monkeypatch.setattr(collecting, "_STORED_ROWS_A_BATCH", 100)
    parts = table[:900], table[900:1000].drop_columns(["user", "taken", "accuracy"]), table[1000:]
    whole = build(list(parts), "whole.h5", whole_keeps)
    assert whole_keeps or min(whole.cleaning.dropped.values()) > 50
    first, second, third = (build(part, f"{n}.h5", parts_keep) for n, part in enumerate(parts))
    for sources in ([third, first.path, second], [parts[2], second, parts[0]]):
        assert build(sources, "both.h5", whole_keeps).path.read_bytes() == whole.path.read_bytes()


def test_the_command_adds_photos_and_refuses_what_cannot_be_exact(cli, table, tmp_path):
    old, new, both = tmp_path / "old.h5", tmp_path / "new.parquet", tmp_path / "both.h5"
    semtype.Corpus.build(table[:2000], old)
    pyarrow.parquet.write_table(table[2000:], new)
    assert "of 3,000 photos" in cli("index", old, new, "-o", both).stderr
    for arguments, message in {
        (old, "--min-accuracy", 10): "indexed with --min-accuracy 15",
        (old, "--keep-duplicates"): "Leave out --keep-duplicates",
        (RELEASED / "corpus-1-model-1" / "corpus.h5",): "Index its photos again",
        (RELEASED / "corpus-1-model-1" / "paper.h5",): "it is a semtype model",
        (both,): "also an input",
    }.items():
        assert message in cli("index", new, *arguments, "-o", both, status=1).stderr
