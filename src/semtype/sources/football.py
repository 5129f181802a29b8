"""A city's stadiums, clubs and home matches (section 2.1 of Brenner and Izquierdo)."""

import datetime as dt
from collections.abc import Sequence

from semtype.core.query import ScheduledEvent, Venue
from semtype.sources import openfootball
from semtype.sources.draft import Draft
from semtype.sources.http import Client
from semtype.sources.names import distinct
from semtype.sources.openfootball import Match
from semtype.sources.wikidata import Names, Tenancy, Wikidata
from semtype.sources.zones import zone_at

TOPIC = "soccer"


def add_football(
    draft: Draft,
    wikidata: Wikidata,
    fixtures: Client,
    city_name: str,
    min_seats: int,
    leagues: Sequence[str],
    languages: Sequence[str],
) -> None:
    """Add the grounds with `min_seats` or more that the city's clubs used, and their matches."""
    city = wikidata.city(city_name)
    draft.notes.append(f"{city_name} is taken to be {city.item}: {city.description or city.name}")
    tenancies = wikidata.tenancies(city)
    large = [t for t in _in_use(tenancies, draft.start, draft.end) if t.seats >= min_seats]
    if not large:
        draft.notes.append(f"No club of {city.name} has a ground of {min_seats:,} seats or more")
        return
    items = {city.item, *(t.club for t in tenancies), *(t.ground for t in large)}
    names = wikidata.names(sorted(items), [*wikidata.languages(city.item), *languages])

    venues = {}
    for ground, point in {t.ground: t.point for t in large}.items():
        label, (lat, lon) = names[ground].label, point or (None, None)
        terms = distinct(name for t in large if t.ground == ground for name in names[t.club].all)
        venue = Venue(label, TOPIC, names[ground].all, city.name, lat=lat, lon=lon, terms=terms)
        venues[ground] = draft.add_venue(venue)
        draft.items[venues[ground]] = ground

    # The small clubs compete for names too, so that none of their matches goes to a large one.
    clubs = {t.club: names[t.club].all for t in tenancies}
    zone = zone_at(city.point)
    leagues = leagues or openfootball.leagues_of(city.country_code, zone)
    events_before = len(draft.events)
    for league in leagues:
        seasons, missing = openfootball.seasons(fixtures, league, draft.start, draft.end)
        if missing:
            draft.notes.append(f"openfootball has no file {league} for {', '.join(missing)}")
        for season in seasons:
            teams = openfootball.identify({m.home for m in season}, clubs, names[city.item].all)
            for match in (each.on_clock_of(zone) for each in season if each.home in teams):
                if draft.start <= match.date <= draft.end:
                    own = [t for t in tenancies if t.club in teams[match.home]]
                    _add_match(draft, match, own, venues, names)
    if len(draft.events) == events_before:
        draft.notes.append(
            f"openfootball has no home match for {city.name} on these days in "
            f"{', '.join(leagues) or 'any league'} (it begins in 2010-11): "
            "try --league, or --schedule"
        )
    elif openfootball.CHAMPIONS_LEAGUE in leagues:
        draft.notes.append("openfootball has no Europa League: add such matches with --schedule")


def _in_use(tenancies: list[Tenancy], first: dt.date, last: dt.date) -> list[Tenancy]:
    """An undated ground of normal rank is a former one where the club has a preferred ground."""
    current = [t for t in tenancies if t.overlaps(first, last)]
    settled = {t.club for t in current if t.preferred}
    return [t for t in current if t.preferred or t.first or t.last or t.club not in settled]


def _add_match(
    draft: Draft, match: Match, own: list[Tenancy], venues: dict[str, str], names: dict[str, Names]
) -> None:
    title = f"{match.home} v {match.away}"
    current = _in_use(own, match.date, match.date)
    if not any(t.ground in venues for t in current):
        return
    if not match.played:
        draft.counts["matches left out as cancelled, postponed or awarded"] += 1
    elif match.neutral:
        draft.notes.append(f"Left out as a final, whose ground is unknown: {title}, {match.date}")
    else:
        # A tenancy with an end date is the most specific. Of clubs with one name, such as a first
        # and a women's team, the one with the largest ground is meant.
        home = max(current, key=lambda t: (t.ground in venues, bool(t.last), t.preferred, t.seats))
        club = names[home.club]
        if match.home != club.label:
            draft.notes.append(f"openfootball's {match.home} is taken to be {club.label}")
        terms = distinct([match.home, match.away, club.label])
        event = ScheduledEvent(venues[home.ground], match.date, match.time, None, title, terms)
        draft.add_events([event])
