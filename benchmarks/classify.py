"""Text features, training, tuning and prediction on synthetic paper-shaped events."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.harness import Row, measure, measure_process, require, semtype_command
from benchmarks.peers.paper_stack import WORD, Described, PaperStack
from benchmarks.serial_share import serial_share_row
from benchmarks.workload import Workload
from semtype.classify.assess.folds import Split, evaluation_splits
from semtype.classify.assess.tuning import tune
from semtype.classify.presets import base_learners
from semtype.classify.settings import NEAREST_EVENTS, PRESETS, WORDS, Settings
from semtype.classify.stack import train
from semtype.classify.training.taxonomy import training_events
from semtype.classify.training.training_set import TrainingSet
from semtype.core.arrays import TEXT
from semtype.core.tables import Events
from semtype.core.threads import ordered_map, thread_count
from semtype.corpus.corpus import Corpus
from semtype.features.labels import label_matrix
from semtype.features.locations import locate
from semtype.features.weighted_text import WeightedText
from semtype.features.word_rules import WordRules
from semtype.formats.events import read_events
from semtype.geo.sphere import unit_vectors
from semtype.measures.types import top_is_right
from semtype.synthetic.events import make_events
from semtype.synthetic.files import write_events, write_rows
from semtype.text.vocabulary import lookup


def _texts(events: Events, *columns: str) -> list[str]:
    """Each event's text as one string of words, as a peer wants it."""
    cells = zip(*(events.photo_column(name).to_pylist() for name in columns), strict=True)
    photos = [
        " ".join(" ".join(c) if isinstance(c, list) else c or "" for c in row) for row in cells
    ]
    spans = zip(events.offsets[:-1], events.offsets[1:], strict=True)
    plain = str.maketrans("_ø", " o")  # as semtype reads them
    return [" ".join(photos[start:stop]).translate(plain) for start, stop in spans]


def _described(events: Events) -> Described:
    places, points = locate(events), np.full((len(events), 3), np.nan)
    located = np.diff(places.offsets) > 0
    points[located] = unit_vectors(places.lat, places.lon)[places.offsets[:-1][located]]
    texts = _texts(events, "title", "description", "tags")
    return Described(texts, points, label_matrix(events.types)[0])


