"""Reddit's submissions and comments, from its API or from Pushshift's dumps."""

from collections.abc import Iterator

from rumorwatch.records import as_written
from rumorwatch.sources.platforms.texts import Fields, joined

_GONE = ("[deleted]", "[removed]", "[ Removed by Reddit ]")


def of_thing(thing: Fields) -> Iterator[Fields]:
    if thing.get("subreddit_type") == "private":
        return
    is_comment, edited = "link_id" in thing, thing.get("edited")
    body = thing["body"] if is_comment else thing.get("selftext")
    link, path = thing.get("url") or "", thing.get("permalink") or ""
    captions = [each.get("caption") for each in (thing.get("gallery_data") or {}).get("items", ())]
    outside = "" if thing.get("is_self") or f"/comments/{thing['id']}" in link else link
    text = (
        body
        if is_comment
        else joined(thing["title"], None if body in _GONE else body, outside, *captions)
    )
    yield {
        "platform": "reddit",
        "id": f"t{1 if is_comment else 3}_{thing['id']}" if thing["id"] else None,
        "text": as_written(text or ""),
        "parent_id": thing.get("parent_id"),
        "conversation_id": thing.get("link_id"),
        "quote_of": thing.get("crosspost_parent"),
        "author": None if thing.get("author") in _GONE else thing.get("author"),
        "created_at": thing.get("created_utc"),
        # Early dumps say only that there was an edit.
        "edited_at": thing.get("created_utc") if edited is True else edited or None,
        "url": f"https://www.reddit.com{path}" if path.startswith("/") else None,
        # A submission that moderators removed keeps its title.
        "deleted": body in _GONE and (is_comment or body != "[removed]"),
        "snapshot": True,
    }
