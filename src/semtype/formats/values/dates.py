"""Dates in their many spellings, as the wall clock. Only UTC is ever moved, by `timezone`."""

import re
from collections import Counter
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined, text_buffers
from semtype.core.errors import InputError
from semtype.formats.values.cells import Findings, matches, normalised, numbers_in, parses, without

DOUBTFUL = "none"  # as an order: dates that depend on one are unknown
IN_UTC = "times in UTC, which --timezone would turn into the wall clock"
IMPOSSIBLE = "impossible or partial dates, read as unknown"
_SECONDS = pa.timestamp("s")
_DAY_S = 86_400
# From the first photograph to well past any schedule: the day on which each month starts.
_MONTH_STARTS = np.arange("1826-01", "2101-02", dtype="M8[M]").astype("M8[D]").astype(np.int64)
_FIRST_S, _LAST_S = _MONTH_STARTS[[0, -13]] * _DAY_S
_SPREADSHEET_EPOCH_DAYS = 25_569
_UNREADABLE, _UNKNOWN = np.inf, -np.inf

_ZONE = r"(?: ?(?:z|utc|gmt|[a-z]{1,3}[sd]?t))?(?: ?[+-]\d\d?(?::?\d\d)?)?(?: ?[\[(].*[\])])?"
_DAY_AND_TIME = (
    r"(?s)^(?P<day>.*?)(?:(?:t|,? +|,? at |_)(?P<hour>\d\d?)(?:[:h](?P<minute>\d\d)"
    r"(?::(?P<second>\d{1,3})(?:[.,]\d+)?)?(?: ?(?P<half>[ap])\.?m\.?)?| ?(?P<bare>[ap])\.?m\.?)"
    rf"{_ZONE}(?P<year> \d{{4}})?)?$"
)
_COMPACT = r"^((?:18|19|20)\d\d)([01]\d)([0-3]\d)[t_ -]?([0-2]\d)([0-5]\d)([0-5]\d)?(z|[+-]\d+)?$"
_UTC = r"(?i)(^|\d) ?(z|utc|gmt|[+-]00:?(00)?)( \d{4}| ?\(utc\))?$|gmt\+0000"
# An interval counts as its start, and EXIF writes an unknown time as blanks between colons.
_SURPLUS = r"^(\d{4}-\d\d-\d\d[^/]*)/.*|^[ :]*$"
_ROUGH = re.compile(r"\D*(\d{4}(\D+|$))+|\D*c\d\d")  # as in 1870s, or before 1900
_YEAR_LAST = r"^(?:[a-z]+,? )?(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<second>\d\d?)[/.-] ?\d\d"
_MONTHS = "january february march april may june july august september october november december"
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b|z$")


def order_evidence(cells: pa.Array) -> Counter[str]:
    """How many dates can only be day first ("dmy"), only month first ("mdy"), or "either"."""
    offsets, data = text_buffers(cells)
    starts = offsets[:-1][np.diff(offsets) >= 6]
    if all((data[starts + place] - np.uint8(ord("0")) < 10).all() for place in (1, 2)):
        return Counter()  # all begin with a year
    first, mark, second = pc.extract_regex(normalised(cells), _YEAR_LAST).flatten()
    first, second = numbers_in(first), numbers_in(second)
    either = (first <= 12) & (second <= 12) & (first != second) & (first * second > 0)
    dotted = matches(mark, r"\.")  # no country writes the month first with dots
    dmy, mdy = ((a > 12) & (a <= 31) & (b <= 12) for a, b in ((first, second), (second, first)))
    kinds = {"dmy": dmy, "mdy": mdy, "either": either & ~dotted, "dotted": either & dotted}
    return Counter({kind: int(rows.sum()) for kind, rows in kinds.items()})


def prevailing_order(column: str, found: Counter[str]) -> str:
    """The order that a column's dates prove, or "" if none of them depends on it."""
    cause = "day and month could be either way round"
    if found["dmy"] and found["mdy"]:
        cause = f"{found['dmy']:,} dates have the day first and {found['mdy']:,} the month"
    elif found["dmy"] or found["mdy"] or not found["either"]:
        return "mdy" if found["mdy"] else "dmy" if found["dmy"] or found["dotted"] else ""
    flags = "--date-order dmy or --date-order mdy"
    raise InputError(f"in the column {column!r}, {cause}. Give {flags}.")


