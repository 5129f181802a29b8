"""`semtype index`."""

from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.command import PhotoFiles
from semtype.cli.console import say, say_readings
from semtype.cli.reading import Reading


def index(
    photos: PhotoFiles,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.h5", help="The corpus to write.")
    ],
    *,
    min_accuracy: Annotated[
        float,
        typer.Option(
            min=0, metavar="N", help="Drop geotags less accurate than this (Flickr's 1 to 16)."
        ),
    ] = 15,
    keep_duplicates: Annotated[
        bool,
        typer.Option("--keep-duplicates", help="Keep all of a user's photos with the same tags."),
    ] = False,
    reading: Reading,
) -> None:
    """Clean geotagged photos and store them as a corpus to search by place.

    The photos need lat, lon and tags; photo_id, user, taken and accuracy are used where present.
    Name corpora among the inputs to add photos to them or merge them.
    """
    from semtype.corpus.corpus import Corpus

    corpus = Corpus.build(
        photos, output, min_accuracy=min_accuracy, keep_duplicates=keep_duplicates, options=reading
    )
    say_readings(corpus.readings)
    say(*corpus.cleaning.lines())
    say(f"Wrote {output}: {len(corpus):,} photos, {corpus.tag_count:,} distinct tags.")
