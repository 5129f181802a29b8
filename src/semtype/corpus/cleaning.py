"""Cleaning as in section 4.2 of the paper, from a stream of photos to flat arrays."""

from threading import Lock
from typing import Any

import numpy as np

from semtype.core.arrays import Array, frozen, list_parts, text_buffers
from semtype.core.errors import InputError
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.memory import Growing
from semtype.core.tables import Photos
from semtype.corpus.layout import Cleaning
from semtype.corpus.tag_sets import first_of_each_set, tidy_tags
from semtype.formats.photos import PhotoStream
from semtype.geo.sphere import unit_vectors
from semtype.geo.tree import MAX_POINTS, fixed_point
from semtype.text.normal import folded
from semtype.text.vocabulary import Interner, hashes, mix, sorted_ranks

COLUMNS = ("photo_id", "user", "lat", "lon", "accuracy", "tags")
REQUIRED = ("lat", "lon", "tags")


def clean(
    stream: PhotoStream, min_accuracy: float, keep_duplicates: bool
) -> tuple[dict[str, Any], Cleaning]:
    """The photos as arrays in input order, with `kept`, the rows that pass every rule.

    It is a dict so that each array can be let go once it has been put in tree order.
    """
    photos, tally = _collect(stream, min_accuracy)
    rows, unplaced, coarse, with_accuracy = tally.tolist()
    ranks, photos["vocabulary"] = sorted_ranks(folded(photos.pop("raw_tags"), ""))
    tag_offsets, tags, set_hashes = tidy_tags(photos["tag_offsets"], photos["tags"], ranks)
    photos.update(tag_offsets=tag_offsets, tags=tags)
    kept = tag_offsets[1:] > tag_offsets[:-1]
    dropped = {"no valid coordinates": unplaced}
    unapplied = []
    if with_accuracy:
        dropped[f"geotag accuracy under {min_accuracy:g}"] = coarse
    elif min_accuracy > 0:
        unapplied.append("the least geotag accuracy, as no photo has an accuracy")
    dropped["no tags"] = len(kept) - int(kept.sum())

    users = photos.pop("users")
    if not keep_duplicates and users.any():
        repeats = kept & ~first_of_each_set(users, set_hashes, photos["keys"])
        dropped["same user and tags as another"] = int(repeats.sum())
        kept &= ~repeats
    elif not keep_duplicates:
        unapplied.append("one photo for each user and tag set, as no photo has a user")
    photos["keys"] += set_hashes  # photos with no ids still need an order on one spot
    photos["kept"] = np.arange(len(kept), dtype=np.int32)[kept]
    return photos, Cleaning(rows, dropped, unapplied)


def _collect(stream: PhotoStream, min_accuracy: float) -> tuple[dict[str, Any], Array]:
    columns = {
        "points": Growing(np.int32),
        "keys": Growing(np.uint64),  # a hash of id and place
        "users": Growing(np.uint64),  # a hash, or 0 where unknown
        "id_offsets": Growing(np.int64, 0),
        "ids": Growing(np.uint8),
        "tag_offsets": Growing(np.int64, 0),
        "tags": Growing(np.int32),
    }
    interner, interning, tally = Interner(1 << 16), Lock(), np.zeros(4, np.int64)

    def prepare(photos: Photos) -> tuple[dict[str, Array], Array]:
        batch, tag_spans, counts = _well_placed(photos, min_accuracy)
        with interning:  # in any order, since the tags are numbered again once sorted
            batch["tags"] = interner.add_spans(*tag_spans)
        return batch, counts

    for batch, counts in stream.map(prepare):
        batch["id_offsets"] += len(columns["ids"])
        batch["tag_offsets"] += len(columns["tags"])
        for name, values in batch.items():
            columns[name].append(values)
        tally += counts
        if len(columns["keys"]) > MAX_POINTS:
            raise InputError(f"A corpus holds at most {MAX_POINTS:,} photos.")
    arrays = {name: column.finish() for name, column in columns.items()}
    return {
        **arrays,
        "points": arrays["points"].reshape(-1, 3),
        "raw_tags": interner.strings(),
    }, tally


def _well_placed(
    photos: Photos, min_accuracy: float
) -> tuple[dict[str, Array], tuple[Array, Array, Array], Array]:
    """The columns and the tags' text of the photos with a good place, and a tally of all rows:
    how many there are, have no place, have too coarse a one, and have an accuracy.
    """
    lat, lon, accuracy = (photos.values(name) for name in ("lat", "lon", "accuracy"))
    placed = ~np.isnan(lat)
    good = placed & ~(accuracy < min_accuracy)
    tally = [len(good), (~placed).sum(), placed.sum() - good.sum(), (accuracy == accuracy).sum()]

    ids, users = photos.column("photo_id"), photos.column("user")
    user_hashes = hashes(users) * users.is_valid().to_numpy(zero_copy_only=False)
    list_offsets, tags = list_parts(photos.column("tags"))
    tag_counts, (tag_offsets, tag_bytes) = np.diff(list_offsets), text_buffers(tags)
    starts, ends = tag_offsets[:-1], tag_offsets[1:]
    if not good.all():
        tag_counts = tag_counts[good]
        starts, ends = np.empty((2, tag_counts.sum()), np.int64)
        _spans_of_rows(list_offsets, tag_offsets, good, starts, ends)
        lat, lon, ids, user_hashes = lat[good], lon[good], ids.filter(good), user_hashes[good]

    points, keys = fixed_point(unit_vectors(lat, lon)), hashes(ids)
    _add_places(keys, frozen(points))
    id_offsets, id_bytes = text_buffers(ids)
    columns = {
        "points": points,
        "keys": keys,
        "users": user_hashes,
        "id_offsets": id_offsets[1:] - id_offsets[0],
        "ids": id_bytes[id_offsets[0] : id_offsets[-1]],
        "tag_offsets": tag_counts.cumsum(),
    }
    return columns, (tag_bytes, starts, ends), np.array(tally)


@kernel
def _spans_of_rows(lists: Array, offsets: Array, wanted: Array, starts: Array, ends: Array) -> None:
    """Where the strings of the wanted lists lie, copied a run of such lists at a time."""
    filled = first = 0
    for row in range(len(wanted) + 1):
        if row == len(wanted) or not wanted[row]:
            for string in range(lists[first], lists[row]):
                put(starts, filled, element(offsets, string))
                put(ends, filled, element(offsets, string + 1))
                filled += 1
            first = row + 1


@kernel
def _add_places(keys: Array, points: Array) -> None:
    for row in range(len(keys)):
        for axis in range(3):
            keys[row] = mix(keys[row] + np.uint64(points[row, axis]))
