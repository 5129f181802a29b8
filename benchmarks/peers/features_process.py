"""A script in place of `semtype features`: load or rebuild a tree, answer equation 8, save.

It is handed the events' locations, so it reads no photos and runs no mean shift.

    python -m benchmarks.peers.features_process tuned|usual PICKLE LOCATIONS OUTPUT K THREADS
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from benchmarks.peers.neighbours import knn_sums, tuned_knn


def main(style: str, stored: str, locations: str, output: str, k: str, threads: str) -> None:
    with Path(stored).open("rb") as file:
        tree_or_points, tags = pickle.load(file)
    queries = np.load(locations)
    if style == "tuned":
        features = tuned_knn(tree_or_points, tags, queries, int(k), int(threads))
    else:
        tree = cKDTree(tree_or_points)
        features = knn_sums(*tree.query(queries, int(k), workers=int(threads)), tags)
    sparse.save_npz(output, features, compressed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
