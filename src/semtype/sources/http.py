"""The one HTTP layer: timeouts, pacing, retries and a cache, for services that answer in JSON."""

import functools
import json
import logging
import math
import re
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, Self
from urllib.parse import quote, quote_plus, urlencode

import httpx

from semtype.core import progress
from semtype.core.errors import InputError, ServiceError
from semtype.sources.cache import Cache
from semtype.sources.services import Services

Parameters = Mapping[str, str | int]
Notify = Callable[[str], None]

_WAITS_S = (1, 2, 4, 8, 16, 32, 64)
_THROTTLED_WAIT_S = 60  # for a 429 with no Retry-After, as Wikidata demands
_LONGEST_WAIT_S = 3600
_TRIES_IF_NEVER_REACHED = 3  # a wrong URL or no network should not take minutes to show
_LARGEST_REPLY_BYTES = 64 * 2**20
_LOGGERS = [logging.getLogger(name) for name in ("httpx", "httpcore.http11")]  # URLs, headers
# Shared, or each client would read all the certificates again.
_tls_context = functools.cache(httpx.create_ssl_context)


class Retry(Exception):
    """This try failed, and another may succeed."""

    def __init__(self, cause: str, wait_s: float = 0, *, throttled: bool = False) -> None:
        super().__init__(cause)
        self.wait_s, self.throttled = wait_s, throttled


class Unavailable(ServiceError):
    """Every try of one request failed."""


@dataclass
class Pace:
    """The least time between two requests. Clients that count against one limit share one."""

    interval_s: float = 0
    next_request: float = -math.inf

    def wait(self) -> None:
        time.sleep(max(0, self.next_request - time.monotonic()))
        self.next_request = time.monotonic() + self.interval_s


