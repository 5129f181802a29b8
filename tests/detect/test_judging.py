"""Which groups are events, and what they are called."""

import numpy as np
import pytest

from benchmarks.real_collections import read_labelled
from semtype import InputError, Photos, discover, summarise
from tests.detect.scenes import CLUB, DUBLIN, GROUND, bystanders, collection, groups, outing

GIG = outing("gig", "17 21:00", "concert tinfoxes", CLUB, photos=9)


def library(field):
    """One person's year, with the words as tags or as titles."""

    def day(name, when, words, photos=5):
        text = {"tags": words} if field == "tags" else {"title": words.capitalize()}
        return outing(name, when, at=DUBLIN, user="me", photos=photos, **text)

    subjects = ["cat sofa", "garden roses", "sunset beach", "lunch pasta", "old bridge", "kids"]
    days = [
        day(
            f"day{n}",
            f"2021-{1 + n % 12:02}-{1 + n // 12 * 5:02} {9 + n % 11:02}:00",
            subjects[n % 6],
        )
        for n in range(60)
    ]
    return collection(
        *days,
        day("wedding", "2021-06-19 14:00", "anna and tom wedding", 30),
        day("match", "2021-09-18 15:00", "rovers football match", 10),
        day("concert", "2021-11-04 21:00", "tin foxes concert", 8),
    )


@pytest.mark.parametrize("field", ["tags", "title"])
def test_one_persons_events_are_found_and_typed_among_their_everyday_photos(field):
    found = discover(library(field))
    assert groups(found) == [["concert"], ["match"], ["wedding"]]
    assert summarise(found)["type"].to_pylist() == ["Social", "Sports", "Music"]


@pytest.mark.parametrize(
    "title", ["Hochzeit von Anna und Tom", "Concierto de Los Zorros", "Stadtfest", "花火大会"]
)
def test_a_title_alone_can_tell_and_name_an_event(title):
    found = discover(collection(outing("a", "18 18:00", photos=12, title=title), bystanders()))
    assert groups(found) == [["a"]]
    assert found.table["label"].to_pylist() == [title]


def test_two_sightseers_together_are_no_event():
    pair = [outing(name, "18 14:00", "dublin castle rowantower", GROUND, photos=9) for name in "ab"]
    assert groups(discover(collection(GIG, *pair, bystanders()))) == [["gig"]]


def test_ten_people_who_tag_one_unknown_name_are_an_event():
    crowd = [outing(f"p{n}", f"{18 + n % 2} {11 + n}:00", "zorblatt") for n in range(10)]
    found = discover(collection(*crowd, bystanders()))
    assert found.table.select(["label", "photographers"]).to_pylist() == [
        {"label": "Zorblatt", "photographers": 10}
    ]


def test_a_festival_week_does_not_redefine_an_event():
    crowd = [
        outing(f"p{n}", f"0{3 + n % 4} {10 + n % 9}:00", "dublin feile", GROUND) for n in range(500)
    ]
    gig = outing("gig", "17 21:00", "dublin concert tinfoxes", CLUB, photos=9)
    alone, beside = (discover(collection(gig, bystanders(), *more)) for more in ([], crowd))
    assert len(beside) == len(alone) + 1 == 2
    assert min(found.table["probability"][-1].as_py() for found in (alone, beside)) > 0.7


def test_one_persons_days_at_a_festival_are_one_event_but_their_concerts_are_not():
    days = [outing(f"f{d}", f"0{d} 15:00", "rowan festival", GROUND, user="me") for d in (2, 6)]
    gigs = [outing(f"g{d}", f"{d} 21:00", "concert live", CLUB, user="me") for d in (20, 24)]
    assert groups(discover(collection(*days, *gigs, bystanders()))) == [
        ["f2", "f6"],
        ["g20"],
        ["g24"],
    ]


@pytest.mark.parametrize(
    ("title", "tags", "expected"),
    [
        ("Tin Foxes at Rowan Hall 07", "concert tinfoxes", "Tin Foxes at Rowan Hall"),
        ("20210917 03 Tin Foxes", "concert", "Tin Foxes concert"),
        ("IMG_0042", "lumixtz10 dublin concert tinfoxes", "Tinfoxes concert"),
        ("www.example.org/pics | © Ann", "concert", "Concert"),
    ],
)
def test_names(title, tags, expected):
    photos = collection(outing("a", "17 21:00", tags, CLUB, photos=9, title=title), bystanders())
    assert discover(photos).table["label"].to_pylist() == [expected]


def test_a_place_is_named_only_by_several_people_in_several_weeks():
    def place(visitors):
        gig = outing("gig", "17 21:00", "concert dublin rowanhall balloon", CLUB, photos=9)
        visits = [
            outing(f"v{n}", f"{1 + 7 * n:02} 10:00", "rowanhall balloon", CLUB)
            for n in range(visitors)
        ]
        return discover(collection(gig, *visits, bystanders())).table["place"].to_pylist()

    assert place(1) == ["Dublin"]
    assert place(4) == ["Rowanhall, Dublin"]


def test_the_limits_keep_fewer_events_and_say_why_none_is_left():
    pair = [outing(name, "10 21:00", "concert velvetowls", GROUND, photos=9) for name in "ab"]
    photos = collection(GIG, *pair, bystanders())
    assert groups(discover(photos)) == [["a", "b"], ["gig"]]
    assert groups(discover(photos, min_photographers=2)) == [["a", "b"]]
    assert discover(photos, min_photographers=3).notes == ("No event has 3 or more photographers.",)
    assert "--min-probability is 1" in discover(photos, min_probability=1).notes[0]
    with pytest.raises(InputError, match="--column user=NAME"):
        discover(Photos(photos.table.drop_columns("user")), min_photographers=2)


def test_own_types_are_found_by_their_words():
    photos = collection(outing("a", "18 19:00", "zorbing", GROUND, photos=12), bystanders())
    assert len(discover(photos)) == 0
    found = discover(photos, types={"types": {"Rolling": {"words": ["zorbing"]}}})
    assert summarise(found)["type"].to_pylist() == ["Rolling"]


@pytest.mark.parametrize(
    ("name", "without", "least"),
    [("Lyon", [], 0.74), ("Lyon", ["user"], 0.7), ("Dresden", [], 0.55)],
)
def test_event_f_on_real_collections(data, name, without, least):
    labelled = read_labelled(data, name).without(*without)
    assert labelled.events_score(discover(labelled.photos).assignments).f > least


def test_a_national_park_has_few_events(data):
    found = discover(read_labelled(data, "Acadia").photos, min_probability=0.05)
    chances = found.table["probability"].to_numpy()
    assert np.sum(chances >= 0.35) <= 4 < len(chances)
