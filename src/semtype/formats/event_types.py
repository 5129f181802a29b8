"""Type names: one spelling for those that differ only in case, spacing or Unicode form."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, list_array, list_parts, offsets_of, row_of_each
from semtype.core.tables import Events


def type_key(name: str) -> str:
    """What two spellings of one type have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def unified_types(types: pa.Array, preferred: Iterable[str] = ()) -> tuple[pa.Array, int]:
    """Sorted lists with no repeats, and the number of labels respelled.

    A type gets its spelling in `preferred`, or else its most frequent one.
    """
    offsets, labels = list_parts(types)
    encoded = labels.cast(TEXT).dictionary_encode()
    codes, found = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    uses = np.bincount(codes, minlength=len(found))
    spelling = {type_key(name): name for name in preferred}
    for _, name in sorted(zip(-uses, found, strict=True)):
        spelling.setdefault(type_key(name), unicodedata.normalize("NFC", name))
    respelled = [spelling[type_key(name)] for name in found]
    rank = {name: number for number, name in enumerate(sorted(set(respelled)))}
    codes = np.array([rank[name] for name in respelled], np.int64)[codes]
    pairs = np.sort(row_of_each(offsets) * len(rank) + codes)
    rows, codes = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(len(rank), 1))
    offsets = offsets_of(np.bincount(rows, minlength=len(types)))
    changed = sum(int(n) for n, old, new in zip(uses, found, respelled, strict=True) if old != new)
    return list_array(offsets, pa.array(list(rank), TEXT).take(codes)), changed


def respelled(events: Events, names: Iterable[str]) -> Events:
    """The events with their types spelled as in `names`, such as a model's."""
    position = events.table.column_names.index("types")
    types, _ = unified_types(events.types, names)
    return replace(events, table=events.table.set_column(position, "types", types))


def type_counts(types: pa.Array) -> Counter[str]:
    """How many events have each type, the most frequent first."""
    counts = [(-row["counts"], row["values"]) for row in types.flatten().value_counts().to_pylist()]
    return Counter({name: -count for count, name in sorted(counts)})
