"""What test events have in common with training events, which flatters a score."""

import numpy as np

from semtype.classify.settings import Settings
from semtype.classify.training.duplicates import fingerprints, group_keys
from semtype.classify.training.taxonomy import listed
from semtype.core.arrays import Array, row_of_each
from semtype.core.tables import Events
from semtype.features.memo import derived
from semtype.text.vocabulary import encode, lookup


def overlap_notes(train: Events, test: Events) -> list[str]:
    """A line for the test events that are copies of training events, and one for shared photos."""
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


def in_seen_group(train: Events, test: Events, group_by: str, settings: Settings) -> Array:
    """For each test event, whether a training event has its venue, a user of it, or its value."""
    locating = settings.events_method, settings.bandwidth_km
    (rows, ours), (_, theirs) = (group_keys(each, group_by, *locating) for each in (test, train))
    return np.bincount(rows[np.isin(ours, theirs)], minlength=len(test)) > 0


def has_seen_photographer(train: Events, test: Events) -> Array:
    """For each test event, whether one of its photographers also took a training photo."""
    _, known = encode(train.photo_column("user"))
    seen = lookup(test.photo_column("user"), known) >= 0
    return np.bincount(row_of_each(test.offsets)[seen], minlength=len(test)) > 0
