"""A photo as five numbers, by which those of events and of a corpus are compared. 0 is unknown."""

from collections.abc import Mapping

import numpy as np

from semtype.core.arrays import Array, frozen, text_buffers
from semtype.core.errors import DamagedError
from semtype.core.intrinsics import element, prefetch, put
from semtype.core.jit import device, kernel
from semtype.core.tables import Events
from semtype.corpus.layout import UNKNOWN_TIME, seconds_of, user_hashes
from semtype.geo.sphere import unit_vectors
from semtype.geo.tree import fixed_point, point_at
from semtype.text.vocabulary import hash_span, hashes, mix, mixed

_FIELDS = 5
ID, PLACE, USER, TIME, TAGS = range(_FIELDS)
_ALL_BUT_ID = 1 << PLACE | 1 << USER | 1 << TIME
_X, _Y, _Z = 0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9, 0x14D049BB133111EB  # any large odd numbers
_AHEAD = 32


def fingerprints(events: Events) -> Array:
    """A row for each photo, event after event. `TAGS` is left at 0."""
    prints = np.zeros((len(events.photo_rows), _FIELDS), np.uint64)
    ids = events.photo_column("photo_id")
    vectors = unit_vectors(events.photo_values("lat"), events.photo_values("lon"))
    prints[:, ID] = hashes(ids) * (np.diff(text_buffers(ids)[0]) > 0)
    prints[:, PLACE] = fixed_point(np.where(np.isnan(vectors), 0, vectors)) @ np.array([_X, _Y, _Z])
    prints[:, USER] = user_hashes(events.photo_column("user"))
    prints[:, TIME] = seconds_of(events.photo_column("taken")) ^ UNKNOWN_TIME
    return prints


def set_hashes(offsets: Array, tags: Array) -> Array:
    """The `TAGS` of rows of distinct tag numbers."""
    running = np.zeros(len(tags) + 1, np.uint64)
    np.cumsum(mixed(tags.astype(np.uint64) + np.uint64(1)), out=running[1:])
    return np.diff(running[offsets])


def screen(
    corpus: Mapping[str, Array], rows: Array, events: Array,
    event_offsets: Array, event_prints: Array, has_tags: Array, by_tags: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The positions and fingerprints of the `rows` that may be photos of their events.

    Those share with them the id, or the place, user and time, or the tags and any other field.
    Tags count as shared until an event `has_tags` in its prints, and are enough if `by_tags`.
    The rows of one event should be consecutive.
    """
    users = corpus.get("users", frozen([], np.uint32))
    stored = (
        corpus["points"], users, corpus.get("taken", frozen([], np.int64)),
        corpus["ids/offsets"], corpus["ids/values"], corpus["tags/offsets"], corpus["tags/values"],
    )  # fmt: skip
    sizes = np.diff(event_offsets[events.min() : events.max() + 2])
    table = np.empty(8 * _FIELDS * sizes.max(initial=1), np.uint64)
    found, prints = np.empty(len(rows), np.int64), np.empty((len(rows), _FIELDS), np.uint64)
    ours = (
        frozen(events, np.int64),
        event_offsets,
        event_prints,
        has_tags.view(np.uint8),
        by_tags.view(np.uint8),
    )
    count = _screen(*stored, frozen(rows), *ours, table, found, prints)
    if count < 0:
        raise DamagedError
    return found[:count], prints[:count]


@device
def _slot(table: Array, mask: int, value: np.uint64) -> int:
    """Where a hash set holds `value`, or would. 0 is never held."""
    slot = np.int64(value * np.uint64(_X) >> np.uint64(32)) & mask
    while (element(table, slot) != 0) & (element(table, slot) != value):
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]


@device
def _fill_table(table: Array, prints: Array, first: int, last: int) -> tuple[int, int]:
    """Hold the fields of some photos. Returns the table's mask, and the fields that all have."""
    mask, complete = 0, -1
    while mask < 4 * _FIELDS * (last - first) - 1:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        put(table, slot, 0)
    for at in range(_FIELDS * first, _FIELDS * last):
        put(table, _slot(table, mask, element(prints, at)), element(prints, at))
        complete &= ~((element(prints, at) == 0) << at % _FIELDS)
    return mask, complete


@device
def _is_outvoted(shared: int, differing: int) -> bool:
    """Whether equal tags could not make up for another user and one more field that differs."""
    lone = (shared == 1 << PLACE) | (shared == 1 << TIME)
    return lone & (differing & 1 << USER != 0) & (differing != 1 << USER)


@kernel
def _screen(
    points: Array, users: Array, taken: Array,
    id_offsets: Array, id_bytes: Array, tag_offsets: Array, tags: Array,
    rows: Array, events: Array, event_offsets: Array, event_prints: Array,
    has_tags: Array, by_tags: Array, table: Array, found: Array, prints: Array,
) -> int:  # fmt: skip
    """Returns how many it found, or -1 for damage. Sets of fields are a bit for each."""
    count, event, mask, complete, lacks_tags = 0, -1, 0, 0, True
    for i in range(len(rows)):
        if element(events, i) != event:
            event = element(events, i)
            lacks_tags = element(has_tags, event) == 0  # before the prints, which a thread may fill
            first, last = element(event_offsets, event), element(event_offsets, event + 1)
            mask, complete = _fill_table(table, event_prints, first, last)

        far = element(rows, min(i + 2 * _AHEAD, len(rows) - 1))
        prefetch(id_offsets, far)
        prefetch(points, 3 * far)
        prefetch(users, far)
        prefetch(taken, far)
        prefetch(id_bytes, element(id_offsets, element(rows, min(i + _AHEAD, len(rows) - 1))))
        row, at = element(rows, i), _FIELDS * count
        start, stop = element(id_offsets, row), element(id_offsets, row + 1)
        if start < 0 or stop > len(id_bytes):
            return -1
        x, y, z = point_at(points, row)
        put(prints, at + ID, hash_span(id_bytes, start, stop) if start < stop else np.uint64(0))
        put(prints, at + PLACE, x * _X + y * _Y + z * _Z)
        put(prints, at + USER, element(users, row) if len(users) else 0)
        put(prints, at + TIME, element(taken, row) ^ UNKNOWN_TIME if len(taken) else 0)
        shared = known = 0
        for field in range(TAGS):
            value = element(prints, at + field)
            shared |= (element(table, _slot(table, mask, value)) != 0) << field
            known |= (value != 0) << field
        alike = shared != 0 and not _is_outvoted(shared, known & complete & ~shared)
        if alike or element(by_tags, event):
            first, last = element(tag_offsets, row), element(tag_offsets, row + 1)
            if first < 0 or last < first or last > len(tags):
                return -1
            tag_set = np.uint64(0)
            for tag in range(first, last):
                tag_set += mix(np.uint64(element(tags, tag) + 1))
            put(prints, at + TAGS, tag_set)
            put(found, count, i)
            same_tags = element(table, _slot(table, mask, tag_set)) != 0
            count += same_tags | lacks_tags | (shared & 1 << ID > 0) | (shared == _ALL_BUT_ID)
    return count
