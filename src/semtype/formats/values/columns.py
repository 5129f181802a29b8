"""Which of a file's columns is which: by name in any case, by a usual other name, or as told."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from semtype.core.errors import InputError

# In order of preference, and in the form that `plain` gives. "" is a bare year, month and day.
_OTHER_NAMES = {
    "photo_id": "flickrphotoid flickrid imageid documentid pictureid mediaid postguid guid photo",
    "user": "userid usernsid nsid owner ownerid userguid uid username ownername photographer "
    "author",
    "taken": "datetaken takenat takendate takenon timetaken takentime datetimetaken phototaken "
    "datetimeoriginal capturetime capturedat capturedate datecaptured shotat observedat "
    "dateobserved observationdate postcreatedate datetime timestamp start startdatetime startdate "
    "starttime startsat startlocal datesstartlocaldate eventdate date  createdat created "
    "createdate day time",
    "uploaded": "dateuploaded dateupload uploaddate uploadedat uploadtime upload postpublishdate "
    "dateposted posted createdat",
    "lat": "latitude gpslatitude gpslat geolat decimallatitude locationlatitude locationlat "
    "geometryy",
    "lon": "longitude lng long gpslongitude gpslon geolon decimallongitude locationlongitude "
    "locationlon locationlng geometryx",
    "title": "phototitle posttitle eventtitle eventname name nametext",
    "description": "desc caption postbody eventdescription descriptiontext text body",
    "tags": "usertags phototags hashtags keywords taglist tag tagsname",
    "accuracy": "geoaccuracy geotagaccuracy locationaccuracy",
    "event_id": "upcomingid upcomingeventid lastfmid clusterid cluster event",
    "types": "semantictypes semantictype eventtypes eventtype type categories category "
    "labels label class categoryname categoriesname",
    "photo_ids": "flickrphotoids flickrids imageids documentids photos",
    "topic": "challenge",
}
POINT_ORDERS = ("latlon", "lonlat")  # `--column` names for one column that holds both
NAMES = (*_OTHER_NAMES, *POINT_ORDERS)
_SPELLINGS = {n: [n.replace("_", ""), *rest.split(" ")] for n, rest in _OTHER_NAMES.items()}
_KNOWN = {"id", "machinetags", "sourcefile", "geo", "location", "geometry", "coordinates"}
_KNOWN = _KNOWN.union(*_SPELLINGS.values()) - {""}
_MAY_HOLD_POINTS = re.compile(
    r"geo|[ck]oo?rd|point|posi|locat|lat(itude)?l|lo?ng?(itude)?lat|wk[tb]|gps|shape"
)
_WRAPPER = re.compile(r"^(properties|attributes|fields|_source|item|\w+(?=:))[.:]")
_HEMISPHERE = {"lat": ("ns", "northsouth"), "lon": ("ew", "eastwest")}
_UNITS = ("year", "month", "day", "hour", "minute", "second")

# For each of semtype's names, its sources. A row takes the first source that it has a value in,
# and a source is one or more of the file's columns, joined.
Matched = dict[str, list[tuple[str, ...]]]


class Export(NamedTuple):
    """What another program calls things. Names are split by spaces, and joined by `+`."""

    title: str
    signs: str  # columns that show a file to be this export
    names: Mapping[str, str]  # each of semtype's, and its sources
    false_friends: str = ""  # columns that do not hold what semtype would take them for
    separator: str | None = None  # between tags
    millionths: bool = False  # its coordinates count millionths of a degree
    sidecar_key: bytes = b""  # it has a file for each photo, with this key


@lru_cache(1 << 14)
def plain(name: str) -> str:
    """A column's name without case, spaces, punctuation or a unit in brackets."""
    name = unicodedata.normalize("NFKC", _WRAPPER.sub("", name[:200])).casefold()
    return re.sub(r"(?<=\w)\s*[(\[].*[)\]]\s*$|[\W_]", "", name)


def ungrouped(column: str) -> str:
    """The last part of a name such as `EXIF:Artist` or `venue.geo.lat`."""
    return re.split("[.:]", column)[-1]


def is_name_for(name: str, column: str) -> bool:
    """Whether a file's column has one of the usual names for one of semtype's."""
    return plain(column) in _SPELLINGS[name] or plain(ungrouped(column)) in _SPELLINGS[name]


def known_count(cells: Iterable[str], told: Iterable[str] = ()) -> int:
    """How many cells name a column that semtype knows or was told of: a header has the most."""
    extra = {plain(p) for name in told for p in (name, *name.split("+")) if not plain(p).isdigit()}
    names = set(map(plain, cells)) - {""}
    return len(names & _KNOWN | names & extra)


def listed(names: Sequence[str], most: int = 200) -> str:
    """Names for a message."""
    more = f" and {len(names) - most:,} more" * (len(names) > most)
    return (", ".join(name[:200] for name in names[:most]) or "none") + more


