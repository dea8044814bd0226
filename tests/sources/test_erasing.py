"""Deletions, reposts and the removal of imports, on a real Postgres."""

import random

import pytest
from stores import RECOUNT, RECOUNT_CLAIMS, shuffled_batches
from support import INSULTS, RUMOR, conversations, thread

from rumorwatch.adaptation.label_files import Example
from rumorwatch.errors import NotFoundError
from rumorwatch.moderation.claims import ClaimEditor
from rumorwatch.pipeline.removal import remove_import
from rumorwatch.store import examples, imports
from rumorwatch.store.pages import queue

ROOT = {"id": "root", "text": RUMOR, "author": "ann"}


def holding(store, words):
    """The tables in which the words stand, as text or as bytes."""
    tables = store.rows("SELECT tablename AS name FROM pg_tables WHERE schemaname = 'store'")
    dumped = {
        t["name"]: str(store.rows(f"SELECT t::text FROM store.{t['name']} t")) for t in tables
    }
    return {
        name
        for name, rows in dumped.items()
        if words.lower() in rows.lower() or words.encode().hex() in rows
    }


def shape(store):
    fields = "text author deleted parent_id conversation_id stance_reason topic is_root"
    return {name: [row[each] for each in fields.split()] for name, row in store.posts().items()}


def test_a_deletion_erases_every_copy_and_keeps_the_conversation(store):
    posts, words = thread("a", platform="demo"), RUMOR[10:40]
    gone = {"platform": "demo", "id": "ac1", "deleted": True}
    store.add_channel("hook")
    store.watch(words)
    store.feed(*posts, posts[0] | {"text": f"{RUMOR} Other words"}, posts[0] | {"created_at": []})
    store.feed(b'{"id": "ac1", "text": "%b' % RUMOR.encode(), b'{"id": "kept", "text": 5}')
    store.rereader().finish()
    store.correct("ac1", "rumor", "yes")
    store.decide("false")
    store.do(examples.replace_file, "ours", [Example("rumor", None, RUMOR, "", "yes")])
    assert holding(store, words) == {
        "posts",
        "claims",
        "cases",
        "dead_letters",
        "examples",
        "targets",
    }

    assert store.feed(gone).counts["deletions"] == 1
    store.feed(*posts, posts[0] | {"edited_at": "2026-01-01"}, posts[0] | {"parent_id": []})
    assert holding(store, words) == {"targets"}
    root = store.posts()["ac1"]
    assert (root["text"], root["author"], root["rumor"], root["abuse"]) == ("", None, None, None)
    assert (root["deleted"], root["stance_reason"], root["unread"]) == (True, "deleted", False)
    for table in ("post_vectors", "target_stances", "corrections", "members"):
        assert store.rows(f"SELECT FROM store.{table} WHERE post = {root['number']}") == []
    assert (
        store.rows(
            "SELECT FROM store.claim_vectors JOIN store.claims ON id = claim AND post IS NULL"
        )
        == []
    )
    assert (
        store.rows("TABLE training_labels")
        == store.rows(RECOUNT)
        == store.rows(RECOUNT_CLAIMS)
        == []
    )
    assert store.rows("SELECT root_id, posts FROM conversations") == [
        {"root_id": "ac1", "posts": len(posts)}
    ]
    assert [row["record"] for row in store.rows("TABLE dead_letters") if row["record"]] == [
        '{"id": "kept", "text": 5}'
    ]
    # A platform that acted on the decision must not be told to take that back.
    assert "decision.withdrawn" not in str(store.queued("hook"))


def test_a_deleted_account_takes_its_posts_their_reposts_and_their_cases(store):
    insult = {"id": "insult", "text": INSULTS[0], "author": "ann"}
    copy = {"id": "copy", "text": f"RT {RUMOR}", "repost_of": "root", "author": "bob"}
    store.feed(ROOT, insult, copy, {"id": "other", "text": "Good morning", "author": "bob"})
    assert store.case()["status"] == "open"
    store.feed({"deleted_author": "ann"})
    store.feed({"id": "late", "text": "Hello", "author": "ann"}, copy | {"id": "again"})
    assert {name for name, row in store.posts().items() if row["text"]} == {"other"}
    assert (store.case()["status"], holding(store, INSULTS[0])) == ("closed", set())
    assert store.rows("TABLE store.case_sources") == store.rows("TABLE claims") == []


def test_a_pile_on_closes_when_it_is_deleted_and_hides_nothing_later(store):
    def insults(*numbers):
        return [{"id": n, "parent_id": "root", "text": INSULTS[n % 3]} for n in numbers]

    def still_open():
        return [row["subject"] for row in store.rows("TABLE alerts") if row["status"] == "open"]

    store.feed({"id": "root", "text": "Good morning"}, *insults(0, 1, 2))
    store.feed(*({"id": n, "deleted": True} for n in range(3)))
    assert still_open() == []
    store.feed(*insults(3))
    assert still_open() == ["post"]
    store.feed(*insults(4, 5))
    assert "conversation" in still_open()


def test_a_deletion_finds_a_post_by_any_edit_and_a_bad_record_by_any_author(store):
    store.feed(ROOT | {"edit_ids": ["2", "3"]}, {"text": RUMOR, "author": "José Lee"})
    store.feed({"id": 2, "deleted": True}, {"deleted_author": "José Lee"})
    assert holding(store, RUMOR[10:40]) == set()


