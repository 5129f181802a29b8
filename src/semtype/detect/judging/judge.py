"""The probability that a group of outings is an event: a logistic function of its evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from semtype.core.arrays import Array
from semtype.core.segments import distinct_counts, maxima, means
from semtype.detect.grouping.background import Background
from semtype.detect.grouping.merging import Grouping
from semtype.detect.judging.crowds import crowd_evidence
from semtype.detect.judging.learning import Learned, learn
from semtype.detect.judging.own_evidence import shooting_evidence, word_evidence
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.terms import PhotoText
from semtype.detect.priors import Priors, Weights


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each group of a grouping."""

    grouping: Grouping
    log_odds: Array
    evidence: dict[str, Array]  # by the names of `Weights`
    people: Array
    listing: Array  # the scheduled event that it holds, or -1

    @property
    def of_outings(self) -> Array:
        """Each outing's probability of being at an event."""
        return expit(self.log_odds)[self.grouping.group]


class Judge:
    """Holds the evidence of each outing, and adds it up for any grouping."""

    def __init__(
        self, outings: Outings, text: PhotoText, background: Background, priors: Priors,
        weights: Weights,
    ) -> None:  # fmt: skip
        self._outings, self._background = outings, background
        self._priors, self._weights = priors, weights
        self._own = word_evidence(outings, text, background)
        self._own |= shooting_evidence(outings, background, priors)
        self._learned = Learned.nothing(len(outings))

    def judge(self, grouping: Grouping, *, is_final: bool = False) -> Verdicts:
        """The verdicts from the priors and from what has been learned so far.

        Only in the final grouping does it tell against a person to have found no company.
        """
        outings, count, learned = self._outings, grouping.count, self._learned
        group, sizes = np.where(outings.listing < 0, grouping.group, -1), np.sqrt(outings.sizes)
        own = self._own | {
            "learned_words": learned.word_lift,
            "learned_spot": learned.spot_lift,
            "learned_person": learned.person_lift,
        }
        evidence = {name: means(group, each, count, sizes) for name, each in own.items()}
        evidence["intercept"] = np.ones(count)

        people = distinct_counts(group, outings.person, count)
        said = own["event_word"] * np.sqrt(own["event_word_share"])
        doubt = means(group, outings.anonymous, count) * (1 - self._priors.anonymous_crowd)
        for name, each in crowd_evidence(outings, self._background, group, people, said).items():
            evidence[name] = each * (1 - doubt)
        if is_final:
            evidence["alone_among_crowds"] = (people == 1) * means(group, learned.crowded, count)

        log_odds = np.zeros(count)
        for name, each in evidence.items():
            log_odds += getattr(self._weights, name) * each
        listing = maxima(grouping.group, outings.listing, count).astype(np.int64)
        log_odds[listing >= 0] = logit(self._priors.scheduled)
        return Verdicts(grouping, log_odds, evidence, people, listing)

    def learn(self, verdicts: Verdicts) -> None:
        """Learn from these verdicts, in place of any earlier ones."""
        group = verdicts.grouping.group
        people, share = verdicts.people[group], 1 / verdicts.grouping.total(None)[group]
        log_odds = verdicts.log_odds[group]
        self._learned = learn(self._outings, self._background, log_odds, people, share)
