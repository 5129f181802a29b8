"""`semtype features`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from semtype.cli.command import CorpusOption, EventsFile, PhotosOption
from semtype.cli.console import say, say_readings
from semtype.cli.locate import Bandwidth, Method
from semtype.cli.reading import Reading
from semtype.core.outputs import check_outputs


def features(
    events: EventsFile,
    *,
    view: Annotated[
        Literal["bag-of-words", "nearest-events", "nearest-documents"],
        typer.Option(help="The event's words, the types of known events nearby, or nearby tags."),
    ],
    photos: PhotosOption = None,
    corpus: CorpusOption = None,
    known: Annotated[
        Path | None,
        typer.Option(
            metavar="TRAIN",
            help="Training events, which fix the columns and are the typed neighbours. "
            "Default: the events themselves, each left out of its own neighbours.",
        ),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option(
            "--k", min=1, metavar="N", help="Use the N nearest. Default: 6 events, or 16 photos."
        ),
    ] = None,
    sigma_km: Annotated[
        float | None,
        typer.Option(metavar="KM", help="Instead, weigh all within twice this by a Gaussian."),
    ] = None,
    method: Method = "meanshift-all",
    bandwidth_km: Bandwidth = 2.5,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help=".npz for SciPy, .h5 for any size, .svm for LIBLINEAR, or a table of event_id, "
            "feature, value. Default: that table as CSV on standard output.",
        ),
    ] = None,
    reading: Reading,
) -> None:
    """Describe each event as a sparse row of unit length."""
    if k is not None and sigma_km is not None:
        raise typer.BadParameter("give either --k or --sigma-km.")
    if view == "bag-of-words" and (k is not None or sigma_km is not None):
        raise typer.BadParameter("--k and --sigma-km do not apply to bag-of-words.")
    if view == "nearest-documents" and corpus is None:
        raise typer.BadParameter("nearest-documents needs --corpus; `semtype index` makes one.")
    check_outputs([output], [events, known, corpus, *(photos or [])])

    from semtype.workflows.extraction import extract_features

    extracted = extract_features(
        events, output, view=view, photos=photos, corpus=corpus, known=known, k=k,
        sigma_km=sigma_km, method=method, bandwidth_km=bandwidth_km, options=reading,
    )  # fmt: skip
    say_readings(extracted.readings)
    say(*extracted.lines)
