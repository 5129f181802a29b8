import csv
import json
import re
import subprocess
import sys
import threading
from collections import Counter

import pytest

from tests.sources.mock_flickr import KEY, Flickr, failure, make_photo, spread_photos

MAY = ["--box", "2,41,3,42", "--start", "2009-05-01", "--end", "2009-05-31"]


@pytest.fixture
def flickr(serve, monkeypatch):
    server = serve(Flickr([]))
    monkeypatch.setenv("SEMTYPE_FLICKR_URL", server.url)
    monkeypatch.setenv("FLICKR_API_KEY", KEY)
    return server


@pytest.fixture
def output(tmp_path):
    return tmp_path / "photos.csv"


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def ids(path):
    return [row["photo_id"] for row in rows(path)]


def write_events(folder, events):
    lines = [f"{event}\tMusic\t{','.join(photos)}\n" for event, photos in events.items()]
    (path := folder / "events.txt").write_text(
        "".join(["upcoming id\tsemantic type\tFlickr photo ids\n", *lines])
    )
    return path


def methods(server):
    return Counter(request.query["method"].split(".")[-1] for request in server.requests)


def test_events_are_filled_by_machine_tag_first(cli, flickr, tmp_path, output):
    tagged = [make_photo(n, event=n % 20 + 1) for n in range(1500)]
    untagged, stranger = make_photo(2000, lat=None), make_photo(2001, event=1)
    flickr.answer.photos = [stranger, *tagged, untagged]
    events = {e + 1: [photo["id"] for photo in tagged[e::20]] for e in range(20)}
    events[1] += [untagged["id"], "77", "78"]
    events[2] += [tagged[0]["id"]]  # a photo of two events

    result = cli("fetch", "photos", write_events(tmp_path, events), "-o", output)

    assert ids(output) == [photo["id"] for photo in [*tagged, untagged]]
    assert methods(flickr) == {"search": 5, "getInfo": 3}
    assert flickr.answer.throttled == 0
    assert "deleted or private: 2" in result.stderr
    assert "for 1,503 photos: about 5 calls, 5 s" in result.stderr
    assert "3 photos one by one: about 3 calls, 3 s" in result.stderr
    first, last = rows(output)[0], rows(output)[-1]
    assert (first["lat"], first["lon"], first["tags"]) == (
        "41.38",
        "2.12",
        "barça,upcoming:event=1",
    )
    assert (last["lat"], last["title"]) == ("", "photo 2000")
    assert not list(tmp_path.glob("*.resume*"))


def test_both_ways_of_asking_give_the_same_file(cli, flickr, tmp_path, output):
    flickr.answer.photos = [make_photo(n, lat=n and 40.5, event=9) for n in range(4)]
    events = write_events(tmp_path, {9: [photo["id"] for photo in flickr.answer.photos]})
    cli("fetch", "photos", events, "-o", output)
    flickr.answer.last_call = -1e9
    cli("fetch", "photos", events, "--machine-tag", "none", "-o", tmp_path / "single.csv")
    assert methods(flickr) == {"search": 1, "getInfo": 4}
    assert (tmp_path / "single.csv").read_text() == output.read_text()


def test_a_search_is_dropped_when_single_calls_are_quicker(cli, flickr, tmp_path, output):
    flickr.answer.photos = [make_photo(n, event=1) for n in range(3500)]
    cli("fetch", "photos", write_events(tmp_path, {1: ["1003499"]}), "-o", output)
    assert ids(output) == ["1003499"]
    assert methods(flickr) == {"search": 1, "getInfo": 1}


def test_an_event_id_cannot_add_to_the_search(cli, flickr, tmp_path, output):
    flickr.answer.photos = [make_photo(n) for n in range(3)]
    events = {"1,a:b=": ["1000000"], "lastfm:5": ["1000001"], "7": ["1000002"]}
    cli("fetch", "photos", write_events(tmp_path, events), "-o", output)
    assert flickr.requests[0].query["machine_tags"] == "lastfm:event=5,upcoming:event=7"
    assert len(ids(output)) == 3


@pytest.mark.parametrize(
    "quirk", [{}, {"unsteady": True}, {"total_factor": 0.4}, {"total_factor": 1.3}]
)
def test_a_box_gets_past_the_cap(cli, flickr, output, quirk):
    photos = spread_photos(4300)
    flickr.answer = Flickr([*photos, make_photo(9000, "2009-06-01 00:00:00")], **quirk)
    result = cli("fetch", "photos", *MAY, "-o", output)
    assert ids(output) == [photo["id"] for photo in photos]
    assert "out of reach" not in result.stderr
    assert flickr.answer.throttled == 0
    assert len(flickr.requests) <= (25 if not quirk else 70)