def _split(events: Events) -> tuple[Events, Events]:
    return events[: len(events) * 5 // 6], events[len(events) * 5 // 6 :]


def text_rows(workload: Workload) -> Iterator[Row]:
    """The default preset's TF-IDF over words, 4-grams and titles."""
    events, _ = _split(workload.events)
    texts, titles = _texts(events, "title", "description", "tags"), _texts(events, "title")
    tfidf = partial(TfidfVectorizer, sublinear_tf=True, strip_accents="unicode", dtype=np.float32)
    peers = [
        (tfidf(token_pattern=WORD), texts),
        (tfidf(analyzer="char_wb", ngram_range=(4, 4)), texts),
        (tfidf(token_pattern=WORD), titles),
    ]
    view = WeightedText(WordRules(joined_tags=False))  # which the peer has no option for
    ours, matrix = measure("semtype", lambda: view.fit_transform(events))
    theirs, blocks = measure("TfidfVectorizer", lambda: [v.fit_transform(x) for v, x in peers])

    lowest = 1.0
    for terms, block, (peer, _) in zip(view.split(matrix), blocks, peers, strict=True):
        columns = lookup(terms.vocabulary, pa.array(peer.get_feature_names_out(), TEXT))
        require(bool((columns >= 0).all()), "semtype has terms that TfidfVectorizer lacks")
        a, b = terms.matrix, sparse.csr_array(block[:, columns])
        lowest = min(lowest, (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum()))
    require(lowest > 0.999, f"the weights of a block have a cosine of only {lowest:.4f}")
    agreement = f"the same terms; the weights have a cosine of {lowest:.4f} or more"
    work = f"text features, {len(events):,} events with {len(events.photo_rows):,} photos"
    yield Row(work, ours, usual=[theirs], target=5, agreement=agreement)


def training_rows(workload: Workload) -> Iterator[Row]:
    """Both presets against the paper's method in scikit-learn."""
    known, unknown = _split(workload.events)
    described, held, types = _described(known), _described(unknown), label_matrix(known.types)[1]
    truth = np.zeros((len(unknown), len(types)), bool)
    columns = lookup(label_matrix(unknown.types)[1], types)
    truth[:, columns[columns >= 0]] = held.labels[:, columns >= 0]
    tree = cKDTree(workload.points, balanced_tree=False)
    peer = partial(PaperStack, tree, workload.tag_rows, thread_count())
    usual, fitted = measure("scikit-learn", lambda: peer(tuned=False).fit(described))
    tuned, _ = measure("scikit-learn, tuned", lambda: peer(tuned=True).fit(described))
    theirs = truth[np.arange(len(truth)), fitted.predict(held)].mean()
    for preset, target in (("paper", 4), ("default", 1)):
        train(known[:100], PRESETS[preset], workload.corpus)  # may compile
        ours, model = measure("semtype", partial(train, known, PRESETS[preset], workload.corpus))
        accuracy = top_is_right(truth, model.predict(unknown).confidences).mean()
        chance = 1.5 / np.sqrt(len(unknown))  # three standard errors of an accuracy, at most
        require(accuracy > theirs - chance, f"the {preset} preset is the less accurate")
        agreement = f"accuracy {accuracy:.1%}, and scikit-learn's {theirs:.1%}"
        work = f"train, {preset} preset, {len(known):,} events"
        yield Row(work, ours, [tuned], [usual], target, agreement)


def _inputs(workload: Workload, events: Events) -> tuple[object, ...]:
    """The arguments that give a command these events, as files, and the corpus."""
    listed, photos = workload.folder / "events.tsv", workload.folder / "photos.tsv"
    write_events(listed, events)
    write_rows(photos, events.photos.table.take(events.photo_rows))
    return listed, "--photos", photos, "--corpus", workload.corpus_path


def tuning_rows(workload: Workload) -> Iterator[Row]:
    """`semtype tune --preset paper` as a number of `semtype train`, which should be at most 12."""
    known, _ = _split(workload.events)
    inputs = *_inputs(workload, known), "--preset", "paper"
    agreement = _shortening_agreement(known, workload.corpus)  # which also compiles
    training = semtype_command("train", *inputs, "-o", workload.folder / "model.h5")
    once = measure_process("semtype train", training)
    ours = measure_process("semtype", semtype_command("tune", *inputs), budget_s=20)
    fitting, _ = measure("semtype", partial(train, known, PRESETS["paper"], workload.corpus))
    details: dict[str, float | str] = {
        "`semtype train`, s": once.seconds,
        "as long as this many `semtype train`": ours.seconds / once.seconds,
        "or this many trainings without start-up and files": ours.seconds / fitting.seconds,
    }
    work = f"`semtype tune`, paper preset, {len(known):,} events"
    yield Row(work, ours, agreement=agreement, details=details)


def serial_share_rows(workload: Workload) -> Iterator[Row]:
    """Start-up is most of a short run's serial time, so `train` also gets ten times the events."""
    known, output = _split(workload.events)[0], ("-o", workload.folder / "model.h5")
    inputs, size = _inputs(workload, known), f"{len(known):,} events"
    yield serial_share_row(
        f"`semtype tune`, paper preset, {size}", ("tune", *inputs, "--preset", "paper")
    )
    for preset in PRESETS:
        arguments = "train", *inputs, "--preset", preset, *output
        yield serial_share_row(f"`semtype train`, {preset} preset, {size}", arguments)
    many = make_events(workload.world, 10 * len(known))
    arguments = "train", *_inputs(workload, many), "--preset", "paper", *output
    yield serial_share_row(f"`semtype train`, paper preset, {len(many):,} events", arguments)


def _shortening_agreement(events: Events, corpus: Corpus) -> str:
    """A point of tune's curve of equation 7, against plain fits to the view's whole rows."""
    settings = Settings.of("paper", documents_sigma_km=0.047, without=[WORDS, NEAREST_EVENTS])
    grid = {"documents_k": [], "documents_sigma_km": [0.047], "method": "meanshift-all"}
    (curve,) = tune(events, corpus=corpus, settings=settings, grid=grid).curves
    events, _ = training_events(events, settings)
    training, (base,) = TrainingSet.of(events, settings), base_learners(settings, corpus)
    matrix = base.rows(events, fit=True)

    def right(split: Split) -> int:
        scores = training.out_of_fold(base, matrix, split)
        prior = training.targets[split.known].mean(axis=0)
        answers = np.where(scores.terms[:, None] > 0, scores.evidence + scores.intercept, prior)
        return int(top_is_right(training.labels[split.held], answers).sum())

    whole = sum(ordered_map(right, evaluation_splits(events, settings))) / len(events)
    require(abs(curve.accuracies[0] - whole) < 0.005, "shortened rows moved an accuracy")
    return f"equation 7 scores {curve.accuracies[0]:.2%}, and {whole:.2%} on whole rows"


def prediction_rows(workload: Workload) -> Iterator[Row]:
    """The default preset's events a second, of which it should reach 10,000."""
    model = train(_split(workload.events)[0], PRESETS["default"], workload.corpus)
    many = make_events(workload.world, workload.scaled(200_000, least=200), most_photos=3)
    for events, explain in ((workload.events, False), (workload.events, True), (many, False)):
        ours, _ = measure("semtype", partial(model.predict, events, explain=explain))
        work = f"{len(events):,} events with {len(events.photo_rows):,} photos"
        details = {"events a second": round(len(events) / ours.seconds)}
        yield Row(f"predict{' --explain' * explain}, {work}", ours, details=details)


def crowd_rows(workload: Workload) -> Iterator[Row]:
    """Events scattered by 10 m around one venue, where each is a neighbour of all the others."""
    random = np.random.default_rng(0)
    for count in (workload.scaled(2_000), workload.scaled(20_000)):
        north, east = random.normal(0, 9e-5, (2, count))
        words = [f"w{first} w{second}" for first, second in random.zipf(1.3, (count, 2))]
        columns = {"title": words, "types": random.choice(list("abcdefgh"), count)}
        events = read_events(pa.table(columns | {"lat": north, "lon": east}))
        ours, model = measure("semtype", partial(train, events, PRESETS["default"]))
        yield Row(f"train, {count:,} events at one venue", ours)
        ours, _ = measure("semtype", partial(model.predict, events, explain=True))
        yield Row(f"predict --explain, {count:,} events at one venue", ours)


ROWS = {
    "text": text_rows,
    "train": training_rows,
    "tune": tuning_rows,
    "serial-train": serial_share_rows,
    "predict": prediction_rows,
    "one-venue": crowd_rows,
}
