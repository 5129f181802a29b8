import datetime as dt
from collections import Counter
from importlib.resources import files
from zoneinfo import ZoneInfo

import pytest
import recurring_ical_events

from semtype.core.errors import InputError
from semtype.sources.calendars import read_calendar
from semtype.sources.draft import Draft


@pytest.fixture
def draft():
    return Draft(dt.date(2009, 3, 1), dt.date(2009, 5, 31))


@pytest.fixture
def read(tmp_path, draft):
    def run(*events, timezone=None, head=""):
        body = "".join(
            f"BEGIN:VEVENT\n{event.replace(' ', chr(10))}\nEND:VEVENT\n" for event in events
        )
        path = tmp_path / "shows.ics"
        path.write_text(f"BEGIN:VCALENDAR\n{head}{body}END:VCALENDAR\n", "utf-8", newline="\r\n")
        return read_calendar(path, draft, timezone)

    return run


@pytest.mark.parametrize(
    ("lines", "zone", "opens", "end"),
    [
        ("DTSTART:20090501T223000Z DURATION:PT2H", "Europe/Rome", "05-02 00:30", "05-02 02:30:00"),
        ("DTSTART;TZID=Europe/London:20090501T200000", None, "05-01 20:00", None),
        ("DTSTART;TZID=Europe/London:20090501T200000", "Europe/Rome", "05-01 21:00", None),
        ("DTSTART:20090501T200000 DTEND:20090501T230000", "Japan", "05-01 20:00", "05-01 23:00:00"),
        ("DTSTART;TZID=Etc/UTC:20090501T200000", "Europe/Rome", "05-01 22:00", None),
        ("DTSTART:20090501T100000Z", "+05:30", "05-01 15:30", None),
        ("DTSTART:20090501T200000Z GEO:41.9;12.5", None, "05-01 22:00", None),
        ("DTSTART;VALUE=DATE:20090501 DTEND;VALUE=DATE:20090504", None, "05-01", "05-03"),
        ("DTSTART;VALUE=DATE:20090501 DTEND;VALUE=DATE:20090502", None, "05-01", None),
    ],
)  # fmt: skip
def test_times_are_on_the_venues_clock(read, lines, zone, opens, end):
    ((event, _),) = read(lines, timezone=zone)
    assert str(event.opens or event.date)[5:16] == opens
    assert (event.end and str(event.end)[5:]) == end


def test_text_place_and_the_calendars_own_zone(read):
    entry = r"DTSTART:20090501T180000Z SUMMARY:Sigur\,Rós LOCATION:東京 GEO:52.36;4.88"
    ((event, point),) = read(entry, head="X-WR-TIMEZONE:Europe/Amsterdam\n")
    assert (event.title, event.venue, point) == ("Sigur,Rós", "東京", (52.36, 4.88))
    assert event.time == dt.time(20)


def test_a_rule_keeps_its_hour_across_summer_time_and_honours_exceptions(read):
    at = ";TZID=Europe/Rome:2009"
    events = read(
        f"UID:a DTSTART{at}0320T210000 RRULE:FREQ=WEEKLY;UNTIL=20090417T190000Z "
        f"EXDATE:20090327T200000Z RDATE{at}0520T190000",
        f"UID:a RECURRENCE-ID{at}0403T210000 DTSTART{at}0404T180000",
        f"UID:a RECURRENCE-ID{at}0410T210000 DTSTART{at}0410T210000 STATUS:CANCELLED",
    )
    openings = sorted(str(event.opens)[5:13] for event, _ in events)
    assert openings == ["03-20 21", "04-04 18", "04-17 21", "05-20 19"]


WEEKLY = "UID:a DTSTART:20090501T200000 RRULE:FREQ=WEEKLY;COUNT=3"
MOVED = "UID:a DTSTART:20090509T180000 RECURRENCE-ID"


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([f"{WEEKLY} EXDATE;VALUE=DATE:20090508"], ["01 20", "15 20"]),
        (["UID:a SEQUENCE:2 DTSTART:20090502T210000", f"{WEEKLY} SEQUENCE:1"], ["02 21"]),
        (
            [WEEKLY, f"{MOVED};RANGE=THISANDFUTURE:20090508T200000"],
            ["01 20", "09 18", "16 18"],
        ),
        (
            [WEEKLY, f"{MOVED}:20090508T200000 RRULE:FREQ=WEEKLY"],
            ["01 20", "09 18", "15 20"],
        ),
    ],
)  # fmt: skip
def test_changes_to_a_series_leave_no_phantoms(read, entries, expected):
    assert sorted(f"{event.opens:%d %H}" for event, _ in read(*entries)) == expected


