"""Typing events by the lexicon alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, Array
from semtype.lexicon.matching import Matches

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OTHER = "Other"
STRENGTH_POWER = 1.5  # three hints are worth about one word that names the type

_UNTYPED_WEIGHT = 0.5  # a ceremony or a crowd is also part of typed events
_LEAST_EVIDENCE, _OTHER_EVIDENCE, _SHARPNESS = 0.08, 0.03, 1.5


def types_from_shares(shares: "csr_array", matches: Matches, names: Sequence[str]) -> pa.Table:
    """`type` and `confidence`, from the share of each event's photos that has each string.

    An event whose words fit none of the types is Other. Each row depends on its own event alone.
    """
    used = (shares @ matches.forms).minimum(1).sqrt()
    used.sum_duplicates()  # which sorts: else a row's rounding would depend on the other rows
    strengths = matches.form_strengths[:, : len(names) + 1].astype(np.float64)
    evidence = (used @ strengths.power(STRENGTH_POWER)).toarray()
    evidence[:, -1] = _UNTYPED_WEIGHT * evidence[:, -1] + _OTHER_EVIDENCE
    odds = (evidence + _LEAST_EVIDENCE) ** _SHARPNESS
    return type_table(odds / odds.sum(axis=1, keepdims=True), [*names, OTHER])


def type_table(chances: Array, names: Sequence[str]) -> pa.Table:
    types = pa.array(names, TEXT).take(chances.argmax(axis=1))
    return pa.table({"type": types, "confidence": chances.max(axis=1)})
