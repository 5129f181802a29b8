import datetime as dt

import pytest

from semtype import InputError, Query, ScheduledEvent, Venue, read_query
from semtype.formats.query import write_query

TEXT = """
start = 2009-05-01
end = 2009-05-31
[[topics]]
name = "music"
[[venues]]
name = "Apolo"
topic = "music"
city = "Barcelona"
lat = 41.37
lon = 2.17
[[venues]]
name = "Fòrum"
topic = "music"
city = "Barcelona"
lat = 41.41
lon = 2.22
[[events]]
venue = "Fòrum"
date = 2009-05-28
time = 22:00:00
end = 04:00:00
title = "Owls"
"""


@pytest.fixture
def read(tmp_path):
    def run(text):
        (tmp_path / "query.toml").write_text(text, encoding="utf-8")
        return read_query(tmp_path / "query.toml")

    return run


def test_a_query_reads_back_as_written(read, tmp_path):
    query = read(TEXT)
    assert query.events[0].closes == dt.datetime(2009, 5, 29, 4)
    write_query(query, tmp_path / "copy.toml", "Check\nthis")
    assert read_query(tmp_path / "copy.toml") == query


def test_quoted_dates_a_byte_order_mark_and_windows_line_ends_change_nothing(read):
    saved = TEXT.replace("2009-05-28", '"2009-05-28"').replace("22:00:00", '"22:00"')
    assert read("\ufeff" + saved.replace("\n", "\r\n")) == read(TEXT)


def test_a_draft_is_written_though_it_cannot_be_used(tmp_path):
    event = ScheduledEvent("Elsewhere", dt.date(2009, 5, 1))
    write_query(Query(venues=(Venue("Apolo", ""),), events=(event,)), tmp_path / "draft.toml")
    with pytest.raises(InputError, match="unknown venue 'Elsewhere'"):
        read_query(tmp_path / "draft.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lat = 41.37", "latt = 41.37", r"entry 1 \(Apolo\): unknown key 'latt'; did you mean"),
        ("[[events]]", "[[event]]", "unknown key 'event'; did you mean 'events'"),
        ("[[topics]]", "[topics]", r"must begin with \[\[topics\]\]"),
        ('venue = "Fòrum"', 'venue = "Forum"', r"\(Owls\): unknown venue 'Forum'; did you mean"),
        ('name = "music"', 'name = "musik"', r"\(Apolo\): unknown topic 'music'"),
        ("lat = 41.37\nlon = 2.17", "lat = 2.17\nlon = 41.37", r"\(Apolo\).*look swapped"),
        ("lat = 41.37\nlon = 2.17", "lat = 139.7\nlon = 35.7", r"\(Apolo\).*look swapped"),
        ("lat = 41.37", "lat = nan", "not on Earth"),
        ("lat = 41.37", "", "both lat and lon"),
        ("lat = 41.37", 'lat = "N"', "lat must be a number"),
        ("lon = 2.17", "lon = 2.17\nradius_km = 300", "radius_km must be"),
        ("end = 2009-05-31", "end = 2009-04-30", r"end \(2009-04-30\) is before start"),
        ("end = 04:00:00", "end = 2009-05-27", r"\(Owls\): its end .* is before its start"),
        ("date = 2009-05-28", 'date = "28/05/09"', "date must be a date like"),
        ("date = 2009-05-28", "", "'date' is missing"),
        ('name = "Apolo"', 'name = "Fòrum"', "two venues are named"),
        ("lon = 2.17", "lon = ", "not valid TOML.*line 11"),
    ],
)
def test_a_typo_is_refused_with_its_entry_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(TEXT.replace(old, new))


def test_numbers_may_stand_in_quotes(file):
    text = '[[topics]]\nname = "M"\nterms = ["a"]\n[[venues]]\nname = "H"\ntopic = "M"\nlon = 4\n'
    assert read_query(file(text + 'lat = "52.37"')).venues[0].lat == 52.37
    with pytest.raises(InputError, match="lat must be a number, not 'north'"):
        read_query(file(text + 'lat = "north"'))
