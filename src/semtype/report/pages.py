"""Results as one HTML file that holds its data, scripts and style."""

import base64
import hashlib
import os
from collections.abc import Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from semtype.core import progress
from semtype.core.errors import require_extra
from semtype.core.outputs import PathLike, replacing
from semtype.report import figures

if TYPE_CHECKING:
    from semtype.classify.assess.results import Evaluation, Tuning
    from semtype.classify.predictions import Predictions
    from semtype.geo.locations import Locations

# OpenStreetMap's own tiles need a Referer, which a page opened from disk does not send.
_ESRI = "https://server.arcgisonline.com/ArcGIS/rest/services/Canvas/World_Light_Gray_"
_TILES = {
    "layers": [_ESRI + name + "/MapServer/tile/{z}/{y}/{x}" for name in ("Base", "Reference")],
    "credit": "Esri, HERE, Garmin, © OpenStreetMap contributors",
    "deepest": 16,
}


def write_events_report(
    path: PathLike,
    events: Any,
    *,
    title: str,
    predictions: "Predictions | pa.Table | None" = None,
    locations: "Locations | None" = None,
) -> None:
    """A map, a timeline and a table of events. `predictions` and `locations` align with them.

    `events` may be whatever `read_events` takes.

    The environment variable SEMTYPE_TILE_URL replaces the map's background; empty, it removes it.
    """
    from semtype.formats.events import read_events
    from semtype.report.events import events_data

    tiles = _TILES
    if (url := os.environ.get("SEMTYPE_TILE_URL")) is not None:
        credit = os.environ.get("SEMTYPE_TILE_CREDIT", "")
        tiles = {"layers": [url] if url else [], "credit": credit, "deepest": 18}
    with progress.task("Writing the report"):
        table = None if predictions is None else pa.table(predictions)
        data = events_data(read_events(events), table, locations) | {"tiles": tiles}
        scripts = ["page.js", "map.js", "paint.js", "timeline.js", "detail.js", "events.js"]
        _write(path, "events.html", title, data, scripts)


def write_evaluation_report(path: PathLike, evaluation: "Evaluation") -> None:
    """The tables, average precision a type, the confusion matrix and calibration."""
    data = {
        "precision": figures.average_precision(evaluation),
        "calibration": figures.calibration(evaluation),
    }
    context = {"evaluation": evaluation, "confusion": figures.confusion(evaluation)}
    _write(path, "evaluation.html", "Evaluation", data, ["page.js", "charts.js"], **context)


def write_tuning_report(path: PathLike, tuning: "Tuning") -> None:
    """The curves of the first paper's Figure 2, and the tables."""
    data = figures.tuning_curves(tuning)
    _write(path, "tuning.html", "Tuning", data, ["page.js", "charts.js"], tuning=tuning)


def _write(
    path: PathLike, template: str, title: str, data: Any, scripts: Sequence[str], **context: Any
) -> None:
    require_extra("report", "The report")
    import jinja2
    from plotly.offline import get_plotlyjs

    static = files("semtype.report") / "static"
    own = "\n".join((static / name).read_text(encoding="utf-8") for name in scripts)
    styles = ["page.css", "events.css" if template == "events.html" else "charts.css"]
    sources = [get_plotlyjs(), own]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("semtype.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    compact = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.policies["json.dumps_kwargs"] = compact
    page = environment.get_template(template).render(
        title=title,
        data=data,
        style="".join((static / name).read_text(encoding="utf-8") for name in styles),
        scripts=sources,
        # The page's policy lets these scripts run and no others, whatever the data holds.
        script_hashes=[
            base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in sources
        ],
        **context,
    )
    with replacing(path) as scratch:
        scratch.write_bytes(page.encode(errors="replace"))
