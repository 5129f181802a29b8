"""One search of a corpus: the photos near some points, and equations 7 and 8 over them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from semtype.core import progress
from semtype.core.arrays import Array, offsets_of, ranges_by_cost, row_of_each, take_rows
from semtype.core.errors import InputError
from semtype.core.threads import ordered_map
from semtype.corpus.layout import naming_damage
from semtype.geo.filters import Filter
from semtype.geo.search import (
    NO_FILTER,
    Neighbours,
    check_neighbourhood,
    is_several,
    k_nearest,
    reach,
    within,
)
from semtype.geo.sums import Rows, stacked

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from semtype.corpus.corpus import Corpus
    from semtype.corpus.own_photos import OwnPhotos

DEFAULT_K = 16
_NEIGHBOURS_A_CHUNK = 1 << 16
_NEIGHBOURS_A_BATCH = 1 << 22  # searched together in spatial order, and then summed in chunks


@dataclass(frozen=True, eq=False)
class Search:
    """Weighted fixed-point places, and the photos that each may find.

    Row `i` of a result sums the places from `groups[i]` up to `groups[i + 1]`. With `own`, it
    belongs to event `first_event + i`, whose own photos are left out.
    """

    corpus: "Corpus"
    points: Array
    weights: Array
    groups: Array
    radius_km: float = math.inf
    only: Filter = NO_FILTER
    own: "OwnPhotos | None" = None
    first_event: int = 0

    def __len__(self) -> int:
        return len(self.groups) - 1

    def part(self, start: int, stop: int) -> "Search":
        """The rows from `start` up to `stop`."""
        members = slice(self.groups[start], self.groups[stop])
        return replace(
            self,
            points=self.points[members],
            weights=self.weights[members],
            groups=self.groups[start : stop + 1] - self.groups[start],
            only=self.only.take(members),
            first_event=self.first_event + start,
        )

    def sample(self, rows: Array) -> "Search":
        """Some rows, own photos and all, from which to judge the size of the whole."""
        groups, at = take_rows(self.groups, rows)
        where = self.points[at], self.weights[at], groups
        return Search(self.corpus, *where, self.radius_km, self.only.take(at))

    def pieces(self, k: int | None = None, sigma_km: float | None = None) -> Iterator[Rows]:
        """Equation 8 or, with `sigma_km`, equation 7, as consecutive runs of rows."""
        if is_several(k) or is_several(sigma_km):
            raise InputError("Give one value of k or sigma_km here, not a list.")
        return (each[0] for each in self._pieces_by_size(k, sigma_km))

    def matrices(self, k: Any = None, sigma_km: Any = None) -> "list[csr_array]":
        """A whole result for each value of `k` or of `sigma_km`, from one search."""
        pieces = self._pieces_by_size(k, sigma_km)
        sizes = np.size(sigma_km if k is None else k)
        return [rows.matrix(self.corpus.tag_count) for rows in stacked(pieces, len(self), sizes)]

    def nearest(self, k: int) -> Neighbours:
        """The `k` nearest photos of each place, in no order."""
        with naming_damage(self.corpus.path):
            found = k_nearest(self.corpus.tree, self.points, k, self.radius_km, self.only)
            return found if self.own is None else self._without_own(found, k, self.own)

    def reach(self, radius_km: float) -> Array:
        """For each place, a close upper bound on its photos within the radius."""
        with naming_damage(self.corpus.path):
            return reach(self.corpus.tree, self.points, min(radius_km, self.radius_km), self.only)

    def within(self, radius_km: float, total_reach: int) -> Neighbours:
        """The photos within the radius of each place, in no order, given the sum of `reach`."""
        radius_km = min(radius_km, self.radius_km)
        with naming_damage(self.corpus.path):
            found = within(self.corpus.tree, self.points, radius_km, total_reach, self.only)
            if self.own is None:
                return found
            own = self.own.among(self._events(), found)
        if not own.any():
            return found
        self.own.count(self._events(), found.where(own))
        return found.where(~own)

    def own_photo_counts(self) -> Array:
        """For each row, how many own photos its searches have left out."""
        return np.zeros(len(self), np.int64) if self.own is None else self.own.counts()

    def _events(self) -> Array:
        return self.first_event + row_of_each(self.groups)

    def _without_own(self, found: Neighbours, k: int, own_photos: "OwnPhotos") -> Neighbours:
        """Search ever wider from the places that found own photos, until each has `k` others."""
        events, waiting, width = self._events(), np.arange(len(self.points)), k
        own, parts = own_photos.among(events, found), []
        if not own.any():
            return found
        while True:
            counts, running = np.diff(found.offsets), offsets_of(~own)
            done = (np.diff(running[found.offsets]) >= k) | (counts < width)
            others_nearer = running[:-1] - np.repeat(running[found.offsets[:-1]], counts)
            wanted = np.repeat(done, counts) & (others_nearer < k)
            own_photos.count(events[waiting], found.where(wanted & own))
            kept = found.where(wanted & ~own)
            parts.append((waiting[done], np.diff(kept.offsets)[done], kept.rows, kept.km))
            waiting, width = waiting[~done], 3 * width
            if not len(waiting):
                break
            where = self.points[waiting], width, self.radius_km, self.only.take(waiting)
            found = k_nearest(self.corpus.tree, *where).sort()
            own = own_photos.among(events[waiting], found)
        places, counts, rows, km = map(np.concatenate, zip(*parts, strict=True))
        offsets, positions = take_rows(offsets_of(counts), np.argsort(places))
        return Neighbours(offsets, rows[positions], km[positions])

    def _pieces_by_size(self, k: Any, sigma_km: Any) -> Iterator[list[Rows]]:
        k = DEFAULT_K if k is None and sigma_km is None else k
        ks = check_neighbourhood(k, sigma_km, several=True)
        return self._nearest_sums(ks) if ks else self._gaussian_sums(np.ravel(sigma_km).tolist())

    def _gaussian_sums(self, sigmas_km: Sequence[float]) -> Iterator[list[Rows]]:
        widest = max(sigmas_km)
        costs = offsets_of(self.reach(2 * widest) + 1)[self.groups]

        def sum_part(span: tuple[int, int]) -> list[Rows]:
            part, cost = self.part(*span), int(costs[span[1]] - costs[span[0]])
            near = part.within(2 * widest, cost)
            summed = [
                part._summed(near if sigma == widest else near.where(near.km <= 2 * sigma), sigma)
                for sigma in sigmas_km
            ]
            advance(cost)
            return summed

        with progress.task("Summing nearby tags", int(costs[-1])) as advance:
            spans = ranges_by_cost(costs, 2 * _NEIGHBOURS_A_CHUNK)
            yield from ordered_map(sum_part, spans, ahead=4)

    def _nearest_sums(self, ks: list[int]) -> Iterator[list[Rows]]:
        most = min(max(ks), len(self.corpus))
        with progress.task("Summing nearby tags", len(self)) as advance:
            for span in ranges_by_cost(most * self.groups, _NEIGHBOURS_A_BATCH):
                batch = self.part(*span)
                for summed in batch._first_k_sums(batch.nearest(most), ks):
                    advance(len(summed[0].offsets) - 1)
                    yield summed

    def _first_k_sums(self, near: Neighbours, ks: list[int]) -> Iterator[list[Rows]]:
        def sum_part(span: tuple[int, int]) -> list[Rows]:
            part, theirs = self.part(*span), near.part(*self.groups[list(span)])
            if len(ks) == 1:
                return [part._summed(theirs, None)]
            ranks = theirs.sort().ranks()
            return [part._summed(theirs.where(ranks < k), None) for k in ks]

        costs = near.offsets[self.groups] + np.arange(len(self.groups))
        return ordered_map(sum_part, ranges_by_cost(costs, _NEIGHBOURS_A_CHUNK))

    def _summed(self, near: Neighbours, sigma_km: float | None) -> Rows:
        with naming_damage(self.corpus.path):
            add = self.corpus.sum_tags
            return add(near, self.weights, self.groups, sigma_km=sigma_km, unit=True)
