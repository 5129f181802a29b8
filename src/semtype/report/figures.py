"""The charts of an evaluation and of tuning, as Plotly's plain data."""

from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semtype.classify.assess.results import Evaluation
    from semtype.classify.assess.tuning_results import Curve, Tuning

Figure = dict[str, Any]

_MOST_TYPES, _MOST_TICKS = 40, 8
_ACCENT = "#2f6fdb"
_SYMBOLS = ("diamond", "square", "triangle-up", "x", "cross", "star")
_PARAMETERS = {"k": "k, the number of neighbours", "sigma_km": "σ in km"}


def average_precision(evaluation: "Evaluation") -> Figure:
    """Bars for the whole model, and a mark for each view alone."""
    shown = _commonest(evaluation)
    rows = list(range(len(shown)))
    alone = [score for score in evaluation.scores[:-1] if len(score.views) == 1]
    traces = []
    for number, score in enumerate([evaluation.scores[-1], *alone]):
        trace: Figure = {
            "name": _text(score.name),
            "x": [score.average_precision[column] for column in shown],
            "y": rows,
            "hovertemplate": "%{x:.1%}",
        }
        if number == 0:
            trace |= {"type": "bar", "orientation": "h", "marker": {"color": "#b9d0f5"}}
        else:
            marker = {"symbol": _SYMBOLS[(number - 1) % len(_SYMBOLS)], "size": 8}
            trace |= {"mode": "markers", "marker": marker}
        traces.append(trace)
    labels = [f"{_text(evaluation.types[c])} ({evaluation.support[c]:,})" for c in shown]
    layout = {
        "height": _height(evaluation),
        "hovermode": "y unified",
        "xaxis": {"range": [0, 1.02], "tickformat": ".0%"},
        "yaxis": {"tickvals": rows, "ticktext": labels, "range": [len(rows) - 0.5, -0.5]},
    }
    return {"data": traces, "layout": layout}


def calibration(evaluation: "Evaluation") -> Figure:
    """How often the top type is right, against its confidence."""
    bins = evaluation.calibration
    most = max((each.events for each in bins), default=1)
    ideal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "name": "calibrated", "hoverinfo": "skip"}
    measured = {
        "name": "this model (area: events)",
        "x": [each.confidence for each in bins],
        "y": [each.accuracy for each in bins],
        "customdata": [each.events for each in bins],
        "mode": "lines+markers",
        "cliponaxis": False,
        "line": {"color": _ACCENT},
        "marker": {"size": [5 + 20 * (each.events / most) ** 0.5 for each in bins], "opacity": 1},
        "hovertemplate": "%{customdata:,} events at %{x:.0%}: %{y:.0%} right<extra></extra>",
    }
    axis = {"range": [-0.02, 1.04], "tickformat": ".0%"}
    layout = {
        "height": min(_height(evaluation), 540),
        "xaxis": axis | {"title": {"text": "confidence in the top type"}},
        "yaxis": axis | {"title": {"text": "share that is right", "standoff": 14}},
    }
    return {
        "data": [ideal | {"line": {"color": "#98a2b3", "dash": "dot"}}, measured],
        "layout": layout,
    }


def confusion(evaluation: "Evaluation") -> dict[str, Any]:
    """The matrix among the commonest types, each cell with its share of the whole row."""
    shown = _commonest(evaluation)
    rows = [(evaluation.types[row], evaluation.confusion[row]) for row in shown]
    return {
        "types": [evaluation.types[column] for column in shown],
        "rows": [(n, [(row[c], row[c] / max(sum(row), 1)) for c in shown]) for n, row in rows],
    }


def tuning_curves(tuning: "Tuning") -> dict[str, Figure]:
    """A chart for each view and parameter, by its title, with a curve for each location method."""
    charts: dict[str, Figure] = {}
    for curve in tuning.curves:
        ticks = _spaced(curve.values)
        layout = {
            "height": 340,
            "hovermode": "x unified",
            "showlegend": True,
            "xaxis": {
                "type": "log",
                "tickvals": ticks,
                "ticktext": [f"{value:g}" for value in ticks],
                "title": {"text": _PARAMETERS[curve.parameter]},
            },
            "yaxis": {"tickformat": ".1%", "title": {"text": "accuracy", "standoff": 14}},
        }
        chart = charts.setdefault(_title(curve), {"data": [], "layout": layout})
        symbol = _SYMBOLS[len(chart["data"]) % len(_SYMBOLS)]
        chart["data"].append(
            {
                "name": _text(curve.method),
                "x": list(curve.values),
                "y": list(curve.accuracies),
                "mode": "lines+markers",
                "marker": {"symbol": f"{symbol}-open", "size": 8},  # curves often coincide
                "hovertemplate": "%{y:.2%}",
            }
        )
    for curve in tuning.curves:
        if curve.chosen is not None:
            charts[_title(curve)]["data"].append(_winner(curve))
    return charts


def _title(curve: "Curve") -> str:
    return f"{curve.view}, {'k nearest' if curve.parameter == 'k' else 'Gaussian'}"


def _spaced(values: list[float]) -> list[float]:
    """Those of the ascending values whose labels have room on a logarithmic axis."""
    least_ratio, kept = (values[-1] / values[0]) ** (1 / _MOST_TICKS), values[:1]
    for value in values[1:]:
        if value >= kept[-1] * least_ratio:
            kept.append(value)
    return kept


def _winner(curve: "Curve") -> Figure:
    value, accuracy = curve.best
    return {
        "name": f"chosen: {curve.method}, {value:g}",
        "x": [value],
        "y": [accuracy],
        "mode": "markers",
        "cliponaxis": False,
        "marker": {"symbol": "star", "size": 17, "color": "#dc4a5b"},
        "hovertemplate": "%{y:.2%}",
    }


def _commonest(evaluation: "Evaluation") -> list[int]:
    """The types to draw: those that the test set has or that were predicted, commonest first."""
    predicted = [any(column) for column in zip(*evaluation.confusion, strict=True)]
    used = [n for n, support in enumerate(evaluation.support) if support or predicted[n]]
    return sorted(used, key=lambda n: -evaluation.support[n])[:_MOST_TYPES]


def _height(evaluation: "Evaluation") -> int:
    return max(24 * len(_commonest(evaluation)) + 100, 380)


def _text(name: str) -> str:
    """Plotly reads tags in its labels, and entities as the characters they stand for."""
    return escape(name if len(name) <= 24 else f"{name[:23]}…", quote=False)
