"""What a format hands to the reader: a header, and batches of cells with their lines."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array

BATCH_ROWS = 1 << 16
BATCH_BYTES = 1 << 23
VIDEOS = "videos left out"


class Reject(NamedTuple):
    """Why a row cannot be read. `column` is empty if the fault is the whole row's."""

    line: int
    column: str
    value: str
    problem: str


def excerpt(row: bytes | str) -> str:
    """Enough of a bad row or cell to know it by."""
    data = row[:500].encode(errors="backslashreplace") if isinstance(row, str) else row[:500]
    return data.decode(errors="backslashreplace").rstrip("\r\n")


@dataclass
class Batch:
    """Some rows: text or the types that the file stores, until the reader has converted them."""

    columns: dict[str, pa.Array]
    lines: Array
    rejects: list[Reject] = field(default_factory=list)  # rows that are not in `columns`
    faults: dict[int, Reject] = field(default_factory=dict)  # rows that are yet to leave them
    counts: Counter[str] = field(default_factory=Counter)
    keys: list[str] = field(default_factory=list)  # of JSON and XML, where each row has its own
    line_count: int = 0  # if given, later batches number their lines from this one's end
    tag_separator: str | None = None  # if the converted tags are still one text a photo
    places: Counter[str] = field(default_factory=Counter)  # signs of swapped coordinates

    def reject(self, rows: Array, problem: str, columns: Sequence[str]) -> None:
        """Note that these rows cannot be read, for what they have in `columns`."""
        shown = (self.columns[column].take(rows).to_pylist() for column in columns)
        for row, *cells in zip(rows.tolist(), *shown, strict=True):
            value = excerpt(" ".join(str(cell) for cell in cells if cell is not None))
            self.faults.setdefault(row, Reject(self.lines[row], "+".join(columns), value, problem))

    def drop_rejected(self) -> None:
        """Take out the rows that `reject` was given."""
        if self.faults:
            self.keep(~np.isin(np.arange(len(self.lines)), list(self.faults)))
            self.rejects, self.faults = [*self.rejects, *self.faults.values()], {}

    def keep(self, mask: Array) -> None:
        """Drop the rows where `mask` is false."""
        if not mask.all():
            rows = np.flatnonzero(mask)
            self.columns = {name: cells.take(rows) for name, cells in self.columns.items()}
            self.lines = self.lines[rows]


Part = Callable[[], Batch]  # the work that is left to do on any thread
Wanted = Callable[[list[str]], list[str]]  # from the columns on offer to those to supply


@dataclass
class Sheet:
    """An opened input. `parts(wanted)` reads it, once."""

    format: str
    header: list[str]
    parts: Callable[[Wanted], Iterator[Part]]
    notes: list[str] = field(default_factory=list)
    unit: str = "line"  # what `Batch.lines` counts
    name: str = ""  # what messages call it
    open_ended: bool = False  # later batches may bring columns that the header lacks
    nowhere: tuple[int, ...] = (0,)  # as both latitude and longitude, these stand for no place
    first_row: list[str] = field(default_factory=list)  # where numbers stand in for a header
    separator: str | None = None  # between tags, where the format fixes it
    crs: Any = None  # as the input declares it
    # Columns whose leading rows were plain numbers or times. A format may supply the rest as such.
    kinds: dict[str, pa.DataType] = field(default_factory=dict)
