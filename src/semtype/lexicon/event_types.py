"""Typing events by the lexicon alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, Array
from semtype.lexicon.matching import Matches

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def types_from_shares(shares: "csr_array", matches: Matches, names: Sequence[str]) -> pa.Table:
    """`type` and `confidence` of events, from the share of each one's photos that has each string.

    Both are null for an event with no word of any type.
    """
    evidence = np.asarray(shares.sqrt() @ matches.types.astype(np.float64) ** 2)
    return type_table(evidence, names)


def type_table(evidence: Array, names: Sequence[str]) -> pa.Table:
    best, silent = evidence.argmax(axis=1), evidence.max(axis=1) <= 0
    confidence = evidence.max(axis=1) / (evidence.sum(axis=1) + 0.25)
    types = pa.array(names, TEXT).take(pa.array(best, mask=silent))
    return pa.table({"type": types, "confidence": pa.array(confidence, mask=silent)})
