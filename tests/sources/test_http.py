import gzip
import logging
import threading
import time
import traceback
from contextlib import closing, contextmanager
from email.utils import formatdate
from itertools import pairwise

import pytest

from semtype.core.errors import InputError, SemtypeError, ServiceError
from semtype.sources.cache import Cache
from semtype.sources.http import Client, Pace, Unavailable, duration
from semtype.sources.services import Services
from semtype.sources.wikidata import TIMED_OUT

SECRET = "0123456789abcdef0123456789abcdef"


@pytest.fixture
def server(serve):
    return serve(lambda request: {"value": request.query.get("n")})


@contextmanager
def asking(server, services=None, cache=None, max_age_s=1e9, **options):
    with (
        closing(Cache(cache, max_age_s)) as replies,
        Client("Mock", server.url, services or Services(), replies, **options) as client,
    ):
        yield lambda n=1, **more: client.get("", {"n": n}, lambda reply: reply["value"], **more)


def gaps(server):
    return [round(second.at - first.at) for first, second in pairwise(server.requests)]


def test_calls_are_paced(server):
    with asking(server, pace=Pace(3)) as ask:
        assert [ask(n) for n in range(3)] == ["0", "1", "2"]
    assert gaps(server) == [3, 3]


def test_every_kind_of_passing_fault_is_retried_with_growing_waits(server):
    server.faults += [(500, ""), (502, "<h1>Bad gateway</h1>"), '{"value": ', None, {}, "[]"]
    with asking(server) as ask:
        assert ask() == "1"
    assert gaps(server) == [1, 2, 4, 8, 16, 32]


@pytest.mark.parametrize(
    ("header", "least", "most"), [("120", 120, 120), (None, 60, 60), ("date", 295, 300)]
)
def test_a_429_is_waited_out(server, header, least, most):
    value = formatdate(time.time() + 300, usegmt=True) if header == "date" else header
    server.faults.append((429, "<html>Slow down</html>", {"Retry-After": value} if value else {}))
    with asking(server) as ask:
        ask()
    assert least <= gaps(server)[0] <= most


def test_a_ban_is_reported_and_not_slept_through(server):
    server.faults.append((429, "", {"Retry-After": "86400"}))
    with asking(server) as ask, pytest.raises(ServiceError, match=r"24\.0 hours"):
        ask()
    assert len(server.requests) == 1


def test_a_lasting_outage_names_its_cause(serve):
    server = serve(lambda request: (503, "<p>Down for <b>repairs</b></p>"))
    with asking(server) as ask, pytest.raises(Unavailable, match=r"HTTP 503 \(Down for repairs"):
        ask()
    assert len(server.requests) == 8


def test_a_server_that_never_answers_times_out_soon(serve):
    done = threading.Event()
    server = serve(lambda request: done.wait(5) and None)
    with asking(server, Services(timeout_s=0.05)) as ask, pytest.raises(Unavailable) as error:
        ask()
    done.set()
    assert "failed 3 times" in str(error.value)
    assert "Timeout" in str(error.value)


@pytest.mark.parametrize(
    "reply",
    [
        (500, "java.util.concurrent.TimeoutException"),
        (429, {"exception": "Operation timed out"}),
        '{"results": {"bindings": [ java.util.concurrent.TimeoutException',
    ],
)
def test_a_query_that_timed_out_is_not_sent_again(server, reply):
    server.faults.append(reply)
    with (
        asking(server, timeout_pattern=TIMED_OUT) as ask,
        pytest.raises(ServiceError, match="too long"),
    ):
        ask()
    assert len(server.requests) == 1


def test_a_403_asks_for_a_contact_and_a_contact_stays_in_its_header(server):
    server.faults.append((403, "Please set a user-agent"))
    advice = "Give --contact."
    with asking(server, contact_advice=advice) as ask, pytest.raises(ServiceError, match=advice):
        ask()
    with asking(server, Services(contact="zoë@example.org\r\nX-Other: 1")) as ask:
        ask()
    headers = server.requests[-1].headers
    assert headers["User-Agent"].startswith("semtype/")
    assert "@example.org" in headers["User-Agent"]
    assert "X-Other" not in headers


def test_the_cache_keeps_answers_and_absences_until_they_are_old(server, tmp_path):
    for max_age_s, requests in [(1e9, 2), (1e9, 2), (0, 4)]:
        server.faults[:] = [(404, "Not Found")]
        with asking(server, cache=tmp_path / "replies", max_age_s=max_age_s) as ask:
            assert (ask(0, absent=[404]), ask(1)) == (None, "1")
        assert len(server.requests) == requests


def test_a_foreign_cache_file_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "replies").write_text("my notes " * 100)
    with pytest.raises(SemtypeError, match="replies: file is not a database"):
        Cache(path)
    assert path.read_text() == "my notes " * 100


def test_a_huge_reply_is_refused(server):
    server.faults.append((200, gzip.compress(b" " * 2**27, 1), {"Content-Encoding": "gzip"}))
    with asking(server) as ask, pytest.raises(ServiceError, match="64 MB"):
        ask()


@pytest.mark.parametrize("status", [200, 302, 400, 500])
def test_a_secret_shows_nowhere_even_when_the_server_repeats_it(serve, tmp_path, caplog, status):
    def repeat(request):
        if request.query["n"] == "0":
            return {"value": 0, "asked": request.target}
        return status, f"{'x' * 130} {request.query['key']}", {"Location": request.target}

    caplog.set_level(logging.DEBUG)
    server = serve(repeat)
    with asking(server, cache=tmp_path / "replies", secrets={"key": SECRET}) as ask:
        ask(0)
        with pytest.raises(ServiceError, match=r"\[hidden\]") as error:
            ask(1)
    assert server.requests[0].query["key"] == SECRET
    assert error.value.__context__ is None
    assert "HTTP Request" in caplog.text
    shown = "".join(traceback.format_exception(error.value)) + caplog.text
    assert SECRET[:8] not in shown
    assert SECRET.encode() not in (tmp_path / "replies").read_bytes()


@pytest.mark.parametrize("url", ["", "127.0.0.1:80", "file:///replies", "http://"])
def test_a_base_url_must_be_one(url):
    with closing(Cache()) as cache, pytest.raises(InputError, match="not an http"):
        Client("Mock", url, Services(), cache)


def test_durations():
    assert list(map(duration, [0.2, 90, 2700, 9000, 347_320])) == [
        "1 s", "90 s", "45 min", "2.5 hours", "4.0 days",
    ]  # fmt: skip
