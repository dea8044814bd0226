"""How long a round of adaptation takes, and how much of the full stack's rate it leaves.

python benchmarks/adaptation.py DATA
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import psycopg
from commands import Home, stack

from rumorwatch.settings import Settings
from rumorwatch.stack.state import postgres_url
from rumorwatch_models.corpora import TEST_EVENTS, TRAINING_EVENTS, DataFolder

_STORED, _SECONDS = 10_000, 20
_ROUND = "adapt", "--once", "--again", "--scheduled"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    posts = DataFolder(parser.parse_args().data).pheme(*TRAINING_EVENTS, *TEST_EVENTS)
    lines = [json.dumps(post.row) + "\n" for post in posts]
    os.environ["RUMORWATCH_ADAPT_ENABLED"] = "false"
    with tempfile.TemporaryDirectory() as scratch:
        first, rest, path = (Path(scratch, name) for name in ("first", "rest", "home"))
        first.write_text("".join(lines[:_STORED]))
        rest.write_text("".join(lines[_STORED:]))
        with (
            stack(home := Home(path), workers=1),
            postgres_url(Settings(home=path)) as url,
            psycopg.connect(url(), autocommit=True) as db,
        ):

            def stored() -> int:
                return int(db.execute("SELECT count(*) FROM store.posts").fetchall()[0][0])

            home.run("ingest", "--wait", first)
            home.run("targets", "add", "the police")
            print(f"a round alone: {home.run(*_ROUND, show=True):.0f} s", flush=True)
            home.run("ingest", rest)
            before = stored()
            time.sleep(_SECONDS)
            print(f"the stream alone: {((then := stored()) - before) / _SECONDS:.0f} a second")
            seconds = home.run(*_ROUND)
            if (after := stored()) >= len({post.row["id"] for post in posts}):
                raise SystemExit("The stream ran out before the round ended.")
            print(f"together: {seconds:.0f} s, and {(after - then) / seconds:.0f} a second")


if __name__ == "__main__":
    main()
