"""The few pairs of outings that are worth comparing, and how well their times agree."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.core.threads import ordered_map
from semtype.detect.clocks import DAY, EXACT, UNKNOWN, UPLOAD
from semtype.detect.outings import Outings
from semtype.detect.sparse import cells, entries, indicator, with_values
from semtype.geo.sphere import EARTH_RADIUS_KM

REACH_HOURS = 40.0  # a clock that is a day off, or the next day of a festival
_SAME_WORDS, _SOME_WORDS = (
    0.7,
    0.2,
)  # the cosines from which one person's outings tell of one occasion
_SAME_PLACE_KM, _SAME_SPOT_KM = 3.0, 0.5
_BATCH_HOURS = 72  # uploads this close are one batch
_BATCH_PAIRS = 1 << 18


def neighbours_in_time(
    keys: Array, outings: Array, hours: Array, count: int, reach_hours: float = REACH_HOURS
) -> Array:
    """Pairs (2 x n) of each outing and the next `count` with its key, if within reach."""
    order = np.lexsort((hours[outings], keys))
    keys, outings = keys[order], outings[order]
    hours = hours[outings]
    pairs = [np.empty((2, 0), np.int64)]
    for step in range(1, count + 1):
        near = (keys[step:] == keys[:-step]) & (hours[step:] - hours[:-step] <= reach_hours)
        pairs.append(np.stack([outings[:-step][near], outings[step:][near]]))
    return np.concatenate(pairs, axis=1)


def pair_keys(pairs: Array) -> Array:
    """One number for each pair, whichever comes first."""
    return (pairs.min(axis=0) << 32) + pairs.max(axis=0)


def pairs_of(keys: Array) -> Array:
    """The inverse of `pair_keys`."""
    return np.stack([keys >> 32, keys & 0xFFFFFFFF])


def distinct(pairs: Array) -> Array:
    """Each pair once, in order."""
    keys = np.sort(pair_keys(pairs))
    return pairs_of(keys[np.diff(keys, prepend=-1) > 0])


def time_density(outings: Outings, first: Array, second: Array) -> Array:
    """The density, per hour, of one outing's time given that it shares an event with the other."""
    slack = np.array([0, 6, 0, 0])[outings.precision]  # a bare date stands for its daytime
    start, end = outings.start - slack, outings.end + slack
    gap = np.maximum(np.maximum(start[first] - end[second], start[second] - end[first]), 0)
    lengths = (end - start)[first] + (end - start)[second]
    coarsest = np.maximum(outings.precision[first], outings.precision[second])
    together = np.exp(-gap / 0.6) / np.maximum(lengths + 1.2, 3)
    together = np.where(coarsest == DAY, (gap == 0) / 24, together)
    # The tails: a long event or a clock in another time zone; the next day or a clock a day off.
    density = 0.78 * together + 0.15 * (gap < 10) / 22 + 0.07 * (gap < REACH_HOURS) / 60
    return np.where(coarsest >= UPLOAD, np.exp(-gap / 100) / 200, density)


def personal_terms(outings: Outings) -> csr_array:
    """The outings' terms, each discounted by how habitual it is for the person who used it."""
    hours = np.where(np.isnan(outings.uploaded), outings.middle, outings.uploaded)
    keys, spell = np.unique(
        (outings.person << 32) + (hours // 72).astype(np.int64) + (1 << 31), return_inverse=True
    )
    people = indicator(keys >> 32, outings.person[-1] + 1)
    used = indicator(spell, len(keys)) @ outings.terms
    used.data = np.minimum(used.data, 1)
    rows, terms, weights = entries(outings.terms)
    person = outings.person[rows]
    habit = np.maximum(cells(people @ used, person, terms) - 1, 0) / people.sum(axis=1)[person]
    return with_values(outings.terms, weights * (1 - habit) ** 2)


def same_occasion(outings: Outings, terms: csr_array) -> Array:
    """Pairs of one person's outings that read alike, and are close in time or in upload."""
    rarity = np.log((outings.person[-1] + 2) / (1 + _people_using(outings)) + 1)
    weighted = with_values(terms, terms.data * rarity[terms.indices])
    dated = np.flatnonzero(outings.precision < UPLOAD)
    by_time = neighbours_in_time(outings.person[dated], dated, outings.middle, 3, 30)
    pairs = distinct(np.concatenate([by_time, _undated_pairs(outings, terms)], axis=1))
    pause, km = _apart(outings, pairs)
    # Less likeness will do after a short pause, or a night's sleep at a festival.
    close = (pause < 4) | ((pause < 18) & (km < _SAME_SPOT_KM))
    alike = _cosines(weighted, pairs) >= np.where(close, _SOME_WORDS, _SAME_WORDS)
    return pairs[:, alike & ~(km > _SAME_PLACE_KM)]


def _undated_pairs(outings: Outings, terms: csr_array) -> Array:
    """Each undated outing with its owner's that were uploaded with it, or share a word."""
    doubtful = np.flatnonzero(np.isin(outings.person, outings.person[outings.precision >= UPLOAD]))
    sent = doubtful[~np.isnan(outings.uploaded[doubtful])]
    rows, words, _ = entries(terms[doubtful])
    keys = (outings.person[doubtful[rows]] << 32) + words
    by_word = neighbours_in_time(keys, doubtful[rows], outings.middle, 2, np.inf)
    by_upload = neighbours_in_time(outings.person[sent], sent, outings.uploaded, 4, _BATCH_HOURS)
    pairs = np.concatenate([by_word, by_upload], axis=1)
    precision, uploaded = outings.precision[pairs], outings.uploaded[pairs]
    in_batch = (precision == UPLOAD).any(axis=0) & (np.ptp(uploaded, axis=0) <= _BATCH_HOURS)
    return pairs[:, in_batch | (precision == UNKNOWN).any(axis=0)]


def _apart(outings: Outings, pairs: Array) -> tuple[Array, Array]:
    """The hours between outings (infinite unless both are exact), and the km (NaN if unknown)."""
    pause = outings.start[pairs].max(axis=0) - outings.end[pairs].min(axis=0)
    pause[(outings.precision[pairs] != EXACT).any(axis=0)] = np.inf
    chords = np.linalg.norm(outings.place[pairs[0]] - outings.place[pairs[1]], axis=1)
    return pause, chords * EARTH_RADIUS_KM


def _cosines(rows: csr_array, pairs: Array) -> Array:
    norms = np.sqrt(rows.power(2).sum(axis=1))
    products = ordered_map(
        lambda batch: rows[batch[0]].multiply(rows[batch[1]]).sum(axis=1),
        np.array_split(pairs, pairs.shape[1] // _BATCH_PAIRS + 1, axis=1),
    )
    return np.concatenate(list(products)) / np.maximum(norms[pairs].prod(axis=0), 1e-9)


def _people_using(outings: Outings) -> Array:
    used = indicator(outings.person, outings.person[-1] + 1) @ outings.terms
    return np.bincount(used.indices, minlength=used.shape[1])
