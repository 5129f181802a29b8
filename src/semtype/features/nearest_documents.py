"""Equations 7 and 8: the tags of the corpus's photos near an event."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.core.tables import Events
from semtype.corpus.corpus import Corpus
from semtype.corpus.documents import Search
from semtype.corpus.filters import Time
from semtype.features.event_search import Coverage, Limits, coverage_of, search_events
from semtype.features.locations import locate
from semtype.features.memo import derived, remembering
from semtype.features.terms import Terms, TermView, without_empty_columns
from semtype.geo.search import check_neighbourhood


def named_tags(corpus: Corpus, matrix: csr_array) -> Terms:
    """Rows over a corpus's millions of tags, as rows over those that occur in them."""
    rows, tags = without_empty_columns(matrix)
    rows.sort_indices()
    return Terms(rows, corpus.tags(tags))


class _Found(NamedTuple):
    """The events' nearby tags, and how many own photos each left out."""

    terms: Terms
    own_photos: Array

    def take(self, rows: Array) -> "_Found":
        return _Found(self.terms.take(rows), self.own_photos[rows])


def _search(
    events: Events, corpus: Corpus, limits: Limits, method: str, bandwidth_km: float
) -> Search:
    return search_events(corpus, events, derived(events, locate, method, bandwidth_km), limits)


def _nearby_tags(events: Events, k: int | None, sigma_km: float | None, *where: Any) -> _Found:
    search = _search(events, *where)
    (matrix,) = search.matrices(k, sigma_km)
    return _Found(named_tags(search.corpus, matrix), search.own_photo_counts())


@dataclass(eq=False)
class NearestDocuments(TermView):
    """Tags of the `k` nearest photos or, if `sigma_km` is given, of all within twice that.

    An event's own photos are never among them. Nor are photos beyond `radius_km`, those outside
    `after <= taken < before`, with `past_only` those not taken before the event's first, and with
    `exclude_own_users` those of its photographers.

    Once fitted, the columns are the tags found near the known events, held by their text.
    Until then they are the corpus's whole vocabulary.
    """

    corpus: Corpus
    k: int = 16
    sigma_km: float | None = None
    method: str = "meanshift-all"
    bandwidth_km: float = 2.5
    radius_km: float | None = None
    before: Time | None = None
    after: Time | None = None
    past_only: bool = False
    exclude_own_users: bool = False

    name = "nearest-documents"

    def terms(self, events: Events) -> Terms:
        return self._found(events).terms

    def matrices_for(
        self,
        events: Events,
        *,
        k: Sequence[int] | None = None,
        sigma_km: Sequence[float] | None = None,
    ) -> list[csr_array]:
        """Rows over the corpus's whole vocabulary for each `k` or `sigma_km`, from one search."""
        return _search(events, *self._where()).matrices(k, sigma_km)

    def coverage(self, events: Events) -> Coverage:
        """How many of the events the corpus covers, and how many own photos are left out."""
        events = remembering(events)
        places = derived(events, locate, self.method, self.bandwidth_km)
        own_photos = int(self._found(events).own_photos.sum())
        return coverage_of(self.corpus, places, self._limits(), own_photos)

    def transform(self, events: Events) -> csr_array:
        if hasattr(self, "_vocabulary"):
            return super().transform(events)
        return _search(events, *self._where()).matrices(*self._size())[0]

    def column_names(self) -> pa.Array:
        return self._vocabulary if hasattr(self, "_vocabulary") else self.corpus.vocabulary

    def _found(self, events: Events) -> _Found:
        return derived(events, _nearby_tags, *self._size(), *self._where())

    def _size(self) -> tuple[int | None, float | None]:
        k = self.k if self.sigma_km is None else None
        check_neighbourhood(None if k is None else [k], self.sigma_km)
        return k, self.sigma_km

    def _limits(self) -> Limits:
        return Limits(*(getattr(self, field.name) for field in fields(Limits)))

    def _where(self) -> tuple[Corpus, Limits, str, float]:
        return self.corpus, self._limits(), self.method, self.bandwidth_km
