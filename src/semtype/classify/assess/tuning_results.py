"""What `tune` returns: plain values, with shares from 0 to 1, and their tables."""

from dataclasses import asdict, dataclass, field
from typing import Any

from semtype.classify.assess.tables import SignTest, Table, percent, sign_test_table
from semtype.classify.settings import NEAREST_DOCUMENTS, NEAREST_EVENTS, WORDS, Settings

META_LEVEL = "meta-level"
PREFIXES = {WORDS: "words", NEAREST_EVENTS: "events", NEAREST_DOCUMENTS: "documents"}
_EQUATIONS = {
    (NEAREST_EVENTS, "sigma_km"): 5,
    (NEAREST_EVENTS, "k"): 6,
    (NEAREST_DOCUMENTS, "sigma_km"): 7,
    (NEAREST_DOCUMENTS, "k"): 8,
}


def representation(view: str, parameter: str | None) -> str:
    """A view by the paper's equation, as in "nearest-events (6)"."""
    return f"{view} ({_EQUATIONS[view, parameter]})" if parameter else view


@dataclass(frozen=True)
class Curve:
    """One line of the paper's Figure 2: a view's accuracy alone, by `k` or by `sigma_km`."""

    view: str
    method: str
    parameter: str
    values: list[float]
    accuracies: list[float]
    chosen: float | None = None  # on one curve of each view, the value that the settings got

    @property
    def best(self) -> tuple[float, float]:
        """The chosen value, or else the first with the highest accuracy, and that accuracy."""
        points = zip(self.values, self.accuracies, strict=True)
        return max(points, key=lambda point: (point[1], point[0] == self.chosen))


@dataclass(frozen=True)
class LearnerScore:
    """A learner on a view, at the best point of a `parameter`'s curves, or at the meta level."""

    view: str
    learner: str
    accuracy: float
    chosen: bool
    parameter: str | None = None


@dataclass(frozen=True)
class Tuning:
    """The paper's Figure 2 and Tables 3 and 4, and the settings that they lead to."""

    curves: list[Curve]
    learners: list[LearnerScore]
    settings: Settings
    events: int
    notes: list[str]
    sign_tests: list[SignTest] = field(default_factory=list)  # between the curves' best points

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def tables(self) -> list[Table]:
        """Table 4, Table 3 and the sign tests, as far as the events have the views."""
        tests = sign_test_table("Sign tests between the best points", self.sign_tests)
        return [table for table in (self._points(), self._learners(), tests) if table.rows]

    def _points(self) -> Table:
        cells: dict[str, list[str]] = {}
        for curve in self.curves:
            name = f"{representation(curve.view, curve.parameter)}, {curve.parameter}"
            cell = f"{curve.best[0]:g}: {percent(curve.best[1])}"
            cells.setdefault(name, []).append(_marked(cell, curve.chosen is not None))
        return Table(
            f"Best value and its {self.settings.folds}-fold accuracy of each view alone, %",
            ["view (equation)", *dict.fromkeys(curve.method for curve in self.curves)],
            [[name, *row] for name, row in cells.items()],
            "* is chosen. A tie keeps the starting settings.",
        )

    def _learners(self) -> Table:
        cells: dict[str, dict[str, str]] = {}
        for score in self.learners:
            row = cells.setdefault(representation(score.view, score.parameter), {})
            row[score.learner] = _marked(percent(score.accuracy), score.chosen)
        names = list(dict.fromkeys(score.learner for score in self.learners))
        return Table(
            f"Learners: {self.settings.folds}-fold accuracy, %",
            ["view (equation)", *names],
            [[view, *(row.get(name, "") for name in names)] for view, row in cells.items()],
            "* is chosen. Each view is scored alone, at its best point"
            + ("; the meta level blends the chosen." if META_LEVEL in cells else "."),
        )


def _marked(cell: str, chosen: bool) -> str:
    return f"* {cell}" if chosen else cell
