"""Local stand-ins for the outside services, and a clock that lets their waits pass at once."""

import json
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from semtype.sources import http

URL_VARIABLES = ("FLICKR", "WIKIDATA_SPARQL", "WIKIDATA_API", "MUSICBRAINZ", "OPENFOOTBALL")


class Clock:
    def __init__(self):
        self.now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    time = staticmethod(time.time)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(http, "time", clock)
    return clock


@pytest.fixture
def serve(clock):
    """Start a server, whose `answer(request)` gives a body or (status, body[, headers]).

    The server's `requests` lists what it was asked; replies put in `faults` are sent first.
    """

    def start(answer):
        state = SimpleNamespace(requests=[], faults=[], answer=answer)

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                request = SimpleNamespace(
                    path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers
                )
                request.at, request.target = clock.now, self.path
                state.requests.append(request)
                reply = state.faults.pop(0) if state.faults else state.answer(request)
                if reply is None:
                    return  # hang up without a word
                status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
                body = json.dumps(body) if isinstance(body, dict) else body
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in dict(*headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body if isinstance(body, bytes) else body.encode())

            def log_message(self, *message):
                pass

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        state.url = f"http://127.0.0.1:{server.server_port}/"
        return state

    with ExitStack() as stack:
        yield start


@pytest.fixture(autouse=True)
def nothing_leaves_the_machine(monkeypatch, tmp_path, serve):
    """A service that a test has not set up is a local server that refuses everything."""
    refusing = serve(lambda request: (400, "this test set up no such service"))
    for name in URL_VARIABLES:
        monkeypatch.setenv(f"SEMTYPE_{name}_URL", refusing.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("SEMTYPE_CONTACT", raising=False)
    monkeypatch.delenv("FLICKR_API_KEY", raising=False)
