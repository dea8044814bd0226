"""Posts into claims, on a real Postgres with the shipped models."""

import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from stores import RECOUNT_CLAIMS
from support import NOON, dated, records, thread

from rumorwatch.store import claims as claim_rows
from rumorwatch_models.sets.written import Patterns

DAM = "BREAKING: the Varrow dam has burst, police say"


def groups(claim_ids):
    found = defaultdict(set)
    for name, claim in claim_ids:
        if claim:
            found[claim].add(name)
    return sorted(map(sorted, found.values()))


def stored_groups(store):
    return groups((name, claim["claim_id"]) for name, claim in store.claims().items())


def reports(count, seed):
    chance, texts = random.Random(seed), Patterns("everyday").write("statement", 5 * count)
    return [
        dated(str(n), chance.choice(texts), n, author=chance.choice([None, *"abcde"]))
        for n in range(count)
    ]


def test_paraphrases_copies_and_links_join_one_claim_and_other_reports_do_not(store):
    link = "https://news.example/varrow"
    store.feed(dated("first", f"{DAM} {link}", author="a"))
    store.feed(
        dated("reworded", "Police confirm that the dam at Varrow has burst", 0.1, author="b"),
        dated("repost", f"RT @a: {DAM}", 0.2, author="b"),
        dated("link", f"oh no {link}?utm_source=x", 0.3, author="c", platform="other"),
        dated("same blog", f"The senate passed a tax cut of 4 percent {link}", 0.4),
        dated("chat", "oh no"),
        dated("elsewhere", "BREAKING: the Kessock dam has burst, police say", 0.5),
    )
    together = ["first", "link", "repost", "reworded"]
    assert stored_groups(store) == [["elsewhere"], together, ["same blog"]]
    claim = store.claims()["first"]
    assert (claim["posts"], claim["authors"], claim["speed"]) == (4, 3, 4)
    assert (claim["first_seen_at"], claim["first_post_id"]) == (NOON, "first")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "denial", ["Dara Quill is not dead, it's a hoax", "Dara Quill has not died"]
)
def test_a_denial_joins_the_claim_on_the_other_side_whichever_comes_first(store, denial, order):
    posts = [
        dated("says", "Dara Quill is dead"),
        dated("denies", denial),
    ]
    for post in posts[::order]:
        store.feed(post)
    claims = store.claims()
    assert (claims["says"]["side"], claims["denies"]["side"]) == ("asserts", "disputes")
    assert claims["denies"]["text"] == "Dara Quill is dead"
    assert (claims["says"]["asserting"], claims["says"]["disputing"]) == (1, 1)


def test_another_toll_and_a_report_of_another_month_are_other_claims(store):
    toll, lasting = "{} dead in Lyon factory fire", "Wind farms cause cancer, a study shows"
    store.feed(
        *(dated(f"toll {n}", toll.format(n)) for n in (2, 12)),
        dated("next month", toll.format(2), 720),
        *(dated(f"lasting {hours}", lasting, hours) for hours in (0, 720)),
    )
    assert stored_groups(store) == [
        ["lasting 0", "lasting 720"],
        ["next month"],
        ["toll 12"],
        ["toll 2"],
    ]


def test_a_vague_first_post_does_not_join_events_of_two_places(store):
    places = ("", " in Lyon", " in Madrid")
    store.feed(
        *(
            dated(str(n), f"5 dead after explosion at a chemical plant{p}")
            for n, p in enumerate(places)
        )
    )
    assert stored_groups(store) == [["0", "1"], ["2"]]


def test_sharing_the_link_of_a_denial_asserts_nothing(store):
    link = "https://checks.example/quill"
    store.feed(
        dated("no", f"Dara Quill is not dead, it's a hoax {link}"),
        dated("see", f"read this {link}"),
    )
    assert [claim["side"] for claim in store.claims().values()] == ["disputes"]


