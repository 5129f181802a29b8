"""What only a whole column can tell: its separator, the order in its dates or points, its scale.

A stream must choose before it has seen everything. It chooses from the leading rows, goes on
collecting evidence, and stops with an error if the whole column would have chosen otherwise.
So a result never depends on where the batches were cut.
"""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT
from semtype.core.errors import InputError
from semtype.formats.batches import Sheet
from semtype.formats.options import LISTS, ReadOptions
from semtype.formats.values import coordinates, dates, lists
from semtype.formats.values.cells import Findings, holds, matches
from semtype.formats.values.columns import POINT_ORDERS, named_columns, plain

TIMES = ("taken", "uploaded")
IDS = ("photo_id", "event_id")
UNUSED = "unused"  # the choice for a column that does not hold what its name suggested
_CONVINCING_CELLS = 1000
_NAMED = {
    "named latlon": r"lat(itude)?(lon|lng)|gpsposition|gpscoordinates|geopoint2d",
    "named lonlat": r"(lon|lng|long|longitude)lat|geometrycoordinates",
}
_IN_WORDS = {
    "dmy": "day first", "mdy": "month first", "ymd": "year first", " ": "split on spaces",
    "latlon": "latitude first", "lonlat": "longitude first", ".0": "ids such as 12.0 read as 12",
}  # fmt: skip

Key = tuple[str, str]  # semtype's name and the file's
Evidence = dict[Key, Counter[str]]


@dataclass
class Conventions:
    """The choices for one input's columns, each a separator, an order, an ending or `UNUSED`."""

    options: ReadOptions
    told: dict[str, str]
    sheet: Sheet
    lenient: Collection[str]  # where no choice can be made, these are unused
    chosen: dict[Key, str] = field(default_factory=dict)
    evidence: Evidence = field(default_factory=lambda: defaultdict(Counter))

    def evidence_in(self, key: Key, cells: pa.Array) -> Counter[str]:
        """What some cells show of their column's convention. Safe on any thread."""
        name, found = key[0], Counter(filled=len(cells) - cells.null_count)
        if name == "point" and key not in self.chosen:  # a wrong choice shows in the places
            return found + coordinates.point_evidence(cells)
        if name == "accuracy" and key not in self.chosen and name not in self.told:
            values = coordinates.to_number(lists.first_items(cells), Findings())
            return found + Counter(on_scale=int(np.isin(values, range(-1, 17)).sum()))
        is_listed = name == "photo_ids" or (name in LISTS and self._told(name) is None)
        if cells.type == TEXT and is_listed:
            names = cells.drop_null().value_counts().to_pylist() if name == "types" else ()
            found.update({f"={row['values']}": row["counts"] for row in names})
            return found + lists.separator_evidence(cells)
        if cells.type == TEXT and name in TIMES and self.options.date_order is None:
            return found + dates.order_evidence(cells)
        if cells.type == TEXT and name in IDS and holds(cells, "."):
            found[".0"] = int(matches(cells, r"^\d+\.0$").sum())
        return found + Counter(sure=1)

    def add(self, found: Evidence) -> bool:
        """Collect a batch's evidence, and say whether more rows are unlikely to change a choice."""
        for key, more in found.items():
            self.evidence[key].update(more)
        return all(seen["sure"] or _convinces(n, seen) for (n, _), seen in self.evidence.items())

    def settle(self, found: Evidence) -> None:
        """Choose for the columns that have no choice yet. One column of points is enough."""
        for key in (key for key in found if key not in self.chosen):
            has_point = key[0] == "point" and {*self.chosen.copy().values()} & {*POINT_ORDERS}
            self.chosen.setdefault(key, UNUSED if has_point else self._choice(*key, found[key]))

    def confirm(self) -> None:
        """Check each choice against all the evidence, and put it in words."""
        for (name, column), choice in self.chosen.items():
            is_open = choice == ".0" or (name in (*LISTS, *TIMES) and choice != UNUSED)
            whole = self._choice(name, column, self.evidence[name, column]) if is_open else choice
            if whole != choice and name in IDS:
                raise InputError(f"the column {column!r} mixes ids such as 12.0 with others.")
            if whole != choice and name not in self.lenient:
                flag = f"--list-separator '{name}={whole.replace(' ', 'space') or 'none'}'"
                raise InputError(
                    f"the first rows of the column {column!r} are not written as most later ones "
                    f"are. Give {f'--date-order {whole}' if name in TIMES else flag}."
                )
            if name == "accuracy" and choice:
                self.sheet.notes.append(f"{column}: not Flickr's scale of 1 to 16, so not used")
            elif choice not in ("", UNUSED, lists.UNIT_SEPARATOR):
                words = _IN_WORDS.get(choice, f"split on {choice!r}")
                self.sheet.notes.append(f"{column}: {words}")

    def _told(self, name: str) -> str | None:
        told, own = self.options.separator_of(name), self.sheet.separator
        return own if name == "tags" and (told is None or own == lists.UNIT_SEPARATOR) else told

    def _choice(self, name: str, column: str, found: Counter[str]) -> str:
        if name in TIMES:
            try:
                return self.options.date_order or dates.prevailing_order(column, found)
            except InputError as error:
                if name not in self.lenient:
                    raise
                self.sheet.notes.append(f"{name} is not to be relied on: {error}")
                return UNUSED
        if name in IDS:  # as pandas writes whole numbers in a column with gaps
            return ".0" if 0 < found[".0"] == found["filled"] else ""
        if name == "accuracy" and name not in self.told:
            is_gps_log = {"speed", "bearing", "heading"} & {*map(plain, self.sheet.header)}
            in_metres = is_gps_log or re.search(r"[(\[](m|met\w+|ft)[)\]]", column)
            return UNUSED if in_metres or found["on_scale"] < 0.98 * found["filled"] else ""
        if name == "point":
            header = self.sheet.header
            told = (o for o in POINT_ORDERS if named_columns(header, self.told.get(o, "")))
            return next(told, "") or _point_order(column, header, found)
        mark = self._told(name) if name in LISTS else ""
        # A separator that was given for the sake of type names should not leave ids unsplit.
        if mark is None or (name == "photo_ids" and mark in lists.SEPARATORS and not found[mark]):
            prevailing = lists.prevailing_separator(found, spaces=mark is None and name != "types")
            return _type_separator(column, prevailing, found) if name == "types" else prevailing
        return mark


