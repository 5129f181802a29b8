"""The pieces' events made one result, in which an event that a cut ran through is whole."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from semtype.core.arrays import (
    TEXT,
    Array,
    offsets_of,
    ranges_by_cost,
    row_of_each,
    take_rows,
    unchunked,
)
from semtype.core.segments import best_of, components, maxima, sums
from semtype.core.tables import Photos
from semtype.core.threads import ordered_map
from semtype.detect.found import Findings, FoundEvents, Placed, assemble, event_ids
from semtype.detect.pieces.spilling import AT_HOME, SHARED
from semtype.text.vocabulary import encode

_SAME_EVENT = 1 / 3  # of the smaller one's photos, that two pieces' events must share to be one
_ROWS_A_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Border:
    """Events that other pieces may have seen too. `placed` has a row for each of `photos`."""

    photos: pa.Table
    placed: Placed
    events: pa.Table


def split_findings(photos: Photos, findings: Findings) -> tuple[FoundEvents, Border]:
    """A piece's own events, and those on its border. One wholly in its overlap is another's."""
    placed, events = findings.placed, findings.events
    is_own, is_shared = (
        (maxima(placed.event, photos.values(name)[placed.rows], len(events)) > 0)[placed.event]
        for name in (AT_HOME, SHARED)
    )
    table = photos.table.drop_columns([AT_HOME, SHARED])

    def alone(kept: Array) -> tuple[pa.Table, Placed, pa.Table]:
        some = placed.filter(kept)
        used, event = np.unique(some.event, return_inverse=True)
        renumbered = Placed(np.arange(len(event)), event, some.score, some.reason.cast(TEXT))
        return table.take(some.rows), renumbered, events.take(used)

    inner, own, described = alone(is_own & ~is_shared)
    return _packed(assemble(Photos(inner), own, described, {})), Border(*alone(is_own & is_shared))


def join_borders(borders: list[Border]) -> FoundEvents:
    """Events that share enough photos are one, described by the piece that saw the most of it."""
    photos = Photos(pa.concat_tables(border.photos for border in borders))
    events = pa.concat_tables(border.events for border in borders)
    firsts = offsets_of([len(border.events) for border in borders])
    event = np.concatenate([b.placed.event + n for b, n in zip(borders, firsts, strict=False)])
    photo, ids = encode(photos.column("photo_id"))
    sizes = sums(event, None, len(events))
    keeper = best_of(photo, sizes[event], len(ids))
    pairs, shared = np.unique((event[keeper][photo] << 32) + event, return_counts=True)
    larger, smaller = pairs >> 32, pairs & 0xFFFFFFFF
    is_same = shared >= _SAME_EVENT * sizes[smaller]
    whole = components(larger[is_same], smaller[is_same], len(events))
    described_by = best_of(whole, sizes, len(events))[whole]
    score = np.concatenate([border.placed.score for border in borders])
    reason = pa.concat_arrays([border.placed.reason for border in borders])
    placed = Placed(keeper, described_by[event[keeper]], score[keeper], reason.take(keeper))
    return _packed(assemble(photos, placed, events, {}))


def _packed(part: FoundEvents) -> FoundEvents:
    """The part in a third of the memory, until `concatenate` unpacks it."""
    rows = part.assignments.drop_columns("event_id")
    reasons = unchunked(rows["reason"]).dictionary_encode()
    return replace(part, assignments=rows.set_column(rows.num_columns - 1, "reason", reasons))


def concatenate(parts: list[FoundEvents]) -> FoundEvents:
    """All the parts' events, numbered anew in order of time."""
    table = pa.concat_tables(part.table for part in parts)
    start = unchunked(table["start"]).to_numpy(zero_copy_only=False)
    order = np.argsort(start, kind="stable")
    firsts = offsets_of([len(part) for part in parts])
    part_of, offsets = row_of_each(firsts), offsets_of(table["photos"].to_numpy()[order])
    first_photos = offsets_of([len(part.photos) for part in parts])
    photo_rows, packed = np.empty(offsets[-1], np.int64), parts[0].assignments.schema
    plain = packed.set(len(packed) - 1, pa.field("reason", TEXT))

    def block(span: tuple[int, int]) -> pa.Table:
        """Each part is in order of time, so a span of the whole is a slice of each."""
        events = np.sort(order[span[0] : span[1]])
        numbers, begins, counts = np.unique(part_of[events], return_index=True, return_counts=True)
        slices, rows, sizes = [], [], []
        for number, first, count in zip(
            numbers, events[begins] - firsts[numbers], counts, strict=True
        ):
            part = parts[number]
            bounds = part.offsets[first : first + count + 1]
            slices.append(part.assignments.slice(bounds[0], bounds[-1] - bounds[0]).cast(plain))
            rows.append(part.photo_rows[bounds[0] : bounds[-1]] + first_photos[number])
            sizes.append(np.diff(bounds))
        wanted = events.searchsorted(order[span[0] : span[1]])
        ordered, positions = take_rows(offsets_of(np.concatenate(sizes)), wanted)
        photo_rows[offsets[span[0]] : offsets[span[1]]] = np.concatenate(rows)[positions]
        taken = pa.concat_tables(slices).take(positions)
        return taken.add_column(0, "event_id", event_ids(*span).take(row_of_each(ordered)))

    blocks = list(ordered_map(block, ranges_by_cost(offsets, _ROWS_A_BLOCK)))
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part.counts)
    return replace(
        parts[0],
        table=table.take(order).set_column(0, "event_id", event_ids(0, len(order))),
        photos=Photos(pa.concat_tables(part.photos.table for part in parts)),
        offsets=offsets,
        photo_rows=photo_rows,
        assignments=pa.concat_tables(
            blocks or [plain.insert(0, pa.field("event_id", TEXT)).empty_table()]
        ),
        lexicon_types=pa.concat_tables(part.lexicon_types for part in parts).take(order),
        counts=dict(counts),
    )
