"""Photos from any input: whole, or as a stream of batches in bounded memory."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import pyarrow as pa

from semtype.core.arrays import Array
from semtype.core.errors import InputError
from semtype.core.tables import PHOTO_COLUMNS, Photos, Reading
from semtype.core.threads import ordered_map
from semtype.formats.batches import BATCH_ROWS, Batch
from semtype.formats.files.json import open_values
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions, with_keywords
from semtype.formats.reader import Request, Result, condensed, gathered, read_batches


def photo_names(columns: Collection[str]) -> tuple[str, ...]:
    """The columns to look for in a file, to give these. A place needs both its halves."""
    if unknown := set(columns) - set(PHOTO_COLUMNS):
        raise InputError(f"Photos have no {min(unknown)!r}, only {', '.join(PHOTO_COLUMNS)}.")
    place = ("lat", "lon") if {"lat", "lon"} & set(columns) else ()
    return tuple(name for name in PHOTO_COLUMNS if name in columns or name in place)


class PhotoStream:
    """Batches of photos, parsed on all threads. `readings` is complete once they are used up.

    Each input gives at least one batch. A batch has those of `columns` that its input has.
    `select` is a column and a function from its values to a mask; the other columns are then
    parsed only for the rows that it keeps. What cannot be read of the `lenient` columns is null.
    With `split_tags=False`, a batch may leave its tags as text, and then has a `tag_separator`.
    """

    def __init__(
        self,
        source: Source,
        *,
        columns: Collection[str] | None = None,
        required: Collection[str] = (),
        options: ReadOptions | None = None,
        select: tuple[str, Callable[[pa.Array], Array]] | None = None,
        lenient: Collection[str] = (),
        split_tags: bool = True,
    ) -> None:
        names = photo_names([*(PHOTO_COLUMNS if columns is None else columns), *required])
        self._request = Request("photos", names, "photo_id", required, lenient, select, split_tags)
        self._source, self._options = source, options or ReadOptions()
        self.readings: tuple[Reading, ...] = ()

    def __iter__(self) -> Iterator[Photos]:
        return self.map(lambda photos: photos)

    def map(self, function: Callable[[Photos], Result]) -> Iterator[Result]:
        """Yield `function(batch)` in order. It runs on the thread that parsed the batch."""
        if isinstance(self._source, Photos):
            yield from ordered_map(function, self._slices(self._source))
            self.readings = self._source.readings
            return
        readings: list[Reading] = []

        def work(batch: Batch) -> Result:
            table, batch.columns = pa.table(batch.columns), {}
            return function(Photos(table, (), batch.tag_separator))

        yield from read_batches(self._source, self._request, self._options, readings, work)
        self.readings = condensed(readings)

    def _slices(self, photos: Photos) -> Iterator[Photos]:
        have = photos.table.column_names
        for name in (name for name in self._request.required if name not in have):
            raise InputError(f"The photos have no column {name}, only {', '.join(have)}.")
        table = photos.table.select([name for name in self._request.names if name in have])
        if self._request.select:
            name, wanted = self._request.select
            table = table.filter(wanted(photos.column(name)))
        for start in range(0, max(len(table), 1), BATCH_ROWS):
            yield Photos(table.slice(start, BATCH_ROWS))


def photos_of_replies(replies: Iterable[dict[str, Any]]) -> Photos:
    """The photos in decoded replies of Flickr's API. Unreadable ones are counted and left out."""
    sheet = open_values([replies], "row")
    sheet.name = "Flickr's replies"
    photos = read_photos(sheet, skip_bad_rows=True)
    columns = {name: photos.column(name) for name in PHOTO_COLUMNS if name != "event_id"}
    return Photos(pa.table(columns), photos.readings)


def read_photos(
    source: Source,
    *,
    columns: Collection[str] | None = None,
    required: Collection[str] = (),
    options: ReadOptions | None = None,
    **keywords: Any,
) -> Photos:
    """Read photos into memory.

    Args:
        source: a file, a folder, "-" for standard input, a data frame, or a list of these.
        columns: which of the photo columns to read. By default, all that the input has.
        required: columns without which the input is refused.
        options: how to read it. Its fields may also be given as keywords, as in
            `read_photos("photos.csv", date_order="dmy", column_names={"lat": "y"})`.
    """
    options = with_keywords(options, keywords)
    stream = PhotoStream(source, columns=columns, required=required, options=options)
    return Photos(gathered(batch.table for batch in stream), stream.readings)
