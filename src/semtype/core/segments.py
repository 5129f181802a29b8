"""Reductions over labelled items: sums, quantiles, the best of each group, connected components.

`labels` gives each item's group, from 0 to `count - 1`. Items with a negative label are in none.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from semtype.core.arrays import Array, frozen, offsets_of
from semtype.core.jit import device, kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def sums(labels: Array, values: Array | None, count: int) -> Array:
    """Each group's sum of `values` (numbers or rows of numbers), or its size if they are None."""
    if values is not None and values.ndim > 1:
        return np.stack([sums(labels, column, count) for column in values.T], axis=1)
    totals = np.bincount(np.maximum(labels + 1, 0), values, count + 1)[1:]
    return totals if values is None else totals.astype(float, copy=False)


def means(labels: Array, values: Array, count: int, weights: Array | None = None) -> Array:
    """Each group's weighted mean; 0 for a group with no weight."""
    totals = sums(labels, weights, count)
    weighted = sums(labels, values if weights is None else values * weights, count)
    return weighted / np.where(totals > 0, totals, 1)


def maxima(labels: Array, values: Array, count: int, empty: float = 0.0) -> Array:
    """Each group's largest value, or `empty` if it has none."""
    return np.append(values, empty)[best_of(labels, values, count)]


def distinct_counts(labels: Array, values: Array, count: int) -> Array:
    """How many different `values` (integers of up to 32 bits) each group has."""
    pairs = np.sort((labels.astype(np.int64) << 32) | (values.astype(np.int64) & 0xFFFFFFFF))
    return sums(pairs[starts_of_runs(pairs)] >> 32, None, count)


def starts_of_runs(values: Array) -> Array:
    """Which values differ from the one before."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def members(labels: Array, count: int) -> tuple[Array, Array]:
    """The groups as a ragged array: offsets, and the items group after group in their own order."""
    offsets = offsets_of(sums(labels, None, count))
    items = np.empty(offsets[-1], np.int64)
    _fill_groups(frozen(labels, np.int64), offsets.copy(), items)
    return offsets, items


def quantiles(labels: Array, values: Array, count: int, shares: ArrayLike) -> Array:
    """A row for each of `shares`: each group's value of rank `share * size`, counted from 0.

    NaN values are left out, and a group with no others gets NaN.
    """
    labels = np.where(np.isnan(values), -1, labels)
    by_value = np.argsort(values)
    offsets, items = members(labels[by_value], count)
    sizes = np.diff(offsets)
    ranks = np.minimum((np.reshape(shares, (-1, 1)) * sizes).astype(np.int64), sizes - 1)
    return np.append(values[by_value[items]], np.nan)[np.where(sizes, offsets[:-1] + ranks, -1)]


def best_of(labels: Array, values: Array, count: int) -> Array:
    """The position of each group's largest value (the first of equals), or -1 if it has none."""
    best = np.full(count, -1)
    if len(labels) and labels.max() >= count:
        raise IndexError(f"labels must be below {count}")
    _best_of(frozen(labels, np.int64), frozen(values, np.float64), best)
    return best


def components(first: Array, second: Array, count: int) -> Array:
    """Label `count` items so that `first[i]` and `second[i]` share a label.

    Components are numbered in the order of their first items.
    """
    links = frozen([first, second], np.int64)
    if links.size and not 0 <= links.min() <= links.max() < count:
        raise IndexError(f"links must join items from 0 to {count - 1}")
    labels = np.arange(count)
    _connect(links, labels)
    return labels


def components_by_key(items: Array, keys: Array, count: int) -> Array:
    """`components` in which items that hold the same key are linked: `items[i]` holds `keys[i]`."""
    order = np.argsort(keys)
    items, tied = items[order], ~starts_of_runs(keys[order])[1:]
    return components(items[:-1][tied], items[1:][tied], count)


def indicator(labels: Array, count: int, weights: Array | None = None) -> "csr_array":
    """The matrix that adds up the rows of a sparse matrix by label: `indicator(...) @ rows`."""
    from scipy.sparse import csr_array

    offsets, items = members(labels, count)
    values = np.ones(len(items)) if weights is None else weights[items]
    return csr_array((values, items, offsets), shape=(count, len(labels)))


@kernel
def _fill_groups(labels: Array, filled: Array, items: Array) -> None:
    for item in range(len(labels)):
        if labels[item] >= 0:
            items[filled[labels[item]]] = item
            filled[labels[item]] += 1


@kernel
def _best_of(labels: Array, values: Array, best: Array) -> None:
    for item in range(len(labels)):
        group = labels[item]
        if group >= 0 and (best[group] < 0 or values[item] > values[best[group]]):
            best[group] = item


@device
def _root(parents: Array, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _connect(links: Array, parents: Array) -> None:
    """Union-find in which a parent is never above its child, so one pass can number the roots."""
    for link in range(links.shape[1]):
        first, second = _root(parents, links[0, link]), _root(parents, links[1, link])
        parents[max(first, second)] = min(first, second)
    count = 0
    for item in range(len(parents)):
        is_root = parents[item] == item
        parents[item] = count if is_root else parents[parents[item]]
        count += is_root
