"""Messages and reports, sent over HTTP to a local server that behaves as the real services do."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outside import LABELER, SKEET, TOOT
from standardwebhooks import Webhook
from stores import SECRET
from support import INSULTS, eventually, just_now, write_lines

from rumorwatch.delivery import bodies, courier, requests
from rumorwatch.delivery.channels import Channel, check_channel
from rumorwatch.errors import ConflictError, UnavailableError, UserError
from rumorwatch.moderation.reporting import report
from rumorwatch.store import channels, outbox

CONSOLE = "https://console.example"
EVERY_POST = """[rules.every]\nkind = "abuse"\non = "post"\nwhen = "true"
                score = 'post.text == "grave" ? 0.9 : 0.2'"""


@pytest.fixture
def sending(store, monkeypatch):
    monkeypatch.setattr(courier, "backoff", lambda failures: 0.01)
    monkeypatch.setattr(courier, "_POLL_SECONDS", 0.02)
    monkeypatch.setattr(courier, "_PACE", {})
    store.use_rules(EVERY_POST)
    store.pipeline.database.check()

    @contextmanager
    def two_couriers():
        one, other = (courier.Courier(lambda: store.url, lambda: CONSOLE) for _ in range(2))
        with one.in_background(), other.in_background():
            yield

    return two_couriers


def raise_alerts(store, *texts):
    for text in texts:
        store.feed(just_now(str(len(store.posts())), text))


def test_a_webhook_is_signed_retried_under_one_id_and_kept_in_order(store, outside, sending):
    store.add_channel("hook", url=outside.url("/hook"))
    outside.script["/hook"] = [(500, ""), (302, "", {"location": "/elsewhere"}), (400, "")]
    raise_alerts(store, "a secret word")
    store.decide("abusive")
    with sending():
        eventually(lambda: not store.queued("hook"))
    sent = [Webhook(SECRET).verify(each.body, each.headers) for each in outside.requests["/hook"]]
    assert [body["type"] for body in sent] == ["alert.raised"] * 4 + ["decision.made"]
    assert len({each.headers["webhook-id"] for each in outside.requests["/hook"][:4]}) == 1
    assert sent[0]["data"]["link"] == f"{CONSOLE}/cases/1"
    assert "secret word" not in str(sent)
    assert "/elsewhere" not in outside.requests


@pytest.mark.parametrize(
    ("kind", "refusal"),
    [("slack", (429, "", {"retry-after": "1"})), ("discord", (429, {"retry_after": 1.0}))],
)
def test_a_429_is_obeyed(store, outside, sending, kind, refusal):
    store.add_channel("chat", kind, outside.url(f"/{kind}"))
    outside.script[f"/{kind}"] = [refusal]
    raise_alerts(store, "hello")
    with sending():
        eventually(lambda: not store.queued("chat"))
    refused, taken = outside.requests[f"/{kind}"]
    assert taken.at - refused.at >= 1


def test_the_wait_that_a_server_asks_for_is_read_in_each_spelling():
    def wait(status, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return requests.Answer(status, httpx.Headers(named), b"").wait

    soon = format_datetime(datetime.now(UTC) + timedelta(hours=1))
    assert wait(503, retry_after=soon) == pytest.approx(3_600, abs=60)
    assert wait(200, x_ratelimit_remaining="0", x_ratelimit_reset_after="1.5") == 1.5
    assert wait(200, x_ratelimit_remaining="3", x_ratelimit_reset_after="1.5") is None
    assert wait(429, retry_after="soon") is None
    assert (
        courier.backoff(1)
        < courier.backoff(3)
        < courier.backoff(9)
        < courier.backoff(10_000)
        < 1_200
    )


def test_a_channel_that_hangs_or_is_gone_delays_no_other_and_loses_nothing(store, outside, sending):
    for name in ("hangs", "gone", "hook"):
        store.add_channel(name, url=outside.url(f"/{name}"))
    outside.script["/gone"] = [(410, "")]
    raise_alerts(store, "one", "two", "three")
    with sending():
        eventually(
            lambda: len(outside.taken("/hook")) == 3 and store.do(channels.states)[0].stopped
        )
        assert (len(outside.requests["/gone"]), outside.requests["/hangs"]) == (1, [])
        outside.released.set()
        store.do(courier.resume, "gone", "mod")
        eventually(lambda: len(outside.taken("/gone")) == len(outside.taken("/hangs")) == 3)


def test_an_undoing_never_overtakes_the_decision_that_was_refused(store, outside, sending):
    raise_alerts(store, "one")
    store.add_channel("hook", url=outside.url("/hook"))
    outside.script["/hook"] = [(400, "")] * 10
    store.decide("abusive")
    store.decide("harmless")
    with sending():
        eventually(lambda: store.do(channels.states)[0].refused == 3)
        store.do(courier.resume, "hook", "mod")
        eventually(lambda: not store.queued("hook"))
    assert [each.json["type"] for each in outside.taken("/hook")] == [
        "decision.made",
        "decision.undone",
        "decision.made",
    ]


def test_a_message_that_a_chat_refuses_is_set_aside(store, outside, sending):
    store.add_channel("chat", "slack", outside.url("/slack"))
    outside.script["/slack"] = [(400, "invalid_payload")]
    raise_alerts(store, "one", "two")
    with sending():
        eventually(lambda: len(store.queued("chat")) == 1)
    assert (len(outside.requests["/slack"]), store.do(channels.states)[0].refused) == (2, 1)


@pytest.mark.parametrize("kind", ["slack", "discord", "webhook"])
def test_past_the_cap_comes_a_digest_which_top_severity_bypasses(store, outside, sending, kind):
    store.add_channel("own", kind, outside.url(f"/{kind}"), cap=2)
    raise_alerts(store, "one", "two", *["*@_" * 500] * 7, "grave")
    with sending():
        eventually(lambda: len(store.queued("own")) == 7)
        assert b"critical" in outside.taken(f"/{kind}")[2].body
        store.rows("UPDATE store.channels SET hour_ends_at = now()")
        eventually(lambda: not store.queued("own"))
    *_, digest = taken = outside.taken(f"/{kind}")
    assert len(taken) == 4
    assert (
        len(digest.json["data"]["alerts"]) == 7 if kind == "webhook" else b"7 abuse" in digest.body
    )


def test_a_channel_gets_only_its_kinds_and_severities(store):
    store.use_rules(EVERY_POST)
    store.add_channel("grave", severity="high")
    store.add_channel("rumors", kinds=["rumor"])
    store.add_channel("reports", "mastodon")
    raise_alerts(store, "hello", "grave")
    assert [len(store.queued(name)) for name in ("grave", "rumors", "reports")] == [1, 0, 0]


TRICKS = ["@everyone", "<!channel>", "<@U1>", "[a](https://b.example)", "<https://b.example|a>"]
TRICKS += ["**", "`", "\n# ", "\\", "&lt;!here&gt;", "\u202e", "😀" * 150, "&" * 300]


@given(st.lists(st.sampled_from(TRICKS) | st.text(max_size=5), max_size=12).map("".join))
def test_what_a_person_wrote_stays_text_in_a_chat(text):
    about = {
        "case_id": 1,
        "kind": "abuse",
        "severity": "low",
        "reason": f"x{text}",
        "reopened": None,
    }
    slack, discord = (
        bodies.request_for(
            Channel("a", kind, "https://a.example"),
            outbox.message("alert.raised", **about),
            {1: text},
            CONSOLE,
        )["json"]
        for kind in ("slack", "discord")
    )
    for block in slack["blocks"][:-1]:
        assert block["text"]["type"] == "plain_text"
        assert not re.search("[<>\u202e]", block["text"]["text"])
        assert len(block["text"]["text"]) <= 3_000
    assert slack["text"] == "New abuse alert, low severity"
    _, *own, link = discord["content"].split("\n")
    assert not re.search(r"[@<>\[\]*_`#:|~\\]", re.sub(r"\\.", "", "".join(own)))
    assert (link, discord["allowed_mentions"]) == (f"<{CONSOLE}/cases/1>", {"parse": []})
    assert len(discord["content"].encode("utf-16-le")) <= 2 * 2_000


def test_an_internal_address_needs_saying_so(outside):
    for url in (outside.url("/token"), outside.url("/token").replace("http", "https"), "token"):
        with pytest.raises(UserError) as refusal:
            check_channel(Channel("a", "slack", url))
        assert "token" not in str(refusal.value)
    channel = Channel("a", "slack", outside.url("/slack"))
    with pytest.raises(UnavailableError, match="private"), requests.connect(channel) as client:
        requests.ask(client, channel, "POST", channel.url)
    assert not outside.requests


def test_a_report_is_filed_once_with_mastodon(store, outside):
    for name in ("good", "bad"):
        store.add_channel(name, "mastodon", outside.url(), secrets={"token": name})
    for name, uri in (("1", TOOT), ("2", f"{TOOT}0")):
        store.feed(just_now(name, "hello", platform="mastodon", uri=uri))

    def file(post, channel):
        return report(store.connection(), store.number(post), channel, "A note", True, "mod")

    for _ in range(2):
        with pytest.raises(UserError, match="check its credentials"):
            file("1", "bad")
    with pytest.raises(UserError, match="cannot find that post"):
        file("2", "good")
    assert file("1", "good") == "48914"
    with pytest.raises(ConflictError):
        file("1", "good")
    assert len(outside.requests["/api/v1/reports"]) == 1


def test_a_report_reaches_the_labeler_through_an_expired_session(store, outside):
    secrets = {"account": "team.example", "password": "good", "labeler": LABELER}
    store.feed(just_now(SKEET, "hello", platform="bluesky"))
    for name, expires in (("a", 0), ("b", 0), ("c", 1)):
        outside.session += expires
        store.add_channel(name, "ozone", outside.url(), secrets=secrets)
        assert report(store.connection(), 1, name, "", False, "mod") == "31"
    assert len(outside.requests["/xrpc/com.atproto.server.createSession"]) == 2
    filed = outside.taken("/xrpc/com.atproto.moderation.createReport")
    assert filed[0].json["reasonType"] == "com.atproto.moderation.defs#reasonMisleading"
    assert store.posts()[SKEET]["url"] == "https://bsky.app/profile/did:plc:ann/post/3k"


def test_watch_delivers_before_it_ends_and_an_old_file_only_when_asked(
    home, database, outside, tmp_path
):
    home.environment["RUMORWATCH_POSTGRES_URL"] = database
    home.run(
        "channels", "add", "discord", "team", "--internal", stdin=outside.url("/discord").encode()
    )
    assert "took the test alert" in home.run("channels", "test", "team").stderr
    for name, options in (("quiet", ()), ("loud", ("--notify",))):
        post = {"id": name, "text": f"{INSULTS[0]}, {name}", "created_at": "2020-01-01"}
        told = home.run("watch", write_lines(tmp_path / "posts.jsonl", post), *options).stderr
        assert ("paged nobody" in told) == (name == "quiet")
    assert [b"loud" in each.body for each in outside.taken("/discord")] == [False, True]
    assert "127.0.0.1" not in home.run("channels", "list").stdout
