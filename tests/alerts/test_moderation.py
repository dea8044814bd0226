"""Merging, splitting and typing in claims, adding evidence, and correcting labels."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from stores import RECOUNT, RECOUNT_CLAIMS, shuffled_batches
from support import DEMO_POSTS, INSULTS, RUMOR, dated, records, thread, write_lines

from rumorwatch.errors import ContentionError, UserError
from rumorwatch.library.evidence import Evidence
from rumorwatch.moderation import deciding
from rumorwatch.moderation.claims import CONSOLE, ClaimEditor
from rumorwatch.moderation.corrections import VALUES, correct

MAYOR = "Unconfirmed: the mayor of Port Ellery has been arrested at the airport, witnesses claim"
OTHER_TOLL = "Reports: the Varrow dam has burst, 40 dead, police sources say"
NO_OTHER_TOLL = "It is not true that the Varrow dam has burst with 40 dead, police say"

# A closed claim's decision covers the posts that assert it, and no decision covers any other.
MISCOVERED = """
    (SELECT m.post FROM store.members m
     JOIN store.cases c ON (c.ref, c.subject) = (m.claim, 'claim')
     WHERE c.status = 'closed' AND m.side = 'asserts' EXCEPT SELECT post FROM store.decided_posts)
    UNION ALL
    (SELECT post FROM (SELECT k.post, d.case_id FROM store.decided_posts k
                       JOIN store.decisions d ON d.id = k.decision
                       EXCEPT SELECT post, case_id FROM store.case_posts) stray)"""


@pytest.fixture
def editor(store):
    return ClaimEditor(store.models, store.matcher, store.alerter)


def claim_of(store, name):
    return store.claims()[name]["claim_id"]


def fix(store, name, label, value, target=None):
    store.do(correct, store.pipeline, store.number(name), label, value, target, "mod")


def test_a_merge_keeps_one_alert_the_decision_and_the_way_in_for_both_wordings(store, editor):
    store.feed(
        *(dated(f"{t[0]}{n}", t, author=str(n)) for t in (RUMOR, OTHER_TOLL) for n in range(2))
    )
    store.decide("false", "ref = 2")
    assert store.do(editor.merge, [2, 1], "mod") == 1
    store.feed(dated("later", "Police sources: 40 dead after the Varrow dam has burst"))
    assert [(a["claim_id"], a["decision"]) for a in store.rows("SELECT * FROM alerts")] == [
        (1, "false")
    ]
    assert store.covered() == {"R0": False, "R1": False, "B0": True, "B1": True, "later": True}
    assert [(c["claim_id"], c["posts"]) for c in store.rows("SELECT * FROM claims")] == [(1, 5)]


def test_claims_that_were_decided_differently_go_back_to_the_queue_when_merged(store, editor):
    store.feed(
        *(dated(f"{t[0]}{n}", t, author=str(n)) for t in (RUMOR, OTHER_TOLL) for n in range(2))
    )
    store.decide("false", "ref = 1")
    store.decide("true", "ref = 2")
    store.do(editor.merge, [1, 2], "mod")
    assert (store.case()["status"], store.rows("SELECT * FROM training_labels")) == ("open", [])
    store.decide("misleading")
    assert {row["value"] for row in store.rows("SELECT * FROM training_labels")} == {"misleading"}


def test_a_denial_that_is_merged_in_disputes_and_is_not_covered(store, editor):
    store.feed(
        *(dated(f"a{n}", RUMOR, author=str(n)) for n in range(2)), dated("no", NO_OTHER_TOLL)
    )
    store.decide("false")
    store.do(editor.merge, [claim_of(store, "no"), 1], "mod")
    assert (store.claims()["no"]["side"], "no" in store.covered()) == ("disputes", False)


def test_a_post_that_is_taken_out_stays_out_with_its_copies(store, editor):
    own = "Police sources say the Varrow dam has burst, with at least 12 dead"
    store.feed(dated("out", own, author="1"), dated("in", RUMOR, author="2"))
    store.decide("false")
    new = store.do(editor.take_out, 1, store.number("out"), "mod")
    store.feed(dated("copy", own), dated("out", RUMOR, edited_at="2026-06-01"))
    assert [claim_of(store, name) for name in ("in", "out", "copy")] == [1, new, new]
    assert (store.claims()["in"]["text"], store.covered()) == (RUMOR, {"in": False})


def test_a_post_that_was_taken_out_and_is_edited_into_a_denial_is_released(store, editor):
    store.feed(dated("in", RUMOR), dated("out", RUMOR))
    new = store.do(editor.take_out, 1, store.number("out"), "mod")
    store.do(editor.open_case, new, "mod")
    store.decide("false", f"ref = {new}")
    store.feed(dated("out", "Correction: the Varrow dam has not burst", edited_at="2026-06-01"))
    assert (store.claims()["out"]["side"], store.covered()) == ("disputes", {})


def test_correcting_the_side_of_the_post_that_words_a_claim_inverts_no_other(store):
    store.feed(dated("sarcastic", RUMOR))
    fix(store, "sarcastic", "side", "disputes")
    store.feed(
        dated("earnest", "Police sources say the Varrow dam has burst, with at least 12 dead")
    )
    assert [store.claims()[name]["side"] for name in ("sarcastic", "earnest")] == [
        "disputes",
        "asserts",
    ]


def test_evidence_on_the_words_of_a_merged_claim_reaches_the_one_it_joined(store, editor, tmp_path):
    store.feed(dated("a", MAYOR), dated("b", RUMOR))
    store.do(editor.merge, [1, 2], "mod")
    row = {
        "claim": "The Varrow dam has burst, with at least 12 dead",
        "rating": "false",
        "date": "2026-03-10",
    }
    store.load(write_lines(tmp_path / "checks.jsonl", row))
    store.checker().finish()
    assert store.rows("SELECT kind, claim_id FROM alerts WHERE holds") == [
        {"kind": "refuted", "claim_id": 1}
    ]


def test_a_typed_claim_finds_its_posts_past_and_future(store, editor):
    store.feed(dated("past", MAYOR), dated("other", RUMOR))
    words = "The mayor of Port Ellery was arrested at the airport"
    same = [claim for claim, is_same in store.do(editor.similar, words).items() if is_same]
    typed = store.do(editor.type_in, words, same, "mod")
    store.feed(
        dated("future", "Police have arrested Port Ellery's mayor at the airport!", hours=500)
    )
    assert {name for name, c in store.claims().items() if c["claim_id"] == typed} == {
        "past",
        "future",
    }
    assert (store.claims()["future"]["text"], store.case()["ref"]) == (words, typed)


def test_added_evidence_gives_a_verdict_that_no_search_replaces(store, editor):
    store.feed(*thread("a"))
    entry = Evidence(
        CONSOLE, False, "The valley is flooded", url="https://a.example/1", rating="false"
    )
    number = store.do(editor.add_evidence, 1, entry, "mod")
    store.checker().finish()
    assert store.claims()["ac1"]["verdict"] == "refutes"
    assert [alert["kind"] for alert in store.rows("SELECT * FROM alerts WHERE holds")] == [
        "refuted"
    ]
    store.do(editor.remove_evidence, number, "mod")
    assert store.claims()["ac1"]["verdict"] is None


def test_a_correction_moves_the_counts_and_holds_until_the_post_is_edited(store):
    store.feed(*(posts := thread("a")))
    before = store.claims()["ac1"]["doubting"]
    fix(store, "ac1-2", "stance", "deny")
    fix(store, "ac1", "rumor", "no")
    assert store.claims()["ac1"]["doubting"] == before + 1
    store.feed(dated("more", "Really?", parent_id="ac1", platform="demo"))
    assert (store.posts()["ac1"]["rumor"], store.rows("SELECT holds FROM alerts")) == (
        0,
        [{"holds": False}],
    )
    store.feed(posts[0] | {"text": f"{RUMOR}!", "edited_at": "2026-06-01"})
    assert store.posts()["ac1-2"]["stance"] == "deny"
    assert store.posts()["ac1"]["rumor"] > 0.8
    (label,) = store.rows("SELECT id, label, value FROM training_labels")
    assert tuple(label.values()) == ("ac1-2", "stance", "deny")


def test_a_corrected_side_toward_a_target_is_counted_and_not_read_again(store):
    store.watch("tram line")
    store.feed(dated("a", "I love the new tram line!"))
    fix(store, "a", "target", "against", 1)
    store.rereader().finish()
    assert store.posts()["a"]["targets"] == {"tram line": "against"}
    counts = store.rows("SELECT unread, favor, against FROM store.target_counts")
    assert counts == [{"unread": 0, "favor": 0, "against": 1}]


@pytest.mark.parametrize("seed", range(3))
def test_counts_and_coverage_stay_true_whatever_moderators_and_authors_do(store, editor, seed):
    chance = random.Random(seed)
    texts = [
        RUMOR,
        OTHER_TOLL,
        NO_OTHER_TOLL,
        MAYOR,
        *INSULTS,
        *(p["text"] for p in DEMO_POSTS[1:8]),
    ]
    posts = [dated("0", RUMOR, author="0")]
    store.add_channel("hook")
    store.feed(*posts)

    def some(query):
        return chance.choice(store.rows(f"{query} ORDER BY 1") or [{"id": 1, "version": 1}])

    def write():
        parent = chance.choice([None, chance.choice(posts)["id"]])
        posts.append(
            dated(
                str(len(posts)),
                chance.choice(texts),
                parent_id=parent,
                author=str(chance.randrange(9)),
            )
        )
        store.feed(posts[-1])

    def edit():
        store.feed(
            chance.choice(posts)
            | {"text": chance.choice(texts), "edited_at": f"{2030 + step}-01-01"}
        )

    def decide():
        case = some("SELECT id, version FROM store.cases")
        decision = chance.choice(["false", "true", "harmless", "abusive", "investigating"])
        store.do(deciding.decide, case["id"], case["version"], decision, "", "mod")

    def undo():
        store.do(deciding.undo, *some("SELECT id, version FROM store.cases").values(), "mod")

    def merge():
        store.do(editor.merge, [some("SELECT id FROM store.claims")["id"] for _ in range(2)], "mod")

    def split():
        member = some("SELECT post AS id, claim AS version FROM store.members")
        store.do(editor.take_out, member["version"], member["id"], "mod")

    def relabel():
        label = chance.choice(["stance", "abuse", "rumor", "side"])
        fix(store, chance.choice(posts)["id"], label, chance.choice(VALUES[label]))

    for step in range(70):  # noqa: B007
        with suppress(UserError):
            chance.choice(
                [write] * 6 + [edit, decide] * 2 + [undo, merge, split, relabel, relabel]
            )()
        assert store.rows(MISCOVERED) == []
    assert store.rows(RECOUNT) == store.rows(RECOUNT_CLAIMS) == []
    assert (
        store.rows(
            "SELECT FROM alerts WHERE claim_id > 0 GROUP BY claim_id, kind HAVING count(*) > 1"
        )
        == []
    )

    # A receiver that applies the messages in order ends with what the database holds.
    held = set()
    for message in store.queued("hook"):
        named = {(message["decision_id"], post["id"]) for post in message.get("posts", ())}
        held = (
            held | named
            if message["type"] in ("decision.made", "decision.inherited")
            else held - named
        )
    assert held == {
        tuple(row.values()) for row in store.rows("SELECT decision_id, id FROM decided_posts")
    }
    assert len(store.rows("SELECT DISTINCT action FROM audit_log")) >= 3


def test_a_correction_that_raises_an_alert_pages_nobody(store):
    store.add_channel("chat", "slack")
    store.feed({"id": "a", "text": "I know where you live"})
    fix(store, "a", "abuse", "yes")
    assert (store.case()["subject"], store.queued("chat")) == ("post", [])


def test_moderators_and_workers_at_once_leave_every_count_true(store, editor):
    posts = [post for name in "abcdefgh" for post in thread(name, name)]
    posts += [dated(f"o{n}", [OTHER_TOLL, MAYOR][n % 2], author=str(n)) for n in range(30)]
    store.feed(*thread("first"), dated("o", OTHER_TOLL))

    def work(seed):
        worker = store.another_worker()
        for batch in shuffled_batches(posts, seed):
            worker.process(records(*batch))

    def moderate(seed):
        database, chance = store.connection(), random.Random(seed)
        for _ in range(25):
            case = chance.choice(store.rows("SELECT id, version FROM store.cases ORDER BY id"))
            member = chance.choice(
                store.rows("SELECT claim, post FROM store.members ORDER BY post")
            )
            step, *given = chance.choice(
                [
                    (deciding.decide, *case.values(), "false", ""),
                    (editor.merge, [1, member["claim"]]),
                    (editor.take_out, *member.values()),
                    (correct, store.pipeline, chance.randint(1, 8), "stance", "deny", None),
                ]
            )
            with suppress(UserError, ContentionError), database.transaction() as db:
                step(db, *given, "mod")

    with ThreadPoolExecutor(4) as threads:
        for job in [threads.submit(act, seed) for act in (work, moderate) for seed in range(2)]:
            job.result()
    assert store.rows(RECOUNT) == store.rows(RECOUNT_CLAIMS) == store.rows(MISCOVERED) == []
    assert len(store.rows("TABLE audit_log")) > 10
