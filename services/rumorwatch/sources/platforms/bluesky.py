"""Jetstream's events in both wire formats, and the posts that Bluesky's API returns."""

from collections.abc import Iterator

from rumorwatch.sources.platforms.texts import Fields, joined

POSTS, REPOSTS = "app.bsky.feed.post", "app.bsky.feed.repost"
_PLATFORM = {"platform": "bluesky"}


def _with_whole_links(record: Fields) -> str:
    """A client shortens a link in the text, and gives its address in a facet, by bytes."""
    links = sorted(
        (facet["index"]["byteStart"], facet["index"]["byteEnd"], feature["uri"])
        for facet in record.get("facets") or ()
        for feature in facet.get("features") or ()
        if "uri" in feature
    )
    if not links:
        return str(record["text"])
    encoded, parts, at = record["text"].encode(errors="replace"), [], 0
    for start, end, address in links:
        if at <= start < end:
            shown = encoded[start:end].decode(errors="ignore")
            # Words that are linked stay, or a link would hide them from the models.
            words = "" if shown.rstrip(".…") in address else f"{shown} "
            parts += [encoded[at:start].decode(errors="ignore"), words, address]
            at = end
    return "".join([*parts, encoded[at:].decode(errors="ignore")])


def _post(uri: str, did: str, record: Fields) -> Fields:
    embed, reply = record.get("embed") or {}, record.get("reply")
    media, quoted = embed.get("media") or embed, embed.get("record") or {}
    card, original = media.get("external") or {}, (quoted.get("record") or quoted).get("uri", "")
    alts = [each.get("alt") for each in (media, *(media.get("images") or ()))]
    return _PLATFORM | {
        "id": uri,
        "text": joined(_with_whole_links(record), card.get("title"), card.get("uri"), *alts),
        "parent_id": reply and reply["parent"]["uri"],
        "conversation_id": reply and reply["root"]["uri"],
        "quote_of": original if f"/{POSTS}/" in original else None,
        "author": did,
        "created_at": record.get("createdAt"),
        "languages": record.get("langs"),
        "snapshot": True,
    }


def of_event(event: Fields) -> Iterator[Fields]:
    event = event.get("payload") or event
    commit, account = event.get("commit") or event, event.get("account") or event
    if account.get("active") is False and account.get("status") == "deleted":
        yield _PLATFORM | {"deleted_author": event["did"]}
    if (collection := commit.get("collection")) not in (POSTS, REPOSTS):
        return
    uri = f"at://{event['did']}/{collection}/{commit['rkey']}"
    if commit["operation"] == "delete":
        yield _PLATFORM | {"id": uri, "deleted": True}
    elif collection == REPOSTS:
        made = _post(uri, event["did"], commit["record"] | {"text": ""})
        yield made | {"repost_of": commit["record"]["subject"]["uri"]}
    else:
        made = _post(uri, event["did"], commit["record"])
        if commit["operation"] == "update":
            made["edited_at"] = event.get("time_us") or event["time"]
        yield made


def of_view(view: Fields) -> Iterator[Fields]:
    """Not if its author has asked to be shown only to people who are logged in."""
    if all(each.get("val") != "!no-unauthenticated" for each in view["author"].get("labels") or ()):
        yield _post(view["uri"], view["author"]["did"], view["record"])
