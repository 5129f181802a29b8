"""The tables of docs/detection.md: `python -m benchmarks.detection_accuracy TABLE`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import semtype
from benchmarks.detect import CHALLENGE
from semtype.cli.console import table_lines
from semtype.synthetic.collection import make_collection
from semtype.synthetic.world import make_world

_ABLATIONS: dict[str, dict[str, Any]] = {
    "paper": {"preset": "paper"},
    "paper, no generic terms": {"preset": "paper", "generic_terms": False},
    "paper, no other topic": {"preset": "paper", "other_topics": False},
    "paper, no outlier features": {"preset": "paper", "outlier_features": False},
    "paper, no schedule": {"preset": "paper", "schedule": False},
    "default": {},
    "default, no generic terms": {"generic_terms": False},
    "default, no schedule": {"schedule": False},
}
_VARIANTS: dict[str, dict[str, Any]] = {
    "as generated": {},
    "events at lunchtime": {"hours": (11, 12, 13, 14)},
    "many three-day festivals": {"festival_share": 0.5},
    "no users": {"users": False},
    "no geotags": {"geotag_share": 0},
    "only dates": {"times": False},
    "a script without spaces": {"script": "han"},
}
_SEEDS = range(100, 105)  # none was used in development


def ablations(folder: Path) -> Iterator[list[str]]:
    """The second paper's Table 1: F (%) and NMI for each topic."""
    photos = semtype.read_photos(next(folder.glob("photos.*")))
    truth = semtype.read_assignments(folder / "truth.csv")
    yield ["configuration", *(f"{topic} F / NMI" for topic in semtype.score(truth, truth).topics)]
    for name, switches in _ABLATIONS.items():
        found = semtype.detect_events(photos, folder / "query.toml", **switches)
        topics = semtype.score(found.assignments, truth).topics.values()
        yield [name, *(f"{100 * each.f:.1f} / {each.nmi:.2f}" for each in topics)]


def discovery(folder: Path) -> Iterator[list[str]]:
    """`discover` beside two plain groupings, on the challenge and on SED 2013's photos."""
    flickr = folder.parent / "flickr"
    files = {
        "challenge": (next(folder.glob("photos.*")), folder / "truth-all-events.csv"),
        "SED 2013": (flickr / "sed2013-photos.xml", flickr / "sed2013-truth.csv"),
    }
    yield ["photos, grouping", "B-cubed F", "NMI", "in any event: precision", "recall", "F"]
    for name, (source, answers) in files.items():
        photos, truth = semtype.read_photos(source), semtype.read_assignments(answers)
        user, ids = photos.column("user"), photos.column("photo_id")
        day = photos.column("taken").cast(pa.date32()).cast(user.type).fill_null("")
        user_day = pc.binary_join_element_wise(user, day, pa.scalar(" ", user.type))
        runs = {
            "by user": pa.table({"event_id": user, "photo_id": ids}),
            "by user and day": pa.table({"event_id": user_day, "photo_id": ids}),
            "discover --all": semtype.discover(photos, all_photos=True).assignments,
            "discover": semtype.discover(photos).assignments,
        }
        for run, found in runs.items():
            s = semtype.score(found, truth).clustering
            values = s.bcubed_f, s.nmi, s.precision, s.recall, s.f
            yield [f"{name}, {run}", *(f"{value:.3f}" for value in values)]


def variants(folder: Path) -> Iterator[list[str]]:
    """Means over synthetic collections of 40,000 photos, each with some evidence changed."""
    yield ["collection", "paper F", "default F", "discover F", "discover --all B-cubed F"]
    for name, variant in _VARIANTS.items():
        results = []
        for seed in _SEEDS:
            world = make_world(seed, cities=5, spots=1000, words=20_000)
            made = make_collection(world, 40_000, **variant)
            runs = [
                (semtype.detect_events(made.photos, made.query, preset="paper"), made.truth),
                (semtype.detect_events(made.photos, made.query), made.truth),
                (semtype.discover(made.photos), made.all_events),
                (semtype.discover(made.photos, all_photos=True), made.all_events),
            ]
            scores = [semtype.score(found.assignments, truth).clustering for found, truth in runs]
            results.append([*(each.f for each in scores[:-1]), scores[-1].bcubed_f])
        yield [name, *(f"{value:.2f}" for value in np.mean(results, axis=0))]


def reduced(folder: Path) -> Iterator[list[str]]:
    """The challenge with evidence taken away: precision and recall of the photos returned."""
    photos = semtype.read_photos(next(folder.glob("photos.*")))
    table, taken = photos.table, photos.values("taken")
    dates = table.drop_columns("taken").append_column("taken", pa.array(taken.astype("M8[D]")))
    nights = (taken - np.timedelta64(6, "h")).astype("M8[D]")
    collections = {
        "whole": [table],
        "no users": [table.drop_columns("user")],
        "no geotags": [table.drop_columns(["lat", "lon"])],
        "only dates": [dates],
        "no users or geotags": [table.drop_columns(["user", "lat", "lon"])],
        "no text": [table.drop_columns(["title", "description", "tags"])],
        "each day on its own": [table.filter(nights == night) for night in np.unique(nights)],
    }
    finders = {
        "truth.csv": lambda part: semtype.detect_events(part, folder / "query.toml"),
        "truth-all-events.csv": semtype.discover,
    }
    yield ["challenge", "detect precision / recall", "discover precision / recall"]
    for name, parts in collections.items():
        row = [name]
        for truth, find in finders.items():
            found = pa.concat_tables(find(part).assignments for part in parts)
            s = semtype.score(found, semtype.read_assignments(folder / truth)).clustering
            row.append(f"{s.precision:.2f} / {s.recall:.2f}")
        yield row


def main() -> None:
    tables = {table.__name__: table for table in (ablations, discovery, reduced, variants)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables, nargs="?", default="ablations")
    parser.add_argument(
        "--challenge", type=Path, default=CHALLENGE, help="has photos.*, query.toml and truth.csv"
    )
    arguments = parser.parse_args()
    if arguments.table != "variants" and not any(arguments.challenge.glob("photos.*")):
        parser.error(f"no photos in {arguments.challenge}; give --challenge or set SEMTYPE_DATA")
    header, *rows = tables[arguments.table](arguments.challenge)
    print(*table_lines(header, rows), sep="\n")


if __name__ == "__main__":
    main()