def joined_parts(parts: list[pa.Array]) -> pa.Array:
    """One text from a date (or year, month and day) and a time of day (or hour and so on)."""
    replace = pc.replace_substring_regex
    day, *clock = (replace(normalised(part), r"^(\d+)\.0$", r"\1") for part in parts)
    if len(clock) > 1 and not matches(day, r"\D|\d{5}").any():
        month, day_of_month, *clock = (pc.utf8_lpad(part, 2, "0") for part in clock)
        day = joined(day, month.fill_null(""), day_of_month.fill_null(""), between="-")
    if not clock:
        return day
    time, *rest = clock
    if rest and not matches(time, r"\D").any():
        time = joined(time, *(pc.utf8_lpad(c.fill_null("0"), 2, "0") for c in rest), between=":")
    elif rest:
        time = joined(time, *(part.fill_null("") for part in rest), between=" ")
    elif matches(time, r"^\d{1,6}$").any():  # hours, HHMM or HHMMSS, as the longest shows
        digits = max(width for width in (2, 4, 6) if matches(time, rf"^\d{{{width - 1}}}").any())
        time = replace(pc.utf8_lpad(time, digits, "0"), r"^(\d\d)(\d\d)?(\d\d)?$", r"\1:\2:0\3")
        time = pc.replace_substring(time, "::", ":00:")
    bare = replace(day, r"[t ]00:00(:00(\.0+)?)?z?$", "")  # a day, written as its midnight
    both = pc.if_else(matches(time, r"^\d{9}|\d+[-/.]\w+[-/.]\d"), time, joined(bare, " ", time))
    return pc.coalesce(pc.if_else(matches(bare, r"[t ]\d\d?:\d\d"), day, both), day)


def to_time(cells: pa.Array, findings: Findings, order: str, timezone: str | None) -> pa.Array:
    """Times to the second. `order` settles dates such as 01/05/09, and is empty if unknown."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        zone = getattr(cells.type, "tz", None)
        times = np.asarray(pc.local_timestamp(cells) if zone else cells).astype("M8[s]")
        seconds = np.where(np.isnat(times), np.nan, times.astype(np.int64))
        in_utc = np.full(len(cells), zone in ("UTC", "Etc/UTC", "+00:00"))
    elif cells.type == TEXT:
        seconds, in_utc = _from_iso(cells) or _from_text(cells, order)
    else:
        seconds, in_utc = _from_numbers(cells.cast(pa.float64(), safe=False))
    known, unreadable = (seconds >= _FIRST_S) & (seconds < _LAST_S), seconds == _UNREADABLE
    in_order = "" if order in ("", DOUBTFUL) else f" in --date-order {order}"
    findings.reject(unreadable, f"is not a date{in_order}")
    findings.counts[IMPOSSIBLE] += int(np.count_nonzero(~known & ~unreadable & ~np.isnan(seconds)))
    times = without(pa.array(np.where(known, seconds, 0).astype(np.int64), _SECONDS), ~known)
    if timezone is None:
        findings.counts[IN_UTC] += int(np.count_nonzero(in_utc & known))
        return times
    return pc.if_else(in_utc, pc.local_timestamp(times.cast(pa.timestamp("s", timezone))), times)


def _from_iso(cells: pa.Array) -> tuple[Array, Array] | None:
    """The seconds, and which are in UTC, if all cells are ISO 8601, EXIF's or plain numbers."""
    in_utc, times = np.zeros(len(cells), bool), parses(cells, _SECONDS)
    if times is None and (numbers := parses(cells, pa.float64())) is not None:
        return _from_numbers(numbers)
    if times is None:
        # What follows the seconds is a fraction or an offset. Anything else, such as PM, matters.
        raw = cells.view(pa.large_binary())
        tails = pc.binary_slice(raw, 19, 99).fill_null(b"").dictionary_encode()
        if not matches(tails.dictionary, r"^(\.\d+)?(Z|[+-]\d\d:?\d\d| UTC)?$").all():
            return None
        in_utc, heads = matches(tails.dictionary, _UTC)[tails.indices], pc.binary_slice(raw, 0, 19)
        if matches(heads[:64], r"^\d{4}:").any():
            heads = pc.replace_substring(heads, ":", "-", max_replacements=2)
        if (heads := parses(heads, TEXT)) is None or (times := parses(heads, _SECONDS)) is None:
            return None
    return np.asarray(times.cast(pa.int64())), in_utc