def test_a_claim_keeps_no_vector_of_its_deleted_first_post(store):
    store.feed({"id": "denial", "text": f"It is not true that {RUMOR}"}, ROOT)
    query = "SELECT vector::text FROM store.claim_vectors"
    (before,) = store.rows(query)
    store.feed({"id": "denial", "deleted": True})
    assert store.rows(query) not in ([before], [])


@pytest.mark.parametrize("seed", range(3))
def test_posts_and_deletions_end_the_same_in_any_order(store, seed):
    chance = random.Random(seed)
    posts = [post | {"author": str(chance.randrange(9))} for post in conversations(12, seed)]
    posts += [
        {"platform": "test", "id": f"r{n}", "text": "", "repost_of": chance.choice(posts)["id"]}
        for n in range(12)
    ]
    posts += [
        {"id": p["id"], "platform": "test", "deleted": True} for p in chance.sample(posts, 12)
    ]
    posts.append({"platform": "test", "deleted_author": "3"})
    for batch in shuffled_batches(posts, seed):
        store.feed(*batch)
    store.assert_holds(posts)
    assert {name for name, row in store.posts().items() if row["deleted"]} == {
        each.post.id for each in store.label(posts) if each.post.deleted
    }


def test_a_picture_is_unread_and_a_moderator_can_still_judge_it(store):
    store.feed(
        {"id": "a", "text": ""}, {"id": "b", "text": "@ann https://t.co/x", "parent_id": "a"}
    )
    for row in store.posts().values():
        assert (row["unread"], row["stance_reason"], row["abuse"], row["rumor"]) == (
            True,
            "unread",
            None,
            None,
        )
    store.correct("a", "abuse", "yes")
    assert store.case()["subject"] == "post"


@pytest.mark.parametrize("late", [False, True])
def test_reposts_and_quotes_count_toward_the_claim_and_move_with_their_original(store, late):
    others = [
        {"id": "repost", "text": "", "repost_of": "root", "author": "bob"},
        {"id": "wow", "text": "Wow, look at this", "quote_of": "root"},
        {"id": "fake", "text": "This is fake", "quote_of": "root"},
        {"id": "echo", "text": "", "repost_of": "fake"},
    ]
    for batch in [others, [ROOT]] if late else [[ROOT], others]:
        store.feed(*batch)
    sides = dict.fromkeys(["root", "repost", "wow"], "asserts") | dict.fromkeys(
        ["fake", "echo"], "disputes"
    )
    assert {name: (row["side"], row["posts"]) for name, row in store.claims().items()} == {
        name: (side, 5) for name, side in sides.items()
    }
    assert {each.post.id: each.claim_side for each in store.label([*others, ROOT])} == sides
    assert store.posts()["repost"]["text"] == RUMOR

    store.feed({"id": "twin", "text": RUMOR})
    editor, old = ClaimEditor(store.models, store.matcher, store.alerter), store.claims()["root"]
    store.do(editor.take_out, old["claim_id"], store.number("root"), "mod")
    assert {n for n, row in store.claims().items() if row["claim_id"] == old["claim_id"]} == {
        "twin"
    }
    store.feed(ROOT | {"text": "", "edited_at": "2026-01-01"})
    assert (list(store.claims()), store.rows(RECOUNT_CLAIMS)) == (["twin"], [])


def test_an_import_is_removed_whole_and_can_be_made_again(store):
    posts = conversations(14)
    right, insult = posts[::3], {"id": "insult", "text": INSULTS[0]}
    wrong = [*posts[1::3], *right[:3], *thread("w"), insult]
    store.feed(*right, name="right")
    store.feed(*wrong, b"broken", name="wrong")
    before = shape(store)
    store.decide("abusive", f"subject = 'post' AND ref = {store.number('insult')}")
    shown = store.do(queue.cases, queue.Filters(imported="wrong", status="all"), "").items
    assert INSULTS[0] in [case.text for case in shown]
    assert store.do(queue.cases, queue.Filters(imported="right", status="closed"), "").items == []

    assert remove_import(store.pipeline, "wrong", "test") == (len(wrong) - 3, 3)
    assert {name: row["imports"] for name, row in store.posts().items()} == {
        post["id"]: ["right"] for post in right
    }
    assert (
        store.rows(RECOUNT) == store.rows(RECOUNT_CLAIMS) == store.rows("TABLE dead_letters") == []
    )
    assert (
        store.rows("SELECT FROM alerts WHERE text IS NULL") == store.rows("TABLE decisions") == []
    )
    rootless = "SELECT FROM labeled_posts JOIN conversations c USING (conversation_id)"
    assert store.rows(f"{rootless} WHERE (root_id IS NULL) <> (stance IS NULL)") == []
    assert store.do(imports.names) == ["right"]
    with pytest.raises(NotFoundError):
        remove_import(store.pipeline, "wrong", "test")
    store.feed(*wrong, name="wrong")
    assert shape(store) == before


def test_two_files_of_one_name_are_two_imports(store):
    paths = ["/a/posts.csv", "/b/posts.csv", "/a/posts.csv"]
    assert [store.do(imports.name_for, path) for path in paths] == [
        "posts.csv",
        paths[1],
        "posts.csv",
    ]
