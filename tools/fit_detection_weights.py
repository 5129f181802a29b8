"""Fit `Weights` on the real collections: `python -m tools.fit_detection_weights`.

Prints the weights for detect/priors.py, and each collection's event F when it is left out of the
fit. With `--encoder NAME` it fits `meaning` alone, so that the others hold without an encoder.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.real_collections import FILES, Labelled, read_labelled
from benchmarks.workload import DATA
from semtype.core.arrays import Array, row_of_each
from semtype.core.segments import means
from semtype.detect.discovery import fit_model
from semtype.detect.model import Model
from semtype.detect.priors import LEAST_PHOTOS, MIN_PROBABILITY, WEIGHTS, Weights
from semtype.detect.search import Search

# The mean of each weight's Gaussian prior. The collections have too few crowds to move theirs far.
PRIOR = Weights(
    intercept=-4, event_word=1.5, event_word_share=2, event_word_density=1.5,
    everyday_words=-0.5, everyday_subjects=-0.5, pasted_tags=-1, rare_words=0.1, edition=0.5,
    duration=1, pace=0.3, evening=1, no_time_of_day=0.5, weekend=0.3, spread=-0.5,
    busy_place=-0.3, photographers=0.5, shared_name=1.3, shared_spot=1, witnesses=0.7,
    learned_words=2.5, learned_spot=1, learned_person=1, alone_among_crowds=-2.2, meaning=0.3,
)  # fmt: skip
_PRIOR_DEVIATION = 0.3
_ROUNDS = 2  # the weights change the groups, and so the evidence


def _group_of_photos(model: Model) -> Array:
    outings = model.outings
    group = np.empty(len(outings.photo_rows), np.int64)
    group[outings.photo_rows] = model.verdicts.grouping.group[row_of_each(outings.offsets)]
    return group


def examples(labelled: Labelled, search: Search, weights: Weights) -> tuple[Array, Array]:
    """The evidence of each group that can be judged, and whether it is at an event."""
    model = fit_model(labelled.photos, search, weights)
    evidence, count = model.verdicts.evidence, model.verdicts.grouping.count
    group, ids = _group_of_photos(model), labelled.photos.column("photo_id")
    at_event, unclear = (
        means(group, pc.is_in(ids, listed).to_numpy(False), count)
        for listed in (labelled.truth["photo_id"].combine_chunks(), labelled.unclear)
    )
    kept = (np.bincount(group) >= LEAST_PHOTOS) & (unclear < 0.5)
    columns = [evidence.get(name, np.zeros(count)) for name in Weights._fields]
    return np.column_stack(columns)[kept], (at_event > (1 - unclear) / 2)[kept]


def fit(collections: list[Labelled], search: Search, start: Weights, free: Array) -> Weights:
    """Logistic regression of the `free` weights; the others stay as in `start`."""
    weights, prior = np.array(start, float), np.array(PRIOR)[free]
    for _ in range(_ROUNDS):
        parts = (examples(each, search, Weights(*weights)) for each in collections)
        evidence, is_event = map(np.concatenate, zip(*parts, strict=True))
        fixed = evidence[:, ~free] @ weights[~free]
        arguments = evidence[:, free], fixed, is_event, prior
        weights[free] = minimize(_loss, prior, arguments, jac=True).x
    return Weights(*weights.round(2).tolist())


def _loss(
    weights: Array, evidence: Array, fixed: Array, is_event: Array, prior: Array
) -> tuple[float, Array]:
    log_odds, offset = evidence @ weights + fixed, (weights - prior) / _PRIOR_DEVIATION
    loss = (np.logaddexp(0, log_odds) - is_event * log_odds).sum() + offset @ offset / 2
    return loss, evidence.T @ (expit(log_odds) - is_event) + offset / _PRIOR_DEVIATION


def event_f(labelled: Labelled, search: Search, weights: Weights) -> str:
    """With the matched and the found events."""
    model = fit_model(labelled.photos, search, weights)
    group = _group_of_photos(model)
    kept = (expit(model.verdicts.log_odds) >= MIN_PROBABILITY) & (
        np.bincount(group) >= LEAST_PHOTOS
    )
    found = pa.table({"event_id": group, "photo_id": labelled.photos.column("photo_id")})
    score = labelled.events_score(found.filter(kept[group]))
    return f"{score.f:.2f} ({score.matched_events} / {score.found_events})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="has real/ and flickr/")
    parser.add_argument("--encoder", metavar="NAME")
    arguments = parser.parse_args()
    collections = {name: read_labelled(arguments.data, name) for name in FILES}
    plain, search = (Search.of(MIN_PROBABILITY, 1, None, e) for e in (None, arguments.encoder))
    is_meaning = np.array(Weights._fields) == "meaning"

    for left_out in (*collections, None):
        others = [each for name, each in collections.items() if name != left_out]
        weights = fit(others, plain, PRIOR._replace(meaning=WEIGHTS.meaning), ~is_meaning)
        if arguments.encoder:
            weights = fit(others, search, weights, is_meaning)
        if left_out:
            print(f"{left_out}, left out: {event_f(collections[left_out], search, weights)}")
    for name, weight in weights._asdict().items():
        print(f"    {name}: float = {weight}")


if __name__ == "__main__":
    main()
