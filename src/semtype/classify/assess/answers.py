"""What models said about some events, and how good that was."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semtype.classify.assess.results import (
    CalibrationBin,
    Evaluation,
    Score,
    TypeSets,
    UnseenScore,
)
from semtype.classify.assess.tables import SignTest
from semtype.classify.settings import WORDS
from semtype.core.arrays import TEXT, Array
from semtype.core.tables import Events
from semtype.features.labels import label_matrix
from semtype.measures.types import (
    average_precision,
    calibration_bins,
    confusion,
    set_scores,
    sign_test,
    top_is_right,
)
from semtype.text.vocabulary import encode, lookup

Views = tuple[str, ...]

_CALIBRATION_BINS = 10


class Trained(NamedTuple):
    """What the answering model learnt from."""

    preset: str
    events: int
    majority_type: str


@dataclass(frozen=True)
class Answers:
    """(events x types) arrays, filled in as models answer. The last views are the whole model's."""

    types: pa.Array
    truth: Array
    confidences: dict[Views, Array]
    chosen: Array  # the whole model's `types`

    @classmethod
    def blank(cls, events: Events, known_types: list[str], rows: list[Views]) -> "Answers":
        """Zeros for the typed `events`, with a column for each of their types and the known."""
        labels, names = label_matrix(events.types)
        _, types = encode(pa.concat_arrays([pa.array(known_types, TEXT), names.cast(TEXT)]))
        truth = np.zeros((len(events), len(types)), bool)
        truth[:, lookup(names, types)] = labels
        blanks = {views: np.zeros(truth.shape) for views in rows}
        return cls(types, truth, blanks, np.zeros_like(truth))

    @property
    def whole(self) -> Views:
        return list(self.confidences)[-1]

    def cells(self, events: Array, types: list[str]) -> Any:
        """The index of these events' cells, for a model's types."""
        return np.ix_(events, lookup(pa.array(types, TEXT), self.types))

    def take(self, events: Array) -> "Answers":
        confidences = {views: values[events] for views, values in self.confidences.items()}
        return replace(
            self, truth=self.truth[events], confidences=confidences, chosen=self.chosen[events]
        )

    def score(self, views: Views) -> Score:
        right = self._right(views)
        precisions = list(map(average_precision, self.truth.T, self.confidences[views].T))
        test: Any = None, None, None
        if views != (WORDS,) and (WORDS,) in self.confidences:
            test = sign_test(right, self._right((WORDS,)))
        mean = float(np.mean([value for value in precisions if value is not None]))
        return Score(_name(views), list(views), float(right.mean()), mean, precisions, *test)

    def as_unseen(self, method: str) -> UnseenScore:
        score = self.score(self.whole)
        return UnseenScore(method, len(self.truth), score.accuracy, score.mean_average_precision)

    def evaluation(
        self, method: str, trained: Trained, unseen: UnseenScore | None, notes: list[str]
    ) -> Evaluation:
        types, whole = self.types.to_pylist(), self.confidences[self.whole]
        majority_right = self.truth[:, types.index(trained.majority_type)]
        right = {f"always {trained.majority_type}": majority_right}
        right |= {_name(views): self._right(views) for views in self.confidences}
        bins = _calibration(whole.max(axis=1), self._right(self.whole))
        gaps = sum(each.events * abs(each.confidence - each.accuracy) for each in bins)
        return Evaluation(
            method=method,
            preset=trained.preset,
            train_events=trained.events,
            test_events=len(whole),
            types=types,
            support=self.truth.sum(axis=0).tolist(),
            majority_type=trained.majority_type,
            majority_accuracy=float(majority_right.mean()),
            scores=list(map(self.score, self.confidences)),
            sign_tests=[SignTest.of(later, row, right) for row, later in combinations(right, 2)],
            type_sets=self._type_sets(),
            unseen_photographers=unseen,
            confusion=confusion(self.truth, whole).tolist(),
            calibration=bins,
            calibration_error=gaps / len(whole),
            notes=notes,
        )

    def _right(self, views: Views) -> Array:
        return top_is_right(self.truth, self.confidences[views])

    def _type_sets(self) -> TypeSets:
        precision, recall, f = set_scores(self.truth, self.chosen)
        return TypeSets(
            float((self.truth == self.chosen).all(axis=1).mean()),
            float(f[self.truth.any(axis=0)].mean()),
            *(pa.array(values, from_pandas=True).to_pylist() for values in (precision, recall, f)),
        )


def _name(views: Views) -> str:
    return " + ".join(views) if len(views) < 3 else "all"


def _calibration(confidence: Array, right: Array) -> list[CalibrationBin]:
    bins = zip(
        *(x.tolist() for x in calibration_bins(confidence, right, _CALIBRATION_BINS)), strict=True
    )
    return [
        CalibrationBin(step / _CALIBRATION_BINS, (step + 1) / _CALIBRATION_BINS, count, *means)
        for step, (count, *means) in enumerate(bins)
        if count
    ]
