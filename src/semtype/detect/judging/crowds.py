"""Independent photographers against the usual traffic of their place and their words."""

import numpy as np

from semtype.core.arrays import Array
from semtype.core.segments import distinct_counts, indicator, maxima, means, quantiles, sums
from semtype.detect.grouping.background import Background
from semtype.detect.outings.clocks import EXACT
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.points import centres_of
from semtype.detect.sparse import entries, scaled
from semtype.geo.sphere import km_between

_SESSION_HOURS = 5.0
_SPOT_KM = 0.25
_CROWD_PEOPLE = 3  # two people on one spot are as often companions or a coincidence


def crowd_evidence(
    outings: Outings, background: Background, group: Array, people: Array, event_words: Array
) -> dict[str, Array]:
    """For each group. `people` counts its photographers, and `event_words` is for each outing."""
    count, usual = len(people), background.usual
    group = np.where(people[group] > 1, group, -1)
    keys, attendee, visits = np.unique(
        (group << 32) + outings.person, return_inverse=True, return_counts=True
    )
    once = 1 / visits[attendee]
    hours = np.where(outings.precision == EXACT, _SESSION_HOURS, 24)
    nights = distinct_counts(group, outings.night, count)
    passing = means(group, usual.per_hour * hours, count) * nights

    terms, adding = outings.telling_terms, indicator(group, count, once)
    owner, _, users = entries(adding @ terms)
    rate, may_name, name_share = (
        (adding @ scaled(terms, each)).data / users
        for each in (usual.word_share, background.may_name, background.name_share)
    )
    # Companions share their words. A third person's use shows a name, as do its other bursts.
    is_name = np.maximum(2.5 * name_share - 0.25, may_name * (users - 1.5) / 2).clip(0, may_name)
    is_name *= np.minimum(2 * users / people[owner], 1)
    by_name = maxima(owner, is_name * _surprise(users, passing[owner] * rate), count)

    located = np.where(outings.located, group, -1)
    centres = centres_of(np.nan_to_num(outings.place), located, count)
    km = km_between(outings.place, centres[located])
    radius_km = np.fmax(
        quantiles(located, np.hypot(km, outings.spread_km), count, 0.5)[0], _SPOT_KM
    )
    share = means(located, np.nan_to_num(usual.per_km2), count) * np.pi * radius_km**2
    by_spot = _surprise(sums(located, once, count), passing * np.minimum(share, 1))

    said, speaker = maxima(attendee, event_words, len(keys)), keys >> 32
    return {
        "photographers": np.log(np.clip(people, 1, _CROWD_PEOPLE + 1)),
        # Without other days to go by, a city's name looks like a festival's.
        "shared_name": by_name * means(group, background.reliability, count),
        "shared_spot": by_spot * (people >= _CROWD_PEOPLE),
        "witnesses": np.log1p(sums(speaker, said, count) - maxima(speaker, said, count)),
    }


def _surprise(people: Array, usual: Array) -> Array:
    """log(1 + the Poisson log-likelihood ratio of one person's company against its usual size)."""
    usual = usual + 1e-9
    others = np.maximum(people - 1, usual)
    return np.log1p(np.maximum(others * np.log(others / usual) - others + usual, 0))
