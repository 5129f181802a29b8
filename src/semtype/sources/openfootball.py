"""Fixtures from openfootball's football.json, and which clubs their team names stand for."""

import datetime as dt
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from zoneinfo import ZoneInfo

from semtype.core.errors import InputError
from semtype.sources.http import Client
from semtype.sources.zones import wall_clock
from semtype.text.normal import name_words

_LEAGUE = re.compile(r"[a-z0-9]+(\.[a-z0-9]+)*")
# Other countries' files are named by their ISO code and a tier, as es.1 is.
_LEAGUES_OF_COUNTRY = {
    "GB": ["en.1", "en.2", "sco.1"],
    "US": ["mls"],
    "CA": ["mls"],
    "AU": ["au.1"],
    "NZ": ["au.1"],
    "MC": ["fr.1", "fr.2"],
}
CHAMPIONS_LEAGUE = "uefa.cl"
_ZONES_OUTSIDE_UEFA = ("Africa/", "America/", "Australia/", "Pacific/")
# The files give no zone. These span several, and known kick-offs show which they are written in.
_ZONE_OF_LEAGUE = {
    CHAMPIONS_LEAGUE: "Europe/Berlin",
    "mls": "America/New_York",
    "au.1": "Australia/Sydney",
}
_FIRST_YEAR = 2010
_NOT_PLAYED = ("cancelled", "postponed", "awarded")
_SECOND_TEAMS = {"b", "c", "ii", "iii"}
_LEGAL_FORMS = {"club", "clube", "calcio", "football", "futbol", "futebol"}


@dataclass(frozen=True)
class Match:
    date: dt.date
    time: dt.time | None
    home: str
    away: str
    played: bool
    neutral: bool  # a final of one match, for which a home side is named all the same
    zone: ZoneInfo | None  # that of `date` and `time`; None if it is the stadium's own

    def on_clock_of(self, zone: ZoneInfo) -> "Match":
        if self.time is None or self.zone is None:
            return self
        kick_off = wall_clock(dt.datetime.combine(self.date, self.time, self.zone), zone)
        return replace(self, date=kick_off.date(), time=kick_off.time(), zone=None)


def leagues_of(country_code: str | None, zone: ZoneInfo) -> list[str]:
    """The files in which the larger clubs of a country are likely to appear."""
    by_tier = [f"{country_code.lower()}.{tier}" for tier in (1, 2)] if country_code else []
    european = [] if zone.key.startswith(_ZONES_OUTSIDE_UEFA) else [CHAMPIONS_LEAGUE]
    return [*_LEAGUES_OF_COUNTRY.get(country_code or "", by_tier), *european]


def checked_league(league: str) -> str:
    if not _LEAGUE.fullmatch(league):
        raise InputError(f"{league!r} is not an openfootball league like es.1 or uefa.cl.")
    return league


def seasons(
    client: Client, league: str, first: dt.date, last: dt.date
) -> tuple[list[list[Match]], list[str]]:
    """The matches of each season that may touch these days, and the seasons that have no file."""
    years = range(max(first.year - 1, _FIRST_YEAR), min(last.year, dt.date.today().year) + 1)
    winters = {year: f"{year}-{(year + 1) % 100:02}" for year in years}
    summers = [str(year) for year in years if year >= first.year]
    found = {}
    for folder in (*winters.values(), *summers):
        path = f"{folder}/{checked_league(league)}.json"
        if entries := client.get(path, {}, lambda reply: reply["matches"], absent=[404]):
            found[folder] = _matches(entries, league)
    expected = [
        folder
        for year, folder in winters.items()
        if dt.date(year, 7, 1) <= last and first < dt.date(year + 1, 7, 1)
    ]
    if league == "mls" or found.keys() & summers:
        expected = summers
    return list(found.values()), [folder for folder in expected if folder not in found]


def identify(
    teams: Iterable[str], clubs: Mapping[str, Collection[str]], city_names: Iterable[str]
) -> dict[str, list[str]]:
    """For the teams of one season, the clubs (keys of `clubs`, which gives names) they may be.

    Each club is the one team closest to one of its names; each team keeps its closest clubs.
    So "Lazio Roma" is S.S. Lazio and not A.S. Roma.
    """
    city = {word for name in city_names for word in name_words(name)}
    forms = {team: _name_forms(team, city) for team in teams}
    claims: dict[str, dict[int, list[str]]] = {}
    for club, names in clubs.items():
        known = [_name_forms(name, city) for name in names]
        for level in range(3):
            own = {each[level] for each in known} - {frozenset()}
            if close := [team for team in forms if forms[team][level] in own]:
                if len(close) == 1:
                    claims.setdefault(close[0], {}).setdefault(level, []).append(club)
                break
    return {team: levels[min(levels)] for team, levels in claims.items()}


def _name_forms(name: str, city: set[str]) -> tuple[frozenset[str], ...]:
    """A name's words: all; without "FC", "de", "1893" and the like; and also without the city."""
    words = frozenset(name_words(name))
    core = frozenset(
        word
        for word in words
        if word in _SECOND_TEAMS or not (len(word) <= 3 or word.isdigit() or word in _LEGAL_FORMS)
    )
    return words, core, core - city if core - city - _SECOND_TEAMS else frozenset()


def _matches(entries: list[dict[str, Any]], league: str) -> list[Match]:
    zone = ZoneInfo(_ZONE_OF_LEAGUE[league]) if league in _ZONE_OF_LEAGUE else None
    finals = {(entry["team1"], entry["team2"]) for entry in entries if _is_final(entry)}
    matches = []
    for entry in entries:
        if not entry.get("date"):
            continue
        clock = re.match(r"([01]?[0-9]|2[0-3])[:.]([0-5][0-9])", entry.get("time") or "")
        home, away = (re.sub(r" \([A-Z]{3}\)$", "", entry[side]) for side in ("team1", "team2"))
        has_two_legs = (entry["team2"], entry["team1"]) in finals
        match = Match(
            dt.date.fromisoformat(entry["date"]),
            dt.time(int(clock[1]), int(clock[2])) if clock else None,
            home,
            away,
            played=entry.get("status") not in _NOT_PLAYED,
            neutral=_is_final(entry) and not has_two_legs,
            zone=zone,
        )
        matches.append(match)
    return matches


def _is_final(entry: dict[str, Any]) -> bool:
    name = entry.get("round") or ""
    return name_words(name)[-1:] == ("final",) and not re.search("semi|quarter", name.lower())
