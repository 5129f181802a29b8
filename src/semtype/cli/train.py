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
    types: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES|FILE|builtin",
            help="Learn these types from their names or seed words; the events may be unlabelled.",
        ),
    ] = None,
    training: Training,
    reading: Reading,
) -> None:
    """Learn the types of events from their words, places and times."""
    check_outputs([output], [*events, *(photos or ()), corpus, types or None, *training.files])
    check_hdf5_output(output)
    from semtype.classify import stack
    from semtype.classify.presets import open_corpus
    from semtype.classify.seeding import train_from_types
    from semtype.formats.events import read_events
    from semtype.lexicon import load_lexicon

    opened = open_corpus(corpus)
    lexicon = None if types is None else load_lexicon(types)
    known = read_events(events, photos, options=reading)
    say_readings(known.readings)
    if lexicon is None:
        model = stack.train(known, training.settings, opened)
    else:
        model = train_from_types(known, lexicon, training.settings, opened)
    model.save(output)
    say(*model.describe(), f"Wrote {output}")
