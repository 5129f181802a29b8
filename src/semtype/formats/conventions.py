"""What only a whole column can tell: its list separator, its date order, its ids' spelling.

A stream must choose before it has seen everything. It chooses from the leading rows, goes on
collecting evidence, and stops with an error if the whole column would have chosen otherwise.
So a result never depends on where the batches were cut.
"""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.errors import InputError
from semtype.formats import dates, lists
from semtype.formats.cells import holds, is_text
from semtype.formats.options import LISTS, ReadOptions

TIMES = ("taken", "uploaded")
IDS = ("photo_id", "event_id")
_CONVINCING_CELLS = 1000

Key = tuple[str, str]  # semtype's name and the file's
Evidence = dict[Key, Counter[str]]


def evidence_in(name: str, cells: pa.Array, options: ReadOptions) -> Counter[str] | None:
    """What some cells show of their column's convention; None if there is nothing to choose."""
    if not is_text(cells.type):
        return None
    if name == "photo_ids" or (name in LISTS and options.separator_of(name) is None):
        found = lists.separator_evidence(cells)
    elif name in TIMES and options.date_order is None:
        found = dates.order_evidence(cells)
    elif name in IDS:
        pointed = holds(cells, ".") and pc.match_substring_regex(cells, r"^\d+\.0$").true_count
        found = Counter({".0": int(pointed)})
    else:
        return None
    return found + Counter(filled=len(cells) - cells.null_count)


def choose(name: str, evidence: Counter[str], options: ReadOptions) -> str:
    """A list column's separator, a date column's order, or the ending to take off every id."""
    if name in TIMES:
        return options.date_order or dates.prevailing_order(evidence)
    if name in IDS:  # as pandas writes whole numbers in a column with gaps
        return ".0" if 0 < evidence[".0"] == evidence["filled"] else ""
    told = options.separator_of(name)
    # A separator that was given for the sake of type names should not leave ids unsplit.
    for_others = (
        name == "photo_ids" and told in ("", *lists.SEPARATORS) and not evidence[told or ""]
    )
    if told is not None and not for_others:
        return told
    return lists.prevailing_separator(evidence, spaces=name != "types" and told is None)


def is_convincing(name: str, evidence: Counter[str]) -> bool:
    """Whether more rows are unlikely to change the choice."""
    if name in IDS:
        return evidence["filled"] > 0
    if name in TIMES:
        undecided = evidence["either"] + evidence["dotted"] > 0 or not evidence["filled"]
        return evidence["dmy"] + evidence["mdy"] > 0 or not undecided
    first, second = sorted((evidence[mark] for mark in lists.SEPARATORS), reverse=True)[:2]
    return first > 2 * second + _CONVINCING_CELLS or evidence[" "] > 50 * _CONVINCING_CELLS


def confirm(chosen: Mapping[Key, str], evidence: Evidence, options: ReadOptions) -> list[str]:
    """Check the choices against all the evidence so far, and put them in words."""
    notes = []
    for (name, column), found in evidence.items():
        choice, whole = chosen.get((name, column), ""), choose(name, found, options)
        if name in TIMES:
            _confirm_order(column, found, settled=choice == whole != "")
            note = f"{'day' if choice == 'dmy' else 'month'} first"
        elif name in IDS:
            if choice and not whole:
                raise InputError(f"the column {column!r} mixes ids such as 12.0 with others.")
            note = "ids such as 12.0 read as 12"
        else:
            if choice != whole:
                raise InputError(
                    f"the first rows of the column {column!r} do not use the separator that "
                    f"prevails later. Give --list-separator '{name}={whole}'."
                )
            note = f"split on {'spaces' if choice == ' ' else repr(choice)}"
        notes += [f"{column}: {note}"] * bool(choice)
    return notes


def _confirm_order(column: str, found: Counter[str], *, settled: bool) -> None:
    if settled or found.total() == found["filled"]:
        return
    cause = "day and month could be either way round"
    if found["dmy"] and found["mdy"]:
        cause = f"{found['dmy']:,} dates have the day first and {found['mdy']:,} the month"
    raise InputError(
        f"in the column {column!r}, {cause}. Give --date-order dmy or --date-order mdy."
    )
