"""A synthetic, Flickr-shaped corpus of any size, made batch by batch."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from semtype.core.arrays import TEXT, Array, list_array, offsets_of, row_of_each, take_rows
from semtype.core.threads import ordered_map
from semtype.synthetic.world import World, zipf

PAPER_PHOTOS = 56_660_850
BATCH_ROWS = 32_768  # part of the seed: each batch has its own random numbers
FIRST_TAKEN = np.datetime64("2005-01-01T00:00:00")
SPAN_DAYS = 8 * 365
_USERS = 1_000_000
_FIRST_ID = 1_000_000_000


def corpus_batches(world: World, count: int, *, dirty_share: float = 0) -> Iterator[pa.RecordBatch]:
    """`count` photos in batches, made on all threads. See `corpus_batch`."""
    return ordered_map(
        lambda start: corpus_batch(world, start, count, dirty_share=dirty_share),
        range(0, count, BATCH_ROWS),
    )


def corpus_batch(world: World, start: int, count: int, *, dirty_share: float = 0) -> pa.RecordBatch:
    """The batch that begins at row `start`, a multiple of `BATCH_ROWS`, of `count` photos.

    About `dirty_share` of the rows are ones that cleaning drops, in equal parts for having no
    tags, no place, a coarse geotag, or the user and tags of an earlier row.
    """
    random, rows = world.random("corpus", start), min(BATCH_ROWS, count - start)
    spots = world.draw_spots(random, rows)
    lat, lon = world.draw_points(random, spots)
    offsets, tags = _draw_tags(world, random, spots)
    users = draw_users(random, rows)
    taken = FIRST_TAKEN + random.integers(SPAN_DAYS * 86_400, size=rows)
    accuracy = np.where(random.random(rows) < 0.8, 16.0, 15.0)

    fault = np.where(random.random(rows) < dirty_share, random.integers(4, size=rows), -1)
    untagged, unplaced, coarse, repeated = (fault == kind for kind in range(4))
    accuracy[coarse] = random.integers(3, 15, coarse.sum())
    if dirty_share:
        last_clean = np.maximum.accumulate(np.where(fault < 0, np.arange(rows), 0))
        source = np.where(repeated, last_clean, np.arange(rows))
        users = users.take(source)
        offsets, positions = take_rows(offsets, source)
        tags = tags[positions[~untagged[row_of_each(offsets)]]]
        offsets = offsets_of(np.diff(offsets) * ~untagged)
    return pa.record_batch(
        {
            "photo_id": pa.array(_FIRST_ID + start + np.arange(rows)).cast(TEXT),
            "user": users,
            "taken": taken,
            "lat": pa.array(lat, mask=unplaced),
            "lon": pa.array(lon, mask=unplaced),
            "accuracy": accuracy,
            "tags": list_array(offsets, world.words.take(tags)),
        }
    )


def query_points(world: World, count: int) -> tuple[Array, Array]:
    """The (lat, lon) of points that lie where photos are."""
    random = world.random("queries")
    return world.draw_points(random, world.draw_spots(random, count))


def draw_users(random: Generator, count: int) -> pa.Array:
    """User ids in Flickr's form, a few of them far busier than the rest."""
    numbers = pa.array(10_000_000 + 83 * zipf(random, _USERS, count, 0.6, 100)).cast(TEXT)
    return pc.binary_replace_slice(numbers, 8, 8, "@N00")


def _draw_tags(world: World, random: Generator, spots: Array) -> tuple[Array, Array]:
    """(offsets, words): seven tags a photo on average, half of them local to its spot."""
    offsets = offsets_of(1 + random.negative_binomial(3, 1 / 3, len(spots)))
    photo = row_of_each(offsets)
    is_local = random.random(len(photo), np.float32) < 0.5
    common, local = np.flatnonzero(~is_local), np.flatnonzero(is_local)
    words = np.empty(len(photo), np.int64)
    words[common] = world.draw_common_words(random, len(common))

    # A photo walks down its spot's list in heavy-tailed steps, so it never repeats a word.
    steps = 1 + zipf(random, 30, len(local), 1.0, 0.25)
    walked = offsets_of(steps)
    before = walked[offsets_of(np.bincount(photo[local], minlength=len(spots)))]
    ranks = walked[1:] - before[photo[local]] - 1
    words[local] = world.spot_words(spots[photo[local]], ranks)
    return offsets, words
