"""Documents, among them some long enough to be streamed."""

import json

import pytest

from semtype import InputError, read_photos

COUNT = 7000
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
    with pytest.raises(InputError, match=r"row 6,999: .* not a Point"):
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


@pytest.mark.parametrize("count", [2, COUNT])
@pytest.mark.parametrize("path", ["data", "_embedded.events", "response.anything"])
def test_a_list_wrapped_in_objects(file, count, path):
    document = expected()[:count]
    for key in path.split(".")[::-1]:
        document = {"links": [{"rel": "next"}], key: document, "page": {"size": 2}}
    photos = read_photos(file(json.dumps({"id": "album", **document}), "a.json"))
    assert photos.table.to_pylist() == expected()[:count]
    assert f"rows from the list {path}" in "".join(photos.readings[0].lines())


def test_pages_a_line_are_unwrapped_and_rows_that_hold_lists_are_not(file):
    page = json.dumps({"page": 1, "results": [{"id": 1}, {"id": 2}]})
    assert len(read_photos(file(f"{page}\n\ufeff{page}\n", "a.jsonl"))) == 4
    event = json.dumps({"name": "Choir", "start": "2020-01-01", "offers": [{"name": "A"}] * 3})
    assert read_photos(file(event, "a.json")).column("title").to_pylist() == ["Choir"]


def test_what_pythons_json_writes_reads_back(file):
    rows = [{"id": 2**64, "lat": float("nan"), "lon": 1, "title": "\ud83dA \\ud83d 😀 \udc00"}]
    assert read_photos(file(json.dumps(rows), "a.json")).table.to_pylist() == [
        {"photo_id": str(2**64), "lat": None, "lon": None, "title": "\ufffdA \\ud83d 😀 \ufffd"}
    ]


@pytest.mark.parametrize(
    "text", [b'[{"title":"a"},{"title":"\xe9"}]', b'{"title":"a"}\n{"title":"\xe9"}']
)
def test_a_bad_byte_costs_its_row(file, text):
    with pytest.raises(InputError, match=r"(row|line) 2: the row is not UTF-8"):
        read_photos(file(text, "a.json"))
    assert read_photos(file(text, "a.json"), skip_bad_rows=True).column("title").to_pylist() == [
        "a"
    ]
