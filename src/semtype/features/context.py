"""What surrounds an event's text: when and where it was, its size, and who took the photos."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT, Array, joined, offsets_of, row_of_each
from semtype.core.tables import Events
from semtype.features.locations import locate
from semtype.features.memo import derived
from semtype.features.terms import Terms, TermView, sparse_rows, unit_rows
from semtype.formats.values.cells import plain_text
from semtype.geo.sphere import km_of_chord, unit_vectors
from semtype.text.normal import folded
from semtype.text.tokens import Tokens

_DAY_S, _HOUR_S = 86_400, 3_600
_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")


def venues(
    events: Events, method: str = "meanshift-all", bandwidth_km: float = 2.5, decimals: int = 5
) -> pa.Array:
    """Each event's `venue`, else the coordinates of its main location, else null."""
    places = derived(events, locate, method, bandwidth_km)
    lat, lon = (
        pa.array(np.round(values, decimals) + 0.0).cast(TEXT) for values in (places.lat, places.lon)
    )
    spots = joined(lat, " ", lon)
    spots = spots.take(pa.array(places.offsets[:-1], mask=np.diff(places.offsets) == 0))
    if "venue" not in events.table.column_names:
        return spots
    return pc.coalesce(folded(plain_text(events.table["venue"]), " "), spots)


def _prefixed(prefix: str, tokens: Tokens) -> Terms:
    return Terms(unit_rows(tokens.counts() > 0), joined(f"{prefix} ", tokens.vocabulary))


def _facet(events: int, rows: Array, codes: Array, names: Sequence[str]) -> Terms:
    """Unit rows of how often each event has each code. `rows` must be in order."""
    offsets = offsets_of(np.bincount(rows, minlength=events))
    counts = Tokens(offsets, codes.astype(np.int32), pa.array(names, TEXT))
    return Terms(unit_rows(counts.counts()), counts.vocabulary)


def _size(name: str, values: Array, edges: Sequence[float], unit: str = "") -> Terms:
    """Which step each value has reached. An event under the first step gets nothing."""
    steps = np.searchsorted(edges, values, side="right") - 1
    rows = np.flatnonzero(steps >= 0)
    return _facet(len(values), rows, steps[rows], [f"{name} {edge}+{unit}" for edge in edges])


def _extents(events: int, rows: Array, values: Array) -> Array:
    """For each event, its greatest value less its least (along the first axis)."""
    extents = np.zeros((events, *values.shape[1:]))
    if len(rows):
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        highs, lows = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
        extents[rows[starts]] = highs - lows
    return extents


def _circumstances(events: Events, *parameters: Any) -> Terms:
    view = Circumstances(*parameters)
    count, event_of = len(events), row_of_each(events.offsets)
    taken = events.photo_values("taken")
    dated = ~np.isnat(taken)
    rows, seconds = event_of[dated], taken[dated].astype(np.int64)
    months = taken[dated].astype("datetime64[M]").astype(np.int64) % 12
    timed = seconds % _DAY_S > 0  # a bare date is read as its midnight
    hours = seconds[timed] % _DAY_S // _HOUR_S
    lat, lon = events.photo_values("lat"), events.photo_values("lon")
    placed = ~np.isnan(lat)
    box = _extents(count, event_of[placed], unit_vectors(lat[placed], lon[placed]))
    spread_m = 1000 * km_of_chord(np.minimum(np.linalg.norm(box, axis=1), 2))
    span = view.hours_a_period
    periods = [f"hours {hour}-{hour + span}" for hour in range(0, 24, span)]
    venue = venues(events, view.method, view.bandwidth_km, view.venue_decimals)
    return Terms.summed(
        [
            _facet(count, rows, seconds // _DAY_S % 7, _WEEKDAYS),
            _facet(count, rows, months, [f"month {month + 1}" for month in range(12)]),
            _facet(count, rows[timed], hours, [f"hour {hour}" for hour in range(24)]),
            _facet(count, rows[timed], hours // span, periods),
            _size("photos", np.diff(events.offsets), view.photo_steps),
            _size("lasts", _extents(count, rows, seconds) / _HOUR_S, view.hour_steps, " h"),
            _size("spans", spread_m, view.spread_steps_m, " m"),
            _prefixed("at", Tokens.of(venue)),
        ]
    )


def _photographers(events: Events) -> Terms:
    return _prefixed("by", Tokens.of(events.photo_column("user")).merge_rows(events.offsets))


@dataclass(eq=False)
class Circumstances(TermView):
    """Weekday, month, hour and venue, and an event's photo count, length and spread."""

    method: str = "meanshift-all"
    bandwidth_km: float = 2.5
    venue_decimals: int = 5  # of a degree, which is a metre
    hours_a_period: int = 4
    photo_steps: tuple[int, ...] = (2, 4, 10, 30, 100)
    hour_steps: tuple[int, ...] = (1, 3, 6, 16, 72)
    spread_steps_m: tuple[int, ...] = (30, 200, 1000, 10000)
    facet_length: float = 0.5

    name = "circumstances"

    def terms(self, events: Events) -> Terms:
        return derived(events, _circumstances, *astuple(self))

    def _scaled(self, rows: csr_array) -> csr_array:
        # Not unit rows: an hour says no more for the venue being unknown.
        return sparse_rows(rows.indptr, rows.indices, rows.data * self.facet_length, rows.shape[1])


@dataclass(eq=False)
class Photographers(TermView):
    """Who took an event's photos."""

    name = "photographers"

    def terms(self, events: Events) -> Terms:
        return derived(events, _photographers)
