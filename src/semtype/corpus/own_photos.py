"""Recognising an event's own photos among its neighbours. docs/features.md gives the rules.

Ids cannot settle it alone: files lack them, number their rows, or share an id by chance, and
cleaning may have kept a photo's duplicate in its place.
"""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, frozen, list_parts, offsets_of, row_of_each, take_rows
from semtype.core.tables import Events
from semtype.core.threads import map_ranges
from semtype.corpus.fingerprints import (
    ID,
    PLACE,
    TAGS,
    TIME,
    USER,
    fingerprints,
    screen,
    set_hashes,
)
from semtype.geo.search import Neighbours
from semtype.geo.sphere import degrees
from semtype.text.normal import folded
from semtype.text.vocabulary import lookup_sorted, mixed

if TYPE_CHECKING:
    from semtype.corpus.corpus import Corpus

COLUMNS = ("photo_id", "user", "taken", "lat", "lon", "tags")
_FLOAT32_DEGREES = 1e-5
_TELLING_TAGS = 3  # strangers seldom choose the same set of this many
_NEIGHBOURS_A_CHUNK = 1 << 14
# Each names the one photo of the event that a neighbour is compared with.
_KEYS = ([ID], [TAGS, USER], [TAGS, PLACE], [TAGS, TIME], [PLACE, USER, TIME], [TAGS])


