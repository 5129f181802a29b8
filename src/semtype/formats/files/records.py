"""Rows that come as Python dicts, from XML and JSON, gathered into columns."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import Batch, Part, Reject, Sheet, Wanted, excerpt
from semtype.formats.files.streams import UNDECODABLE
from semtype.formats.values.cells import repaired

Record = dict[str, Any]


@dataclass
class Records:
    """Some rows of one input, and those that could not be read."""

    format: str = "JSON"
    undecodable: str = ""  # what to say of a row with bad bytes, once the input has shown some
    rows: list[Record] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    left_out: int = 0

    def add(self, line: int, row: Record | None) -> None:
        """Add a row, or count one that was left out for a reason in `counts`."""
        if row is None:
            self.left_out += 1
        elif self.undecodable and ascii(UNDECODABLE)[1:-1] in ascii(row):
            self.rejects.append(Reject(line, self.undecodable, "", excerpt(str(row))))
        else:
            self.rows.append(row)
            self.lines.append(line)

    def keys(self) -> list[str]:
        """The rows' keys, in order of first use."""
        keys = dict.fromkeys(chain.from_iterable(self.rows))
        if len(keys) > limits.KEYS:
            raise InputError(f"its rows have over {limits.KEYS:,} keys, the limit.")
        return [key for key in keys if key.isprintable()]  # Arrow takes no broken names

    def batch(self, wanted: Wanted) -> Batch:
        """The wanted keys as columns."""
        keys, lines = self.keys(), np.array(self.lines, np.int64)
        columns = {key: self._column([row.get(key) for row in self.rows]) for key in wanted(keys)}
        return Batch(columns, lines, self.rejects, self.counts, self.left_out, keys)

    def _column(self, values: list[Any]) -> pa.Array:
        kinds = set(map(type, values)) - {type(None)}
        try:
            if len(kinds) <= 1 or kinds == {int, float}:
                return pa.array(values, TEXT if kinds <= {str} else None)
        except (ValueError, TypeError, OverflowError, pa.ArrowException):
            pass  # mixed items, a huge number or half a surrogate pair
        raw = [v if v is None else _as_text(v).encode(errors="surrogatepass") for v in values]
        return repaired(pa.array(raw, pa.large_binary()).view(TEXT), self.counts)


def _as_text(value: Any) -> str:
    """A list becomes JSON, which a list column reads."""
    if isinstance(value, list):
        return json.dumps([str(item) for item in value if item is not None], ensure_ascii=False)
    return str(value)


def open_records(batches: Iterator[Records], unit: str) -> Sheet:
    """A sheet whose header is the keys of the first rows."""
    held = [Records()]
    while not held[-1].rows and len(held) < 8 and (records := next(batches, None)):
        held.append(records)

    def parts(wanted: Wanted) -> Iterator[Part]:
        return (partial(records.batch, wanted) for records in chain(held[1:], batches))

    return Sheet(held[-1].format, held[-1].keys(), parts, unit=unit, open_ended=True)
