"""The one model behind `detect` and `discover`: group outings, judge the groups, learn, repeat."""

import numpy as np

from semtype.core import progress
from semtype.detect.grouping.background import Background
from semtype.detect.grouping.likelihood import Likelihood
from semtype.detect.grouping.merging import Grouping, candidate_pairs, merge
from semtype.detect.judging.judge import Judge
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.regions import Regions
from semtype.detect.outings.terms import PhotoText
from semtype.detect.outings.visits import find_visits
from semtype.detect.priors import PRIORS, WEIGHTS, Priors, Weights

_ROUNDS = 2
_LEAST_AT_EVENTS = 0.1  # of any outing, in the rates of outings at events
_LOG_ODDS_ALONE = (-4.0, 3.0)  # company can overturn what an outing says of itself
_LEFTOVER_LOG_ODDS = -2.0


class Model:
    """The model fitted to one collection. `verdicts` has the groups and how likely each is."""

    def __init__(
        self, text: PhotoText, outings: Outings, regions: Regions, priors: Priors = PRIORS,
        weights: Weights = WEIGHTS,
    ) -> None:  # fmt: skip
        self.text, self.outings, self.regions = text, outings, regions
        with progress.task("Grouping outings", _ROUNDS + 1) as advance:
            self.background = usual = Background(
                outings, regions, text.term_matches.everyday, priors
            )
            judge = Judge(outings, text.phrase_matches, usual, priors, weights)
            visits = Grouping.of(find_visits(outings), np.ones(len(outings)))
            self._pairs = candidate_pairs(outings, regions, usual)
            verdicts, learned = judge.judge(visits), None
            for _ in range(_ROUNDS):
                advance(1)
                alone = verdicts if learned is None else judge.judge(visits, learned)
                # A crowd is many outings but one event, so it weighs as something between.
                crowd = np.sqrt(np.maximum(verdicts.people, 1))[verdicts.grouping.group]
                rates = usual.rates(np.maximum(verdicts.of_outings / crowd, _LEAST_AT_EVENTS))
                self._likelihood = Likelihood(
                    outings, visits.group, regions, rates, usual.name_share, priors
                )
                log_odds = np.clip(alone.log_odds, *_LOG_ODDS_ALONE)
                grouping = merge(visits, log_odds, self._pairs, self._likelihood)
                verdicts = judge.judge(grouping, learned)
                learned = judge.learn(verdicts)
            self.verdicts = judge.judge(grouping, learned)

    def with_leftovers(self) -> Grouping:
        """The groups, after those that are no events have joined any that they half fit."""
        log_odds = np.clip(self.verdicts.log_odds, *_LOG_ODDS_ALONE)
        start = self.verdicts.grouping
        return merge(start, log_odds, self._pairs, self._likelihood, _LEFTOVER_LOG_ODDS)
