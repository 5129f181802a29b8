"""Dates in their many spellings, as the wall clock. An offset is dropped, never applied."""

import re
from collections import Counter
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined, text_buffers
from semtype.core.errors import InputError
from semtype.formats.options import DATE_ORDERS
from semtype.formats.values.cells import (
    Findings,
    is_text,
    mask_of,
    normalised,
    numbers_in,
    parses,
    without,
)

DOUBTFUL = "none"  # as an order: dates that depend on one are unknown
IN_UTC = "times in UTC, which --timezone would turn into the wall clock"
IMPOSSIBLE = "impossible or partial dates, read as unknown"
_SECONDS = pa.timestamp("s")
_DAY_S = 86_400
# From the first photograph to well past any schedule.
_FIRST_S, _LAST_S = np.array(["1826", "2100"], "datetime64[s]").astype(np.int64)
_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH_DAYS = 25_569
_UNREADABLE, _UNKNOWN = np.inf, -np.inf

_ZONE = r"(?: ?(?:z|utc|gmt|[a-z]{1,3}[sd]?t))?(?: ?[+-]\d\d?(?::?\d\d)?)?(?: ?[\[(].*[\])])?"
_DAY_AND_TIME = (
    r"^(?P<day>.*?)(?:(?:t|,? +|,? at |_)(?P<hour>\d\d?)(?:[:h](?P<minute>\d\d)"
    r"(?::(?P<second>\d{1,3})(?:[.,]\d+)?)?(?: ?(?P<half>[ap])\.?m\.?)?| ?(?P<bare>[ap])\.?m\.?)"
    rf"{_ZONE}(?P<year> \d{{4}})?)?$"
)
_COMPACT = r"^((?:18|19|20)\d\d)([01]\d)([0-3]\d)[t_ -]?([0-2]\d)([0-5]\d)([0-5]\d)?(z|[+-]\d+)?$"
_UTC = r"(?i)\d ?(z|utc|gmt|[+-]00:?(00)?)( \d{4}| ?\(utc\))?$|gmt\+0000"
# An interval counts as its start, and EXIF writes an unknown time as blanks between colons.
_SURPLUS = r"^(\d{4}-\d\d-\d\d[^/]*)/.*|^[ :]*$"
_ROUGH = re.compile(r"\D*(\d{4}(\D+|$))+|\D*c\d\d")  # as in 1870s, or before 1900
_YEAR_LAST = r"^(?:[a-z]+,? )?(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<second>\d\d?)[/.-] ?\d\d"
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b|z$")


def order_evidence(cells: pa.Array) -> Counter[str]:
    """How many dates can only be day first ("dmy"), only month first ("mdy"), or "either"."""
    if _all_begin_with_a_year(cells):
        return Counter()
    parts = pc.extract_regex(normalised(cells), _YEAR_LAST).drop_null()
    first, mark, second = parts.flatten()
    first, second = numbers_in(first), numbers_in(second)
    either = (first <= 12) & (second <= 12) & (first != second) & (first * second > 0)
    dotted = mask_of(pc.equal(mark, "."))  # no country writes the month first with dots
    return Counter(
        dmy=int(((first > 12) & (first <= 31) & (second <= 12)).sum()),
        mdy=int(((second > 12) & (second <= 31) & (first <= 12)).sum()),
        either=int((either & ~dotted).sum()),
        dotted=int((either & dotted).sum()),
    )


def _all_begin_with_a_year(cells: pa.Array) -> bool:
    offsets, data = text_buffers(cells)
    starts = offsets[:-1][np.diff(offsets) >= 6]
    return all((data[starts + place] - np.uint8(ord("0")) < 10).all() for place in range(3))


def prevailing_order(column: str, found: Counter[str]) -> str:
    """The order that a column's dates prove, or "" if none of them depends on it."""
    cause = "day and month could be either way round"
    if found["dmy"] and found["mdy"]:
        cause = f"{found['dmy']:,} dates have the day first and {found['mdy']:,} the month"
    elif found["dmy"] or found["mdy"] or not found["either"]:
        return "mdy" if found["mdy"] else "dmy" if found["dmy"] or found["dotted"] else ""
    raise InputError(
        f"in the column {column!r}, {cause}. Give --date-order dmy or --date-order mdy."
    )


