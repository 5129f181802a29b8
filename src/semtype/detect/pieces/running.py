"""Searching a collection piece by piece, on this machine's threads or on a Dask cluster."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from semtype.core import progress
from semtype.core.errors import ServiceError, require_extra
from semtype.core.tables import Photos
from semtype.core.threads import ordered_map, use_threads
from semtype.detect.collection import COLUMNS, check_dates, distinct_photos
from semtype.detect.found import Findings, FoundEvents, assemble, count_undated
from semtype.detect.pieces.joining import Border, concatenate, join_borders, split_findings
from semtype.detect.pieces.spilling import AT_HOME, Spill
from semtype.detect.search import Search
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.photos import PhotoStream

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client | None"
Finder: TypeAlias = Callable[[Photos], Findings]
_Result: TypeAlias = tuple[FoundEvents, Border, float | None]

PIECE_PHOTOS = 200_000
_GEOTAGS_SAMPLED = 200_000
_CONNECT_SECONDS = 10


def search_in_pieces(
    source: Source, options: ReadOptions | None, search: Search, find: Finder, scheduler: Scheduler
) -> FoundEvents:
    """Apply `find` to the whole collection if it is small, and otherwise to each of its pieces."""
    stream = PhotoStream(source, columns=COLUMNS, required=["photo_id"], options=options)
    # Windows cannot delete a file that is still mapped.
    scratch = tempfile.TemporaryDirectory(prefix="semtype-", ignore_cleanup_errors=True)
    with scratch as folder, _connected(scheduler) as client:
        spill = Spill(stream, Path(folder), PIECE_PHOTOS)
        check_dates(spill.photos, bool({"taken", "uploaded"} & spill.columns))
        search.check_users(spill.photos, "user" in spill.columns)
        if spill.photos <= PIECE_PHOTOS:
            photos = spill.whole()
            findings = _run(client, find, photos)
            found = assemble(photos, findings.placed, findings.events, count_undated(photos))
            likeliest = findings.likeliest
        else:
            found, likeliest = _search_pieces(spill, Path(folder), find, client)
            found = replace(found, geotag_sample=spill.geotags(_GEOTAGS_SAMPLED))
    return replace(
        found,
        readings=stream.readings,
        photos_searched=spill.photos,
        counts={**spill.counts, **found.counts},
        notes=() if len(found) else search.why_nothing(spill.photos, spill.has_text, likeliest),
    )


def _search_pieces(
    spill: Spill, folder: Path, find: Finder, client: "Client | None"
) -> tuple[FoundEvents, float | None]:
    count = spill.cut()
    with ExitStack() as stack:
        advance = stack.enter_context(progress.task("Searching pieces", count))
        if client is not None:  # a thread here waits for each one there
            stack.enter_context(use_threads(max(sum(client.nthreads().values()), 1) + 1))

        def search(number: int) -> _Result:
            found, border, likeliest = _run(client, _search_piece, find, spill.piece(number))
            photos = _on_disk(found.photos.table, folder / f"found-{number}.arrow")
            advance(1)
            return replace(found, photos=Photos(photos)), border, likeliest

        parts, borders, chances = zip(*ordered_map(search, range(count), ahead=count), strict=True)
    with progress.task("Joining pieces"):
        found = concatenate([*parts, join_borders(list(borders))])
    return found, max((each for each in chances if each is not None), default=None)


def _search_piece(find: Finder, piece: Photos) -> _Result:
    with progress.report_progress(lambda task: None), use_threads(1):
        photos = distinct_photos(piece)[0]
        findings = find(photos)
        found, border = split_findings(photos, findings)
        dates = [name for name in ("taken", "uploaded") if name in photos.table.column_names]
        undated = count_undated(Photos(photos.table.select(dates).filter(photos.column(AT_HOME))))
    return replace(found, counts={**undated, **found.counts}), border, findings.likeliest


def _on_disk(table: pa.Table, path: Path) -> pa.Table:
    """The table as a mapped file, which takes no memory until it is read and outlives its name."""
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def _run(client: "Client | None", function: Callable[..., Any], *arguments: Any) -> Any:
    if client is None:
        return function(*arguments)
    # Arguments that are scattered do not pass through the scheduler's graph.
    sent = client.scatter([_Call(function, arguments)], hash=False)[0]
    return client.submit(_Call.__call__, sent, pure=False).result()


class _Call:
    """A call as one object, into which Dask does not look."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments = function, arguments

    def __call__(self) -> Any:
        return self._function(*self._arguments)


@contextmanager
def _connected(scheduler: Scheduler) -> Iterator["Client | None"]:
    if not isinstance(scheduler, str):
        yield scheduler
        return
    require_extra("dask", "--scheduler")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client
