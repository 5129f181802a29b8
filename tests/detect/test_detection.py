import datetime as dt
import tracemalloc
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from semtype import InputError, Photos, detect_events, read_assignments, score, use_threads
from semtype.core.query import Query, Topic, Venue
from tests.detect.scenes import (
    CLUB,
    DUBLIN,
    GROUND,
    OSLO,
    QUERY,
    bystanders,
    collection,
    groups,
    outing,
    shuffled,
    synthetic,
    with_event,
)  # fmt: skip

MATCH = (
    outing("fan1", "12 12:00", "cork limerick hurling", GROUND)
    + outing("fan2", "12 12:20", "crokepark cork dublin")
    + outing("fan3", "12 12:40", at=GROUND)
)
FANS = ["fan1", "fan2", "fan3"]
SHOW = outing("owl1", "17 23:10", "velvetowls gig", CLUB)
both_presets = pytest.mark.parametrize("preset", ["default", "paper"])


@pytest.fixture(params=["alone", "among others"])
def find(request):
    others = bystanders() if request.param == "among others" else []
    return lambda *outings, query=QUERY: detect_events(collection(*outings, others), query)


def test_a_lunchtime_match_is_told_from_the_evenings_and_other_days_sightseers(find):
    evening = outing("tour1", "12 19:00", "crokepark museum", GROUND)
    other_day = outing("tour2", "20 12:00", "crokepark tour", GROUND, photos=8)
    assert groups(find(MATCH, evening, other_day)) == [FANS]


def test_morning_sightseers_are_not_the_nights_crowd(find):
    assert groups(find(SHOW, outing("tour", "17 10:00", "whelans facade", CLUB))) == [["owl1"]]


def test_a_night_ends_at_dawn(find):
    found = find(SHOW, outing("owl2", "18 01:30", "whelans concert"))
    assert groups(found) == [["owl1", "owl2"]]
    assert found.table["date"].to_pylist() == [dt.date(2021, 9, 17)]


def test_one_telling_photo_brings_its_whole_outing(find):
    quiet = outing("owl2", "17 23:20", photos=6)
    quiet[2]["title"] = "The Velvet Owls at Whelan's"
    assert find(SHOW, quiet).table["photos"].to_pylist() == [10]


@pytest.mark.parametrize("when", ["17 15:15", "18 08:15", "16 23:15", "18 23:15"])
def test_a_clock_may_be_hours_or_a_day_off(find, when):
    found = find(SHOW, outing("owl2", when, "velvetowls whelans gig"))
    assert groups(found) == [["owl1", "owl2"]]
    assert " the crowd" in found.assignments["reason"][0 if when < "17 23" else -1].as_py()


def test_a_reset_clock_gives_way_to_the_upload_time(find):
    reset = outing("owl2", "2000-01-01 00:05", "velvetowls gig", uploaded="2021-09-19 10:00")
    found = find(SHOW, reset)
    assert groups(found) == [["owl1", "owl2"]]
    assert found.table["start"][0].as_py() == dt.datetime(2021, 9, 17, 23, 11)


def test_a_geotag_in_another_city_rules_a_photo_out(find):
    abroad = outing("far", "17 23:15", "velvetowls whelans gig", OSLO)
    assert groups(find(SHOW, abroad)) == [["owl1"]]


@pytest.mark.parametrize(("title", "expected"), [("Quiet Ones", ["a"]), ("Oslo", ["a", "b"])])
def test_another_citys_name_counts_against_a_photo_unless_it_is_the_title(title, expected):
    query = with_event("Whelan's", dt.date(2021, 9, 24), dt.time(21), title=title)
    there, unsure = outing("a", "24 21:00", "gig", CLUB), outing("b", "24 21:10", "oslo gig")
    assert groups(detect_events(collection(there, unsure, bystanders(400)), query)) == [expected]


def test_an_unscheduled_show_is_found_from_text_alone(find):
    found = find(
        outing("a", "08 21:00", "whelans gig tinfoxes"),
        outing("b", "08 21:30", "whelans concert tinfoxes dublin"),
        outing("c", "08 21:15", "tinfoxes"),
    )
    assert groups(found) == [["a", "b", "c"]]
    assert found.table.select(["venue", "date", "scheduled"]).to_pylist() == [
        {"venue": "Whelan's", "date": dt.date(2021, 9, 8), "scheduled": False}
    ]


