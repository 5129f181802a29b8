"""Synthetic typed events with their photos, shaped as the first paper's are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from semtype.core.arrays import TEXT, Array, frozen, list_array, offsets_of, row_of_each
from semtype.core.tables import Events, Photos
from semtype.synthetic.corpus import FIRST_TAKEN, SPAN_DAYS, draw_users
from semtype.synthetic.words import TYPE_SHARES, TYPES
from semtype.synthetic.world import World, scatter

PAPER_EVENTS = 16_469
PAPER_EVENT_PHOTOS = 347_320
PAPER_LOCATED_EVENTS = 5_693
_SEVERAL_PLACES_SHARE = 0.015  # of the located events
_EVENTS_WITH_1_2_3_TYPES = np.array([13_660, 1_440, 1_369])
# The share of events that are smaller -> photos, rounded down.
_SIZE_QUANTILES = {
    0: 1, 0.407: 2, 0.486: 3, 0.538: 4, 0.6: 5.4, 0.7: 9.5, 0.8: 19.3, 0.9: 47.5, 0.95: 88,
    0.99: 280, 0.999: 1040, 1 - 0.5 / PAPER_EVENTS: 2575.5,
}  # fmt: skip
_USUAL_HOUR = np.array([21, 19, 19, 11, 14, 12, 14, 11, 21, 13, 19, 10, 15, 14])  # by TYPES
_THEME_WORDS = 6
_FIRST_ID = 8_000_000_000


def make_events(
    world: World, count: int = PAPER_EVENTS, *, most_photos: int | None = None
) -> Events:
    """`count` events in random order, so that any slice of them is a fair test set.

    Words, places and hours each hint at an event's types, and none settles them. An event has 21
    photos on average; `most_photos` cuts the large ones, for a million events or a quick sample.
    """
    random = world.random("events", count)
    sizes = random.permutation(_sizes(count)).clip(1, most_photos)
    offsets = offsets_of(sizes)
    event = row_of_each(offsets)
    types = _draw_types(random, count)
    spots = _draw_venues(world, random, types[:, 0])
    lat, lon = _draw_geotags(world, random, spots, offsets)

    hour = random.normal(_USUAL_HOUR[types[:, 0]], 4)
    start_s = 86_400 * random.integers(SPAN_DAYS, size=count) + 3_600 * hour
    taken_s = start_s[event] + random.exponential(5_400, len(event))
    photographers = offsets_of(1 + random.binomial(sizes - 1, 0.03))
    photographer = random.integers(photographers[event], photographers[event + 1])
    photos = {
        "photo_id": pa.array(_FIRST_ID + np.arange(len(event))).cast(TEXT),
        "user": draw_users(random, photographers[-1]).take(photographer),
        "taken": FIRST_TAKEN + taken_s.astype(np.int64),
        "lat": pa.array(lat, from_pandas=True),
        "lon": pa.array(lon, from_pandas=True),
        **_draw_text(world, random, types, spots, event),
    }
    table = {"event_id": pa.array(100_000 + np.arange(count)).cast(TEXT), "types": _named(types)}
    rows = frozen(np.arange(len(event)))
    return Events(pa.table(table), Photos(pa.table(photos)), frozen(offsets), rows)


def _even_shares(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def _apportioned(weights: Array, count: int) -> Array:
    """`count` positions in `weights`, each as nearly in proportion as whole numbers allow."""
    return np.searchsorted(np.cumsum(weights) / weights.sum(), _even_shares(count))


def _sizes(count: int) -> Array:
    shares, sizes = np.array(list(_SIZE_QUANTILES.items())).T
    curve = np.interp(-np.log1p(-_even_shares(count)), -np.log1p(-shares), np.log(sizes))
    sizes = np.exp(curve).astype(np.int64)
    # The largest tenth, but for the very largest, makes up the paper's mean.
    tail = np.flatnonzero((sizes > 50) & (sizes < 2_000))
    if len(tail):
        missing = round(count * PAPER_EVENT_PHOTOS / PAPER_EVENTS) - sizes.sum()
        np.add.at(sizes, tail[_apportioned(sizes[tail] - 50, abs(missing))], np.sign(missing))
    return sizes


def _draw_types(random: Generator, count: int) -> Array:
    """Up to three different types an event, padded with -1, in Table 1's proportions."""
    extra = random.permutation(_apportioned(_EVENTS_WITH_1_2_3_TYPES, count))
    slots = np.flatnonzero(np.arange(3) <= extra[:, None])
    types = np.full((count, 3), -1)
    types.flat[slots] = random.permutation(_apportioned(TYPE_SHARES, len(slots)))
    for _ in range(200):  # trade an event's repeated types with other events
        same = np.tril(types[:, :, None] == types[:, None, :], -1).any(axis=2)
        repeats = np.flatnonzero(same & (types >= 0))
        if not len(repeats):
            return types
        traded = np.union1d(repeats, random.choice(slots, 4 * len(repeats)))
        types.flat[traded] = random.permutation(types.flat[traded])
    raise AssertionError("no type has a third of the labels, so trading ends")


