"""Photos cut into outings. The model explains these rather than single photos."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core import progress
from semtype.core.arrays import Array, row_of_each, take_rows
from semtype.core.segments import indicator, means, members, starts_of_runs, sums
from semtype.core.tables import Photos
from semtype.detect.outings.clocks import night_of, read_clocks
from semtype.detect.outings.habits import habit_shares, spells_of
from semtype.detect.outings.points import centres_of, medians_of
from semtype.detect.outings.runs import follow_runs
from semtype.detect.outings.terms import PhotoText
from semtype.detect.sparse import with_values
from semtype.geo.sphere import EARTH_RADIUS_KM, km_between, unit_vectors
from semtype.text.vocabulary import encode, hashes

_LEAST_TELLING = 0.05
_FULL_SHARE = 0.25  # a term on this share of an outing's photos describes the whole outing


@dataclass(frozen=True, eq=False)
class Outings:
    """Outing `i` is the photos `photo_rows[offsets[i]:offsets[i + 1]]`, in order of time.

    A person's outings are adjacent. Where photos have no user, each outing is a person.
    """

    offsets: Array
    photo_rows: Array
    person: Array
    anonymous: Array  # whether its photos have no user
    spell: Array  # see `habits.spells_of`
    start: Array  # hours since 1970
    end: Array
    precision: Array
    uploaded: Array
    place: Array  # unit vectors; NaN without a geotag
    spread_km: Array  # the root mean square distance of its geotags from `place`
    listing: Array  # the schedule's event that it stands for, or -1 for an outing of photos
    phrases: csr_array  # the share of its photos that have each
    terms: csr_array  # from near 0 for a stray word to 1 for one that describes the outing
    vocabulary: pa.Array
    is_venue_term: Array  # which terms go with a query's venues or topics on any day

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def middle(self) -> Array:
        return (self.start + self.end) / 2

    @cached_property
    def night(self) -> Array:
        return night_of(self.middle)

    @cached_property
    def located(self) -> Array:
        return ~np.isnan(self.place[:, 0])

    @cached_property
    def telling_terms(self) -> csr_array:
        """`terms`, each discounted by how habitual it is for the person who used it."""
        weights = self.terms.data * (1 - self.habits(self.terms)) ** 2
        return with_values(self.terms, np.where(weights > _LEAST_TELLING, weights, 0))

    def habits(self, words: csr_array) -> Array:
        """`habit_shares` of the entries of a matrix with a row an outing."""
        return habit_shares(words.indptr, words.indices, self.person, self.spell)

    def averaging(self, group: Array, count: int) -> csr_array:
        """The matrix that averages outings over each group. A long outing weighs a little more."""
        weights = np.sqrt(self.sizes)
        totals = np.append(sums(group, weights, count), 1).clip(1)
        return indicator(group, count, weights / totals[group])

    def centres(self, group: Array, count: int) -> Array:
        """Each group's median place, in which a long outing weighs a little more."""
        chosen = np.flatnonzero((group >= 0) & self.located)
        rows = np.repeat(chosen, np.sqrt(self.sizes[chosen]).astype(np.int64))
        return medians_of(self.place[rows], group[rows], count)

    def photos_of(self, outings: Array) -> tuple[Array, Array]:
        """The rows of these outings' photos, and each one's position in `outings`."""
        offsets, positions = take_rows(self.offsets, outings)
        return self.photo_rows[positions], row_of_each(offsets)


def cut_outings(photos: Photos, text: PhotoText) -> Outings:
    """Split photos into outings, whatever their order."""
    with progress.task("Finding outings"):
        users, _ = encode(photos.column("user"))
        clocks = read_clocks(photos, users)
        order = np.argsort(hashes(photos.column("photo_id")))
        series = users.astype(np.int64) * 4 + clocks.precision
        order = order[np.lexsort((clocks.hours[order], series[order]))]
        users, hours, precision = users[order], clocks.hours[order], clocks.precision[order]
        tokens, lat = text.phrases.take(order).rewrite(text.terms), photos.values("lat")[order]
        located = np.flatnonzero(~np.isnan(lat))
        points = unit_vectors(lat[located], photos.values("lon")[order[located]])
        outing = follow_runs(users, precision, hours, located, points * EARTH_RADIUS_KM, tokens)

        count = outing.max() + 1
        offsets, positions = members(outing, count)
        first, last = positions[offsets[:-1]], positions[offsets[1:] - 1]
        phrases = text.phrases.gather(offsets, order[positions]).counts()
        terms = phrases @ text.terms.counts()
        terms.sort_indices()
        phrases.data /= np.diff(offsets)[row_of_each(phrases.indptr)]
        enough = np.maximum(_FULL_SHARE * np.diff(offsets), 1)
        terms.data = np.sqrt(np.minimum(terms.data / enough[row_of_each(terms.indptr)], 1))
        place = centres_of(points, outing[located], count)
        squares = km_between(points, place[outing[located]]) ** 2
        person = np.cumsum((users[first] < 0) | starts_of_runs(users[first])) - 1
        return Outings(
            offsets=offsets,
            photo_rows=order[positions],
            person=person,
            anonymous=users[first] < 0,
            spell=spells_of(person, hours[first]),
            start=hours[first],
            end=hours[last],
            precision=precision[first],
            uploaded=clocks.uploaded[order[first]],
            place=place,
            spread_km=np.sqrt(means(outing[located], squares, count)),
            listing=np.full(count, -1),
            phrases=phrases,
            terms=terms,
            vocabulary=tokens.vocabulary,
            is_venue_term=np.zeros(len(tokens.vocabulary), bool),
        )