@both_presets
def test_a_three_day_festival_is_one_event(preset):
    query = with_event("Croke Park", dt.date(2021, 9, 3), end=dt.date(2021, 9, 5), title="Feile")
    days = [outing(f"d{n}", f"0{3 + n // 2} {11 + 2 * n}:00", "feile", GROUND) for n in range(6)]
    found = detect_events(collection(*days, bystanders()), query, preset=preset)
    assert groups(found) == [[f"d{n}" for n in range(6)]]


@pytest.mark.parametrize("at", [GROUND, None])
def test_a_crowd_that_outnumbers_everyone_else_is_found(at):
    fans = [
        outing(f"f{n}", f"12 12:{n % 60:02}", "crokepark cork", at, photos=1) for n in range(3000)
    ]
    assert detect_events(collection(*fans, bystanders()), QUERY).table["photos"].to_pylist() == [
        3000
    ]


def test_names_are_found_inside_text_without_spaces():
    venue = Venue("東京ドーム", "野球", city="東京")
    query = Query(None, None, (Topic("野球", ("観戦",)),), (venue,))
    fans = [outing(f"f{n}", f"09 18:{n}0", title="今日は東京ドームで野球観戦") for n in range(3)]
    assert groups(detect_events(collection(*fans, bystanders()), query)) == [["f0", "f1", "f2"]]


@both_presets
def test_events_outside_the_period_are_left_out_and_counted(preset):
    query = replace(QUERY, start=dt.date(2021, 9, 15))
    found = detect_events(collection(MATCH, SHOW), query, preset=preset)
    assert groups(found) == [["owl1"]]
    assert found.counts["events outside the query's period, left out"] == 1


@both_presets
def test_undated_photos_are_counted(preset):
    found = detect_events(collection(SHOW, outing("x", None, "gig")), QUERY, preset=preset)
    assert "  photos with no usable date: 4" in found.lines()


def test_the_paper_needs_five_inliers_for_a_new_event_and_never_returns_outliers():
    photos = collection(
        outing("five", "20 12:00", at=GROUND, photos=5),
        outing("four", "21 12:00", at=GROUND),
        outing("early", "12 08:00", at=GROUND),
        outing("outlier", "12 12:00", "cork limerick hurling crokepark", OSLO),
        outing("late", "12 17:00", at=GROUND),
    )
    assert groups(detect_events(photos, QUERY, preset="paper")) == [["five"], ["late"]]


@pytest.mark.parametrize(
    ("preset", "columns", "expected"),
    [
        ("default", ["taken"], []),
        ("default", ["taken", "user", "tags"], [["fan1", "fan2"]]),
        ("default", ["taken", "user", "lat", "lon"], [["fan1", "fan3"]]),
        ("paper", ["taken"], []),
        ("paper", ["taken", "lat", "lon"], [["fan1", "fan3"]]),
    ],
)
def test_with_few_columns_the_photos_that_they_betray_are_found(preset, columns, expected):
    photos = Photos(collection(MATCH, bystanders()).table.select(["photo_id", *columns]))
    assert groups(detect_events(photos, QUERY, preset=preset)) == expected


@both_presets
@pytest.mark.parametrize("query", [QUERY, replace(QUERY, events=())])
@pytest.mark.parametrize(("count", "why"), [(0, "no photos to search"), (1, "Too few photos")])
def test_finding_nothing_says_why(preset, query, count, why):
    photos = collection(outing("a", "03 10:00", "cat", photos=count))
    found = detect_events(photos, query, preset=preset)
    assert len(found) == 0
    assert why in found.lines()[-1]


def test_the_paper_counts_geographic_outliers():
    found = detect_events(
        collection(MATCH, outing("a", "12 12:00", at=OSLO)), QUERY, preset="paper"
    )
    assert "  geographic outliers (geotagged, at no venue): 4" in found.lines()


def test_a_concert_across_town_is_not_at_the_venue_that_its_photographer_always_tags(find):
    nights = [outing(f"n{d}", f"0{d} 21:00", "whelans gig", CLUB, user="regular") for d in (1, 5)]
    elsewhere = outing("far", "09 21:00", "whelans gig tinfoxes", (53.39, -6.2655), user="regular")
    assert groups(find(*nights, elsewhere)) == [["n1"], ["n5"]]


def test_a_conference_at_a_club_is_no_music(find):
    talks = outing("a", "08 19:00", "conference keynote", CLUB, photos=12, title="The first talk")
    query = replace(QUERY, topics=(QUERY.topics[0], Topic("music", ("concert", "the band"))))
    assert groups(find(SHOW, talks, query=query)) == [["owl1"]]


