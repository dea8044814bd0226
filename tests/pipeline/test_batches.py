"""The pipeline on a real Postgres, with the shipped models."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from stores import RECOUNT, shuffled_batches
from support import DEMO_POSTS, conversations, records

from rumorwatch.errors import UserError
from rumorwatch.store import outbox
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import connect


@pytest.mark.parametrize("seed", range(4))
def test_labels_do_not_depend_on_the_order_of_arrival(store, seed):
    posts = conversations(25, seed)
    for batch in shuffled_batches(posts, seed):
        store.feed(*batch)
    store.assert_holds(posts)


@pytest.mark.parametrize("seed", range(2))
def test_workers_racing_on_the_same_posts_count_each_once(store, seed):
    posts = conversations(25, seed)

    def work(order):
        worker = store.another_worker()
        batches = shuffled_batches(posts[order % 2 :: 2], order)
        return sum(worker.process(records(*batch)).new for batch in batches)

    with ThreadPoolExecutor(4) as workers:
        assert sum(workers.map(work, range(4))) == len(posts)
    store.assert_holds(posts)


def test_a_reply_and_its_parent_that_commit_unseen_by_each_other_are_joined(store, monkeypatch):
    posts = [{"id": "root", "text": "A claim"}, {"id": "reply", "parent_id": "root", "text": "No"}]
    workers = [store.another_worker() for _ in posts]
    for worker in workers:
        worker.process([])
    both_writing, insert = threading.Barrier(2, timeout=30), post_rows.insert
    monkeypatch.setattr(post_rows, "insert", lambda *given: (both_writing.wait(), insert(*given)))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda worker, post: worker.process(records(post)), workers, posts))
    assert store.posts()["reply"]["conversation_id"] == "root"
    store.assert_holds(posts)


def test_feeding_again_changes_no_row_and_encodes_nothing(store, monkeypatch):
    posts = [*DEMO_POSTS, *conversations(10), b"broken"]
    store.feed(*posts)
    before = store.row_versions()
    monkeypatch.setattr(store.models, "encode", None)
    outcome = store.feed(*posts)
    assert (outcome.new, outcome.unchanged, outcome.alerts) == (0, len(posts) - 1, [])
    assert store.row_versions() == before


def test_a_late_root_gives_stance_without_encoding_the_replies_again(store, monkeypatch):
    store.feed({"id": "2", "parent_id": "1", "text": "Is this true?"})
    waiting = store.posts()["2"]
    assert (waiting["stance"], waiting["stance_reason"]) == (None, "root_unknown")
    assert waiting["topic"]
    encoded, encode = [], store.models.encode
    monkeypatch.setattr(store.models, "encode", lambda t: encoded.extend(t) or encode(t))
    store.feed({"id": "1", "text": "The bridge has collapsed, reports say"})
    assert encoded == ["The bridge has collapsed, reports say"]
    assert (store.posts()["2"]["stance"], store.posts()["2"]["stance_reason"]) == ("query", None)


def test_a_long_chain_that_arrives_backwards_is_placed(store):
    posts = [{"id": n, "parent_id": n - 1 if n else None, "text": "ok"} for n in range(2_500)]
    store.feed(*posts[:0:-1])
    store.feed(posts[0])
    assert store.rows("SELECT posts FROM conversations") == [{"posts": 2_500}]
    assert store.rows(RECOUNT) == []


def test_ids_are_unique_only_within_a_platform(store):
    store.feed(
        {"platform": "a", "id": "1", "text": "one"},
        {"platform": "b", "id": "1", "text": "another"},
        {"platform": "c", "id": "2", "parent_id": "1", "text": "a reply to neither"},
    )
    found = store.rows("SELECT platform, conversation_id FROM labeled_posts ORDER BY 1")
    assert [tuple(row.values()) for row in found] == [("a", "1"), ("b", "1"), ("c", None)]


def test_an_edit_relabels_the_post_and_its_replies(store):
    store.feed(*DEMO_POSTS)
    edits = [
        post | {"text": "What a lovely morning", "edited_at": "2030-01-01"}
        for post in DEMO_POSTS
        if post["id"] in ("c1", "c3-2")
    ]
    assert store.feed(*edits).updated == 2
    store.feed(*DEMO_POSTS)
    store.assert_holds(DEMO_POSTS + edits)


def test_vectors_of_another_encoder_are_never_used(store):
    store.feed(*DEMO_POSTS[:20])
    store.rows("UPDATE store.post_vectors SET encoder = 'other', vector = '[1, 2]'")
    store.feed(*DEMO_POSTS[20:])
    store.assert_holds(DEMO_POSTS)


def test_bad_records_are_kept_with_reason_and_position_and_stop_nothing(store):
    long = "word " * 150_000
    outcome = store.feed(
        b"{broken\0\xff",
        {"id": "empty", "text": ""},
        {"id": "odd", "text": "a\0\ud800", "created_at": "0000-00-00", "author": "\0"},
        {"text": "no id"},
        {"id": "long", "text": long},
        {"id": "empty", "text": "the same id again"},
        {"id": "\\N", "text": "\\.\n\t'); DROP TABLE store.posts; --"},
    )
    assert (outcome.new, outcome.undated, len(outcome.letters)) == (4, 1, 3)
    assert {key: row["text"] for key, row in store.posts().items()} == {
        "empty": "",
        "odd": "a\ufffd\ufffd",
        "long": long,
        "\\N": "\\.\n\t'); DROP TABLE store.posts; --",
    }
    letters = store.rows("SELECT * FROM dead_letters ORDER BY position")
    assert [letter["position"] for letter in letters] == [1, 4, 6]
    assert (letters[1]["reason"], letters[1]["record"]) == ("no id", '{"text": "no id"}')
    assert "already held" in letters[2]["reason"]


def test_a_disputed_rumor_raises_one_alert_and_everyday_talk_none(store):
    for post in DEMO_POSTS:
        store.feed(post)
    alerts = store.rows("SELECT post_id AS root_id, kind, claim_id FROM alerts ORDER BY 1")
    assert [(a["root_id"], a["kind"]) for a in alerts] == [(c, "rumor") for c in ("c1", "c3", "c6")]
    assert [store.posts()[a["root_id"]]["claim_id"] for a in alerts] == [
        a["claim_id"] for a in alerts
    ]


def test_an_alert_stays_in_the_outbox_until_it_is_sent(store):
    raised, sent = store.feed(*DEMO_POSTS).alerts, []

    def fail(messages):
        sent.append(messages)
        raise OSError

    with pytest.raises(OSError), store.pipeline.database.transaction() as db:  # noqa: PT011
        outbox.publish(db, fail)
    with store.pipeline.database.transaction() as db:
        assert outbox.publish(db, sent.append) == len(raised) == 3
        assert outbox.publish(db, sent.append) == 0
    assert sent[0] == sent[1]
    assert not any(post["text"] in str(sent) for post in DEMO_POSTS)


def test_a_database_of_a_newer_version_is_left_alone(store):
    connect(store.url).close()
    store.rows("INSERT INTO store.migrations VALUES (9999)")
    with pytest.raises(UserError, match="newer Rumorwatch"):
        connect(store.url)
