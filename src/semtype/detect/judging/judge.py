"""The probability that a group of outings is an event: a logistic function of its evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from semtype.core.arrays import Array
from semtype.core.segments import distinct_counts, maxima, means
from semtype.detect.grouping.background import SAME_DAYS_HOURS, Background, Timeline
from semtype.detect.grouping.merging import Grouping
from semtype.detect.judging.crowds import crowd_evidence
from semtype.detect.judging.words import word_evidence
from semtype.detect.outings.clocks import EXACT
from semtype.detect.outings.cutting import Outings
from semtype.detect.priors import Priors, Weights
from semtype.detect.sparse import entries
from semtype.lexicon import Matches

_LATEST_HOUR = 22  # the hour that speaks most for an event
_MOST_LIFT = 3.0  # the log odds that the collection may teach about a word, a spot or a person
_SURE = 0.7
_LEARNED = ("learned_words", "learned_spot", "learned_person")


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each group of a grouping."""

    grouping: Grouping
    log_odds: Array
    evidence: dict[str, Array]  # an entry for each of `Weights`
    people: Array
    listing: Array  # the scheduled event that it holds, or -1

    @property
    def of_outings(self) -> Array:
        """Each outing's probability of being at an event."""
        return expit(self.log_odds)[self.grouping.group]


@dataclass(frozen=True, eq=False)
class Learned:
    """What a collection's likely events teach about its other outings."""

    lifts: dict[str, Array]  # for each outing, from -1 to 1
    crowded: Array  # for each outing, how much rarer than elsewhere lone events are in its region


class Judge:
    """Holds the evidence of each outing, and adds it up for any grouping."""

    def __init__(
        self, outings: Outings, matches: Matches, background: Background, priors: Priors,
        weights: Weights,
    ) -> None:  # fmt: skip
        self._outings, self._background = outings, background
        self._priors, self._weights = priors, weights
        exact, hours = outings.precision == EXACT, outings.end - outings.start
        self._of_outings = word_evidence(outings, matches) | {
            "duration": np.log1p(np.minimum(hours, 4)),
            "pace": np.log(np.clip(outings.sizes / (hours + 0.5), 2, 60) / 6) * exact,
            "evening": np.cos((outings.middle - _LATEST_HOUR) * np.pi / 12) * exact,
            "spread": np.log1p(outings.spread_km / priors.spot_km),
        }

    def judge(self, grouping: Grouping, learned: Learned | None = None) -> Verdicts:
        """The verdicts from the priors alone, or also from what was learned."""
        outings, count, own = self._outings, grouping.count, self._of_outings
        group, sizes = np.where(outings.listing < 0, grouping.group, -1), np.sqrt(outings.sizes)
        lifts = dict.fromkeys(_LEARNED, 0 * sizes) if learned is None else learned.lifts
        evidence = {name: means(group, each, count, sizes) for name, each in (own | lifts).items()}
        evidence["intercept"] = np.ones(count)

        people = distinct_counts(group, outings.person, count)
        said = own["event_word"] * np.sqrt(own["event_word_share"])
        doubt = means(group, outings.anonymous, count) * (1 - self._priors.anonymous_crowd)
        for name, each in crowd_evidence(outings, self._background, group, people, said).items():
            evidence[name] = each * (1 - doubt)
        crowded = 0 if learned is None else means(group, learned.crowded, count)
        evidence["alone_among_crowds"] = (people == 1) * crowded

        log_odds = np.zeros(count)
        for name, weight in self._weights._asdict().items():
            log_odds += weight * evidence[name]
        listing = maxima(grouping.group, outings.listing, count).astype(np.int64)
        log_odds[listing >= 0] = logit(self._priors.scheduled)
        return Verdicts(grouping, log_odds, evidence, people, listing)

    def learn(self, verdicts: Verdicts) -> Learned:
        """Which words, spots and people go with events on other days. Each lift is bounded."""
        outings, background, count = self._outings, self._background, len(self._outings)
        group, region, counted = verdicts.grouping.group, background.in_region, background.weights
        at_event = verdicts.of_outings
        base = (region.total(at_event * counted) + 1.5) / (region.total(counted) + 10)

        def lift(timeline: Timeline, rows: Array, uses: Array | float = 1.0) -> Array:
            at_events, seen = (
                np.maximum(timeline.total(each) - timeline.near(each, SAME_DAYS_HOURS), 0)
                for each in (uses * (counted * at_event)[rows], uses * counted[rows])
            )
            share = np.minimum((at_events + 2 * base[rows]) / (seen + 2), 0.999)
            return np.clip((logit(share) - logit(base[rows])) / _MOST_LIFT, -1, 1)

        rows, _, uses = entries(outings.telling_terms)
        words = lift(background.words, rows, uses) * uses
        best, worst = (maxima(rows, each, count).clip(0) for each in (words, -words))
        spot, located = np.zeros(count), background.located
        spot[located] = np.mean([lift(cells, located) for cells in background.spots], axis=0)
        lifts = best - worst, spot, lift(background.by_person, np.arange(count))

        is_sure = (at_event > _SURE) & (verdicts.people[group] > 0)
        sure = is_sure / verdicts.grouping.total(None)[group]  # each event counts once
        alone = (region.total(sure * (verdicts.people[group] == 1)) + 7.5) / (
            region.total(sure) + 10
        )
        return Learned(dict(zip(_LEARNED, lifts, strict=True)), np.log(0.6 / alone).clip(0))
