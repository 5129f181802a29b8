"""The paper's Tables 5 and 6 for any data: on a test set, or by cross-validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from semtype.classify.assess.folds import evaluation_splits
from semtype.classify.assess.results import CalibrationBin, Evaluation, Score
from semtype.classify.base_learner import BaseLearner
from semtype.classify.model import Model
from semtype.classify.presets import base_learners, open_corpus
from semtype.classify.settings import WORDS, Settings
from semtype.classify.stack import Stack, fit_stack, missing_views, usable_learners
from semtype.classify.training.duplicates import fingerprints, group_keys
from semtype.classify.training.taxonomy import listed, scored_events, training_events
from semtype.core import progress
from semtype.core.arrays import Array, row_of_each
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.core.threads import ordered_map
from semtype.corpus.corpus import Corpus
from semtype.features.labels import label_matrix
from semtype.features.memo import derived, remembering
from semtype.features.view import View
from semtype.formats.events import read_events
from semtype.measures.types import (
    average_precision,
    calibration_bins,
    confusion,
    sign_test,
    top_is_right,
)
from semtype.text.vocabulary import encode, lookup

Views = tuple[str, ...]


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
    """
    settings, corpus = Settings.of(settings, group_by=group_by), open_corpus(corpus)
    known, notes = training_events(read_events(train), settings)
    labels, types = label_matrix(known.types)
    majority = types[labels.sum(axis=0).argmax()].as_py()
    if test is None:
        scored = known
        method = f"{settings.folds}-fold cross-validation on {len(known):,} events"
        confidences = _cross_validated(known, types, settings, corpus, views, notes)
    else:
        scored, test_notes = scored_events(read_events(test), types.to_pylist(), settings)
        notes += test_notes + _overlap(known, scored)
        if settings.group_by is not None:
            scored = _unseen(known, scored, settings.group_by, notes)
        method = f"trained on {len(known):,} events and tested on {len(scored):,}"
        _, types = encode(pa.concat_arrays([types, label_matrix(scored.types)[1]]))
        stack = fit_stack(known, settings, corpus, views)
        notes += stack.notes
        confidences = _confidences(
            stack, _combinations([m.base for m in stack.members]), scored, types
        )

    labels, names = label_matrix(scored.types)
    truth, (*_, whole) = _spread(labels, names, types), confidences.values()
    counts, stated, found = calibration_bins(whole.max(axis=1), top_is_right(truth, whole))
    return Evaluation(
        method=method + (f", each {settings.group_by} unseen" if settings.group_by else ""),
        preset=settings.preset,
        train_events=len(known),
        test_events=len(scored),
        types=types.to_pylist(),
        support=truth.sum(axis=0).tolist(),
        majority_type=majority,
        majority_accuracy=float(truth[:, types.index(majority).as_py()].mean()),
        scores=[_score(some, truth, confidences) for some in confidences],
        confusion=confusion(truth, whole).tolist(),
        calibration=[
            CalibrationBin(b / 10, (b + 1) / 10, int(counts[b]), float(stated[b]), float(found[b]))
            for b in np.flatnonzero(counts).tolist()
        ],
        calibration_error=float(counts @ np.abs(stated - found) / len(scored)),
        notes=notes,
    )


def _combinations(parts: list[BaseLearner]) -> list[Views]:
    views = list(dict.fromkeys(part.group for part in parts))
    pairs = [(WORDS, view) for view in views if view != WORDS and WORDS in views]
    return list(dict.fromkeys([*((view,) for view in views), *pairs, tuple(views)]))


def _spread(matrix: Array, names: pa.Array, types: pa.Array) -> Array:
    """A matrix whose columns are `names`, with a column for each of `types`."""
    wide = np.zeros((len(matrix), len(types)), matrix.dtype)
    wide[:, lookup(names, types)] = matrix
    return wide


