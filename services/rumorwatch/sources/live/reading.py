"""A live source's events as batches of records: filtered, and with the ancestors of replies."""

import logging
import re
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rumorwatch.errors import UnavailableError
from rumorwatch.records import Record
from rumorwatch.sources.batching import in_batches
from rumorwatch.sources.files import to_record
from rumorwatch.sources.layouts import Item
from rumorwatch.sources.live.api import RefusedError
from rumorwatch.sources.live.events import Event, LiveSource, endless
from rumorwatch.sources.platforms.bluesky import REPOSTS
from rumorwatch.sources.platforms.recognising import Refused
from rumorwatch.sources.platforms.texts import Fields

log = logging.getLogger(__name__)

REMEMBERED = 50_000
_EVENTS, _WANTED, _FETCH_SECONDS = 1_024, 10_000, 1
_ANCESTORS = ("parent_id", "conversation_id")
_TIES = ("id", *_ANCESTORS, "repost_of", "quote_of")
# In these scripts, spaces do not mark words off.
_LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"


@dataclass(frozen=True)
class Filter:
    """A post must have one of the words, if any are given, and be in one of the languages."""

    words: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        phrases = "|".join(r"\s+".join(map(re.escape, each.split())) for each in self.words)
        return re.compile(f"(?<!{_LETTER})(?:{phrases})(?!{_LETTER})", re.IGNORECASE)

    def passes(self, post: Fields) -> bool:
        """One that names no language may be in any."""
        if self.words and not self._pattern.search(post["text"]):
            return False
        tags = post.get("languages") if self.languages else None
        return not isinstance(tags, list) or not tags or any(
            f"{tag}-".lower().startswith(f"{wanted}-".lower())
            for tag in tags
            for wanted in self.languages
        )  # fmt: skip


def remember(newest: OrderedDict[Any, Any], key: Any, value: Any, most: int = REMEMBERED) -> None:
    newest[key] = value
    newest.move_to_end(key)
    if len(newest) > most:
        newest.popitem(last=False)


def _posts(found: Iterable[Fields | Refused]) -> list[Fields]:
    return [each for each in found if isinstance(each, dict) and "text" in each]


def _ids(post: Fields, names: Sequence[str]) -> list[str]:
    return [each for name in names if isinstance(each := post.get(name), str)]


def _undone_repost(event: Event) -> str | None:
    """Its id. One that is not held has no text to erase, and needs no tombstone."""
    ids = (str(each["id"]) for each in event.found if isinstance(each, dict) and "deleted" in each)
    return next((each for each in ids if f"/{REPOSTS}/" in each), None)


class Reader:
    def __init__(
        self,
        source: LiveSource,
        wanted: Filter,
        name: str,
        stored: Callable[[Collection[str]], Collection[str]] = lambda _: (),
    ) -> None:
        """`stored` says which of some ids are held already."""
        self._source, self._filter, self._name, self._stored = source, wanted, name, stored
        # Posts on their way to the database, and those that were asked for in vain.
        self._sent, self._asked = OrderedDict[str, None](), OrderedDict[str, None]()
        self._missing = OrderedDict[str, str]()
        self._count = 0

    def _kept(self, events: Sequence[Event], filtered: bool = True) -> Iterator[Event]:
        """A post that answers, quotes, reposts or edits one that is held passes any filter."""
        ids = {i for event in events for post in _posts(event.found) for i in _ids(post, _TIES)}
        undone = [_undone_repost(event) for event in events]
        ids.update(filter(None, undone))
        stored = set(self._stored([each for each in ids if each not in self._sent]))

        def is_held(name: str) -> bool:
            return name in stored or name in self._sent

        def is_wanted(post: Fields) -> bool:
            is_tied = any(map(is_held, _ids(post, _TIES)))
            return is_tied or (not post.get("repost_of") and self._filter.passes(post))

        for event, repost in zip(events, undone, strict=True):
            posts = _posts(event.found)
            if repost and not is_held(repost):
                continue
            if posts and filtered and not any(map(is_wanted, posts)):
                continue
            for name in (name for post in posts for name in _ids(post, ["id"])):
                remember(self._sent, name, None)
                self._missing.pop(name, None)
            for post in posts:
                for name in _ids(post, _ANCESTORS):
                    if not is_held(name) and name not in self._asked:
                        remember(self._missing, name, str(post["id"]), _WANTED)
            yield event

    def _ancestors(self) -> Iterator[Event]:
        """The newest first, and only while the rate limit lets it ask at once."""
        deadline = time.monotonic() + _FETCH_SECONDS
        while self._missing and self._source.api.ready and time.monotonic() < deadline:
            count = min(self._source.asked_at_once, len(self._missing))
            some = dict(self._missing.popitem() for _ in range(count))
            try:
                found = self._source.ancestors(some)
            except UnavailableError as error:
                log.warning("%s Replies wait for their ancestors.", error)
                self._missing = OrderedDict(some) | self._missing
                return
            except RefusedError:
                found = []
            for name in some:
                remember(self._asked, name, None)
            yield from self._kept([Event(found=_posts(found))], filtered=False)

    def _records(self, events: Iterable[Event]) -> Iterator[Record]:
        for event in events:
            self._count += 1
            item = Item(self._count, None, event.payload)
            for found in event.found:
                yield to_record(self._source.address, item, found, "recent-or-undated", self._name)

    def batches(
        self, position: str | None = None, save: Callable[[str], None] = lambda _: None
    ) -> Iterator[list[Record]]:
        """Asking for the next batch says that the last one is safe."""
        for events in in_batches(endless(self._source, position), _EVENTS):
            kept = list(self._kept(events))
            if records := list(self._records([*self._ancestors(), *kept])):
                yield records
            reached = next((each.position for each in reversed(events) if each.position), position)
            if reached and reached != position:
                save(position := reached)