def test_a_pile_on_one_second_is_split_by_upload_time(cli, flickr, output):
    flickr.answer.photos = [make_photo(n) for n in range(4100)]
    cli("fetch", "photos", *MAY, "-o", output)
    assert len(set(ids(output))) == 4100


def test_what_no_split_reaches_is_counted(cli, flickr, output):
    flickr.answer.photos = [make_photo(n, dateupload="1250000000") for n in range(4100)]
    result = cli("fetch", "photos", *MAY, "-o", output)
    assert len(ids(output)) == 4000
    assert "out of reach: 100" in result.stderr


def test_a_box_may_cross_the_date_line_and_is_filtered_again(cli, flickr, output):
    places = [(-17, 179.5, 16), (-17, -179.5, 16), (-15.995, 179.5, 16), (-17, 179.5, 3)]
    flickr.answer.photos = [
        make_photo(n, lat=lat, lon=lon, accuracy=accuracy)
        for n, (lat, lon, accuracy) in enumerate(places)
    ]
    box = ["--box", "179,-18,-179,-16", "--min-accuracy", 11]
    result = cli("fetch", "photos", *box, *MAY[2:], "-o", output)
    assert ids(output) == ["1000000", "1000001"]
    assert "not in the box: 1" in result.stderr
    assert "accuracy under 11: 1" in result.stderr


def test_an_empty_box_gives_an_empty_table(cli, flickr, output):
    assert "Fetched 0 photos" in cli("fetch", "photos", *MAY, "-o", output).stderr
    assert output.read_text().startswith("photo_id,")


def test_passing_failures_are_retried(cli, flickr, output):
    flickr.answer.photos = spread_photos(10)
    flickr.faults += [failure(code, "down") for code in (105, 0, "201")]
    flickr.faults += [(429, "<html>"), (504, ""), '{"photos": {"pa']
    cli("fetch", "photos", *MAY, "-o", output)
    assert len(ids(output)) == 10


def test_code_1_in_a_search_is_no_deleted_photo(cli, flickr, output):
    flickr.faults.append(failure(1, "Too many tags in ALL query"))
    assert "Too many tags" in cli("fetch", "photos", *MAY, "-o", output, status=1).stderr


def test_a_bad_key_stops_at_once_and_is_not_shown(cli, flickr, tmp_path, output, monkeypatch):
    monkeypatch.setenv("FLICKR_API_KEY", "not-the-right-key")
    result = cli("fetch", "photos", *MAY, "-o", output, status=1)
    assert "Check FLICKR_API_KEY" in result.stderr
    assert "not-the-right-key" not in result.output
    assert len(flickr.requests) == 1
    assert not list(tmp_path.iterdir())


def test_a_photo_that_always_fails_does_not_hold_up_the_rest(cli, flickr, tmp_path, output):
    flickr.answer = Flickr([make_photo(n) for n in range(3)], 0, broken={"1000001"})
    events = write_events(tmp_path, {1: ["1000000", "1000001", "1000002"]})
    result = cli("fetch", "photos", events, "-o", output, status=1)
    assert "kept failing on 1 photos, such as 1000001" in result.stderr
    assert ids(output) == ["1000000", "1000002"]
    flickr.answer.broken, flickr.requests[:] = set(), []
    cli("fetch", "photos", events, "-o", output)
    assert (len(ids(output)), len(flickr.requests)) == (3, 1)


def test_an_outage_stops_the_job_and_keeps_the_earlier_file(cli, flickr, tmp_path, output):
    output.write_text("earlier")
    flickr.answer = lambda request: (503, "")
    events = write_events(tmp_path, {n: [str(n)] for n in range(1, 100)})
    assert "HTTP 503" in cli("fetch", "photos", events, "-o", output, status=1).stderr
    assert output.read_text() == "earlier"
    assert len(flickr.requests) <= 16


