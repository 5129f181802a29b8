import datetime as dt

import numpy as np
import pyarrow as pa
import pytest

from semtype import Photos, discover, read_assignments, read_photos, score, use_threads
from tests.detect.scenes import (
    CLUB,
    DUBLIN,
    GROUND,
    OSLO,
    bystanders,
    collection,
    groups,
    outing,
    shuffled,
    synthetic,
)  # fmt: skip

OWLS = (
    outing("a", "17 22:00", "velvetowls", CLUB)
    + outing("b", "17 22:30", "dublin", CLUB)
    + outing("c", "17 23:40", title="Velvet Owls, live")
    + outing("d", "17 22:10", "velvetowls dublin")
)


def find(*outings):
    return discover(collection(*outings, bystanders()))


def test_people_are_joined_by_place_and_words_and_the_event_is_described():
    found = find(OWLS, outing("tourist", "17 22:00", "oslo harbour", OSLO))
    assert groups(found) == [list("abcd")]
    (event,) = found.table.to_pylist()
    assert event["label"].startswith("Velvet Owls")
    assert (event["lat"], event["lon"], event["photos"], event["photographers"]) == (*CLUB, 16, 4)
    assert event["start"] == dt.datetime(2021, 9, 17, 22, 1)
    assert event["end"] == dt.datetime(2021, 9, 18, 0, 11)


def test_events_at_one_time_or_at_one_place_stay_apart():
    across_town = [outing(f"m{n}", f"17 22:{n}0", "cork limerick", GROUND) for n in range(3)]
    next_night = [outing(f"n{n}", f"18 22:{n}0", "tinfoxes", CLUB) for n in range(3)]
    assert groups(find(OWLS, *across_town, *next_night)) == [
        list("abcd"), ["m0", "m1", "m2"], ["n0", "n1", "n2"],
    ]  # fmt: skip


def three_days(people, word, hours, place):
    return [
        outing(f"p{day}x{n}", f"0{3 + day} {hours[n * 7 % len(hours)]}:00",
               f"{word} {act * (n % 2)}", place)
        for day, act in enumerate(["tinfoxes", "velvetowls", "quietones"])
        for n in range(people)
    ]  # fmt: skip


@pytest.mark.parametrize(("people", "place"), [(3, GROUND), (300, GROUND), (4, None), (40, None)])
def test_a_three_day_festival_with_new_acts_each_day_is_one_event(people, place):
    sizes = map(len, groups(find(*three_days(people, "feile", range(12, 22), place))))
    assert list(sizes) == [3 * people]


def test_a_collection_of_nothing_but_one_festival_is_one_event():
    photos = collection(*three_days(40, "feile", range(12, 22), GROUND))
    assert discover(photos).table["photographers"].to_pylist() == [120]


def test_three_nights_at_a_club_are_three_events():
    shows = three_days(40, "whelans", range(20, 23), CLUB)
    assert list(map(len, groups(discover(collection(*shows, bystanders()))))) == [40, 40, 40]


def test_a_weekends_walks_in_one_city_are_no_event():
    places = np.random.default_rng(0).normal(DUBLIN, 0.015, (300, 2))
    walks = [
        outing(f"w{n}", f"0{3 + n % 3} {9 + n * 7 % 10:02}:00", "dublin", tuple(place))
        for n, place in enumerate(places)
    ]
    gig = outing("gig", "04 22:00", "concert tinfoxes", CLUB, photos=9)
    assert groups(discover(collection(*walks, gig))) == [["gig"]]


def test_the_sightseers_of_a_single_day_do_not_run_together(data):
    photos = read_photos(data / "challenge" / "photos.csv.gz")
    nights = (photos.values("taken") - np.timedelta64(6, "h")).astype("M8[D]")
    days = [discover(photos.table.filter(nights == night)) for night in np.unique(nights)[5:25:4]]
    found = pa.concat_tables(day.assignments for day in days)
    truth = read_assignments(data / "challenge" / "truth-all-events.csv")
    assert score(found, truth).clustering.precision > 0.8


