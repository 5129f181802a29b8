"""`discover` on a year of one real city's photos, copied to many places.

Each copy has its own photographers and the same words and dates, as real words recur in cities.
`python -m benchmarks.run --photos 56660850 --rows discovery_at_scale` is the paper's size.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

import semtype
from benchmarks.harness import Row, measure_process, require, semtype_command
from benchmarks.real_collections import Labelled, read_labelled
from benchmarks.serial_share import serial_share_row
from benchmarks.workload import DATA, Workload
from semtype.core.arrays import joined

_YEAR = "2010"
_LATITUDES = np.arange(-55, 60, 1.5)
_DEGREES_APART = 2.5
_COPIES_A_ROW_GROUP = 10
_SERIAL_SHARE_COPIES = 500


def one_city(most: int) -> Labelled:
    """The photos that are copied: a year of Lyon's, or the earliest `most` of those."""
    lyon = read_labelled(DATA, "Lyon")
    taken = lyon.photos.values("taken")
    in_year = taken.astype("M8[Y]") == np.datetime64(_YEAR)
    return lyon.only(in_year & (taken <= np.sort(taken[in_year])[:most][-1]))


def write_copies(path: Path, photos: semtype.Photos, copies: int) -> None:
    """A Parquet file in which copy `n` has ids and users that begin with `n-`."""
    lat, lon = photos.values("lat"), photos.values("lon")
    north, east = lat - np.median(lat), (lon - np.median(lon)) * np.cos(np.radians(lat))
    names = ["taken", "uploaded", "description", "tags"]

    def copy(number: int) -> pa.Table:
        column, row = divmod(number, len(_LATITUDES))
        moved = _LATITUDES[row] + north
        own = {
            **{name: joined(f"{number}-", photos.column(name)) for name in ("photo_id", "user")},
            "lat": moved,
            "lon": column * _DEGREES_APART - 175 + east / np.cos(np.radians(moved)),
        }
        return pa.table(own | {name: photos.column(name) for name in names})

    with pq.ParquetWriter(path, copy(0).schema, compression="zstd") as writer:
        for first in range(0, copies, _COPIES_A_ROW_GROUP):
            some = range(first, min(first + _COPIES_A_ROW_GROUP, copies))
            writer.write_table(pa.concat_tables(map(copy, some)))


def _found_in_copy(output: Path, number: int) -> pa.Table:
    prefix = f"{number}-"
    options = pa.csv.ConvertOptions(include_columns=["event_id", "photo_id"])
    with pa.csv.open_csv(output, convert_options=options) as reader:
        batches = [each.filter(pc.starts_with(each["photo_id"], prefix)) for each in reader]
    found = pa.Table.from_batches(batches)
    return found.set_column(1, "photo_id", pc.utf8_slice_codeunits(found["photo_id"], len(prefix)))


def copies_rows(workload: Workload) -> Iterator[Row]:
    """Whole processes that write a typed row a photo, at a hundredth, a tenth and all the size."""
    if not DATA.is_dir():
        return
    city, output = one_city(workload.photos), workload.folder / "discovered.csv"
    photos = workload.folder / "copies.parquet"
    alone = city.events_score(semtype.discover(city.photos).assignments).f
    sizes = {math.ceil(workload.photos * share / len(city.photos)) for share in (0.01, 0.1, 1)}
    for copies in sorted(sizes):
        write_copies(photos, city.photos, copies)
        timing = measure_process(
            "semtype", semtype_command("discover", photos, "-o", output), runs=1
        )
        f, count = (
            city.events_score(_found_in_copy(output, copies // 2)).f,
            copies * len(city.photos),
        )
        require(f > alone - 0.05, f"event F is {f:.2f} in a copy, and {alone:.2f} alone")
        yield Row(
            f"`semtype discover`, whole process, {count:,} real photos: a city in {copies} places",
            timing,
            agreement=f"event F is {f:.2f} in one copy, and {alone:.2f} for the city alone",
            details={"seconds a million photos": round(timing.seconds / count * 1e6, 2)},
        )
    photos.unlink()
    output.unlink()


def serial_rows(workload: Workload) -> Iterator[Row]:
    if not DATA.is_dir():
        return
    city, photos = one_city(workload.photos).photos, workload.folder / "copies.parquet"
    copies = min(_SERIAL_SHARE_COPIES, math.ceil(workload.photos / len(city)))
    write_copies(photos, city, copies)
    work = f"`semtype discover`, {copies * len(city):,} real photos"
    yield serial_share_row(work, ["discover", photos, "-o", workload.folder / "discovered.csv"])
    photos.unlink()


ROWS = {"discover-copies": copies_rows, "discover-serial": serial_rows}
