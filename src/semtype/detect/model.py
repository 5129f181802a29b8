"""The one model behind `detect` and `discover`: group outings, judge the groups, learn, repeat."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from semtype.core import progress
from semtype.core.arrays import Array
from semtype.core.segments import maxima
from semtype.detect.grouping.background import Background
from semtype.detect.grouping.likelihood import Likelihood
from semtype.detect.grouping.merging import Grouping, candidate_pairs, merge
from semtype.detect.judging.judge import Judge, Verdicts
from semtype.detect.outings.cutting import Outings
from semtype.detect.outings.regions import Regions
from semtype.detect.outings.terms import PhotoText
from semtype.detect.outings.visits import find_visits
from semtype.detect.priors import LEAST_PHOTOS, PRIORS, WEIGHTS, Weights

if TYPE_CHECKING:
    from semtype.features.encoder import Encoder

_ROUNDS = 2
_LEAST_AT_EVENTS = 0.1  # of any outing, in the rates of outings at events
_LOG_ODDS_ALONE = (-4.0, 3.0)  # company can overturn what an outing says of itself
_LEFTOVER_LOG_ODDS = -2.0
_UNDECIDED_LOG_ODDS = 4.5  # the encoder is slow, so it reads only the groups within this of even


class Model:
    """The model fitted to one collection. `verdicts` has the groups and how likely each is."""

    def __init__(
        self, text: PhotoText, outings: Outings, regions: Regions, encoder: "Encoder | None",
        weights: Weights = WEIGHTS,
    ) -> None:  # fmt: skip
        self.text, self.outings, self.regions, self.encoder = text, outings, regions, encoder
        with progress.task("Grouping outings", _ROUNDS) as advance:
            self.background = usual = Background(outings, regions, text.term_matches, PRIORS)
            judge = Judge(outings, text, usual, PRIORS, weights)
            visits = Grouping.of(find_visits(outings, text), np.ones(len(outings)))
            self._pairs = candidate_pairs(outings, regions, usual)
            named, verdicts = maxima(visits.group, usual.strongest_names(), visits.count), None
            for _ in range(_ROUNDS):
                alone = judge.judge(visits)
                rates = usual.at_events(_event_weights(verdicts or alone))
                self._likelihood = Likelihood(
                    outings, visits.group, regions, rates, usual.name_share, PRIORS
                )
                log_odds = np.clip(alone.log_odds + PRIORS.named * named, *_LOG_ODDS_ALONE)
                grouping = merge(visits, log_odds, self._pairs, self._likelihood)
                verdicts = judge.judge(grouping)
                judge.learn(verdicts)
                advance(1)
            self.verdicts = judge.judge(grouping, is_final=True)
        if encoder is not None:
            self.verdicts = self._with_meaning(encoder, weights)

    def _with_meaning(self, encoder: "Encoder", weights: Weights) -> Verdicts:
        from semtype.detect.judging.meaning import embed_groups, event_likeness

        verdicts, grouping = self.verdicts, self.verdicts.grouping
        is_read = (np.abs(verdicts.log_odds) < _UNDECIDED_LOG_ODDS) & (verdicts.listing < 0)
        is_read &= grouping.total(self.outings.sizes) >= LEAST_PHOTOS
        shares = self.phrase_shares(grouping.group, grouping.count)[np.flatnonzero(is_read)]
        meaning = np.zeros(grouping.count)
        rows = embed_groups(encoder, self.text, shares)
        meaning[is_read] = event_likeness(encoder, self.text.lexicon, rows)
        log_odds = verdicts.log_odds + weights.meaning * meaning
        return replace(
            verdicts, log_odds=log_odds, evidence=verdicts.evidence | {"meaning": meaning}
        )

    def phrase_shares(self, group: Array, count: int) -> csr_array:
        """For each group, about the share of its photos that have each phrase."""
        return self.outings.averaging(group, count) @ self.outings.phrases

    def with_leftovers(self) -> Grouping:
        """The groups, after those that are no events have joined any that they half fit."""
        log_odds = np.clip(self.verdicts.log_odds, *_LOG_ODDS_ALONE)
        start = self.verdicts.grouping
        return merge(start, log_odds, self._pairs, self._likelihood, _LEFTOVER_LOG_ODDS)


def _event_weights(verdicts: Verdicts) -> Array:
    """What each outing counts for in the usual rates of outings at events."""
    # A crowd is many outings but one event, so it weighs as something between.
    crowd = np.sqrt(np.maximum(verdicts.people, 1))[verdicts.grouping.group]
    return np.maximum(verdicts.of_outings / crowd, _LEAST_AT_EVENTS)
