"""The result of `detect_events` and `discover`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined, list_array, offsets_of, unchunked
from semtype.core.segments import distinct_counts, maxima, quantiles
from semtype.core.tables import Events, Photos
from semtype.detect.outings.clocks import DAY, UNKNOWN, UPLOAD, read_clocks
from semtype.text.vocabulary import encode, hashes

_OF_EACH_PHOTO = ("topic", "venue", "date")
TYPE_COLUMNS = ["type", "confidence"]
_SLACK_SECONDS = 2 * 3600
UNDATED_PLACED = "of those with no usable date, placed all the same"


@dataclass(frozen=True, eq=False, repr=False)
class FoundEvents(Events):
    """Events that a model can type, in order of time.

    `table` has a row an event: `label, start, end, place, lat, lon, photos, photographers,
    probability`, and from a query `topic, venue, date, scheduled`. `assignments` has a row for each
    of `photo_rows`: `event_id, photo_id, score, reason`, and from a query `topic, venue, date`.
    Of a collection that was searched in pieces, `photos` keeps only those of the events.
    """

    assignments: pa.Table = field(kw_only=True)
    lexicon_types: pa.Table = field(kw_only=True)  # `type` and `confidence`, a row an event
    photos_searched: int = field(kw_only=True)
    counts: Mapping[str, int] = field(kw_only=True)  # what was passed over or mended
    geotag_sample: Photos | None = field(kw_only=True, default=None)  # if searched in pieces
    notes: tuple[str, ...] = field(kw_only=True, default=())  # why nothing was found

    def lines(self) -> list[str]:
        """The result in plain words."""
        found = f"Found {len(self):,} {self._kind()} with {len(self.photo_rows):,}"
        details = [f"  {what}: {count:,}" for what, count in self.counts.items() if count]
        return [f"{found} of the {self.photos_searched:,} photos.", *details, *self.notes]

    def _kind(self) -> str:
        everything = "is_event" in self.table.column_names
        return ("group" if everything else "event") + "s" * (len(self) != 1)


@dataclass(frozen=True, eq=False)
class Placed:
    """Photos (by row), each with its event, a score from 0 to 1 and a reason."""

    rows: Array
    event: Array
    score: Array
    reason: pa.Array

    @classmethod
    def nothing(cls) -> "Placed":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), pa.array([], TEXT))

    def filter(self, kept: Array) -> "Placed":
        return Placed(self.rows[kept], self.event[kept], self.score[kept], self.reason.filter(kept))


@dataclass(frozen=True, eq=False)
class Findings:
    """What a search of some photos gives, before `assemble`."""

    placed: Placed
    events: pa.Table
    likeliest: float | None  # the highest probability of any group with enough photos


def count_undated(photos: Photos) -> dict[str, int]:
    """For `FoundEvents.counts`."""
    precision = read_clocks(photos).precision
    return {
        "photos with no usable date": int((precision >= UPLOAD).sum()),
        "of those, with no upload time either": int((precision == UNKNOWN).sum()),
    }


def assemble(
    photos: Photos, placed: Placed, events: pa.Table, counts: Mapping[str, int]
) -> FoundEvents:
    """Number and describe those of `events` that have photos.

    `events` has `label, place, lat, lon, probability, type, confidence` and any further columns.
    """
    columns = [
        n for n in ("photo_id", "user", "taken", "uploaded") if n in photos.table.schema.names
    ]
    own = Photos(photos.table.select(columns)).take(placed.rows)
    seconds = own.values("taken").astype(np.int64).astype(float)
    seconds[read_clocks(own).precision > DAY] = np.nan
    used, event = np.unique(placed.event, return_inverse=True)
    start, end = _spans(seconds, event, len(used))

    by_time = np.argsort(start, kind="stable")
    event, events = np.argsort(by_time)[event], events.take(used[by_time])
    order = np.argsort(hashes(own.column("photo_id")))
    order = order[np.lexsort((seconds[order], event[order]))]
    users = encode(own.column("user"))[0]
    people = distinct_counts(np.where(users >= 0, event, -1), users, len(used))
    sizes, event = np.bincount(event, minlength=len(used)), event[order]
    ids, start = event_ids(0, len(used)), _timestamps(start[by_time])
    described = {
        "event_id": ids,
        "types": list_array(np.zeros(len(used) + 1, np.int64), pa.array([], TEXT)),
        "label": pc.coalesce(events["label"], text("Photos of ", start.cast(pa.date32()))),
        "start": start,
        "end": _timestamps(end[by_time]),
        **{name: events[name] for name in ("place", "lat", "lon")},
        "photos": sizes,
        "photographers": pa.array(people, mask=people == 0),
    }
    further = [name for name in events.column_names if name not in [*described, *TYPE_COLUMNS]]
    table = pa.table(described | {name: events[name] for name in further})
    assignments = {
        "event_id": ids.take(event),
        "photo_id": own.column("photo_id").take(order),
        "score": placed.score[order].round(3),
        "reason": unchunked(placed.reason).take(order).cast(TEXT),
        **{name: table[name].take(event) for name in _OF_EACH_PHOTO if name in table.column_names},
    }
    return FoundEvents(
        table, photos, offsets_of(sizes), placed.rows[order], photos.readings,
        assignments=pa.table(assignments), lexicon_types=events.select(TYPE_COLUMNS),
        photos_searched=len(photos),
        counts={**counts, UNDATED_PLACED: int(np.isnan(seconds).sum())},
    )  # fmt: skip


def event_ids(start: int, stop: int) -> pa.Array:
    """The ids of the events at these positions."""
    return text("e", np.arange(start, stop) + 1)


def _spans(seconds: Array, event: Array, count: int) -> tuple[Array, Array]:
    """Each event's first and last time, less those so far out that the clock must be wrong."""
    low, high = quantiles(event, seconds, count, [0.25, 0.75])[:, event]
    margin = high - low + _SLACK_SECONDS
    event = np.where((seconds >= low - margin) & (seconds <= high + margin), event, -1)
    return -maxima(event, -seconds, count, np.nan), maxima(event, seconds, count, np.nan)


def _timestamps(seconds: Array) -> pa.Array:
    return pa.array(np.nan_to_num(seconds).astype("M8[s]"), mask=np.isnan(seconds))


def text(*parts: str | Array | pa.Array, where: Array | None = None) -> pa.Array:
    """Strings and columns joined row by row; null where a column is, or `where` is false."""
    whole = joined(*(pa.array(part) if isinstance(part, np.ndarray) else part for part in parts))
    return whole if where is None else pc.if_else(where, whole, pa.scalar(None, TEXT))


def clauses(*columns: pa.Array, separator: str = "; ") -> pa.Array:
    """Each row's strings that are not null, joined; null if it has none."""
    ahead = [text(separator, column).fill_null("") for column in columns]
    whole = pc.utf8_slice_codeunits(text(*ahead), len(separator))
    return pc.if_else(pc.equal(whole, ""), pa.scalar(None, TEXT), whole)


def words_at(vocabulary: pa.Array, terms: Array) -> pa.Array:
    """The terms as text; null for -1."""
    return vocabulary.take(pa.array(terms, mask=terms < 0))
