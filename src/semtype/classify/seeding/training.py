"""From named types and events with few labels or none to an ordinary model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.special import softmax as normalised

from semtype.classify.base_learner import DIRECT, BaseLearner
from semtype.classify.model import Model
from semtype.classify.presets import base_learners, check_described, open_corpus
from semtype.classify.seeding.self_training import self_train
from semtype.classify.seeding.softmax import SEEDS, as_blend
from semtype.classify.settings import Settings
from semtype.classify.stack import fit_members
from semtype.classify.training.duplicates import content_order
from semtype.classify.training.taxonomy import listed, mapped_types, with_types
from semtype.classify.training.training_set import TrainingSet
from semtype.core.arrays import TEXT
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.corpus.corpus import Corpus
from semtype.features.memo import remembering
from semtype.features.view import View
from semtype.formats.event_types import type_counts
from semtype.lexicon import Lexicon, TypeSource, load_lexicon
from semtype.text.vocabulary import encode, lookup

AMPLE_LABELS = 30  # a type; with so many, pseudo-labels add more errors than examples


def train_from_types(
    events: Events,
    types: TypeSource,
    settings: Settings,
    corpus: Corpus | PathLike | None = None,
    views: Sequence[View] = (),
) -> Model:
    """Learn these types from their names or seed words, the events' labels and the events."""
    lexicon = load_lexicon(types)
    check_described(events, bool(views))
    events, notes = mapped_types(events, settings)
    events = with_types(events, events.types, lexicon.types)
    counts = type_counts(events.types)
    if unnamed := sorted(counts.keys() - set(lexicon.types)):
        notes.append(f"Types added because events have them: {listed(unnamed)}")
        lexicon = lexicon.with_types(unnamed)
    if len(lexicon.types) < 2:
        raise InputError(
            f"Name at least two types. For {lexicon.types[0]} against the rest, add Other."
        )
    seeds, learners = _seeds_and_learners(lexicon, settings, open_corpus(corpus), views)
    events = remembering(events[content_order(events)])
    labelled = events.types.value_lengths().fill_null(0).to_numpy() > 0
    fewest = min(counts[name] for name in lexicon.types)
    if fewest >= (1 if labelled.all() else AMPLE_LABELS):
        model = fit_members(TrainingSet.of(events[labelled], settings), seeds + learners).model()
        if not labelled.all():
            notes.append(f"Unlabelled events left out, as labels are ample: {(~labelled).sum():,}")
    else:
        model = _self_trained(_pool(events, lexicon, settings), seeds, learners)
    return replace(model, notes=notes + model.notes)


def _seeds_and_learners(
    lexicon: Lexicon, settings: Settings, corpus: Corpus | None, views: Sequence[View]
) -> tuple[list[BaseLearner], list[BaseLearner]]:
    bases = base_learners(settings, corpus, views)
    seeds = [base for base in bases if base.view.name in SEEDS]
    if not seeds:
        raise InputError(
            "--types works through the words of the default preset or through --encoder, so it "
            "cannot go with --preset paper, or with --without bag-of-words alone."
        )
    for seed in seeds:
        seed.view.lexicon = lexicon  # type: ignore[attr-defined]
    return seeds, [base for base in bases if base.view.name not in SEEDS]


def _pool(events: Events, lexicon: Lexicon, settings: Settings) -> TrainingSet:
    """All the events, with a column of labels for every type."""
    pool, (_, types) = TrainingSet.of(events, settings), encode(pa.array(lexicon.types, TEXT))
    labels = np.zeros((len(events), len(types)), bool)
    labels[:, lookup(pool.types, types)] = pool.labels
    return replace(pool, types=types, labels=labels, targets=labels)


def _self_trained(
    pool: TrainingSet, seeds: list[BaseLearner], learners: list[BaseLearner]
) -> Model:
    everything, labelled = np.arange(len(pool.events)), pool.labels.any(axis=1)
    fitted = [pool.fit(s, s.rows(pool.events, fit=True), everything, everything) for s in seeds]
    teacher, notes = self_train(pool, fitted, [b for b in learners if b.learner != DIRECT])
    names = np.array(pool.types.to_pylist())
    supported = (teacher.inputs[: len(seeds)] > 0).any(axis=(0, 1)) | pool.labels.any(axis=0)
    if not supported.any():
        raise InputError(
            f"None of the {len(pool.events):,} events has a label or a word of these types. Give "
            "seed words in the events' language in a TOML file, or use --encoder."
        )
    if not supported.all():
        notes.append(
            f"Types with no label and no word in any event: {listed(names[~supported].tolist())}"
        )
    blend = as_blend(teacher.weights, teacher.log_shares)
    return Model(
        settings=pool.settings,
        types=names.tolist(),
        type_counts=teacher.counts,
        training_events=len(pool.events),
        prior=normalised(blend.intercepts),
        members=teacher.members,
        blend=blend,
        notes=[
            f"Events labelled by you: {labelled.sum():,}; by the model: {teacher.pseudo_labels:,}",
            *notes,
        ],
        single_label=True,
    )
