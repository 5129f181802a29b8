"""Wikidata, in plain SPARQL 1.1 so that any engine behind it will do.

Only item ids and language codes, both checked, are ever written into a query. What users type
goes to the search API as a parameter.

The properties: P17 country, P31 instance of, P37 official language, P115 home venue, P131 located
in, P159 headquarters, P279 subclass of, P297 ISO country code, P361 part of, P424 language code,
P576 dissolved, P580 and P582 start and end, P625 coordinates, P1083 capacity, P1376 capital of,
P1449 nickname, P3403 coextensive with.
"""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from semtype.core.errors import InputError, ServiceError
from semtype.geo.sphere import distance_km
from semtype.sources.http import Client, Retry
from semtype.sources.names import is_among
from semtype.sources.zones import Point

Row = dict[str, str]

INTERVAL_S = 0.31  # under the 200 requests a minute that Wikimedia allows with a contact
CONTACT_ADVICE = (
    "Wikimedia allows 10 requests a minute without a contact address, and 200 with one: "
    "give --contact."
)
# How Blazegraph and its successor QLever report a timeout.
TIMED_OUT = "TimeoutException|timed out"
_ITEM = re.compile(r"Q[1-9][0-9]*")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z0-9]+)*")
_ITEMS_PER_QUERY = 100
_SETTLEMENT_CLASSES = "wd:Q486972 wd:Q56061"  # human settlement, administrative area
_CLUB_CLASSES = "wd:Q476028 wd:Q103229495 wd:Q15944511"  # football club, men's team, team
_AREA_NAMES = ("{}", "Greater {}", "City of {}", "{} Municipality", "Municipality of {}")
_CITY_RADIUS_KM = 20
_ENTITY = "http://www.wikidata.org/entity/"
_PREFIXES = {
    "wd": _ENTITY,
    "wdt": "http://www.wikidata.org/prop/direct/",
    "p": "http://www.wikidata.org/prop/",
    "ps": "http://www.wikidata.org/prop/statement/",
    "pq": "http://www.wikidata.org/prop/qualifier/",
    "wikibase": "http://wikiba.se/ontology#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
}


@dataclass(frozen=True)
class Names:
    """An item's label in the most wanted language that has one, and all that it is called."""

    label: str
    all: tuple[str, ...]


@dataclass(frozen=True)
class City:
    item: str
    name: str
    description: str
    point: Point
    country_code: str | None


@dataclass(frozen=True)
class Tenancy:
    """A club at one of its home grounds, between two days where those are known."""

    club: str
    ground: str
    first: dt.date | None
    last: dt.date | None
    preferred: bool
    seats: int
    point: Point | None

    def overlaps(self, first: dt.date, last: dt.date) -> bool:
        return (self.first or first) <= last and (self.last or last) >= first


