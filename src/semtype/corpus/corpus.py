"""The corpus: geotagged photos and their tags in one mapped file, queried by place."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from semtype.core.arrays import (
    TEXT,
    Array,
    frozen,
    list_array,
    offsets_of,
    row_of_each,
    take_rows,
)
from semtype.core.errors import InputError
from semtype.core.hdf5 import damaged
from semtype.core.memory import available_bytes
from semtype.core.outputs import PathLike
from semtype.core.tables import Reading
from semtype.core.threads import ordered_map
from semtype.corpus.documents import DEFAULT_K, Search
from semtype.corpus.filters import time_bounds
from semtype.corpus.layout import Cleaning, map_corpus
from semtype.geo.filters import Excluded, Filter, Windows
from semtype.geo.search import Neighbours, check_neighbourhood, is_several
from semtype.geo.sphere import check_length, checked_degrees, degrees, km_between, unit_vectors
from semtype.geo.sums import Rows, RowSummer
from semtype.geo.tree import Tree, fixed_point

if TYPE_CHECKING:
    from semtype.formats.options import ReadOptions

_EXACT_CHORD_KM = 10_000  # towards the antipode, a chord tells less and less of the distance
_BYTES_A_NEIGHBOUR, _BYTES_A_NAMED_NEIGHBOUR = 24, 200
_TAGS_A_CHUNK = 1 << 15


class NearPhotos(NamedTuple):
    """A row for each point, nearest photo first: its id (a `str`) and its distance."""

    photo_ids: Array
    distance_km: Array


class Corpus:
    """Get one from `Corpus.build` or `Corpus.open`.

    It pickles as its path, and may be queried from several threads at once.
    """

    def __init__(self, path: PathLike) -> None:
        self._stored = map_corpus(path)
        self.path = Path(path).resolve()
        self.arrays = self._stored.arrays
        self.tree = Tree(self.arrays["points"], self.arrays["nodes"])
        self.cleaning = Cleaning(**self._stored.metadata["cleaning"])
        self.readings: tuple[Reading, ...] = ()
        self.format_version = self._stored.version
        self.vocabulary_buffers = (
            self.arrays["vocabulary/offsets"],
            self.arrays["vocabulary/values"],
        )
        self.tag_count = len(self.vocabulary_buffers[0]) - 1
        self.sum_tags = RowSummer(
            self.arrays["tags/offsets"], self.arrays["tags/values"], self.tag_count
        )
        self._orders: dict[str, tuple[Array, Array]] = {}

    @classmethod
    def open(cls, path: PathLike) -> "Corpus":
        """Map a corpus file. This builds nothing and, for a large file, reads almost nothing."""
        return cls(path)

    @classmethod
    def build(
        cls,
        source: Any,
        path: PathLike,
        *,
        min_accuracy: float = 15,
        keep_duplicates: bool = False,
        options: "ReadOptions | None" = None,
    ) -> "Corpus":
        """Clean the photos of `source` (as for `read_photos`), store them at `path` and open it.

        Out go photos with no valid coordinates, a geotag accuracy under `min_accuracy` or no tags,
        and all but one of a user's photos with the same tags. `cleaning` has the counts. A list of
        sources may hold corpora, or their paths, to add photos to them or merge them.
        """
        from semtype.corpus.indexing import index_photos

        readings = index_photos(
            source,
            path,
            min_accuracy=min_accuracy,
            keep_duplicates=keep_duplicates,
            options=options,
        )
        corpus = cls(path)
        corpus.readings = readings
        return corpus

    def __len__(self) -> int:
        return len(self.tree.points)

    def __repr__(self) -> str:
        return f"<Corpus {self.path}: {len(self):,} photos, {self.tag_count:,} tags>"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self.path),)

    def __deepcopy__(self, memo: object) -> "Corpus":
        return self  # it never changes, and scikit-learn copies parameters for every fit

    @cached_property
    def vocabulary(self) -> pa.Array:
        """The tags in sorted order, which name the columns of `nearest_documents`."""
        return self._text_at("vocabulary")

    def tags(self, columns: ArrayLike) -> pa.Array:
        """The tags at some positions of `vocabulary`, without reading the rest."""
        columns = np.asarray(columns, np.int64).ravel()
        parts = np.split(columns, range(_TAGS_A_CHUNK, len(columns), _TAGS_A_CHUNK))
        return pa.concat_arrays(list(ordered_map(partial(self._text_at, "vocabulary"), parts)))

    def verify(self) -> None:
        """Read the whole file, and raise `InputError` if it has changed since it was written."""
        self._stored.verify()

    def nearest_documents(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        k: int | Sequence[int] | None = None,
        sigma_km: float | Sequence[float] | None = None,
        weight: ArrayLike | None = None,
        offsets: ArrayLike | None = None,
        radius_km: float | None = None,
        before: Any = None,
        after: Any = None,
    ) -> Any:
        """The tags near each point, as a float32 `csr_array` with rows of unit length.

        With `k` (16 by default) this is equation 8, and with `sigma_km` equation 7. Given a list
        for either, it searches once and returns a list. With `offsets`, row `i` sums the points
        from `offsets[i]` up to `offsets[i + 1]`, each times its `weight`. A NaN point adds nothing.
        As with SciPy's products, a row's columns are in no order.

        Only photos within `radius_km` and with `after <= taken < before` count. Each bound is one
        time or one for each point.
        """
        limits = {"radius_km": radius_km, "before": before, "after": after}
        search = self.search(lat, lon, weight=weight, offsets=offsets, **limits)
        found = search.matrices(k, sigma_km)
        return found if is_several(k) or is_several(sigma_km) else found[0]

    def document_pieces(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        k: int | None = None,
        sigma_km: float | None = None,
        **options: Any,
    ) -> Iterator[Rows]:
        """`nearest_documents` as consecutive runs of rows, for results larger than memory."""
        return self.search(lat, lon, **options).pieces(k, sigma_km)

    def neighbour_rows(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        k: int | None = None,
        radius_km: float | None = None,
        before: Any = None,
        after: Any = None,
    ) -> Neighbours:
        """The photos near each point, nearest first, as flat arrays `(offsets, rows, km)`.

        These are the `k` nearest (16 by default) or, given only `radius_km`, all within that.
        `before` and `after` are as for `nearest_documents`. `photos(rows)` describes them.
        """
        search = self.search(lat, lon, radius_km=radius_km, before=before, after=after)
        if unknown := len(search) - len(search.points):
            raise InputError(f"{unknown:,} of the points are NaN, and so have no neighbours.")
        if k is None and radius_km is not None:
            most = int(search.reach(radius_km).sum())
            _check_room(most, _BYTES_A_NEIGHBOUR)
            near = search.within(radius_km, most)
        else:
            (k,) = check_neighbourhood([DEFAULT_K] if k is None else [k], None)
            _check_room(len(search) * min(k, len(self)), _BYTES_A_NEIGHBOUR)
            near = search.nearest(k)
        far = np.flatnonzero(near.km > _EXACT_CHORD_KM)
        points = search.points[near.offsets.searchsorted(far, "right") - 1].astype(float)
        near.km[far] = km_between(points, self.tree.points[near.rows[far]].astype(float))
        return near.sort()

    def neighbours(self, lat: ArrayLike, lon: ArrayLike, **options: Any) -> NearPhotos:
        """`neighbour_rows` as tables of ids and distances. None and infinity pad a short row."""
        near = self.neighbour_rows(lat, lon, **options)
        counts = np.diff(near.offsets)
        _check_room(len(counts) * int(counts.max(initial=0)), _BYTES_A_NAMED_NEIGHBOUR)
        found = np.arange(counts.max(initial=0)) < counts[:, None]
        ids, km = np.empty(found.shape, object), np.full(found.shape, np.inf)
        ids[found] = self._text_at("ids", near.rows).to_numpy(zero_copy_only=False)
        km[found] = near.km
        return NearPhotos(ids, km)

    def photos(self, rows: ArrayLike) -> pa.Table:
        """The `photo_id`, `lat`, `lon`, `taken` and `tags` of the photos at these rows."""
        rows = np.asarray(rows, np.int64).ravel()
        lat, lon = degrees(self.tree.points[rows])
        offsets, tags = self._ragged("tags", rows)
        offsets, positions = take_rows(offsets, rows % len(self))
        columns = {"photo_id": self._text_at("ids", rows), "lat": lat, "lon": lon}
        if "taken" in self.arrays:
            columns["taken"] = pa.array(self.arrays["taken"][rows].view("datetime64[s]"))
        return pa.table({**columns, "tags": list_array(offsets, self.tags(tags[positions]))})

    def search(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        offsets: ArrayLike | None = None,
        radius_km: float | None = None,
        before: Any = None,
        after: Any = None,
        without_users: tuple[Array, Array] | None = None,
    ) -> Search:
        """Check the arguments of a query. `without_users` lists sorted user hashes for each row."""
        self._stored.check_unchanged()
        lat, lon = checked_degrees(lat, lon)
        weights = np.ones(len(lat)) if weight is None else np.asarray(weight, np.float64)
        if weights.shape != lat.shape or not ((weights >= 0) & (weights < 1e15)).all():
            raise InputError("weight must hold a number from 0 to 1e15 for each point.")
        groups = np.arange(len(lat) + 1) if offsets is None else np.asarray(offsets, np.int64)
        if groups[:1].tolist() != [0] or groups[-1] != len(lat) or (np.diff(groups) < 0).any():
            raise InputError("offsets must rise from 0 to the number of points.")
        if radius_km is not None:
            check_length("radius_km", radius_km)
        only = Filter(
            self._windows(before, after, len(lat)),
            self._excluded(without_users, groups),
            self._sorted_by,
        )
        known = ~np.isnan(lat + lon)
        if not known.all():
            lat, lon, weights = lat[known], lon[known], weights[known]
            groups, only = offsets_of(known)[groups], only.take(known)
        points = fixed_point(unit_vectors(lat, lon))
        return Search(self, points, weights, groups, radius_km or math.inf, only)

    def _windows(self, before: Any, after: Any, count: int) -> Windows | None:
        if before is None and after is None:
            return None
        self._require("taken", "time")
        after, before = time_bounds(after, before, count)
        return Windows(self.arrays["taken"], self.arrays["node_times"], after, before)

    def _excluded(self, users: tuple[Array, Array] | None, groups: Array) -> Excluded | None:
        if users is None:
            return None
        self._require("users", "user")
        lists = frozen(users[0], np.int64), frozen(users[1], np.uint32)
        return Excluded(self.arrays["users"], *lists, frozen(row_of_each(groups)))

    def _require(self, array: str, what: str) -> None:
        if self.format_version == 1:
            raise InputError(
                f"{self.path} is in corpus format 1, which keeps no photo's {what}. To filter by "
                f"{what}, index the photos again."
            )
        if array not in self.arrays:
            column = "taken" if array == "taken" else "user"
            raise InputError(
                f"No photo of {self.path} has a {what}. To filter by {what}, index the photos "
                f"again with their column {column} (--column {column}=NAME names it)."
            )

    def _sorted_by(self, name: str) -> tuple[Array, Array]:
        if name not in self._orders:
            values = self.arrays["taken" if name == "times" else name]
            order = np.argsort(values).astype(np.int32)
            self._orders[name] = order, values[order]
        return self._orders[name]

    def _ragged(self, name: str, rows: Array) -> tuple[Array, Array]:
        """A stored ragged array, once these rows of it are known to lie inside it."""
        self._stored.check_unchanged()
        offsets, values = self.arrays[f"{name}/offsets"], self.arrays[f"{name}/values"]
        starts, stops = offsets[:-1][rows], offsets[1:][rows]
        if ((starts < 0) | (stops < starts) | (stops > len(values))).any():
            raise damaged(self.path, f"its {name} cannot be read")
        return offsets, values

    def _text_at(self, name: str, rows: Array | None = None) -> pa.Array:
        offsets, data = self._ragged(name, np.arange(0) if rows is None else rows)
        kind, count = pa.string() if offsets.dtype == np.int32 else TEXT, len(offsets) - 1
        try:
            text = pa.Array.from_buffers(kind, count, [None, *map(pa.py_buffer, (offsets, data))])
            text = text if rows is None else text.take(rows % count)
            text.validate(full=True)
        except pa.ArrowException as error:
            raise damaged(self.path, "its text cannot be read") from error
        return text.cast(TEXT)


def _check_room(neighbours: int, bytes_each: int) -> None:
    if neighbours * bytes_each > available_bytes() // 2:
        raise InputError(
            f"{neighbours:,} neighbours would take over half of the memory. Ask for fewer points "
            "at once, or for a smaller k or radius."
        )


def as_corpus(source: Corpus | PathLike) -> Corpus:
    """A corpus as it is, or the one at a path."""
    return source if isinstance(source, Corpus) else Corpus.open(source)
