"""Which events a view alone, or a blend, gets right on fixed folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array

from semtype.classify.assess.neighbourhoods import Neighbourhoods, PointRows
from semtype.classify.base_learner import BaseLearner, Scores, has_evidence
from semtype.classify.blends import OutOfFold, PerTypeBlend
from semtype.classify.settings import METHODS
from semtype.classify.stack import pooled
from semtype.core.arrays import Array
from semtype.core.threads import map_ranges
from semtype.linear.solution import WarmStart
from semtype.measures.types import top_is_right

Case = TypeVar("Case")
Result = TypeVar("Result")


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

    def distinct_methods(self, methods: Sequence[str]) -> list[str]:
        """One of each set of methods that locate every event alike."""
        return list(dict.fromkeys(self._representatives(methods).values()))

    def _representatives(self, methods: Sequence[str]) -> dict[str, str]:
        ordered = [method for method in reversed(METHODS) if method in methods]
        return {m: next(o for o in ordered if not self._near.moved(m, o).any()) for m in ordered}

    def points(
        self, base: BaseLearner, parameter: str, values: Sequence[float], methods: Sequence[str]
    ) -> tuple[dict[Point, Array], dict[Point, list[csr_array]]]:
        """The base learner's result at each value by each method, and the best points' rows."""
        representatives, distinct = self._representatives(methods), self.distinct_methods(methods)

        def chain(rows: PointRows, fold: int) -> list[Array]:
            """Each method starts from the solution of the last, which is the most like it."""
            warm = WarmStart() if self._paper else None  # else the rows of a fit differ by method
            return [self._right(self._scores(base, rows[m][fold], fold, warm), fold) for m in rows]

        results, rows_at = {}, {}
        # The widest neighbourhoods go first, so that no thread is left with one at the end.
        for batch in self._near.batches(base.group, parameter, values[::-1], distinct):
            found = self._by_fold(chain, [*batch.values()], f"Tuning {base.group}: {parameter}")
            for (value, rows), by_fold in zip(batch.items(), found, strict=True):
                for method, representative in representatives.items():
                    point = Point(method, parameter, value)
                    results[point] = self._pooled(
                        [each[distinct.index(representative)] for each in by_fold]
                    )
                    rows_at[point] = rows[representative]
            most = max(right.sum() for right in results.values())
            rows_at = {
                point: rows for point, rows in rows_at.items() if results[point].sum() == most
            }
        return results, rows_at

    def learners(
        self, base: BaseLearner, rows: list[csr_array], names: Sequence[str]
    ) -> dict[str, list[Scores]]:
        """Each learner's scores for each fold's held events, from each fold's rows."""

        def fit(name: str, fold: int) -> Scores:
            return self._scores(replace(base, learner=name), rows[fold], fold)

        found = self._by_fold(fit, names, f"Trying learners on {base.group}")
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
