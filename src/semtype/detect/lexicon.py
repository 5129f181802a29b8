"""How much each word speaks for a topic, a site, or a venue's sightseers.

The query gives the first words; the outings that are placed with confidence teach the rest. Each
level is measured against the one before (city, topic, site), so that no word counts twice.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.arrays import Array
from semtype.detect.names import USED_BY
from semtype.detect.outings import Outings
from semtype.detect.sites import Sites
from semtype.detect.sparse import cells, entries, indicator, matrix, strongest, with_values

# The shares of outings expected to use a word of the query, before any is seen.
_TOPIC_TERM, _TOPIC_TERM_OF_VISITORS, _REGULAR = 0.12, 0.03, 0.25
_PRIOR_OUTINGS = 6.0  # how many outings those expectations are worth
_SURPRISE = 5.0  # the log-likelihood gain from which a word that the query lacks is believed
_UNSEEN_OUTINGS = 500  # in a small collection, a word is taken to be this rare until seen


class Usual:
    """How often outings that are at no site use each word, in each city."""

    def __init__(self, outings: Outings, sites: Sites, weights: Array) -> None:
        shares = sites.cities.shares().T.tocsr().multiply(weights).tocsr()
        self._overall = (weights @ outings.terms + 0.3) / (weights.sum() + _UNSEEN_OUTINGS)
        asked = np.isin(np.arange(shares.shape[0]), sites.city)
        shares = shares.multiply(asked[:, None]).tocsr()
        shares.resize((shares.shape[0] + 1, len(outings)))
        self._uses, self._sizes = shares @ outings.terms, shares.sum(axis=1)

    def rate(self, cities: Array, terms: Array) -> Array:
        """The share of a city's outings that use a term."""
        uses = cells(self._uses, cities, terms)
        return (uses + 200 * self._overall[terms]) / (self._sizes[cities] + 200)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Log ratios, a column a term. `site` adds to `topic`; `visitors` stands alone."""

    usual: Usual
    topic: csr_array
    site: csr_array
    visitors: csr_array


def learn_words(
    outings: Outings, sites: Sites, attending: csr_array, visiting: csr_array
) -> Lexicon:
    """Learn from the probabilities (sites x outings) of being at a site's events, or a visitor."""
    usual = Usual(outings, sites, np.clip(1 - (attending + visiting).sum(axis=0), 0, 1))
    count, topics = len(sites.topic), sites.topic_terms.shape[0]
    venues = indicator(np.arange(sites.venues), count)
    names, regulars = venues @ sites.venue_names, venues @ sites.regulars
    generic = indicator(sites.topic, topics).T.tocsr() @ sites.topic_terms

    # A topic's word must be used beyond the site that uses it most, or it is that site's word.
    site, term, uses, sizes, _, _ = _tally(outings, attending, generic)
    expected = sizes * usual.rate(sites.city[site], term)
    keys, cell = np.unique((sites.topic[site] << 32) + term, return_inverse=True)
    topic, word, top = keys >> 32, keys & 0xFFFFFFFF, strongest(cell, uses, len(keys))
    everyone = np.bincount(sites.topic, attending.sum(axis=1), topics)[topic]
    rate = usual.rate(np.full(len(keys), sites.city.max()), word)
    rate = np.maximum(rate, np.bincount(cell, expected) / (np.bincount(cell, sizes) + 1e-9))
    prior = _TOPIC_TERM * cells(sites.topic_terms, topic, word)
    beyond = np.bincount(cell, uses) - uses[top] * (prior == 0)
    others = everyone - sizes[top] * (prior == 0)
    is_name = (names + regulars).sum(axis=0)[word] > 0
    ratio = _log_ratio(beyond, others, beyond * ~is_name, prior, rate)
    of_topic = _positive(ratio, topic, word, sites.topic_terms.shape)

    def learned(members: csr_array, priors: csr_array, within_topic: bool) -> csr_array:
        site, term, uses, sizes, witnesses, prior = _tally(outings, members, priors)
        rate = usual.rate(sites.city[site], term)
        rate *= np.exp(cells(of_topic, sites.topic[site], term) * within_topic)
        return _positive(_log_ratio(uses, sizes, witnesses, prior, rate), site, term, priors.shape)

    known = (names * USED_BY).maximum(regulars * _REGULAR)
    of_visitors = known.maximum(venues @ venues.T @ generic * _TOPIC_TERM_OF_VISITORS)
    return Lexicon(
        usual, of_topic, learned(attending, known, True), learned(visiting, of_visitors, False)
    )


def _tally(outings: Outings, members: csr_array, priors: csr_array) -> tuple[Array, ...]:
    """(site, term, uses, members, nights on which it was used, prior) for each word in play."""
    uses = members @ outings.terms
    site, term, _ = entries(with_values(uses, uses.data > 0.3) + priors)
    rows, columns, weights = entries(members)
    nights, night = np.unique(
        (rows << 32) + outings.night[columns] + (1 << 31), return_inverse=True
    )
    nightly = matrix(weights, night, columns, (len(nights), len(outings))) @ outings.terms
    nightly.data = np.minimum(nightly.data, 1)
    witnesses = cells(indicator(nights >> 32, members.shape[0]) @ nightly, site, term)
    return (
        site,
        term,
        cells(uses, site, term),
        members.sum(axis=1)[site],
        witnesses,
        cells(priors, site, term),
    )


def _log_ratio(uses: Array, outings: Array, witnesses: Array, prior: Array, rate: Array) -> Array:
    """A word's rate among some outings against its usual one, if the query or the count vouches."""
    ratio = (uses + _PRIOR_OUTINGS * np.maximum(prior, rate)) / (outings + _PRIOR_OUTINGS) / rate
    gain = (witnesses - 1) * (np.log(ratio) - 1 + 1 / ratio)
    return np.log(ratio) * ((prior > 0) | ((witnesses > 2) & (gain > _SURPRISE)))


def _positive(ratios: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    return matrix(ratios[ratios > 0], rows[ratios > 0], columns[ratios > 0], shape)
