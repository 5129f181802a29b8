"""Rows that come as Python dicts, from XML and JSON, gathered into columns."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT
from semtype.core.errors import InputError
from semtype.formats import limits
from semtype.formats.batches import Batch, Reject
from semtype.formats.columns import known_count
from semtype.formats.streams import repaired

Record = dict[str, Any]


@dataclass
class Records:
    """Some rows of one input, and those that could not be read."""

    source: str
    rows: list[Record] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    left_out: int = 0

    def add(self, line: int, row: Record | None) -> None:
        """Add a row, or count one that was left out for a reason in `counts`."""
        if row is None:
            self.left_out += 1
        else:
            self.rows.append(row)
            self.lines.append(line)

    def keys(self) -> list[str]:
        """The rows' keys, in order of first use."""
        keys: Record = {}
        for row in self.rows:
            keys.update(row)
        if len(keys) > limits.KEYS:
            raise InputError(f"{self.source}: its rows have over {limits.KEYS:,} keys, the limit.")
        return [key for key in keys if key.isprintable()]  # Arrow takes no broken names

    def batch(self, is_wanted: Callable[[str], bool]) -> Batch:
        """The wanted keys as columns."""
        columns = {
            key: self._column([row.get(key) for row in self.rows])
            for key in filter(is_wanted, self.keys())
        }
        lines = np.array(self.lines, np.int64)
        return Batch(columns, lines, self.rejects, self.counts, self.left_out)

    def _column(self, values: list[Any]) -> pa.Array:
        kinds = set(map(type, values)) - {type(None)}
        try:
            if kinds <= {str}:
                return pa.array(values, TEXT)
            if len(kinds) == 1 or kinds == {int, float}:
                return pa.array(values)
        except (ValueError, TypeError, OverflowError, pa.ArrowException):
            pass  # mixed items, a huge number or half a surrogate pair
        texts = [_as_text(value) for value in values]
        raw = [text and text.encode(errors="surrogatepass") for text in texts]
        return repaired(pa.array(raw, pa.large_binary()).view(TEXT), self.counts)


def _as_text(value: Any) -> str | None:
    """A list becomes JSON, which a list column reads."""
    if isinstance(value, list):
        return json.dumps([str(item) for item in value if item is not None], ensure_ascii=False)
    return None if value is None else str(value)


def wanted_keys(
    names: Sequence[str], header: Sequence[str], told: Iterable[str]
) -> Callable[[str], bool]:
    """Keys to turn into columns: those asked for, and late ones that the caller might want."""
    everything = set(names) >= set(header)
    return lambda key: (
        key in names or (key not in header and (everything or known_count([key], told) > 0))
    )
