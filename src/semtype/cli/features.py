"""`semtype features`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from semtype.cli.command import CorpusOption, PhotosOption
from semtype.cli.console import say, say_readings
from semtype.cli.locate import Bandwidth, Method
from semtype.cli.reading import Reading
from semtype.core.outputs import check_outputs

Before = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Use only the corpus's photos taken before this ISO time."),
]
After = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Use only the corpus's photos taken from this ISO time on."),
]
PastOnly = Annotated[
    bool, typer.Option("--past-only", help="Use only the corpus's photos taken before each event.")
]
ExcludeOwnUsers = Annotated[
    bool,
    typer.Option(
        "--exclude-own-users", help="Use none of the corpus's photos by an event's photographers."
    ),
]


def features(
    events: Annotated[
        Path, typer.Argument(metavar="EVENTS", help="The events, or a plain file of points.")
    ],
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
    radius_km: Annotated[
        float | None,
        typer.Option(metavar="KM", help="Use only the corpus's photos within this distance."),
    ] = None,
    before: Before = None,
    after: After = None,
    past_only: PastOnly = False,
    exclude_own_users: ExcludeOwnUsers = False,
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
        sigma_km=sigma_km, method=method, bandwidth_km=bandwidth_km, radius_km=radius_km,
        before=before, after=after, past_only=past_only, exclude_own_users=exclude_own_users,
        options=reading,
    )  # fmt: skip
    say_readings(extracted.readings)
    say(*extracted.lines)