def joined_parts(parts: list[pa.Array]) -> pa.Array:
    """One text from a date (or year, month and day) and a time of day (or hour and so on)."""
    texts = [normalised(part.cast(TEXT)) for part in parts]
    texts = [pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1") for text in texts]
    short = [not pc.match_substring_regex(text, r"^\d{1,4}$").false_count for text in texts]
    day, *clock = (pc.utf8_lpad(t, 2, "0") if s else t for t, s in zip(texts, short, strict=True))
    if short[0] and len(parts) > 2:
        day, clock = joined(day, *(c.fill_null("") for c in clock[:2]), between="-"), clock[2:]
    if not clock:
        return day
    if all(short[-len(clock) :]):
        time = joined(clock[0], *(c.fill_null("00") for c in clock[1:]), between=":")
        time = pc.replace_substring_regex(time, r"^(\d\d?)(\d\d)$", r"\1:\2")
        time = pc.replace_substring_regex(time, r"^(\d\d)$", r"\1:00")
    else:
        time = joined(clock[0], *(c.fill_null("") for c in clock[1:]), between=" ")
    bare = pc.replace_substring_regex(
        day, r"[t ]00:00(:00(\.0+)?)?z?$", ""
    )  # a day, as its midnight
    has_time = pc.match_substring_regex(bare, r"[t ]\d\d?:\d\d")
    return pc.coalesce(pc.if_else(has_time, day, joined(bare, time, between=" ")), day)


def to_time(cells: pa.Array, findings: Findings, order: str, timezone: str | None) -> pa.Array:
    """Times to the second. `order` settles dates such as 01/05/09, and is empty if unknown."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        zone = getattr(cells.type, "tz", None)
        times = (pc.local_timestamp(cells) if zone else cells).to_numpy(zero_copy_only=False)
        seconds = np.where(np.isnat(times), np.nan, times.astype("datetime64[s]").astype(np.int64))
        in_utc = np.full(len(cells), zone in ("UTC", "Etc/UTC", "+00:00"))
    elif not is_text(cells.type):
        seconds, in_utc = _from_numbers(cells.cast(pa.float64(), safe=False))
    else:
        seconds, in_utc = _from_iso(cells) or _from_text(cells, order)
    known = (seconds >= _FIRST_S) & (seconds < _LAST_S)
    if not known.all():
        unreadable = seconds == _UNREADABLE
        findings.reject(
            unreadable, "is not a date" + f" in --date-order {order}" * (order in DATE_ORDERS)
        )
        findings.counts[IMPOSSIBLE] += int((~known & ~unreadable & ~np.isnan(seconds)).sum())
        seconds = np.where(known, seconds, 0)
    times = pa.array(seconds.astype(np.int64), _SECONDS, mask=None if known.all() else ~known)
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
        if pc.match_substring_regex(
            tails.dictionary, r"^(\.\d+)?(Z|[+-]\d\d:?\d\d| UTC)?$"
        ).false_count:
            return None
        in_utc = mask_of(pc.match_substring_regex(tails.dictionary, r"Z|UTC|[+-]00:?00"))[
            tails.indices
        ]
        heads = pc.binary_slice(raw, 0, 19)
        if pc.match_substring_regex(heads[:64], r"^\d{4}:").true_count:
            heads = pc.replace_substring(heads, ":", "-", max_replacements=2)
        if (heads := parses(heads, TEXT)) is None or (times := parses(heads, _SECONDS)) is None:
            return None
    return times.cast(pa.int64()).to_numpy(zero_copy_only=False), in_utc


def _from_numbers(cells: pa.Array) -> tuple[Array, Array]:
    """A number's size tells what it counts: any other reading would give an impossible date."""
    n = np.nan_to_num(cells.to_numpy(zero_copy_only=False), nan=np.nan, posinf=0, neginf=0)
    is_serial = (n >= 10_000) & (n < 80_000)
    seconds = np.select(
        [np.isnan(n), is_serial, abs(n) < 3e7, abs(n) < 1e11, n < 1e14, n < 1e17],
        [
            n,
            np.round((n - _SPREADSHEET_EPOCH_DAYS) * is_serial * _DAY_S),
            _UNKNOWN,
            n,
            n / 1e3,
            n / 1e6,
        ],
        n / 1e9,
    )
    is_unix = abs(n) >= 3e7
    for digits in (8, 10, 12, 14, 17):  # YYYYMMDD, and on to the hour, minute, second, millisecond
        rows = np.flatnonzero((n >= 1826 * 10 ** (digits - 4)) & (n < 2100 * 10 ** (digits - 4)))
        compact = _from_digits((n[rows] * 10.0 ** (14 - digits) + 0.01).astype(np.int64))
        valid = np.isfinite(compact)
        # Unix seconds from 2027 on have ten such digits too, and a few pass for dates by chance.
        valid &= digits != 10 or bool(valid.all() and (compact > 0).all())
        seconds[rows[valid]], is_unix[rows[valid]] = compact[valid], False
    return np.floor(seconds), is_unix


def _from_digits(numbers: Array) -> Array:
    """The seconds of YYYYMMDDhhmmss."""
    month, day, hour, minute, second = (numbers // 10**place % 100 for place in (8, 6, 4, 2, 0))
    months = (numbers // 10**10 - 1970) * 12 + month - 1
    starts = np.arange(-1730, 1660).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    days, ends = starts[months + 1730] + day - 1, starts[months + 1731]
    valid = (abs(month - 6.5) < 6) & (day > 0) & (days < ends) & (hour < 24) & (minute < 60)
    seconds = days * _DAY_S + hour * 3600 + minute * 60 + second
    return np.where(valid & (second < 61), seconds, _UNKNOWN)


def _from_text(cells: pa.Array, order: str) -> tuple[Array, Array]:
    cells = normalised(pc.replace_substring_regex(cells, _SURPLUS, r"\1"))
    cells = pc.replace_substring_regex(cells, _COMPACT, r"\1-\2-\3 \4:\5:0\6\7")
    numeric = mask_of(pc.match_substring_regex(cells, r"^-?\d+([.,]\d+)?(e\+?\d\d?)?$"))
    numbers = pc.replace_substring(without(cells, ~numeric), ",", ".").cast(pa.float64())
    parts = pc.extract_regex(without(cells, numeric), "(?s)" + _DAY_AND_TIME)
    day, hour, minute, second, half, bare, year = parts.flatten()
    nothing = pa.scalar("", TEXT)
    days = pc.binary_join_element_wise(day, year, nothing).dictionary_encode()
    starts = np.array([*(_day_start(d[:80], order) for d in days.dictionary.to_pylist()), np.nan])
    hour, minute, second = numbers_in(hour), numbers_in(minute), numbers_in(second)
    half = pc.binary_join_element_wise(half, bare, nothing)
    hour = np.where(mask_of(pc.equal(half, "a")) & (hour == 12), 0, hour)
    hour = np.where(mask_of(pc.equal(half, "p")) & (hour < 12), hour + 12, hour)
    clock = hour * 3600 + minute * 60 + second
    seconds = starts[days.indices.fill_null(-1).to_numpy()] + clock
    seconds[np.isfinite(seconds) & ((clock > _DAY_S) | (minute > 59) | (second > 60))] = _UNKNOWN
    counted, is_unix = _from_numbers(numbers)
    return np.where(numeric, counted, seconds), is_unix | mask_of(
        pc.match_substring_regex(cells, _UTC)
    )


@lru_cache(1 << 16)
def _day_start(text: str, order: str) -> float:
    """The seconds from 1970 to a day's midnight. Runs once a distinct day."""
    if _ROUGH.fullmatch(text):
        return _UNKNOWN
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _FILLER.sub(" ", text))
    words = re.findall(r"[0-9]+|[^\s0-9/.,:年月日년월일-]+", text)
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    months = [n for n, m in enumerate(_MONTHS, 1) for w in words if len(w) > 2 and m.startswith(w)]
    if len(numbers) + len(months) != len(words) or len(months) > 1 or len(words) not in (2, 3):
        return _UNREADABLE
    if order == DOUBTFUL and not months and len(numbers[0]) != 4:
        return _UNKNOWN
    if len(words) == 2:
        return _UNKNOWN if any(len(number) == 4 for number in numbers) else _UNREADABLE
    if len(numbers[0]) == 4 or (order == "ymd" and len(numbers[-1]) < 4):
        year, *rest = numbers
    else:
        *rest, year = numbers
        rest = rest if order == "mdy" else rest[::-1]
    month, day = [*months, *map(int, rest)]
    if len(year) not in (2, 4):
        return _UNKNOWN if len(year) > 4 else _UNREADABLE
    if day <= 12 < month <= 31 and year == numbers[-1]:
        return _UNREADABLE  # in the other order, it would be a date
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return (date(century + int(year), month, day).toordinal() - _EPOCH) * _DAY_S
    except (ValueError, OverflowError):
        return _UNKNOWN
