"""Labels that a reviewer has corrected: in a file of predictions, or in a later file."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import Array, list_parts, row_of_each, unchunked
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Reading
from semtype.formats.event_types import type_key
from semtype.formats.reader import KEPT
from semtype.formats.values.cells import Findings, plain_text
from semtype.formats.values.lists import to_list


def are_predictions(reading: Reading) -> bool:
    """Whether a file is one that `predict` wrote."""
    return "confidence" in reading.unused and "event_id" in reading.columns


def with_reviewed_types(rows: pa.Table, reading: Reading, told: str | None) -> pa.Table:
    """Refuse rows whose `type` and `types` disagree, unless `--column types=` has chosen."""
    has_both = {KEPT + "type", KEPT + "types", "types"} <= set(rows.column_names)
    if not has_both or told not in (None, "type"):
        return rows
    several = to_list(unchunked(rows[KEPT + "types"]), Findings(), "|") if told else rows["types"]
    offsets, names = list_parts(several)
    single = plain_text(rows[KEPT + "type"])
    spellings = pa.concat_arrays([names, single.fill_null("")]).dictionary_encode()
    keys = np.unique(list(map(type_key, spellings.dictionary.to_pylist())), return_inverse=True)[1]
    keys, own = np.split(keys[spellings.indices], [len(names)])
    typed, labelled = np.diff(offsets) > 0, single.is_valid().to_numpy(zero_copy_only=False)
    if are_predictions(reading):  # which put `type` first
        differ = np.where(
            typed & labelled, np.append(keys, -1)[offsets[:-1]] != own, typed != labelled
        )
    else:
        row = row_of_each(offsets)
        differ = labelled & (np.bincount(row, keys == own[row], len(rows)) == 0)
        if told or not np.isin(own, keys).any():  # then `type` is of something else
            return rows
    if differ.any() and not told:
        example = rows.filter(differ).to_pylist()[0]
        raise InputError(
            f"{reading.source}: type and types disagree in {differ.sum():,} rows, as for event "
            f"{example.get('event_id', '')!r}. Say which to use: --column types=type if you "
            "corrected that column, or --column types=types."
        )
    types = pc.if_else(differ, rows["types"], several)  # the others keep their second types
    return rows.set_column(rows.column_names.index("types"), "types", types)


def describing_rows(event: Array, file: Array, readings: list[Reading], *, replace: bool) -> Array:
    """Which rows describe their event. The others only label one that another file describes."""
    ranks = np.zeros(len(readings), np.int64)
    for number, reading in enumerate(readings):
        bare = not reading.columns.keys() & PHOTO_COLUMNS.keys() - {"event_id"}
        if not reading.columns.keys() & {"photo_id", "photo_ids"}:
            is_later = are_predictions(reading) or (replace and number > 0)
            ranks[number] = len(readings) + 1 if bare else (number + 1) * is_later
    best = np.full(event.max(initial=0) + 1, len(readings) + 1)
    np.minimum.at(best, event, ranks[file])
    return ranks[file] == best[event]
