"""Building the tree and answering equations 7 and 8, in this process."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import napf
import numpy as np
from pykdtree.kdtree import KDTree
from scipy import sparse
from scipy.spatial import cKDTree

from benchmarks.agreement import EDGE_KM, on_the_edge, same_rows, tied_at_k
from benchmarks.harness import Row, Timing, measure, require
from benchmarks.peers import neighbours as peers
from benchmarks.workload import Workload
from semtype.core.arrays import Array
from semtype.core.threads import thread_count
from semtype.corpus.ordering import rows_in_order
from semtype.geo.build import build_tree
from semtype.geo.sphere import unit_vectors
from semtype.geo.tree import Tree, fixed_point

K = 16
SIGMA_KM = 0.047
_POINT_BYTES, _OFFSET_BYTES, _TAG_BYTES, _ENTRY_BYTES = 12, 8, 4, 8


class _Peers:
    """The peers' data and trees, which take minutes to make at full size and so are made once."""

    def __init__(self, workload: Workload) -> None:
        self._ordered_points = workload.points
        order = np.random.default_rng(0).permutation(len(workload.corpus))
        self.points, self.tags = workload.points[order], workload.tag_rows[order]  # as in a file
        self.tags.data = workload.tag_rows.data  # all ones, so one copy will do

    @cached_property
    def usual(self) -> dict[str, tuple[Timing, Any]]:
        builders = {
            "cKDTree": lambda: cKDTree(self.points),
            "napf": lambda: napf.KDT(self.points, nthread=thread_count()),
            "pykdtree": lambda: KDTree(self.points),
        }
        return {name: measure(name, build, budget_s=2) for name, build in builders.items()}

    @cached_property
    def tuned(self) -> cKDTree:
        return peers.tuned_tree(self._ordered_points)


def _peers(workload: Workload) -> _Peers:
    if "peers" not in workload.shared:
        workload.shared["peers"] = _Peers(workload)
    return workload.shared["peers"]


def tree_rows(workload: Workload) -> Iterator[Row]:
    data = _peers(workload)
    ours, our_sum = _our_order(data)
    tuned, (points, *tags) = measure(
        "cKDTree", lambda: peers.tuned_order(data.points, data.tags, thread_count())
    )
    require(our_sum == _checksum(fixed_point(points[:, 0]), *tags), "photos lost their tags")
    del points, tags
    moved = (_POINT_BYTES + _OFFSET_BYTES) * len(data.points) + _TAG_BYTES * data.tags.nnz
    yield Row(
        "build the tree, put points and tags in its order",
        ours,
        tuned=[tuned],
        usual=[replace(t, name=f"{t.name}, tree alone") for t, _ in data.usual.values()],
        target=8,
        agreement="both sides hold the same pairs of point and tags, by checksum",
        traffic_s=workload.bandwidth.seconds(memory=2 * moved),
        details={"tags": data.tags.nnz},
    )


def _our_order(data: _Peers) -> tuple[Timing, int]:
    points, offsets = fixed_point(data.points), data.tags.indptr.astype(np.int64)
    keys = np.random.default_rng(0).bit_generator.random_raw(len(points))

    def order() -> tuple[Tree, Array, Array]:
        tree, rows = build_tree(points, keys)
        return tree, *rows_in_order(offsets, data.tags.indices, rows)

    timing, (tree, *tags) = measure("semtype", order, runs=5, budget_s=20)
    return timing, _checksum(tree.points[:, 0], *tags)


def _checksum(x: Array, offsets: Array, ids: Array) -> int:
    """Depends on which tags each point has, and not on the order of the points."""
    return int((np.add.reduceat(ids, offsets[:-1], dtype=ids.dtype) * x.astype(np.int64)).sum())


