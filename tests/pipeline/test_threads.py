from hypothesis import given
from hypothesis import strategies as st
from support import conversations, records

from rumorwatch.pipeline import intake, threads


def read(*posts):
    return intake.changes(intake.read_batch(records(*posts)), {})[0]


def walk_up(post, posts):
    while post and not post.conversation_id:
        post = posts.get(post.parent)
    return post and post.conversation_id


@given(st.integers(0, 1_000), st.randoms())
def test_a_reply_is_in_the_conversation_of_its_nearest_placed_ancestor(seed, chance):
    given_posts = conversations(4, seed)
    chance.shuffle(given_posts)
    posts = read(*given_posts)
    placed = {key: post.conversation_id for key, post in threads.place(posts, {}).items()}
    assert placed == {key: walk_up(post, posts) for key, post in posts.items()}


def test_a_cycle_is_left_unplaced():
    posts = read(
        {"id": "a", "parent_id": "b", "text": ""}, {"id": "b", "parent_id": "a", "text": ""}
    )
    assert [post.conversation_id for post in threads.place(posts, {}).values()] == [None, None]


@given(st.permutations(["m", "b", "thread"]))
def test_the_root_is_the_same_in_any_order(ids):
    def root(names):
        roots = {}
        for name in names:
            posts = read({"id": name, "conversation_id": "thread", "text": ""})
            roots = threads.choose_roots(posts.values(), roots)
        return roots["unknown", "thread"]

    assert root(ids) == "thread"
    assert root(name for name in ids if name != "thread") == "b"


@given(st.permutations([("first", None), ("second", "2024-01-01"), ("first", "2024-01-02")]))
def test_the_latest_edit_wins_in_any_order(versions):
    (post,) = read(*({"id": "1", "text": t, "edited_at": at} for t, at in versions)).values()
    assert (post.text, post.edited_at.day) == ("first", 2)
