"""The tables of docs/accuracy.md: `python -m benchmarks.accuracy FOLDER`.

FOLDER holds a folder a data set, each with train.csv, test.csv and perhaps places.csv.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import semtype
from semtype.classify.assess.folds import evaluation_splits
from semtype.classify.stack import fit_stack
from semtype.classify.training.taxonomy import training_events
from semtype.cli.console import table_lines
from semtype.features.labels import label_matrix
from semtype.measures.types import average_precision, top_is_right
from semtype.synthetic.corpus import corpus_batches
from semtype.synthetic.events import make_events
from semtype.synthetic.world import make_world
from semtype.text.vocabulary import lookup

Data = tuple[semtype.Events, semtype.Events, semtype.Corpus | None]


def _data_sets(folder: Path, scratch: Path) -> dict[str, Data]:
    sets: dict[str, Data] = {}
    for home in sorted(path.parent for path in folder.glob("*/train.csv")):
        places, corpus = home / "places.csv", None
        if places.exists():
            corpus = semtype.Corpus.build(places, scratch / f"{home.name}.h5")
        train, test = (semtype.read_events(home / name) for name in ("train.csv", "test.csv"))
        sets[home.name] = train, test, corpus
    world = make_world()
    events, photos = make_events(world), pa.Table.from_batches(corpus_batches(world, 1_000_000))
    corpus = semtype.Corpus.build(photos, scratch / "synthetic.h5")
    return sets | {"synthetic": (events[:13_725], events[13_725:], corpus)}


def _on_test_file(data: Data) -> dict[str, str]:
    train, test, corpus = data
    paper, default = (
        semtype.evaluate(train, test, corpus=corpus, settings=name) for name in ("paper", "default")
    )
    scores = {"paper": paper.overall, "default": default.overall, "words alone": default.scores[0]}
    return {
        "majority": f"{100 * default.majority_accuracy:.1f}",
        **{
            name: f"{100 * score.accuracy:.1f} / {100 * score.mean_average_precision:.1f}"
            for name, score in scores.items()
        },
        "calibration error": f"{default.calibration_error:.3f}",
    }


def _member_by_member(data: Data) -> dict[str, str]:
    """Cross-validated accuracy and MAP on the training events, as each member joins the stack."""
    settings, corpus = semtype.Settings(), data[2]
    events, _ = training_events(data[0], settings)
    # Where each event is one person's photo, the folds keep people apart, as the test file does.
    by_user = events.photos.has("user") and len(events.photo_rows) == len(events)
    folds = evaluation_splits(events, replace(settings, group_by="user" if by_user else None))
    truth, types = label_matrix(events.types)
    results: dict[str, np.ndarray] = {}
    for known, held in folds:
        stack = fit_stack(events[known], settings, corpus, ())
        views = list(dict.fromkeys(member.base.group for member in stack.members))
        pairs = sorted(
            zip(stack.members, stack.out_of_fold.scores, strict=True),
            key=lambda pair: views.index(pair[0].base.group),
        )
        opinions = [member.scores(member.base.rows(events[held])) for member, _ in pairs]
        for count in range(1, len(pairs) + 1):
            members, held_out = map(list, zip(*pairs[:count], strict=True))
            some = replace(
                stack, members=members, out_of_fold=replace(stack.out_of_fold, scores=held_out)
            )
            confidences = results.setdefault(members[-1].base.view.name, np.zeros(truth.shape))
            cells = np.ix_(held, lookup(stack.training.types, types))
            confidences[cells] = some.model().combine(opinions[:count])
    return {
        name: f"{100 * top_is_right(truth, confidences).mean():.1f} / "
        f"{100 * np.mean(list(map(average_precision, truth.T, confidences.T))):.1f}"
        for name, confidences in results.items()
    }


def main(folder: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sets = _data_sets(Path(folder), Path(scratch))
        for title, measure in (("test file", _on_test_file), ("adding", _member_by_member)):
            columns = list(map(measure, sets.values()))
            rows = [[name, *(column.get(name, "") for column in columns)] for name in columns[-1]]
            print("\n".join([*table_lines([title, *sets], rows), ""]))


if __name__ == "__main__":
    main(*sys.argv[1:])
