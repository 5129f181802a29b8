"""Results as one HTML file that holds its data, scripts and style."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from semtype.core import progress
from semtype.core.errors import require_extra
from semtype.core.outputs import PathLike, output_file
from semtype.report import figures
from semtype.report.background import chosen_background

if TYPE_CHECKING:
    from semtype.classify.assess.results import Evaluation
    from semtype.classify.assess.tuning_results import Tuning
    from semtype.classify.predictions import Predictions
    from semtype.geo.locations import Locations

# Files of other packages: the package, and the path that it installs.
_LEAFLET_SCRIPT = ("xstatic-leaflet", "xstatic/pkg/leaflet/data/leaflet.js")
_LEAFLET_STYLE = ("xstatic-leaflet", "xstatic/pkg/leaflet/data/leaflet.css")
_MAPLIBRE_SCRIPT = ("maplibre", "maplibre/srcjs/maplibre-gl.js")
_PLOTLY_SCRIPT = ("plotly", "plotly/package_data/plotly.min.js")
# In static/events/, each after those that it uses.
_EVENT_SCRIPTS = (
    *("records", "search", "state", "filters", "detail", "table", "timeline"),
    *("background", "event_map", "main"),
)


def write_events_report(
    path: PathLike,
    events: Any,
    *,
    title: str,
    predictions: "Predictions | pa.Table | None" = None,
    locations: "Locations | None" = None,
) -> None:
    """A map, a timeline and a table of events. `predictions` and `locations` align with them.

    `events` may be whatever `read_events` takes. The page makes no request until its reader asks
    for a background, unless the environment variable SEMTYPE_TILE_URL names one.
    """
    require_extra("report", "The report")
    from semtype.formats.events import read_events
    from semtype.report.events import events_data

    background = chosen_background()
    with progress.task("Writing the report"):
        table = None if predictions is None else pa.table(predictions)
        data = events_data(read_events(events), table, locations)
        data["background"] = background and asdict(background)
        # Leaflet needs no WebGL. MapLibre does, so it draws only a vector background.
        scripts = [_installed(*_LEAFLET_SCRIPT)]
        if background and background.vector:
            scripts.append(_installed(*_MAPLIBRE_SCRIPT))
        scripts.append(_static("page.js", *(f"events/{name}.js" for name in _EVENT_SCRIPTS)))
        style = _installed(*_LEAFLET_STYLE) + _static("page.css", "events/events.css")
        _write(path, "events.html", title, data, scripts, style, may_connect=bool(background))


def write_evaluation_report(path: PathLike, evaluation: "Evaluation") -> None:
    """The tables, average precision by type, the confusion matrix and calibration."""
    data = {
        "precision": figures.average_precision(evaluation),
        "calibration": figures.calibration(evaluation),
    }
    context = {"evaluation": evaluation, "confusion": figures.confusion(evaluation)}
    _write_charts(path, "evaluation.html", "Evaluation", data, **context)


def write_tuning_report(path: PathLike, tuning: "Tuning") -> None:
    """The curves of the first paper's Figure 2, and the tables."""
    data = figures.tuning_curves(tuning)
    _write_charts(path, "tuning.html", "Tuning", data, tuning=tuning)


def _write_charts(path: PathLike, template: str, title: str, data: Any, **context: Any) -> None:
    require_extra("report", "The report")
    scripts = [_installed(*_PLOTLY_SCRIPT), _static("page.js", "charts.js")]
    style = _static("page.css", "charts.css")
    _write(path, template, title, data, scripts, style, may_connect=False, **context)


def _write(
    path: PathLike,
    template: str,
    title: str,
    data: Any,
    scripts: Sequence[str],
    style: str,
    **context: Any,
) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("semtype.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    compact = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.policies["json.dumps_kwargs"] = compact
    # The page's security policy lets these scripts run and no others, whatever the data holds.
    hashes = [base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts]
    page = environment.get_template(template).render(
        title=title, data=data, style=style, scripts=scripts, script_hashes=hashes, **context
    )
    with output_file(path) as file:
        file.write(page.encode(errors="replace"))


def _static(*names: str) -> str:
    folder = files("semtype.report") / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _installed(package: str, path: str) -> str:
    return Path(str(distribution(package).locate_file(path))).read_text(encoding="utf-8")
