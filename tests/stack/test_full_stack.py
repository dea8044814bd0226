"""Real Kafka, Triton and Postgres, started by `rumorwatch up`, and broken on purpose."""

import itertools
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from subprocess import PIPE

import httpx
import numpy as np
import platforms
import psutil
import psycopg
import pytest
from kafka import KafkaConsumer, KafkaProducer
from payloads import status
from psycopg.rows import dict_row
from standardwebhooks import Webhook
from stores import RECOUNT_CLAIMS
from support import (
    DEMO,
    DEMO_POSTS,
    INSULTS,
    Home,
    assert_same_labels,
    conversations,
    eventually,
    just_now,
    opinions,
    write_lines,
)

from rumorwatch.inference.client import TritonModels
from rumorwatch.records import MAX_RECORD_BYTES, TOO_LARGE
from rumorwatch.stack import triton
from rumorwatch.stack.postgres import PrivatePostgres
from rumorwatch.stack.state import read_state, with_local_servers
from rumorwatch_models.arrays import texts_array
from rumorwatch_models.folder import SHIPPED


@pytest.fixture(scope="module")
def stack(tmp_path_factory, defaults):
    folder = tmp_path_factory.mktemp("stack")
    # Triton runs in another folder, through a shell, with a Python that expects ASCII paths.
    home = Home(folder / "the café's home", RUMORWATCH_MODELS_FOLDER=os.path.relpath(SHIPPED))
    home.environment["RUMORWATCH_ADAPT_MINUTES"] = "600"  # The tests say when a round runs.
    defaults.cache.mkdir(parents=True, exist_ok=True)
    (folder / "the café's cache").symlink_to(defaults.cache)
    home.environment["RUMORWATCH_CACHE"] = str(folder / "the café's cache")
    try:
        home.run("up", "--detach")
        yield home
    finally:
        home.run("down")


def rows(home, query):
    with psycopg.connect(PrivatePostgres(home.settings).url(), row_factory=dict_row) as connection:
        return connection.execute(query).fetchall()


def stored(home, platform):
    found = rows(home, f"SELECT * FROM labeled_posts WHERE platform = '{platform}'")
    by_id = {row["id"]: row for row in found}
    assert len(by_id) == len(found)
    return by_id


def test_a_spreadsheet_and_a_live_stream_go_through_kafka(stack, tmp_path):
    (file := tmp_path / "ours.csv").write_text(
        "ID;Platform;Text;Visibility;Deleted\n1;sheet;Hi;;\n2;sheet;Secret;direct;\n3;sheet;Bye;;yes"
    )
    assert "2 processed, 1 private" in stack.run("ingest", file, "--wait").stderr
    found = {name: (row["text"], row["imports"]) for name, row in stored(stack, "sheet").items()}
    assert found == {"1": ("Hi", ["ours.csv"]), "3": ("", ["ours.csv"])}
    sent = [("update", status(1, "Hi")), ("update", status(2, "Bye")), ("delete", "2")]
    stack.environment["RUMORWATCH_MASTODON_TOKEN"] = "token"
    with platforms.Mastodon(sent) as server:
        ingest = stack.start("ingest", f"mastodon:http://{server.host}")
        try:
            eventually(
                lambda: sorted(r["text"] for r in stored(stack, "mastodon").values()) == ["", "Hi"]
            )
        finally:
            ingest.terminate()
        assert ingest.wait() == 0
    for name in ("ours.csv", server.host):
        stack.run("imports", "remove", name, "--yes")
    assert stored(stack, "sheet") == stored(stack, "mastodon") == {}


def test_alerts_are_stored_and_published_once(stack):
    for _ in range(2):
        stack.run("ingest", DEMO, "--wait")
    assert len(stored(stack, "demo")) == len(DEMO_POSTS)
    alerts = rows(stack, "SELECT id, claim_id, post_id FROM alerts")
    eventually(lambda: not rows(stack, "SELECT * FROM store.outbox"))
    servers = read_state(stack.settings).kafka
    options = {"auto_offset_reset": "earliest", "consumer_timeout_ms": 3_000}
    with closing(KafkaConsumer("alerts", bootstrap_servers=servers, **options)) as consumer:
        published = [json.loads(message.value) for message in consumer]
    assert len(alerts) == 3
    assert sorted((m["alert_id"], m["claim_id"], m["post_id"]) for m in published) == sorted(
        tuple(alert.values()) for alert in alerts
    )


