"""The default preset: the model, seeded with a query's schedule and asked about its venues."""

import numpy as np
import pyarrow as pa

from semtype.core import progress
from semtype.core.arrays import Array
from semtype.core.query import Query
from semtype.core.segments import maxima, quantiles
from semtype.core.tables import Photos
from semtype.detect.found import Findings, text
from semtype.detect.grouping.seeds import names_in, regions_with_venues, with_seeds
from semtype.detect.judging.at_venues import MARGIN_KM, find_venues
from semtype.detect.judging.describing import describe_groups
from semtype.detect.judging.reasons import place_outings
from semtype.detect.model import Model
from semtype.detect.outings.clocks import DAY
from semtype.detect.outings.cutting import cut_outings
from semtype.detect.outings.terms import read_text
from semtype.detect.priors import LEAST_PHOTOS
from semtype.detect.schedule import Listing, date_of, listings
from semtype.detect.search import Search
from semtype.detect.venues import venue_points
from semtype.geo.sphere import km_between


def find_at_venues(photos: Photos, query: Query, search: Search) -> tuple[Findings, list[Listing]]:
    """The events at the query's venues, a row for each listing: the scheduled ones, then others."""
    events, photo_text = listings(query), read_text(photos, search.lexicon, names_in(query))
    outings = with_seeds(cut_outings(photos, photo_text), query, events)
    regions, venue_region = regions_with_venues(outings, query, events)
    model = Model(photo_text, outings, regions, search.encoder)
    verdicts, grouping = model.verdicts, model.verdicts.grouping

    with progress.task("Describing events"):
        venue, probability = find_venues(model, query, events, venue_region)
        # Photos are of a scheduled event as surely as its seed belongs with them.
        seeded = np.where(outings.listing >= 0, grouping.group, -1)
        is_listed = verdicts.listing >= 0
        probability[is_listed] = maxima(seeded, grouping.belonging, grouping.count)[is_listed]
        dated = np.where(outings.precision <= DAY, outings.night, np.nan)
        night = quantiles(grouping.group, dated, grouping.count, 0.3)[0]
        sizes = grouping.total(outings.sizes)
        is_possible = np.where(is_listed, sizes > 0, (sizes >= LEAST_PHOTOS) & ~np.isnan(night))
        is_possible &= is_listed | (venue >= 0)
        kept = is_possible & (probability >= search.min_probability)

        number = np.where(kept, verdicts.listing, -1)
        new = np.flatnonzero(kept & ~is_listed)
        number[new] = _list_events(events, venue[new], night[new].astype(np.int64))
        row = number[grouping.group]
        table = describe_groups(model, row, maxima(number, probability, len(events)))
        score = grouping.belonging * np.where(is_listed, 1, probability)[grouping.group]
        placed = place_outings(model, row, len(events), score, _geotags(model, query, events, row))
    likeliest = probability[is_possible].max().item() if is_possible.any() else None
    return Findings(placed, table, likeliest), events


def _list_events(events: list[Listing], venues: Array, nights: Array) -> list[int]:
    """The event of each venue and night, which is added to `events` if they have none."""
    numbers = {(e.venue, day): number for number, e in enumerate(events) for day in e.days}
    wanted = list(zip(venues.tolist(), nights.tolist(), strict=True))
    for venue, night in sorted(set(wanted) - numbers.keys()):
        numbers[venue, night] = len(events)
        events.append(Listing(venue, date_of(night)))
    return [numbers[key] for key in wanted]


def _geotags(model: Model, query: Query, events: list[Listing], row: Array) -> pa.Array:
    """A clause for each chosen outing that is geotagged near its venue."""
    chosen = np.flatnonzero((row >= 0) & (model.outings.listing < 0))
    venue = np.array([event.venue for event in events], np.int64)[row[chosen]]
    km = km_between(model.outings.place[chosen], venue_points(query)[venue])
    radius_km = np.array([each.radius_km for each in query.venues])
    metres = np.nan_to_num(km * 1000).round(-1).astype(int)
    return text("geotagged ", metres, " m from the venue", where=km <= radius_km[venue] + MARGIN_KM)
