"""A synthetic, Flickr-shaped corpus of any size, made batch by batch.

Its tags follow two real Flickr samples in their number, length and share beyond ASCII, and in
how often a photo repeats its owner's tags. tests/synthetic compares them.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from semtype.core.arrays import TEXT, Array, list_array, offsets_of, row_of_each
from semtype.core.threads import ordered_map
from semtype.synthetic.words import fractions
from semtype.synthetic.world import World, scatter, zipf

PAPER_PHOTOS = 56_660_850
BATCH_PHOTOS = 32_768  # part of the seed: each batch has its own random numbers
FIRST_TAKEN = np.datetime64("2005-01-01T00:00:00")
SPAN_DAYS = 8 * 365
_FIRST_ID = 1_000_000_000
_FIRST_USER = 10_000_000
_USERS_A_BATCH = 2_048
_REPEATED_SHARE = 0.35  # of a user's tag sets, those that stand on more than one photo
_STRAY_SHARE = 0.1  # of the repeats, those that do not follow their first photo
_FAULTY_SHARE = 0.06  # of the repeats, those with no tags, no place or a coarse one


def corpus_batches(
    world: World, count: int, *, uncleaned: bool = False
) -> Iterator[pa.RecordBatch]:
    """`count` photos in batches, made on all threads. See `corpus_batch`."""
    return ordered_map(
        lambda start: corpus_batch(world, start, count, uncleaned=uncleaned),
        range(0, count, BATCH_PHOTOS),
    )


def corpus_batch(
    world: World, start: int, count: int, *, uncleaned: bool = False
) -> pa.RecordBatch:
    """The batch that begins at photo `start`, a multiple of `BATCH_PHOTOS`, of `count` photos.

    Cleaning drops none of them. `uncleaned` adds about twice as many rows that it does drop:
    mostly runs of one user's photos with the same tags, and a few that break another rule.
    """
    random, photos = world.random("corpus", start), min(BATCH_PHOTOS, count - start)
    spots = world.draw_spots(random, photos)
    lat, lon = world.draw_points(random, spots)
    offsets, words = _draw_tags(world, random, spots)
    users = _user_ids(start + _draw_owners(random, offsets, words))
    taken = FIRST_TAKEN + random.integers(SPAN_DAYS * 86_400, size=photos)
    tags = list_array(offsets, world.words.take(words))

    source, is_repeat = _draw_runs(random, photos) if uncleaned else (np.arange(photos), False)
    rows = len(source)
    moved_km = 0.03 * (is_repeat & (random.random(rows) < 0.4))
    lat, lon = scatter(random, lat[source], lon[source], moved_km)
    is_faulty = is_repeat & (random.random(rows) < _FAULTY_SHARE)
    fault = np.where(is_faulty, random.integers(3, size=rows), -1)
    untagged, unplaced, coarse = (fault == kind for kind in range(3))
    accuracy = np.where(random.random(rows) < 0.8, 16.0, 15.0)
    accuracy[coarse] = random.integers(3, 15, coarse.sum())
    return pa.record_batch(
        {
            "photo_id": pa.array(_FIRST_ID + 8 * start + np.arange(rows)).cast(TEXT),
            "user": users.take(source),
            "taken": taken[source] + is_repeat * random.integers(7_200, size=rows),
            "lat": pa.array(lat, mask=unplaced),
            "lon": pa.array(lon, mask=unplaced),
            "accuracy": accuracy,
            "tags": tags.take(pa.array(source, mask=untagged)),
        }
    )


def query_points(world: World, count: int) -> tuple[Array, Array]:
    """The (lat, lon) of points that lie where photos are."""
    random = world.random("queries")
    return world.draw_points(random, world.draw_spots(random, count))


def draw_users(random: Generator, count: int) -> pa.Array:
    """User ids in Flickr's form, a few of them far busier than the rest."""
    return _user_ids(83 * zipf(random, 1_000_000, count, 0.6, 100))


def _user_ids(numbers: Array) -> pa.Array:
    return pc.binary_replace_slice(pa.array(_FIRST_USER + numbers).cast(TEXT), 20, 20, "@N00")


def _draw_owners(random: Generator, offsets: Array, words: Array) -> Array:
    """Each photo's user, below the number of photos. A user's photos come together."""
    photos = len(offsets) - 1
    owners = np.sort(zipf(random, min(_USERS_A_BATCH, photos // 16 + 1), photos, 0.9, 3))
    # Where a user has the same tags twice by chance, the second photo gets a user of its own.
    keys = np.add.reduceat(fractions(words, 0), offsets[:-1]) + owners * np.pi
    order = np.argsort(keys, kind="stable")
    clashes = order[1:][keys[order[1:]] == keys[order[:-1]]]
    owners[clashes] = owners[-1:] + 1 + np.arange(len(clashes))
    return owners


def _draw_runs(random: Generator, photos: int) -> tuple[Array, Array]:
    """For each row of an uncleaned batch, the photo that it copies and whether it is a repeat."""
    repeats = (random.random(photos) < _REPEATED_SHARE) * (1 + zipf(random, 300, photos, 2.0, 1.15))
    source = np.repeat(np.arange(photos), 1 + repeats)
    is_repeat = np.diff(source, prepend=-1) == 0
    strays = is_repeat & (random.random(len(source)) < _STRAY_SHARE)
    order = np.argsort(source + strays * random.integers(2, 200, len(source)), kind="stable")
    return source[order], is_repeat[order]


def _draw_tags(world: World, random: Generator, spots: Array) -> tuple[Array, Array]:
    """(offsets, words): nine tags a photo on average, half of them local to its spot."""
    photo = row_of_each(offsets_of(1 + random.negative_binomial(1.5, 0.156, len(spots))))
    is_local = random.random(len(photo), np.float32) < 0.5
    common, local = np.flatnonzero(~is_local), np.flatnonzero(is_local)
    words = np.empty(len(photo), np.int64)
    words[common] = world.draw_common_words(random, len(common))

    # A photo walks down its spot's list in heavy-tailed steps.
    steps = 1 + zipf(random, 30, len(local), 1.0, 0.25)
    walked = offsets_of(steps)
    before = walked[offsets_of(np.bincount(photo[local], minlength=len(spots)))]
    ranks = walked[1:] - before[photo[local]] - 1
    words[local] = world.spot_words(spots[photo[local]], ranks)

    # As Flickr lists them: each once, and the common ones first.
    keys = np.sort(photo << 32 | words)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return offsets_of(np.bincount(keys >> 32, minlength=len(spots))), keys & 0xFFFFFFFF
