"""Made-up posts, in the shapes that each platform sends."""

WHEN = "2026-03-10T12:00:00.000Z"
POSTS = "app.bsky.feed.post"


def at(name, did="did:plc:ann"):
    return f"at://{did}/{POSTS}/{name}"


def skeet(text, parent=None, root=None, **more):
    reply = parent and {
        "reply": {"parent": {"uri": at(parent)}, "root": {"uri": at(root or parent)}}
    }
    return {"text": text, "createdAt": WHEN, **(reply or {}), **more}


def jetstream(number, name, record=None, operation="create", collection=POSTS, v2=False):
    commit = {"operation": operation, "collection": collection, "rkey": name}
    commit |= {"record": record} if record else {}
    if v2:
        head = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "did": "did:plc:ann"}
        return {"$type": "message", "payload": head | {"seq": number, "time": WHEN} | commit}
    head = {"did": "did:plc:ann", "time_us": 1_773_144_000_000_000 + number}
    return head | {"kind": "commit", "commit": commit}


def status(number, text, parent=None, **more):
    return {
        "id": str(number),
        "uri": f"https://example.social/statuses/{number}",
        "created_at": WHEN,
        "in_reply_to_id": parent and str(parent),
        "visibility": "public",
        "content": f"<p>{text}</p>",
        "account": {"acct": "ann", "url": "https://example.social/@ann"},
        **more,
    }


def tweet_v1(number, text, **more):
    user = {"id_str": "77", "screen_name": "ann"}
    made = {"id": number, "id_str": str(number), "text": text, "user": user}
    return made | {"created_at": "Tue Mar 10 12:00:00 +0000 2026", **more}


def tweet_v2(number, text, **referenced):
    made = {"id": str(number), "text": text, "author_id": "77", "created_at": WHEN}
    named = [{"type": kind, "id": str(other)} for kind, other in referenced.items()]
    return made | {"edit_history_tweet_ids": [str(number)], "referenced_tweets": named}


def comment(name, text, parent="t3_top", **more):
    made = {"id": name, "body": text, "parent_id": parent, "link_id": "t3_top", "author": "ann"}
    return made | {"created_utc": "1773144000", "edited": False, **more}


def weibo(number, text, **more):
    made = {
        "id": number,
        "idstr": str(number),
        "text": text,
        "user": {"id": 7, "screen_name": "安"},
    }
    return made | {"created_at": "Tue Mar 10 20:00:00 +0800 2026", "visible": {"type": 0}, **more}
