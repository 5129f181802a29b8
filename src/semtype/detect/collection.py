"""A photo collection made ready for a search: each photo once, and its dates accounted for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT
from semtype.core.errors import InputError
from semtype.core.tables import Photos
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.formats.photos import read_photos
from semtype.text.vocabulary import hashes

COLUMNS = ("photo_id", "user", "taken", "uploaded", "lat", "lon", "title", "description", "tags")
NO_ID, REPEATS = "rows with no photo id, left out", "repeats of a photo, left out"


def read_collection(source: Source, options: ReadOptions | None) -> tuple[Photos, dict[str, int]]:
    """The photos, and counts of the rows left out."""
    photos = read_photos(source, columns=COLUMNS, required=["photo_id"], options=options)
    check_dates(len(photos), photos.has("taken") or photos.has("uploaded"))
    return distinct_photos(photos)


def has_text(photos: Photos) -> bool:
    """Whether any photo has a title, a description or a tag."""
    return photos.has("title") or photos.has("description") or len(photos.column("tags").values) > 0


def check_dates(photos: int, has_dates: bool) -> None:
    """Refuse a collection with no date at all."""
    if photos and not has_dates:
        raise InputError(
            "No photo has a date, and events cannot be found without. "
            "Name the column with --column taken=NAME."
        )


def distinct_photos(photos: Photos) -> tuple[Photos, dict[str, int]]:
    """One row of each photo, and counts of the rows left out."""
    ids = photos.column("photo_id")
    keys, kept = hashes(ids), ids.is_valid().to_numpy(zero_copy_only=False)
    ordered = np.sort(keys[kept])
    repeated = np.flatnonzero(kept & np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]]))
    if len(repeated):
        kept[repeated[_later_copies(photos.take(repeated))]] = False
    counts = {NO_ID: ids.null_count, REPEATS: int((~kept).sum()) - ids.null_count}
    table = photos.table if kept.all() else photos.table.filter(kept)
    return Photos(table, photos.readings), counts


def _later_copies(photos: Photos) -> np.ndarray:
    """The rows that repeat a photo, going by content so that their order does not matter."""
    columns = {name: photos.column(name) for name in COLUMNS}
    columns["tags"] = pc.binary_join(columns["tags"], pa.scalar(",", TEXT))
    order = pc.sort_indices(pa.table(columns), [(name, "ascending") for name in columns]).to_numpy()

    def like_previous(name: str) -> np.ndarray:
        values = columns[name].take(order)
        return pc.equal(values[1:], values[:-1]).fill_null(True).to_numpy(zero_copy_only=False)

    copies = like_previous("photo_id")
    clashes = order[1:][copies & ~(like_previous("user") & like_previous("taken"))]
    if len(clashes):
        raise InputError(
            f"{len(clashes):,} photos have the id of another with a different user or time, such "
            f"as {columns['photo_id'][clashes[0]]}. Give each photo its own id."
        )
    return order[1:][copies]
