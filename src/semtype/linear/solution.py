"""What the learners return, and what one fit hands to the next."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semtype.core.arrays import Array


class Linear(NamedTuple):
    """A linear function for each class."""

    weights: Array  # (columns x classes)
    intercepts: Array

    @classmethod
    def joined(cls, parts: Iterable["Linear"]) -> "Linear":
        """The classes of several, side by side."""
        first, *others = parts
        return cls(*map(np.hstack, zip(first, *others, strict=True))) if others else first


@dataclass
class WarmStart:
    """Passed to a series of fits, it starts each from the solution of the last.

    They must have the same targets and columns. Each still stops at its own tolerance, and the
    closer their rows are, the sooner.
    """

    duals: Array | None = None  # an SVM's, (rows x classes)
    solution: Linear | None = None  # a logistic regression's
