"""Which points each query may find, by their time and their user. The tree's walk applies it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from semtype.core.arrays import Array, frozen, offsets_of, take_rows
from semtype.core.intrinsics import element
from semtype.core.jit import device


class Windows(NamedTuple):
    """Query `i` may find the points with `after[i] <= times < before[i]`.

    `spans` holds the least and greatest time under each node, so that a walk can pass it by.
    """

    times: Array
    spans: Array
    after: Array
    before: Array


class Excluded(NamedTuple):
    """Query `i` may not find the points whose user is in the sorted list `lists[i]`.

    List `j` is `values[offsets[j]:offsets[j + 1]]`.
    """

    users: Array
    offsets: Array
    values: Array
    lists: Array


class Candidates(NamedTuple):
    """Query `i` need only try `order[starts[j]:stops[j]]` for each of its ranges `j`."""

    order: Array
    offsets: Array
    starts: Array
    stops: Array

    def counts(self) -> Array:
        return np.diff(offsets_of(self.stops - self.starts)[self.offsets])


class Filter(NamedTuple):
    """`sorted_by("times")` or `("users")` gives the rows in that order, and their values."""

    windows: Windows | None = None
    excluded: Excluded | None = None
    sorted_by: Callable[[str], tuple[Array, Array]] | None = None

    def take(self, queries: Array | slice) -> "Filter":
        """The filter of these queries."""
        windows, excluded, _ = self
        if windows is not None:
            after, before = frozen(windows.after[queries]), frozen(windows.before[queries])
            windows = windows._replace(after=after, before=before)
        if excluded is not None:
            excluded = excluded._replace(lists=frozen(excluded.lists[queries]))
        return Filter(windows, excluded, self.sorted_by)

    def candidates(self) -> list[Candidates]:
        """For each condition, the points that meet it, found without the tree."""
        windows, excluded, sorted_by = self
        found = []
        if sorted_by and windows is not None:
            order, times = sorted_by("times")
            starts, stops = times.searchsorted(windows.after), times.searchsorted(windows.before)
            offsets = np.arange(len(starts) + 1)
            found.append(Candidates(order, offsets, starts, np.maximum(starts, stops)))
        if sorted_by and excluded is not None:
            order, users = sorted_by("users")
            offsets, positions = take_rows(excluded.offsets, excluded.lists)
            firsts, ends = (users.searchsorted(excluded.values, side) for side in ("left", "right"))
            starts = np.insert(ends[positions], offsets[:-1], 0)  # the gaps between the users
            stops = np.insert(firsts[positions], offsets[1:], len(users))
            found.append(Candidates(order, offsets + np.arange(len(offsets)), starts, stops))
        return found


# Numba compiles a kernel apart for each of these arguments that is None, without its test.


@device
def node_passes(windows: Windows | None, query: int, node: int) -> bool:
    """Whether a point under this node may lie in the query's window."""
    if windows is None:
        return True
    early_enough = element(windows.spans, 2 * node) < element(windows.before, query)
    return early_enough & (element(windows.spans, 2 * node + 1) >= element(windows.after, query))


@device
def row_passes(windows: Windows | None, excluded: Excluded | None, query: int, row: int) -> bool:
    """Whether the query may find this point."""
    passes = True
    if windows is not None:
        time = element(windows.times, row)
        passes = (element(windows.after, query) <= time) & (time < element(windows.before, query))
    if excluded is not None:
        user, which = element(excluded.users, row), element(excluded.lists, query)
        first = element(excluded.offsets, which)
        count = element(excluded.offsets, which + 1) - first
        while count > 1:  # a binary search with no branch on the user
            half = count >> 1
            first += half * (element(excluded.values, first + half) <= user)
            count -= half
        passes &= count == 0 or element(excluded.values, first) != user
    return passes
