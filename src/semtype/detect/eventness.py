"""What events look like in this collection, learned from those that several people attended.

No list of event words is needed, in any language: words, places, hours and people that recur from
one sure event to another are the evidence for the rest.
"""

import numpy as np
from scipy.sparse import csr_array

from semtype.arrays import Array
from semtype.detect.clocks import EXACT, daily_profile, hour_of_day
from semtype.detect.outings import Outings
from semtype.detect.sparse import cells, entries, indicator, sigmoid, strongest

PRIOR_SHARE = 0.15  # of outings at events, until the collection tells
SURE_SHARE = 0.7  # of those, the ones whose event has enough photographers to be sure of
_PRIOR_WEIGHTS = np.array([np.log(PRIOR_SHARE / (1 - PRIOR_SHARE)), 1, 0.5, 0.7, 0.7, 1])
_FITTED_ROWS = 50_000


def event_log_odds(
    outings: Outings, terms: csr_array, spots: csr_array, sure: Array
) -> tuple[Array, Array]:
    """Each outing's log odds of being at some event, and its term that says so most, or -1.

    `sure` is each outing's sure event, or -1.
    """
    people = indicator(outings.person, outings.person[-1] + 1).T.tocsr()
    rows, ratios = _log_ratios(terms, sure)
    best = strongest(rows, ratios, len(outings))
    top = np.maximum(np.append(ratios, 0)[best], 0)
    others = [np.bincount(*_log_ratios(each, sure), len(outings)) for each in (spots, people)]
    rest = np.bincount(rows, ratios, len(outings)) - top
    evidence = np.stack([np.ones(len(outings)), top, rest, *others, _hours(outings, sure)], 1)
    step = len(outings) // _FITTED_ROWS + 1
    log_odds = np.einsum("ij,j", evidence, _weigh(evidence[::step], sure[::step] >= 0))
    return log_odds, np.where(top > 1, np.append(terms.indices, -1)[best], -1)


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


def _weigh(evidence: Array, is_sure: Array) -> Array:
    """Logistic weights, allowing that an outing outside the sure events may still be at one."""
    weights = _PRIOR_WEIGHTS.copy()
    pull = np.array([2.0, *[10.0] * (len(weights) - 1)])  # towards the prior weights
    for _ in range(15):
        log_odds = evidence @ weights
        chance = sigmoid(log_odds)
        target = np.where(is_sure, 1, sigmoid(log_odds + np.log(1 - SURE_SHARE)))
        # einsum, unlike BLAS, sums in one order on any number of threads.
        slope = np.einsum("ij,i", evidence, target - chance) - pull * (weights - _PRIOR_WEIGHTS)
        curve = np.einsum("ij,ik", evidence * (chance * (1 - chance))[:, None], evidence)
        step = np.linalg.solve(curve + np.diag(pull), slope)
        weights += step / max(np.abs(step).max(), 1)
    return weights
