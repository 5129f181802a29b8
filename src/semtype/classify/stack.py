"""Training: fit each member, in folds and then on all events, and blend what they held out."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from semtype.classify.assess.folds import Split, splits
from semtype.classify.blends import BLENDS, HeldOut
from semtype.classify.learners import Sample, fit_linear
from semtype.classify.likeness import groups_of, near_duplicates, shared_photos
from semtype.classify.member import Member, Opinion
from semtype.classify.model import Model
from semtype.classify.recipes import DIRECT, Part, check_described, open_corpus, recipe
from semtype.classify.settings import NEAREST_DOCUMENTS, NEAREST_EVENTS, VIEWS, WORDS, Settings
from semtype.classify.taxonomy import training_events
from semtype.core import progress
from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.core.threads import ordered_map
from semtype.corpus.corpus import Corpus
from semtype.features.labels import label_matrix, main_types
from semtype.features.view import View
from semtype.text.vocabulary import lookup

_LACKS = {
    WORDS: "no training event has a title, description or tag",
    NEAREST_EVENTS: "no two training events have coordinates",
    NEAREST_DOCUMENTS: "no training event has coordinates near a photo of the corpus",
}


@dataclass(frozen=True)
class Lesson:
    """Training events in content order, with what each should teach and how much it counts."""

    events: Events
    settings: Settings
    types: pa.Array
    labels: Array  # (events x types): every type of each event
    targets: Array  # the same, or for the paper's method each event's most frequent type
    weights: Array
    repeats: Array  # a group for each event, which folds keep on one side

    @classmethod
    def of(cls, events: Events, settings: Settings) -> "Lesson":
        labels, types = label_matrix(events.types)
        weights: Array
        if settings.preset == "paper":
            main = main_types(labels, labels.sum(axis=0))
            targets, weights = np.arange(len(types)) == main[:, None], np.ones(len(events))
            repeats = groups_of(len(events), shared_photos(events))
        else:
            repeats = groups_of(len(events), near_duplicates(events))
            targets, weights = labels, np.bincount(repeats)[repeats] ** -0.5  # each teaches less
        return cls(events, settings, types, labels, targets, weights, repeats)

    def fit(self, part: Part, matrix: csr_array, rows: Array, of_events: Array) -> Member:
        """Fit a part's learner to `matrix[rows]`, which describe the events `of_events`."""
        if part.learner == DIRECT:
            weights = lookup(part.view.column_names(), self.types)[:, None] == np.arange(
                len(self.types)
            )
            return Member(part, weights.astype(np.float32), np.zeros(len(self.types)))
        if self.settings.preset != "paper":  # its blend knows when a view has nothing to say
            filled = np.diff(matrix.indptr)[rows] > 0
            rows, of_events = rows[filled], of_events[filled]
        sample = Sample(matrix, rows, self.targets[of_events], self.weights[of_events])
        return Member(part, *fit_linear(part.learner, sample, self.settings.cost))

    def held_out(self, part: Part, matrix: csr_array, split: Split) -> Opinion:
        """The opinion on a split's held events of a part fitted to its known ones."""
        known, held = np.flatnonzero(split.known), split.held
        if not len(known):  # nothing is learnt, and the blend will give it no weight
            nothing = np.zeros((held.sum(), len(self.types)), np.float32)
            return Opinion(nothing, nothing, np.zeros(len(nothing), np.int64))
        if not part.view.uses_labels:
            return self.fit(part, matrix, known, known).opinion(matrix[held])
        part, events = replace(part, view=deepcopy(part.view)), self.events[known]
        member = self.fit(part, part.rows(events, fit=True), np.arange(len(known)), known)
        return member.opinion(part.rows(self.events[held]))


