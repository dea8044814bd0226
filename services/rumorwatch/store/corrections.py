"""Moderators' corrections of labels. Each holds until its post is edited."""

from collections.abc import Collection

from rumorwatch.posts import Key
from rumorwatch.store.database import Connection, columns
from rumorwatch.store.posts import BY_KEY


def find(db: Connection, posts: Collection[Key]) -> dict[Key, dict[str, str]]:
    """For each corrected post, the value of each label that the pipeline would overwrite."""
    query = f"""SELECT p.platform, p.id, json_object_agg(c.label, c.value)
                FROM {BY_KEY} JOIN store.corrections c ON c.post = p.number
                WHERE c.target IS NULL GROUP BY 1, 2"""
    return {row[:2]: row[2] for row in db.execute(query, columns(posts, 2))} if posts else {}


def save(
    db: Connection, post: int, label: str, target: int | None, value: str, moderator: str
) -> None:
    db.execute(
        """INSERT INTO store.corrections (post, label, target, value, moderator)
           VALUES (%s, %s, %s, %s, %s) ON CONFLICT (post, label, target) DO UPDATE
           SET value = excluded.value, moderator = excluded.moderator, corrected_at = now()""",
        [post, label, target, value, moderator],
    )


def forget(db: Connection, posts: Collection[Key]) -> None:
    if posts:
        query = (
            f"DELETE FROM store.corrections WHERE post = ANY(ARRAY(SELECT number FROM {BY_KEY}))"
        )
        db.execute(query, columns(posts, 2))
