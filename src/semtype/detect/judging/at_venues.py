"""Which of the groups that no schedule lists are events of a query's topics at its venues."""

import numpy as np
import pyarrow as pa
from scipy.special import expit

from semtype.core.arrays import TEXT, Array
from semtype.core.query import Query
from semtype.core.segments import best_of, indicator, maxima, sums
from semtype.detect.grouping.seeds import regulars, term_rows
from semtype.detect.model import Model
from semtype.detect.schedule import Listing
from semtype.detect.sparse import cells, entries, matrix, scaled
from semtype.detect.venues import near_venues, venue_points
from semtype.geo.sphere import km_between

MARGIN_KM = 0.3  # a geotag further than this outside a venue is elsewhere
_ROUGH_KM = 1.0  # unless its outing names the venue
_HABITUAL = 0.3  # what a venue's name counts for if its user puts it on everything
_COMMON_SHARE = 0.05  # of a region's outings
# Log odds that a group was at a venue: the prior, and what each kind of evidence adds.
_ELSEWHERE, _GEOTAG, _NAME, _REGULAR, _NO_NAME, _OTHER_REGION = -3.0, 6.0, 5.5, 3.0, -0.3, -8.0
# Log odds, added to a group's own, that it was an event of the venue's topic.
_AT_A_VENUE, _TOPIC_WORD = 0.2, 3.3
_BY_DAY = -3.0  # and with no word of the topic, in the hours when a venue has its sightseers
_OF_TOPIC, _OTHER_TYPE = 3.0, -9.0  # log odds that an event there is of no other type
_MOST_BY_WORDS = 4.5  # for a group with geotags
_HOME_SIDE = 0.6  # what a term of the venue counts for, against 1 for one of its topic
_VENUE_KM = 0.3  # a wider circle holds more than the venue, and says less


def find_venues(
    model: Model, query: Query, events: list[Listing], venue_region: Array
) -> tuple[Array, Array]:
    """Each group's likeliest venue or -1, and the probability that it is an event sought there."""
    verdicts, count = model.verdicts, model.verdicts.grouping.count
    group, venue, log_odds = _whereabouts(model, query, events, venue_region)
    best = best_of(group, log_odds, count)
    venue, there = np.append(venue, -1)[best], expit(np.append(log_odds, -np.inf)[best])
    radius_km = np.array([each.radius_km for each in query.venues])[venue]
    own, other = _topic_evidence(model, query, venue)
    fit = _AT_A_VENUE - np.log(np.maximum(radius_km / _VENUE_KM, 1))
    fit += _TOPIC_WORD * own + _BY_DAY * (1 - own) * verdicts.evidence["evening"].clip(max=0) ** 2
    of_topic = expit(_OF_TOPIC + _OTHER_TYPE * np.maximum(other - own, 0))
    return venue, there * of_topic * expit(verdicts.log_odds + fit)


def _whereabouts(
    model: Model, query: Query, events: list[Listing], venue_region: Array
) -> tuple[Array, Array, Array]:
    """The pairs of a group and a venue that a geotag or a name connects, and their log odds."""
    outings, grouping, venues = model.outings, model.verdicts.grouping, query.venues
    group = np.where(model.verdicts.listing[grouping.group] < 0, grouping.group, -1)
    adding, points = indicator(group, grouping.count), venue_points(query)
    radius_km = np.array([venue.radius_km for venue in venues])
    rows, near, km = near_venues(outings.place, points, radius_km + MARGIN_KM)
    beyond_km = np.maximum(np.hypot(km, outings.spread_km[rows]) - radius_km[near], 0)
    closeness = np.exp(-beyond_km / (0.03 + 0.15 * np.minimum(radius_km[near], 1)))
    closeness *= 1 - 0.05 * np.minimum(km / radius_km[near], 1)  # of two circles, the nearer wins
    inside = adding @ matrix(closeness, rows, near, (len(outings), len(venues)))
    names = term_rows(outings.vocabulary, ((venue.name, *venue.aliases) for venue in venues))
    # A club may be named after its city or region, which everybody tags.
    is_rare = 1 / (1 + model.background.usual.word_share / _COMMON_SHARE)
    named, regular = (
        adding @ (terms @ each.T).minimum(1)
        for terms, each in (
            (_HABITUAL * outings.terms + outings.telling_terms, names),
            (scaled(outings.telling_terms, is_rare), regulars(outings.vocabulary, query, events)),
        )
    )
    owner, venue, _ = entries((inside + named + regular).sorted_indices())
    inside, named, regular = (cells(each, owner, venue) for each in (inside, named, regular))

    everyone, located = (
        sums(group, each, grouping.count)[owner] for each in (None, outings.located)
    )
    km = km_between(outings.centres(group, grouping.count)[owner], points[venue])
    by_words = _NAME * np.sqrt(named) + _REGULAR * np.sqrt(regular) + _NO_NAME * (everyone - 1)
    is_far = km > radius_km[venue] + _ROUGH_KM
    share_inside = np.minimum(1.5 * inside / np.maximum(located, 1), 1.5)
    # Only several people who name the venue outweigh a geotag elsewhere.
    if_far = _ELSEWHERE + by_words * (named > 1.5)
    by_geotags = _GEOTAG * share_inside + np.where(
        is_far, if_far, np.clip(by_words, 0, _MOST_BY_WORDS)
    )

    regions = model.regions
    votes = matrix(
        regions.confidence,
        np.arange(len(outings)),
        regions.likeliest,
        (len(outings), regions.count),
    )
    at_home = cells(adding @ votes, owner, venue_region[venue])
    abroad = (adding @ regions.confidence)[owner] - at_home
    by_words += _OTHER_REGION * np.maximum(abroad - at_home, 0) / everyone
    return owner, venue, _ELSEWHERE + np.where(np.isnan(km), by_words, by_geotags)


def _topic_evidence(model: Model, query: Query, venue: Array) -> tuple[Array, Array]:
    """How much each group's words speak for its venue's topic, and for other types of event."""
    outings, grouping, text = model.outings, model.verdicts.grouping, model.text
    topics = [(topic.name, *topic.terms) for topic in query.topics]
    numbers = {topic.name: number for number, topic in enumerate(query.topics)}
    topic = np.array([numbers[each.topic] for each in query.venues])[venue]
    averaging = outings.averaging(
        np.where(venue[grouping.group] >= 0, grouping.group, -1), len(venue)
    )
    owner, term, share = entries(averaging @ outings.terms)
    is_term = cells(term_rows(outings.vocabulary, topics), topic[owner], term)
    of_venues = term_rows(outings.vocabulary, (each.terms for each in query.venues))
    is_term = np.maximum(is_term, _HOME_SIDE * cells(of_venues, venue[owner], term))

    # A topic stands for the lexicon's types that its own words have.
    said = np.array([text.lexicon.match(pa.array(each, TEXT)).types.sum(axis=0) for each in topics])
    is_own = (said >= said.max(axis=1, keepdims=True) / 2)[topic[owner]]
    types = text.term_matches.types[term] * np.sqrt(share)[:, None]
    is_known = (said.sum(axis=1) > 0)[topic[owner]]
    own = np.maximum(
        (types * is_own).max(axis=1, initial=0) * is_known, 0.7 * is_term * np.sqrt(share)
    )
    # A festival may be one of any topic.
    excludes = np.where(np.array(text.lexicon.types) == "Festival", 0.5, 1)
    other = (types * excludes * ~is_own).max(axis=1, initial=0)
    return maxima(owner, own, len(venue)), maxima(owner, other, len(venue))
