import bz2
import gzip
import json
import lzma
import multiprocessing
import warnings
import zipfile
from datetime import UTC, datetime
from urllib.parse import quote_plus
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from semtype import InputError, PhotoStream, read_photos, use_threads, write_table
from semtype.formats import reader
from semtype.formats.photos import photos_of_replies
from semtype.formats.values.coordinates import INVALID_COORDINATES
from semtype.formats.values.lists import split_lists

NAMES = ["photo_id", "user", "taken", "uploaded", "lat", "lon", "title", "description", "tags"]
TIMES = [datetime(2009, 5, 3, 20, 15, 1), datetime(2009, 5, 27, 9, 5)]
COLLECTION = [
    dict(zip(NAMES, row, strict=True))
    for row in [
        ["007", "1@N00", *TIMES, 52.3621, 4.8838, '=1+1 "live"', "a, b\nc & d", ["x", "café"]],
        ["12", "2@N00", *TIMES, -33.8568, 151.2153, "東京 100%", None, ["दिल्ली", "a:b=1"]],
        ["13", "1@N00", None, TIMES[0], None, None, None, "'tis", []],
    ]
]


def text(value):
    return "" if value is None else str(value)


def epoch(time):
    return str(int(time.replace(tzinfo=UTC).timestamp()))


def yfcc_row(p, video="0", machine=""):
    cells = [
        p["photo_id"],
        p["user"],
        "nick",
        p["taken"] and f"{p['taken']}.0",
        epoch(p["uploaded"]),
    ]
    cells += ["", quote_plus(text(p["title"])), quote_plus(escape(text(p["description"])))]
    cells += [",".join(map(quote_plus, p["tags"])), machine, p["lon"] or -1.0, p["lat"] or -1.0, 16]
    return "\t".join(map(text, [*cells, *["x"] * 9, video])) + "\n"


def sed_photo(p):
    place = f'<location latitude="{p["lat"]}" longitude="{p["lon"]}"/>' if p["lat"] else ""
    tags = "".join(f"<tag>{escape(tag)}</tag>" for tag in p["tags"])
    return (
        f'<photo id="{p["photo_id"]}" username="{p["user"]}" dateTaken="{text(p["taken"])}" '
        f'dateUploaded="{p["uploaded"]}"><title>{escape(text(p["title"]))}</title><description>'
        f"{escape(text(p['description']))}</description><tags>{tags}</tags>{place}</photo>\n"
    )


def flickr_photo(p):
    return {
        "id": p["photo_id"], "owner": p["user"], "title": text(p["title"]),
        "datetaken": str(p["taken"] or p["uploaded"]), "datetakenunknown": str(int(not p["taken"])),
        "dateupload": epoch(p["uploaded"]), "latitude": p["lat"] or 0, "longitude": p["lon"] or 0,
        "tags": " ".join(p["tags"]), "description": {"_content": text(p["description"])},
    }  # fmt: skip


def flickr_element(p):
    photo = flickr_photo(p)
    description = escape(photo.pop("description")["_content"])
    attributes = " ".join(f"{key}={quoteattr(str(value))}" for key, value in photo.items())
    return f"<photo {attributes}><description>{description}</description></photo>"


REPLY = json.dumps({"photos": {"photo": list(map(flickr_photo, COLLECTION))}, "stat": "ok"})
YFCC = "".join(map(yfcc_row, COLLECTION))
FOREIGN = {
    "yfcc100m_dataset-0": YFCC,
    "yfcc100m_dataset-0.bz2": bz2.compress(YFCC[:50].encode()) + bz2.compress(YFCC[50:].encode()),
    "yfcc100m_dataset": "".join(
        "5\t" + yfcc_row(p).replace("\t", "\thash\t", 1) for p in COLLECTION
    ),
    "sed.xml": f"<photos>{''.join(map(sed_photo, COLLECTION))}</photos>",
    "flickr.json": REPLY,
    "flickr.js": f"jsonFlickrApi({REPLY})",
    "flickr.xml": f"<rsp><photos>{''.join(map(flickr_element, COLLECTION))}</photos></rsp>",
    "array.json": json.dumps(COLLECTION, default=str, indent=1),
    "wrapped.json": json.dumps({"count": 3, "photos": COLLECTION}, default=str),
}


