import random

import polars as pl
import pytest

from semtype import InputError, read_events, read_photos
from semtype.formats.event_types import respelled, type_counts
from semtype.formats.events import MISSING_PHOTOS

PHOTOS = "photo_id,title,event_id\np2,two,a\np1,one,a\np3,three,b\np1,one,b\np9,other,\n"
EXPECTED = [("a", ["Art", "Music"], ["one", "two"]), ("b", ["Sports"], ["one", "three"])]


def described(events):
    titles, ends = events.photo_column("title").to_pylist(), events.offsets
    rows = zip(events.ids.to_pylist(), events.types.to_pylist(), ends, ends[1:], strict=False)
    return [(name, types, titles[start:stop]) for name, types, start, stop in rows]


@pytest.mark.parametrize(
    "events",
    [
        'id,types,photo_ids\na,Music|Art,"p2,p1,p1"\nb,Sports,"p1,p3"\n',
        "id,types,photos\na,Music;Art,p2 p1\nb,Sports,p1 p3\n",
        "event_id,type,photo_id\na,Music|Art,p2\nb,Sports,p3\na,art|MUSIC|Art,p1\nb,,p1\na,Music|Art,\n",
        "Event ID,Category\na,Music|Art\nb,Sports\n",
        "event_id,types,photos\na,Music|Art,2\nb,Sports,2\n",
    ],
)
@pytest.mark.parametrize("loaded", [False, True])
def test_each_way_of_naming_photos(file, events, loaded):
    photos = file(PHOTOS, "photos.csv")
    found = read_events(file(events), read_photos(photos) if loaded else photos)
    assert described(found) == EXPECTED
    assert len(found.photos) == 3


def test_photo_columns_on_the_events_own_rows(file):
    rows = ["a,Music|Art,p2,two", "a,Music|Art,p1,one", "b,Sports,p3,three", "b,Sports,p1,one"]
    events = read_events(file("\n".join(["event_id,types,photo_id,title", *rows])))
    assert (described(events), len(events.photos)) == (EXPECTED, 3)


def test_with_no_id_each_row_is_an_event_and_other_columns_are_kept(file):
    events = read_events(file("types,title,Venue\nArt,same,007\n,same,\n"))
    assert described(events) == [("1", ["Art"], ["same"]), ("2", [], ["same"])]
    assert events.table["Venue"].to_pylist() == ["007", None]
    assert read_events(file("b,title,a\n1,2,3\n")).table.column_names[2:] == ["b", "title", "a"]
    assert events.readings[0].counts["events with no type"] == 1


def test_a_row_with_no_event_id_is_counted(file):
    events = read_events(file("event_id,title\na,x\n,y\n,z\n"))
    assert events.ids.to_pylist() == ["a", "line 3", "line 4"]
    events = read_events(file(PHOTOS))
    assert len(events) == 2
    assert events.readings[0].counts["rows with no event id, left out"] == 1


def test_row_order_changes_nothing_but_the_order_of_events(file):
    rows = [f"e{n % 4},{'Art' if n % 2 else 'ART'},t{n % 7},v{n}" for n in range(20)]
    results = []
    for seed in range(3):
        random.Random(seed).shuffle(rows)
        events = read_events(file("\n".join(["event_id,types,title,venue", *rows])))
        results.append(
            sorted(zip(described(events), events.table["venue"].to_pylist(), strict=True))
        )
    assert results[0] == results[1] == results[2]


def test_missing_and_repeated_photos_are_counted_and_only_no_match_is_refused(file):
    photos = file("id,title\np1,b\np1,a\n,c\n", "photos.csv")
    events = read_events(file('id,photo_ids\na,"p1,p7"\nb,p7\n'), photos)
    assert described(events) == [("a", [], ["a"]), ("b", [], [])]
    counts = events.readings[0].counts
    assert counts[MISSING_PHOTOS] == counts["events with no photo"] == 1
    assert counts["repeated ids in the photos file, one row kept"] == 1
    with pytest.raises(InputError, match=r"No photo_id of .* such as 'p7', is in .*photos\.csv"):
        read_events(file("id,photo_ids\nb,p7\n"), photos)


def test_rows_that_disagree_on_types(file):
    path = file("event_id,types,title\na,Music,x\nb,Art,y\na,Sports,z\n")
    with pytest.raises(InputError, match=r"'a' disagree.*line 2.*line 4.*--merge-types"):
        read_events(path)
    assert read_events(path, merge_types=True).types.to_pylist() == [["Music", "Sports"], ["Art"]]
    assert len(read_events(path, column_names={"event_id": ""})) == 3


def test_a_type_with_a_comma_leaves_photo_ids_split(file):
    path = file("id\ttypes\tphoto_ids\na\tLivre, littérature\tp1,p2\n")
    events = read_events(path, list_separator="none")
    assert (events.types.to_pylist(), len(events.photos)) == ([["Livre, littérature"]], 2)


def test_a_column_flag_for_the_photos_does_not_bind_the_events(file):
    photos = file("pid,heading\np1,one\n", "photos.csv")
    names = {"photo_id": "pid", "title": "heading"}
    events = read_events(file("id,photo_ids\na,p1\n"), photos, column_names=names)
    assert described(events) == [("a", [], ["one"])]


def test_types_can_be_spelled_as_another_file_does():
    events = read_events({"types": ["MUSIC|cafe\u0301", "new"]})
    assert respelled(events, ["Music", "Café"]).types.to_pylist() == [["Café", "Music"], ["new"]]


@pytest.mark.parametrize("content", ["<photo/>", "[{}]", '{"photos": {"photo": []}, "stat": "ok"}'])
def test_inputs_with_no_keys_are_refused_plainly(file, content):
    path = file(content, "input")
    with pytest.raises(InputError, match=r"no column photo_id|No photo_id"):
        read_events({"photo_ids": ["p1"]}, path)
    if "stat" not in content:
        with pytest.raises(InputError, match="none of the columns"):
            read_events(path)


def test_polars_lists_and_categories():
    columns = {"event_id": ["a", "a"], "types": [["x"], ["x"]], "title": ["t", "s"]}
    frame = pl.DataFrame(columns | {"venue": pl.Series(["w", "v"], dtype=pl.Categorical)})
    events = read_events(frame)
    assert described(events) == [("a", ["x"], ["s", "t"])]
    assert events.table["venue"].to_pylist() == ["v"]


def test_no_rows(file):
    path = file("event_id,types,photo_ids,title\n")
    assert len(read_events(path)) == len(read_events(path, file(PHOTOS, "photos.csv"))) == 0


def test_the_papers_split_gives_its_table_1(data):
    events = read_events(data / "upcoming")
    types = type_counts(events.types)
    assert (len(events), types.total(), len(events.photos)) == (16_469, 20_647, 347_320)
    assert (types["Music"], types["Performing Arts"], types["Politics"]) == (6401, 2412, 128)


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["Art, déco", "Art, déco", "Jazz", "Livre, conte"], 3),
        (["Art, déco", "Art, déco", "Jazz|Art, déco"], 2),
        (["Art, Jazz", "Art, Jazz", "Jazz"], 2),
        (["Art,Jazz", "Art,Jazz", "Film"], 3),
    ],
)
def test_commas_in_types_are_part_of_names_that_only_occur_whole(cells, count):
    assert len(type_counts(read_events({"types": cells}).types)) == count


def test_commas_in_types_that_could_be_either_need_the_flag():
    with pytest.raises(InputError, match=r"only occur together.*types=none"):
        read_events({"types": ["Food, Wine", "Food, Wine", "Jazz"]})
