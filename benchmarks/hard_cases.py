"""Inputs that make naive code quadratic, or fill its memory."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.commands import features_command
from benchmarks.harness import Row, measure, measure_process, require
from benchmarks.neighbourhoods import SIGMA_KM, K
from benchmarks.workload import Workload
from semtype.core.tables import Photos
from semtype.corpus.corpus import Corpus
from semtype.geo.locations import locate_groups
from semtype.synthetic.corpus import corpus_batches
from semtype.synthetic.events import make_events
from semtype.synthetic.world import scatter

_LAT, _LON = 48.858, 2.294


def pile_rows(workload: Workload) -> Iterator[Row]:
    count, path = workload.scaled(1_000_000), workload.folder / "pile.h5"
    table = pa.Table.from_batches(corpus_batches(workload.world, count)).select(
        ["photo_id", "tags"]
    )
    table = table.append_column("lat", [np.full(count, _LAT)])
    photos = Photos(table.append_column("lon", [np.full(count, _LON)]))
    timing, corpus = measure("semtype", lambda: Corpus.build(photos, path))
    require(len(corpus) == count, "the pile lost photos")
    yield Row(f"index {count:,} photos on one point", timing)

    for points, search in ((200_000, {"k": K}), (200, {"sigma_km": SIGMA_KM})):
        points, random = workload.scaled(points), workload.world.random("pile")
        lat, lon = scatter(random, np.full(points, _LAT), np.full(points, _LON), 0.01)
        timing, _ = measure("semtype", lambda: corpus.nearest_documents(lat, lon, **search))  # noqa: B023
        yield Row(
            f"equation {8 if 'k' in search else 7} beside that pile, {points:,} points", timing
        )


def large_event_rows(workload: Workload) -> Iterator[Row]:
    count, random = workload.scaled(100_000), workload.world.random("large event")
    here = np.full(count, _LAT), np.full(count, _LON)
    shapes = {
        "at one venue": scatter(random, *here, 0.1),
        "across a city": scatter(random, *here, random.lognormal(np.log(4), 0.8, count)),
        "along a 500 km track": scatter(
            random, here[0] + np.linspace(0, 4.5, count), here[1], 0.02
        ),
    }
    offsets = np.array([0, count])
    for shape, (lat, lon) in shapes.items():
        for method in ("meanshift-all", "median"):
            timing, found = measure(
                "semtype",
                lambda: locate_groups(lat, lon, offsets, method=method),  # noqa: B023
            )
            work = f"{method} of {count:,} photos {shape}"
            yield Row(work, timing, details={"locations": len(found.lat)})


def wide_rows(workload: Workload) -> Iterator[Row]:
    lat, lon = workload.queries(10_000)
    _, cell, counts = np.unique(
        lat.round(1) + 1j * lon.round(1), return_inverse=True, return_counts=True
    )
    dense, corpus = np.flatnonzero(cell == counts.argmax())[:20], workload.corpus
    timing, found = measure(
        "semtype", lambda: corpus.nearest_documents(lat[dense], lon[dense], sigma_km=5)
    )
    work = f"equation 7, sigma = 5 km, {len(dense)} points in the densest city"
    yield Row(work, timing, details={"distinct tags a point": found.nnz // len(dense)})


def single_point_rows(workload: Workload) -> Iterator[Row]:
    path, corpus = workload.corpus_path, workload.corpus
    points = list(zip(*workload.queries(workload.scaled(1_000)), strict=True))
    timing, _ = measure("semtype", lambda: [corpus.nearest_documents(*p, k=K) for p in points])
    yield Row(
        f"equation 8, {len(points):,} calls of one point each",
        timing,
        details={"microseconds a call": 1e6 * timing.seconds / len(points)},
    )
    timing, _ = measure("semtype", lambda: Corpus.open(path).nearest_documents(*points[0], k=K))
    yield Row("open the corpus and answer one point", timing)


def filter_rows(workload: Workload) -> Iterator[Row]:
    corpus, (lat, lon) = workload.corpus, workload.queries(workload.scaled(200_000))
    if "taken" not in corpus.arrays:
        return
    times = np.sort(corpus.arrays["taken"].view("datetime64[s]"))
    times = times[~np.isnat(times)]
    # The longest pause lies inside most nodes' spans of time, so those cannot rule it out.
    middle = times[len(times) // 3 : 2 * len(times) // 3 + 2]
    pause = np.diff(middle).argmax()
    filters = {
        "no filter": {},
        "a filter that keeps half": {"before": times[len(times) // 2]},
        "a filter that keeps none": {"after": middle[pause] + 1, "before": middle[pause + 1]},
    }
    unfiltered_s = 0.0
    for name, bounds in filters.items():
        search = partial(corpus.nearest_documents, k=K, **bounds)
        search(lat[:1], lon[:1])
        timing, _ = measure("semtype", partial(search, lat, lon))
        unfiltered_s = unfiltered_s or timing.seconds
        details = {"times as long as with none": timing.seconds / unfiltered_s}
        yield Row(f"equation 8, {len(lat):,} points, {name}", timing, details=details)
    timing, _ = measure("semtype", partial(corpus.neighbour_rows, lat, lon, k=K))
    yield Row(f"`neighbour_rows`, k = {K}, {len(lat):,} points", timing)


def many_events_rows(workload: Workload) -> Iterator[Row]:
    events = make_events(workload.world, workload.scaled(1_000_000), most_photos=3)
    work = f"`semtype features` to .h5, {len(events):,} events of {len(events.photos):,} photos"
    command = features_command(workload, events, workload.folder / "features.h5")
    yield Row(work, measure_process("semtype", command, runs=2))


ROWS = {
    "pile": pile_rows,
    "large-event": large_event_rows,
    "wide": wide_rows,
    "filters": filter_rows,
    "single-point": single_point_rows,
    "many-events": many_events_rows,
}
