"""Events ready to learn from, and fitting one base learner to them."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.classify.assess.folds import Split
from semtype.classify.base_learner import DIRECT, BaseLearner, FittedLearner, Scores
from semtype.classify.learners import KEYWORD_POWER, KEYWORDS, Sample, fit_linear
from semtype.classify.settings import Settings
from semtype.classify.training.duplicates import groups_of, near_duplicates, shared_photos
from semtype.core.arrays import Array
from semtype.core.tables import Events
from semtype.features.labels import label_matrix, main_types
from semtype.linear.solution import WarmStart
from semtype.text.vocabulary import lookup


@dataclass(frozen=True)
class TrainingSet:
    """Training events in content order, with their targets and sample weights."""

    events: Events
    settings: Settings
    types: pa.Array
    labels: Array  # (events x types): every type of each event
    targets: Array  # the same, or for the paper's method each event's most frequent type
    weights: Array
    repeats: Array  # a group for each event, which folds keep on one side

    @classmethod
    def of(cls, events: Events, settings: Settings) -> "TrainingSet":
        labels, types = label_matrix(events.types)
        weights: Array
        if settings.preset == "paper":
            main = main_types(labels, labels.sum(axis=0))
            targets, weights = np.arange(len(types)) == main[:, None], np.ones(len(events))
            repeats = groups_of(len(events), shared_photos(events))
        else:
            repeats = groups_of(len(events), near_duplicates(events))
            targets, weights = labels, np.bincount(repeats)[repeats] ** -0.5  # repeats count less
        return cls(events, settings, types, labels, targets, weights, repeats)

    def fit(
        self,
        base: BaseLearner,
        matrix: csr_array,
        rows: Array,
        of_events: Array,
        warm: WarmStart | None = None,
    ) -> FittedLearner:
        """Fit a base learner to `matrix[rows]`, which describe the events `of_events`."""
        if base.learner == DIRECT:
            type_of_column = lookup(base.view.column_names(), self.types)
            weights = type_of_column[:, None] == np.arange(len(self.types))
            return FittedLearner(base, weights.astype(np.float32), np.zeros(len(self.types)))
        if self.settings.preset != "paper":  # its blend has a weight for a view having no evidence
            filled = np.diff(matrix.indptr)[rows] > 0
            rows, of_events = rows[filled], of_events[filled]
        sample = Sample(matrix, rows, self.targets[of_events], self.weights[of_events])
        weights, intercept = fit_linear(base.learner, sample, self.settings.cost, warm)
        power = KEYWORD_POWER if base.learner == KEYWORDS else 1
        return FittedLearner(base, weights, intercept, power)

    def out_of_fold(self, base: BaseLearner, matrix: csr_array, split: Split) -> Scores:
        """The scores of a split's held events, from a fit to its known ones."""
        known, held = np.flatnonzero(split.known), split.held
        if not len(known):  # nothing is learnt, and the blend will give it no weight
            nothing = np.zeros((held.sum(), len(self.types)), np.float32)
            return Scores(nothing, nothing, np.zeros(len(nothing), np.int64))
        if not base.view.uses_labels:
            return self.fit(base, matrix, known, known).scores(matrix[held])
        base, events = replace(base, view=deepcopy(base.view)), self.events[known]
        member = self.fit(base, base.rows(events, fit=True), np.arange(len(known)), known)
        return member.scores(base.rows(self.events[held]))
