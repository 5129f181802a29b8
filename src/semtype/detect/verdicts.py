"""The default preset's probabilities as decisions: which photos, of which events, and why."""

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, row_of_each, take_rows
from semtype.core.query import Query
from semtype.core.tables import Photos
from semtype.detect.attendance import Attendance, find_attendance
from semtype.detect.clocks import EXACT, UPLOAD
from semtype.detect.found import Placed, clauses, text, words_at
from semtype.detect.outings import LEAST_PHOTOS_ALONE, Outings, find_outings
from semtype.detect.schedule import Listing, date_of, listings
from semtype.detect.sites import phrases_of, survey
from semtype.detect.sparse import strongest

_ON_TIME_HOURS = 4


def place_photos(photos: Photos, query: Query) -> tuple[Placed, list[Listing]]:
    """The photos that are likelier than not at an event of the query, and all the events."""
    outings, events = find_outings(photos, phrases_of(query)), listings(query)
    found = find_attendance(outings, survey(outings, query, events), events)
    nights = found.nights
    at_venue = found.probability * (nights.site[nights.of_pair] < len(query.venues))
    score = np.bincount(nights.outing, at_venue, len(outings))
    pairs = strongest(nights.outing, at_venue, len(outings))[score > 0.5]

    outing, event = nights.outing[pairs], nights.event[nights.of_pair[pairs]]
    people = np.bincount(np.unique((event << 32) + outings.person[outing]) >> 32)
    sizes = np.bincount(event, np.diff(outings.offsets)[outing])
    stands = (event < len(events)) | (people[event] > 1) | (sizes[event] >= LEAST_PHOTOS_ALONE)
    pairs, outing, event = pairs[stands], outing[stands], event[stands]

    new = np.unique(nights.of_pair[pairs[event >= len(events)]])
    event = np.where(
        event < len(events), event, len(events) + nights.event[new].searchsorted(event)
    )
    events += [Listing(int(nights.site[n]), date_of(int(nights.night[n]))) for n in new]
    offsets, positions = take_rows(outings.offsets, outing)
    each = row_of_each(offsets)
    reasons = _reasons(outings, found, pairs).take(each)
    return Placed(outings.photo_rows[positions], event[each], score[outing][each], reasons), events


def _reasons(outings: Outings, found: Attendance, pairs: Array) -> pa.Array:
    visits, visit, outing = found.visits, found.nights.visit[pairs], found.nights.outing[pairs]
    km, late, precision = (
        visits.km[visit],
        found.hours_late(outings, pairs),
        outings.precision[outing],
    )
    metres = np.nan_to_num(km * 1000).round(-1).astype(int)
    hours = np.abs(late).round().astype(int)
    off = (precision == EXACT) & (hours > _ON_TIME_HOURS)

    def said(what: str, terms: Array) -> pa.Array:
        return text(f"{what} word '", words_at(outings.vocabulary, terms), "'")

    return clauses(
        text(np.diff(outings.offsets)[outing], "-photo outing"),
        text("geotagged ", metres, " m from the venue", where=~np.isnan(km)),
        said("venue", visits.site_words.best[visit]),
        said("event", found.names.best[pairs]),
        said("topic", visits.topic_words.best[visit]),
        text("in its city", where=np.isnan(km) & (visits.place[visit] > 2)),
        text("at its time", where=(precision == EXACT) & ~off),
        text(hours, " h ", np.where(late > 0, "after", "before"), " the crowd", where=off),
        text("uploaded soon after", where=precision == UPLOAD),
    )