def test_a_killed_job_resumes_without_loss_or_repeat(cli, flickr, tmp_path, output):
    photos = [make_photo(n, event=n // 3 + 1 if n % 3 else None) for n in range(60)]
    events = {e + 1: [photo["id"] for photo in photos[3 * e :][:3]] for e in range(20)}
    events[1].append("1")
    command = ["fetch", "photos", write_events(tmp_path, events), "-o", output]
    answer, reached, killed = Flickr(photos, least_gap_s=0), threading.Event(), threading.Event()

    def stall_on_the_twelfth(request):
        if len(flickr.requests) == 12:
            reached.set()
            killed.wait(30)
        return answer(request)

    flickr.answer = stall_on_the_twelfth
    quick = [sys.executable, "-m", "semtype", *command, "--calls-per-hour", "3600000"]
    with subprocess.Popen(quick, stderr=subprocess.DEVNULL) as process:
        try:
            assert reached.wait(120)
        finally:
            process.kill()
    killed.set()
    assert not output.exists()
    assert all(KEY.encode() not in path.read_bytes() for path in tmp_path.iterdir())

    result = cli(*command)
    assert ids(output) == [photo["id"] for photo in photos]
    assert "13 photos one by one" in result.stderr
    assert "deleted or private: 1" in result.stderr
    asked = Counter(request.target for request in flickr.requests)
    assert sorted(asked.values()) == [1] * 23 + [2]  # only the call that the kill cut off


def test_a_recorded_reply_is_understood(cli, flickr, data, tmp_path, output):
    flickr.faults.append(json.loads((data / "services/flickr_getinfo.json").read_text()))
    events = write_events(tmp_path, {1: ["26069027966"]})
    cli("fetch", "photos", events, "--machine-tag", "none", "-o", output)
    (row,) = rows(output)
    assert (row["title"], row["lat"], row["lon"]) == ("Dore Abbey", "51.96793", "-2.894419")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "either EVENTS"),
        (MAY[:4], 2, "either EVENTS"),
        (["--box", "2,41,3", *MAY[2:]], 2, "four numbers"),
        (["--box", "3,41,2,42", *MAY[2:]], 1, "not a box"),
        (["--box", "40,100,41,101", *MAY[2:]], 1, "longitude first"),
        (["--box", "nan,41,3,42", *MAY[2:]], 1, "not a box"),
        ([*MAY[:4], "--end", "2009-04-30"], 1, "before the start"),
    ],
)
def test_bad_arguments_cost_no_call(cli, flickr, tmp_path, output, arguments, status, message):
    assert message in cli("fetch", "photos", *arguments, "-o", output, status=status).stderr
    assert not flickr.requests
    assert not list(tmp_path.iterdir())


def test_a_missing_key_and_foreign_ids_are_named(cli, flickr, tmp_path, output, monkeypatch):
    events = write_events(tmp_path, {1: ["12", "IMG_7"]})
    assert "'IMG_7'" in cli("fetch", "photos", events, "-o", output, status=1).stderr
    monkeypatch.delenv("FLICKR_API_KEY")
    assert "FLICKR_API_KEY" in cli("fetch", "photos", *MAY, "-o", output, status=1).stderr
    assert not flickr.requests


def test_one_odd_photo_does_not_spoil_a_job(cli, flickr, output):
    odd = [{"datetaken": "2009-05-02 61:00:00"}, {"dateupload": "5"}, {"accuracy": "high"}]
    odd += [{"title": "\ud83d"}, {"title": 2009}, {"datetaken": "2009-05-1"}]
    flickr.answer.photos = [make_photo(n) | fault for n, fault in enumerate([{}, *odd])]
    result = cli("fetch", "photos", *MAY, "-o", output)
    skipped = re.search(r"skipped: (\d+)", result.stderr)
    assert "1000000" in ids(output)
    assert len(ids(output)) + int(skipped[1] if skipped else 0) == 7


def test_videos_are_left_out(cli, flickr, tmp_path, output):
    still, video = make_photo(0, event=1), make_photo(1, event=1, media="video")
    flickr.answer.photos = [still, video]
    cli("fetch", "photos", *MAY, "-o", output)
    assert ids(output) == [still["id"]]
    events = write_events(tmp_path, {1: [still["id"], video["id"]]})
    flickr.answer.last_call = -1e9
    result = cli("fetch", "photos", events, "-o", output)
    assert ids(output) == [still["id"]]
    assert "videos left out: 1" in result.stderr


def test_a_user_without_a_key_learns_what_one_costs(cli, output):
    assert "only to paid" in cli("fetch", "photos", *MAY, "-o", output, status=1).stderr
