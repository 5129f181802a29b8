"""The paper's sections 5.2 and 5.3: each view's neighbourhood and learner, by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from semtype.classify.assess.folds import evaluation_splits
from semtype.classify.assess.grid import Grid
from semtype.classify.assess.neighbourhoods import Neighbourhoods
from semtype.classify.assess.tables import SignTest
from semtype.classify.assess.trials import Point, Trials
from semtype.classify.assess.tuning_results import (
    META_LEVEL,
    PREFIXES,
    Curve,
    LearnerScore,
    Tuning,
    representation,
)
from semtype.classify.base_learner import BaseLearner, Scores
from semtype.classify.coverage import search_of
from semtype.classify.presets import base_learners, open_corpus
from semtype.classify.settings import METHODS, WORDS, Settings
from semtype.classify.stack import missing_views, usable_learners
from semtype.classify.training.taxonomy import training_events
from semtype.classify.training.training_set import TrainingSet
from semtype.core.arrays import Array
from semtype.core.outputs import PathLike
from semtype.corpus.corpus import Corpus
from semtype.formats.events import read_events

_PARAMETERS = ("sigma_km", "k")  # in the order of the paper's equations


def tune(
    events: Any,
    *,
    corpus: Corpus | PathLike | None = None,
    settings: Settings | PathLike | None = None,
    grid: Mapping[str, Any] | None = None,
) -> Tuning:
    """Find the location method, `k` or `sigma_km`, and learner that type best, view by view.

    `settings` (or a preset's name, or a file) are where it starts, and what a tie keeps. `grid`
    replaces some of the lists to try: `events_k`, `events_sigma_km`, `documents_k`,
    `documents_sigma_km`, `method`, `learner` and `meta_learner`.
    """
    settings, corpus = Settings.of(settings), open_corpus(corpus)
    lists = Grid.of(settings, grid)
    events, notes = training_events(read_events(events), settings)
    training, folds = TrainingSet.of(events, settings), evaluation_splits(events, settings)
    firsts = {base.group: base for base in reversed(base_learners(settings, corpus))}
    wanted = [firsts[view] for view in PREFIXES if view in firsts]
    bases, matrices = usable_learners(events, wanted)
    if search := search_of(wanted):
        notes += search.coverage(events).lines()
    notes += missing_views(bases, settings, corpus, ())
    tuner = _Tuner(Trials(Neighbourhoods(training, folds, corpus)), lists, settings)
    with threadpool_limits(1, "blas"):
        chosen = list(map(tuner.tune_view, bases, matrices))
        if settings.preset == "paper":
            tuner.tune_meta_level(chosen)
    return Tuning(tuner.curves, tuner.learners, tuner.settings, len(events), notes, tuner.tests)


@dataclass
class _Tuner:
    """Makes the choices one after the other, and keeps their evidence."""

    trials: Trials
    grid: Grid
    settings: Settings
    curves: list[Curve] = field(default_factory=list)
    learners: list[LearnerScore] = field(default_factory=list)
    tests: list[SignTest] = field(default_factory=list)

    def tune_view(self, base: BaseLearner, matrix: csr_array) -> tuple[BaseLearner, list[Scores]]:
        """Returns the view with its chosen learner, and their scores in each fold."""
        if base.group == WORDS:
            rows = [matrix] * self.settings.folds
            return self._choose_learner(base, None, rows, {})
        start, (results, rows_at) = self._start(base.group), self._try_points(base)

        def merit(point: Point) -> tuple[Any, ...]:
            simpler = point.parameter == "k", -point.value
            return results[point].sum(), point == start, METHODS.index(point.method), *simpler

        winner, best = max(results, key=merit), dict[tuple[str, str], Point]()
        for point in sorted(results, key=merit):
            best[point.parameter, point.method] = point
        self._keep_curves(base.group, results, winner)
        self._keep_sign_tests(base.group, {point: results[point] for point in best.values()})
        self._set(base.group, method=winner.method, **{winner.parameter: winner.value})
        for parameter in _PARAMETERS:
            if points := [point for point in results if point.parameter == parameter]:
                top = max(points, key=merit)
                rows, known = rows_at[top], {base.learner: results[top]}
                if top == winner:
                    chosen = self._choose_learner(base, parameter, rows, known)
                else:
                    self._compare_learners(base, parameter, rows, known, choose=False)
        return chosen

    def tune_meta_level(self, chosen: list[tuple[BaseLearner, list[Scores]]]) -> None:
        bases, scores = map(list, zip(*chosen, strict=True))
        results = self.trials.meta_learners(bases, scores, self.grid.meta_learner)
        best = self._rank(META_LEVEL, None, results, self.settings.meta_learner, choose=True)
        self.settings = Settings.of(self.settings, meta_learner=best)

    def _start(self, view: str) -> Point:
        method, k, sigma_km = (
            getattr(self.settings, f"{PREFIXES[view]}_{name}")
            for name in ("method", "k", "sigma_km")
        )
        return Point(method, "k", k) if sigma_km is None else Point(method, "sigma_km", sigma_km)

    def _set(self, view: str, **values: Any) -> None:
        changes = {f"{PREFIXES[view]}_{name}": value for name, value in values.items()}
        self.settings = Settings.of(self.settings, **changes)

    def _try_points(
        self, base: BaseLearner
    ) -> tuple[dict[Point, Array], dict[Point, list[csr_array]]]:
        lists = {name: getattr(self.grid, f"{PREFIXES[base.group]}_{name}") for name in _PARAMETERS}
        if not any(lists.values()):
            start = self._start(base.group)
            lists[start.parameter] = [start.value]
        results: dict[Point, Array] = {}
        rows_at: dict[Point, list[csr_array]] = {}
        for parameter, values in lists.items():
            if values:
                right, best_rows = self.trials.points(base, parameter, values, self.grid.method)
                results |= right
                rows_at |= best_rows
        return results, rows_at

    def _keep_curves(self, view: str, results: dict[Point, Array], winner: Point) -> None:
        for parameter in _PARAMETERS:
            for method in self.grid.method:
                if points := sorted(p for p in results if p[:2] == (method, parameter)):
                    values = [point.value for point in points]
                    accuracies = [float(results[point].mean()) for point in points]
                    chosen = winner.value if winner in points else None
                    self.curves.append(Curve(view, method, parameter, values, accuracies, chosen))

    def _keep_sign_tests(self, view: str, best: dict[Point, Array]) -> None:
        """Section 5.3: the two equations by each method, and the methods in each equation."""
        distinct = self.trials.distinct_methods(self.grid.method)
        points = sorted(
            (point for point in best if point.method in distinct),
            key=lambda point: (_PARAMETERS.index(point.parameter), METHODS.index(point.method)),
        )
        names = {p: f"{representation(view, p.parameter)}, {p.method}" for p in points}
        right = {names[point]: best[point] for point in points}
        for shared in ("method", "parameter"):
            self.tests += [
                SignTest.of(names[later], names[point], right)
                for point, later in combinations(points, 2)
                if getattr(point, shared) == getattr(later, shared)
            ]

    def _compare_learners(
        self,
        base: BaseLearner,
        parameter: str | None,
        rows: list[csr_array],
        known: dict[str, Array],
        choose: bool,
    ) -> tuple[str, dict[str, list[Scores]]]:
        """The best learner, and the scores of those that were not `known` from a curve."""
        names = self.grid.learner
        scores = self.trials.learners(base, rows, [name for name in names if name not in known])
        results = {name: self.trials.result(each) for name, each in scores.items()} | known
        ranked = {name: results[name] for name in names}
        return self._rank(base.group, parameter, ranked, base.learner, choose), scores

    def _choose_learner(
        self,
        base: BaseLearner,
        parameter: str | None,
        rows: list[csr_array],
        known: dict[str, Array],
    ) -> tuple[BaseLearner, list[Scores]]:
        best, scores = self._compare_learners(base, parameter, rows, known, choose=True)
        self._set(base.group, learner=best)
        if best not in scores:
            scores = self.trials.learners(base, rows, [best])
        return replace(base, learner=best), scores[best]

    def _rank(
        self, view: str, parameter: str | None, results: dict[str, Array], start: str, choose: bool
    ) -> str:
        best = max(results, key=lambda name: (results[name].sum(), name == start))
        self.learners += [
            LearnerScore(view, name, float(right.mean()), choose and name == best, parameter)
            for name, right in results.items()
        ]
        return best
