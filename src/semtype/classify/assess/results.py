"""What `evaluate` returns: plain values, with shares from 0 to 1, and their tables."""

from dataclasses import asdict, dataclass
from typing import Any

from semtype.classify.assess.tables import SignTest, Table, percent, sign_test_table
from semtype.classify.settings import NEAREST_DOCUMENTS, NEAREST_EVENTS, WORDS
from semtype.core.errors import InputError

_SHORT_NAMES = {WORDS: "words", NEAREST_EVENTS: "events", NEAREST_DOCUMENTS: "docs"}
_AGAINST_WORDS = (
    'Against words, "+20 -124" means that the row gets 20 events right that words alone miss, and '
    "misses 124 that they get right. p is the chance of so uneven a split between equals."
)


@dataclass(frozen=True)
class Score:
    """One set of views. `wins`, `losses` and `p_value` are its sign test against words alone."""

    name: str
    views: list[str]
    accuracy: float
    mean_average_precision: float
    average_precision: list[float | None]
    wins: int | None
    losses: int | None
    p_value: float | None


@dataclass(frozen=True)
class CalibrationBin:
    """The events whose top confidence lies from `low` to `high`."""

    low: float
    high: float
    events: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class TypeSets:
    """How well the predicted `types` match the true ones. The lists follow `Evaluation.types`.

    A precision is None for a type that was never predicted, a recall for one that no event has, and
    an F where both are.
    """

    exact_match: float
    mean_f: float  # over the types that the test events have
    precision: list[float | None]
    recall: list[float | None]
    f: list[float | None]


@dataclass(frozen=True)
class UnseenScore:
    """The whole model on events none of whose photographers it was trained on."""

    method: str
    events: int
    accuracy: float
    mean_average_precision: float


@dataclass(frozen=True)
class Evaluation:
    """The paper's Tables 5 and 6, and the whole model's types, confusion and calibration."""

    method: str
    preset: str
    train_events: int
    test_events: int
    types: list[str]
    support: list[int]  # test events of each type
    majority_type: str
    majority_accuracy: float
    scores: list[Score]
    sign_tests: list[SignTest]  # between any two of `scores` and the majority type
    type_sets: TypeSets
    unseen_photographers: UnseenScore | None  # where training and test events share some
    confusion: list[list[int]]  # true x predicted
    calibration: list[CalibrationBin]
    calibration_error: float
    notes: list[str]

    @property
    def overall(self) -> Score:
        """The score of the whole model."""
        return self.scores[-1]

    def sign_test(self, first: str, second: str) -> SignTest:
        """The sign test between two rows of the first table, by their names."""
        for test in self.sign_tests:
            if {test.first, test.second} == {first, second}:
                return test if test.first == first else test.swapped()
        names = [self.sign_tests[0].second, *(score.name for score in self.scores)]
        raise InputError(f"Name two different rows of these: {', '.join(names)}.")

    def to_dict(self) -> dict[str, Any]:
        """For JSON, with the whole model's two main figures first."""
        main = "accuracy", "mean_average_precision"
        return {**{name: getattr(self.overall, name) for name in main}, **asdict(self)}

    def tables(self, sign_tests: bool = False) -> list[Table]:
        """The main table first. `sign_tests` adds those between any two of its rows."""
        tables = [self._views(), self._precisions(), self._sets(), self._calibration()]
        if sign_tests:
            tables.append(sign_test_table("Sign tests between any two rows", self.sign_tests))
        return tables

    def _views(self) -> Table:
        header = ["views", "accuracy %", "MAP %"]
        rows = [[f"always {self.majority_type}", percent(self.majority_accuracy), ""]]
        for score in self.scores:
            rows.append(
                [score.name, percent(score.accuracy), percent(score.mean_average_precision)]
            )
            if score.p_value is not None:
                rows[-1] += self.sign_test(score.name, WORDS).cells()
        captions = []
        if any(score.p_value is not None for score in self.scores):
            header += ["against words", "sign test p"]
            captions.append(_AGAINST_WORDS)
        if unseen := self.unseen_photographers:
            shares = map(percent, (unseen.accuracy, unseen.mean_average_precision))
            rows.append(["unseen photographers", *shares])
            captions.append(f"Unseen photographers: the whole model, {unseen.method}.")
        rows = [row + [""] * (len(header) - len(row)) for row in rows]
        return Table(f"The {self.preset} preset, {self.method}", header, rows, " ".join(captions))

    def _by_type(self, columns: list[list[float | None]]) -> list[list[str]]:
        """A row for each type that the test events have, the commonest first."""
        return [
            [self.types[t], f"{self.support[t]:,}", *(percent(column[t]) for column in columns)]
            for t in sorted(range(len(self.types)), key=lambda t: -self.support[t])
            if self.support[t]
        ]

    def _precisions(self) -> Table:
        names = ["+".join(_SHORT_NAMES.get(v, v) for v in score.views) for score in self.scores]
        if len(self.overall.views) > 2:
            names[-1] = "all"
        rows = self._by_type([score.average_precision for score in self.scores])
        return Table("Average precision by type, %", ["type", "count", *names], rows)

    def _sets(self) -> Table:
        sets = self.type_sets
        return Table(
            f"Predicted types: exact match {sets.exact_match:.2%}, mean F {sets.mean_f:.2%}",
            ["type", "count", "precision %", "recall %", "F %"],
            self._by_type([sets.precision, sets.recall, sets.f]),
            "These judge the types column of predictions. An event matches exactly if it gets "
            "all of its types and no other. A type that is never predicted has no precision.",
        )

    def _calibration(self) -> Table:
        rows = [
            [
                f"{b.low:.0%}-{b.high:.0%}",
                f"{b.events:,}",
                *map(percent, (b.confidence, b.accuracy)),
            ]
            for b in self.calibration
        ]
        title = f"Top type: expected calibration error {self.calibration_error:.3f}"
        return Table(title, ["confidence", "count", "mean %", "right %"], rows)