def test_speed_is_by_event_time_and_leaves_out_undated_and_future_posts(store):
    store.feed(*(dated(str(hours), DAM, hours) for hours in (5, 4.5, 0, 3.9)))
    store.feed({"id": "undated", "text": DAM}, dated("future", DAM, 24 * 365 * 50))
    claim = store.claims()["0"]
    assert (claim["posts"], claim["speed"]) == (6, 2)
    assert (claim["first_seen_at"], claim["last_seen_at"]) == (NOON, NOON + timedelta(hours=5))
    hours = store.rows("SELECT extract(hour FROM hour) h, asserting FROM claim_hours ORDER BY 1")
    assert [tuple(row.values()) for row in hours] == [(12, 1), (15, 1), (16, 1), (17, 1), (None, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_a_replay_in_other_batches_and_label_give_the_same_claims(store, seed):
    posts, chance, at = reports(120, seed), random.Random(seed), 0
    while at < len(posts):
        store.feed(*posts[at : (at := at + chance.choice([1, 7, 40]))])
    labelled = store.label(posts)
    assert stored_groups(store) == groups((each.post.id, each.claim_id) for each in labelled)
    assert max(map(len, stored_groups(store))) > 1
    assert {name: claim["side"] for name, claim in store.claims().items()} == {
        each.post.id: each.claim_side for each in labelled if each.claim_id
    }
    assert store.rows(RECOUNT_CLAIMS) == []


def test_two_workers_that_both_found_nothing_make_one_claim(store, monkeypatch):
    posts = [dated("a", DAM), dated("b", "Police confirm that the dam at Varrow has burst")]
    both_searched, near = threading.Barrier(2, timeout=30), claim_rows.near
    monkeypatch.setattr(claim_rows, "near", lambda *given: (near(*given), both_searched.wait())[0])
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda post: store.another_worker().process(records(post)), posts))
    assert stored_groups(store) == [["a", "b"]]


@pytest.mark.parametrize("seed", range(2))
def test_sums_stay_true_and_no_claim_keeps_words_that_were_edited_away(store, seed):
    posts, chance = reports(60, seed), random.Random(seed)
    store.feed(*posts)
    for day in range(1, 6):
        texts = [chance.choice(posts)["text"] for _ in range(8)] + ["never mind"] * 4
        edited = zip(chance.sample(posts, len(texts)), texts, strict=True)
        store.feed(
            *(post | {"text": text, "edited_at": f"2026-04-0{day}"} for post, text in edited)
        )
        assert store.rows(RECOUNT_CLAIMS) == []
    kept = """SELECT id, text FROM store.claims WHERE text IS NOT NULL
              EXCEPT SELECT claim_id, text FROM claim_posts"""
    assert store.rows(kept) == []
    store.checker().finish()
    assert store.rows("SELECT * FROM store.checks") == []


def test_a_claim_has_one_alert_and_its_crowd_over_all_its_conversations(store):
    assert [len(store.feed(*thread(name, name)).alerts) for name in "abc"] == [1, 0, 0]
    claim = store.claims()["ac1"]
    talk = store.rows("SELECT sum(replies) r, sum(denies + queries) d FROM conversations")[0]
    assert (claim["replies"], claim["doubting"]) == (talk["r"], talk["d"])
    hourly = "SELECT sum(replies) r, sum(doubting) d FROM claim_hours WHERE claim_id = {claim_id}"
    assert store.rows(hourly.format(**claim)) == [talk]


def test_an_alerted_root_keeps_a_claim_through_edits(store):
    root, *_ = posts = thread("a", "a")
    store.feed(*posts)
    before = store.claims()[root["id"]]["claim_id"]
    assert not store.feed(root | {"text": f"{root['text']}.", "edited_at": "2026-06-01"}).alerts
    assert store.claims()[root["id"]]["claim_id"] == before
    store.feed(root | {"text": "never mind", "edited_at": "2026-06-02"})
    assert store.claims()[root["id"]]["text"] == "never mind"


def test_risk_is_the_sum_of_its_parts_and_each_follows_its_own_sign(store):
    def parts():
        claim = store.claims()["0"]
        found = {name: claim[f"risk_{name}"] for name in ("rumor", "spread", "dispute", "verdict")}
        assert claim["risk"] == pytest.approx(sum(found.values()))
        return found

    store.feed(dated("0", DAM, author="0"))
    alone = parts()
    assert alone["rumor"] > alone["spread"] == alone["dispute"] == alone["verdict"] == 0
    store.feed(*(dated(str(n), DAM, author=str(n)) for n in range(1, 10)))
    assert parts() == pytest.approx(alone | {"spread": 0.1})
    store.feed(dated("no", "The Varrow dam has not burst, police say"))
    assert parts()["dispute"] == pytest.approx(0.02)


def test_claims_are_indexed_again_for_another_encoder(store):
    store.feed(dated("a", DAM))
    store.rows("UPDATE store.claim_vectors SET encoder = 'other', vector = vector - vector")
    store.another_worker().process(
        records(dated("b", "Police confirm the dam at Varrow has burst"))
    )
    assert stored_groups(store) == [["a", "b"]]
