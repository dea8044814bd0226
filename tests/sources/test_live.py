"""Live sources, against local servers that misbehave."""

import json
import signal
import time
from subprocess import PIPE

import httpx
import platforms
import pytest
from payloads import at, jetstream, skeet, status
from support import INSULTS, RUMOR, eventually

from rumorwatch.errors import UserError
from rumorwatch.settings import BlueskySettings, MastodonSettings
from rumorwatch.sources.live import events
from rumorwatch.sources.live.jetstream import Jetstream
from rumorwatch.sources.live.mastodon import Mastodon
from rumorwatch.sources.live.reading import Filter, Reader

V2 = "/xrpc/network.bsky.jetstream.subscribeEvents"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(events, "_FIRST_PAUSE", 0.02)


def bluesky(server, path=""):
    settings = BlueskySettings(api=f"http://{server.host}", silence=1)
    return Jetstream(httpx.URL(f"ws://{server.host}{path}"), settings)


def mastodon(server, token="token"):
    return Mastodon(httpx.URL(f"http://{server.host}"), MastodonSettings(token=token, silence=1))


def read_until(source, *wanted, only=None, position=None):
    """Each record's fields by the end of its id, once the wanted ones have come."""
    found = {}
    for batch in Reader(source, only or Filter(), "live").batches(position):
        for record in batch:
            fields = {"id": "bad"} if record.refusal else record.fields()
            found[fields["id"].rpartition("/")[2]] = fields
        if found.keys() >= set(wanted):
            return found
    raise AssertionError("the stream ended")


def view(name, record):
    return {"uri": at(name), "cid": "c", "author": {"did": "did:plc:ann"}, "record": record}


@pytest.mark.parametrize("path", ["", V2])
def test_jetstream_resumes_with_no_gap_after_every_kind_of_failure(path):
    sent = [jetstream(n, str(n), skeet("Hi"), v2=bool(path)) for n in range(1, 30)]
    slow = json.dumps({"$type": "error", "error": "ConsumerTooSlow"})
    faults = [503, (5, "cut"), (5, "silence"), 429, (5, slow), (5, "not JSON")]
    with platforms.Jetstream(sent, faults) as server:
        found = read_until(bluesky(server, path), "29")
    assert found.keys() == {*map(str, range(1, 30)), "bad"}
    cursors = [int(query["cursor"][0]) % 100 for _, query in server.asked[2:]]
    assert cursors[:4] == [5, 9, 9, 13]


def test_a_position_that_is_too_old_resumes_at_the_oldest_event(caplog):
    with platforms.Jetstream([jetstream(9, "a", skeet("Hi"), v2=True)], [400]) as server:
        assert list(read_until(bluesky(server, V2), "a", position="3")) == ["a"]
    assert "posts are missing" in caplog.text


def test_a_filter_keeps_whole_conversations_and_ancestors_are_fetched():
    repost = {"collection": "app.bsky.feed.repost"}
    records = {
        "match": skeet("The BRIDGE is down", "parent", "root", langs=["en-GB"]),
        "odd": skeet("A bridge", "x" * 70_000),
        "part": skeet("Cambridge is nice"),
        "french": skeet("Le bridge", langs=["fr"]),
        "answer": skeet("Really?", "match", "root", langs=["fr"]),
        "chinese": skeet("大桥塌了"),
    }
    sent = [jetstream(n, name, record) for n, (name, record) in enumerate(records.items())]
    sent += [
        jetstream(8, f"of {n}", {"subject": {"uri": at(n)}}, **repost) for n in ("part", "match")
    ]
    views = [view("root", skeet("A")), view("middle", skeet("B", "root"))]
    views.append(view("parent", skeet("C", "middle", "root")))
    with platforms.Jetstream(sent, views=views) as server:
        only = Filter(("bridge", "大桥"), ("en",))
        found = read_until(bluesky(server), "middle", "of match", only=only)
    assert found.keys() == {
        "match",
        "odd",
        "answer",
        "chinese",
        "of match",
        "parent",
        "middle",
        "root",
    }


