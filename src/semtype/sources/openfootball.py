"""Fixtures from openfootball's football.json, and which clubs their team names stand for."""

import datetime as dt
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from semtype.core.errors import InputError
from semtype.sources.http import Client
from semtype.sources.names import name_words

_LEAGUE = re.compile(r"[a-z0-9]+(\.[a-z0-9]+)*")
_LEAGUES_OF_COUNTRY = {"GB": ["en.1", "en.2", "sco.1"]}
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
    final: bool  # on neutral ground as a rule, though a home side is still named


def leagues_of(country_code: str | None) -> list[str]:
    """The files in which a country's larger clubs are likely to appear."""
    national = [f"{country_code.lower()}.{tier}" for tier in (1, 2)] if country_code else []
    return [*_LEAGUES_OF_COUNTRY.get(country_code or "", national), "uefa.cl", "uefa.el"]


def checked_league(league: str) -> str:
    if not _LEAGUE.fullmatch(league):
        raise InputError(f"{league!r} is not an openfootball league like es.1 or uefa.cl.")
    return league


def seasons(client: Client, league: str, first: dt.date, last: dt.date) -> list[list[Match]]:
    """The matches of each season of a league that may touch these days and is on file."""
    years = range(max(first.year - 1, 2009), min(last.year, dt.date.today().year) + 1)
    folders = [f"{year}-{(year + 1) % 100:02}" for year in years]
    folders += [str(year) for year in years if year >= first.year]  # leagues that play in summer
    paths = [f"{folder}/{checked_league(league)}.json" for folder in folders]
    files = [client.get(path, {}, lambda reply: reply["matches"], absent=[404]) for path in paths]
    return [[_match(entry) for entry in file if entry.get("date")] for file in files if file]


def identify(
    teams: Iterable[str], clubs: Mapping[str, Collection[str]], city_names: Iterable[str]
) -> dict[str, list[str]]:
    """For the teams of one season, the clubs (keys of `clubs`, which gives names) they may be.

    Each club is the one team closest to one of its names; each team keeps its closest clubs.
    So "Lazio Roma" is S.S. Lazio and not A.S. Roma.
    """
    city = {word for name in city_names for word in name_words(name)}
    forms = {team: _forms(team, city) for team in teams}
    claims: dict[str, dict[int, list[str]]] = {}
    for club, names in clubs.items():
        known = [_forms(name, city) for name in names]
        for level in range(3):
            own = {each[level] for each in known} - {frozenset()}
            if close := [team for team in forms if forms[team][level] in own]:
                if len(close) == 1:
                    claims.setdefault(close[0], {}).setdefault(level, []).append(club)
                break
    return {team: levels[min(levels)] for team, levels in claims.items()}


def _forms(name: str, city: set[str]) -> tuple[frozenset[str], ...]:
    """A name's words: all; without "FC", "de", "1893" and the like; and also without the city."""
    words = frozenset(name_words(name))
    core = frozenset(
        word
        for word in words
        if word in _SECOND_TEAMS or not (len(word) <= 3 or word.isdigit() or word in _LEGAL_FORMS)
    )
    return words, core, core - city if core - city - _SECOND_TEAMS else frozenset()


def _match(entry: dict[str, Any]) -> Match:
    clock = re.match(r"([01]?[0-9]|2[0-3])[:.]([0-5][0-9])", entry.get("time") or "")
    home, away = (re.sub(r" \([A-Z]{3}\)$", "", entry[side]) for side in ("team1", "team2"))
    return Match(
        dt.date.fromisoformat(entry["date"]),
        dt.time(int(clock[1]), int(clock[2])) if clock else None,
        home,
        away,
        played=entry.get("status") not in _NOT_PLAYED,
        final=name_words(entry.get("round") or "")[-1:] == ("final",)
        and not re.search("semi|quarter", entry["round"].lower()),
    )
