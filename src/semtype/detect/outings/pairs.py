"""The few pairs of outings that are worth comparing: neighbours in time with a key in common."""

import numpy as np

from semtype.core.arrays import Array
from semtype.core.segments import members, starts_of_runs


def by_keys_and_time(outings: Array, hours: Array, *keys: Array) -> Array:
    """The order that sorts items by keys (numbered densely), then by their outings' `hours`."""
    ranks = np.empty(len(hours), np.int64)
    ranks[np.argsort(hours, kind="stable")] = np.arange(len(hours))
    order = members(ranks[outings], len(hours))[1]
    for each in reversed(keys):
        order = order[members(each[order], each.max(initial=0) + 1)[1]]
    return order


def neighbours_in_time(
    keys: Array, outings: Array, hours: Array, count: int, reach_hours: float
) -> Array:
    """Pairs (2 x n) of each outing and the next `count` with its key, if within reach."""
    order = by_keys_and_time(outings, hours, keys)
    keys, outings = keys[order], outings[order]
    hours = hours[outings]
    pairs = []
    for step in range(1, count + 1):
        near = (keys[step:] == keys[:-step]) & (hours[step:] - hours[:-step] <= reach_hours)
        pairs.append(np.stack([outings[:-step][near], outings[step:][near]]))
    return np.concatenate(pairs, axis=1)


def neighbours_among(
    keys: Array, outings: Array, hours: Array, is_marked: Array, reach_hours: float
) -> Array:
    """Pairs of each outing and the marked ones with its key that come before and after it."""
    order = by_keys_and_time(outings, hours, keys)
    pairs = []
    for items in (order, order[::-1]):
        latest = np.maximum.accumulate(
            np.where(is_marked[outings[items]], np.arange(len(items)), 0)
        )
        ends = np.stack([items, items[latest]])
        is_near = np.ptp(hours[outings[ends]], axis=0) <= reach_hours
        pairs.append(outings[ends[:, is_near & (keys[ends[0]] == keys[ends[1]])]])
    return np.concatenate(pairs, axis=1)


def pair_keys(pairs: Array) -> Array:
    """One number for each pair, whichever comes first."""
    return (np.minimum(*pairs) << 32) + np.maximum(*pairs)


def distinct(pairs: Array) -> Array:
    """Each pair of two different items once, in order."""
    keys = np.sort(pair_keys(pairs)[pairs[0] != pairs[1]])
    keys = keys[starts_of_runs(keys)]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF])
