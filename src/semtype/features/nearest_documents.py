"""Equations 7 and 8: the tags of the corpus's photos near an event."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core.tables import Events
from semtype.corpus.corpus import Corpus
from semtype.features.locations import locate
from semtype.features.memo import derived
from semtype.features.terms import Terms, TermView, sparse_rows


def named_tags(corpus: Corpus, matrix: csr_array) -> Terms:
    """Rows over a corpus's millions of tags, as rows over those that occur in them."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    tags = np.flatnonzero(used)
    column_of = np.empty(matrix.shape[1], np.int32)
    column_of[tags] = np.arange(len(tags))
    rows = sparse_rows(matrix.indptr, column_of[matrix.indices], matrix.data, len(tags))
    rows.sort_indices()
    return Terms(rows, corpus.tags(tags))


def _corpus_rows(
    events: Events, corpus: Corpus, k: int, sigma_km: float | None, method: str, bandwidth_km: float
) -> csr_array:
    places = derived(events, locate, method, bandwidth_km)
    return corpus.nearest_documents(
        places.lat,
        places.lon,
        k=k if sigma_km is None else None,
        sigma_km=sigma_km,
        weight=places.weight,
        offsets=places.offsets,
    )


def _nearby_tags(
    events: Events, corpus: Corpus, k: int, sigma_km: float | None, method: str, bandwidth_km: float
) -> Terms:
    return named_tags(corpus, _corpus_rows(events, corpus, k, sigma_km, method, bandwidth_km))


@dataclass(eq=False)
class NearestDocuments(TermView):
    """Tags of the `k` nearest photos or, if `sigma_km` is given, of all within twice that.

    Once fitted, the columns are the tags found near the known events, held by their text.
    Until then they are the corpus's whole vocabulary.
    """

    corpus: Corpus
    k: int = 16
    sigma_km: float | None = None
    method: str = "meanshift-all"
    bandwidth_km: float = 2.5

    name = "nearest-documents"

    def terms(self, events: Events) -> Terms:
        return derived(events, _nearby_tags, *self._search())

    def transform(self, events: Events) -> csr_array:
        if hasattr(self, "_vocabulary"):
            return super().transform(events)
        return _corpus_rows(events, *self._search())

    def column_names(self) -> pa.Array:
        return self._vocabulary if hasattr(self, "_vocabulary") else self.corpus.vocabulary

    def _search(self) -> tuple[Corpus, int, float | None, str, float]:
        return self.corpus, self.k, self.sigma_km, self.method, self.bandwidth_km
