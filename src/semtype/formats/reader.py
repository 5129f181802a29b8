"""The one reading path: open each input, find its columns, convert its batches on all threads."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, TEXT_LIST, Array
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Reading
from semtype.core.threads import ordered_map
from semtype.formats import limits
from semtype.formats.batches import Batch, Part, Reject, Sheet, excerpt
from semtype.formats.files.exports import export_of
from semtype.formats.inputs import Source, list_inputs, name_of, open_sheet
from semtype.formats.options import LISTS, BadRow, ReadOptions, scopes_of
from semtype.formats.values import columns, coordinates, lists
from semtype.formats.values.columns import POINT_ORDERS, Matched
from semtype.formats.values.conventions import UNUSED, Conventions, Evidence, Key, is_convincing
from semtype.formats.values.conversion import column_of, prepare
from semtype.formats.writing import write_table

Result = TypeVar("Result")

SKIPPED = "unreadable rows skipped"
KEPT = "kept "  # before the name of a column that is passed on as the file has it
_MOST_BYTES_HELD = 256 << 20  # while the leading rows leave a convention open
_MOST_ROWS_HELD = 1 << 20
_FILES_SUMMARISED_SINGLY = 5


@dataclass(frozen=True)
class Request:
    """What a caller wants of an input."""

    role: str  # such as "photos": the input's name in `--column photos.lat=y`
    names: tuple[str, ...]
    id_name: str  # what a column called just `id` is
    required: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()  # `--column` for these may be meant for another input
    lenient: Collection[str] = ()  # what cannot be read of these is null, and no error
    keep_others: bool = False
    split_tags: bool = True
    select: tuple[str, Callable[[pa.Array], Array]] | None = None  # a column, and rows to keep
    sed_runs: bool = False  # the input may be in one of SED's headerless forms
    header_names: tuple[str, ...] = ()  # beyond the known ones, to tell a header from a title


@dataclass
class Rows:
    """Converted rows, the line of each, and what happened to the batch that they came from."""

    table: pa.Table
    lines: Array
    counts: Counter[str]
    tag_separator: str | None = None  # if the tags are still one text a photo
    places: Counter[str] = field(default_factory=Counter)


def read_rows(
    source: Source,
    request: Request,
    options: ReadOptions,
    readings: list[Reading],
    function: Callable[[Rows], Result],
) -> Iterator[Result]:
    """Yield `function(rows)` for each batch in order, at least one an input. Fills `readings`."""
    entries, notes = list_inputs(source, options)
    for entry in entries:
        told = columns.told_for(options.column_names, [request.role, *scopes_of(entry)])
        with open_sheet(entry, options, request.header_names, sed_runs=request.sed_runs) as sheet:
            readings.append(Reading(name_of(entry), sheet.format, notes=list(sheet.notes)))
            yield from _SheetReader(sheet, request, options, told, readings[-1]).map(function)
    readings[-1].notes += notes
    if options.bad_rows and (path := options.bad_rows_file):
        cells = zip(*options.bad_rows, strict=True)
        write_table(pa.table(dict(zip(BadRow._fields, cells, strict=True))), path)
        for reading in (reading for reading in readings if reading.counts[SKIPPED]):
            reading.notes.append(f"the skipped rows are listed in {path}")


def condensed(readings: Sequence[Reading]) -> tuple[Reading, ...]:
    """One summary for each format of which there are many files."""
    result: list[Reading] = []
    formats = [reading.format for reading in readings]
    for form, files in groupby(
        sorted(readings, key=lambda r: formats.index(r.format)), lambda r: r.format
    ):
        if len(group := list(files)) > _FILES_SUMMARISED_SINGLY:
            folder = os.path.commonpath([os.path.abspath(r.source) for r in group])  # noqa: PTH100
            total = Reading(f"{len(group):,} files in {folder}", form)
            for reading in group:
                total.rows += reading.rows
                total.columns |= reading.columns
                total.counts += reading.counts
            total.notes = list(dict.fromkeys(chain(*(reading.notes for reading in group))))
            total.unused = list(dict.fromkeys(chain(*(reading.unused for reading in group))))
            group = [total]
        result += group
    return tuple(result if len(result) < len(readings) else readings)


class _SheetReader:
    """The state of reading one input."""

    def __init__(
        self,
        sheet: Sheet,
        request: Request,
        options: ReadOptions,
        told: dict[str, str],
        reading: Reading,
    ) -> None:
        self.sheet, self.request, self.options, self.told = sheet, request, options, told
        self.reading, self.export = reading, export_of(sheet.header)
        reading.format += f", as from {self.export.title}" * bool(self.export.title)
        separator = sheet.separator or self.export.separator
        self.conventions = Conventions(options, told, sheet.header, separator)
        self.first_match = self._match(sheet.header)

    def map(self, function: Callable[[Rows], Result]) -> Iterator[Result]:
        if not self.sheet.open_ended:
            self._check_columns(self.sheet.header)
        parts = self.sheet.parts(self._wanted)
        held = self._lead(parts)
        evidence: Evidence = defaultdict(Counter)
        places, header, lines_before = Counter[str](), dict.fromkeys(self.sheet.header), 0

        def work(item: Part | tuple[Batch, Evidence]) -> tuple[Any, ...]:
            batch, found = item if isinstance(item, tuple) else self._load(item)
            count = len(batch.lines) + len(batch.rejects) + batch.left_out
            rows = self._convert(batch)
            stops = batch.rejects and not self.options.skip_bad_rows
            return None if stops else function(rows), count, batch, found, rows

        leading: Iterator[Any] = (held.pop(0) for _ in range(len(held)))
        for result, count, batch, found, rows in ordered_map(work, chain(leading, parts)):
            self._skip([r._replace(line=r.line + lines_before) for r in sorted(batch.rejects)])
            rows.lines, lines_before = rows.lines + lines_before, lines_before + batch.line_count
            self.reading.rows += count
            self.reading.counts.update(rows.counts)
            header.update(dict.fromkeys(batch.keys))
            places.update(rows.places)
            for key, more in found.items():
                evidence[key].update(more)
            yield result
        self._finish(list(header), evidence, places)

    def _match(self, header: list[str]) -> Matched:
        names, id_name = self.request.names, self.request.id_name
        try:
            return columns.match_columns(header, names, self.told, id_name, self.export)
        except InputError:
            told = dict.fromkeys(self.request.lenient, "") | self.told
            return columns.match_columns(header, names, told, id_name, self.export)

    def _matched(self, keys: Sequence[str] = ()) -> Matched:
        """The header's columns, those of later `keys`, and none that turned out to be otherwise."""
        matched, chosen = self.first_match, self.conventions.chosen
        if late := [key for key in keys if key not in self.sheet.header]:
            found = self._match(self.sheet.header + late)
            matched = found if self.export.title else found | matched
        usable = {n: [s for s in matched[n] if chosen.get((n, s[0])) != UNUSED] for n in matched}
        if "lat" in usable:
            usable.pop("point", None)
        return {name: sources for name, sources in usable.items() if sources}

    def _wanted(self, header: list[str]) -> list[str]:
        keys = header if self.sheet.open_ended else ()
        matched = [column for found in self._matched(keys).values() for column in chain(*found)]
        return list(dict.fromkeys(matched + header * self.request.keep_others)) or header[:1]

    def _check_columns(self, header: list[str]) -> None:
        matched, has = self._matched(header), f"It has: {columns.listed(header)}."
        if row := self.sheet.first_row:
            cells = columns.listed([f"{n} ({cell[:20]!r})" for n, cell in enumerate(row, 1)])
            has = f"It has no header, so its columns go by their positions: {cells}."
        place = ("lat", "lon") if matched.keys() & {"lat", "lon", "point"} else ()
        for name, theirs in self.told.items():
            own = "lat" if name in POINT_ORDERS else name
            meant = theirs and own in self.request.names and name not in self.request.shared
            if meant and not columns.named_columns(header, theirs):
                raise InputError(
                    f"--column {name}={theirs} names no column. {has} If it is meant for another "
                    f"input, put that file's name and a dot before {name}."
                )
        for name in (*self.request.required, *place):
            if name not in matched and not (name in place and "point" in matched):
                both = " If one column holds both, give --column latlon=NAME." * (name == "lat")
                raise InputError(
                    f"no column {name} was found. {has} Name it with --column {name}=NAME.{both}"
                )
        if self.request.names and not matched:
            raise InputError(
                f"none of the columns {', '.join(self.request.names)} was found. {has} Name them "
                f"with --column, as in --column {self.request.names[0]}={[*header, 'NAME'][0]}."
            )

    def _load(self, part: Part) -> tuple[Batch, Evidence]:
        batch, found = part(), Evidence()
        prepare(batch, self.sheet.typed_by_hand)
        for name, sources in self._matched(batch.keys).items():
            # Only of lists is each part split on its own. Fallbacks of a time are not judged.
            for column in (
                chain(*sources) if name in (*LISTS, "point") else sources[0][: len(sources) == 1]
            ):
                evidence = self.conventions.evidence_in((name, column), batch.columns[column])
                found |= {} if evidence is None else {(name, column): evidence}
        return batch, found

    def _lead(self, parts: Iterator[Part]) -> list[tuple[Batch, Evidence]]:
        """Hold batches until they settle the conventions, and choose those."""
        held, rows, size = [], 0, 0
        evidence: Evidence = defaultdict(Counter)
        for batch, found in map(self._load, parts):
            held.append((batch, found))
            for key, more in found.items():
                evidence[key].update(more)
            size += sum(cells.nbytes for cells in batch.columns.values())
            rows += len(batch.lines) + len(batch.rejects)
            settled = all(is_convincing(name, seen) for (name, _), seen in evidence.items())
            if settled or size > _MOST_BYTES_HELD or rows > _MOST_ROWS_HELD:
                break
        chosen = self.conventions.chosen
        for key, seen in evidence.items():
            has_point = any(k[0] == key[0] == "point" and chosen[k] != UNUSED for k in chosen)
            chosen[key] = (
                UNUSED if has_point else self._leniently(self.conventions.choose, key, seen)
            )
        if not self.sheet.open_ended and rows:
            self._check_columns(self.sheet.header)
        lat = self._matched().get("lat", [("",)])[0][0]
        if "point" in self._matched() or lat == "geometry.y" or (lat and self.sheet.open_ended):
            coordinates.refuse_projection(self.sheet.projection)
        nothing = dict.fromkeys(self._wanted(self.sheet.header), pa.array([], TEXT))
        return held or [(Batch(nothing, np.empty(0, np.int64)), {})]

    def _leniently(
        self, step: Callable[[Key, Counter[str]], Any], key: Key, seen: Counter[str]
    ) -> Any:
        try:
            return step(key, seen)
        except InputError as error:
            if key[0] not in self.request.lenient:
                raise
            self.reading.notes.append(f"{key[0]} is not to be relied on: {error}")
            return UNUSED

    def _convert(self, batch: Batch) -> Rows:
        """Convert the matched columns. Rows with an unreadable one move to `batch.rejects`."""
        request, matched = self.request, self._matched(batch.keys)
        if request.select and (name := request.select[0]) in matched:
            cells, findings = column_of(name, matched[name], batch, self.conventions)
            wanted = request.select[1](cells)
            for bad, _ in findings.bad:
                wanted[bad] = True  # to be reported with the rest
            batch.keep(wanted)
        values, rejects, rows = {}, dict[int, Reject](), Rows(None, batch.lines, batch.counts)
        for name, sources in matched.items():
            cells = batch.columns[sources[0][0]]
            if (
                name == "tags"
                and not request.split_tags
                and len([*chain(*sources)]) == 1
                and lists.is_plain(cells)
            ):
                separator = self.conventions.choice((name, sources[0][0]), cells)
                values[name], rows.tag_separator = cells, separator or lists.UNIT_SEPARATOR
                continue
            values[name], findings = column_of(name, sources, batch, self.conventions)
            rows.counts.update(findings.counts)
            for bad, problem in findings.bad:
                if name in request.lenient:
                    rows.counts[f"unreadable values of {name}, read as unknown"] += len(bad)
                    continue
                shown = zip(
                    *(batch.columns[c].take(bad).to_pylist() for c in sources[0]), strict=True
                )
                for row, parts in zip(bad, shown, strict=True):
                    value = excerpt(" ".join(str(cell) for cell in parts if cell is not None))
                    reject = Reject(int(batch.lines[row]), problem, "+".join(sources[0]), value)
                    rejects.setdefault(row, reject)
        kept = {KEPT + name: cells for name, cells in batch.columns.items() if request.keep_others}
        batch.columns, batch.rejects = values | kept, [*batch.rejects, *rejects.values()]
        if rejects:
            batch.keep(~np.isin(np.arange(len(batch.lines)), list(rejects)))
        values, batch.columns = batch.columns, {}
        if "point" in values:
            values["lat"], values["lon"] = values.pop("point").flatten()
        if "lat" in values and "lon" in values:
            place = (values[name].to_numpy(zero_copy_only=False) for name in ("lat", "lon"))
            north, east = (
                np.where(d % 1, d, d / 1e6) if self.export.millionths else d for d in place
            )
            values["lat"], values["lon"] = coordinates.checked_places(
                north, east, rows.counts, rows.places, keep_zero=self.sheet.in_memory
            )
        # Rows of JSON or XML may lack every key, and a table with no column would lose them.
        for name in request.required or (() if values else request.names[:1]):
            kind = TEXT_LIST if name in LISTS else PHOTO_COLUMNS.get(name, TEXT)
            if name not in values:
                values[name] = pa.nulls(len(batch.lines), kind)
        order = [name for name in request.names if name in values] + list(kept)
        rows.table, rows.lines = pa.table({name: values[name] for name in order}), batch.lines
        return rows

    def _skip(self, rejects: list[Reject]) -> None:
        self.reading.counts[SKIPPED] += len(rejects)
        if rejects and not self.options.skip_bad_rows:
            raise InputError(self._explain(rejects[0]))
        if rejects and self.reading.counts[SKIPPED] > limits.BAD_ROWS:
            last = self._explain(rejects[-1]).splitlines()[0].partition(" Mend it")[0]
            raise InputError(f"over {limits.BAD_ROWS:,} rows are unreadable, the limit. See {last}")
        self.options.bad_rows.extend(
            BadRow(self.reading.source, int(r.line), r.column, r.value, r.problem) for r in rejects
        )

    def _explain(self, reject: Reject) -> str:
        place = f"{self.sheet.unit} {reject.line:,}"
        value = repr(reject.value[:60] + "..." * (len(reject.value) > 60))
        if not reject.column:
            skip = "--skip-bad-rows goes on without such rows."
            return f"{place}: the row {reject.problem}.\n  {value}\n{skip}"
        fault = f"{place}, column {reject.column}: {value if reject.value else 'the cell'}"
        guessed = [n for n, s in self.first_match.items() if "+".join(s[0]) == reject.column != n]
        hints = [
            f" If the column is not {n}, give --column {n}={'NAME' * (n in self.request.required)}."
            for n in guessed[:1]
        ]
        return f"{fault} {reject.problem}. Mend it, or give --skip-bad-rows.{''.join(hints)}"

    def _finish(self, header: list[str], evidence: Evidence, places: Counter[str]) -> None:
        if self.reading.rows:
            self._check_columns(header)
        matched, reading = self._matched(header), self.reading
        names = {name: " or ".join(map("+".join, sources)) for name, sources in matched.items()}
        point = names.pop("point", None)
        reading.columns = names | (dict.fromkeys(["lat", "lon"], point) if point else {})
        used = {column for sources in matched.values() for column in chain(*sources)}
        reading.unused = [column for column in header if column not in used]
        for key, seen in evidence.items():
            notes = self._leniently(self.conventions.confirm, key, seen)
            reading.notes += [] if notes == UNUSED else notes
        reading.counts = +reading.counts
        if places:
            lat, lon, told = reading.columns["lat"], reading.columns["lon"], self.told.get("lat")
            # Naming the column that would have been found anyway says that it is right.
            is_settled = point or (told and columns.is_name_for("lat", told))
            swap = "" if is_settled else f"--column lat={lon} --column lon={lat}"
            coordinates.check_order(places, lat, swap, "" if told else f"--column lat={lat}")
