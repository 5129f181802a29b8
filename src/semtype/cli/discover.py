"""`semtype discover`."""

from typing import Annotated

import typer

from semtype.cli.command import Output, PhotoFiles
from semtype.cli.finding import DeliveryFlags, find_and_deliver
from semtype.cli.reading import Reading


def discover(
    *,
    photos: PhotoFiles,
    output: Output = None,
    all_photos: Annotated[
        bool, typer.Option("--all", help="Put every photo in a group, also those of no event.")
    ] = False,
    delivery: DeliveryFlags,
    reading: Reading,
) -> None:
    """Find events with no query, from who took photos, when, where and with which words.

    Writes a row a photo: its event, a score from 0 to 1, and the reason.
    """
    from semtype.detect import discovery

    find_and_deliver(
        lambda: discovery.discover(photos, all_photos=all_photos, options=reading),
        photos,
        output,
        delivery,
        "Discovered events",
    )
