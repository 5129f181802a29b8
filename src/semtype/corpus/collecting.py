"""From a stream of photos, and stored corpora, to flat arrays. The rules on one row apply here."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, list_parts, text_array, text_buffers
from semtype.core.errors import InputError
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.memory import Growing
from semtype.core.tables import Photos
from semtype.core.threads import ordered_map
from semtype.corpus.corpus import Corpus
from semtype.corpus.duplicates import count_copies
from semtype.corpus.layout import UNKNOWN_TIME, seconds_of, user_hashes
from semtype.formats.options import ReadOptions
from semtype.formats.photos import PhotoStream
from semtype.formats.values.lists import split_lists
from semtype.geo.sphere import unit_vectors
from semtype.geo.tree import MAX_POINTS, fixed_point
from semtype.text.normal import folded
from semtype.text.vocabulary import Interner, hashes, mix

_STORED_ROWS_A_BATCH = 1 << 18
_BETWEEN_TAGS = pa.scalar(b"\xff", pa.large_binary())  # never in UTF-8

Batch = dict[str, Array]


def open_stream(source: Any, options: ReadOptions | None) -> PhotoStream:
    """The photos as `collect` wants them. Only filters need times, so a bad one stops nothing."""
    return PhotoStream(
        source,
        columns=("photo_id", "user", "taken", "accuracy"),
        required=("lat", "lon", "tags"),
        lenient=("taken",),
        split_tags=False,
        options=options,
    )


def collect(
    stream: PhotoStream | None,
    corpora: Sequence[Corpus],
    min_accuracy: float,
    keep_duplicates: bool,
) -> tuple[dict[str, Any], Counter[str]]:
    """The well-placed photos as arrays, and how many of the stream's rows there are of each kind.

    `tags` are positions in `tag_names`, which may repeat a tag, and are null where none is left.
    """
    columns = {
        "points": Growing(np.int32),
        "keys": Growing(np.uint64),  # a hash of id and place
        "users": Growing(np.uint32),
        "taken": Growing(np.int64),
        "copies": Growing(np.int32),  # the rows that each stands for
        "id_offsets": Growing(np.int64, 0),
        "ids": Growing(np.uint8),
        "tag_offsets": Growing(np.int64, 0),
        "tags": Growing(np.int32),
    }
    interner, tally = Interner(1 << 16), Counter[str]()

    def append(batch: Batch) -> None:
        batch["id_offsets"] += len(columns["ids"])
        batch["tag_offsets"] += len(columns["tags"])
        for name, values in batch.items():
            columns[name].append(values)
        if len(columns["keys"]) > MAX_POINTS:
            raise InputError(f"A corpus holds at most {MAX_POINTS:,} photos.")

    def prepare(photos: Photos) -> tuple[Batch, dict[str, int]]:
        return _batch_of_photos(photos, interner, min_accuracy, keep_duplicates)

    for batch, counts in () if stream is None else stream.map(prepare):
        append(batch)
        tally.update(counts)
    names = [folded(interner.strings(), "")]
    for corpus in corpora:
        first_tag, starts = sum(map(len, names)), range(0, len(corpus), _STORED_ROWS_A_BATCH)
        for batch in ordered_map(_batch_of_corpus, ((corpus, at, first_tag) for at in starts)):
            append(batch)
        names.append(corpus.vocabulary)

    arrays: dict[str, Any] = {name: column.finish() for name, column in columns.items()}
    arrays["points"] = arrays["points"].reshape(-1, 3)
    arrays["tag_names"] = pa.concat_arrays(names) if corpora else names[0]
    return arrays, tally


def _batch_of_photos(
    photos: Photos, interner: Interner, min_accuracy: float, keep_duplicates: bool
) -> tuple[Batch, dict[str, int]]:
    lat, lon, accuracy = (photos.values(name) for name in ("lat", "lon", "accuracy"))
    placed = ~np.isnan(lat)
    good = placed & ~(accuracy < min_accuracy)
    counts = {
        "rows": len(good),
        "placed": int(np.count_nonzero(placed)),
        "accurate": int(np.count_nonzero(good)),
        "with an accuracy": int(np.count_nonzero(accuracy == accuracy)),
    }
    with np.errstate(invalid="ignore"):  # rows with no place are dropped below
        points = fixed_point(unit_vectors(lat, lon))
    ids, tags = photos.column("photo_id"), photos.column("tags")
    separator = photos.tag_separator
    keys, users = _keys(ids, points), user_hashes(photos.column("user"))
    taken, copies = seconds_of(photos.column("taken")), good.astype(np.int32)
    if not keep_duplicates and users.any():
        # Most rows repeat a neighbour to the letter, and need never be split or held.
        text = tags if separator else _as_text(tags)
        count_copies(*text_buffers(text), users, keys, taken, copies)

    rows = np.flatnonzero(copies)
    batch = {"points": points, "keys": keys, "users": users, "taken": taken, "copies": copies}
    if len(rows) < len(copies):
        batch = {name: values.take(rows, axis=0) for name, values in batch.items()}
        ids, tags = ids.take(rows), tags if separator else tags.take(rows)
    tag_offsets, tags = list_parts(split_lists(tags, separator, rows) if separator else tags)
    batch |= {"tag_offsets": tag_offsets[1:].copy(), "tags": interner.add_shared(tags)}
    return batch | _id_columns(ids), counts


def _as_text(lists: pa.Array) -> pa.Array:
    joined = pc.binary_join(lists.cast(pa.large_list(pa.large_binary())), _BETWEEN_TAGS)
    return joined.view(TEXT)


def _batch_of_corpus(part: tuple[Corpus, int, int]) -> Batch:
    corpus, start, first_tag = part
    arrays, stop = corpus.arrays, min(start + _STORED_ROWS_A_BATCH, len(corpus))
    id_offsets, tag_offsets = (arrays[f"{n}/offsets"][start : stop + 1] for n in ("ids", "tags"))
    ids, points = text_array(id_offsets, arrays["ids/values"]), arrays["points"][start:stop]
    known = {name: arrays[name][start:stop] for name in ("users", "taken") if name in arrays}
    return {
        "points": points,
        "keys": _keys(ids, points),
        "users": known.get("users", np.zeros(len(ids), np.uint32)),
        "taken": known.get("taken", np.full(len(ids), UNKNOWN_TIME)),
        "copies": np.ones(len(ids), np.int32),
        "tag_offsets": tag_offsets[1:] - tag_offsets[0],
        "tags": arrays["tags/values"][tag_offsets[0] : tag_offsets[-1]] + np.int32(first_tag),
        **_id_columns(ids),
    }


def _id_columns(ids: pa.Array) -> Batch:
    offsets, text = text_buffers(ids)
    return {"id_offsets": offsets[1:] - offsets[0], "ids": text[offsets[0] : offsets[-1]]}


def _keys(ids: pa.Array, points: Array) -> Array:
    keys = hashes(ids)
    _add_places(keys, frozen(points))
    return keys


@kernel
def _add_places(keys: Array, points: Array) -> None:
    for row in range(len(keys)):
        key = element(keys, row)
        for axis in range(3):
            key = mix(key + np.uint64(element(points, 3 * row + axis)))
        put(keys, row, key)