@dataclass(frozen=True)
class Wikidata:
    sparql: Client
    api: Client

    def search(self, name: str) -> dict[str, str]:
        """The items whose label or alias begins so, best first, with their descriptions."""
        parameters = {"action": "wbsearchentities", "search": name, "language": "en"}
        more = {"type": "item", "limit": "20", "format": "json"}
        return self.api.get("", parameters | more, _read_search)

    def points(self, items: Iterable[str]) -> dict[str, Point]:
        """The coordinates of those items that have some."""
        rows = self._about(items, "?point", "?item wdt:P625 ?point")
        return {row["item"]: point for row in rows if (point := _point(row["point"]))}

    def city(self, name: str) -> City:
        """The best-known settlement or municipality of this name, or the one with this id."""
        hits = {name: ""} if _ITEM.fullmatch(name) else self.search(name)
        # The Netherlands has no ISO code of its own, but the kingdom that it is part of has.
        # So has the European Union, which is no country.
        pattern = f"""?item wdt:P625 ?point ; wdt:P31/wdt:P279* ?kind .
            VALUES ?kind {{ {_SETTLEMENT_CLASSES} }} OPTIONAL {{ ?item wdt:P17/wdt:P297 ?code }}
            OPTIONAL {{ ?item wdt:P17/(wdt:P17|wdt:P131|wdt:P361)/wdt:P297 ?stateCode
                FILTER(?stateCode != "EU") }}"""
        rows = {row["item"]: row for row in self._about(hits, "?point ?code ?stateCode", pattern)}
        for item, description in hits.items():
            if item in rows and (point := _point(rows[item]["point"])):
                code = rows[item].get("code") or rows[item].get("stateCode")
                return City(item, self.names([item])[item].label, description, point, code)
        raise InputError(f"Wikidata knows no city {name!r}. Try its English name, or its Q id.")

    def tenancies(self, city: City) -> list[Tenancy]:
        """Every home ground, past or present, of the clubs that play or are based in a city."""
        tenancies = self._tenancies_in(city.item)
        for area in self._areas_named_after(city):
            around = self._tenancies_in(area)
            # Such an area may be a whole state, as São Paulo is.
            near = {
                each.club
                for each in around
                if each.point and distance_km(*each.point, *city.point) <= _CITY_RADIUS_KM
            }
            tenancies += [each for each in around if each.club in near]
        return list(dict.fromkeys(tenancies))

    def _areas_named_after(self, city: City) -> list[str]:
        """A city's districts are often filed under another item: London's under Greater London."""
        rows = self._about([city.item], "?area", "?item wdt:P131|wdt:P1376|wdt:P3403 ?area")
        names = self.names({row["area"] for row in rows if _ITEM.fullmatch(row["area"])})
        wanted = [form.format(city.name) for form in _AREA_NAMES]
        return sorted(area for area in names if is_among(names[area].label, wanted))

    def _tenancies_in(self, area: str) -> list[Tenancy]:
        home = _entity(area)
        rows = self._select(
            f"""SELECT DISTINCT ?club ?ground ?rank ?first ?last ?dissolved ?seats ?point WHERE {{
            {{ SELECT DISTINCT ?club WHERE {{
                {{ ?place wdt:P131+ {home} . ?club p:P115/ps:P115 ?place }}
                UNION {{ ?place wdt:P131* {home} . ?club wdt:P159 ?place }}
                ?club wdt:P31/wdt:P279* ?kind .
                VALUES ?kind {{ {_CLUB_CLASSES} }}
            }} }}
            ?club p:P115 ?claim . ?claim ps:P115 ?ground ; wikibase:rank ?rank .
            FILTER(?rank != wikibase:DeprecatedRank)
            OPTIONAL {{ ?claim pq:P580 ?first }} OPTIONAL {{ ?claim pq:P582 ?last }}
            OPTIONAL {{ ?club wdt:P576 ?dissolved }}
            OPTIONAL {{ ?ground wdt:P1083 ?seats }} OPTIONAL {{ ?ground wdt:P625 ?point }} }}"""
        )
        rows = [row for row in rows if _ITEM.fullmatch(row["ground"])]  # not "unknown value"
        seats: dict[str, int] = defaultdict(int)
        for row in rows:
            if digits := re.match(r"\+?([0-9]+)", row.get("seats", "")):
                seats[row["ground"]] = max(seats[row["ground"]], int(digits[1]))
        return [
            Tenancy(
                row["club"],
                row["ground"],
                _day(row.get("first", "")),
                _last_day(row.get("last") or row.get("dissolved", "")),
                row["rank"].endswith("PreferredRank"),
                seats[row["ground"]],
                _point(row.get("point", "")),
            )
            for row in rows
        ]

    def names(self, items: Iterable[str], languages: Sequence[str] = ()) -> dict[str, Names]:
        """Labels, aliases and nicknames, in English and these languages."""
        items = list(items)
        wanted = list(dict.fromkeys(["en", "mul", *map(checked_language, languages)]))
        pattern = f"""
            {{ ?item rdfs:label ?name BIND(0 AS ?kind) }}
            UNION {{ ?item wdt:P1449 ?name BIND(1 AS ?kind) }}
            UNION {{ ?item skos:altLabel ?name BIND(2 AS ?kind) }}
            BIND(LANG(?name) AS ?language)
            FILTER(?language IN ({", ".join(f'"{code}"' for code in wanted)}))"""
        found = defaultdict(list)
        for row in self._about(items, "?kind ?language ?name", pattern):
            found[row["item"]].append((row["kind"], wanted.index(row["language"]), row["name"]))
        ordered = {item: [name for *_, name in sorted(found[item])] for item in items}
        return {
            item: Names(names[0] if names else item, tuple(dict.fromkeys(names)))
            for item, names in ordered.items()
        }

    def areas(self, item: str) -> list[str]:
        """The administrative areas that hold an item, smallest first, without the country."""
        pattern = "?item wdt:P131* ?inner . ?inner wdt:P131 ?outer"
        pattern += " FILTER NOT EXISTS { ?item wdt:P17/wdt:P131* ?outer }"
        parents = defaultdict(list)
        for row in self._about([item], "?inner ?outer", pattern):
            if _ITEM.fullmatch(row["outer"]):
                parents[row["inner"]].append(row["outer"])
        # An item may name its city as well as its district: the longest way up passes both.
        depth: dict[str, int] = {}
        level = [item]
        for step in range(len(parents)):
            level = sorted({outer for inner in level for outer in parents.get(inner, ())} - {item})
            depth |= dict.fromkeys(level, step)
        return sorted(depth, key=lambda area: (depth[area], area))

    def languages(self, item: str) -> list[str]:
        """The codes of the official languages of an item's country and of the areas around it."""
        pattern = """{ ?item wdt:P131* ?area } UNION { ?item wdt:P17 ?area }
            ?area wdt:P37/wdt:P424 ?code"""
        codes = [row["code"] for row in self._about([item], "?code", pattern)]
        return list(filter(_LANGUAGE.fullmatch, codes))

    def _about(self, items: Iterable[str], variables: str, pattern: str) -> Iterator[Row]:
        entities = sorted({_entity(item) for item in items})
        for start in range(0, len(entities), _ITEMS_PER_QUERY):
            values = f"VALUES ?item {{ {' '.join(entities[start : start + _ITEMS_PER_QUERY])} }}"
            yield from self._select(
                f"SELECT DISTINCT ?item {variables} WHERE {{ {values} {pattern} }}"
            )

    def _select(self, query: str) -> list[Row]:
        prefixes = " ".join(f"PREFIX {name}: <{iri}>" for name, iri in _PREFIXES.items())
        return self.sparql.get("", {"query": f"{prefixes} {' '.join(query.split())}"}, _read_rows)


