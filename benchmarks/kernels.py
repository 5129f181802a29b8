"""Each compiled kernel behind its thinnest public function, for pytest-benchmark and profiling.

A case prepares its input from a workload, and returns the call to time.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pytest

from benchmarks.neighbourhoods import SIGMA_KM, K
from benchmarks.workload import Workload
from semtype.core.arrays import offsets_of
from semtype.corpus.duplicates import first_of_each_set
from semtype.corpus.ordering import rows_in_order
from semtype.corpus.tag_sets import tidy_tags
from semtype.features.bag_of_words import BagOfWords
from semtype.features.labels import label_matrix
from semtype.features.locations import locate
from semtype.features.weighted_text import WeightedText
from semtype.formats.photos import read_photos
from semtype.geo.build import build_tree
from semtype.geo.nearby import nearby_labels
from semtype.geo.search import k_nearest, reach, within
from semtype.geo.sphere import unit_vectors
from semtype.geo.sums import RowSummer
from semtype.geo.tree import fixed_point
from semtype.linear.svm import fit_svms
from semtype.synthetic.files import write_corpus
from semtype.text.ngrams import ngrams
from semtype.text.normal import folded
from semtype.text.vocabulary import encode
from semtype.text.words import words

Call = Callable[[], object]


def _shuffle(workload: Workload) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(workload.corpus))


def _hashes(workload: Workload, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).bit_generator.random_raw(len(workload.corpus))


def _tags(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    return workload.corpus.arrays["tags/offsets"], workload.corpus.arrays["tags/values"]


def _queries(workload: Workload, count: int) -> np.ndarray:
    return fixed_point(unit_vectors(*workload.queries(workload.scaled(count))))


def _scan_tsv(workload: Workload) -> Call:
    write_corpus(workload.folder / "scan.tsv", workload.world, workload.scaled(500_000))
    return partial(read_photos, workload.folder / "scan.tsv")


def _tidy_tags(workload: Workload) -> Call:
    offsets, tags = _tags(workload)
    ids = np.random.default_rng(0).permutation(workload.corpus.tag_count).astype(np.int32)
    photos = {"tag_offsets": offsets, **_owners(workload)}
    words = workload.corpus.vocabulary
    return lambda: tidy_tags({**photos, "tags": tags.copy()}, words, ids)  # it works in place


def _owners(workload: Workload) -> dict[str, np.ndarray]:
    """Users with about three photos each, and the photos' keys and times."""
    users = (_hashes(workload, 0) % np.uint64(len(workload.corpus) // 3 + 1)).astype(np.uint32)
    return {"users": users, "keys": _hashes(workload, 1), "taken": _hashes(workload, 2).view(int)}


def _drop_repeats(workload: Workload) -> Call:
    photos = _owners(workload)
    return partial(first_of_each_set, set_hashes=photos["users"].astype(np.uint64), **photos)


def _earlier_half(workload: Workload) -> Call:
    if "taken" not in workload.corpus.arrays:
        pytest.skip("the corpus has no times")
    times = workload.corpus.arrays["taken"].view("datetime64[s]")[::7]
    times = np.sort(times[~np.isnat(times)])
    return partial(_documents(workload, 200_000, k=K), before=times[len(times) // 2])


def _within(workload: Workload) -> Call:
    search = workload.corpus.tree, _queries(workload, 2_000), 2 * SIGMA_KM
    return lambda: within(*search, reach(*search).sum())


def _sum_rows(workload: Workload) -> Call:
    queries, add = (
        _queries(workload, 20_000),
        RowSummer(*_tags(workload), workload.corpus.tag_count),
    )
    found, groups = k_nearest(workload.corpus.tree, queries, K), offsets_of([1] * len(queries))
    return partial(add, found, np.ones(len(queries)), groups, sigma_km=None, unit=True)


def _documents(workload: Workload, count: int, **search: float) -> Call:
    lat, lon = workload.queries(workload.scaled(count))
    return partial(workload.corpus.nearest_documents, lat, lon, **search)


def _nearby_labels(workload: Workload, **search: float) -> Call:
    places, labels = locate(workload.events), label_matrix(workload.events.types)[0]
    return partial(nearby_labels, places, places, labels, np.arange(len(places)), **search)


def _svm(workload: Workload) -> Call:
    matrix = BagOfWords().fit_transform(workload.events)
    labels = label_matrix(workload.events.types)[0]
    return partial(fit_svms, matrix, np.arange(len(labels)), labels, np.ones(labels.shape))


CASES: dict[str, Callable[[Workload], Call]] = {
    "scan-tsv": _scan_tsv,
    "split-words": lambda w: partial(words, w.events.photos.column("description")),
    "fold-text": lambda w: partial(folded, w.events.photos.column("title").drop_null(), " "),
    "intern-words": lambda w: partial(encode, w.events.photos.column("tags").flatten()),
    "ngrams": lambda w: partial(ngrams, w.world.words[: w.scaled(200_000)], 2, 5),
    "tidy-tags": _tidy_tags,
    "drop-repeats": _drop_repeats,
    "build-tree": lambda w: partial(build_tree, w.corpus.tree.points[_shuffle(w)], _hashes(w, 0)),
    "order-rows": lambda w: partial(rows_in_order, *_tags(w), _shuffle(w).astype(np.int32)),
    "k-nearest": lambda w: partial(k_nearest, w.corpus.tree, _queries(w, 200_000), K),
    "within": _within,
    "sum-rows": _sum_rows,
    "equation-5": partial(_nearby_labels, sigma_km=0.37),
    "equation-6": partial(_nearby_labels, k=6),
    "equation-7": partial(_documents, count=2_000, sigma_km=SIGMA_KM),
    "equation-8": partial(_documents, count=200_000, k=K),
    "equation-8-filtered": _earlier_half,
    "neighbour-rows": lambda w: partial(w.corpus.neighbour_rows, *w.queries(w.scaled(200_000))),
    "meanshift": lambda w: partial(locate, w.events, "meanshift-all"),
    "median": lambda w: partial(locate, w.events, "median"),
    "tf-idf": lambda w: partial(WeightedText().fit_transform, w.events),
    "svm": _svm,
}
