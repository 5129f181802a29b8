"""Training: fit each member, in folds and then on all events, and blend what they held out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from semtype.classify.assess.folds import Split, splits
from semtype.classify.base_learner import BaseLearner, FittedLearner, Scores
from semtype.classify.blends import Blend, OutOfFold, PerTypeBlend, SharedBlend
from semtype.classify.coverage import require_coverage, search_of
from semtype.classify.model import Model
from semtype.classify.presets import base_learners, check_described, open_corpus
from semtype.classify.settings import (
    ENCODER,
    NEAREST_DOCUMENTS,
    NEAREST_EVENTS,
    VIEWS,
    WORDS,
    Settings,
)
from semtype.classify.thresholds import fit_thresholds
from semtype.classify.training.taxonomy import training_events
from semtype.classify.training.training_set import TrainingSet
from semtype.core import progress
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.core.threads import ordered_map, thread_count, use_threads
from semtype.corpus.corpus import Corpus
from semtype.features.view import View

_WHY_MISSING = {
    WORDS: "no training event has a title, description or tag",
    NEAREST_EVENTS: "no two training events have coordinates near each other",
    NEAREST_DOCUMENTS: "no training event has a photo of the corpus near it that may count",
}


@dataclass(frozen=True)
class Stack:
    """Fitted members with their out-of-fold scores, from which any subset can be blended."""

    training: TrainingSet
    members: list[FittedLearner]
    out_of_fold: OutOfFold
    notes: list[str]

    def model(self, groups: Collection[str] | None = None) -> Model:
        """The model of these views, or of all."""
        kept = [n for n, m in enumerate(self.members) if groups is None or m.base.group in groups]
        members = [self.members[number] for number in kept]
        data = replace(
            self.out_of_fold, scores=[self.out_of_fold.scores[number] for number in kept]
        )
        training, bases = self.training, [member.base for member in members]
        settings = training.settings
        with threadpool_limits(1, "blas"):  # whose sums would depend on the number of threads
            blend: Blend = (
                PerTypeBlend.fit(bases, data, settings.meta_learner)
                if settings.preset == "paper"
                else SharedBlend.fit(bases, data)
            )
        model = Model(
            settings=settings,
            types=training.types.to_pylist(),
            type_counts=training.labels.sum(axis=0),
            training_events=len(training.events),
            prior=training.targets.mean(axis=0),
            members=members,
            blend=blend,
            notes=self.notes,
            single_label=bool((training.labels.sum(axis=1) == 1).all()),
        )
        if model.single_label:
            return model
        thresholds = fit_thresholds(model.combine(data.scores), training.labels, data.weights)
        return replace(model, thresholds=thresholds)


def train(
    events: Events,
    settings: Settings,
    corpus: Corpus | PathLike | None = None,
    views: Sequence[View] = (),
) -> Model:
    """Learn the types of events."""
    corpus = open_corpus(corpus)
    events, notes = training_events(events, settings)
    model = fit_stack(events, settings, corpus, views).model()
    return replace(model, notes=notes + model.notes)


def fit_stack(
    events: Events, settings: Settings, corpus: Corpus | None, views: Sequence[View]
) -> Stack:
    """Fit every base learner that has input. `events` come from `training_events`."""
    stack = fit_members(TrainingSet.of(events, settings), base_learners(settings, corpus, views))
    missing = missing_views([member.base for member in stack.members], settings, corpus, views)
    return replace(stack, notes=stack.notes + missing)


def fit_members(training: TrainingSet, wanted: list[BaseLearner]) -> Stack:
    """Fit those of the base learners that have input, in folds and on the whole training set."""
    events, settings = training.events, training.settings
    bases, matrices = usable_learners(events, wanted)
    folds, everything = splits(events, training.repeats, settings), np.arange(len(events))
    jobs = [
        (*pair, split) for pair in zip(bases, matrices, strict=True) for split in [None, *folds]
    ]

    def run(job: tuple[BaseLearner, csr_array, Split | None]) -> FittedLearner | Scores:
        base, matrix, split = job
        try:
            if split is None:
                return training.fit(base, matrix, everything, everything).rounded()
            return training.out_of_fold(base, matrix, split)
        finally:
            advance(matrix.nnz)

    work = sum(matrix.nnz for _, matrix, _ in jobs)
    with progress.task("Training", work) as advance, threadpool_limits(1, "blas"):
        results = list(ordered_map(run, jobs, ahead=len(jobs)))

    members = [result for result in results if isinstance(result, FittedLearner)]
    held = [result for result in results if isinstance(result, Scores)]
    pieces = [held[start : start + len(folds)] for start in range(0, len(held), len(folds))]
    search = search_of(wanted)
    notes = search.coverage(events).lines() if search else []
    return Stack(training, members, pooled(training, folds, pieces), notes)


def pooled(training: TrainingSet, folds: list[Split], pieces: list[list[Scores]]) -> OutOfFold:
    """What a blend learns from. `pieces` has each fold's scores for each member."""
    fold_of = np.argmax([split.held for split in folds], axis=0)
    back = np.argsort(np.argsort(fold_of, kind="stable"))
    had_example = np.array([training.targets[split.known].any(axis=0) for split in folds])
    return OutOfFold(
        scores=[_joined(of_member).take(back) for of_member in pieces],
        targets=training.targets,
        weights=had_example[fold_of] * training.weights[:, None],
        prior=(training.targets.sum(axis=0) + 0.5) / (len(fold_of) + 1),
    )


def usable_learners(
    events: Events, bases: list[BaseLearner]
) -> tuple[list[BaseLearner], list[csr_array]]:
    """The base learners, now fitted, whose views find something in the events, and their rows."""
    if not bases:
        raise InputError("No view is left to learn from. Leave out fewer with --without.")
    check_described(events, any(base.group not in VIEWS for base in bases))
    for base in bases:
        if base.group == ENCODER:  # encoding keeps every thread busy, and its result is remembered
            base.view.fit(events)
    # Other views have serial stretches, so they run side by side, each with half of the threads.
    threads = thread_count()

    def describe(base: BaseLearner) -> csr_array:
        with use_threads(max(threads // 2, 1)):
            matrix = base.rows(events, fit=True)
        advance(1)
        return matrix

    with progress.task("Describing events", len(bases)) as advance:
        matrices = list(ordered_map(describe, bases, ahead=len(bases)))
    if search := search_of(bases):
        require_coverage(search, events)
    usable = [number for number, matrix in enumerate(matrices) if matrix.nnz]
    if not usable:
        raise InputError(
            "There is nothing to learn from: no view finds text, coordinates or anything else in "
            "these events. If their photos are in a file of their own, pass it with --photos."
        )
    return [bases[number] for number in usable], [matrices[number] for number in usable]


def missing_views(
    bases: list[BaseLearner], settings: Settings, corpus: Corpus | None, views: Sequence[View]
) -> list[str]:
    """A line for each view that was wanted and has no input."""
    reasons = _WHY_MISSING | {view.name: "all its values are 0" for view in views}
    if corpus is None:
        reasons[NEAREST_DOCUMENTS] = "no corpus was given"
    present = {base.group for base in bases} | set(settings.without)
    return [f"View {name} left out: {why}" for name, why in reasons.items() if name not in present]


def _joined(member_scores: list[Scores]) -> Scores:
    fields = zip(*((one.evidence, one.intercept, one.terms) for one in member_scores), strict=True)
    return Scores(*map(np.concatenate, fields))
