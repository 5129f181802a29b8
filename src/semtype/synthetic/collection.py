"""A synthetic photo collection with events hidden in it, a query for some, and the answers.

People go on outings: most to sights, some to events, some to an empty venue by day. They differ
in how they tag, whether they geotag, and how wrong their clocks are.
"""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from semtype.core.arrays import TEXT, Array, list_array, offsets_of, row_of_each
from semtype.core.query import Query, ScheduledEvent, Topic, Venue
from semtype.core.tables import Photos
from semtype.synthetic.words import TYPES
from semtype.synthetic.world import World, scatter, zipf

_FIRST_DAY = dt.date(2012, 6, 1)
_DAYS = 30
_TOPICS = {"Music": 3, "Sports": 2}  # how many venues of each the query asks for
_FIRST_LETTER = {"latin": "a", "cyrillic": "а", "han": "一"}


@dataclass(frozen=True, eq=False)
class Collection:
    """`truth` answers the query (`event_id, photo_id, topic`); `all_events` has `type` instead."""

    photos: Photos
    query: Query
    truth: pa.Table
    all_events: pa.Table


@dataclass(frozen=True, eq=False)
class _Programme:
    """Venues (the query's first) and their events. A name is a position in `first` and `second`."""

    spot: Array
    radius_km: Array
    event_venue: Array
    event_day: Array
    event_days: Array
    event_hour: Array
    event_hours: Array
    event_acts: Array  # two names an event
    first: Array  # the venues' names, then the acts': one word or two
    second: Array


