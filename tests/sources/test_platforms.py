"""Each platform's payloads, read with no flag."""

import io
import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from payloads import at, comment, jetstream, skeet, status, tweet_v1, tweet_v2, weibo

from rumorwatch.pipeline import intake
from rumorwatch.sources.files import read_stream

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/post.schema.json").read_text())


def batch_of(*values):
    lines = "\n".join(map(json.dumps, values)).encode()
    return intake.read_batch(read_stream(io.BytesIO(lines), "test", "recent", "test"))


def read(*values):
    posts, letters = intake.changes(batch := batch_of(*values), {})
    assert letters == []
    for record in [*(record for record, _ in batch.read), *batch.notices]:
        jsonschema.validate(json.loads(record.payload), SCHEMA)
    return {post.id: post for post in posts.values()}


def listing(*children):
    return {"kind": "Listing", "data": {"children": list(children)}}


SUBMISSION = {"id": "top", "title": "A & B", "selftext": "", "subreddit": "s", "is_self": True}
THREADS = {
    "jetstream v1": [jetstream(1, "a", skeet("A & B")), jetstream(2, "b", skeet("No", "a"))],
    "jetstream v2": [
        jetstream(1, "a", skeet("A & B"), v2=True),
        jetstream(2, "b", skeet("No", "a"), v2=True),
    ],
    "mastodon": [{"ancestors": [status(1, "A &amp; B")], "descendants": [status(2, "No", 1)]}],
    "x v1": [tweet_v1(1, "A &amp; B"), tweet_v1(2, "No", in_reply_to_status_id_str="1")],
    "x v2 flat": [tweet_v2(1, "A &amp; B"), tweet_v2(2, "No", replied_to=1)],
    "x v2 page": [
        {"data": [tweet_v2(2, "No", replied_to=1)], "includes": {"tweets": [tweet_v2(1, "A & B")]}},
        {"meta": {"result_count": 0}},
    ],
    "reddit": [
        [
            listing({"kind": "t3", "data": SUBMISSION}),
            listing(
                {"kind": "t1", "data": comment("b", "No", replies="")}, {"kind": "more", "data": {}}
            ),
        ]
    ],
    "pushshift": [SUBMISSION, comment("b", "No")],
    "weibo": [{"comments": [weibo(2, "No", status=weibo(1, "A & B"))]}],
}


@pytest.mark.parametrize("name", THREADS)
def test_a_root_and_its_reply_are_the_same_from_anywhere(name):
    root, reply = read(*THREADS[name]).values()
    assert (root.text, root.conversation, root.parent) == ("A & B", root.key, None)
    assert (reply.text, reply.parent) == ("No", root.key)
    assert reply.created_at == datetime(2026, 3, 10, 12, tzinfo=UTC)
    assert reply.author


LINK = '<a href="x"><span class="invisible">https://</span><span>example.org/a</span></a>'
FACET = {"index": {"byteStart": 3, "byteEnd": 17}, "features": [{"uri": "https://example.org/ab"}]}
PICTURE = {"url": "https://t.co/p", "display_url": "pic.twitter.com/p"}


@pytest.mark.parametrize(
    ("payload", "text"),
    [
        (
            status(
                1,
                f"1 &lt; 2<br />{LINK}</p><p>&lt;b&gt;",
                spoiler_text="Warning",
                card={"title": "Title"},
                media_attachments=[{"description": "Alt"}, {"description": None}],
            ),
            "Warning\n1 < 2\nhttps://example.org/a\n<b>\nTitle\nAlt",
        ),
        (
            jetstream(
                1,
                "a",
                skeet("é example.org...!", facets=[FACET], embed={"images": [{"alt": "Alt"}]}),
            ),
            "é https://example.org/ab!\nAlt",
        ),
        (tweet_v1(1, "Cut…", extended_tweet={"full_text": "Cut no more"}), "Cut no more"),
        (tweet_v1(1, "https://t.co/p", entities={"media": [PICTURE]}), ""),
        (tweet_v2(1, "Cut…") | {"note_tweet": {"text": "Cut no more"}}, "Cut no more"),
        (weibo(1, "短...", longText={"longTextContent": "很长"}), "很长"),
    ],
)
def test_the_whole_text_is_read(payload, text):
    assert [post.text for post in read(payload).values()] == [text]


