import datetime as dt
import json
import re
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from semtype.core.query import ScheduledEvent
from semtype.formats.query import read_query
from tests.sources import mock_wikidata
from tests.sources.mock_musicbrainz import AWKWARD, PARADISO, MusicBrainz, make_show

SEASON = ["--start", "2013-08-01", "--end", "2014-05-31"]
MAY = ["--start", "2009-05-01", "--end", "2009-05-31"]


@pytest.fixture
def mocks(serve, monkeypatch):
    files, limit = {}, mock_wikidata.RateLimit()
    servers = {
        "WIKIDATA_SPARQL": serve(limit(mock_wikidata.sparql)),
        "WIKIDATA_API": serve(limit(mock_wikidata.search)),
        "MUSICBRAINZ": serve(MusicBrainz([])),
        "OPENFOOTBALL": serve(lambda request: files.get(request.path, (404, "404: Not Found"))),
    }
    for name, server in servers.items():
        monkeypatch.setenv(f"SEMTYPE_{name}_URL", server.url)
    return SimpleNamespace(
        files=files, limit=limit, all=servers.values(), **{n.lower(): s for n, s in servers.items()}
    )


@pytest.fixture
def fetch(cli, mocks, tmp_path):
    """Run the command, and read its file as `detect` would."""

    def run(*arguments):
        result = cli("fetch", "query", *arguments, "-o", tmp_path / "query.toml")
        return read_query(tmp_path / "query.toml"), result.stderr

    return run


def test_stadiums_are_those_that_the_clubs_used_then(fetch):
    query, said = fetch(*MAY, "--football", "Barcelona", "--football", "Q11")
    nou, olimpic, olimpico = query.venues
    assert (nou.name, nou.aliases, nou.lat, nou.lon) == ("Camp Nou", ("Nou Camp",), 41.3809, 2.1228)
    assert (nou.city, nou.district, nou.region) == ("Barcelona", "Les Corts", "Catalonia")
    assert nou.terms == ("FC Barcelona", "Barça", "Barcelona")
    assert (olimpic.name, olimpic.terms) == ("Estadi Olímpic", ("RCD Espanyol",))
    assert (olimpico.lat, olimpico.district, olimpico.region) == (41.9341, None, "Lazio")
    assert olimpico.terms == ("S.S. Lazio", "A.S. Roma", "Giallorossi")
    (topic,) = query.topics
    assert set(topic.terms) == {
        "soccer",
        "association football",
        "fútbol",
        "calcio",
        "stadium",
        "estadi",
    }
    assert "Barcelona is taken to be Q10" in said
    assert "no home match for Rome" in said


def test_small_grounds_and_more_languages_can_be_asked_for(fetch):
    query, said = fetch(*MAY, "--football", "Barcelona", "--min-seats", 10_000, "--language", "ja")
    assert "カンプ・ノウ" in query.venues[0].aliases
    assert "Mini Estadi (soccer): 0 events; no coordinates" in said


def test_a_real_season(fetch, mocks, data):
    for league in ("es.1", "it.1", "uefa.cl"):
        file = data / f"services/openfootball_2013-14_{league}.json"
        mocks.files[f"/2013-14/{league}.json"] = file.read_bytes()
    query, said = fetch(*SEASON, "--football", "Barcelona", "--football", "Rome")
    # A league of twenty has 19 home matches; Barcelona played five more in Europe.
    matches = Counter(event.venue for event in query.events)
    assert matches == {"Camp Nou": 19 + 5, "Cornellà-El Prat": 19, "Stadio Olimpico": 2 * 19}
    assert query.events[0] == ScheduledEvent(
        "Camp Nou", dt.date(2013, 8, 18), dt.time(19), None, "FC Barcelona v Levante UD",
        ("FC Barcelona", "Levante UD"),
    )  # fmt: skip
    assert "Lazio Roma is taken to be S.S. Lazio" in said


def test_matches_that_cannot_be_placed_are_left_out_and_said(fetch, mocks):
    def match(day, home="FC Barcelona (ESP)", **more):
        return {"date": f"2014-05-{day:02}", "team1": home, "team2": "Guests", "score": {}, **more}

    matches = [match(1, time="9:30"), match(2, status="postponed"), match(3, round="Final")]
    matches += [match(4, "FC Barcelona B"), match(5, round="Semi-final", status="abandoned")]
    mocks.files["/2013-14/es.cup.json"] = json.dumps({"matches": matches})
    query, said = fetch(*SEASON, "--football", "Barcelona", "--league", "es.cup")
    assert [(e.date.day, e.time) for e in query.events] == [(1, dt.time(9, 30)), (5, None)]
    assert "postponed or awarded: 1" in said
    assert "a final, whose ground is unknown: FC Barcelona v Guests, 2014-05-03" in said