def rows_of(source, **options):
    return read_photos(source, columns=NAMES, **options).table.to_pylist()


@pytest.mark.parametrize("name", FOREIGN)
def test_one_collection_in_each_foreign_format(file, name):
    assert rows_of(file(FOREIGN[name], name)) == COLLECTION


@pytest.mark.parametrize(
    "ending",
    ["csv", "TSV", "jsonl", "parquet", "geojson", "csv.gz", "tsv.xz", "jsonl.zst", "csv.bz2"],
)
def test_one_collection_in_each_written_format(tmp_path, ending):
    write_table(pa.Table.from_pylist(COLLECTION), tmp_path / f"photos.{ending}")
    assert rows_of(tmp_path / f"photos.{ending}") == COLLECTION


def test_one_collection_in_data_frames(file):
    frame = pd.DataFrame(COLLECTION)
    assert rows_of(frame) == rows_of(pl.DataFrame(COLLECTION)) == COLLECTION
    assert rows_of(frame.astype({"user": "category"})) == rows_of(read_photos(frame)) == COLLECTION
    assert rows_of(file(frame.to_csv())) == COLLECTION


def test_a_slice_of_a_frame_reads_like_a_copy_of_it():
    columns = {"id": " {}", "lat": "1,{}", "lon": "−2°{}'", "taken": "1 May 20{}", "tags": "a{} b"}
    columns |= {"title": "É{}", "description": "<b>{}</b>&eacute;", "uploaded": "20{}-01-01T00:00Z"}
    table = pa.table({n: [text.format(k) for k in range(10, 50)] for n, text in columns.items()})
    photos = read_photos(table[30:]).table
    assert photos.equals(read_photos(pa.table(table[30:].to_pydict())).table)
    assert (photos["lat"][0].as_py(), photos["taken"][0].as_py()) == (1.4, datetime(2040, 5, 1))


def test_one_collection_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Photos")
    for row in [["My photos"], [], [None, *NAMES]]:
        sheet.append(row)
    for photo in COLLECTION:
        cells = photo | {"tags": ";".join(photo["tags"]), "photo_id": photo["photo_id"]}
        sheet.append([None, *(12 if cell == "12" else cell for cell in cells.values())])
    sheet["H4"].data_type = "s"
    book.save(tmp_path / "photos.xlsx")
    assert rows_of(tmp_path / "photos.xlsx") == COLLECTION
    with pytest.raises(InputError, match="no sheet 'x', only Sheet, Photos"):
        rows_of(tmp_path / "photos.xlsx", sheet="x")
    sheet["XFD1000000"] = 1
    book.save(tmp_path / "photos.xlsx")
    with pytest.raises(InputError, match=r"spans 16,384,.* cells"):
        rows_of(tmp_path / "photos.xlsx")


def test_a_folder_of_files_with_different_columns(file, tmp_path):
    file("id,title\n1,a\n", "a.csv"), file('{"id": 2, "tags": ["b"]}', "b.jsonl")
    file("Read me", "README.txt"), file("x", ".hidden.csv"), file("x", "corpus.h5")
    assert read_photos(tmp_path).table.to_pylist() == [
        {"photo_id": "1", "title": "a", "tags": None},
        {"photo_id": "2", "title": None, "tags": ["b"]},
    ]


