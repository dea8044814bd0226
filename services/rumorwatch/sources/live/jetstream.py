"""Bluesky's Jetstream, in the wire format that its path names."""

import logging
import re
import time
from collections.abc import Iterator, Mapping

import httpx
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect

from rumorwatch.errors import BadRecordError, UnavailableError
from rumorwatch.records import MAX_RECORD_BYTES, parse_line
from rumorwatch.settings import BlueskySettings
from rumorwatch.sources.layouts import MOST_CHARACTERS
from rumorwatch.sources.live.api import USER_AGENT, Api, failure, is_loopback
from rumorwatch.sources.live.events import Event
from rumorwatch.sources.platforms import bluesky
from rumorwatch.sources.platforms.recognising import Refused, converted
from rumorwatch.sources.platforms.texts import Fields

log = logging.getLogger(__name__)

# A cursor from here on is a time in microseconds, and this one is before any event.
_OLDEST = 10**15
_POST = re.compile(
    r"at://did:[a-z]+:[\w.:%-]{1,100}/app\.bsky\.feed\.post/[\w.:~-]{1,100}", re.ASCII
)
_HOUR = 3_600_000_000


def _event(frame: bytes) -> Event:
    try:
        if not isinstance(value := parse_line(frame), dict):
            raise BadRecordError("no event")
    except BadRecordError as error:
        return Event(frame, [Refused(None, str(error))])
    if value.get("$type") == "error":
        raise UnavailableError(f"Jetstream ended the stream: {str(value.get('error'))[:60]!r}.")
    inner = value["payload"] if isinstance(value.get("payload"), dict) else {}
    cursor = value.get("time_us") or inner.get("seq")
    position = str(cursor) if type(cursor) is int and cursor < time.time() * 1e6 + _HOUR else None
    return Event(frame, converted(bluesky.of_event, value), position)


class Jetstream:
    name = platform = "bluesky"
    asked_at_once = 25

    def __init__(self, url: httpx.URL, settings: BlueskySettings) -> None:
        self._url = url if url.path.strip("/") else url.copy_with(path="/subscribe")
        self.address = str(self._url.copy_with(userinfo=b""))
        # Its limit is 3,000 requests in five minutes.
        self.api, self._silence = Api(httpx.URL(settings.api), 9), settings.silence

    def _frames(self, cursor: str | None) -> Iterator[bytes]:
        collections = "collections" if "/xrpc/" in self._url.path else "wantedCollections"
        query = {
            collections: [bluesky.POSTS, bluesky.REPOSTS],
            "maxMessageSizeBytes": str(MAX_RECORD_BYTES),
        }
        with connect(
            str(self._url.copy_merge_params(query | ({"cursor": cursor} if cursor else {}))),
            user_agent_header=USER_AGENT,
            proxy=None if is_loopback(self._url.host) else True,
            max_size=MOST_CHARACTERS,
            # A reader that is held up cannot hear the answer to a ping.
            ping_interval=None,
            open_timeout=self._silence,
            close_timeout=1,
        ) as socket:
            log.info("Reading %s.", self.address)
            while True:
                yield socket.recv(self._silence, decode=False)

    def connect(self, position: str | None) -> Iterator[Event]:
        try:
            last = int(position or 0)
            for event in map(_event, self._frames(position)):
                if event.position and last:
                    if last >= _OLDEST and int(event.position) - last > _HOUR:
                        log.warning("Jetstream resumes over an hour later. Posts may be missing.")
                    last = 0
                yield event
        except InvalidStatus as error:
            status = error.response.status_code
            if (
                status == 400
                and b"CursorTooOld" in error.response.body
                and position != str(_OLDEST)
            ):
                log.warning("Jetstream no longer has the saved position, so posts are missing.")
                yield from self.connect(str(_OLDEST))
                return
            raise failure(status, f"{self.address} answered {status}.") from None
        except TimeoutError:
            raise UnavailableError(f"Jetstream was silent for {self._silence:g} s.") from None
        except (WebSocketException, OSError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise UnavailableError(f"No stream from {self.address}: {cause}.") from None

    def ancestors(self, missing: Mapping[str, str]) -> list[Fields | Refused]:
        # One address that is no post's would have the whole request refused.
        uris = list(filter(_POST.fullmatch, missing))
        answer = self.api.get("/xrpc/app.bsky.feed.getPosts", uris=uris) if uris else {}
        views = answer.get("posts") if isinstance(answer, dict) else None
        return [each for view in views or () for each in converted(bluesky.of_view, view)]