def fixtures(*matches):
    keys = ("date", "time", "team1", "team2", "round")
    return json.dumps({"matches": [dict(zip(keys, match, strict=False)) for match in matches]})


@pytest.mark.parametrize(
    ("city", "file", "written", "team", "ground", "local"),
    [
        ("Rotterdam", "2024-25/nl.1", "03-08 21:00", "Feyenoord", "De Kuip", "03-08 21:00"),
        ("Copenhagen", "2024-25/dk.1", "03-09 16:00", "FC København", "Parken", "03-09 16:00"),
        ("London", "2024-25/en.1", "03-16 13:30", "Arsenal FC", "Emirates Stadium", "03-16 13:30"),
        ("London", "2024-25/uefa.cl", "04-08 21:00", "Arsenal FC (ENG)", "Emirates", "04-08 20:00"),
        ("Seattle", "2025/mls", "02-22 22:30", "Seattle Sounders", "Lumen Field", "02-22 19:30"),
        ("Seattle", "2025/mls", "05-01 00:30", "Seattle Sounders", "Lumen Field", "04-30 21:30"),
        ("Perth", "2024-25/au.1", "02-01 21:45", "Perth Glory", "Perth Oval", "02-01 18:45"),
        ("Perth", "2024-25/au.1", "04-19 20:45", "Perth Glory", "Perth Oval", "04-19 18:45"),
    ],
)
def test_a_citys_league_is_found_and_put_on_its_clock(
    fetch, mocks, city, file, written, team, ground, local
):
    day, time = written.split()
    mocks.files[f"/{file}.json"] = fixtures((f"2025-{day}", time, team, "Guests"))
    query, _ = fetch("--start", "2025-01-01", "--end", "2025-04-30", "--football", city)
    (event,) = query.events
    assert event.venue.startswith(ground)
    assert f"{event.opens:%m-%d %H:%M}" == local


def test_missing_files_are_named(fetch, mocks):
    mocks.files["/2020-21/it.1.json"] = fixtures(("2020-10-18", "20:45", "AS Roma", "Guests"))
    days = ["--start", "2020-08-01", "--end", "2022-05-31"]
    _, said = fetch(*days, "--football", "Rome", "--football", "Seattle")
    assert [line for line in said.splitlines() if "no file" in line] == [
        "openfootball has no file it.1 for 2021-22",
        "openfootball has no file it.2 for 2020-21, 2021-22",
        "openfootball has no file uefa.cl for 2020-21, 2021-22",
        "openfootball has no file mls for 2020, 2021, 2022",
    ]
    assert "no Europa League" in said
    assert not any("uefa.el" in request.path for request in mocks.openfootball.requests)


def test_a_final_of_two_legs_is_played_at_home(fetch, mocks):
    mocks.files["/2013-14/es.2.json"] = fixtures(
        ("2014-05-19", "20:00", "Guests", "RCD Espanyol", "Playoffs, Final"),
        ("2014-05-22", "18:00", "RCD Espanyol", "Guests", "Playoffs, Final"),
    )
    query, _ = fetch(*SEASON, "--football", "Barcelona")
    assert [(event.venue, event.date.day) for event in query.events] == [("Cornellà-El Prat", 22)]


def test_wikimedias_limit_is_explained_and_a_contact_avoids_it(fetch, mocks, clock):
    arguments = [*MAY, "--football", "Barcelona", "--cache-days", 0]
    slow, said = fetch(*arguments)
    assert re.search(r"waiting \d+ s.* 10 requests a minute .*--contact", said)
    mocks.limit.refusals, clock.now = 0, clock.now + 60
    query, said = fetch(*arguments, "--contact", "me@example.org")
    assert (query, mocks.limit.refusals) == (slow, 0)
    assert "--contact" not in said
    assert min(np.diff(mocks.limit.times)) >= 60 / 200


