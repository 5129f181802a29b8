"""How much each word speaks for a topic, a site, or a venue's sightseers.

The query gives the first words; the outings that are placed with confidence teach the rest. Each
level is measured against the one before (city, topic, site), so that no word counts twice.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.detect.names import USED_BY
from semtype.detect.outings import Outings
from semtype.detect.sites import Sites
from semtype.detect.sparse import cells, entries, indicator, matrix, strongest, with_values

# The shares of outings expected to use a word of the query, before any is seen.
_TOPIC_TERM, _TOPIC_TERM_OF_VISITORS, _REGULAR = 0.12, 0.03, 0.25
_VISITORS_SAY = 0.3  # at most, of the rate at which a crowd uses a word of the topic
_PRIOR_OUTINGS = 6.0  # how many outings those expectations are worth
_SURPRISE = 5.0  # the log-likelihood gain from which a word that the query lacks is believed
_UNSEEN_OUTINGS = 500  # in a small collection, a word is taken to be this rare until seen


class Usual:
    """How often outings, by their `weights` as bystanders, use each word in each city."""

    def __init__(self, outings: Outings, sites: Sites, weights: Array, scale: Array) -> None:
        self._scale = scale
        shares = sites.cities.shares().T.tocsr().multiply(weights).tocsr()
        self._overall = (weights @ outings.terms + 0.3) / (weights.sum() + _UNSEEN_OUTINGS)
        asked = np.isin(np.arange(shares.shape[0]), sites.city)
        shares = shares.multiply(asked[:, None]).tocsr()
        shares.resize((shares.shape[0] + 1, len(outings)))
        self._uses, self._sizes = shares @ outings.terms, shares.sum(axis=1)

    def rate(self, cities: Array, terms: Array) -> Array:
        """The share of a city's outings that use a term."""
        uses = cells(self._uses, cities, terms)
        rate = (uses + 200 * self._overall[terms]) / (self._sizes[cities] + 200)
        return rate * self._scale[terms]


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Log ratios, a column a term. `site` adds to `topic`; `visitors` stands alone."""

    usual: Usual
    topic: csr_array
    site: csr_array
    visitors: csr_array

    def rate_at(self, sites: Sites, site: Array, terms: Array) -> Array:
        """The share of outings at these sites' events that use these terms."""
        lift = cells(self.topic, sites.topic[site], terms) + cells(self.site, site, terms)
        return self.usual.rate(sites.city[site], terms) * np.exp(lift)


def learn_words(
    outings: Outings, sites: Sites, usual: Usual, attending: csr_array, visiting: csr_array
) -> Lexicon:
    """Learn from the probabilities (sites x outings) of being at a site's events, or a visitor."""
    venues = indicator(np.arange(sites.venues), len(sites.topic))
    known = venues @ (sites.venue_names * USED_BY).maximum(sites.regulars * _REGULAR)
    generic = sites.topic_terms[sites.topic]

    # Only those who name a venue or are geotagged at it may teach its words. The others could
    # be from next door, and would teach that place's name.
    rows, members, chances = entries(attending)
    km = cells(sites.distances, members, rows) - 1
    inside = (km >= 0) & (km <= sites.radius_km[np.minimum(rows, sites.venues - 1)])
    named = cells(outings.terms @ sites.venue_names.T, members, rows) > 0
    teachers = with_values(attending, chances * (inside | named | (rows >= sites.venues)))
    site, term, uses, sizes, nights = _tally(outings, teachers, known + generic)
    rate, at_venue = usual.rate(sites.city[site], term), site < sites.venues
    keys, cell = np.unique((sites.topic[site] << 32) + term, return_inverse=True)
    topic, word, crowds = keys >> 32, keys & 0xFFFFFFFF, teachers.sum(axis=1)
    everyone = np.bincount(sites.topic, crowds)[topic]
    at_venues = np.bincount(sites.topic[: sites.venues], crowds[: sites.venues])[topic]
    all_uses, venue_uses = np.bincount(cell, uses), np.bincount(cell, uses * at_venue)

    # A topic's word is used at its venues, and beyond the site that uses it most.
    prior, top = (
        _TOPIC_TERM * cells(sites.topic_terms, topic, word),
        strongest(cell, uses, len(keys)),
    )
    base = np.bincount(cell, sizes * rate) / (np.bincount(cell, sizes) + 1e-9)
    base = np.maximum(usual.rate(np.full(len(keys), sites.city.max()), word), base)
    free = known.sum(axis=0)[word] == 0
    ratio = _log_ratio(
        venue_uses, at_venues, np.bincount(cell, nights * at_venue) * free, prior, base
    )
    beyond = _log_ratio(all_uses - uses[top], everyone - sizes[top], 0 * prior, base, base)
    ratio = np.where(prior > 0, ratio, np.minimum(ratio, beyond + np.log(2)) * (beyond > 0.5))
    of_topic = _positive(ratio, topic, word, sites.topic_terms.shape)

    # A site's word is used more there than at the topic's other sites, as a band's name is not.
    rate *= np.exp(np.maximum(ratio, 0)[cell])
    prior = cells(known, site, term)
    others = np.where(at_venue, all_uses[cell] - uses, venue_uses[cell])
    others /= np.where(at_venue, everyone[cell] - sizes, at_venues[cell]) + _PRIOR_OUTINGS
    ratio = _log_ratio(uses, sizes, nights, prior, np.maximum(rate, others * (prior == 0)))
    of_site = _positive(ratio, site, term, known.shape)

    # Sightseers say less of the topic than a crowd does, or they could explain any crowd away.
    priors = known.maximum(venues @ venues.T @ generic * _TOPIC_TERM_OF_VISITORS)
    site, term, uses, sizes, nights = _tally(outings, visiting, priors)
    rate = usual.rate(sites.city[site], term)
    ratio = _log_ratio(uses, sizes, nights, cells(priors, site, term), rate)
    of_crowd = cells(of_topic, sites.topic[site], term)
    ratio = np.where(of_crowd > 0, np.minimum(ratio, of_crowd + np.log(_VISITORS_SAY)), ratio)
    return Lexicon(usual, of_topic, of_site, _positive(ratio, site, term, known.shape))


def _tally(outings: Outings, members: csr_array, priors: csr_array) -> tuple[Array, ...]:
    """(site, term, uses, members, nights on which it was used) for each word in play."""
    uses = members @ outings.terms
    site, term, _ = entries(with_values(uses, uses.data > 0.3) + priors)
    rows, columns, weights = entries(members)
    nights, night = np.unique(
        (rows << 32) + outings.night[columns] + (1 << 31), return_inverse=True
    )
    nightly = matrix(weights, night, columns, (len(nights), len(outings))) @ outings.terms
    nightly.data = np.minimum(nightly.data, 1)
    witnesses = cells(indicator(nights >> 32, members.shape[0]) @ nightly, site, term)
    return site, term, cells(uses, site, term), members.sum(axis=1)[site], witnesses


def _log_ratio(uses: Array, outings: Array, witnesses: Array, prior: Array, rate: Array) -> Array:
    """A word's rate among some outings against its usual one, if the query or the count vouches."""
    ratio = (uses + _PRIOR_OUTINGS * np.maximum(prior, rate)) / (outings + _PRIOR_OUTINGS) / rate
    gain = (witnesses - 1) * (np.log(ratio) - 1 + 1 / ratio)
    return np.log(ratio) * ((prior > 0) | ((witnesses > 2) & (gain > _SURPRISE)))


def _positive(ratios: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    return matrix(ratios[ratios > 0], rows[ratios > 0], columns[ratios > 0], shape)
