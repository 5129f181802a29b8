"""Where a group was: its median geotag, and a name for that only where many people agree on one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import Array
from semtype.core.segments import best_of, distinct_counts, maxima, quantiles, sums
from semtype.detect.found import clauses, words_at
from semtype.detect.judging.naming import Parts
from semtype.detect.model import Model
from semtype.detect.outings.terms import is_one_form
from semtype.detect.sparse import entries
from semtype.geo.sphere import EARTH_RADIUS_KM, degrees

_LEAST_PEOPLE, _LEAST_WEEKS = 3, 3
_LEAST_MONTHS = 3  # of the calendar, in which a yearly festival's name is not used
_MANY_PEOPLE = 5  # for a spot's name that holds no word such as `square` or `hall`
_SPOT_KM = 0.35  # within which most uses of a spot's name lie
_FEW_TAGS = 0.05  # as a share of the distinct phrases
_REGION_SHARE = 0.15  # of a region's people and weeks, that have its name


def place_groups(model: Model, parts: Parts, group: Array, count: int) -> dict[str, pa.Array]:
    """The columns `place`, `lat` and `lon` for the groups from 0 to `count - 1`."""
    outings, words, matches = model.outings, model.background.words, model.text.term_matches
    centres = _medians(outings.place, group, count)
    region_of = model.regions.label
    rows, terms, _ = entries(outings.terms)

    # A place's name is used there by several people in several months, and is no common noun.
    is_open = ((matches.everyday < 0.25) & (matches.event < 0.25)) | (matches.place >= 0.5)
    is_open &= ~is_one_form(matches) & _is_tag(model)
    is_open &= ~pc.match_substring_regex(outings.vocabulary, r"\d\d").to_numpy(False) | (matches.place > 0)
    kept = is_open[terms] & outings.located[rows]
    kept &= np.bincount(words.key)[words.key] >= _LEAST_PEOPLE
    rows, terms, word = rows[kept], terms[kept], words.key[kept]
    month = outings.night.astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
    least_months = min(_LEAST_MONTHS, (len(np.unique(month[outings.located])) + 1) // 2)
    people, weeks, months = (
        distinct_counts(word, each[rows], words.key_count)
        for each in (outings.person, outings.night // 7, month)
    )
    # In one person's library nobody else can vouch for a name.
    least_people = min(_LEAST_PEOPLE, outings.person[outings.listing < 0].max() + 1)
    kept = ((people >= least_people) & (weeks >= _LEAST_WEEKS) & (months >= least_months))[word]
    numbers, word = np.unique(word[kept], return_inverse=True)
    rows, terms, people = rows[kept], terms[kept], people[numbers]
    middles = _medians(outings.place[rows], word, len(numbers))
    reach_km = quantiles(word, _km(outings.place[rows], middles[word]), len(numbers), 0.7)[0]

    owner, is_spot = group[rows], reach_km[word] <= _SPOT_KM
    is_known = (matches.place[terms] > 0) | (people[word] >= _MANY_PEOPLE)
    is_near = _km(np.vstack([centres, np.zeros(3)])[owner], middles[word]) <= _SPOT_KM
    support = np.log(people[word]) + matches.place[terms]
    spot = np.append(terms, -1)[best_of(np.where(is_spot & is_near & is_known, owner, -1), support, count)]

    regions = model.regions.count
    everyone, all_weeks = (
        distinct_counts(np.where(outings.located, region_of, -1), each, regions)
        for each in (outings.person, outings.night // 7)
    )
    is_wide = (people[word] >= _REGION_SHARE * everyone[region_of[rows]]) & ~is_spot
    is_wide &= weeks[numbers][word] >= _REGION_SHARE * all_weeks[region_of[rows]]
    best = best_of(np.where(is_wide, region_of[rows], -1), (people * weeks[numbers])[word], regions)
    known = np.where(region_of < regions - 1, group, -1)
    region = maxima(known, region_of, count, regions - 1).astype(np.int64)
    city = np.where(sums(known, None, count) > 0, np.append(terms, -1)[best][region], -1)

    spelled = (parts.spell(words_at(outings.vocabulary, each)) for each in (spot, city))
    lat, lon = degrees(centres)
    return {
        "place": clauses(*spelled, separator=", "),
        "lat": pa.array(lat.round(6), mask=np.isnan(lat)),
        "lon": pa.array(lon.round(6), mask=np.isnan(lon)),
    }


def _is_tag(model: Model) -> Array:
    """Which terms somebody gave as a tag. Where hardly anybody tags, all terms pass."""
    text, size = model.text, len(model.outings.vocabulary)
    is_tag = np.bincount(text.terms.ids[: text.terms.offsets[text.tag_count]], minlength=size) > 0
    return is_tag | (text.tag_count < _FEW_TAGS * len(text.phrases.vocabulary))


def _medians(points: Array, labels: Array, count: int) -> Array:
    """Each group's median on each axis, which a stray geotag cannot move; NaN if it has none."""
    medians = np.stack([quantiles(labels, axis, count, 0.5)[0] for axis in points.T], axis=1)
    return medians / np.linalg.norm(medians, axis=1, keepdims=True)


def _km(first: Array, second: Array) -> Array:
    return np.linalg.norm(first - second, axis=1) * EARTH_RADIUS_KM
