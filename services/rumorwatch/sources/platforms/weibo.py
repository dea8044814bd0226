"""Weibo's statuses and comments."""

from collections.abc import Iterator

from rumorwatch.sources.platforms.texts import Fields, from_html

# What a client writes when a repost adds nothing.
_NO_COMMENT = ("", "转发微博", "轉發微博", "转发", "Repost")


def _id(status: Fields | None) -> object:
    return status and (status.get("idstr") or status.get("mid") or status["id"])


def of_status(status: Fields) -> Iterator[Fields]:
    if status.get("deleted") in ("1", 1):
        yield {"platform": "weibo", "id": _id(status), "deleted": True}
        return
    original, root = status.get("retweeted_status"), status.get("status")
    if any((each.get("visible") or {}).get("type") for each in (status, root or {})):
        return
    if original or root:
        yield from of_status(original or root or {})
    text = (status.get("longText") or {}).get("longTextContent") or status["text"]
    text = (from_html(text) if "</" in text or "<br" in text else text).strip(" \u200b")
    is_repost, user = original and text.rstrip("。") in _NO_COMMENT, status.get("user") or {}
    yield {
        "platform": "weibo",
        "id": _id(status),
        "text": "" if is_repost else text,
        "parent_id": _id(status.get("reply_comment") or root),
        "conversation_id": _id(root),
        "repost_of" if is_repost else "quote_of": _id(original),
        "author": user.get("screen_name"),
        "author_id": user.get("id"),
        "created_at": status.get("created_at"),
        "edited_at": status.get("edit_at"),
        "url": None if root else f"https://m.weibo.cn/detail/{_id(status)}",
        "snapshot": True,
    }
