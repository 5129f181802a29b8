"""Which events a view alone, or a blend, gets right on fixed folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array

from semtype.classify.assess.neighbourhoods import (
    LEAST_TAGS,
    LOST_SHARE,
    Neighbourhoods,
    PointRows,
)
from semtype.classify.base_learner import BaseLearner, Scores, has_evidence
from semtype.classify.blends import OutOfFold, PerTypeBlend
from semtype.classify.settings import METHODS, NEAREST_DOCUMENTS, NEAREST_EVENTS
from semtype.classify.stack import pooled
from semtype.core.arrays import Array
from semtype.core.threads import map_ranges
from semtype.linear.shortening import shortened
from semtype.linear.solution import WarmStart
from semtype.measures.types import top_is_right

Case = TypeVar("Case")
Result = TypeVar("Result")

# These see rows only through their products with each other, so they can do with shortened ones.
_PRODUCT_LEARNERS = ("svm", "hinge-svm", "logistic")


class Point(NamedTuple):
    """A location method with a value of `k` or `sigma_km`."""

    method: str
    parameter: str
    value: float


class Trials:
    """A result is a boolean for each event: whether the fold that held it out typed it right."""

    def __init__(self, near: Neighbourhoods) -> None:
        self._near, self._training, self._folds = near, near.training, near.folds
        self._priors = [self._training.targets[split.known].mean(axis=0) for split in self._folds]
        self._paper = self._training.settings.preset == "paper"

    def points(
        self, base: BaseLearner, parameter: str, values: Sequence[float], methods: Sequence[str]
    ) -> dict[Point, Array]:
        """The base learner's result at each value, by each method."""
        # Each method starts from the solution of the last, which is the most like it.
        ordered = [method for method in reversed(METHODS) if method in methods]
        twins = {m: next(o for o in ordered if not self._near.moved(m, o).any()) for m in ordered}
        distinct = list(dict.fromkeys(twins.values()))
        shorten = self._may_shorten(base, parameter)
        # Whole Gaussian rows of a dense corpus are large, so only one value's are held at a time.
        large = base.group == NEAREST_DOCUMENTS and parameter == "sigma_km" and not shorten

        def chain(rows: PointRows, fold: int) -> list[Array]:
            warm = WarmStart() if self._paper else None  # else the rows of a fit differ by method
            return [self._right(self._scores(base, rows[m][fold], fold, warm), fold) for m in rows]

        results = {}
        for batch in [[value] for value in values] if large else [values]:
            found = self._rows(base.group, parameter, batch, distinct, shorten)
            # The widest neighbourhoods go first, so that no thread is left with one at the end.
            by_value = self._by_fold(chain, found[::-1], f"Tuning {base.group}: {parameter}")
            for value, by_fold in zip(batch, by_value[::-1], strict=True):
                for method, twin in twins.items():
                    pieces = [each[distinct.index(twin)] for each in by_fold]
                    results[Point(method, parameter, value)] = self._pooled(pieces)
        return results

    def rows_at(self, view: str, point: Point) -> list[csr_array]:
        """A location view's whole rows in each fold."""
        (rows,) = self._rows(view, point.parameter, [point.value], [point.method], shorten=False)
        return rows[point.method]

    def learners(
        self, base: BaseLearner, parameter: str | None, rows: list[csr_array], names: Sequence[str]
    ) -> dict[str, list[Scores]]:
        """Each learner's scores for each fold's held events."""
        cases = [replace(base, learner=name) for name in names]
        short = rows
        if any(self._may_shorten(case, parameter) for case in cases):
            short = [shortened(rows[0], LOST_SHARE, LEAST_TAGS)] * len(rows)

        def fit(case: BaseLearner, fold: int) -> Scores:
            matrices = short if self._may_shorten(case, parameter) else rows
            return self._scores(case, matrices[fold], fold)

        found = self._by_fold(fit, cases, f"Trying learners on {base.group}")
        return dict(zip(names, found, strict=True))

    def result(self, scores: list[Scores]) -> Array:
        return self._pooled([self._right(each, fold) for fold, each in enumerate(scores)])

    def meta_learners(
        self, bases: list[BaseLearner], scores: list[list[Scores]], names: Sequence[str]
    ) -> dict[str, Array]:
        """The result of the paper's blend with each learner, on these base learners' scores."""
        data = pooled(self._training, self._folds, scores)

        def fit(learner: str, fold: int) -> Array:
            known, held = self._folds[fold]
            theirs = [each.take(known) for each in data.scores]
            part = OutOfFold(theirs, data.targets[known], data.weights[known], data.prior)
            asked = [each[fold] for each in scores]
            blended = PerTypeBlend.fit(bases, part, learner).probabilities(bases, asked)
            answers = np.where(has_evidence(asked)[:, None], blended, self._priors[fold])
            return top_is_right(self._training.labels[held], answers)

        found = self._by_fold(fit, names, "Trying learners on the meta level")
        return dict(zip(names, map(self._pooled, found), strict=True))

    def _may_shorten(self, base: BaseLearner, parameter: str | None) -> bool:
        gaussian_tags = base.group == NEAREST_DOCUMENTS and parameter == "sigma_km"
        return self._paper and gaussian_tags and base.learner in _PRODUCT_LEARNERS

    def _rows(
        self, view: str, parameter: str, values: Sequence[float], methods: list[str], shorten: bool
    ) -> list[PointRows]:
        if view == NEAREST_EVENTS:
            return self._near.event_rows(parameter, values, methods)
        return self._near.document_rows(parameter, values, methods, shorten)

    def _by_fold(
        self, run: Callable[[Case, int], Result], cases: Sequence[Case], description: str
    ) -> list[list[Result]]:
        """`run(case, fold)` for each case and fold, on all threads."""
        count, jobs = len(self._folds), list(product(cases, range(len(self._folds))))
        results = map_ranges(lambda job, _: run(*jobs[job]), len(jobs), 1, description)
        return [results[start : start + count] for start in range(0, len(jobs), count)]

    def _scores(
        self, base: BaseLearner, matrix: csr_array, fold: int, warm: WarmStart | None = None
    ) -> Scores:
        known, held = map(np.flatnonzero, self._folds[fold])
        return self._training.fit(base, matrix, known, known, warm).scores(matrix[held])

    def _right(self, scores: Scores, fold: int) -> Array:
        sums = scores.evidence + scores.intercept
        answers = np.where(scores.terms[:, None] > 0, sums, self._priors[fold])
        return top_is_right(self._training.labels[self._folds[fold].held], answers)

    def _pooled(self, pieces: list[Array]) -> Array:
        right = np.empty(len(self._training.events), bool)
        for split, piece in zip(self._folds, pieces, strict=True):
            right[split.held] = piece
        return right
