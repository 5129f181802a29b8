"""What the lexicon makes of each outing's text."""

import numpy as np

from semtype.core.arrays import Array
from semtype.core.segments import maxima, sums
from semtype.detect.outings.cutting import Outings
from semtype.detect.sparse import entries, with_values
from semtype.lexicon import Matches


def word_evidence(outings: Outings, matches: Matches) -> dict[str, Array]:
    """For each outing. A word of the lexicon counts once, however many tags and titles have it."""
    count, forms = len(outings), outings.phrases @ matches.forms
    forms.data = np.minimum(forms.data, 1)
    rows, columns, shares = entries(forms)
    # The columns are the types, then events of no particular type, everyday subjects and places.
    strengths = matches.form_strengths
    of_events = strengths[:, :-2].power(1.5)
    event = strengths[:, :-2].max(axis=1).toarray().ravel()[columns]
    everyday = strengths[:, [-2]].toarray().ravel()[columns] * shares
    by_type = (with_values(forms, np.sqrt(shares)) @ of_events).toarray()
    for_event, against = sums(rows, event**1.5 * shares, count), sums(rows, everyday, count)
    return {
        "event_word": maxima(rows, event * np.sqrt(shares), count),
        "words_of_one_type": np.log1p(by_type[:, :-1].max(axis=1) + by_type[:, -1]),
        "event_word_share": for_event / (for_event + against + 0.3),
        "everyday_words": np.log1p(sums(rows, everyday * (1 - outings.habits(forms)), count)),
    }
