"""Which of a file's columns is which: by name in any case, by a usual other name, or as told."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence

from semtype.core.errors import InputError

# In order of preference, and in the form that `plain` gives.
_OTHER_NAMES = {
    "photo_id": "flickrphotoid flickrid imageid documentid pictureid mediaid postguid guid photo",
    "user": "userid usernsid nsid owner ownerid userguid uid username ownername photographer "
    "author",
    "taken": "datetaken takenat takendate takenon timetaken datetimeoriginal capturetime "
    "capturedat postcreatedate datetime timestamp start startdatetime startdate starttime "
    "startsat eventdate date createdat created day time",
    "uploaded": "dateuploaded dateupload uploaddate uploadedat uploadtime postpublishdate "
    "dateposted posted",
    "lat": "latitude gpslatitude gpslat geolat decimallatitude locationlatitude locationlat",
    "lon": "longitude lng long gpslongitude gpslon geolon decimallongitude locationlongitude "
    "locationlon locationlng",
    "title": "phototitle posttitle eventtitle eventname name",
    "description": "desc caption postbody eventdescription text body",
    "tags": "usertags phototags hashtags keywords taglist tag",
    "accuracy": "geoaccuracy geotagaccuracy locationaccuracy",
    "event_id": "upcomingid upcomingeventid lastfmid clusterid cluster event",
    "types": "semantictypes semantictype eventtypes eventtype type categories category "
    "labels label class",
    "photo_ids": "flickrphotoids flickrids imageids documentids photos",
    "topic": "challenge",
}
NAMES = tuple(_OTHER_NAMES)
_SPELLINGS = {name: [name.replace("_", ""), *rest.split()] for name, rest in _OTHER_NAMES.items()}
_KNOWN = {
    "id",
    "machinetags",
    *(spelling for spellings in _SPELLINGS.values() for spelling in spellings),
}
_JOINABLE = ("tags", "types", "photo_ids", "title", "description", "taken", "uploaded", "event_id")

Matched = dict[str, list[str]]  # semtype's name -> the file's columns that make it up


def plain(name: str) -> str:
    """A column's name without case, spaces, punctuation or a unit in brackets."""
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    return re.sub(r"(?<=\w)\s*[(\[].*[)\]]\s*$|[\W_]", "", name)


def is_name_for(name: str, column: str) -> bool:
    """Whether a file's column has one of the usual names for one of semtype's."""
    return plain(column) in _SPELLINGS[name]


def known_count(cells: Iterable[str], told: Iterable[str] = ()) -> int:
    """How many cells name a column that semtype knows or was told of: a header has the most."""
    extra = {plain(part) for name in told for part in (name, *name.split("+"))} - {""}
    return len(set(map(plain, cells)) & (_KNOWN | extra))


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


def told_columns(header: Sequence[str], told: Mapping[str, str]) -> Matched:
    """Those of the `--column` entries that a header can satisfy."""

    def find(name: str) -> list[str]:
        loose = [column for column in header if plain(column) == (plain(name) or name)]
        return [name] if name in header else loose[:1]

    matched = {}
    for name, theirs in told.items():
        whole = "+" not in theirs or theirs in header
        parts = [find(part) for part in ([theirs] if whole else theirs.split("+"))]
        if len(parts) > 1 and name not in _JOINABLE:
            raise InputError(f"--column {name}={theirs}: {name} cannot be joined from columns.")
        if theirs and all(parts):
            matched[name] = [part[0] for part in parts]
    return matched


def match_columns(
    header: Sequence[str], names: Collection[str], told: Mapping[str, str], id_name: str
) -> Matched:
    """Find `names` in a header. A bare `id` is `id_name`. What is not found is left out."""
    spelled: dict[str, list[str]] = {}
    for column in header:
        spelled.setdefault(plain(column), []).append(column)
    matched = told_columns(header, told)
    # A column that was given another meaning loses its own, unless it only lends its words.
    taken = {c for name, columns in matched.items() if name != "tags" for c in columns}
    for name in names:
        if name in matched or told.get(name) == "":
            continue
        for spelling in _SPELLINGS[name] + ["id"] * (name == id_name):
            found = [column for column in spelled.get(spelling, []) if column not in taken]
            if len(found) > 1:
                raise InputError(
                    f"the columns {found[0]!r} and {found[1]!r} could both be {name}. "
                    f"Choose with --column {name}=NAME."
                )
            if found:
                dated = name == "taken" and re.fullmatch("(.*)(date|day)(taken)?", spelling)
                clock = spelled.get(f"{dated[1]}time{dated[3] or ''}", []) if dated else []
                matched[name] = found + clock[:1]
                break
    if "tags" not in told and (machine_tags := spelled.get("machinetags")):
        matched["tags"] = matched.get("tags", []) + machine_tags[:1]
    return {name: matched[name] for name in names if name in matched}
