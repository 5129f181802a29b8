from datetime import UTC, date, datetime, timedelta, timezone

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semtype import InputError, PhotoStream, read_photos
from semtype.formats.values.dates import IMPOSSIBLE

EVENING = datetime(2009, 5, 27, 20, 45)


def taken(cells, **options):
    return read_photos({"taken": cells}, **options).column("taken").to_pylist()


@pytest.mark.parametrize(
    "text",
    [
        "2009-05-27 20:45:00", "2009-05-27T20:45", "2009-05-27 20:45:00.0", "2009-05-27T20:45:00Z",
        "2009-05-27T20:45:00.123-07:00", "2009-05-27 20:45+0530", "2009-05-27 20:45:00 UTC",
        "2009:05:27 20:45:00", "2009/5/27 8:45 PM", "2009-05-27 08:45:00 PM", "20090527T204500",
        "20090527204500", "27/05/2009 20:45", "5/27/09 8:45:00 pm", "27.05.2009, 20:45",
        "27 May 2009 20h45", "May 27th, 2009 at 8:45 p.m.", "Wed, 27 May 2009 20:45:00 +0200",
        "Wed May 27 20:45:00 +0000 2009", "27-May-09 20:45", "2009年5月27日 20:45",
        "2009년 5월 27일 20:45", " 1243457100 ", "1243457100000", "39960.864583333",
        "39960,864583333", "２００９-０５-２７ ２０:４５", "2009-05-27 20:45:00 CEST",
    ],
)  # fmt: skip
def test_spellings_give_the_wall_clock(text):
    assert taken([text, None, "NA"]) == [EVENING, None, None]


@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%d-%m-%y %I:%M:%S %p", "%B %d, %Y %I:%M:%S%p", "%c"]),
)
def test_what_strftime_writes_reads_back(times, pattern):
    times = [time.replace(microsecond=0) for time in times]
    assert taken([time.strftime(pattern) for time in times], date_order="dmy") == times


def test_typed_columns_keep_their_wall_clock():
    zoned = pa.array([EVENING.replace(tzinfo=timezone(timedelta(hours=2)))])
    assert taken(zoned) == taken([EVENING]) == [EVENING]
    assert taken([int(EVENING.replace(tzinfo=UTC).timestamp())]) == [EVENING]
    assert taken([date(2009, 5, 27)]) == taken([20090527]) == [datetime(2009, 5, 27)]


def test_impossible_dates_are_unknown_and_counted():
    cells = [
        "0000-00-00 00:00:00",
        "4501-01-01 00:00:00",
        "2009-02-30",
        "2009-05",
        "0",
        "0001-01-01",
    ]
    for some in [cells, *([cell] for cell in cells)]:
        photos = read_photos({"taken": some})
        assert not photos.has("taken")
        assert photos.readings[0].counts[IMPOSSIBLE] == len(some)


def test_day_and_month_that_could_be_either_way_need_the_flag():
    with pytest.raises(InputError, match=r"'taken'.*either way.*--date-order"):
        taken(["01/05/2009", "02/05/2009"])
    with pytest.raises(InputError, match="1 dates have the day first and 1 the month"):
        taken(["13/05/2009", "05/13/2009"])
    assert taken(["01/05/09"], date_order="dmy") == [datetime(2009, 5, 1)]
    assert taken(["01/05/09"], date_order="mdy") == [datetime(2009, 1, 5)]
    assert taken(["01/05/09"], date_order="ymd") == [datetime(2001, 5, 9)]
    assert taken(["05/05/2009", "01.05.2009"]) == [datetime(2009, 5, 5), datetime(2009, 5, 1)]


def test_a_date_that_contradicts_the_flag_is_an_error():
    with pytest.raises(InputError, match=r"row 2, column taken: '05/27/2009'.*--date-order"):
        taken(["01/05/2009", "05/27/2009"], date_order="dmy")