def test_windows_names_for_zones_are_understood(tmp_path, draft):
    (path := tmp_path / "outlook.ics").write_text(
        "BEGIN:VCALENDAR\nX-WR-TIMEZONE:W. Europe Standard Time\n"
        "BEGIN:VEVENT\nDTSTART:20090501T180000Z\nEND:VEVENT\n"
        "BEGIN:VEVENT\nDTSTART;TZID=GMT Standard Time:20090502T200000\nEND:VEVENT\n"
        "END:VCALENDAR\n"
    )
    for zone, hours in [(None, [20, 20]), ("Europe/Athens", [21, 22])]:
        assert [event.time.hour for event, _ in read_calendar(path, draft, zone)] == hours
    with pytest.raises(InputError, match="'Mars/Olympus' is not a time zone"):
        read_calendar(path, draft, "Mars/Olympus")


def test_what_is_left_out_is_said_and_costs_no_other_entry(read, draft):
    events = read(
        "SUMMARY:Broken DTSTART:yesterday",
        "UID:a SUMMARY:Old DTSTART:20090501T200000",
        "UID:a SEQUENCE:1 SUMMARY:New DTSTART:20090502T200000 GEO:north",
    )
    assert [(event.title, point) for event, point in events] == [("New", None)]
    said = "\n".join(draft.lines())
    assert "event Broken: its DTSTART is unreadable" in said
    assert "unreadable GEO" in said
    assert "replaced by another with their UID: 1" in said


def test_the_librarys_own_calendars_are_read_as_it_reads_them():
    """Our part is splitting a file into series, guarding them, and the wall clock."""
    zone, first, last = ZoneInfo("Asia/Tokyo"), dt.date(2019, 1, 1), dt.date(2022, 1, 1)
    margin, total = dt.timedelta(days=2), 0
    if not (folder := files("recurring_ical_events") / "test/calendars").is_dir():
        pytest.skip("this release of recurring-ical-events ships no test calendars")
    refused = ("bad_rrule", "issue_197")  # a broken rule, and one past the limit on repeats
    for path in folder.glob("*.ics"):
        if path.name.startswith(refused) or path.stat().st_size > 20_000:
            continue
        entries = recurring_ical_events.of(path, skip_bad_series=True)
        starts = [
            entry.start
            for entry in entries.between(first - margin, last + margin)
            if entry.get("STATUS") != "CANCELLED"
        ]
        expected = Counter(
            start.astimezone(zone).replace(tzinfo=None) if getattr(start, "tzinfo", None) else start
            for start in starts
        )
        found = read_calendar(path, Draft(first, last), zone.key)
        assert Counter(event.opens or event.date for event, _ in found) == expected, path.name
        total += len(found)
    assert total > 1000


def test_an_endless_rule_is_cut_to_the_days(read):
    events = read("DTSTART;VALUE=DATE:19900115 RRULE:FREQ=MONTHLY")
    assert [str(event.date) for event, _ in events] == ["2009-03-15", "2009-04-15", "2009-05-15"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("DTSTART:20090501T200000Z", "--timezone"),
        ("DTSTART:20090501T200000 RRULE:FREQ=SECONDLY", "too often"),
        ("DTSTART:20090501T200000 RRULE:FREQ=DAILY;INTERVAL=0", "too often"),
        ("DTSTART:20010501T200000 RRULE:FREQ=MINUTELY", "over 100,000 times"),
        ("DTSTART;TZID=Etc/UTC:20090501T200000", "--timezone"),
        ("DTSTART:yesterday", "DTSTART"),
        ("LOCATION:Paradiso", "DTSTART"),
    ],
)
def test_faulty_entries_are_named(read, lines, message):
    with pytest.raises(InputError, match=f"event Gig: .*{message}"):
        read(f"SUMMARY:Gig {lines}")


@pytest.mark.parametrize("content", [b"", b"BEGIN:VCALENDAR\nBEGIN:VEVENT\n", b"a,b\n", b"\xff"])
def test_other_files_are_refused(tmp_path, content):
    (path := tmp_path / "shows.ics").write_bytes(content)
    with pytest.raises(InputError, match=r"shows\.ics"):
        read_calendar(path, Draft(dt.date.min, dt.date.max), None)
