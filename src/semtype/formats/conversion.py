"""One batch from the file's columns to semtype's: parsed, checked, and bad rows set aside."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, is_list, list_parts, text_buffers
from semtype.core.errors import InputError
from semtype.formats import cells as convert
from semtype.formats import limits
from semtype.formats.batches import Batch, Reject, excerpt
from semtype.formats.cells import Findings, is_text
from semtype.formats.columns import Matched
from semtype.formats.conventions import IDS, TIMES
from semtype.formats.dates import to_time
from semtype.formats.lists import joined_lists, to_list
from semtype.formats.options import LISTS
from semtype.formats.places import checked_places

KEPT = "kept "  # before the name of a column that is passed on as the file has it
_CONVERTERS = {
    "photo_id": convert.to_id,
    "event_id": convert.to_id,
    "user": convert.to_id,
    "topic": convert.to_id,
    "lat": convert.to_number,
    "lon": convert.to_number,
    "accuracy": convert.to_number,
    "title": convert.to_text,
    "description": convert.to_prose,
}


@dataclass
class Rows:
    """Converted rows, the line of each, and what happened to the batch that they came from."""

    table: pa.Table
    lines: Array
    rejects: list[Reject]
    counts: Counter[str]
    places: Counter[str] = field(default_factory=Counter)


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
    name: str, columns: list[str], batch: Batch, choice: Callable[[str, str], str]
) -> tuple[pa.Array, Findings]:
    """One of semtype's columns from the file's columns that make it up."""
    findings, parts = Findings(), [batch.columns[column] for column in columns]
    try:
        if name in LISTS:
            pairs = zip(columns, parts, strict=True)
            values = joined_lists([to_list(p, findings, choice(name, c)) for c, p in pairs])
            if name == "tags":
                crowded = np.diff(list_parts(values)[0]) > limits.TAGS_A_PHOTO
                findings.reject(crowded, f"has over {limits.TAGS_A_PHOTO:,} tags, the limit")
            return values, findings
        cells = _joined(parts, name in TIMES) if len(parts) > 1 else parts[0]
        if name in TIMES:
            return to_time(cells, findings, choice(name, columns[0])), findings
        if is_list(cells.type) and name in ("title", "description"):
            cells = pc.binary_join(to_list(cells, findings, ""), pa.scalar(" ", TEXT))
        if name in IDS and is_text(cells.type) and len(parts) == 1 and choice(name, columns[0]):
            cells = pc.replace_substring_regex(cells, r"\.0$", "")
        return _CONVERTERS[name](cells, findings), findings
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise InputError(
            f"the column {columns[0]!r} holds {parts[0].type}, which cannot be read as {name}. "
            f"Name another with --column {name}=NAME, or none with --column {name}=."
        ) from error


def _joined(parts: list[pa.Array], is_time: bool) -> pa.Array:
    texts = [part.cast(TEXT) for part in parts]
    if is_time:  # a day stored as its midnight, then a time of day
        texts[0] = pc.replace_substring_regex(texts[0], r"[T ]00:00:00(\.0+)?$", "")
    filled = [text.fill_null("") for text in texts]
    joined = convert.trimmed(pc.binary_join_element_wise(*filled, pa.scalar(" ", TEXT)))
    absent = texts[0].is_null() if is_time else pc.equal(joined, "")
    return convert.without(joined, convert.mask_of(absent))


def convert_batch(
    batch: Batch,
    matched: Matched,
    choice: Callable[[str, str], str],
    kept: Mapping[str, pa.Array],
) -> Rows:
    """Convert the matched columns, and add `kept`."""
    values, counts, places = {}, batch.counts, Counter[str]()
    rejects: dict[int, Reject] = {}
    for name, columns in matched.items():
        values[name], findings = column_of(name, columns, batch, choice)
        counts.update(findings.counts)
        for rows, problem in findings.bad:
            shown = zip(*(batch.columns[c].take(rows).to_pylist() for c in columns), strict=True)
            for row, cells in zip(rows, shown, strict=True):
                value = excerpt(" ".join(str(cell) for cell in cells if cell is not None))
                line = int(batch.lines[row])
                rejects.setdefault(row, Reject(line, problem, "+".join(columns), value))
    result = Batch(values | {KEPT + name: cells for name, cells in kept.items()}, batch.lines)
    if rejects:
        result.keep(~np.isin(np.arange(len(batch.lines)), list(rejects)))
    values = result.columns
    if "lat" in values and "lon" in values:
        values["lat"], values["lon"] = checked_places(values["lat"], values["lon"], counts, places)
    return Rows(pa.table(values), result.lines, [*batch.rejects, *rejects.values()], counts, places)
