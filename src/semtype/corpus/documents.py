"""Equations 7 and 8: the tags of the photos near some points, a bounded piece at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from semtype.core import progress
from semtype.core.arrays import Array, offsets_of, ranges_by_cost, row_of_each
from semtype.core.threads import ordered_map
from semtype.geo.search import Neighbours, k_nearest, reach, within
from semtype.geo.sums import Rows, RowSummer
from semtype.geo.tree import Tree

_NEIGHBOURS_A_CHUNK = 1 << 16
_NEIGHBOURS_A_BATCH = 1 << 22  # searched together in spatial order, and then summed in chunks


class Queries(NamedTuple):
    """Weighted fixed-point places. Row `i` sums those from `groups[i]` up to `groups[i + 1]`."""

    points: Array
    weights: Array
    groups: Array

    def part(self, start: int, stop: int) -> "Queries":
        """The rows from `start` up to `stop`."""
        members = slice(self.groups[start], self.groups[stop])
        groups = self.groups[start : stop + 1] - self.groups[start]
        return Queries(self.points[members], self.weights[members], groups)


def gaussian_rows(tree: Tree, add: RowSummer, queries: Queries, sigma_km: float) -> Iterator[Rows]:
    """Equation 7, as consecutive pieces."""
    costs = offsets_of(reach(tree, queries.points, 2 * sigma_km) + 1)[queries.groups]

    def sum_part(span: tuple[int, int]) -> Rows:
        part, cost = queries.part(*span), int(costs[span[1]] - costs[span[0]])
        near = within(tree, part.points, 2 * sigma_km, cost)
        summed = add(near, part.weights, part.groups, sigma_km=sigma_km, unit=True)
        advance(cost)
        return summed

    with progress.task("Summing nearby tags", int(costs[-1])) as advance:
        yield from ordered_map(sum_part, ranges_by_cost(costs, 2 * _NEIGHBOURS_A_CHUNK), ahead=4)


def nearest_rows(tree: Tree, add: RowSummer, queries: Queries, k: int) -> Iterator[Rows]:
    """Equation 8, as consecutive pieces."""
    k = min(k, len(tree.points))
    with progress.task("Summing nearby tags", len(queries.groups) - 1) as advance:
        for span in ranges_by_cost(k * queries.groups, _NEIGHBOURS_A_BATCH):
            batch = queries.part(*span)
            for piece in _summed(add, batch, k_nearest(tree, batch.points, k)):
                advance(len(piece.offsets) - 1)
                yield piece


def nearest_rows_by_k(
    tree: Tree, add: RowSummer, queries: Queries, ks: list[int]
) -> Iterator[Iterator[Rows]]:
    """Equation 8 for each of several k, from one search."""
    found = k_nearest(tree, queries.points, max(ks))
    order = np.lexsort((found.rows, found.km, row_of_each(found.offsets)))
    order = order.reshape(len(queries.points), min(max(ks), len(tree.points)))
    for k in ks:
        first = order[:, :k]
        offsets = np.arange(len(first) + 1) * first.shape[1]
        near = Neighbours(offsets, found.rows[first].ravel(), found.km[first].ravel())
        yield _summed(add, queries, near)


def _summed(add: RowSummer, queries: Queries, near: Neighbours) -> Iterator[Rows]:
    def sum_part(span: tuple[int, int]) -> Rows:
        first, last = queries.groups[list(span)]
        part, theirs = queries.part(*span), near._replace(offsets=near.offsets[first : last + 1])
        return add(theirs, part.weights, part.groups, sigma_km=None, unit=True)

    return ordered_map(sum_part, ranges_by_cost(near.offsets[queries.groups], _NEIGHBOURS_A_CHUNK))
