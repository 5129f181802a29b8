"""Scripts in place of `semtype index`. They clean and code the tags, but build and store nothing.

Each writes the numbers of photos, distinct tags and tags in all that it kept.

    python -m benchmarks.peers.index_process LIBRARY TSV COUNTS
"""

import json
import sys
from pathlib import Path

COLUMNS = ["photo_id", "user", "lat", "lon", "accuracy", "tags"]


def with_polars(path: str) -> list[int]:
    """Codes tags by a join on their hashes, in memory: quicker than Categorical or streaming."""
    import polars as pl

    hashes = pl.col("hashes")
    photos = (
        pl.scan_csv(path, separator="\t", quote_char=None, schema_overrides={"photo_id": pl.String})
        .select(COLUMNS)
        .drop_nulls()
        .filter(pl.col("accuracy") >= 15)
        .with_columns(pl.col("tags").str.split(","))
        .with_columns(hashes=pl.col("tags").list.eval(pl.element().hash()))
        .with_columns(distinct=hashes.list.unique())
        .with_columns(key=pl.col("distinct").list.sum() ^ pl.col("user").hash())
        .unique("key")
        .collect(engine="in-memory")
    )
    vocabulary = photos.select(hashes.explode(), pl.col("tags").explode()).unique("hashes")
    codes = vocabulary.select(distinct=hashes).with_row_index()
    tags = photos.select(pl.col("distinct").explode()).lazy()
    coded = tags.join(codes.lazy(), on="distinct", maintain_order="left").collect(
        engine="in-memory"
    )
    return [len(photos), len(vocabulary), len(coded)]


def with_categorical(path: str) -> list[int]:
    """polars as its manual would have it, with exact tags where `with_polars` trusts hashes."""
    import polars as pl

    tags = pl.col("tags").str.split(",").cast(pl.List(pl.Categorical)).to_physical()
    photos = (
        pl.scan_csv(path, separator="\t", quote_char=None, schema_overrides={"photo_id": pl.String})
        .select(COLUMNS)
        .drop_nulls()
        .filter(pl.col("accuracy") >= 15)
        .with_columns(tags.list.unique().list.sort())
        .unique(["user", "tags"])
        .collect()
    )
    coded = photos.select(pl.col("tags").explode())["tags"]
    return [len(photos), coded.n_unique(), len(coded)]


def with_pandas(path: str) -> list[int]:
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer

    photos = pd.read_csv(path, sep="\t", usecols=COLUMNS, dtype={"photo_id": str}).dropna()
    photos = photos[photos.accuracy >= 15]
    photos = photos.assign(tags=[frozenset(tags.split(",")) for tags in photos.tags])
    photos = photos.drop_duplicates(["user", "tags"])
    tags = CountVectorizer(analyzer=list).fit_transform(photos.tags)
    return [*tags.shape, tags.nnz]


if __name__ == "__main__":
    library, source, counts = sys.argv[1:]
    clean = {"polars": with_polars, "polars Categorical": with_categorical, "pandas": with_pandas}[
        library
    ]
    Path(counts).write_text(json.dumps(clean(source)))
