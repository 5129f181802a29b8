"""The column tables that pass between packages: photos, events, and how they were read."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, TEXT_LIST, Array, frozen, take_rows, unchunked

PHOTO_COLUMNS = {
    "photo_id": TEXT,
    "user": TEXT,
    "taken": pa.timestamp("s"),  # the local wall clock; a bare date is its midnight
    "uploaded": pa.timestamp("s"),
    "lat": pa.float64(),
    "lon": pa.float64(),
    "title": TEXT,
    "description": TEXT,
    "tags": TEXT_LIST,
    "accuracy": pa.float64(),
    "event_id": TEXT,
}


@dataclass
class Reading:
    """How one input was understood, and a count of everything dropped or changed on the way."""

    source: str
    format: str = ""
    rows: int = 0
    columns: dict[str, str] = field(default_factory=dict)  # semtype's name -> the file's
    notes: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # what happened -> how often
    unused: list[str] = field(default_factory=list)  # the file's other columns

    def lines(self) -> list[str]:
        """The reading in plain words."""
        columns = [n if n == theirs else f"{n}={theirs}" for n, theirs in self.columns.items()]
        details = [f"columns: {', '.join(columns)}"] if columns else []
        details += self.notes
        details += [f"{what}: {count:,}" for what, count in self.counts.items() if count]
        return [f"{self.source}: {self.format}, {self.rows:,} rows", *(f"  {d}" for d in details)]


@dataclass(frozen=True, eq=False, repr=False)
class Photos:
    """A row a photo. `table` has those of `PHOTO_COLUMNS` that the input had; unknown is null.

    `lat` and `lon` are both valid or both null. Where `tag_separator` is given, `tags` is not yet
    split on it, and so is one text a photo.
    """

    table: pa.Table
    readings: tuple[Reading, ...] = ()
    tag_separator: str | None = None

    def __len__(self) -> int:
        return self.table.num_rows

    def __repr__(self) -> str:
        return f"<Photos: {len(self):,} rows of {', '.join(self.table.column_names)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    def has(self, name: str) -> bool:
        """Whether any photo has a value in this column."""
        return name in self.table.column_names and self.table[name].null_count < len(self)

    def column(self, name: str) -> pa.Array:
        """A column as one Arrow array; all null if the input lacked it."""
        if name in self.table.column_names:
            return unchunked(self.table[name])
        return pa.nulls(len(self), PHOTO_COLUMNS[name])

    def values(self, name: str) -> Array:
        """A column of numbers or times as a read-only array; unknown is NaN or NaT."""
        return frozen(self.column(name).to_numpy(zero_copy_only=False))

    def take(self, rows: Array) -> "Photos":
        """The photos at these positions."""
        return Photos(self.table.take(rows), (), self.tag_separator)


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """A row an event, each with its photos.

    `table` has `event_id`, `types` (a sorted list, empty where unknown) and the input's other
    columns. Event `i` has the photos `photo_rows[offsets[i]:offsets[i + 1]]` of `photos`; a photo
    of two events is one row. Indexing works as scikit-learn needs it to, and copies no photos.
    """

    table: pa.Table
    photos: Photos
    offsets: Array
    photo_rows: Array
    readings: tuple[Reading, ...] = ()

    def __len__(self) -> int:
        return self.table.num_rows

    def __repr__(self) -> str:
        return f"<Events: {len(self):,} events, {len(np.unique(self.photo_rows)):,} photos>"

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def ids(self) -> pa.Array:
        return unchunked(self.table["event_id"])

    @property
    def types(self) -> pa.Array:
        return unchunked(self.table["types"])

    def __getitem__(self, key: Any) -> "Events":
        """The events at a position, a slice, some positions or a mask."""
        rows = np.atleast_1d(np.arange(len(self))[key])
        offsets, positions = take_rows(self.offsets, rows)
        return Events(self.table.take(rows), self.photos, offsets, self.photo_rows[positions])

    def photo_column(self, name: str) -> pa.Array:
        """A column of the photos, event after event, so that `offsets` delimits it."""
        return self.photos.column(name).take(self.photo_rows)

    def photo_values(self, name: str) -> Array:
        """`Photos.values`, event after event, so that `offsets` delimits it."""
        return frozen(self.photos.values(name)[self.photo_rows])