def checked_language(code: str) -> str:
    if not _LANGUAGE.fullmatch(code):
        raise InputError(f"{code!r} is not a language code like es, ca or zh-hant.")
    return code


def _entity(item: str) -> str:
    if not _ITEM.fullmatch(item):
        raise InputError(f"{item!r} is not a Wikidata item id like Q1492.")
    return f"wd:{item}"


def _read_rows(reply: Any) -> list[Row]:
    rows = [
        {name: cell["value"].removeprefix(_ENTITY) for name, cell in binding.items()}
        for binding in reply["results"]["bindings"]
    ]
    return sorted(rows, key=lambda row: sorted(row.items()))  # engines answer in any order


def _read_search(reply: Any) -> dict[str, str]:
    if error := reply.get("error"):
        if error["code"] in ("maxlag", "ratelimited") or error["code"].startswith("internal"):
            raise Retry(f"error {error['code']}")
        raise ServiceError(f"Wikidata refused a search: {error.get('info', error['code'])}")
    hits = {hit["id"]: hit.get("description", "") for hit in reply["search"]}
    return {item: description for item, description in hits.items() if _ITEM.fullmatch(item)}


def _point(text: str) -> Point | None:
    """Well-known text has the longitude first. A point on another globe has a prefix."""
    number = r"([-+]?[0-9.]+(?:e[-+]?[0-9]+)?)"
    match = re.fullmatch(rf"point ?\({number} {number}\)", text.lower())
    return (round(float(match[2]), 6), round(float(match[1]), 6)) if match else None


def _day(text: str) -> dt.date | None:
    try:
        return dt.date.fromisoformat(text[:10])
    except ValueError:
        return None


def _last_day(text: str) -> dt.date | None:
    """Wikidata gives a bare year as its first of January; as an end, that means all the year."""
    day = _day(text)
    return day.replace(month=12, day=31) if day and (day.month, day.day) == (1, 1) else day
