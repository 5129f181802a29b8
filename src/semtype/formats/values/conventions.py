"""What only a whole column can tell: its separator, the order in its dates or points, its scale.

A stream must choose before it has seen everything. It chooses from the leading rows, goes on
collecting evidence, and stops with an error if the whole column would have chosen otherwise.
So a result never depends on where the batches were cut.
"""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.errors import InputError
from semtype.formats.options import LISTS, ReadOptions
from semtype.formats.values import coordinates, dates, lists
from semtype.formats.values.cells import Findings, holds, is_text
from semtype.formats.values.columns import POINT_ORDERS, named_columns, plain

TIMES = ("taken", "uploaded")
IDS = ("photo_id", "event_id")
UNUSED = "unused"  # the choice for a column that does not hold what its name suggested
_CONVINCING_CELLS = 1000
_ORDER_IN_NAME = {
    "latlon": r"lat(itude)?(lon|lng)|gpsposition|gpscoordinates|geopoint2d",
    "lonlat": r"(lon|lng|long|longitude)lat|geometrycoordinates",
}

Key = tuple[str, str]  # semtype's name and the file's
Evidence = dict[Key, Counter[str]]


class Conventions:
    """The choices for one input's columns. `separator` is one for tags that the format fixes."""

    def __init__(
        self,
        options: ReadOptions,
        told: Mapping[str, str],
        header: list[str],
        separator: str | None,
    ) -> None:
        self.options, self.told, self.header, self.separator = options, told, header, separator
        self.chosen: dict[Key, str] = {}

    def _told_separator(self, name: str) -> str | None:
        fixed = self.separator if name == "tags" else None
        told = self.options.separator_of(name)
        return fixed if told is None or fixed == lists.UNIT_SEPARATOR else told

    def evidence_in(self, key: Key, cells: pa.Array) -> Counter[str] | None:
        """What some cells show of their column's convention; None if there is nothing to choose."""
        name, found = key[0], None
        if name == "point" and key not in self.chosen:  # a wrong choice shows in the places
            found = coordinates.point_evidence(cells)
        elif name == "accuracy" and key not in self.chosen and name not in self.told:
            values = coordinates.to_number(cells, Findings()).to_numpy(zero_copy_only=False)
            found = Counter(on_scale=int(np.isin(values, range(-1, 17)).sum()))
        elif not is_text(cells.type):
            return None
        elif name == "photo_ids" or (name in LISTS and self._told_separator(name) is None):
            found = lists.separator_evidence(cells)
            for row in cells.drop_null().value_counts().to_pylist() if name == "types" else ():
                found[f"={row['values']}"] = row["counts"]
        elif name in TIMES and self.options.date_order is None:
            found = dates.order_evidence(cells)
        elif name in IDS:
            pointed = holds(cells, ".") and pc.match_substring_regex(cells, r"^\d+\.0$").true_count
            found = Counter({".0": int(pointed)})
        return None if found is None else found + Counter(filled=len(cells) - cells.null_count)

    def choice(self, key: Key, cells: pa.Array) -> str:
        """The choice for a column, also for one of JSON that the leading rows lacked."""
        if key in self.chosen:
            return self.chosen[key]
        late = self.evidence_in(key, cells) if key[0] in ("point", "accuracy") else None
        return self.choose(key, late or Counter())

    def choose(self, key: Key, found: Counter[str]) -> str:
        """A separator, an order, the ending to take off every id, or `UNUSED`."""
        name, column = key
        if name in TIMES:
            return self.options.date_order or dates.prevailing_order(column, found)
        if name in IDS:  # as pandas writes whole numbers in a column with gaps
            return ".0" if 0 < found[".0"] == found["filled"] else ""
        if name == "accuracy":
            in_metres = name not in self.told and re.search(r"[(\[](m|met\w+|ft)[)\]]", column)
            return UNUSED if in_metres or found["on_scale"] < 0.98 * found["filled"] else ""
        if name == "point":
            return self._point_order(column, found)
        told = self._told_separator(name)
        # A separator that was given for the sake of type names should not leave ids unsplit.
        for_others = (
            name == "photo_ids" and told in ("", *lists.SEPARATORS) and not found[told or ""]
        )
        if told is not None and not for_others:
            return told
        if name == "types":
            return _type_separator(column, found)
        return lists.prevailing_separator(found, spaces=told is None) if name in LISTS else ""

    def _point_order(self, column: str, found: Counter[str]) -> str:
        for order in POINT_ORDERS:
            if column in named_columns(self.header, self.told.get(order, "")):
                return order
        if 2 * found["points"] <= found["filled"] and not found["latlon"] + found["lonlat"]:
            return UNUSED
        named = {o: bool(re.search(p, plain(column))) for o, p in _ORDER_IN_NAME.items()}
        named["lonlat"] |= column.removesuffix("coordinates") + "type" in self.header  # GeoJSON
        for first, second in (
            (found["latlon"], found["lonlat"]),
            (found["only latlon"], found["only lonlat"]),
            (named["latlon"], named["lonlat"]),
            (found["likely latlon"], found["likely lonlat"]),
        ):
            if first != second:
                return POINT_ORDERS[second > first]
        raise InputError(
            f"in the column {column!r}, latitude and longitude could be either way round. Give "
            f"--column {_quoted('latlon', column)} if the latitude is first, or "
            f"--column {_quoted('lonlat', column)}."
        )

    def confirm(self, key: Key, found: Counter[str]) -> list[str]:
        """Check a choice against all the evidence so far, and put it in words."""
        (name, column), choice = key, self.chosen.get(key, "")
        if name in ("point", "accuracy") or choice == UNUSED:
            note = {"latlon": "latitude first", "lonlat": "longitude first"}.get(choice)
            if name == "accuracy" and choice:
                note = "not Flickr's scale of 1 to 16, so not used"
            return [f"{column}: {note}"] * bool(note)
        if choice != (whole := self.choose(key, found)) and (choice or name not in IDS):
            if name in IDS:
                raise InputError(f"the column {column!r} mixes ids such as 12.0 with others.")
            flag = f"--list-separator '{name}={whole.replace(' ', 'space') or 'none'}'"
            raise InputError(
                f"the first rows of the column {column!r} are not written as most later ones are. "
                f"Give {f'--date-order {whole}' if name in TIMES else flag}."
            )
        notes = {"dmy": "day first", "mdy": "month first", ".0": "ids such as 12.0 read as 12"}
        note = notes.get(choice, f"split on {'spaces' if choice == ' ' else repr(choice)}")
        return [f"{column}: {note}"] * bool(choice)


