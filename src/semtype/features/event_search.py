"""The corpus as events may see it: never their own photos, and by choice not others either."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from semtype.core.arrays import Array, offsets_of, row_of_each
from semtype.core.tables import Events
from semtype.corpus.corpus import Corpus
from semtype.corpus.documents import Search
from semtype.corpus.filters import Time, checked_time
from semtype.corpus.layout import user_hashes
from semtype.corpus.own_photos import OwnPhotos
from semtype.geo.locations import Locations

COVERAGE_KM = 25.0


@dataclass(frozen=True)
class Limits:
    """Which photos of a corpus are evidence about an event."""

    radius_km: float | None = None
    before: Time | None = None
    after: Time | None = None
    past_only: bool = False
    exclude_own_users: bool = False


class Coverage(NamedTuple):
    """How many events there are, have a location, and have a photo of the corpus near one.

    `own_photos` counts the events' own photos that would have been their neighbours.
    """

    events: int
    located: int
    covered: int
    own_photos: int
    radius_km: float = COVERAGE_KM

    def lines(self) -> list[str]:
        """The counts in plain words."""
        lines = [
            f"The corpus covers {self.covered:,} of {self.located:,} located events, with a photo "
            f"within {self.radius_km:g} km."
        ]
        if self.own_photos:
            lines.append(f"  events' own photos left out of their neighbours: {self.own_photos:,}")
        return lines


def search_events(corpus: Corpus, events: Events, places: Locations, limits: Limits) -> Search:
    """A search with a row for each event, from its `places`."""
    before: Any = checked_time("before", limits.before)
    after = checked_time("after", limits.after)
    if limits.past_only:
        starts = start_times(events)[row_of_each(places.offsets)]
        before = starts if before is None else np.minimum(starts, before)
    search = corpus.search(
        places.lat,
        places.lon,
        weight=places.weight,
        offsets=places.offsets,
        radius_km=limits.radius_km,
        before=before,
        after=after,
        without_users=_users(events) if limits.exclude_own_users else None,
    )
    return replace(search, own=OwnPhotos(corpus, events))


def coverage_of(corpus: Corpus, places: Locations, limits: Limits, own_photos: int) -> Coverage:
    """How far the corpus reaches these events, whatever its photos' times and users."""
    radius_km = limits.radius_km or COVERAGE_KM
    near = corpus.search(places.lat, places.lon, radius_km=radius_km).nearest(1)
    located, covered = (
        np.count_nonzero(np.diff(o)) for o in (places.offsets, near.offsets[places.offsets])
    )
    return Coverage(len(places), int(located), int(covered), own_photos, radius_km)


def start_times(events: Events) -> Array:
    """When each event's first photo was taken, or NaT."""
    starts = np.full(len(events), "NaT", "datetime64[s]")
    filled = np.flatnonzero(np.diff(events.offsets))
    starts[filled] = np.fmin.reduceat(events.photo_values("taken"), events.offsets[filled])
    return starts


def _users(events: Events) -> tuple[Array, Array]:
    """Each event's distinct users as sorted hashes."""
    users = user_hashes(events.photo_column("user"))
    pairs = np.unique((row_of_each(events.offsets) << 32 | users)[users != 0])
    return offsets_of(np.bincount(pairs >> 32, minlength=len(events))), pairs.astype(np.uint32)
