"""Scripts in place of `semtype index`. They clean and code the tags, but build and store nothing.

Each writes the numbers of photos, distinct tags and tags in all that it kept.

    python -m benchmarks.peers.index_process LIBRARY TSV COUNTS
"""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any


def _split_photos(path: str, drop_repeated_text: bool = True) -> Any:
    import polars as pl

    types, tags = {"photo_id": pl.String, "taken": pl.Datetime}, pl.col("tags")
    photos = pl.scan_csv(path, separator="\t", quote_char=None, schema_overrides=types)
    photos = photos.drop_nulls().filter(pl.col("accuracy") >= 15)
    if drop_repeated_text:  # before any is split, since most photos repeat another
        photos = photos.filter((tags.hash() ^ pl.col("user").hash()).is_first_distinct())
    words = tags.str.split(",").list.filter(~pl.element().str.contains("=", literal=True))
    return photos.with_columns(words).filter(tags.list.len() > 0)


def with_hashes(path: str) -> list[int]:
    """Codes tags by a join on their hashes, which suits a large vocabulary."""
    import polars as pl

    tags, hashes = pl.col("tags"), pl.col("hashes")
    photos = (
        _split_photos(path)
        .with_columns(hashes=tags.list.eval(pl.element().hash()))
        .with_columns(distinct=hashes.list.unique())
        .filter((pl.col("distinct").list.sum() ^ pl.col("user").hash()).is_first_distinct())
        .collect(engine="in-memory")
    )
    vocabulary = photos.select(hashes.explode(), tags.explode()).unique("hashes")
    codes = vocabulary.select(distinct=hashes).with_row_index()
    each = photos.select(pl.col("distinct").explode()).lazy()
    coded = each.join(codes.lazy(), on="distinct", maintain_order="left").collect(
        engine="in-memory"
    )
    return [len(photos), len(vocabulary), len(coded)]


def with_duckdb(path: str) -> list[int]:
    """The same plan as `with_hashes`, in SQL."""
    import duckdb

    threads = os.environ.get("POLARS_MAX_THREADS", os.cpu_count())
    sql = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False}).execute
    sql(
        """CREATE TABLE photos AS
        WITH distinct_text AS (
            SELECT DISTINCT ON (hash("user", tags)) *
            FROM read_csv($path, delim = '\t', quote = '', types = {'photo_id': 'VARCHAR'})
            WHERE lat IS NOT NULL AND accuracy >= 15 AND tags IS NOT NULL
        ), split AS (
            SELECT * REPLACE (list_distinct(list_filter(
                string_split(tags, ','), lambda tag: NOT contains(tag, '='))) AS tags)
            FROM distinct_text
        )
        SELECT DISTINCT ON (hash("user"), list_aggregate([hash(t) FOR t IN tags], 'bit_xor')) *
        FROM split WHERE len(tags) > 0""",
        {"path": path},
    )
    sql("CREATE TABLE vocabulary AS SELECT DISTINCT unnest(tags) AS tag FROM photos")
    sql(
        """CREATE TABLE coded AS SELECT photo, vocabulary.rowid::INTEGER AS code
        FROM (SELECT rowid AS photo, unnest(tags) AS tag FROM photos) JOIN vocabulary USING (tag)"""
    )
    tables = ("photos", "vocabulary", "coded")
    return [sql(f"SELECT count(*) FROM {table}").fetchall()[0][0] for table in tables]


def with_categorical(path: str, drop_repeated_text: bool = True) -> list[int]:
    """Codes tags as the manual of polars does, which suits a small vocabulary."""
    import polars as pl

    codes = pl.col("tags").cast(pl.List(pl.Categorical)).to_physical()
    photos = (
        _split_photos(path, drop_repeated_text)
        .with_columns(codes.list.unique().list.sort())
        .unique(["user", "tags"])
        .collect()
    )
    coded = photos.select(pl.col("tags").explode())["tags"]
    return [len(photos), coded.n_unique(), len(coded)]


if __name__ == "__main__":
    library, source, counts = sys.argv[1:]
    peers = {
        "polars by hashes": with_hashes,
        "polars Categorical": with_categorical,
        "polars": partial(with_categorical, drop_repeated_text=False),
        "DuckDB": with_duckdb,
    }
    Path(counts).write_text(json.dumps(peers[library](source)))
