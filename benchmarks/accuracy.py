"""The tables of docs/accuracy.md: `python -m benchmarks.accuracy FOLDER [TABLE...]`.

FOLDER holds a folder a data set, each with train.csv, test.csv and perhaps places.csv, and
real/lyon with truth.csv and photos.csv.gz.
"""

import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import semtype
from semtype.classify.assess.folds import evaluation_splits
from semtype.classify.assess.results import Score, UnseenScore
from semtype.classify.stack import fit_stack
from semtype.classify.training.taxonomy import training_events
from semtype.cli.console import table_lines
from semtype.features.labels import label_matrix
from semtype.measures.types import average_precision, top_is_right
from semtype.synthetic.corpus import corpus_batches
from semtype.synthetic.events import make_events
from semtype.synthetic.world import make_world
from semtype.text.vocabulary import lookup

Columns = dict[str, dict[str, str]]

_SEEDS = range(5)  # Lyon is small, so its figures are means over several deals of the folds


class DataSet(NamedTuple):
    train: semtype.Events
    test: semtype.Events | None
    corpus: semtype.Corpus | None


def _public_sets(folder: Path, scratch: Path) -> dict[str, DataSet]:
    sets = {}
    for home in sorted(path.parent for path in folder.glob("*/train.csv")):
        places, corpus = home / "places.csv", None
        if places.exists():
            corpus = semtype.Corpus.build(places, scratch / f"{home.name}.h5")
        train, test = (semtype.read_events(home / name) for name in ("train.csv", "test.csv"))
        sets[home.name] = DataSet(train, test, corpus)
    return sets


def _lyon(folder: Path, scratch: Path) -> DataSet:
    photos = folder / "real/lyon/photos.csv.gz"
    events = semtype.read_events(photos.with_name("truth.csv"), photos=photos)
    return DataSet(events, None, semtype.Corpus.build(photos, scratch / "lyon.h5"))


def _synthetic(scratch: Path) -> DataSet:
    world = make_world()
    events, photos = make_events(world), pa.Table.from_batches(corpus_batches(world, 1_000_000))
    corpus = semtype.Corpus.build(photos, scratch / "synthetic.h5")
    return DataSet(events[:13_725], events[13_725:], corpus)


def _percent(*shares: float) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def _mean_of(scores: Iterable[Score | UnseenScore]) -> str:
    return _percent(*np.mean([(s.accuracy, s.mean_average_precision) for s in scores], axis=0))


def on_test_files(folder: Path, scratch: Path) -> Columns:
    columns = {}
    for name, data in (_public_sets(folder, scratch) | {"synthetic": _synthetic(scratch)}).items():
        paper, default = (
            semtype.evaluate(data.train, data.test, corpus=data.corpus, settings=preset)
            for preset in ("paper", "default")
        )
        columns[name] = {
            "majority": _percent(default.majority_accuracy),
            "paper": _mean_of([paper.overall]),
            "words alone": _mean_of(default.scores[:1]),
            "default": _mean_of([default.overall]),
            "exact match / mean F": _percent(
                default.type_sets.exact_match, default.type_sets.mean_f
            ),
            "calibration error": f"{default.calibration_error:.3f}",
        }
    return columns


def on_lyon(folder: Path, scratch: Path) -> Columns:
    events, _, corpus = _lyon(folder, scratch)
    columns = {}
    for group_by in (None, "user"):
        for preset in ("paper", "default"):
            deals = [semtype.Settings.of(preset, group_by=group_by, seed=seed) for seed in _SEEDS]
            runs = [semtype.evaluate(events, corpus=corpus, settings=each) for each in deals]
            rows = zip(*(run.scores for run in runs), strict=True)
            column = {row[0].name: _mean_of(row) for row in rows}
            columns[preset + ", users apart" * bool(group_by)] = column
    return columns


def member_by_member(folder: Path, scratch: Path) -> Columns:
    sets = _public_sets(folder, scratch) | {"lyon": _lyon(folder, scratch)}
    return {name: _as_members_join(data) for name, data in sets.items()}


def _as_members_join(data: DataSet) -> dict[str, str]:
    """Cross-validated accuracy and MAP on the training events, with any users kept apart."""
    settings = semtype.Settings(group_by="user" if data.train.photos.has("user") else None)
    events, _ = training_events(data.train, settings)
    truth, types = label_matrix(events.types)
    results: dict[str, np.ndarray] = {}
    for known, held in evaluation_splits(events, settings):
        stack = fit_stack(events[known], settings, data.corpus, ())
        views = list(dict.fromkeys(member.base.group for member in stack.members))
        pairs = sorted(
            zip(stack.members, stack.out_of_fold.scores, strict=True),
            key=lambda pair: views.index(pair[0].base.group),
        )
        scores = [member.scores(member.base.rows(events[held])) for member, _ in pairs]
        for count in range(1, len(pairs) + 1):
            members, held_out = map(list, zip(*pairs[:count], strict=True))
            some = replace(
                stack, members=members, out_of_fold=replace(stack.out_of_fold, scores=held_out)
            )
            confidences = results.setdefault(members[-1].base.view.name, np.zeros(truth.shape))
            cells = np.ix_(held, lookup(stack.training.types, types))
            confidences[cells] = some.model().combine(scores[:count])
    return {
        name: _percent(
            top_is_right(truth, confidences).mean(),
            np.mean(list(map(average_precision, truth.T, confidences.T))),
        )
        for name, confidences in results.items()
    }


def at_unseen_venues(folder: Path, scratch: Path) -> Columns:
    columns = {}
    for name, data in _public_sets(folder, scratch).items():
        if data.train.photos.has("lat"):
            result = semtype.evaluate(data.train, corpus=data.corpus, group_by="venue")
            columns[name] = {"majority": _percent(result.majority_accuracy)}
            columns[name] |= {score.name: _percent(score.accuracy) for score in result.scores}
    return columns


TABLES = {
    "tests": on_test_files,
    "lyon": on_lyon,
    "members": member_by_member,
    "venues": at_unseen_venues,
}


def main(folder: str, *tables: str) -> None:
    for title in tables or TABLES:
        with tempfile.TemporaryDirectory() as scratch:
            columns = TABLES[title](Path(folder), Path(scratch))
        names = dict.fromkeys(name for column in columns.values() for name in column)
        rows = [[name, *(column.get(name, "") for column in columns.values())] for name in names]
        print("\n".join([*table_lines([title, *columns], rows), ""]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
