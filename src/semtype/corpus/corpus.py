"""The corpus: geotagged photos and their tags in one mapped file, queried by place."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from semtype.core.arrays import Array, offsets_of, take_rows, text_array
from semtype.core.errors import DamagedError, InputError
from semtype.core.hdf5 import damaged
from semtype.core.outputs import PathLike
from semtype.core.tables import Reading
from semtype.corpus.documents import Queries, gaussian_rows, nearest_rows, nearest_rows_by_k
from semtype.corpus.layout import Cleaning, map_corpus
from semtype.geo.search import check_neighbourhood, k_nearest
from semtype.geo.sphere import checked_degrees, km_between, unit_vectors
from semtype.geo.sums import Rows, RowSummer, stacked
from semtype.geo.tree import Tree, fixed_point

if TYPE_CHECKING:
    from semtype.formats.options import ReadOptions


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
        self.tag_count = len(self.arrays["vocabulary/offsets"]) - 1
        self._add = RowSummer(
            self.arrays["tags/offsets"], self.arrays["tags/values"], self.tag_count
        )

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
        and all but one of a user's photos with the same tags. `cleaning` has the counts.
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
        return self._checked_text(
            self.arrays["vocabulary/offsets"], self.arrays["vocabulary/values"]
        )

    def tags(self, columns: ArrayLike) -> pa.Array:
        """The tags at some positions of `vocabulary`, without reading the rest."""
        return self._text_at("vocabulary", np.asarray(columns, np.int64).ravel())

    def verify(self) -> None:
        """Read the whole file, and raise `InputError` if it has changed since it was written."""
        self._stored.verify()

    def nearest_documents(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        k: int | Sequence[int] | None = None,
        sigma_km: float | None = None,
        weight: ArrayLike | None = None,
        offsets: ArrayLike | None = None,
    ) -> Any:
        """The tags near each point, as a float32 `csr_array` with rows of unit length.

        With `k` (16 by default) this is equation 8, and with `sigma_km` equation 7. With `offsets`,
        row `i` sums the points from `offsets[i]` up to `offsets[i + 1]`, each times its `weight`.
        A NaN point adds nothing. As with SciPy's products, a row's columns are in no order.
        Given several values of `k`, it searches once and returns a list.
        """
        rows = np.size(lat) if offsets is None else np.size(offsets) - 1
        if isinstance(k, Iterable):
            ks, queries = check_neighbourhood(k, sigma_km), _queries(lat, lon, weight, offsets)
            with self._naming_damage():
                each = nearest_rows_by_k(self.tree, self._add, queries, ks)
                return [stacked(pieces, rows).matrix(self.tag_count) for pieces in each]
        pieces = self.document_pieces(
            lat, lon, k=k, sigma_km=sigma_km, weight=weight, offsets=offsets
        )
        return stacked(pieces, rows).matrix(self.tag_count)

    def document_pieces(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        k: Any = None,
        sigma_km: float | None = None,
        weight: ArrayLike | None = None,
        offsets: ArrayLike | None = None,
    ) -> Iterator[Rows]:
        """`nearest_documents` as consecutive runs of rows, for results larger than memory."""
        k = 16 if k is None and sigma_km is None else k
        check_neighbourhood(k, sigma_km)
        queries = _queries(lat, lon, weight, offsets)
        with self._naming_damage():
            if sigma_km is None:
                yield from nearest_rows(self.tree, self._add, queries, k)
            else:
                yield from gaussian_rows(self.tree, self._add, queries, sigma_km)

    def neighbours(self, lat: ArrayLike, lon: ArrayLike, *, k: int = 16) -> NearPhotos:
        """The `k` photos nearest to each point, or all of them if the corpus has fewer."""
        check_neighbourhood(k, None)
        vectors = unit_vectors(*checked_degrees(lat, lon))
        if unknown := np.isnan(vectors).any(axis=1).sum():
            raise InputError(f"{unknown:,} of the points are NaN, and so have no neighbours.")
        points, shape = fixed_point(vectors), (len(vectors), min(k, len(self)))
        with self._naming_damage():
            rows = k_nearest(self.tree, points, k).rows.reshape(shape)
        km = km_between(self.tree.points[rows].astype(float), points[:, None].astype(float))
        order = np.lexsort((rows, km))
        ids = self._text_at("ids", np.take_along_axis(rows, order, 1).ravel())
        return NearPhotos(
            ids.to_numpy(zero_copy_only=False).reshape(shape), np.take_along_axis(km, order, 1)
        )

    def _text_at(self, name: str, rows: Array) -> pa.Array:
        offsets, data = self.arrays[f"{name}/offsets"], self.arrays[f"{name}/values"]
        starts, stops = offsets[:-1][rows], offsets[1:][rows]
        if ((starts < 0) | (stops < starts) | (stops > len(data))).any():
            raise damaged(self.path, f"its {name} cannot be read")
        offsets, positions = take_rows(offsets, rows % (len(offsets) - 1))
        return self._checked_text(offsets, data[positions])

    def _checked_text(self, offsets: Array, data: Array) -> pa.Array:
        try:
            text = text_array(offsets, data)
            text.validate(full=True)
        except pa.ArrowException as error:
            raise damaged(self.path, "its text cannot be read") from error
        return text

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except DamagedError as error:
            raise damaged(self.path, "its tree or tags point outside the file") from error


def _queries(
    lat: ArrayLike, lon: ArrayLike, weight: ArrayLike | None, offsets: ArrayLike | None
) -> Queries:
    lat, lon = checked_degrees(lat, lon)
    weights = np.ones(len(lat)) if weight is None else np.asarray(weight, np.float64)
    if weights.shape != lat.shape or not ((weights >= 0) & (weights < 1e15)).all():
        raise InputError("weight must hold a number from 0 to 1e15 for each point.")
    groups = np.arange(len(lat) + 1) if offsets is None else np.asarray(offsets, np.int64)
    if groups[:1].tolist() != [0] or groups[-1] != len(lat) or (np.diff(groups) < 0).any():
        raise InputError("offsets must rise from 0 to the number of points.")
    known = ~np.isnan(lat + lon)
    points = fixed_point(unit_vectors(lat[known], lon[known]))
    return Queries(points, weights[known], offsets_of(known)[groups])
