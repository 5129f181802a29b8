"""The whole chain on a small synthetic sample: find and type events, then train a model."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from semtype.classify.assess.evaluation import evaluate
from semtype.classify.assess.results import Evaluation
from semtype.classify.model import Model
from semtype.classify.settings import Settings
from semtype.classify.stack import train
from semtype.core.errors import InputError, SemtypeError, require_extra
from semtype.core.outputs import check_outputs, replacing
from semtype.core.tables import Events
from semtype.corpus.corpus import Corpus
from semtype.detect.detection import detect_events
from semtype.detect.discovery import discover
from semtype.detect.found import FoundEvents
from semtype.formats.query import write_query
from semtype.formats.writing import write_table
from semtype.measures.clustering import Scores, score
from semtype.synthetic.collection import Collection, make_collection
from semtype.synthetic.corpus import corpus_batches
from semtype.synthetic.events import make_events
from semtype.synthetic.files import write_events, write_rows
from semtype.synthetic.words import EVERYDAY_WORDS
from semtype.synthetic.world import make_world
from semtype.workflows.finding import summarise

FILES = (
    "corpus.tsv", "corpus.h5", "train.tsv", "test.tsv", "photos.tsv", "model.h5", "collection.tsv",
    "query.toml", "truth.csv", "truth-all.csv", "detected.csv", "discovered.csv", "events.csv",
    "report.html",
)  # fmt: skip
_RECORD = ".semtype-demo.json"  # the digest of each file that the demo wrote
_TRAIN_EVENTS, _TEST_EVENTS = 2_000, 500


@dataclass(frozen=True, eq=False)
class Finding:
    """Events found in the collection, a typed row for each, and their scores."""

    events: FoundEvents
    summary: pa.Table
    scores: Scores


@dataclass(frozen=True, eq=False)
class Demo:
    """The sample, and what each step made of it."""

    collection: Collection
    discovered: Finding
    detected: Finding
    corpus_photos: pa.Table
    corpus: Corpus
    events: Events
    evaluation: Evaluation
    model: Model


def run_demo() -> Demo:
    """Run every step with its default settings. Leaves no file behind."""
    world = make_world(cities=1, spots=400, words=len(EVERYDAY_WORDS))
    collection = make_collection(world, 15_000, days=60, geotag_share=0.8)
    discovered, detected = (
        Finding(found, summarise(found), score(found.assignments, truth))
        for found, truth in (
            (discover(collection.photos), collection.all_events),
            (detect_events(collection.photos, collection.query), collection.truth),
        )
    )

    corpus_photos = pa.Table.from_batches(corpus_batches(world, 10_000, uncleaned=True))
    path = Path(tempfile.gettempdir()) / f"semtype-demo-{os.urandom(8).hex()}.h5"
    corpus = Corpus.build(corpus_photos, path)
    path.unlink()  # a corpus this small is held in memory

    events = make_events(world, _TRAIN_EVENTS + _TEST_EVENTS, most_photos=50)
    evaluation = evaluate(events[:_TRAIN_EVENTS], events[_TRAIN_EVENTS:], corpus=corpus)
    model = train(events[:_TRAIN_EVENTS], Settings.of("default"), corpus)
    return Demo(collection, discovered, detected, corpus_photos, corpus, events, evaluation, model)


def check_folder(folder: Path) -> None:
    """Make the folder, and refuse it if keeping the demo there would lose anything."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    check_outputs(folder / name for name in FILES)
    record = _read_record(folder)
    present = [name for name in FILES if (folder / name).exists()]
    if theirs := [name for name in present if record.get(name) != _digest(folder / name)]:
        raise InputError(
            f"The demo would overwrite files in {folder} that it did not write, or that have "
            f"changed since: {', '.join(theirs)}. Move them, or name another folder."
        )


def keep_demo(demo: Demo, folder: Path) -> list[str]:
    """Write the sample and the results as files that the commands take. Returns their names."""
    check_folder(folder)
    events, collection = demo.events, demo.collection
    writers: dict[str, Callable[[Path], object]] = {
        "corpus.tsv": partial(write_rows, table=demo.corpus_photos),
        "corpus.h5": partial(Corpus.build, demo.corpus_photos),
        "train.tsv": partial(write_events, events=events[:_TRAIN_EVENTS]),
        "test.tsv": partial(write_events, events=events[_TRAIN_EVENTS:]),
        "photos.tsv": partial(write_table, events.photos.table),
        "model.h5": demo.model.save,
        "collection.tsv": partial(write_table, collection.photos.table),
        "query.toml": partial(write_query, collection.query, comment="A synthetic query."),
        "truth.csv": partial(write_table, collection.truth),
        "truth-all.csv": partial(write_table, collection.all_events),
        "detected.csv": partial(write_table, demo.detected.events.assignments),
        "discovered.csv": partial(write_table, demo.discovered.events.assignments),
        "events.csv": partial(write_table, demo.discovered.summary),
    }
    with suppress(SemtypeError):
        require_extra("report", "The report")
        writers["report.html"] = partial(_write_report, demo)
    record = _read_record(folder)
    for name, write in writers.items():
        write(folder / name)
        record[name] = _digest(folder / name)
        with replacing(folder / _RECORD) as scratch:  # each time, so a stopped run can be rerun
            scratch.write_text(json.dumps(record, indent=1))
    return list(writers)


def _write_report(demo: Demo, path: Path) -> None:
    from semtype.report.pages import write_events_report

    write_events_report(path, demo.discovered.events, title="Events in a synthetic collection")


def _read_record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / _RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
