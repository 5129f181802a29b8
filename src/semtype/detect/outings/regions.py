"""Each outing's region, such as a city: from its geotags, its words and its owner's other outings.

What is usual is measured region by region, so that one city's photos do not sway another's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.core.segments import best_of, distinct_counts, sums
from semtype.detect.outings.clocks import UNKNOWN
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.points import centres_of
from semtype.detect.sparse import entries, matrix
from semtype.geo.nearest import nearest
from semtype.geo.sphere import EARTH_RADIUS_KM

REGION_KM = 30.0
_SURPRISE = 4.0  # the log-likelihood gain from which a word is taken to belong to a region
_CORRELATED = 0.8  # a region's words come together, so each counts for less
_CITY_NAME_RATIO = 30.0
_ELSEWHERE_OUTINGS = 10.0  # the prior weight of regions that no geotag shows
_NEIGHBOURS = 4  # a person's outings on either side that suggest the region


@dataclass(frozen=True, eq=False)
class Regions:
    """Each outing's likeliest region, and the probability that evidence adds to its prior.

    The last region, `count - 1`, stands for an unknown one.
    """

    likeliest: Array
    confidence: Array
    count: int

    @cached_property
    def is_known(self) -> Array:
        return self.label < self.count - 1

    @cached_property
    def label(self) -> Array:
        """Each outing's region where that is likelier than not, and otherwise the unknown one."""
        return np.where(self.confidence > 0.5, self.likeliest, self.count - 1)


def cluster_points(points: Array, radius_km: float) -> Array:
    """Each point's cluster, or -1 for NaN.

    Points are binned, and each bin goes with the fullest one within the radius, twice over.
    """
    labels, known = np.full(len(points), -1), np.flatnonzero(~np.isnan(points[:, 0]))
    if len(known):
        grid = np.floor(points[known] * (2 * EARTH_RADIUS_KM / radius_km)).astype(np.int64)
        keys = (grid[:, 0] << 42) + (grid[:, 1] << 21) + grid[:, 2]
        _, bins, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        centres = centres_of(points[known], bins, len(sizes))
        km, near = nearest(centres, centres, 24)
        fullness = np.where(km <= radius_km, sizes[near] * len(sizes) + near, -1)
        leader = near[np.arange(len(near)), fullness.argmax(axis=1)]
        labels[known] = np.unique(leader[leader][bins], return_inverse=True)[1]
    return labels


def find_regions(outings: Outings) -> Regions:
    """The regions of a collection about which nothing else is known."""
    nothing = np.empty(0, np.int64)
    return infer_regions(outings, cluster_points(outings.place, REGION_KM), (nothing, nothing))


def infer_regions(outings: Outings, known: Array, city_terms: tuple[Array, Array]) -> Regions:
    """Extend the `known` regions (-1 elsewhere) to all outings.

    `city_terms` are terms known to name a region, and those regions.
    """
    count = max(known.max(), city_terms[1].max(initial=-1)) + 2
    unknown = known < 0
    if not unknown.any() or count == 1:
        return Regions(np.where(unknown, count - 1, known), 1.0 * ~unknown, count)
    witness = np.where(outings.listing < 0, known, -1)
    sizes = sums(witness, None, count) + 1.0
    sizes[-1] = _ELSEWHERE_OUTINGS
    prior = sizes / sizes.sum()
    region, log_ratio = _region_of_terms(outings, witness, count)
    terms, cities = city_terms
    region[terms], log_ratio[terms] = cities, np.maximum(log_ratio[terms], np.log(_CITY_NAME_RATIO))

    rows, terms, weights = entries(outings.terms)
    told = unknown[rows] & (region[terms] >= 0) & ~_names_that_days_event(outings, known, region)
    evidence = _CORRELATED * weights[told] * log_ratio[terms[told]]
    by_words = matrix(evidence, rows[told], region[terms[told]], (len(outings), count))
    by_owner = _owners_evidence(outings, _posterior(by_words, prior, known), prior)
    return _posterior(by_words + by_owner, prior, known)


def _region_of_terms(outings: Outings, known: Array, count: int) -> tuple[Array, Array]:
    """Each term's one region or -1, and the log ratio of its rates there and elsewhere.

    Several people must use it there, so that no habit is taken for a place's name.
    """
    rows, terms, weights = entries(outings.terms)
    size, placed = len(outings.vocabulary), known[rows] >= 0
    overall = sums(terms, weights, size) / len(outings)
    rows, terms, weights = rows[placed], terms[placed], weights[placed]
    keys, cell = np.unique(terms * count + known[rows], return_inverse=True)
    term, region = np.divmod(keys, count)
    here, sizes = sums(cell, weights, len(keys)), sums(known, None, count)
    people = distinct_counts(cell, outings.person[rows], len(keys))
    others = sizes.sum() - sizes[region]
    # With few others to compare with, assume the word to be as common as in the whole collection.
    assumed = np.maximum(20 - others, 2)
    elsewhere = sums(term, here, size)[term] - here + 0.2 + assumed * overall[term]
    ratio = here / (sizes[region] + 1) / (elsewhere / (others + assumed))
    gain = people * (np.log(ratio) - 1 + 1 / ratio)
    best = best_of(np.where((people > 1) & (ratio > 2) & (gain > _SURPRISE), term, -1), gain, size)
    return np.append(region, -1)[best], np.log(np.append(ratio * (1 - 0.5 / people), 1)[best])


def _names_that_days_event(outings: Outings, known: Array, region_of_term: Array) -> Array:
    """Which uses of another region's term are by a band or club of that name on its day."""
    rows, terms, _ = entries(outings.terms)
    keys = (outings.night[rows] << 32) + terms
    listed = keys[(outings.listing[rows] >= 0) & (region_of_term[terms] != known[rows])]
    return np.isin(keys, listed + (np.array([[-1], [0], [1]]) << 32))


def _posterior(log_ratios: csr_array, prior: Array, known: Array) -> Regions:
    rows, regions, values = entries(log_ratios.sorted_indices())
    masses = prior[regions] * np.expm1(np.minimum(values, 30))
    best = best_of(rows, masses, len(known))
    confidence = np.append(masses, 0)[best] / (1 + sums(rows, masses, len(known)))
    likeliest = np.where(known < 0, np.append(regions, len(prior) - 1)[best], known)
    return Regions(likeliest, np.where(known < 0, confidence, 1), len(prior))


def _owners_evidence(outings: Outings, regions: Regions, prior: Array) -> csr_array:
    """Log ratios from people's staying in one region, the more so from one day to the next."""
    first = np.tile(np.arange(len(outings)), _NEIGHBOURS)
    second = first + np.repeat(np.arange(1, _NEIGHBOURS + 1), len(outings))
    same = np.append(outings.person, [-1] * _NEIGHBOURS)[second] == outings.person[first]
    own, other = np.append(first[same], second[same]), np.append(second[same], first[same])
    hours = np.where(outings.precision == UNKNOWN, np.nan, outings.middle)
    days = np.nan_to_num(np.abs(hours[own] - hours[other]) / 24, nan=np.inf)
    strength = (0.4 + np.exp(-days / 2)) * regions.confidence[other]
    votes = matrix(strength, own, regions.likeliest[other], (len(outings), len(prior)))
    votes.data = np.log1p(2 * votes.data**2 / (votes.data + 0.5) / prior[votes.indices])
    return votes
