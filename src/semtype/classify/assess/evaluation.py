"""The paper's Tables 5 and 6 for any data: on a test set, by cross-validation, or of a model."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from semtype.classify.assess.answers import Answers, Trained, Views
from semtype.classify.assess.folds import Split, evaluation_splits
from semtype.classify.assess.overlap import has_seen_photographer, in_seen_group, overlap_notes
from semtype.classify.assess.results import Evaluation, UnseenScore
from semtype.classify.base_learner import BaseLearner
from semtype.classify.coverage import search_of
from semtype.classify.model import Model, load_model
from semtype.classify.presets import base_learners, open_corpus
from semtype.classify.settings import WORDS, Settings
from semtype.classify.stack import Stack, fit_stack, missing_views, usable_learners
from semtype.classify.thresholds import chosen_types
from semtype.classify.training.taxonomy import scored_events, training_events
from semtype.core import progress
from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.hdf5 import is_hdf5
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.core.threads import ordered_map
from semtype.corpus.corpus import Corpus
from semtype.features.event_search import Coverage
from semtype.features.labels import label_matrix
from semtype.features.memo import remembering
from semtype.features.view import View
from semtype.formats.events import read_events

_LOPSIDED = 1.5  # times a fold's fair share of the events


def evaluate(
    train: Any,
    test: Any = None,
    *,
    corpus: Corpus | PathLike | None = None,
    settings: Settings | PathLike | None = None,
    group_by: str | None = None,
    views: Sequence[View] = (),
) -> Evaluation:
    """Score each view alone, words with each other view, and the whole model.

    `settings` may also be a preset's name or a settings file. Without `test`, each event is typed
    by a model trained on the other folds. With `group_by` ("venue", "user" or a column), only by
    a model that never saw its group.

    `train` may also be a model, a fitted classifier or a model file, which is scored as it is.
    """
    settings = Settings.of(settings, group_by=group_by)
    if isinstance(model := getattr(train, "model_", train), Model) or is_model_file(model):
        return _of_model(model, test, corpus, settings, views)
    events, notes = training_events(read_events(train), settings)
    study = _Study(events, settings, open_corpus(corpus), views, notes)
    return study.cross_validated() if test is None else study.tested_on(read_events(test))


def is_model_file(source: Any) -> bool:
    """Whether this names an HDF5 file, which is no format of events."""
    return isinstance(source, str | os.PathLike) and is_hdf5(source)


def _of_model(
    model: Model | PathLike,
    test: Any,
    corpus: Corpus | PathLike | None,
    given: Settings,
    views: Sequence[View],
) -> Evaluation:
    if test is None:
        raise InputError("A trained model needs a test file: give events that it has not seen.")
    unusable = given.changes().keys() - {"type_map", "encoder"}
    if given.preset != Settings().preset:
        unusable.add("preset")
    if unusable:
        raise InputError(
            f"A trained model is scored as it is, so these have no effect: "
            f"{', '.join(sorted(unusable))}. Give its training events to try other settings."
        )
    if not isinstance(model, Model):
        model = load_model(model, corpus, views, encoder=given.encoder)
    mapping = replace(model.settings, type_map={**model.settings.type_map, **given.type_map})
    events, notes = scored_events(read_events(test), model.types, mapping)
    predictions = model.predict(events)
    answers = Answers.blank(events, model.types, [tuple(model.views)])
    cells, confidences = answers.cells(np.arange(len(events)), model.types), predictions.confidences
    answers.confidences[answers.whole][cells] = confidences
    answers.chosen[cells] = model.chosen_types(confidences)
    commonest = model.types[model.type_counts.argmax()]
    trained = Trained(model.settings.preset, model.training_events, commonest)
    method = f"a model of {model.training_events:,} events, tested on {len(events):,}"
    return answers.evaluation(method, trained, None, notes + _test_notes(predictions.coverage))


@dataclass(frozen=True)
class _Study:
    """Training events, in content order, and how to train on them."""

    events: Events
    settings: Settings
    corpus: Corpus | None
    views: Sequence[View]
    notes: list[str]

    def tested_on(self, test: Events) -> Evaluation:
        types = label_matrix(self.events.types)[1].to_pylist()
        test, notes = scored_events(test, types, self.settings)
        notes += overlap_notes(self.events, test)
        if group_by := self.settings.group_by:
            seen = in_seen_group(self.events, test, group_by, self.settings)
            if seen.all():
                raise InputError(
                    f"Every test event shares its {group_by} with a training event, so none is "
                    "left to score. Leave out the test file to cross-validate instead."
                )
            notes.append(f"Test events left out for a {group_by} seen in training: {seen.sum():,}")
            test = test[~seen]
        stack = fit_stack(self.events, self.settings, self.corpus, self.views)
        bases = [member.base for member in stack.members]
        answers = Answers.blank(test, types, _combinations(bases))
        _answer(answers, stack, test, np.arange(len(test)))
        search = search_of(bases)
        notes += stack.notes + _test_notes(search.coverage(test) if search else None)
        unseen = _among_unseen(answers, has_seen_photographer(self.events, test), notes)
        method = f"trained on {len(self.events):,} events and tested on {len(test):,}"
        return self._evaluation(answers, method, unseen, notes)

    def cross_validated(self) -> Evaluation:
        events, settings, notes = self.events, self.settings, []
        folds = evaluation_splits(events, settings)
        if withheld := np.mean([~split.known & ~split.held for split in folds]):
            notes.append(
                "Withheld from a fold's training for repeating its test events: "
                f"{withheld:.0%} of all"
            )
        if (largest := _largest_share(folds)) > _LOPSIDED / settings.folds:
            notes.append(
                f"One fold holds {largest:.0%} of the events, as repeats and groups are never "
                "split, so the figures are rough. More distinct events would steady them."
            )
        wanted = base_learners(settings, self.corpus, self.views)
        bases, _ = usable_learners(events, wanted)
        if search := search_of(wanted):
            notes += search.coverage(events).lines()
        notes += missing_views(bases, settings, self.corpus, self.views)
        answers = self._out_of_fold(folds, _combinations(bases), "Cross-validating")
        seen = np.zeros(len(events), bool)
        for known, held in folds:
            seen[held] = has_seen_photographer(events[known], events[held])
        unseen = self._with_photographers_apart(answers.whole) if seen.any() else None
        kind = "random " if settings.random_folds else ""
        method = f"{kind}{settings.folds}-fold cross-validation on {len(events):,} events"
        return self._evaluation(
            answers, method, unseen or _among_unseen(answers, seen, notes), notes
        )

    def _out_of_fold(self, folds: list[Split], rows: list[Views], description: str) -> Answers:
        answers = Answers.blank(self.events, [], rows)
        with progress.task(description, len(folds)) as advance:
            for known, held in folds:
                stack = fit_stack(self.events[known], self.settings, self.corpus, self.views)
                _answer(answers, stack, self.events[held], np.flatnonzero(held))
                advance(1)
        return answers

    def _with_photographers_apart(self, whole: Views) -> UnseenScore | None:
        """The figure of `--group-by user`, unless photographers chain most events together."""
        if self.settings.group_by is not None:
            return None
        study = replace(self, settings=replace(self.settings, group_by="user", random_folds=False))
        with suppress(InputError):  # too few groups, or some fold's training has nothing to learn
            folds = evaluation_splits(self.events, study.settings)
            if _largest_share(folds) <= max(0.5, _LOPSIDED / len(folds)):
                answers = study._out_of_fold(folds, [whole], "Keeping photographers apart")
                return answers.as_unseen("with folds that keep each photographer's events together")
        return None

    def _evaluation(
        self, answers: Answers, method: str, unseen: UnseenScore | None, notes: list[str]
    ) -> Evaluation:
        labels, types = label_matrix(self.events.types)
        commonest = types[labels.sum(axis=0).argmax()].as_py()
        if self.settings.group_by:
            method += f", each {self.settings.group_by} unseen"
        trained = Trained(self.settings.preset, len(self.events), commonest)
        return answers.evaluation(method, trained, unseen, self.notes + notes)


def _largest_share(folds: list[Split]) -> float:
    return max(float(split.held.mean()) for split in folds)


def _combinations(bases: list[BaseLearner]) -> list[Views]:
    """The rows of Table 5."""
    views = list(dict.fromkeys(base.group for base in bases))
    pairs = [(WORDS, view) for view in views if view != WORDS and WORDS in views]
    return list(dict.fromkeys([*((view,) for view in views), *pairs, tuple(views)]))


def _answer(answers: Answers, stack: Stack, events: Events, positions: Array) -> None:
    """Fill in each row's answers for the events. The members are shared, and asked once."""
    described = remembering(events)
    scores = {member: member.scores(member.base.rows(described)) for member in stack.members}
    fitted = {member.base.group for member in stack.members}
    cells = answers.cells(positions, stack.training.types.to_pylist())

    def blend(views: Views) -> None:
        if fitted & {*views}:
            model = stack.model(views)
            confidences = model.combine([scores[member] for member in model.members])
            chosen = model.chosen_types(confidences)
        else:  # this fold's training events gave these views nothing
            confidences = np.tile(stack.training.targets.mean(axis=0), (len(events), 1))
            chosen = chosen_types(confidences, np.inf)
        answers.confidences[views][cells] = confidences
        if views == answers.whole:
            answers.chosen[cells] = chosen
        advance(1)

    rows = list(answers.confidences)
    with threadpool_limits(1, "blas"), progress.task("Blending views", len(rows)) as advance:
        list(ordered_map(blend, rows, ahead=len(rows)))


def _among_unseen(answers: Answers, seen: Array, notes: list[str]) -> UnseenScore | None:
    """The score of the events with no `seen` photographer, unless that is all of them or none."""
    if seen.all():
        notes.append(
            "Every scored event has a photographer seen in training, so no figure is for new ones"
        )
    if seen.all() or not seen.any():
        return None
    count = np.count_nonzero(~seen)
    return answers.take(~seen).as_unseen(
        f"on the {count:,} events with no photographer seen in training"
    )


def _test_notes(coverage: Coverage | None) -> list[str]:
    first, *others = coverage.lines() if coverage else [""]
    return [f"Test events: {first[0].lower()}{first[1:]}", *others] if first else []