def _from_numbers(cells: pa.Array) -> tuple[Array, Array]:
    """A number's size tells what it counts: any other reading would give an impossible date."""
    values = np.asarray(cells).clip(-1e30, 1e30)
    is_unix = abs(values) >= 3e7
    per_second = np.array([1, 1e3, 1e6, 1e9])[np.searchsorted([1e11, 1e14, 1e17], values)]
    seconds = np.where(abs(values) < 3e7, _UNKNOWN, values / per_second)
    is_serial = (values >= 10_000) & (values < 80_000)  # a spreadsheet's day number
    seconds[is_serial] = np.round((values[is_serial] - _SPREADSHEET_EPOCH_DAYS) * _DAY_S)
    for digits in (8, 10, 12, 14, 17):  # YYYYMMDD, and on to the hour, minute, second, millisecond
        rows = (values >= 1826 * 10 ** (digits - 4)) & (values < 2100 * 10 ** (digits - 4))
        compact = _from_digits((values[rows] * 10.0 ** (14 - digits) + 0.01).astype(np.int64))
        # Unix seconds from 2027 on have ten such digits too, and a few pass for dates by chance.
        if digits != 10 or (compact > 0).all():
            seconds[rows], is_unix[rows] = compact, False
    return np.floor(seconds), is_unix


def _from_digits(numbers: Array) -> Array:
    """The seconds of YYYYMMDDhhmmss. NumPy divides by a constant far faster than it takes `%`."""
    heads = [numbers // 10**place for place in (10, 8, 6, 4, 2, 0)]
    month, day, hour, minute, second = (heads[n + 1] - 100 * heads[n] for n in range(5))
    months = (heads[0] - 1826) * 12 + month.clip(1, 12) - 1
    days = _MONTH_STARTS[months] + day - 1
    valid = (month > 0) & (month < 13) & (day > 0) & (days < _MONTH_STARTS[months + 1])
    valid &= (hour < 24) & (minute < 60) & (second < 61)
    return np.where(valid, days * _DAY_S + hour * 3600 + minute * 60 + second, _UNKNOWN)


def _from_text(cells: pa.Array, order: str) -> tuple[Array, Array]:
    cells = normalised(pc.replace_substring_regex(cells, _SURPLUS, r"\1"))
    cells = pc.replace_substring_regex(cells, _COMPACT, r"\1-\2-\3 \4:\5:0\6\7")
    numeric = matches(cells, r"^-?\d+([.,]\d+)?(e\+?\d\d?)?$")
    numbers = pc.replace_substring(without(cells, ~numeric), ",", ".").cast(pa.float64())
    parts = pc.extract_regex(without(cells, numeric), _DAY_AND_TIME)
    day, hour, minute, second, half, bare, year = parts.flatten()
    days, half = joined(day, year).dictionary_encode(), joined(half, bare)
    starts = np.array([*(_day_start(d[:80], order) for d in days.dictionary.to_pylist()), np.nan])
    hour, minute, second = numbers_in(hour), numbers_in(minute), numbers_in(second)
    hour = hour + 12 * (matches(half, "p") & (hour < 12)) - 12 * (matches(half, "a") & (hour == 12))
    clock = hour * 3600 + minute * 60 + second
    seconds = starts[days.indices.fill_null(-1).to_numpy()] + clock
    seconds[np.isfinite(seconds) & ((clock > _DAY_S) | (minute > 59) | (second > 60))] = _UNKNOWN
    counted, is_unix = _from_numbers(numbers)
    return np.where(numeric, counted, seconds), is_unix | matches(cells, _UTC)


@lru_cache(1 << 16)
def _day_start(text: str, order: str) -> float:
    """The seconds from 1970 to a day's midnight. Runs once a distinct day."""
    if _ROUGH.fullmatch(text):
        return _UNKNOWN
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _FILLER.sub(" ", text))
    words = re.findall(r"[0-9]+|[^\s0-9/.,:年月日년월일-]+", text)
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    names = enumerate(_MONTHS.split(), 1)
    months = [n for n, name in names for w in words if len(w) > 2 and name.startswith(w)]
    if len(numbers) + len(months) != len(words) or len(months) > 1 or len(words) not in (2, 3):
        return _UNREADABLE
    if order == DOUBTFUL and not months and len(numbers[0]) != 4:
        return _UNKNOWN
    if len(words) == 2:
        return _UNKNOWN if any(len(number) == 4 for number in numbers) else _UNREADABLE
    if len(numbers[0]) == 4 or (order == "ymd" and len(numbers[-1]) < 4):
        year, *rest = numbers
    else:
        year, rest = numbers[-1], numbers[:-1] if order == "mdy" else numbers[-2::-1]
    month, day = [*months, *map(int, rest)]
    if len(year) in (1, 3) or (day <= 12 < month <= 31 and year == numbers[-1]):
        return _UNREADABLE  # in another order, it may be a date
    century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
    try:
        return (date(century + int(year), month, day) - date(1970, 1, 1)).total_seconds()
    except (ValueError, OverflowError):
        return _UNKNOWN
