"""The rows of the two location views at many points of a grid, with each search made once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.sparse import csr_array, vstack

from semtype.classify.assess.folds import Split
from semtype.classify.presets import document_search
from semtype.classify.settings import NEAREST_EVENTS
from semtype.classify.training.training_set import TrainingSet
from semtype.core.arrays import Array, offsets_of, row_of_each
from semtype.core.tables import Events
from semtype.core.threads import map_ranges, ordered_map
from semtype.corpus.corpus import Corpus
from semtype.features.locations import locate
from semtype.features.memo import derived
from semtype.features.nearest_documents import named_tags
from semtype.features.nearest_events import CELLS_A_SIGMA
from semtype.features.terms import Terms, TermView, sparse_rows, without_empty_columns
from semtype.features.weighted_text import WeightedNearbyTags
from semtype.geo.locations import Locations
from semtype.geo.nearby import merge_crowds, nearby_labels
from semtype.linear.shortening import shortened

# At one value of k or sigma: for each location method, each fold's matrix with a row an event.
PointRows = dict[str, list[csr_array]]

_LOST_SHARE, _LEAST_TAGS = 0.01, 256
_EVENTS_A_SEARCH = 256
_SAME_DEGREES = 1e-9  # a tenth of a millimetre


@dataclass(frozen=True)
class Neighbourhoods:
    training: TrainingSet
    folds: list[Split]
    corpus: Corpus | None

    def places(self, method: str) -> Locations:
        return derived(self.training.events, locate, method, self.training.settings.bandwidth_km)

    def moved(self, method: str, other: str) -> Array:
        """For each event, whether two methods locate it differently."""
        ours, theirs = self.places(method), self.places(other)
        moved = np.diff(ours.offsets) != np.diff(theirs.offsets)
        rows = np.flatnonzero(~moved)
        ours, theirs = ours.take(rows), theirs.take(rows)
        apart = np.maximum(np.abs(ours.lat - theirs.lat), np.abs(ours.lon - theirs.lon))
        moved[rows[row_of_each(ours.offsets)[apart > _SAME_DEGREES]]] = True
        return moved

    def batches(
        self, view: str, parameter: str, values: Sequence[float], methods: Sequence[str]
    ) -> Iterator[dict[float, PointRows]]:
        """A view's rows by value, for as many values at a time as memory allows.

        In a dense corpus a Gaussian finds tens of thousands of tags an event. The paper's rows have
        nearly all their length in a few hundred, so they are shortened. TF-IDF needs them whole.
        """
        if view == NEAREST_EVENTS:
            yield dict(zip(values, self.event_rows(parameter, values, methods), strict=True))
            return
        gaussian, paper = parameter == "sigma_km", self.training.settings.preset == "paper"
        for batch in [[value] for value in values] if gaussian and not paper else [values]:
            rows = self.document_rows(parameter, batch, methods, shorten=gaussian and paper)
            yield dict(zip(batch, rows, strict=True))

    def event_rows(
        self, parameter: str, values: Sequence[float], methods: Sequence[str]
    ) -> list[PointRows]:
        """Equation 5 or 6. In each fold, only its known events are neighbours."""
        located = np.flatnonzero(np.diff(self.places(methods[0]).offsets))
        places = {method: self.places(method).take(located) for method in methods}
        labels, settings = self.training.labels[located], self.training.settings
        known = [split.known[located] for split in self.folds]

        def as_rows(sums: Array) -> csr_array:
            return _unit_rows(sums, located, len(self.training.events))

        def by_k(job: tuple[str, int]) -> list[csr_array]:
            at, mask, ks = places[job[0]], known[job[1]], [int(k) for k in values]
            own, rows = np.where(mask, np.cumsum(mask) - 1, -1), np.flatnonzero(mask)
            radius_km = settings.events_radius_km
            sums = nearby_labels(at, at.take(rows), labels[rows], own, ks, radius_km=radius_km)
            return list(map(as_rows, sums))

        def by_fold(job: tuple[str, float]) -> list[csr_array]:
            # A Gaussian weighs a neighbour whatever the others are, so one search serves all folds.
            at = spots = places[job[0]]
            if settings.preset != "paper":
                spots = merge_crowds(at, job[1] / CELLS_A_SIGMA)
            seen = np.hstack([labels & mask[:, None] for mask in known])
            sums = nearby_labels(at, spots, seen, np.arange(len(at)), sigma_km=job[1])
            return list(map(as_rows, np.hsplit(sums, len(known))))

        if parameter == "k":
            folds = range(len(self.folds))
            jobs = list(product(methods, folds))
            of = dict(zip(jobs, ordered_map(by_k, jobs), strict=True))
            return [{m: [of[m, f][v] for f in folds] for m in methods} for v in range(len(values))]
        found = ordered_map(by_fold, [(method, value) for value in values for method in methods])
        return [{method: next(found) for method in methods} for _ in values]

    def document_rows(
        self, parameter: str, values: Sequence[float], methods: Sequence[str], shorten: bool
    ) -> list[PointRows]:
        """Equation 7 or 8. Later methods search only for the events that they move.

        With `shorten`, rows lose their faintest tags as they are found.
        """
        assert self.corpus is not None
        corpus, events, settings = self.corpus, self.training.events, self.training.settings
        search = document_search(settings, corpus)
        if parameter == "sigma_km":  # a Gaussian keeps its own cut
            search = replace(search, radius_km=None)
        elif settings.documents_sigma_km is not None:
            search = replace(search, radius_km=settings.documents_radius_km)

        # All that is found forms one matrix, after an empty row for the events with no location.
        jobs, row_of, count = [], {}, 1
        for before, method in zip([None, *methods], methods, strict=False):
            if before is None:
                row_of[method] = np.zeros(len(events), np.int64)
                new = np.flatnonzero(np.diff(self.places(method).offsets))
            else:
                row_of[method] = row_of[before].copy()
                new = np.flatnonzero(self.moved(method, before))
            row_of[method][new], count = count + np.arange(len(new)), count + len(new)
            cuts = range(0, len(new), _EVENTS_A_SEARCH)
            jobs += [(method, new[start : start + _EVENTS_A_SEARCH]) for start in cuts]

        def find(number: int, _: int) -> list[csr_array]:
            method, rows = jobs[number]
            view = replace(search, method=method)
            found = view.matrices_for(events[rows], **{parameter: values})  # type: ignore[arg-type]
            if shorten:
                return [shortened(each, _LOST_SHARE, _LEAST_TAGS) for each in found]
            return found

        pieces = map_ranges(find, len(jobs), 1, "Searching the corpus")

        def assemble(value: int) -> PointRows:
            nothing = csr_array((1, corpus.tag_count), dtype=np.float32)
            found = vstack([nothing, *(piece[value] for piece in pieces)], format="csr")
            if settings.preset == "paper":
                found, _ = without_empty_columns(found)
                matrices = [found[rows] for rows in row_of.values()]
            else:
                tags = named_tags(corpus, found)
                views = (WeightedNearbyTags(_Found(tags.take(rows))) for rows in row_of.values())
                matrices = [view.fit_transform(events) for view in views]
            return {m: [rows] * len(self.folds) for m, rows in zip(methods, matrices, strict=True)}

        return list(ordered_map(assemble, range(len(values))))


class _Found(TermView):
    """Nearby tags that were already found, for the events that they were found for."""

    def __init__(self, tags: Terms) -> None:
        self._tags = tags

    def terms(self, events: Events) -> Terms:
        return self._tags


def _unit_rows(sums: Array, rows: Array, count: int) -> csr_array:
    """A matrix of `count` rows, with `sums` scaled to unit length in `rows`."""
    filled, lengths = sums != 0, np.zeros(count, np.int64)
    lengths[rows] = np.count_nonzero(filled, axis=1)
    norms = np.repeat(np.sqrt(np.einsum("et,et->e", sums, sums)), lengths[rows])
    return sparse_rows(
        offsets_of(lengths), filled.nonzero()[1], sums[filled] / norms, sums.shape[1]
    )