def test_a_live_alert_reaches_a_webhook_and_the_console_that_up_started(stack, tmp_path, outside):
    secret = stack.run("channels", "add", "webhook", "hook", outside.url("/hook"), "--internal")
    post = just_now("1", f"Zorblat, {INSULTS[0]}", platform="live")
    stack.run("ingest", write_lines(tmp_path / "posts.jsonl", post))
    (request,) = eventually(lambda: outside.taken("/hook"))
    stack.run("channels", "remove", "hook")
    alert = Webhook(secret.stdout.strip()).verify(request.body, request.headers)["data"]

    token = stack.run("users", "token", "admin").stdout.strip()
    headers = {"authorization": f"Bearer {token}"}
    page = httpx.get(alert["link"], headers=headers, follow_redirects=True, trust_env=False)
    assert '<span class="topic" title="topic">zorblat</span>' in page.text  # Marked by Triton.
    assert "/login#" in (stack.path / "logs" / "up.log").read_text()
    assert "/login#" not in (stack.path / "logs" / "console.log").read_text()


def test_bad_records_from_a_file_become_dead_letters(stack, tmp_path):
    long = {"platform": "bad", "id": "long", "text": "é" * 160_000}
    odd = {"platform": "bad", "id": "odd", "text": "\0\ud800"}
    file = write_lines(
        tmp_path / "bad.jsonl",
        b"{",
        long,
        long | {"text": "x" * MAX_RECORD_BYTES},
        odd,
        odd | {"text": "other"},
    )
    assert "2 processed, 3 bad" in stack.run("ingest", file, "--wait").stderr
    letters = rows(stack, f"SELECT * FROM dead_letters WHERE source = '{file}' ORDER BY position")
    assert [letter["position"] for letter in letters] == [1, 3, 5]
    assert letters[1]["reason"] == TOO_LARGE
    assert stored(stack, "bad")["long"]["text"] == long["text"]


def test_messages_of_another_producer_are_read_or_dead_lettered(stack):
    servers = read_state(stack.settings).kafka
    good = b'{"platform": "own", "id": "1", "text": "hello"}'
    with closing(KafkaProducer(bootstrap_servers=servers, compression_type="gzip")) as producer:
        for value in (None, b"", b"\xff\xfe", good):
            producer.send("posts", value, key=b"\xff", partition=0).get()
    eventually(lambda: stored(stack, "own"))
    assert len(rows(stack, "SELECT * FROM dead_letters WHERE source = 'kafka:posts/0'")) == 3


def test_the_verifier_answers_through_triton(stack, tmp_path):
    row = {"id": "a", "claim": "Oslo is in Norway.", "evidence": "Oslo is the capital of Norway."}
    done = stack.run("verify", write_lines(tmp_path / "claims.jsonl", row))
    assert json.loads(done.stdout)["verdict"] == "supports"
    assert "through Triton" in done.stderr


def test_workers_verify_a_claim_through_triton_against_a_feed_that_they_import(stack, tmp_path):
    def verdict():
        return rows(stack, "SELECT verdict FROM claim_posts WHERE platform = 'checked'")[0][
            "verdict"
        ]

    claim = "The Orlen reservoir is contaminated with 40 tonnes of mercury"
    post = {"platform": "checked", "id": 1, "text": f"{claim}, a leaked report shows"}
    stack.run("ingest", write_lines(tmp_path / "posts.jsonl", post), "--wait")
    feed = write_lines(tmp_path / "feed.jsonl", {"id": 1, "claim": claim, "rating": "False"})
    stack.run("factchecks", "import", feed, "--every", "1h", "--no-wait")
    eventually(lambda: verdict() == "refutes")
    write_lines(feed, {"id": 1, "claim": claim, "rating": "True"})
    rows(stack, "UPDATE store.feeds SET due_at = now() RETURNING source")
    eventually(lambda: verdict() == "supports")
    stack.run("factchecks", "remove", feed)
    assert verdict() is None


def test_a_new_target_covers_stored_posts_and_those_that_follow(stack, tmp_path):
    old, new = (
        {"platform": "watched", "id": number, "text": text}
        for number, text in enumerate(["I love the new tram line!", "The tram line is a disaster."])
    )
    stack.run("ingest", write_lines(tmp_path / "old.jsonl", old), "--wait")
    stack.run("targets", "add", "tram line", "--no-wait")
    stack.run("ingest", write_lines(tmp_path / "new.jsonl", new), "--wait")
    found = {key: row["targets"] for key, row in stored(stack, "watched").items()}
    stack.run("targets", "remove", "tram line")
    assert found == {"0": {"tram line": "favor"}, "1": {"tram line": "against"}}


def test_requests_batched_together_each_get_their_own_answer(stack, models):
    client = TritonModels(with_local_servers(stack.settings).triton)
    assert client.pin() == models.pin()
    requests = [texts_array(p["text"] for p in DEMO_POSTS[n : 2 * n + 1]) for n in range(16)] * 4
    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(client.encode, requests))
    for texts, answer in zip(requests, answers, strict=True):
        np.testing.assert_allclose(answer.vectors, models.encode(texts).vectors, atol=0.001)
    (counts,) = client._client.get_inference_statistics("rumorwatch_encode").model_stats
    assert counts.execution_count < counts.inference_stats.success.count


