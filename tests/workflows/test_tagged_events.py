import random

import pytest

from semtype import InputError, events_from_tags, read_events, split_events
from semtype.workflows.tagged_events import photo_rows_of

PHOTOS = {
    "id": ["p1", "p2", "p3", "p4", "p5", "p6"],
    "tags": [
        ["upcoming:event=10", "Upcoming:Event=9", "live"],
        ["upcoming:event=9", "upcoming:event=10", "upcoming:event=11"],
        ["lastfm:event=9"],
        ["upcoming:event=12"],
        ["upcoming:venue=9", "event=9"],
        [],
    ],
}


def described(events):
    photos = [events[n].photo_column("photo_id").to_pylist() for n in range(len(events))]
    return list(zip(events.ids.to_pylist(), events.types.to_pylist(), photos, strict=True))


def test_events_with_the_same_photos_are_merged():
    assert described(events_from_tags(PHOTOS)) == [
        ("9", [], ["p1", "p2"]),
        ("11", [], ["p2"]),
        ("12", [], ["p4"]),
        ("lastfm:9", [], ["p3"]),
    ]


def test_types_are_joined_on_and_one_sites_ids_do_not_type_the_others_events():
    events = events_from_tags(
        PHOTOS, {"id": ["9", "upcoming:event=10", "11"], "types": list("BAC")}
    )
    assert described(events) == [("9", ["A", "B"], ["p1", "p2"]), ("11", ["C"], ["p2"])]
    assert events.readings[-1].counts["events with no known type, left out"] == 2
    events = events_from_tags(PHOTOS, {"lastfm id": ["9"], "types": ["Music"]})
    assert described(events) == [("lastfm:9", ["Music"], ["p3"])]


def test_machine_tags_in_a_column_of_their_own():
    photos = {"id": ["p1"], "tags": ["a,b"], "machine_tags": ["geo:lat=1 upcoming:event=5"]}
    assert described(events_from_tags(photos)) == [("5", [], ["p1"])]


def test_no_tag_and_no_type_are_errors():
    with pytest.raises(InputError, match="No photo has a tag such as"):
        events_from_tags({"tags": ["a"]})
    with pytest.raises(InputError, match="None of the 5 tagged events"):
        events_from_tags(PHOTOS, {"id": ["1"], "types": ["A"]})


def test_the_split_shares_no_photo_and_ignores_row_order():
    generator = random.Random(0)
    rows = [
        (f"p{n}", [f"upcoming:event={generator.randrange(300)}" for _ in range(1 + (n % 9 == 0))])
        for n in range(900)
    ]
    splits = []
    for _ in range(2):
        generator.shuffle(rows)
        events = events_from_tags(dict(zip(["id", "tags"], zip(*rows, strict=True), strict=True)))
        train, test = split_events(events)
        assert not set(train.photo_column("photo_id")) & set(test.photo_column("photo_id"))
        assert (len(test), len(train) + len(test)) == (round(len(events) / 6), len(events))
        splits.append(described(test))
    assert splits[0] == splits[1]


def test_descriptions_that_look_like_html_read_back():
    typed = ["&lt;Velvet Owls&gt; &amp;amp; co", "rock & roll", None, "", "", ""]
    rows = photo_rows_of(events_from_tags(PHOTOS | {"description": typed}))
    descriptions = read_events(rows).photos.column("description").to_pylist()
    assert descriptions == ["<Velvet Owls> &amp; co", "rock & roll", None, None]
