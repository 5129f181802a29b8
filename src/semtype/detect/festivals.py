"""The days of a festival, joined into one event.

Merging weighs a shared name against the acts that differ from day to day, and the larger the
crowds, the more the acts count. So whole days are compared once more, by their name alone.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from semtype.core.arrays import Array, offsets_of
from semtype.detect.bursts import uses_around
from semtype.detect.clocks import EXACT
from semtype.detect.merging import CROWD, Clues, Grouping
from semtype.detect.pairs import REACH_HOURS
from semtype.detect.sparse import best_columns, entries, indicator, matrix
from semtype.geo.sphere import EARTH_RADIUS_KM

FESTIVAL_DAYS = 5
_LONG_DAY_HOURS = 2.5  # that the middle half of a crowd's outings span; a show's span less
_NAMED_BY = 1 / 3  # of each day's outings
_OWN_SHARE = 0.6  # of the name's uses that month
_MONTH_HOURS = 15 * 24  # on either side
_GROUNDS_KM = 1.5


def join_days(clues: Clues, grouping: Grouping) -> Grouping:
    """Join day-long crowds that follow each other in one place under a name that few others use."""
    outings, count = clues.outings, len(grouping.voices)
    is_crowd = (grouping.voices >= CROWD) & (grouping.log_odds > 0)
    timed = np.flatnonzero(is_crowd[grouping.group] & (outings.precision == EXACT))
    early, hours, late = _quartiles(outings.middle[timed], grouping.group[timed], count)
    members = np.where((late - early >= _LONG_DAY_HOURS)[grouping.group], grouping.group, -1)
    adding = indicator(members, count)
    day, word, uses = entries(adding @ clues.terms)
    named = np.flatnonzero(uses >= _NAMED_BY * np.bincount(grouping.group)[day])
    if len(named) < 2:
        return grouping
    named = named[np.lexsort((hours[day[named]], word[named]))]
    day, word, uses = day[named], word[named], uses[named]

    spot = best_columns(adding @ clues.spots)[0][day]
    centres = np.vstack([clues.spot_centres, np.full(3, np.nan)])[spot]
    apart = np.linalg.norm(np.diff(centres, axis=0), axis=1) * EARTH_RADIUS_KM > _GROUNDS_KM
    follows = (np.diff(word) == 0) & (np.diff(hours[day]) <= REACH_HOURS) & ~apart
    begins = np.append(True, ~follows)
    run, first, last = np.cumsum(begins) - 1, day[begins], day[np.append(~follows, True)]
    around = uses_around(outings, clues.terms, word[begins], hours[first], _MONTH_HOURS)
    is_short = hours[last] - hours[first] < FESTIVAL_DAYS * 24
    joined = (is_short & (np.bincount(run, uses) >= _OWN_SHARE * around))[run]

    links = matrix(1.0, day[joined], first[run[joined]], (count, count))
    events, event = connected_components(links, directed=False)
    log_odds = np.full(events, -np.inf)
    np.maximum.at(log_odds, event, grouping.log_odds)
    voices = np.bincount(event, grouping.voices)
    return replace(grouping, group=event[grouping.group], log_odds=log_odds, voices=voices)


def _quartiles(values: Array, group: Array, count: int) -> Array:
    """Three rows with each group's quartiles; NaN where it has no value."""
    sizes = np.bincount(group, minlength=count)
    places = offsets_of(sizes)[:-1] + sizes * np.array([[1], [2], [3]]) // 4
    return np.append(values[np.lexsort((values, group))], np.nan)[np.where(sizes > 0, places, -1)]
