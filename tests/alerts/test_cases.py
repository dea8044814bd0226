"""What the default rules raise, and how a case goes on from there."""

from dataclasses import replace

import pytest
from support import INSULTS, RUMOR, dated, just_now, records, thread, write_lines

from rumorwatch.errors import ConflictError
from rumorwatch.moderation import deciding

DENIAL = "The Varrow dam has not burst, and the reports of 12 dead are false, police say"
SWEARING = [
    "Holy shit, what a goal",
    "I am so fucking tired of this shit",
    "FUCK YEAH we won",
    "My printer is a piece of shit",
    "Life's a bitch",
    "I'm such a fucking idiot, forgot my keys",
    "fuck fuck fuck fuck",
    "Fuck Mondays",
    "This bitch of a printer jammed again",
    "What a fuck up by the airline",
]


def copies(count, start=0):
    when = {"created_at": "2026-05-04T08:30:00Z"}
    return [dated(f"n{n}", RUMOR, author=f"n{n}") | when for n in range(start, start + count)]


def checked(store, tmp_path, rating, name="one"):
    claim = "The Varrow dam has burst, with at least 12 dead and hundreds missing"
    row = {
        "claim": claim,
        "rating": rating,
        "url": f"https://{name}.example/x",
        "date": "2026-05-04",
    }
    store.load(write_lines(tmp_path / f"{name}.jsonl", row))
    store.checker().finish()


def events(store, channel=None):
    return [message["type"].partition(".")[2] for message in store.queued(channel)]


def insults(texts, start=0, parent="root"):
    return [dated(f"i{n}", t, parent_id=parent, author=f"u{n}") for n, t in enumerate(texts, start)]


def test_one_alert_escalates_as_its_claim_grows(store):
    store.feed(*thread("a"))
    (first,) = store.rows("SELECT * FROM alerts")
    for start in range(0, 200, 20):
        store.feed(*copies(20, start))
    (last,) = store.rows("SELECT * FROM alerts")
    assert (last["id"], first["severity"], last["severity"]) == (first["id"], "medium", "high")
    assert "201 posts" in last["reason"]
    assert events(store) == ["raised", "escalated"]


def test_a_refuted_rumor_is_one_row_and_its_alert_lapses_with_the_evidence(store, tmp_path, home):
    store.feed(*thread("a"))
    checked(store, tmp_path, "false")
    holding = "SELECT kind, holds, case_id FROM alerts ORDER BY id"
    assert [tuple(row.values()) for row in store.rows(holding)] == [
        ("rumor", False, 1),
        ("refuted", True, 1),
    ]
    home.environment["RUMORWATCH_POSTGRES_URL"] = store.url
    home.run("factchecks", "remove", tmp_path / "one.jsonl")
    assert [row["holds"] for row in store.rows(holding)] == [True, False]


def test_swearing_alone_raises_nothing(store):
    store.feed(dated("root", "Good morning"), *insults(SWEARING))
    assert sum(post["abuse"] > 0.8 for post in store.posts().values()) >= 5
    assert store.rows("SELECT * FROM store.insults") == store.rows("SELECT * FROM alerts") == []
    aimed = [
        "Fuck you, you piece of shit",
        "@bo I said it, stupid cunt",
        "I hope this stupid fucking bitch dies",
    ]
    assert len(store.feed(*(dated(text, text) for text in aimed)).alerts) == 3


def test_abusive_posts_of_one_conversation_become_one_row(store):
    store.feed(dated("root", "Good morning"), *insults(INSULTS[:1]))
    assert store.case()["subject"] == "post"
    for post in insults(INSULTS, 1):
        store.feed(post)
    (alert,) = store.rows("SELECT * FROM alerts")
    assert (alert["id"], alert["subject"], store.case()["size"]) == (1, "conversation", 4)
    store.decide("abusive")
    assert store.covered() == dict.fromkeys(["i0", "i1", "i2", "i3"], False)
    store.feed(insults(["Sorry"])[0] | {"edited_at": "2026-06-01"})
    store.feed(*insults(INSULTS[:1], 9))
    assert store.case()["reopened"].startswith("More abusive posts")