def test_a_show_that_ends_after_midnight_leaves_the_next_days_alone(find):
    late = dt.datetime(2021, 9, 25, 1)
    query = with_event("Whelan's", dt.date(2021, 9, 24), dt.time(21), late, "Tin Foxes")
    first, second = outing("a", "24 23:50", "tinfoxes", CLUB), outing("b", "25 21:00", "gig", CLUB)
    assert groups(find(first, second, query=query)) == [["a"], ["b"]]


def test_scheduled_only_leaves_out_the_rest_and_counts_it():
    photos = collection(SHOW, outing("a", "08 21:00", "concert tinfoxes", CLUB), bystanders())
    assert groups(detect_events(photos, QUERY)) == [["a"], ["owl1"]]
    found = detect_events(photos, QUERY, scheduled_only=True)
    assert groups(found) == [["owl1"]]
    assert found.counts["events that the schedule lacks, left out"] == 1


def test_a_wide_circle_does_not_make_events_of_walks():
    centre = Venue("Old Town", "music", lat=DUBLIN[0], lon=DUBLIN[1], radius_km=2)
    query = Query(None, None, QUERY.topics, (centre,))
    gig = outing("a", "08 21:00", "concert tinfoxes", DUBLIN)
    assert groups(detect_events(collection(gig, bystanders(600)), query)) == [["a"]]


def test_memory_barely_grows_with_the_venues():
    made, peaks = synthetic(), []
    places = np.random.default_rng(0).normal(0, 0.05, (3000, 2))
    first = made.query.venues[0]
    more = tuple(
        replace(first, name=f"Hall {n}", lat=first.lat + north, lon=first.lon + east)
        for n, (north, east) in enumerate(places)
    )
    for venues in (made.query.venues, made.query.venues, made.query.venues + more):
        tracemalloc.start()
        assert len(detect_events(made.photos, replace(made.query, venues=venues))) > 10
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_coordinates_swapped_within_range_are_refused_by_the_photos():
    swapped = replace(QUERY.venues[0], lat=GROUND[1], lon=GROUND[0])
    with pytest.raises(InputError, match=r"entry 1 \(Croke Park\).*look swapped"):
        detect_events(collection(MATCH), replace(QUERY, venues=(swapped,), events=()))


def test_the_papers_switches_are_refused_by_the_default_preset():
    with pytest.raises(InputError, match="--preset paper"):
        detect_events(collection(MATCH), QUERY, outlier_features=False)


def test_a_repeated_photo_counts_once_and_a_clash_of_ids_is_refused():
    found = detect_events(collection(SHOW, SHOW), QUERY)
    assert (len(found.assignments), found.counts["repeats of a photo, left out"]) == (4, 4)
    with pytest.raises(InputError, match="owl1-0"):
        detect_events(collection(SHOW, outing("owl1", "03 10:00")), QUERY)


def test_a_collection_with_no_dates_is_refused():
    with pytest.raises(InputError, match="--column taken=NAME"):
        detect_events(pa.table({"photo_id": ["1"], "title": ["gig"]}), QUERY)


@both_presets
def test_neither_the_order_of_rows_nor_threads_matter(preset):
    made = synthetic()
    expected = detect_events(made.photos, made.query, preset=preset)
    query = replace(made.query, venues=made.query.venues[::-1], events=made.query.events[::-1])
    with use_threads(1):
        found = detect_events(shuffled(made.photos), query, preset=preset)
    assert found.assignments.equals(expected.assignments)
    assert found.table.equals(expected.table)


@pytest.mark.parametrize(
    "variant",
    [{}, {"users": False}, {"geotag_share": 0}, {"times": False}, {"script": "han"}],
    ids=str,
)
def test_the_default_beats_the_paper_on_synthetic_collections(variant):
    made = synthetic(**variant)
    default, paper = (
        score(detect_events(made.photos, made.query, preset=preset).assignments, made.truth)
        for preset in ("default", "paper")
    )
    assert default.clustering.f > max(0.7, paper.clustering.f)


@pytest.mark.parametrize(
    ("preset", "soccer", "music"),
    [("default", (0.944, 0.93), (0.93, 0.91)), ("paper", (0.57, 0.65), (0.56, 0.55))],
)
def test_the_simulated_challenge(data, preset, soccer, music):
    folder = data / "challenge"
    found = detect_events(folder / "photos.csv.gz", folder / "query.toml", preset=preset)
    topics = score(found.assignments, read_assignments(folder / "truth.csv")).topics
    for name, (f, nmi) in {"soccer": soccer, "music": music}.items():
        assert topics[name].f >= f
        assert topics[name].nmi >= nmi
