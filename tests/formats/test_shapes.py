"""Small files in the shapes that other programs write, each with its right reading."""

import json
from datetime import datetime

import pytest

from semtype import InputError, read_photos

SYDNEY, AFTERNOON = (-33.86, 151.21), datetime(2009, 11, 4, 17, 7)
SIDES = "gps_latitude,gps_latitude_ref,gps_longitude,gps_longitude_ref\n"
POINT = {"type": "Point", "coordinates": [151.21, -33.86]}
VENUE = {"lat": -33.86, "lon": 151.21}
PLACES = [
    SIDES + '"(33.0, 51.0, 36.0)",S,"[151, 12, 36]",E',
    SIDES + "33/1 51/1 3600/100,S,151/1 12/1 36/1,E",
    "lat,lon\n33 51 36 S,151:12:36E",
    'lat,lon\n"33,51.6S","151,12.6E"',
    "lat,hemisphere,lon,hemisphere\n33.86,S,151.21,E",
    "title,venue_lat,venue_lon,min_lat,min_lon\na,-33.86,151.21,1,1",
    "id,location\n1,-33.8600+151.2100/",
    "id,location\n1,\"{'longitude': '151.21', 'latitude': '-33.86'}\"",
    "id,place\n1,MULTIPOINT ((151.21 -33.86))",
    [{"lat": [33, 51, 36], "lat_ref": "S", "lon": [151, 12, 36], "lon_ref": "E"}],
    [{"id": 1, "venue": VENUE, "group": {"lat": 1, "lon": 1}}],
    [{"id": 1, "geo": POINT | {"coordinates": SYDNEY}, "coordinates": POINT}],
    {"fields": [{"name": "x"}], "features": [{"geometry": {"x": 151.21, "y": -33.86}}]},
    {"features": [{"properties": {}, "geometry": {"coordinates": [POINT["coordinates"]]}}]},
    {"17": VENUE},
    {"title": ["a"], "lat": [-33.86], "lon": [151.21]},
]
TIMES = [
    "yr,mo,dy,hr,min\n2009,11,4,17,7",
    "Event Date,Start Time,End Time\n2009-11-04,5:07 PM,7 PM",
    "date,start_time\n2009-11-04,2009-11-04T17:07",
    "date,time\n20091104,170700",
    "created,local_date,local_time\n2001-01-01,2009-11-04,17:07",
    [{"id": 1, "dates": {"start": {"localDate": "2009-11-04", "localTime": "17:07:00"}}}],
]


@pytest.fixture
def read(file):
    def run(content):
        is_text = isinstance(content, str)
        return read_photos(file(content if is_text else json.dumps(content), "input"))

    return run


@pytest.mark.parametrize("content", PLACES, ids=range(len(PLACES)))
def test_places(read, content):
    photos = read(content)
    assert [*photos.values("lat"), *photos.values("lon")] == pytest.approx(SYDNEY)


@pytest.mark.parametrize("content", TIMES, ids=range(len(TIMES)))
def test_times(read, content):
    assert read(content).column("taken").to_pylist() == [AFTERNOON]


def test_a_file_name_is_the_id_only_where_there_is_no_other(read):
    assert read("File Name,title\na.jpg,x").column("photo_id").to_pylist() == ["a.jpg"]
    assert read("File Name,id\na.jpg,7").column("photo_id").to_pylist() == ["7"]


def test_an_accuracy_beside_a_speed_is_in_metres(read):
    assert not read("lat,lon,accuracy,speed\n1,1,5,0").has("accuracy")


def test_a_point_of_nans_is_no_place(read):
    feature = {"properties": {"id": 1}, "geometry": {"coordinates": [float("nan")] * 2}}
    assert read([feature]).column("lat").to_pylist() == [None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("lat,lon\n40.7,(74.0)", "is not a number"),
        ("id,title\n1,a\n\ufefftitle,id\nb,2", "columns differ in order"),
        ("1\tphoto\t52.37\t4.89\tday\n", "has no header"),
        ("id,start_lat,start_lon,end_lat,end_lon\n1,1,1,2,2", "could both be lat"),
        ({"spatialReference": {"wkid": 3857}, "features": [VENUE]}, "projected, in WKID 3857"),
    ],
)
def test_what_would_be_misread_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
