"""Outings to groups, with no query: gather the clues, find sure events, learn from them, repeat."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from semtype import progress
from semtype.arrays import Array
from semtype.detect.clocks import UNKNOWN
from semtype.detect.eventness import PRIOR_SHARE, first_guess, learn_eventness
from semtype.detect.merging import Clues, Grouping, Merger
from semtype.detect.names import naming_shares
from semtype.detect.outings import Outings
from semtype.detect.pairs import distinct, neighbours_in_time, personal_terms, same_occasion
from semtype.detect.places import (
    CITY_KM,
    Belief,
    believe,
    follow_people,
    gather_points,
    place_words,
)
from semtype.detect.sparse import best_columns, entries, indicator, matrix, sigmoid, with_values

_SPOT_KM = 0.2
_SURE_LOG_ODDS = 2.0
_LESSONS = 2
_LEFTOVER_LOG_ODDS = -2.0


def gather_clues(outings: Outings) -> Clues:
    """The clues to which outings go together."""
    terms = personal_terms(outings)
    links = matrix(1.0, *same_occasion(outings, terms), (len(outings),) * 2)
    voice = connected_components(links, directed=False)[1].astype(np.int64)

    spot, centres = gather_points(outings.place, _SPOT_KM)
    spot_city, city_centres = gather_points(centres, CITY_KM)
    city = np.append(spot_city, -1)[spot]
    city_words = place_words(outings, city, np.zeros(len(city_centres), np.int64))
    spot_words = place_words(outings, spot, spot_city)
    cities = follow_people(outings, believe(city, _shares(city), outings.terms @ city_words))
    spots = believe(spot, _shares(spot), outings.terms @ spot_words)
    rows, places, values = entries(spots.evidence)
    values = np.maximum(values + np.log(cities.ratio(rows, spot_city[places]) + 1e-9), 0)
    spots = Belief(spots.prior, with_values(spots.evidence, values))

    # A place's words have been heard as evidence of the place, and must not count twice.
    naming = naming_shares(outings, terms)
    is_place = (np.diff(city_words.indptr) > 0) | (np.diff(spot_words.indptr) > 0)
    naming = np.where(is_place, naming * 0.3, naming)
    names = with_values(terms, terms.data * (naming[terms.indices] > 0.01) * (terms.data > 0.1))
    return Clues(
        outings, voice, terms, names, naming, _top(cities), _top(spots), spot_city, centres,
        _name(outings, spot, spot_words), _name(outings, city, city_words),
    )  # fmt: skip


def group_outings(clues: Clues, all_outings: bool) -> tuple[Grouping, Grouping]:
    """The groups that are likelier than not, and those that place every outing somewhere."""
    outings = clues.outings
    by_name, eventness = _pairs_by_name(clues), first_guess(outings)
    with progress.task("Joining outings", _LESSONS + 1) as advance:
        for lesson in range(_LESSONS + 1):
            merger = Merger(clues, _candidates(clues, by_name, eventness.log_odds), eventness)
            grouping = merger.merge()
            if lesson < _LESSONS:
                is_sure = (grouping.log_odds > _SURE_LOG_ODDS) & (grouping.voices > 1)
                sure = np.where(is_sure[grouping.group], grouping.group, -1)
                eventness = learn_eventness(outings, clues.terms, clues.spots, sure)
            advance(1)
        return grouping, merger.merge(_LEFTOVER_LOG_ODDS) if all_outings else grouping


def _pairs_by_name(clues: Clues) -> Array:
    rows, words, weights = entries(clues.names)
    telling = weights * clues.naming[words] > 0.02
    return neighbours_in_time(words[telling], rows[telling], clues.outings.middle, 3)


def _candidates(clues: Clues, by_name: Array, log_odds: Array) -> Array:
    """Outings that are next to each other in time among those with a name, a spot or a city."""
    outings, everyone = clues.outings, np.arange(len(log_odds))
    (city, _), (spot, _) = best_columns(clues.cities), best_columns(clues.spots)
    placed, likely = everyone[spot >= 0], everyone[sigmoid(log_odds) > 2 * PRIOR_SHARE]
    pairs = [
        by_name,
        neighbours_in_time(spot[placed], placed, outings.middle, 4),
        neighbours_in_time(city[likely], likely, outings.middle, 6, 14),
        neighbours_in_time(np.zeros(len(likely)), likely, outings.middle, 6, 4),
    ]
    if len(likely):  # anyone else may have been at the likely events nearest in time
        keys = (city + 1) * 1e8 + outings.middle
        likely = likely[np.argsort(keys[likely], kind="stable")]
        for step in (-2, -1, 0, 1):
            other = likely[(keys[likely].searchsorted(keys) + step).clip(0, len(likely) - 1)]
            pairs.append(np.stack([everyone, other])[:, np.abs(keys - keys[other]) < 3])
    first, second = found = distinct(np.concatenate(pairs, axis=1))
    dated = (outings.precision[found] != UNKNOWN).all(axis=0)
    return found[:, dated & (outings.person[first] != outings.person[second])]


def _name(outings: Outings, labels: Array, words: csr_array) -> Array:
    """For each place, the word that is most used there and most its own."""
    uses = indicator(labels, words.shape[1]) @ outings.terms
    return best_columns(uses.multiply(words.T.power(2)).tocsr())[0]


def _shares(labels: Array) -> Array:
    return np.bincount(labels[labels >= 0]) / max(np.count_nonzero(labels >= 0), 1)


def _top(belief: Belief) -> csr_array:
    """Each outing's likeliest place, if evidence gives it a fair chance."""
    place, share = best_columns(belief.shares())
    return indicator(np.where(share > 0.1, place, -1), len(belief.prior), share).T.tocsr()
