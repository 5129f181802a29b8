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
_STRENGTH_POWER = 1.5  # three hints are worth about one word that names the type

_UNTYPED_WEIGHT = 0.5  # a ceremony or a crowd is also part of typed events
_LEAST_EVIDENCE, _OTHER_EVIDENCE, _SHARPNESS = 0.08, 0.03, 1.5
_LONG_HOURS, _LONG_LOG_ODDS = 20, {"Festival": 1.0, "Fair": 0.4, "Conference": 0.4}


def duration_log_odds(hours: Array, names: Sequence[str]) -> Array:
    """(events x types), for `types_from_shares`: most events of several days are festivals."""
    return np.outer(hours > _LONG_HOURS, [_LONG_LOG_ODDS.get(name, 0.0) for name in names])


def types_from_shares(
    shares: "csr_array", matches: Matches, names: Sequence[str], log_odds: Array | None = None
) -> pa.Table:
    """`type` and `confidence`, from the share of each event's photos that has each string.

    An event whose words fit none of the types is Other. `log_odds` (events x types) adds other
    evidence. Each row depends on its own event alone.
    """
    used = (shares @ matches.forms).minimum(1).sqrt()
    used.sum_duplicates()  # which sorts: else a row's rounding would depend on the other rows
    strengths = matches.form_strengths[:, : len(names) + 1].astype(np.float64)
    evidence = (used @ strengths.power(_STRENGTH_POWER)).toarray()
    evidence[:, -1] = _UNTYPED_WEIGHT * evidence[:, -1] + _OTHER_EVIDENCE
    odds = (evidence + _LEAST_EVIDENCE) ** _SHARPNESS
    if log_odds is not None:
        odds[:, :-1] *= np.exp(log_odds)
    keys = [name.casefold() for name in names]
    if OTHER.casefold() in keys:
        odds[:, keys.index(OTHER.casefold())] += odds[:, -1]
        odds = odds[:, :-1]
    types = pa.array([*names, OTHER], TEXT).take(odds.argmax(axis=1))
    return pa.table({"type": types, "confidence": odds.max(axis=1) / odds.sum(axis=1)})
