"""A large collection on disk: first as it was read, then sorted into pieces."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from semtype.core import progress
from semtype.core.arrays import Array, offsets_of, ranges_by_cost
from semtype.core.memory import Growing
from semtype.core.segments import starts_of_runs
from semtype.core.tables import PHOTO_COLUMNS, Photos
from semtype.core.threads import ordered_map
from semtype.detect.collection import COLUMNS, NO_ID, REPEATS, distinct_photos, has_text
from semtype.detect.pieces.plan import Cut, coordinates, plan_cuts, route
from semtype.formats.photos import PhotoStream
from semtype.geo.sphere import EARTH_RADIUS_KM, degrees
from semtype.text.vocabulary import hashes

AT_HOME, SHARED = "at_home", "shared"  # a piece's further columns; other pieces have shared photos
_SAMPLED = 2048  # photos of a full piece
_ROWS_A_BLOCK = 400  # of a piece in one file, so that blocks are worth compressing
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


@dataclass(frozen=True, eq=False)
class _Batch:
    rows: int
    stored: pa.Table | Path
    sample: Array
    columns: frozenset[str]  # those with any value
    has_text: bool


class Spill:
    """The photos of a stream. Those beyond the first `piece_photos` wait in `folder`."""

    def __init__(self, stream: PhotoStream, folder: Path, piece_photos: int) -> None:
        self._folder, self._piece_photos, self._files = folder, piece_photos, itertools.count()
        self._step, self._held = max(piece_photos // _SAMPLED, 1), 0
        self._batches: list[_Batch] = []
        ids, without_id = Growing(np.uint64), 0
        for batch, keys, rows in stream.map(self._store):
            self._batches.append(batch)
            ids.append(keys)
            without_id += rows - batch.rows
        keys = ids.finish()
        keys.sort()
        repeats = keys[~starts_of_runs(keys)]
        self._repeated, self.photos = np.unique(repeats), len(keys) - len(repeats)
        self.counts = {NO_ID: without_id, REPEATS: len(repeats)}
        self.columns = frozenset().union(*(batch.columns for batch in self._batches))
        self.has_text = any(batch.has_text for batch in self._batches)
        self._blocks: list[list[tuple[Path, int]]] = []

    def _store(self, photos: Photos) -> tuple[_Batch, Array, int]:
        rows, ids = len(photos), photos.column("photo_id")
        if ids.null_count:
            photos = Photos(photos.table.filter(ids.is_valid()))
        keys, stored = hashes(photos.column("photo_id")), photos.table
        self._held += rows
        if self._held > self._piece_photos:
            stored = self._write([stored])
        # A sample by the ids' hashes is the same in any order of the rows.
        sample = coordinates(photos)[:, (keys >> np.uint64(20)) % np.uint64(self._step) == 0]
        columns = frozenset(filter(photos.has, COLUMNS))
        return _Batch(len(photos), stored, sample, columns, has_text(photos)), keys, rows

    def _write(self, tables: list[pa.Table]) -> Path:
        """A file with one block for each table."""
        path = self._folder / f"{next(self._files)}.arrow"
        with pa.ipc.new_file(str(path), tables[0].schema, options=_COMPRESSED) as writer:
            for table in tables:
                writer.write_table(table.combine_chunks())
        return path

    def _take_back(self, batches: list[_Batch]) -> Photos:
        tables = []
        for batch in batches:
            if isinstance(batch.stored, Path):
                with pa.OSFile(str(batch.stored)) as file:
                    tables.append(pa.ipc.open_file(file, options=_ONE_THREAD).read_all())
                batch.stored.unlink()
            else:
                tables.append(batch.stored)
        return Photos(pa.concat_tables(tables, promote_options="default"))

    def whole(self) -> Photos:
        """All the photos, in memory."""
        return distinct_photos(self._take_back(self._batches))[0]

    def geotags(self, most: int) -> Photos:
        """The `lat` and `lon` of a sample of the photos."""
        points = np.concatenate([batch.sample[:3] for batch in self._batches], axis=1).T
        points = points[~np.isnan(points[:, 0])].astype(float)
        lat, lon = degrees(points[:: len(points) // most + 1] / EARTH_RADIUS_KM)
        return Photos(pa.table({"lat": lat, "lon": lon}))

    def cut(self) -> int:
        """Sort the photos into pieces, and count those."""
        sample = np.concatenate([batch.sample for batch in self._batches], axis=1)
        tree, count = plan_cuts(sample, self._piece_photos / self._step)
        self._blocks, repeated = [[] for _ in range(count)], []
        rows = offsets_of([batch.rows for batch in self._batches])
        chunks = ranges_by_cost(rows, _ROWS_A_BLOCK * count)
        with progress.task("Cutting into pieces", len(chunks)) as advance:
            for path, pieces, repeats in ordered_map(lambda c: self._sort(tree, *c), chunks):
                for block, piece in enumerate(pieces):
                    self._blocks[piece].append((path, block))
                repeated.append(repeats)
                advance(1)
        distinct_photos(Photos(pa.concat_tables(repeated)))  # refuses one id on different photos
        self._blocks = [blocks for blocks in self._blocks if blocks]
        return len(self._blocks)

    def _sort(self, tree: Cut | int, start: int, stop: int) -> tuple[Path, list[int], pa.Table]:
        photos = self._take_back(self._batches[start:stop])
        names = [name for name in PHOTO_COLUMNS if name in self.columns | {"photo_id"}]
        table = pa.table({name: photos.column(name) for name in names})
        routes = list(route(tree, coordinates(photos)))
        is_repeat = np.isin(hashes(photos.column("photo_id")), self._repeated)
        copies = np.bincount(np.concatenate([[], *(r for _, r, _ in routes)]).astype(int))
        table = table.append_column(SHARED, pa.array(is_repeat | (copies > 1)))
        blocks = [
            table.take(rows).append_column(AT_HOME, pa.array(home)) for _, rows, home in routes
        ]
        identity = [name for name in ("photo_id", "user", "taken") if name in names]
        repeats = table.select(identity).filter(is_repeat)
        return self._write(blocks or [table]), [piece for piece, _, _ in routes], repeats

    def piece(self, number: int) -> Photos:
        """One piece, with the columns `AT_HOME` and `SHARED`."""
        blocks = []
        for path, block in self._blocks[number]:
            with pa.OSFile(str(path)) as file:
                blocks.append(pa.ipc.open_file(file, options=_ONE_THREAD).get_batch(block))
        return Photos(pa.Table.from_batches(blocks).combine_chunks())
