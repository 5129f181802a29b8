"""Places: degrees in their spellings, points in one column, and checks on what comes out."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, list_parts, text_buffers
from semtype.core.errors import InputError
from semtype.formats.values.cells import (
    NUMBER,
    Findings,
    first_items,
    is_text,
    mask_of,
    normalised,
    numbers_in,
    parses,
    without,
)

INVALID_COORDINATES = "invalid coordinates, read as no place"
AT_ZERO = "photos at 0,0, read as no place"
_DEGREES = (
    r"^(?P<before>[nsew]?) ?(?P<degrees>[+-]?\d+(?:\.\d+)?) ?(?:°|deg)? ?"
    r"(?:(?P<minutes>\d+(?:\.\d+)?) ?['′’] ?)?(?:(?P<seconds>\d+(?:\.\d+)?) ?(?:\"|''|′′|”) ?)?"
    r"(?P<after>[a-z]*)$"
)
_ANGLE = r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]\d+)?(?: ?(?:°|deg)(?: ?[\d.]+ ?['′’\"”]+)*)?"
_HALF = rf"[nsew] ?{_ANGLE}|{_ANGLE}(?: ?[nsewo])?"
_PAIR = (
    r'(?s)^(?:.*\n|(?:srid=\d+;)?(?P<mark>point) ?z?m?|geo:|\{.*"(?P<key>coordinates)":)?'
    r" *[(\[]? *"
    rf"(?P<first>{_HALF}) *[,;/ ] *(?P<second>{_HALF})"
    rf"(?:[, ]+[-\d.]+){{0,2}} *(?:[)\]](?:.*\}})?)?$"
)


def to_number(cells: pa.Array, findings: Findings) -> pa.Array:
    """Degrees or accuracy. Neither reaches a thousand, so a comma is always a decimal comma."""
    cells = first_items(cells)
    if not is_text(cells.type):
        return cells.cast(pa.float64(), safe=False)
    if (numbers := parses(cells, pa.float64())) is not None:
        return numbers
    cells = pc.replace_substring(normalised(pc.replace_substring(cells, "º", "°")), ",", ".")
    if (numbers := parses(cells, pa.float64())) is not None:
        return numbers
    ordinary = mask_of(pc.match_substring_regex(cells, NUMBER))
    parts = pc.extract_regex(without(cells, ordinary), _DEGREES)
    findings.reject(
        mask_of(cells.is_valid()) & ~ordinary & mask_of(parts.is_null()), "is not a number"
    )
    before, degrees, minutes, seconds, after = parts.flatten()
    size = abs(numbers_in(degrees, np.nan)) + numbers_in(minutes) / 60 + numbers_in(seconds) / 3600
    angles = np.where(mask_of(pc.starts_with(degrees, "-")), -size, size)
    angles = in_hemisphere(in_hemisphere(pa.array(angles), before, findings), after, findings)
    return pc.if_else(ordinary, without(cells, ~ordinary).cast(pa.float64()), angles)


def in_hemisphere(degrees: pa.Array, sides: pa.Array, findings: Findings) -> pa.Array:
    """Degrees, negative where the side is south or west. A sign that they have is kept."""
    sides = normalised(sides.cast(TEXT))

    def are(pattern: str) -> Array:
        return mask_of(pc.match_substring_regex(sides, f"^({pattern})$"))

    negative = are(r"[sw]|s(outh|ud|üd|ur|ul)|west|o[uv]?este?|oeste|-1")
    findings.reject(
        are("o"), "has O, which is west in Spanish and French but east in German (write W or E)"
    )
    known = negative | are(r"[ne]|nor(th|d|te)|east|este?|ost|\+1?|1|unknown.*")
    findings.reject(mask_of(sides.is_valid()) & ~known, "names no hemisphere")
    return pc.if_else(negative, pc.negate(pc.abs(degrees)), degrees)


def halves(cells: pa.Array) -> tuple[Array, Array, Counter[str]]:
    """The two numbers in each point (NaN if it is none), and what the cells say of their order."""
    if is_list(cells.type):
        offsets, items = list_parts(cells)
        values = np.append(
            to_number(items, Findings()).to_numpy(zero_copy_only=False), [np.nan] * 2
        )
        starts = np.where(np.isin(np.diff(offsets), (2, 3)), offsets[:-1], len(items))
        return values[starts], values[starts + 1], Counter()
    if "binary" in str(cells.type):
        return _from_wkb(cells.cast(pa.large_binary()))
    cells = normalised(pc.replace_substring(cells.cast(TEXT), "º", "°"))
    hexadecimal = mask_of(pc.match_substring_regex(cells, r"^0[01]([0-9a-f]{2}){20,}$"))
    if hexadecimal.any():  # as PostGIS writes it
        texts = without(cells, ~hexadecimal).fill_null("").to_pylist()
        return _from_wkb(pa.array(map(bytes.fromhex, texts), pa.large_binary()))
    # One fraction at most, as in 12,5, is a number with a decimal comma and no pair.
    lone = mask_of(pc.match_substring_regex(cells, r"^[+-]?\d+[, ]\d+$"))
    mark, key, first, second = pc.extract_regex(without(cells, lone), _PAIR).flatten()
    said = Counter(
        latlon=pc.match_substring_regex(first, "[ns]").true_count,
        lonlat=pc.match_substring_regex(first, "^[ew]|[ewo]$").true_count
        + sum(pc.not_equal(sign, "").true_count for sign in (mark, key)),
    )
    for code in pc.extract_regex(cells[:99], r"^srid=(?P<n>\d+)").drop_null().field(0).unique():
        refuse_projection(projection_of(f"EPSG:{code}"))
    numbers = [
        to_number(half, Findings()).to_numpy(zero_copy_only=False) for half in (first, second)
    ]
    return numbers[0], numbers[1], said


def _from_wkb(cells: pa.Array) -> tuple[Array, Array, Counter[str]]:
    offsets, data = text_buffers(cells.view(TEXT))
    starts, data = offsets[:-1], np.append(data, np.uint8(0))
    big_endian = data[starts] == 0

    def field(at: Array, dtype: str) -> Array:
        raw = data.take(at[:, None] + np.arange(np.dtype(dtype).itemsize), mode="clip")
        return np.where(big_endian[:, None], raw[:, ::-1], raw).view(dtype)[:, 0]

    kind = field(starts + 1, "<u4")
    is_point = (np.diff(offsets) >= 21) & ((kind & 0xFFFF) % 1000 == 1)
    has_srid = is_point & (kind & 0x20000000 > 0)
    for code in np.unique(field(starts + 5, "<u4")[has_srid]):
        refuse_projection(projection_of(f"EPSG:{code}"))
    x, y = (np.where(is_point, field(starts + 4 * has_srid + at, "<f8"), np.nan) for at in (5, 13))
    return x, y, Counter(lonlat=int(is_point.sum()))


def point_evidence(cells: pa.Array) -> Counter[str]:
    """How many cells are points, and how many of those show which half comes first."""
    first, second, said = halves(cells)
    found = Counter(points=int(np.isfinite(first + second).sum()))
    for order, lat, lon in (("latlon", first, second), ("lonlat", second, first)):
        found[order] = said[order]
        found[f"only {order}"] = int(((abs(lat) <= 90) & (abs(lon) > 90)).sum())
        found[f"likely {order}"] = int(((abs(lat) <= 60) & (lon < -60)).sum())  # or Antarctica
    return found


def projection_of(crs: Any) -> str:
    """The name of a CRS, given as PROJJSON or as text, unless it is in degrees."""
    if isinstance(crs, dict):
        code = ":".join(map(str, crs.get("id", {}).values()))
        projected = "ProjectedCRS" in str(crs)
        return (f"{crs.get('name')}" + f" ({code})" * bool(code)) * projected
    geographic = r"(?i)^GEOG|CRS:?8[34]|^WGS ?84$|\D(4[0-3]\d\d|4[67]\d\d|497\d|6318|6668|7844|0)$"
    return "" if not crs or re.search(geographic, str(crs)) else str(crs)[:80]


def refuse_projection(name: str) -> None:
    """Stop if the coordinates are in a projection, whose name this is."""
    if name:
        raise InputError(
            f"its coordinates are projected, in {name}. Convert them to degrees (EPSG:4326), as "
            "with GeoPandas' to_crs(4326), or give --column lat= to read no places."
        )


def checked_places(
    north: Array, east: Array, counts: Counter[str], tally: Counter[str], *, keep_zero: bool
) -> tuple[pa.Array, pa.Array]:
    """Null where either is missing or out of range. Adds to `tally` what `check_order` needs."""
    height, width = abs(north), abs(east)
    valid, zero = (height <= 90) & (width <= 180), (height + width == 0) & (not keep_zero)
    counts[AT_ZERO] += int(np.count_nonzero(zero))
    if not valid.all():
        tally["only swapped"] += int(((height > 90) & (height <= 180) & (width <= 90)).sum())
        tally["huge"] += int(((height > 1000) & (width > 1000) & (north != east)).sum())
        counts[INVALID_COORDINATES] += int((~valid & ~(np.isnan(north) & np.isnan(east))).sum())
    valid &= ~zero
    tally["valid"] += int(np.count_nonzero(valid))
    tally["only as given"] += int(np.count_nonzero(valid & (width > 90)))
    if (north < -60).any():
        tally["antarctic"] += int(((north < -60) & (north > -85) & (width < 60)).sum())
    unknown = None if valid.all() else ~valid
    return pa.array(north, mask=unknown), pa.array(east, mask=unknown)


def check_order(tally: Counter[str], lat: str, swap: str, confirm: str) -> None:
    """Refuse places that make sense mostly the other way round. The last two are flags to offer.

    A quarter of the world's photos lie beyond 90 degrees of longitude, and so show a swap. A few
    wild values do not.
    """
    swapped, valid = tally["only swapped"], tally["valid"]
    refuse_projection("a CRS that it does not name" if tally["huge"] > valid else "")
    if swapped > tally["only as given"] and (swapped > valid or swapped >= max(20, valid / 10)):
        sign, outcome = f"{swapped:,} values of {lat!r} are beyond 90 degrees", "drop"
    elif tally["antarctic"] > max(0.9 * valid, 1) and confirm:  # as New York is, when swapped
        sign, outcome = f"{tally['antarctic']:,} places lie in Antarctica", "keep"
    else:
        return
    if swap:
        raise InputError(
            f"latitude and longitude look swapped: {sign}. If so, give {swap}."
            + f" If not, give {confirm} to {outcome} those places." * bool(confirm)
        )
