"""The venues and events behind a synthetic collection, and a query that asks for some of them."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from semtype.core.arrays import Array, joined
from semtype.core.query import Query, ScheduledEvent, Topic, Venue
from semtype.synthetic.names import act_names, sight_names, venue_names
from semtype.synthetic.words import TYPES
from semtype.synthetic.world import World, zipf

FIRST_DAY = dt.date(2012, 6, 1)
_TOPICS = {"Music": 3, "Sports": 2}  # how many venues of each the query asks for
_ALONE_SHARE = 0.75  # of events, those with one photographer
_MEAN_CROWD = 2.3
_EVENTS_A_MONTH = 9  # at one venue
_NOUNS = {
    "Social": "Party", "Education": "Lecture", "Festivals": "Carnival", "Community": "Fundraiser",
    "Family": "Family Fair", "Commercial": "Trade Show", "Media": "Premiere",
    "Conferences": "Conference", "Technology": "Hackathon", "Politics": "Protest",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Programme:
    """The first three fields describe venues, the query's first, and the others events."""

    spot: Array
    radius_km: Array
    venue_names: pa.Array
    venue: Array
    day: Array
    days: Array
    hour: Array
    hours: Array
    crowd: Array  # photographers
    headliners: pa.Array
    supports: pa.Array
    titles: pa.Array


def make_programme(
    world: World, random: Generator, outings: float, days: int, festival_share: float,
    hours: tuple[float, ...],
) -> Programme:  # fmt: skip
    """Events for about so many outings. An event is one venue on one day, or a festival's three."""
    events = max(int(outings / _MEAN_CROWD), 1)
    asked = [
        random.choice(np.flatnonzero(world.spot_type == TYPES.index(topic)), count, replace=False)
        for topic, count in _TOPICS.items()
    ]
    drawn = world.draw_spots(random, events * 30 // (_EVENTS_A_MONTH * days) + 2)
    spot = np.concatenate([*asked, np.setdiff1d(drawn, np.concatenate(asked))])
    nights = np.unique(random.integers(len(spot) * days, size=events))
    (venue, day), count = np.divmod(nights, days), len(nights)
    has_room = (np.diff(nights, append=nights[-1] + 4) > 3) & (day < days - 2)
    is_festival = has_room & (random.random(count) < festival_share)
    hour = random.choice(hours, len(spot))[venue] + random.integers(-2, 3, count) / 2
    crowd = 2 + zipf(random, 60, count, 2.2, 4.0)
    crowd = np.where(
        is_festival, 3 * crowd, np.where(random.random(count) < _ALONE_SHARE, 1, crowd)
    )

    # Acts play more than once. Act v is the home club of venue v.
    kind, is_stadium = world.spot_type[spot[venue]], world.spot_type[spot] == TYPES.index("Sports")
    first, second = len(spot) + random.integers(3 * count, size=(2, count))
    first = act_names(np.where(is_stadium[venue], venue, first), kind)
    second, venues = (
        act_names(second, kind),
        venue_names(np.arange(len(spot)), world.spot_type[spot]),
    )
    nouns = pa.array([_NOUNS.get(name, "") for name in TYPES]).take(kind)
    sights = sight_names(random.integers(3 * count, size=count))
    own_names = joined(sights, pc.if_else(is_festival, "Festival", nouns), between=" ")
    has_own_name = is_festival | np.isin(kind, [TYPES.index(name) for name in _NOUNS])
    shows = joined(first, " live at ", venues.take(venue))
    titles = pc.if_else(is_stadium[venue], joined(first, " v ", second), shows)
    return Programme(
        spot=spot,
        radius_km=np.where(is_stadium, 0.3, 0.1),
        venue_names=venues,
        venue=venue,
        day=day,
        days=np.where(is_festival, 3, 1),
        hour=np.where(is_festival, 13, hour),
        hours=np.where(is_festival, 10, 3),
        crowd=crowd,
        headliners=pc.if_else(has_own_name, own_names, first),
        supports=second,
        titles=pc.if_else(has_own_name, own_names, titles),
    )


def make_query(
    world: World, random: Generator, plan: Programme, days: int,
    spell: Callable[[pa.Array], pa.Array],
) -> Query:  # fmt: skip
    """The first venues, with three quarters of their events, and the times of most of those."""

    def spelled(names: pa.Array, rows: Array) -> list[str]:
        return list(spell(names.take(rows)).to_pylist())

    topics = [
        Topic(topic, tuple(spelled(world.words, world.type_words[TYPES.index(topic), :6])))
        for topic in _TOPICS
    ]
    asked = np.arange(sum(_TOPICS.values()))
    cities = spelled(world.words, world.city_word[world.spot_city[plan.spot[asked]]])
    venues = [
        Venue(
            name=name,
            topic=TYPES[world.spot_type[spot]],
            city=city.title(),
            lat=float(world.spot_lat[spot]),
            lon=float(world.spot_lon[spot]),
            radius_km=float(radius_km),
        )
        for name, city, spot, radius_km in zip(
            spelled(plan.venue_names, asked), cities, plan.spot, plan.radius_km, strict=False
        )
    ]
    listed = np.flatnonzero((plan.venue < len(venues)) & (random.random(len(plan.venue)) < 0.75))
    events = []
    names = (spelled(each, listed) for each in (plan.headliners, plan.supports, plan.titles))
    for event, headliner, support, title in zip(listed, *names, strict=True):
        date = FIRST_DAY + dt.timedelta(int(plan.day[event]))
        time = dt.time(*divmod(int(plan.hour[event] * 60) % 1440, 60))
        entry = ScheduledEvent(
            venue=venues[plan.venue[event]].name,
            date=date,
            time=time if random.random() < 0.7 else None,
            end=date + dt.timedelta(2) if plan.days[event] > 1 else None,
            title=title,
            terms=(headliner, support),
        )
        events.append(entry)
    last_day = FIRST_DAY + dt.timedelta(days - 1)
    return Query(FIRST_DAY, last_day, tuple(topics), tuple(venues), tuple(events))