def _point_order(column: str, header: list[str], found: Counter[str]) -> str:
    if 2 * found["points"] <= found["filled"] and not found["latlon"] + found["lonlat"]:
        return UNUSED
    signs = found + Counter(sign for sign, name in _NAMED.items() if re.search(name, plain(column)))
    signs["named lonlat"] += column.removesuffix("coordinates") + "type" in header  # GeoJSON
    for sign in ("", "only ", "named ", "likely "):
        if signs[f"{sign}latlon"] != signs[f"{sign}lonlat"]:
            return max(POINT_ORDERS, key=lambda order: signs[sign + order])
    latlon, lonlat = (shlex.quote(f"{order}={column}") for order in POINT_ORDERS)
    raise InputError(
        f"in the column {column!r}, latitude and longitude could be either way round. Give "
        f"--column {latlon} if the latitude is first, or --column {lonlat}."
    )


def _type_separator(column: str, mark: str, found: Counter[str]) -> str:
    """As for any list, except that commas are in names where the parts only occur together."""
    names = {name[1:] for name in found if name.startswith("=")}
    pairs = sorted(name for name in names if "," in name)
    if found["|"] or mark != "," or not all(", " in name for name in pairs):
        return "|" if found["|"] else mark
    are_phrases = all(n[0].isupper() and n.partition(", ")[2][:1].islower() for n in pairs)
    later_parts = {part.strip().capitalize() for name in pairs for part in name.split(",")[1:]}
    if are_phrases and not later_parts & names:  # as in "Livre, poésie"
        return ";" if found[";"] else ""
    uses = Counter(part.strip().lower() for name in names for part in {*name.split(",")})
    if max(uses.values()) == 1 and found[","] > len(pairs):
        raise InputError(
            f"in the column {column!r}, the parts of {pairs[0]!r} only occur together. Give "
            "--list-separator types=none if it is one type, or --list-separator types=, if not."
        )
    return mark


def _convinces(name: str, found: Counter[str]) -> bool:
    if name in TIMES:
        is_open = found["either"] + found["dotted"] or not found["filled"]
        return found["dmy"] + found["mdy"] > 0 or not is_open
    if name in LISTS:
        first, second = sorted((found[mark] for mark in lists.SEPARATORS), reverse=True)[:2]
        clear = first > 2 * second + _CONVINCING_CELLS or found[" "] > 50 * _CONVINCING_CELLS
        return clear and name != "types"
    shown = sum(found[order] + found[f"only {order}"] for order in POINT_ORDERS)
    return shown > 0 or found["filled"] > 2 * found["points"] + _CONVINCING_CELLS
