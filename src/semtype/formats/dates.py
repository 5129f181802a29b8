"""Dates in their many spellings, as the local wall clock: a UTC offset is dropped."""

import re
from collections import Counter
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, text_buffers
from semtype.formats.cells import (
    Findings,
    is_text,
    mask_of,
    normalised,
    numbers_in,
    parses,
    without,
)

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
    r"(?::(?P<second>\d\d)(?:[.,]\d+)?)?(?: ?(?P<half>[ap])\.?m\.?)?| ?(?P<bare>[ap])\.?m\.?)"
    rf"{_ZONE}(?P<year> \d{{4}})?)?$"
)
_COMPACT = r"^((?:18|19|20)\d\d)([01]\d)([0-3]\d)[t_ ]?([0-2]\d)([0-5]\d)([0-5]\d)(z|[+-]\d+)?$"
_YEAR_LAST = r"^(?:[a-z]+,? )?(?P<first>\d\d?)(?P<mark>[/.-]) ?(?P<second>\d\d?)[/.-] ?\d\d"
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b|z$")


def order_evidence(cells: pa.Array) -> Counter[str]:
    """How many dates can only be day first ("dmy"), only month first ("mdy"), or "either"."""
    if not is_text(cells.type) or _all_begin_with_a_year(cells):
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


def prevailing_order(evidence: Counter[str]) -> str:
    """The order that a column's dates prove, or "" if they prove neither or both."""
    if evidence["dmy"] and evidence["mdy"]:
        return ""
    if evidence["mdy"]:
        return "mdy"
    return "dmy" if evidence["dmy"] or (evidence["dotted"] and not evidence["either"]) else ""


def to_time(cells: pa.Array, findings: Findings, order: str) -> pa.Array:
    """Times to the second. `order` settles dates such as 01/05/09, and is empty if unknown."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        cells = pc.local_timestamp(cells) if getattr(cells.type, "tz", None) else cells
        times = cells.to_numpy(zero_copy_only=False).astype("datetime64[s]")
        seconds = np.where(np.isnat(times), np.nan, times.astype(np.int64))
    elif not is_text(cells.type):
        seconds = _from_numbers(cells.cast(pa.float64(), safe=False))
    elif (times := _from_iso(cells)) is not None:
        seconds = times.cast(pa.int64()).to_numpy(zero_copy_only=False)
    else:
        seconds = _from_text(normalised(cells), order)
    unreadable = seconds == _UNREADABLE
    findings.reject(unreadable, "is not a date" + f" in --date-order {order}" * bool(order))
    known = (seconds >= _FIRST_S) & (seconds < _LAST_S)
    findings.counts[IMPOSSIBLE] += int((~known & ~unreadable & ~np.isnan(seconds)).sum())
    return pa.array(np.where(known, seconds, 0).astype(np.int64), _SECONDS, mask=~known)


def _from_iso(cells: pa.Array) -> pa.Array | None:
    if (times := parses(cells, _SECONDS)) is not None:
        return times
    # What follows the seconds is a fraction or an offset. Anything else, such as PM, matters.
    tails = pc.utf8_slice_codeunits(cells, 19).unique()
    if pc.match_substring_regex(tails, r"^(\.\d+)?(Z|[+-]\d\d:?\d\d)?$").false_count:
        return None
    return parses(pc.utf8_slice_codeunits(cells, 0, 19), _SECONDS)


def _from_numbers(cells: pa.Array) -> Array:
    """A number's size tells what it counts: any other reading would give an impossible date."""
    n = cells.to_numpy(zero_copy_only=False)
    n = np.where(np.isinf(n), 0, n)
    seconds = np.select(
        [
            np.isnan(n),
            (n >= 10_000) & (n < 80_000),
            abs(n) < 3e7,
            abs(n) < 1e11,
            n < 1e14,
            n < 1e17,
        ],
        [n, np.round((n % 1e5 - _SPREADSHEET_EPOCH_DAYS) * _DAY_S), _UNKNOWN, n, n / 1e3, n / 1e6],
        n / 1e9,
    )
    for number in np.unique(n[(n >= 1826_00_00) & (n < 2100_00_00)]):
        seconds[n == number] = _day_start(f"{number:.0f}", "")
    return np.floor(seconds)


def _from_text(cells: pa.Array, order: str) -> Array:
    cells = pc.replace_substring_regex(cells, _COMPACT, r"\1-\2-\3 \4:\5:\6")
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
    return np.where(numeric, _from_numbers(numbers), seconds)


@lru_cache(1 << 16)
def _day_start(text: str, order: str) -> float:
    """The seconds from 1970 to a day's midnight. Runs once a distinct day."""
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", _FILLER.sub(" ", text))
    words = re.findall(r"[0-9]+|[^\s0-9/.,:年月日년월일-]+", text)
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    months = [n for n, m in enumerate(_MONTHS, 1) for w in words if len(w) > 2 and m.startswith(w)]
    if len(numbers) + len(months) != len(words) or len(months) > 1 or len(words) not in (2, 3):
        return _UNREADABLE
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
