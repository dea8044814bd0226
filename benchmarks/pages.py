"""The time that each page of the console takes, with 1,000,000 posts stored.

python benchmarks/pages.py DATA HOME [--posts N]

A new HOME is filled with the PHEME events, again and again under other ids and dates, with one
conversation of 10,000 replies. Each distinct text is encoded once, and the rest of the pipeline
runs in full. A HOME that is filled already is only timed.
"""

import argparse
import json
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

import httpx
import numpy as np

from rumorwatch import accounts
from rumorwatch.alerts.rulebook import Rulebook
from rumorwatch.console.backend import Backend
from rumorwatch.console.server import serving
from rumorwatch.inference.local import open_matcher, open_models
from rumorwatch.pipeline.alerting import Alerter
from rumorwatch.pipeline.batches import Pipeline
from rumorwatch.pipeline.embedded import catch_up
from rumorwatch.records import Record
from rumorwatch.settings import Settings
from rumorwatch.stack.state import postgres_url
from rumorwatch.store import targets
from rumorwatch.store.database import Connection, Database, connect
from rumorwatch_models.arrays import Array, texts_array
from rumorwatch_models.corpora import TEST_EVENTS, TRAINING_EVENTS, DataFolder, Row
from rumorwatch_models.serving.interface import Encoded
from rumorwatch_models.serving.models import Models

_REPLIES, _TRIES = 10_000, 10
_LARGEST = {
    "most_posts": "SELECT id FROM store.claims ORDER BY posts DESC",
    "most_replies": "SELECT id FROM store.claims ORDER BY replies DESC",
    "long": "SELECT number FROM store.conversations ORDER BY posts DESC",
    "author": "SELECT author FROM store.posts GROUP BY 1 ORDER BY count(*) DESC",
    "post": "SELECT max(number) FROM store.posts",
}
_PAGES = """
    / /?status=all&page=20 /?order=newest&kind=abuse&severity=high /?q=police+hostage /?q=nowhere
    /?author={author} /?server=x.com /claims /claims?q=The+gunman+has+an+ISIS+flag
    /claims/{most_posts} /claims/{most_replies} /conversations/{long} /conversations/{long}?page=99
    /conversations/{long}?show=comment /conversations/{long}?show=abusive /posts/{post} /targets
    /targets/1 /topics /topics?term=police /rules /audit /setup /users /account"""


class _Remembering(Models):
    def __init__(self, models: Models) -> None:
        super().__init__(models.folder, models.runtime)
        self._vectors: dict[str, Array] = {}

    def encode(self, texts: Array) -> Encoded:
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, super().encode(texts_array(new)).vectors, strict=True))
        return Encoded(np.stack([self._vectors[text] for text in texts]))


def _posts(data: DataFolder) -> Iterator[Row]:
    rows = data.rows(*(f"pheme/{event}" for event in (*TRAINING_EVENTS, *TEST_EVENTS)))
    rows.sort(key=lambda row: row["created_at"])
    root = next(r for r in rows if r["labels"].get("rumor") and r["text"].startswith("BREAKING"))
    replies = [row for row in rows if row["parent_id"] and row["created_at"] > root["created_at"]]
    yield root | {"id": "long", "conversation_id": "long"}
    for number, row in enumerate(replies[:_REPLIES]):
        parent = f"long-{number // 3}" if number % 2 else "long"
        yield row | {"id": f"long-{number}", "parent_id": parent, "conversation_id": "long"}
    for turn in count(1):
        for row in rows:
            at = datetime.fromisoformat(row["created_at"]) + timedelta(days=365 * (turn - 1))
            names = ("id", "parent_id", "conversation_id")
            ids = {name: row[name] and f"{turn}{row[name]}" for name in names}
            yield row | ids | {"created_at": at.isoformat()}


def _fill(pipeline: Pipeline, data: DataFolder, total: int) -> None:
    posts, started = islice(_posts(data), total), time.perf_counter()
    while batch := [Record("bench", 0, json.dumps(row).encode()) for row in islice(posts, 2_048)]:
        pipeline.process(batch)
    print(f"stored {total:,} posts in {time.perf_counter() - started:.0f} s", flush=True)
    with pipeline.database.transaction() as db:
        targets.add(db, "the police", 10_000)
        accounts.add_user(db, "admin", "admin", "bench")
    catch_up(pipeline)


def _largest(db: Connection) -> dict[str, object]:
    print(
        db.execute("""SELECT json_build_object(
        'posts', (SELECT count(*) FROM store.posts), 'cases', (SELECT count(*) FROM store.cases),
        'claims', count(*), 'most posts', max(posts), 'most replies', max(replies))
        FROM store.claims""").fetchall()[0][0]
    )
    return {name: db.execute(f"{sql} LIMIT 1").fetchall()[0][0] for name, sql in _LARGEST.items()}


def _time(client: httpx.Client, page: str) -> None:
    spent = []
    for _ in range(_TRIES):
        started = time.perf_counter()
        client.get(page).raise_for_status()
        spent.append(1_000 * (time.perf_counter() - started))
    print(f"{page}: median {np.median(spent):.0f} ms, slowest {max(spent):.0f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    options = parser.parse_args()
    settings = Settings(home=options.home)
    models, matcher = open_models(settings.models, settings.cache), open_matcher(settings.models)
    rulebook = Rulebook(settings)
    with postgres_url(settings) as url, closing(Database(url)) as database:
        with database.transaction() as db:
            is_filled = bool(targets.watched(db))
        if not is_filled:
            pipeline = Pipeline(database, _Remembering(models), matcher, Alerter(rulebook))
            _fill(pipeline, DataFolder(options.data), options.posts)
        with connect(url()) as db:
            db.execute("VACUUM ANALYZE")  # Or autovacuum would run meanwhile.
            largest, (_, token) = _largest(db), accounts.add_token(db, "admin", "bench", "bench")
        with serving(Backend(settings, url, models, matcher, rulebook)) as address:
            headers = {"authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False) as client:
                for page in _PAGES.format(**largest).split():
                    _time(client, page)


if __name__ == "__main__":
    main()
