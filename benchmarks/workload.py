"""The inputs of one benchmark run, each made when first needed."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from benchmarks.harness import Timing, measure_process, semtype_command
from benchmarks.machine import Bandwidth, measure_bandwidth
from semtype.core.arrays import Array, row_of_each
from semtype.core.tables import Events, Photos
from semtype.corpus.corpus import Corpus
from semtype.geo.sphere import degrees, unit_vectors
from semtype.geo.tree import SCALE
from semtype.synthetic.corpus import query_points
from semtype.synthetic.events import PAPER_EVENTS, make_events
from semtype.synthetic.files import write_corpus
from semtype.synthetic.world import World, make_world

DATA = Path(os.environ.get("SEMTYPE_DATA", Path(__file__).parents[2] / "shared" / "data"))
_FULL_WORK_FROM_PHOTOS = 1_000_000


@dataclass
class Workload:
    """`folder` is scratch space, removed after the run. `shared` lasts for one group of rows."""

    folder: Path
    photos: int
    own_corpus: Path | None = None
    shared: dict[str, Any] = field(default_factory=dict)
    _indexed: dict[int, tuple[Path, Timing]] = field(default_factory=dict)

    def scaled(self, count: int, least: int = 20) -> int:
        """`count`, or fewer in proportion when the corpus is tiny, as it is in the tests."""
        return min(count, max(least, count * self.photos // _FULL_WORK_FROM_PHOTOS))

    def release(self) -> None:
        """Free what is large, and unmap the corpus so that it can leave the page cache."""
        self.shared.clear()
        for name in ("corpus", "points", "tag_rows"):
            self.__dict__.pop(name, None)

    @cached_property
    def bandwidth(self) -> Bandwidth:
        return measure_bandwidth(self.folder, self.scaled(1 << 29))

    @cached_property
    def world(self) -> World:
        return make_world(spots=self.scaled(2_000_000), words=self.scaled(4_000_000))

    def indexed(self, photos: int) -> tuple[Path, Timing]:
        """A synthetic corpus of this size, and what `semtype index` took on its uncleaned TSV."""
        if photos not in self._indexed:
            text, path = self.folder / "corpus.tsv", self.folder / f"corpus-{photos}.h5"
            for count in (photos,) if self._indexed else (100, photos):  # the first may compile
                write_corpus(text, self.world, count, uncleaned=True)
                timing = measure_process(
                    "index", semtype_command("index", text, "-o", path), runs=1
                )
            text.unlink()
            self._indexed[photos] = path, timing
        return self._indexed[photos]

    @property
    def corpus_path(self) -> Path:
        return self.own_corpus or self.indexed(self.photos)[0]

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus.open(self.corpus_path)

    @cached_property
    def points(self) -> Array:
        """The corpus's photos as float64 unit vectors in tree order, for peers."""
        return self.corpus.tree.points / SCALE

    @cached_property
    def tag_rows(self) -> sparse.csr_array:
        """Their tags, as a matrix in memory."""
        offsets, ids = self.corpus.arrays["tags/offsets"], self.corpus.arrays["tags/values"]
        index = sparse.get_index_dtype(maxval=len(ids))
        parts = np.ones(len(ids), np.float32), ids.astype(index), offsets.astype(index)
        return sparse.csr_array(parts, shape=(len(self.corpus), self.corpus.tag_count))

    def queries(self, count: int) -> tuple[Array, Array]:
        """The (lat, lon) of points where photos are."""
        if self.own_corpus is None:
            return query_points(self.world, count)
        rows = np.random.default_rng(0).integers(len(self.corpus), size=count)
        return degrees(self.corpus.tree.points[rows])

    @cached_property
    def events(self) -> Events:
        """Paper-shaped events. With the user's own corpus, each is moved to one of its photos."""
        events = make_events(self.world, self.scaled(PAPER_EVENTS, least=200))
        if self.own_corpus is None:
            return events
        table, event = events.photos.table, row_of_each(events.offsets)
        vectors = unit_vectors(events.photo_values("lat"), events.photo_values("lon"))
        vectors += (unit_vectors(*self.queries(len(events))) - vectors[events.offsets[:-1]])[event]
        for name, values in zip(("lat", "lon"), degrees(vectors), strict=True):
            column = pa.array(values.round(6), from_pandas=True)
            table = table.set_column(table.column_names.index(name), name, column)
        return replace(events, photos=Photos(table))

    @property
    def located_events(self) -> Events:
        """Those of `events` that have a geotag, which their first photo then has."""
        return self.events[np.isfinite(self.events.photo_values("lat")[self.events.offsets[:-1]])]
