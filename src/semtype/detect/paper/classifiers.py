"""The `paper` preset: Brenner and Izquierdo's in- and outliers, and an SVM for each event."""

import numpy as np
import pyarrow as pa
from scipy.special import expit

from semtype.core import progress
from semtype.core.arrays import TEXT, Array
from semtype.core.errors import InputError
from semtype.core.query import Query
from semtype.core.tables import Photos
from semtype.core.threads import ordered_map
from semtype.detect.found import Placed
from semtype.detect.outings.clocks import hours_of
from semtype.detect.paper.text import PaperText, read_text
from semtype.detect.schedule import Listing, date_of, hours_at, listings
from semtype.detect.venues import near_venues, venue_points
from semtype.geo.sphere import unit_vectors
from semtype.linear.svm import fit_dual_svms

_HOURS_BEFORE, _HOURS_AFTER = 3, 6
_NEW_EVENT_INLIERS = 5
_MOST_EVENTS = 2_000
_COST, _TOLERANCE = 100.0, 0.01
_THIS, _TOPIC, _REST = range(3)
_REASONS = [
    "geotagged at the venue at a scheduled event's time",
    f"one of {_NEW_EVENT_INLIERS} or more geotagged at the venue on this day",
    "taken on the event's day, with text that its classifier accepts",
]


def place_photos(
    photos: Photos, query: Query, other_topics: bool, outlier_features: bool
) -> tuple[Placed, list[Listing], int]:
    """The photos of the scheduled events and of new ones, those events, and the outliers' count."""
    hours = hours_of(photos.values("taken"))
    points = unit_vectors(photos.values("lat"), photos.values("lon"))
    radius_km = np.array([venue.radius_km for venue in query.venues])
    rows, venues, _ = near_venues(points, venue_points(query), radius_km)
    venue = np.full(len(photos), -1)
    venue[rows[::-1]] = venues[::-1]
    outliers = ~np.isnan(points[:, 0]) & (venue < 0)

    events = listings(query)
    event = _place_inliers(events, venue, hours)
    if len(events) > _MOST_EVENTS:
        raise InputError(
            f"The paper preset trains each event against all others and takes at most "
            f"{_MOST_EVENTS:,}, not {len(events):,}. Split the query, or use the default preset."
        )
    reason = np.where(event < sum(bool(each.entries) for each in events), 0, 1)
    score = np.ones(len(photos))
    text = read_text(photos, query, events, event, outliers & outlier_features)
    weights = _train(text, events, other_topics)
    unplaced = np.flatnonzero((event < 0) & ~outliers & ~np.isnan(hours) & text.usable)
    rows, found, margins = _classify(text, events, weights, unplaced, hours, venue)
    event[rows], score[rows], reason[rows] = found, expit(margins), 2
    rows = np.flatnonzero(event >= 0)
    reasons = pa.array(_REASONS, TEXT).take(reason[rows])
    return Placed(rows, event[rows], score[rows], reasons), events, int(outliers.sum())


