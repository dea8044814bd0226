"""Which conversation a post is in, and which post is its root.

Both follow from the set of posts alone, whatever order they came in.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rumorwatch.posts import Key, Post


def place(posts: Mapping[Key, Post], known: Mapping[Key, Post]) -> dict[Key, Post]:
    """Gives each reply that names no conversation that of its parent, in `posts` or `known`."""
    placed = dict(posts)
    waiting: defaultdict[Key, list[Post]] = defaultdict(list)
    for post in posts.values():
        if post.conversation_id is None and post.parent:
            waiting[post.parent].append(post)
    parents = [parent for key in waiting if (parent := posts.get(key) or known.get(key))]
    while parents:
        parent = parents.pop()
        if parent.conversation_id:
            for child in waiting.pop(parent.key, ()):
                placed[child.key] = replace(child, conversation_id=parent.conversation_id)
                parents.append(placed[child.key])
    return placed


def choose_roots(posts: Iterable[Post], roots: Mapping[Key, str]) -> dict[Key, str]:
    """Each conversation's root id, given the roots so far and more posts.

    The post that the conversation is named after is its root. Failing that it is the post with no
    parent, and should there be several, the one with the first id.
    """
    chosen = dict(roots)
    for post in posts:
        name = post.conversation_id
        if name and (post.parent_id is None or post.id == name):
            rivals = (post.id, chosen.get((post.platform, name), post.id))
            chosen[post.platform, name] = name if name in rivals else min(rivals)
    return chosen
