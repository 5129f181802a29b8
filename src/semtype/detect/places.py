"""Where outings were, from geotags and from the words that go with geotags in this collection."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.detect.clocks import UNKNOWN
from semtype.detect.outings import Outings, centres_of
from semtype.detect.sparse import best_columns, cells, entries, indicator, matrix, with_values
from semtype.geo.nearest import nearest
from semtype.geo.sphere import EARTH_RADIUS_KM

CITY_KM = 30.0
_SURPRISE = 4.0  # the log-likelihood gain at which a word is taken to belong to a place
_CORRELATED = 0.8  # a place's words come together, so each counts for less
_CERTAIN = 14.0  # the log ratio of a geotag
_FEW_NIGHTS = 4
_NEIGHBOURS = 4  # a person's outings on either side that suggest the city


@dataclass(frozen=True, eq=False)
class Belief:
    """A distribution over places for each outing: `prior`, tilted by sparse log ratios."""

    prior: Array
    evidence: csr_array

    def shares(self) -> csr_array:
        """The probability that evidence adds to each place. The rest is spread as the prior."""
        rows, _, masses = entries(self._masses())
        return with_values(self._masses(), masses / self._totals()[rows])

    def ratio(self, outings: Array, places: Array) -> Array:
        """P(place | outing) / P(place) for these pairs."""
        tilt = np.exp(np.minimum(cells(self.evidence, outings, places), 30))
        return tilt / self._totals()[outings]

    def _masses(self) -> csr_array:
        _, places, values = entries(self.evidence)
        return with_values(self.evidence, self.prior[places] * np.expm1(np.minimum(values, 30)))

    def _totals(self) -> Array:
        return 1 + self._masses().sum(axis=1)


def gather_points(points: Array, radius_km: float) -> tuple[Array, Array]:
    """Each point's cluster (-1 for NaN), and the clusters' centres.

    Points are binned, and each bin goes with the fullest one within the radius, twice over.
    """
    labels, known = np.full(len(points), -1), np.flatnonzero(~np.isnan(points[:, 0]))
    if not len(known):
        return labels, np.empty((0, 3))
    grid = np.floor(points[known] * (2 * EARTH_RADIUS_KM / radius_km)).astype(np.int64)
    keys = (grid[:, 0] << 42) + (grid[:, 1] << 21) + grid[:, 2]
    _, bins, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    centres = centres_of(points[known], bins, len(sizes))
    km, near = nearest(centres, centres, 24)
    fullness = np.where(km <= radius_km, sizes[near] * len(sizes) + near, -1)
    leader = near[np.arange(len(near)), fullness.argmax(axis=1)]
    leaders, labels[known] = np.unique(leader[leader][bins], return_inverse=True)
    return labels, centres_of(points[known], labels[known], len(leaders))


def place_words(outings: Outings, labels: Array, within: Array) -> csr_array:
    """Log ratios (terms x places) of the words that mark a place off from the rest of its area.

    `within` is each place's area. A word must come from several people on several days, so that
    neither a habit nor one night's band is taken for a place's name.
    """
    count = len(within)
    by_people, by_days = (
        _witnesses(outings, labels, count, by) for by in (outings.person, outings.night)
    )
    # A short collection has too few days to ask for. There, even a band's name marks its city.
    is_short = not within.any() and len(np.unique(outings.night)) <= _FEW_NIGHTS
    places, terms, witnesses = entries(by_people if is_short else by_people.minimum(by_days))
    places, terms, witnesses = (each[witnesses > 1.5] for each in (places, terms, witnesses))

    uses, sizes = (
        indicator(labels, count) @ outings.terms,
        np.bincount(labels + 1, None, count + 1)[1:],
    )
    areas = indicator(within, within.max(initial=0) + 1)
    here = cells(uses, places, terms)
    elsewhere = cells(areas @ uses, within[places], terms) - here
    others = (areas @ sizes)[within[places]] - sizes[places]
    # With few others to compare with, assume the word to be as common as in the whole collection.
    overall = outings.terms.sum(axis=0)[terms] / len(outings)
    assumed = np.maximum(20 - others, 2)
    rate = (elsewhere + 0.2 + assumed * overall) / (others + assumed)
    ratio = here / (sizes[places] + 1) / rate
    gain = witnesses * (np.log(ratio) - 1 + 1 / ratio)
    kept = (ratio > 2) & (gain > _SURPRISE)
    strength = np.log(ratio * (1 - 0.5 / witnesses))[kept]
    return matrix(strength, terms[kept], places[kept], (outings.terms.shape[1], count))


def believe(labels: Array, prior: Array, evidence: csr_array) -> Belief:
    """The belief from this evidence, except that outings with a label are certain of it."""
    rows, _, values = entries(evidence)
    guessed = with_values(evidence, _CORRELATED * values * (labels[rows] < 0))
    certain = indicator(labels, len(prior), _CERTAIN - np.log(np.append(prior, 1)[labels]))
    return Belief(prior, guessed + certain.T.tocsr())


def follow_people(outings: Outings, belief: Belief) -> Belief:
    """Add that people tend to stay in one city, the more so from one day to the next."""
    first = np.tile(np.arange(len(outings)), _NEIGHBOURS)
    second = first + np.repeat(np.arange(1, _NEIGHBOURS + 1), len(outings))
    same = np.append(outings.person, [-1] * _NEIGHBOURS)[second] == outings.person[first]
    first, second = first[same], second[same]
    hours = np.where(outings.precision == UNKNOWN, np.nan, outings.middle)
    days = np.nan_to_num(np.abs(hours[first] - hours[second]) / 24, nan=np.inf)
    links = matrix(0.4 + np.exp(-days / 2), first, second, (len(outings),) * 2)
    place, share = best_columns(belief.shares())
    votes = (links + links.T) @ indicator(place, len(belief.prior), share).T.tocsr()
    _, places, values = entries(votes)
    pull = with_values(votes, np.log1p(2 * values**2 / (values + 0.5) / belief.prior[places]))
    return Belief(belief.prior, belief.evidence + pull)


def _witnesses(outings: Outings, labels: Array, count: int, by: Array) -> csr_array:
    """For each place and term, how many different values of `by` used it there."""
    rows = np.flatnonzero(labels >= 0)
    keys, groups = np.unique((labels[rows] << 32) + by[rows] + (1 << 31), return_inverse=True)
    used = indicator(groups, len(keys)) @ outings.terms[rows]
    used.data = np.minimum(used.data, 1)
    return indicator(keys >> 32, count) @ used
