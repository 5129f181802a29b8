"""How well found events agree with the true ones: event F, photo F, NMI, B-cubed and pairwise F."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, unchunked
from semtype.core.errors import InputError
from semtype.core.segments import means, sums

ALL_TOPICS = "all"
_LEAST_EVENT_PHOTOS = 3


@dataclass(frozen=True)
class Retrieval:
    """Which photos were returned, and the NMI over the photos that either side has."""

    precision: float
    recall: float
    f: float
    nmi: float
    found_events: int
    true_events: int


@dataclass(frozen=True)
class Clustering:
    """The grouping of the truth's photos, and which photos are in any event."""

    nmi: float
    bcubed_f: float
    pairwise_f: float
    precision: float
    recall: float
    f: float


@dataclass(frozen=True)
class EventMatches:
    """A found and a true event match if each holds more than half of the other's photos."""

    precision: float
    recall: float
    f: float
    matched_events: int
    found_events: int
    true_events: int


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1. `topics` has the truth's topics, or just "all" if it has none."""

    topics: dict[str, Retrieval]
    clustering: Clustering
    events: EventMatches
    notes: tuple[str, ...] = ()

    def tables(self) -> list[tuple[list[str], list[list[str]]]]:
        """The scores as (header, rows) of text."""

        def row(name: str, scores: object) -> list[str]:
            values = vars(scores).values()
            return [name, *(f"{v:.3f}" if isinstance(v, float) else f"{v:,}" for v in values)]

        counts = ["found events", "true events"]
        clustering = ["NMI", "B-cubed F", "pairwise F", "in any event: precision", "recall", "F"]
        return [
            (
                ["topic", "precision", "recall", "F", "NMI", *counts],
                [row(*topic) for topic in self.topics.items()],
            ),
            (["clustering", *clustering], [row("all photos", self.clustering)]),
            (
                ["events", "precision", "recall", "F", "matched", *counts],
                [row(f"of {_LEAST_EVENT_PHOTOS} or more photos", self.events)],
            ),
        ]


def score(found: pa.Table, truth: pa.Table, *, ignore: Iterable[str] | pa.Array = ()) -> Scores:
    """Compare two tables of `event_id, photo_id` and, optionally, `topic`.

    Found events without a topic take that of most of their photos in the truth. The photos whose
    ids are in `ignore` count neither way.
    """
    if not len(truth):
        raise InputError("The truth has no photos, so there is nothing to score against.")
    photos, photo_ids = _codes(pa.chunked_array([_text(t, "photo_id") for t in (found, truth)]))
    sides = (found, photos[: len(found)]), (truth, photos[len(found) :])
    ours = _labels(*sides[0], photo_ids, "the found events")
    theirs = _labels(*sides[1], photo_ids, "the truth")
    notes = []
    if len(found) and not ((ours >= 0) & (theirs >= 0)).any():
        notes.append("No found photo is in the truth. Do both use the same photo ids?")

    listed = ignore if isinstance(ignore, pa.Array | pa.ChunkedArray) else pa.array(list(ignore))
    ignored = pc.is_in(photo_ids, unchunked(listed).cast(TEXT)).to_numpy(zero_copy_only=False)
    events = _match_events(ours, theirs, ignored)
    ours[ignored] = theirs[ignored] = -1
    if theirs.max() < 0:
        raise InputError("Every photo of the truth is ignored, so there is nothing to score.")

    topics = {}
    if _text(truth, "topic").null_count < len(truth):
        codes, names = _codes(pa.chunked_array([_text(t, "topic") for t in (found, truth)]))
        our_topic, their_topic = np.full((2, len(photo_ids)), -1)
        our_topic[sides[0][1]], their_topic[sides[1][1]] = np.split(codes, [len(found)])
        our_topic[ignored] = their_topic[ignored] = -1
        if len(found) and _text(found, "topic").null_count == len(found):
            our_topic = _majority(ours, their_topic)
            notes.append(
                "The found events have no topics, so each takes that of most of its photos. "
                "Events that match no topic count only under 'in any event'."
            )
        for topic in np.unique(their_topic[their_topic >= 0]):
            topics[names[topic].as_py()] = _retrieval(
                np.where(our_topic == topic, ours, -1), np.where(their_topic == topic, theirs, -1)
            )
        strays = sorted(names.take(np.setdiff1d(our_topic, [-1, *np.unique(their_topic)])).tolist())
        if strays:
            notes.append(f"Found topics that the truth lacks: {', '.join(strays)}.")

    overall = _retrieval(ours, theirs)
    # A true photo that was not found is a group of its own: it was put with no other.
    alone = ours.max() + 1 + np.arange(len(ours))
    groups = np.where(ours >= 0, ours, alone)[theirs >= 0], theirs[theirs >= 0]
    clustering = Clustering(
        nmi(*groups), bcubed_f(*groups), pairwise_f(*groups),
        overall.precision, overall.recall, overall.f,
    )  # fmt: skip
    return Scores(topics or {ALL_TOPICS: overall}, clustering, events, tuple(notes))


