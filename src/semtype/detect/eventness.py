"""What events look like in this collection, learned from those that several people attended.

Words, places, hours and people that recur from one sure event to another are the evidence for the
rest, in any language.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.detect.clocks import EXACT, daily_profile, hour_of_day
from semtype.detect.event_words import EVENT_WORDS
from semtype.detect.outings import Outings
from semtype.detect.sparse import best_columns, cells, entries, indicator, sigmoid, strongest
from semtype.detect.terms import as_terms
from semtype.text.vocabulary import lookup

PRIOR_SHARE = 0.15  # of outings at events, until the collection tells
_SURE_SHARE = 0.7  # of those, the most that are at an event with a crowd
# The weights of: nothing, a listed word, the best word, other words, spot, person, hour, size.
_PRIOR_WEIGHTS = np.array([np.log(PRIOR_SHARE / (1 - PRIOR_SHARE)), 3, 1, 0.5, 0.7, 0.7, 1, 0.2])
_PULLS = np.array([2.0, 3, 10, 10, 10, 10, 10, 10])  # towards those weights
_TYPICAL_PHOTOS = 6
_FITTED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Eventness:
    """Each outing's log odds of being at some event, and its term that says so most, or -1."""

    log_odds: Array
    word: Array
    alone_share: float  # of the outings at events, those with no crowd to join


def first_guess(outings: Outings) -> Eventness:
    """Before any event is known."""
    word, weight = _listed_words(outings)
    return Eventness(_PRIOR_WEIGHTS[0] + weight, word, 1 - _SURE_SHARE)


def learn_eventness(outings: Outings, terms: csr_array, spots: csr_array, sure: Array) -> Eventness:
    """Learn from each outing's sure event, which is -1 where it has none."""
    count = len(outings)
    people = indicator(outings.person, outings.person[-1] + 1).T.tocsr()
    rows, ratios = _log_ratios(terms, sure)
    best = strongest(rows, ratios, count)
    top = np.maximum(np.append(ratios, 0)[best], 0)
    listed, hint = _listed_words(outings)
    columns = [np.ones(count), hint, top, np.bincount(rows, ratios, count) - top]
    columns += [np.bincount(*_log_ratios(each, sure), count) for each in (spots, people)]
    columns += [_hours(outings, sure), np.log(np.diff(outings.offsets) / _TYPICAL_PHOTOS)]
    evidence, step = np.stack(columns, axis=1), count // _FITTED_ROWS + 1
    weights, sure_share = _weigh(evidence[::step], sure[::step] >= 0)
    word = np.where(top > 1.5, np.append(terms.indices, -1)[best], listed)
    return Eventness(np.einsum("ij,j", evidence, weights), word, 1 - sure_share)


def _listed_words(outings: Outings) -> tuple[Array, Array]:
    ids = lookup(as_terms(EVENT_WORDS), outings.vocabulary)
    ids = np.unique(ids[ids >= 0])
    column, weight = best_columns(outings.terms[:, ids])
    return np.append(ids, -1)[column], weight**2


def _log_ratios(features: csr_array, sure: Array) -> tuple[Array, Array]:
    """For each feature of each outing, the log ratio of its rates in and out of sure events.

    The outing's own event is left out, so that only what recurs between events counts.
    """
    rows, columns, weights = entries(features)
    size, is_sure = features.shape[1], sure[rows] >= 0
    by_event = indicator(sure, sure.max() + 1) @ features
    own = np.zeros(len(rows))
    own[is_sure] = cells(by_event, sure[rows[is_sure]], columns[is_sure])
    inside = np.maximum(by_event.sum(axis=0)[columns] - own, 0)
    outside = np.bincount(columns, weights * ~is_sure, size)[columns] - weights * ~is_sure
    events = np.bincount(by_event.indices, np.minimum(by_event.data, 1), size)[columns]
    events = np.maximum(events - np.minimum(own, 1), 0)
    usual = (np.count_nonzero(sure >= 0) + 1) / (len(sure) + 2)
    # Uses within one event are not independent, so trust grows with the number of events.
    trust = np.where(inside > 0, events / np.maximum(inside, 1e-9), 1).clip(0.3, 1)
    share = (inside * trust + 1.5) / ((inside + np.maximum(outside, 0)) * trust + 1.5 / usual)
    share = np.minimum(share, 0.95)
    return rows, weights * np.log(share / (1 - share) * (1 - usual) / usual)


def _hours(outings: Outings, sure: Array) -> Array:
    exact, hour = outings.precision == EXACT, hour_of_day(outings.middle)
    everyone = daily_profile(np.bincount(hour[exact], minlength=24) + 0.5)
    at_events = daily_profile(np.bincount(hour[exact & (sure >= 0)], minlength=24) + 50 * everyone)
    return np.where(exact, np.log(at_events / everyone)[hour], 0)


def _weigh(evidence: Array, is_sure: Array) -> tuple[Array, float]:
    """Logistic weights, and the share of outings at events that are in sure ones.

    An outing outside the sure events may still be at one, so it is unlabelled, not negative.
    """
    weights, sure = _PRIOR_WEIGHTS.copy(), np.count_nonzero(is_sure)
    share = _SURE_SHARE
    for _ in range(25):
        # einsum, unlike BLAS, sums in one order on any number of threads.
        log_odds = np.einsum("ij,j", evidence, weights)
        chance = sigmoid(log_odds)
        target = np.where(is_sure, 1, sigmoid(log_odds + np.log(1 - share)))
        share = float(np.clip(sure / (target.sum() + 1), 0, _SURE_SHARE))
        slope = np.einsum("ij,i", evidence, target - chance) - _PULLS * (weights - _PRIOR_WEIGHTS)
        curve = np.einsum("ij,ik", evidence * (chance * (1 - chance))[:, None], evidence)
        step = np.linalg.solve(curve + np.diag(_PULLS), slope)
        weights += step / max(np.abs(step).max(), 1)
    return weights, share
