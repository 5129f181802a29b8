"""`semtype train`."""

from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.command import CorpusOption, PhotosOption
from semtype.cli.console import say, say_readings
from semtype.cli.reading import Reading
from semtype.cli.settings import Training
from semtype.core.outputs import check_hdf5_output, check_outputs


def train(
    events: Annotated[
        list[Path],
        typer.Argument(metavar="EVENTS", help="The events. Later files may add or correct labels."),
    ],
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.h5", help="The model to write.")
    ],
    photos: PhotosOption = None,
    corpus: CorpusOption = None,
    training: Training,
    reading: Reading,
) -> None:
    """Learn the types of events from their words, places and times."""
    check_outputs([output], [*events, *(photos or ()), corpus, *training.files])
    check_hdf5_output(output)
    from semtype.classify import stack
    from semtype.classify.presets import open_corpus
    from semtype.formats.events import read_events

    opened = open_corpus(corpus)
    known = read_events(events, photos, options=reading)
    say_readings(known.readings)
    model = stack.train(known, training.settings, opened)
    model.save(output)
    say(*model.describe(), f"Wrote {output}")
