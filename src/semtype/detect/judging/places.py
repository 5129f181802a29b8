"""Where a group was: its median geotag, and a name for that only where many people agree on one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import Array
from semtype.core.segments import best_of, distinct_counts, maxima, quantiles
from semtype.detect.found import clauses, words_at
from semtype.detect.judging.naming import Parts
from semtype.detect.model import Model
from semtype.detect.outings.points import medians_of
from semtype.detect.outings.terms import is_one_form
from semtype.detect.sparse import entries, matrix
from semtype.geo.sphere import degrees, km_between

_LEAST_PEOPLE, _LEAST_WEEKS = 3, 3
_LEAST_MONTHS = 3  # of the calendar, so that a yearly festival's name is no place
_MANY_PEOPLE = 5  # for a spot's name that holds no word such as `square` or `hall`
_SPOT_KM = 0.35  # within which most uses of a spot's name lie
_REGION_SHARE = 0.15  # of a region's people and weeks, that have its name
_FEW_TAGS = 0.05  # as a share of the distinct phrases


@dataclass(frozen=True, eq=False)
class _Names:
    """Terms that are used steadily in a region."""

    term: Array
    region: Array
    people: Array
    weeks: Array
    centre: Array
    is_spot: Array


def place_groups(model: Model, parts: Parts, group: Array, count: int) -> dict[str, pa.Array]:
    """The columns `place`, `lat` and `lon` for the groups from 0 to `count - 1`."""
    outings, regions = model.outings, model.regions
    centres, names = outings.centres(group, count), _steady_names(model, group >= 0)
    region = maxima(np.where(regions.is_known, group, -1), regions.label, count, regions.count - 1)
    region = region.astype(np.int64)

    # A spot's name must be on the group's own photos.
    spots, place_word = np.flatnonzero(names.is_spot), model.text.term_matches.place[names.term]
    spots = spots[(place_word[spots] > 0) | (names.people[spots] >= _MANY_PEOPLE)]
    to_names = matrix(1.0, names.term[spots], spots, (len(outings.vocabulary), len(names.term)))
    owner, name, _ = entries(
        (outings.averaging(group, count) @ outings.terms @ to_names).sorted_indices()
    )
    is_near = km_between(centres[owner], names.centre[name]) <= _SPOT_KM
    support = np.log(names.people) + place_word
    spot = np.append(name, -1)[best_of(np.where(is_near, owner, -1), support[name], count)]

    located = np.where(outings.located, regions.label, -1)
    is_wide = ~names.is_spot
    for own, of_outings in ((names.people, outings.person), (names.weeks, outings.night // 7)):
        is_wide &= (
            own >= _REGION_SHARE * distinct_counts(located, of_outings, regions.count)[names.region]
        )
    city = best_of(np.where(is_wide, names.region, -1), names.people * names.weeks, regions.count)

    terms = (np.append(names.term, -1)[each] for each in (spot, city[region]))
    spelled = parts.spell(words_at(outings.vocabulary, np.concatenate(list(terms))))
    lat, lon = degrees(centres)
    return {
        "place": clauses(spelled[:count], spelled[count:], separator=", "),
        "lat": pa.array(lat.round(6), mask=np.isnan(lat)),
        "lon": pa.array(lon.round(6), mask=np.isnan(lon)),
    }


def _steady_names(model: Model, is_chosen: Array) -> _Names:
    """Of the terms of the chosen outings, those that several people use in several months."""
    outings, regions = model.outings, model.regions
    rows, terms, _ = entries(outings.terms)
    is_wanted = np.bincount(terms[is_chosen[rows]], minlength=len(outings.vocabulary)) > 0
    kept = (is_wanted & _may_name_a_place(model))[terms] & outings.located[rows]
    rows = rows[kept]
    keys, name = np.unique(terms[kept] * regions.count + regions.label[rows], return_inverse=True)
    month = outings.night.astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
    people, weeks, months = (
        distinct_counts(name, each[rows], len(keys))
        for each in (outings.person, outings.night // 7, month)
    )
    # Less will do in a short collection, and in one person's library.
    least_people = min(_LEAST_PEOPLE, len(np.unique(outings.person[outings.located])))
    least_months = min(_LEAST_MONTHS, (len(np.unique(month[outings.located])) + 1) // 2)
    is_steady = (people >= least_people) & (weeks >= _LEAST_WEEKS) & (months >= least_months)

    seen = is_steady[name]
    number, points = (np.cumsum(is_steady) - 1)[name[seen]], outings.place[rows[seen]]
    centre = medians_of(points, number, is_steady.sum())
    reach_km = quantiles(number, km_between(points, centre[number]), len(centre), 0.7)[0]
    term, region = np.divmod(keys[is_steady], regions.count)
    return _Names(term, region, people[is_steady], weeks[is_steady], centre, reach_km <= _SPOT_KM)


def _may_name_a_place(model: Model) -> Array:
    """Which terms are no common noun and hold no year, and are tags where people give tags."""
    text, matches, vocabulary = model.text, model.text.term_matches, model.outings.vocabulary
    is_open = (matches.everyday < 0.25) & (matches.event < 0.25)
    is_open &= ~pc.match_substring_regex(vocabulary, r"\d\d").to_numpy(False)
    is_tag = np.full(len(vocabulary), text.tag_count < _FEW_TAGS * len(text.phrases.vocabulary))
    is_tag[text.terms.ids[: text.terms.offsets[text.tag_count]]] = True
    return (is_open | (matches.place >= 0.5)) & is_tag & ~is_one_form(matches)
