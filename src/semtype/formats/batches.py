"""What a format hands to the reading stage: a header, and batches of cells with their lines."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array

BATCH_ROWS = 1 << 16
BATCH_BYTES = 1 << 22


class Reject(NamedTuple):
    """Why a row cannot be read. `column` is empty if the fault is the whole row's."""

    line: int
    problem: str
    column: str = ""
    value: str = ""


def excerpt(row: bytes | str) -> str:
    """Enough of a bad row or cell to know it by."""
    data = row[:500].encode(errors="backslashreplace") if isinstance(row, str) else row[:500]
    return data.decode(errors="backslashreplace")


@dataclass
class Batch:
    """Some rows under the file's own column names: text, or the types that the file stores."""

    columns: dict[str, pa.Array]
    lines: Array
    rejects: list[Reject] = field(default_factory=list)  # rows that are not in `columns`
    counts: Counter[str] = field(default_factory=Counter)
    left_out: int = 0  # other rows that are not in `columns`; `counts` says why

    def keep(self, mask: Array) -> None:
        """Drop the rows where `mask` is false."""
        if not mask.all():
            rows = np.flatnonzero(mask)
            self.columns = {name: cells.take(rows) for name, cells in self.columns.items()}
            self.lines = self.lines[rows]


Part = Callable[[], Batch]  # the work that is left to do on any thread


@dataclass
class Sheet:
    """An opened input. `parts(names)` reads it once, and need only supply those columns."""

    format: str
    header: list[str]
    parts: Callable[[Sequence[str]], Iterator[Part]]
    notes: list[str] = field(default_factory=list)
    unit: str = "line"  # what `Batch.lines` counts
    typed_by_hand: bool = False  # a cell such as NA stands for no value
    open_ended: bool = False  # later batches may bring columns that the header lacks
