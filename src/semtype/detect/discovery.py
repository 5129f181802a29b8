"""`discover`: the events in a collection, with no query."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core import progress
from semtype.core.arrays import TEXT, Array, offsets_of, row_of_each, take_rows
from semtype.detect.collection import read_collection
from semtype.detect.found import FoundEvents, Placed, assemble, clauses, text, words_at
from semtype.detect.grouping import gather_clues, group_outings
from semtype.detect.merging import Clues, Grouping
from semtype.detect.outings import LEAST_PHOTOS_ALONE, find_outings
from semtype.detect.sparse import (
    best_columns,
    cells,
    entries,
    indicator,
    strongest,
    with_values,
)
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.geo.sphere import degrees

_EVENT_LOG_ODDS = 1.0  # a false event is worse than a missed one
_LABEL_WORDS = 3


def discover(
    photos: Source, *, all_photos: bool = False, options: ReadOptions | None = None
) -> FoundEvents:
    """Find events from who took photos, when, where and with which words.

    Args:
        photos: whatever `read_photos` takes, or its result.
        all_photos: put every photo in a group. The column `is_event` then marks the events.
        options: how to read the photos.
    """
    collection, counts = read_collection(photos, options)
    if not len(collection):
        kinds = {"label": TEXT, "place": TEXT, "lat": pa.float64(), "lon": pa.float64()}
        return assemble(collection, Placed.nothing(), pa.schema(kinds).empty_table(), counts)
    outings = find_outings(collection)
    with progress.task("Learning places and names"):
        clues = gather_clues(outings)
    likely, groups = group_outings(clues, all_photos)

    with progress.task("Describing events"):
        sizes = np.bincount(likely.group, np.diff(outings.offsets))
        enough = (likely.voices > 1) | (sizes >= LEAST_PHOTOS_ALONE)
        at_event = (enough & (likely.log_odds > _EVENT_LOG_ODDS))[likely.group]
        chosen = np.flatnonzero(at_event | all_photos)
        numbers, group = np.unique(groups.group[chosen], return_inverse=True)
        table, reasons = _describe(clues, groups, chosen, group, len(numbers))
        if all_photos:
            is_event = np.bincount(group, at_event[chosen]) > 0
            table = table.append_column("is_event", pa.array(is_event))
            counts["groups that are events"] = int(is_event.sum())
        offsets, positions = take_rows(outings.offsets, chosen)
        each = row_of_each(offsets)
        placed = Placed(
            outings.photo_rows[positions], group[each], groups.belonging[chosen][each],
            pa.DictionaryArray.from_arrays(each, reasons),
        )  # fmt: skip
        return assemble(collection, placed, table, counts)


def _describe(
    clues: Clues, groups: Grouping, chosen: Array, group: Array, count: int
) -> tuple[pa.Table, pa.Array]:
    """A row for each group, and a reason for each of the chosen outings."""
    outings, adding = clues.outings, indicator(group, count)
    terms, vocabulary = clues.terms[chosen], outings.vocabulary
    rarity = np.log((len(outings) + 1) / (outings.terms.sum(axis=0) + 0.5) / clues.word_off_season)
    uses = adding @ terms
    telling = with_values(uses, uses.data * (rarity * clues.naming**0.25)[uses.indices])
    label = clauses(*(words_at(vocabulary, w) for w in _best_few(telling)), separator=" ")

    spot, city = (best_columns(adding @ each[chosen])[0] for each in (clues.spots, clues.cities))
    spot_name, city_name = (
        np.append(clues.spot_names, -1)[spot],
        np.append(clues.city_names, -1)[city],
    )
    place = clauses(
        words_at(vocabulary, np.where(spot_name == city_name, -1, spot_name)),
        words_at(vocabulary, city_name),
        separator=", ",
    )
    lat, lon = degrees(_medians(outings.place[chosen], group, count))
    table = pa.table(
        {
            "label": label,
            "place": place,
            "lat": pa.array(lat.round(6), mask=np.isnan(lat)),
            "lon": pa.array(lon.round(6), mask=np.isnan(lon)),
        }
    )

    rows, words, weights = entries(terms)
    others = cells(uses, group[rows], words) - weights
    strength = weights * np.minimum(others, 2) * rarity[words] * clues.naming[words]
    best = strongest(rows, strength, len(chosen))
    shared = np.where(np.append(strength, 0)[best] > 0.2, np.append(words, -1)[best], -1)
    own_spot = best_columns(clues.spots[chosen])[0]
    people = np.unique((group << 32) + outings.person[chosen]) >> 32
    company = np.bincount(people)[group] - 1
    reasons = clauses(
        text(np.diff(outings.offsets)[chosen], "-photo outing"),
        text("with ", company, np.where(company > 1, " others", " other"), where=company > 0),
        text("at their spot", where=(company > 0) & (own_spot >= 0) & (own_spot == spot[group])),
        text("shared word '", words_at(vocabulary, shared), "'", where=company > 0),
        text("word of events '", words_at(vocabulary, groups.event_word[chosen]), "'"),
        text("no sign of an event", where=groups.log_odds[groups.group[chosen]] < 0),
    )
    return table, reasons


def _best_few(table: csr_array) -> list[Array]:
    """Each row's best column, its second best, and so on; -1 where it has no more."""
    found = []
    for _ in range(_LABEL_WORDS):
        found.append(best_columns(table)[0])
        rows, columns, values = entries(table)
        table = with_values(table, values * (columns != found[-1][rows]))
    return found


def _medians(points: Array, group: Array, count: int) -> Array:
    """Each group's median on each axis, which a stray geotag cannot move; NaN if it has none."""
    known = ~np.isnan(points[:, 0])
    points, group = points[known], group[known]
    sizes = np.bincount(group, minlength=count)
    middle = np.where(sizes > 0, offsets_of(sizes)[:-1] + sizes // 2, -1)
    return np.stack(
        [np.append(axis[np.lexsort((axis, group))], np.nan)[middle] for axis in points.T], 1
    )
