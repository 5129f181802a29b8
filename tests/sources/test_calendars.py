import datetime as dt
from collections import Counter

import pytest

from semtype.core.errors import InputError
from semtype.sources.calendars import read_calendar


@pytest.fixture
def read(tmp_path):
    def run(*events, timezone=None, head=""):
        body = "".join(
            f"BEGIN:VEVENT\n{event.replace(' ', chr(10))}\nEND:VEVENT\n" for event in events
        )
        path = tmp_path / "shows.ics"
        path.write_text(f"BEGIN:VCALENDAR\n{head}{body}END:VCALENDAR\n", "utf-8", newline="\r\n")
        days = dt.date(2009, 3, 1), dt.date(2009, 5, 31)
        return list(read_calendar(path, *days, timezone, Counter()))

    return run


@pytest.mark.parametrize(
    ("lines", "zone", "opens", "end"),
    [
        ("DTSTART:20090501T223000Z DURATION:PT2H", "Europe/Rome", "05-02 00:30", "05-02 02:30:00"),
        ("DTSTART;TZID=Europe/London:20090501T200000", None, "05-01 20:00", None),
        ("DTSTART;TZID=Europe/London:20090501T200000", "Europe/Rome", "05-01 21:00", None),
        ("DTSTART:20090501T200000 DTEND:20090501T230000", "Japan", "05-01 20:00", "05-01 23:00:00"),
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


def test_an_endless_rule_is_cut_to_the_days(read):
    events = read("DTSTART;VALUE=DATE:19900115 RRULE:FREQ=MONTHLY")
    assert [str(event.date) for event, _ in events] == ["2009-03-15", "2009-04-15", "2009-05-15"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("DTSTART:20090501T200000Z", "--timezone"),
        ("DTSTART:20090501T200000 RRULE:FREQ=SECONDLY", "more often than daily"),
        ("DTSTART:20090501T200000 RRULE:FREQ=DAILY;INTERVAL=0", "more often than daily"),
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
        list(read_calendar(path, dt.date.min, dt.date.max, None, Counter()))
