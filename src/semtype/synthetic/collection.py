"""A synthetic photo collection with events hidden in it, a query for some, and the answers.

People go on outings: most to sights, some with a companion, some to an empty venue by day, and a
few to events. As in real collections, most events have one photographer. People differ in how they
tag, in the tags that they put on everything, in whether they geotag, and in their clocks' errors.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from semtype.core.arrays import TEXT, Array, joined, list_array, offsets_of, row_of_each
from semtype.core.query import Query
from semtype.core.tables import Photos
from semtype.synthetic.names import sight_names
from semtype.synthetic.programme import FIRST_DAY, Programme, make_programme, make_query
from semtype.synthetic.words import TYPES
from semtype.synthetic.world import World, scatter

_FIRST_LETTER = {"latin": "a", "cyrillic": "а", "han": "一"}
_COMPANION_SHARE, _EMPTY_VENUE_SHARE = 0.06, 0.02
_OUTINGS_A_PERSON = 5
_ENDINGS = ("", " at dusk", " in the rain", " from above", " at night", ", morning light")


@dataclass(frozen=True, eq=False)
class Collection:
    """`truth` answers the query (`event_id, photo_id, topic`); `all_events` has `type` instead."""

    photos: Photos
    query: Query
    truth: pa.Table
    all_events: pa.Table


@dataclass(frozen=True, eq=False)
class _Outings:
    event: Array  # or -1
    venue: Array  # or -1
    spot: Array
    user: Array
    start: Array  # hours since the first day
    hours: Array
    lat: Array
    lon: Array
    spread_km: Array


def make_collection(
    world: World,
    photos: int = 20_000,
    *,
    days: int = 30,
    event_share: float = 0.15,
    geotag_share: float = 0.25,
    festival_share: float = 0.03,
    hours: tuple[float, ...] = (13, 16, 19, 20, 21, 22.5),
    users: bool = True,
    times: bool = True,
    script: str = "latin",
) -> Collection:
    """The photos of so many days, in random order.

    Each venue's events begin near one of `hours`. A festival lasts three days. Without `times`
    photos have only dates. `script` is "latin", or "cyrillic" or "han" for a language that no
    lexicon knows; "han" has no spaces.
    """
    random = world.random("collection")
    sizes = np.ceil(random.lognormal(1.8, 0.95, photos)).astype(np.int64)
    ends = sizes.cumsum()
    offsets = np.append(0, ends[: ends.searchsorted(photos) + 1].clip(max=photos))
    count = len(offsets) - 1
    plan = make_programme(world, random, count * event_share, days, festival_share, hours)
    outings = _outings(world, random, plan, np.diff(offsets), days)
    outing = random.permutation(row_of_each(offsets))
    user = outings.user[outing]

    geotags, wrong_clock = random.random((2, count))
    error = random.choice([-24, -9, -6, -1, 1, 6, 9, 24], count) * (wrong_clock < 0.08)
    hour = outings.start[outing] + random.random(photos) * outings.hours[outing]
    taken = _timestamps(hour + error[user])
    uploaded = outings.start + outings.hours + random.lognormal(3, 1.2, count)
    centre = outings.lat[outing], outings.lon[outing]
    lat, lon = scatter(random, *centre, outings.spread_km[outing] / 2)
    unplaced = (geotags >= geotag_share)[user] | (random.random(photos) < 0.15)
    is_telling = (random.random(count) > 0.12)[outings.user]
    columns = {
        "photo_id": _numbered("", np.arange(photos) + 7_000_000_000),
        "user": _numbered("user", user),
        "taken": pa.array(taken if times else taken.astype("M8[D]").astype("M8[s]")),
        "uploaded": pa.array(_timestamps(uploaded[outing])),
        "lat": pa.array(lat, mask=unplaced),
        "lon": pa.array(lon, mask=unplaced),
        "title": _titles(random, plan, outings, outing, is_telling, script),
        "tags": _tags(world, random, plan, outings, outing, is_telling, script),
    }
    table = pa.table(columns).drop_columns(["user"] * (not users) + ["uploaded"] * (not times))

    rows = np.flatnonzero(outings.event[outing] >= 0)
    all_events = pa.table(
        {
            "event_id": _numbered("e", outings.event[outing[rows]]),
            "photo_id": columns["photo_id"].take(rows),
            "type": pa.array(TYPES, TEXT).take(world.spot_type[outings.spot[outing[rows]]]),
        }
    )
    query = make_query(world, random, plan, days, lambda names: _in_script(names, script))
    truth = all_events.filter(outings.venue[outing[rows]] < len(query.venues))
    return Collection(Photos(table), query, truth.rename_columns({"type": "topic"}), all_events)


def _outings(world: World, random: Generator, plan: Programme, sizes: Array, days: int) -> _Outings:
    count = len(sizes)
    attendees = np.repeat(np.arange(len(plan.crowd)), plan.crowd)[:count]
    event = np.full(count, -1)
    # People take more photos at an event than on a walk.
    by_size = np.argsort(np.log(sizes) + random.normal(0, 2, count))[::-1]
    event[by_size[: len(attendees)]] = random.permutation(attendees)
    attends = event >= 0
    toured = random.choice(len(plan.spot), count, p=plan.radius_km**2 / (plan.radius_km**2).sum())
    toured[random.random(count) > _EMPTY_VENUE_SHARE] = -1
    venue = np.where(attends, plan.venue[event], toured)
    spot = np.where(venue >= 0, plan.spot[venue], world.draw_spots(random, count))

    # Most people stay in one city.
    by_city = np.argsort(np.argsort(world.spot_city[spot] + random.random(count)))
    user = np.where(random.random(count) < 0.9, by_city, random.permutation(count))
    user //= _OUTINGS_A_PERSON

    day = plan.day[event] + random.integers(plan.days[event])
    arrival = 24 * day + plan.hour[event] - 0.7 + random.random(count) * plan.hours[event] / 2
    walk = 24 * random.integers(days, size=count) + random.normal(13.5, 3.6, count)
    start = np.where(attends, arrival, walk)
    hours = random.uniform(0.2, 1, count) * np.where(attends, plan.hours[event] * 0.7, 2.5)
    spread_km = np.where(venue >= 0, plan.radius_km[venue] / 3, 0.25)
    lat, lon = scatter(random, world.spot_lat[spot], world.spot_lon[spot], spread_km)

    walks = random.permutation(np.flatnonzero(venue < 0))
    pairs = int(len(walks) * _COMPANION_SHARE)
    leader, companion = walks[:pairs], walks[pairs : 2 * pairs]
    for values in (spot, start, hours, lat, lon):
        values[companion] = values[leader]
    user[companion] = user[leader] ^ 1
    return _Outings(event, venue, spot, user.clip(max=count - 1), start, hours, lat, lon, spread_km)


def _tags(
    world: World, random: Generator, plan: Programme, outings: _Outings, outing: Array,
    is_telling: Array, script: str,
) -> pa.Array:  # fmt: skip
    """Each outing has a stock of tags, and each of its photos all or half of them."""
    count, event, venue = len(outings.user), outings.event, outings.venue
    lists = [world.words, plan.venue_names, plan.headliners, plan.supports]
    lists.append(sight_names(np.arange(outings.spot.max() + 1)))
    _, venues, headliners, supports, sights, _ = offsets_of([len(names) for names in lists])
    city, kind = world.spot_city[outings.spot], world.spot_type[outings.spot]
    tells, tours = (event >= 0) & is_telling, (event < 0) & (venue >= 0)

    # A few people put a word of their favourite type, or a venue's name, on every photo.
    habits = world.draw_common_words(random, 2 * count).reshape(2, -1)
    favourites = world.draw_type_words(random, random.choice(world.spot_type[plan.spot], count))
    haunts, draw = venues + random.integers(len(plan.spot), size=count), random.random(count)
    habits[0] = np.select([draw < 0.04, draw < 0.06], [favourites, haunts], habits[0])
    stock: list[tuple[Array, float | Array]] = [
        (venues + venue, 0.55 * (tells | tours)),
        (headliners + event, 0.55 * tells),
        (supports + event, 0.3 * tells),
        (sights + outings.spot, 0.5 * (venue < 0)),
        (world.city_word[city], 0.5),
        *((world.spot_words(city, np.full(count, 900 + n)), 0.3) for n in range(2)),
        *((world.draw_type_words(random, kind), 0.6 * tells + 0.1 * tours + 0.01) for _ in "abc"),
        *((habit[outings.user], 0.8) for habit in habits),
        *((world.draw_common_words(random, count), 0.2 + 0.45 * (event < 0)) for _ in "abc"),
    ]
    chosen = np.empty((len(outing), len(stock) + 1), np.int32)
    keeps = np.where(random.random(count) < 0.5, 1, 0.5)[outings.user[outing]]
    for column, (word, chance) in enumerate(stock):
        held = np.where(random.random(count) < chance, word, -1)
        chosen[:, column] = np.where(random.random(len(outing)) < keeps, held[outing], -1)
    stray = world.draw_common_words(random, len(outing))
    chosen[:, -1] = np.where(random.random(len(outing)) < 0.4, stray, -1)
    spelled = pc.replace_substring(pc.utf8_lower(pa.concat_arrays(lists)), " ", "")
    tags = _in_script(spelled, script).take(chosen[chosen >= 0])
    return list_array(offsets_of((chosen >= 0).sum(axis=1)), tags)


def _titles(
    random: Generator, plan: Programme, outings: _Outings, outing: Array, is_telling: Array,
    script: str,
) -> pa.Array:  # fmt: skip
    """Some outings' photos bear the name of the event or the sight, and the rest a file's name."""
    count, event, venue = len(outings.user), outings.event, outings.venue
    place = pc.if_else(venue >= 0, plan.venue_names.take(venue.clip(0)), sight_names(outings.spot))
    views = joined(place, pa.array(_ENDINGS).take(random.integers(len(_ENDINGS), size=count)))
    names = pc.if_else(event >= 0, plan.titles.take(event.clip(0)), views)
    share = random.choice([0, 0.4, 1], count, p=[0.35, 0.3, 0.35]) * is_telling
    titles = pa.concat_arrays([_in_script(names, script), _numbered("IMG_", np.arange(10_000))])
    is_titled = random.random(len(outing)) < share[outing]
    return titles.take(np.where(is_titled, outing, count + np.arange(len(outing)) % 10_000))


def _in_script(text: pa.Array, script: str) -> pa.Array:
    if script == "latin":
        return text
    text = pc.utf8_lower(pc.replace_substring(text, " ", "" if script == "han" else " "))
    for letter in range(26):
        other = chr(ord(_FIRST_LETTER[script]) + letter)
        text = pc.replace_substring(text, chr(ord("a") + letter), other)
    return text


def _numbered(prefix: str, numbers: Array) -> pa.Array:
    return joined(prefix, pa.array(numbers))


def _timestamps(hours: Array) -> Array:
    return np.datetime64(FIRST_DAY, "s") + (hours * 3600).astype("m8[s]")
