"""The tables of docs/few-labels.md: `python -m benchmarks.few_labels [TABLE] [--encoder NAME]`."""

import argparse
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import semtype
from benchmarks.real_collections import read_labelled
from benchmarks.workload import DATA
from semtype.classify.training.taxonomy import with_types
from semtype.cli.console import table_lines
from semtype.core.arrays import TEXT_LIST, row_of_each
from semtype.features.labels import label_matrix
from semtype.measures.types import calibration_bins

_LISTINGS = ("nyc", "toronto", "sed2013-types")
_DRAWS, _FEW = 5, 5


def found(data: Path, encoder: str | None) -> Iterator[list[str]]:
    """The types that `discover` gives with no model, for events mostly of one true event."""
    yield ["collection", "events", "right", "mean confidence", "commonest type", "event F"]
    for name in ("Lyon", "Dresden"):
        labelled = read_labelled(data, name)
        events = semtype.discover(labelled.photos, encoder=encoder)
        truth = semtype.read_events(data / "real" / name.lower() / "truth.csv")
        ids, true_types = truth.photo_column("photo_id").to_pylist(), truth.types.to_pylist()
        event_of = dict(zip(ids, row_of_each(truth.offsets), strict=True))
        photos = np.split(events.assignments["photo_id"].to_numpy(), events.offsets[1:-1])
        mostly = [Counter(map(event_of.get, own)).most_common(1)[0][0] for own in photos]
        rows = semtype.summarise(events).select(["type", "confidence"]).to_pylist()
        pairs = [(row, true_types[e]) for row, e in zip(rows, mostly, strict=True) if e is not None]
        right = np.mean([row["type"] in types for row, types in pairs])
        confidence = np.mean([row["confidence"] for row, _ in pairs])
        commonest = Counter(types[0] for _, types in pairs).most_common(1)[0][1] / len(pairs)
        shares = (f"{100 * share:.1f}" for share in (right, confidence, commonest))
        yield [name, str(len(pairs)), *shares, f"{labelled.events_score(events.assignments).f:.2f}"]


def trained(data: Path, encoder: str | None) -> Iterator[list[str]]:
    """Accuracy on each test file, with the calibration error in brackets."""
    columns = [_trained_on(data / name, encoder) for name in _LISTINGS]
    yield ["training", *_LISTINGS]
    yield from ([row, *(column[row] for column in columns)] for row in columns[0])


def _trained_on(folder: Path, encoder: str | None) -> dict[str, str]:
    train, test = (semtype.read_events(folder / name) for name in ("train.csv", "test.csv"))
    labels, types = label_matrix(train.types)
    names = types.to_pylist()
    draws = [_draw(labels, seed) for seed in range(_DRAWS)]

    def scored(training_sets: list[semtype.Events], types: Any = None) -> str:
        classifier = semtype.EventTypeClassifier(types=types, encoder=encoder)
        scores = [_scores(classifier.fit(events).model_, test) for events in training_sets]
        accuracy, error = np.mean(scores, axis=0)
        return f"{100 * accuracy:.1f} ({error:.2f})"

    unlabelled = [_keeping_labels(train, ())]
    return {
        "names": scored(unlabelled, names),
        "names, builtin = false": scored(unlabelled, {"builtin": False, "types": names}),
        "five labels a type, and no other events": scored([train[rows] for rows in draws]),
        "five labels a type, and names": scored([_keeping_labels(train, r) for r in draws], names),
        "all labels": scored([train]),
    }


def _draw(labels: np.ndarray, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    return np.unique([random.choice(np.flatnonzero(own), _FEW, replace=False) for own in labels.T])


def _keeping_labels(events: semtype.Events, rows: Collection[int]) -> semtype.Events:
    types = [own if row in rows else [] for row, own in enumerate(events.types.to_pylist())]
    return with_types(events, pa.array(types, TEXT_LIST))


def _scores(model: semtype.Model, test: semtype.Events) -> tuple[float, float]:
    table = model.predict(test).table
    pairs = zip(table["type"].to_pylist(), test.types.to_pylist(), strict=True)
    right = np.array([guess in types for guess, types in pairs])
    counts, confidence, accuracy = calibration_bins(table["confidence"].to_numpy(), right)
    return right.mean(), counts @ np.abs(confidence - accuracy) / counts.sum()


def main() -> None:
    tables = {"found": found, "trained": trained}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=list(tables), help="by default, both")
    parser.add_argument("--encoder", help="a sentence-transformers model")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    for name in [options.table] if options.table else tables:
        header, *rows = tables[name](options.data, options.encoder)
        print("\n".join([*table_lines(header, rows), ""]))


if __name__ == "__main__":
    main()