def test_a_slow_pipeline_slows_the_reader_and_only_a_safe_position_is_saved():
    sent, saved = [jetstream(n, str(n), skeet("word " * 2_000)) for n in range(6_000)], []
    with platforms.Jetstream(sent) as server:
        batches = Reader(bluesky(server), Filter(), "live").batches(None, saved.append)
        first, counts = next(batches), [-1]
        while counts[-1] != server.sent:
            counts.append(server.sent)
            time.sleep(0.5)
        assert (server.sent < len(sent) - 1_000, saved) == (True, [])
        next(batches)
    assert saved == [str(sent[len(first) - 1]["time_us"])]


def test_mastodon_fills_its_gaps_and_fetches_ancestors_within_the_limit():
    sent = [("update", status(n, f"Hi\u2028{n}")) for n in range(1, 100)]
    sent += [
        ("update", status(100, "secret", visibility="direct")),
        ("update", status(101, "A reply", 500)),
        ("status.update", status(2, "Edited", edited_at="2026-03-11")),
        ("delete", "3"),
        ("filters_changed", ""),
    ]
    contexts = {"101": [status(500, "A root"), status(501, "secret", visibility="private")]}
    with platforms.Mastodon(sent, [502, (3, "silence"), (2, "cut")], 90, contexts) as server:
        found = read_until(mastodon(server), "500")
    assert found.keys() == {*map(str, range(1, 100)), "101", "500"}
    assert (found["2"]["text"], found["3"]["deleted"]) == ("Edited", True)
    assert found["101"]["parent_id"] == f"{server.host}/500"
    assert sum(path.endswith("/context") for path, _ in server.asked) == 2


def test_a_refused_token_or_a_plain_connection_is_named():
    with platforms.Mastodon([]) as server, pytest.raises(UserError, match=r"401.*MASTODON_TOKEN"):
        read_until(mastodon(server, "wrong"))
    with pytest.raises(UserError, match="https"):
        Mastodon(httpx.URL("http://example.invalid"), MastodonSettings())


def test_watch_resumes_after_a_kill_and_label_follows_too(home, store):
    sent = [jetstream(1, "a", skeet(RUMOR)), jetstream(2, "b", skeet(INSULTS[0], "a"))]
    with platforms.Jetstream(sent) as server:
        home.environment |= {
            "RUMORWATCH_POSTGRES_URL": store.url,
            "RUMORWATCH_BLUESKY_API": f"http://{server.host}",
        }
        store.pipeline.database.check()
        source = f"bluesky:ws://{server.host}"
        with home.start("watch", source) as watch:
            eventually(lambda: store.rows("SELECT FROM store.positions WHERE position LIKE '%2'"))
            watch.kill()
        sent += [jetstream(3, "b", operation="delete"), jetstream(4, "c", skeet("Really?", "a"))]
        with home.start("watch", source, stderr=PIPE) as watch:
            eventually(lambda: store.rows("SELECT FROM store.positions WHERE position LIKE '%4'"))
            watch.send_signal(signal.SIGINT)
            assert b"3 records" in watch.stderr.read()
        assert watch.returncode == 0
        with home.start("label", source, stdout=PIPE) as label:
            rows = [json.loads(label.stdout.readline()) for _ in range(3)]
            label.terminate()
    found = [(row["text"], row["imports"]) for _, row in sorted(store.posts().items())]
    assert found == [(text, ["bluesky"]) for text in (RUMOR, "", "Really?")]
    assert rows[2]["stance"] == store.posts()[at("c")]["stance"] == "query"

    assert "bluesky  3" in home.run("imports", "list").stdout
    home.run("imports", "remove", "bluesky", stdin=b"n\n", status=1)
    assert "Removed 3 posts" in home.run("imports", "remove", "bluesky", "--yes").stderr
