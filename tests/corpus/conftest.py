import pyarrow as pa
import pytest

import semtype


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Make a corpus from columns. Ids, unless given, are row numbers."""

    def build(lat, lon, tags, options=(), **columns):
        columns.setdefault("photo_id", [str(row) for row in range(len(lat))])
        table = pa.table({"lat": lat, "lon": lon, "tags": tags, **columns})
        path = tmp_path_factory.mktemp("corpus") / "corpus.h5"
        return semtype.Corpus.build(table, path, **dict(options))

    return build
