"""A Mastodon server's stream, with its timeline to fill the gaps."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from rumorwatch.errors import UnavailableError, UserError
from rumorwatch.settings import MastodonSettings
from rumorwatch.sources.layouts import MOST_CHARACTERS
from rumorwatch.sources.live.api import Api, RefusedError, is_loopback
from rumorwatch.sources.live.events import Event
from rumorwatch.sources.platforms import mastodon
from rumorwatch.sources.platforms.recognising import Refused, converted
from rumorwatch.sources.platforms.texts import Fields

log = logging.getLogger(__name__)

_PAGE = 40
_ID = re.compile(r"\w{1,64}", re.ASCII)


def _rank(status_id: str) -> tuple[int, str]:
    return len(status_id), status_id


def _server_sent(blocks: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    """Each event's name and data. A heartbeat has neither."""
    rest, name, data = b"", "", b""
    for block in blocks:
        *lines, rest = (rest + block).split(b"\n")
        if len(rest) + len(data) > MOST_CHARACTERS:
            raise UnavailableError(f"An event is over the limit of {MOST_CHARACTERS:,} bytes.")
        for line in lines:
            field, _, value = line.rstrip(b"\r").partition(b":")
            if field == b"event":
                name = value.strip().decode(errors="replace")
            elif field == b"data":
                data += value + b"\n"
            elif not line.strip():
                yield name, data.strip()
                name, data = "", b""
            elif not field:
                yield "", b""


class Mastodon:
    platform, asked_at_once = "mastodon", 1

    def __init__(self, url: httpx.URL, settings: MastodonSettings) -> None:
        if url.scheme != "https" and not is_loopback(url.host):
            raise UserError("A Mastodon server is reached by https, since it is sent a token.")
        path, self._query = url.path.strip("/"), dict[str, str]()
        if tag := re.fullmatch(r"tags/(\w+)", path):
            self._stream, self._timeline = f"hashtag?tag={tag[1]}", f"tag/{tag[1]}"
        elif path in ("", "public", "public/local", "public/remote"):
            self._stream, self._timeline = path or "public", "public"
            self._query = dict.fromkeys(path.split("/")[1:], "true")
        else:
            raise UserError("After a Mastodon server, give /public/local, /tags/NAME or nothing.")
        self.name, self.address = url.netloc.decode(), str(url.copy_with(userinfo=b""))
        # Its limit is 300 requests in five minutes.
        self.api = Api(url, 0.9, (settings.token and settings.token.get_secret_value()) or None)
        self._silence = settings.silence

    def _stream_url(self) -> httpx.URL:
        url = self.api.url
        with suppress(RefusedError, LookupError, TypeError, httpx.InvalidURL):
            named = self.api.get("/api/v2/instance")["configuration"]["urls"]["streaming"]
            url = httpx.URL(named).copy_with(scheme=url.scheme)
        return url.join(f"/api/v1/streaming/{self._stream}")

    def _statuses(self, values: Any) -> list[Fields | Refused]:
        read = partial(mastodon.of_status, server=self.name)
        return [each for value in values for each in converted(read, value)]

    def _page(self, **query: object) -> dict[str, Any]:
        """Oldest first."""
        page = self.api.get(f"/api/v1/timelines/{self._timeline}", **self._query, **query)
        found = {
            str(s["id"]): s
            for s in page or ()
            if isinstance(s, dict) and _ID.fullmatch(str(s.get("id", "")))
        }
        return {each: found[each] for each in sorted(found, key=_rank)}

    def _missed(self, newest: str | None) -> Iterator[Event]:
        try:
            if newest is None:
                yield Event(position=next(reversed(self._page(limit=1)), "0"))
            while newest and (page := self._page(min_id=newest, limit=_PAGE)):
                if _rank(last := next(reversed(page))) <= _rank(newest):
                    return
                yield from (Event(b"", self._statuses([page[each]]), each) for each in page)
                newest = last
        except RefusedError as error:
            log.warning("%s What is posted while the stream is down cannot be fetched.", error)

    def _events(self, blocks: Iterable[bytes], newest: str | None) -> Iterator[Event]:
        # The stream is open by now, so nothing falls between the timeline's end and its start.
        for event in self._missed(newest):
            newest = event.position
            yield event
        read = partial(mastodon.of_event, server=self.name)
        for name, data in _server_sent(blocks):
            found = converted(read, {"event": name, "payload": data.decode(errors="replace")})
            if name == "update" and found and isinstance(last := found[-1], dict):
                own = str(last["id"]).removeprefix(f"{self.name}/")
                newest = max(newest or "", own, key=_rank) if _ID.fullmatch(own) else newest
            yield Event(data, found, newest)

    def connect(self, position: str | None) -> Iterator[Event]:
        try:
            with self.api.stream(self._stream_url(), self._silence) as blocks:
                log.info("Reading %s.", self.address)
                yield from self._events(blocks, position)
        except RefusedError as error:
            raise RefusedError(
                f"{error} A stream needs a user's token with the scope read:statuses, "
                "in RUMORWATCH_MASTODON_TOKEN."
            ) from None

    def ancestors(self, missing: Mapping[str, str]) -> list[Fields | Refused]:
        (reply,) = (each.removeprefix(f"{self.name}/") for each in missing.values())
        context = self.api.get(f"/api/v1/statuses/{reply}/context") if _ID.fullmatch(reply) else {}
        return self._statuses(context.get("ancestors") or ()) if isinstance(context, dict) else []