def _quoted(ours: str, theirs: str) -> str:
    return f"{ours}={theirs}" if re.fullmatch(r"[\w.:-]+", theirs) else repr(f"{ours}={theirs}")


def _type_separator(column: str, found: Counter[str]) -> str:
    """As for any list, except that commas are in names where the parts only occur together."""
    mark = "|" if found["|"] else lists.prevailing_separator(found, spaces=False)
    names = [name[1:] for name in found if name.startswith("=")]
    lists_of = Counter(part.strip().lower() for name in names for part in {*name.split(",")})
    pairs = [name for name in names if "," in name]
    if mark != "," or not all(", " in name for name in pairs):
        return mark
    if all(
        name[0].isupper() and name.partition(", ")[2][:1].islower() for name in pairs
    ) and not any(
        part.strip().capitalize() in names for name in pairs for part in name.split(",")[1:]
    ):
        return ";" if found[";"] else ""
    if max(lists_of.values()) == 1 and found[","] > len(pairs):
        raise InputError(
            f"in the column {column!r}, the parts of {pairs[0]!r} only occur together. Give "
            "--list-separator types=none if it is one type, or --list-separator types=, if not."
        )
    return mark


def is_convincing(name: str, found: Counter[str]) -> bool:
    """Whether more rows are unlikely to change the choice."""
    if name in IDS or name == "accuracy":
        return found["filled"] > (0 if name in IDS else _CONVINCING_CELLS)
    if name == "point":
        shown = sum(found[order] + found[f"only {order}"] for order in POINT_ORDERS)
        return shown > 0 or found["filled"] > 2 * found["points"] + _CONVINCING_CELLS
    if name in TIMES:
        undecided = found["either"] + found["dotted"] > 0 or not found["filled"]
        return found["dmy"] + found["mdy"] > 0 or not undecided
    first, second = sorted((found[mark] for mark in lists.SEPARATORS), reverse=True)[:2]
    clear = first > 2 * second + _CONVINCING_CELLS or found[" "] > 50 * _CONVINCING_CELLS
    return clear and name != "types"
