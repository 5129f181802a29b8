"""The one reading path: open each input, find its columns, convert its batches on all threads."""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, TEXT_LIST, Array, text_buffers
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Reading
from semtype.core.threads import ordered_map
from semtype.formats import limits
from semtype.formats.batches import VIDEOS, Batch, Part, Reject, Sheet
from semtype.formats.files.exports import export_of
from semtype.formats.inputs import Source, list_inputs, name_of, open_sheet
from semtype.formats.options import LISTS, BadRow, ReadOptions
from semtype.formats.values import columns, coordinates, lists
from semtype.formats.values.cells import parses, plain_text
from semtype.formats.values.conventions import TIMES, UNUSED, Conventions, Evidence
from semtype.formats.values.conversion import column_of
from semtype.formats.writing import write_table

Result = TypeVar("Result")
_Loaded = tuple[Batch, Evidence]

SKIPPED = "unreadable rows skipped"
KEPT = "kept "  # before the name of a column that is passed on as the file has it
_MOST_BYTES_HELD = 256 << 20  # while the leading rows leave a convention open
_MOST_ROWS_HELD = 1 << 20
_EARLY_PARTS = 4  # loaded side by side, though the first usually settles the conventions
_FILES_SUMMARISED_SINGLY = 5


@dataclass(frozen=True)
class Request:
    """What a caller wants of an input."""

    role: str  # such as "photos": the input's name in `--column photos.lat=y`
    names: tuple[str, ...]
    id_name: str  # what a column called just `id` is
    required: Collection[str] = ()
    lenient: Collection[str] = ()  # what cannot be read of these is null, and no error
    select: tuple[str, Callable[[pa.Array], Array]] | None = None  # a column, and rows to keep
    split_tags: bool = True
    shared: Collection[str] = ()  # `--column` for these may be meant for another input
    keep_others: bool = False
    header_names: Collection[str] = ()  # beyond the known ones, to tell a header from a title


def read_batches(
    source: Source,
    request: Request,
    options: ReadOptions,
    readings: list[Reading],
    function: Callable[[Batch], Result],
) -> Iterator[Result]:
    """Yield `function(batch)` for each in order, at least one an input. Fills `readings`."""
    entries, notes = list_inputs(source, options)
    for entry in entries:
        told = options.told_for(entry, request.role)
        sed_runs = "photo_ids" in request.names
        with open_sheet(entry, options, request.header_names, sed_runs=sed_runs) as sheet:
            sheet.name = name_of(entry)
            readings.append((reader := _SheetReader(sheet, request, options, told)).reading)
            yield from reader.map(function)
    readings[-1].notes += notes
    if options.bad_rows and (path := options.bad_rows_file):
        write_table(pa.Table.from_pylist([row._asdict() for row in options.bad_rows]), path)
        for reading in (reading for reading in readings if reading.counts[SKIPPED]):
            reading.notes.append(f"the skipped rows are listed in {path}")


def read_tables(
    source: Source, request: Request, options: ReadOptions
) -> tuple[list[pa.Table], list[Reading]]:
    """Each input whole, with a further column `line`, and how it was read."""
    readings, tables = list[Reading](), defaultdict(list)
    for batch in read_batches(source, request, options, readings, lambda batch: batch):
        tables[len(readings)].append(pa.table(batch.columns | {"line": batch.lines.astype(int)}))
    return list(map(gathered, tables.values())), readings


def gathered(tables: Iterable[pa.Table]) -> pa.Table:
    """Tables as one. A column is null where it lacks, and text if they differ in its type."""
    tables = list(tables)
    kinds = Counter(name for name, _ in {(f.name, f.type) for t in tables for f in t.schema})
    same = ({n: plain_text(t[n]) if kinds[n] > 1 else t[n] for n in t.schema.names} for t in tables)
    return pa.concat_tables(map(pa.table, same), promote_options="default")