class OwnPhotos:
    """The photos of some events, set against one corpus. It may be used from several threads.

    Tags cost the most to compare, so an event's are read only once a neighbour resembles it.
    """

    def __init__(self, corpus: "Corpus", events: Events) -> None:
        self._corpus, self._events = corpus, events
        self._prints, self._has_tags = fingerprints(events), np.zeros(len(events), bool)
        self._left_out = [np.empty(0, np.int64)]
        # With no user to go by, a duplicate resembles an own photo in nothing but its tags.
        self._had_duplicates = corpus.cleaning.duplicates > 0
        anonymous = (self._prints[:, USER] == 0) | ("users" not in corpus.arrays)
        self._by_tags = np.zeros(len(events), bool)
        if self._had_duplicates and events.photos.has("tags"):
            self._by_tags[row_of_each(events.offsets)[anonymous]] = True
        known = np.count_nonzero(self._prints, axis=0)
        self._recognisable = known[ID] or known[USER] or events.photos.has("tags")

    def among(self, events: Array, near: Neighbours) -> Array:
        """Which neighbours are their event's own. Point `i` belongs to `events[i]`."""
        own, events = np.zeros(len(near.rows), bool), np.repeat(events, np.diff(near.offsets))

        def recognise(start: int, stop: int) -> None:
            rows, theirs = near.rows[start:stop], events[start:stop]
            self._read_tags(theirs[self._by_tags[theirs]])
            alike, _ = self._screen(rows, theirs)
            if len(alike):
                self._read_tags(theirs[alike])
                still, prints = self._screen(rows[alike], theirs[alike])
                alike = alike[still]
                own[start + alike] = self._match(theirs[alike], rows[alike], prints)

        if self._recognisable:
            map_ranges(recognise, len(own), _NEIGHBOURS_A_CHUNK, "Leaving out own photos")
        return own

    def count(self, events: Array, left_out: Neighbours) -> None:
        """Note own photos that would have been neighbours."""
        self._left_out.append(np.repeat(events, np.diff(left_out.offsets)) << 32 | left_out.rows)

    def counts(self) -> Array:
        """For each event, how many photos have been left out."""
        pairs = _distinct(np.concatenate(self._left_out))
        return np.bincount(pairs >> 32, minlength=len(self._events))

    def _screen(self, rows: Array, events: Array) -> tuple[Array, Array]:
        ours = frozen(self._events.offsets, np.int64), frozen(self._prints)
        return screen(self._corpus.arrays, rows, events, *ours, self._has_tags, self._by_tags)

    def _read_tags(self, events: Array) -> None:
        events = _distinct(events[~self._has_tags[events]])
        if len(events):
            photos = take_rows(self._events.offsets, events)[1]
            self._prints[photos, TAGS] = set_hashes(*self._tags(photos))
            self._has_tags[events] = True

    def _tags(self, photos: Array) -> tuple[Array, Array]:
        """These photos' tags as sorted sets, numbered as in the corpus or else beyond it."""
        lists = self._events.photos.column("tags").take(self._events.photo_rows[photos])
        (offsets, raw), pairs = list_parts(lists), np.empty(0, np.int64)
        if len(raw):
            spelled = raw.dictionary_encode(null_encoding="encode")
            normal = folded(spelled.dictionary, "").dictionary_encode()
            numbers = lookup_sorted(normal.dictionary, *self._corpus.vocabulary_buffers)
            numbers = np.where(
                numbers < 0, self._corpus.tag_count + np.arange(len(numbers)), numbers
            )
            tags = pa.array(numbers).take(normal.indices).fill_null(-1).to_numpy()
            tags = tags[spelled.indices.to_numpy()]
            pairs = _distinct((row_of_each(offsets) << 32 | tags)[tags >= 0])
        return offsets_of(np.bincount(pairs >> 32, minlength=len(photos))), pairs.astype(np.int32)

    def _match(self, events: Array, rows: Array, prints: Array) -> Array:
        """Whether each of these photos of the corpus is one of its event's."""
        own = np.zeros(len(rows), bool)
        for fields in _KEYS:
            theirs = np.flatnonzero(~own & prints[:, fields].all(axis=1))
            if not len(theirs):
                continue
            open_events = _distinct(events[theirs])
            offsets, photos = take_rows(self._events.offsets, open_events)
            owners = open_events[row_of_each(offsets)]
            known, first = np.unique(
                _keys(owners, self._prints[photos][:, fields]), return_index=True
            )
            keys = _keys(events[theirs], prints[theirs][:, fields])
            at = np.minimum(known.searchsorted(keys), len(known) - 1)
            hit = known[at] == keys
            if hit.any():
                theirs, ours = theirs[hit], photos[first[at[hit]]]
                own[theirs] = self._accepts(fields, rows[theirs], prints[theirs], ours)
        return own

    def _accepts(self, fields: list[int], rows: Array, prints: Array, ours: Array) -> Array:
        """Whether pairs that agree in `fields` are one photo, or one stands for the other."""
        given = self._prints[ours]
        votes = np.where(prints == given, 1, -1) * ((prints != 0) & (given != 0))  # 0 for unknown
        if fields == [TAGS, USER] and self._had_duplicates:
            return np.ones(len(rows), bool)
        if fields == [TAGS]:
            offsets = self._corpus.arrays["tags/offsets"]
            telling = offsets[rows + 1] - offsets[rows] >= _TELLING_TAGS
            return np.asarray(telling & (votes[:, USER] == 0) & self._had_duplicates)
        if fields == [ID]:
            moved, edited = (np.flatnonzero(votes[:, field] < 0) for field in (PLACE, TAGS))
            votes[moved[self._is_rounded(rows[moved], ours[moved])], PLACE] = 0
            votes[edited[self._is_nested(rows[edited], ours[edited])], TAGS] = 1
        return np.asarray(votes.sum(axis=1) > 0)

    def _is_rounded(self, rows: Array, ours: Array) -> Array:
        """Whether our places are those of `rows` as float32, or cut to two or more decimals."""
        exact = np.array(degrees(self._corpus.tree.points[rows]))
        photos = self._events.photo_rows[ours]
        given = np.array([self._events.photos.column(n).take(photos) for n in ("lat", "lon")])
        step = np.full(len(rows), _FLOAT32_DEGREES)
        for decimals in (5, 4, 3, 2):
            step[(np.abs(given - given.round(decimals)) < 1e-9).all(axis=0)] = 10.0**-decimals
        return np.asarray((np.abs(exact - given) <= step).all(axis=0))

    def _is_nested(self, rows: Array, ours: Array) -> Array:
        """For pairs of photos, whether one has all the tags of the other."""
        offsets, positions = take_rows(self._corpus.arrays["tags/offsets"], rows)
        our_offsets, our_tags = self._tags(ours)
        theirs = row_of_each(offsets) << 32 | self._corpus.arrays["tags/values"][positions]
        shared = np.intersect1d(theirs, row_of_each(our_offsets) << 32 | our_tags, True) >> 32
        fewer = np.minimum(np.diff(offsets), np.diff(our_offsets))
        return np.asarray(np.bincount(shared, minlength=len(rows)) == fewer)


def _keys(events: Array, prints: Array) -> Array:
    keys = events.astype(np.uint64)
    for field in prints.T:
        keys = mixed(keys) + field
    return keys


def _distinct(values: Array) -> Array:
    """`np.unique` for numbers from 0 up. That hashes, which is several times slower."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]
