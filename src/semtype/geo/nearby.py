"""Equations 5 and 6: the known events near each event. Events on one spot are searched as one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from semtype.core.arrays import Array, offsets_of, ranges_by_cost, row_of_each
from semtype.core.errors import InputError
from semtype.core.memory import available_bytes
from semtype.core.threads import ordered_map
from semtype.geo.build import build_tree
from semtype.geo.locations import Locations
from semtype.geo.nearest import nearest
from semtype.geo.search import Neighbours, check_neighbourhood, reach, within
from semtype.geo.sphere import EARTH_RADIUS_KM, degrees, unit_vectors
from semtype.geo.sums import RowSummer
from semtype.geo.tree import fixed_point

_TIE_KM = 1e-6  # distances this close are equal, as modes are found only to a millimetre
_NEIGHBOURS_A_CHUNK = 1 << 18
_BYTES_A_NEIGHBOUR = 100  # at the peak of a search for the k nearest
_CROWD = 4  # more distinct spots than this in a cell are merged


def nearby_labels(
    events: Locations,
    known: Locations,
    labels: Array,
    own: Array | None = None,
    k: int | Sequence[int] | None = None,
    sigma_km: float | None = None,
    radius_km: float | None = None,
) -> Any:
    """For each event, the weighted sum of the `labels` rows of the known events near it.

    This is equation 5 with `sigma_km` and equation 6 with `k`, before rows are scaled. `own[i]`
    is the known event that event `i` is, whose locations are left out, or -1. Locations
    beyond `radius_km` add nothing. For several values of `k`, it searches once and returns a list.
    """
    rows = sparse.csr_array(np.asarray(labels, np.float64))
    found = _sums(events, known, rows, own, k, sigma_km, radius_km)
    sums = [matrix.toarray().astype(np.float64) for matrix in found]
    return sums if isinstance(k, Iterable) else sums[0]


def nearby_events(
    events: Locations,
    known: Locations,
    k: int | None = None,
    sigma_km: float | None = None,
    radius_km: float | None = None,
) -> sparse.csr_array:
    """The weight that `nearby_labels` gives each known event (columns) for each event (rows)."""
    each = sparse.eye_array(len(known), format="csr")
    return _sums(events, known, each, None, k, sigma_km, radius_km)[0]


def merge_crowds(known: Locations, cell_km: float) -> Locations:
    """The locations, with those in each crowded cell of a grid moved to their mean.

    A Gaussian then meets a bounded number of spots, however many events surround one venue.
    """
    places, spot, counts = np.unique(
        known.lat + 1j * known.lon, return_inverse=True, return_counts=True
    )
    vectors = unit_vectors(places.real, places.imag)
    corners = np.floor(vectors * (EARTH_RADIUS_KM / cell_km))
    _, cell, spots = np.unique(corners, axis=0, return_inverse=True, return_counts=True)
    cell = cell.ravel()
    if not (crowded := spots[cell[spot]] > _CROWD).any():
        return known
    lat, lon = degrees(np.column_stack([np.bincount(cell, counts * axis) for axis in vectors.T]))
    lat, lon = lat[cell[spot]], lon[cell[spot]]
    return replace(
        known, lat=np.where(crowded, lat, known.lat), lon=np.where(crowded, lon, known.lon)
    )


class _Spots:
    """The distinct places of the known locations, and what an event finds on each."""

    def __init__(self, known: Locations, rows: sparse.csr_array, leaves_own_out: bool) -> None:
        places, spot = np.unique(known.lat + 1j * known.lon, return_inverse=True)
        self.vectors = unit_vectors(places.real, places.imag)
        self.locations = np.bincount(spot)
        event = row_of_each(known.offsets)
        sums = sparse.csr_array((known.weight, (spot, event)), (len(places), len(known))) @ rows
        # An event finds its own spot less itself. Taking that off here, before any weighing,
        # leaves exact zeros, where rounding dust would be scaled up into a leaked label.
        self._own_keys, pair = np.unique(event * len(places) + spot, return_inverse=True)
        if leaves_own_out:
            owner, at = np.divmod(self._own_keys, len(places))
            others = sums[at] - sparse.diags_array(np.bincount(pair, known.weight)) @ rows[owner]
            sums = sparse.vstack([sums, others], format="csr")
            self.locations = np.append(self.locations, self.locations[at] - np.bincount(pair))
        sums.eliminate_zeros()
        self.add = RowSummer(sums.indptr, sums.indices, rows.shape[1], sums.data)

    def seen_by(self, own: Array, spots: Array) -> Array:
        """The rows of `add` and `locations` that stand for `spots`, to the events `own`."""
        if (own < 0).all():
            return spots
        keys = own * len(self.vectors) + spots
        at = np.minimum(self._own_keys.searchsorted(keys), len(self._own_keys) - 1)
        return np.where(self._own_keys[at] == keys, len(self.vectors) + at, spots)


def _sums(
    events: Locations,
    known: Locations,
    rows: sparse.csr_array,
    own: Array | None,
    k: int | Sequence[int] | None,
    sigma_km: float | None,
    radius_km: float | None,
) -> list[sparse.csr_array]:
    ks = check_neighbourhood(k, sigma_km)
    if not len(known.lat) or not len(events.lat):
        return [sparse.csr_array((len(events), rows.shape[1])) for _ in ks or [0]]
    spots = _Spots(known, rows, own is not None)
    own = np.full(len(events), -1) if own is None else np.asarray(own, np.int64)
    queries, owners = unit_vectors(events.lat, events.lon), own[row_of_each(events.offsets)]

    def add(start: int, stop: int, near: Neighbours, shares: Array | None) -> sparse.csr_array:
        if radius_km is not None:
            shares = (near.km <= radius_km) * (1.0 if shares is None else shares)
        groups = events.offsets[start : stop + 1]
        weights = events.weight[groups[0] : groups[-1]]
        summed = spots.add(near, weights, groups - groups[0], sigma_km=sigma_km, shares=shares)
        return summed.matrix(rows.shape[1])

    if sigma_km is None:
        near = _nearest_spots(spots, queries, owners, max(ks))
        return [add(0, len(events), near, _shares(near, spots.locations, each)) for each in ks]

    tree, order = build_tree(fixed_point(spots.vectors), np.arange(len(spots.vectors)))
    points = fixed_point(queries)
    costs = offsets_of(reach(tree, points, 2 * sigma_km))[events.offsets]

    def add_within(span: tuple[int, int]) -> sparse.csr_array:
        first, last = events.offsets[list(span)]
        near = within(tree, points[first:last], 2 * sigma_km, costs[span[1]] - costs[span[0]])
        seen = spots.seen_by(owners[first:last][row_of_each(near.offsets)], order[near.rows])
        return add(*span, near._replace(rows=seen), None)

    parts = ordered_map(add_within, ranges_by_cost(costs, _NEIGHBOURS_A_CHUNK))
    return [sparse.vstack(list(parts), format="csr")]


def _nearest_spots(spots: _Spots, queries: Array, owners: Array, k: int) -> Neighbours:
    """Each query's spots, nearest first, as far as its k-th location and all tied with that."""
    if _BYTES_A_NEIGHBOUR * len(queries) * min(k, len(spots.vectors)) > available_bytes() / 2:
        raise InputError(
            f"The {k:,} nearest events of {len(queries):,} locations would not fit in memory. "
            "Ask for a smaller k."
        )
    waiting, width, found = np.arange(len(queries)), k + 2, []
    while len(waiting):
        km, rows = nearest(spots.vectors, queries[waiting], width)
        rows = spots.seen_by(owners[waiting, None], rows)
        short = spots.locations[rows].cumsum(axis=1) < k
        kth_km = np.where(short, np.inf, km).min(axis=1, keepdims=True)
        wanted = km <= kth_km + _TIE_KM
        done = ~wanted[:, -1] | (width >= len(spots.vectors))
        wanted &= done[:, None]
        found.append((np.repeat(waiting, wanted.sum(axis=1)), rows[wanted], km[wanted]))
        waiting, width = waiting[~done], 4 * width
    query, rows, km = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(query, kind="stable")
    return Neighbours(offsets_of(np.bincount(query)), rows[order], km[order])


def _shares(near: Neighbours, locations: Array, k: int) -> Array:
    """How much of each spot is among the k nearest. Those tied share the places left equally."""
    counts, query = locations[near.rows], row_of_each(near.offsets)
    running = offsets_of(counts)
    kth = np.minimum(running.searchsorted(running[near.offsets[:-1]] + k), near.offsets[1:]) - 1
    beyond_km = near.km - near.km[kth][query]
    nearer, tied = beyond_km < -_TIE_KM, np.abs(beyond_km) <= _TIE_KM
    places_left = k - np.bincount(query, counts * nearer)
    share = np.minimum(places_left / np.maximum(np.bincount(query, counts * tied), 1), 1)
    return nearer + tied * share[query]
