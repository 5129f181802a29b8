"""The whole titles, tags and descriptions of events, each distinct one read once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import diags_array

from semtype.core.arrays import offsets_of, row_of_each
from semtype.core.tables import Events
from semtype.features.terms import Terms
from semtype.text.normal import is_machine_tag
from semtype.text.tokens import Tokens

_FILE_NAME = r"(?i)^_?([a-z]{1,4}[ _-]?)?\d{4,}\PL*(jpe?g)?$|^\PL*$"


def string_shares(events: Events, column: str) -> Terms:
    """For each event, the share of its photos that has each string of this column."""
    counts = Tokens.of(events.photo_column(column)).merge_rows(events.offsets)
    photos = np.maximum(np.diff(events.offsets), 1).astype(np.float32)
    shares = diags_array(1 / photos) @ counts.counts()
    shares.sum_duplicates()  # which sorts, as threads will share it
    return Terms(shares.minimum(1), counts.vocabulary)


def commonest(shares: Terms, most: int) -> pa.Array:
    """For each row, a list of its `most` commonest strings. Ties go in alphabetical order."""
    matrix = shares.matrix
    rows = row_of_each(matrix.indptr)
    order = np.lexsort((matrix.indices, -matrix.data, rows))
    kept = order[np.arange(len(order)) - matrix.indptr[rows] < most]
    offsets = offsets_of(np.minimum(np.diff(matrix.indptr), most))
    return pa.LargeListArray.from_arrays(offsets, shares.vocabulary.take(matrix.indices[kept]))


def summaries(events: Events, titles: int, tags: int, characters: int) -> tuple[list[str], ...]:
    """Two short texts an event: its commonest titles and tags, and its commonest description."""

    def lists(column: str, most: int) -> list[list[str]]:
        shares = string_shares(events, column)
        skipped = pc.match_substring_regex(shares.vocabulary, _FILE_NAME)
        skipped = skipped.to_numpy(zero_copy_only=False) | is_machine_tag(shares.vocabulary)
        kept = shares.vocabulary.filter(~skipped)
        return commonest(Terms(shares.over(kept), kept), most).to_pylist()

    pairs = zip(lists("title", titles), lists("tags", tags), strict=True)
    headings = [", ".join(own_titles + own_tags)[:characters] for own_titles, own_tags in pairs]
    return headings, ["".join(texts)[:characters] for texts in lists("description", 1)]
