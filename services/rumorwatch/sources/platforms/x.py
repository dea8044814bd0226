"""Tweets and deletions of X's API, v1.1 and v2."""

import re
from collections.abc import Iterator, Sequence

from rumorwatch.records import as_written
from rumorwatch.sources.platforms.texts import MOST_PARTS, Fields, joined

_STATUS = re.compile(r"/status/(\d+)")
_PLATFORM = {"platform": "twitter"}


def _text(text: str, links: Sequence[Fields], media: Sequence[Fields], *ids: object) -> str:
    """A link gets its real address, and goes if it stands for a picture or one of these tweets."""
    text, titles = as_written(text), []
    for link in links[:MOST_PARTS]:
        address = link.get("unwound_url") or link.get("expanded_url") or link["url"]
        is_media = (link.get("display_url") or "").startswith(("pic.twitter.com", "pic.x.com"))
        gone = is_media or bool((named := _STATUS.search(address)) and named[1] in ids)
        text = text.replace(link["url"], "" if gone else address)
        titles.append(None if gone else link.get("title") or link.get("unwound", {}).get("title"))
    return joined(text, *titles, *(m.get("ext_alt_text") or m.get("alt_text") for m in media))


def of_v1(tweet: Fields) -> Iterator[Fields]:
    user, reposted = tweet.get("user") or {}, tweet.get("retweeted_status")
    if user.get("protected"):
        return
    if original := reposted or tweet.get("quoted_status"):
        yield from of_v1(original)
    whole, quoted = tweet.get("extended_tweet") or tweet, tweet.get("quoted_status_id_str")
    entities = whole.get("entities") or {}
    media = (whole.get("extended_entities") or entities).get("media") or []
    links = [*(entities.get("urls") or ()), *media]
    text = whole.get("full_text") or whole["text"]
    text = "" if reposted else _text(text, links, media, quoted, tweet["id_str"])
    yield _PLATFORM | {
        "id": tweet["id_str"],
        "text": text,
        "parent_id": tweet.get("in_reply_to_status_id_str") or tweet.get("in_reply_to_status_id"),
        "repost_of": reposted and reposted["id_str"],
        "quote_of": quoted or (original and original["id_str"]),
        "author": user.get("screen_name") or user.get("id_str"),
        "author_id": user.get("id_str"),
        "created_at": tweet.get("created_at"),
        "snapshot": True,
    }


def _first_id(tweet: Fields) -> object:
    """An edit gets a new id. We keep the first."""
    return (tweet.get("edit_history_tweet_ids") or [tweet["id"]])[0]


class Page:
    """What the tweets of one v2 response refer to. A flat tweet holds all that itself."""

    def __init__(self, includes: Fields) -> None:
        self._tweets, self._users, self._media = (
            {each[key]: each for each in includes.get(kind) or ()}
            for kind, key in (("tweets", "id"), ("users", "id"), ("media", "media_key"))
        )
        self._read: set[str] = set()

    def of_tweet(self, tweet: Fields) -> Iterator[Fields]:
        user = tweet.get("author") or self._users.get(tweet.get("author_id")) or {}
        if user.get("protected"):
            return
        named = {
            each["type"]: self._tweets.get(each["id"], each)
            for each in tweet.get("referenced_tweets") or ()
        }
        for other in named.values():
            if "text" in other and other["id"] not in self._read:
                self._read.add(other["id"])
                yield from self.of_tweet(other)
        attached, whole = tweet.get("attachments") or {}, tweet.get("note_tweet") or tweet
        keys = attached.get("media_keys") or ()
        media = attached.get("media") or [self._media.get(key, {}) for key in keys]
        links = (whole.get("entities") or {}).get("urls") or ()
        ids = {kind: _first_id(other) for kind, other in named.items()}
        own, talk = _first_id(tweet), tweet.get("conversation_id")
        root = next(
            (t for t in (tweet, *named.values()) if t["id"] == talk), self._tweets.get(talk)
        )
        is_copy, is_edit = "text" in named.get("retweeted", ()), own != tweet["id"]
        quoted = named.get("quoted", {}).get("id")
        yield _PLATFORM | {
            "id": own,
            "text": "" if is_copy else _text(whole["text"], links, media, quoted, tweet["id"]),
            "parent_id": ids.get("replied_to"),
            "conversation_id": _first_id(root) if root else talk,
            "repost_of": ids.get("retweeted"),
            "quote_of": ids.get("quoted"),
            "author": user.get("username") or tweet.get("author_id"),
            "author_id": tweet.get("author_id"),
            "created_at": tweet.get("created_at"),
            "edited_at": (tweet.get("created_at") or _made_at(tweet["id"])) if is_edit else None,
            "edit_ids": tweet["edit_history_tweet_ids"][1:]
            if "edit_history_tweet_ids" in tweet
            else None,
            "snapshot": True,
        }


def _made_at(tweet_id: str) -> int:
    """An id starts with the milliseconds since X's own epoch."""
    return (int(tweet_id) >> 22) + 1_288_834_974_657


def of_notice(notice: Fields) -> Iterator[Fields]:
    """A stream's, or a line of a compliance job's result."""
    if notice.get("action") == "delete" and notice.get("reason") != "scrub_geo":
        # The line does not say whether the job was of tweets or of users.
        yield _PLATFORM | {"id": notice["id"], "deleted": True, "deleted_author": notice["id"]}
    elif gone := notice.get("delete"):
        tweet = gone.get("status") or gone["tweet"]
        yield _PLATFORM | {"id": tweet.get("id_str") or tweet["id"], "deleted": True}
    elif gone := notice.get("user_delete"):
        user = gone.get("user") or gone
        yield _PLATFORM | {"deleted_author": user.get("id_str") or user["id"]}