def test_yfcc_splits_before_decoding_and_counts_what_it_changes(file):
    photo = COLLECTION[0] | {"tags": ["a,b", "c d"], "title": "broken"}
    rows = [yfcc_row(photo, machine="upcoming%3Aevent%3D5"), yfcc_row(photo, video="1")]
    rows[0] = rows[0].replace("broken", "caf%C3+%zz%4").replace("a%2C+b", "%3Cb%3Ea%3C%2Fb%3E")
    photos = read_photos(file("".join(rows) + yfcc_row(COLLECTION[2])))
    first = photos.table.to_pylist()[0]
    assert first["tags"] == ["a,b", "c d", "upcoming:event=5"]
    assert (first["title"], first["description"]) == ("caf\ufffd %zz%4", "a \nc & d")
    assert (len(photos), photos.readings[0].rows) == (2, 3)
    assert list(photos.readings[0].counts.values()) == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("name", "rows", "located", "tags"),
    [
        ("dresden.csv", 17_879, 17_879, None),
        ("sed2013-photos.xml", 1_799, 824, 20_766),
        ("yfcc100m-sample.tsv", 100, 91, None),
    ],
)
def test_public_files(data, name, rows, located, tags):
    photos = read_photos(data / "flickr" / name)
    assert (len(photos), np.isfinite(photos.values("lat")).sum()) == (rows, located)
    assert tags in (None, len(photos.column("tags").flatten()))


def test_dresden_agrees_with_pandas(data):
    path = data / "flickr" / "dresden.csv"
    theirs = pd.read_csv(path, keep_default_na=False)
    photos = read_photos(path)
    assert photos.values("lon").tolist() == pytest.approx(theirs.lng.tolist(), abs=1e-12)
    assert [";".join(t) for t in photos.column("tags").to_pylist()] == theirs.hashtags.tolist()


def test_flickr_get_info_and_errors(data):
    reply = json.loads((data / "services" / "flickr_getinfo.json").read_text())
    photo = photos_of_replies([reply]).table.to_pylist()[0]
    assert (photo["user"], photo["lon"], photo["accuracy"]) == ("10000001@N00", -2.894419, 16)
    assert photo["tags"][:3] == ["Abbey Dore", "Dore Abbey", "tester:foo=bar"]
    with pytest.raises(InputError, match=r"error reply from Flickr \(code 100\)"):
        read_photos(data / "services" / "flickr_error_100_bad_key.xml")


def test_flickr_get_info_as_xml(file):
    path = file(
        '<rsp stat="ok"><photo id="1"><owner nsid="2@N00" username="x"/><title>T</title>'
        '<dates taken="2009-05-01 00:00:00" takengranularity="4"/><tags><tag raw="New York">'
        'newyork</tag></tags><location latitude="1" longitude="2"/></photo></rsp>',
        "reply.xml",
    )
    photo = rows_of(path)[0]
    assert [photo[n] for n in ("user", "taken", "lon", "tags")] == ["2@N00", None, 2, ["New York"]]


def test_json_lines_whose_keys_and_types_change_late(file, small_batches):
    lines = [{"id": n} for n in range(30)]
    lines += [{"id": "x", "location": {"lat": "1,5", "lon": 2}, "title": "\ud83d"}, [1]]
    path = file("\n".join(map(json.dumps, lines)), "photos.jsonl")
    with pytest.raises(InputError, match="line 32: the row is not a JSON object"):
        read_photos(path)
    photos = read_photos(path, required=["lat"], skip_bad_rows=True)
    assert photos.column("photo_id").to_pylist() == [*map(str, range(30)), "x"]
    assert photos.column("lat").to_pylist() == [None] * 30 + [1.5]


def test_a_json_key_with_half_a_surrogate_pair_is_passed_over(file):
    assert len(read_photos(file('{"id": 1, "a\\ud800": 2}\n' * 2, "a.jsonl"))) == 2


def test_geojson_takes_only_points(file):
    line = {"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[1, 2], [3, 4]]}}
    path = file(json.dumps({"type": "FeatureCollection", "features": [line]}), "a.geojson")
    with pytest.raises(InputError, match="row 1: the row has a geometry that is not a Point"):
        read_photos(path)


def test_columns_can_be_named_joined_and_ignored(file):
    path = file("y,x,name,category,title\n1,2,Central Park,green,t\n")
    names = {"photos.lat": "Y", "lon": "x", "tags": "name+category", "title": "", "events.lon": "y"}
    assert read_photos(path, column_names=names).table.to_pylist() == [
        {"lat": 1, "lon": 2, "tags": ["Central", "Park", "green"]}
    ]


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("id,title", {"required": ["tags"]}, "no column tags.*It has: id, title.*--column tags="),
        ("id,lat", {}, "no column lon"),
        ("foo,bar", {}, "none of the columns"),
        ("Title,title", {}, "could both be title"),
        ("title,title", {}, "could both be title"),
        ("id,tags", {"column_names": {"tags": "typo"}}, "--column tags=typo names no column"),
        ("id,tags", {"column_names": {"latt": "id"}}, "--column latt"),
    ],
)
def test_column_mistakes_are_named(file, header, options, message):
    with pytest.raises(InputError, match=message):
        read_photos(file(f"{header}\n1,2\n"), **options)