def make_collection(
    world: World,
    photos: int = 20_000,
    *,
    event_share: float = 0.15,
    geotag_share: float = 0.25,
    festival_share: float = 0.03,
    hours: tuple[float, ...] = (13, 16, 19, 20, 21, 22.5),
    users: bool = True,
    times: bool = True,
    script: str = "latin",
) -> Collection:
    """A month of photos, in random order.

    Each venue's events begin near one of `hours`. A festival lasts three days. Without `times`
    photos have only dates. `script` is "latin", "cyrillic" or "han", which has no spaces.
    """
    random = world.random("collection")
    sizes = np.ceil(random.lognormal(1.8, 0.95, photos)).astype(np.int64)
    ends = sizes.cumsum()
    offsets = np.append(0, ends[: ends.searchsorted(photos) + 1].clip(max=photos))
    outing, count = row_of_each(offsets), len(offsets) - 1
    plan = _programme(world, random, max(int(count * event_share / 4), 1), festival_share, hours)

    # What each outing is: an event, a visit to a venue, or a walk around a sight.
    draw = random.random(count)
    appeal = random.lognormal(0, 0.9, len(plan.event_venue)) * plan.event_days
    event = np.where(draw < event_share, random.choice(len(appeal), count, p=_shares(appeal)), -1)
    attends, visits = event >= 0, draw > 0.975
    visited = random.choice(len(plan.spot), count, p=_shares(plan.radius_km**2))
    venue = np.where(attends, plan.event_venue[event], visited)
    spot = np.where(attends | visits, plan.spot[venue], world.draw_spots(random, count))
    city, kind = world.spot_city[spot], world.spot_type[spot]

    # Most people stay in one city.
    by_city = np.argsort(np.argsort(city + random.random(count)))
    user = np.where(random.random(count) < 0.9, by_city, random.permutation(count)) // 5
    geotags, batches, terse, wrong_clock = random.random((4, count))[:, user]

    day = plan.event_day[event] + random.integers(plan.event_days[event])
    event_start = plan.event_hour[event] - 0.7 + random.random(count) * plan.event_hours[event] / 2
    start = np.where(
        attends,
        24 * day + event_start,
        24 * random.integers(_DAYS, size=count) + random.normal(13.5, 3.6, count),
    )
    length = random.uniform(0.2, 1, count) * np.where(attends, plan.event_hours[event] * 0.7, 2.5)
    hour = start[outing] + random.random(photos) * length[outing]
    error = random.choice([-24, -9, -6, -1, 1, 6, 9, 24], count)[user] * (wrong_clock < 0.08)
    taken = _timestamps(hour + error[outing])
    uploaded = _timestamps((start + length + random.lognormal(3, 1.2, count))[outing])

    spread_km = np.where(attends | visits, plan.radius_km[venue] / 3, 0.25)
    lat, lon = scatter(random, world.spot_lat[spot], world.spot_lon[spot], spread_km)
    lat, lon = scatter(random, lat[outing], lon[outing], spread_km[outing] / 2)
    unplaced = (geotags >= geotag_share)[outing] | (random.random(photos) < 0.15)

    # An outing's stock of tags, each with the chance that it has it; then each photo's share.
    names, telling = len(world.words), terse > 0.12
    acts = names + plan.event_acts[event].T
    club = visits & (kind == TYPES.index("Sports"))
    habits = world.draw_common_words(random, 2 * count).reshape(2, -1)[:, user]
    stock = [
        (names + venue, 0.55 * ((attends & telling) | visits)),
        (acts[0], 0.55 * (attends & telling)),
        (acts[1], 0.3 * (attends & telling)),
        (names + len(plan.spot) + venue, 0.5 * club),
        (world.spot_words(spot, np.zeros_like(spot)), 0.5 * ~(attends | visits)),
        (world.city_word[city], 0.5),
        *((world.spot_words(city, np.full(count, 900 + n)), 0.3) for n in range(2)),
        *(
            (world.draw_type_words(random, kind), 0.5 * (attends & telling) + 0.1 * club + 0.01)
            for _ in range(3)
        ),
        *((habit, 0.7) for habit in habits),
        *((world.draw_common_words(random, count), 0.6) for _ in range(3)),
    ]
    chosen = np.empty((photos, len(stock) + 1), np.int32)
    keeps = np.where(batches < 0.5, 1, 0.5)[outing]
    for column, (word, chance) in enumerate(stock):
        held = np.where(random.random(count) < chance, word, -1)
        chosen[:, column] = np.where(random.random(photos) < keeps, held[outing], -1)
    stray = world.draw_common_words(random, photos)
    chosen[:, -1] = np.where(random.random(photos) < 0.6, stray, -1)
    titled = ((attends & telling) | visits) & (random.random(count) < 0.5)
    titled = titled[outing] & (random.random(photos) < 0.4)
    title = np.where(attends, acts[0], names + venue)[outing]

    words = _in_script(world.words, script)
    tag_text, spoken = (_with_names(words, plan, gap) for gap in ("", " " * (script != "han")))
    order = random.permutation(photos)
    chosen, outing = chosen[order], outing[order]
    file_names = _numbered("IMG_", np.arange(10_000))
    title = np.where(titled, title, len(spoken) + np.arange(photos) % 10_000)[order]
    columns = {
        "photo_id": _numbered("", np.arange(photos) + 7_000_000_000),
        "user": _numbered("user", user[outing]),
        "taken": pa.array(taken[order] if times else taken[order].astype("M8[D]").astype("M8[s]")),
        "uploaded": pa.array(uploaded[order]),
        "lat": pa.array(lat[order], mask=unplaced[order]),
        "lon": pa.array(lon[order], mask=unplaced[order]),
        "title": pa.concat_arrays([spoken, file_names]).take(title),
        "tags": list_array(offsets_of((chosen >= 0).sum(1)), tag_text.take(chosen[chosen >= 0])),
    }
    table = pa.table(columns).drop_columns(["user"] * (not users) + ["uploaded"] * (not times))

    rows = np.flatnonzero(attends[outing])
    all_events = pa.table(
        {
            "event_id": _numbered("e", event[outing[rows]]),
            "photo_id": columns["photo_id"].take(rows),
            "type": pa.array(TYPES, TEXT).take(kind[outing[rows]]),
        }
    )
    truth = all_events.filter(venue[outing[rows]] < sum(_TOPICS.values()))
    truth = truth.rename_columns({"type": "topic"})
    return Collection(Photos(table), _query(world, random, plan, spoken), truth, all_events)


