"""What an outing says of itself: its words by the lexicon, and when, where and how it was shot."""

import numpy as np
import pyarrow.compute as pc

from semtype.core.arrays import Array
from semtype.core.segments import maxima, sums
from semtype.detect.grouping.background import Background
from semtype.detect.outings.clocks import EXACT, UPLOAD
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.terms import PhotoText
from semtype.detect.priors import Priors
from semtype.detect.sparse import entries

_EDITION = r"\pL[ '_-]?20[0-3]\d"  # as in "Jazz Days 2012"
_STRENGTH_POWER = 1.5  # three hints are worth about one word that names an event
_FURTHER_WORDS = 0.7  # what words of the same type add to the strongest
_MANY_TAGS = 20  # a photo with more has a pasted list, which is not about it
_RARE_SHARE = 0.002  # of a region's outings on other days
_LATEST_HOUR = 22  # the hour that speaks most for an event
_LONG_HOURS = 4
_USUAL_PACE, _PACES = 6, (2, 60)  # photos an hour
_USUAL_DENSITY = 0.05  # the share of a region's outings on a square kilometre
_SATURDAY = 2  # 1970 began on a Thursday


def word_evidence(outings: Outings, text: PhotoText, background: Background) -> dict[str, Array]:
    """For each outing. A word of the lexicon counts once, however many tags and titles have it."""
    count, forms = len(outings), (outings.phrases @ text.phrase_matches.forms).minimum(1)
    rows, columns, shares = entries(forms)
    # The columns are the types, then events of no particular type, everyday subjects and places.
    strengths = text.phrase_matches.form_strengths
    event = strengths[:, :-2].max(axis=1).toarray().ravel()[columns]
    everyday = strengths[:, [-2]].toarray().ravel()[columns]
    for_event = sums(rows, event**_STRENGTH_POWER * shares, count)
    against = sums(rows, everyday * shares, count)
    by_type = (
        forms.power(_STRENGTH_POWER / 2) @ strengths[:, :-2].power(_STRENGTH_POWER)
    ).toarray()
    strongest = maxima(rows, event * np.sqrt(shares), count) ** _STRENGTH_POWER
    of_one_type = strongest + _FURTHER_WORDS * (by_type.max(axis=1) - strongest).clip(0)
    is_edition = pc.match_substring_regex(text.phrases.vocabulary, _EDITION).to_numpy(False)

    user, terms, uses = entries(outings.telling_terms)
    once = 0.5 / background.in_region.total(np.ones(count))
    is_rare = background.usual.word_share < np.maximum(once, _RARE_SHARE)[user]
    is_rare &= (text.term_matches.everyday + text.term_matches.place == 0)[terms]
    return {
        "event_word": np.minimum(of_one_type ** (1 / _STRENGTH_POWER), 1),
        "event_word_share": for_event / (for_event + against + 0.3),
        "event_word_density": np.sqrt(for_event / (outings.terms.power(2).sum(axis=1) + 2)),
        "everyday_words": np.log1p(
            sums(rows, everyday * shares * (1 - outings.habits(forms)), count)
        ),
        "everyday_subjects": np.log1p(sums(rows, everyday > 0, count)),
        "pasted_tags": np.log(np.maximum(outings.phrases.sum(axis=1) / _MANY_TAGS, 1)),
        "rare_words": np.log1p(np.minimum(sums(user, uses * is_rare, count), 5)),
        "edition": np.minimum(outings.phrases @ is_edition, 1),
    }


def shooting_evidence(outings: Outings, background: Background, priors: Priors) -> dict[str, Array]:
    """For each outing. What needs a time of day or a geotag is 0 without one."""
    exact, hours = outings.precision == EXACT, outings.end - outings.start
    density = np.nan_to_num(background.usual.per_km2 / _USUAL_DENSITY, nan=1)
    # In one person's library a busy place is their home, and no sight.
    everyone = np.ones(len(outings))
    own_share = background.by_person.total(everyone) / background.in_region.total(everyone)
    by_others = 1 - np.minimum(own_share, 1)
    return {
        "duration": np.log1p(np.minimum(hours, _LONG_HOURS)) * exact,
        "pace": np.log(np.clip(outings.sizes / (hours + 0.5), *_PACES) / _USUAL_PACE) * exact,
        "evening": np.cos((outings.middle - _LATEST_HOUR) * np.pi / 12) * exact,
        "no_time_of_day": 1.0 * ~exact,
        "weekend": ((outings.night - _SATURDAY) % 7 < 2) * (outings.precision < UPLOAD),
        "spread": np.log1p(outings.spread_km / priors.spot_km),
        "busy_place": np.log(density).clip(-1, 4) * by_others,
    }
