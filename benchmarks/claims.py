"""The time that a checkable post spends on grouping and retrieval, against a filled database.

python benchmarks/claims.py DATA [--size N]...

The library and the open claims each hold N distinct texts: claims, fact-checks and tweets. The
timed posts are the roots of the two unseen PHEME events and CheckThat! tweets, one a transaction.
"""

import argparse
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from rumorwatch.inference.local import open_matcher, open_models
from rumorwatch.library.evidence import Evidence
from rumorwatch.library.importing import Importer
from rumorwatch.pipeline import labelling
from rumorwatch.pipeline.checking import retrieve
from rumorwatch.pipeline.grouping import Grouper
from rumorwatch.pipeline.sightings import sightings
from rumorwatch.posts import Post
from rumorwatch.settings import Settings
from rumorwatch.stack.state import postgres_url
from rumorwatch.store import claims as claim_rows
from rumorwatch.store import posts as post_rows
from rumorwatch.store.database import Database, connect
from rumorwatch_models.claims.grouping import Claim
from rumorwatch_models.corpora import TEST_EVENTS, DataFolder
from rumorwatch_models.sets.labelled import sample

_TIMED = 500


class Bench:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._models = database, open_models(settings.models, settings.cache)
        self._matcher, self._versions = open_matcher(settings.models), self._models.pin()
        self._posts = 0

    def _stored(self, texts: list[str]) -> list[labelling.Encoded]:
        posts = [Post("bench", str(n), text) for n, text in enumerate(texts, self._posts)]
        self._posts += len(posts)
        with self._database.transaction() as db:
            post_rows.insert(db, posts)
        return labelling.encode_each(self._models, posts)

    def open_claims(self, texts: list[str]) -> None:
        """One for each text, with no search, since alike texts would join."""
        for some in labelling.chunks(texts):
            posts = self._stored(list(some))
            claims = [Claim(s.text, "asserts", s.vector, None, False) for s in sightings(posts, ())]
            with self._database.transaction() as db:
                claim_rows.create(db, claims, self._versions.encoder)
                db.execute(
                    """UPDATE store.claims c SET text = k.text, side = 'asserts'
                       FROM unnest(%s::bigint[], %b::text[]) AS k (id, text) WHERE c.id = k.id""",
                    [[claim.id for claim in claims], list(some)],
                )

    def load(self, texts: list[str]) -> None:
        started = time.perf_counter()
        entries = [Evidence("bench", False, text, rating="false") for text in texts]
        Importer(self._database, self._models, self._matcher).load(entries, threading.Event())
        print(f"imported {len(texts) / (time.perf_counter() - started):.0f} fact-checks a second")

    def time(self, texts: list[str]) -> None:
        grouper, spent = Grouper(self._models, self._matcher), []
        for post in self._stored(texts):
            started, key = time.perf_counter(), post.post.key
            (seen,) = sightings([post], {key})
            with self._database.transaction() as db:
                grouper.group(db, {key: seen}, (), self._versions)
            grouped = time.perf_counter()
            with self._database.transaction() as db:
                claim = Claim(seen.text, "asserts", seen.vector, None, False)
                retrieve(db, self._matcher, claim, self._versions.encoder)
            spent.append((grouped - started, time.perf_counter() - grouped))
        for name, each in zip(
            ("grouping", "retrieval", "both"), (*np.transpose(spent), np.sum(spent, 1)), strict=True
        ):
            median, high = 1_000 * np.quantile(each, [0.5, 0.95])
            print(f"{name}: median {median:.1f} ms, 95th percentile {high:.1f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", type=int, action="append")
    options = parser.parse_args()
    data, sizes = DataFolder(options.data), sorted(options.size or [10_000, 100_000])
    rows = data.rows(
        "fever/train",
        "liar/train",
        "checkthat2020-matching/factchecks",
        "pheme/charliehebdo",
        "pheme/ferguson",
    )
    texts = sample(sorted({row.get("claim") or row["text"] for row in rows}), 2 * sizes[-1])
    if len(texts) < 2 * sizes[-1]:
        parser.error(f"the data has only {len(texts):,} distinct texts")
    posts = [e.text for e in data.pheme(*TEST_EVENTS) if not e.root]
    posts += [row["text"] for row in data.rows("checkthat2020-matching/train")]
    timed, filled = sample(posts, _TIMED * len(sizes)), 0
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home))
        with postgres_url(settings) as url, closing(Database(url)) as database:
            bench = Bench(settings, database)
            for turn, size in enumerate(sizes):
                print(f"{size:,} fact-checks and {size:,} claims")
                bench.open_claims(texts[2 * filled : 2 * size : 2])
                bench.load(texts[2 * filled + 1 : 2 * size : 2])
                with connect(url()) as connection:  # Or autovacuum would run meanwhile.
                    connection.execute("VACUUM ANALYZE")
                    connection.execute("CHECKPOINT")
                bench.time(timed[turn :: len(sizes)])
                filled = size


if __name__ == "__main__":
    main()
