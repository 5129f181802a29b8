"""What only a whole column can tell: its list separator, and whether day or month comes first.

A stream must choose before it has seen everything. It chooses from the leading rows, goes on
collecting evidence, and stops with an error if the whole column would have chosen otherwise.
So a result never depends on where the batches were cut.
"""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa

from semtype.errors import InputError
from semtype.formats import dates, lists
from semtype.formats.options import ReadOptions

LISTS = ("tags", "types", "photo_ids")
TIMES = ("taken", "uploaded")
_CONVINCING_CELLS = 1000

Key = tuple[str, str]  # semtype's name and the file's
Evidence = dict[Key, Counter[str]]


def evidence_in(name: str, cells: pa.Array, options: ReadOptions) -> Counter[str] | None:
    """What some cells show of their column's convention; None if there is nothing to choose."""
    if name in LISTS and options.separator is None:
        return lists.separator_evidence(cells)
    if name in TIMES and options.date_order is None:
        return dates.order_evidence(cells)
    return None


def choose(name: str, evidence: Counter[str], options: ReadOptions) -> str:
    """A list column's separator or a date column's order."""
    if name in TIMES:
        return options.date_order or dates.prevailing_order(evidence)
    if options.separator is not None:
        return options.separator
    return lists.prevailing_separator(evidence, spaces=name != "types")


def is_convincing(name: str, evidence: Counter[str], filled_cells: int) -> bool:
    """Whether more rows are unlikely to change the choice."""
    if name in TIMES:
        undecided = evidence["either"] + evidence["dotted"] > 0 or filled_cells == 0
        return evidence["dmy"] + evidence["mdy"] > 0 or not undecided
    first, second = sorted((evidence[mark] for mark in lists.SEPARATORS), reverse=True)[:2]
    return first > 2 * second + _CONVINCING_CELLS or evidence[" "] > 50 * _CONVINCING_CELLS


def confirm(chosen: Mapping[Key, str], evidence: Evidence, options: ReadOptions) -> list[str]:
    """Check the choices against all the evidence so far, and put them in words."""
    notes = []
    for (name, column), found in evidence.items():
        choice = chosen.get((name, column), "")
        if name in TIMES and found.total():
            if found["dmy"] and found["mdy"]:
                cause = f"{found['dmy']:,} dates have the day first and {found['mdy']:,} the month"
            elif not choice or choice != choose(name, found, options):
                cause = "day and month could be either way round"
            else:
                notes.append(f"{column}: {'day' if choice == 'dmy' else 'month'} first")
                continue
            raise InputError(
                f"in the column {column!r}, {cause}. Give --date-order dmy or --date-order mdy."
            )
        if name in LISTS:
            if choice != (whole := choose(name, found, options)):
                raise InputError(
                    f"the first rows of the column {column!r} do not use the separator that "
                    f"prevails later. Give --list-separator {whole!r}."
                )
            if choice:
                notes.append(f"{column}: split on {'spaces' if choice == ' ' else repr(choice)}")
    return notes
