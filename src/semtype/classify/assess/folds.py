"""Folds that keep copies and groups together, and spread each type."""

import heapq
from typing import NamedTuple

import numpy as np

from semtype.classify.settings import Settings
from semtype.classify.training.duplicates import duplicates, group_keys, groups_of, near_duplicates
from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.tables import Events
from semtype.features.labels import label_matrix


class Split(NamedTuple):
    """Masks of the events to learn from, and of those held out."""

    known: Array
    held: Array


def splits(events: Events, repeats: Array, settings: Settings) -> list[Split]:
    """Folds of events in content order, which keep each group of `repeats` on one side.

    With fewer groups than folds, there are fewer folds. `random_folds` keeps nothing together.
    """
    if settings.random_folds:
        return _random_splits(len(events), settings)
    groups = repeats
    if settings.group_by is not None:
        # A series of listings spans venues, and tying it too would chain them all into one group.
        # Its other listings are withheld from training instead.
        keys = group_keys(events, settings.group_by, settings.events_method, settings.bandwidth_km)
        groups = groups_of(len(events), [*duplicates(events), keys])
    folds = _deal(events, groups, settings.folds, settings.seed)
    masks = (folds == fold for fold in range(folds.max() + 1))
    return [Split(~np.isin(repeats, repeats[held]), held) for held in masks]


def _random_splits(count: int, settings: Settings) -> list[Split]:
    """The paper's section 5.2: a random partition into parts of equal size."""
    if settings.group_by is not None:
        raise InputError("Random folds keep no group together. Give --random-folds or --group-by.")
    folds = np.random.default_rng(settings.seed).permutation(count) % settings.folds
    return [Split(folds != fold, folds == fold) for fold in range(min(settings.folds, count))]


def _deal(events: Events, groups: Array, folds: int, seed: int) -> Array:
    """A fold for each event, with whole groups, even sizes and each type spread out."""
    labels, _ = label_matrix(events.types)
    by_rarity = np.argsort(labels.sum(axis=0), kind="stable")
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    rarest_type = labels[firsts][:, by_rarity].argmax(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(events))[firsts]
    fold_of = np.empty(len(sizes), np.int64)
    loads = [(0, fold) for fold in range(min(folds, len(sizes)))]
    order = np.lexsort([shuffled, rarest_type, -sizes])
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, fold = loads[0]
        fold_of[group] = fold
        heapq.heapreplace(loads, (load + size, fold))
    return fold_of[groups]


def evaluation_splits(events: Events, settings: Settings) -> list[Split]:
    """The folds to measure a model on, for typed events in content order."""
    found = (
        splits(events, groups_of(len(events), near_duplicates(events)), settings)
        if len(events)
        else []
    )
    if len(found) < settings.folds:
        apart = (
            f"groups by {settings.group_by}" if settings.group_by else "distinct events with a type"
        )
        raise InputError(
            f"{settings.folds} folds need {settings.folds} {apart}, and there are {len(found)}."
        )
    if not all(split.known.any() for split in found):
        raise InputError(
            f"Every event recurs under another {settings.group_by}, so none is left to train on."
        )
    return found
