"""Whether a venue had an event on a night, and at what hour, from who was there when.

A night's photographers are a Poisson process. Each hypothesis (an hour, a length and a crowd) is
weighed against no event at all, so one sightseer does not make an event and a crowd does.
"""

import datetime as dt
import math

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.jit import kernel
from semtype.core.query import ScheduledEvent
from semtype.detect.clocks import DAWN_HOUR, DAY, EXACT, night_of
from semtype.detect.schedule import hours_at, last_day

# The hypotheses: the hour around which outings centre, for a show and for a whole day's event.
_SHOW_HOURS, _LONG_HOURS = np.arange(DAWN_HOUR + 0.5, DAWN_HOUR + 24), np.arange(12.0, 25, 3)
CENTRES = np.concatenate([_SHOW_HOURS, _LONG_HOURS])
_IS_LONG = np.arange(len(CENTRES)) >= len(_SHOW_HOURS)
_SPREADS = np.where(_IS_LONG, 3.0, 0.9)
_CROWDS = frozen([1.5, 5, 16, 60, 400, 4000], float)
_CROWD_SHARES = frozen([0.5, 0.33, 0.14, 0.025, 0.004, 0.001])
# The shares of clocks that are right, some hours off, and a day off.
_RIGHT, _HOURS_OFF, _DAY_OFF = 0.9, 0.07, 0.03
UPLOAD_NIGHTS = 7  # how long before its upload a photo with no usable date is sought


def usual_hours() -> Array:
    """The hypotheses' shares where nothing is known: any waking hour."""
    return _with_long_share(np.where((CENTRES > 9) & (CENTRES < 26), 1, 0.15), 0.05)


def scheduled_nights(entry: ScheduledEvent) -> list[tuple[int, Array | None]]:
    """Each night of an entry, with the hypotheses' shares if the entry tells them."""
    opens = hours_at(entry.date, entry.time or dt.time(12))
    closes = hours_at(last_day(entry), entry.closes.time() if entry.closes else dt.time(23))
    if entry.end is None:
        closes = opens + 2
    first, last = night_of(np.array([opens, max(closes - 2, opens)])).tolist()
    if last > first:
        return [(night, _with_long_share(usual_hours(), 0.7)) for night in range(first, last + 1)]
    if entry.time is None:
        return [(first, None)]
    length = closes - opens if entry.closes else 2
    late = CENTRES - (opens + length / 2 - 24 * first)
    near = np.exp(-((late / np.where(_IS_LONG, 3, 1)) ** 2) / 2) + 0.001
    return [(first, _with_long_share(near, 0.8 if length > 6 else 0.03))]


def _with_long_share(weights: Array, share: float) -> Array:
    totals = np.where(_IS_LONG, weights[_IS_LONG].sum(), weights[~_IS_LONG].sum())
    return weights / totals * np.where(_IS_LONG, share, 1 - share)


def smoothed(weights: Array) -> Array:
    """Rows of weights on the hypotheses, each spread over neighbouring hours of its length."""
    near = np.exp(-(((CENTRES[:, None] - CENTRES) / 1.3) ** 2) / 2) * (
        _IS_LONG[:, None] == _IS_LONG
    )
    return np.einsum("ij,jk", weights, near / near.sum(axis=1, keepdims=True))


def by_hour_of_day(shares: Array) -> Array:
    """Rows of shares of the hypotheses as shares of outings in the hours 0 to 23."""
    hours = np.arange(-24, 72) + 0.5
    by_hour = densities(hours, np.full(len(hours), EXACT)).reshape(4, 24, -1).sum(axis=0)
    return np.einsum("ij,kj", shares, by_hour)


def densities(hours: Array, precision: Array) -> Array:
    """For outings at these hours after a night's midnight: their density under each hypothesis."""
    late = hours[:, None] - CENTRES
    wrong_day = np.abs(late) - 24
    spread = _RIGHT * np.exp(-((late / _SPREADS) ** 2) / 2) + _DAY_OFF / 2 * np.exp(
        -((wrong_day / _SPREADS) ** 2) / 2
    )
    exact = spread / (_SPREADS * math.sqrt(2 * math.pi)) + _HOURS_OFF * (np.abs(late) < 12) / 24
    days = (hours // 24)[:, None]
    after_midnight = np.clip(0.5 + (CENTRES - 24) / 4, 0.03, 0.9)
    dated = np.select([days == 0, days == 1], [0.97 - after_midnight, after_midnight], 0.03) / 24
    sent = (late > 0) * np.exp(-np.abs(late) / 72) / 72
    return np.select([precision[:, None] == EXACT, precision[:, None] == DAY], [exact, dated], sent)


def weigh_nights(
    offsets: Array, density: Array, strength: Array, hours: Array, happens: Array
) -> tuple[Array, Array]:
    """Each pair's expected rate of attendance, judged without it, and each night's posterior.

    Night `i` has the pairs from `offsets[i]` on. `strength` is how much better, time aside, the
    event explains the outing than all else. The posterior's rows sum to P(there was an event).
    """
    rates, posterior = np.empty(len(strength)), np.empty(hours.shape)
    density, strength, hours, happens = (
        frozen(a, float) for a in (density, strength, hours, happens)
    )
    _weigh(
        frozen(offsets), density, strength, hours, happens, _CROWDS, _CROWD_SHARES, rates, posterior
    )
    return rates, posterior


@kernel
def _weigh(
    offsets: Array, density: Array, strength: Array, hours: Array, happens: Array, crowds: Array,
    crowd_shares: Array, rates: Array, posterior: Array,
) -> None:  # fmt: skip
    weights = np.empty((hours.shape[1], len(crowds)))
    for night in range(len(happens)):
        begin, stop = offsets[night], offsets[night + 1]
        sizes = 1  # crowds far above the number of candidates have no chance
        while sizes < len(crowds) and crowds[sizes] < 100 + 4 * (stop - begin):
            sizes += 1
        top = nothing = math.log1p(-happens[night])
        for hour in range(hours.shape[1]):
            for size in range(sizes):
                prior = happens[night] * hours[night, hour] * crowd_shares[size]
                log, product = math.log(prior) - crowds[size], 1.0
                for pair in range(begin, stop):
                    product *= 1 + crowds[size] * density[pair, hour] * strength[pair]
                    if product > 1e100:
                        log, product = log + math.log(product), 1.0
                weights[hour, size] = log + math.log(product)
                top = max(top, weights[hour, size])
        total = nothing = math.exp(nothing - top)
        for hour in range(hours.shape[1]):
            posterior[night, hour] = 0
            for size in range(sizes):
                weights[hour, size] = math.exp(weights[hour, size] - top)
                posterior[night, hour] += weights[hour, size]
            total += posterior[night, hour]
        for hour in range(hours.shape[1]):
            posterior[night, hour] /= total
        for pair in range(begin, stop):
            expected, without = 0.0, nothing
            for hour in range(hours.shape[1]):
                for size in range(sizes):
                    rate = crowds[size] * density[pair, hour]
                    weight = weights[hour, size] / (1 + rate * strength[pair])
                    expected, without = expected + weight * rate, without + weight
            rates[pair] = expected / without
