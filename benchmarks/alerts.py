"""The time from a post entering Kafka to its alert on an open page, at 100 posts a second.

python benchmarks/alerts.py DATA [--seconds N]

The full stack and Chromium run here, with 10,375 fact-checks in the library. The stream is the
Sydney siege, dated now. Twice a second it also has a post to be timed: in turn an abusive one, and
one that repeats a refuted claim and so needs the verifier.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from rumorwatch.records import Record
from rumorwatch.settings import Settings
from rumorwatch.stack.state import with_local_servers
from rumorwatch.stream.ingest import Ingest
from rumorwatch_models.corpora import DataFolder, Row

_RATE, _TICKS = 100, 20
# Notes when each timed post's alert first shows.
_WATCH = """() => {
    window.shown = {};
    new MutationObserver(() => {
        for (const row of document.querySelectorAll(".row")) {
            const name = row.textContent.match(/timed-(abuse|refuted)-\\d+/);
            if (name && row.textContent.includes(`${name[1]} ·`)) shown[name[0]] ??= Date.now();
        }
    }).observe(document.body, {childList: true, subtree: true});
}"""


def _run(home: str, *arguments: str) -> str:
    command, variables = [sys.executable, "-m", "rumorwatch", *arguments], {"RUMORWATCH_HOME": home}
    return subprocess.check_output(command, env={**os.environ, **variables}, text=True).strip()


def _send(home: str, stream: list[Row], claims: list[str], sent: dict[str, float]) -> None:
    each = _RATE // _TICKS
    with closing(Ingest(with_local_servers(Settings(home=Path(home))).kafka)) as kafka:
        started = time.monotonic()
        for tick in range(len(stream) // each):
            time.sleep(max(0, started + tick / _TICKS - time.monotonic()))
            posts = stream[tick * each : (tick + 1) * each]
            if tick % (_TICKS // 2) == 0:
                kind = "refuted" if tick % _TICKS else "abuse"
                text = (
                    claims.pop() if tick % _TICKS else "You are a worthless idiot, and we hate you"
                )
                posts.append({"id": (name := f"timed-{kind}-{tick}"), "author": name, "text": text})
                sent[name] = time.time()
            now = {"created_at": datetime.now(UTC).isoformat()}
            kafka.send([Record("bench", 0, json.dumps(post | now).encode()) for post in posts])


def _measure(home: str, stream: list[Row], claims: list[str]) -> None:
    sent: dict[str, float] = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link := _run(home, "users", "link", "admin"))
        page.wait_for_url(address := link.partition("login")[0])
        page.goto(f"{address}?order=newest")
        page.evaluate(_WATCH)
        (sender := threading.Thread(target=_send, args=[home, stream, claims, sent])).start()
        sender.join()
        page.wait_for_timeout(10_000)
        shown = page.evaluate("shown")
    for kind in ("abuse", "refuted"):
        names = [name for name in sent if kind in name]
        delays = [shown[name] / 1_000 - sent[name] for name in names if name in shown]
        median, high, most = np.quantile(delays, [0.5, 0.99, 1])
        print(f"{kind}: {len(delays)} of {len(names)} shown, median {median:.2f} s, ", end="")
        print(f"99th percentile {high:.2f} s, slowest {most:.2f} s")
    query = (
        "SELECT kind, count(*) FROM alerts WHERE post_id LIKE 'timed-' || kind || '%' GROUP BY 1"
    )
    print("Raised on the timed posts:", _run(home, "sql", "--csv", query).split()[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=int, default=200)
    options = parser.parse_args()
    data, library = DataFolder(options.data), "checkthat2020-matching/factchecks"
    stream = sorted(data.rows("pheme/sydneysiege"), key=lambda row: row["created_at"])
    claims = [
        row["claim"] for row in data.rows(library) if str(row.get("rating")).lower() == "false"
    ]
    with tempfile.TemporaryDirectory() as home:
        Path(home, "rules.toml").write_text("[budgets]\nabuse = 10000\nrefuted = 10000")
        try:
            _run(home, "up", "--detach")
            _run(home, "factchecks", "import", str(options.data / f"{library}.jsonl.gz"))
            _measure(home, stream[: options.seconds * _RATE], claims[::10])
        finally:
            _run(home, "down")


if __name__ == "__main__":
    main()