def condensed(readings: Sequence[Reading]) -> tuple[Reading, ...]:
    """One summary for each format of which there are many files."""
    result = list(readings)
    for form, count in Counter(reading.format for reading in readings).items():
        if count > _FILES_SUMMARISED_SINGLY:
            group = [reading for reading in readings if reading.format == form]
            folder = os.path.commonpath([os.path.realpath(reading.source) for reading in group])
            total = Reading(f"{count:,} files in {folder}", form, sum(r.rows for r in group))
            total.columns = {name: theirs for r in group for name, theirs in r.columns.items()}
            total.counts = sum((reading.counts for reading in group), Counter())
            total.notes = list({note: None for reading in group for note in reading.notes})
            total.unused = list({name: None for reading in group for name in reading.unused})
            result = [reading for reading in result if reading.format != form] + [total]
    return tuple(result)


def _drained(queue: deque[Result]) -> Iterator[Result]:
    while queue:
        yield queue.popleft()


class _SheetReader:
    """The state of reading one input."""

    def __init__(self, sheet: Sheet, request: Request, options: ReadOptions, told: dict) -> None:
        self.sheet, self.request, self.options, self.told = sheet, request, options, told
        self.export = export_of(sheet.header)
        form = f"{sheet.format}, as from {self.export.title}" if self.export.title else sheet.format
        self.reading = Reading(sheet.name, form, notes=sheet.notes)
        sheet.separator = sheet.separator or self.export.separator
        self.conventions = Conventions(options, told, sheet, request.lenient)
        self._match = lru_cache(64)(self._match_anew)
        self.first_match = self._match()

    def map(self, function: Callable[[Batch], Result]) -> Iterator[Result]:
        if not self.sheet.open_ended:
            self._check_columns(self.sheet.header)
        parts = self.sheet.parts(self._wanted)
        # Parsing JSON and XML holds the GIL, and other threads would only wait for their turns.
        mapped: Any = map if self.sheet.open_ended else ordered_map
        first = islice(parts, 1 if self.sheet.open_ended else _EARLY_PARTS)
        early = deque(mapped(self._load, first))
        held = self._lead(chain(_drained(early), map(self._load, parts)))
        places, header, lines_before = Counter[str](), dict.fromkeys(self.sheet.header), 0

        def work(item: Part | _Loaded) -> tuple[Any, int, Batch, Evidence]:
            batch, found = item if isinstance(item, tuple) else self._load(item)
            self.conventions.settle(found)  # for keys of JSON that the leading rows lacked
            count = len(batch.lines) + len(batch.rejects) + batch.counts[VIDEOS]
            self._convert(batch)
            stops = batch.rejects and not self.options.skip_bad_rows
            return None if stops else function(batch), count, batch, found

        leading = chain(((batch, Evidence()) for batch in _drained(held)), _drained(early))
        for result, count, batch, found in mapped(work, chain(leading, parts)):
            self._skip([r._replace(line=int(r.line + lines_before)) for r in sorted(batch.rejects)])
            batch.lines, lines_before = batch.lines + lines_before, lines_before + batch.line_count
            self.reading.rows += count
            self.reading.counts += batch.counts
            self.conventions.add(found)
            header.update(dict.fromkeys(batch.keys))
            places.update(batch.places)
            yield result
        self._finish(list(header), places)

    def _match_anew(self, *late: str) -> columns.Matched:
        match = partial(columns.match_columns, [*self.sheet.header, *late], self.request.names)
        try:
            return match(self.told, self.request.id_name, self.export)
        except InputError:  # two columns could be the same; a lenient one is then left unread
            told = dict.fromkeys(self.request.lenient, "") | self.told
            return match(told, self.request.id_name, self.export)

    def _matched(self, keys: Sequence[str] = ()) -> columns.Matched:
        """The header's columns, those of later `keys`, and none that turned out to be otherwise."""
        matched, chosen, known = self.first_match, self.conventions.chosen, set(self.sheet.header)
        if late := [key for key in keys if key not in known]:
            found = self._match(*late)
            matched = found if self.export.title else found | matched
        usable = {n: [s for s in matched[n] if chosen.get((n, s[0])) != UNUSED] for n in matched}
        return {n: s for n, s in usable.items() if s and not (n == "point" and "lat" in usable)}

    def _wanted(self, header: list[str]) -> list[str]:
        matched = [column for found in self._matched(header).values() for column in chain(*found)]
        others = header if self.request.keep_others else []
        return list(dict.fromkeys(others + matched)) or header[:1]

    def _check_columns(self, header: list[str]) -> None:
        matched, has = set(self._matched(header)), f"It has: {columns.listed(header)}."
        if row := self.sheet.first_row:
            cells = columns.listed([f"{n} ({cell[:20]!r})" for n, cell in enumerate(row, 1)])
            has = f"It has no header, so a column's NAME is its position: {cells}."
        for name, theirs in self.told.items():
            own = "lat" if name in columns.POINT_ORDERS else name
            meant = theirs and own in self.request.names and name not in self.request.shared
            if meant and not columns.named_columns(header, theirs):
                raise InputError(
                    f"--column {name}={theirs} names no column. {has} If it is meant for another "
                    f"input, put that file's name and a dot before {name}."
                )
        matched |= {"lat", "lon"} if "point" in matched else set()
        for name in (*self.request.required, *(["lat", "lon"] if matched & {"lat", "lon"} else [])):
            if name not in matched:
                both = " If one column holds both, give --column latlon=NAME." * (name == "lat")
                raise InputError(
                    f"no column {name} was found. {has} Name it with --column {name}=NAME.{both}"
                )
        for name in () if matched else self.request.names[:1]:
            none = f"none of the columns {', '.join(self.request.names)} was found."
            raise InputError(f"{none} {has} Name them, as in --column {name}=NAME.")

    def _load(self, part: Part) -> _Loaded:
        """A batch with no cell over the limit, and what it shows of its columns' conventions."""
        batch, found = part(), Evidence()
        for column, cells in batch.columns.items():
            if cells.type == TEXT and cells.nbytes > limits.CELL_BYTES:
                long = np.diff(text_buffers(cells)[0]) > limits.CELL_BYTES
                batch.reject(np.flatnonzero(long), limits.LONG_CELL, [column])
        batch.drop_rejected()
        for name, sources in self._matched(batch.keys).items():
            if name not in TIMES or len(sources) == 1:  # one with fallbacks is not judged
                for key in ((name, c) for s in sources for c in (s if name in LISTS else s[:1])):
                    found[key] = self.conventions.evidence_in(key, batch.columns[key[1]])
        return batch, found

    def _lead(self, loaded: Iterator[_Loaded]) -> deque[Batch]:
        """Hold batches until they settle the conventions, and choose those."""
        held, rows, size = deque[Batch](), 0, 0
        for batch, found in loaded:
            held.append(batch)
            size += sum(cells.nbytes for cells in batch.columns.values())
            rows += len(batch.lines) + len(batch.rejects)
            if self.conventions.add(found) or size > _MOST_BYTES_HELD or rows > _MOST_ROWS_HELD:
                break
        nothing = dict.fromkeys(self._wanted(self.sheet.header), pa.array([], TEXT))
        held = held or deque([Batch(nothing, np.empty(0, int))])
        self.conventions.settle(self.conventions.evidence or self._load(lambda: held[0])[1])
        if not self.sheet.open_ended and rows:
            self._check_columns(self.sheet.header)
        lat = self._matched().get("lat", [("",)])[0][0]
        if "point" in self._matched() or lat == "geometry.y" or (lat and self.sheet.open_ended):
            coordinates.refuse_projection(self.sheet.crs)
        if not self.request.keep_others:
            self.sheet.kinds.update(self._plain_kinds(held[0]))
        return held

    def _plain_kinds(self, batch: Batch) -> Iterator[tuple[str, pa.DataType]]:
        """The text columns that each make one of semtype's by a mere cast, and their types."""
        used = {name: list(chain(*sources)) for name, sources in self._matched().items()}
        uses = Counter(chain(*used.values()))
        for name in used.keys() & {"lat", "lon", "accuracy", *TIMES}:
            (column, *others), kind = used[name], PHOTO_COLUMNS[name]
            cells = batch.columns[column]
            if not others and uses[column] == 1 and cells.type == TEXT and parses(cells, kind):
                yield column, kind

    def _convert(self, batch: Batch) -> None:
        """Turn the file's columns into semtype's. Rows with an unreadable one become rejects."""
        request, matched, values = self.request, self._matched(batch.keys), {}
        if request.select and (name := request.select[0]) in matched:
            cells, findings = column_of(name, matched[name], batch, self.conventions)
            wanted = request.select[1](cells)
            for bad, _ in findings.bad:
                wanted[bad] = True  # to be reported with the rest
            batch.keep(wanted)
        for name, sources in matched.items():
            first, *others = chain(*sources)
            is_unsplit = name == "tags" and not request.split_tags and not others
            if is_unsplit and lists.is_plain(cells := batch.columns[first]):
                mark = self.conventions.chosen[name, first] or lists.UNIT_SEPARATOR
                values[name], batch.tag_separator = cells, mark
                continue
            values[name], findings = column_of(name, sources, batch, self.conventions)
            batch.counts.update(findings.counts)
            for bad, problem in findings.bad:
                if name in request.lenient:
                    batch.counts[f"unreadable values of {name}, read as unknown"] += len(bad)
                else:
                    batch.reject(bad, problem, sources[0])
        if "point" in values:
            values["lat"], values["lon"] = values.pop("point").flatten()
        # Rows of JSON or XML may lack every key, and a table with no column would lose them.
        for name in {*(request.required or (() if values else request.names[:1]))} - {*values}:
            values[name] = pa.nulls(len(batch.lines), PHOTO_COLUMNS.get(name, TEXT_LIST))
        kept = {KEPT + name: cells for name, cells in batch.columns.items() if request.keep_others}
        batch.columns = {name: values[name] for name in request.names if name in values} | kept
        batch.drop_rejected()
        if "lat" in values and "lon" in values:
            coordinates.check_places(batch, self.export.millionths, self.sheet.nowhere)

    def _skip(self, rejects: list[Reject]) -> None:
        self.reading.counts[SKIPPED] += len(rejects)
        if rejects and not self.options.skip_bad_rows:
            raise InputError(self._explain(rejects[0]))
        if self.reading.counts[SKIPPED] > limits.BAD_ROWS:
            last = self._explain(rejects[-1]).splitlines()[0].partition(" Mend it")[0]
            raise InputError(f"over {limits.BAD_ROWS:,} rows are unreadable, the limit. See {last}")
        self.options.bad_rows.extend(BadRow(self.reading.source, *reject) for reject in rejects)

    def _explain(self, reject: Reject) -> str:
        place = f"{self.sheet.unit} {reject.line:,}"
        value = repr(reject.value[:60] + ("..." if reject.value[60:] else ""))
        if not reject.column:
            skip = "--skip-bad-rows goes on without such rows."
            return f"{place}: the row {reject.problem}.\n  {value}\n{skip}"
        advice = "Mend it, or give --skip-bad-rows."
        for name, sources in self.first_match.items():
            if "+".join(sources[0]) == reject.column != name:
                other = "NAME" if name in self.request.required else ""
                advice += f" If the column is not {name}, give --column {name}={other}."
        shown = value if reject.value else "the cell"
        return f"{place}, column {reject.column}: {shown} {reject.problem}. {advice}"

    def _finish(self, header: list[str], places: Counter[str]) -> None:
        if self.reading.rows:
            self._check_columns(header)
        self.conventions.confirm()
        matched, reading, told = self._matched(header), self.reading, self.told.get("lat", "")
        names = {name: " or ".join(map("+".join, sources)) for name, sources in matched.items()}
        point = names.pop("point", None)
        reading.columns = names | (dict.fromkeys(["lat", "lon"], point) if point else {})
        used = {column for sources in matched.values() for column in chain(*sources)}
        reading.unused = [column for column in header if column not in used]
        reading.counts = +reading.counts
        if places["huge"] > places["valid"]:
            coordinates.refuse_projection("a CRS that it does not name")
        # Naming the column that would have been found anyway says that it is right.
        if {"lat", "lon"} <= matched.keys() and "lat" not in told.lower():
            coordinates.check_order(places, matched["lat"][0][0], matched["lon"][0][0], bool(told))