def test_a_dismissed_pile_on_hides_more_of_the_same_and_nothing_worse(store):
    store.feed(dated("root", "Good morning"), *insults(["you are an idiot"] * 3))
    store.decide("harmless")
    assert store.feed(*insults(["you are an idiot"], 5)).alerts == []
    worse = "All immigrants are filthy animals and should be deported"
    assert len(store.feed(*insults([worse], 6)).alerts) == 1
    assert store.case("subject = 'conversation'")["status"] == "closed"


@pytest.mark.parametrize("cause", ["tenfold", "edited", "evidence"])
def test_a_dismissed_alert_stays_quiet_until_something_changes(store, tmp_path, cause):
    store.feed(*(posts := thread("a")))
    store.decide("harmless")
    store.feed(*copies(8), dated("reply", "Is this true?", parent_id="ac1"))
    store.feed(posts[1] | {"text": "Is it confirmed?", "edited_at": "2026-05-05"})
    assert (store.case()["status"], events(store)) == ("closed", ["raised"])
    if cause == "tenfold":
        store.feed(*copies(1, 8))
    elif cause == "edited":
        store.feed(posts[0] | {"text": f"{RUMOR}. Share this!", "edited_at": "2026-05-05"})
    else:
        checked(store, tmp_path, "false")
    assert (store.case()["status"], events(store)[-1]) == ("open", "reopened")
    assert cause in store.case()["reopened"]
    assert store.rows("SELECT * FROM training_labels") == []


def test_a_decision_covers_later_posts_that_assert_and_never_those_that_dispute(store):
    store.add_channel("hook")
    store.feed(
        *thread("a", uri="https://a.example/1"), dated("early", DENIAL) | {"created_at": None}
    )
    store.decide("false")
    (copy,) = copies(1)
    store.feed(
        copy | {"platform": "twitter", "id": "55"}, dated("late", DENIAL) | {"created_at": None}
    )
    assert (
        len({claim["claim_id"] for name, claim in store.claims().items() if "-" not in name}) == 1
    )
    assert store.covered() == {"ac1": False, "55": True}
    assert [row["id"] for row in store.rows("SELECT * FROM training_labels")] == ["ac1"]

    store.feed(
        copy | {"platform": "twitter", "id": "55", "text": DENIAL, "edited_at": "2026-05-05"}
    )
    assert store.covered() == {"ac1": False}
    store.do(deciding.undo, 1, store.case()["version"], "mod")
    assert (store.covered(), store.case()["status"]) == ({}, "open")
    told = [message for message in store.queued("hook") if "posts" in message]
    tweet = "https://x.com/i/status/55"
    assert [(m["type"], [p["uri"] for p in m["posts"]]) for m in told] == [
        ("decision.made", ["https://a.example/1"]),
        ("decision.inherited", [tweet]),
        ("decision.withdrawn", [tweet]),
        ("decision.undone", ["https://a.example/1"]),
    ]


@pytest.mark.parametrize(
    ("decision", "agrees", "differs"), [("false", "false", "true"), ("true", "true", "false")]
)
def test_contrary_evidence_reopens_a_decision_and_pages(store, tmp_path, decision, agrees, differs):
    store.add_channel("chat", "slack")
    store.feed(*thread("a"))
    store.decide(decision)
    checked(store, tmp_path, agrees)
    assert (store.case()["status"], events(store, "chat")) == ("closed", [])
    checked(store, tmp_path, differs, "two")
    assert (store.case()["status"], events(store, "chat")) == ("open", ["reopened"])


