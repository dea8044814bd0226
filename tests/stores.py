"""A pipeline on a real Postgres, and what must be true of its tables."""

import random
from dataclasses import asdict

import psycopg
from psycopg.rows import dict_row
from support import assert_same_labels, records

from rumorwatch.pipeline import intake
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.offline import label_all
from rumorwatch.pipeline.rereading import Rereader
from rumorwatch.settings import AlertSettings
from rumorwatch.store import targets as target_rows
from rumorwatch.store.database import Database

RECOUNT = """
    SELECT conversation_id, platform, posts, supports, denies, queries, comments FROM conversations
    EXCEPT
    SELECT conversation_id, platform, count(*),
           count(*) FILTER (WHERE stance = 'support' AND NOT is_root),
           count(*) FILTER (WHERE stance = 'deny' AND NOT is_root),
           count(*) FILTER (WHERE stance = 'query' AND NOT is_root),
           count(*) FILTER (WHERE stance = 'comment' AND NOT is_root)
    FROM labeled_posts GROUP BY 1, 2"""


class Store:
    def __init__(self, url, models):
        self.url, self.models, self.opened = url, models, []
        self.pipeline = self.another_worker()

    def connection(self):
        self.opened.append(Database(lambda: self.url))
        return self.opened[-1]

    def another_worker(self):
        return Pipeline(self.connection(), self.models, AlertSettings())

    def rereader(self):
        return Rereader(self.connection(), self.models)

    def watch(self, target, recent=1_000):
        with self.connection().transaction() as db:
            return target_rows.add(db, target, recent)

    def feed(self, *posts):
        return self.pipeline.process(records(*posts))

    def rows(self, query):
        with psycopg.connect(self.url, row_factory=dict_row) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def posts(self):
        return {row["id"]: row for row in self.rows("SELECT * FROM labeled_posts")}

    def row_versions(self):
        tables = self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'store'")
        query = "SELECT xmin::text, ctid::text FROM store.{tablename} ORDER BY ctid"
        return [self.rows(query.format(**table)) for table in tables]

    def assert_holds(self, posts, targets=()):
        """The database has the labels that the same posts get all at once, and true counts."""
        read = intake.changes(intake.read_batch(records(*posts)), {})[0]
        expected = {
            post.id: {name: value for name, value in asdict(labels).items() if name != "role"}
            | {"targets": sides}
            | {"conversation_id": post.conversation_id, "rumor": root and root.rumor}
            for post, labels, root, sides in label_all(self.models, read, AlertSettings(), targets)
        }
        assert_same_labels(self.posts(), expected)
        assert self.rows(RECOUNT) == []


def shuffled_batches(posts, seed):
    chance = random.Random(seed)
    rest = chance.sample(posts, len(posts))
    while rest:
        size = chance.choice([1, 3, 20])
        yield rest[:size]
        rest = rest[size:]