def distinct_names(cells: Iterable[str]) -> list[str]:
    """A header in which every column has a name of its own."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = cell.strip() or f"column {number}"
        while name in names:
            name = f"{name} (column {number})"
        names[name] = None
    return list(names)


def told_for(column_names: Mapping[str, str], scopes: Collection[str]) -> dict[str, str]:
    """The `--column` entries for an input that goes by these names. The narrower entry wins."""
    told = {}
    for key in sorted(column_names, key=lambda key: "." in key):
        scope, _, name = key.rpartition(".")
        if name not in NAMES:
            raise InputError(f"--column {key}: semtype's columns are {', '.join(NAMES)}.")
        if not scope or scope in scopes:
            told[name] = column_names[key]
    return told


def named_columns(header: Sequence[str], theirs: str) -> tuple[str, ...]:
    """The columns that `--column` means by `a` or `a+b`, or by a position; none unless all are."""
    found: list[str] = []
    for part in [theirs] if theirs in header else theirs.split("+"):
        alike = [part] * (part in header) or [
            c for c in header if plain(c) == (plain(part) or part)
        ]
        if not (column := alike or (part.isdecimal() and header[int(part) - 1 : int(part)])):
            return ()
        found.append(column[0])
    return tuple(found) if theirs else ()


def match_columns(
    header: Sequence[str],
    names: Collection[str],
    told: Mapping[str, str],
    id_name: str,
    export: Export,
) -> Matched:
    """Find `names` in a header. A bare `id` is `id_name`. What is not found is left out.

    Without `lat` and `lon`, the columns that may hold both are given as `point`.
    """
    matched = {n: [found] for n, theirs in told.items() if (found := named_columns(header, theirs))}
    # A column that was given another meaning loses its own, unless it only lends its words.
    used = {c for name in matched.keys() - {"tags"} for c in matched[name][0]}
    ignored = export.false_friends.split()
    free = [c for c in header if c not in used and ungrouped(c) not in ignored]
    points = [matched[order][0][:1] for order in POINT_ORDERS if order in matched]
    unplaced = "" in (told.get("lat"), told.get("lon"))
    for name in names:
        if (
            name in matched
            or told.get(name) == ""
            or (name in _HEMISPHERE and (points or unplaced))
        ):
            continue
        if name == "uploaded":
            free = [c for c in free if (c,) not in matched.get("taken", [])]
        sources = _exported(free, export.names.get(name, ""))
        if sources and name in free and (name,) not in sources:
            sources.insert(0, (name,))
        if sources := sources or _spelled(free, name, id_name):
            matched[name] = sources
    for name in _HEMISPHERE.keys() & matched.keys():
        matched[name] = [_with_hemisphere(free, name, source) for source in matched[name]]
    if "tags" not in told and (machine_tags := [c for c in free if plain(c) == "machinetags"]):
        matched["tags"] = [(*matched.get("tags", [()])[0], machine_tags[0])]
    matched = {name: matched[name] for name in names if name in matched}
    if "lat" in names and not unplaced and not matched.keys() & _HEMISPHERE.keys():
        points = points or [(c,) for c in free if _MAY_HOLD_POINTS.search(plain(c))]
        matched |= {"point": points} if points else {}
    return matched


def _exported(header: Sequence[str], names: str) -> list[tuple[str, ...]]:
    sources: list[tuple[str, ...]] = []
    for source in names.split():
        first, *rest = ([c for c in header if n in (c, ungrouped(c))] for n in source.split("+"))
        fitting = [(column, *(found[0] for found in rest)) for column in first if all(rest)]
        sources += [source for source in fitting if source[0] not in [s[0] for s in sources]]
    return sources


def _spelled(header: Sequence[str], name: str, id_name: str) -> list[tuple[str, ...]]:
    spelled: dict[str, list[str]] = {}
    for column in header:
        spelled.setdefault(plain(column), []).append(column)
    for spelling in _SPELLINGS[name] + ["id"] * (name == id_name):
        found = spelled.get(spelling, []) if spelling else []
        if name in ("taken", "uploaded") and (source := _time_source(spelled, spelling)):
            return [(_the_one(found, name), *source[1:]) if found else source]
        if found:
            return [(_the_one(found, name),)]
    nested = [c for c in header if name in _HEMISPHERE and is_name_for(name, c) and plain(c)]
    least = min((column.count(".") for column in nested), default=0)
    return [(_the_one([c for c in nested if c.count(".") == least], name),)] if nested else []


def _the_one(found: list[str], name: str) -> str:
    found = [c for c in found if c[0] not in "@_" and not _WRAPPER.match(c)] or found
    if len(found) > 1:
        raise InputError(
            f"the columns {found[0]!r} and {found[1]!r} could both be {name}. "
            f"Choose with --column {name}=NAME."
        )
    return found[0]


def _time_source(spelled: Mapping[str, list[str]], spelling: str) -> tuple[str, ...]:
    """A date, or its year, month and day, and then the time of day, or its hour and so on."""
    dated = re.fullmatch("(.*)(date|day)(taken)?", spelling)
    stem = f"{dated[1]}{dated[3] or ''}" if dated and spelling in spelled else spelling
    units = [spelled.get(stem + unit) or spelled.get(unit + stem) for unit in _UNITS]
    day = [spelled[spelling]] if spelling and spelling in spelled else units[:3]
    clock = [spelled.get(f"{dated[1]}time{dated[3] or ''}" if dated else f"{spelling}time")]
    clock = clock if clock[0] else units[3 : [*units, None].index(None, 3)]
    has_clock = dated or len(day) == 3
    return tuple(c[0] for c in day + clock * bool(has_clock) if c) if all(day) else ()


def _with_hemisphere(header: Sequence[str], name: str, source: tuple[str, ...]) -> tuple[str, ...]:
    """Add the column that says north or south, or east or west: by preference, of the same name."""
    endings = ("ref", "reference", "hemisphere", "hem", "dir", "direction", *_HEMISPHERE[name])
    stems = ("", *_SPELLINGS[name], plain(source[0]))
    sides = {stem + end for stem in stems for end in endings if stem or end in _HEMISPHERE[name]}
    group = source[0].removesuffix(ungrouped(source[0]))
    found = [c for c in header if plain(c) in sides and c.removesuffix(ungrouped(c)) == group]
    return (*source, *found)[:2] if len(source) == 1 else source
