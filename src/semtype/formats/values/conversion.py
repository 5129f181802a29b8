"""One of semtype's columns from the file's: parsed, joined, and filled in from further sources."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, joined, list_parts, text_buffers
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import Batch, Reject
from semtype.formats.options import LISTS
from semtype.formats.values import cells as convert
from semtype.formats.values import coordinates, dates, lists
from semtype.formats.values.cells import Findings, is_text, mask_of
from semtype.formats.values.conventions import IDS, TIMES, UNUSED, Conventions


def prepare(batch: Batch, typed_by_hand: bool) -> None:
    """Give text one type, and take out the rows with a cell over the limit."""
    findings, within = Findings(), np.ones(len(batch.lines), bool)
    for column, cells in batch.columns.items():
        if is_text(cells.type) or pa.types.is_null(cells.type):
            cells = cells.cast(TEXT)
            if cells.nbytes > limits.CELL_BYTES:
                long = within & (np.diff(text_buffers(cells)[0]) > limits.CELL_BYTES)
                batch.rejects += [Reject(n, limits.LONG_CELL, column) for n in batch.lines[long]]
                within &= ~long
            cells = convert.as_written(cells, findings) if typed_by_hand else cells
        batch.columns[column] = cells
    batch.keep(within)
    batch.counts.update(findings.counts)


def column_of(
    name: str, sources: Sequence[tuple[str, ...]], batch: Batch, conventions: Conventions
) -> tuple[pa.Array, Findings]:
    """Each row's value from the first source that has one. Only then may others be unreadable."""
    values, findings = None, Findings()
    for source in sources:
        parts, found = [batch.columns[column] for column in source], Findings()
        choices = [conventions.choice((name, c), batch.columns[c]) for c in source]
        if name in TIMES and len(sources) > 1:  # with others to fall back on, ask no order
            choices[0] = choices[0] or dates.DOUBTFUL
        try:
            more = _converted(name, parts, choices, found, conventions.options.timezone)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            held = "lists" if is_list(parts[0].type) else "values"
            raise InputError(
                f"the column {source[0]!r} holds {held} that cannot be read as {name}. "
                f"Name another with --column {name}=NAME."
            ) from error
        if values is not None:
            more = pc.if_else(_filled(values) | mask_of(more.is_null()), values, more)
        findings.counts = found.counts if values is None else findings.counts
        values, findings.bad = more, findings.bad + found.bad
    assert values is not None
    if len(sources) > 1:
        findings.bad = [(rows[~_filled(values)[rows]], problem) for rows, problem in findings.bad]
    return values, findings


def _filled(values: pa.Array) -> Array:
    if is_list(values.type):
        values = values.value_lengths()
    numeric = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
    return mask_of(pc.greater(pc.abs(values), 0) if numeric else values.is_valid())


def _converted(
    name: str, parts: list[pa.Array], choices: list[str], findings: Findings, timezone: str | None
) -> pa.Array:
    if name in LISTS:
        pairs = zip(parts, choices, strict=True)
        values = lists.joined_lists([lists.to_list(p, findings, mark) for p, mark in pairs])
        if name == "tags":
            findings.reject(np.diff(list_parts(values)[0]) > limits.TAGS_A_PHOTO, limits.MANY_TAGS)
        return values
    if name == "point":
        first, second, _ = coordinates.halves(parts[0])
        unread = mask_of(parts[0].is_valid()) & np.isnan(first + second) & (choices[0] != UNUSED)
        findings.counts["cells that hold no point, read as no place"] = int(unread.sum())
        lat, lon = (first, second) if choices[0] == "latlon" else (second, first)
        unknown = pa.array(np.isnan(first + second) | (choices[0] == UNUSED))
        return pa.StructArray.from_arrays([lat, lon], ["lat", "lon"], mask=unknown)
    if name in TIMES:
        parts = list(map(convert.first_items, parts))
        cells = dates.joined_parts(parts) if len(parts) > 1 else parts[0]
        times = dates.to_time(cells, findings, choices[0], timezone)
        findings.counts[dates.IN_UTC] *= name == "taken"
        return times
    if name in ("lat", "lon", "accuracy"):
        numbers = coordinates.to_number(parts[0], findings)
        if name == "accuracy":
            return convert.without(
                numbers, mask_of(pc.greater(numbers, 16)) | (choices[0] == UNUSED)
            )
        return coordinates.in_hemisphere(numbers, parts[1], findings) if parts[1:] else numbers
    space = pa.scalar(" ", TEXT)
    parts = [
        pc.binary_join(lists.to_list(p, findings, ""), space) if is_list(p.type) else p
        for p in parts
    ]
    cells = parts[0]
    if len(parts) > 1:
        cells = convert.trimmed(joined(*(p.cast(TEXT).fill_null("") for p in parts), between=" "))
    elif name in IDS and is_text(cells.type) and choices[0]:
        cells = pc.replace_substring_regex(cells, r"\.0$", "")
    converters = {"title": convert.to_text, "description": convert.to_prose}
    return converters.get(name, convert.to_id)(cells, findings)
