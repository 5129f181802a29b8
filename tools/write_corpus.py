"""Write a seeded, synthetic, Flickr-shaped corpus and events to go with it.

python -m tools.write_corpus FOLDER --photos 56660850
"""

from pathlib import Path
from typing import Annotated

import typer

from semtype.cli.command import command
from semtype.cli.console import say
from semtype.synthetic.events import PAPER_EVENTS, make_events
from semtype.synthetic.files import write_corpus, write_events, write_rows
from semtype.synthetic.world import make_world


def main(
    folder: Annotated[Path, typer.Argument(help="Gets corpus.tsv, events.tsv and photos.tsv.")],
    photos: Annotated[int, typer.Option(min=0, help="Photos after cleaning, 160 bytes each.")] = 10
    ** 6,
    events: Annotated[int, typer.Option(min=0, help="Events, 21 photos each.")] = PAPER_EVENTS,
    most_photos: Annotated[int | None, typer.Option(min=1, help="Cut larger events.")] = None,
    uncleaned: Annotated[
        bool,
        typer.Option(help="Add the repeats and faulty rows that cleaning drops, twice as many."),
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write a synthetic corpus, and synthetic events with their photos in the same world."""
    folder.mkdir(parents=True, exist_ok=True)
    world = make_world(seed)
    made = make_events(world, events, most_photos=most_photos)
    write_events(folder / "events.tsv", made)
    write_rows(folder / "photos.tsv", made.photos.table)
    write_corpus(folder / "corpus.tsv", world, photos, uncleaned=uncleaned)
    say(
        f"Wrote synthetic data to {folder}: a corpus of {photos:,} photos, "
        f"and {len(made):,} events with {len(made.photos):,} photos."
    )


if __name__ == "__main__":
    typer.run(command(main))
