"""Arrays long enough to be streamed."""

import json

import pytest

from semtype import InputError, read_photos

COUNT = 4000
TITLE = 'a "b", ]} \\ é' + " " * 1200 + "z"


def features():
    return [
        {
            "type": "Feature",
            "id": f"0{n}",
            "geometry": {"type": "Point", "coordinates": [n / 100, 52, 7]} if n % 3 else None,
            "properties": {"title": TITLE, "tags": ["x y", str(n)]},
        }
        for n in range(COUNT)
    ]


def expected():
    return [
        {
            "photo_id": f"0{n}",
            "lat": 52 if n % 3 else None,
            "lon": n / 100 if n % 3 else None,
            "title": TITLE,
            "tags": ["x y", str(n)],
        }
        for n in range(COUNT)
    ]


@pytest.mark.parametrize("style", [{}, {"indent": 1, "sort_keys": True}])
@pytest.mark.parametrize("form", ["collection", "features", "rows"])
def test_every_item_is_read(tmp_path, form, style):
    collection = {"type": "FeatureCollection", "features": features(), "name": "[last]"}
    document = {"collection": collection, "features": features(), "rows": expected()}[form]
    (path := tmp_path / "photos.json").write_text(json.dumps(document, **style))
    assert read_photos(path).table.to_pylist() == expected()


def test_odd_features_late_in_the_file_are_read_or_listed(tmp_path):
    rows = features()
    rows[-1]["properties"]["user"] = "late"
    rows[-2]["geometry"] = {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}
    text = json.dumps({"type": "FeatureCollection", "features": rows})
    (path := tmp_path / "photos.geojson").write_text(text)
    with pytest.raises(InputError, match=r"row 3,999: .* not a Point"):
        read_photos(path)
    photos = read_photos(path, skip_bad_rows=True)
    assert (len(photos), photos.column("user")[-1].as_py()) == (COUNT - 1, "late")


def test_a_second_document_is_read_too(tmp_path):
    (path := tmp_path / "photos.json").write_text(json.dumps(expected(), indent=0) * 2)
    assert len(read_photos(path)) == 2 * COUNT


@pytest.mark.parametrize("lost", [1, 2, 700])
def test_a_truncated_file_is_refused(tmp_path, lost):
    text = json.dumps({"type": "FeatureCollection", "features": features()})
    (path := tmp_path / "photos.geojson").write_text(text[:-lost])
    with pytest.raises(InputError, match="truncated"):
        read_photos(path)