def test_invalid_coordinates_are_kept_as_no_place_and_counted(file):
    photos = read_photos(file("id,lat,lon\n1,90,-180\n2,95,4\n3,5,\n4,NA,NA\n5,inf,1\n6,1,1\n"))
    assert photos.column("lon").to_pylist() == [-180, None, None, None, None, 1]
    assert photos.readings[0].counts[INVALID_COORDINATES] == 3


def test_swapped_coordinates_are_refused_until_the_columns_are_named(file):
    path = file("lat,lon\n139.7,35.7\n151.2,-33.9\n4.9,52.4\n")
    with pytest.raises(InputError, match=r"look swapped.*--column lat=lon --column lon=lat"):
        read_photos(path)
    photos = read_photos(path, column_names={"lat": "lon", "lon": "lat"})
    assert photos.values("lat").tolist() == [35.7, -33.9, 52.4]
    assert read_photos(path, column_names={"lat": "lat"}).column("lat").null_count == 2
    with pytest.raises(InputError, match="--column lat=y --column lon=x"):
        read_photos({"x": [139.7], "y": [35.7]}, column_names={"lat": "x", "lon": "y"})


def test_a_swap_that_lands_in_antarctica_is_refused_until_confirmed():
    new_york = {"lat": [-73.98, -74.0], "lon": [40.75, 40.7]}
    with pytest.raises(InputError, match=r"Antarctica.*--column lat=lon --column lon=lat"):
        read_photos(new_york)
    photos = read_photos(new_york, column_names={"lat": "lat"})
    assert photos.values("lat").tolist() == [-73.98, -74.0]
    assert len(read_photos({"lat": [-77.85, -90.0, -64.8], "lon": [166.67, 0.0, -63.5]})) == 3


@pytest.mark.parametrize(
    ("cells", "options", "tags"),
    [
        (["a, b;c", "d;e"], {}, [["a, b", "c"], ["d", "e"]]),
        (["a b", "c"], {}, [["a", "b"], ["c"]]),
        (["a b", ",c,,d,"], {}, [["a b"], ["c", "d"]]),
        (["a, b"], {"list_separator": "none"}, [["a, b"]]),
        (["a/b,c"], {"list_separator": "/"}, [["a", "b,c"]]),
        (["a,b"], {"list_separator": "types=none"}, [["a", "b"]]),
        (['["caf\\u00e9", "a, \\"b\\""]', "[]", "[x]"], {}, [["café", 'a, "b"'], [], ["[x]"]]),
    ],
)
def test_list_separators(cells, options, tags):
    assert read_photos({"tags": cells}, **options).column("tags").to_pylist() == tags


def test_a_separator_is_chosen_for_the_whole_file_or_the_read_fails(
    file, small_batches, monkeypatch
):
    path = file("id\ttags\n" + "1\tnew york\n" * 20 + "2\ta,b\n")
    assert read_photos(path).column("tags")[0].as_py() == ["new york"]
    monkeypatch.setattr(reader, "_MOST_ROWS_HELD", 5)
    with pytest.raises(InputError, match="--list-separator 'tags=,'"):
        read_photos(path)


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["12.0", None, "13.0"], ["12", None, "13"]),
        (["3.0", "3.1", "1e3"], ["3.0", "3.1", "1e3"]),
        ([12.0, float("nan"), 10_000_000_000.0], ["12", None, "10000000000"]),
    ],
)
def test_ids_stay_text(cells, ids):
    assert read_photos({"id": cells}).column("photo_id").to_pylist() == ids


