"""Recognising an event's own photos among its neighbours. docs/features.md gives the rules.

Ids cannot settle it alone: files lack them, number their rows, or share an id by chance, and
cleaning may have kept a photo's duplicate in its place.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from semtype.core.arrays import (
    Array,
    frozen,
    list_parts,
    offsets_of,
    row_of_each,
    take_rows,
    text_buffers,
)
from semtype.core.errors import DamagedError
from semtype.core.intrinsics import element, prefetch, put
from semtype.core.jit import kernel
from semtype.core.tables import Events
from semtype.core.threads import map_ranges
from semtype.corpus.layout import UNKNOWN_TIME, seconds_of, user_hashes
from semtype.geo.search import Neighbours
from semtype.geo.sphere import degrees, unit_vectors
from semtype.geo.tree import fixed_point
from semtype.text.normal import folded
from semtype.text.vocabulary import hash_span, hashes, lookup_sorted, mix, mixed

if TYPE_CHECKING:
    from semtype.corpus.corpus import Corpus

COLUMNS = ("photo_id", "user", "taken", "lat", "lon", "tags")
_FLOAT32_DEGREES = 1e-5
_TELLING_TAGS = 3  # strangers seldom choose the same set of this many
_NEIGHBOURS_A_CHUNK = 1 << 16
_AHEAD = 32
# Each names the one photo of the event that a neighbour is compared with.
_KEYS = (
    ("id",),
    ("tags",),
    ("tags", "user"),
    ("tags", "place"),
    ("tags", "time"),
    ("place", "user", "time"),
)


class _Described(NamedTuple):
    """Photos by a hash of each field (0 for unknown), their points and their sorted tags."""

    fields: dict[str, Array]
    points: Array
    tag_offsets: Array
    tags: Array

    def keys(self, names: tuple[str, ...], events: Array, photos: Array) -> tuple[Array, Array]:
        """Which of these pairs of event and photo know all the fields, and a hash of each."""
        known = np.flatnonzero(np.all([self.fields[name][photos] != 0 for name in names], axis=0))
        values = [self.fields[name][photos[known]] for name in names]
        return known, _chained(_salt(events[known]), values)


class OwnPhotos:
    """The photos of some events, set against one corpus. It may be used from several threads."""

    def __init__(self, corpus: "Corpus", events: Events) -> None:
        self._corpus, self._event_count = corpus, len(events)
        self._photos = _describe_events(events, corpus.vocabulary_buffers)
        self._event_of = row_of_each(events.offsets)
        self._tables: dict[tuple[str, ...], tuple[Array, Array]] = {}
        self._left_out = [np.empty(0, np.int64)]

        # A bit for each id and tag set of each event dismisses nearly all strangers at once.
        everyone = np.arange(len(self._event_of))
        untagged = everyone[self._photos.fields["tags"] == 0]
        untagged = untagged[self._photos.keys(_KEYS[-1], self._event_of[untagged], untagged)[0]]
        marked = {"id": everyone, "tags": everyone, "place": untagged}
        keys = [self._photos.keys((n,), self._event_of[at], at)[1] for n, at in marked.items()]
        self._marked_fields = len(keys[0]) > 0, len(keys[1]) > 0, len(keys[2]) > 0
        marks = np.zeros(64 << sum(map(len, keys)).bit_length(), bool)
        for each in keys:
            marks[(each & np.uint64(len(marks) - 1)).view(np.int64)] = True
        self._marks = frozen(np.packbits(marks, bitorder="little"))

    def among(self, events: Array, near: Neighbours) -> Array:
        """Which neighbours are their event's own. Point `i` belongs to `events[i]`."""
        own = np.zeros(len(near.rows), bool)
        if not any(self._marked_fields):
            return own
        events, arrays = np.repeat(events, np.diff(near.offsets)), self._corpus.arrays
        stored = (
            arrays["ids/offsets"],
            arrays["ids/values"],
            arrays["tags/offsets"],
            arrays["tags/values"],
        )

        def recognise(start: int, stop: int) -> None:
            rows, theirs = frozen(near.rows[start:stop]), events[start:stop]
            ids, suspected = np.empty(len(rows), np.uint64), np.empty(len(rows), bool)
            marks, salts = (self._marks, self._marked_fields), frozen(_salt(theirs))
            if not _screen(arrays["points"], *stored, *marks, salts, rows, ids, suspected):
                raise DamagedError
            at = np.flatnonzero(suspected)
            own[start + at] = self._match(theirs[at], self._describe_rows(rows[at], ids[at]))

        map_ranges(recognise, len(own), _NEIGHBOURS_A_CHUNK, "Leaving out own photos")
        return own

    def count(self, events: Array, left_out: Neighbours) -> None:
        """Note own photos that would have been neighbours."""
        self._left_out.append(np.repeat(events, np.diff(left_out.offsets)) << 32 | left_out.rows)

    def counts(self) -> Array:
        """For each event, how many photos have been left out."""
        pairs = _distinct(np.concatenate(self._left_out))
        return np.bincount(pairs >> 32, minlength=self._event_count)

    def _describe_rows(self, rows: Array, ids: Array) -> _Described:
        arrays = self._corpus.arrays
        offsets, positions = take_rows(arrays["tags/offsets"], rows)
        users = arrays["users"][rows] if "users" in arrays else np.zeros(len(rows))
        times = arrays["taken"][rows] if "taken" in arrays else np.full(len(rows), UNKNOWN_TIME)
        tags = arrays["tags/values"][positions]
        return _described(ids, users, times, arrays["points"][rows], offsets, tags)

    def _match(self, events: Array, found: _Described) -> Array:
        """Whether each of these photos of the corpus is one of its event's."""
        own = np.zeros(len(events), bool)
        for names in _KEYS:
            theirs = np.flatnonzero(~own)
            known, keys = found.keys(names, events[theirs], theirs)
            if not len(keys):
                continue
            table, photos = self._table(names)
            at = np.minimum(table.searchsorted(keys), len(table) - 1)
            hit = table[at] == keys
            theirs, ours = theirs[known[hit]], photos[at[hit]]
            own[theirs] = self._accepts(names, found, theirs, ours)
        return own

    def _table(self, names: tuple[str, ...]) -> tuple[Array, Array]:
        """The events' sorted keys over these fields, from 0, and the photo of each."""
        if names not in self._tables:
            everyone = np.arange(len(self._event_of))
            photos, keys = self._photos.keys(names, self._event_of, everyone)
            keys, first = np.unique(np.append(keys, np.uint64(0)), return_index=True)
            self._tables[names] = keys, np.append(photos, 0)[first]
        return self._tables[names]

    def _accepts(
        self, names: tuple[str, ...], found: _Described, theirs: Array, ours: Array
    ) -> Array:
        """Whether pairs that agree in `names` are one photo, or one stands for the other."""
        votes = {}  # 1 where a field agrees, -1 where it differs, 0 where either side lacks it
        for name, values in found.fields.items():
            first, second = values[theirs], self._photos.fields[name][ours]
            votes[name] = np.where(first == second, 1, -1) * ((first != 0) & (second != 0))
        had_duplicates = self._corpus.cleaning.duplicates > 0
        if names == ("id",):
            moved = np.flatnonzero(votes["place"] < 0)
            exact, given = found.points[theirs[moved]], self._photos.points[ours[moved]]
            votes["place"][moved[_is_rounded(exact, given)]] = 0
            edited = np.flatnonzero(votes["tags"] < 0)
            votes["tags"][edited[_nested(found, theirs[edited], self._photos, ours[edited])]] = 1
            return np.sum(list(votes.values()), axis=0) > 0
        if names == ("tags",):
            telling = np.diff(found.tag_offsets)[theirs] >= _TELLING_TAGS
            return telling & (votes["user"] == 0) & had_duplicates
        if names == ("tags", "user") and had_duplicates:
            return np.ones(len(theirs), bool)
        return np.sum(list(votes.values()), axis=0) > 0


