"""Stance toward watched targets, on a real Postgres."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from stores import shuffled_batches
from support import DEMO_POSTS, eventually

from rumorwatch.store import posts as post_rows
from rumorwatch.store import target_stances as queue

TRAM = "the tram"
PRAISE = {"id": "praise", "text": "I love the tram, it is wonderful"}
BLAME = {"id": "blame", "text": "The tram is a useless waste of money"}
CHAT = {"id": "chat", "text": "My sourdough finally rose"}


def sides(store):
    return {key: row["targets"] for key, row in store.posts().items()}


@pytest.mark.parametrize("seed", range(2))
def test_stances_do_not_depend_on_when_a_target_was_added(store, seed, monkeypatch):
    monkeypatch.setattr("rumorwatch.pipeline.rereading._POSTS_A_SCAN", 7)
    posts, targets = [*DEMO_POSTS, PRAISE, BLAME], [TRAM, "Varrow", "Atheism"]
    waiting = iter(targets)
    with store.rereader().in_background():
        for batch in shuffled_batches(posts, seed):
            if target := next(waiting, None):
                store.watch(target)
            store.feed(*batch)
        store.rereader().finish()
    store.assert_holds(posts, targets)
    assert {found[TRAM] for found in sides(store).values()} == {"favor", "against", "none"}


def test_labelling_never_asks_the_pair_model_and_only_posts_about_a_target_wait(store, monkeypatch):
    store.watch(TRAM)
    monkeypatch.setattr(store.models, "reread", None)
    store.feed(PRAISE, CHAT, {"id": "empty", "text": ""})
    assert sides(store) == {"praise": {TRAM: None}, "chat": {TRAM: "none"}, "empty": {TRAM: "none"}}


def test_posts_older_than_was_asked_for_have_no_stance_until_more_is_asked(store):
    for post in (PRAISE, BLAME, CHAT):
        store.feed(post)
    assert store.watch(TRAM, recent=2)
    store.rereader().finish()
    assert sides(store) == {"praise": {}, "blame": {TRAM: "against"}, "chat": {TRAM: "none"}}
    assert not store.watch("The Tram", recent=3)
    store.rereader().finish()
    assert sides(store)["praise"] == {TRAM: "favor"}


def test_a_target_added_while_a_batch_is_being_written_covers_that_batch(store, monkeypatch):
    store.feed(CHAT)
    writing, go_on, insert = threading.Event(), threading.Event(), post_rows.insert
    monkeypatch.setattr(post_rows, "insert", lambda *a: (insert(*a), writing.set(), go_on.wait(30)))
    with ThreadPoolExecutor(2) as threads:
        batch = threads.submit(store.feed, PRAISE)
        writing.wait(30)
        added = threads.submit(store.watch, TRAM)
        eventually(lambda: added.done() or store.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))
        go_on.set()
    assert (batch.result().new, added.result()) == (1, True)
    store.rereader().finish()
    assert sides(store)["praise"] == {TRAM: "favor"}


def test_an_answer_on_text_that_was_edited_meanwhile_is_dropped(store, monkeypatch):
    store.watch(TRAM)
    store.feed(PRAISE)
    reread = store.models.reread

    def edit_first(*given):
        store.feed(PRAISE | {"text": BLAME["text"], "edited_at": "2030-01-01"})
        return reread(*given)

    monkeypatch.setattr(store.models, "reread", edit_first)
    store.rereader().finish()
    assert sides(store) == {"praise": {TRAM: "against"}}


def test_the_work_of_a_dead_reader_is_taken_over_once_its_lease_ends(store):
    store.watch(TRAM)
    store.feed(PRAISE)
    store.feed(BLAME)
    with store.connection().transaction() as db:
        (job,) = queue.lease(db, 1, queue.EVERY_POST, newest=True)
    assert job.post == ("unknown", "blame")
    assert store.rereader().step()
    assert sides(store) == {"praise": {TRAM: "favor"}, "blame": {TRAM: None}}
    store.rows("UPDATE store.target_stances SET leased_until = leased_until - interval '1 minute'")
    assert store.rereader().step()
    assert sides(store)["blame"] == {TRAM: "against"}
