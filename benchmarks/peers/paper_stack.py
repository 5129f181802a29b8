"""The first paper's classifier as one would write it with scikit-learn and SciPy.

It is given each event's joined text and main location, and the corpus's tree, at no cost.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from semtype.core.arrays import Array
from semtype.geo.sphere import km_of_chord

WORD = r"[^\W_]+"


@dataclass
class Described:
    """Events as this peer takes them: `points` are unit vectors, NaN where there is no location."""

    texts: list[str]
    points: Array
    labels: Array


def _neighbour_sums(points: Array, tree: cKDTree, rows: Any, k: int, skip: int = 0) -> Any:
    """Equations 6 and 8. `skip` passes over the nearest, for an event that is in the tree."""
    located, k = np.flatnonzero(np.isfinite(points[:, 0])), min(k + skip, tree.n)
    chords, found = tree.query(points[located], list(range(skip + 1, k + 1)), workers=-1)
    weights = (1 / (1 + km_of_chord(chords))).ravel()
    where = np.repeat(located, k - skip).astype(np.int32), found.ravel().astype(np.int32)
    return sparse.csr_array((weights, where), shape=(len(points), tree.n)) @ rows


class PaperStack:
    """`tuned` stops at LIBLINEAR's own loose tolerances, and fits the folds on all threads."""

    def __init__(self, tree: cKDTree, tag_rows: Any, threads: int, tuned: bool) -> None:
        self.tree, self.tag_rows, self.tuned = tree, tag_rows, tuned
        self.run = Parallel(threads if tuned else 1, backend="threading")

    def fit(self, events: Described) -> "PaperStack":
        self.vectorizer = CountVectorizer(token_pattern=WORD)
        words = normalize(self.vectorizer.fit_transform(events.texts))
        tags = _neighbour_sums(events.points, self.tree, self.tag_rows, 16)
        self.tag_columns = np.unique(tags.indices)
        tags = normalize(tags[:, self.tag_columns])
        self.types = events.labels.shape[1]
        target = (events.labels * events.labels.sum(axis=0)).argmax(axis=1)

        def fit_views(known: Array) -> tuple[Any, ...]:
            located = known[np.isfinite(events.points[known, 0])]
            index = cKDTree(events.points[located]), events.labels[located].astype(float)
            near = normalize(_neighbour_sums(events.points[known], *index, 6, skip=1))
            return (
                self._svm("squared_hinge").fit(words[known], target[known]),
                self._logistic().fit(near, target[known]),
                self._svm("hinge").fit(tags[known], target[known]),
                index,
            )

        folds = list(KFold(5, shuffle=True, random_state=0).split(target))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            knowns = [np.arange(len(target)), *(known for known, _ in folds)]
            self.views, *by_fold = self.run(map(delayed(fit_views), knowns))
            scores = np.empty((len(target), 3 * self.types))
            for views, (_, held) in zip(by_fold, folds, strict=True):
                scores[held] = self._scores(views, words[held], events.points[held], tags[held])
            self.meta = self._logistic().fit(scores, target)
        return self

    def predict(self, events: Described) -> Array:
        words = normalize(self.vectorizer.transform(events.texts))
        tags = _neighbour_sums(events.points, self.tree, self.tag_rows, 16)[:, self.tag_columns]
        return self.meta.predict(self._scores(self.views, words, events.points, normalize(tags)))

    def _svm(self, loss: str) -> LinearSVC:
        return LinearSVC(loss=loss, dual=True, tol=0.1 if self.tuned else 1e-4, random_state=0)

    def _logistic(self) -> OneVsRestClassifier:
        tolerance = 0.01 if self.tuned else 1e-4
        return OneVsRestClassifier(LogisticRegression(solver="liblinear", tol=tolerance))

    def _scores(self, views: tuple[Any, ...], words: Any, points: Array, tags: Any) -> Array:
        on_words, on_events, on_tags, index = views
        scores = np.full((len(points), 3, self.types), -1.0)
        near = normalize(_neighbour_sums(points, *index, 6))
        scores[:, 0, on_words.classes_] = on_words.decision_function(words)
        scores[:, 1, on_events.classes_] = on_events.predict_proba(near)
        scores[:, 2, on_tags.classes_] = on_tags.decision_function(tags)
        return scores.reshape(len(points), -1)