def _chained(hashed: Array, fields: Iterable[Array]) -> Array:
    for field in fields:
        hashed = mixed(hashed + field)
    return hashed


def _salt(events: Array) -> Array:
    return events.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)


def _distinct(values: Array) -> Array:
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]


def _described(
    ids: Array, users: Array, times: Array, points: Array, tag_offsets: Array, tags: Array
) -> _Described:
    running = np.zeros(len(tags) + 1, np.uint64)
    np.cumsum(mixed(tags.astype(np.uint64) + np.uint64(1)), out=running[1:])
    fields = {
        "id": ids,
        "place": _chained(np.zeros(len(ids), np.uint64), points.T.astype(np.uint64)),
        "tags": np.diff(running[tag_offsets]),
        "user": users.astype(np.uint64),
        "time": (times ^ UNKNOWN_TIME).view(np.uint64),
    }
    return _Described(fields, points, tag_offsets, tags)


def _describe_events(events: Events, vocabulary: tuple[Array, Array]) -> _Described:
    """The events' photos, event after event. Tags are numbered as in the corpus, or beyond."""
    ids = events.photo_column("photo_id")
    id_hashes = hashes(ids) * (np.diff(text_buffers(ids)[0]) > 0)
    vectors = unit_vectors(events.photo_values("lat"), events.photo_values("lon"))
    points = fixed_point(np.nan_to_num(vectors))  # the globe's centre hashes to 0
    offsets, raw = list_parts(events.photo_column("tags"))
    pairs = np.empty(0, np.int64)
    if len(raw):
        spelled = raw.dictionary_encode(null_encoding="encode")
        normal = folded(spelled.dictionary, "").dictionary_encode()
        numbers = lookup_sorted(normal.dictionary, *vocabulary)
        numbers = np.where(numbers < 0, len(vocabulary[0]) + np.arange(len(numbers)), numbers)
        tags = pa.array(numbers).take(normal.indices).fill_null(-1).to_numpy()
        tags = tags[spelled.indices.to_numpy()]
        pairs = _distinct((row_of_each(offsets) << 32 | tags)[tags >= 0])
    offsets = offsets_of(np.bincount(pairs >> 32, minlength=len(ids)))
    users, times = user_hashes(events.photo_column("user")), events.photo_column("taken")
    return _described(id_hashes, users, seconds_of(times), points, offsets, pairs.astype(np.int32))