def _place_inliers(events: list[Listing], venue: Array, hours: Array) -> Array:
    """Each inlier's event, or -1. Adds to `events` the days with enough inliers and no event."""
    inliers = np.flatnonzero((venue >= 0) & ~np.isnan(hours))
    inliers = inliers[np.lexsort((hours[inliers], venue[inliers]))]
    bounds = venue[inliers].searchsorted(np.arange(max([e.venue for e in events], default=0) + 2))
    event = np.full(len(venue), -1)
    for number, listing in enumerate(events):
        here = inliers[bounds[listing.venue] : bounds[listing.venue + 1]]
        days = listing.days
        for entry in listing.entries:
            opens, closes = 24.0 * days.start, 24.0 * days.stop - 1e-6
            if entry.time is not None:
                opens = hours_at(entry.date, entry.time) - _HOURS_BEFORE
                closes = opens + _HOURS_BEFORE + _HOURS_AFTER if entry.end is None else closes
            if entry.closes:
                closes = hours_at(entry.closes.date(), entry.closes.time())
            dated = (
                (hours[here] % 24 == 0)
                & (hours[here] // 24 >= days.start)
                & (hours[here] // 24 < days.stop)
            )
            event[here[dated | ((hours[here] >= opens) & (hours[here] <= closes))]] = number

    taken = {(listing.venue, day) for listing in events for day in listing.days}
    rest = inliers[event[inliers] < 0]
    days_at = np.stack([venue[rest], (hours[rest] // 24).astype(np.int64)], axis=1)
    for (place, day), first, count in zip(*np.unique(days_at, True, False, True, 0), strict=True):
        if count >= _NEW_EVENT_INLIERS and (place, day) not in taken:
            event[rest[first : first + count]] = len(events)
            events.append(Listing(int(place), date_of(day)))
    return event


def _train(text: PaperText, events: list[Listing], other_topics: bool) -> Array:
    """The samples' weights in the decision functions, as samples x events x the three classes."""
    event, venue, topic = text.event[:, None], text.venue[:, None], text.topic[:, None]
    numbers = np.arange(len(events))
    same_topic, is_generic = topic == text.topic[numbers], (event < 0) & (venue < 0)
    this = (event == numbers) | (venue == [each.venue for each in events])
    labels = np.select([this | (is_generic & same_topic), same_topic], [_THIS, _TOPIC], _REST)
    used = (np.diff(text.samples.indptr) > 0)[:, None] & (same_topic | (topic < 0) | other_topics)
    targets = (labels[:, :, None] == np.arange(3)) & used[:, :, None]
    present = targets.any(axis=0)
    solved = present & (present.sum(axis=1, keepdims=True) > 1)
    weights = np.full(targets.shape, np.nan, np.float32)  # a class with no sample never wins
    if solved.any():
        costs = np.float32(_COST) * used[:, np.nonzero(solved)[0]]
        weights[:, solved] = fit_dual_svms(text.samples, targets[:, solved], costs, _TOLERANCE)
    return weights


def _classify(
    text: PaperText, events: list[Listing], weights: Array, unplaced: Array, hours: Array,
    venue: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """The unplaced photos that an SVM of their day accepts: their rows, events and margins."""
    on_day: dict[int, list[int]] = {}
    for number, listing in enumerate(events):
        for day in listing.days:
            on_day.setdefault(day, []).append(number)
    unplaced = unplaced[np.argsort(hours[unplaced])]
    days, event_venue = hours[unplaced] // 24, np.array([event.venue for event in events])
    word_similarity = (text.tokens @ text.samples.T).tocsr()

    def judge(day: int) -> tuple[Array, Array, Array]:
        rows, today = unplaced[slice(*days.searchsorted([day, day + 1]))], np.array(on_day[day])
        counts, dual = text.counts[rows], weights[:, today].reshape(len(weights), -1)
        norms = np.sqrt((counts @ text.tokens).power(2).sum(axis=1))
        present = np.unique(counts.indices)
        values = counts[:, present] @ (word_similarity[present] @ dual) / norms[:, None]
        values = np.nan_to_num(values + dual.sum(axis=0), nan=-np.inf)
        values = values.reshape(len(rows), len(today), 3)
        at_hand = (venue[rows, None] < 0) | (venue[rows, None] == event_venue[today])
        wins = at_hand & (values[:, :, _THIS] > values[:, :, _THIS + 1 :].max(axis=2))
        margins, kept = np.where(wins, values[:, :, _THIS], -np.inf), wins.any(axis=1)
        return rows[kept], today[margins.argmax(axis=1)][kept], margins.max(axis=1)[kept]

    with progress.task("Classifying photos"):
        nothing = np.empty(0, np.int64)
        found = [(nothing, nothing, np.empty(0)), *ordered_map(judge, sorted(on_day))]
    rows, numbers, margins = (np.concatenate(each) for each in zip(*found, strict=True))
    return rows, numbers, margins
