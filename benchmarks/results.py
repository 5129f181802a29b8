"""A run's rows as JSON, Markdown tables and a chart."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from benchmarks.harness import Row, Timing

_COLOURS = {"semtype": "#d1495b", "tuned peer": "#30638e", "usual peer": "#aab7c4"}


def write_results(folder: Path, run: dict[str, Any], rows: Sequence[Row]) -> None:
    """Write results.json, results.md and, if any row has a peer, results.png."""
    records = [asdict(row) | {"ratio": row.ratio, "usual_ratio": row.usual_ratio} for row in rows]
    (folder / "results.json").write_text(json.dumps(run | {"rows": records}, indent=1) + "\n")
    (folder / "results.md").write_text(markdown(run, rows))
    if compared := [row for row in rows if row.ratio]:
        _chart(_title(run), compared).savefig(folder / "results.png", dpi=130)


def markdown(run: dict[str, Any], rows: Sequence[Row]) -> str:
    """The comparisons, the plain measurements, and what was checked for each."""
    speeds = ", ".join(f"{n.replace('_', ' ')} {_size(b)}/s" for n, b in run["bandwidth"].items())
    lines = [f"{_title(run)}, {_size(run['memory_bytes'])}. Measured bandwidth: {speeds}."]
    lines += _table(
        ["work", "usual peers", "tuned peers", "semtype", "ratio", "target", "to usual",
         *_OWN_COLUMNS],
        [
            [row.work, _peers(row.usual), _peers(row.tuned), _time(row.ours.seconds),
             f"**{row.ratio:.1f}x**", _verdict(row),
             f"{row.usual_ratio:,.1f}x" if row.usual else "", *_own_cells(row)]
            for row in rows if row.ratio
        ],
    )  # fmt: skip
    lines += _table(
        ["work", "semtype", *_OWN_COLUMNS],
        [[row.work, _time(row.ours.seconds), *_own_cells(row)] for row in rows if not row.ratio],
    )
    lines += _table(
        ["work", "checked", "details"],
        [[row.work, row.agreement, _details(row)] for row in rows if row.agreement or row.details],
    )
    if run["failed"]:
        lines += ["", f"Failed: {', '.join(run['failed'])}."]
    return "\n".join(lines) + "\n"


_OWN_COLUMNS = ("traffic alone", "private memory", "with mapped files")


def _own_cells(row: Row) -> list[str]:
    traffic = "" if row.traffic_s is None else _time(row.traffic_s)
    return [traffic, _size(row.ours.private_bytes), _size(row.ours.peak_bytes)]


def _title(run: dict[str, Any]) -> str:
    return (
        f"{run['photos']:,} {run['corpus']} photos; {run['threads']} threads of {run['processor']}"
    )


def _table(header: list[str], body: list[list[str]]) -> list[str]:
    table = [header, ["---"] * len(header), *body]
    return ["", *(f"| {' | '.join(cells)} |" for cells in table)] if body else []


def _time(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 0.1 else (1000 * seconds, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _scaled_time(timing: Timing) -> str:
    note = f" (from {timing.share:.0%} of the work)" if timing.share < 1 else ""
    return _time(timing.seconds) + note


def _peers(timings: Iterable[Timing]) -> str:
    return "; ".join(f"{timing.name} {_scaled_time(timing)}" for timing in timings)


def _verdict(row: Row) -> str:
    if row.target is None:
        return ""
    return f"{row.target:g}x" if row.ratio >= row.target else f"{row.target:g}x, missed"


def _details(row: Row) -> str:
    def text(value: float | str) -> str:
        return value if isinstance(value, str) else f"{round(value, 2):,}"

    return "; ".join(f"{name}: {text(value)}" for name, value in row.details.items())


def _chart(title: str, rows: Sequence[Row]) -> Figure:
    """A panel a row, each on its own linear scale, so that lengths show the ratios."""
    panels = [
        [(row.ours, "semtype")]
        + [(timing, "tuned peer") for timing in row.tuned]
        + [(timing, "usual peer") for timing in row.usual]
        for row in rows
    ]
    heights = [len(bars) for bars in panels]
    figure = Figure(figsize=(9, 0.9 + 0.24 * sum(heights) + 0.4 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), squeeze=False, height_ratios=heights)
    for axes, row, bars in zip(grid[:, 0], rows, panels, strict=True):
        seconds = [timing.seconds for timing, _ in bars]
        drawn = axes.barh(range(len(bars)), seconds, color=[_COLOURS[side] for _, side in bars])
        labels = [_scaled_time(timing) for timing, _ in bars]
        labels[0] += f"   ({row.ratio:.1f}x)"
        axes.bar_label(drawn, labels, padding=4, fontsize=9)
        axes.set_yticks(range(len(bars)), [timing.name for timing, _ in bars], fontsize=9)
        axes.set_title(row.work.replace("`", ""), loc="left", fontsize=10, fontweight="bold")
        axes.set(xticks=[], xlim=(0, 1.4 * max(seconds)), frame_on=False)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    figure.suptitle(title, fontsize=11)
    key = [Patch(color=colour, label=side) for side, colour in _COLOURS.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=3, frameon=False)
    return figure
