"""Posts a second and peak memory of `label`, `watch` and the full stack, each in a new home.

python benchmarks/commands.py FILE... [--only label|watch|stack] [--workers N] [--target TEXT]...
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from rumorwatch.sources.files import read_records

_STORED = """SELECT count(*) AS rows, count(DISTINCT (platform, id)) AS distinct_posts,
                    count(stance) AS stances, count(topic) AS topics, count(discourse) AS roles,
                    (SELECT count(*) FROM alerts) AS alerts,
                    pg_database_size(current_database()) / count(*) AS bytes_a_post
             FROM labeled_posts"""


class Home:
    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self.peak_bytes = 0

    def run(self, *arguments: str | Path, show: bool = False) -> float:
        """Runs a command, noting the memory of all the home's processes. Returns its seconds."""
        started = time.perf_counter()
        command = subprocess.Popen(
            [sys.executable, "-m", "rumorwatch", *arguments],
            env={**os.environ, "RUMORWATCH_HOME": self._path},
            stdout=None if show else subprocess.DEVNULL,
        )
        while command.returncode is None:
            self.peak_bytes = max(self.peak_bytes, self._memory())
            with suppress(subprocess.TimeoutExpired):
                command.wait(1)
        if command.returncode:
            raise SystemExit(f"`rumorwatch {arguments[0]}` failed")
        return time.perf_counter() - started

    def _memory(self) -> int:
        """Resident memory, with each shared page counted once (PSS)."""
        total = 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                named = process.environ().get("RUMORWATCH_HOME") == self._path
                if named or process.cwd().startswith(self._path):
                    total += process.memory_full_info().pss
        return total


@contextmanager
def stack(home: Home, workers: int) -> Iterator[None]:
    try:
        home.run("up", "--detach", f"--workers={workers}")
        yield
    finally:
        home.run("down")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--only", choices=["label", "watch", "stack"])
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--target", action="append", default=[])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "posts.jsonl")
        lines = [record.payload + b"\n" for path in options.files for record in read_records(path)]
        file.write_bytes(b"".join(lines))
        for way in [options.only] if options.only else ["label", "watch", "stack"]:
            home = Home(Path(scratch, way))
            for name in options.target if way != "label" else ():
                home.run("targets", "add", name)
            if way == "label":
                seconds = home.run(way, file, *(f"--target={name}" for name in options.target))
            elif way == "stack":
                with stack(home, options.workers):
                    seconds = home.run("ingest", "--wait", file)
            else:
                seconds = home.run(way, file)
            rate, peak = len(lines) / seconds, home.peak_bytes / 1e9
            print(f"{way}: {len(lines)} posts, {rate:.0f} a second, peak {peak:.2f} GB", flush=True)
            if way != "label":
                home.run("sql", _STORED, show=True)


if __name__ == "__main__":
    main()
