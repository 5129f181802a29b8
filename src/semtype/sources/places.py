"""What Wikidata adds to a draft: each venue's district and region, and each topic's generic terms.

This is section 2.3 of Brenner and Izquierdo, whose sources need keys or are gone.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from semtype.core.errors import InputError
from semtype.core.query import Venue
from semtype.geo.sphere import distance_km
from semtype.sources.draft import Draft
from semtype.sources.names import distinct, is_among
from semtype.sources.wikidata import City, Wikidata
from semtype.sources.zones import Point

_CONCEPTS = {
    "soccer": ["Q2736", "Q16466010", "Q483110"],  # association football, its match, stadium
    "music": ["Q182832", "Q638", "Q215380", "Q868557"],  # concert, music, band, music festival
}
_CONCEPTS["football"] = _CONCEPTS["soccer"]
_LONGEST_TERM_WORDS = 2
_SAME_PLACE_KM = 1
_SAME_CITY_KM = 30


def describe_venues(draft: Draft, wikidata: Wikidata, languages: Sequence[str]) -> None:
    """Fill in what each venue lacks, then the topics' terms in the languages of their venues."""
    languages_of_topic: dict[str, list[str]] = defaultdict(lambda: list(languages))
    for name, venue in draft.venues.items():
        city = _city(wikidata, venue)
        item = draft.items.get(name) or _find_item(wikidata, venue, city)
        if item is None:
            draft.notes.append(f"{name} was not found on Wikidata")
        places = [each for each in (item, city and city.item) if each]
        local = [code for place in places for code in wikidata.languages(place)]
        languages_of_topic[venue.topic] += local
        if item:
            aliases = [*venue.aliases, *wikidata.names([item], [*local, *languages])[item].all]
            venue = replace(venue, aliases=distinct(aliases, without=name))
            if venue.lat is None and (point := wikidata.points([item]).get(item)):
                venue = replace(venue, lat=point[0], lon=point[1])
        draft.venues[name] = _with_areas(wikidata, venue, item, city, local)
    for topic, codes in languages_of_topic.items():
        draft.terms[topic] += _generic_terms(wikidata, topic, codes)


def _city(wikidata: Wikidata, venue: Venue) -> City | None:
    try:
        city = wikidata.city(venue.city) if venue.city else None
    except InputError:
        return None
    namesake = city and venue.lat is not None and _km_from(venue, city.point) > 3 * _SAME_CITY_KM
    return None if namesake else city


def _find_item(wikidata: Wikidata, venue: Venue, city: City | None) -> str | None:
    """The first hit that lies where the venue does. A name alone never settles it."""
    if venue.lat is None and city is None:
        return None
    hits = wikidata.search(venue.name)
    points = wikidata.points(hits)
    if venue.lat is not None:
        return next(
            (i for i in hits if i in points and _km_from(venue, points[i]) < _SAME_PLACE_KM), None
        )
    assert city is not None
    near = [i for i in hits if i in points and distance_km(*points[i], *city.point) < _SAME_CITY_KM]
    names = wikidata.names(near, wikidata.languages(city.item))
    return next((item for item in near if is_among(venue.name, names[item].all)), None)


def _with_areas(
    wikidata: Wikidata, venue: Venue, item: str | None, city: City | None, languages: list[str]
) -> Venue:
    areas = wikidata.areas(item) if item else []
    around_city = wikidata.areas(city.item) if city else []
    names = wikidata.names([*areas, *around_city], languages)
    district = region = None
    if city and areas and areas[0] not in (city.item, *around_city):
        # A city and its municipality are often two items of one name.
        district = None if is_among(city.name, names[areas[0]].all) else names[areas[0]].label
    elif city is None and len(areas) > 1:
        district = names[areas[0]].label
    if widest := (areas or around_city)[-1:]:
        region = names[widest[0]].label
    region = None if region in (venue.city, district) else region
    return replace(venue, district=venue.district or district, region=venue.region or region)


def _generic_terms(wikidata: Wikidata, topic: str, languages: list[str]) -> list[str]:
    concepts = _CONCEPTS.get(topic.casefold())
    if concepts is None:
        hits = wikidata.names(list(wikidata.search(topic))[:5])
        concepts = [item for item, names in hits.items() if is_among(topic, [names.label])][:1]
    names = wikidata.names(concepts, sorted(set(languages)))
    terms = [term for concept in concepts for term in names[concept].all]
    return [term for term in terms if len(term.split()) <= _LONGEST_TERM_WORDS]


def _km_from(venue: Venue, point: Point) -> float:
    assert venue.lat is not None and venue.lon is not None
    return float(distance_km(venue.lat, venue.lon, *point))