@pytest.mark.parametrize(
    "payloads",
    [
        [
            status(2, "", reblog=status(1, "A")),
            status(3, "B", quote={"quoted_status": status(1, "A")}),
        ],
        [
            tweet_v1(2, "RT @ann: …", retweeted_status=tweet_v1(1, "A")),
            tweet_v1(3, "B", quoted_status_id_str="1"),
        ],
        [
            {
                "data": [tweet_v2(2, "RT @ann: …", retweeted=1), tweet_v2(3, "B", quoted=1)],
                "includes": {"tweets": [tweet_v2(1, "A")]},
            }
        ],
        [weibo(n, text, retweeted_status=weibo(1, "A")) for n, text in ((2, "转发微博"), (3, "B"))],
        [
            jetstream(1, "a", skeet("A")),
            jetstream(2, "b", {"subject": {"uri": at("a")}}, collection="app.bsky.feed.repost"),
            jetstream(3, "c", skeet("B", embed={"record": {"record": {"uri": at("a")}}})),
        ],
    ],
)
def test_reposts_and_quotes_are_tied_to_their_original(payloads):
    original, *others = read(*payloads).values()
    found = [(post.text, post.original, post.is_repost) for post in others]
    assert found == [("", original.key, True), ("B", original.key, False)]


def test_an_edit_on_x_keeps_the_first_id_in_either_order():
    first, edit = tweet_v2(1, "Old"), tweet_v2(2, "New") | {"edit_history_tweet_ids": ["1", "2"]}
    for order in ([first, edit], [edit, first]):
        assert [(p.id, p.edit_ids, p.text) for p in read(*order).values()] == [("1", ["2"], "New")]


def test_the_fuller_copy_of_a_status_wins_but_another_servers_is_refused():
    bare, full = status(1, "A"), status(1, "A", card={"title": "Title"})
    assert read(bare, full)["1"].text == read(full, bare)["1"].text == "A\nTitle"
    other = status(1, "Other words", uri="https://other.example/1")
    assert "already held" in intake.changes(batch_of(bare, other), {})[1][0].reason


@pytest.mark.parametrize(
    ("payload", "deletion"),
    [
        (jetstream(1, "a", operation="delete"), ("bluesky", "post", at("a"))),
        (jetstream(1, "a", operation="delete", v2=True), ("bluesky", "post", at("a"))),
        (
            {"did": "did:plc:a", "time_us": 1, "account": {"active": False, "status": "deleted"}},
            ("bluesky", "account", "did:plc:a"),
        ),
        ({"did": "did:plc:a", "time_us": 1, "account": {"active": False}}, None),
        ({"event": "delete", "payload": "12"}, ("mastodon", "post", "12")),
        ({"delete": {"status": {"id_str": "12"}}}, ("twitter", "post", "12")),
        ({"data": {"user_delete": {"user": {"id": "77"}}}}, ("twitter", "account", "77")),
        (comment("b", "[deleted]"), ("reddit", "post", "t1_b")),
    ],
)
def test_deletions_are_recognised(payload, deletion):
    assert batch_of(payload).deletions == ([deletion] if deletion else [])


def test_no_private_post_is_read_or_kept_as_a_bad_record():
    private = [
        status(1, "secret", visibility="direct"),
        status(2, "secret", visibility="private", media_attachments=5),
        status(3, "", reblog=status(1, "secret", visibility="private")),
        tweet_v1(4, "secret", user={"protected": True}),
        weibo(5, "secret", visible={"type": 6}),
        comment("b", "secret", subreddit_type="private"),
        {"id": 6, "text": "secret", "visibility": "Direct"},
        {"text": "secret", "visibility": "direct"},
        {"data": [{"id": "7", "text": "secret", "event_type": "MessageCreate"}]},
        tweet_v1(8, "secret", user={"protected": True}, platform="x"),
    ]
    assert "secret" not in str(batch_of(*private))
    cut = json.dumps(private[0])[:-1].encode()
    broken = intake.read_batch(read_stream(io.BytesIO(cut), "test", "recent", "test"))
    assert [letter.record.payload for letter in broken.letters] == [b""]


@pytest.mark.parametrize("other", [{"comments": []}, {"meta": {}}, {"errors": None}, {"limit": 3}])
def test_a_post_is_not_taken_for_a_page_or_a_notice(other):
    assert [post.text for _, post in batch_of({"Post ID": 1, "Content": "A"} | other).read] == ["A"]


def test_one_bad_post_costs_no_other_of_its_page():
    batch = batch_of({"data": [tweet_v2(1, "A"), tweet_v2(2, 5), tweet_v2(3, "C")]})
    assert ([post.id for _, post in batch.read], len(batch.letters)) == (["1", "3"], 1)


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@given(st.sampled_from(list(THREADS)), st.data())
def test_any_value_in_any_field_gives_posts_or_refusals(name, data):
    values = json.loads(json.dumps(THREADS[name]))
    holder, key = data.draw(st.sampled_from([p for value in values for p in places(value)]))
    holder[key] = data.draw(
        st.sampled_from([None, 0, 1.5, True, "", "\0\ud800", [], [1], {}, [{}]])
    )
    for _, post in batch_of({"meta": {}}, *values).read:
        assert b"\0" not in f"{post.id}{post.text}{post.author}{post.account}".encode()
