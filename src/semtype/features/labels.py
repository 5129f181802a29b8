"""Events' types as a matrix."""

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
