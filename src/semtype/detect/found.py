"""The result of `detect_events` and `discover`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, list_array, offsets_of, row_of_each
from semtype.core.tables import Events, Photos
from semtype.detect.clocks import DAY, UNKNOWN, UPLOAD, read_clocks
from semtype.text.vocabulary import encode, hashes

_OF_EACH_PHOTO = ("topic", "venue", "date")


@dataclass(frozen=True, eq=False, repr=False)
class FoundEvents(Events):
    """Events that a model can type, in order of time.

    `table` has a row an event: `label, start, end, place, lat, lon, photos, photographers`, and
    from a query `topic, venue, date, scheduled`. `assignments` has a row for each of `photo_rows`:
    `event_id, photo_id, score, reason`, and from a query `topic, venue, date`.
    """

    assignments: pa.Table = field(kw_only=True)
    counts: Mapping[str, int] = field(kw_only=True)  # what was passed over or mended

    def lines(self) -> list[str]:
        """The result in plain words."""
        found = f"Found {len(self):,} {self._kind()} with {len(self.photo_rows):,}"
        details = [f"  {what}: {count:,}" for what, count in self.counts.items() if count]
        return [f"{found} of the {len(self.photos):,} photos.", *details]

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


def assemble(
    photos: Photos, placed: Placed, events: pa.Table, counts: Mapping[str, int]
) -> FoundEvents:
    """Number and describe those of `events` (`label, place, lat, lon`, ...) that have photos."""
    users = encode(photos.column("user"))[0]
    clocks = read_clocks(photos, users)
    times = photos.values("taken")[placed.rows]
    times[clocks.precision[placed.rows] > DAY] = np.datetime64("NaT", "s")
    seconds = times.astype(np.int64)
    used, event = np.unique(placed.event, return_inverse=True)
    order = np.argsort(hashes(photos.column("photo_id"))[placed.rows])
    order = order[np.lexsort((seconds[order], event[order]))]
    start, end = _spans(times[order], event[order], len(used))

    by_time = np.argsort(start, kind="stable")
    event = np.argsort(by_time)[event]
    order = order[np.argsort(event[order], kind="stable")]
    rows, event, events = placed.rows[order], event[order], events.take(used[by_time])
    sizes = np.bincount(event, minlength=len(used))
    seen = np.unique(((event << 32) + users[rows])[users[rows] >= 0])
    people = np.bincount(seen >> 32, minlength=len(used))
    ids = text("e", np.arange(1, len(used) + 1))
    described = {
        "event_id": ids,
        "types": list_array(np.zeros(len(used) + 1, np.int64), pa.array([], TEXT)),
        "label": events["label"],
        "start": pa.array(start[by_time], mask=np.isnat(start[by_time])),
        "end": pa.array(end[by_time], mask=np.isnat(end[by_time])),
        **{name: events[name] for name in ("place", "lat", "lon")},
        "photos": sizes,
        "photographers": pa.array(people, mask=people == 0),
    }
    table = pa.table(described | {n: events[n] for n in events.column_names if n not in described})
    assignments = {
        "event_id": ids.take(event),
        "photo_id": photos.column("photo_id").take(rows),
        "score": placed.score[order].round(3),
        "reason": placed.reason.take(order).cast(TEXT),
        **{name: table[name].take(event) for name in _OF_EACH_PHOTO if name in table.column_names},
    }
    undated = {
        "photos with no usable date": int((clocks.precision >= UPLOAD).sum()),
        "of those, with no upload time either": int((clocks.precision == UNKNOWN).sum()),
        "of those with no usable date, placed all the same": int(np.isnat(times).sum()),
    }
    return FoundEvents(
        table, photos, offsets_of(sizes), rows, photos.readings,
        assignments=pa.table(assignments), counts={**counts, **undated},
    )  # fmt: skip


def _spans(times: Array, event: Array, count: int) -> tuple[Array, Array]:
    """Each event's first and last time, less those so far out that the clock must be wrong."""
    times, event = times[~np.isnat(times)], event[~np.isnat(times)]
    offsets = offsets_of(np.bincount(event, minlength=count))
    padded, sizes = np.append(times, np.datetime64("NaT", "s")), np.diff(offsets)
    low, high = padded[offsets[:-1] + sizes // 4], padded[offsets[:-1] + sizes * 3 // 4]
    margin = (high - low) + np.timedelta64(2, "h")
    row = row_of_each(offsets)
    early = np.bincount(row[times < (low - margin)[row]], minlength=count)
    late = np.bincount(row[times > (high + margin)[row]], minlength=count)
    first, last = offsets[:-1] + early, offsets[1:] - 1 - late
    return padded[np.where(sizes > 0, first, -1)], padded[np.where(sizes > 0, last, -1)]


def text(*parts: str | Array | pa.Array, where: Array | None = None) -> pa.Array:
    """Strings and columns joined row by row; null where a column is, or `where` is false."""
    columns = [pa.scalar(p, TEXT) if isinstance(p, str) else pa.array(p).cast(TEXT) for p in parts]
    joined = pc.binary_join_element_wise(*columns, pa.scalar("", TEXT))
    return joined if where is None else pc.if_else(where, joined, pa.scalar(None, TEXT))


def clauses(*columns: pa.Array, separator: str = "; ") -> pa.Array:
    """Each row's strings that are not null, joined."""
    ahead = [text(separator, column).fill_null("") for column in columns]
    return pc.utf8_slice_codeunits(text(*ahead), len(separator))


def words_at(vocabulary: pa.Array, terms: Array) -> pa.Array:
    """The terms as text; null for -1."""
    return vocabulary.take(pa.array(terms, mask=terms < 0))
