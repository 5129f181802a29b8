"""Other programs' exports, and folders."""

import json
import shlex
import shutil
import subprocess
from datetime import datetime

import pytest
from PIL import Image

from semtype import InputError, read_photos

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
TAGGED = {
    "a.jpg": "-DateTimeOriginal='2021:06:05 20:00:00' -CreateDate='2022:01:01 00:00:00' "
    "-Artist=Ann -GPSLatitude=12.5 -GPSLatitudeRef=S -GPSLongitude=77 -GPSLongitudeRef=W "
    "-XMP:Label=Red -Keywords='brass band' -XMP:DocumentID=copy",
    "b.jpg": "-CreateDate='2021:06:05 21:00:00' -XMP:GPSLatitude=-1.25 -XMP:GPSLongitude=36.75 "
    "-XMP:Subject=2021 -XMP:Subject='street party' -XMP:DocumentID=copy",
}
PICTURES = [
    ["./pictures/a.jpg", "Ann", datetime(2021, 6, 5, 20), -12.5, -77, ["brass band"]],
    ["./pictures/b.jpg", None, datetime(2021, 6, 5, 21), -1.25, 36.75, ["2021", "street party"]],
    ["./pictures/c.jpg", None, None, None, None, []],
]


def rows(source, names="photo_id user taken lat lon tags", **options):
    table = read_photos(source, columns=names.split(), **options).table
    return sorted(list(row.values()) for row in table.to_pylist())


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    folder = tmp_path_factory.mktemp("album") / "pictures"
    folder.mkdir()
    for name in (*TAGGED, "c.jpg"):
        Image.new("RGB", (8, 8)).save(folder / name)
    for name, tags in TAGGED.items():
        command = ["exiftool", "-overwrite_original", *shlex.split(tags), folder / name]
        subprocess.run(command, check=True, capture_output=True)
    return folder.parent


@needs_exiftool
@pytest.mark.parametrize("form", ["-csv", "-json"])
@pytest.mark.parametrize("flags", ["", "-n", "-G", "-G -n", "-a -G1", "-g -n"])
def test_exiftools_own_output(album, file, form, flags):
    command = ["exiftool", form, *flags.split(), "./pictures"]
    output = subprocess.run(command, cwd=album, check=True, capture_output=True).stdout
    assert rows(file(output, "input")) == PICTURES


@needs_exiftool
def test_pictures_get_a_command_that_works(album, monkeypatch):
    monkeypatch.chdir(album)
    with pytest.raises(InputError, match="holds pictures") as refusal:
        read_photos("pictures")
    subprocess.run(str(refusal.value).splitlines()[-1], shell=True, check=True, capture_output=True)
    assert rows("photos.csv") == PICTURES
    with pytest.raises(InputError, match=r"(?s)is a picture.*exiftool -r"):
        read_photos("pictures/a.jpg")


def test_google_takeout_gives_one_summary(file, tmp_path):
    nowhere, bergen = {"latitude": 0.0, "longitude": 0.0}, {"latitude": 60.39, "longitude": 5.32}
    for number in range(20):
        sidecar = {"title": "IMG.jpg", "photoTakenTime": {"timestamp": "1593604800"}}
        sidecar |= {"creationTime": {"timestamp": "1700000000"}, "people": [{"name": "Ann"}]}
        sidecar |= {"geoData": nowhere if number % 2 else bergen, "geoDataExif": bergen}
        file(json.dumps(sidecar), f"{number:02}.jpg.supplemental-metadata.json")
        file("", f"{number:02}.jpg")
    file(json.dumps({"title": "Album", "geoData": nowhere}), "metadata.json")
    assert rows(tmp_path, "photo_id taken lat lon", timezone="Europe/Oslo") == [
        [f"{tmp_path}/{number:02}.jpg", datetime(2020, 7, 1, 14), 60.39, 5.32]
        for number in range(20)
    ]
    (reading,) = read_photos(tmp_path).readings
    assert reading.notes == [f"files passed over: 20 pictures or videos, {tmp_path}/metadata.json"]
    file('{"photoTakenTime": {', "05.jpg.supplemental-metadata.json")
    with pytest.raises(InputError, match=r"05\.jpg.* is not valid JSON"):
        read_photos(tmp_path)


