"""Outings: the runs in which people shoot. Detection judges these rather than single photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core import progress
from semtype.core.arrays import Array, offsets_of, row_of_each
from semtype.core.tables import Photos
from semtype.detect.clocks import night_of, read_clocks
from semtype.detect.runs import follow_runs
from semtype.detect.terms import photo_terms
from semtype.geo.sphere import EARTH_RADIUS_KM, unit_vectors
from semtype.text.vocabulary import encode, hashes

LEAST_PHOTOS_ALONE = 3  # for one person's photos to make an event that no schedule lists
_FULL_SHARE = 0.25  # a term on this share of an outing's photos describes the whole outing


@dataclass(frozen=True, eq=False)
class Outings:
    """Outing `i` is the photos `photo_rows[offsets[i]:offsets[i + 1]]`, in order of time.

    A person's outings are adjacent. Where photos have no user, each outing is a person.
    """

    offsets: Array
    photo_rows: Array
    person: Array
    start: Array  # hours since 1970
    end: Array
    precision: Array
    uploaded: Array
    place: Array  # unit vectors; NaN without a geotag
    spread_km: Array  # the root mean square distance of its geotags from `place`
    terms: csr_array  # from near 0 for a stray word to 1 for one that describes the outing
    vocabulary: pa.Array

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def middle(self) -> Array:
        return (self.start + self.end) / 2

    @cached_property
    def night(self) -> Array:
        return night_of(self.middle)

    @cached_property
    def located(self) -> Array:
        return ~np.isnan(self.place[:, 0])


def find_outings(photos: Photos, phrases: Sequence[str] = ()) -> Outings:
    """Split photos into outings, whatever their order. `phrases` are sure to be terms."""
    tokens = photo_terms(photos, phrases)
    with progress.task("Finding outings"):
        users, _ = encode(photos.column("user"))
        clocks = read_clocks(photos, users)
        order = np.argsort(hashes(photos.column("photo_id")))
        series = users.astype(np.int64) * 4 + clocks.precision
        order = order[np.lexsort((clocks.hours[order], series[order]))]
        users, hours, precision = users[order], clocks.hours[order], clocks.precision[order]
        tokens, lat = tokens.take(order), photos.values("lat")[order]
        located = np.flatnonzero(~np.isnan(lat))
        points = unit_vectors(lat[located], photos.values("lon")[order[located]])
        outing = follow_runs(users, precision, hours, located, points * EARTH_RADIUS_KM, tokens)

        members, sizes = np.argsort(outing, kind="stable"), np.bincount(outing)
        offsets = offsets_of(sizes)
        first, last = members[offsets[:-1]], members[offsets[1:] - 1]
        terms = tokens.gather(offsets, members).counts()
        shares = terms.data / np.maximum(_FULL_SHARE * sizes, 1)[row_of_each(terms.indptr)]
        terms.data = np.minimum(shares, 1)
        place = centres_of(points, outing[located], len(sizes))
        squares = ((points - place[outing[located]]) ** 2).sum(axis=1)
        geotags = np.maximum(np.bincount(outing[located], minlength=len(sizes)), 1)
        spread = np.sqrt(np.bincount(outing[located], squares, len(sizes)) / geotags)
        new_person = (users[first] < 0) | (np.diff(users[first], prepend=-1) != 0)
        return Outings(
            offsets=offsets,
            photo_rows=order[members],
            person=np.cumsum(new_person) - 1,
            start=hours[first],
            end=hours[last],
            precision=precision[first],
            uploaded=clocks.uploaded[order[first]],
            place=place,
            spread_km=spread * EARTH_RADIUS_KM,
            terms=terms,
            vocabulary=tokens.vocabulary,
        )


def centres_of(points: Array, labels: Array, count: int) -> Array:
    """The mean direction of the points with each label; NaN where there are none."""
    sums = np.stack([np.bincount(labels, axis, count) for axis in points.T], axis=1)
    norms = np.linalg.norm(sums, axis=1, keepdims=True)
    return sums / np.where(norms > 0, norms, np.nan)
