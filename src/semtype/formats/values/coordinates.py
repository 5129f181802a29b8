"""Places: degrees in their spellings, points in one column, and checks on what comes out."""

import re
import shlex
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, list_parts
from semtype.core.errors import InputError
from semtype.formats.batches import Batch
from semtype.formats.values.cells import NUMBER, Findings, matches, normalised, numbers_in, parses

INVALID_COORDINATES = "invalid coordinates, read as no place"
# Degrees, minutes and seconds, each perhaps one of EXIF's fractions.
_PARTS = [rf"(?P<{unit}>\d+(?:\.\d+)?)(?:/(?P<per_{unit}>\d+))?" for unit in "dms"]
_DEGREES = (
    r"^[(\[]?(?P<before>[nsew]?) ?(?P<sign>[+-]?){}(?:(?: ?(?:°|deg|:|,) ?| ){}"
    r"""(?:(?: ?['′’:,] ?| ){})?)? ?(?:°|deg|["”'′’]*)[)\]]? ?(?P<after>[a-z]*)$"""
).format(*_PARTS)
_SOUTH_OR_WEST = r"^([sw]|s(outh|ud|üd|ur|ul)|west|o[uev]?este?|-1)$"
_NORTH_OR_EAST = r"^([ne]|nor(th|d|te)|east|este?|ost|\+1?|1|unknown.*|)$"
_WEST_OR_EAST = "has O, which is west in Spanish and French but east in German (write W or E)"
_ANGLE = r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]\d+)?(?: ?(?:°|deg)(?: ?[\d.]+ ?['′’\"”]+)*)?"
_HALF = rf"[nsew] ?{_ANGLE}|{_ANGLE}(?: ?[nsewo])?"
_PAIR = rf"(?P<a>{_HALF}) *[,;/ ] *(?P<b>{_HALF})"
_A, _B = (rf"(?P<{half}>[+-]?[\d.]+(?:e[+-]?\d+)?)" for half in "ab")
_LAT, _LON = (rf"""['"]{key}\w*['"]: *['"]?""" for key in ("lat", "l(?:on|ng)"))
# The ways to write a point as text, each with the order that it implies.
_POINT_FORMS = (
    ("lonlat", rf"^(?:srid=\d+;)?(?:multi)?point ?z?m? *\(+ *{_A} +{_B}[^,]*$"),  # WKT
    ("lonlat", rf"""['"]coordinates['"]: *[(\[] *{_A}, *{_B}"""),  # GeoJSON
    ("latlon", rf"(?s){_LAT}{_A}.*{_LON}{_B}"),
    ("lonlat", rf"(?s){_LON}{_A}.*{_LAT}{_B}"),
    ("latlon", r"^(?P<a>[+-]\d\d\.\d+)(?P<b>[+-]\d{3}\.\d+)"),  # ISO 6709
    ("latlon", rf"^geo:{_A},{_B}"),
    # A bare pair, perhaps under an address, or before a height.
    ("", rf"(?:^|\n) *[(\[]? *{_PAIR}(?:[, ]+[-\d.]+){{0,2}} *[)\]]?$"),
)


def to_number(cells: pa.Array, findings: Findings) -> pa.Array:
    """Degrees or accuracy. Neither reaches a thousand, so a lone comma is a decimal comma."""
    if cells.type != TEXT:
        return cells.cast(pa.float64(), safe=False)
    if (numbers := parses(cells, pa.float64())) is not None:
        return numbers
    cells = normalised(cells)
    has_point = matches(cells, r"\.|, \d")  # then commas part the minutes, as in XMP's 33,51.6S
    cells = pc.if_else(has_point, cells, pc.replace_substring(cells, ",", "."))
    if (numbers := parses(cells, pa.float64())) is not None:
        return numbers
    ordinary = matches(cells, NUMBER)
    parts = pc.extract_regex(pc.if_else(ordinary, None, cells), _DEGREES)
    before, sign, *fractions, after = parts.flatten()
    tops, bottoms = fractions[::2], (np.maximum(numbers_in(f), 1) for f in fractions[1::2])
    degrees, minutes, seconds = (numbers_in(t) / b for t, b in zip(tops, bottoms, strict=True))
    unread = np.asarray(parts.is_null()) | (minutes > 60) | (seconds > 60)
    unread |= matches(cells, r"^\([^,]*$")  # to an accountant, (4.5) is negative
    findings.reject(np.asarray(cells.is_valid()) & ~ordinary & unread, "is not a number")
    size = (degrees + minutes / 60 + seconds / 3600) * np.where(matches(sign, "-"), -1, 1)
    angles = in_hemisphere(pa.array(size, mask=unread), before, findings)
    numbers = pc.if_else(ordinary, cells, None).cast(pa.float64())
    return pc.coalesce(numbers, in_hemisphere(angles, after, findings))


def in_hemisphere(degrees: pa.Array, sides: pa.Array, findings: Findings) -> pa.Array:
    """Degrees, negative where the side is south or west. A sign that they have is kept."""
    sides = normalised(sides).fill_null("")
    negative = matches(sides, _SOUTH_OR_WEST)
    findings.reject(matches(sides, "^o$"), _WEST_OR_EAST)
    findings.reject(~negative & ~matches(sides, _NORTH_OR_EAST), "names no hemisphere")
    return pc.if_else(negative, pc.negate(pc.abs(degrees)), degrees)


def halves(cells: pa.Array) -> tuple[Array, Array, Counter[str]]:
    """The two numbers in each point (NaN if it is none), and what the cells say of their order."""
    if is_list(cells.type):
        offsets, items = list_parts(cells)
        values = np.append(to_number(items, Findings()), [np.nan] * 2)
        starts = np.where(np.isin(np.diff(offsets), (2, 3)), offsets[:-1], len(items))
        return values[starts], values[starts + 1], Counter()
    if "binary" in str(cells.type):
        return _from_wkb(cells)
    cells = normalised(cells)
    if matches(cells, r"^(\\x)?0[01]([0-9a-f]{2}){20,}$").any():  # as PostGIS writes it
        return _from_wkb(pc.utf8_ltrim(cells, "\\x"))
    for code in pc.extract_regex(cells[:99], r"^srid=(?P<n>\d+)").drop_null().field(0).unique():
        refuse_projection(f"EPSG:{code}")
    pairs, said = np.full((2, len(cells)), np.nan), Counter[str]()
    rows = np.flatnonzero(~matches(cells, r"^[+-]?\d+( [\d. ]+|,\d+)$"))  # 12,5 is one number
    for order, pattern in _POINT_FORMS:
        fitting = matches(cells.take(rows), pattern)  # far quicker than extracting
        first, second = pc.extract_regex(cells.take(rows[fitting]), pattern).flatten()
        pairs[:, rows[fitting]] = to_number(first, Findings()), to_number(second, Findings())
        said[order] += len(first)
        said["latlon"] += int(matches(first, "[ns]").sum())
        said["lonlat"] += int(matches(first, "^[ew]|[ewo]$").sum())
        rows = rows[~fitting]
    return pairs[0], pairs[1], said


def _from_wkb(cells: pa.Array) -> tuple[Array, Array, Counter[str]]:
    import shapely

    with np.errstate(invalid="ignore"):
        shapes = shapely.from_wkb(np.asarray(cells), on_invalid="ignore")
    for code in np.unique(shapely.get_srid(shapes).clip(0)):
        refuse_projection(f"EPSG:{code}")
    west, south, east, north = shapely.bounds(shapes).T
    is_point = (west == east) & (south == north)
    return np.where(is_point, west, np.nan), south, Counter(lonlat=int(is_point.sum()))


def point_evidence(cells: pa.Array) -> Counter[str]:
    """How many cells are points, and how many of those show which half comes first."""
    first, second, found = halves(cells)
    found["points"] = int(np.isfinite(first + second).sum())
    for order, lat, lon in (("latlon", first, second), ("lonlat", second, first)):
        found[f"only {order}"] = int(((abs(lat) <= 90) & (abs(lon) > 90)).sum())
        found[f"likely {order}"] = int(((abs(lat) <= 60) & (lon < -60)).sum())  # or Antarctica
    return found


def refuse_projection(crs: Any) -> None:
    """Stop unless a CRS, given as PROJJSON or as text, is in degrees."""
    in_degrees = r"(?i)^GEOG|CRS:?8[34]|^WGS ?84$|\D(4[0-3]\d\d|4[67]\d\d|497\d|6318|6668|7844|0)$"
    if isinstance(crs, dict):
        code = ":".join(map(str, crs.get("id", {}).values())) or "no code"
        crs = "ProjectedCRS" in str(crs) and f"{crs.get('name')} ({code})"
    if crs and not re.search(in_degrees, str(crs)):
        raise InputError(
            f"its coordinates are projected, in {crs!s:.80}. Convert them to degrees (EPSG:4326), "
            "as with GeoPandas' to_crs(4326), or give --column lat= to read no places."
        )


def check_places(batch: Batch, in_millionths: bool, nowhere: tuple[int, ...]) -> None:
    """Make a place null where a half is missing or out of range, and tally the signs of a swap."""
    north, east = (np.asarray(batch.columns[name]) for name in ("lat", "lon"))
    if in_millionths:
        north, east = (np.where(half % 1, half, half / 1e6) for half in (north, east))
    height, width = abs(north), abs(east)
    valid = (height <= 90) & (width <= 180)
    batch.counts[INVALID_COORDINATES] += int((~valid & ~(np.isnan(north) & np.isnan(east))).sum())
    for mark in nowhere:
        valid &= ~(marked := (north == mark) & (east == mark))
        batch.counts[f"photos at {mark},{mark}, read as no place"] += int(marked.sum())
    signs = {
        "valid": valid,
        "only as given": valid & (width > 90),
        "only swapped": (height > 90) & (height <= 180) & (width <= 90),
        "huge": (height > 1000) & (width > 1000) & (north != east),
        "antarctic": (north < -60) & (north > -85) & (width < 60),
    }
    batch.places.update({sign: int(np.count_nonzero(rows)) for sign, rows in signs.items()})
    unknown = None if valid.all() else ~valid
    batch.columns |= {"lat": pa.array(north, mask=unknown), "lon": pa.array(east, mask=unknown)}


def check_order(tally: Counter[str], lat: str, lon: str, is_told: bool) -> None:
    """Refuse places that make sense mostly the other way round.

    A quarter of the world's photos lie beyond 90 degrees of longitude, and so show a swap. A few
    wild values do not.
    """
    swapped, valid = tally["only swapped"], tally["valid"]
    if swapped > tally["only as given"] and (swapped > valid or swapped >= max(20, valid / 10)):
        sign, outcome = f"{swapped:,} values of {lat!r} are beyond 90 degrees", "drop"
    elif tally["antarctic"] > max(0.9 * valid, 1) and not is_told:  # as New York is, when swapped
        sign, outcome = f"{tally['antarctic']:,} places lie in Antarctica", "keep"
    else:
        return
    swap = shlex.join(["--column", f"lat={lon}", "--column", f"lon={lat}"])
    confirm = f" If not, give --column {shlex.quote(f'lat={lat}')} to {outcome} those places."
    advice = f"If so, give {swap}.{'' if is_told else confirm}"
    raise InputError(f"latitude and longitude look swapped: {sign}. {advice}")
