"""The `paper` preset: Brenner and Izquierdo's in- and outliers, and an SVM for each event."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack, vstack

from semtype import progress
from semtype.arrays import TEXT, Array
from semtype.detect.clocks import hours_of
from semtype.detect.found import Placed
from semtype.detect.schedule import Listing, date_of, hours_at, last_day, listings
from semtype.detect.sparse import indicator, matrix, sigmoid, with_values
from semtype.detect.svm import dual_weights
from semtype.detect.terms import is_noise
from semtype.detect.venues import near_venues, venue_points
from semtype.geo.sphere import unit_vectors
from semtype.query import Query
from semtype.tables import Photos
from semtype.text.ngrams import ngrams
from semtype.text.normal import strip_accents
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import lookup
from semtype.text.words import words
from semtype.threads import ordered_map

STOP_WORDS = """
    about above after again all also and any are because been before being below between both but
    can cannot could did does doing down during each few for from further had has have having her
    here hers him his how into its just more most nor not now off once only other our ours out
    over own same she should some such than that the their them then there these they this those
    through too under until very was were what when where which while who whom why will with would
    you your yours
""".split()  # noqa: SIM905
_HOURS_BEFORE, _HOURS_AFTER = 3, 6
_NEW_EVENT_INLIERS = 5
_LEAST_WORDS = 2
_COST = 100.0
_THIS, _TOPIC, _REST = range(3)
_REASONS = [
    "geotagged at the venue at a scheduled event's time",
    f"one of {_NEW_EVENT_INLIERS} or more geotagged at the venue on this day",
    "taken on the event's day, with text that its classifier accepts",
]


def place_photos(
    photos: Photos, query: Query, other_topics: bool, outlier_features: bool
) -> tuple[Placed, list[Listing]]:
    """The photos of the scheduled events and of new ones, and all those events."""
    hours = hours_of(photos.values("taken"))
    points = unit_vectors(photos.values("lat"), photos.values("lon"))
    radius_km = np.array([venue.radius_km for venue in query.venues])
    rows, venues, _ = near_venues(points, venue_points(query), radius_km)
    venue = np.full(len(photos), -1)
    venue[rows[::-1]] = venues[::-1]
    outliers = ~np.isnan(points[:, 0]) & (venue < 0)

    events = listings(query)
    event = _place_inliers(events, venue, hours)
    reason = np.where(event < sum(bool(each.entries) for each in events), 0, 1)
    score = np.ones(len(photos))
    unplaced = np.flatnonzero((event < 0) & ~outliers & ~np.isnan(hours))
    rows, found, margins = _classify(
        photos, query, events, other_topics, event, venue, outliers & outlier_features, unplaced
    )
    event[rows], score[rows], reason[rows] = found, sigmoid(margins), 2
    rows = np.flatnonzero(event >= 0)
    return Placed(
        rows, event[rows], score[rows], pa.array(_REASONS, TEXT).take(reason[rows])
    ), events


def _days(event: Listing) -> range:
    last = max(map(last_day, event.entries), default=event.date)
    return range(int(hours_at(event.date) // 24), int(hours_at(last) // 24) + 1)


def _place_inliers(events: list[Listing], venue: Array, hours: Array) -> Array:
    """Each inlier's event, or -1. Adds to `events` the days with enough inliers and no event."""
    inliers = np.flatnonzero((venue >= 0) & ~np.isnan(hours))
    inliers = inliers[np.lexsort((hours[inliers], venue[inliers]))]
    bounds = venue[inliers].searchsorted(np.arange(max([e.venue for e in events], default=0) + 2))
    event = np.full(len(venue), -1)
    for number, listing in enumerate(events):
        here = inliers[bounds[listing.venue] : bounds[listing.venue + 1]]
        days = _days(listing)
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

    taken = {(listing.venue, day) for listing in events for day in _days(listing)}
    rest = inliers[event[inliers] < 0]
    days_at = np.stack([venue[rest], (hours[rest] // 24).astype(np.int64)], axis=1)
    for (place, day), first, count in zip(*np.unique(days_at, True, False, True, 0), strict=True):
        if count >= _NEW_EVENT_INLIERS and (place, day) not in taken:
            event[rest[first : first + count]] = len(events)
            events.append(Listing(int(place), date_of(day)))
    return event


def _classify(
    photos: Photos, query: Query, events: list[Listing], other_topics: bool, event: Array,
    venue: Array, outliers: Array, unplaced: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """The unplaced photos that some event's SVM accepts: their rows, events and margins."""
    topics = [topic.name for topic in query.topics]
    venue_topic = np.array([topics.index(each.topic) for each in query.venues])
    event_venue = np.array([each.venue for each in events], np.int64)
    entries = [" ".join(each.names) for each in events]
    names = [" ".join((v.name, *v.aliases, *v.terms)) for v in query.venues]
    generic = [" ".join(topic.terms) for topic in query.topics]
    counts, tokens, usable = _text(photos, [*entries, *names, *generic])

    # The samples: each event's inliers, the outliers, and then the query's texts.
    groups = np.where(outliers, len(events), event)
    merged = indicator(np.where(usable, groups, -1), len(events) + 1) @ counts[: len(photos)]
    samples = _unit_rows(
        vstack([with_values(merged, np.ones(merged.nnz)), counts[len(photos) :]], "csr") @ tokens
    )
    numbers, none = np.arange(len(events)), np.full(len(names) + len(generic), -1)
    sample_event = np.concatenate([numbers, [-1], numbers, none])
    sample_venue = np.concatenate(
        [np.full(2 * len(events) + 1, -1), np.arange(len(names)), none[len(names) :]]
    )
    of_events = venue_topic[event_venue]
    sample_topic = np.concatenate([of_events, [-1], of_events, venue_topic, np.arange(len(topics))])
    is_generic = np.arange(len(sample_topic)) >= len(sample_topic) - len(topics)
    gram = (samples @ samples.T).toarray() + 1  # the 1 is the intercept, as in LIBLINEAR

    def train(number: int) -> Array:
        same_topic = sample_topic == of_events[number]
        this = (
            (sample_event == number)
            | (sample_venue == event_venue[number])
            | (is_generic & same_topic)
        )
        labels = np.select([this, same_topic], [_THIS, _TOPIC], _REST)
        used = (np.diff(samples.indptr) > 0) & (same_topic | (sample_topic < 0) | other_topics)
        weights = np.full((len(labels), 3), np.nan)  # a class with no sample never wins
        if len(np.unique(labels[used])) > 1:
            for label in np.unique(labels[used]):
                weights[:, label] = dual_weights(
                    gram, np.where(labels == label, 1, -1) * used, _COST
                )
        return weights

    weights = list(ordered_map(train, range(len(events))))
    on_day: dict[int, list[int]] = {}
    for number, listing in enumerate(events):
        for day in _days(listing):
            on_day.setdefault(day, []).append(number)
    unplaced = unplaced[usable[unplaced]]
    day_of = (hours_of(photos.values("taken")[unplaced]) // 24).astype(np.int64)
    unplaced, day_of = unplaced[np.argsort(day_of)], np.sort(day_of)
    word_similarity = (tokens @ samples.T).tocsr()

    def judge(day: int) -> tuple[Array, Array, Array]:
        rows, today = unplaced[slice(*day_of.searchsorted([day, day + 1]))], np.array(on_day[day])
        dual = np.hstack([weights[number] for number in today])
        norms = np.sqrt((counts[rows] @ tokens).power(2).sum(axis=1))
        values = (counts[rows] @ (word_similarity @ dual)) / norms[:, None] + dual.sum(axis=0)
        values = np.nan_to_num(values, nan=-np.inf).reshape(len(rows), len(today), 3)
        at_hand = (venue[rows, None] < 0) | (venue[rows, None] == event_venue[today])
        wins = at_hand & (values[:, :, _THIS] > values[:, :, 1:].max(axis=2))
        margins = np.where(wins, values[:, :, _THIS], -np.inf)
        kept = wins.any(axis=1)
        return rows[kept], today[margins.argmax(axis=1)][kept], margins.max(axis=1)[kept]

    with progress.task("Classifying photos"):
        nothing = np.empty(0, np.int64)
        found = [(nothing, nothing, np.empty(0)), *ordered_map(judge, sorted(on_day))]
    rows, numbers, margins = (np.concatenate(each) for each in zip(*found, strict=True))
    return rows, numbers, margins


def _text(photos: Photos, extra: list[str]) -> tuple[csr_array, csr_array, Array]:
    """Counts of words and users for the photos and then `extra`; each word's tokens; and which
    photos have enough words."""
    title = pa.concat_arrays([photos.column("title"), pa.array(extra, TEXT)])
    description, tags, user = (
        pa.concat_arrays([column, pa.nulls(len(extra), column.type)])
        for column in map(photos.column, ("description", "tags", "user"))
    )
    found = words(title, description, tags)
    plain = strip_accents(found.vocabulary)
    dropped = is_noise(plain) | (lookup(plain, pa.array(STOP_WORDS)) >= 0)
    found = found.rewrite(pc.if_else(dropped, pa.scalar(None, TEXT), plain))
    users = Tokens.of(user)
    usable = (np.diff(found.offsets) + np.diff(users.offsets) >= _LEAST_WORDS)[: len(photos)]
    counts = hstack([found.counts(), users.counts()], "csr", float)

    grams = ngrams(found.vocabulary, 3, 7).counts()
    grams.resize((counts.shape[1], grams.shape[1]))
    whole = np.arange(counts.shape[1])
    return counts, hstack([matrix(1.0, whole, whole, (len(whole),) * 2), grams], "csr"), usable


def _unit_rows(rows: csr_array) -> csr_array:
    norms = np.sqrt(rows.power(2).sum(axis=1))
    return with_values(rows, rows.data / np.repeat(norms, np.diff(rows.indptr)))
