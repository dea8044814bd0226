"""Posts a second and peak memory of each reader, on one core, from real payloads under new ids.

python benchmarks/readers.py DATA [--posts N]... [--only FORMAT]...
"""

import argparse
import csv
import gzip
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from backports import zstd

from rumorwatch.pipeline.intake import read_batch
from rumorwatch.sources.batching import in_batches
from rumorwatch.sources.files import read_records

Rows = Iterator[dict[str, Any]]
_OURS = ("id", "text", "parent_id", "conversation_id", "author", "created_at")


def _lines(path: Path) -> list[Any]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines() if line.strip()]


def _renamed(value: dict[str, Any], number: int) -> dict[str, Any]:
    if "data" in value:
        return value | {
            "data": [_renamed(t, number * 100 + n) for n, t in enumerate(value["data"])]
        }
    if "commit" in value:
        return value | {"commit": value["commit"] | {"rkey": str(number)}}
    return value | {name: str(number) for name in ("id", "id_str", "idstr") if name in value}


def _as_lines(path: Path, rows: Rows) -> None:
    opener: Any = {".gz": gzip.open, ".zst": zstd.open}.get(path.suffix, open)
    with opener(path, "wt") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _as_array(path: Path, rows: Rows) -> None:
    with path.open("w") as file:
        file.writelines(("," if n else "[") + json.dumps(row) for n, row in enumerate(rows))
        file.write("]")


def _as_table(path: Path, rows: Rows) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([_OURS])
        csv.writer(file).writerows(row.values() for row in rows)


def _as_parquet(path: Path, rows: Rows) -> None:
    import pyarrow
    from pyarrow import parquet

    parquet.write_table(pyarrow.Table.from_pylist(list(rows)), path)


def _formats(data: Path) -> dict[str, tuple[list[Any], Callable[[Path, Rows], None]]]:
    samples = data / "native-samples"
    ours = [{k: row[k] for k in _OURS} for row in _lines(data / "pheme/ferguson.jsonl.gz")]
    events = _lines(samples / "bluesky/jetstream-capture.jsonl")
    statuses = [json.loads(file.read_text()) for file in samples.glob("mastodon/*-[01].json")]
    statuses += json.loads((samples / "mastodon/public_timeline-2017.json").read_text())
    native = {
        "x-v1": _lines(samples / "twitter-v1/putinmissing.jsonl"),
        "x-v2-flat": _lines(samples / "x-v2/flat.jsonl"),
        "x-v2-pages": _lines(samples / "x-v2/noflat.jsonl"),
        "mastodon": statuses,
        "jetstream": [
            e for e in events if e.get("commit", {}).get("collection", "")[-4:] == "post"
        ],
        "reddit": _lines(samples / "reddit/pushshift-RC_2006-01.jsonl"),
        "weibo": json.loads((samples / "weibo/home_timeline.json").read_text())["statuses"],
    }
    return {
        **{f"ours.{ending}": (ours, _as_lines) for ending in ("jsonl", "gz", "zst")},
        "ours.json": (ours, _as_array),
        "ours.csv": (ours, _as_table),
        "ours.parquet": (ours, _as_parquet),
        **{name: (rows, _as_lines) for name, rows in native.items()},
    }


def _read(path: Path) -> tuple[int, float, int]:
    """Posts, the seconds of all threads, and peak megabytes."""
    started = time.process_time()
    posts = sum(len(read_batch(some).read) for some in in_batches(read_records(path), 1_024))
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return posts, time.process_time() - started, int(peak) // 1_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, action="append")
    parser.add_argument("--only", action="append")
    options = parser.parse_args()
    for name, (rows, write) in _formats(options.data).items():
        wanted = not options.only or name in options.only
        for count in options.posts or (100_000, 1_000_000) if wanted else ():
            fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            with tempfile.TemporaryDirectory() as scratch, fresh:
                some = islice(cycle(rows), count // len(rows[0].get("data", [0])))
                write(path := Path(scratch, name), (_renamed(r, n) for n, r in enumerate(some, 1)))
                posts, seconds, peak = fresh.submit(_read, path).result()
            print(
                f"{name}: {posts:,} posts, {posts / seconds:,.0f} a second, {peak} MB", flush=True
            )


if __name__ == "__main__":
    main()
