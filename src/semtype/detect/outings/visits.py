"""Visits: one person's outings that belong together, such as their days at a festival."""

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.core.segments import components, indicator
from semtype.detect.outings.clocks import DAY, EXACT, UNKNOWN, UPLOAD
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.pairs import distinct, neighbours_in_time
from semtype.detect.outings.terms import PhotoText
from semtype.detect.sparse import entries, scaled
from semtype.geo.sphere import km_between
from semtype.text.rarity import idf

_SAME_WORDS, _SOME_WORDS = 0.7, 0.2  # cosines
_SAME_TOWN_KM, _SAME_SPOT_KM = 3.0, 0.5
_SHORT_PAUSE_HOURS, _NIGHT_HOURS, _NEXT_DAY_HOURS = 4, 18, 30
_DAYS_HOURS = 5.5 * 24
_LASTING_TYPES = ("Festival", "Fair", "Conference")
_BATCH_HOURS = 72  # uploads this close are one batch


def find_visits(outings: Outings, text: PhotoText) -> Array:
    """Each outing's visit: the person's outings that read alike and are near in time."""
    terms, people = outings.telling_terms, outings.person[-1] + 1
    by_person = indicator(outings.person, people) @ terms
    users = np.bincount(by_person.indices, minlength=len(outings.vocabulary))
    words = scaled(terms, idf(users, people)[terms.indices])
    dated = np.flatnonzero(outings.precision < UPLOAD)
    by_time = neighbours_in_time(outings.person[dated], dated, outings.middle, 3, _NEXT_DAY_HOURS)
    lasting = dated[_is_lasting(outings, text)[dated]]
    by_days = neighbours_in_time(outings.person[lasting], lasting, outings.middle, 2, _DAYS_HOURS)
    pairs = distinct(np.concatenate([by_time, by_days, _undated_pairs(outings)], axis=1))

    pause = outings.start[pairs].max(axis=0) - outings.end[pairs].min(axis=0)
    coarsest = outings.precision[pairs].max(axis=0)
    pause[(coarsest > DAY) | ((coarsest == DAY) & (pause > 0))] = np.inf
    km = km_between(*outings.place[pairs])
    # Less likeness will do after a short pause, or after a night's sleep on the spot.
    close = (pause < _SHORT_PAUSE_HOURS) & (coarsest == EXACT)
    close |= (pause < _NIGHT_HOURS) & (km < _SAME_SPOT_KM)
    alike = _cosines(words, pairs) >= np.where(close, _SOME_WORDS, _SAME_WORDS)
    is_listed = outings.listing[pairs[0]] >= 0
    first, second = pairs[:, is_listed | (alike & ~(km > _SAME_TOWN_KM))]
    return components(first, second, len(outings))


def _is_lasting(outings: Outings, text: PhotoText) -> Array:
    """Which outings are called a festival, or another kind of event that can last for days."""
    is_lasting = np.isin(text.lexicon.types, _LASTING_TYPES)
    names_one = text.phrase_matches.types[:, is_lasting].max(axis=1, initial=0) > 0.7
    return outings.phrases @ names_one >= 0.5


def _undated_pairs(outings: Outings) -> Array:
    """Each undated outing with its owner's that were uploaded with it, or share a word."""
    doubtful = np.flatnonzero(np.isin(outings.person, outings.person[outings.precision >= UPLOAD]))
    sent = doubtful[~np.isnan(outings.uploaded[doubtful])]
    rows, words, _ = entries(outings.terms[doubtful])
    keys = np.unique((outings.person[doubtful[rows]] << 32) + words, return_inverse=True)[1]
    by_word = neighbours_in_time(keys, doubtful[rows], outings.middle, 2, np.inf)
    by_upload = neighbours_in_time(outings.person[sent], sent, outings.uploaded, 4, _BATCH_HOURS)
    pairs = np.concatenate([by_word, by_upload], axis=1)
    precision, uploaded = outings.precision[pairs], outings.uploaded[pairs]
    in_batch = (precision == UPLOAD).any(axis=0) & (np.ptp(uploaded, axis=0) <= _BATCH_HOURS)
    return pairs[:, in_batch | (precision == UNKNOWN).any(axis=0)]


def _cosines(rows: csr_array, pairs: Array) -> Array:
    norms = np.sqrt(rows.power(2).sum(axis=1))
    products = rows[pairs[0]].multiply(rows[pairs[1]]).sum(axis=1)
    return products / np.maximum(norms[pairs].prod(axis=0), 1e-9)
