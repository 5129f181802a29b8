"""Equations 7 and 8 as a scikit-learn transformer of points."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.corpus.corpus import Corpus, as_corpus
from semtype.corpus.documents import DEFAULT_K, Search
from semtype.corpus.filters import Time, checked_time
from semtype.features.extraction import NOTHING_NEAR, column_numbers, cut_to, document_features
from semtype.formats.values.columns import Export, match_columns
from semtype.geo.sums import Rows, stacked
from semtype.text.vocabulary import lookup_sorted


@dataclass(eq=False, repr=False)
class NearbyTags(TransformerMixin, BaseEstimator):
    """Describes each point by the tags of a corpus's photos near it, as a sparse unit row.

    `X` is two columns of degrees, latitude first unless their names say otherwise, or a GeoSeries
    of points in any CRS. A missing point gives a row of zeros. The columns are the tags found near
    the points given to `fit`.

    Args:
        corpus: a `Corpus`, or the path of one.
        k: the nearest photos to use, each weighed by 1 / (1 + km).
        sigma_km: if given, use instead all photos within twice this, weighed by a Gaussian.
        radius_km: use no photo farther away.
        before, after: use only photos with `after <= taken < before`.
    """

    corpus: Corpus | PathLike
    k: int = DEFAULT_K
    sigma_km: float | None = None
    _: KW_ONLY
    radius_km: float | None = None
    before: Time | None = None
    after: Time | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the columns."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> csr_array:
        """`fit` and `transform`, from one search."""
        return self._matrix(*self._fit(X))

    def transform(self, X: Any) -> csr_array:
        """A float32 row for each point."""
        check_is_fitted(self)
        corpus, columns = self._columns.in_corpus(self.corpus)
        search = self._search(corpus, X, fitting=False)
        return self._matrix(cut_to(columns, search.pieces(**self._size())), len(search))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The tag of each column."""
        check_is_fitted(self)
        return self._columns.tags.to_numpy(zero_copy_only=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_columns")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fit(self, X: Any) -> tuple[Iterable[Rows], int]:
        search = self._search(as_corpus(self.corpus), X, fitting=True)
        tags, pieces = document_features(search, None, **self._size())
        if not len(tags):
            raise InputError(f"NearbyTags has no columns: {NOTHING_NEAR.format('points')}.")
        self._columns = _Columns(tags)
        return pieces, len(search)

    def _matrix(self, pieces: Iterable[Rows], points: int) -> csr_array:
        (rows,) = stacked(([piece] for piece in pieces), points, 1)
        return rows.matrix(len(self._columns.tags))

    def _size(self) -> dict[str, Any]:
        return {"k": self.k} if self.sigma_km is None else {"sigma_km": self.sigma_km}

    def _search(self, corpus: Corpus, X: Any, *, fitting: bool) -> Search:
        before, after = checked_time("before", self.before), checked_time("after", self.after)
        lat, lon = self._degrees(X, fitting)
        return corpus.search(lat, lon, radius_km=self.radius_km, before=before, after=after)

    def _degrees(self, X: Any, fitting: bool) -> tuple[Array, Array]:
        if hasattr(X, "geom_type"):  # a GeoSeries or a GeoDataFrame
            return _degrees_of_points(X.geometry)
        values = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=fitting, skip_check_array=True)
        if values.shape[1] != 2:
            raise InputError(
                f"NearbyTags takes two columns, lat and lon, or a GeoSeries, but X has "
                f"{values.shape[1]} feature(s). Pick them with a ColumnTransformer."
            )
        names = list(getattr(self, "feature_names_in_", ["", ""]))
        found = match_columns(names, ["lat", "lon"], {}, "", Export("", "", {}))
        lat = int(found.get("lat") == [(names[1],)] or names[0].lower() == "x")
        return values[:, lat], values[:, 1 - lat]


class _Columns:
    """Columns go by their tags' text, so that they hold for a corpus that was moved or rebuilt."""

    def __init__(self, tags: pa.Array) -> None:
        self.tags = tags
        self._last: tuple[object, Corpus, Array] | None = None

    def __reduce__(self) -> tuple[type, tuple[pa.Array]]:
        return type(self), (self.tags,)

    def in_corpus(self, source: Corpus | PathLike) -> tuple[Corpus, Array]:
        """The opened corpus, and the `column_numbers` of its tags."""
        if self._last is None or self._last[0] != source:
            corpus = as_corpus(source)
            positions = lookup_sorted(self.tags, *corpus.vocabulary_buffers)
            self._last = source, corpus, column_numbers(positions, corpus.tag_count)
        return self._last[1:]


def _degrees_of_points(points: Any) -> tuple[Array, Array]:
    points = points.where(~points.is_empty)
    if others := set(points.geom_type.dropna()) - {"Point"}:
        raise InputError(
            f"NearbyTags takes points, not a {min(others)}. Give the shapes' "
            "representative_point() or centroid."
        )
    points = points if points.crs is None else points.to_crs(4326)
    return points.y.to_numpy(), points.x.to_numpy()