@pytest.mark.parametrize("victim", ["worker-1", "triton", "postgres", "kafka"])
def test_a_kill_in_mid_stream_loses_nothing_and_doubles_nothing(stack, tmp_path, victim):
    posts = conversations(1_000, platform=victim)
    file = write_lines(tmp_path / "posts.jsonl", *reversed(posts))
    count = f"SELECT count(*) FROM store.posts WHERE platform = '{victim}'"
    letters = rows(stack, "SELECT count(*) FROM dead_letters")
    processes = read_state(stack.settings).children
    processes["postgres"] = PrivatePostgres(stack.settings).server()

    ingest = stack.start("ingest", file, "--wait")
    assert eventually(lambda: rows(stack, count)[0]["count"]) < len(posts)
    psutil.Process(processes[victim].pid).kill()
    assert ingest.wait(180) == 0

    expected = {post["id"]: post for post in stack.json("label", file)}
    for post in expected.values():
        del post["claim_id"], post["claim_side"]
    assert_same_labels(stored(stack, victim), expected)
    assert rows(stack, "SELECT count(*) FROM dead_letters") == letters
    assert rows(stack, RECOUNT_CLAIMS) == []
    counted = rows(stack, f"SELECT sum(posts) FROM conversations WHERE platform = '{victim}'")
    assert counted == [{"sum": sum(bool(post["conversation_id"]) for post in expected.values())}]


def test_a_version_is_promoted_under_load_with_no_failed_request(stack, tmp_path):
    children = read_state(stack.settings).children
    client = TritonModels(with_local_servers(stack.settings).triton)._client
    stack.run("targets", "add", "the ferry", "--recent=0")
    sided = [post | {"platform": "adapted"} for post in opinions("the ferry", 70)]
    stack.run("ingest", write_lines(tmp_path / "sided.jsonl", *sided), "--wait")
    labelled = ({"text": text, "abuse": text in INSULTS} for text in (*INSULTS, "Good morning"))
    stack.run("models", "sources", "add", write_lines(tmp_path / "labels.jsonl", *labelled))

    ingest, round_ = (
        stack.start("ingest", "-", "--wait", stdin=PIPE),
        stack.start("adapt", "--once"),
    )
    for number in itertools.count():
        ended, post = round_.poll() is not None, {"platform": "meanwhile", "id": number}
        ingest.stdin.write(json.dumps(post | {"text": INSULTS[number % 3]}).encode() + b"\n")
        ingest.stdin.flush()
        if ended:
            break
        time.sleep(0.02)
    ingest.stdin.close()
    assert (round_.returncode, ingest.wait(90)) == (0, 0)
    (active,) = rows(stack, "SELECT * FROM model_versions WHERE active")
    assert {"abuse", "target the ferry"} <= set(active["adapted"])
    versions = [
        row["model_version"]
        for _, row in sorted(stored(stack, "meanwhile").items(), key=lambda each: int(each[0]))
    ]
    assert (versions[0], versions[-1], len(versions)) == (
        active["base"],
        active["model_version"],
        number + 1,
    )
    assert read_state(stack.settings).children == children
    assert not any(
        each.inference_stats.fail.count for each in client.get_inference_statistics().model_stats
    )

    # A new Triton knows nothing of the version, and answers by it all the same.
    psutil.Process(children["triton"].pid).kill()
    later = [post | {"platform": "later"} for post in opinions("the ferry", 12, seed=1)]
    stack.run("ingest", file := write_lines(tmp_path / "later.jsonl", *later), "--wait")
    expected = {post["id"]: post for post in stack.json("label", file, "--target=the ferry")}
    for post in expected.values():
        del post["claim_id"], post["claim_side"]
    assert_same_labels(stored(stack, "later"), expected)
    assert {post["model_version"] for post in expected.values()} == {active["model_version"]}
    stack.run("targets", "remove", "the ferry")


def test_every_server_listens_on_loopback_only(stack):
    listening = [
        connection.laddr.ip
        for process in stack.processes()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert len(listening) >= 5
    assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}


def test_a_second_up_is_refused(stack):
    assert "already up" in stack.run("up", "--detach", status=1).stderr


def test_down_clears_up_after_a_killed_up_and_so_does_ctrl_c(stack):
    shared_memory = f"{triton._shared_memory(stack.settings)}*"
    psutil.Process(read_state(stack.settings).supervisor.pid).kill()
    stack.run("down")
    assert stack.processes() == []
    assert "no Kafka" in stack.run("ingest", DEMO, status=1).stderr

    up = stack.start("up")
    eventually(lambda: (state := read_state(stack.settings)) and state.ready)
    assert list(Path("/dev/shm").glob(shared_memory))
    stack.run("ingest", DEMO, "--wait")
    up.send_signal(signal.SIGINT)
    assert up.wait(90) == 0
    assert stack.processes() == []
    assert not list(Path("/dev/shm").glob(shared_memory))
