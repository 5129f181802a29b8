"""What a collection's likely events teach about its other outings, within bounds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from semtype.core.arrays import Array
from semtype.core.segments import maxima, sums
from semtype.detect.grouping.background import SAME_DAYS_HOURS, Background, Timeline
from semtype.detect.outings.cutting import Outings
from semtype.detect.sparse import entries

_MOST_LIFT = 3.0  # the log odds that a word, a spot or a person can gain or lose
_SURE, _SHARPNESS = 0.75, 1.25
_UNSURE = 1.0  # outings at events, added to those seen and to those expected
_MANY_WORDS = 25  # among so many, one is likely to look good by chance
_LEAST_BASE = 0.03  # where events are rarer, one of them would make its words look decisive
# The prior share of outings that are at events, and how many outings it weighs.
_AT_EVENTS, _PRIOR_OUTINGS = 0.15, 10
# The same for the share of events with one photographer, and the share below which it counts.
_ALONE, _PRIOR_EVENTS, _FEW_ALONE = 0.75, 15, 0.6


@dataclass(frozen=True, eq=False)
class Learned:
    """For each outing. The lifts are from -1 to 1."""

    word_lift: Array
    spot_lift: Array
    person_lift: Array
    crowded: Array  # the log of how much rarer than usual lone events are in its region

    @classmethod
    def nothing(cls, outings: int) -> "Learned":
        return cls(*np.zeros((4, outings)))


def learn(
    outings: Outings, background: Background, log_odds: Array, people: Array, share: Array
) -> Learned:
    """From each outing's log odds of being at an event, that event's photographers, and the
    outing's share of it. An outing learns only from other days, so no event vouches for itself."""
    count, region = len(outings), background.in_region
    counted = background.weights / np.sqrt(np.maximum(people, 1))  # or one festival would be all
    # Doubtful groups teach less than their probability, or they would raise each other.
    at_event = expit(_SHARPNESS * log_odds)
    events, everyone = region.total(at_event * counted), region.total(counted)
    base = (events + _AT_EVENTS * _PRIOR_OUTINGS) / (everyone + _PRIOR_OUTINGS)
    base, observed = np.maximum(base, _LEAST_BASE), events / np.maximum(everyone, 1)
    base_log_odds = logit(base)

    def lift(timeline: Timeline, rows: Array, uses: Array | float = 1.0) -> Array:
        at_events, seen = (
            np.maximum(timeline.total(each) - timeline.near(each, SAME_DAYS_HOURS), 0)
            for each in (uses * (counted * at_event)[rows], uses * counted[rows])
        )
        rate = np.minimum((at_events + 2 * base[rows]) / (seen + 2), 0.999)
        gain = np.maximum(logit(rate) - base_log_odds[rows], 0)
        # To be missing from events says something only where there were events to be at.
        loss = np.minimum(np.log((at_events + _UNSURE) / (seen * observed[rows] + _UNSURE)), 0)
        return np.clip((gain + loss) / _MOST_LIFT, -1, 1)

    rows, _, uses = entries(outings.telling_terms)
    words = lift(background.words, rows, uses) * uses
    best, worst = (maxima(rows, each, count).clip(0) for each in (words, -words))
    best /= 1 + sums(rows, uses, count) / _MANY_WORDS
    spot, located = np.zeros(count), background.located
    spot[located] = np.mean([lift(cells, located) for cells in background.spots], axis=0)

    sure = share * (at_event > _SURE) * (people > 0)
    lone = sure * (people == 1)
    anywhere = (lone.sum() + _ALONE * _PRIOR_EVENTS) / (sure.sum() + _PRIOR_EVENTS)
    alone = (region.total(lone) + anywhere * _PRIOR_EVENTS) / (region.total(sure) + _PRIOR_EVENTS)
    person = lift(background.by_person, np.arange(count))
    return Learned(best - worst, spot, person, np.log(_FEW_ALONE / alone).clip(0, 1))
