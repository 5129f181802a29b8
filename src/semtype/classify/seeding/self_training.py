"""Guarded self-training: learners are taught by the seeds, and never replace them."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from semtype.classify.base_learner import BaseLearner, FittedLearner
from semtype.classify.seeding import softmax
from semtype.classify.seeding.softmax import Scored
from semtype.classify.stack import fit_members
from semtype.classify.training.taxonomy import with_types
from semtype.classify.training.training_set import TrainingSet
from semtype.core.arrays import Array, list_array, offsets_of
from semtype.core.segments import quantiles
from semtype.features.memo import remembering

ROUNDS = 2
# The least and the most of each type's events to leave out, so that every type keeps examples.
_DROPPED_SHARES = 0.1, 0.85
_LEAST_CONFIDENCE = 0.37
_PSEUDO_WEIGHT = 0.5  # against a real label, where there are any
_SURE, _MOST_OVERTURNED = 0.8, 0.1
_LEAST_EVENTS = 10


@dataclass(frozen=True)
class Teacher:
    """Members, and their evidence on every event, which is out of fold where they learnt it."""

    members: list[FittedLearner]
    inputs: Array  # (members + 1) x events x types; the last is `log_shares`
    weights: Array
    counts: Array  # of each type's examples
    pseudo_labels: int = 0

    @property
    def log_shares(self) -> Array:
        return _log_shares(self.counts)

    @property
    def probabilities(self) -> Array:
        return softmax.probabilities(self.weights, self.inputs)


def self_train(
    pool: TrainingSet, seeds: list[FittedLearner], learners: list[BaseLearner]
) -> tuple[Teacher, list[str]]:
    """The last round that the guard accepts, and notes. `pool.labels` has empty rows."""
    labelled = pool.labels.any(axis=1)
    anchors = [Scored(seed, seed.scores(seed.base.rows(pool.events)).evidence) for seed in seeds]
    others = []
    for member in _learnt(pool, learners, pool.labels, pool.weights):
        if member.learner.base.view.name == softmax.TEXT:  # kept, lest pseudo-labels drown labels
            anchors.append(member._replace(from_labels=True))
        else:
            others.append(member)
    first = teacher = _blended(pool, anchors + others, pool.labels)
    spoken = first.inputs[:-1].any(axis=(0, 2)) & ~labelled
    for _ in range(ROUNDS):
        chances = teacher.probabilities
        top, confidence = chances.argmax(axis=1), chances.max(axis=1)
        cuts = quantiles(np.where(spoken, top, -1), confidence, len(pool.types), _DROPPED_SHARES)
        chosen = spoken & (confidence >= np.clip(_LEAST_CONFIDENCE, *cuts)[top])
        if chosen.sum() < _LEAST_EVENTS:
            break
        targets = pool.labels | (chosen[:, None] & (top[:, None] == np.arange(len(pool.types))))
        pseudo = confidence / confidence[chosen].mean() * (_PSEUDO_WEIGHT if labelled.any() else 1)
        weights = pool.weights * np.where(labelled, 1, pseudo)
        student = _blended(pool, anchors + _learnt(pool, learners, targets, weights), targets)
        if fault := drift(first, student, pool.labels):
            return teacher, [f"Self-training stopped, as a round {fault}"]
        teacher = replace(student, pseudo_labels=int(chosen.sum()))
    return teacher, []


def drift(first: Teacher, student: Teacher, labels: Array) -> str | None:
    """Why a student is worse than the first teacher, if it is."""
    before, after, labelled = first.probabilities, student.probabilities, labels.any(axis=1)
    sure = before.max(axis=1) >= _SURE
    overturned = (before.argmax(axis=1) != after.argmax(axis=1))[sure]
    if overturned.sum() > _MOST_OVERTURNED * len(overturned):
        return f"overturned {overturned.mean():.0%} of the types that the seeds are sure of"
    old, new = (
        softmax.log_losses(one.weights, one.inputs[:, labelled], labels[labelled])
        for one in (first, student)
    )
    # By over a standard error, since a few labels differ by chance.
    if len(old) >= _LEAST_EVENTS and (new - old).mean() > (new - old).std() / np.sqrt(len(old)):
        return "did worse on the labelled events"
    return None


def _learnt(
    pool: TrainingSet, learners: list[BaseLearner], targets: Array, weights: Array
) -> list[Scored]:
    """The learners, fitted to the events that have `targets`."""
    if not learners or targets.any(axis=0).sum() < 2:
        return []
    known, scored = targets.any(axis=1), []
    stack = fit_members(
        _examples(pool, targets, weights), [replace(b, view=copy(b.view)) for b in learners]
    )
    for member, held in zip(stack.members, stack.out_of_fold.scores, strict=True):
        evidence = np.empty(targets.shape, np.float32)
        evidence[known] = held.evidence
        if not known.all():
            evidence[~known] = member.scores(member.base.rows(pool.events[~known])).evidence
        scored.append(Scored(member, evidence))
    return scored


def _blended(pool: TrainingSet, members: list[Scored], targets: Array) -> Teacher:
    counts, labelled = targets.sum(axis=0), pool.labels.any(axis=1)
    shares = np.broadcast_to(_log_shares(counts), targets.shape)
    inputs = np.stack([*(member.evidence for member in members), shares])
    usual = softmax.usual_weights(members)
    fitted = softmax.fit_weights(usual, inputs[:, labelled], pool.labels[labelled])
    return Teacher([member.learner for member in members], inputs, fitted, counts)


def _examples(pool: TrainingSet, targets: Array, weights: Array) -> TrainingSet:
    """The events that have targets, carrying them as their types for the views that read those."""
    rows = np.flatnonzero(targets.any(axis=1))
    targets = targets[rows]
    types = list_array(offsets_of(targets.sum(axis=1)), pool.types.take(targets.nonzero()[1]))
    events = pool.events[rows]
    events = replace(events, table=with_types(events, types).table)
    repeats = np.unique(pool.repeats[rows], return_inverse=True)[1]
    return TrainingSet(
        remembering(events), pool.settings, pool.types, targets, targets, weights[rows], repeats
    )


def _log_shares(counts: Array) -> Array:
    """Against equal shares. A type with no example may yet come in other events."""
    smoothed = counts + 5 + counts.mean() / 20
    return np.log(smoothed / smoothed.mean()).astype(np.float32)
