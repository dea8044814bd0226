"""Asking a platform's REST API, within its rate limit."""

import ipaddress
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from rumorwatch.dates import read_time
from rumorwatch.errors import BadRecordError, UnavailableError
from rumorwatch.records import parse_line
from rumorwatch.sources.layouts import MOST_CHARACTERS

USER_AGENT = "rumorwatch"
_BURST, _SECONDS, _REST, _LONGEST_WAIT = 20, 10, 5, 900


class RefusedError(Exception):
    """The server answers, and asking it the same again would not help."""


def failure(status: int, message: str) -> Exception:
    """The error for an HTTP status, by whether it may pass."""
    return (UnavailableError if status >= 500 or status in (408, 429) else RefusedError)(message)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _wait_asked(response: httpx.Response) -> float:
    headers = {name.removeprefix("x-"): value for name, value in response.headers.items()}
    if response.status_code == 429 or headers.get("ratelimit-remaining") == "0":
        asked = headers.get("retry-after") or headers.get("ratelimit-reset") or "60"
        if asked.isdecimal() and len(asked) < 9:
            return int(asked)
        return until.timestamp() - time.time() if (until := read_time(asked)) else 60
    return _REST * response.is_server_error


class Api:
    """Safe for several threads, which share its rate. It follows no redirect."""

    def __init__(self, url: httpx.URL, a_second: float, token: str | None = None) -> None:
        self.url, self._spacing = url, 1 / a_second
        self._client = httpx.Client(
            headers={"user-agent": USER_AGENT}
            | ({"authorization": f"Bearer {token}"} if token else {}),
            trust_env=not is_loopback(url.host),
        )
        self._lock, self._free_at = threading.Lock(), 0.0

    @property
    def ready(self) -> bool:
        return self._free_at <= time.monotonic()

    def _rest(self, seconds: float) -> None:
        with self._lock:
            self._free_at = max(self._free_at, time.monotonic() + min(seconds, _LONGEST_WAIT))

    @contextmanager
    def stream(self, url: httpx.URL, silence: float) -> Iterator[Iterator[bytes]]:
        try:
            with self._client.stream("GET", url, timeout=silence) as response:
                if (seconds := _wait_asked(response)) > 0:
                    self._rest(seconds)
                if not response.is_success:
                    answer = f"{url.host} answered {response.status_code} to {url.path}."
                    raise failure(response.status_code, answer)
                yield response.iter_bytes()
        except httpx.HTTPError as error:
            self._rest(_REST)
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise UnavailableError(f"{url.host} does not answer: {cause}.") from None

    def get(self, path: str, **query: Any) -> Any:
        """Waits for its turn."""
        while not self.ready:
            time.sleep(min(1, max(0, self._free_at - time.monotonic())))
        with self._lock:
            earliest = time.monotonic() - _BURST * self._spacing
            self._free_at = max(self._free_at, earliest) + self._spacing
        body, deadline = bytearray(), time.monotonic() + _SECONDS
        with self.stream(self.url.copy_with(path=path, params=query), _SECONDS) as blocks:
            for block in blocks:
                body += block
                if len(body) > MOST_CHARACTERS or time.monotonic() > deadline:
                    self._rest(_LONGEST_WAIT / 10)
                    raise UnavailableError(f"The answer of {self.url.host} is too long or slow.")
        try:
            return parse_line(bytes(body))
        except BadRecordError:
            raise RefusedError(f"{self.url.host} sent no JSON for {path}.") from None