def test_one_late_date_settles_the_order_for_all_batches(file, small_batches):
    photos = read_photos(file("taken\n" + "01/05/2009\n" * 40 + "01/13/2009\n"))
    assert photos.column("taken")[0].as_py() == datetime(2009, 1, 5)


def test_a_late_contradiction_is_not_missed(file, small_batches):
    with pytest.raises(InputError, match="--date-order"):
        read_photos(file("taken\n13/05/2009\n" + "01/05/2009\n" * 40 + "01/13/2009\n"))


def test_day_and_time_columns_are_joined(file):
    assert read_photos(file("Date,Time\n2009-05-27,20:45\n")).column("taken")[0].as_py() == EVENING
    path = file("tag,uhr\n27.5.2009,20:45\n28.5.2009,\n,20:45\n")
    photos = read_photos(path, column_names={"taken": "tag+uhr"})
    assert photos.column("taken").to_pylist() == [EVENING, datetime(2009, 5, 28), None]


def test_other_text_is_an_error_that_says_how_to_ignore_a_guessed_column():
    with pytest.raises(InputError, match=r"column day: 'Monday' is not a date.*--column taken="):
        read_photos({"id": ["1"], "day": ["Monday"]})


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("pattern", ["%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_compact_dates(pattern, as_text):
    texts = [f"{datetime(1999, 12, 31) + n * timedelta(29, 4001):{pattern}}" for n in range(200)]
    expected = [datetime.strptime(text, pattern) for text in texts]
    assert taken(texts if as_text else list(map(int, texts))) == expected


def test_unix_seconds_are_not_taken_for_compact_dates():
    seconds = [2012061020, 2012061099]
    assert taken(seconds) == [datetime(1970, 1, 1) + timedelta(seconds=s) for s in seconds]


@pytest.mark.parametrize(
    "text",
    [
        "Year,Month,Day,Hour,Minute\n2009,5,27,20,45",
        "minute_taken,hour_taken,day_taken,month_taken,year_taken\n45.0,20.0,27.0,5.0,2009.0",
        "start_year,start_month,start_day,start_time,created\n2009,May,27,8:45 PM,2020-01-01",
        "date,hour,minute\n27/05/2009,20,45",
        "date,time\n20090527,2045",
        "date,time\n2009-05-27T20:45:00+02:00,18:45:00Z",
        "created_at,capture_time\n2020-01-01,20090527_2045",
    ],
)
def test_a_date_in_several_columns(file, text):
    assert read_photos(file(text)).column("taken").to_pylist() == [EVENING]


def test_a_timezone_moves_only_unix_and_utc_times():
    moment = datetime(2009, 5, 27, 18, 45, tzinfo=UTC)
    in_utc = ["2009-05-27T18:45:00Z", "2009-05-27 18:45:00 UTC", "Wed May 27 18:45:00 +0000 2009"]
    local = ["2009-05-27 20:45:00", "2009-05-27T20:45:00-07:00", "200905272045"]
    cells = [*in_utc, str(int(moment.timestamp())), *local]
    for some in [cells, [moment], [moment.timestamp() * 1000], *([cell] for cell in cells)]:
        assert taken(some, timezone="Europe/Paris") == [EVENING] * len(some)
    assert taken(["2009-01-01T12:00:00Z"], timezone="Europe/Paris") == [datetime(2009, 1, 1, 13)]
    with pytest.raises(InputError, match="--timezone Paris is unknown"):
        taken(cells, timezone="Paris")


@pytest.mark.parametrize(
    ("cells", "days"), [(["2009-05-27", "soon"], [27, None]), (["01/05/09"], [None])]
)
def test_a_lenient_column_is_unknown_where_it_cannot_be_read(cells, days):
    (photos,) = stream = PhotoStream({"id": cells, "taken": cells}, lenient=["taken"])
    assert [time and time.day for time in photos.column("taken").to_pylist()] == days
    assert "taken" in stream.readings[0].lines()[-1]