def _match_events(ours: Array, theirs: Array, ignored: Array) -> EventMatches:
    """Very small true events are ignored too, and so is a found event that is half ignored."""
    is_small = sums(theirs, None, theirs.max() + 1) < _LEAST_EVENT_PHOTOS
    ignored = ignored | ((theirs >= 0) & is_small[theirs])
    is_judged = np.append(means(ours, ignored, ours.max() + 1) < 0.5, False)
    ours, theirs = np.where(is_judged[ours], ours, -1)[~ignored], theirs[~ignored]
    found, true = (sums(side, None, side.max(initial=-1) + 1) for side in (ours, theirs))
    both = (ours >= 0) & (theirs >= 0)
    cells, shared = np.unique(ours[both] * len(true) + theirs[both], return_counts=True)
    rows, columns = np.divmod(cells, max(len(true), 1))
    matched = int((2 * shared > np.maximum(found[rows], true[columns])).sum())
    counts = int((found > 0).sum()), int((true > 0).sum())
    precision, recall = (matched / max(count, 1) for count in counts)
    return EventMatches(precision, recall, _f(precision, recall), matched, *counts)


def nmi(found: Array, true: Array) -> float:
    """Mutual information over the arithmetic mean of the entropies."""
    shared, found_sizes, true_sizes = _overlaps(found, true)
    weights, total = shared / len(found), len(found)
    entropy = -weights @ np.log(found_sizes / total * true_sizes / total) / 2
    information = weights @ np.log(shared * total / (found_sizes * true_sizes))
    return float(np.clip(information / entropy, 0, 1)) if entropy > 0 else 1.0


def bcubed_f(found: Array, true: Array) -> float:
    """The harmonic mean of each photo's precision and recall, both averaged over photos."""
    shared, found_sizes, true_sizes = _overlaps(found, true)
    return _f(*(float(shared @ (shared / s)) / len(found) for s in (found_sizes, true_sizes)))


def pairwise_f(found: Array, true: Array) -> float:
    """F over the pairs of photos that share a group."""
    shared, found_sizes, true_sizes = _overlaps(found, true)
    either = shared @ (found_sizes + true_sizes - 2)
    return float(2 * shared @ (shared - 1) / either) if either else 1.0


def _overlaps(found: Array, true: Array) -> tuple[Array, Array, Array]:
    """For each pair of groups that meet: the photos that they share, and the size of each."""
    found, true = (np.asarray(labels, np.int64) - np.min(labels) for labels in (found, true))
    cells, shared = np.unique(found * (true.max() + 1) + true, return_counts=True)
    rows, columns = np.divmod(cells, true.max() + 1)
    return shared * 1.0, np.bincount(found)[rows] * 1.0, np.bincount(true)[columns] * 1.0


def _retrieval(ours: Array, theirs: Array) -> Retrieval:
    found, true = ours >= 0, theirs >= 0
    precision, recall = (float((found & true).sum() / max(s.sum(), 1)) for s in (found, true))
    agreement = nmi(ours[found | true], theirs[found | true]) if found.any() else 0.0
    events = (len(np.unique(labels[labels >= 0])) for labels in (ours, theirs))
    return Retrieval(precision, recall, _f(precision, recall), agreement, *events)


def _f(precision: float, recall: float) -> float:
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def _text(table: pa.Table, name: str) -> pa.Array:
    present = name in table.column_names
    return unchunked(table[name]).cast(TEXT) if present else pa.nulls(len(table), TEXT)


def _codes(strings: pa.Array | pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Codes into the sorted distinct strings; -1 for null."""
    coded = unchunked(strings).dictionary_encode()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    ranks = np.append(np.argsort(order), -1)
    return ranks[coded.indices.fill_null(-1).to_numpy()], coded.dictionary.take(order)


def _labels(table: pa.Table, photos: Array, photo_ids: pa.Array, side: str) -> Array:
    """Each photo's event on one side, or -1."""
    if len(table) and (photos.min() < 0 or "event_id" not in table.column_names):
        raise InputError(f"Each row of {side} needs an event_id and a photo_id.")
    events, _ = _codes(_text(table, "event_id"))
    labels = np.full(len(photo_ids), -1)
    labels[photos] = events
    torn = np.unique(photos[labels[photos] != events])
    if len(torn):
        raise InputError(
            f"In {side}, {len(torn):,} photos belong to more than one event, such as "
            f"{photo_ids[torn[0]]}. These measures need one event a photo."
        )
    return labels


def _majority(events: Array, topics: Array) -> Array:
    """For each photo, the topic of most of its event's photos, or -1."""
    votes = np.zeros((events.max() + 2, topics.max() + 2))
    np.add.at(votes, (events, topics), 1)
    best = votes[:, :-1].argmax(axis=1)
    return np.where((events >= 0) & (votes[:, :-1].sum(axis=1) > 0)[events], best[events], -1)
