"""Which of a file's columns is which: by name in any case, by a usual other name, or as told."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from semtype.core.errors import InputError

# In order of preference, and in the form that `plain` gives. * is a bare year, month and day.
_OTHER_NAMES = {
    "photo_id": "flickrphotoid flickrid imageid documentid pictureid mediaid postguid guid photo",
    "user": "userid usernsid nsid owner ownerid userguid uid username ownername photographer "
    "author",
    "taken": "datetaken takenat takendate takenon timetaken takentime datetimetaken phototaken "
    "takenattimestamp datetimeoriginal capturedate capturetime capturedat datecaptured shotat "
    "photodate observedat dateobserved observationdate postcreatedate datetime timestamp start "
    "startdatetime startdate datestart startsat startlocal datesstartlocaldate localdate eventdate "
    "date * starttime createdat created createdate datecreated createdtime creationdate day time",
    "uploaded": "dateuploaded dateupload uploaddate uploadedat uploadtime upload postpublishdate "
    "dateposted posted createdat",
    "lat": "latitude gpslatitude gpslat geolat decimallatitude geometryy",
    "lon": "longitude lng long gpslongitude gpslon geolon decimallongitude geometryx",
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
_SPELLINGS = {name: [name.replace("_", ""), *rest.split()] for name, rest in _OTHER_NAMES.items()}
_KNOWN = {"id", "machinetags", "sourcefile", "geo", "location", "geometry", "coordinates"}
_KNOWN = _KNOWN.union(*_SPELLINGS.values())
_MAY_HOLD_POINTS = r"geo|[ck]oo?rd|point|posi|loc|place|lat\w*l|lo?ng?(itude)?lat|wk[tb]|gps|shape"
_WRAPPER = re.compile(r"^(properties|attributes|fields|_source|item|\w+(?=:))[.:]")
_AXES = {"lat": r"latitud(ine|e)?|lat", "lon": r"longitud(ine|e)?|long?|lng"}
_SIDE = r"(ref(erence)?|hem(i|isphere)?|dir(ection)?|ns|ew|northsouth|eastwest)"
_LAST_RESORTS = {"event_id": ["id"], "photo_id": ["id", "filepath", "path", "filename", "file"]}
_UNITS = ("year yr", "month mo", "day dy", "hour hr", "minute min", "second sec")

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


def columns_called(header: Iterable[str], name: str) -> list[str]:
    """The columns with this name in any case, also behind a group, as in `EXIF:Artist`."""
    lasts = ((c, c.rpartition(".")[2].rpartition(":")[2]) for c in header)
    return [c for c, last in lasts if plain(name) in (plain(c), plain(last))]


def known_count(cells: Iterable[str], told: Iterable[str] = ()) -> int:
    """How many cells name a column that semtype knows or was told of: a header has the most."""
    extra = {plain(p) for name in told for p in (name, *name.split("+")) if not plain(p).isdigit()}
    names = set(map(plain, cells)) - {""}
    return len(names & _KNOWN | names & extra)


def listed(names: Sequence[str], most: int = 200) -> str:
    """Names for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(name[:200] for name in names[:most]) or "none") + more


