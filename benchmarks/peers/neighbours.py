"""Equations 7 and 8 with other KD-trees and SciPy's sparse product. Imports no semtype."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

RADIUS_KM = 6371.0088
# Chunks a thread. Each sparse product clears scratch arrays as wide as the vocabulary, so few.
_CHUNKS = 4


def vectors(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    lat, lon = np.radians(lat), np.radians(lon)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def km(chords: np.ndarray) -> np.ndarray:
    return 2 * RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1))


def chord(distance_km: float) -> float:
    return 2 * np.sin(distance_km / (2 * RADIUS_KM))


def sums(
    lengths: np.ndarray, rows: np.ndarray, weights: np.ndarray, tags: sparse.csr_array
) -> sparse.csr_array:
    """A unit row for each list of neighbours: their tag rows, weighed and added up."""
    index = tags.indices.dtype  # or SciPy would convert the whole corpus for each product
    offsets = np.r_[0, np.cumsum(lengths)].astype(index)
    parts = weights.astype(np.float32).ravel(), rows.astype(index).ravel(), offsets
    result = sparse.csr_array(parts, shape=(len(lengths), tags.shape[0])) @ tags
    sizes = np.diff(result.indptr)
    squares = np.add.reduceat(result.data**2, result.indptr[:-1][sizes > 0])
    result.data /= np.repeat(np.sqrt(squares), sizes[sizes > 0])
    return result


def knn_sums(chords: np.ndarray, rows: np.ndarray, tags: sparse.csr_array) -> sparse.csr_array:
    """Equation 8."""
    return sums(np.full(len(rows), rows.shape[1]), rows, 1 / (1 + km(chords)), tags)


def gaussian_sums(
    found: Any, points: np.ndarray, queries: np.ndarray, tags: sparse.csr_array, sigma_km: float
) -> sparse.csr_array:
    """Equation 7, from the lists of rows that `query_ball_point` gives."""
    lengths = np.array([len(rows) for rows in found])
    rows = np.fromiter(chain.from_iterable(found), np.int64, lengths.sum())
    chords = np.linalg.norm(points[rows] - np.repeat(queries, lengths, axis=0), axis=1)
    return sums(lengths, rows, np.exp(-0.5 * (km(chords) / sigma_km) ** 2), tags)


def tuned_tree(points: np.ndarray) -> cKDTree:
    """Sliding-midpoint cuts and no tight boxes: the quickest to build, and no slower to search."""
    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


def tuned_order(
    points: np.ndarray, tags: sparse.csr_array, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Build the tree, and put points, tag offsets and tag ids in its order, on all threads."""
    order = tuned_tree(points).indices
    offsets = np.zeros(len(order) + 1, tags.indptr.dtype)
    np.cumsum(np.diff(tags.indptr)[order], out=offsets[1:])
    ordered_points, ids = np.empty_like(points), np.empty_like(tags.indices)

    def move(start: int) -> None:
        rows = order[start : start + 65_536]
        stop = start + len(rows)
        np.take(points, rows, axis=0, out=ordered_points[start:stop], mode="clip")
        # The routine behind `tags[rows]`, here writing in place, and moving the ids alone.
        source, target = tags.indices, ids[offsets[start] : offsets[stop]]
        rows = rows.astype(ids.dtype)
        sparse._sparsetools.csr_row_index(
            len(rows), rows, tags.indptr, source, source, target, target
        )

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(move, range(0, len(order), 65_536)))
    return ordered_points, offsets, ids


def tuned_knn(
    tree: cKDTree, tags: sparse.csr_array, queries: np.ndarray, k: int, threads: int
) -> sparse.csr_array:
    """Equation 8 over points and tags in tree order."""
    return _in_chunks(lambda part: knn_sums(*tree.query(part, k), tags), queries, threads)


def tuned_gaussian(
    tree: cKDTree, tags: sparse.csr_array, queries: np.ndarray, sigma_km: float, threads: int
) -> sparse.csr_array:
    """Equation 7 likewise. Unlike `query_ball_point`, this search makes no Python lists."""
    reach = chord(2 * sigma_km)

    def answer(part: np.ndarray) -> sparse.csr_array:
        found = [
            cKDTree(query[None]).sparse_distance_matrix(tree, reach, output_type="ndarray")
            for query in part
        ]
        rows = np.concatenate([pairs["j"] for pairs in found], dtype=tags.indices.dtype)
        chords = np.concatenate([pairs["v"] for pairs in found], dtype=np.float32)
        weights = np.exp(-0.5 * (km(chords) / sigma_km) ** 2)
        return sums(np.array([len(pairs) for pairs in found]), rows, weights, tags)

    return _in_chunks(answer, queries, threads)


def _in_chunks(
    answer: Callable[[np.ndarray], sparse.csr_array], queries: np.ndarray, threads: int
) -> sparse.csr_array:
    """Answer on a thread pool, in spatial order for the cache's sake."""
    order = tuned_tree(queries).indices
    chunks = np.array_split(queries[order], min(_CHUNKS * threads, len(queries)))
    with ThreadPoolExecutor(threads) as pool:
        parts = list(pool.map(answer, chunks))
    return sparse.vstack(parts, format="csr")[np.argsort(order)]
