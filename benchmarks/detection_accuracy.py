"""The tables of docs/detection-accuracy.md: `python -m benchmarks.detection_accuracy TABLE`."""

import argparse
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import semtype
from benchmarks.real_collections import FILES, dbscan_events, read_labelled, word_list_events
from benchmarks.workload import DATA
from semtype.cli.console import table_lines
from semtype.core.arrays import row_of_each
from semtype.core.segments import means
from semtype.geo.sphere import distance_km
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


def real(data: Path) -> Iterator[list[str]]:
    """Event F on the real collections, with the matched and the found events in brackets."""
    collections = {name: read_labelled(data, name) for name in FILES}
    collections["Lyon without users"] = collections["Lyon"].without("user")
    yield ["collection", "true events", "discover", "DBSCAN, 3+ people", "a word list"]
    for name, labelled in collections.items():
        finders = [lambda photos: semtype.discover(photos).assignments]
        finders += [dbscan_events, word_list_events]
        scores = [labelled.events_score(find(labelled.photos)) for find in finders]
        cells = (f"{s.f:.2f} ({s.matched_events} / {s.found_events})" for s in scores)
        yield [name, str(scores[0].true_events), *cells]


def years(data: Path) -> Iterator[list[str]]:
    """Event F on some months when they are searched alone, and within the whole collection."""
    periods = [
        ("Lyon", "2010-01", "2011-01"), ("Lyon", "2009-11", "2010-08"),
        ("Lyon", "2010-08", "2011-05"), ("Dresden", "2007-01", "2012-01"),
    ]  # fmt: skip
    yield ["months", "true events", "alone", "within the whole"]
    for name, first, stop in periods:
        whole = read_labelled(data, name)
        taken = whole.photos.values("taken")
        part = whole.only((taken >= np.datetime64(first)) & (taken < np.datetime64(stop)))
        found = semtype.discover(whole.photos).assignments
        within = found.filter(pc.is_in(found["photo_id"], part.photos.column("photo_id")))
        scores = [part.events_score(e) for e in (semtype.discover(part.photos).assignments, within)]
        months = f"{name}, {first} to {np.datetime64(stop) - 1}"
        yield [months, str(scores[0].true_events), *(f"{each.f:.2f}" for each in scores)]


def calibration(data: Path) -> Iterator[list[str]]:
    """Of the real collections' groups with a given probability, the share that are at events."""
    chances, outcomes = [], []
    for name in FILES:
        labelled = read_labelled(data, name)
        found = semtype.discover(labelled.photos, min_probability=0.05)
        at_event, unclear = (
            _share_of_each(found, ids) for ids in (labelled.truth["photo_id"], labelled.unclear)
        )
        chances += found.table["probability"].filter(unclear < 0.5).to_pylist()
        outcomes += list((at_event > (1 - unclear) / 2)[unclear < 0.5])
    yield ["probability", "groups", "mean probability", "share at events"]
    for low, high in pairwise([0.05, 0.15, 0.35, 0.65, 0.9, 1.01]):
        kept = (np.array(chances) >= low) & (np.array(chances) < high)
        shares = (f"{np.mean(each, where=kept):.2f}" for each in (chances, outcomes))
        yield [f"{low} to {min(high, 1)}", str(kept.sum()), *shares]


def venues(data: Path) -> Iterator[list[str]]:
    """`detect` with Lyon's query. A true event is at a venue if its median geotag is."""
    labelled, folder = read_labelled(data, "Lyon"), data / "real" / "lyon"
    query = semtype.read_query(folder / "query.toml")
    found = semtype.detect_events(labelled.photos, query)
    true = semtype.read_events(folder / "truth.csv", photos=labelled.photos)
    places = np.split(
        np.stack([true.photo_values("lat"), true.photo_values("lon")]), true.offsets[1:-1], 1
    )
    lat, lon = np.array([np.median(each, axis=1) for each in places]).T
    judged = _share_of_each(found, labelled.unclear) < 0.5
    yield ["topic", "events found", "of their topic", "true events at the venues", "found"]
    for topic, kind in {"music": "Music", "sport": "Sports"}.items():
        is_kind = np.array([kind in types for types in true.types.to_pylist()])
        ours = (np.array(found.table["topic"].to_pylist()) == topic) & judged
        right = ours & (_share_of_each(found, true[is_kind].photo_column("photo_id")) > 0.5)
        near = [
            distance_km(lat, lon, venue.lat, venue.lon) <= venue.radius_km
            for venue in query.venues
            if venue.topic == topic
        ]
        sought = is_kind & np.any(near, axis=0) & (np.diff(true.offsets) >= 3)
        caught = sought & (_share_of_each(true, found[ours].photo_column("photo_id")) > 0.5)
        yield [topic, *(str(each.sum()) for each in (ours, right, sought, caught))]


def _share_of_each(events: semtype.Events, ids: pa.Array) -> np.ndarray:
    """The share of each event's photos that are among `ids`."""
    listed = pc.is_in(events.photo_column("photo_id"), ids).to_numpy(zero_copy_only=False)
    return means(row_of_each(events.offsets), listed, len(events))


def ablations(data: Path) -> Iterator[list[str]]:
    """The second paper's Table 1: F (%) and NMI for each topic."""
    folder = data / "challenge"
    photos = semtype.read_photos(next(folder.glob("photos.*")))
    truth = semtype.read_assignments(folder / "truth.csv")
    yield ["configuration", *(f"{topic} F / NMI" for topic in semtype.score(truth, truth).topics)]
    for name, switches in _ABLATIONS.items():
        found = semtype.detect_events(photos, folder / "query.toml", **switches)
        topics = semtype.score(found.assignments, truth).topics.values()
        yield [name, *(f"{100 * each.f:.1f} / {each.nmi:.2f}" for each in topics)]


def discovery(data: Path) -> Iterator[list[str]]:
    """`discover` beside two plain groupings, on the challenge and on SED 2013's photos."""
    folder, flickr = data / "challenge", data / "flickr"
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


def variants(data: Path) -> Iterator[list[str]]:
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


def reduced(data: Path) -> Iterator[list[str]]:
    """The challenge with evidence taken away: precision and recall of the photos returned."""
    folder = data / "challenge"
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
    every = real, years, calibration, venues, ablations, discovery, reduced, variants
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables, nargs="?", default="real")
    parser.add_argument("--data", type=Path, default=DATA, help="has real/, flickr/ and challenge/")
    arguments = parser.parse_args()
    if arguments.table != "variants" and not arguments.data.is_dir():
        parser.error(f"no folder {arguments.data}; give --data or set SEMTYPE_DATA")
    header, *rows = tables[arguments.table](arguments.data)
    print(*table_lines(header, rows), sep="\n")


if __name__ == "__main__":
    main()
