"""The rows that describe chosen groups: name, place and type."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import eye_array

from semtype.core.arrays import TEXT, Array
from semtype.core.segments import maxima
from semtype.detect.judging.naming import name_groups, parts_of
from semtype.detect.judging.places import place_groups
from semtype.detect.model import Model
from semtype.detect.outings.clocks import UPLOAD
from semtype.lexicon import Lexicon
from semtype.lexicon.event_types import duration_log_odds, types_from_shares

_COLUMNS = pa.schema(
    dict.fromkeys(("label", "place", "type"), TEXT)
    | dict.fromkeys(("lat", "lon", "probability", "confidence"), pa.float64())
)


def blank_rows(count: int) -> pa.Table:
    """The columns of `describe_groups`, all null."""
    return pa.table([pa.nulls(count, kind) for kind in _COLUMNS.types], schema=_COLUMNS)


def types_of_text(texts: pa.Array, lexicon: Lexicon) -> pa.Table:
    """`type` and `confidence` for each text."""
    shares = eye_array(len(texts), format="csr")
    return types_from_shares(shares, lexicon.match(texts), lexicon.types)


def describe_groups(model: Model, group: Array, probability: Array) -> pa.Table:
    """A row for each of `probability`. `group` has each outing's row, or -1."""
    count, text = len(probability), model.text
    shares, outings = model.phrase_shares(group, count), model.outings
    dated = np.where(outings.precision < UPLOAD, group, -1)
    hours = maxima(dated, outings.end, count) + maxima(dated, -outings.start, count)
    log_odds = duration_log_odds(hours, text.lexicon.types)
    if model.encoder is not None:
        from semtype.detect.judging.meaning import embed_groups, type_log_odds

        rows = embed_groups(model.encoder, text, shares)
        log_odds = log_odds + type_log_odds(model.encoder, text.lexicon, rows)
    types = types_from_shares(shares, text.phrase_matches, text.lexicon.types, log_odds)
    parts = parts_of(text, np.unique(shares.indices))
    columns = {"label": name_groups(model, parts, group, count)}
    columns |= place_groups(model, parts, group, count)
    columns |= {"probability": probability.round(3), "type": types["type"]}
    columns["confidence"] = pc.round(types["confidence"], 3)
    return pa.table(columns).select(_COLUMNS.names).cast(_COLUMNS)
