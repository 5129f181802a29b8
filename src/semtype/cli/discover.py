"""`semtype discover`."""

from typing import Annotated

import typer

from semtype.cli.command import Output, PhotoFiles
from semtype.cli.finding import DeliveryFlags, find_and_deliver
from semtype.cli.reading import Reading
from semtype.detect.priors import MIN_PROBABILITY

MinProbability = Annotated[
    float, typer.Option(metavar="P", help="Keep the events that are at least this likely.")
]
MinPhotographers = Annotated[
    int, typer.Option(metavar="N", help="Keep the events that at least this many people shot.")
]


def discover(
    *,
    photos: PhotoFiles,
    output: Output = None,
    all_photos: Annotated[
        bool, typer.Option("--all", help="Put every photo in a group, also those of no event.")
    ] = False,
    min_probability: MinProbability = MIN_PROBABILITY,
    min_photographers: MinPhotographers = 1,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Search on the Dask cluster with this scheduler."),
    ] = None,
    delivery: DeliveryFlags,
    reading: Reading,
) -> None:
    """Find events with no query, from who took photos, when, where and with which words.

    Writes a row a photo: its event, a score from 0 to 1, and the reason.
    """
    from semtype.detect import discovery

    find_and_deliver(
        lambda: discovery.discover(
            photos,
            all_photos=all_photos,
            min_probability=min_probability,
            min_photographers=min_photographers,
            types=delivery.types,
            encoder=delivery.encoder,
            scheduler=scheduler,
            options=reading,
        ),
        photos,
        output,
        delivery,
        "Discovered groups" if all_photos else "Discovered events",
    )