def _is_rounded(exact: Array, given: Array) -> Array:
    """Whether points are others' coordinates as float32, or cut to two or more decimals."""
    exact, given = np.array(degrees(exact)), np.array(degrees(given))
    step = np.full(given.shape[1], _FLOAT32_DEGREES)
    for decimals in (4, 3, 2):
        step[(np.abs(given - given.round(decimals)) < 2e-7).all(axis=0)] = 10.0**-decimals
    return np.asarray((np.abs(exact - given) <= step).all(axis=0))


def _nested(first: _Described, first_rows: Array, second: _Described, second_rows: Array) -> Array:
    """For pairs of photos, whether one has all the tags of the other."""
    sizes, pairs = [], []
    for photos, rows in ((first, first_rows), (second, second_rows)):
        offsets, positions = take_rows(photos.tag_offsets, rows)
        sizes.append(np.diff(offsets))
        pairs.append(row_of_each(offsets) << 32 | photos.tags[positions])
    shared = np.intersect1d(pairs[0], pairs[1], assume_unique=True) >> 32
    return np.bincount(shared, minlength=len(first_rows)) == np.minimum(*sizes)


@kernel
def _screen(
    points: Array, id_offsets: Array, id_bytes: Array, tag_offsets: Array, tags: Array,
    marks: Array, marked_fields: tuple[bool, bool, bool], salts: Array,
    rows: Array, ids: Array, suspected: Array,
) -> bool:  # fmt: skip
    """Hash the fields of `rows` as `_described` does, and test their bits. False for damage."""
    last_bit, (by_id, by_tags, by_place) = np.uint64(8 * len(marks) - 1), marked_fields
    for i in range(len(rows)):
        far = element(rows, min(i + 2 * _AHEAD, len(rows) - 1))
        soon, row = element(rows, min(i + _AHEAD, len(rows) - 1)), element(rows, i)
        prefetch(id_offsets, far)
        prefetch(tag_offsets, far)
        prefetch(id_bytes, element(id_offsets, soon))
        prefetch(tags, element(tag_offsets, soon))
        start, stop = element(id_offsets, row), element(id_offsets, row + 1)
        first, last = element(tag_offsets, row), element(tag_offsets, row + 1)
        if not (0 <= start <= stop <= len(id_bytes) and 0 <= first <= last <= len(tags)):
            return False
        id_hash = tag_set = place = hit = np.uint64(0)
        if by_id and start < stop:
            id_hash = hash_span(id_bytes, start, stop)
        for at in range(first, last if by_tags else first):
            tag_set += mix(np.uint64(element(tags, at) + 1))
        for axis in range(3 * by_place):
            place = mix(place + np.uint64(element(points, 3 * row + axis)))
        for value in (id_hash, tag_set, place):
            if value:
                bit = mix(element(salts, i) + value) & last_bit
                hit |= element(marks, bit >> np.uint64(3)) >> (bit & np.uint64(7))
        put(ids, i, id_hash)
        suspected[i] = hit & np.uint64(1) != 0
    return True
