"""Mastodon's statuses, and the events of its streams."""

from collections.abc import Iterator

from rumorwatch.records import PUBLIC, parse_json
from rumorwatch.sources.platforms.texts import Fields, from_html, joined


def _id(server: str, given: object) -> object:
    return f"{server}/{given}" if server and given else given


def of_status(status: Fields, server: str = "") -> Iterator[Fields]:
    """Ids are those of the `server` that was asked, so they carry its name where it is known."""
    if (status.get("visibility") or "public") not in PUBLIC:
        return
    boosted, quote = status.get("reblog"), status.get("quote") or {}
    quoted = quote.get("quoted_status") or (quote if "content" in quote else None)
    if original := boosted or quoted:
        yield from of_status(original, server)
    author = (account := status.get("account") or {}).get("acct")
    if author and "@" not in author and "://" in (account.get("url") or ""):
        author = f"{author}@{account['url'].split('/')[2]}"
    parts = (
        *(status.get("spoiler_text"), from_html(status["content"] or "")),
        *(each["title"] for each in (status.get("poll") or {}).get("options", ())),
        (status.get("card") or {}).get("title"),
        *(each.get("description") for each in status.get("media_attachments") or ()),
    )
    yield {
        "platform": "mastodon",
        "id": _id(server, status["id"]),
        "text": "" if boosted else joined(*parts),
        "parent_id": _id(server, status.get("in_reply_to_id")),
        "repost_of": _id(server, boosted and boosted["id"]),
        "quote_of": _id(server, quoted["id"] if quoted else quote.get("quoted_status_id")),
        "author": author,
        "created_at": status.get("created_at"),
        "edited_at": status.get("edited_at"),
        "uri": status.get("uri"),
        "url": status.get("url"),
        "languages": [language] if (language := status.get("language")) else None,
        "snapshot": True,
    }


def of_event(event: Fields, server: str = "") -> Iterator[Fields]:
    payload = event.get("payload")
    if event["event"] == "delete":
        yield {"platform": "mastodon", "id": _id(server, payload), "deleted": True}
    elif event["event"] in ("update", "status.update"):
        status = parse_json(payload) if isinstance(payload, str) else event["payload"]
        yield from of_status(status, server)
