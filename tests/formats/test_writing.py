import csv
import json
import os
from datetime import datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semtype import InputError, read_events, read_photos, write_table

TEXTS = st.text("=+-@'\"\t\r\n ,;|NA1é\\", min_size=1, max_size=6)


def test_formulas_are_escaped_and_numbers_left_alone(tmp_path):
    texts = ["=1+1", "+x", "-x", "@x", "\tx", " =x", "'=x", "'tis", "-5", "NA"]
    write_table(pa.table({"=name": texts, "lon": [-1.5] * len(texts)}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "lon"]
    escaped = ["'=1+1", "'+x", "'-x", "'@x", "'\tx", "' =x", "''=x", "'tis", "-5", "'NA"]
    assert rows == [[text, "-1.5"] for text in escaped]


@settings(max_examples=80)
@given(st.lists(TEXTS, min_size=1, max_size=5), st.sampled_from(["csv", "tsv", "jsonl"]))
def test_any_text_reads_back_unchanged(tmp_path_factory, titles, ending):
    path = tmp_path_factory.getbasetemp() / f"titles.{ending}"
    write_table(pa.table({"id": range(len(titles)), "title": titles}), path)
    assert read_photos(path).column("title").to_pylist() == titles


@settings(max_examples=60)
@given(st.lists(st.lists(TEXTS.map(str.strip).filter(bool), max_size=3), min_size=1, max_size=4))
def test_any_tags_read_back_unchanged(tmp_path_factory, tags):
    path = tmp_path_factory.getbasetemp() / "tags.csv"
    write_table(pa.table({"id": range(len(tags)), "tags": tags}), path)
    assert read_photos(path).column("tags").to_pylist() == tags


def test_a_type_with_a_comma_reads_back_whole(tmp_path):
    types = [["Livre, littérature"], ["Art"]]
    write_table(pa.table({"types": types}), tmp_path / "a.csv")
    assert read_events(tmp_path / "a.csv").types.to_pylist() == types


def test_json_is_valid_and_geojson_puts_longitude_first(tmp_path):
    columns = {"lat": [52.5, float("nan")], "lon": [4.0, None], "n": [[1, 2], None]}
    table = pa.table(columns | {"when": pa.array([datetime(2009, 5, 1), None], pa.timestamp("s"))})
    write_table(table, tmp_path / "a.geojson")
    first, second = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [4.0, 52.5]}
    assert first["properties"] == {"n": [1, 2], "when": "2009-05-01 00:00:00"}
    assert (second["geometry"], second["properties"]) == (None, {"n": None, "when": None})
    write_table(table[:0], tmp_path / "a.geojson")
    assert json.loads((tmp_path / "a.geojson").read_text())["features"] == []


@pytest.mark.parametrize(("name", "message"), [("a.xls", "one of .csv"), ("a.geojson", "no place")])
def test_unfit_names_are_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pa.table({"a": [1]}), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_control_characters_reach_a_file_but_not_a_terminal(tmp_path):
    table = pa.table({"id\x1b": ["a\x1b[2J\x9b\u202eb"]})
    write_table(table, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "id\x1b\na\x1b[2J\x9b\u202eb\n"
    screen, terminal = os.openpty()
    write_table(table, os.ttyname(terminal))
    assert os.read(screen, 100).decode().split() == ["id\ufffd", "a\ufffd[2J\ufffd\ufffdb"]
    os.close(screen), os.close(terminal)


@pytest.mark.parametrize(("ending", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_text_that_looks_like_rows_reads_back_as_one_cell(tmp_path, ending, delimiter):
    title = "\n".join(["a", *(delimiter.join([str(n), "u", "a"]) for n in range(30))])
    write_table(pa.table({"id": [1], "user": ["u"], "title": [title]}), tmp_path / f"a.{ending}")
    assert read_photos(tmp_path / f"a.{ending}").column("title").to_pylist() == [title]
