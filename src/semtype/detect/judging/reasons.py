"""Why each outing was put in its group, in a few words."""

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array
from semtype.core.segments import best_of, distinct_counts, indicator, quantiles
from semtype.detect.found import Placed, clauses, text, words_at
from semtype.detect.model import Model
from semtype.detect.outings.clocks import EXACT, UPLOAD
from semtype.detect.sparse import cells, entries, scaled

_ON_TIME_HOURS = 4
_ONE_SESSION_HOURS = 6


def place_outings(model: Model, group: Array, count: int, score: Array, *more: pa.Array) -> Placed:
    """The photos of the outings with a `group`. `more` are further clauses for those outings."""
    outings = model.outings
    chosen = np.flatnonzero((group >= 0) & (outings.listing < 0))
    own, precision = group[chosen], outings.precision[chosen]
    company = distinct_counts(own, outings.person[chosen], count)[own] - 1
    has_others = np.bincount(group + 1)[own + 1] > np.bincount(own, company == 0)[own]

    names = scaled(outings.telling_terms, np.sqrt(model.background.name_share))[chosen]
    rows, terms, weights = entries(names.sorted_indices())
    uses = cells(outings.telling_terms[chosen], rows, terms)
    others = cells(indicator(group, count) @ outings.telling_terms, own[rows], terms) - uses
    shared = weights * np.minimum(others, 2) * has_others[rows]
    of_events = model.text.term_matches.event[terms] * np.sqrt(uses)

    def word(what: str, strength: Array) -> pa.Array:
        best = best_of(np.where(strength > 0.25, rows, -1), strength, len(chosen))
        return text(what, " '", words_at(outings.vocabulary, np.append(terms, -1)[best]), "'")

    timed = np.where(outings.precision == EXACT, outings.middle, np.nan)
    timed[(outings.listing < 0) & np.isin(group, group[outings.listing >= 0])] = np.nan
    early, middle, late = quantiles(group, timed, count, [0.25, 0.499, 0.74])[:, own]
    delay = np.nan_to_num(outings.middle[chosen] - middle)
    is_off = (np.abs(delay) > _ON_TIME_HOURS) & (late - early < _ONE_SESSION_HOURS) & has_others
    hours, side = np.abs(delay).round().astype(int), np.where(delay > 0, "after", "before")
    reasons = clauses(
        text(outings.sizes[chosen], "-photo outing"),
        text("with ", company, np.where(company > 1, " others", " other"), where=company > 0),
        *more,
        word("shared word", shared),
        word("event word", of_events),
        text(hours, " h ", side, " the crowd", where=is_off & (precision == EXACT)),
        text("uploaded soon after", where=has_others & (precision == UPLOAD)),
    )
    photos, each = outings.photos_of(chosen)
    reason = pa.DictionaryArray.from_arrays(each, reasons)
    return Placed(photos, own[each], score[chosen][each], reason)
