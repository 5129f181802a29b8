"""What `evaluate` and `tune` return: plain values, with shares from 0 to 1, and their tables."""

from dataclasses import asdict, dataclass
from typing import Any

from semtype.classify.settings import METHODS, NEAREST_DOCUMENTS, NEAREST_EVENTS, WORDS, Settings

Table = tuple[str, list[str], list[list[str]]]  # title, header, rows

_SHORT_NAMES = {WORDS: "words", NEAREST_EVENTS: "events", NEAREST_DOCUMENTS: "docs"}
_EQUATIONS = {
    (NEAREST_EVENTS, "sigma_km"): 5,
    (NEAREST_EVENTS, "k"): 6,
    (NEAREST_DOCUMENTS, "sigma_km"): 7,
    (NEAREST_DOCUMENTS, "k"): 8,
}


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}"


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
class Evaluation:
    """The paper's Tables 5 and 6, with the whole model's confusion and calibration."""

    method: str
    preset: str
    train_events: int
    test_events: int
    types: list[str]
    support: list[int]  # test events of each type
    majority_type: str
    majority_accuracy: float
    scores: list[Score]
    confusion: list[list[int]]  # true x predicted
    calibration: list[CalibrationBin]
    calibration_error: float
    notes: list[str]

    @property
    def overall(self) -> Score:
        """The score of the whole model."""
        return self.scores[-1]

    def to_dict(self) -> dict[str, Any]:
        """For JSON, with the whole model's two main figures first."""
        main = "accuracy", "mean_average_precision"
        return {**{name: getattr(self.overall, name) for name in main}, **asdict(self)}

    def tables(self) -> list[Table]:
        rows = [[f"always {self.majority_type}", _percent(self.majority_accuracy), "", "", ""]]
        for score in self.scores:
            shares = map(_percent, (score.accuracy, score.mean_average_precision))
            test = ["", ""]
            if score.p_value is not None:
                p_value = "<0.001" if score.p_value < 0.001 else f"{score.p_value:.3f}"
                test = [f"+{score.wins} -{score.losses}", p_value]
            rows.append([score.name, *shares, *test])
        names = ["+".join(_SHORT_NAMES.get(v, v) for v in score.views) for score in self.scores]
        if len(self.overall.views) > 2:
            names[-1] = "all"
        by_type = [
            [self.types[t], f"{self.support[t]:,}"]
            + [_percent(score.average_precision[t]) for score in self.scores]
            for t in sorted(range(len(self.types)), key=lambda t: -self.support[t])
            if self.support[t]
        ]
        bins = [
            [
                f"{b.low:.0%}-{b.high:.0%}",
                f"{b.events:,}",
                _percent(b.confidence),
                _percent(b.accuracy),
            ]
            for b in self.calibration
        ]
        return [
            (
                f"The {self.preset} preset, {self.method}",
                ["views", "accuracy %", "MAP %", "against words", "sign test p"],
                rows,
            ),
            ("Average precision by type, %", ["type", "count", *names], by_type),
            (
                f"Top type: expected calibration error {self.calibration_error:.3f}",
                ["confidence", "count", "mean %", "right %"],
                bins,
            ),
        ]


@dataclass(frozen=True)
class Curve:
    """One line of the paper's Figure 2: a view's accuracy alone, by `k` or by `sigma_km`."""

    view: str
    method: str
    parameter: str
    values: list[float]
    accuracies: list[float]

    @property
    def best(self) -> tuple[float, float]:
        """The first value with the highest accuracy, and that accuracy."""
        return max(zip(self.values, self.accuracies, strict=True), key=lambda pair: pair[1])


@dataclass(frozen=True)
class LearnerScore:
    view: str
    learner: str
    accuracy: float
    chosen: bool


@dataclass(frozen=True)
class Tuning:
    """The paper's Figure 2 and Tables 3 and 4, and the settings that they lead to."""

    curves: list[Curve]
    learners: list[LearnerScore]
    settings: Settings
    events: int
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def tables(self) -> list[Table]:
        cells: dict[str, list[str]] = {}
        for curve in sorted(self.curves, key=lambda c: _EQUATIONS[c.view, c.parameter]):
            name = f"{curve.view} ({_EQUATIONS[curve.view, curve.parameter]}), {curve.parameter}"
            cells.setdefault(name, []).append(f"{curve.best[0]:g}: {_percent(curve.best[1])}")
        learners: dict[str, list[str]] = {}
        for score in self.learners:
            mark = "* " if score.chosen else ""
            learners.setdefault(score.view, []).append(mark + _percent(score.accuracy))
        folds = f"{self.settings.folds}-fold accuracy of each view alone, %"
        tables = [
            (f"Best value and its {folds}", ["view (equation)", *METHODS], cells),
            (
                f"Learners: {folds} (* chosen)",
                ["view", *dict.fromkeys(score.learner for score in self.learners)],
                learners,
            ),
        ]
        return [
            (title, header, [[name, *row] for name, row in rows.items()])
            for title, header, rows in tables
            if rows
        ]