class Client:
    """One service, asked one request at a time.

    `secrets` are parameters sent with each request and kept out of messages, logs and the cache.
    A failed reply whose text matches `timeout_pattern` is a query that took too long, and is not
    sent again. `notify` is told of each wait after a 429. `contact_advice` is added to a 403
    or a 429 if the user has given no contact.
    """

    def __init__(
        self,
        name: str,
        url: str,
        services: Services,
        cache: Cache,
        *,
        pace: Pace | None = None,
        accept: str = "application/json",
        secrets: Mapping[str, str] | None = None,
        timeout_pattern: str | None = None,
        contact_advice: str = "",
        notify: Notify = lambda message: None,
    ) -> None:
        self.name, self.pace, self.calls = name, pace or Pace(), 0
        self._url, self._cache, self._services = url, cache, services
        self._secrets, self._timeout_pattern = dict(secrets or {}), timeout_pattern
        self._host = _host_of(url, name)
        self._contact_advice = "" if services.contact else contact_advice
        self._notify, self._reached = notify, False
        contact = f" ({quote(services.contact, safe='@:/ +~?=&%')})" if services.contact else ""
        self._http = httpx.Client(
            headers={"User-Agent": f"semtype/{version('semtype')}{contact}", "Accept": accept},
            timeout=services.timeout_s,
            follow_redirects=not secrets,
            verify=_tls_context(),
        )
        for logger in _LOGGERS:
            logger.addFilter(self._hide_in_log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for logger in _LOGGERS:
            logger.removeFilter(self._hide_in_log)
        self._http.close()

    def has(self, path: str, parameters: Parameters) -> bool:
        """Whether `get` would answer from the cache."""
        return self._address(path, parameters) in self._cache

    def get(
        self,
        path: str,
        parameters: Parameters,
        read: Callable[[Any], Any],
        *,
        absent: Collection[int] = (),
    ) -> Any:
        """What `read` takes from the decoded reply, or None for a status in `absent`.

        `read` may raise `Retry` or `ServiceError`. Only what it returns is cached.
        """
        request = self._address(path, parameters)
        if (cached := self._cache.get(request)) is not None:
            return json.loads(cached)
        url = self._address(path, {**parameters, **self._secrets})
        tries = 0
        while True:
            tries += 1
            try:
                answer = self._try(url, read, absent)
            except (Retry, ServiceError) as error:
                failure = error
            else:
                self._cache.put(request, json.dumps(answer))
                return answer
            # Outside the `except`, so that the new error is not chained to one that holds a secret.
            if not isinstance(failure, Retry):
                raise ServiceError(self._hide(str(failure)))
            self._wait(failure, tries)

    def _address(self, path: str, parameters: Parameters) -> str:
        url = f"{self._url.rstrip('/')}/{path}" if path else self._url
        return f"{url}{'&' if '?' in url else '?'}{urlencode(parameters)}" if parameters else url

    def _try(self, url: str, read: Callable[[Any], Any], absent: Collection[int]) -> Any:
        response, text = self._send(url)
        status = response.status_code
        if status in absent:
            return None
        if status != 200:
            cause = f"HTTP {status} {_excerpt(self._hide(text))}".rstrip()
            if self._is_timeout(text):
                raise ServiceError(f"{self.name} gave up on a query that took too long: {cause}")
            if status in (408, 429) or status >= 500:
                raise Retry(cause, _asked_wait_s(response), throttled=status == 429)
            advice = self._contact_advice if status == 403 else ""
            message = f"{self.name} at {self._host} refused the request: {cause}. {advice}"
            raise ServiceError(message.rstrip())
        try:
            return read(json.loads(text))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if self._is_timeout(text):
                raise ServiceError(f"{self.name} gave up on a query that took too long.") from None
            raise Retry(f"an unreadable reply {_excerpt(self._hide(text))}") from None

    def _is_timeout(self, text: str) -> bool:
        return bool(self._timeout_pattern and re.search(self._timeout_pattern, text))

    def _send(self, url: str) -> tuple[httpx.Response, str]:
        self.pace.wait()
        started = time.monotonic()
        self.calls += 1
        body = bytearray()
        try:
            with self._http.stream("GET", url) as response:
                self._reached = True
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_REPLY_BYTES:
                        raise ServiceError(f"{self.name} sent a reply of over 64 MB.")
                    if time.monotonic() - started > 2 * self._services.timeout_s:
                        raise Retry("a reply that trickled in too slowly")
        except httpx.HTTPError as error:
            raise Retry(f"{type(error).__name__} ({error})") from None
        except httpx.InvalidURL as error:
            raise ServiceError(f"Cannot ask {self.name}: {error}.") from None
        return response, body.decode(errors="replace")

    def _wait(self, retry: Retry, tries: int) -> None:
        service, cause = f"{self.name} at {self._host}", self._hide(str(retry))
        advice = f" {self._contact_advice}".rstrip() if retry.throttled else ""
        if tries > len(_WAITS_S) or (tries >= _TRIES_IF_NEVER_REACHED and not self._reached):
            raise Unavailable(f"{service} failed {tries} times running, last with {cause}.{advice}")
        if retry.wait_s > _LONGEST_WAIT_S:
            raise ServiceError(
                f"{service} asks not to be called for {duration(retry.wait_s)}.{advice}"
            )
        wait_s = max(retry.wait_s, _WAITS_S[tries - 1])
        if retry.throttled:
            self._notify(
                f"{self.name} has had too many requests: waiting {duration(wait_s)}.{advice}"
            )
        with progress.task(f"{self.name} failed ({cause:.40}); waiting {duration(wait_s)}"):
            time.sleep(wait_s)

    def _hide(self, text: str) -> str:
        for secret in self._secrets.values():
            text = text.replace(secret, "[hidden]").replace(quote_plus(secret), "[hidden]")
        return text

    def _hide_in_log(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._hide(record.getMessage()), ()
        return True


def duration(seconds: float) -> str:
    """A length of time, rounded as a person would say it."""
    for unit, size, least in (("days", 86400, 2), ("hours", 3600, 2)):
        if seconds >= least * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{math.ceil(seconds)} s"


def _host_of(url: str, name: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InputError(f"The URL given for {name} is not an http:// or https:// address.")
    return parsed.netloc.decode()


def _asked_wait_s(response: httpx.Response) -> float:
    header = response.headers.get("Retry-After", "").strip()
    if header.isdecimal():
        return float(header)
    try:
        return parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return _THROTTLED_WAIT_S if response.status_code == 429 else 0


def _excerpt(text: str) -> str:
    """The first words of an error body, which may be text, HTML or JSON."""
    words = " ".join(re.sub(r"<[^<>]*>", " ", text[:4000]).split())
    return f"({words[:150]})" if words else ""