def test_shows_are_paged_at_the_allowed_pace(fetch, mocks):
    days = [dt.date(2008, 11, 1) + dt.timedelta(days=n) for n in range(260)]
    shows = [make_show(f"Night {day}", str(day), "Band", time="20:30") for day in days]
    shows += [make_show("Off", "2009-05-09", cancelled=True), make_show("Vague", "2009-05")]
    mocks.musicbrainz.answer.shows = [*shows, make_show("Undated", None)]
    mocks.musicbrainz.faults.append((503, {"error": "busy"}))
    query, said = fetch(*MAY, "--music", "paradiso, Amsterdam")
    (venue,) = query.venues
    assert (venue.name, venue.lat, venue.lon, venue.radius_km) == ("Paradiso", 52.3622, 4.8839, 0.1)
    assert (venue.aliases, venue.district) == (("Poptempel",), "Centrum")
    assert query.topics[0].terms == ("music", "concert", "optreden")
    assert [event.date.day for event in query.events] == list(range(1, 32))
    assert {(event.time, event.terms) for event in query.events} == {(dt.time(20, 30), ("Band",))}
    assert "without a full date left out: 2" in said
    assert mocks.musicbrainz.answer.throttled == 0


def test_a_festival_becomes_an_event_a_day(fetch, mocks):
    mocks.musicbrainz.answer.shows = [
        make_show("Fest", "2009-05-01", end="2009-05-03"),
        make_show("Day 1, small stage", "2009-05-01", "A", time="14:00"),
        make_show("Day 1, main stage", "2009-05-01", "B", time="22:00"),
        make_show("Weekend", "2009-05-30", "C", end="2009-06-01"),
    ]
    query, _ = fetch(*MAY, "--music", PARADISO)
    assert [(e.date.day, e.time, e.end, set(e.terms)) for e in query.events] == [
        (1, None, None, {"A", "B", "Fest"}),
        (2, None, None, {"Fest"}),
        (3, None, None, {"Fest"}),
        (30, None, dt.date(2009, 6, 1), {"C"}),
    ]


def test_typed_names_stay_text(fetch, cli, mocks):
    query, said = fetch(*MAY, "--music", AWKWARD)
    assert query.venues[0].name == AWKWARD
    assert "no coordinates" in said
    name = 'Rome" } UNION { ?item ?p ?o'
    assert "knows no city" in cli("fetch", "query", *MAY, "--football", name, status=1).stderr
    assert mocks.wikidata_api.requests[-1].query["search"] == name
    assert not any("Rome" in request.query["query"] for request in mocks.wikidata_sparql.requests)


def test_a_rerun_asks_nothing_and_writes_the_same(cli, mocks):
    arguments = ["fetch", "query", *SEASON, "--football", "Rome", "--music", "Paradiso, Amsterdam"]
    mocks.wikidata_sparql.faults.append((429, "Too many", {"Retry-After": "30"}))
    mocks.wikidata_api.faults.append({"error": {"code": "maxlag"}})
    first = cli(*arguments).stdout
    calls = [len(server.requests) for server in mocks.all]
    assert cli(*arguments).stdout == first
    assert [len(server.requests) for server in mocks.all] == calls
    assert cli(*arguments, "--cache-days", 0).stdout == first
    assert all(len(s.requests) > before for s, before in zip(mocks.all, calls, strict=True))


def test_a_schedule_joins_known_venues_and_adds_new_ones(fetch, tmp_path):
    (path := tmp_path / "matches.csv").write_text(
        "Date;Kick-off;Stadium;Title;Teams;City;Topic\n"
        "27.05.2009;20.45;stadio olimpico;The final;Barça|Man Utd;;\n"
        "02.05.2009;8 pm;Paradiso;Hamlet;;Amsterdam;theatre\n"
        "02.06.2009;;Elsewhere;Too late;;;\n",
        encoding="utf-8-sig",
    )
    query, said = fetch(*MAY, "--football", "Rome", "--schedule", path)
    assert [(e.venue, e.date.day, e.time, e.terms) for e in query.events] == [
        ("Paradiso", 2, dt.time(20), ()),
        ("Stadio Olimpico", 27, dt.time(20, 45), ("Barça", "Man Utd")),
    ]
    paradiso = query.venues[1]
    assert (paradiso.lat, paradiso.region) == (52.3622, "North Holland")  # not its namesake
    assert query.topics[1].terms == ("theatre", "toneel")
    assert "outside the days: 1" in said


def test_a_schedule_alone_can_do_without_the_network(fetch, mocks, tmp_path):
    (path := tmp_path / "shows.csv").write_text(
        "when,end,title,lat,lon\n2009-05-09 22:00,03:00,Late,52.36,4.88\n"
    )
    names = ["--column", "date=when", "--venue", "Melkweg", "--topic", "music"]
    query, _ = fetch(*MAY, "--schedule", path, *names, "--no-describe")
    assert query.events == (
        ScheduledEvent("Melkweg", dt.date(2009, 5, 9), dt.time(22), dt.time(3), "Late"),
    )
    assert (query.venues[0].lat, query.venues[0].topic) == (52.36, "music")
    assert not any(server.requests for server in mocks.all)


