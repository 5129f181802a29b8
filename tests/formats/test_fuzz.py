"""Mutated files either read as valid tables or raise InputError, and some do read.

Set SEMTYPE_FUZZ_RUNS for a longer search.
"""

import os
import random
from contextlib import suppress

import pyarrow as pa
import pytest

from semtype import InputError, read_events, read_photos, write_table
from semtype.formats.assignments import read_assignments
from tests.formats.test_photos import COLLECTION, FOREIGN

RUNS = int(os.environ.get("SEMTYPE_FUZZ_RUNS", 30))
PIECES = [
    *(bytes([byte]) for byte in b"\"',;|\t\r\n\0 <>&[]{}%\\-.:/0e\xff\xc3"),
    b"null", b"true", b"1e999", b"9" * 30, b"[]", b"{}", b"[[1]]", b'[{"a":1}]', b"\\ud800", b"%FF",
    b"&#0;", b"&#99999999999;", b"<tag>", b"<photo/>", b"NaN", b"inf", "²٣".encode(), b"tags",
    b'"lat"', b"31/31/31", b" pm", b"['a']", b"types", b"photo_ids",
]  # fmt: skip
EVENT = '{"id": 1, "types": ["a"], "photo_ids": [1, 2], "taken": 5, "x": 1, "title": 1}\n'
TYPED = {
    "events.csv": "id,types,photo_ids,date,time,lat,lon\n"
    '1,a|b,"1,2",13/05/09,8:45 pm,1°2\'N,"2,5"\n'
    "2,['c'],3,1 May 2009,20:00,NA,NA\n",
    "events.jsonl": EVENT * 3,
    "points.csv": "id,year,month,day,geom,accuracy\n1,2009,5,3,POINT (1.5 2),3\n"
    '2,2009,5,4,"(1.5, 95.5)",4\n',
    "exif.json": '[{"SourceFile": "a", "GPSLatitude": 1, "GPSLatitudeRef": "S",'
    ' "GPSLongitude": "2 deg", "CreateDate": "2009:05:03 10:00:00",'
    ' "Keywords": ["a", 1], "Subject": "b"}]',
    "run.txt": "101\t1\n102\t1\n103\t2\n",
}


def mutated(content, generator):
    data = bytearray(content)
    for _ in range(generator.choice([1, 1, 2, 5])):
        at, size = generator.randrange(len(data) + 1), generator.choice([0, 0, 1, 1, 3, 20, 999])
        other = generator.randrange(len(content))
        pieces = [
            generator.choice(PIECES),
            b"",
            content[other : other + 20],
            generator.randbytes(1),
        ]
        data[at : at + size] = generator.choices(pieces, [4, 1, 1, 1])[0]
    return bytes(data)


@pytest.mark.parametrize(
    "name", [*FOREIGN, *TYPED, "a.csv", "a.tsv", "a.jsonl", "a.geojson", "a.parquet", "a.csv.gz"]
)
def test_mutated_files(file, tmp_path, name):
    path = file((FOREIGN | TYPED).get(name, ""), name)
    if name.startswith("a."):
        write_table(pa.Table.from_pylist(COLLECTION), path)
    content, generator = path.read_bytes(), random.Random(name)
    rows_read = []
    for run in range(RUNS):
        file(mutated(content, generator) if run else content, name)
        with suppress(InputError):
            photos = read_photos(path, skip_bad_rows=run % 2)
            photos.table.validate(full=True)
            rows_read.append((run, len(photos)))
            left_out = ("unreadable rows skipped", "videos left out")
            assert photos.readings[0].rows == len(photos) + sum(
                map(photos.readings[0].counts.__getitem__, left_out)
            )
        with suppress(InputError):
            events = read_events(path, skip_bad_rows=run % 2)
            events.table.validate(full=True)
            rows_read.append((run, len(events)))
            assert events.photo_rows.max(initial=-1) < len(events.photos)
        with suppress(InputError):
            read_assignments(path).validate(full=True)
    survivors = {run for run, count in rows_read if count}
    assert 0 in survivors
    assert len(survivors) > 1 or name.endswith((".gz", ".bz2", ".parquet"))  # hardly survive
