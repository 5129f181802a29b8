"""`semtype detect`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from semtype.cli.command import Output, PhotoFiles
from semtype.cli.discover import MinPhotographers, MinProbability
from semtype.cli.finding import DeliveryFlags, find_and_deliver
from semtype.cli.reading import Reading
from semtype.detect.priors import MIN_PROBABILITY


def detect(
    *,
    photos: PhotoFiles,
    query: Annotated[
        Path,
        typer.Option(metavar="FILE.toml", help="The topics, venues and known events to look for."),
    ],
    output: Output = None,
    preset: Annotated[
        Literal["default", "paper"],
        typer.Option(help="The method; 'paper' is that of Brenner and Izquierdo (2011)."),
    ] = "default",
    min_probability: MinProbability = MIN_PROBABILITY,
    min_photographers: MinPhotographers = 1,
    scheduled_only: Annotated[
        bool, typer.Option("--scheduled-only", help="Keep only the events that the query lists.")
    ] = False,
    delivery: DeliveryFlags,
    no_schedule: Annotated[
        bool, typer.Option("--no-schedule", help="Ignore the query's known events.")
    ] = False,
    no_generic_terms: Annotated[
        bool, typer.Option("--no-generic-terms", help="Ignore the topics' terms.")
    ] = False,
    no_other_topic: Annotated[
        bool, typer.Option("--no-other-topic", help="Paper preset: train without other topics.")
    ] = False,
    no_outlier_features: Annotated[
        bool,
        typer.Option(
            "--no-outlier-features", help="Paper preset: train without photos geotagged elsewhere."
        ),
    ] = False,
    reading: Reading,
) -> None:
    """Find the events at a query's venues, and their photos.

    Writes a row a photo: its event, a score from 0 to 1, and the reason. `semtype fetch query`
    drafts a query; `semtype discover` needs none.
    """
    from semtype.detect.detection import detect_events

    find_and_deliver(
        lambda: detect_events(
            photos,
            query,
            preset=preset,
            min_probability=min_probability,
            min_photographers=min_photographers,
            scheduled_only=scheduled_only,
            types=delivery.types,
            encoder=delivery.encoder,
            schedule=not no_schedule,
            generic_terms=not no_generic_terms,
            other_topics=not no_other_topic,
            outlier_features=not no_outlier_features,
            options=reading,
        ),
        [*photos, query],
        output,
        delivery,
        "Detected events",
    )