@dataclass(frozen=True)
class Stack:
    """Fitted members with their held-out opinions, from which any subset can be blended."""

    lesson: Lesson
    members: list[Member]
    held_out: HeldOut
    notes: list[str]

    def model(self, groups: Collection[str] | None = None) -> Model:
        """The model of these views, or of all."""
        kept = [n for n, m in enumerate(self.members) if groups is None or m.part.group in groups]
        members = [self.members[number] for number in kept]
        data = replace(self.held_out, opinions=[self.held_out.opinions[number] for number in kept])
        settings, types = self.lesson.settings, self.lesson.types.to_pylist()
        with threadpool_limits(1, "blas"):  # whose sums would depend on the number of threads
            blend = BLENDS[settings.preset].fit([member.part for member in members], data)
        counts, prior = self.lesson.labels.sum(axis=0), self.lesson.targets.mean(axis=0)
        events = len(self.lesson.events)
        return Model(settings, types, counts, events, prior, members, blend, self.notes)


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
    """Fit every part that has input. `events` come from `training_events`."""
    lesson = Lesson.of(events, settings)
    parts, matrices = usable_parts(events, recipe(settings, corpus, views))
    folds, everything = splits(events, lesson.repeats, settings), np.arange(len(events))
    jobs = [
        (*pair, split) for pair in zip(parts, matrices, strict=True) for split in [None, *folds]
    ]

    def run(job: tuple[Part, csr_array, Split | None]) -> Member | Opinion:
        part, matrix, split = job
        try:
            if split is None:
                return lesson.fit(part, matrix, everything, everything)
            return lesson.held_out(part, matrix, split)
        finally:
            advance(matrix.nnz)

    work = sum(matrix.nnz for _, matrix, _ in jobs)
    with progress.task("Training", work) as advance, threadpool_limits(1, "blas"):
        results = list(ordered_map(run, jobs, ahead=len(jobs)))

    members = [result for result in results if isinstance(result, Member)]
    pieces = [result for result in results if isinstance(result, Opinion)]
    fold_of = np.argmax([split.held for split in folds], axis=0)
    back = np.argsort(np.argsort(fold_of, kind="stable"))
    opinions = [
        _joined(pieces[start : start + len(folds)]).take(back)
        for start in range(0, len(pieces), len(folds))
    ]
    taught = np.array([lesson.targets[split.known].any(axis=0) for split in folds])[fold_of]
    prior = (lesson.targets.sum(axis=0) + 0.5) / (len(events) + 1)
    held_out = HeldOut(opinions, lesson.targets, taught * lesson.weights[:, None], prior)
    return Stack(lesson, members, held_out, missing_views(parts, settings, corpus, views))


def usable_parts(events: Events, parts: list[Part]) -> tuple[list[Part], list[csr_array]]:
    """The parts, now fitted, whose views find something in the events, and their rows."""
    if not parts:
        raise InputError("No view is left to learn from. Leave out fewer with --without.")
    check_described(events, any(part.group not in VIEWS for part in parts))
    with progress.task("Describing events", len(parts)) as advance:
        matrices = []
        for part in parts:
            matrices.append(part.rows(events, fit=True))
            advance(1)
    usable = [number for number, matrix in enumerate(matrices) if matrix.nnz]
    if not usable:
        raise InputError(
            "There is nothing to learn from: no view finds text, coordinates or anything else in "
            "these events. If their photos are in a file of their own, pass it with --photos."
        )
    return [parts[number] for number in usable], [matrices[number] for number in usable]


def missing_views(
    parts: list[Part], settings: Settings, corpus: Corpus | None, views: Sequence[View]
) -> list[str]:
    """A line for each view that was wanted and has no input."""
    lacks = {**_LACKS, **dict.fromkeys((view.name for view in views), "all its values are 0")}
    if corpus is None:
        lacks[NEAREST_DOCUMENTS] = "no corpus was given"
    present = {part.group for part in parts} | set(settings.without)
    return [f"View {name} left out: {lack}" for name, lack in lacks.items() if name not in present]


def _joined(opinions: list[Opinion]) -> Opinion:
    fields = zip(*((one.evidence, one.intercept, one.terms) for one in opinions), strict=True)
    return Opinion(*map(np.concatenate, fields))