def distinct_names(cells: Iterable[str | None]) -> list[str]:
    """A header in which every column has a name of its own."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = (cell or "").strip() or f"column {number}"
        while name in names:
            name = f"{name} (column {number})"
        names[name] = None
    return list(names)


def named_columns(header: Sequence[str], theirs: str) -> tuple[str, ...]:
    """The columns that `--column` means by `a` or `a+b`, or by a position; none unless all are."""
    found: list[str] = []
    for part in [theirs] if theirs in header else theirs.split("+"):
        alike = [part] if part in header else [c for c in header if plain(c) == plain(part) != ""]
        if not (column := alike or (part.isdecimal() and header[int(part) - 1 : int(part)])):
            return ()
        found.append(column[0])
    return tuple(found) if theirs else ()


def match_columns(
    header: Sequence[str], names: Sequence[str], told: dict[str, str], id_name: str, export: Export
) -> Matched:
    """Find `names` in a header. A bare `id` is `id_name`. What is not found is left out.

    Without `lat` and `lon`, the columns that may hold both are given as `point`.
    """
    matched = {n: [found] for n, theirs in told.items() if (found := named_columns(header, theirs))}
    # A column that was given another meaning loses its own, unless it only lends its words.
    taken = {column for name in matched.keys() - {"tags"} for column in matched[name][0]}
    taken.update(*(columns_called(header, name) for name in export.false_friends.split()))
    free = [column for column in header if column not in taken]
    points = [matched[order][0][:1] for order in POINT_ORDERS if order in matched]
    unplaced = "" in (told.get("lat"), told.get("lon"))
    for name in names:
        if name in matched or told.get(name) == "" or (name in _AXES and (points or unplaced)):
            continue
        if name == "uploaded":
            free = [c for c in free if (c,) not in matched.get("taken", [])]
        own = f"{name} {export.names[name]}" if name in export.names else ""
        if sources := _exported(free, own) or _spelled(free, name, id_name):
            matched[name] = sources
    for name in _AXES.keys() & matched.keys():
        matched[name] = [_with_hemisphere(header, name, source) for source in matched[name]]
    if "tags" not in told and (machine_tags := [c for c in free if plain(c) == "machinetags"]):
        matched["tags"] = [(*matched.get("tags", [()])[0], machine_tags[0])]
    matched = {name: matched[name] for name in names if name in matched}
    points = points or [(c,) for c in free if re.search(_MAY_HOLD_POINTS, plain(c))]
    if points and "lat" in names and not unplaced and not matched.keys() & _AXES:
        matched["point"] = points
    return matched


def _exported(header: Sequence[str], names: str) -> list[tuple[str, ...]]:
    sources: dict[str, tuple[str, ...]] = {}
    for number, source in enumerate(names.split()):
        first, *rest = (columns_called(header, name) for name in source.split("+"))
        for column in first if all(rest) else ():
            if number or column == source:  # semtype's own name counts only to the letter
                sources.setdefault(column, (column, *(found[0] for found in rest)))
    return list(sources.values())


def _spelled(header: Sequence[str], name: str, id_name: str) -> list[tuple[str, ...]]:
    spelled: dict[str, list[str]] = {}
    for column in header:
        spelled.setdefault(plain(column), []).append(column)
    for spelling in _SPELLINGS[name] + (_LAST_RESORTS[name] if name == id_name else []):
        parts = _time_parts(spelled, spelling) if name in ("taken", "uploaded") else [spelling]
        if parts and parts[0] in spelled:
            return [(_the_one(spelled[parts[0]], name), *(spelled[p][0] for p in parts[1:]))]
    if name not in _AXES:
        return []
    # Such as venue_lat or location.geo.latitude, if the other half is named likewise.
    lats, lons = ({_around(axis, c): c for c in header} for axis in _AXES)
    pairs = {s for s in lats.keys() & lons if s and not re.search(rf"_.*{_SIDE}$|min|max", s)}
    ranks = {s: (not re.search("venue|place|location", s), lats[s].count(".")) for s in pairs}
    best = [(lats if name == "lat" else lons)[s] for s in ranks if ranks[s] == min(ranks.values())]
    return [(_the_one(sorted(best), name),)] if best else []


def _around(axis: str, column: str) -> str:
    """A name with _ for its word for latitude or longitude, as in `venue_deg`; empty if none."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", column[:200]).lower()
    parts = re.fullmatch(rf"(.*?)(?:\b|(?=\w{{3,4}}itud)|(?<=gps))(?:{_AXES[axis]})\b(.*)", words)
    return f"{parts[1]}_{parts[3]}".replace(" ", "") if parts else ""


def _the_one(found: list[str], name: str) -> str:
    found = [c for c in found if c[0] not in "@_" and not _WRAPPER.match(c)] or found
    if len(found) > 1:
        both = f"the columns {found[0]!r} and {found[1]!r} could both be {name}."
        raise InputError(f"{both} Choose with --column {name}=NAME.")
    return found[0]


def _time_parts(spelled: Collection[str], spelling: str) -> list[str]:
    """A date, or its year, month and day, and then the time of day, or its hour and so on."""

    def first(names: Iterable[str]) -> str:
        return next((name for name in names if name in spelled), "")

    is_whole, stem = spelling in spelled, spelling.strip("*")
    if is_whole and ("time" in stem or (stem := re.sub("date|day", "", stem)) == spelling):
        return [spelling]
    units = [first(n for u in unit.split() for n in (stem + u, u + stem)) for unit in _UNITS]
    day = [spelling] if is_whole else units[:3]
    usual = ["starttime", "time"] if stem in ("", "start", "event") else []
    twin = re.sub("(date|day)(taken)?$", r"time\2", spelling)  # as localtime is of localdate
    clock = first([twin if twin != spelling else f"{stem}time", *usual])
    return day + ([clock] if clock else units[3 : [*units, ""].index("", 3)]) if all(day) else []


def _with_hemisphere(header: Sequence[str], name: str, source: tuple[str, ...]) -> tuple[str, ...]:
    """Add the column that says north or south, or east or west: named after it, or next to it."""
    own, after = source[0], header[header.index(source[0]) + 1 :]
    stems = "|".join([re.escape(plain(own)), _AXES[name], *_SPELLINGS[name]])
    bare = "ns|northsouth" if name == "lat" else "ew|eastwest"
    group = re.sub("[^.:]*$", "", own)  # in exiftool's output, each group has its own
    found = [c for c in header if re.fullmatch(f"({stems}){_SIDE}|{bare}", plain(c))]
    found += [c for c in after[:1] if plain(c) in ("hemisphere", "ref")]
    found = [c for c in found if re.sub("[^.:]*$", "", c) == group]
    return (own, *found[:1]) if len(source) == 1 else source