def _programme(
    world: World, random: Generator, events: int, festival_share: float, hours: tuple[float, ...]
) -> _Programme:
    of_topic = [np.flatnonzero(world.spot_type == TYPES.index(topic)) for topic in _TOPICS]
    asked = [
        random.choice(spots, venues, replace=False)
        for spots, venues in zip(of_topic, _TOPICS.values(), strict=True)
    ]
    others = np.setdiff1d(world.draw_spots(random, events // 9 + 2), np.concatenate(asked))
    spot = np.concatenate([*asked, others])
    is_stadium = world.spot_type[spot] == TYPES.index("Sports")

    # An event is one venue on one day, and a festival keeps its venue for all of its days.
    nights = np.unique(random.integers(len(spot) * _DAYS, size=events))
    venue, day = np.divmod(nights, _DAYS)
    has_room = (np.diff(nights, append=nights[-1] + 4) > 3) & (day < _DAYS - 2)
    is_festival = has_room & (random.random(len(nights)) < festival_share)
    hour = random.choice(hours, len(spot))[venue] + random.integers(-2, 3, len(venue)) / 2

    # Acts play more than once, and some are named after a city. Act v is venue v's home club.
    acts = len(spot) + random.integers(3 * len(nights), size=(len(nights), 2)) + len(spot)
    acts[:, 0] = np.where(is_stadium[venue], len(spot) + venue, acts[:, 0])
    names = 2 * len(spot) + 3 * len(nights)
    first = random.integers(world.common_word_count, size=names)
    second = np.where(random.random(names) < 0.6, world.draw_common_words(random, names), -1)
    cities = world.city_word[zipf(random, len(world.city_word), names, 1.0, 3.0)]
    second = np.where(random.random(names) < 0.05, cities, second)
    return _Programme(
        spot, np.where(is_stadium, 0.3, 0.1), venue, day, np.where(is_festival, 3, 1),
        np.where(is_festival, 13, hour), np.where(is_festival, 10, 3), acts, first, second,
    )  # fmt: skip


def _query(world: World, random: Generator, plan: _Programme, spoken: pa.Array) -> Query:
    """The first venues, with three quarters of their events, and the times of most of those."""
    names = spoken[len(world.words) :]
    topics = [
        Topic(topic, tuple(spoken.take(world.type_words[TYPES.index(topic), :6]).to_pylist()))
        for topic in _TOPICS
    ]
    venues = [
        Venue(
            name=names[number].as_py().title(),
            topic=TYPES[world.spot_type[spot]],
            city=spoken[world.city_word[world.spot_city[spot]]].as_py().title(),
            lat=float(world.spot_lat[spot]),
            lon=float(world.spot_lon[spot]),
            radius_km=float(plan.radius_km[number]),
        )
        for number, spot in enumerate(plan.spot[: sum(_TOPICS.values())])
    ]
    events = []
    for event in np.flatnonzero(plan.event_venue < len(venues)):
        date = _FIRST_DAY + dt.timedelta(int(plan.event_day[event]))
        time = dt.time(*divmod(int(plan.event_hour[event] * 60) % 1440, 60))
        acts = tuple(name.title() for name in names.take(plan.event_acts[event]).to_pylist())
        entry = ScheduledEvent(
            venue=venues[plan.event_venue[event]].name,
            date=date,
            time=time if random.random() < 0.7 else None,
            end=date + dt.timedelta(2) if plan.event_days[event] > 1 else None,
            title=" + ".join(acts),
            terms=acts,
        )
        if random.random() < 0.75:
            events.append(entry)
    last_day = _FIRST_DAY + dt.timedelta(_DAYS - 1)
    return Query(_FIRST_DAY, last_day, tuple(topics), tuple(venues), tuple(events))


def _with_names(words: pa.Array, plan: _Programme, gap: str) -> pa.Array:
    """The world's words, then the programme's names."""
    parts = words.take(plan.first), words.take(pa.array(plan.second, mask=plan.second < 0))
    names = pc.binary_join_element_wise(*parts, pa.scalar(gap, TEXT), null_handling="skip")
    return pa.concat_arrays([words, names])


def _in_script(words: pa.Array, script: str) -> pa.Array:
    for letter in range(26 * (script != "latin")):
        other = chr(ord(_FIRST_LETTER[script]) + letter)
        words = pc.replace_substring(words, chr(ord("a") + letter), other)
    return words


def _numbered(prefix: str, numbers: Array) -> pa.Array:
    return pc.utf8_replace_slice(pa.array(numbers).cast(TEXT), 0, 0, prefix)


def _timestamps(hours: Array) -> Array:
    return np.datetime64(_FIRST_DAY, "s") + (hours * 3600).astype("m8[s]")


def _shares(weights: Array) -> Array:
    return weights / weights.sum()
