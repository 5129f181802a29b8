"""The paper's sections 5.2 and 5.3: each view's neighbourhood and learner, by cross-validation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from semtype.classify.assess.folds import Split, evaluation_splits
from semtype.classify.assess.results import Curve, LearnerScore, Tuning
from semtype.classify.base_learner import BaseLearner, Scores
from semtype.classify.presets import base_learners, open_corpus, tags_view
from semtype.classify.settings import (
    LEARNERS,
    METHODS,
    NEAREST_DOCUMENTS,
    NEAREST_EVENTS,
    WORDS,
    Settings,
)
from semtype.classify.stack import missing_views, usable_learners
from semtype.classify.training.taxonomy import training_events
from semtype.classify.training.training_set import TrainingSet
from semtype.core import progress
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.core.threads import thread_count, use_threads
from semtype.corpus.corpus import Corpus
from semtype.features.locations import locate
from semtype.features.memo import derived
from semtype.features.nearest_documents import named_tags
from semtype.features.terms import Terms, TermView, unit_rows
from semtype.formats.events import read_events
from semtype.geo.locations import Locations
from semtype.geo.nearby import nearby_labels
from semtype.measures.types import top_is_right

_Job = Callable[[Split], list[Scores]]  # on a fold: an opinion for each value that it tries

_PREFIXES = {WORDS: "words", NEAREST_EVENTS: "events", NEAREST_DOCUMENTS: "documents"}
_GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    NEAREST_EVENTS: {
        "k": (1, 2, 3, 4, 6, 8, 12, 16, 24, 32),
        "sigma_km": (0.01, 0.03, 0.1, 0.2, 0.37, 0.6, 1.0),
    },
    NEAREST_DOCUMENTS: {"k": (1, 2, 4, 8, 16, 32, 64), "sigma_km": (0.01, 0.025, 0.047, 0.1)},
}


def tune(
    events: Any,
    *,
    corpus: Corpus | PathLike | None = None,
    settings: Settings | PathLike | None = None,
) -> Tuning:
    """Find the location method, `k` or `sigma_km`, and learner that type best, view by view.

    `settings` (or a preset's name, or a file) are where it starts, and what a tie keeps.
    """
    settings, corpus = Settings.of(settings), open_corpus(corpus)
    events, notes = training_events(read_events(events), settings)
    trial = _Trial(TrainingSet.of(events, settings), evaluation_splits(events, settings))
    parts, _ = usable_learners(
        events, [_part(settings, corpus, view) for view in _views(settings, corpus)]
    )
    notes += missing_views(parts, settings, corpus, ())
    curves: list[Curve] = []
    learners: list[LearnerScore] = []
    with threadpool_limits(1, "blas"):
        for part in parts:
            if part.group in _GRIDS:
                found = list(trial.curves(part, corpus))
                curves, settings = curves + found, _with_best(settings, found)
            scores = trial.learners(_part(settings, corpus, part.group))
            best = max(scores, key=lambda name: (scores[name], name == part.learner))
            settings = Settings.of(settings, **{f"{_PREFIXES[part.group]}_learner": best})
            learners += [
                LearnerScore(part.group, *pair, pair[0] == best) for pair in scores.items()
            ]
    return Tuning(curves, learners, settings, len(events), notes)


def _views(settings: Settings, corpus: Corpus | None) -> list[str]:
    return [
        view for view in _PREFIXES if any(p.group == view for p in base_learners(settings, corpus))
    ]


def _part(settings: Settings, corpus: Corpus | None, view: str) -> BaseLearner:
    return next(part for part in base_learners(settings, corpus) if part.group == view)


def _setting(settings: Settings, view: str, name: str) -> Any:
    return getattr(settings, f"{_PREFIXES[view]}_{name}")


def _with_best(settings: Settings, curves: list[Curve]) -> Settings:
    prefix = _PREFIXES[curves[0].view]

    def at(curve: Curve, value: float) -> Settings:
        changes = {f"{prefix}_method": curve.method, f"{prefix}_{curve.parameter}": value}
        return Settings.of(settings, **changes)

    points = [
        (accuracy, at(curve, value) == settings, METHODS.index(curve.method), at(curve, value))
        for curve in curves
        for value, accuracy in zip(curve.values, curve.accuracies, strict=True)
    ]
    return max(points, key=lambda point: point[:3])[3]


class _Searched(TermView):
    """Nearby tags that were already found, for the events that they were found for."""

    name = NEAREST_DOCUMENTS

    def __init__(self, found: Terms) -> None:
        self._found = found

    def terms(self, events: Events) -> Terms:
        return self._found


@dataclass(frozen=True)
class _Trial:
    """Scores one view at a time on fixed folds."""

    training: TrainingSet
    folds: list[Split]

    def curves(self, part: BaseLearner, corpus: Corpus | None) -> Iterator[Curve]:
        settings, done = self.training.settings, dict[tuple[bytes, ...], list[float]]()
        for method in METHODS:
            places = derived(self.training.events, locate, method, settings.bandwidth_km)
            for name, grid in _GRIDS[part.group].items():
                values = sorted({*grid, _setting(settings, part.group, name) or grid[0]})
                # Events of one photo lie in the same place by every method.
                key = name.encode(), *(x.tobytes() for x in (places.lat, places.lon, places.weight))
                if key not in done:
                    label = f"Tuning {part.group}: {method}, {name}"
                    searches = [{"k": values}] if name == "k" else [{name: v} for v in values]
                    jobs = (self._jobs(part, corpus, places, search) for search in searches)
                    done[key] = self._accuracies(label, chain.from_iterable(jobs))
                yield Curve(part.group, method, name, values, done[key])

    def learners(self, part: BaseLearner) -> dict[str, float]:
        matrix = part.rows(self.training.events, fit=True)
        jobs = [partial(self._on_rows, replace(part, learner=name), matrix) for name in LEARNERS]
        accuracies = self._accuracies(f"Trying learners on {part.group}", jobs)
        return dict(zip(LEARNERS, accuracies, strict=True))

    def _jobs(
        self, part: BaseLearner, corpus: Corpus | None, places: Locations, search: dict[str, Any]
    ) -> list[_Job]:
        """What tries each value of `search`. Neighbours are searched once for them all."""
        if part.group == NEAREST_EVENTS or corpus is None:
            return [partial(self._on_nearby_events, part, places, search)]
        found = corpus.nearest_documents(
            places.lat, places.lon, weight=places.weight, offsets=places.offsets, **search
        )
        views = (
            tags_view(self.training.settings, _Searched(named_tags(corpus, matrix)))
            for matrix in (found if "k" in search else [found])
        )
        matrices = (replace(part, view=view).rows(self.training.events, fit=True) for view in views)
        return [partial(self._on_rows, part, matrix) for matrix in matrices]

    def _on_rows(self, part: BaseLearner, matrix: csr_array, split: Split) -> list[Scores]:
        return [self.training.out_of_fold(part, matrix, split)]

    def _on_nearby_events(
        self, part: BaseLearner, places: Locations, search: dict[str, Any], split: Split
    ) -> list[Scores]:
        rows = np.flatnonzero(split.known)
        own = np.where(split.known, np.cumsum(split.known) - 1, -1)
        found = nearby_labels(places, places.take(rows), self.training.labels[rows], own, **search)
        matrices = map(unit_rows, found if "k" in search else [found])
        return [self.training.fit(part, m, rows, rows).scores(m[split.held]) for m in matrices]

    def _accuracies(self, label: str, jobs: Iterable[_Job]) -> list[float]:
        """An accuracy over all folds for each opinion of each job."""

        def right_answers(job: _Job, split: Split) -> list[int]:
            with use_threads(1):
                opinions = job(split)
            prior = self.training.targets[split.known].mean(axis=0)
            scores = (np.where(o.terms[:, None], o.evidence + o.intercept, prior) for o in opinions)
            advance(1)
            return [top_is_right(self.training.labels[split.held], one).sum() for one in scores]

        with progress.task(label):
            pairs = list(product(jobs, self.folds))
        # Threads, not processes: the solvers free the GIL, and the features need no copy.
        with progress.task(label, len(pairs)) as advance:
            run = Parallel(thread_count(), backend="threading", batch_size=1)
            counts = run(delayed(right_answers)(*pair) for pair in pairs)
        totals = np.reshape(counts, (-1, len(self.folds), len(counts[0]))).sum(axis=1)
        return (totals.ravel() / len(self.training.events)).tolist()
