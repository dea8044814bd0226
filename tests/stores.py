"""A pipeline on a real Postgres, and what must be true of its tables."""

import random
import threading
from dataclasses import asdict

import psycopg
from psycopg.rows import dict_row
from support import assert_same_labels, records

from rumorwatch.adaptation.rounds import run_round
from rumorwatch.alerts.rulefile import parse_rules
from rumorwatch.delivery.channels import Channel, signing_secret
from rumorwatch.library.evidence import Source
from rumorwatch.library.importing import Importer
from rumorwatch.library.reading import read_source
from rumorwatch.moderation import corrections, deciding
from rumorwatch.pipeline import intake
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.checking import Checker
from rumorwatch.pipeline.offline import label_all, without_deleted
from rumorwatch.pipeline.rereading import Rereader
from rumorwatch.store import channels
from rumorwatch.store import targets as target_rows
from rumorwatch.store.database import Database

SECRET = signing_secret()

RECOUNT = """
    SELECT conversation_id, platform, posts, supports, denies, queries, comments FROM conversations
    EXCEPT
    SELECT conversation_id, platform, count(*),
           count(*) FILTER (WHERE stance = 'support' AND NOT is_root),
           count(*) FILTER (WHERE stance = 'deny' AND NOT is_root),
           count(*) FILTER (WHERE stance = 'query' AND NOT is_root),
           count(*) FILTER (WHERE stance = 'comment' AND NOT is_root)
    FROM labeled_posts GROUP BY 1, 2"""


# Each claim's sums, beside those that its posts give.
RECOUNT_CLAIMS = """
    WITH counted AS (
        SELECT p.claim_id, count(*) AS posts, count(DISTINCT (p.platform, p.author))
                   FILTER (WHERE p.author IS NOT NULL) AS authors,
               count(*) FILTER (WHERE claim_side = 'asserts') AS asserting,
               count(*) FILTER (WHERE claim_side = 'disputes') AS disputing,
               coalesce(sum(c.supports + c.denies + c.queries + c.comments), 0) AS replies
        FROM labeled_posts p
        LEFT JOIN conversations c ON (c.root_id, c.platform) = (p.id, p.platform)
        WHERE p.claim_id IS NOT NULL GROUP BY 1
    ), kept AS (
        SELECT claim_id, posts, authors, asserting, disputing, replies FROM claims WHERE posts > 0)
    (TABLE counted EXCEPT TABLE kept) UNION ALL (TABLE kept EXCEPT TABLE counted)"""


class Store:
    def __init__(self, url, models, matcher):
        self.url, self.models, self.matcher, self.opened = url, models, matcher, []
        self.rules = parse_rules(b"")
        self.alerter = Alerter(lambda: self.rules)
        self.pipeline = self.another_worker()

    def connection(self):
        self.opened.append(Database(lambda: self.url))
        return self.opened[-1]

    def another_worker(self):
        return Pipeline(self.connection(), self.models, self.matcher, self.alerter)

    def rereader(self):
        return Rereader(self.connection(), self.models, self.alerter)

    def checker(self):
        return Checker(self.connection(), self.models, self.matcher, self.alerter)

    def importer(self):
        return Importer(self.connection(), self.models, self.matcher)

    def load(self, source, **options):
        """Imports a file or URL, and says what became of its entries."""
        entries = [entry for _, entry in read_source(Source(str(source), **options)).entries]
        return +self.importer().load(entries, threading.Event())

    def claims(self):
        """The row of each post's claim, by the post's id, with the post's own side and verdict."""
        query = """SELECT c.*, p.id, p.side, p.verdict AS post_verdict
                   FROM claim_posts p JOIN claims c USING (claim_id)"""
        return {row["id"]: row for row in self.rows(query)}

    def watch(self, target, recent=1_000):
        with self.connection().transaction() as db:
            return target_rows.add(db, target, recent)

    def feed(self, *posts, name="test"):
        return self.pipeline.process(records(*posts, name=name))

    def adapt(self, **options):
        """Reads what waits, runs a round, and answers again what it has changed."""
        self.rereader().finish()
        ending = run_round(lambda: self.url, self.models, self.models.folder, **options)
        self.rereader().finish()
        return ending

    def correct(self, name, label, value, target=None, moderator="mod"):
        change = self.number(name), label, value, target, moderator
        self.do(corrections.correct, self.pipeline, *change)

    def use_rules(self, text):
        self.rules = parse_rules(text.encode())

    def do(self, step, *arguments):
        """One transaction, of a function that takes the connection first."""
        with self.pipeline.database.transaction() as db:
            return step(db, *arguments)

    def case(self, where="true"):
        (found,) = self.rows(f"SELECT * FROM store.cases WHERE status <> 'merged' AND {where}")
        return found

    def decide(self, decision, where="true"):
        case = self.case(where)
        self.do(deciding.decide, case["id"], case["version"], decision, "", "mod")

    def covered(self):
        """Whether each post that a decision covers inherited it."""
        return {row["id"]: row["inherited"] for row in self.rows("SELECT * FROM decided_posts")}

    def number(self, name):
        return self.rows(f"SELECT number FROM store.posts WHERE id = '{name}'")[0]["number"]

    def add_channel(self, name, kind="webhook", url="http://127.0.0.1/unused", **options):
        options.setdefault("secrets", {"signing": SECRET})
        self.do(channels.add, Channel(name, kind, url, internal=True, **options))

    def queued(self, channel=None):
        """The messages that wait for a channel, or for Kafka."""
        query = """SELECT name, message FROM store.outbox o
                   LEFT JOIN store.channels c ON c.id = o.channel ORDER BY number"""
        return [row["message"] for row in self.rows(query) if row["name"] == channel]

    def rows(self, query):
        with psycopg.connect(self.url, row_factory=dict_row) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description is not None else []

    def posts(self):
        return {row["id"]: row for row in self.rows("SELECT * FROM labeled_posts")}

    def row_versions(self):
        tables = self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'store'")
        query = "SELECT xmin::text, ctid::text FROM store.{tablename} ORDER BY ctid"
        return [self.rows(query.format(**table)) for table in tables]

    def label(self, posts, targets=()):
        batch = intake.read_batch(records(*posts))
        read = without_deleted(intake.changes(batch, {})[0], set(batch.deletions))
        return list(label_all(self.models, self.matcher, read, targets))

    def assert_holds(self, posts, targets=()):
        """The database has the labels that the same posts get all at once, and true counts."""
        expected = {
            post.id: {name: value for name, value in asdict(labels).items() if name != "role"}
            | {"targets": sides}
            | {"conversation_id": post.conversation_id, "rumor": root and root.rumor}
            for post, labels, root, sides, *_ in self.label(posts, targets)
        }
        assert_same_labels(self.posts(), expected)
        assert self.rows(RECOUNT) == self.rows(RECOUNT_CLAIMS) == []


def shuffled_batches(posts, seed):
    chance = random.Random(seed)
    rest = chance.sample(posts, len(posts))
    while rest:
        size = chance.choice([1, 3, 20])
        yield rest[:size]
        rest = rest[size:]
