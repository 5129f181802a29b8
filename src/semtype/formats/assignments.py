"""Found events and their truth: which photo is in which event, as a table or in SED's forms."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core import arrays
from semtype.core.arrays import TEXT, joined
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Reading
from semtype.formats.grouping import codes_of
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions, with_keywords
from semtype.formats.reader import Request, condensed, gathered, read_tables
from semtype.formats.values.cells import matches, plain_text
from semtype.formats.writing import check_table_output, opened_output, write_table

SED_FORMS = ("sed2011", "sed2012", "sed2013")


def read_assignments(
    source: Source,
    *,
    options: ReadOptions | None = None,
    readings: list[Reading] | None = None,
    role: str = "events",
    **keywords: Any,
) -> pa.Table:
    """Read `event_id`, `photo_id` and, if there is one, `topic`: a row a photo of an event.

    Takes any events file that names photos, and SED's truth and run files. A row with no event
    id or no photo id is counted and left out. How each input was read is added to `readings`.
    """
    names = ("event_id", "photo_id", "photo_ids", "topic")
    request = Request(role, names, "photo_id", required=["event_id"])
    tables, found = read_tables(source, request, with_keywords(options, keywords))
    pairs = gathered(map(_pairs, tables, found))
    if readings is not None:
        readings += condensed(found)
    return pairs


def _pairs(rows: pa.Table, reading: Reading) -> pa.Table:
    table = rows.select([name for name in ("event_id", "topic") if name in rows.column_names])
    if "photo_ids" in rows.column_names:
        offsets, ids = arrays.list_parts(rows["photo_ids"])
        table = table.take(arrays.row_of_each(offsets))
    elif "photo_id" in rows.column_names or not reading.rows:
        ids = rows["photo_id"] if reading.rows else pa.array([], TEXT)
    else:
        advice = "Name it with --column photo_id=NAME."
        raise InputError(f"{reading.source}: no column photo_id or photo_ids was found. {advice}")
    whole = pc.and_(table["event_id"].is_valid(), ids.is_valid())
    pairs = table.add_column(1, "photo_id", ids).filter(whole)
    left_out = len(table) - len(pairs)
    reading.counts += Counter({"rows with no event id or no photo id, left out": left_out})
    return pairs


def assignments_form(path: PathLike | None, form: str | None = None) -> str | None:
    """The SED form to write, or None for a table. Call it early: it refuses an unknown ending."""
    ending = Path(path or "").suffix.lower().removeprefix(".")
    form = form or {"txt": "sed2011"}.get(ending) or (ending if ending in SED_FORMS else None)
    if form is None:
        check_table_output(path, places=False)
    elif form not in SED_FORMS:
        raise InputError(f"The SED forms are {', '.join(SED_FORMS)}, not {form!r}.")
    return form


def write_assignments(table: pa.Table, path: PathLike | None, form: str | None = None) -> None:
    """Write a table with `event_id` and `photo_id`: whole, or as a run file of MediaEval SED."""
    if (form := assignments_form(path, form)) is None:
        return write_table(table, path)
    photos, event = plain_text(table["photo_id"]), codes_of(table["event_id"])[0]
    for unfit in photos.filter(matches(photos.fill_null(""), r"[^\w@.:/-]|^[@-]|^\D*$")):
        advice = "Write a .csv file instead."
        raise InputError(f"SED's forms cannot hold the photo id {unfit.as_py()!r}. {advice}")
    if form == "sed2013":  # its events are numbers
        lines = joined(photos, "\t", pa.array(event + 1), "\n")
    else:
        order = np.argsort(event, stable=True)
        members = arrays.list_array(arrays.offsets_of(np.bincount(event)), photos.take(order))
        lines = joined(pc.binary_join(members, pa.scalar(",", TEXT)), "\n")
    with opened_output(path) as file:
        file.write(arrays.text_bytes(lines))
