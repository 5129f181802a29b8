"""Events' types as a matrix, and the evidence that counts of them give."""

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, list_parts, row_of_each
from semtype.text.vocabulary import encode


def label_matrix(types: pa.Array) -> tuple[Array, pa.Array]:
    """Lists of types as a boolean (events x types) matrix, and the sorted names of its columns."""
    offsets, flat = list_parts(types)
    ids, names = encode(flat)
    labels = np.zeros((len(types), len(names)), bool)
    labels[row_of_each(offsets), ids] = True
    return labels, names


def main_types(labels: Array, frequency: Array) -> Array:
    """The column of each event's type that has the highest `frequency`: the paper's one class."""
    return (labels * frequency).argmax(axis=1)


def log_odds_gain(inside: Array, total: Array, prior: Array, smoothing: float) -> Array:
    """How far `inside` cases of `total` move the log-odds of a type away from its `prior`.

    The prior counts as `smoothing` cases, so that no cases give 0 and a few give little.
    """
    prior = np.clip(prior, 1e-6, 1 - 1e-6).astype(inside.dtype)
    ratio = inside / (smoothing * prior) + 1
    ratio /= np.maximum(total - inside, 0) / (smoothing * (1 - prior)) + 1
    return np.log(ratio, out=ratio)
