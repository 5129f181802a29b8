"""Habits: the words that a person puts on everything, which say little about any one outing."""

import numpy as np

from semtype.core.arrays import Array, frozen
from semtype.core.jit import kernel
from semtype.core.segments import starts_of_runs

_PAUSE_HOURS = 60.0
_LONGEST_SPELL_HOURS = 6 * 24.0


def spells_of(person: Array, hours: Array) -> Array:
    """Number the spells of activity, such as a weekend away, of items sorted by person and time."""
    begins = starts_of_runs(person) | (np.abs(np.diff(hours, prepend=0)) > _PAUSE_HOURS)
    since = hours - hours[begins][np.cumsum(begins) - 1]
    return np.cumsum(begins | starts_of_runs(since // _LONGEST_SPELL_HOURS)) - 1


def habit_shares(offsets: Array, words: Array, person: Array, spell: Array) -> Array:
    """For each use of a word, the share of its user's spells that have the word, this one aside.

    `offsets` delimits the words of each row. A person's rows are adjacent, and so are a spell's.
    """
    bounds = np.append(np.flatnonzero(starts_of_runs(person)), len(person))
    shares, tally = np.empty(len(words), np.float32), np.zeros((words.max(initial=0) + 1, 2), int)
    rows = frozen(offsets, np.int64), frozen(words, np.int32)
    _count_spells(frozen(bounds), *rows, frozen(spell), tally, shares)
    return shares


@kernel
def _count_spells(
    bounds: Array, offsets: Array, words: Array, spell: Array, tally: Array, shares: Array
) -> None:
    """`tally` holds each word's latest spell, counted from 1, and its number of spells."""
    for person in range(len(bounds) - 1):
        first, stop = bounds[person], bounds[person + 1]
        for row in range(first, stop):
            for use in range(offsets[row], offsets[row + 1]):
                tally[words[use], 1] += tally[words[use], 0] != spell[row] + 1
                tally[words[use], 0] = spell[row] + 1
        spells = spell[stop - 1] - spell[first] + 1
        for use in range(offsets[first], offsets[stop]):
            shares[use] = (tally[words[use], 1] - 1) / spells
        for use in range(offsets[first], offsets[stop]):
            tally[words[use], 1] = 0
