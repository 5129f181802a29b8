"""Equations 5 and 6: the types of the known events near an event."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT, Array, joined, list_array, row_of_each
from semtype.core.tables import Events
from semtype.features.credit import share_out
from semtype.features.labels import label_matrix
from semtype.features.locations import locate
from semtype.features.memo import derived, remembering
from semtype.features.terms import Terms, unit_rows
from semtype.features.view import State
from semtype.geo.locations import Locations
from semtype.geo.nearby import merge_crowds, nearby_events, nearby_labels
from semtype.geo.search import check_neighbourhood
from semtype.linear.bayes import log_odds_gain

_LOCATION_FIELDS = ("offsets", "lat", "lon", "weight", "photos")
CELLS_A_SIGMA = 3


@dataclass(eq=False)
class NearestEvents:
    """Types of the `k` nearest known locations or, with `sigma_km`, of all within twice that.

    A column a type, as unit rows. Known events with no type are passed over, and so are locations
    beyond `radius_km`. With `merge_crowds`, a Gaussian takes crowded known locations within a third
    of a sigma as one spot, so that its cost does not grow with the square of a crowd.
    """

    k: int = 6
    sigma_km: float | None = None
    method: str = "meanshift-all"
    bandwidth_km: float = 2.5
    name: str = "nearest-events"
    radius_km: float | None = None
    merge_crowds: bool = False

    uses_labels = True

    def fit(self, events: Events) -> Self:
        places = self._locate(events)
        labels, self._types = label_matrix(events.types)
        self._rows = np.flatnonzero(labels.any(axis=1) & (np.diff(places.offsets) > 0))
        self._known, self._labels = places.take(self._rows), labels[self._rows]
        if self.merge_crowds and self.sigma_km:
            self._known = merge_crowds(self._known, self.sigma_km / CELLS_A_SIGMA)
        self._ids = events.ids.take(self._rows).cast(TEXT)
        return self

    def transform(self, events: Events) -> csr_array:
        return self._features(self._locate(events), None)

    def fit_transform(self, events: Events) -> csr_array:
        """Fit, and describe each event by the others: its own locations are left out."""
        events = remembering(events)
        self.fit(events)
        own = np.full(len(events), -1)
        own[self._rows] = np.arange(len(self._rows))
        return self._features(self._locate(events), own)

    @property
    def known_locations(self) -> Locations:
        return self._known

    def column_names(self) -> pa.Array:
        return self._types

    def explain(self, events: Events, credit: csr_array) -> Terms:
        """The columns' credit, passed on to the known events that filled them.

        Those of the same types on one spot, or in a crowd within a sigma, are one reason, under the
        name of the first.
        """
        known = merge_crowds(self._known, self.sigma_km) if self.sigma_km else self._known
        event = row_of_each(known.offsets)
        packed = np.packbits(self._labels, axis=1)
        kind = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
        spot = np.unique(known.lat + 1j * known.lon, return_inverse=True)[1]
        _, firsts, group, sizes = np.unique(
            spot * len(kind) + kind[event],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        # The first takes the group's weight. The others stay, to fill their places among the k.
        weight = np.bincount(firsts[group], known.weight, len(event))
        apart = replace(known, offsets=np.arange(len(event) + 1), weight=weight)
        weights = nearby_events(self._locate(events), apart, **self._reach())[:, firsts]
        labels = csr_array(self._labels[event[firsts]])
        types = list_array(labels.indptr, self._types.take(labels.indices))
        others = pa.array(sizes - 1, mask=sizes == 1).cast(TEXT)
        names = joined(
            self._ids.take(event[firsts]),
            joined(" and ", others, " more").fill_null(""),
            " (",
            pc.binary_join(types, pa.scalar(" + ", TEXT)),
            ")",
        )
        return Terms(share_out(credit, weights, labels), names)

    def get_state(self) -> State:
        places = {name: getattr(self._known, name) for name in _LOCATION_FIELDS}
        return {**places, "labels": self._labels, "types": self._types, "event_ids": self._ids}

    def set_state(self, state: State) -> None:
        self._known = Locations(**{name: state[name] for name in _LOCATION_FIELDS})
        self._labels, self._types, self._ids = state["labels"], state["types"], state["event_ids"]

    def _locate(self, events: Events) -> Locations:
        return derived(events, locate, self.method, self.bandwidth_km)

    def _reach(self) -> dict[str, Any]:
        k = self.k if self.sigma_km is None else None
        check_neighbourhood(None if k is None else [k], self.sigma_km)  # one value, not a list
        return {"k": k, "sigma_km": self.sigma_km, "radius_km": self.radius_km}

    def _features(self, places: Locations, own: Array | None) -> csr_array:
        return unit_rows(nearby_labels(places, self._known, self._labels, own, **self._reach()))


@dataclass(eq=False)
class NearbyOdds(NearestEvents):
    """The same neighbours as a gain in each type's log-odds, which grows with their number."""

    smoothing: float = 1.0  # as how many events the types' shares in training count

    def _features(self, places: Locations, own: Array | None) -> csr_array:
        with_total = np.column_stack([self._labels, np.ones(len(self._labels), bool)])
        counts = nearby_labels(places, self._known, with_total, own, **self._reach())
        prior = (self._labels.sum(axis=0) + 0.5) / (len(self._labels) + 1)
        return csr_array(log_odds_gain(counts[:, :-1], counts[:, -1:], prior, self.smoothing))