def _named(types: Array) -> pa.Array:
    rank = np.append(np.argsort(np.argsort(TYPES)), len(TYPES))
    ranks = np.sort(rank[types])
    present = ranks < len(TYPES)
    names = pa.array(sorted(TYPES), TEXT).take(ranks[present])
    return list_array(offsets_of(present.sum(axis=1)), names)


def _draw_venues(world: World, random: Generator, types: Array) -> Array:
    """A spot an event. Events share venues, and most take one that leans to their type."""
    venues = world.draw_spots(random, len(types) // 8 + 1)
    spots = random.choice(venues, len(types))
    fussy = random.random(len(types)) < 0.6
    for kind in np.unique(world.spot_type[venues]):
        rows = np.flatnonzero(fussy & (types == kind))
        spots[rows] = random.choice(venues[world.spot_type[venues] == kind], len(rows))
    return spots


def _draw_geotags(
    world: World, random: Generator, spots: Array, offsets: Array
) -> tuple[Array, Array]:
    """Each photo's (lat, lon), or NaN. A few events have a second place, far from the first."""
    event, count = row_of_each(offsets), len(spots)
    position = np.arange(len(event)) - offsets[event]
    located = random.permutation(count) < round(count * PAPER_LOCATED_EVENTS / PAPER_EVENTS)
    tagged = np.flatnonzero(located[event] & ((position < 3) | (random.random(len(event)) < 0.9)))
    lat, lon = np.full((2, len(event)), np.nan)
    lat[tagged], lon[tagged] = world.draw_points(random, spots[event[tagged]])

    able = random.permutation(np.flatnonzero(located & (np.diff(offsets) >= 3)))
    roaming = able[: round(_SEVERAL_PLACES_SHARE * located.sum())]
    away = tagged[np.isin(event[tagged], roaming) & (position[tagged] % 3 == 2)]
    far_lat, far_lon = scatter(random, world.spot_lat[spots], world.spot_lon[spots], 40)
    lat[away], lon[away] = scatter(random, far_lat[event[away]], far_lon[event[away]], 0.05)
    return lat, lon


def _draw_text(
    world: World, random: Generator, types: Array, spots: Array, event: Array
) -> dict[str, pa.Array]:
    """Titles, descriptions and tags, which draw on a few words that an event's photos share."""

    def hints(events: Array, chance: float) -> Array:
        """A word for each entry: by this chance a type's, mostly the event's own; else common."""
        words = world.draw_common_words(random, len(events))
        at = np.flatnonzero(random.random(len(events)) < chance)
        own = types[events[at], random.integers((types[events[at]] >= 0).sum(axis=1))]
        other = random.choice(len(TYPES), len(at), p=TYPE_SHARES)
        words[at] = world.draw_type_words(
            random, np.where(random.random(len(at)) < 0.7, own, other)
        )
        return words

    theme = hints(np.repeat(np.arange(len(spots)), _THEME_WORDS), 0.3).reshape(-1, _THEME_WORDS)
    placed = np.flatnonzero(random.random(len(spots)) < 0.4)
    theme[placed, -1] = world.spot_words(spots[placed], random.integers(2, size=len(placed)))

    def words(lengths: Array, theme_share: float) -> pa.Array:
        offsets = offsets_of(lengths)
        photo = row_of_each(offsets)
        drawn, place = hints(event[photo], 0.02), np.arange(len(photo)) - offsets[photo]
        at = np.flatnonzero((place < _THEME_WORDS) & (random.random(len(photo)) < theme_share))
        drawn[at] = theme[event[photo[at]], (place[at] + photo[at]) % _THEME_WORDS]
        return list_array(offsets, world.words.take(drawn))

    def sentences(mean_words: float, theme_share: float, share: float) -> pa.Array:
        present = random.random(len(event)) < share
        lengths = present * (1 + random.poisson(mean_words - 1, len(event)))
        text = pc.binary_join(words(lengths, theme_share), pa.scalar(" ", TEXT))
        return pc.if_else(present, pc.ascii_capitalize(text), None)

    numbers = pa.array(random.integers(1_000, 10_000, len(event))).cast(TEXT)
    return {
        "title": pc.coalesce(
            sentences(3, 0.6, 0.65), pc.binary_replace_slice(numbers, 0, 0, "IMG_")
        ),
        "description": sentences(12, 0.4, 0.25),
        "tags": words(random.poisson(5, len(event)), 0.8),
    }
