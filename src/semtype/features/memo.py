"""Words and locations are worked out once, however many views and folds ask for them."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, unchunked
from semtype.core.tables import Events, Photos
from semtype.core.threads import ordered_map

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, repr=False)
class _Remembering(Events):
    """Events that keep what was derived from them. A subset asks the whole set."""

    whole: "_Remembering | None" = None
    rows: Array | None = None
    results: dict[Hashable, Any] = field(default_factory=dict)
    locks: dict[Hashable, Any] = field(default_factory=dict)

    def __getitem__(self, key: Any) -> "_Remembering":
        rows = np.atleast_1d(np.arange(len(self))[key])
        part = super().__getitem__(rows)
        parts = part.table, part.photos, part.offsets, part.photo_rows
        if self.rows is None:
            return _Remembering(*parts, whole=self, rows=rows)
        return _Remembering(*parts, whole=self.whole, rows=self.rows[rows])


def remembering(events: Events) -> Events:
    """The same events, for which, and for whose subsets, `derived` computes each result once."""
    if isinstance(events, _Remembering):
        return events
    return _Remembering(
        events.table, in_one_chunk(events.photos), events.offsets, events.photo_rows
    )


def in_one_chunk(photos: Photos) -> Photos:
    """Taking rows from a column of several chunks would copy all of it each time."""
    if all(column.num_chunks == 1 for column in photos.table.columns):
        return photos
    columns = list(ordered_map(unchunked, photos.table.columns, ahead=photos.table.num_columns))
    return replace(photos, table=pa.table(columns, photos.table.column_names))


def derived(events: Events, function: Callable[..., Result], *arguments: Hashable) -> Result:
    """`function(events, *arguments)`, remembered if the events remember.

    The result must have `take(rows)`, and each row must depend on its own event alone. Threads
    share it, so a sparse matrix in it must be sorted: SciPy's comparisons sort others in place.
    """
    if not isinstance(events, _Remembering):
        return function(events, *arguments)
    key = (function, *arguments)
    with events.locks.setdefault(key, threading.Lock()):
        if key not in events.results:
            if events.whole is None:
                events.results[key] = function(events, *arguments)
            else:
                of_all: Any = derived(events.whole, function, *arguments)
                events.results[key] = of_all.take(events.rows)
        return events.results[key]