def test_walks_are_no_events_but_all_puts_every_photo_somewhere():
    photos = collection(bystanders(), outing("undated", None, "cat"))
    assert len(discover(photos)) == 0
    everything = discover(photos, all_photos=True)
    assert sorted(everything.photo_rows) == list(range(len(photos)))
    assert not any(everything.table["is_event"].to_pylist())
    assert everything.counts["photos with no usable date"] == 4


def test_a_landmarks_daily_visitors_are_no_event():
    visitors = [
        outing(f"v{n}", f"{1 + n % 30:02} {9 + n * 7 % 11:02}:00", "spire dublin", GROUND)
        for n in range(900)
    ]
    assert groups(discover(collection(OWLS, *visitors, bystanders()))) == [list("abcd")]


def test_photos_from_a_reset_clock_join_those_uploaded_with_them():
    sent = {"user": "runner", "uploaded": "2021-09-20 10:00"}
    photos = collection(
        outing("right", "19 09:00", "citymarathon finish", **sent),
        outing("reset", "2000-01-01 00:03", "citymarathon finish", **sent),
        outing("cat", "2000-01-01 05:00", "kitten sofa", **sent),
    )
    assert groups(discover(photos, all_photos=True)) == [["cat"], ["reset", "right"]]


@pytest.mark.parametrize(
    "columns", [["taken"], ["taken", "tags"], ["uploaded", "user", "lat", "lon"]]
)
@pytest.mark.parametrize("count", [0, 1, 16])
def test_with_few_columns_and_photos_each_photo_gets_one_group(columns, count):
    table = collection(OWLS).table
    table = table.drop_columns("uploaded").append_column("uploaded", table["taken"])
    photos = Photos(table.select(["photo_id", *columns]).slice(0, count))
    found = discover(photos, all_photos=True)
    assert sorted(found.assignments["photo_id"].to_pylist()) == sorted(
        table["photo_id"][:count].to_pylist()
    )
    assert sum(found.table["photos"].to_pylist()) == count


def test_neither_the_order_of_rows_nor_threads_matter():
    expected = discover(synthetic().photos, all_photos=True)
    with use_threads(1):
        found = discover(shuffled(synthetic().photos), all_photos=True)
    assert found.assignments.equals(expected.assignments)
    assert found.table.equals(expected.table)


@pytest.mark.parametrize(
    "variant",
    [{}, {"users": False}, {"geotag_share": 0}, {"times": False}, {"script": "han"}],
    ids=str,
)
def test_synthetic_events_are_found_better_than_by_keeping_every_group(variant):
    made = synthetic(**variant)
    found, everything = (
        score(discover(made.photos, min_probability=least).assignments, made.all_events).clustering
        for least in (0.35, 0)
    )
    assert found.f > max(0.75, everything.f + 0.25)


def test_the_simulated_challenge(data):
    photos = data / "challenge" / "photos.csv.gz"
    truth = read_assignments(data / "challenge" / "truth-all-events.csv")
    everything = score(discover(photos, all_photos=True).assignments, truth).clustering
    assert everything.bcubed_f >= 0.958 - 0.03
    assert everything.nmi >= 0.984 - 0.03
    assert score(discover(photos).assignments, truth).clustering.f >= 0.943 - 0.03


def test_real_photos_with_wrong_clocks_are_grouped_better_than_by_user(data):
    photos = read_photos(data / "flickr" / "sed2013-photos.xml")
    truth = read_assignments(data / "flickr" / "sed2013-truth.csv")
    by_user = pa.table({"event_id": photos.column("user"), "photo_id": photos.column("photo_id")})
    ours, theirs = (
        score(each, truth).clustering.bcubed_f
        for each in (discover(photos, all_photos=True).assignments, by_user)
    )
    assert ours > theirs + 0.05
