"""The text that the page's search looks through, beyond what the page shows."""

import base64
import gzip
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined
from semtype.core.tables import Events
from semtype.report.columns import LONGEST_SHOWN, as_text, largest_share
from semtype.report.photos import commonest

MOST_CHARACTERS = 10_000_000  # of descriptions, and again of all other text


def search_text(
    events: Events, shown: Iterable[pa.Array], of_photos: Iterable[pa.Array]
) -> dict[str, Any]:
    """Each event's distinct texts, one per line, and the number of events whose text did not fit.

    `shown` are the events' own columns. The page has those already, unless they were shortened.
    `of_photos` are lists of their photos' texts, of which the last are cut first.
    The texts are most of a large page, so they go as gzipped JSON in Base64.
    """
    long = [pc.if_else(pc.greater(pc.utf8_length(c), LONGEST_SHOWN), c, None) for c in shown]
    lines = [joined(as_text(part, "\n"), "\n").fill_null("") for part in (*long, *of_photos)]
    words, words_cut = _within_budget(joined(*lines))
    descriptions, descriptions_cut = _within_budget(_descriptions(events))
    texts = json.dumps({"words": words, "descriptions": descriptions}, ensure_ascii=False)
    return {
        "gzipped": base64.b64encode(gzip.compress(texts.encode(), 4, mtime=0)).decode(),
        "incomplete": int((words_cut | descriptions_cut).sum()),
    }


def _descriptions(events: Events) -> pa.Array:
    """The event's own, unless it is one of its photos', and then its photos'."""
    text = as_text(commonest(events, "description"), "\n").fill_null("")
    if "description" in events.table.column_names:
        own = as_text(events.table["description"].combine_chunks()).fill_null("").to_pylist()
        pairs = zip(own, text.to_pylist(), strict=True)
        text = pa.array([rest if one in rest else f"{one}\n{rest}" for one, rest in pairs], TEXT)
    return text


def _within_budget(texts: pa.Array) -> tuple[list[str], Array]:
    """The texts, of which only the longest are cut, and which those are."""
    lengths = pc.utf8_length(texts).to_numpy().astype(np.int64)
    most = largest_share(lengths, MOST_CHARACTERS)
    return pc.utf8_slice_codeunits(texts.cast(TEXT), 0, most).to_pylist(), lengths > most