def test_flickrs_account_export(file, tmp_path):
    photo = {"date_taken": "2016-02-03 04:05:06", "date_imported": "2017-01-01 00:00:00"}
    geo = {"latitude": "-1250000", "longitude": "150", "accuracy": "15"}
    tags = [{"tag": "new york", "user": "x"}]
    file(json.dumps(photo | {"id": "1", "geo": [geo], "tags": tags}), "photo_1.json")
    file(json.dumps(photo | {"id": "2", "geo": [], "tags": []}), "photo_2.json")
    file(json.dumps({"albums": [{"id": "7", "title": "Trip"}]}), "albums.json")
    taken = datetime(2016, 2, 3, 4, 5, 6)
    assert rows(tmp_path) == [
        ["1", taken, -1.25, 0.00015, ["new york"]],
        ["2", taken, None, None, []],
    ]


def test_inaturalist_prefers_the_observers_own_clock(file):
    path = file(
        "id,observed_on_string,observed_on,time_observed_at,created_at\n"
        "1,Sat May 04 2019 19:02:39 GMT-0500 (CDT),2019-05-04,2019-05-05 00:02:39 UTC,2020-01-01\n"
        "2,05/06/2019 9:00,2019-05-06,2019-05-06 14:00:00 UTC,2020-01-01\n"
        "3,last spring,2019-04-01,,2020-01-01\n"
    )
    assert [str(row[1]) for row in rows(path, timezone="America/Chicago")] == [
        "2019-05-04 19:02:39",
        "2019-05-06 09:00:00",
        "2019-04-01 00:00:00",
    ]


def test_darwin_core(file):
    path = file(
        "gbifID\teventDate\teventTime\tyear\tmonth\tday\tdecimalLatitude\tdecimalLongitude\n"
        "1\t2008-03-15T12:00-07:00\t19:00Z\t2008\t3\t15\t1\t2\n"
        "2\t2008-03-16\t09:30:00\t2008\t3\t16\t1\t2\n"
        "3\t2008-03-17/2008-03-19\t\t2008\t3\t\t1\t2\n"
        "4\t\t\t2008\t3\t18\t1\t2\n"
    )
    assert [f"{row[1]:%d %H:%M}" for row in rows(path)] == [
        "15 12:00",
        "16 09:30",
        "17 00:00",
        "18 00:00",
    ]


def test_every_file_of_a_folder_is_read_or_named(tmp_path):
    (folder := tmp_path / "in").mkdir(), (linked := tmp_path / "out").mkdir()
    for path in (
        folder / "_a.csv",
        folder / "license_plates.csv",
        folder / "part-0",
        linked / "d.txt",
    ):
        path.write_text(f"id,title\n{path.name},x\n")
    for name in ("README.md", "_SUCCESS", ".e.csv", "notes.txt"):
        (folder / name).write_text("Some words\n")
    (folder / "more").symlink_to(linked), (linked / "back").symlink_to(folder)
    photos = read_photos(folder)
    assert photos.column("photo_id").to_pylist() == [
        "_a.csv",
        "license_plates.csv",
        "d.txt",
        "part-0",
    ]
    note = photos.readings[-1].notes[-1].replace(f"{folder}/", "")
    assert note == "files passed over: .e.csv, README.md, _SUCCESS, notes.txt"


def test_many_files_give_one_summary(file, tmp_path):
    for number in range(12):
        file(json.dumps({"id": number, "lat": 0, "lon": 0}), f"{number}.json")
    (reading,) = read_photos(tmp_path).readings
    assert (reading.source, reading.rows, *reading.counts.values()) == (
        f"12 files in {tmp_path}",
        12,
        12,
    )
