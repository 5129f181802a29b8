"""The one reading path: open each input, find its columns, convert its batches on all threads."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT, TEXT_LIST, Array
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Reading
from semtype.core.threads import ordered_map
from semtype.formats import conventions, limits
from semtype.formats.batches import Batch, Part, Reject, Sheet
from semtype.formats.columns import Matched, is_name_for, match_columns, told_columns, told_for
from semtype.formats.conventions import Evidence
from semtype.formats.conversion import Rows, column_of, convert_batch, prepare
from semtype.formats.inputs import Source, TextOpener, list_inputs, name_of, open_sheet
from semtype.formats.options import LISTS, BadRow, ReadOptions, scopes_of
from semtype.formats.places import check_order
from semtype.formats.writing import write_table

Result = TypeVar("Result")

SKIPPED = "unreadable rows skipped"
_MOST_BYTES_HELD = 256 << 20  # while the leading rows leave a convention open
_MOST_ROWS_HELD = 1 << 20


@dataclass(frozen=True)
class Request:
    """What a caller wants of an input."""

    role: str  # such as "photos": the input's name in `--column photos.lat=y`
    names: tuple[str, ...]
    id_name: str  # what a column called just `id` is
    required: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()  # `--column` for these may be meant for another input
    keep_others: bool = False
    select: tuple[str, Callable[[pa.Array], Array]] | None = None  # a column, and rows to keep
    headless: TextOpener | None = None  # gets the first look at plain text
    header_names: tuple[str, ...] = ()  # beyond the known ones, to tell a header from a title


def read_rows(
    source: Source,
    request: Request,
    options: ReadOptions,
    readings: list[Reading],
    function: Callable[[Rows], Result],
) -> Iterator[Result]:
    """Yield `function(rows)` for each batch in order, at least one an input. Fills `readings`."""
    for entry in list_inputs(source):
        with open_sheet(entry, options, request.headless, request.header_names) as sheet:
            reading = Reading(name_of(entry), sheet.format, notes=sheet.notes)
            readings.append(reading)
            told = told_for(options.column_names, [request.role, *scopes_of(entry)])
            yield from _SheetReader(sheet, request, options, told, reading).map(function)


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
        self.reading = reading
        self.matched = self._named(self._match, sheet.header)
        self.chosen: dict[conventions.Key, str] = {}

    def map(self, function: Callable[[Rows], Result]) -> Iterator[Result]:
        if not self.sheet.open_ended:
            self._named(self._check_columns, self.sheet.header)
        needed = self.sheet.header if self.request.keep_others else chain(*self.matched.values())
        names = list(dict.fromkeys(needed)) or self.sheet.header[:1]
        parts = self.sheet.parts(names)
        held = self._lead(parts) or [self._load(partial(_no_rows, names))]
        evidence: Evidence = defaultdict(Counter)
        places, header = Counter[str](), dict.fromkeys(self.sheet.header)

        def work(item: Part | tuple[Batch, Evidence]) -> tuple[Any, ...]:
            batch, found = item if isinstance(item, tuple) else self._load(item)
            count = len(batch.lines) + len(batch.rejects) + batch.left_out
            rows = self._named(self._convert, batch)
            if rows.rejects and not self.options.skip_bad_rows:
                raise InputError(self._explain(min(rows.rejects)))
            return function(rows), count, list(batch.columns), found, rows

        for result, count, columns, found, rows in ordered_map(work, chain(_drain(held), parts)):
            self.reading.rows += count
            self.reading.counts.update(rows.counts)
            self._skip(rows.rejects)
            header.update(dict.fromkeys(columns))
            places.update(rows.places)
            _add(evidence, found)
            yield result
        self._named(self._finish, list(header), evidence, places)

    def _named(self, step: Callable[..., Result], *arguments: Any) -> Result:
        """Run a step whose errors do not know the input's name."""
        try:
            return step(*arguments)
        except InputError as error:
            raise InputError(f"{self.reading.source}: {error}") from error.__cause__

    def _match(self, header: list[str]) -> Matched:
        return match_columns(header, self.request.names, self.told, self.request.id_name)

    def _matched_in(self, batch: Batch) -> Matched:
        """The header's columns, and those that first show in this batch of an open-ended input."""
        if not self.sheet.open_ended:
            return self.matched
        for column in chain(*self.matched.values()):
            batch.columns.setdefault(column, pa.nulls(len(batch.lines), TEXT))
        return self._named(self._match, list(batch.columns)) | self.matched

    def _check_columns(self, header: list[str]) -> None:
        matched = self._match(header)
        has = f"It has: {', '.join(name[:40] for name in header[:40]) or 'none'}."
        exact = told_columns(header, self.told)
        for name, theirs in self.told.items():
            meant = theirs and name in self.request.names and name not in self.request.shared
            if meant and name not in exact:
                raise InputError(
                    f"--column {name}={theirs} names no column. {has} To limit it to one input, "
                    f"write events.{name}= or photos.{name}=."
                )
        pair = ("lat", "lon") if "lat" in matched or "lon" in matched else ()
        for name in (*self.request.required, *(n for n in pair if self.told.get(n) != "")):
            if name not in matched:
                raise InputError(
                    f"no column {name} was found. {has} Name it with --column {name}=NAME."
                )
        if self.request.names and not matched:
            raise InputError(
                f"none of the columns {', '.join(self.request.names)} was found. {has} "
                "Name them with --column, as in --column tags=NAME."
            )

    def _load(self, part: Part) -> tuple[Batch, Evidence]:
        batch = part()
        prepare(batch, self.sheet.typed_by_hand)
        found = {}
        for name, columns in self._matched_in(batch).items():
            for column in columns:
                evidence = conventions.evidence_in(name, batch.columns[column], self.options)
                if evidence is not None:
                    found[name, column] = evidence
        return batch, found

    def _lead(self, parts: Iterator[Part]) -> list[tuple[Batch, Evidence]]:
        """Hold batches until they settle the conventions, and choose those."""
        held, rows, size = [], 0, 0
        evidence: Evidence = defaultdict(Counter)
        for part in parts:
            batch, found = self._load(part)
            held.append((batch, found))
            _add(evidence, found)
            size += sum(cells.nbytes for cells in batch.columns.values())
            rows += len(batch.lines) + len(batch.rejects)
            settled = all(conventions.is_convincing(n, seen) for (n, _), seen in evidence.items())
            if settled or size > _MOST_BYTES_HELD or rows > _MOST_ROWS_HELD:
                break
        for (name, column), seen in evidence.items():
            self.chosen[name, column] = conventions.choose(name, seen, self.options)
        self._named(conventions.confirm, self.chosen, evidence, self.options)
        return held

    def _choice(self, name: str, column: str) -> str:
        return self.chosen.get((name, column)) or conventions.choose(name, Counter(), self.options)

    def _convert(self, batch: Batch) -> Rows:
        matched = self._matched_in(batch)
        if self.request.select and (name := self.request.select[0]) in matched:
            values, findings = column_of(name, matched[name], batch, self._choice)
            wanted = self.request.select[1](values)
            for rows, _ in findings.bad:
                wanted[rows] = True  # to be reported with the rest
            batch.keep(wanted)
        kept = batch.columns if self.request.keep_others else {}
        converted = convert_batch(batch, matched, self._choice, kept)
        # Rows of JSON or XML may lack every key, and a table with no column would lose them.
        needed = self.request.required or (() if matched or kept else self.request.names[:1])
        for name in (name for name in needed if name not in matched):
            kind = TEXT_LIST if name in LISTS else PHOTO_COLUMNS.get(name, TEXT)
            columns = dict(zip(converted.table.column_names, converted.table.columns, strict=True))
            converted.table = pa.table(columns | {name: pa.nulls(len(converted.lines), kind)})
        return converted

    def _explain(self, reject: Reject) -> str:
        place = f"{self.reading.source}, {self.sheet.unit} {reject.line:,}"
        value = repr(reject.value[:60] + "..." * (len(reject.value) > 60))
        if reject.column:
            fault = f"{place}, column {reject.column}: {value if reject.value else 'the cell'} "
            guessed = [n for n, c in self.matched.items() if "+".join(c) == reject.column != n]
            hint = "".join(f" If the column is not {n}, give --column {n}=." for n in guessed[:1])
            return f"{fault}{reject.problem}. Mend it, or give --skip-bad-rows.{hint}"
        return (
            f"{place}: the row {reject.problem}.\n  {value}\n"
            "--skip-bad-rows goes on without such rows."
        )

    def _skip(self, rejects: list[Reject]) -> None:
        self.reading.counts[SKIPPED] += len(rejects)
        if rejects and self.reading.counts[SKIPPED] > limits.BAD_ROWS:
            raise InputError(
                f"Over {limits.BAD_ROWS:,} rows are unreadable, the limit. The last: "
                + self._explain(max(rejects)).partition("\n")[0]
            )
        self.options.bad_rows.extend(
            BadRow(self.reading.source, int(r.line), r.column, r.value, r.problem)
            for r in sorted(rejects)
        )

    def _finish(self, header: list[str], evidence: Evidence, places: Counter[str]) -> None:
        if self.reading.rows:
            self._check_columns(header)
        matched = self._match(header) | self.matched
        self.reading.columns = {name: "+".join(columns) for name, columns in matched.items()}
        self.reading.notes += conventions.confirm(self.chosen, evidence, self.options)
        self.reading.counts = +self.reading.counts
        # Naming the column that would have been found anyway says that it is right.
        confirmed = "lat" in self.told and is_name_for("lat", self.told["lat"])
        if places and not confirmed:
            lat, lon = self.reading.columns["lat"], self.reading.columns["lon"]
            check_order(places, lat, lon, told="lat" in self.told)
        if self.reading.counts[SKIPPED] and (path := self.options.bad_rows_file):
            columns = zip(*self.options.bad_rows, strict=True)
            write_table(pa.table(dict(zip(BadRow._fields, columns, strict=True))), path)
            self.reading.notes.append(f"the skipped rows are listed in {path}")


def _no_rows(names: list[str]) -> Batch:
    return Batch(dict.fromkeys(names, pa.array([], TEXT)), np.empty(0, np.int64))


def _drain(held: list[Any]) -> Iterator[Any]:
    while held:
        yield held.pop(0)


def _add(total: Evidence, found: Evidence) -> None:
    for key, evidence in found.items():
        total[key].update(evidence)