def knn_rows(workload: Workload) -> Iterator[Row]:
    data, corpus, threads = _peers(workload), workload.corpus, thread_count()
    lat, lon = workload.queries(workload.scaled(200_000))
    queries = unit_vectors(lat, lon)
    ours, found = measure("semtype", lambda: corpus.nearest_documents(lat, lon, k=K), runs=5)

    expected_km = peers.km(data.tuned.query(queries, K, workers=threads)[0])
    error_km = np.abs(corpus.neighbour_rows(lat, lon, k=K).km - expected_km.ravel()).max()
    require(error_km < EDGE_KM, f"neighbours' distances are off by {error_km} km")
    tied = tied_at_k(data.tuned, queries, K)
    check = partial(same_rows, found, open_rows=tied, neighbours=K)
    trees = {name: tree for name, (_, tree) in data.usual.items()}

    def with_napf() -> tuple[Array, Array]:
        squared, rows = trees["napf"].knn_search(queries, K)
        return np.sqrt(squared), rows

    searches = {
        "cKDTree": lambda: trees["cKDTree"].query(queries, K, workers=threads),
        "napf": with_napf,
        "pykdtree": lambda: trees["pykdtree"].query(queries, K),
    }
    tags, tree = workload.tag_rows, data.tuned
    tuned = _checked("cKDTree", lambda: peers.tuned_knn(tree, tags, queries, K, threads), check)
    usual = [
        _checked(name, lambda s=search: peers.knn_sums(*s(), data.tags), check)
        for name, search in searches.items()
    ]
    yield Row(
        f"equation 8, k = {K}, {len(lat):,} points, to a finished CSR",
        ours,
        tuned=[tuned],
        usual=usual,
        target=6,
        agreement=f"all distances within {1e6 * error_km:.0f} mm; equal rows for the "
        f"{(~tied).sum():,} points with no tie at the k-th distance",
        traffic_s=_query_traffic_s(workload, K * len(lat), found),
    )


def gaussian_rows(workload: Workload) -> Iterator[Row]:
    data, corpus, threads = _peers(workload), workload.corpus, thread_count()
    lat, lon = workload.queries(workload.scaled(2_000))
    queries, reach = unit_vectors(lat, lon), peers.chord(2 * SIGMA_KM)
    ours, found = measure(
        "semtype", lambda: corpus.nearest_documents(lat, lon, sigma_km=SIGMA_KM), runs=5
    )
    tags, tree = workload.tag_rows, data.tuned
    counts = tree.query_ball_point(queries, reach, return_length=True, workers=threads)
    edge = on_the_edge(tree, queries, 2 * SIGMA_KM)
    check = partial(same_rows, found, open_rows=edge, neighbours=counts)
    trees = {name: tree for name, (_, tree) in data.usual.items()}
    searches = {
        "cKDTree": lambda: trees["cKDTree"].query_ball_point(queries, reach, workers=threads),
        "napf": lambda: trees["napf"].radius_search(queries, reach**2, False)[0],
    }
    tuned = _checked(
        "cKDTree", lambda: peers.tuned_gaussian(tree, tags, queries, SIGMA_KM, threads), check
    )
    rest = data.points, queries, data.tags, SIGMA_KM
    usual = [
        _checked(name, lambda s=search: peers.gaussian_sums(s(), *rest), check)
        for name, search in searches.items()
    ]
    yield Row(
        f"equation 7, sigma = {1000 * SIGMA_KM:.0f} m, {len(lat):,} points",
        ours,
        tuned=[tuned],
        usual=usual,
        target=12,
        agreement=f"equal rows for the {(~edge).sum():,} points with no photo right at the cut",
        traffic_s=_query_traffic_s(workload, counts.sum(), found),
        details={"mean neighbours": round(counts.mean()), "median": round(np.median(counts))},
    )


def _checked(name: str, work: Callable[[], sparse.csr_array], check: Callable[..., None]) -> Timing:
    timing, theirs = measure(name, work, runs=5, budget_s=3)
    check(theirs, name)
    return timing


def _query_traffic_s(workload: Workload, neighbours: int, result: sparse.csr_array) -> float:
    """Read each neighbour's point and tags, and write the result."""
    photo_bytes = (
        _POINT_BYTES + _OFFSET_BYTES + _TAG_BYTES * workload.tag_rows.nnz / workload.photos
    )
    return workload.bandwidth.seconds(memory=neighbours * photo_bytes + _ENTRY_BYTES * result.nnz)


ROWS = {"tree": tree_rows, "knn": knn_rows, "gaussian": gaussian_rows}