@pytest.mark.parametrize("cell", ["2.82234E+09", 1e17])
def test_ids_that_have_lost_digits_are_refused(cell):
    with pytest.raises(InputError, match=r"rounded|lost digits"):
        read_photos({"id": [cell]})


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stream_keeps_the_order_of_rows(file, small_batches, threads):
    stream = PhotoStream(
        file("id,title\n" + "".join(f"{n},t\n" for n in range(50))), columns=["photo_id"]
    )
    with use_threads(threads):
        batches = list(stream.map(lambda photos: photos.table.to_pylist()))
    assert len(batches) > 10
    assert [row for batch in batches for row in batch] == [{"photo_id": str(n)} for n in range(50)]
    assert stream.readings[0].rows == 50


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE p [<!ENTITY a "b">]><photos/>', "declares entities"),
        ("<photos>" + "<a>" * 3000, "Excessive depth"),
        ('<photos><photo id="1">', "truncated"),
        ("<html></html>", "no <photo> element"),
        ("[" * 100_000, "nested over 64 deep"),
        ('{"id": 1, "a": ' + '{"a": ' * 70 + "1" + "}" * 71, "nested over 64 deep"),
        (json.dumps([{f"k{n}": 1} for n in range(4001)]), "over 4,000 keys"),
        (gzip.compress(b"id,title\n" + b"1,a\n" * 99, mtime=0)[:-12], "truncated or damaged gzip"),
        (lzma.compress(b"id,title\n" + b"1,a\n" * 99)[:-12], "truncated or damaged xz"),
        (b"PAR1 and no more", "damaged Parquet"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damaged_and_hostile_files(file, content, message):
    with pytest.raises(InputError, match=message):
        read_photos(file(content, "input"))


def test_compression_bombs(file, tmp_path):
    blanks = gzip.compress(b" " * (1 << 20) + b"\n")
    text = pa.DictionaryArray.from_arrays(np.zeros(60_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"title": text}), tmp_path / "a.parquet", store_schema=False)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * (70 << 20))
    gzipped = file(gzip.compress(b"id,title\n") + blanks * 1000)
    for path in (gzipped, tmp_path / "a.parquet", tmp_path / "a.xlsx"):
        with pytest.raises(InputError, match="over 250 times its size"):
            read_photos(path)


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.string(), 2), pa.list_view(pa.string()), pa.large_list_view(pa.string())]
)
def test_every_kind_of_arrow_list_holds_tags(kind):
    tags = [["a", "b"], ["c", "d"]]
    assert read_photos(pa.table({"tags": pa.array(tags, kind)})).column("tags").to_pylist() == tags


@pytest.mark.parametrize("name", ["a.tsv", "a.parquet", "yfcc100m_dataset-0"])
def test_tags_left_as_text_split_into_the_usual_lists(file, name):
    path = file(YFCC, name)
    if name.startswith("a."):
        write_table(pa.Table.from_pylist(COLLECTION), path)
    (batch,) = PhotoStream(path, split_tags=False)
    tags, separator = batch.column("tags"), batch.tag_separator
    assert (separator is None) == name.endswith("parquet")
    tags = split_lists(tags, separator) if separator else tags
    assert tags.to_pylist() == [photo["tags"] for photo in COLLECTION]


def test_bzip2_is_unpacked_after_a_fork_and_refused_when_damaged(file):
    packed = bz2.compress(b"id\n" + b"".join(b"%d\n" % n for n in range(60_000)), 1)
    path = file(packed, "a.bz2")
    assert len(read_photos(path)) == 60_000
    with (
        warnings.catch_warnings(action="ignore"),
        multiprocessing.get_context("fork").Pool(1) as pool,
    ):
        assert len(pool.apply_async(read_photos, [path]).get(60)) == 60_000
    middle = len(packed) // 2
    for damaged in (packed[:middle], packed[:-3], packed[:middle] + b"?" + packed[middle + 1 :]):
        with pytest.raises(InputError, match="truncated or damaged bz2"):
            read_photos(file(damaged, "a.bz2"))
