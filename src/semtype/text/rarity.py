"""How much a term says, by how few documents have it."""

import numpy as np
from numpy.typing import ArrayLike

from semtype.core.arrays import Array


def idf(having: ArrayLike, documents: ArrayLike) -> Array:
    """scikit-learn's smoothed inverse document frequency: 1 for a term that all of them have."""
    return np.log(np.add(documents, 1) / np.add(having, 1)) + 1
