import json

import geopandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from semtype import InputError, read_events, read_photos, write_table

AT_ZERO = "photos at 0,0, read as no place"
OSLO = shapely.Point(10.75, 59.91)


def places(source, **options):
    table = read_photos(source, required=["lat"], **options).table
    return [
        lat and (round(lat, 6), round(lon, 6))
        for lat, lon in zip(*table.select(["lat", "lon"]).to_pydict().values(), strict=True)
    ]


@pytest.mark.parametrize(
    "header",
    [
        "GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef",
        "Latitude,N/S,Longitude,E/W",
        "lat,lat_dir,lon,lon_dir",
        "latitude,lat hemisphere,longitude,long hemisphere",
    ],
)
def test_hemisphere_columns(file, header):
    rows = ["12.5,S,77,W", "12.5,n,-77,West", "12°30',South,77 deg,East", "-1,,2,"]
    path = file("\n".join([header, *rows]))
    assert places(path) == [(-12.5, -77), (12.5, -77), (-12.5, 77), (-1, 2)]


@pytest.mark.parametrize("cells", [{"lon": ["3,7 O"]}, {"lon": ["3.7"], "lon_ref": ["O"]}])
def test_o_is_neither_east_nor_west(cells):
    with pytest.raises(InputError, match="west in Spanish and French but east in German"):
        places({"lat": ["40"], **cells})


def test_sides_as_words_or_before_the_degrees():
    cells = {"lat": ["S 40,5", "40,5º Nord"], "lon": ["W3°30'", "3.5 Ouest"]}
    assert places(cells) == [(-40.5, -3.5), (40.5, -3.5)]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("the_geom", "POINT (10.75 59.91)"),
        ("WKT", "SRID=4326;Point Z(10.75 59.91 12)"),
        ("geom", OSLO.wkb),
        ("geom", shapely.to_wkb(shapely.set_srid(OSLO, 4326), byte_order=0, include_srid=True)),
        ("geom", shapely.to_wkb(shapely.Point(10.75, 59.91, 3), hex=True, flavor="iso")),
        ("geo_shape", '{"coordinates": [10.75, 59.91], "type": "Point"}'),
        ("location", {"type": "Point", "coordinates": [10.75, 59.91]}),
        ("geometry", {"x": 10.75, "y": 59.91}),
        ("position", "59°54'36\"N 10°45'E"),
        ("position", "E 10.75, N 59.91"),
        ("lat_lng", "59,91; 10,75"),
        ("lonlat", [10.75, 59.91]),
        ("Latitude, Longitude", "1 Quay Road\n(59.91, 10.75)"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_point_in_one_column(column, cell):
    assert places({column: [cell, None], "title": ["a", "b"]}) == [(59.91, 10.75), None]


@pytest.mark.parametrize("cell", ["(35.68, 139.69)", "139.69 35.68", "[139.69,35.68]"])
def test_a_longitude_beyond_90_shows_the_order(cell):
    assert places({"location": [cell]}) == [(35.68, 139.69)]


def test_a_pair_in_doubt_takes_one_flag():
    with pytest.raises(InputError, match=r"--column latlon=coords .*--column lonlat=coords"):
        places({"coords": ["59.91,10.75"]})
    assert places({"coords": ["59.91,10.75"]}, column_names={"latlon": "coords"}) == [
        (59.91, 10.75)
    ]
    assert places({"at": ["10.75,59.91"]}, column_names={"lonlat": "at"}) == [(59.91, 10.75)]


def test_columns_that_only_sound_like_points_are_not_used():
    columns = {"location": ["Oslo"], "position": ["12,5"], "geom": [OSLO.buffer(1).wkt]}
    reading = read_photos({"title": ["a"], **columns}).readings[0]
    assert (list(reading.columns), reading.unused) == (["title"], list(columns))


@pytest.mark.parametrize("form", ["frame", "WKB", "geoarrow", "geojson"])
def test_geopandas_tables_are_read_in_degrees_and_refused_in_metres(tmp_path, form):
    def saved(frame):
        if form == "geojson":
            frame.to_file(tmp_path / "a", driver="GeoJSON")
        elif form != "frame":
            frame.to_parquet(tmp_path / "a", geometry_encoding=form)
        return frame if form == "frame" else tmp_path / "a"

    frame = geopandas.GeoDataFrame({"title": ["a", "b"]}, geometry=[OSLO, None], crs=4326)
    assert places(saved(frame)) == [(59.91, 10.75), None]
    with pytest.raises(InputError, match=r"projected, in .*25832"):
        places(saved(frame.to_crs(25832)))
    assert len(read_photos(saved(frame.to_crs(25832)), column_names={"lat": ""})) == 2


def test_other_projected_coordinates_are_refused():
    with pytest.raises(InputError, match="projected, in EPSG:3857"):
        places({"geom": ["SRID=3857;POINT(1196684 8379719)"]})
    with pytest.raises(InputError, match="projected, in a CRS that it does not name"):
        places({"lat": [6642000.0], "lon": [597000.0]})


@pytest.mark.parametrize("name", ["a.json", "a.parquet"])
@pytest.mark.parametrize("listed", [False, True])
def test_coordinates_at_any_depth(tmp_path, name, listed):
    venue = {"@type": "Place", "name": "Hall", "geo": {"latitude": "59.91", "longitude": "10.75"}}
    event = {"@type": "MusicEvent", "name": "Choir", "location": [venue] if listed else venue}
    (tmp_path / "a.json").write_text(json.dumps(event))
    pq.write_table(pa.Table.from_pylist([event]), tmp_path / "a.parquet")
    events = read_events(tmp_path / name)
    assert events.photos.table.to_pylist() == [{"lat": 59.91, "lon": 10.75, "title": "Choir"}]
    assert events.types.to_pylist() == [["MusicEvent"]]


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "geojson"])
def test_in_a_file_zero_zero_is_no_place(tmp_path, ending):
    table = pa.table({"lat": [0.0, 0.0], "lon": [0.0, 9.0]})
    write_table(table, tmp_path / f"a.{ending}")
    photos = read_photos(tmp_path / f"a.{ending}")
    assert (photos.column("lon").to_pylist(), photos.readings[0].counts[AT_ZERO]) == ([None, 9], 1)
    assert read_photos(table).column("lon").to_pylist() == [0, 9]


@pytest.mark.parametrize(
    ("column", "cells", "used"),
    [
        ("accuracy", ["16", "3", ""], True),
        ("accuracy", ["4.5", "10", "8"], False),
        ("accuracy", ["5", "10", "65"], False),
        ("Accuracy (m)", ["5", "10", "5"], False),
        ("accuracy", ["ROOFTOP", "street", "city"], False),
    ],
)
def test_only_flickrs_scale_is_an_accuracy(file, column, cells, used):
    photos = read_photos(file(f"id,{column}\n" + "".join(f"1,{cell}\n" for cell in cells)))
    assert (photos.has("accuracy"), photos.readings[0].unused) == (used, [column] * (not used))
