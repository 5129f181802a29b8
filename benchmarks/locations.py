"""Mean shift over the located events."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, measure, require
from benchmarks.peers import meanshift as peers
from benchmarks.workload import Workload
from semtype.core.threads import thread_count
from semtype.geo.locations import Locations, locate_groups
from semtype.geo.sphere import km_between, unit_vectors

_BANDWIDTH_KM = 2.5
_USUAL_SHARE = 0.05


def meanshift_rows(workload: Workload) -> Iterator[Row]:
    events = workload.located_events
    lat, lon = events.photo_values("lat"), events.photo_values("lon")
    groups = [(lat[a:b], lon[a:b]) for a, b in pairwise(events.offsets)]
    groups = [(lat[np.isfinite(lat)], lon[np.isfinite(lat)]) for lat, lon in groups]

    def each(shift: Callable[..., Any], some: list[Any], threads: int) -> list[Any]:
        with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda group: shift(*group, _BANDWIDTH_KM), some))

    ours, found = measure("semtype", lambda: locate_groups(lat, lon, events.offsets), runs=10)
    # Most events are small and hold the GIL, so one thread may beat several.
    tuned = [
        measure(f"NumPy, threads = {n}", lambda n=n: each(peers.with_numpy, groups, n), budget_s=5)
        for n in sorted({1, thread_count()})
    ]
    # Every twentieth event by size, so that the sample has the sizes of the whole.
    step = round(1 / _USUAL_SHARE)
    sample = sorted(groups, key=lambda group: len(group[0]))[min(step, len(groups)) // 2 :: step]
    usual, _ = measure("scikit-learn", lambda: each(peers.with_scikit_learn, sample, 1), runs=1)
    yield Row(
        f"mean shift, {len(events):,} events",
        ours,
        tuned=[timing for timing, _ in tuned],
        usual=[usual.scaled_from(len(sample) / len(groups))],
        target=50,
        agreement=_check(found, tuned[0][1]),
        traffic_s=workload.bandwidth.seconds(memory=lat.nbytes + lon.nbytes),
        details={"geotagged photos": int(np.isfinite(lat).sum()), "modes": len(found.lat)},
    )


def _check(found: Locations, expected: list[tuple[np.ndarray, np.ndarray]]) -> str:
    vectors, worst_km = unit_vectors(found.lat, found.lon), 0.0
    for (start, stop), (modes, weights) in zip(pairwise(found.offsets), expected, strict=True):
        require(stop - start == len(modes), "mean shift: an event's number of modes differs")
        apart_km = km_between(vectors[start:stop, None], modes)
        worst_km = max(worst_km, apart_km.min(axis=1).max())
        same = np.allclose(found.weight[start:stop], weights[apart_km.argmin(axis=1)])
        require(same, "mean shift: an event's weights differ")
    require(worst_km < 0.001, f"mean shift: modes are {1000 * worst_km:.1f} m apart")
    return f"equal weights, and modes within {1e6 * worst_km:.1f} mm of NumPy's"


ROWS = {"meanshift": meanshift_rows}