def test_a_night_ends_at_dawn_and_a_longer_party_is_still_one_event(fetch, tmp_path):
    (path := tmp_path / "shows.csv").write_text(
        "date,end,title\n"
        "2009-04-30 23:00,2009-05-01 06:00,Over by dawn\n"
        "2009-04-30 23:00,2009-05-01 07:00,Into May\n"
        "2009-05-01 20:00,,Next evening\n"
    )
    query, _ = fetch(*MAY, "--schedule", path, "--venue", "Club", "--no-describe")
    assert [(event.title, event.time.hour, event.terms) for event in query.events] == [
        ("Into May", 23, ()),
        ("Next evening", 20, ()),
    ]


def test_namesakes_in_a_schedule_stay_apart(fetch, tmp_path):
    (path := tmp_path / "shows.csv").write_text(
        "date;venue;city;lat;lon\n"
        "2009-05-01;Arena;;;\n"
        "2009-05-02;Arena;;52.31;4.94\n"
        "2009-05-03;Forum;;41.41;2.22\n"
        "2009-05-04;Forum;;51.55;-0.14\n"
        "2009-05-05;Town Hall, Leeds;;;\n"
        "2009-05-06;Town Hall, York;;;\n"
        "2009-05-07;Opera;Oslo;;\n"
        "2009-05-08;Opera;Paris;;\n"
        "2009-05-09;Arena, Boulevard 1;;;\n"
        "2009-05-10;Arena;;north;4.94\n"
    )
    query, said = fetch(*MAY, "--schedule", path, "--no-describe", "--skip-bad-rows")
    assert [event.venue for event in query.events] == [
        "Arena", "Arena", "Forum", "Forum (2)", "Town Hall, Leeds", "Town Hall, York",
        "Opera", "Opera (Paris)", "Arena",
    ]  # fmt: skip
    assert "line 11: 'north' is not a coordinate" in said


def test_a_calendar_is_a_schedule(fetch, tmp_path):
    entry = (
        "DTSTART:20090527T184500Z\nLOCATION:Stadio Olimpico\\, Viale dei Gladiatori\nSUMMARY:Final"
    )
    (path := tmp_path / "final.ics").write_text(
        f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{entry}\nEND:VEVENT\nEND:VCALENDAR\n"
    )
    query, _ = fetch(*MAY, "--football", "Rome", "--schedule", path, "--timezone", "Europe/Rome")
    final = ScheduledEvent("Stadio Olimpico", dt.date(2009, 5, 27), dt.time(20, 45), None, "Final")
    assert query.events == (final,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("venue,title\nA,B\n", "no date column"),
        ("venue,date,time\nA,2009-05-01,20:00\nA,2009-05-02,25:00\n", "line 3: '25:00'"),
        ("venue,date\nA,2009-05-01\nB,\n", "line 3: it has no date"),
        ("venue,date\nA,01/05/2009\n", "--date-order"),
        ("title,date\nA,2009-05-01\n", "--venue"),
    ],
)
def test_a_faulty_schedule_is_refused_before_any_call(cli, mocks, tmp_path, text, message):
    (path := tmp_path / "shows.csv").write_text(text)
    result = cli("fetch", "query", *MAY, "--football", "Rome", "--schedule", path, status=1)
    assert message in result.stderr
    assert not any(server.requests for server in mocks.all)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what to look for"),
        (["--music", "Paradiso"], f"{PARADISO}  Paradiso, Amsterdam"),
        (["--music", "Nowhere"], "no place named 'Nowhere'"),
        (["--music", "9" * 8 + PARADISO[8:]], "no place with the id"),
        (["--football", "Amsterdam"], "No club of Amsterdam"),
        (["--football", "São Paulo"], "No club of São Paulo"),  # only its state has one
        (["--football", "Rome", "--league", "../x"], "not an openfootball league"),
        (["--football", "Rome", "--language", 'en")'], "not a language code"),
    ],
)
def test_what_cannot_be_found_is_named(cli, mocks, arguments, message):
    assert message in cli("fetch", "query", *MAY, *arguments, status=1).stderr


def test_a_schedules_coordinates_are_read_like_any_others(fetch, tmp_path):
    (path := tmp_path / "shows.csv").write_text(
        "date;venue;lat;lon\n2009-05-01;A;4.13809E+01;0\n2009-05-02;B;52°30'N;4,5\n", "utf-8"
    )
    query, _ = fetch(*MAY, "--schedule", path, "--no-describe")
    assert [(venue.lat, venue.lon) for venue in query.venues] == [(41.3809, 0), (52.5, 4.5)]
