"""The nights of sites on which there may have been an event, and the visits that could be to it."""

from dataclasses import dataclass

import numpy as np

from semtype.core.arrays import Array, offsets_of, row_of_each
from semtype.detect import timing
from semtype.detect.clocks import UNKNOWN, UPLOAD
from semtype.detect.outings import Outings
from semtype.detect.schedule import Listing

_NIGHT_BITS, _NIGHT_ZERO = 24, 1 << 23


@dataclass(frozen=True, eq=False)
class Calendar:
    """The scheduled nights in order. `hours` has the hypotheses' shares, or zeros if not told."""

    keys: Array
    listing: Array
    hours: Array
    listing_site: Array

    @property
    def site(self) -> Array:
        return self.keys >> _NIGHT_BITS


@dataclass(frozen=True, eq=False)
class Nights:
    """Night `i` has the pairs from `offsets[i]` on, each of a visit and so of an outing.

    A listing is one event over all its nights. Any other night is an event of its own.
    """

    site: Array
    night: Array
    event: Array
    listed: Array
    hours: Array
    offsets: Array
    visit: Array
    outing: Array
    of_pair: Array


def make_calendar(events: list[Listing]) -> Calendar:
    """The nights of the scheduled events. Where two overlap, the earlier keeps the night."""
    nights: dict[int, tuple[int, Array]] = {}
    for number, event in enumerate(events):
        for entry in event.entries:
            for night, hours in timing.scheduled_nights(entry):
                key = (event.venue << _NIGHT_BITS) + night + _NIGHT_ZERO
                first, earlier = nights.get(key, (number, np.zeros(len(timing.CENTRES))))
                nights[key] = first, earlier if hours is None else earlier + hours
    keys = sorted(nights)
    shares = np.array([nights[key][1] for key in keys]).reshape(-1, len(timing.CENTRES))
    return Calendar(
        np.array(keys, np.int64),
        np.array([nights[key][0] for key in keys], np.int64),
        shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-9),
        np.array([event.venue for event in events], np.int64),
    )


def pair_nights(outings: Outings, outing: Array, site: Array, calendar: Calendar) -> Nights:
    """Pair each visit, of an outing to a site, with the nights that its clock allows."""
    precision = outings.precision[outing]
    back = np.where(precision == UPLOAD, timing.UPLOAD_NIGHTS, 1)
    offsets = offsets_of((back + 2) * (precision != UNKNOWN))
    visit = row_of_each(offsets)
    night = (outings.night[outing] - back - offsets[:-1])[visit] + np.arange(len(visit))
    keys = (site[visit] << _NIGHT_BITS) + night + _NIGHT_ZERO
    visit = visit[np.argsort(keys, kind="stable")]
    keys, sizes = np.unique(keys, return_counts=True)

    at = calendar.keys.searchsorted(keys)
    listed = np.append(calendar.keys, -1)[at] == keys
    at[~listed] = -1
    new = len(calendar.listing_site) + np.cumsum(~listed) - 1
    return Nights(
        site=keys >> _NIGHT_BITS,
        night=(keys & ((1 << _NIGHT_BITS) - 1)) - _NIGHT_ZERO,
        event=np.where(listed, np.append(calendar.listing, -1)[at], new),
        listed=listed,
        hours=np.vstack([calendar.hours, np.zeros(len(timing.CENTRES))])[at],
        offsets=offsets_of(sizes),
        visit=visit,
        outing=outing[visit],
        of_pair=np.repeat(np.arange(len(keys)), sizes),
    )
