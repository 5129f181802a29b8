"""One of semtype's columns from the file's: parsed, joined, and filled in from further sources."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, joined
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import Batch
from semtype.formats.options import LISTS
from semtype.formats.values import coordinates, dates, lists
from semtype.formats.values.cells import Findings, mask_of, to_id, to_prose, to_text, without
from semtype.formats.values.conventions import TIMES, Conventions


def column_of(
    name: str, sources: Sequence[tuple[str, ...]], batch: Batch, conventions: Conventions
) -> tuple[pa.Array, Findings]:
    """Each row's value from the first source that has one. Only then may others be unreadable."""
    source, findings = sources[0], Findings()
    parts = [batch.columns[column] for column in source]
    # A time with no choice has others to fall back on, so its order is not asked for.
    choices = [conventions.chosen.get((name, c), dates.DOUBTFUL) for c in source]
    try:
        values = _converted(name, parts, choices, findings, conventions.options.timezone)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise InputError(
            f"the column {source[0]!r} holds {'lists' if is_list(parts[0].type) else 'values'} "
            f"that cannot be read as {name}. Name another with --column {name}=NAME."
        ) from error
    if len(sources) > 1 and not (filled := _filled(values)).all():
        others, found = column_of(name, sources[1:], batch, conventions)
        values = pc.if_else(filled | np.asarray(others.is_null()), values, others)
        bad = findings.bad + found.bad
        findings.bad = [(rows[~_filled(values)[rows]], problem) for rows, problem in bad]
        findings.counts[dates.IN_UTC] += min(found.counts[dates.IN_UTC], int((~filled).sum()))
    return values, findings


def _filled(values: pa.Array) -> Array:
    values = values.value_lengths() if is_list(values.type) else values
    numeric = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
    return mask_of(pc.greater(pc.abs(values), 0) if numeric else values.is_valid())


def _converted(
    name: str, parts: list[pa.Array], choices: list[str], findings: Findings, timezone: str | None
) -> pa.Array:
    cells, choice = parts[0], choices[0]
    if name in LISTS:
        pairs = zip(parts, choices, strict=True)
        values = lists.joined_lists([lists.to_list(part, findings, mark) for part, mark in pairs])
        if name == "tags":
            findings.reject(np.diff(values.offsets) > limits.TAGS_A_PHOTO, limits.MANY_TAGS)
        return values
    if name == "point":
        first, second, _ = coordinates.halves(cells)
        unknown = np.isnan(first + second)
        unread = int(unknown.sum()) - cells.null_count
        findings.counts["cells that hold no point, read as no place"] = unread
        halves = (first, second) if choice == "latlon" else (second, first)
        return pa.StructArray.from_arrays(halves, ["lat", "lon"], mask=pa.array(unknown))
    if name in TIMES:
        parts = list(map(lists.first_items, parts))
        cells = dates.joined_parts(parts) if len(parts) > 1 else parts[0]
        times = dates.to_time(cells, findings, choice, timezone)
        findings.counts[dates.IN_UTC] *= name == "taken"  # of an upload, nobody expects otherwise
        return times
    if name in ("lat", "lon") and len(parts) > 1:  # beside a side, a list is EXIF's three parts
        degrees = coordinates.to_number(_as_words(cells), findings)
        return coordinates.in_hemisphere(degrees, lists.first_items(parts[1]), findings)
    if name in ("lat", "lon", "accuracy"):
        numbers = coordinates.to_number(lists.first_items(cells), findings)
        return without(numbers, np.asarray(numbers) > 16) if name == "accuracy" else numbers
    cells = _as_words(cells)
    if len(parts) > 1:
        texts = (to_text(_as_words(part)).fill_null("") for part in parts)
        cells = pc.utf8_trim_whitespace(joined(*texts, between=" "))
    elif choice == ".0" and cells.type == TEXT:
        cells = pc.replace_substring_regex(cells, r"\.0$", "")
    if name == "title":
        return to_text(cells)
    return to_prose(cells, findings) if name == "description" else to_id(cells, findings)


def _as_words(cells: pa.Array) -> pa.Array:
    if not is_list(cells.type):
        return cells
    return pc.binary_join(lists.to_list(cells, Findings(), ""), pa.scalar(" ", TEXT))
