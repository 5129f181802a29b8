"""What events are by their content alone: their order, and which are copies or of one group."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core import progress
from semtype.core.arrays import Array, is_list, list_parts, row_of_each, unchunked
from semtype.core.errors import InputError
from semtype.core.segments import components_by_key
from semtype.core.tables import PHOTO_COLUMNS, Events, Photos
from semtype.core.threads import map_ranges
from semtype.features.bag_of_words import event_words, word_counts
from semtype.features.context import venues
from semtype.features.memo import derived
from semtype.formats.values.cells import plain_text
from semtype.text.vocabulary import hashes, mixed

Keys = tuple[Array, Array]  # events, and a key for each: equal keys tie their events together

_CONTENT = ("title", "description", "tags", "user", "taken", "lat", "lon")
_STEP_PHOTOS = 1 << 15
_OPENING_WORDS, _OPENING_CHARACTERS = 3, 8
_COMMONPLACE_SHARE = 0.1  # wording that more events share is a house style, not a repeat


def _sums(offsets: Array, values: Array) -> Array:
    """Each row's sum of hashes, which wraps around and ignores their order."""
    running = np.zeros(len(values) + 1, np.uint64)
    np.cumsum(values, out=running[1:])
    return np.diff(running[offsets])


def _column_hashes(column: pa.Array) -> Array:
    """A hash for each cell, and 0 for a null or an empty list."""
    if is_list(column.type):
        offsets, values = list_parts(column)
        return _sums(offsets, _column_hashes(values))
    if column.type in (pa.float64(), pa.timestamp("s")):
        values = mixed(column.view(pa.uint64()).fill_null(0).to_numpy() + np.uint64(1))
    else:
        values = hashes(plain_text(column))
    return values * column.is_valid().to_numpy(zero_copy_only=False)


def fingerprints(events: Events) -> Array:
    """A hash of each event's photos' text, times, places and users; 0 where it has none."""

    def hash_photos(start: int, stop: int) -> Array:
        photos, hashed = Photos(events.photos.table[start:stop]), np.zeros(stop - start, np.uint64)
        for name in _CONTENT:
            hashed = mixed(hashed + _column_hashes(photos.column(name)))
        return hashed

    parts = map_ranges(hash_photos, len(events.photos), _STEP_PHOTOS, "Comparing events")
    photos = np.concatenate([np.empty(0, np.uint64), *parts])
    return _sums(events.offsets, photos[events.photo_rows])


def content_order(events: Events) -> Array:
    """Positions that sort events the same way whatever their order in the file."""
    keys = [_column_hashes(events.ids), _column_hashes(events.types)]
    if "venue" in events.table.column_names:
        keys.append(_column_hashes(unchunked(events.table["venue"])))
    return np.lexsort([*keys, derived(events, fingerprints)])


def _nonzero(keys: Array) -> Keys:
    return np.flatnonzero(keys), keys[keys != 0]


def shared_photos(events: Events) -> list[Keys]:
    shared = np.bincount(events.photo_rows)[events.photo_rows] > 1
    return [(row_of_each(events.offsets)[shared], events.photo_rows[shared])]


def duplicates(events: Events) -> list[Keys]:
    """Ties between events that share a photo or are the same but for their ids and types."""
    return [*shared_photos(events), _nonzero(derived(events, fingerprints))]


def _wording(events: Events) -> Array:
    counts = word_counts(events)
    is_word = ~pc.utf8_is_numeric(counts.vocabulary).to_numpy(zero_copy_only=False)
    return _sums(counts.matrix.indptr, (hashes(counts.vocabulary) * is_word)[counts.matrix.indices])


def _title_openings(events: Events) -> Array:
    listings = np.flatnonzero(np.diff(events.offsets) == 1)  # a photo's title is not its event's
    titles = event_words(events[listings], ("title",))
    stems = hashes(pc.utf8_slice_codeunits(titles.vocabulary, 0, _OPENING_CHARACTERS))
    place = np.arange(len(titles.ids)) - titles.offsets[row_of_each(titles.offsets)]
    openings = np.zeros(len(events), np.uint64)
    openings[listings] = _sums(titles.offsets, stems[titles.ids] * (place < _OPENING_WORDS))
    return openings


def near_duplicates(events: Events) -> list[Keys]:
    """Also ties between events with the same words, and listings whose titles begin alike."""
    with progress.task("Finding repeated events"):
        ties = duplicates(events)
        likenesses = [derived(events, likeness) for likeness in (_wording, _title_openings)]
    for rows, keys in map(_nonzero, likenesses):
        _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        rare = sizes[group] <= max(_COMMONPLACE_SHARE * len(events), 2)
        ties.append((rows[rare], keys[rare]))
    return ties


def group_keys(
    events: Events, group_by: str, method: str = "meanshift-all", bandwidth_km: float = 2.5
) -> Keys:
    """Each event's venue, users or values of a column, hashed. Unknown ones tie nothing."""
    columns = {name.casefold(): name for name in events.table.column_names}
    name, rows = group_by.casefold(), np.arange(len(events))
    if name == "venue":
        values = venues(events, method, bandwidth_km)
    elif name in PHOTO_COLUMNS and events.photos.has(name):
        values, rows = events.photo_column(name), row_of_each(events.offsets)
    elif name in columns:
        values = unchunked(events.table[columns[name]])
    else:
        photo_columns = [name for name in PHOTO_COLUMNS if events.photos.has(name)]
        known = ", ".join(dict.fromkeys(["venue", *photo_columns, *columns.values()]))
        raise InputError(f"Cannot group by {group_by!r}. These events have: {known}.")
    known_rows, keys = _nonzero(_column_hashes(values))
    if not len(keys):
        raise InputError(f"Cannot group by {group_by!r}: no event has one.")
    return rows[known_rows], keys


def groups_of(count: int, ties: list[Keys]) -> Array:
    """A number for each of `count` events, shared by all that are tied, directly or not."""
    rows = np.concatenate([rows for rows, _ in ties])
    # A one-word title's opening and its wording hash alike, yet are ties of different kinds.
    salted = [mixed(keys.astype(np.uint64)) + np.uint64(n) for n, (_, keys) in enumerate(ties)]
    return components_by_key(rows, np.concatenate(salted), count)