def _confidences(
    stack: Stack, combinations: list[Views], events: Events, types: pa.Array
) -> dict[Views, Array]:
    """Each combination's model on the events. The members are shared, and asked once."""
    described = remembering(events)
    opinions = {member: member.scores(member.base.rows(described)) for member in stack.members}
    fitted = {member.base.group for member in stack.members}

    def blend(views: Views) -> Model | None:
        model = stack.model(views) if fitted & {*views} else None
        advance(1)
        return model

    with (
        threadpool_limits(1, "blas"),
        progress.task("Blending views", len(combinations)) as advance,
    ):
        models = list(ordered_map(blend, combinations))
    results = {}
    for views, model in zip(combinations, models, strict=True):
        if model is None:  # this fold's training events gave these views nothing
            values = np.tile(stack.training.targets.mean(axis=0), (len(events), 1))
        else:
            values = model.combine([opinions[member] for member in model.members])
        results[views] = _spread(values, stack.training.types, types)
    return results


def _cross_validated(
    events: Events,
    types: pa.Array,
    settings: Settings,
    corpus: Corpus | None,
    views: Sequence[View],
    notes: list[str],
) -> dict[Views, Array]:
    folds = evaluation_splits(events, settings)
    if withheld := np.mean([~split.known & ~split.held for split in folds]):
        notes.append(
            f"Withheld from a fold's training for repeating its test events: {withheld:.0%} of all"
        )
    if (largest := max(split.held.mean() for split in folds)) > 1.5 / settings.folds:
        notes.append(f"Events that must stay together put {largest:.0%} of all in one fold")
    parts, _ = usable_learners(events, base_learners(settings, corpus, views))
    notes += missing_views(parts, settings, corpus, views)
    combinations = _combinations(parts)
    results = {some: np.zeros((len(events), len(types))) for some in combinations}
    with progress.task("Cross-validating", settings.folds) as advance:
        for known, held in folds:
            stack = fit_stack(events[known], settings, corpus, views)
            for some, values in _confidences(stack, combinations, events[held], types).items():
                results[some][held] = values
            advance(1)
    return results


def _overlap(train: Events, test: Events) -> list[str]:
    ours, theirs = (derived(events, fingerprints) for events in (test, train))
    copies = np.isin(ours, theirs[theirs != 0])
    _, photo_ids = encode(train.photo_column("photo_id"))
    sharing = np.zeros(len(test), bool)
    sharing[row_of_each(test.offsets)[lookup(test.photo_column("photo_id"), photo_ids) >= 0]] = True
    found = {
        "also stand in the training set": copies,
        "share a photo with a training event": sharing & ~copies,
    }
    return [
        f"Test events that {what}, which flatters the scores: {mask.sum():,} "
        f"({listed(test.ids.filter(mask).to_pylist(), 5)})"
        for what, mask in found.items()
        if mask.any()
    ]


def _unseen(train: Events, test: Events, group_by: str, notes: list[str]) -> Events:
    rows, keys = group_keys(test, group_by)
    seen = np.zeros(len(test), bool)
    seen[rows[np.isin(keys, group_keys(train, group_by)[1])]] = True
    if seen.all():
        raise InputError(
            f"Every test event shares its {group_by} with a training event, so none is left to "
            "score. Leave out the test file to cross-validate instead."
        )
    notes.append(f"Test events left out for a {group_by} seen in training: {seen.sum():,}")
    return test[~seen]


def _score(views: Views, truth: Array, confidences: dict[Views, Array]) -> Score:
    right = top_is_right(truth, confidences[views])
    precisions = list(map(average_precision, truth.T, confidences[views].T))
    test: Any = None, None, None
    if views != (WORDS,) and (WORDS,) in confidences:
        test = sign_test(right, top_is_right(truth, confidences[WORDS,]))
    mean = float(np.mean([value for value in precisions if value is not None]))
    name = " + ".join(views) if len(views) < 3 else "all"
    return Score(name, list(views), float(right.mean()), mean, precisions, *test)
