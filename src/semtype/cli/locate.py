"""`semtype locate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from semtype.cli.command import Output, PhotosOption, ReportOption
from semtype.cli.console import say, say_readings, table_lines
from semtype.cli.reading import Reading
from semtype.core.errors import require_extra
from semtype.core.outputs import check_outputs

Method = Annotated[
    Literal["meanshift-all", "meanshift-top", "median"],
    typer.Option(help="An event's locations: every mode, the heaviest, or the geometric median."),
]
Bandwidth = Annotated[float, typer.Option(metavar="KM", help="The bandwidth of mean shift.")]


def locate(
    events: Annotated[
        list[Path], typer.Argument(metavar="EVENTS", help="The events, in one file or several.")
    ],
    *,
    photos: PhotosOption = None,
    method: Method = "meanshift-all",
    bandwidth_km: Bandwidth = 2.5,
    output: Output = None,
    report: ReportOption = None,
    reading: Reading,
) -> None:
    """Find where each event took place, from its geotagged photos.

    Writes a row for each location: event_id, lat, lon, weight, photos. The summary counts the
    events by their number of locations.
    """
    from semtype.features import locations
    from semtype.formats.events import read_events, require_photo_columns
    from semtype.formats.writing import check_table_output, write_table

    check_outputs([output, report], [*events, *(photos or [])])
    check_table_output(output)
    if report:
        require_extra("report", "--report")
    found = read_events(events, photos, columns=None if report else ["lat", "lon"], options=reading)
    say_readings(found.readings)
    require_photo_columns(found, ["lat", "lon"], "locate")
    places = locations.locate(found, method, bandwidth_km)
    write_table(locations.locations_table(found, places), output)
    counts = Counter((places.offsets[1:] - places.offsets[:-1]).tolist())
    located = len(found) - counts[0]
    say(f"Located {located:,} of {len(found):,} events, at {len(places.lat):,} locations.")
    if located < len(found):
        say(f"  no geotagged photo, so no row: {len(found) - located:,}")
    rows = [[str(number), f"{count:,}"] for number, count in sorted(counts.items())]
    say("", *table_lines(["locations", "events"], rows))
    if report:
        from semtype.report.pages import write_events_report

        title = f"Locations of {', '.join(path.name for path in events)}"
        write_events_report(report, found, title=title, locations=places)
