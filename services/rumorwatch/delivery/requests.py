"""One request to a channel's server, and what its answer means for the next."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from rumorwatch.delivery.channels import Channel, is_internal
from rumorwatch.errors import UnavailableError

SECONDS = 15
_MOST_BYTES = 1_000_000
_LONGEST_WAIT = 86_400


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def fields(self) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.body), dict):
                return value
        return {}

    @property
    def wait(self) -> float | None:
        """The seconds that the server asks for before the next request."""
        asked = self.headers.get("retry-after")
        if self.status == 429:
            asked = self.fields.get("retry_after", asked)
        elif self.headers.get("x-ratelimit-remaining") == "0":
            asked = asked or self.headers.get("x-ratelimit-reset-after")
        for read in (float, _seconds_until):
            with suppress(TypeError, ValueError):
                return min(_LONGEST_WAIT, max(0, read(asked)))
        return None

    def __str__(self) -> str:
        """Only a short code from the body, which could otherwise echo a post."""
        code = self.fields.get("error") or self.body[:40].decode(errors="replace")
        shown = isinstance(code, str) and code.isidentifier() and len(code) < 40
        return f"{self.status} {code if shown else httpx.codes.get_reason_phrase(self.status)}"


def _seconds_until(date: str) -> float:
    return (parsedate_to_datetime(date) - datetime.now(UTC)).total_seconds()


def connect(channel: Channel) -> httpx.Client:
    """It follows no redirect. An internal server is never reached through a web proxy."""
    headers = {"user-agent": "rumorwatch", "accept-encoding": "identity"}
    return httpx.Client(timeout=SECONDS, trust_env=not channel.internal, headers=headers)


def ask(client: httpx.Client, channel: Channel, method: str, url: str, **parts: Any) -> Answer:
    if not channel.internal and is_internal(url):
        raise UnavailableError("Its name now leads to a private network.")
    body, deadline = bytearray(), time.monotonic() + SECONDS
    try:
        with client.stream(method, url, **parts) as response:
            for block in response.iter_bytes():
                body += block
                if len(body) > _MOST_BYTES or time.monotonic() > deadline:
                    break
    except httpx.HTTPError as error:
        cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise UnavailableError(f"No answer: {cause}.") from None
    return Answer(response.status_code, response.headers, bytes(body))
