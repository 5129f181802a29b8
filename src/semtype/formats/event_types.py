"""Events' types: one spelling for each, and which row's count where several give them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, list_array, list_parts, row_of_each, unchunked
from semtype.core.errors import InputError
from semtype.core.segments import best_of, members
from semtype.core.tables import Events, Reading
from semtype.formats.grouping import codes_of, links_by_event
from semtype.formats.options import ReadOptions
from semtype.formats.reader import KEPT
from semtype.formats.values.cells import Findings, plain_text
from semtype.formats.values.lists import to_list


def type_key(name: str) -> str:
    """What two spellings of one type have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def unified_types(types: pa.Array, preferred: Iterable[str] = ()) -> tuple[pa.Array, int]:
    """Sorted lists with no repeats, and the number of labels respelled.

    A type gets its spelling in `preferred`, or else its most frequent one.
    """
    offsets, labels = list_parts(types)
    codes, distinct = codes_of(labels.cast(TEXT))
    found, uses = np.array(distinct.to_pylist(), object), np.bincount(codes)
    spelling = {type_key(name): name for name in preferred}
    for _, name in sorted(zip(-uses, found, strict=True)):
        spelling.setdefault(type_key(name), unicodedata.normalize("NFC", name))
    spelled = np.array([spelling[type_key(name)] for name in found], object)
    names, ranks = np.unique(spelled, return_inverse=True)
    offsets, ranks = links_by_event(row_of_each(offsets), ranks[codes], len(types))
    return list_array(offsets, pa.array(names, TEXT).take(ranks)), int(uses @ (spelled != found))


def respelled(events: Events, names: Iterable[str]) -> Events:
    """The events with their types spelled as in `names`, such as a model's."""
    position, types = events.table.column_names.index("types"), unified_types(events.types, names)
    return replace(events, table=events.table.set_column(position, "types", types[0]))


def type_counts(types: pa.Array) -> Counter[str]:
    """How many events have each type, the most frequent first."""
    counts = [(-row["counts"], row["values"]) for row in types.flatten().value_counts().to_pylist()]
    return Counter({name: -count for count, name in sorted(counts)})


def are_predictions(reading: Reading) -> bool:
    """Whether a file is one that `predict` wrote."""
    return "confidence" in reading.unused and "event_id" in reading.columns


def with_reviewed_types(rows: pa.Table, reading: Reading, told: str | None) -> pa.Table:
    """Refuse rows whose `type` and `types` disagree, unless `--column types=` has chosen."""
    has_both = {KEPT + "type", KEPT + "types", "types"} <= {*rows.column_names}
    if not has_both or told not in (None, "type"):
        return rows
    several = to_list(unchunked(rows[KEPT + "types"]), Findings(), "|") if told else rows["types"]
    (offsets, names), single = list_parts(several), plain_text(rows[KEPT + "type"]).fill_null("")
    codes, spellings = codes_of(pa.concat_arrays([names, single, pa.array([""], TEXT)]))
    keys = np.unique(list(map(type_key, spellings.to_pylist())), return_inverse=True)[1][codes]
    listed, own, row = keys[: len(names)], keys[len(names) : -1], row_of_each(offsets)
    if are_predictions(reading):  # which list `type` first
        differ = own != np.where(np.diff(offsets), keys[offsets[:-1]], keys[-1])
    elif told or not np.isin(own, listed).any():  # then `type` is of something else
        return rows
    else:
        differ = (own != keys[-1]) & (np.bincount(row, listed == own[row], len(rows)) == 0)
    if differ.any() and not told:
        raise InputError(
            f"{reading.source}: type and types disagree in {differ.sum():,} rows, first in line "
            f"{rows['line'][differ.argmax()]}. Say which to use: --column types=type if you "
            "corrected that column, or --column types=types."
        )
    types = pc.if_else(differ, rows["types"], several)  # the others keep their second types
    return rows.set_column(rows.column_names.index("types"), "types", types)


def types_by_event(
    rows: pa.Table, event: Array, count: int, readings: list[Reading], options: ReadOptions
) -> pa.Array:
    """Each event's types, from those of its rows that give any."""
    if "types" not in rows.column_names:
        return list_array(np.zeros(count + 1, np.int64), pa.array([], TEXT))
    types, changed = unified_types(unchunked(rows["types"]))
    readings[-1].counts += Counter({"type names put in their most frequent spelling": changed})
    if options.merge_types:
        starts, order = members(event, count)
        offsets, labels = list_parts(types.take(order))
        return unified_types(list_array(offsets[starts], labels))[0]
    written, file = pc.binary_join(types, pa.scalar("|", TEXT)), rows["input"].to_numpy()
    authority = (np.diff(types.offsets) > 0) * (1 + file * options.replace_types)
    chosen = best_of(event, authority, count)
    differ = (authority > 0) & np.asarray(pc.not_equal(written, written.take(chosen[event])))
    for row in np.flatnonzero(differ & (authority == authority[chosen[event]]))[:1]:
        pair, lines = [chosen[event[row]], row], rows["line"]
        shown = (f"'{written[r]}' ({readings[file[r]].source}, line {lines[r]})" for r in pair)
        later = ", or --replace-types if the later file corrects them" if np.ptp(file[pair]) else ""
        raise InputError(
            f"The rows of event '{rows['event_id'][row]}' disagree on its types: "
            f"{' and '.join(shown)}. Give --merge-types if it has them all{later}. If they are "
            "different events, name their ids with --column event_id=NAME, or make each row an "
            "event with --column event_id=."
        )
    readings[-1].counts["events whose types a later file replaced"] = len({*event[differ]})
    return types.take(chosen)
