"""Writing the HTML report of many events. It has no peer."""

from collections.abc import Iterator

from benchmarks.harness import Row, measure
from benchmarks.workload import Workload
from semtype.report.pages import write_events_report


def report_rows(workload: Workload) -> Iterator[Row]:
    events, path = workload.events, workload.folder / "report.html"
    ours, _ = measure("semtype", lambda: write_events_report(path, events, title="Synthetic"))
    details: dict[str, float | str] = {
        "photos": len(events.photos),
        "MB": round(path.stat().st_size / 1e6, 1),
    }
    yield Row(f"HTML report, {len(events):,} events", ours, details=details)


ROWS = {"report": report_rows}
