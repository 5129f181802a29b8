"""Found events and their truth: which photo is in which event, as a table or in SED's forms."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, list_array, list_parts, offsets_of, row_of_each, unchunked
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Reading
from semtype.formats.grouping import codes_of
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions, with_keywords
from semtype.formats.photos import gathered
from semtype.formats.reader import Request, Rows, condensed, read_rows
from semtype.formats.writing import check_table_output, opened_output, write_table

SED_FORMS = ("sed2011", "sed2012", "sed2013")
_INCOMPLETE = "rows with no event id or no photo id, left out"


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
    request = Request(role, names, "photo_id", ("event_id",), sed_runs=True)
    found: list[Reading] = []
    tables = list(read_rows(source, request, with_keywords(options, keywords), found, _pairs))
    for reading in found:
        if reading.rows and not {"photo_id", "photo_ids"} & reading.columns.keys():
            raise InputError(
                f"{reading.source}: no column photo_id or photo_ids was found. "
                "Name it with --column photo_id=NAME."
            )
    if readings is not None:
        readings += condensed(found)
    return gathered(tables)


def _pairs(rows: Rows) -> pa.Table:
    table = rows.table
    if {"event_id", "photo_ids"} <= set(table.column_names):
        offsets, ids = list_parts(table["photo_ids"])
        table = table.select([n for n in ("event_id", "topic") if n in table.column_names])
        table = table.take(row_of_each(offsets)).add_column(1, "photo_id", ids)
    if not {"event_id", "photo_id"} <= set(table.column_names):
        rows.counts[_INCOMPLETE] += len(table)
        return pa.table(dict.fromkeys(["event_id", "photo_id"], pa.array([], TEXT)))
    whole = table.filter(pc.and_(table["event_id"].is_valid(), table["photo_id"].is_valid()))
    rows.counts[_INCOMPLETE] += len(table) - len(whole)
    return whole


def assignments_form(path: PathLike | None, form: str | None = None) -> str | None:
    """The SED form to write, or None for a table. Call it early: it refuses an unknown ending.

    Unless `form` says which, a name that ends in `.txt` or `.sed2011` asks for an event a line,
    and one that ends in `.sed2013` for 2013's run.
    """
    ending = Path(path or "").suffix.lower().removeprefix(".")
    form = form or {"txt": "sed2011"}.get(ending) or (ending if ending in SED_FORMS else None)
    if form is None:
        check_table_output(path, places=False)
    elif form not in SED_FORMS:
        raise InputError(f"The SED forms are {', '.join(SED_FORMS)}, not {form!r}.")
    return form


def write_assignments(table: pa.Table, path: PathLike | None, form: str | None = None) -> None:
    """Write a table with `event_id` and `photo_id`: whole, or as a run file of MediaEval SED."""
    form = assignments_form(path, form)
    if form is None:
        write_table(table, path)
        return
    photos = unchunked(table["photo_id"]).cast(TEXT)
    unfit = pc.match_substring_regex(photos, r"[^\w@.:/-]|^[@-]|^\D*$").fill_null(True)
    if unfit.true_count:
        raise InputError(
            f"SED's forms cannot hold the photo id {photos.filter(unfit)[0].as_py()!r}. "
            "Write a .csv file instead."
        )
    event, ids = codes_of(table["event_id"])
    if form == "sed2013":  # its events are numbers
        numbers = pa.array(event + 1).cast(TEXT)
        lines = pc.binary_join_element_wise(photos, numbers, pa.scalar("\t", TEXT))
    else:
        offsets = offsets_of(np.bincount(event, minlength=len(ids)))
        members = list_array(offsets, photos.take(np.argsort(event, stable=True)))
        lines = pc.binary_join(members, pa.scalar(",", TEXT))
    text = pc.binary_join(list_array(offsets_of([len(lines)]), lines), pa.scalar("\n", TEXT))
    with opened_output(path) as file:
        file.write(text[0].as_buffer().to_pybytes() + b"\n" * bool(len(lines)))
