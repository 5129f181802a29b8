"""Outings to groups, with no query: gather the clues, find sure events, learn from them, repeat."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from semtype.core import progress
from semtype.core.arrays import Array
from semtype.detect.bursts import least_days, naming_shares, off_season
from semtype.detect.clocks import UNKNOWN
from semtype.detect.eventness import PRIOR_SHARE, first_guess, learn_eventness
from semtype.detect.festivals import FESTIVAL_DAYS, join_days
from semtype.detect.merging import CROWD, Clues, Grouping, Merger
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

_SPOT_KM, _AREA_KM = 0.2, 0.8
_SURE_LOG_ODDS = 2.0
_ONE_CITY_SHARE = 2 / 3
_LESSONS = 2
_LEAST_NIGHTS = 14
_OUTING_HOURS, _ABOVE_USUAL = 4, 3
_BURSTY = 0.5
_DAY_SHARE = 0.33  # of a day's outings, those that overlap one of them
_LEFTOVER_LOG_ODDS = -2.0


def gather_clues(outings: Outings) -> Clues:
    """The clues to which outings go together."""
    terms = personal_terms(outings)
    first, second = same_occasion(outings, terms)
    links = matrix(1.0, first, second, (len(outings), len(outings)))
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

    # A word in use day after day describes a place or a kind, unless it always comes in bursts.
    # A spot's words have been heard as evidence of the spot, and must not count twice.
    nights, night = np.unique(outings.night, return_inverse=True)
    by_night, naming = indicator(night, len(nights)), naming_shares(outings, terms)
    lasting = ((by_night @ outings.terms) > 0.5).sum(axis=0) > FESTIVAL_DAYS
    if len(nights) <= FESTIVAL_DAYS:  # too few days to tell, so go by being used all over town
        area = gather_points(outings.place, _AREA_KM)[0]
        lasting = ((indicator(area, area.max() + 1) @ outings.terms) > 0.5).sum(axis=0) > 2
    naming[lasting & ((naming < _BURSTY) | (np.diff(spot_words.indptr) > 0))] *= 0.01
    names = with_values(terms, terms.data * (naming[terms.indices] > 0.01) * (terms.data > 0.1))
    likeliest = _top(spots)
    return Clues(
        outings=outings,
        voice=voice,
        terms=terms,
        names=names,
        naming=naming,
        word_off_season=off_season(outings, terms),
        spot_off_season=off_season(outings, likeliest),
        least_days=least_days(outings),
        cities=_top(cities),
        spots=likeliest,
        spot_city=spot_city,
        spot_centres=centres,
        spot_traffic=_traffic(by_night @ likeliest, len(outings)),
        spot_names=_name(outings, spot, spot_words),
        city_names=_name(outings, city, city_words),
    )


def group_outings(clues: Clues, all_outings: bool) -> tuple[Grouping, Grouping]:
    """The groups that are likelier than not, and those that place every outing somewhere."""
    outings = clues.outings
    by_name, eventness = _pairs_by_name(clues), first_guess(outings)
    with progress.task("Joining outings", _LESSONS + 1) as advance:
        for lesson in range(_LESSONS + 1):
            merger = Merger(clues, _candidates(clues, by_name, eventness.log_odds), eventness)
            grouping = _in_one_city(clues, merger.merge())
            if lesson < _LESSONS:
                sure = _sure_events(clues, grouping)
                eventness = learn_eventness(outings, clues.terms, clues.spots, sure)
            advance(1)
        likely = join_days(clues, grouping)
        return likely, join_days(clues, merger.merge(_LEFTOVER_LOG_ODDS)) if all_outings else likely


def _in_one_city(clues: Clues, grouping: Grouping) -> Grouping:
    """A group that common words have drawn together from several cities is no event."""
    cities = indicator(grouping.group, len(grouping.voices)) @ clues.cities
    placed = cities.sum(axis=1)
    scattered = (placed >= CROWD) & (best_columns(cities)[1] < _ONE_CITY_SHARE * placed)
    return replace(grouping, log_odds=np.where(scattered, _LEFTOVER_LOG_ODDS, grouping.log_odds))


def _sure_events(clues: Clues, grouping: Grouping) -> Array:
    """Each outing's group, if that is surely an event and well above its spot's usual, or -1."""
    group, hours = grouping.group, clues.outings.middle
    sizes = np.bincount(group)
    off_centre = np.abs(hours - (np.bincount(group, hours) / sizes)[group])
    # Outings spread evenly over a span lie a quarter of it from its centre; half of it is night.
    lengths = np.maximum(2 * np.bincount(group, off_centre) / sizes / _OUTING_HOURS, 1)
    usual = np.bincount(group, clues.spots @ clues.spot_traffic) / sizes * lengths
    is_sure = (grouping.log_odds > _SURE_LOG_ODDS) & (grouping.voices > 1 + _ABOVE_USUAL * usual)
    return np.where(is_sure[group], group, -1)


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


def _traffic(visits: csr_array, outings: int) -> Array:
    """From nights x spots: each one's steady outings at a time. A festival adds little."""
    nights = max(visits.shape[0], _LEAST_NIGHTS)
    total, open_nights = visits.sum(axis=0), (visits > 0.5).sum(axis=0)
    # A few days' crowd that fills the collection is what the collection was made for.
    steady = np.where(open_nights <= FESTIVAL_DAYS, 1 - total / outings, 1)
    return steady * total / nights * open_nights / nights * _DAY_SHARE


def _name(outings: Outings, labels: Array, words: csr_array) -> Array:
    """For each place, the word that is most used there and most its own."""
    uses = indicator(labels, words.shape[1]) @ outings.terms
    return best_columns(uses.multiply(words.T.power(2)).tocsr())[0]


def _shares(labels: Array) -> Array:
    return np.bincount(labels[labels >= 0]) / max(int((labels >= 0).sum()), 1)


def _top(belief: Belief) -> csr_array:
    """Each outing's likeliest place, if evidence gives it a fair chance."""
    place, share = best_columns(belief.shares())
    return indicator(np.where(share > 0.1, place, -1), len(belief.prior), share).T.tocsr()
