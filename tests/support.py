"""What many tests share: made-up conversations, and a home to run commands in."""

import csv
import io
import json
import os
import random
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from rumorwatch.records import Record
from rumorwatch.settings import Settings
from rumorwatch_models.labels import TARGET_STANCES
from rumorwatch_models.sets.written import Patterns

DEMO = Path(__file__).with_name("threads.jsonl")
DEMO_POSTS = [json.loads(line) for line in DEMO.read_text().splitlines()]
RUMOR = DEMO_POSTS[0]["text"]
INSULTS = [
    "You are a worthless idiot and everyone here hates you",
    "You stupid ugly cow",
    "What a pathetic moron you are. Get out of this town",
]
NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)
COMMAND = [sys.executable, "-m", "rumorwatch"]

# The stated tolerance: the same posts in any order and any batches agree this closely.
TOLERANCE = 0.002


def conversations(count, seed=0, platform="test"):
    """Reply trees of demo texts. Some name their conversation, and some posts never arrive."""
    chance = random.Random(seed)
    roots = [post["text"] for post in DEMO_POSTS if not post["parent_id"]]
    replies = [post["text"] for post in DEMO_POSTS if post["parent_id"]]
    posts = []
    for number in range(count):
        named, ids = chance.choice([0, 0.5, 1]), []
        for index in range(chance.randint(1, 12)):
            post = {
                "platform": platform,
                "id": f"{number}-{index}",
                "parent_id": chance.choice(ids) if ids else None,
                "text": f"{chance.choice(replies if ids else roots)} {chance.randrange(1000)}",
            }
            ids.append(post["id"])
            if chance.random() < named:
                post["conversation_id"] = ids[0]
            if chance.random() > 0.1:
                posts.append(post)
    return posts


def dated(name, text, hours=0, **fields):
    """A root, posted some hours after NOON."""
    return {
        "id": name,
        "text": text,
        "created_at": (NOON + timedelta(hours=hours)).isoformat(),
    } | fields


def thread(name, author="ann", **fields):
    """A disputed rumor, under ids that start with `name`."""
    return [
        post
        | {"id": f"{name}{post['id']}", "author": author, **fields}
        | {"parent_id": post["parent_id"] and f"{name}{post['parent_id']}"}
        for post in DEMO_POSTS
        if post["id"].partition("-")[0] == "c1"
    ]


def opinions(name, count, seed=0):
    """Made-up posts that name a target. Each one's id starts with its stance."""
    patterns, chance = Patterns("named"), random.Random(seed)
    written = {side: patterns.write(side, 4 * count) for side in TARGET_STANCES}
    asides = Patterns("everyday").write("chat", 4 * count)
    return [
        {
            "id": f"{side} {seed} {number}",
            "text": f"{chance.choice(written[side]).replace('NAME', name)} {chance.choice(asides)}",
        }
        for number in range(count)
        for side in [TARGET_STANCES[number % 3]]
    ]


def just_now(name, text, **fields):
    return {"id": name, "text": text, "created_at": datetime.now(UTC).isoformat()} | fields


def records(*posts, name="test"):
    lines = (post if isinstance(post, bytes) else json.dumps(post).encode() for post in posts)
    return [Record("test", number, line, import_name=name) for number, line in enumerate(lines, 1)]


def write_lines(path, *posts):
    path.write_bytes(b"".join(record.payload + b"\n" for record in records(*posts)))
    return path


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def assert_same_labels(found, expected):
    """Both map a post's id to its fields; the fields of `expected` must match."""
    assert found.keys() == expected.keys()
    for key, fields in expected.items():
        for name, value in fields.items():
            if isinstance(value, float):
                assert abs(found[key][name] - value) <= TOLERANCE, (key, name)
            else:
                assert found[key][name] == value, (key, name)


class Home:
    """Runs the real command line in a home of its own."""

    def __init__(self, path, **variables):
        self.path = path
        self.settings = Settings(home=path)
        self.environment = {**os.environ, "RUMORWATCH_HOME": str(path), **variables}

    def run(self, *arguments, status=0, stdin=b""):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, input=stdin, capture_output=True)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *arguments, **options):
        return subprocess.Popen([*COMMAND, *map(str, arguments)], env=self.environment, **options)

    def json(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).stdout.splitlines()]

    def sql(self, query):
        return list(csv.DictReader(io.StringIO(self.run("sql", "--csv", "--raw", query).stdout)))

    def processes(self):
        """Everything still running that was started for this home."""
        return [
            process
            for process in psutil.process_iter(["environ", "cwd", "status"])
            if process.info["status"] != psutil.STATUS_ZOMBIE
            if (process.info["environ"] or {}).get("RUMORWATCH_HOME") == str(self.path)
            or (process.info["cwd"] or "").startswith(str(self.path))
        ]