def test_what_arrives_while_a_moderator_reads_is_not_taken_as_seen(store, tmp_path):
    store.feed(*thread("a"))
    last_post = len(store.posts())
    store.feed(*copies(1))
    store.do(deciding.decide, 1, 1, "false", "", "mod", last_post)
    assert store.covered() == {"ac1": False, "n0": True}
    store.do(deciding.undo, 1, 2, "mod")
    checked(store, tmp_path, "true")
    with pytest.raises(ConflictError, match="has changed"):
        store.do(deciding.decide, 1, 3, "false", "", "mod")

    store.feed(dated("root", "Good morning"), *insults(INSULTS))
    store.feed(*insults(["I will find you and kill you"], 7))
    with pytest.raises(ConflictError, match="has changed"):
        store.do(deciding.decide, 2, 1, "harmless", "", "mod")


def test_a_confirmed_claim_raises_no_rumor_alert_while_an_edit_is_checked(store, tmp_path):
    root, *replies = thread("a")
    store.feed(root)
    checked(store, tmp_path, "true")
    store.feed(*replies, root | {"text": f"{RUMOR}.", "edited_at": "2026-05-05"})
    store.checker().finish()
    assert store.rows("TABLE alerts") == []
    store.feed(root | {"text": RUMOR.replace("12", "40"), "edited_at": "2026-05-06"})
    store.checker().finish()
    assert [alert["kind"] for alert in store.rows("TABLE alerts")] == ["rumor"]


def test_two_moderators_cannot_overwrite_each_other(store):
    store.feed(*thread("a"))
    store.do(deciding.take, 1, "ann", None)
    for step, *given in [(deciding.take, "bo", None), (deciding.decide, 1, "true", "", "bo")]:
        with pytest.raises(ConflictError, match="ann has taken"):
            store.do(step, 1, *given)
    store.do(deciding.take, 1, "bo", "ann")
    store.do(deciding.decide, 1, 1, "true", "", "bo")
    for step, *given in [(deciding.decide, "false", ""), (deciding.undo,)]:
        with pytest.raises(ConflictError, match="now decided as true"):
            store.do(step, 1, 1, *given, "ann")


@pytest.mark.parametrize(
    ("notify", "post", "pages"),
    [
        ("recent", just_now, True),
        ("recent", dated, False),
        ("recent", lambda name, text: {"id": name, "text": text}, False),
        ("recent-or-undated", lambda name, text: {"id": name, "text": text}, True),
        ("recent-or-undated", dated, False),
        ("all", dated, True),
    ],
)
def test_an_old_file_stores_its_alerts_and_pages_nobody_unless_asked(store, notify, post, pages):
    store.add_channel("chat", "slack")
    store.pipeline.process([replace(*records(post("a", INSULTS[0])), notify=notify)])
    assert [message["replayed"] for message in store.queued()] == [not pages]
    assert len(store.queued("chat")) == pages


def test_a_replayed_alert_pages_once_when_it_comes_alive(store):
    store.add_channel("chat", "slack")
    store.feed(*thread("a"))
    for name in "xy":
        store.feed(just_now(name, "Any news?", parent_id="ac1", platform="demo"))
    assert events(store, "chat") == events(store) == ["raised"]


def test_a_surge_of_volume_or_of_stance_is_one_alert(store):
    def day(start, quiet, then):
        posts = [(start + n / 10, "I love the new tram line!") for n in range(quiet)]
        posts += [(start + 6 + n / 100, text) for n, text in enumerate(then)]
        store.feed(*(dated(str(hours), text, hours) for hours, text in posts))
        store.rereader().finish()
        return [row["rule"] for row in store.rows("SELECT rule FROM alerts ORDER BY id")]

    store.watch("tram line")
    assert day(0, 40, ["I love the new tram line!"] * 18 + ["Good morning"] * 40) == []
    assert day(100, 40, ["The tram line is a disaster."] * 18) == ["stance-surge"]
    assert day(200, 25, ["I love the new tram line!"] * 60) == ["stance-surge", "volume-surge"]
    assert (
        "60 posts took a side on tram line"
        in store.rows("SELECT * FROM alerts WHERE id = 2")[0]["reason"]
    )
